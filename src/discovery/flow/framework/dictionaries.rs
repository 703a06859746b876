//! Dictionaries, and their key-value pairs.

use super::call::{Call, DONE};
use super::collections::{COMPARER, HAS_HOLES};
use super::equality::Equality;
use super::lists::Removal;
use crate::discovery::flow::domain::{
    Entry, Object, Presence, Role, Value, false_or_undecided, negated,
};
use crate::discovery::flow::interpreter::{Machine, part_of};
use crate::discovery::reflection::Ty;

/// A `KeyValuePair`.
pub fn pair(key: Value, value: Value) -> Value {
    Value::structure([(Entry::KEY, key), (Entry::VALUE, value)])
}

/// What a dictionary holds under a key.
struct Lookup {
    is_present: Option<bool>,
    /// `None` if the dictionary surely lacks the key.
    value: Option<Value>,
}

impl Lookup {
    /// The value that was found, or the fallback on the paths where the key is absent.
    fn value_or(self, fallback: &Value) -> Value {
        match self.value {
            Some(value) if self.is_present == Some(true) => value,
            Some(value) => value.join(fallback),
            None => fallback.clone(),
        }
    }
}

impl Machine<'_> {
    /// Models dictionaries and `KeyValuePair`.
    pub(super) fn dictionary_call(&mut self, call: &Call<'_>) -> Option<Value> {
        if !call.is_in_system() {
            return None;
        }
        match (call.class, call.name, &call.values[..]) {
            ("KeyValuePair", ".ctor" | "Create", [key, value]) => {
                Some(pair(key.clone(), value.clone()))
            }
            ("KeyValuePair", "get_Key", [this]) => Some(part_of(this, Entry::KEY)),
            ("KeyValuePair", "get_Value", [this]) => Some(part_of(this, Entry::VALUE)),
            ("KeyValuePair", "Deconstruct", [this, ..]) => {
                self.store(&call.arguments[1], part_of(this, Entry::KEY));
                self.store(&call.arguments[2], part_of(this, Entry::VALUE));
                DONE
            }
            ("Dictionary" | "ConcurrentDictionary", ".ctor", _) => {
                Some(self.construct_dictionary(call))
            }
            (_, _, [this, ..]) if call.callee.has_this || call.class == "CollectionExtensions" => {
                let object = self.state.object(this)?;
                let is_mutable_dictionary = object.role == Role::Dictionary
                    && !object.class_name().starts_with("Immutable");
                let takes_pair = call.values.len() == 2 && call.class_of(1) == "KeyValuePair";
                if !is_mutable_dictionary || takes_pair {
                    return None;
                }
                self.call_on_dictionary(call, this)
            }
            _ => None,
        }
    }

    /// Makes a dictionary with the pairs that the constructor is given, if it is given any.
    fn construct_dictionary(&mut self, call: &Call<'_>) -> Value {
        let dictionary = self.new_dictionary(call, &call.callee.owner);
        if let Some(source) = call
            .argument_of("IEnumerable")
            .or(call.argument_of("IDictionary"))
        {
            for entry in self.entries(source) {
                self.for_entry(&entry, |machine, each| {
                    machine.put(
                        &dictionary,
                        &part_of(each, Entry::KEY),
                        part_of(each, Entry::VALUE),
                    );
                });
            }
        }
        dictionary
    }

    /// Models the methods of one dictionary that can be changed.
    fn call_on_dictionary(&mut self, call: &Call<'_>, this: &Value) -> Option<Value> {
        Some(match (call.name, &call.values[1..]) {
            ("get_Count", []) => self.length(this),
            ("get_Keys", []) => self.view(this, Entry::KEY),
            ("get_Values", []) => self.view(this, Entry::VALUE),
            ("ContainsKey", [key]) => self.find(this, key).is_present.into(),
            ("get_Item", [key]) => {
                let found = self.find(this, key);
                self.throw_unless(found.is_present, "Collections.Generic.KeyNotFoundException");
                found.value.unwrap_or_default()
            }
            ("GetValueOrDefault", [key, ..]) => {
                self.find(this, key).value_or(call.value_or_null(2))
            }
            ("TryGetValue", [key, _]) => {
                let found = self.find(this, key);
                let is_present = found.is_present;
                self.store(&call.arguments[2], found.value_or(&Value::Null));
                is_present.into()
            }
            ("set_Item", [key, value]) => {
                self.put(this, key, value.clone());
                return DONE;
            }
            ("Add", [key, value]) => {
                self.add_new_key(this, key, value.clone());
                return DONE;
            }
            ("TryAdd", [key, value]) => {
                let is_new = negated(self.find(this, key).is_present);
                self.when(is_new, |machine| machine.put(this, key, value.clone()));
                is_new.into()
            }
            ("Remove" | "TryRemove", [key, ..]) => {
                if let Some(address) = call.arguments.get(2) {
                    let removed = self.look_up(this, key);
                    self.store(address, removed);
                }
                self.remove_key(this, key).into()
            }
            ("Clear", []) => {
                self.edit_entries(this.id()?, Vec::clear);
                self.update_views(this);
                return DONE;
            }
            _ => return None,
        })
    }

    /// Does what `Add` does, which throws if the key is taken.
    fn add_new_key(&mut self, dictionary: &Value, key: &Value, value: Value) {
        let is_present = self.find(dictionary, key).is_present;
        self.throw_if(is_present, "ArgumentException");
        self.put(dictionary, key, value);
    }

    /// Takes a key out, and returns whether it was there.
    fn remove_key(&mut self, dictionary: &Value, key: &Value) -> Option<bool> {
        let equality = self.key_equality(dictionary);
        self.set_property(dictionary, HAS_HOLES, true.into());
        let was_present = self.remove_where(dictionary.id()?, Removal::All, |machine, each| {
            machine.are_equal(&part_of(each, Entry::KEY), key, &equality)
        });
        self.update_views(dictionary);
        was_present
    }

    /// What `Keys` or `Values` gives. A dictionary keeps each such view up to date, but a concurrent one gives a copy.
    fn view(&mut self, dictionary: &Value, part: &str) -> Value {
        let parts = self.parts_of(dictionary, part);
        let view = self.new_list(parts);
        if !self.state.has_class(dictionary, "ConcurrentDictionary")
            && let Some(earlier) = self.state.stored_field(dictionary, part)
        {
            self.set_property(dictionary, part, earlier.join(&view));
        }
        view
    }

    /// The keys or the values of a dictionary.
    fn parts_of(&mut self, dictionary: &Value, part: &str) -> Vec<Entry> {
        self.entries(dictionary)
            .into_iter()
            .map(|entry| Entry {
                value: entry.part(part),
                ..entry
            })
            .collect()
    }

    /// Refills the views of a dictionary that has changed. It keeps them in the fields `Key` and `Value`.
    fn update_views(&mut self, dictionary: &Value) {
        for part in [Entry::KEY, Entry::VALUE] {
            let views = self
                .state
                .stored_field(dictionary, part)
                .unwrap_or(Value::Null);
            for id in views.alternatives().iter().filter_map(Value::id) {
                let parts = self.parts_of(dictionary, part);
                self.edit_entries(id, |entries| *entries = parts);
            }
        }
    }

    /// An empty dictionary with the comparer that the call is given.
    pub(super) fn new_dictionary(&mut self, call: &Call<'_>, ty: &Ty) -> Value {
        let dictionary = self.new_object(Role::Dictionary, ty);
        self.set_property(
            &dictionary,
            COMPARER,
            Equality::for_call(call, None).comparer,
        );
        dictionary
    }

    /// Models `ToDictionary`, which takes a selector for the key, for both parts, or for neither.
    pub(super) fn collect_dictionary(&mut self, call: &Call<'_>) -> Option<Value> {
        let selectors: Vec<&Value> = (1..call.values.len())
            .filter(|position| call.class_of(*position) == "Func")
            .map(|position| &call.values[position])
            .collect();
        let dictionary = self.new_dictionary(call, &call.callee.returns);
        for entry in self.entries(call.values.first()?) {
            self.for_entry(&entry, |machine, item| {
                let key = match selectors[..] {
                    [key] | [key, _] => machine.invoke_with(key, item),
                    _ => part_of(item, Entry::KEY),
                };
                let value = match selectors[..] {
                    [_, value] => machine.invoke_with(value, item),
                    [_] => item.clone(),
                    _ => part_of(item, Entry::VALUE),
                };
                machine.add_new_key(&dictionary, &key, value);
            });
        }
        Some(dictionary)
    }

    /// How a dictionary compares its keys.
    fn key_equality(&self, dictionary: &Value) -> Equality {
        let key_type = self
            .state
            .object(dictionary)
            .and_then(Object::first_type_argument);
        Equality {
            ty: key_type.cloned(),
            comparer: self.comparer_of(dictionary),
        }
    }

    /// The value under a key, or null.
    pub(super) fn look_up(&mut self, dictionary: &Value, key: &Value) -> Value {
        self.find(dictionary, key).value_or(&Value::Null)
    }

    /// Compares a key with that of each entry.
    fn find(&mut self, dictionary: &Value, key: &Value) -> Lookup {
        let equality = self.key_equality(dictionary);
        let entries = dictionary
            .id()
            .map_or_else(Vec::new, |id| self.stored_entries(id));
        let mut is_certain = false;
        let mut values = Vec::new();
        for entry in entries {
            let is_match = self.are_equal(&entry.part(Entry::KEY), key, &equality);
            if is_match != Some(false) {
                values.push(entry.part(Entry::VALUE));
                is_certain |= is_match == Some(true) && entry.is_certain();
            }
        }
        Lookup {
            is_present: if is_certain {
                Some(true)
            } else {
                false_or_undecided(values.is_empty())
            },
            value: Value::any_of(values),
        }
    }

    /// Sets the value of a key. An entry whose key may or may not be this one may keep its old value.
    pub fn put(&mut self, dictionary: &Value, key: &Value, value: Value) {
        let Some((id, object)) = dictionary.id().zip(self.state.object(dictionary)) else {
            return;
        };
        let mut entries = object.entries.clone();
        let is_racy = object.has_racy_entries;
        let equality = self.key_equality(dictionary);
        let mut has_replaced = false;
        let mut may_have_replaced = false;
        for entry in &mut entries {
            let own_key = entry.part(Entry::KEY);
            match self.are_equal(&own_key, key, &equality) {
                Some(false) => {}
                Some(true) if !is_racy && !has_replaced => {
                    *entry = Entry::once(pair(own_key, value.clone()));
                    has_replaced = true;
                }
                _ => {
                    entry.value = pair(own_key, entry.part(Entry::VALUE).join(&value));
                    may_have_replaced = true;
                }
            }
        }
        if !has_replaced {
            entries.push(Entry {
                value: pair(key.clone(), value),
                presence: if may_have_replaced {
                    Presence::Perhaps
                } else {
                    Presence::Once
                },
            });
        }
        self.edit_entries(id, |old| *old = entries);
        self.update_views(dictionary);
        self.note_key(key, dictionary);
    }
}
