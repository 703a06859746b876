//! Loads the runtime's debugging libraries.

use std::ffi::{CStr, CString, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Result, ensure};

const IS_MAC: bool = cfg!(target_os = "macos");
pub const RUNTIME_LIBRARY: &str = if IS_MAC {
    "libcoreclr.dylib"
} else {
    "libcoreclr.so"
};
pub const DEBUGGING_LIBRARY: &str = if IS_MAC {
    "libmscordbi.dylib"
} else {
    "libmscordbi.so"
};
pub const DATA_ACCESS_LIBRARY: &str = if IS_MAC {
    "libmscordaccore.dylib"
} else {
    "libmscordaccore.so"
};

const PROCESS_ATTACH: u32 = 1;

/// Loads a library for good, and finds a function in it. Each library may be loaded only once.
pub fn export(library: &Path, name: &CStr) -> Result<*mut c_void> {
    let path = CString::new(library.as_os_str().as_bytes())?;
    // SAFETY: the path is a C string. Loading runs the library's initialisers, which is the purpose.
    let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL) };
    // SAFETY: after a failed dlopen, dlerror gives a C string.
    ensure!(
        !handle.is_null(),
        "cannot load the runtime's debugging library: {}",
        unsafe { CStr::from_ptr(libc::dlerror()) }.to_string_lossy()
    );
    // SAFETY: the handle is open and the names are C strings.
    let [main, function] =
        [c"DllMain", name].map(|name| unsafe { libc::dlsym(handle, name.as_ptr()) });
    ensure!(
        !main.is_null() && !function.is_null(),
        "{} is from a runtime before .NET 8",
        library.display()
    );
    // SAFETY: DllMain has this signature. The library expects the call that Windows' loader would make.
    let started = unsafe {
        let main = std::mem::transmute::<
            *mut c_void,
            unsafe extern "system" fn(*mut c_void, u32, *mut c_void) -> i32,
        >(main);
        main(handle, PROCESS_ATTACH, std::ptr::null_mut())
    };
    ensure!(started != 0, "{} failed to start", library.display());
    Ok(function)
}
