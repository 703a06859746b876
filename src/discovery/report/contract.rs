//! A server's contract as Markdown.

use serde_json::Value;

use super::markdown::table;
use crate::discovery::model::{Doubt, List, Server, label_of, outline, properties_of, tokens, types_of};
use crate::support::escape::{code, code_cell, markdown as text};

pub fn blocks(server: &Server, blocks: &mut Vec<String>) {
    let contract = &server.contract;
    blocks.push(format!("## 🔌 Contract of {}", text(&server.name)));
    let total: usize = contract.tools.iter().map(tokens).sum();
    let facts = [
        ("Lists", Some(contract.summary())),
        ("Protocol", contract.protocol_version.as_deref().map(text)),
        ("SDK", server.sdk.as_deref().map(text)),
        ("Tokens for the tools", Some(format!("about {total}, at four bytes each"))),
        ("Instructions", contract.instructions.as_deref().map(text)),
    ];
    blocks.push(super::markdown::facts(facts));
    if !contract.uncertain.is_empty() {
        let row = |doubt: &Doubt| {
            [
                doubt.list.map_or("", List::name).to_owned(),
                doubt.item.as_deref().map(code_cell).unwrap_or_default(),
                code_cell(&doubt.field),
                text(&doubt.reason),
            ]
        };
        blocks.extend([
            "### Uncertain".to_owned(),
            table(["List", "Item", "Field", "Reason"], contract.uncertain.iter().map(row)),
        ]);
    }
    for (list, item) in contract.items() {
        let string = |key: &str| item[key].as_str().filter(|value| !value.is_empty());
        blocks.push(format!("### {} {}", list.noun(), code(list.key(item))));
        blocks.extend(string("description").map(|description| format!("*{}*", text(description.trim()))));
        let hints = item["annotations"].as_object().into_iter().flatten().filter(|(name, _)| *name != "title");
        let hints: Vec<_> = hints.map(|(name, value)| code(&format!("{name}: {value}"))).collect();
        let facts = super::markdown::facts([
            ("Title", string("title").map(text)),
            ("Name", string("name").filter(|_| list.key_field() != "name").map(code)),
            ("MIME type", string("mimeType").map(code)),
            ("Hints", (!hints.is_empty()).then(|| hints.join(", "))),
            ("Tokens", (list == List::Tools).then(|| format!("about {}", tokens(item)))),
        ]);
        blocks.extend((!facts.is_empty()).then_some(facts));
        blocks.extend(
            schema("Argument", &item["inputSchema"]).into_iter().chain(schema("Result", &item["outputSchema"])),
        );
        if let Some(arguments) = item["arguments"].as_array().filter(|arguments| !arguments.is_empty()) {
            let row = |each: &Value| {
                row(each["name"].as_str().unwrap_or_default(), "string".to_owned(), each["required"] == true, each)
            };
            blocks.push(table(["Argument", "Type", "Required", "Description"], arguments.iter().map(row)));
        }
    }
}

fn schema(heading: &str, schema: &Value) -> Option<String> {
    let nodes = outline(schema);
    let properties = nodes.iter().flat_map(|(label, node)| properties_of(node).map(move |property| (label, property)));
    let mut rows: Vec<_> = properties
        .map(|(label, (name, child, is_required))| row(&label_of(label, name), kind(child), is_required, child))
        .collect();
    if rows.is_empty() && !schema.is_null() && types_of(schema) != ["object"] {
        rows.push(row("(value)", kind(schema), true, schema));
    }
    (!rows.is_empty()).then(|| table([heading, "Type", "Required", "Description"], rows.into_iter()))
}

fn row(name: &str, kind: String, is_required: bool, schema: &Value) -> [String; 4] {
    let required = match schema.get("default") {
        _ if is_required => "yes".to_owned(),
        Some(default) => format!("no, default {}", code_cell(&default.to_string())),
        None => "no".to_owned(),
    };
    [code_cell(name), code_cell(&kind), required, text(schema["description"].as_str().unwrap_or_default())]
}

fn kind(schema: &Value) -> String {
    if let Some(values) = schema["enum"].as_array().cloned().or_else(|| Some(vec![schema.get("const")?.clone()])) {
        return values.iter().map(Value::to_string).collect::<Vec<_>>().join(" | ");
    }
    let named = |name: &str| match (name, schema["format"].as_str()) {
        ("array", _) if types_of(&schema["items"]).len() == 1 && schema["items"].get("enum").is_none() => {
            kind(&schema["items"]) + "[]"
        }
        ("string", Some(format)) => format!("string ({format})"),
        _ => name.to_owned(),
    };
    match &types_of(schema)[..] {
        [] => schema["$ref"].as_str().unwrap_or("any").to_owned(),
        names => names.iter().map(|name| named(name)).collect::<Vec<_>>().join(" | "),
    }
}
