//! The changes in annotations, which are the keywords that say something of a value without ruling any out.

use std::collections::BTreeMap;

use serde_json::Value;

use super::change::{Role, SchemaChange};
use crate::discovery::diff::prose;
use crate::discovery::model::{ChangeId, Impact, outline, resolve};

/// The keywords that are annotations, in the order in which their changes are reported.
const ANNOTATIONS: [&str; 11] = [
    "default",
    "x-mcp-header",
    "description",
    "title",
    "deprecated",
    "examples",
    "readOnly",
    "writeOnly",
    "$comment",
    "contentEncoding",
    "contentMediaType",
];

pub fn is_annotation(keyword: &str) -> bool {
    ANNOTATIONS.contains(&keyword)
}

/// The changes of annotations at the paths that both schemas have.
pub fn changes(old: &Value, new: &Value, role: Role) -> Vec<SchemaChange> {
    let old_paths = subschemas_by_path(old);
    let new_paths = subschemas_by_path(new);
    let mut changes = Vec::new();
    for (path, old_subschemas) in &old_paths {
        let Some(new_subschemas) = new_paths.get(path) else {
            continue;
        };
        for keyword in ANNOTATIONS {
            let old_values = values_of(keyword, old_subschemas, old);
            let new_values = values_of(keyword, new_subschemas, new);
            if let Some(how) = first_difference(old_values, new_values) {
                changes.push(change(keyword, path, role, &how));
            }
        }
    }
    changes
}

/// A schema's subschemas by their paths. The branches of a union share one path.
fn subschemas_by_path(root: &Value) -> BTreeMap<String, Vec<&Value>> {
    let mut subschemas = BTreeMap::<_, Vec<_>>::new();
    for (path, subschema) in outline(root) {
        subschemas.entry(path).or_default().push(subschema);
    }
    subschemas
}

/// The annotation of each subschema, or else of what that refers to, or else null.
fn values_of<'a>(keyword: &str, subschemas: &[&'a Value], root: &'a Value) -> Vec<&'a Value> {
    let value_of = |subschema: &&'a Value| {
        let of_target = || resolve(root, subschema["$ref"].as_str()?)?.get(keyword);
        subschema
            .get(keyword)
            .or_else(of_target)
            .unwrap_or(&Value::Null)
    };
    subschemas.iter().map(value_of).collect()
}

/// Says how an annotation changed, given its value in each branch. Of unequally many branches, only the first counts.
fn first_difference(mut old: Vec<&Value>, mut new: Vec<&Value>) -> Option<String> {
    if old.len() == new.len() {
        // The branches may have changed places.
        old.sort_by_cached_key(|value| value.to_string());
        new.sort_by_cached_key(|value| value.to_string());
    } else {
        old.truncate(1);
    }
    old.into_iter()
        .zip(new)
        .find_map(|(old, new)| prose::change(old, new))
}

fn change(keyword: &str, path: &str, role: Role, how: &str) -> SchemaChange {
    let (id, class) = match keyword {
        "default" => (ChangeId::DefaultChanged, Impact::Compatible),
        "x-mcp-header" => (ChangeId::HeaderChanged, Impact::Compatible),
        _ => (ChangeId::WordingChanged, Impact::Wording),
    };
    let location = if path.is_empty() {
        role.noun().to_owned()
    } else if role == Role::Input {
        format!("`{path}`")
    } else {
        format!("`{path}` in {}", role.noun())
    };
    let predicate = format!("changed the {keyword} of {location}: {how}");
    SchemaChange::new(id, class, path, predicate)
}
