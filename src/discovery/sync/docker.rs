//! The `tools.json` of Docker's catalogue. `internal/mcp/types.go` of docker/mcp-registry defines its entries.

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::entries::{Listed, Pair, has_only_keys, is_named_list};
use super::source::{Source, Warnings};
use crate::discovery::model::{Hint, Key, List};

const KEYS: [&str; 4] = ["name", "description", "arguments", "annotations"];
/// The type that Docker gives an argument whose schema names no single type.
const FALLBACK_TYPE: &str = "string";
/// The most references that are followed to find a type.
const MOST_REFERENCES: usize = 16;

pub fn recognises(json: &Value) -> bool {
    let mut entries = json.as_array().into_iter().flatten();
    let is_entry = |entry: &Value| entry["arguments"].is_array() || has_only_keys(entry, &KEYS);
    is_named_list(json) && (has_schemas(json) || entries.all(is_entry))
}

/// Whether the entries are whole tools of MCP, which Docker's registry reads too.
fn has_schemas(json: &Value) -> bool {
    json[0].get(Key::InputSchema.name()).is_some()
}

pub fn update(json: &mut Value, source: &Source<'_>, warnings: &mut Warnings) -> Result<()> {
    let contract = source.server.contract.across_modes();
    let listed = Listed::of(&contract, List::Tools);
    let entries = if has_schemas(json) {
        listed.merge_whole(json, warnings)?
    } else {
        let shown = [
            Key::Name,
            Key::Description,
            Key::InputSchema,
            Key::Annotations,
        ];
        listed.warn_if_uncertain(warnings);
        listed.warn_of_doubted(&shown, warnings);
        listed.merge(json, warnings, |pair| Some(tool(pair)))?
    };
    *json = entries.into();
    Ok(())
}

fn tool(pair: &Pair<'_>) -> Value {
    let mut entry = json!({"name": pair.item[Key::Name]});
    if let Some(description) = pair.description() {
        entry["description"] = description.into();
    }
    let arguments = arguments(&pair.item[Key::InputSchema]);
    if !arguments.is_empty() || pair.old["arguments"].is_array() {
        entry["arguments"] = arguments.into();
    }

    let mut annotations = Map::new();
    if let Some(title) = pair.item.annotated_title().as_str() {
        annotations.insert("title".to_owned(), title.into());
    }
    for hint in Hint::ALL {
        if let Some(value) = pair.item.hint(hint) {
            annotations.insert(hint.name().to_owned(), value.into());
        }
    }
    if !annotations.is_empty() {
        entry["annotations"] = annotations.into();
    }
    entry
}

/// The top-level arguments in Docker's order: the required ones first, and then by name.
fn arguments(root: &Value) -> Vec<Value> {
    let input = follow(root, root, "properties");
    let required = input["required"].as_array().map_or(&[][..], Vec::as_slice);
    let properties = input["properties"].as_object().into_iter().flatten();
    let mut sorted: Vec<_> = properties
        .map(|(name, schema)| (!required.iter().any(|each| each == name), name, schema))
        .collect();
    sorted.sort_by_key(|(is_optional, name, _)| (*is_optional, *name));

    let mut arguments = Vec::new();
    for (is_optional, name, schema) in sorted {
        let typed = follow(schema, root, "type");
        let mut argument = json!({"name": name, "type": type_name(typed)});
        if type_name(typed) == "array" {
            argument["items"] = json!({"type": type_name(follow(&typed["items"], root, "type"))});
        }
        argument["desc"] = schema["description"].as_str().unwrap_or_default().into();
        if is_optional {
            argument["optional"] = true.into();
        }
        arguments.push(argument);
    }
    arguments
}

/// The schema that has this keyword: this one, the one that its reference leads to, or its only part that is not null.
fn follow<'a>(schema: &'a Value, root: &'a Value, keyword: &str) -> &'a Value {
    let referenced = |schema: &'a Value| root.pointer(schema["$ref"].as_str()?.strip_prefix('#')?);
    let only_choice = |schema: &'a Value| {
        let choices = ["anyOf", "oneOf", "allOf"]
            .into_iter()
            .find_map(|key| schema[key].as_array())?;
        let mut choices = choices.iter().filter(|choice| choice["type"] != "null");
        choices.next().filter(|_| choices.next().is_none())
    };
    let next = |schema: &&'a Value| referenced(schema).or_else(|| only_choice(schema));
    std::iter::successors(Some(schema), next)
        .take(MOST_REFERENCES)
        .find(|schema| schema.get(keyword).is_some() || schema.get("enum").is_some())
        .unwrap_or(schema)
}

/// The one type that Docker's format has room for. In a list of types it is the last that is not null, since .NET
/// writes `["string", "integer"]` for a number that may be quoted.
fn type_name(schema: &Value) -> &str {
    let name = match &schema["type"] {
        Value::Array(names) => names.iter().rfind(|name| *name != "null"),
        name => Some(name),
    };
    name.and_then(Value::as_str)
        .unwrap_or_else(|| type_of_values(schema))
}

/// The type that all the values of an `enum` have.
fn type_of_values(schema: &Value) -> &'static str {
    let listed = schema["enum"].as_array().into_iter().flatten();
    let values: Vec<_> = listed.filter(|value| !value.is_null()).collect();
    let all_are =
        |is_kind: fn(&Value) -> bool| !values.is_empty() && values.iter().copied().all(is_kind);
    if all_are(Value::is_i64) {
        "integer"
    } else if all_are(Value::is_number) {
        "number"
    } else if all_are(Value::is_boolean) {
        "boolean"
    } else {
        FALLBACK_TYPE
    }
}
