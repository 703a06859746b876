//! Loaded modules, and the types and methods in them.

use std::ffi::c_void;

use super::interfaces::Sos;
use super::lists::{counted, counted_text};
use super::records::{MethodRecord, Padded};
use crate::runtime::clr::com::Result;
use crate::runtime::clr::{MethodTable, ModuleAddress};

/// Where a method is defined.
pub struct MethodData {
    pub module: ModuleAddress,
    /// The token of its MethodDef.
    pub token: u32,
}

impl Sos {
    /// The modules of every assembly, in the order in which they were loaded.
    pub fn modules(&self) -> Result<Vec<ModuleAddress>> {
        let mut domain = 0;
        // SAFETY: there is room for the one domain.
        unsafe { self.domain_list(1, &raw mut domain) }?;
        // SAFETY: `counted` passes a buffer with the stated room.
        let assemblies = counted(|room, to| unsafe { self.assembly_list(domain, room, to) })?;
        let mut modules = Vec::new();
        for assembly in assemblies {
            // SAFETY: `counted` passes a buffer with the stated room.
            let own = counted(|room, to| unsafe { self.module_list(assembly, room, to) });
            match own {
                Ok(own) => modules.extend(own),
                Err(cause) => log::warn!("the modules of an assembly cannot be listed: {cause}"),
            }
        }
        Ok(modules)
    }

    /// The address at which a module's file is loaded.
    pub fn module_base(&self, module: ModuleAddress) -> Result<u64> {
        Ok(self.module_record(module)?.image_base)
    }

    /// Those of a module's types that the program has loaded.
    pub fn types_in(&self, module: ModuleAddress) -> Result<Vec<MethodTable>> {
        /// `TYPEDEFTOMETHODTABLE`
        const TYPE_DEF_MAP: u32 = 0;
        extern "system" fn visit(_row: u32, table: MethodTable, tables: &mut Vec<MethodTable>) {
            if let Some(table) = table.non_null() {
                tables.push(table);
            }
        }
        let mut tables = Vec::new();
        let callback = visit as *const c_void;
        // SAFETY: the callback has the signature of `MODULEMAPTRAVERSE`, and is given the pointer to the list.
        unsafe { self.traverse_types(TYPE_DEF_MAP, module, callback, &raw mut tables) }?;
        Ok(tables)
    }

    /// The method whose native code has an instruction at this address.
    pub fn method_at(&self, code: u64) -> Result<MethodData> {
        self.method(self.method_address_of_code(code)?)
    }

    /// The runtime's own name for the method whose native code has an instruction at this address. A stub has one too.
    pub fn name_of_code(&self, code: u64) -> Result<String> {
        let method = self.method_address_of_code(code)?;
        // SAFETY: `counted` passes a buffer with the stated room.
        counted_text(|room, to| unsafe { self.method_name_units(method, room, to) })
    }

    /// The method by which a thread has left managed code, from the frame that the runtime has put on its stack.
    pub fn method_of_frame(&self, frame: u64) -> Result<MethodData> {
        self.method(self.method_address_of_frame(frame)?)
    }

    /// The method that the runtime's record at this address describes.
    pub fn method(&self, method: u64) -> Result<MethodData> {
        let mut padded = Padded::<MethodRecord>::default();
        let mut versions = Padded::default();
        // SAFETY: both records are locals, and no other versions of the code are asked for.
        unsafe { self.method_record(method, 0, &raw mut padded, 0, &raw mut versions) }?;
        Ok(MethodData {
            module: padded.record.module,
            token: padded.record.token,
        })
    }
}
