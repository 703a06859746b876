//! What several rules ask of an item's schemas.

use regex_lite::Regex;
use serde_json::Value;

use super::checker::Checker;
use crate::discovery::model::{Item, Key, outline, schema_properties, types_of};

/// A string's schema with any of these keywords restricts the text.
const TEXT_KEYWORDS: [&str; 4] = ["enum", "const", "pattern", "format"];

/// An item's input schema and its output schema. A schema that the item lacks is null.
pub fn schemas_of(item: &Item) -> impl Iterator<Item = &Value> {
    [&item[Key::InputSchema], &item[Key::OutputSchema]].into_iter()
}

pub fn description_of(schema: &Value) -> Option<&str> {
    schema["description"].as_str()
}

/// The names of the properties that an object's schema requires, and that may be null.
pub fn required_but_nullable(schema: &Value) -> impl Iterator<Item = &str> {
    schema_properties(schema)
        .filter(|property| property.is_required && allows_null(property.schema))
        .map(|property| property.name)
}

/// Whether a schema, or one of its `anyOf` branches, has the type `null`.
fn allows_null(schema: &Value) -> bool {
    let branches = schema["anyOf"].as_array().into_iter().flatten();
    branches
        .chain([schema])
        .any(|each| types_of(each).contains(&"null"))
}

pub fn has_any_keyword(schema: &Value, keywords: &[&str]) -> bool {
    keywords.iter().any(|keyword| schema.get(keyword).is_some())
}

/// Reports the nested schemas of each tool's input that are faulty. In `predicate`, `{}` stands for their labels.
pub fn report_inputs(
    checker: &mut Checker<'_>,
    predicate: &str,
    is_faulty: impl Fn(&Value) -> bool,
) {
    for tool in checker.tools() {
        let labels = outline(&tool.wire[Key::InputSchema])
            .into_iter()
            .filter(|(label, schema)| !label.is_empty() && is_faulty(schema))
            .map(|(label, _)| label);
        checker.report_places(tool, labels, predicate);
    }
}

/// Reports the inputs that take any string, and whose description matches a pattern.
pub fn report_free_strings(checker: &mut Checker<'_>, predicate: &str, pattern: &str) {
    let Ok(pattern) = Regex::new(pattern) else {
        return;
    };
    report_inputs(checker, predicate, |schema| {
        let description = schema["description"].as_str();
        types_of(schema).contains(&"string")
            && !has_any_keyword(schema, &TEXT_KEYWORDS)
            && description.is_some_and(|text| pattern.is_match(text))
    });
}
