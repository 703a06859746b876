//! The names and fields of the heap's types, by their MethodTables.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::{Heap, type_name};
use crate::metadata::ecma::rows::{self, TypeDef};
use crate::metadata::ecma::{Id, Token};
use crate::metadata::symbols::generated::{self, VariableName};
use crate::runtime::clr::FieldData;
use crate::runtime::modules::Module;

/// An object's fields follow its MethodTable pointer.
pub const FIRST_FIELD: u64 = 8;
const MAX_BASES: usize = 256;

#[derive(Clone)]
pub struct Field {
    /// As it is in the metadata.
    pub name: String,
    pub data: FieldData,
}

/// A field's name in the source: an auto-property's for its backing field.
pub fn written(name: &str) -> &str {
    match generated::variable(name) {
        VariableName::Written(name) | VariableName::Hoisted(name, _) => name,
        _ => name,
    }
}

#[derive(Default)]
pub struct Types {
    names: RefCell<HashMap<u64, Rc<str>>>,
    fields: RefCell<HashMap<u64, Rc<[Field]>>>,
    modules: RefCell<HashMap<u64, Option<Rc<Module>>>>,
}

fn remembered<T: Clone>(known: &RefCell<HashMap<u64, T>>, key: u64, find: impl FnOnce() -> T) -> T {
    let found = known.borrow().get(&key).cloned();
    found.unwrap_or_else(|| {
        let found = find();
        known.borrow_mut().entry(key).or_insert(found).clone()
    })
}

impl Heap {
    /// The MethodTable of an object.
    pub(super) fn table_of(&self, object: u64) -> Option<u64> {
        self.memory()
            .word(object)
            .map(|table| table & !7)
            .filter(|&table| table != 0)
    }

    pub(super) fn type_name(&self, table: u64) -> Rc<str> {
        remembered(&self.types.names, table, || {
            let name = self
                .sos()
                .type_name(table)
                .ok()
                .filter(|name| !name.is_empty());
            name.map_or_else(
                || format!("<type {table:#x}>"),
                |name| type_name::readable(&name),
            )
            .into()
        })
    }

    pub(super) fn type_name_of(&self, object: u64) -> String {
        self.type_name(self.table_of(object).unwrap_or(0))
            .to_string()
    }

    /// The type, its base, and so on.
    pub(super) fn lineage(&self, table: u64) -> impl Iterator<Item = u64> {
        let base =
            |&derived: &u64| Some(self.sos().type_of(derived).ok()?.base).filter(|&base| base != 0);
        std::iter::successors(Some(table), base).take(MAX_BASES)
    }

    /// From the runtime's address for a module.
    pub(super) fn module(&self, address: u64) -> Option<Rc<Module>> {
        remembered(&self.types.modules, address, || {
            let base = self
                .sos()
                .module_base(address)
                .ok()
                .filter(|&base| base != 0)?;
            self.target()
                .ok()?
                .modules
                .all()
                .into_iter()
                .find(|module| module.raw.base() == Ok(base))
        })
    }

    pub(super) fn definition(&self, table: u64) -> Option<(Rc<Module>, Id<TypeDef>)> {
        let data = self.sos().type_of(table).ok()?;
        self.module(data.module)
            .zip(Token::from_value(data.token)?.id())
    }

    pub(super) fn field_name(&self, table: u64, token: u32) -> Option<String> {
        let module = self.definition(table)?.0;
        let tables = &module.assembly().ok()?.tables;
        let row: rows::Field = tables.get(Token::from_value(token)?.id()?).ok()?;
        Some(tables.string(row.name).ok()?.into_owned())
    }

    /// The instance fields, inherited ones too.
    pub(super) fn fields(&self, table: u64) -> Rc<[Field]> {
        remembered(&self.types.fields, table, || {
            let declared = |owner: u64| {
                let own = self
                    .omissions
                    .or_empty("the fields of a type", self.sos().fields(owner))
                    .into_iter()
                    .filter(|data| !data.is_static);
                own.map(move |data| Field {
                    name: self.field_name(owner, data.token).unwrap_or_default(),
                    data,
                })
            };
            self.lineage(table).flat_map(declared).collect()
        })
    }

    /// Follows names that are joined by dots through structs. The offset counts from the type's first field.
    pub(super) fn field(&self, table: u64, path: &str) -> Option<FieldData> {
        let (name, rest) = path
            .split_once('.')
            .map_or((path, None), |(name, rest)| (name, Some(rest)));
        let outer = self
            .fields(table)
            .iter()
            .find(|field| field.name == name)?
            .data
            .clone();
        let Some(rest) = rest else { return Some(outer) };
        let inner = self
            .field(outer.table, rest)
            .filter(|_| outer.is_struct())?;
        Some(FieldData {
            offset: outer.offset + inner.offset,
            ..inner
        })
    }

    /// From the start of an object.
    pub(super) fn offset(&self, table: u64, path: &str) -> Option<u64> {
        self.field(table, path)
            .map(|field| FIRST_FIELD + u64::from(field.offset))
    }

    /// What a reference at this place points to.
    pub(super) fn reference_at(&self, address: u64) -> Option<u64> {
        self.memory().word(address).filter(|&target| target != 0)
    }

    pub(super) fn follow(&self, object: u64, path: &str) -> Option<u64> {
        self.reference_at(object + self.offset(self.table_of(object)?, path)?)
    }

    pub(super) fn number(&self, object: u64, path: &str) -> Option<u32> {
        self.memory()
            .half_word(object + self.offset(self.table_of(object)?, path)?)
    }
}
