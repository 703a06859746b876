//! The entries of a collection.

use super::value::{Descriptor, Implementation, Value};
use super::verdict::false_or_undecided;

/// A value in a collection, with how certain it is to be there.
#[derive(Clone, PartialEq)]
pub struct Entry {
    pub value: Value,
    pub presence: Presence,
}

/// How often an entry is in its collection, from the most certain to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Presence {
    Once,
    /// Once on every path that adds an MCP server to this service collection.
    IfServed,
    /// Once or not at all.
    Perhaps,
    /// Any number of times, in any order among other such entries.
    Many,
}

impl Entry {
    /// The names under which a key-value pair keeps its parts.
    pub const KEY: &str = "Key";
    pub const VALUE: &str = "Value";

    pub fn once(value: Value) -> Self {
        Self {
            value,
            presence: Presence::Once,
        }
    }

    /// An entry that may be there any number of times.
    pub fn many(value: Value) -> Self {
        Self {
            value,
            presence: Presence::Many,
        }
    }

    /// Whether a collection with these entries holds anything.
    pub fn has_any(entries: &[Self]) -> Option<bool> {
        if entries.iter().any(Self::is_certain) {
            Some(true)
        } else {
            false_or_undecided(entries.is_empty())
        }
    }

    /// The values of the entries, if each entry is there exactly once.
    pub fn certain_values(entries: Vec<Self>) -> Option<Vec<Value>> {
        if !entries.iter().all(Self::is_certain) {
            return None;
        }
        Some(entries.into_iter().map(|entry| entry.value).collect())
    }

    /// An entry that stands for any entries at all.
    pub fn unknown() -> Self {
        Self {
            value: Value::Unknown,
            presence: Presence::Many,
        }
    }

    pub fn is_certain(&self) -> bool {
        self.presence == Presence::Once
    }

    /// The same entry, no more certain than `presence`.
    pub fn at_most(&self, presence: Presence) -> Self {
        Self {
            value: self.value.clone(),
            presence: self.presence.max(presence),
        }
    }

    /// How certain each single alternative of the value is to be in the collection.
    pub fn presence_of_alternatives(&self) -> Presence {
        if self.value.alternatives().len() == 1 {
            self.presence
        } else {
            self.presence.max(Presence::Perhaps)
        }
    }

    /// The entry if a condition holds. It is there only perhaps if the condition is not known.
    pub fn kept_if(&self, condition: Option<bool>) -> Option<Self> {
        match condition {
            Some(true) => Some(self.clone()),
            Some(false) => None,
            None => Some(self.at_most(Presence::Perhaps)),
        }
    }

    /// A field of the struct that the entry is, such as the key or the value of a dictionary's entry.
    pub fn part(&self, name: &str) -> Value {
        if let Value::Struct(pair) = &self.value {
            pair.get(name).clone()
        } else {
            Value::Unknown
        }
    }

    /// The descriptors that an entry of a service collection may be.
    pub fn descriptors(&self) -> impl Iterator<Item = &Descriptor> {
        self.value
            .alternatives()
            .iter()
            .filter_map(|each| match each {
                Value::Descriptor(descriptor) => Some(&**descriptor),
                _ => None,
            })
    }

    /// Whether the entry may be this very descriptor, and not only an equal one.
    pub fn holds(&self, descriptor: &Descriptor) -> bool {
        !descriptor.is_foreign() && self.descriptors().any(|own| std::ptr::eq(own, descriptor))
    }

    /// Whether the entry stands for any number of services that are neither the program's nor the SDK's.
    pub fn is_foreign_services(&self) -> bool {
        self.presence == Presence::Many
            && matches!(&self.value, Value::Descriptor(descriptor) if descriptor.is_foreign())
    }

    /// Whether the entry may be the one that `AddMcpServer` adds.
    pub fn is_server_setup(&self) -> bool {
        self.descriptors()
            .any(|descriptor| descriptor.implementation == Implementation::ServerSetup)
    }
}

/// A collection with more entries than this is taken to hold anything.
pub const MAX_ENTRIES: usize = 50_000;
