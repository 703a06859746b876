//! Finds a field by its offset, where ICorDebug cannot.
//!
//! Precompiled code can use a field of a generic struct's type without the runtime ever loading that type in full.
//! ICorDebug then gives no value for the field, although the data access library knows where it lies.

use anyhow::{Context, Result, ensure};

use super::location::{Location, scalar_size};
use super::types::Type;
use crate::metadata::ecma::Id;
use crate::metadata::ecma::rows::Field;
use crate::runtime::clr::MethodTable;

/// The size of a reference, and of the pointer to its type with which an object starts.
const WORD: u64 = 8;

impl Type {
    /// The location of one of this type's instance fields, in the object or the struct at an address.
    pub(super) fn field_at(&self, holder: u64, field: Id<Field>) -> Result<Location> {
        ensure!(
            holder != 0,
            "it is in a register; a Debug build keeps it in memory"
        );
        let header = if self.is_value_type() { 0 } else { WORD };
        Ok(Location::Memory {
            ty: self.type_of_field(field)?,
            address: holder + header + self.offset_of(field)?,
        })
    }

    fn offset_of(&self, field: Id<Field>) -> Result<u64> {
        let table = match (self.raw.method_table()?, self.nullable_argument()) {
            (Some(table), _) => table,
            (None, Some(content)) => {
                let is_flag = self
                    .instance_field("hasValue")
                    .is_some_and(|flag| flag.id == field);
                return if is_flag { Ok(0) } else { content.alignment() };
            }
            (None, None) => self.table_of_definition()?,
        };
        let fields = self.target.sos()?.fields(table)?;
        let found = fields
            .iter()
            .find(|each| each.token == field.token().value());
        Ok(found
            .context("the runtime does not know the field")?
            .offset
            .into())
    }

    /// The record of a generic type's definition, which has the layout that it has with any references as arguments.
    fn table_of_definition(&self) -> Result<MethodTable> {
        let has_shared_layout = !self.arguments().iter().any(|each| each.is_value_type());
        let definition = self.definition.as_ref().filter(|_| has_shared_layout);
        let definition = definition.context("the program has not used this type yet")?;
        let sos = self.target.sos()?;
        let base = definition.module.raw.base()?;
        let mut modules = sos.modules()?.into_iter();
        let module = modules.find(|module| sos.module_base(*module) == Ok(base));
        let module = module.context("the runtime does not know the module")?;
        Ok(sos.loaded_type(module, definition.id.token().value())?)
    }

    /// The alignment of a primitive, or of a struct that holds a reference.
    fn alignment(&self) -> Result<u64> {
        if let Some(size) = scalar_size(self) {
            return Ok(WORD.min(size as u64));
        }
        let sos = self.target.sos()?;
        let has_references = self
            .raw
            .method_table()?
            .is_some_and(|table| sos.has_references(table));
        ensure!(has_references, "the program has not used this type yet");
        Ok(WORD)
    }
}
