//! Loads and stores: of variables, fields and elements, and through addresses.

use std::rc::Rc;

use super::code::{Field, declares_or_inherits};
use super::machine::Machine;
use super::outsiders::Holder;
use crate::discovery::flow::domain::{
    Address, Entry, ObjectId, Presence, Role, Root, Value, true_or_undecided,
};

/// Whether a store replaces what was there.
#[derive(Clone, Copy, PartialEq)]
enum Update {
    /// The store happens for certain, and nothing else may write the same place.
    Strong,
    /// The place may keep its old value, so the new one is joined with it.
    Weak,
}

/// What an instruction may do with the address of a field.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum FieldAccess {
    Read,
    /// It may write the field, as well as read it.
    Write,
}

/// The field in which an object with a hash code of its own keeps the hash tables of which it is a key.
const KEY_OF: &str = "key of";

impl Machine<'_> {
    /// Notes that a value is a key of a hash table.
    ///
    /// A table may lose a key whose hash code changes, so the table escapes when a field of that key is written.
    pub fn note_key(&mut self, key: &Value, table: &Value) {
        for key in key.alternatives() {
            let has_own_hash = self
                .class_of(key)
                .is_some_and(|class| declares_or_inherits(&class, "GetHashCode"));
            if has_own_hash && let Some(object) = self.state.object_mut(key) {
                let tables = object.fields.slot(&KEY_OF.into());
                *tables = tables.join(table);
            }
        }
    }

    /// What an address holds. Any other value stands for itself.
    pub fn load(&mut self, value: &Value) -> Value {
        match value {
            Value::Address(address) => {
                let mut held = self.load_root(&address.root);
                for name in &address.path {
                    held = part_of(&held, name);
                }
                held
            }
            Value::OneOf(_) => value.map(|each| self.load(each)),
            _ => value.clone(),
        }
    }

    /// What a variable, a field or an element holds as a whole.
    fn load_root(&mut self, root: &Root) -> Value {
        match root {
            Root::Variable { frame, index } => self.state.variable(*frame, *index),
            Root::Field(id, name) => self.read_field(*id, name),
            Root::Element(id, index) => {
                let object = self
                    .state
                    .heap
                    .get(*id)
                    .filter(|object| !object.has_escaped);
                match object.and_then(|object| object.entries.get(*index)) {
                    Some(entry) => entry.value.clone(),
                    None => self.any_element(*id),
                }
            }
            Root::AnyElement(id) => self.any_element(*id),
        }
    }

    /// The join of all that a collection may hold.
    pub fn any_element(&self, id: ObjectId) -> Value {
        Value::join_all(self.stored_entries(id).into_iter().map(|entry| entry.value))
    }

    /// A collection's entries. One that has escaped may hold each any number of times, and anything else too.
    pub fn stored_entries(&self, id: ObjectId) -> Vec<Entry> {
        match self.state.heap.get(id) {
            Some(object) if !object.has_escaped => object.entries.clone(),
            Some(object) => object
                .entries
                .iter()
                .map(|entry| entry.at_most(Presence::Many))
                .chain([Entry::unknown()])
                .collect(),
            None => vec![Entry::unknown()],
        }
    }

    /// What a field holds, given what code that is not followed may have done to it.
    pub fn read_field(&mut self, id: ObjectId, name: &Rc<str>) -> Value {
        let Some(object) = self.state.heap.get(id) else {
            return Value::Unknown;
        };
        let value = object.read(name);
        if object.is_visible_to_outsiders() {
            return self.read_exposed(name, value);
        }
        value
    }

    /// A property of one of the framework's objects, or a field that a model keeps.
    pub fn property(&self, object: &Value, name: &str) -> Value {
        object.map(|each| match self.state.object(each) {
            Some(object) => object.read(name),
            None => Value::Unknown,
        })
    }

    /// Sets a property of one of the framework's objects, or a field that a model keeps.
    pub fn set_property(&mut self, object: &Value, name: &str, value: Value) {
        self.for_alternatives(object, |machine, each| {
            machine.store(&address_of_field(each, name), value.clone());
        });
    }

    /// Writes a value through an address. If the address is one of several, each place may keep what it held.
    pub fn store(&mut self, address: &Value, value: Value) {
        match address {
            Value::Address(address) => self.store_at(address, value, Update::Strong),
            Value::OneOf(all) => {
                for each in all.iter() {
                    match each {
                        Value::Address(address) => {
                            self.store_at(address, value.clone(), Update::Weak)
                        }
                        _ => self.escape(&value, &Holder::Blind),
                    }
                }
            }
            // Only what has escaped can be written through an unknown address, and it is unknown already.
            _ => self.escape(&value, &Holder::Blind),
        }
    }

    /// `is_certain` says whether the store surely happens, and so replaces what was there.
    fn store_at(&mut self, address: &Address, value: Value, update: Update) {
        match &address.root {
            Root::Variable { frame, index } => {
                if let Some(slot) = self.state.variable_mut(*frame, *index) {
                    assign(slot, &address.path, value, update);
                }
            }
            Root::Field(id, _) | Root::Element(id, _) | Root::AnyElement(id) => {
                self.store_in_object(*id, address, &value, update)
            }
        }
    }

    /// Writes a field or an element of an object, and lets escape what the store hands to code that is not followed.
    fn store_in_object(&mut self, id: ObjectId, address: &Address, value: &Value, update: Update) {
        let Some(object) = self.state.heap.get_mut(id) else {
            return;
        };
        let has_escaped = object.has_escaped;
        let hash_tables = match object.role {
            Role::Instance => object.fields.get(KEY_OF).clone(),
            _ => Value::Null,
        };
        let path = &address.path;
        match &address.root {
            Root::Field(_, name) => {
                let update = if object.racy_fields.contains(name) {
                    Update::Weak
                } else {
                    update
                };
                assign(object.fields.slot(name), path, value.clone(), update);
            }
            Root::Element(_, index) if *index < object.entries.len() => {
                let update = if object.has_racy_entries {
                    Update::Weak
                } else {
                    update
                };
                assign(
                    &mut object.entries[*index].value,
                    path,
                    value.clone(),
                    update,
                );
            }
            _ => {
                self.steps += object.entries.len() / 4;
                for entry in &mut object.entries {
                    assign(&mut entry.value, path, value.clone(), Update::Weak);
                }
            }
        }
        if hash_tables != Value::Null {
            self.escape(&hash_tables, &Holder::Blind);
        }
        if has_escaped {
            self.escape(value, &Holder::Blind);
        } else if let Root::Field(_, name) = &address.root {
            self.expose_if_read(id, name, value);
        }
    }

    /// What `ldfld` gives.
    pub(super) fn load_field(&mut self, holder: &Value, field: &Field) -> Value {
        if field.is_of_struct {
            return part_of(&self.load(holder), &field.key);
        }
        let address = self.field_address(holder, field, FieldAccess::Read);
        let value = self.load(&address);
        let may_change = !field.reference.is_read_only
            && holder
                .alternatives()
                .iter()
                .any(|each| self.is_shared(each));
        if may_change {
            possibly_overwritten(value)
        } else {
            value
        }
    }

    /// The address of a field of an object, or of the struct at an address.
    pub(super) fn field_address(
        &mut self,
        holder: &Value,
        field: &Field,
        access: FieldAccess,
    ) -> Value {
        if !field.is_of_struct {
            self.throw_unless(holder.truth(), "NullReferenceException");
        }
        let mut addresses = Vec::new();
        for each in holder.alternatives() {
            match each {
                Value::Object(id) => {
                    addresses.push(Value::address(Root::Field(*id, field.key.clone())))
                }
                Value::Address(address) => {
                    let mut inner = Address::clone(address);
                    inner.path.push(field.key.clone());
                    addresses.push(Value::Address(Rc::new(inner)));
                }
                Value::Null => {}
                _ => {
                    // An unknown object may be any that is exposed.
                    self.outsiders.reads.insert(field.key.clone());
                    if access == FieldAccess::Write {
                        self.outsiders.writes.insert(field.key.clone());
                    }
                    addresses.push(Value::Unknown);
                }
            }
        }
        Value::join_all(addresses)
    }

    /// The address of an element of an array, a span or a list. `failure` is what a wrong index throws.
    pub fn element_address(&mut self, collection: &Value, index: &Value, failure: &str) -> Value {
        self.map_alternatives(collection, |machine, collection| {
            let Some((id, object)) = collection.id().zip(machine.state.object(collection)) else {
                machine.throw_if(
                    true_or_undecided(*collection == Value::Null),
                    "NullReferenceException",
                );
                return Value::Unknown;
            };
            let certain = object.certain_prefix();
            let is_exact = !object.has_escaped && certain == object.entries.len();
            machine.map_alternatives(index, |machine, index| match index.integer() {
                Some(index) if (0..certain as i64).contains(&index) => {
                    Value::address(Root::Element(id, index as usize))
                }
                Some(_) if is_exact => machine.throw_new(failure),
                _ if is_exact && certain == 0 => machine.throw_new(failure),
                _ => {
                    machine.throw_if(None, failure);
                    Value::address(Root::AnyElement(id))
                }
            })
        })
    }

    /// How many entries a collection has.
    pub fn length(&self, collection: &Value) -> Value {
        collection.map(|each| match self.state.unescaped(each) {
            Some(object)
                if object.is_collection() && object.entries.iter().all(Entry::is_certain) =>
            {
                Value::count(object.entries.len())
            }
            _ => Value::Unknown,
        })
    }
}

