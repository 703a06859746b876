//! Brings a file's list of tools, prompts or resources up to date, whatever form its entries have.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, bail};
use serde_json::Value;

use super::source::Warnings;
use crate::discovery::model::{Contract, Doubt, Doubts, Field, Item, Key, List, same_json};
use crate::support::text::joined;

/// The most names that a warning lists.
const MOST_NAMES: usize = 8;

/// One list of a contract, with its doubts.
pub struct Listed<'a> {
    contract: &'a Contract,
    list: List,
    doubts: Doubts<'a>,
}

/// An item of the contract, with the entry that the file has for it.
pub struct Pair<'a> {
    listed: &'a Listed<'a>,
    pub item: &'a Item,
    /// It is null if the file lacks the item.
    pub old: &'a Value,
}

impl<'a> Listed<'a> {
    pub fn of(contract: &'a Contract, list: List) -> Self {
        Self {
            contract,
            list,
            doubts: contract.doubts(),
        }
    }

    /// Why the server may list items that the contract lacks, if it may.
    fn why_open(&self) -> Option<&str> {
        self.doubts.about(Some(self.list), None, &Field::Listed)
    }

    /// Why this one item may be missing from the running server's list, if it may.
    fn why_conditional(&self, item: &'a Item) -> Option<&Doubt> {
        let mut doubts = self
            .doubts
            .around(Some(self.list), Some(self.list.key(item)));
        doubts.find(|doubt| doubt.item.is_some() && doubt.field == Field::Listed)
    }

    /// Whether the running server may list other items than the contract does.
    pub fn is_uncertain(&self) -> bool {
        let mut items = self.contract.list(self.list).iter();
        self.why_open().is_some() || items.any(|item| self.why_conditional(item).is_some())
    }

    /// The file's new entries. `entry` gives the entry of one item, or `None` to leave the item out.
    ///
    /// The entries keep the author's order. One that the contract lacks is removed only if the server surely lacks it.
    pub fn merge(
        &self,
        old: &Value,
        warnings: &mut Warnings,
        mut entry: impl FnMut(&Pair<'_>) -> Option<Value>,
    ) -> Result<Vec<Value>> {
        let old = match old {
            Value::Array(entries) => entries.as_slice(),
            Value::Null => &[],
            _ => bail!("its list of {}s is not an array", self.list.noun()),
        };
        let key_name = self.list.key_field().name();
        let key_of = |entry: &Value| entry[key_name].as_str().map(str::to_owned);
        let old_by_key: HashMap<_, _> = old.iter().rev().map(|each| (key_of(each), each)).collect();

        let mut fresh = HashMap::new();
        let mut added = Vec::new();
        for item in self.contract.list(self.list) {
            let key = Some(self.list.key(item).to_owned());
            let known = old_by_key.get(&key).copied();
            let pair = Pair {
                listed: self,
                item,
                old: known.unwrap_or(&Value::Null),
            };
            match (entry(&pair), known) {
                // An entry that only writes a number in another way stays as it is.
                (Some(new), Some(known)) if same_json(&new, known) => {
                    fresh.insert(key, known.clone());
                }
                (Some(new), Some(_)) => {
                    fresh.insert(key, new);
                }
                (new, _) => added.extend(new),
            }
        }

        let mut entries = Vec::new();
        let mut unknown = Vec::new();
        let mut seen = HashSet::new();
        for each in old.iter().filter(|each| seen.insert(key_of(each))) {
            if let Some(new) = fresh.remove(&key_of(each)) {
                entries.push(new);
            } else if let Some(key) = key_of(each).filter(|_| self.why_open().is_some()) {
                unknown.push(key);
                entries.push(each.clone());
            }
        }
        let is_sorted = entries.is_sorted_by_key(key_of);
        entries.extend(added);
        if is_sorted {
            entries.sort_by_cached_key(key_of);
        }
        if !unknown.is_empty() {
            warnings.push(format!(
                "the contract has no {} {}, but its list is uncertain, so that stays in the file",
                self.list.noun(),
                names(&unknown, "or")
            ));
        }
        Ok(entries)
    }

    /// Warns that the list may be otherwise, for a format that has no way to say so.
    pub fn warn_if_uncertain(&self, warnings: &mut Warnings) {
        let noun = self.list.noun();
        if let Some(reason) = self.why_open() {
            warnings.push(format!("the server may list other {noun}s: {reason}"));
        }
        let items = self.contract.list(self.list).iter();
        let conditional = items.filter(|item| self.why_conditional(item).is_some());
        let keys: Vec<_> = conditional.map(|item| self.key_of(item)).collect();
        if !keys.is_empty() {
            let names = names(&keys, "and");
            warnings.push(format!(
                "the server does not always list {names}. A scenario can settle that"
            ));
        }
    }

    /// Warns of the items for which one of these keys may be otherwise.
    pub fn warn_of_doubted(&self, keys: &[Key], warnings: &mut Warnings) {
        let mut doubted = Vec::new();
        let mut first_reason = None;
        for item in self.contract.list(self.list) {
            if let Some(reason) = keys.iter().find_map(|key| self.why_doubted(item, *key)) {
                doubted.push(self.key_of(item));
                first_reason.get_or_insert(reason);
            }
        }
        if let Some(reason) = first_reason {
            let names = names(&doubted, "and");
            warnings.push(format!(
                "the running server may describe {names} otherwise: {reason}"
            ));
        }
    }

    fn why_doubted(&self, item: &'a Item, key: Key) -> Option<&str> {
        let item = Some(self.list.key(item));
        self.doubts.about(Some(self.list), item, &key.into())
    }

    fn key_of(&self, item: &Item) -> String {
        self.list.key(item).to_owned()
    }

    /// The file's new entries, where each is a whole item as the server lists it.
    pub fn merge_whole(&self, old: &Value, warnings: &mut Warnings) -> Result<Vec<Value>> {
        self.warn_if_uncertain(warnings);
        self.warn_of_doubted(&Key::ALL, warnings);
        self.merge(old, warnings, |pair| Some(pair.whole_item().to_json()))
    }
}

impl Pair<'_> {
    /// Whether the running server may lack the item.
    pub fn is_conditional(&self) -> bool {
        self.listed.why_conditional(self.item).is_some()
    }

