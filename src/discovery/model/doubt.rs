//! What a contract does not know for certain.

use std::cmp::Ordering;
use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::{Key, List, pointer_step};

/// Something that the running server may show otherwise.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Doubt {
    /// The list in doubt. It is absent for what the server says of itself, and for a doubt about every list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub list: Option<List>,
    /// The key of the item in doubt. It is absent for a doubt about every item, also those that the contract lacks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item: Option<String>,
    pub field: Field,
    /// The explanation for people. No logic reads this text.
    pub reason: String,
}

/// What a doubt is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum Field {
    Everything,
    /// Whether the item is there at all.
    Listed,
    Instructions,
    ProtocolVersion,
    /// A JSON pointer into the item.
    Pointer(String),
}

impl Field {
    /// The field as a contract file writes it.
    pub fn name(&self) -> &str {
        match self {
            Self::Everything => "*",
            Self::Listed => "listed",
            Self::Instructions => "instructions",
            Self::ProtocolVersion => "protocolVersion",
            Self::Pointer(pointer) => pointer,
        }
    }

    /// The whole value of an item's key, which need not be a key that MCP defines.
    pub fn of_key(name: &str) -> Self {
        Self::Pointer(format!("/{}", pointer_step(name)))
    }

    /// A part of the value of an item's key. `pointer` starts at that value.
    pub fn within(key: Key, pointer: &str) -> Self {
        Self::Pointer(format!("/{}{pointer}", pointer_step(key.name())))
    }

    /// Whether a doubt about this field puts all of `other` in doubt.
    pub fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Everything, _) => true,
            (Self::Pointer(outer), Self::Pointer(inner)) => inner
                .strip_prefix(outer)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/')),
            _ => self == other,
        }
    }

    /// Whether a doubt about this field puts `other`, or a part of `other`, in doubt.
    pub fn touches(&self, other: &Self) -> bool {
        self.covers(other) || (matches!(other, Self::Pointer(_)) && other.covers(self))
    }
}

impl From<Key> for Field {
    fn from(key: Key) -> Self {
        Self::within(key, "")
    }
}

impl From<String> for Field {
    fn from(name: String) -> Self {
        let named = [
            Self::Everything,
            Self::Listed,
            Self::Instructions,
            Self::ProtocolVersion,
        ];
        named
            .into_iter()
            .find(|field| field.name() == name)
            .unwrap_or(Self::Pointer(name))
    }
}

impl From<Field> for String {
    fn from(field: Field) -> Self {
        field.name().to_owned()
    }
}

/// Fields are sorted as they are written.
impl Ord for Field {
    fn cmp(&self, other: &Self) -> Ordering {
        self.name().cmp(other.name())
    }
}

impl PartialOrd for Field {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Doubt {
    pub fn about_server(field: Field, reason: impl Into<String>) -> Self {
        Self {
            list: None,
            item: None,
            field,
            reason: reason.into(),
        }
    }

    pub fn about_list(list: List, field: Field, reason: impl Into<String>) -> Self {
        Self {
            list: Some(list),
            ..Self::about_server(field, reason)
        }
    }

    pub fn about_item(list: List, key: &str, field: Field, reason: impl Into<String>) -> Self {
        Self {
            item: Some(key.to_owned()),
            ..Self::about_list(list, field, reason)
        }
    }
}

/// A contract's doubts, indexed by the list and the item that they are about.
pub struct Doubts<'a>(HashMap<(Option<List>, Option<&'a str>), Vec<&'a Doubt>>);

impl<'a> Doubts<'a> {
    pub fn new(doubts: &'a [Doubt]) -> Self {
        let mut index = HashMap::<_, Vec<_>>::new();
        for doubt in doubts {
            index
                .entry((doubt.list, doubt.item.as_deref()))
                .or_default()
                .push(doubt);
        }
        Self(index)
    }

    /// The doubts about an item, about its list and about the whole server.
    pub fn around<'s>(
        &'s self,
        list: Option<List>,
        item: Option<&'s str>,
    ) -> impl Iterator<Item = &'s Doubt> {
        let scopes = [(list, item), (list, None), (None, None)];
        scopes
            .into_iter()
            .filter_map(|scope| self.0.get(&scope))
            .flatten()
            .copied()
    }

    /// Why this field of an item may be otherwise, if it may.
    pub fn about<'s>(
        &'s self,
        list: Option<List>,
        item: Option<&'s str>,
        field: &Field,
    ) -> Option<&'s str> {
        self.around(list, item)
            .find(|doubt| doubt.field.touches(field))
            .map(|doubt| doubt.reason.as_str())
    }
}