/// What is left of a value if other code may have replaced its scalars by the time that it is read.
pub(super) fn possibly_overwritten(value: Value) -> Value {
    if let Value::Struct(fields) = &value {
        let parts = fields
            .iter()
            .map(|(name, part)| (name.clone(), possibly_overwritten(part.clone())));
        Value::Struct(Rc::new(parts.collect())).join(&Value::Unknown)
    } else if value.alternatives().iter().any(Value::is_scalar) {
        value.join(&Value::Unknown)
    } else {
        value
    }
}

/// The address of a field of a value. It is unknown unless the value is one object for certain.
pub(super) fn address_of_field(object: &Value, name: &str) -> Value {
    match object.id() {
        Some(id) => Value::address(Root::Field(id, name.into())),
        None => Value::Unknown,
    }
}

/// A field of a struct.
pub fn part_of(holder: &Value, name: &str) -> Value {
    match holder {
        Value::Struct(fields) => fields.get(name).clone(),
        Value::Null => Value::Null,
        Value::OneOf(_) => holder.map(|each| part_of(each, name)),
        _ => Value::Unknown,
    }
}

/// Stores into a slot, or into the field that `path` leads to in the struct there.
fn assign(slot: &mut Value, path: &[Rc<str>], value: Value, update: Update) {
    let Some((name, rest)) = path.split_first() else {
        *slot = match update {
            Update::Strong => value,
            Update::Weak => slot.join(&value),
        };
        return;
    };
    match slot {
        Value::Struct(fields) => assign(Rc::make_mut(fields).slot(name), rest, value, update),
        Value::Null => {
            *slot = Value::Struct(Rc::default());
            assign(slot, path, value, update);
        }
        _ => {
            let is_known_struct = |each: &Value| matches!(each, Value::Null | Value::Struct(_));
            let assigned = slot.map(|each| {
                let mut copy = if is_known_struct(each) {
                    each.clone()
                } else {
                    Value::Null
                };
                assign(&mut copy, path, value.clone(), update);
                copy
            });
            *slot = if slot.alternatives().iter().all(is_known_struct) {
                assigned
            } else {
                assigned.join(&Value::Unknown)
            };
        }
    }
}
