//! The rules for particular clients, and those that are a matter of taste.

use regex_lite::Regex;
use serde_json::Value;

use super::code::variables;
use super::{Check, listed};
use crate::discovery::model::{Hint, Key, List, outline, types_of};

const DEFAULT_BUDGET: usize = 10_000;

/// Reports the nodes of each input schema that are faulty.
fn in_inputs(check: &mut Check<'_>, text: &str, is_faulty: impl Fn(&Value) -> bool) {
    for tool in check.tools() {
        let nodes = outline(&tool.wire[Key::InputSchema])
            .into_iter()
            .filter(|(label, node)| !label.is_empty() && is_faulty(node));
        check.about(tool, nodes.map(|(label, _)| label), text);
    }
}

pub fn type_union(check: &mut Check<'_>) {
    in_inputs(check, "has a list of types for {}", |node| {
        node["type"].is_array()
    });
}

pub fn untyped_schema(check: &mut Check<'_>) {
    let typing = [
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
    in_inputs(check, "has no type for {}", |node| {
        typing.iter().all(|keyword| node.get(keyword).is_none())
    });
}

pub fn array_without_items(check: &mut Check<'_>) {
    in_inputs(check, "does not say what the array {} holds", |node| {
        types_of(node).contains(&"array") && node.get("items").is_none()
    });
}

pub fn default_keyword(check: &mut Check<'_>) {
    in_inputs(check, "has `default` in the schema of {}", |node| {
        node.get("default").is_some()
    });
}

pub fn missing_hints(check: &mut Check<'_>) {
    for tool in check.tools().filter(|tool| {
        [Hint::ReadOnly, Hint::Destructive]
            .into_iter()
            .all(|hint| tool.wire.hint(hint).is_none())
    }) {
        check.say(tool, "does not say whether it is read-only or destructive");
    }
}

pub fn template_path_variable(check: &mut Check<'_>) {
    for item in check
        .items()
        .filter(|item| item.list == List::ResourceTemplates)
    {
        let paths = variables(item.key()).filter(|(operator, name)| {
            operator.is_empty() && name.to_lowercase().ends_with("path")
        });
        check.about(
            item,
            paths.map(|(_, name)| name.to_owned()),
            "does not match a {} with a slash in it",
        );
    }
}

/// Reports the free strings whose descriptions match.
fn in_prose(check: &mut Check<'_>, text: &str, pattern: &str) {
    let Ok(pattern) = Regex::new(pattern) else {
        return;
    };
    in_inputs(check, text, |node| {
        let is_free = types_of(node).contains(&"string")
            && ["enum", "const", "pattern", "format"]
                .iter()
                .all(|keyword| node.get(keyword).is_none());
        is_free
            && node["description"]
                .as_str()
                .is_some_and(|description| pattern.is_match(description))
    });
}

pub fn values_in_prose(check: &mut Check<'_>) {
    let pattern = r#"(?i)\b(one of|(valid|allowed|possible|accepted|supported) (values|options)( are)?)\s*:?\s*['"`]?[\w-]+['"`]?\s*(,|\||\bor\b)|(:|\bbe|\beither)\s*(['"`][\w-]+['"`],?\s*)+or ['"`][\w-]+['"`]"#;
    in_prose(check, "gives the values of {} only in prose", pattern);
}

pub fn json_in_string(check: &mut Check<'_>) {
    in_prose(
        check,
        "takes JSON inside the string {}",
        r"(?i)\bjson[ -](string|array|object|encoded|serialized)\b|\bas (a )?json\b",
    );
}

pub fn default_mime_type(check: &mut Check<'_>) {
    for (item, _) in check.origins().filter(|(item, origin)| {
        origin.returns_text && item.wire[Key::MimeType] == "application/octet-stream"
    }) {
        check.say(
            item,
            "returns text, but is listed as application/octet-stream",
        );
    }
}

pub fn token_budget(check: &mut Check<'_>) {
    let mut costs: Vec<_> = check
        .tools()
        .map(|tool| (std::cmp::Reverse(tool.wire.tokens()), tool))
        .collect();
    let (total, budget) = (
        costs.iter().map(|(cost, _)| cost.0).sum::<usize>(),
        check.settings.token_budget.unwrap_or(DEFAULT_BUDGET),
    );
    if total > budget {
        costs.sort_by_key(|(cost, _)| *cost);
        let dearest: Vec<_> = costs
            .iter()
            .take(3)
            .map(|(_, tool)| tool.key().to_owned())
            .collect();
        let message = format!(
            "the tools cost about {total} tokens, and the budget is {budget}. Most go to {}",
            listed(&dearest)
        );
        check.report(
            None,
            Vec::new(),
            message,
            costs[0]
                .1
                .origin
                .and_then(|origin| origin.place.source.as_ref()),
        );
    }
}
