//! `diff` on seeded random schemas of the kinds that the SDK writes, with a JSON Schema validator as the judge.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::run::{Scratch, items};

const NAMES: [&str; 4] = ["a", "b", "c", "d"];
const TEXTS: [&str; 10] = [
    "",
    "x",
    "red",
    "blue",
    "abcdef",
    "123",
    "2030-01-31",
    "name@example.com",
    "ABC",
    "3f2504e0-4f89-41d3-9a0c-0305e82c3301",
];

pub fn pick(random: &mut Rng, choices: Value) -> Value {
    choices[random.usize(..choices.as_array().unwrap().len())].clone()
}

fn object(random: &mut Rng, depth: u8) -> Value {
    let names: Vec<_> = NAMES.into_iter().filter(|_| random.bool()).collect();
    let properties: Value = names
        .iter()
        .map(|name| (*name, schema(random, depth + 1)))
        .collect();
    json!({"type": "object", "properties": properties, "required": names.iter().filter(|_| random.bool()).collect::<Vec<_>>()})
}

fn with(mut schema: Value, more: Value) -> Value {
    schema
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    schema
}

fn schema(random: &mut Rng, depth: u8) -> Value {
    let mut schema = match random.u8(..if depth < 3 { 12 } else { 7 }) {
        0 | 1 => pick(
            random,
            json!([{}, {"minLength": 2}, {"maxLength": 3}, {"minLength": 1, "maxLength": 1}, {"format": "date"}, {"format": "uuid"}, {"format": "email"},
                {"pattern": "^[a-z]+$"}, {"pattern": "^\\d{3}$"}, {"pattern": "^[a-z]+$", "maxLength": 5}, {"not": {"enum": ["x"]}}]),
        ),
        2 | 3 => with(
            json!({"type": pick(random, json!(["integer", "number"]))}),
            pick(
                random,
                json!([{}, {"minimum": 0, "maximum": 9}, {"exclusiveMinimum": 1, "maximum": 100}, {"minimum": -1.5, "exclusiveMaximum": 9}, {"not": {"enum": [0, 3]}}]),
            ),
        ),
        4 => json!({"enum": pick(random, json!([["red"], ["red", "blue"], ["blue", "x", "red"]]))}),
        5 => json!({"type": "boolean"}),
        6 => return json!(true),
        7 => with(
            json!({"type": "array", "items": self::schema(random, depth + 1)}),
            pick(random, json!([{}, {}, {"minItems": 1}, {"maxItems": 2}])),
        ),
        8 => json!({"type": "object", "additionalProperties": self::schema(random, depth + 1)}),
        9 => with(
            object(random, depth),
            pick(random, json!([{}, {}, {"additionalProperties": false}])),
        ),
        10 => {
            json!({"type": "object", "properties": {"a": self::schema(random, depth + 1), "b": {"$ref": "#"}}})
        }
        _ => {
            let tags: Vec<_> = ["one", "two", "three"]
                .into_iter()
                .enumerate()
                .filter(|(index, _)| *index == 0 || random.bool())
                .collect();
            let branch = |(_, tag)| json!({"properties": {"$type": {"const": tag}, "a": self::schema(random, depth + 1)}});
            json!({"type": "object", "required": ["$type"], "anyOf": tags.into_iter().map(branch).collect::<Vec<_>>()})
        }
    };
    let kind = schema.get("type").cloned().unwrap_or(json!("string"));
    schema["type"] = if random.u8(..4) == 0 {
        json!([kind, "null"])
    } else {
        kind
    };
    if schema["type"].is_array()
        && let Some(Value::Array(values)) = schema.get_mut("enum")
    {
        values.push(Value::Null);
    }
    schema
}

fn mutate(schema: &mut Value, random: &mut Rng, depth: u8) {
    let name = NAMES[random.usize(..4)];
    let inner = [
        format!("/properties/{name}"),
        "/items".to_owned(),
        "/anyOf/0/properties/a".to_owned(),
    ];
    match inner
        .iter()
        .find(|pointer| {
            schema
                .pointer(pointer)
                .is_some_and(|node| node.get("$ref").is_none())
        })
        .filter(|_| random.u8(..5) > 0)
    {
        Some(pointer) => mutate(schema.pointer_mut(pointer).unwrap(), random, depth + 1),
        None if depth > 0
            && (random.bool()
                || schema.get("required").is_none()
                || schema.get("anyOf").is_some()) =>
        {
            *schema = self::schema(random, depth)
        }
        None => {
            schema["properties"][name] = self::schema(random, depth + 1);
            let required = schema["required"].as_array_mut().unwrap();
            required.retain(|own| own != name);
            required.extend(random.bool().then(|| name.into()));
        }
    }
}

