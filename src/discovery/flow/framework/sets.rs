//! Making and changing sets.

use super::collections::{COMPARER, HAS_HOLES};
use super::equality::Equality;
use super::{Call, DONE, class_name};
use crate::discovery::flow::domain::{Entry, ObjectId, Presence, Role, Value};
use crate::discovery::flow::interpreter::Machine;
use crate::discovery::reflection::Ty;

impl Machine<'_> {
    pub(super) fn new_set(&mut self, call: &Call<'_>, ty: &Ty, source: &Value) -> Option<Value> {
        let equality = Equality::for_call(call, ty.arguments().first());
        let entries = self.entries(source);
        let entries = self.distinct(entries, &equality);
        let set = self.materialize(Role::Set, ty, entries.clone());
        entries
            .iter()
            .for_each(|entry| self.note_key(&entry.value, &set));
        self.set_property(&set, COMPARER, equality.comparer);
        Some(set)
    }

    pub(super) fn change_set(&mut self, call: &Call<'_>, this: &Value) -> Option<Value> {
        let (id, equality) = (this.id()?, self.equality_in(call, this));
        match (call.name, &call.values[1..]) {
            ("Add", [item]) => {
                return Some(
                    self.add_to_set(id, &Entry::once(item.clone()), &equality)
                        .into(),
                );
            }
            ("UnionWith", [others]) => {
                for entry in self.entries(others) {
                    self.add_to_set(id, &entry, &equality);
                }
                return DONE;
            }
            ("Clear", []) => {
                self.edit_entries(id, Vec::clear);
                return DONE;
            }
            _ => {}
        }
        let removed = match (call.name, &call.values[1..]) {
            ("Remove", [item]) => self
                .remove_where(id, false, |machine, each| {
                    machine.are_equal(each, item, &equality)
                })
                .into(),
            ("RemoveWhere", [test]) => {
                self.remove_where(id, false, |machine, each| {
                    machine.invoke(test, std::slice::from_ref(each)).truth()
                });
                Value::Unknown
            }
            ("ExceptWith" | "IntersectWith", [others])
                if class_name(call.type_of(1)) == "IEnumerable" =>
            {
                let others = self.entries(others);
                let is_except = call.name == "ExceptWith";
                self.remove_where(id, false, |machine, each| {
                    machine
                        .contains(&others, each, &equality)
                        .map(|has| has == is_except)
                });
                Value::Unknown
            }
            _ => return None,
        };
        self.set_property(this, HAS_HOLES, true.into());
        Some(removed)
    }

    /// Tells whether the item was new.
    fn add_to_set(&mut self, id: ObjectId, entry: &Entry, equality: &Equality) -> Option<bool> {
        let held = self.stored_entries(id);
        let is_new = self
            .contains(&held, &entry.value, equality)
            .map(|is_held| !is_held);
        if is_new != Some(false) {
            let addition = if is_new.is_some() {
                entry.clone()
            } else {
                entry.at_most(Presence::Perhaps)
            };
            self.edit_entries(id, |entries| entries.push(addition));
            self.note_key(&entry.value, &Value::Object(id));
        }
        is_new
    }
}
