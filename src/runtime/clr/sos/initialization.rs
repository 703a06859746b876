//! Reads the runtime's own record of whether a class has been initialised.
//!
//! ICorDebug does not tell. From .NET 9 the data access library does, and for .NET 8 the record is read here.

use super::interfaces::{Sos, Sos14};
use crate::metadata::ecma::Token;
use crate::runtime::clr::com::{Cast, Error, Result};
use crate::runtime::clr::{MethodTable, ModuleAddress, Process};

/// The bits of the record, which are the same in every version.
const INITIALIZED: u32 = 1;
const FAILED: u32 = 2;
const WORD: u64 = 8;

/// How far a class's static constructor has come.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ClassState {
    /// The constructor has not started, or is running.
    Pending,
    Initialized,
    /// The constructor has thrown an exception.
    Failed,
}

impl Sos {
    /// The state of a class that has a static constructor. For any other class the record says nothing.
    pub fn class_state(&self, process: &Process, table: MethodTable) -> Result<ClassState> {
        let flags = match self.to::<Sos14>() {
            Ok(sos) => sos.initialization_flags(table)?,
            Err(_) => self.flags_in_module(process, table)?,
        };
        Ok(if flags & FAILED != 0 {
            ClassState::Failed
        } else if flags & INITIALIZED != 0 {
            ClassState::Initialized
        } else {
            ClassState::Pending
        })
    }

    /// The flags in .NET 8, where a module's `DomainLocalModule` has a byte for each of its TypeDefs.
    fn flags_in_module(&self, process: &Process, table: MethodTable) -> Result<u32> {
        let record = self.type_record(table)?;
        if record.has_dynamic_statics != 0 {
            return self.flags_of_instantiation(process, table);
        }
        let token = Token::from_value(record.token).ok_or(Error::NOTHING)?;
        let index = token.row.checked_sub(1).ok_or(Error::NOTHING)?;
        let bytes = self.module_statics_record(record.module)?.class_data;
        Ok(process.read(bytes + u64::from(index), 1)?[0].into())
    }

    /// The flags of a generic class in .NET 8, which are in a `DynamicClassInfo` of the module that loaded it.
    fn flags_of_instantiation(&self, process: &Process, table: MethodTable) -> Result<u32> {
        /// The offset of `MethodTable::m_pLoaderModule`.
        const LOADER_MODULE: u64 = 24;
        /// The offset of `DomainLocalModule::m_aDynamicEntries`.
        const ENTRY_COUNT: u64 = 16;
        const ENTRY_SIZE: u64 = 16;
        const FLAGS_IN_ENTRY: u64 = 8;

        let index = dynamic_type_id(process, table)?;
        let module = ModuleAddress(process.read_pointer(table.0 + LOADER_MODULE)?);
        let statics = self.module_statics_record(module)?;
        // The primitive statics are counted from the start of the `DomainLocalModule` itself.
        let count = process.read_pointer(statics.primitive_statics + ENTRY_COUNT)?;
        // The table grows when a class is first used.
        if index >= count {
            return Ok(0);
        }
        let entry = statics.dynamic_class_table + index * ENTRY_SIZE;
        Ok(process.read_pointer(entry + FLAGS_IN_ENTRY)? as u32)
    }
}

/// The `m_DynamicTypeID` of a generic class in .NET 8.
///
/// It is the second word of the `GenericsStaticsInfo`, which follows the MethodTable's pointers to its chunks of
/// virtual methods and a few optional slots. The first word points to a field, which points back to the MethodTable.
fn dynamic_type_id(process: &Process, table: MethodTable) -> Result<u64> {
    const FIXED_SIZE: u64 = 64;
    /// The offset of `MethodTable::m_wNumVirtuals`.
    const VIRTUAL_COUNT: u64 = 12;
    const METHODS_IN_CHUNK: u64 = 8;
    const MOST_OPTIONAL_SLOTS: u64 = 3;
    /// `enum_flag_StaticsMask_Generics`, in the MethodTable's first word.
    const HAS_GENERIC_STATICS: u64 = 4;

    if process.read_pointer(table.0)? & HAS_GENERIC_STATICS == 0 {
        return Err(Error::NOTHING);
    }
    let virtual_count = process.read_pointer(table.0 + VIRTUAL_COUNT)? as u16;
    let chunk_count = u64::from(virtual_count).div_ceil(METHODS_IN_CHUNK);
    let first_slot = table.0 + FIXED_SIZE + chunk_count * WORD;
    for slot in 0..=MOST_OPTIONAL_SLOTS {
        let info = first_slot + slot * WORD;
        let first_field = process.read_pointer(info)?;
        if process.read_pointer(first_field) == Ok(table.0) {
            return process.read_pointer(info + WORD);
        }
    }
    Err(Error::NOTHING)
}
