//! Fields: those that a class declares, and those that instructions name.

use std::rc::Rc;

use super::memo::remember;
use super::{Attributes, Class, Generics, Module, Ty};
use crate::metadata::ecma::flags::field::INIT_ONLY;
use crate::metadata::ecma::rows::{Field, MemberRef, TypeDef};
use crate::metadata::ecma::{Id, Token};

/// A field as an instruction names it.
#[derive(Clone, PartialEq)]
pub struct FieldReference {
    pub owner: Ty,
    pub name: Rc<str>,
    /// The field's token in the module that names it.
    pub token: Token,
    /// Whether it is known to be `readonly`.
    pub is_read_only: bool,
}

impl Module {
    /// The field of a Field or MemberRef.
    pub fn field(&self, token: Token, generics: Generics<'_>) -> Option<FieldReference> {
        let read = || self.read_field(token, generics);
        if generics.is_empty() || token.id::<Field>().is_some() {
            remember(&self.memos.fields, token, read)
        } else {
            read()
        }
    }

    fn read_field(&self, token: Token, generics: Generics<'_>) -> Option<FieldReference> {
        let (_, name) = self.read(self.assembly.member(token))?;
        let definition = token.id::<Field>();
        let is_read_only = definition
            .and_then(|id| self.row(id))
            .is_some_and(|row| row.flags & INIT_ONLY != 0);
        let owner = match definition {
            Some(field) => self.type_that_lists(field)?.token(),
            None => self.row(token.id::<MemberRef>()?)?.class,
        };
        Some(FieldReference {
            owner: self.token_type(owner, generics),
            name: name.into(),
            token,
            is_read_only,
        })
    }

    /// The type that declares a field: by binary search, the last whose run of fields does not start after it.
    fn type_that_lists(&self, field: Id<Field>) -> Option<Id<TypeDef>> {
        let mut low = 1;
        let mut high = self.assembly.tables.count::<TypeDef>() + 1;
        while high - low > 1 {
            let middle = low + (high - low) / 2;
            let first_field = self.row(Id::<TypeDef>::new(middle))?.field_list;
            if first_field.row() <= field.row() {
                low = middle;
            } else {
                high = middle;
            }
        }
        Some(Id::new(low))
    }
}

impl Class {
    /// The fields that the class itself declares, static ones included.
    pub(super) fn fields(&self) -> impl Iterator<Item = (Id<Field>, Field)> {
        let ids = self.module.assembly.tables.list::<Field, _>(self.id);
        let ids = self.module.read(ids).unwrap_or_default();
        ids.into_iter()
            .filter_map(|id| Some((id, self.module.row(id)?)))
    }

    /// An enum's members in the order of their declaration: name, value and attributes.
    pub fn constants(&self) -> Vec<(String, i128, Attributes)> {
        let module = &self.module;
        let mut constants = Vec::new();
        for (id, row) in self.fields() {
            let constant = module.read(module.assembly.constant(id.token())).flatten();
            if let Some(value) = constant.and_then(|constant| constant.as_integer()) {
                constants.push((
                    module.string(row.name),
                    value,
                    module.attributes(id.token()),
                ));
            }
        }
        constants
    }

    /// Whether each thread has its own value of the static field of this name.
    pub fn is_thread_static(&self, name: &str) -> bool {
        // The compiler generates many fields, and none of this kind.
        if name.contains('<') || self.ty.simple_name().starts_with('<') {
            return false;
        }
        let field = self
            .fields()
            .find(|(_, row)| self.module.is_name(row.name, name));
        field.is_some_and(|(id, _)| {
            self.module
                .attributes(id.token())
                .has("System.ThreadStatic")
        })
    }
}
