//! A tool, prompt or resource as a server lists it.

use std::ops::Index;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// A tool, prompt or resource, as a JSON object.
/// It keeps every key that it was read with, since a server in any language may have written it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Item(Map<String, Value>);

/// A rough number of bytes in one token of a language model.
const BYTES_PER_TOKEN: usize = 4;

/// The keys that MCP defines for an item.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Name,
    Title,
    Description,
    Uri,
    UriTemplate,
    MimeType,
    Size,
    InputSchema,
    OutputSchema,
    Arguments,
    Annotations,
    Execution,
    Icons,
    Meta,
}

/// What a tool says of its effects.
#[derive(Clone, Copy, PartialEq)]
pub enum Hint {
    ReadOnly,
    Destructive,
    Idempotent,
    OpenWorld,
}

/// Whether a tool may be called as a task.
#[derive(Clone, Copy, PartialEq)]
pub enum TaskSupport {
    Forbidden,
    Optional,
    Required,
}

/// One of a prompt's arguments.
pub struct PromptArgument<'a> {
    pub name: &'a str,
    pub description: Option<&'a str>,
    pub is_required: bool,
}

impl Key {
    pub const ALL: [Self; 14] = [
        Self::Name,
        Self::Title,
        Self::Description,
        Self::Uri,
        Self::UriTemplate,
        Self::MimeType,
        Self::Size,
        Self::InputSchema,
        Self::OutputSchema,
        Self::Arguments,
        Self::Annotations,
        Self::Execution,
        Self::Icons,
        Self::Meta,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Name => "name",
            Self::Title => "title",
            Self::Description => "description",
            Self::Uri => "uri",
            Self::UriTemplate => "uriTemplate",
            Self::MimeType => "mimeType",
            Self::Size => "size",
            Self::InputSchema => "inputSchema",
            Self::OutputSchema => "outputSchema",
            Self::Arguments => "arguments",
            Self::Annotations => "annotations",
            Self::Execution => "execution",
            Self::Icons => "icons",
            Self::Meta => "_meta",
        }
    }
}

impl Hint {
    pub const ALL: [Self; 4] = [
        Self::ReadOnly,
        Self::Destructive,
        Self::Idempotent,
        Self::OpenWorld,
    ];

    /// The hint's key among a tool's annotations.
    pub fn name(self) -> &'static str {
        match self {
            Self::ReadOnly => "readOnlyHint",
            Self::Destructive => "destructiveHint",
            Self::Idempotent => "idempotentHint",
            Self::OpenWorld => "openWorldHint",
        }
    }

    /// What a client assumes where the tool says nothing. It is the value at which a client takes more care.
    pub fn assumed(self) -> bool {
        matches!(self, Self::Destructive | Self::OpenWorld)
    }
}

impl TaskSupport {
    const ALL: [Self; 3] = [Self::Forbidden, Self::Optional, Self::Required];
    const KEY: &str = "taskSupport";

    /// The level that has this number in the SDK's enum `ToolTaskSupport`.
    pub fn from_sdk_value(value: i128) -> Option<Self> {
        match value {
            0 => Some(Self::Forbidden),
            1 => Some(Self::Optional),
            2 => Some(Self::Required),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Forbidden => "forbidden",
            Self::Optional => "optional",
            Self::Required => "required",
        }
    }

    /// The value of a tool's `execution` that states this level.
    pub fn to_execution(self) -> Value {
        Map::from_iter([(Self::KEY.to_owned(), self.name().into())]).into()
    }
}

/// A key that the item lacks reads as null.
impl Index<Key> for Item {
    type Output = Value;

    fn index(&self, key: Key) -> &Value {
        self.0.get(key.name()).unwrap_or(&Value::Null)
    }
}

impl Item {
    pub fn fields(&self) -> &Map<String, Value> {
        &self.0
    }

    pub fn to_json(&self) -> Value {
        self.0.clone().into()
    }

    /// The value of a key, if that value is a string.
    pub fn text(&self, key: Key) -> Option<&str> {
        self[key].as_str()
    }

    /// Sets a key. `None` takes the key out.
    pub fn set(&mut self, key: Key, value: Option<impl Into<Value>>) {
        match value {
            Some(value) => self.0.insert(key.name().to_owned(), value.into()),
            None => self.0.shift_remove(key.name()),
        };
    }

    /// Keeps only the keys for which `keeps` holds.
    pub fn retain(&mut self, keeps: impl Fn(&str, &Value) -> bool) {
        self.0.retain(|name, value| keeps(name, value));
    }

    /// Sets one key of the annotations, which are made if need be. `None` takes the key out.
    pub fn set_annotation(&mut self, name: &str, value: Option<Value>) {
        let mut annotations = self[Key::Annotations].as_object().cloned();
        if let Some(value) = value {
            let annotations = annotations.get_or_insert_default();
            annotations.insert(name.to_owned(), value);
        } else if let Some(annotations) = &mut annotations {
            annotations.shift_remove(name);
        }
        self.set(Key::Annotations, annotations);
    }

    /// The value of a hint, if the tool states one.
    pub fn hint(&self, hint: Hint) -> Option<bool> {
        self[Key::Annotations][hint.name()].as_bool()
    }

    /// The title among a tool's annotations.
    pub fn annotated_title(&self) -> &Value {
        &self[Key::Annotations][Key::Title.name()]
    }

    /// Whether the tool may be called as a task. Gives `None` for a level that is not known.
    pub fn task_support(&self) -> Option<TaskSupport> {
        match &self[Key::Execution][TaskSupport::KEY] {
            Value::String(name) => TaskSupport::ALL
                .into_iter()
                .find(|level| level.name() == name),
            _ => Some(TaskSupport::Forbidden),
        }
    }

    /// A prompt's arguments.
    pub fn arguments(&self) -> impl Iterator<Item = PromptArgument<'_>> {
        self[Key::Arguments]
            .as_array()
            .into_iter()
            .flatten()
            .map(|each| PromptArgument {
                name: each[Key::Name.name()].as_str().unwrap_or_default(),
                description: each[Key::Description.name()].as_str(),
                is_required: each[PromptArgument::REQUIRED] == true,
            })
    }

    /// About how many tokens a tool costs a model: its name, description and input schema, at four bytes each.
    pub fn tokens(&self) -> usize {
        let length_of = |key: Key| self.text(key).map_or(0, str::len);
        let schema_length = self[Key::InputSchema].to_string().len();
        let bytes = length_of(Key::Name) + length_of(Key::Description) + schema_length;
        bytes.div_ceil(BYTES_PER_TOKEN)
    }
}

impl PromptArgument<'_> {
    const REQUIRED: &'static str = "required";

    pub fn to_json(&self) -> Value {
        let mut fields = Map::new();
        fields.insert(Key::Name.name().to_owned(), self.name.into());
        if let Some(description) = self.description {
            fields.insert(Key::Description.name().to_owned(), description.into());
        }
        fields.insert(Self::REQUIRED.to_owned(), self.is_required.into());
        fields.into()
    }
}
