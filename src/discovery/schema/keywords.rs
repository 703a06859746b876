//! One node of a schema, while it is being built.

use serde_json::{Map, Value as Json, json};

/// The keywords of one node of a schema. A node without keywords allows any value.
pub type Keywords = Map<String, Json>;

/// The keywords of a JSON object, so that a node can be written with `json!`.
pub fn keywords(object: Json) -> Keywords {
    match object {
        Json::Object(keywords) => keywords,
        _ => Keywords::new(),
    }
}

/// A node that has only a `type`.
pub fn of_type(name: &str) -> Keywords {
    keywords(json!({"type": name}))
}

/// Adds `"null"` to a `type` that is a single name. Any other node stays as it is.
pub fn allow_null(node: &mut Keywords) {
    if let Some(name @ Json::String(_)) = node.get_mut("type") {
        *name = json!([name, "null"]);
    }
}

/// The schema of a complete node. One without keywords is written as `true`.
pub fn into_schema(node: Keywords) -> Json {
    if node.is_empty() {
        true.into()
    } else {
        node.into()
    }
}
