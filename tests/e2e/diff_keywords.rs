//! `diff` on seeded random schemas with every keyword of JSON Schema 2020-12 and draft-07. A validator is the judge.

use fastrand::Rng;
use serde_json::{Map, Value, json};

use crate::diff_properties::{changes_of, judge, pick};

const DRAFT_7: &str = "http://json-schema.org/draft-07/schema#";
const NAMES: [&str; 3] = ["a", "b", "x1"];
const SHARED: &str = "type type type type enum const multipleOf maximum exclusiveMaximum minimum exclusiveMinimum \
    maxLength minLength pattern format items maxItems minItems uniqueItems contains maxProperties minProperties \
    required properties properties patternProperties additionalProperties propertyNames if then else allOf anyOf \
    oneOf not $ref $comment title description default examples readOnly writeOnly contentEncoding contentMediaType";
const ONLY_2020: &str = "prefixItems minContains maxContains dependentRequired dependentSchemas unevaluatedItems \
    unevaluatedProperties contentSchema deprecated $dynamicRef $dynamicAnchor $anchor $id";
const ONLY_7: &str = "items additionalItems dependencies $id";

struct Writer {
    random: Rng,
    is_draft_7: bool,
    /// Makes each anchor and id unique.
    names: usize,
}

impl Writer {
    fn keyword(&mut self) -> &'static str {
        let own = if self.is_draft_7 { ONLY_7 } else { ONLY_2020 };
        let all: Vec<_> = SHARED
            .split_whitespace()
            .chain(own.split_whitespace())
            .collect();
        all[self.random.usize(..all.len())]
    }

    fn schema(&mut self, depth: u8) -> Value {
        if self.random.u8(..12) == 0 {
            return self.random.bool().into();
        }
        let mut schema = Map::new();
        for _ in 0..self.random.u8(1..=if depth < 2 { 4 } else { 2 }) {
            let keyword = if depth < 3 { self.keyword() } else { "type" };
            schema.insert(keyword.to_owned(), self.value_of(keyword, depth + 1));
        }
        schema.into()
    }

    fn some_names(&mut self) -> Vec<&'static str> {
        NAMES.into_iter().filter(|_| self.random.bool()).collect()
    }

    fn value_of(&mut self, keyword: &str, depth: u8) -> Value {
        self.names += 1;
        let is_list = self.is_draft_7 && self.random.bool();
        let choices = match keyword {
            "type" => {
                json!([
                    "string",
                    "integer",
                    "number",
                    "object",
                    "object",
                    "array",
                    "boolean",
                    ["string", "null"]
                ])
            }
            "enum" => json!([["a"], ["a", "abc"], [1, 2], [null, 0, "a"], [[1], {"a": 1}]]),
            "const" | "default" => json!(["a", 1, null, true, {}, [1]]),
            "multipleOf" => json!([2, 3, 0.5]),
            "maximum" | "exclusiveMaximum" | "minimum" | "exclusiveMinimum" => {
                json!([0, 1, 2.5, 4])
            }
            "pattern" => json!(["^a", "^[a-z]+$", "^.{2,}$", "\\d", "^\\S*$"]),
            "format" => json!(["date", "email", "uuid", "ipv4", "hostname", "unheard-of"]),
            "uniqueItems" | "readOnly" | "writeOnly" | "deprecated" => json!([true, false]),
            "$comment" | "title" | "description" | "contentEncoding" | "contentMediaType" => {
                json!(["one", "two"])
            }
            "examples" => json!([[1], ["a"]]),
            "$anchor" | "$dynamicAnchor" => json!([format!("name{}", self.names)]),
            "$id" => json!([format!("urn:part:{}", self.names)]),
            "$ref" | "$dynamicRef" if self.is_draft_7 => json!(["#", "#/definitions/shared"]),
            "$ref" | "$dynamicRef" => json!(["#", "#/$defs/shared"]),
            _ if keyword.starts_with("min") || keyword.starts_with("max") => json!([0, 1, 2, 3]),
            "required" => return self.some_names().into(),
            "properties" | "dependentSchemas" => {
                return self
                    .some_names()
                    .into_iter()
                    .map(|name| (name, self.schema(depth)))
                    .collect();
            }
            "patternProperties" => return json!({"^x": self.schema(depth)}),
            "dependentRequired" => return json!({"a": self.some_names()}),
            "dependencies" => return json!({"a": self.some_names(), "b": self.schema(depth)}),
            "items" if !is_list => return self.schema(depth),
            "items" | "prefixItems" | "allOf" | "anyOf" | "oneOf" => {
                return (0..self.random.u8(1..=3))
                    .map(|_| self.schema(depth))
                    .collect();
            }
            _ => return self.schema(depth),
        };
        pick(&mut self.random, choices)
    }

    /// Adds, replaces or removes one keyword somewhere in a schema.
    fn mutate(&mut self, schema: &mut Value, depth: u8) {
        let Some(keywords) = schema
            .as_object_mut()
            .filter(|keywords| !keywords.is_empty())
        else {
            return *schema = self.schema(depth);
        };
        let present = keywords
            .keys()
            .nth(self.random.usize(..keywords.len()))
            .unwrap()
            .clone();
        let inner = match (&*present, &mut keywords[&present]) {
            (
                "enum" | "const" | "default" | "examples" | "required" | "type"
                | "dependentRequired" | "dependencies",
                _,
            ) => None,
            ("properties" | "dependentSchemas" | "patternProperties", named) => {
                named.as_object_mut().unwrap().values_mut().next()
            }
            (_, Value::Array(schemas)) => schemas.last_mut(),
            (_, own) => Some(own).filter(|own| own.is_object()),
        };
        match (inner, self.random.u8(..6)) {
            (Some(inner), 0..4) => self.mutate(inner, depth + 1),
            (_, 0 | 4) => drop(keywords.remove(&present)),
            (_, 1 | 5) => keywords[&present] = self.value_of(&present, depth + 1),
            _ => {
                let keyword = self.keyword();
                keywords.insert(keyword.to_owned(), self.value_of(keyword, depth + 1));
            }
        }
    }

    fn pair(&mut self) -> [Value; 2] {
        self.is_draft_7 = self.random.u8(..3) == 0;
        let mut parts = [self.schema(0), self.schema(2)];
        let old = root(&parts, self.is_draft_7);
        for _ in 0..self.random.u8(1..=2) {
            let is_shared = self.random.u8(..8) == 0;
            self.mutate(&mut parts[usize::from(is_shared)], 2 * u8::from(is_shared));
        }
        let mut new = root(&parts, self.is_draft_7);
        if self.is_draft_7 && self.random.u8(..10) == 0 {
            new.as_object_mut().unwrap().remove("$schema");
        }
        [old, new]
    }
}

