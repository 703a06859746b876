//! What holds for a schema as a whole: its dialect, and where its references lead.

use serde_json::Value;

use crate::discovery::model::resolve;

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Draft7,
    /// JSON Schema 2020-12, which is MCP's default.
    Draft2020,
}

/// One whole schema.
pub struct Document<'a> {
    pub root: &'a Value,
    pub dialect: Dialect,
    /// Whether a subschema has an `$id`, which is the base of the references inside that subschema.
    has_inner_ids: bool,
    /// Whether the schema has ids or anchors, so that a reference that is no JSON pointer may lead into it.
    pub has_names: bool,
}

impl<'a> Document<'a> {
    pub fn new(root: &'a Value) -> Self {
        let dialect = match root["$schema"].as_str() {
            Some(uri) if uri.contains("/draft-0") => Dialect::Draft7,
            _ => Dialect::Draft2020,
        };
        let has_inner_ids = root
            .as_object()
            .is_some_and(|keywords| keywords.values().any(|value| has_keyword(value, &["$id"])));
        Self {
            root,
            dialect,
            has_inner_ids,
            has_names: has_keyword(root, &["$id", "$anchor", "$dynamicAnchor"]),
        }
    }

    /// What a reference points to, if that is known.
    pub fn target(&self, reference: &str) -> Option<&'a Value> {
        if self.has_inner_ids {
            return None;
        }
        resolve(self.root, reference)
    }
}

/// Whether one of these keywords occurs at any depth, with a string as its value.
fn has_keyword(value: &Value, keywords: &[&str]) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| has_keyword(item, keywords)),
        Value::Object(members) => members.iter().any(|(name, member)| {
            (member.is_string() && keywords.contains(&name.as_str()))
                || has_keyword(member, keywords)
        }),
        _ => false,
    }
}
