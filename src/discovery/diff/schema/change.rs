//! A change between two schemas, and the part that those schemas play in an item.

use serde_json::Value;

use crate::discovery::model::{ChangeId, Impact};

/// What a schema describes.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Input,
    Output,
    /// The JSON in a tool's text, which no schema on the wire promises.
    TextResult,
}

/// One change in a schema.
pub struct SchemaChange {
    pub id: ChangeId,
    pub class: Impact,
    /// Where the change lies in the described value, such as `order.lines[].price`.
    pub path: String,
    /// The path of a renamed property in the new schema.
    pub new_path: Option<String>,
    /// The sentence without its subject.
    pub predicate: String,
    /// Whether the predicate needs a hedge, because no example shows the change.
    pub is_guess: bool,
    /// The arguments of a call that worked before the change.
    pub example: Option<Value>,
}

impl Role {
    /// How a message names the whole value that the schema describes.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Input => "its arguments",
            Self::Output => "its result",
            Self::TextResult => "its text result",
        }
    }
}

impl SchemaChange {
    pub fn new(id: ChangeId, class: Impact, path: &str, predicate: String) -> Self {
        Self {
            id,
            class,
            path: path.to_owned(),
            new_path: None,
            predicate,
            is_guess: false,
            example: None,
        }
    }
}
