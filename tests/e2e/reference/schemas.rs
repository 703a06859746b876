//! What the reference makes of the schemas that a server in any language may send.

use pulldown_cmark::{Event, Parser, Tag};
use serde_json::{Map, Value, json};

use super::reference_of;
use crate::diff_properties::judge;
use crate::run::assert_has;

fn markdown_of(schema: &Value) -> String {
    reference_of(&json!({"tools": [{"name": "tool", "inputSchema": schema}]})).0
}

/// The arguments of the example call, if there is one.
fn example_in(markdown: &str) -> Option<Value> {
    let mut events =
        Parser::new(markdown).skip_while(|event| !matches!(event, Event::Start(Tag::CodeBlock(_))));
    let Event::Text(json) = events.nth(1)? else {
        panic!("an empty example in {markdown}");
    };
    Some(serde_json::from_str::<Value>(&json).unwrap()["arguments"].take())
}

#[test]
fn each_kind_of_schema_is_described_and_its_example_is_valid() {
    let properties = json!({
        "tree": {"$ref": "#/$defs/Node", "description": "The root."},
        "other": {"anyOf": [{"$ref": "#/$defs/Node"}, {"type": "null"}], "default": null},
        "mode": {"oneOf": [{"const": "fast"}, {"const": "slow", "description": "Takes care."}]},
        "id": {"anyOf": [{"type": "string"}, {"type": "integer"}]},
        "size": {"type": ["integer", "null"], "minimum": 5, "exclusiveMaximum": 9, "default": 2},
        "code": {"type": "string", "pattern": "^[A-Z]{3}$", "maxLength": 3, "examples": ["EUR"]},
        "day": {"type": "string", "format": "date"},
        "tags": {"type": "array", "items": {"enum": ["a", "b"]}, "uniqueItems": true},
        "headers": {"type": "object", "additionalProperties": {"type": "string"}},
        "point": {"type": "array", "prefixItems": [{"type": "number"}, {"type": "string"}], "items": false, "minItems": 2},
        "both": {"allOf": [{"properties": {"a": {"type": "boolean"}}}, {"properties": {"b": true}, "required": ["a"]}]},
        "shape": {"oneOf": [
            {"type": "object", "properties": {"kind": {"const": "<!--"}}, "required": ["kind"]},
            {"type": "string", "description": "A name."},
        ]},
        "odd": {"type": "integer", "not": {"multipleOf": 2}},
    });
    let schema = json!({
        "type": "object",
        "required": properties.as_object().unwrap().keys().collect::<Vec<_>>(),
        "properties": properties,
        "$defs": {"Node": {"type": "object", "required": ["name"], "properties": {
            "name": {"type": "string"},
            "children": {"type": "array", "items": {"$ref": "#/$defs/Node"}},
        }}},
    });
    let markdown = markdown_of(&schema);
    assert!(judge(&schema)(&example_in(&markdown).unwrap()));
    insta::assert_snapshot!("kinds", markdown);
}

#[test]
fn no_example_is_shown_unless_it_is_surely_valid() {
    for property in [
        json!(false),
        json!({"type": "integer", "minimum": 3, "maximum": 2}),
        json!({"$ref": "#"}),
        json!({"$ref": "other.json"}),
        json!({"type": "string", "minLength": 1_000_000_000}),
    ] {
        let markdown = markdown_of(
            &json!({"type": "object", "properties": {"a": property}, "required": ["a"]}),
        );
        assert_eq!(example_in(&markdown), None, "{property}");
        assert_has(&markdown, &["No example is shown"]);
    }
}

#[test]
fn junk_is_named_and_not_guessed_at() {
    let properties =
        json!({"a": 5, "b": {"type": "text", "minimum": "x", "enum": 3}, "c": {"$ref": "#/gone"}});
    assert_has(
        &markdown_of(&json!({"properties": properties, "required": "a"})),
        &[
            "The schema also has these keywords: `required`.",
            "- `a` (not known)",
            "- `b` (not known): The schema also has these keywords: `enum`, `minimum`, `type`.",
            "- `c` (not known): Described by `#/gone`",
        ],
    );
    for schema in [json!(null), json!([]), json!("text"), json!(false)] {
        assert_has(
            &markdown_of(&schema),
            &["**Arguments:** Not known", "No example"],
        );
    }
}

#[test]
fn a_large_result_stands_once() {
    let properties: Map<_, _> = (0..20)
        .map(|number| (format!("field{number}"), json!(true)))
        .collect();
    let tool = |name| json!({"name": name, "outputSchema": {"properties": properties}});
    let (markdown, _) = reference_of(&json!({"tools": [tool("b"), tool("a")]}));
    assert_eq!(markdown.matches("`field19`").count(), 1);
    assert_has(&markdown, &["The same as that of [`a`](#tool-a)."]);
}

#[test]
fn references_cannot_blow_the_page_up() {
    let reference = |level: usize| json!({"$ref": format!("#/$defs/d{level}")});
    let mut definitions = Map::new();
    for level in 0..100 {
        let next = reference(level + 1);
        // Each mixture is a shape of its own, so that none can be referred to.
        let mixed = |name: &str| json!({"allOf": [next], "required": [name]});
        let definition = json!({"properties": {"a": mixed("a"), "b": mixed("b"), "c": mixed("c")}});
        definitions.insert(format!("d{level}"), definition);
    }
    definitions["d9"]["description"] = "long ".repeat(4_000).into();
    definitions["d1"]["allOf"] = json!([reference(1), {"$ref": "#"}]);
    let schema = json!({"$defs": definitions, "$ref": "#/$defs/d0"});
    let markdown = markdown_of(&schema);
    assert_has(&markdown, &["too deep or too large to show"]);
    assert!(markdown.len() < 50 * schema.to_string().len());
}
