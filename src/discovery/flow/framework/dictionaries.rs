//! Dictionaries, and their key-value pairs.

use std::rc::Rc;

use super::collections::{COMPARER, HAS_HOLES};
use super::equality::Equality;
use super::{Call, DONE, class_name};
use crate::discovery::flow::domain::{Entry, Presence, Role, Value};
use crate::discovery::flow::interpreter::{Machine, part_of};
use crate::discovery::reflection::Ty;

pub fn pair(key: Value, value: Value) -> Value {
    Value::Struct(Rc::new(
        [(Entry::KEY, key), (Entry::VALUE, value)]
            .into_iter()
            .collect(),
    ))
}

/// What a dictionary holds under a key.
struct Found {
    is_present: Option<bool>,
    /// `None` if it surely holds nothing.
    value: Option<Value>,
}

impl Found {
    fn or(self, fallback: &Value) -> Value {
        match self.value {
            Some(value) if self.is_present == Some(true) => value,
            Some(value) => value.or(fallback),
            None => fallback.clone(),
        }
    }
}

impl Machine<'_> {
    pub(super) fn dictionary_call(&mut self, call: &Call<'_>) -> Option<Value> {
        if !call.owner().starts_with("System.") {
            return None;
        }
        match (call.class, call.name, &call.values[..]) {
            ("KeyValuePair", ".ctor" | "Create", [key, value]) => {
                return Some(pair(key.clone(), value.clone()));
            }
            ("KeyValuePair", "get_Key" | "get_Value", [this]) => {
                return Some(part_of(this, &call.name[4..]));
            }
            ("KeyValuePair", "Deconstruct", [this, ..]) => {
                self.store(&call.arguments[1], part_of(this, Entry::KEY));
                self.store(&call.arguments[2], part_of(this, Entry::VALUE));
                return DONE;
            }
            ("Dictionary" | "ConcurrentDictionary", ".ctor", _) => {
                let dictionary = self.new_dictionary(call, &call.callee.owner);
                let source = call
                    .argument_of("IEnumerable")
                    .or(call.argument_of("IDictionary"));
                for entry in source
                    .map(|source| self.entries(source))
                    .unwrap_or_default()
                {
                    self.visit(&entry, |machine, each| {
                        machine.put(
                            &dictionary,
                            &part_of(each, Entry::KEY),
                            part_of(each, Entry::VALUE),
                        )
                    });
                }
                return Some(dictionary);
            }
            _ => {}
        }
        let this = call
            .values
            .first()
            .filter(|_| call.callee.has_this || call.class == "CollectionExtensions")?;
        self.state.object(this).filter(|object| {
            object.role == Role::Dictionary && !object.class_name().starts_with("Immutable")
        })?;
        let takes_pair = call.values.len() == 2 && class_name(call.type_of(1)) == "KeyValuePair";
        Some(match (call.name, &call.values[1..]) {
            _ if takes_pair => return None,
            ("get_Count", []) => self.length(this),
            ("get_Keys" | "get_Values", []) => self.view(
                this,
                if call.name == "get_Keys" {
                    Entry::KEY
                } else {
                    Entry::VALUE
                },
            ),
            ("ContainsKey", [key]) => self.find(this, key).is_present.into(),
            ("get_Item", [key]) => {
                let found = self.find(this, key);
                self.throw_if(
                    found.is_present.map(|is_present| !is_present),
                    "Collections.Generic.KeyNotFoundException",
                );
                found.value.unwrap_or_default()
            }
            ("GetValueOrDefault", [key, fallback @ ..]) => self
                .find(this, key)
                .or(fallback.first().unwrap_or(&Value::Null)),
            ("TryGetValue", [key, _]) => {
                let found = self.find(this, key);
                let is_present = found.is_present;
                self.store(&call.arguments[2], found.or(&Value::Null));
                is_present.into()
            }
            ("set_Item", [key, value]) => self.put(this, key, value.clone()),
            ("Add" | "TryAdd", [key, value]) => {
                let is_present = self.find(this, key).is_present;
                if call.name == "Add" {
                    self.throw_if(is_present, "ArgumentException");
                    return Some(self.put(this, key, value.clone()));
                }
                let is_new = is_present.map(|is_present| !is_present);
                self.when(is_new, |machine| {
                    drop(machine.put(this, key, value.clone()))
                });
                is_new.into()
            }
            ("Remove" | "TryRemove", [key, ..]) => {
                if let Some(address) = call.arguments.get(2) {
                    let removed = self.find(this, key).or(&Value::Null);
                    self.store(address, removed);
                }
                let equality = self.key_equality(this);
                self.set_property(this, HAS_HOLES, true.into());
                let has_key = |machine: &mut Self, each: &Value| {
                    machine.are_equal(&part_of(each, Entry::KEY), key, &equality)
                };
                let was_present = self.remove_where(this.id()?, false, has_key);
                self.update_views(this);
                was_present.into()
            }
            ("Clear", []) => {
                self.edit_entries(this.id()?, Vec::clear);
                self.update_views(this);
                Value::Unknown
            }
            _ => return None,
        })
    }

    /// `Keys` or `Values`. A dictionary keeps each up to date, but a concurrent one gives a copy.
    fn view(&mut self, dictionary: &Value, part: &str) -> Value {
        let parts = self.parts_of(dictionary, part);
        let view = self.new_list(parts);
        let object = self
            .state
            .object(dictionary)
            .filter(|object| object.class_name() != "ConcurrentDictionary");
        if let Some(earlier) = object.map(|object| object.fields.get(part).clone()) {
            self.set_property(dictionary, part, earlier.or(&view));
        }
        view
    }

    fn parts_of(&mut self, dictionary: &Value, part: &str) -> Vec<Entry> {
        self.entries(dictionary)
            .into_iter()
            .map(|entry| Entry {
                value: entry.part(part),
                ..entry
            })
            .collect()
    }

    fn update_views(&mut self, dictionary: &Value) {
        for part in [Entry::KEY, Entry::VALUE] {
            let views = self
                .state
                .object(dictionary)
                .map_or(Value::Null, |object| object.fields.get(part).clone());
            for id in views.alternatives().iter().filter_map(Value::id) {
                let parts = self.parts_of(dictionary, part);
                self.edit_entries(id, |entries| *entries = parts);
            }
        }
    }

    pub(super) fn new_dictionary(&mut self, call: &Call<'_>, ty: &Ty) -> Value {
        let dictionary = self.new_object(Role::Dictionary, ty);
        self.set_property(
            &dictionary,
            COMPARER,
            Equality::for_call(call, None).comparer,
        );
        dictionary
    }

    pub(super) fn collect_dictionary(&mut self, call: &Call<'_>) -> Option<Value> {
        let selectors: Vec<&Value> = (1..call.values.len())
            .filter(|at| class_name(call.type_of(*at)) == "Func")
            .map(|at| &call.values[at])
            .collect();
        let dictionary = self.new_dictionary(call, &call.callee.returns);
        for entry in self.entries(call.values.first()?) {
            self.visit(&entry, |machine, item| {
                let mut select =
                    |selector: &Value| machine.invoke(selector, std::slice::from_ref(item));
                let (key, value) = match selectors[..] {
                    [key, value] => (select(key), select(value)),
                    [key] => (select(key), item.clone()),
                    _ => (part_of(item, Entry::KEY), part_of(item, Entry::VALUE)),
                };
                let is_present = machine.find(&dictionary, &key).is_present;
                machine.throw_if(is_present, "ArgumentException");
                machine.put(&dictionary, &key, value)
            });
        }
        Some(dictionary)
    }

    fn key_equality(&self, dictionary: &Value) -> Equality {
        let ty = self
            .state
            .object(dictionary)
            .and_then(|object| object.ty.as_ref()?.arguments().first().cloned());
        Equality {
            ty,
            comparer: self.comparer_of(dictionary),
        }
    }

    /// The value under a key, or null.
    pub(super) fn look_up(&mut self, dictionary: &Value, key: &Value) -> Value {
        self.find(dictionary, key).or(&Value::Null)
    }

    fn find(&mut self, dictionary: &Value, key: &Value) -> Found {
        let equality = self.key_equality(dictionary);
        let (mut is_present, mut values) = (Some(false), Vec::new());
        for entry in dictionary
            .id()
            .map_or_else(Vec::new, |id| self.stored_entries(id))
        {
            let is_match = self.are_equal(&entry.part(Entry::KEY), key, &equality);
            if is_match == Some(false) {
                continue;
            }
            values.push(entry.part(Entry::VALUE));
            is_present = if is_present == Some(true) || (is_match.is_some() && entry.is_certain()) {
                Some(true)
            } else {
                None
            };
        }
        Found {
            is_present,
            value: Value::any_of(values),
        }
    }

    /// Sets the value of a key.
    pub fn put(&mut self, dictionary: &Value, key: &Value, value: Value) -> Value {
        let Some((id, object)) = dictionary.id().zip(self.state.object(dictionary)) else {
            return Value::Unknown;
        };
        let (mut entries, is_racy) = (object.entries.clone(), object.has_racy_entries);
        let equality = self.key_equality(dictionary);
        let mut is_present = Some(false);
        for entry in &mut entries {
            let own_key = entry.part(Entry::KEY);
            match self.are_equal(&own_key, key, &equality) {
                Some(false) => continue,
                Some(true) if !is_racy && is_present != Some(true) => {
                    *entry = Entry::once(pair(own_key, value.clone()));
                    is_present = Some(true);
                }
                _ => {
                    entry.value = pair(own_key, entry.part(Entry::VALUE).or(&value));
                    is_present = is_present.filter(|is_present| *is_present);
                }
            }
        }
        if is_present != Some(true) {
            let presence = if is_present.is_some() {
                Presence::Once
            } else {
                Presence::Perhaps
            };
            entries.push(Entry {
                value: pair(key.clone(), value),
                presence,
            });
        }
        self.edit_entries(id, |old| *old = entries);
        self.update_views(dictionary);
        self.note_key(key, dictionary);
        Value::Unknown
    }
}
