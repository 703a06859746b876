//! Loads the runtime's debugging libraries.

use std::ffi::{CStr, c_void};
use std::path::Path;

use anyhow::{Context, Result};
use windows_sys::Win32::System::LibraryLoader::{
    GetProcAddress, LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR, LOAD_LIBRARY_SEARCH_SYSTEM32, LoadLibraryExW,
};

use super::calls::non_null;
use super::double_close;
use crate::runtime::clr::com::wide;

pub const RUNTIME_LIBRARY: &str = "coreclr.dll";
pub const DEBUGGING_LIBRARY: &str = "mscordbi.dll";
pub const DATA_ACCESS_LIBRARY: &str = "mscordaccore.dll";

/// Loads a library for good, and returns the address of a function in it.
/// The libraries that it depends on are never taken from the working folder.
pub fn export(library: &Path, name: &CStr) -> Result<*mut c_void> {
    let path = wide(&std::path::absolute(library)?);
    let search_flags = LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_SYSTEM32;
    // SAFETY: the path is terminated. Loading runs the library's initialisers, which is the purpose.
    let module = unsafe { LoadLibraryExW(path.as_ptr(), std::ptr::null_mut(), search_flags) };
    let module = non_null(module).with_context(|| {
        format!(
            "cannot load the runtime's debugging library {}",
            library.display()
        )
    })?;
    if library.ends_with(DEBUGGING_LIBRARY) {
        // SAFETY: that file has just been loaded there.
        unsafe { double_close::prevent(library, module) }
            .with_context(|| format!("cannot prepare {}", library.display()))?;
    }
    // SAFETY: the library is loaded and the name is a C string.
    let function = unsafe { GetProcAddress(module, name.as_ptr().cast()) };
    let function = function
        .with_context(|| format!("{} is from a runtime before .NET 8", library.display()))?;
    Ok(function as *mut c_void)
}
