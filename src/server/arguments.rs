//! Reads a tool's arguments, and says which of them is wrong or unknown.

use anyhow::{Result, anyhow};
use rmcp::model::JsonObject;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::support::text::{self, shorten};

const LISTED_NAMES: usize = 5;
const NAME_LIMIT: usize = 60;
const CAUSE_LIMIT: usize = 300;

/// `schema` gives the schema of the arguments, and is called only if they are wrong.
pub fn read<A: DeserializeOwned>(arguments: JsonObject, schema: fn() -> JsonObject) -> Result<A> {
    let parse =
        |arguments: &JsonObject| A::deserialize(arguments).map_err(|cause| cause.to_string());
    parse(&arguments).map_err(|cause| {
        let culprit = find_culprit(arguments, &schema(), &cause, &|arguments| {
            parse(arguments).err()
        });
        let name = culprit
            .map(|name| format!("`{name}`: "))
            .unwrap_or_default();
        anyhow!("wrong arguments: {name}{}", shorten(&cause, CAUSE_LIMIT))
    })
}

/// The argument that causes an error. Serde does not name it where a struct has flattened fields, so the
/// arguments are taken away one by one until the error changes. The required ones go last, since their
/// absence is an error too.
fn find_culprit(
    mut arguments: JsonObject,
    schema: &JsonObject,
    cause: &str,
    error_of: &dyn Fn(&JsonObject) -> Option<String>,
) -> Option<String> {
    if cause.starts_with("missing field") {
        return None;
    }
    arguments.retain(|name, _| schema["properties"].get(name).is_some());
    let required = schema.get("required").and_then(Value::as_array);
    let mut names: Vec<_> = arguments.keys().cloned().collect();
    names.sort_by_key(|name| {
        required.is_some_and(|required| required.iter().any(|each| each == name))
    });
    names.into_iter().find(|name| {
        arguments.shift_remove(name);
        error_of(&arguments).as_deref() != Some(cause)
    })
}

/// A warning that names the arguments which the tool does not have, each with the parameter that is most like it.
/// They are not refused, because a client that sends one must keep working.
pub fn unknown(arguments: &JsonObject, parameters: &[String]) -> Option<String> {
    let unknown: Vec<_> = arguments
        .keys()
        .filter(|name| !parameters.contains(name))
        .collect();
    let describe = |name: &&String| {
        let name = shorten(name, NAME_LIMIT);
        let nearest = text::nearest(parameters.iter().cloned(), |parameter| {
            (name.clone(), parameter.to_owned())
        });
        let advice = match (nearest.first(), parameters) {
            (Some(nearest), _) => format!("The nearest is `{nearest}`"),
            (None, []) => "It takes none".to_owned(),
            (None, _) => format!("It takes {}", text::joined(parameters, "and")),
        };
        format!("`{name}` was ignored: this tool has no such parameter. {advice}.")
    };
    let mut sentences: Vec<_> = unknown.iter().take(LISTED_NAMES).map(describe).collect();
    if unknown.len() > LISTED_NAMES {
        sentences.push(format!("So were {} more.", unknown.len() - LISTED_NAMES));
    }
    (!sentences.is_empty()).then(|| sentences.join(" "))
}
