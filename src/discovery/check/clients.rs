//! The rules for particular clients, and those that are a matter of taste.

use std::cmp::Reverse;

use regex_lite::Regex;
use serde_json::Value;

use super::checker::{Checker, Violation, quoted_list};
use super::uri_template;
use crate::discovery::model::{Hint, Key, List, outline, types_of};

/// How many tokens the tools may cost where the settings give no budget.
const DEFAULT_TOKEN_BUDGET: usize = 10_000;
/// How many of the costliest tools the finding about the budget names.
const COSTLIEST_TOOLS_NAMED: usize = 3;

/// A schema with any of these keywords says something of its value's type.
const TYPE_KEYWORDS: [&str; 9] = [
    "type",
    "$ref",
    "anyOf",
    "oneOf",
    "allOf",
    "enum",
    "const",
    "properties",
    "not",
];
/// A string's schema with any of these keywords restricts the text.
const TEXT_KEYWORDS: [&str; 4] = ["enum", "const", "pattern", "format"];

/// Matches a description that lists values, as `one of a, b` and `either 'a' or 'b'` do.
const LISTS_VALUES: &str = r#"(?i)\b(one of|(valid|allowed|possible|accepted|supported) (values|options)( are)?)\s*:?\s*['"`]?[\w-]+['"`]?\s*(,|\||\bor\b)|(:|\bbe|\beither)\s*(['"`][\w-]+['"`],?\s*)+or ['"`][\w-]+['"`]"#;
/// Matches a description that asks for JSON, as `a JSON array` and `as JSON` do.
const ASKS_FOR_JSON: &str =
    r"(?i)\bjson[ -](string|array|object|encoded|serialized)\b|\bas (a )?json\b";

/// Reports the nested schemas of each tool's input that are faulty. In `predicate`, `{}` stands for their labels.
fn report_inputs(checker: &mut Checker<'_>, predicate: &str, is_faulty: impl Fn(&Value) -> bool) {
    for tool in checker.tools() {
        let labels = outline(&tool.wire[Key::InputSchema])
            .into_iter()
            .filter(|(label, schema)| !label.is_empty() && is_faulty(schema))
            .map(|(label, _)| label);
        checker.report_places(tool, labels, predicate);
    }
}

fn has_any_keyword(schema: &Value, keywords: &[&str]) -> bool {
    keywords.iter().any(|keyword| schema.get(keyword).is_some())
}

/// Reports the inputs whose `type` is a list.
pub fn type_union(checker: &mut Checker<'_>) {
    report_inputs(checker, "has a list of types for {}", |schema| {
        schema["type"].is_array()
    });
}

/// Reports the inputs whose schema says nothing of their type.
pub fn untyped_schema(checker: &mut Checker<'_>) {
    report_inputs(checker, "has no type for {}", |schema| {
        !has_any_keyword(schema, &TYPE_KEYWORDS)
    });
}

/// Reports the arrays among the inputs that have no `items`.
pub fn array_without_items(checker: &mut Checker<'_>) {
    report_inputs(checker, "does not say what the array {} holds", |schema| {
        types_of(schema).contains(&"array") && schema.get("items").is_none()
    });
}

/// Reports the inputs that have a `default`.
pub fn default_keyword(checker: &mut Checker<'_>) {
    report_inputs(checker, "has `default` in the schema of {}", |schema| {
        schema.get("default").is_some()
    });
}

/// Reports the tools that have neither the read-only hint nor the destructive hint.
pub fn missing_hints(checker: &mut Checker<'_>) {
    for tool in checker.tools() {
        if tool.wire.hint(Hint::ReadOnly).is_none() && tool.wire.hint(Hint::Destructive).is_none() {
            checker.report_item(tool, "does not say whether it is read-only or destructive");
        }
    }
}

/// Reports the template variables that are named like a path, and that cannot hold a slash.
pub fn template_path_variable(checker: &mut Checker<'_>) {
    for item in checker.items_of(List::ResourceTemplates) {
        let names = uri_template::variables(item.key())
            .into_iter()
            .filter(|each| !each.has_operator && each.name.to_lowercase().ends_with("path"))
            .map(|each| each.name.to_owned());
        checker.report_places(item, names, "does not match a {} with a slash in it");
    }
}

/// Reports the strings whose allowed values are only in their description.
pub fn values_in_prose(checker: &mut Checker<'_>) {
    report_free_strings(
        checker,
        "gives the values of {} only in prose",
        LISTS_VALUES,
    );
}

/// Reports the strings whose description asks for JSON.
pub fn json_in_string(checker: &mut Checker<'_>) {
    report_free_strings(checker, "takes JSON inside the string {}", ASKS_FOR_JSON);
}

/// Reports the inputs that take any string, and whose description matches a pattern.
fn report_free_strings(checker: &mut Checker<'_>, predicate: &str, pattern: &str) {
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

/// Reports the resources that return text under the SDK's default MIME type.
pub fn default_mime_type(checker: &mut Checker<'_>) {
    for (item, origin) in checker.origins() {
        if origin.returns_text && item.wire[Key::MimeType] == "application/octet-stream" {
            let predicate = "returns text, but is listed as application/octet-stream";
            checker.report_item(item, predicate);
        }
    }
}

/// Reports a server whose tools together cost more tokens than the budget.
pub fn token_budget(checker: &mut Checker<'_>) {
    let budget = checker.options.token_budget.unwrap_or(DEFAULT_TOKEN_BUDGET);
    let total: usize = checker.tools().map(|tool| tool.wire.tokens()).sum();
    if total <= budget {
        return;
    }
    let mut costliest: Vec<_> = checker.tools().collect();
    costliest.sort_by_cached_key(|tool| Reverse(tool.wire.tokens()));
    costliest.truncate(COSTLIEST_TOOLS_NAMED);
    let names: Vec<_> = costliest.iter().map(|tool| tool.key().to_owned()).collect();
    let message = format!(
        "the tools cost about {total} tokens, and the budget is {budget}. Most go to {}",
        quoted_list(&names)
    );
    checker.report(Violation {
        item: None,
        places: Vec::new(),
        message,
        source: costliest[0].source(),
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_patterns_tell_their_descriptions_from_others() {
        let lists_values = Regex::new(LISTS_VALUES).unwrap();
        assert!(lists_values.is_match("The order, one of asc, desc"));
        assert!(lists_values.is_match("Either 'asc' or 'desc'"));
        assert!(!lists_values.is_match("One of the crates."));

        let asks_for_json = Regex::new(ASKS_FOR_JSON).unwrap();
        assert!(asks_for_json.is_match("A JSON array of names"));
        assert!(!asks_for_json.is_match("The path of a JSON file"));
    }
}