fn root([own, shared]: &[Value; 2], is_draft_7: bool) -> Value {
    let mut root = json!({"type": "object", "properties": {"v": own}});
    root[if is_draft_7 { "definitions" } else { "$defs" }] = json!({"shared": shared});
    if is_draft_7 {
        root["$schema"] = DRAFT_7.into();
    }
    root
}

/// A schema may refer to what is not there, or to itself with no step into the value.
fn is_sound_schema(schema: &Value) -> bool {
    let shared = [&schema["$defs"], &schema["definitions"]]
        .map(Value::to_string)
        .concat();
    let mut compiler = boon::Compiler::new();
    !shared.contains("/shared")
        && compiler.add_resource("urn:schema", schema.clone()).is_ok()
        && compiler
            .compile("urn:schema", &mut boon::Schemas::new())
            .is_ok()
}

fn value(random: &mut Rng, depth: u8) -> Value {
    match random.u8(..if depth < 2 { 4 } else { 2 }) {
        0 => pick(
            random,
            json!([null, true, false, -1, 0, 1, 2, 3, 4, 6, 0.5, 2.5, 2.75]),
        ),
        1 => pick(
            random,
            json!([
                "",
                "a",
                "ab",
                "abc",
                "abcd",
                "B",
                "7",
                "a b",
                "\n",
                "2030-01-31",
                "a@b.example"
            ]),
        ),
        2 => (0..random.u8(..5))
            .map(|_| value(random, depth + 1))
            .collect(),
        _ => {
            let names: Vec<_> = NAMES
                .into_iter()
                .chain(["v", "other"])
                .filter(|_| random.u8(..5) < 2)
                .collect();
            names
                .into_iter()
                .map(|name| (name, value(random, depth + 1)))
                .collect()
        }
    }
}

