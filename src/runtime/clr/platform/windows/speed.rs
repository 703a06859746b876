//! Has `read_cache` serve the debugging library's many small reads.

use std::ffi::c_void;
use std::path::Path;

use anyhow::{Context, Result};
use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::System::Diagnostics::Debug::WriteProcessMemory;
use windows_sys::Win32::System::LibraryLoader::GetModuleHandleW;

use super::calls::non_null;
use super::imports::{import_slot, overwrite_constant};
use super::library::DEBUGGING_LIBRARY;
use crate::runtime::clr::com::wide;
use crate::runtime::clr::read_cache;

/// Replaces the imports of the debugging library in this folder.
///
/// That library must be loaded, and not yet attached. The caller is the engine's thread.
pub fn speed_up(libraries: &Path) -> Result<()> {
    let library = std::path::absolute(libraries.join(DEBUGGING_LIBRARY))?;
    let path = wide(&library);
    // SAFETY: the path is terminated.
    let module = non_null(unsafe { GetModuleHandleW(path.as_ptr()) })?;
    let file = std::fs::read(&library)?;
    let slot = |name: &str| -> Result<*mut *const ()> {
        let offset = import_slot(&file, name.as_bytes())?
            .with_context(|| format!("it does not import {name}"))?;
        Ok(module.wrapping_byte_add(offset).cast())
    };
    let write = slot("WriteProcessMemory")?;
    let lookup = slot("GetProcAddress")?;
    // SAFETY: each slot is an import of the function whose signature its replacement has. The cache comes last,
    // since it is right only once every message to the target invalidates it.
    unsafe {
        overwrite_constant(write, send as *const ())?;
        overwrite_constant(lookup, read_cache::intercept(*lookup))?;
    }
    Ok(())
}

/// Takes the place of `WriteProcessMemory`, by which every message goes to the target.
unsafe extern "system" fn send(
    process: HANDLE,
    to: *const c_void,
    from: *const c_void,
    len: usize,
    done: *mut usize,
) -> i32 {
    read_cache::invalidate();
    // SAFETY: the arguments are those that the caller meant for this function.
    unsafe { WriteProcessMemory(process, to, from, len, done) }
}
