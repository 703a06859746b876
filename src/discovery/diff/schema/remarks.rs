//! The changes in what a schema says without ruling anything out.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Found, Role};
use crate::discovery::diff::prose;
use crate::discovery::model::{ChangeId, Impact, outline, resolve};

const REMARKS: [(&str, ChangeId, Impact); 11] = [
    ("default", ChangeId::DefaultChanged, Impact::Compatible),
    ("x-mcp-header", ChangeId::HeaderChanged, Impact::Compatible),
    ("description", ChangeId::WordingChanged, Impact::Wording),
    ("title", ChangeId::WordingChanged, Impact::Wording),
    ("deprecated", ChangeId::WordingChanged, Impact::Wording),
    ("examples", ChangeId::WordingChanged, Impact::Wording),
    ("readOnly", ChangeId::WordingChanged, Impact::Wording),
    ("writeOnly", ChangeId::WordingChanged, Impact::Wording),
    ("$comment", ChangeId::WordingChanged, Impact::Wording),
    ("contentEncoding", ChangeId::WordingChanged, Impact::Wording),
    (
        "contentMediaType",
        ChangeId::WordingChanged,
        Impact::Wording,
    ),
];

pub fn is_remark(keyword: &str) -> bool {
    REMARKS.iter().any(|(name, ..)| *name == keyword)
}

/// A schema's nodes by their paths. The branches of a union share one.
fn by_path(root: &Value) -> BTreeMap<String, Vec<&Value>> {
    let mut nodes = BTreeMap::<_, Vec<_>>::new();
    for (path, node) in outline(root) {
        nodes.entry(path).or_default().push(node);
    }
    nodes
}

fn remark<'a>(root: &'a Value, node: &'a Value, keyword: &str) -> &'a Value {
    let of_target = || resolve(root, node["$ref"].as_str()?)?.get(keyword);
    node.get(keyword).or_else(of_target).unwrap_or(&Value::Null)
}

pub fn changes(old: &Value, new: &Value, role: Role) -> Vec<Found> {
    let (before, now) = (by_path(old), by_path(new));
    let mut found = Vec::new();
    for (path, ours) in &before {
        let Some(theirs) = now.get(path) else {
            continue;
        };
        for (keyword, id, class) in REMARKS {
            let mut ours: Vec<&Value> =
                ours.iter().map(|node| remark(old, node, keyword)).collect();
            let mut theirs: Vec<&Value> = theirs
                .iter()
                .map(|node| remark(new, node, keyword))
                .collect();
            if ours.len() == theirs.len() {
                // The branches may have changed places.
                ours.sort_by_cached_key(|value| value.to_string());
                theirs.sort_by_cached_key(|value| value.to_string());
            } else {
                ours.truncate(1);
            }
            if let Some(how) = ours
                .iter()
                .zip(theirs)
                .find_map(|(old, new)| prose::change(old, new))
            {
                let place = match (path.is_empty(), role) {
                    (true, _) => role.whole().to_owned(),
                    (false, Role::Input) => format!("`{path}`"),
                    (false, _) => format!("`{path}` in {}", role.whole()),
                };
                found.push(Found::new(
                    id,
                    class,
                    path,
                    format!("changed the {keyword} of {place}: {how}"),
                ));
            }
        }
    }
    found
}
