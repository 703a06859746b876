//! What a module remembers of its rows, so that each is decoded once.

use std::cell::RefCell;
use std::hash::Hash;
use std::rc::Rc;

use foldhash::HashMap;

use super::{Callee, FieldReference, Member, Ty};
use crate::metadata::ecma::rows::{AssemblyRef, MethodDef, TypeDef, TypeSpec};
use crate::metadata::ecma::{Id, Primitive, Token};
use crate::metadata::symbols::Body;

pub(super) type Memo<Key, Value> = RefCell<HashMap<Key, Value>>;

/// Nothing here depends on type arguments.
#[derive(Default)]
pub(super) struct Memos {
    pub assembly_names: Memo<Id<AssemblyRef>, Rc<str>>,
    pub named_types: Memo<Token, Ty>,
    pub specified_types: Memo<Id<TypeSpec>, Ty>,
    pub primitives: Memo<Primitive, Ty>,
    pub bodies: Memo<Id<MethodDef>, Body>,
    pub fields: Memo<Token, Option<FieldReference>>,
    pub callees: Memo<Token, Option<Rc<Callee>>>,
    pub members: Memo<Id<TypeDef>, Vec<Member>>,
}

impl Memos {
    /// Forgets what refers to modules, which would otherwise keep one another alive.
    pub fn release_modules(&self) {
        self.callees.take();
        self.members.take();
    }
}

/// The key's value, which `find` provides the first time. `find` may use the same memo.
pub(super) fn remember<Key: Eq + Hash, Value: Clone>(
    memo: &Memo<Key, Value>,
    key: Key,
    find: impl FnOnce() -> Value,
) -> Value {
    if let Some(known) = memo.borrow().get(&key) {
        return known.clone();
    }
    let found = find();
    memo.borrow_mut().insert(key, found.clone());
    found
}
