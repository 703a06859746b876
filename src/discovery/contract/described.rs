//! An item while it is being described, with the doubts about it.

use serde_json::Value as Json;

use super::entries::ListEntry;
use crate::discovery::declaration::{Property, Setting};
use crate::discovery::model::{Field, Item, Key, Kind, List, Origin};

/// An item as the server lists it, with what is in doubt about it.
pub struct DescribedItem {
    pub list: List,
    pub item: Item,
    /// The fields that are in doubt, each with a reason.
    pub doubts: Vec<(Field, String)>,
    /// Why the item may be listed under another name or URI, if it may.
    pub key_doubt: Option<String>,
    /// What `check` needs to know of the method, except its location and its reaches, which take time to find.
    pub origin: Origin,
}

impl DescribedItem {
    /// An item without any keys, which has only the doubt of its entry.
    pub fn new(entry: &ListEntry) -> Self {
        Self {
            list: match entry.definition.kind {
                Kind::Tool => List::Tools,
                Kind::Prompt => List::Prompts,
                Kind::Resource => List::Resources,
            },
            item: Item::default(),
            doubts: entry.doubt.iter().cloned().collect(),
            key_doubt: None,
            origin: Origin::default(),
        }
    }

    /// The name, URI or template under which the item is listed.
    pub fn key(&self) -> &str {
        self.list.key(&self.item)
    }

    pub fn list_and_key(&self) -> (List, String) {
        (self.list, self.key().to_owned())
    }

    pub fn doubt(&mut self, field: impl Into<Field>, reason: impl Into<String>) {
        self.doubts.push((field.into(), reason.into()));
    }

    /// Puts the whole item in doubt, together with the key under which it is listed.
    pub fn doubt_key(&mut self, reason: String) {
        self.doubt(Field::Everything, &reason);
        self.key_doubt = Some(reason);
    }

    /// Whether there is a doubt about just this field.
    pub fn has_doubt(&self, field: &Field) -> bool {
        self.doubts.iter().any(|(own, _)| own == field)
    }

    /// Gives the value of a setting. If that value is not constant, this also puts `keys` in doubt.
    pub fn resolve(&mut self, setting: Setting, property: Property, keys: &[Key]) -> Option<Json> {
        if setting.variability.is_some() {
            for key in keys {
                self.doubt(*key, not_constant(property));
            }
        }
        setting.value
    }

    /// Gives the text of a setting that decides the item's key. If that text is not constant, the key is put in doubt.
    pub fn resolve_key(&mut self, setting: Setting, property: Property) -> Option<String> {
        if setting.variability.is_some() {
            self.doubt_key(not_constant(property));
        }
        setting.value?.as_str().map(str::to_owned)
    }

    /// Sets one key of the item to a setting's value, and puts that key in doubt if the value is not constant.
    pub fn apply(&mut self, setting: Setting, property: Property, key: Key) {
        let value = self.resolve(setting, property, &[key]);
        self.item.set(key, value);
    }
}

/// The reason of a doubt about an option of `Create`.
pub fn not_constant(property: Property) -> String {
    format!("the {} given to Create is not a constant", property.name())
}
