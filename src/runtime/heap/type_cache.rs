//! What has been learnt about the heap's types and modules so far.

use std::cell::RefCell;
use std::hash::Hash;
use std::rc::Rc;

use foldhash::HashMap;

use crate::runtime::clr::{FieldData, MethodTable, ModuleAddress};
use crate::runtime::modules::Module;

#[derive(Default)]
pub struct TypeCache {
    pub names: Memo<MethodTable, Rc<str>>,
    pub fields: Memo<MethodTable, Rc<[Field]>>,
    pub modules: Memo<ModuleAddress, Option<Rc<Module>>>,
}

/// An instance field of a type.
pub struct Field {
    /// Its name in the metadata.
    pub name: String,
    pub data: FieldData,
    /// The type that declares it.
    pub owner: MethodTable,
    /// If that type is in the core library, its reflection name without type arguments.
    pub core_owner_name: Option<Rc<str>>,
}

/// The results of a look-up, by its key.
pub struct Memo<Key, Value>(RefCell<HashMap<Key, Value>>);

impl<Key, Value> Default for Memo<Key, Value> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<Key: Eq + Hash, Value: Clone> Memo<Key, Value> {
    /// Gives the key's value, which `find` provides the first time.
    pub fn get_or_find(&self, key: Key, find: impl FnOnce() -> Value) -> Value {
        if let Some(known) = self.0.borrow().get(&key) {
            return known.clone();
        }
        let found = find();
        self.0.borrow_mut().insert(key, found.clone());
        found
    }
}