fn has_key(value: &Value, key: &str) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| has_key(item, key)),
        Value::Object(members) => members
            .iter()
            .any(|(name, member)| name == key || has_key(member, key)),
        _ => false,
    }
}

#[expect(
    clippy::print_stdout,
    reason = "the counts belong in the log of a run that passes, too"
)]
fn assert_sound(count: usize) {
    let mut writer = Writer {
        random: Rng::with_seed(20),
        is_draft_7: false,
        names: 0,
    };
    let all = std::iter::repeat_with(|| writer.pair());
    let pairs: Vec<_> = all
        .filter(|pair| pair.iter().all(is_sound_schema))
        .take(count)
        .collect();
    let values: Vec<_> = (0..400)
        .map(|_| json!({"v": value(&mut writer.random, 0)}))
        .collect();
    let (inputs, outputs) = (
        changes_of(&pairs, "inputSchema"),
        changes_of(&pairs, "outputSchema"),
    );
    let (mut passed, mut examples) = (0, 0);
    for (([old, new], input), output) in pairs.iter().zip(&inputs).zip(&outputs) {
        let (was_valid, is_valid, context) = (
            judge(old),
            judge(new),
            format!("{old}\n{new}\n{}", json!([input, output])),
        );
        for change in input
            .iter()
            .filter(|change| change.get("example").is_some())
        {
            let is_dropped =
                change["id"] == "argument-removed" || change["id"] == "argument-renamed";
            assert!(
                was_valid(&change["example"]) && (is_dropped || !is_valid(&change["example"])),
                "{context}"
            );
            examples += 1;
        }
        let passes = |changes: &[Value]| {
            changes
                .iter()
                .all(|each| each["class"] == "compatible" || each["class"] == "wording")
        };
        let is_same = |changes: &[Value]| {
            changes
                .iter()
                .all(|each| each["class"] == "wording" || each["id"] == "default-changed")
        };
        // The one exception: an old schema lets anything through under the name of a new optional argument.
        let added = input
            .iter()
            .filter(|change| change["id"] == "argument-added");
        let added: Vec<_> = added
            .map(|change| change["path"].as_str().unwrap().rsplit('.').next().unwrap())
            .collect();
        for value in values.iter().filter(|_| passes(input) || passes(output)) {
            let (before, now) = (was_valid(value), is_valid(value));
            let is_excepted = added.iter().any(|name| has_key(value, name));
            assert!(
                !(passes(input) && before && !now) || is_excepted,
                "{value} is refused now:\n{context}"
            );
            assert!(
                !(passes(output) && now && !before),
                "{value} may be returned now:\n{context}"
            );
            assert!(
                !(is_same(input) || is_same(output)) || before == now,
                "{value} shows a change:\n{context}"
            );
        }
        passed += usize::from(passes(input));
    }
    let counts =
        format!("Of {count} pairs, {passed} pass as an input. There are {examples} examples.");
    assert!(passed > count / 5 && examples > count / 10, "{counts}");
    println!("{counts}");
}

#[test]
fn no_value_refutes_a_verdict_on_any_keyword() {
    assert_sound(400);
}

#[test]
#[ignore = "slow: .ci/full runs it"]
fn no_value_refutes_a_verdict_on_thousands_of_pairs() {
    assert_sound(6000);
}