    /// The value of a key. Where the contract has none because it does not know, the file's own value stays.
    pub fn value(&self, key: Key) -> &Value {
        let known = &self.item[key];
        let is_unknown = known.is_null() || known == "";
        if is_unknown && self.listed.why_doubted(self.item, key).is_some() {
            return self.old.get(key.name()).unwrap_or(known);
        }
        known
    }

    /// The description, unless it is empty.
    pub fn description(&self) -> Option<&str> {
        let text = self.value(Key::Description).as_str();
        text.filter(|text| !text.is_empty())
    }

    /// The item, with the file's own values where the contract does not know any.
    fn whole_item(&self) -> Item {
        let mut item = self.item.clone();
        for key in Key::ALL {
            if *self.value(key) != item[key] {
                item.set(key, Some(self.value(key).clone()));
            }
        }
        item
    }
}

/// A few names in backticks, and the number of the rest.
pub fn names(all: &[String], conjunction: &str) -> String {
    let shown = all.iter().take(MOST_NAMES);
    let mut parts: Vec<_> = shown.map(|name| format!("`{name}`")).collect();
    if all.len() > MOST_NAMES {
        parts.push(format!("{} more", all.len() - MOST_NAMES));
    }
    joined(&parts, conjunction)
}

/// Whether a value is an array of objects that all have a name.
pub fn is_named_list(value: &Value) -> bool {
    let entries = value.as_array();
    entries.is_some_and(|entries| entries.iter().all(|entry| entry["name"].is_string()))
}

/// Whether a value is an object whose keys are all among these.
pub fn has_only_keys(value: &Value, keys: &[&str]) -> bool {
    let object = value.as_object();
    object.is_some_and(|object| object.keys().all(|key| keys.contains(&key.as_str())))
}
