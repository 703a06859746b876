//! Finds a field by its offset, where ICorDebug cannot.
//!
//! Precompiled code can use a field of a generic struct's type without the runtime ever loading that type in full.
//! ICorDebug then gives no value for the field, although the data access library knows where it lies.

use anyhow::{Context, Result, bail, ensure};

use super::definition::Definition;
use super::location::{Location, scalar_size};
use super::types::Type;
use crate::metadata::ecma::Id;
use crate::metadata::ecma::flags::type_def::SEQUENTIAL_LAYOUT;
use crate::metadata::ecma::rows::{ClassLayout, Field};

/// The size of a reference, and of the pointer to its type with which an object starts.
const WORD: u64 = 8;
const NOT_LOADED: &str = "the program has not used this type yet";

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

    /// The location of one of this struct's instance fields, in a copy of the struct's bytes.
    pub(super) fn field_in_bytes(&self, bytes: &[u8], field: Id<Field>) -> Result<Location> {
        let ty = self.type_of_field(field)?;
        let rest = bytes.get(self.offset_of(field)? as usize..);
        let rest = rest.context("the field lies outside its struct")?;
        let size = scalar_size(&ty).unwrap_or(rest.len());
        Ok(Location::Computed {
            bytes: rest.iter().copied().take(size).collect(),
            ty,
        })
    }

    /// The offset of one of this type's instance fields from the first of them.
    pub(super) fn offset_of(&self, field: Id<Field>) -> Result<u64> {
        let table = match (self.raw.method_table()?, self.nullable_argument()) {
            (Some(table), _) => table,
            (None, Some(content)) => {
                let is_flag = self
                    .instance_field("hasValue")
                    .is_some_and(|flag| flag.id == field);
                return if is_flag { Ok(0) } else { content.alignment() };
            }
            (None, None) => return self.sequential_offset(field),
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

    /// The offset of a field in a struct that has only primitives and padding, laid out in their order.
    fn sequential_offset(&self, wanted: Id<Field>) -> Result<u64> {
        let Definition { assembly, id, .. } = self.definition.as_ref().context(NOT_LOADED)?;
        let is_sequential = assembly.tables.get(*id)?.flags & SEQUENTIAL_LAYOUT != 0;
        ensure!(is_sequential && self.declared_size()?.is_none(), NOT_LOADED);
        let mut end: u64 = 0;
        let mut found = None;
        // Every field must be looked at, since a single reference would let the runtime reorder them all.
        for field in self.instance_fields() {
            let ty = self.type_of_field(field.id)?;
            let (size, alignment) = match scalar_size(&ty) {
                Some(size) => (size as u64, ty.alignment()?),
                None if ty.is_value_type() && ty.instance_fields().next().is_none() => {
                    (ty.declared_size()?.unwrap_or(0).max(1), 1)
                }
                None => bail!(NOT_LOADED),
            };
            let offset = end.next_multiple_of(alignment);
            if field.id == wanted {
                found = Some(offset);
            }
            end = offset + size;
        }
        found.context(NOT_LOADED)
    }

    /// The size that the type's `StructLayout` states, if that has a size or a packing.
    pub(super) fn declared_size(&self) -> Result<Option<u64>> {
        let Definition { assembly, id, .. } = self.definition.as_ref().context(NOT_LOADED)?;
        let rows = assembly.tables.rows_of::<ClassLayout>(id.token())?;
        Ok(rows.first().map(|(_, layout)| layout.class_size.into()))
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
        ensure!(has_references, NOT_LOADED);
        Ok(WORD)
    }
}
