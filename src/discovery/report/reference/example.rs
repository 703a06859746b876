//! Makes an example call that a tool's schema accepts.

use serde_json::{Map, Value, json};

use crate::discovery::diff::{Reserve, accepts, example};
use crate::discovery::model::{Item, Key};
use crate::support::text::shorten;

/// The text that a plain example has wherever any string will do.
const ANY_TEXT: &str = "text";
const BASE64: &str = "AAAA";
/// The format `time` asks for an offset, but a `TimeOnly`, which .NET gives that format, cannot be read with one.
const TIME_WITH_OFFSET: &str = "12:00:00Z";
const TIME: &str = "12:00:00";
/// How many arguments of one example are tried with a more telling value.
const MAX_IMPROVED: usize = 16;
const MAX_BYTES: usize = 8_000;
/// The longest example that is written on one line.
const MAX_LINE: usize = 80;

/// The JSON of a `tools/call` request's parameters, if arguments are found that the schema is proved to accept.
pub fn tool_call(tool: &Item, reserve: &mut Reserve) -> Option<String> {
    let schema = &tool[Key::InputSchema];
    if !schema.is_object() {
        return None;
    }
    let mut arguments = [narrowed(schema), schema.clone()]
        .iter()
        .find_map(|source| {
            let sample = example(source, reserve).filter(Value::is_object);
            let sample = sample.unwrap_or_else(|| json!({}));
            accepts(schema, &sample, reserve).then_some(sample)
        })?;
    let names = arguments.as_object()?.keys().take(MAX_IMPROVED);
    for name in names.cloned().collect::<Vec<_>>() {
        let property = &schema["properties"][&name];
        let named = with_placeholders(&arguments[&name], &name);
        for better in [&property["examples"][0], &property["default"], &named] {
            if better.is_null() {
                continue;
            }
            let mut candidate = arguments.clone();
            candidate[&name] = better.clone();
            if candidate == arguments || accepts(schema, &candidate, reserve) {
                arguments = candidate;
                break;
            }
        }
    }
    drop_offsets(&mut arguments);
    request(tool, arguments)
}

fn drop_offsets(value: &mut Value) {
    match value {
        Value::String(text) if text == TIME_WITH_OFFSET => *text = TIME.to_owned(),
        Value::Array(items) => items.iter_mut().for_each(drop_offsets),
        Value::Object(members) => members.values_mut().for_each(drop_offsets),
        _ => {}
    }
}

/// The JSON of a `prompts/get` request's parameters.
pub fn prompt_request(prompt: &Item) -> Option<String> {
    let arguments: Map<String, Value> = prompt
        .arguments()
        .filter(|argument| argument.is_required)
        .map(|argument| (argument.name.to_owned(), placeholder(argument.name)))
        .collect();
    request(prompt, arguments.into())
}

/// The schema, changed so that its plainest value shows more. An argument that is an array then needs an item.
fn narrowed(schema: &Value) -> Value {
    let mut schema = schema.clone();
    narrow_each(&mut schema);
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
    for property in properties.into_iter().flat_map(Map::values_mut) {
        if let Value::Object(keywords) = property
            && keywords.contains_key("items")
        {
            keywords.entry("minItems").or_insert(1.into());
        }
    }
    schema
}

/// Rules out the values that are valid but not meant, such as a text where there are properties and no type.
fn narrow_each(schema: &mut Value) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(narrow_each),
        Value::Object(keywords) => {
            keywords.values_mut().for_each(narrow_each);
            if keywords.contains_key("properties") {
                keywords.entry("type").or_insert("object".into());
            }
            if keywords
                .get("contentEncoding")
                .is_some_and(|name| name == "base64")
            {
                keywords.entry("const").or_insert(BASE64.into());
            }
        }
        _ => {}
    }
}

/// The value, with each arbitrary text replaced by the name of its property.
fn with_placeholders(value: &Value, name: &str) -> Value {
    match value {
        Value::String(text) if text == ANY_TEXT => placeholder(name),
        Value::Array(items) => items
            .iter()
            .map(|item| with_placeholders(item, name))
            .collect(),
        Value::Object(members) => members
            .iter()
            .map(|(name, member)| (name.clone(), with_placeholders(member, name)))
            .collect(),
        _ => value.clone(),
    }
}

fn placeholder(name: &str) -> Value {
    format!("<{}>", shorten(name, MAX_LINE)).into()
}

/// The parameters of a request for an item, unless they are too long to be of use.
fn request(item: &Item, arguments: Value) -> Option<String> {
    let json = format!(
        "{:#}",
        json!({"name": item[Key::Name], "arguments": arguments})
    );
    if json.len() > MAX_BYTES {
        return None;
    }
    let line = json
        .lines()
        .map(str::trim_start)
        .collect::<Vec<_>>()
        .join(" ");
    Some(if line.len() <= MAX_LINE { line } else { json })
}
