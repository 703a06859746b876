//! Keeps a rule from claiming what the contract has in doubt.

use super::checker::{CheckedItem, Checker};
use crate::discovery::model::{Doubts, Field, Key, List};

/// Tells which parts of one server's contract are beyond doubt.
pub struct Certainty<'a>(Doubts<'a>);

impl<'a> Certainty<'a> {
    pub fn of(checker: &Checker<'a>) -> Self {
        Self(checker.contract.doubts())
    }

    /// Whether all of a field of an item is as the contract has it.
    pub fn knows(&self, item: CheckedItem<'_>, field: impl Into<Field>) -> bool {
        let doubt = self
            .0
            .about(Some(item.list), Some(item.key()), &field.into());
        doubt.is_none()
    }

    pub fn knows_instructions(&self) -> bool {
        self.0.about(None, None, &Field::Instructions).is_none()
    }

    /// Whether the server has no items in this list but those of the contract.
    pub fn knows_all_of(&self, list: List) -> bool {
        self.0.about(Some(list), None, &Field::Listed).is_none()
    }

    /// The JSON pointers of the parts of a key's value that a doubt names. The empty pointer is the whole value.
    pub fn doubted_parts<'s>(&'s self, item: CheckedItem<'s>, key: Key) -> Vec<&'s str> {
        let whole = Field::from(key);
        let doubts = self.0.around(Some(item.list), Some(item.key()));
        doubts
            .filter(|doubt| whole.covers(&doubt.field))
            .filter_map(|doubt| doubt.field.name().strip_prefix(whole.name()))
            .collect()
    }

    /// Whether no doubt is about an item as a whole. Some of its parts may still be in doubt.
    pub fn knows_item(&self, item: CheckedItem<'_>) -> bool {
        self.knows(item, Field::Everything)
    }
}

/// The tools of which these keys are beyond doubt.
pub fn tools_known_in<'a>(checker: &Checker<'a>, keys: &[Key]) -> Vec<CheckedItem<'a>> {
    let certainty = Certainty::of(checker);
    checker
        .tools()
        .filter(|tool| keys.iter().all(|key| certainty.knows(*tool, *key)))
        .collect()
}