/// A value that may well fit, with declared properties alone.
fn value(schema: &Value, root: &Value, random: &mut Rng, depth: u8) -> Value {
    let kind = schema.get("type").map_or(Value::Null, |kind| {
        if kind.is_array() {
            pick(random, kind.clone())
        } else {
            kind.clone()
        }
    });
    let branch = schema
        .get("anyOf")
        .map(|branches| pick(random, branches.clone()));
    match kind.as_str() {
        _ if schema.get("$ref").is_some() && depth < 4 => value(root, root, random, depth + 1),
        _ if schema.get("const").is_some() => schema["const"].clone(),
        Some("null") => Value::Null,
        Some("string") => TEXTS[random.usize(..TEXTS.len())].into(),
        Some("integer" | "number") => pick(
            random,
            json!([-2, -1, 0, 1, 2, 3, 9, 10, 100, 101, -1.5, 0.5, 8.5]),
        ),
        Some("boolean") => random.bool().into(),
        Some("array") => (0..random.u8(..4))
            .map(|_| value(&schema["items"], root, random, depth + 1))
            .collect(),
        Some("object") => {
            let declared = branch.as_ref().unwrap_or(schema)["properties"]
                .as_object()
                .into_iter()
                .flatten()
                .map(|(name, inner)| (name.as_str(), inner));
            let entries = schema
                .get("additionalProperties")
                .filter(|_| schema.get("properties").is_none())
                .map(|inner| ("key", inner));
            let kept: Vec<_> = declared
                .chain(entries)
                .filter(|_| random.u8(..5) > 0)
                .collect();
            kept.into_iter()
                .map(|(name, inner)| (name, value(inner, root, random, depth + 1)))
                .collect()
        }
        _ => pick(random, json!([null, true, 1, 0.5, "x", [], [1], {}])),
    }
}

pub fn judge(schema: &Value) -> impl Fn(&Value) -> bool + use<> {
    let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
    compiler.enable_format_assertions();
    compiler.add_resource("urn:schema", schema.clone()).unwrap();
    let index = compiler.compile("urn:schema", &mut schemas).unwrap();
    move |value| schemas.validate(value, index).is_ok()
}

/// The changes of each pair of schemas, which stand under this key of a tool.
pub fn changes_of(pairs: &[[Value; 2]], key: &str) -> Vec<Vec<Value>> {
    let scratch = Scratch::new();
    for (side, file) in ["old.json", "new.json"].into_iter().enumerate() {
        let tool = |(index, pair): (usize, &[Value; 2])| json!({"name": index.to_string(), key: pair[side]});
        scratch.write(
            file,
            json!({"tools": Value::from_iter(pairs.iter().enumerate().map(tool))}).to_string(),
        );
    }
    let ran = scratch.run(&["diff", "old.json", "new.json", "--json"]);
    let summary: Value = serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{ran:?}"));
    let mut changes = vec![Vec::new(); pairs.len()];
    for change in items(&summary, "changes") {
        changes[change["item"].as_str().unwrap().parse::<usize>().unwrap()].push(change.clone());
    }
    changes
}

#[expect(
    clippy::print_stdout,
    reason = "the counts belong in the log of a run that passes, too"
)]
fn assert_sound_and_decided(count: usize) {
    let mut random = Rng::with_seed(14);
    let pair = |_| {
        let old = object(&mut random, 0);
        let mut new = old.clone();
        mutate(&mut new, &mut random, 0);
        [old, new]
    };
    let pairs: Vec<_> = (0..count).map(pair).collect();
    let (inputs, outputs) = (
        changes_of(&pairs, "inputSchema"),
        changes_of(&pairs, "outputSchema"),
    );
    let (mut narrowed, mut undecided) = (0, 0);
    for (([old, new], input), output) in pairs.iter().zip(&inputs).zip(&outputs) {
        let (was_valid, is_valid, context) = (
            judge(old),
            judge(new),
            format!("{old}\n{new}\n{}", json!([input, output])),
        );
        let has =
            |changes: &[Value], class: &str| changes.iter().any(|change| change["class"] == class);
        for change in input.iter().filter(|change| change["class"] == "breaking") {
            // An argument that is dropped is ignored, not refused.
            let is_dropped =
                change["id"] == "argument-removed" || change["id"] == "argument-renamed";
            assert!(
                was_valid(&change["example"]) && (is_dropped || !is_valid(&change["example"])),
                "{context}"
            );
        }
        for (changes, wide, [is_inside, is_allowed]) in [
            (input, old, [&was_valid, &is_valid]),
            (output, new, [&is_valid, &was_valid]),
        ] {
            if !has(changes, "breaking") && !has(changes, "undecided") {
                let mut values = (0..100).map(|_| value(wide, wide, &mut random, 0));
                assert_eq!(
                    values.find(|value| is_inside(value) && !is_allowed(value)),
                    None,
                    "{context}"
                );
            }
        }
        narrowed += usize::from(has(input, "breaking"));
        undecided += usize::from(has(input, "undecided") || has(output, "undecided"));
    }
    let counts = format!(
        "Of {count} pairs, {narrowed} narrow the input, and {undecided} have something undecided."
    );
    assert!(
        (count / 4..count * 5 / 6).contains(&narrowed) && undecided * 20 <= count,
        "{counts}"
    );
    println!("{counts}");
}

#[test]
fn no_narrowing_passes_and_every_example_is_one() {
    assert_sound_and_decided(400);
}

#[test]
#[ignore = "slow: .ci/full runs it"]
fn thousands_of_the_sdks_schemas_are_decided() {
    assert_sound_and_decided(5000);
}
