//! What a module remembers of its rows, so that each is decoded once.

use std::rc::Rc;

use super::memo::Memo;
use super::{Callee, FieldReference, Member, Ty};
use crate::metadata::ecma::rows::{AssemblyRef, MethodDef, TypeDef, TypeSpec};
use crate::metadata::ecma::{Id, Primitive, Token};
use crate::metadata::symbols::Body;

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
