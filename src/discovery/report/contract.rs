//! A server's contract as blocks of Markdown.

use serde_json::{Value, json};

use super::markup::{comma_separated, fact_list, table};
use crate::discovery::model::{
    Contract, Doubt, Item, Key, List, PromptArgument, SchemaProperty, Server, label_of, outline,
    schema_properties, types_of,
};
use crate::support::escape::{code, code_cell, markdown as text};

/// Adds a section for each mode of a server's contract.
pub fn add_server(blocks: &mut Vec<String>, server: &Server) {
    let modes = server.contract.modes();
    for (index, mode) in modes.iter().enumerate() {
        let mut heading = format!("## 🔌 Contract of {}", text(&server.name));
        if modes.len() > 1 {
            heading += &format!(", mode {} of {}", index + 1, modes.len());
        }
        blocks.push(heading);
        blocks.push(mode_facts(server, mode));
        if !mode.uncertain.is_empty() {
            blocks.push("### Uncertain".to_owned());
            let rows = mode.uncertain.iter().map(doubt_row);
            blocks.push(table(["List", "Item", "Field", "Reason"], rows));
        }
        for (list, item) in mode.items() {
            add_item(blocks, mode, list, item);
        }
    }
}

fn mode_facts(server: &Server, mode: &Contract) -> String {
    let tokens: usize = mode.tools.iter().map(Item::tokens).sum();
    let tokens = format!("about {tokens}, at four bytes each");
    let profile = mode.server.clone().unwrap_or_default();
    let transports = profile
        .transports
        .iter()
        .map(|transport| transport.name().to_owned());
    let sessions = match profile.stateless {
        Some(true) => Some("none over HTTP"),
        Some(false) => Some("kept over HTTP"),
        None => None,
    };
    fact_list([
        ("Lists", Some(mode.summary())),
        ("Scenario", server.contract.scenario.as_deref().map(text)),
        ("Name", profile.name.as_deref().map(text)),
        ("Version", profile.version.as_deref().map(text)),
        ("Transports", comma_separated(transports)),
        ("Sessions", sessions.map(str::to_owned)),
        ("Protocol", mode.protocol_version.as_deref().map(text)),
        ("SDK", server.sdk.as_deref().map(text)),
        ("Tokens for the tools", Some(tokens)),
        ("Instructions", mode.instructions.as_deref().map(text)),
    ])
}

fn doubt_row(doubt: &Doubt) -> [String; 4] {
    [
        doubt.list.map_or("", List::name).to_owned(),
        doubt.item.as_deref().map(code_cell).unwrap_or_default(),
        code_cell(doubt.field.name()),
        text(&doubt.reason),
    ]
}

/// Adds an item's heading, description and facts, and a table for each of its schemas and for a prompt's arguments.
fn add_item(blocks: &mut Vec<String>, mode: &Contract, list: List, item: &Item) {
    blocks.push(format!("### {} {}", list.noun(), code(list.key(item))));
    if let Some(description) = nonempty_text(item, Key::Description) {
        blocks.push(format!("*{}*", text(description.trim())));
    }
    let facts = item_facts(list, item);
    if !facts.is_empty() {
        blocks.push(facts);
    }
    add_schema(blocks, "Argument", &item[Key::InputSchema]);
    add_schema(blocks, "Result", &item[Key::OutputSchema]);
    if list == List::Tools
        && let Some(shape) = mode.results.get(list.key(item))
    {
        add_schema(blocks, "Result, as JSON text", shape);
    }
    add_table(
        blocks,
        "Argument",
        item.arguments().map(argument_row).collect(),
    );
}

fn nonempty_text(item: &Item, key: Key) -> Option<&str> {
    item.text(key).filter(|value| !value.is_empty())
}

fn item_facts(list: List, item: &Item) -> String {
    let annotations = item[Key::Annotations].as_object().into_iter().flatten();
    let hints = annotations
        .filter(|(name, _)| *name != Key::Title.name())
        .map(|(name, value)| code(&format!("{name}: {value}")));
    // A name that is the item's key is in the heading already.
    let name = nonempty_text(item, Key::Name).filter(|_| list.key_field() != Key::Name);
    let tokens = (list == List::Tools).then(|| format!("about {}", item.tokens()));
    fact_list([
        ("Title", nonempty_text(item, Key::Title).map(text)),
        ("Name", name.map(code)),
        ("MIME type", nonempty_text(item, Key::MimeType).map(code)),
        ("Hints", comma_separated(hints)),
        ("Tokens", tokens),
    ])
}

/// Adds a table of a schema's properties at any depth, or of the whole value if that is no object.
fn add_schema(blocks: &mut Vec<String>, heading: &str, schema: &Value) {
    let mut rows = Vec::new();
    for (label, subschema) in outline(schema) {
        for SchemaProperty {
            name,
            schema,
            is_required,
        } in schema_properties(subschema)
        {
            rows.push(row(&label_of(&label, name), schema, is_required));
        }
    }
    if rows.is_empty() && !schema.is_null() && types_of(schema) != ["object"] {
        let is_required = true;
        rows.push(row("(value)", schema, is_required));
    }
    add_table(blocks, heading, rows);
}

/// Adds a table of arguments or members, unless it has no rows. `heading` is that of its first column.
fn add_table(blocks: &mut Vec<String>, heading: &str, rows: Vec<[String; 4]>) {
    if !rows.is_empty() {
        blocks.push(table([heading, "Type", "Required", "Description"], rows));
    }
}

fn argument_row(argument: PromptArgument<'_>) -> [String; 4] {
    let schema = json!({"type": "string", "description": argument.description});
    row(argument.name, &schema, argument.is_required)
}

fn row(name: &str, schema: &Value, is_required: bool) -> [String; 4] {
    let required = match schema.get("default") {
        _ if is_required => "yes".to_owned(),
        Some(default) => format!("no, default {}", code_cell(&default.to_string())),
        None => "no".to_owned(),
    };
    [
        code_cell(name),
        code_cell(&describe_type(schema)),
        required,
        text(schema["description"].as_str().unwrap_or_default()),
    ]
}

/// The values or the types that a schema allows, as in `"a" | "b"` or `string[] | null`.
fn describe_type(schema: &Value) -> String {
    if let Some(values) = schema["enum"].as_array() {
        let values: Vec<String> = values.iter().map(Value::to_string).collect();
        return values.join(" | ");
    }
    if let Some(constant) = schema.get("const") {
        return constant.to_string();
    }
    let names = types_of(schema);
    if names.is_empty() {
        return schema["$ref"].as_str().unwrap_or("any").to_owned();
    }
    let types: Vec<String> = names.iter().map(|name| refine_type(name, schema)).collect();
    types.join(" | ")
}

/// One of a schema's type names, with a string's format, or with the type of an array's items if that is simple.
fn refine_type(name: &str, schema: &Value) -> String {
    let items = &schema["items"];
    match (name, schema["format"].as_str()) {
        ("array", _) if types_of(items).len() == 1 && items.get("enum").is_none() => {
            describe_type(items) + "[]"
        }
        ("string", Some(format)) => format!("string ({format})"),
        _ => name.to_owned(),
    }
}
