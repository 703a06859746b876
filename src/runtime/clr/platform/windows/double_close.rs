//! Keeps `mscordbi` from closing a handle in its target.
//!
//! At a detach the runtime closes the handle that it was given to the debugger's process, and runs on. Then
//! `mscordbi` closes the same value there again (`LocalEventChannel::Delete`), and by that time it may be a
//! socket or a file of the program's. So the copy that is loaded into the worker gets another `DuplicateHandle`.

use std::ffi::c_void;
use std::path::Path;

use anyhow::Result;
use windows_sys::Win32::Foundation::{DUPLICATE_CLOSE_SOURCE, DuplicateHandle, HANDLE};
use windows_sys::Win32::System::Threading::GetCurrentProcess;

use super::imports::{import_slot, overwrite_constant};

/// Replaces the library's import of `DuplicateHandle`, if it has that import.
///
/// # Safety
/// `module` must be where this very file is loaded.
pub unsafe fn prevent(library: &Path, module: *mut c_void) -> Result<()> {
    let Some(offset) = import_slot(&std::fs::read(library)?, b"DuplicateHandle")? else {
        return Ok(());
    };
    let slot = module.wrapping_byte_add(offset).cast();
    // SAFETY: the slot is the library's pointer to a function of this signature.
    unsafe { overwrite_constant(slot, duplicate as *const ()) }?;
    Ok(())
}

/// Takes the place of `DuplicateHandle`, and refuses to close a handle in another process.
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
