//! Reads a tool's arguments, and says which of them is wrong or unknown.

use anyhow::{Result, bail};
use rmcp::model::JsonObject;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::support::text::{self, shorten};

const LISTED_NAMES: usize = 5;
const NAME_LIMIT: usize = 60;
const CAUSE_LIMIT: usize = 300;

/// Reads the arguments into their type. `schema` gives their schema, and is called only if they are wrong.
pub fn read<A: DeserializeOwned>(arguments: JsonObject, schema: fn() -> JsonObject) -> Result<A> {
    let cause = match A::deserialize(&arguments) {
        Ok(read) => return Ok(read),
        Err(cause) => cause.to_string(),
    };
    let error_of = |fewer: &JsonObject| A::deserialize(fewer).err().map(|cause| cause.to_string());
    let culprit = find_culprit(arguments, &schema(), &cause, &error_of);
    let cause = shorten(&cause, CAUSE_LIMIT);
    match culprit {
        Some(name) => bail!("wrong arguments: `{name}`: {cause}"),
        None => bail!("wrong arguments: {cause}"),
    }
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
    // This error names its argument already. Serde gives its kind only as text.
    if cause.starts_with("missing field") {
        return None;
    }
    arguments.retain(|name, _| schema["properties"].get(name).is_some());
    let required = schema.get("required").and_then(Value::as_array);
    let mut names: Vec<_> = arguments.keys().cloned().collect();
    names.sort_by_key(|name| {
        required.is_some_and(|required| required.iter().any(|each| each == name))
    });
    for name in names {
        arguments.shift_remove(&name);
        if error_of(&arguments).as_deref() != Some(cause) {
            return Some(name);
        }
    }
    None
}

/// A warning that names the arguments which the tool does not have, each with the parameter that is most like it.
/// They are not refused, because a client that sends one must keep working.
pub fn unknown(arguments: &JsonObject, parameters: &[String]) -> Option<String> {
    let unknown: Vec<_> = arguments
        .keys()
        .filter(|name| !parameters.contains(name))
        .collect();
    if unknown.is_empty() {
        return None;
    }
    let listed = unknown.iter().take(LISTED_NAMES);
    let mut sentences: Vec<_> = listed
        .map(|name| describe_unknown(name, parameters))
        .collect();
    if unknown.len() > LISTED_NAMES {
        sentences.push(format!("So were {} more.", unknown.len() - LISTED_NAMES));
    }
    Some(sentences.join(" "))
}

fn describe_unknown(name: &str, parameters: &[String]) -> String {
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
}
