//! Changing the entries of a list, and of any other collection that keeps them in order.

use std::rc::Rc;

use super::call::{Call, DONE};
use super::queries::{Direction, Keyed};
use super::search::Search;
use crate::discovery::flow::domain::{
    Entry, MAX_COMPARISONS, MAX_ENTRIES, ObjectId, Presence, Role, Value, negated,
    true_or_undecided,
};
use crate::discovery::flow::interpreter::{Holder, Machine};

/// Which of the entries that pass a test are taken out.
#[derive(Clone, Copy, PartialEq)]
pub enum Removal {
    First,
    All,
}

/// Puts back the uncertain entries that an edit has taken out, and returns the steps that this cost.
///
/// What a callback or unknown code may add at any time cannot be taken out for good.
fn restore_uncertain(before: &[Entry], entries: &mut Vec<Entry>) -> usize {
    let unchanged = before
        .iter()
        .zip(&*entries)
        .take_while(|(old, new)| old == new)
        .count();
    let old = &before[unchanged..];
    let new = &entries[unchanged..];
    let comparisons = old.len() * new.len();
    let is_lost = |entry: &&Entry| {
        !entry.is_certain() && (comparisons > MAX_COMPARISONS || !new.contains(entry))
    };
    let lost: Vec<Entry> = old.iter().filter(is_lost).cloned().collect();
    entries.extend(lost);
    (before.len() + comparisons.min(MAX_COMPARISONS)) / 16
}

