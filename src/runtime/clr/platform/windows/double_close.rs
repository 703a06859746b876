//! Keeps `mscordbi` from closing a handle in its target.
//!
//! At a detach the runtime closes the handle that it was given to the debugger's process, and runs on. Then
//! `mscordbi` closes the same value there again (`LocalEventChannel::Delete`), and by that time it may be a
//! socket or a file of the program's. So the copy that is loaded into the worker gets another `DuplicateHandle`.

use std::ffi::c_void;
use std::path::Path;

use anyhow::Result;
use object::LittleEndian;
use object::pe::ImageNtHeaders64;
use object::read::pe::{Import, PeFile64};
use windows_sys::Win32::Foundation::{DUPLICATE_CLOSE_SOURCE, DuplicateHandle, HANDLE};
use windows_sys::Win32::System::Memory::{PAGE_READWRITE, VirtualProtect};
use windows_sys::Win32::System::Threading::GetCurrentProcess;

use super::checked;

/// # Safety
/// `module` must be where this very file is loaded.
pub unsafe fn prevent(library: &Path, module: *mut c_void) -> Result<()> {
    let Some(offset) = import_slot(&std::fs::read(library)?, b"DuplicateHandle")? else { return Ok(()) };
    let (slot, mut protection) = (module.wrapping_byte_add(offset), 0);
    // SAFETY: the slot is the library's pointer to a function of this signature.
    unsafe {
        checked(VirtualProtect(slot, size_of::<usize>(), PAGE_READWRITE, &raw mut protection))?;
        slot.cast::<*const ()>().write(duplicate as *const ());
        Ok(checked(VirtualProtect(slot, size_of::<usize>(), protection, &raw mut protection))?)
    }
}

/// Where, from its start, a loaded library keeps the address of a function that it imports.
fn import_slot(file: &[u8], function: &[u8]) -> object::Result<Option<usize>> {
    let Some(table) = PeFile64::parse(file)?.import_table()? else { return Ok(None) };
    for library in table.descriptors()? {
        let library = library?;
        let mut thunks = table.thunks(library.original_first_thunk.get(LittleEndian))?;
        let mut slot = library.first_thunk.get(LittleEndian) as usize;
        while let Some(thunk) = thunks.next::<ImageNtHeaders64>()? {
            if matches!(table.import::<ImageNtHeaders64>(thunk)?, Import::Name(_, name) if name == function) {
                return Ok(Some(slot));
            }
            slot += size_of::<usize>();
        }
    }
    Ok(None)
}

unsafe extern "system" fn duplicate(
    owner: HANDLE,
    handle: HANDLE,
    receiver: HANDLE,
    copy: *mut HANDLE,
    access: u32,
    is_inherited: i32,
    options: u32,
) -> i32 {
    // SAFETY: the arguments are those that the caller meant for this function.
    unsafe {
        if options & DUPLICATE_CLOSE_SOURCE != 0 && owner != GetCurrentProcess() {
            return 0;
        }
        DuplicateHandle(owner, handle, receiver, copy, access, is_inherited, options)
    }
}
