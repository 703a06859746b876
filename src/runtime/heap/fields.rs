//! Finds the fields of the heap's types, and reads them straight from memory.

use std::rc::Rc;

use anyhow::{Context, Result};

use super::access::Heap;
use super::known_fields::KnownField;
use super::type_cache::Field;
use super::walk::FIRST_FIELD;
use crate::metadata::ecma::{Token, rows};
use crate::metadata::symbols::generated::{self, VariableName};
use crate::runtime::clr::{FieldData, MethodTable, ObjectAddress};

const UNREADABLE: &str = "an object is not in the memory";

/// The name that the source has for a field. For the backing field of an auto-property, that is the property's.
pub fn source_name(metadata_name: &str) -> &str {
    match generated::variable(metadata_name) {
        VariableName::Written(name) | VariableName::Hoisted(name, _) => name,
        _ => metadata_name,
    }
}

impl Heap {
    /// The name in the metadata of a field that the type `owner` declares.
    pub(super) fn field_name(&self, owner: MethodTable, token: u32) -> Option<String> {
        let (module, _) = self.definition(owner)?;
        let tables = &module.assembly().ok()?.tables;
        let row: rows::Field = tables.get(Token::from_value(token)?.id()?).ok()?;
        Some(tables.string(row.name).ok()?.into_owned())
    }

    /// A type's instance fields: its own, and then those that it inherits.
    pub(super) fn fields(&self, table: MethodTable) -> Rc<[Field]> {
        self.type_cache.fields.get_or_find(table, || {
            let lineage = self.lineage(table);
            lineage.flat_map(|owner| self.own_fields(owner)).collect()
        })
    }

    fn own_fields(&self, owner: MethodTable) -> Vec<Field> {
        let declared = self.sos().fields(owner);
        let mut declared = self.omissions.or_empty("the fields of a type", declared);
        declared.retain(|data| !data.is_static);
        if declared.is_empty() {
            return Vec::new();
        }
        let core_owner_name = self.core_type_name(owner).map(Rc::from);
        let to_field = |data: FieldData| Field {
            name: self.field_name(owner, data.token).unwrap_or_default(),
            data,
            owner,
            core_owner_name: core_owner_name.clone(),
        };
        declared.into_iter().map(to_field).collect()
    }

    /// Finds a field of a type. Its offset counts from the type's first field.
    pub(super) fn field(&self, table: MethodTable, known: KnownField) -> Option<FieldData> {
        let fields = self.fields(table);
        let field = fields.iter().find(|field| known.is(field, table))?;
        Some(field.data.clone())
    }

    /// Follows a path of fields through the structs inside the field `outer`. The offset of the last field
    /// counts from the same place as that of `outer`.
    pub(super) fn nested_field(&self, outer: FieldData, path: &[KnownField]) -> Option<FieldData> {
        let mut field = outer;
        for &known in path {
            if !field.is_struct() {
                return None;
            }
            let inner = self.field(field.table, known)?;
            field = FieldData {
                offset: field.offset + inner.offset,
                ..inner
            };
        }
        Some(field)
    }

    /// The offset of a field from the address of an object of this type.
    pub(super) fn field_offset(&self, table: MethodTable, known: KnownField) -> Option<u64> {
        Some(FIRST_FIELD + u64::from(self.field(table, known)?.offset))
    }

    /// Reads a field that is a reference. It gives `None` for null, and if the object has no such field.
    pub(super) fn reference_field(
        &self,
        object: ObjectAddress,
        known: KnownField,
    ) -> Option<ObjectAddress> {
        let offset = self.field_offset(self.table_of(object)?, known)?;
        self.reference_at(object.at(offset))
    }

    /// Reads a field of 32 bits.
    pub(super) fn number_field(&self, object: ObjectAddress, known: KnownField) -> Option<u32> {
        let offset = self.field_offset(self.table_of(object)?, known)?;
        self.memory().read_u32(object.at(offset))
    }

    /// The offset of a field that an answer cannot do without.
    pub(super) fn required_offset(&self, table: MethodTable, known: KnownField) -> Result<u64> {
        self.field_offset(table, known).with_context(|| {
            let type_name = self.type_name(table);
            format!("this runtime's {type_name} has no field {}", known.name)
        })
    }

    /// Reads a reference, which may be null. It fails if the object has no such field.
    pub(super) fn required_reference(
        &self,
        object: ObjectAddress,
        known: KnownField,
    ) -> Result<Option<ObjectAddress>> {
        Ok(self.reference_at(self.required_location(object, known)?))
    }

    /// Reads 32 bits. It fails if the object has no such field.
    pub(super) fn required_number(&self, object: ObjectAddress, known: KnownField) -> Result<u32> {
        let location = self.required_location(object, known)?;
        self.memory().read_u32(location).context(UNREADABLE)
    }

    /// Reads a `bool`. It fails if the object has no such field.
    pub(super) fn required_flag(&self, object: ObjectAddress, known: KnownField) -> Result<bool> {
        let location = self.required_location(object, known)?;
        Ok(self.memory().bytes(location, 1).context(UNREADABLE)? != [0])
    }

    fn required_location(&self, object: ObjectAddress, known: KnownField) -> Result<u64> {
        let table = self.table_of(object).context(UNREADABLE)?;
        Ok(object.at(self.required_offset(table, known)?))
    }
}
