//! Loads and stores: of variables, fields and elements, and through addresses.

use std::rc::Rc;

use super::code::Field;
use super::{Holder, Machine};
use crate::discovery::flow::domain::{Address, Entry, ObjectId, Presence, Role, Root, Value};
use crate::discovery::reflection::Class;

/// The field of an object with a hash code of its own that holds the hash tables of which it is a key.
const KEY_OF: &str = "key of";

impl Machine<'_> {
    /// A hash table may lose a key whose hash code changes, so it escapes when a field of that key is written.
    pub fn note_key(&mut self, key: &Value, table: &Value) {
        for key in key.alternatives() {
            let has_own_hash = |class: Class| {
                class
                    .lineage()
                    .any(|own| own.methods_named("GetHashCode").count() > 0)
            };
            if self.class_of(key).is_some_and(has_own_hash)
                && let Some(object) = self.state.object_mut(key)
            {
                let tables = object.fields.slot(&KEY_OF.into());
                *tables = tables.or(table);
            }
        }
    }

    /// What an address holds. Any other value stands for itself.
    pub fn load(&mut self, value: &Value) -> Value {
        match value {
            Value::Address(address) => {
                let whole = self.load_root(&address.root);
                address
                    .path
                    .iter()
                    .fold(whole, |holder, name| part_of(&holder, name))
            }
            Value::OneOf(all) => {
                Value::any_of(all.iter().map(|each| self.load(each))).unwrap_or_default()
            }
            _ => value.clone(),
        }
    }

    fn load_root(&mut self, root: &Root) -> Value {
        match root {
            Root::Variable { frame, index } => self
                .state
                .frames
                .get(*frame)
                .and_then(|variables| variables.get(*index))
                .cloned()
                .unwrap_or_default(),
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

    pub fn any_element(&self, id: ObjectId) -> Value {
        Value::any_of(self.stored_entries(id).into_iter().map(|entry| entry.value))
            .unwrap_or_default()
    }

    /// A collection's entries, given who else may have changed them.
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

    pub fn read_field(&mut self, id: ObjectId, name: &Rc<str>) -> Value {
        let Some(object) = self.state.heap.get(id) else {
            return Value::Unknown;
        };
        let value = object.read(name);
        if object.is_exposed || object.role == Role::Statics {
            return self.read_exposed(name, value);
        }
        value
    }

    /// A property of one of the framework's objects, or a field that a model keeps.
    pub fn property(&self, object: &Value, name: &str) -> Value {
        let of = |each: &Value| {
            self.state
                .object(each)
                .map_or(Value::Unknown, |object| object.read(name))
        };
        Value::any_of(object.alternatives().iter().map(of)).unwrap_or_default()
    }

    pub fn set_property(&mut self, object: &Value, name: &str, value: Value) {
        self.for_each(object, |machine, each| {
            let address = each.id().map_or(Value::Unknown, |id| {
                Value::address(Root::Field(id, name.into()))
            });
            machine.store(&address, value.clone());
            Value::Unknown
        });
    }

    pub fn store(&mut self, address: &Value, value: Value) {
        match address {
            Value::Address(address) => self.store_at(address, value, true),
            Value::OneOf(all) => {
                for each in all.iter() {
                    match each {
                        Value::Address(address) => self.store_at(address, value.clone(), false),
                        _ => self.escape(&value, &Holder::Blind),
                    }
                }
            }
            // Only what has escaped can be written through an unknown address, and it is unknown already.
            _ => self.escape(&value, &Holder::Blind),
        }
    }

    /// `is_certain` says whether the store surely happens, and so replaces what was there.
    fn store_at(&mut self, address: &Address, value: Value, is_certain: bool) {
        let id = match &address.root {
            Root::Variable { frame, index } => {
                let variables = self.state.frames.get_mut(*frame).map(Rc::make_mut);
                if let Some(slot) = variables.and_then(|variables| variables.get_mut(*index)) {
                    assign(slot, &address.path, value, is_certain);
                }
                return;
            }
            Root::Field(id, _) | Root::Element(id, _) | Root::AnyElement(id) => *id,
        };
        let Some(object) = self.state.heap.get_mut(id) else {
            return;
        };
        let has_escaped = object.has_escaped;
        let tables = (object.role == Role::Instance).then(|| object.fields.get(KEY_OF).clone());
        match &address.root {
            Root::Field(_, name) => {
                let replaces = is_certain && !object.racy_fields.contains(name);
                assign(
                    object.fields.slot(name),
                    &address.path,
                    value.clone(),
                    replaces,
                );
            }
            Root::Element(_, index) if *index < object.entries.len() => {
                let replaces = is_certain && !object.has_racy_entries;
                assign(
                    &mut object.entries[*index].value,
                    &address.path,
                    value.clone(),
                    replaces,
                );
            }
            _ => {
                self.steps += object.entries.len() / 4;
                for entry in &mut object.entries {
                    assign(&mut entry.value, &address.path, value.clone(), false);
                }
            }
        }
        if let Some(tables) = tables.filter(|tables| *tables != Value::Null) {
            self.escape(&tables, &Holder::Blind);
        }
        if has_escaped {
            self.escape(&value, &Holder::Blind);
        } else if let Root::Field(_, name) = &address.root {
            self.wrote_field(id, name, &value);
        }
    }

    pub(super) fn load_field(&mut self, holder: &Value, field: &Field) -> Value {
        if field.is_of_struct {
            return part_of(&self.load(holder), &field.key);
        }
        let address = self.field_address(holder, field, false);
        let value = self.load(&address);
        let may_change = !field.reference.is_read_only
            && holder
                .alternatives()
                .iter()
                .any(|each| self.is_shared(each));
        if may_change { blurred(value) } else { value }
    }

    pub(super) fn field_address(
        &mut self,
        holder: &Value,
        field: &Field,
        is_written: bool,
    ) -> Value {
        if !field.is_of_struct {
            self.throw_if(
                holder.truth().map(|is_object| !is_object),
                "NullReferenceException",
            );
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
                    self.touch_unknown_field(&field.key, is_written);
                    addresses.push(Value::Unknown);
                }
            }
        }
        Value::any_of(addresses).unwrap_or_default()
    }

    /// The address of an element of an array, a span or a list. `failure` is what a wrong index throws.
    pub fn element_address(&mut self, collection: &Value, index: &Value, failure: &str) -> Value {
        self.for_each(collection, |machine, collection| {
            let Some((id, object)) = collection.id().zip(machine.state.object(collection)) else {
                machine.throw_if(
                    (*collection == Value::Null).then_some(true),
                    "NullReferenceException",
                );
                return Value::Unknown;
            };
            let certain = if object.has_escaped {
                0
            } else {
                object
                    .entries
                    .iter()
                    .take_while(|each| each.is_certain())
                    .count()
            };
            let is_exact = !object.has_escaped && certain == object.entries.len();
            machine.for_each(index, |machine, index| match index.integer() {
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
        let length = |each: &Value| {
            let object = self
                .state
                .object(each)
                .filter(|object| !object.has_escaped && object.is_collection());
            let entries = object
                .map(|object| &object.entries)
                .filter(|entries| entries.iter().all(Entry::is_certain));
            entries.map_or(Value::Unknown, |entries| Value::count(entries.len()))
        };
        Value::any_of(collection.alternatives().iter().map(length)).unwrap_or_default()
    }
}

/// A value that other code may have replaced by the time that it is read.
pub(super) fn blurred(value: Value) -> Value {
    match &value {
        Value::Struct(fields) => Value::Struct(Rc::new(
            fields
                .iter()
                .map(|(name, part)| (name.clone(), blurred(part.clone())))
                .collect(),
        ))
        .or(&Value::Unknown),
        _ if value.alternatives().iter().any(Value::is_scalar) => value.or(&Value::Unknown),
        _ => value,
    }
}

/// A field of a struct.
pub fn part_of(holder: &Value, name: &str) -> Value {
    match holder {
        Value::Struct(fields) => fields.get(name).clone(),
        Value::Null => Value::Null,
        Value::OneOf(all) => {
            Value::any_of(all.iter().map(|each| part_of(each, name))).unwrap_or_default()
        }
        _ => Value::Unknown,
    }
}

/// Stores into a slot, or into a field of the struct there.
fn assign(slot: &mut Value, path: &[Rc<str>], value: Value, replaces: bool) {
    let Some((name, rest)) = path.split_first() else {
        *slot = if replaces { value } else { slot.or(&value) };
        return;
    };
    match slot {
        Value::Struct(fields) => assign(Rc::make_mut(fields).slot(name), rest, value, replaces),
        Value::Null => {
            *slot = Value::Struct(Rc::default());
            assign(slot, path, value, replaces);
        }
        _ => {
            let assigned = slot.alternatives().iter().map(|each| {
                let mut each = if *each == Value::Null || matches!(each, Value::Struct(_)) {
                    each.clone()
                } else {
                    Value::Null
                };
                assign(&mut each, path, value.clone(), replaces);
                each
            });
            let is_open = slot
                .alternatives()
                .iter()
                .any(|each| !matches!(each, Value::Null | Value::Struct(_)));
            let assigned = Value::any_of(assigned).unwrap_or_default();
            *slot = if is_open {
                assigned.or(&Value::Unknown)
            } else {
                assigned
            };
        }
    }
}
