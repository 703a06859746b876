//! Puts the allowed values and the limits of a schema into sentences, and names the keywords that are left out.

use serde_json::Value;

use super::parts::{Parts, is_type};
use super::prose::{Line, code, separated, text};
use crate::support::text::{count, shorten};

/// How many allowed values, or keywords that are left out, one sentence names.
const MAX_NAMED: usize = 100;
/// How many characters of a value are shown.
const MAX_VALUE: usize = 300;

/// The keywords that hold a limit, each with the words before the limit and with the unit that it counts.
const LIMITS: [(&str, &str, Option<&str>); 11] = [
    ("minimum", "At least", None),
    ("exclusiveMinimum", "More than", None),
    ("maximum", "At most", None),
    ("exclusiveMaximum", "Less than", None),
    ("multipleOf", "A multiple of", None),
    ("minLength", "At least", Some("character")),
    ("maxLength", "At most", Some("character")),
    ("minItems", "At least", Some("item")),
    ("maxItems", "At most", Some("item")),
    ("minProperties", "At least", Some("key")),
    ("maxProperties", "At most", Some("key")),
];

/// The sentences that say which values a schema allows, apart from their type and their members.
pub fn rules(parts: &Parts<'_>) -> Vec<Line> {
    let mut rules = Vec::new();
    rules.extend(parts.values().map(allowed_values));
    for (keyword, words, unit) in LIMITS {
        for limit in parts.each(keyword) {
            let amount = match unit {
                Some(unit) => length(limit).map(|length| count(length, unit)),
                None => limit.as_number().map(ToString::to_string),
            };
            rules.extend(amount.map(|amount| vec![text(format!("{words} {amount}."))]));
        }
    }
    for (keyword, words) in [
        ("pattern", "Matches "),
        ("contentEncoding", "Encoded as "),
        ("contentMediaType", "Holds "),
    ] {
        for value in parts.each(keyword).filter_map(Value::as_str) {
            let value = code(shorten(value, MAX_VALUE));
            rules.push(vec![text(words), value, text(".")]);
        }
    }
    for (keyword, sentence) in [
        ("uniqueItems", "No item may repeat."),
        ("deprecated", "Deprecated."),
    ] {
        if parts.each(keyword).any(|value| *value == true) {
            rules.push(vec![text(sentence)]);
        }
    }
    for reference in &parts.unresolved {
        let reference = code(shorten(reference, MAX_VALUE));
        let rest = text(", which this page cannot follow.");
        rules.push(vec![text("Described by "), reference, rest]);
    }
    rules.extend(left_out(parts));
    rules
}

/// A value as JSON, cut if it is long.
pub fn shown(value: &Value) -> String {
    shorten(&value.to_string(), MAX_VALUE)
}

pub fn allowed_values(values: Vec<String>) -> Line {
    match values.len() {
        0 => vec![text("No value is allowed.")],
        1 => naming("Always ", &values),
        _ => naming("One of ", &values),
    }
}

/// A sentence that ends with a list of names or values.
fn naming(start: &str, names: &[String]) -> Line {
    [vec![text(start)], as_code(names), vec![text(".")]].concat()
}

/// Names or values as code, with commas between. Of a long list, the rest is only counted.
pub fn as_code(names: &[String]) -> Line {
    let named = names.iter().take(MAX_NAMED);
    let mut line = separated(named.map(|name| vec![code(shorten(name, MAX_VALUE))]), ", ");
    if names.len() > MAX_NAMED {
        line.push(text(format!(" and {} more", names.len() - MAX_NAMED)));
    }
    line
}

fn length(limit: &Value) -> Option<usize> {
    usize::try_from(limit.as_u64()?).ok()
}

/// The sentence that names the keywords which the page does not show, if there are any.
fn left_out(parts: &Parts<'_>) -> Option<Line> {
    let objects = parts.all.iter().filter_map(|part| part.as_object());
    let mut keywords: Vec<String> = objects
        .flatten()
        .filter(|(keyword, value)| !is_understood(keyword, value))
        .map(|(keyword, _)| keyword.clone())
        .collect();
    keywords.sort();
    keywords.dedup();
    (!keywords.is_empty()).then(|| naming("The schema also has these keywords: ", &keywords))
}

/// Whether the page shows a keyword with this value, or the keyword does not decide what is allowed.
fn is_understood(keyword: &str, value: &Value) -> bool {
    if let Some((.., unit)) = LIMITS.iter().find(|(name, ..)| *name == keyword) {
        return unit.map_or(value.is_number(), |_| length(value).is_some());
    }
    let is_schema = value.is_object() || value.is_boolean();
    match keyword {
        "type" => is_type(value),
        "properties" | "patternProperties" => value.is_object(),
        "additionalProperties" => is_schema,
        "items" => is_schema || value.is_array(),
        "enum" | "required" | "prefixItems" | "allOf" | "anyOf" | "oneOf" => value.is_array(),
        "$ref" | "format" | "pattern" | "contentEncoding" | "contentMediaType" => value.is_string(),
        "uniqueItems" | "deprecated" => value.is_boolean(),
        "const" | "default" | "description" | "title" | "examples" | "readOnly" | "writeOnly"
        | "$schema" | "$comment" | "$defs" | "definitions" => true,
        _ => keyword.starts_with("x-"),
    }
}
