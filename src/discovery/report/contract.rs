//! A server's contract as Markdown.

use serde_json::Value;

use super::markdown::table;
use crate::discovery::model::{
    Contract, Doubt, Item, Key, List, Server, label_of, outline, properties_of, types_of,
};
use crate::support::escape::{code, code_cell, markdown as text};

pub fn blocks(server: &Server, blocks: &mut Vec<String>) {
    let modes = server.contract.modes();
    for (index, contract) in modes.iter().enumerate() {
        let mode = if modes.len() > 1 {
            format!(", mode {} of {}", index + 1, modes.len())
        } else {
            String::new()
        };
        blocks.push(format!("## 🔌 Contract of {}{mode}", text(&server.name)));
        mode_blocks(server, contract, blocks);
    }
}

fn mode_blocks(server: &Server, contract: &Contract, blocks: &mut Vec<String>) {
    let total: usize = contract.tools.iter().map(Item::tokens).sum();
    let profile = contract.server.clone().unwrap_or_default();
    let transports: Vec<&str> = profile
        .transports
        .iter()
        .map(|transport| transport.name())
        .collect();
    let sessions = profile.stateless.map(|is_stateless| {
        if is_stateless {
            "none over HTTP"
        } else {
            "kept over HTTP"
        }
    });
    let facts = [
        ("Lists", Some(contract.summary())),
        ("Scenario", server.contract.scenario.as_deref().map(text)),
        ("Name", profile.name.as_deref().map(text)),
        ("Version", profile.version.as_deref().map(text)),
        (
            "Transports",
            (!transports.is_empty()).then(|| transports.join(", ")),
        ),
        ("Sessions", sessions.map(str::to_owned)),
        ("Protocol", contract.protocol_version.as_deref().map(text)),
        ("SDK", server.sdk.as_deref().map(text)),
        (
            "Tokens for the tools",
            Some(format!("about {total}, at four bytes each")),
        ),
        ("Instructions", contract.instructions.as_deref().map(text)),
    ];
    blocks.push(super::markdown::facts(facts));
    if !contract.uncertain.is_empty() {
        let row = |doubt: &Doubt| {
            [
                doubt.list.map_or("", List::name).to_owned(),
                doubt.item.as_deref().map(code_cell).unwrap_or_default(),
                code_cell(doubt.field.name()),
                text(&doubt.reason),
            ]
        };
        blocks.extend([
            "### Uncertain".to_owned(),
            table(
                ["List", "Item", "Field", "Reason"],
                contract.uncertain.iter().map(row),
            ),
        ]);
    }
    for (list, item) in contract.items() {
        let string = |key: Key| item.text(key).filter(|value| !value.is_empty());
        blocks.push(format!("### {} {}", list.noun(), code(list.key(item))));
        blocks.extend(
            string(Key::Description).map(|description| format!("*{}*", text(description.trim()))),
        );
        let hints = item[Key::Annotations]
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(name, _)| *name != Key::Title.name());
        let hints: Vec<_> = hints
            .map(|(name, value)| code(&format!("{name}: {value}")))
            .collect();
        let facts = super::markdown::facts([
            ("Title", string(Key::Title).map(text)),
            (
                "Name",
                string(Key::Name)
                    .filter(|_| list.key_field() != Key::Name)
                    .map(code),
            ),
            ("MIME type", string(Key::MimeType).map(code)),
            ("Hints", (!hints.is_empty()).then(|| hints.join(", "))),
            (
                "Tokens",
                (list == List::Tools).then(|| format!("about {}", item.tokens())),
            ),
        ]);
        blocks.extend((!facts.is_empty()).then_some(facts));
        blocks.extend(
            schema("Argument", &item[Key::InputSchema])
                .into_iter()
                .chain(schema("Result", &item[Key::OutputSchema])),
        );
        let result = contract
            .results
            .get(list.key(item))
            .filter(|_| list == List::Tools);
        blocks.extend(result.and_then(|shape| schema("Result, as JSON text", shape)));
        let argument_row = |each: crate::discovery::model::PromptArgument<'_>| {
            row(
                each.name,
                "string".to_owned(),
                each.is_required,
                &serde_json::json!({"description": each.description}),
            )
        };
        if item.arguments().next().is_some() {
            blocks.push(table(
                ["Argument", "Type", "Required", "Description"],
                item.arguments().map(argument_row),
            ));
        }
    }
}

fn schema(heading: &str, schema: &Value) -> Option<String> {
    let nodes = outline(schema);
    let properties = nodes
        .iter()
        .flat_map(|(label, node)| properties_of(node).map(move |property| (label, property)));
    let mut rows: Vec<_> = properties
        .map(|(label, (name, child, is_required))| {
            row(&label_of(label, name), kind(child), is_required, child)
        })
        .collect();
    if rows.is_empty() && !schema.is_null() && types_of(schema) != ["object"] {
        rows.push(row("(value)", kind(schema), true, schema));
    }
    (!rows.is_empty()).then(|| {
        table(
            [heading, "Type", "Required", "Description"],
            rows.into_iter(),
        )
    })
}

fn row(name: &str, kind: String, is_required: bool, schema: &Value) -> [String; 4] {
    let required = match schema.get("default") {
        _ if is_required => "yes".to_owned(),
        Some(default) => format!("no, default {}", code_cell(&default.to_string())),
        None => "no".to_owned(),
    };
    [
        code_cell(name),
        code_cell(&kind),
        required,
        text(schema["description"].as_str().unwrap_or_default()),
    ]
}

fn kind(schema: &Value) -> String {
    if let Some(values) = schema["enum"]
        .as_array()
        .cloned()
        .or_else(|| Some(vec![schema.get("const")?.clone()]))
    {
        return values
            .iter()
            .map(Value::to_string)
            .collect::<Vec<_>>()
            .join(" | ");
    }
    let named = |name: &str| match (name, schema["format"].as_str()) {
        ("array", _)
            if types_of(&schema["items"]).len() == 1 && schema["items"].get("enum").is_none() =>
        {
            kind(&schema["items"]) + "[]"
        }
        ("string", Some(format)) => format!("string ({format})"),
        _ => name.to_owned(),
    };
    match &types_of(schema)[..] {
        [] => schema["$ref"].as_str().unwrap_or("any").to_owned(),
        names => names
            .iter()
            .map(|name| named(name))
            .collect::<Vec<_>>()
            .join(" | "),
    }
}
