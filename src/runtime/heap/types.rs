//! From the runtime's addresses for types, modules and code to their names and their rows in the metadata.

use std::rc::Rc;

use super::access::Heap;
use super::type_name;
use crate::metadata::ecma::rows::{MethodDef, TypeDef};
use crate::metadata::ecma::{Id, Token};
use crate::runtime::clr::{MethodTable, ModuleAddress, ObjectAddress};
use crate::runtime::modules::Module;

/// No type has this many base types. It ends a chain that damage has made circular.
pub const MAX_BASES: usize = 256;

impl Heap {
    /// The type of an object.
    pub(super) fn table_of(&self, object: ObjectAddress) -> Option<MethodTable> {
        MethodTable::from_first_word(self.memory().word(object.0)?).non_null()
    }

    /// A type's name as ClrMD spells it, or its address if the runtime gives no name.
    pub(super) fn type_name(&self, table: MethodTable) -> Rc<str> {
        let find = || match self.sos().type_name(table) {
            Ok(name) if !name.is_empty() => type_name::readable(&name).into(),
            _ => format!("<type {table}>").into(),
        };
        self.type_cache.names.get_or_find(table, find)
    }

    /// The name of an object's type.
    pub(super) fn type_name_of(&self, object: ObjectAddress) -> String {
        let table = self.table_of(object).unwrap_or_default();
        self.type_name(table).to_string()
    }

    /// The type, then its base type, and so on.
    pub(super) fn lineage(&self, table: MethodTable) -> impl Iterator<Item = MethodTable> {
        let base_of = |&derived: &MethodTable| self.sos().type_of(derived).ok()?.base;
        std::iter::successors(Some(table), base_of).take(MAX_BASES)
    }

    /// Our own record of a module, which has its metadata. A module without a file has none.
    pub(super) fn module(&self, address: ModuleAddress) -> Option<Rc<Module>> {
        self.type_cache.modules.get_or_find(address, || {
            let base = self.sos().module_base(address.non_null()?).ok()?;
            if base == 0 {
                return None;
            }
            let modules = self.target().ok()?.modules.all();
            modules
                .into_iter()
                .find(|module| module.raw.base() == Ok(base))
        })
    }

    /// The module and the row that define a type.
    pub(super) fn definition(&self, table: MethodTable) -> Option<(Rc<Module>, Id<TypeDef>)> {
        let data = self.sos().type_of(table).ok()?;
        let module = self.module(data.module)?;
        Some((module, Token::from_value(data.token)?.id()?))
    }

    /// The module and the row of the method that has an instruction at this address.
    pub(super) fn method_at(&self, code: u64) -> Option<(Rc<Module>, Id<MethodDef>)> {
        let data = self.sos().method_at(code).ok()?;
        let module = self.module(data.module)?;
        Some((module, Token::from_value(data.token)?.id()?))
    }

    /// If a type is in the core library, its reflection name without type arguments.
    pub(super) fn core_type_name(&self, table: MethodTable) -> Option<String> {
        let (module, id) = self.definition(table)?;
        let core_library = self.target().ok()?.modules.core_library().ok()?;
        if !Rc::ptr_eq(&module, &core_library) {
            return None;
        }
        let name = module.assembly().ok()?.type_name(id.token()).ok()?;
        Some(name.reflection())
    }
}
