//! Loaded types, their fields and their statics.

use super::interfaces::{Sos, Sos6, Sos14};
use super::lists::counted_text;
use crate::metadata::ecma::ElementType;
use crate::runtime::clr::com::{Cast, Error, Result};
use crate::runtime::clr::{MethodTable, ModuleAddress, ObjectAddress, ThreadAddress};

/// The types that a walk of the heap treats specially.
pub struct SpecialTypes {
    pub string: MethodTable,
    /// The collector fills the gaps between objects with objects of this type.
    pub free_space: MethodTable,
}

/// Where a type is defined, and what it derives from.
pub struct TypeData {
    pub module: ModuleAddress,
    /// The token of its TypeDef.
    pub token: u32,
    pub base: Option<MethodTable>,
}

/// A field, as the runtime has laid it out.
#[derive(Clone)]
pub struct FieldData {
    pub token: u32,
    pub element_type: ElementType,
    /// The field's type, or null if that is not loaded.
    pub table: MethodTable,
    /// This counts from an instance's first field, or from the start of the type's statics.
    pub offset: u32,
    pub is_static: bool,
    pub is_per_thread: bool,
}

impl FieldData {
    pub fn is_struct(&self) -> bool {
        self.element_type == ElementType::VALUETYPE
    }

    pub fn is_reference(&self) -> bool {
        // The runtime gives every kind of reference this element type.
        self.element_type == ElementType::CLASS
    }
}

impl Sos {
    pub fn special_types(&self) -> Result<SpecialTypes> {
        let globals = self.globals_record()?;
        Ok(SpecialTypes {
            string: globals.string,
            free_space: globals.free_space,
        })
    }

    /// The number of bytes that an instance takes on the heap, which for a struct is the size of its box.
    pub fn instance_size(&self, table: MethodTable) -> Result<u32> {
        Ok(self.type_record(table)?.base_size)
    }

    /// Describes a type. It fails if the address is not a MethodTable's.
    pub fn type_of(&self, table: MethodTable) -> Result<TypeData> {
        let record = self.type_record(table)?;
        Ok(TypeData {
            module: record.module,
            token: record.token,
            base: record.base.non_null(),
        })
    }

    /// The MethodTable of a TypeDef. It fails if the program has not loaded the type.
    pub fn loaded_type(&self, module: ModuleAddress, token: u32) -> Result<MethodTable> {
        let table = MethodTable(self.address_of_token(module, token)?);
        table.non_null().ok_or(Error::NOTHING)
    }

    /// A type's name as reflection spells it, with the assembly of each type argument.
    pub fn type_name(&self, table: MethodTable) -> Result<String> {
        // SAFETY: `counted` passes a buffer with the stated room.
        counted_text(|room, to| unsafe { self.type_name_units(table, room, to) })
    }

    /// For a type that can be unloaded, the GC handle of its loader, which the type's instances keep alive.
    pub fn loader_handle(&self, table: MethodTable) -> Option<u64> {
        let record = self.to::<Sos6>().ok()?.collectible_record(table).ok()?;
        (record.is_collectible != 0).then_some(record.loader_handle)
    }

    /// Whether an instance of the type has any field that is a reference.
    pub fn has_references(&self, table: MethodTable) -> bool {
        self.type_record(table)
            .is_ok_and(|record| record.has_references != 0)
    }

    /// The type of an array's elements, if they are structs.
    pub fn struct_element(&self, array: ObjectAddress) -> Option<MethodTable> {
        let record = self.object_record(array).ok()?;
        (record.element_type == ElementType::VALUETYPE).then_some(record.element_table)
    }

    pub fn has_statics(&self, table: MethodTable) -> bool {
        self.type_fields_record(table)
            .is_ok_and(|record| record.static_count != 0)
    }

    /// The instance fields and the static fields that a type itself declares.
    pub fn fields(&self, table: MethodTable) -> Result<Vec<FieldData>> {
        let own = self.type_fields_record(table)?;
        let inherited_count = match self.type_of(table)?.base {
            Some(base) => self.type_fields_record(base)?.instance_count,
            None => 0,
        };
        let instance_count = own.instance_count.saturating_sub(inherited_count);
        let mut fields = Vec::new();
        let mut address = own.first_field;
        for _ in 0..u32::from(instance_count) + u32::from(own.static_count) {
            let record = self.field_record(address)?;
            fields.push(FieldData {
                token: record.token,
                element_type: record.element_type,
                table: record.type_table,
                offset: record.offset,
                is_static: record.is_static != 0,
                is_per_thread: record.is_thread_static != 0,
            });
            address = record.next_field;
        }
        Ok(fields)
    }

    /// The token of the field that the runtime's record at this address describes.
    pub fn field_token(&self, field: u64) -> Result<u32> {
        Ok(self.field_record(field)?.token)
    }

    /// Where the references among a type's statics start. With a thread, these are that thread's thread-statics.
    pub fn reference_statics(
        &self,
        table: MethodTable,
        thread: Option<ThreadAddress>,
    ) -> Result<u64> {
        let start = match self.to::<Sos14>() {
            Ok(sos) => sos.reference_statics_of_type(table, thread)?,
            Err(_) => self.reference_statics_of_module(table, thread)?,
        };
        if start == 0 {
            return Err(Error::NOTHING);
        }
        Ok(start)
    }

    /// The start of the statics in .NET 8, where the types of a module share one block.
    fn reference_statics_of_module(
        &self,
        table: MethodTable,
        thread: Option<ThreadAddress>,
    ) -> Result<u64> {
        let record = self.type_record(table)?;
        // The statics of a generic type lie elsewhere, and the library does not say where.
        if record.has_dynamic_statics != 0 {
            return Err(Error::NOTHING);
        }
        let statics = match thread {
            None => self.module_statics_record(record.module)?,
            Some(thread) => {
                let module_index = self.module_record(record.module)?.index as u32;
                self.module_thread_statics_record(thread, module_index)?
            }
        };
        Ok(statics.reference_statics)
    }
}

impl Sos14 {
    /// The start of the statics from .NET 9, where each type has its own block.
    fn reference_statics_of_type(
        &self,
        table: MethodTable,
        thread: Option<ThreadAddress>,
    ) -> Result<u64> {
        let mut primitive_statics = 0;
        // SAFETY: the pointer is to a local.
        unsafe {
            match thread {
                None => self.statics(table, &raw mut primitive_statics),
                Some(thread) => self.thread_statics(table, thread, &raw mut primitive_statics),
            }
        }
    }
}
