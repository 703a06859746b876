//! A server's contract as blocks of Markdown.

use std::borrow::Cow;
use std::collections::HashMap;

use serde_json::{Value, json};

use super::listing::Listed;
use super::markup::{comma_separated, fact_list, table};
use crate::discovery::model::{
    Contract, Doubt, Item, Key, List, PromptArgument, SchemaProperty, Server, label_of, outline,
    schema_properties, types_of,
};
use crate::support::escape::{code, code_cell, markdown as text};

/// The items whose details the page has somewhere, by their lists and keys.
#[derive(Default)]
pub struct Shown<'a>(HashMap<(List, &'a str), Vec<Listed<'a>>>);

impl<'a> Shown<'a> {
    /// Notes an item, and tells whether it is new.
    pub fn insert(&mut self, listed: Listed<'a>) -> bool {
        let versions = self.0.entry((listed.list, listed.key())).or_default();
        let is_new = !versions.contains(&listed);
        if is_new {
            versions.push(listed);
        }
        is_new
    }
}

/// Adds a section for each mode of a server's contract. It names all the items, and describes those not yet shown.
pub fn add_server<'a>(
    blocks: &mut Vec<String>,
    server: &Server,
    modes: &'a [Cow<'a, Contract>],
    shown: &mut Shown<'a>,
) {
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
            let listed = Listed::new(mode, list, item);
            if shown.insert(listed) {
                add_item(blocks, listed);
            }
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
    let keys =
        |list: List| comma_separated(mode.list(list).iter().map(|item| code(list.key(item))));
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
        ("Listed tools", keys(List::Tools)),
        ("Listed prompts", keys(List::Prompts)),
        ("Listed resources", keys(List::Resources)),
        ("Listed resource templates", keys(List::ResourceTemplates)),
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

/// Adds an item that no member's details show: its heading, description, facts and tables.
fn add_item(blocks: &mut Vec<String>, listed: Listed<'_>) {
    blocks.push(format!("### {} {}", listed.list.noun(), code(listed.key())));
    if let Some(description) = nonempty_text(listed.item, Key::Description) {
        blocks.push(format!("*{}*", text(description.trim())));
    }
    // A name that is the item's key is in the heading already.
    let name =
        nonempty_text(listed.item, Key::Name).filter(|_| listed.list.key_field() != Key::Name);
    let facts = fact_list([
        ("Title", nonempty_text(listed.item, Key::Title).map(text)),
        ("Name", name.map(code)),
        (
            "MIME type",
            nonempty_text(listed.item, Key::MimeType).map(code),
        ),
        ("Hints", hints(listed.item)),
        ("Tokens", tokens(listed)),
    ]);
    if !facts.is_empty() {
        blocks.push(facts);
    }
    add_tables(blocks, listed);
}

/// Adds a table for each of an item's schemas, and for a prompt's arguments.
pub fn add_tables(blocks: &mut Vec<String>, listed: Listed<'_>) {
    add_schema(blocks, "Argument", &listed.item[Key::InputSchema]);
    add_schema(blocks, "Result", &listed.item[Key::OutputSchema]);
    if let Some(shape) = listed.result {
        add_schema(blocks, "Result, as JSON text", shape);
    }
    let rows = listed.item.arguments().map(argument_row);
    add_table(blocks, "Argument", rows.collect());
}

pub fn nonempty_text(item: &Item, key: Key) -> Option<&str> {
    item.text(key).filter(|value| !value.is_empty())
}

pub fn hints(item: &Item) -> Option<String> {
    let annotations = item[Key::Annotations].as_object().into_iter().flatten();
    let hints = annotations
        .filter(|(name, _)| *name != Key::Title.name())
        .map(|(name, value)| code(&format!("{name}: {value}")));
    comma_separated(hints)
}

pub fn tokens(listed: Listed<'_>) -> Option<String> {
    (listed.list == List::Tools).then(|| format!("about {}", listed.item.tokens()))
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
