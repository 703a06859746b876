//! Changing the entries of a list, and of any other collection that keeps them in order.

use std::rc::Rc;

use super::{Call, DONE, MAX_ENTRIES};
use crate::discovery::flow::domain::{Entry, MAX_COMPARISONS, ObjectId, Presence, Role, Value};
use crate::discovery::flow::interpreter::{Holder, Machine};

impl Machine<'_> {
    /// Replaces a collection's entries with what `change` makes of them.
    pub fn edit_entries(&mut self, id: ObjectId, change: impl FnOnce(&mut Vec<Entry>)) {
        let Some(object) = self.state.heap.get_mut(id) else {
            return;
        };
        let before =
            (object.has_escaped || object.has_racy_entries).then(|| object.entries.clone());
        change(&mut object.entries);
        let is_too_long = object.entries.len() > MAX_ENTRIES && !object.is_protected();
        let has_escaped = object.has_escaped;
        // What a callback may add at any time cannot be taken out for good.
        if let Some(before) = before {
            let kept = before
                .iter()
                .zip(&object.entries)
                .take_while(|(old, new)| old == new)
                .count();
            let (old, new) = (&before[kept..], &object.entries[kept..]);
            let comparisons = old.len() * new.len();
            self.steps += (before.len() + comparisons.min(MAX_COMPARISONS)) / 16;
            let is_lost = |old: &&Entry| {
                !old.is_certain() && (comparisons > MAX_COMPARISONS || !new.contains(old))
            };
            let lost: Vec<Entry> = old.iter().filter(is_lost).cloned().collect();
            object.entries.extend(lost);
        }
        if has_escaped {
            let values: Vec<Value> = object
                .entries
                .iter()
                .map(|entry| entry.value.clone())
                .collect();
            object.entries.retain(|entry| !entry.value.is_scalar());
            for value in &values {
                self.escape(value, &Holder::Blind);
            }
        } else if is_too_long {
            self.escape(&Value::Object(id), &Holder::Blind);
        }
    }

    /// Takes out the entries that pass a test, or only the first of them. Tells whether there was any.
    pub fn remove_where(
        &mut self,
        id: ObjectId,
        only_first: bool,
        mut test: impl FnMut(&mut Self, &Value) -> Option<bool>,
    ) -> Option<bool> {
        let has_escaped = self.state.heap.get(id)?.has_escaped;
        let (mut kept, mut has_removed) = (Vec::new(), Some(false));
        for entry in self.state.heap.get(id)?.entries.clone() {
            if only_first && has_removed == Some(true) {
                kept.push(entry);
                continue;
            }
            let mut spared = self.keep_if(&entry, |machine, item| {
                test(machine, item).map(|passes| !passes)
            });
            if spared.as_ref() != Some(&entry)
                || (entry.presence > Presence::IfServed
                    && self.keep_if(&entry, &mut test).is_some())
            {
                let is_certain = spared.is_none() && entry.is_certain();
                if only_first && (has_removed.is_none() || entry.presence == Presence::Many) {
                    spared = Some(entry.at_most(Presence::Perhaps));
                }
                has_removed = if is_certain || has_removed == Some(true) {
                    Some(true)
                } else {
                    None
                };
            }
            kept.extend(spared);
        }
        self.edit_entries(id, |entries| *entries = kept);
        has_removed.filter(|_| !has_escaped)
    }

    pub(super) fn change_list(&mut self, call: &Call<'_>, this: &Value) -> Option<Value> {
        let id = this.id()?;
        let object = self.state.object(this)?;
        let (is_array, is_services) = (object.role == Role::Array, object.role == Role::Services);
        let certain = if object.has_escaped {
            0
        } else {
            object
                .entries
                .iter()
                .take_while(|entry| entry.is_certain())
                .count()
        };
        let count = self.length(this).index();
        match (call.name, &call.values[1..]) {
            ("Reverse", []) => self.edit_entries(id, |entries| entries.reverse()),
            ("Sort", [] | [Value::Foreign(_)]) => {
                let keyed = self
                    .stored_entries(id)
                    .into_iter()
                    .map(|entry| (entry.value.clone(), entry))
                    .collect();
                let sorted = self.sorted(keyed, call.values.get(1).unwrap_or(&Value::Null), false);
                self.edit_entries(id, |entries| *entries = sorted);
            }
            ("set_Item", [index, item])
                if !is_services || index.index().is_some_and(|index| index < certain) =>
            {
                let address = self.element_address(this, index, "ArgumentOutOfRangeException");
                self.store(&address, item.clone());
            }
            _ if is_array => return None,
            ("Add", [item]) if is_services => self.add_descriptor(id, item.clone()),
            ("Add" | "Enqueue", [item]) => {
                self.edit_entries(id, |entries| entries.push(Entry::once(item.clone())))
            }
            ("Push", [item]) => {
                self.edit_entries(id, |entries| entries.insert(0, Entry::once(item.clone())))
            }
            ("AddRange", [others]) => {
                let others = self.entries(others);
                self.edit_entries(id, |entries| entries.extend(others));
            }
            ("Insert", [index, item]) => {
                let index = index.index().filter(|index| *index <= certain)?;
                self.edit_entries(id, |entries| {
                    entries.insert(index, Entry::once(item.clone()))
                });
            }
            ("SetCount", [len]) => {
                let len = len
                    .index()
                    .filter(|len| *len <= MAX_ENTRIES && count.is_some())?;
                self.edit_entries(id, |entries| entries.resize(len, Entry::once(Value::Null)));
            }
            ("Clear", []) => self.edit_entries(id, Vec::clear),
            ("RemoveAt", [index]) => match index.index() {
                Some(index) if index < certain => {
                    self.edit_entries(id, |entries| drop(entries.remove(index)))
                }
                _ if count.is_some() && index.integer().is_some() => {
                    drop(self.throw_new("ArgumentOutOfRangeException"))
                }
                _ if is_services => return None,
                _ => self.remove_any(id, "ArgumentOutOfRangeException"),
            },
            ("Dequeue" | "Pop" | "TryDequeue" | "TryPop", out) => {
                let has_any = self.search("Any", this, None)?;
                let first = self.search(
                    if out.is_empty() {
                        "First"
                    } else {
                        "FirstOrDefault"
                    },
                    this,
                    None,
                )?;
                self.remove_where(id, true, |_, _| Some(true));
                let Some(address) = call.arguments.get(1) else {
                    return Some(first);
                };
                self.store(address, first);
                return Some(has_any);
            }
            ("Remove", [Value::Descriptor(wanted)])
                if is_services && object.entries.iter().any(|entry| entry.holds(wanted)) =>
            {
                let is_wanted = |_: &mut Self, each: &Value| {
                    Some(matches!(each, Value::Descriptor(own) if Rc::ptr_eq(own, wanted)))
                };
                return Some(self.remove_where(id, true, is_wanted).into());
            }
            ("Remove", [item]) => {
                let equality = self.equality_in(call, this);
                return Some(
                    self.remove_where(id, true, |machine, each| {
                        machine.are_equal(each, item, &equality)
                    })
                    .into(),
                );
            }
            ("RemoveAll", [test]) => {
                self.remove_where(id, false, |machine, each| {
                    machine.invoke(test, std::slice::from_ref(each)).truth()
                });
                return Some(
                    count
                        .zip(self.length(this).index())
                        .map_or(Value::Unknown, |(old, new)| Value::count(old - new)),
                );
            }
            ("EnsureCapacity" | "TrimExcess", _) => {}
            _ => return None,
        }
        DONE
    }

    /// Takes out an entry whose index is not known.
    fn remove_any(&mut self, id: ObjectId, failure: &str) {
        self.throw_if(None, failure);
        self.edit_entries(id, |entries| {
            *entries = entries
                .iter()
                .map(|entry| entry.at_most(Presence::Perhaps))
                .collect()
        });
    }
}
