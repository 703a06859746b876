//! Making and changing sets.

use super::call::{Call, DONE};
use super::collections::{COMPARER, HAS_HOLES};
use super::equality::Equality;
use super::lists::Removal;
use crate::discovery::flow::domain::{Entry, ObjectId, Role, Value, negated};
use crate::discovery::flow::interpreter::Machine;
use crate::discovery::reflection::Ty;

impl Machine<'_> {
    /// A set of the type `ty` with the items of a sequence, and with the comparer that the call is given.
    pub(super) fn new_set(&mut self, call: &Call<'_>, ty: &Ty, source: &Value) -> Option<Value> {
        let equality = Equality::for_call(call, ty.arguments().first());
        let entries = self.entries(source);
        let entries = self.distinct(entries, &equality);
        let set = self.materialize(Role::Set, ty, entries.clone());
        for entry in &entries {
            self.note_key(&entry.value, &set);
        }
        self.set_property(&set, COMPARER, equality.comparer);
        Some(set)
    }

    /// Models the methods that change a set.
    pub(super) fn change_set(&mut self, call: &Call<'_>, this: &Value) -> Option<Value> {
        let id = this.id()?;
        let equality = self.equality_in(call, this);
        match (call.name, &call.values[1..]) {
            ("Add", [item]) => {
                let was_new = self.add_to_set(id, &Entry::once(item.clone()), &equality);
                return Some(was_new.into());
            }
            ("UnionWith", [others]) => {
                for entry in self.entries(others) {
                    self.add_to_set(id, &entry, &equality);
                }
            }
            ("Clear", []) => self.edit_entries(id, Vec::clear),
            ("Remove", [item]) => {
                let was_there = self
                    .remove_from_set(id, |machine, each| machine.are_equal(each, item, &equality));
                return Some(was_there.into());
            }
            ("RemoveWhere", [test]) => {
                self.remove_from_set(id, |machine, each| machine.invoke_with(test, each).truth());
            }
            ("ExceptWith" | "IntersectWith", [others]) if call.class_of(1) == "IEnumerable" => {
                let others = self.entries(others);
                self.remove_from_set(id, |machine, each| {
                    let is_shared = machine.contains(&others, each, &equality);
                    if call.name == "ExceptWith" {
                        is_shared
                    } else {
                        negated(is_shared)
                    }
                });
            }
            _ => return None,
        }
        DONE
    }

    /// Takes out the items that pass a test, and returns whether there was any. The order is arbitrary afterwards.
    fn remove_from_set(
        &mut self,
        id: ObjectId,
        test: impl FnMut(&mut Self, &Value) -> Option<bool>,
    ) -> Option<bool> {
        let was_there = self.remove_where(id, Removal::All, test);
        self.set_property(&Value::Object(id), HAS_HOLES, true.into());
        was_there
    }

    /// Adds an entry unless the set has an equal one, and returns whether it was new.
    fn add_to_set(&mut self, id: ObjectId, entry: &Entry, equality: &Equality) -> Option<bool> {
        let held = self.stored_entries(id);
        let is_new = negated(self.contains(&held, &entry.value, equality));
        if let Some(addition) = entry.kept_if(is_new) {
            self.push_entry(id, addition);
            self.note_key(&entry.value, &Value::Object(id));
        }
        is_new
    }
}