impl Machine<'_> {
    /// Lets `change` edit a collection's entries. What is put into a collection that has escaped escapes too.
    pub fn edit_entries(&mut self, id: ObjectId, change: impl FnOnce(&mut Vec<Entry>)) {
        let Some(object) = self.state.heap.get_mut(id) else {
            return;
        };
        let is_shared = object.has_escaped || object.has_racy_entries;
        let before = is_shared.then(|| object.entries.clone());
        change(&mut object.entries);
        let is_too_long = object.entries.len() > MAX_ENTRIES && !object.is_protected();
        if let Some(before) = before {
            self.steps += restore_uncertain(&before, &mut object.entries);
        }
        if object.has_escaped {
            let values: Vec<Value> = object
                .entries
                .iter()
                .map(|entry| entry.value.clone())
                .collect();
            object.entries.retain(|entry| !entry.value.is_scalar());
            self.escape_all(&values, &Holder::Blind);
        } else if is_too_long {
            self.escape(&Value::Object(id), &Holder::Blind);
        }
    }

    /// Adds an entry at the end of a collection.
    pub fn push_entry(&mut self, id: ObjectId, entry: Entry) {
        self.edit_entries(id, |entries| entries.push(entry));
    }

    /// Takes out the entries that pass a test, and returns whether there was any.
    pub fn remove_where(
        &mut self,
        id: ObjectId,
        removal: Removal,
        mut test: impl FnMut(&mut Self, &Value) -> Option<bool>,
    ) -> Option<bool> {
        let object = self.state.heap.get(id)?;
        let has_escaped = object.has_escaped;
        let mut kept = Vec::new();
        let mut has_removed = Some(false);
        for entry in object.entries.clone() {
            if removal == Removal::First && has_removed == Some(true) {
                kept.push(entry);
                continue;
            }
            let mut spared = self.keep_if(&entry, |machine, item| negated(test(machine, item)));
            let mut may_pass = spared.as_ref() != Some(&entry);
            // An entry that was uncertain already looks the same whether or not it may pass, so it is tested again.
            if !may_pass && entry.presence > Presence::IfServed {
                may_pass = self.keep_if(&entry, &mut test).is_some();
            }
            if may_pass {
                let is_surely_removed = spared.is_none() && entry.is_certain();
                // An earlier entry, or another copy of this one, may have been the first.
                if removal == Removal::First
                    && (has_removed.is_none() || entry.presence == Presence::Many)
                {
                    spared = Some(entry.at_most(Presence::Perhaps));
                }
                has_removed = true_or_undecided(is_surely_removed || has_removed == Some(true));
            }
            if let Some(spared) = spared {
                kept.push(spared);
            }
        }
        self.edit_entries(id, |entries| *entries = kept);
        if has_escaped { None } else { has_removed }
    }

    /// Models the methods that change an array, a list, a queue, a stack or a service collection.
    pub(super) fn change_list(&mut self, call: &Call<'_>, this: &Value) -> Option<Value> {
        let id = this.id()?;
        let object = self.state.object(this)?;
        let is_array = object.role == Role::Array;
        let is_services = object.role == Role::Services;
        let certain = object.certain_prefix();
        let count = self.length(this).index();
        let is_certain_index = |index: &Value| index.index().is_some_and(|index| index < certain);
        match (call.name, &call.values[1..]) {
            ("Reverse", []) => self.edit_entries(id, |entries| entries.reverse()),
            ("Sort", [] | [Value::Foreign(_)]) => {
                let keyed = Keyed::by_value(self.stored_entries(id));
                let sorted = self.sorted(keyed, call.value_or_null(1), Direction::Ascending);
                self.edit_entries(id, |entries| *entries = sorted);
            }
            ("set_Item", [index, item]) if !is_services || is_certain_index(index) => {
                let address = self.element_address(this, index, "ArgumentOutOfRangeException");
                self.store(&address, item.clone());
            }
            _ if is_array => return None,
            ("Add", [item]) if is_services => self.add_descriptor(id, item.clone()),
            ("Add" | "Enqueue", [item]) => self.push_entry(id, Entry::once(item.clone())),
            ("Push", [item]) => self.insert_item(id, 0, item),
            ("AddRange", [others]) => {
                let others = self.entries(others);
                self.edit_entries(id, |entries| entries.extend(others));
            }
            ("Insert", [index, item]) => {
                let index = index.index().filter(|index| *index <= certain)?;
                self.insert_item(id, index, item);
            }
            ("SetCount", [length]) if count.is_some() => {
                let length = length.index().filter(|length| *length <= MAX_ENTRIES)?;
                self.edit_entries(id, |entries| {
                    entries.resize(length, Entry::once(Value::Null))
                });
            }
            ("Clear", []) => self.edit_entries(id, Vec::clear),
            ("RemoveAt", [index]) if is_certain_index(index) => {
                let index = index.index()?;
                self.edit_entries(id, |entries| {
                    entries.remove(index);
                });
            }
            ("RemoveAt", [index]) if count.is_some() && index.integer().is_some() => {
                self.throw_new("ArgumentOutOfRangeException");
            }
            ("RemoveAt", [_]) if !is_services => self.remove_any(id),
            ("Dequeue" | "Pop" | "TryDequeue" | "TryPop", _) => {
                return Some(self.take_first(id, call.arguments.get(1)));
            }
            ("Remove", [Value::Descriptor(wanted)])
                if is_services && object.entries.iter().any(|entry| entry.holds(wanted)) =>
            {
                let was_there = self.remove_where(id, Removal::First, |_, each| {
                    Some(matches!(each, Value::Descriptor(own) if Rc::ptr_eq(own, wanted)))
                });
                return Some(was_there.into());
            }
            ("Remove", [item]) => {
                let equality = self.equality_in(call, this);
                let was_there = self.remove_where(id, Removal::First, |machine, each| {
                    machine.are_equal(each, item, &equality)
                });
                return Some(was_there.into());
            }
            ("RemoveAll", [test]) => {
                self.remove_where(id, Removal::All, |machine, each| {
                    machine.invoke_with(test, each).truth()
                });
                let counts = count.zip(self.length(this).index());
                return Some(counts.map_or(Value::Unknown, |(old, new)| Value::count(old - new)));
            }
            ("EnsureCapacity" | "TrimExcess", _) => {}
            _ => return None,
        }
        DONE
    }

    fn insert_item(&mut self, id: ObjectId, index: usize, item: &Value) {
        self.edit_entries(id, |entries| {
            entries.insert(index, Entry::once(item.clone()))
        });
    }

    /// Takes the next item of a queue or a stack.
    ///
    /// With an `out` address, stores the item there and returns whether there was one. Otherwise returns the item.
    fn take_first(&mut self, id: ObjectId, out: Option<&Value>) -> Value {
        let this = Value::Object(id);
        let has_any = self.search(Search::Any, &this, None);
        let operator = if out.is_some() {
            Search::FirstOrDefault
        } else {
            Search::First
        };
        let first = self.search(operator, &this, None);
        self.remove_where(id, Removal::First, |_, _| Some(true));
        let Some(address) = out else {
            return first;
        };
        self.store(address, first);
        has_any
    }

    /// Takes out an entry whose index is not known.
    fn remove_any(&mut self, id: ObjectId) {
        self.throw_if(None, "ArgumentOutOfRangeException");
        self.edit_entries(id, |entries| {
            for entry in entries {
                entry.presence = entry.presence.max(Presence::Perhaps);
            }
        });
    }
}
