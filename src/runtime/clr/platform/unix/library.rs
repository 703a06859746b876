//! Loads the runtime's debugging libraries.

use std::ffi::{CStr, CString, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Result, bail, ensure};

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

/// The function that Windows' loader calls in each library. The runtime's libraries expect that call on Unix too.
type DllMain =
    unsafe extern "system" fn(module: *mut c_void, reason: u32, reserved: *mut c_void) -> i32;
const DLL_PROCESS_ATTACH: u32 = 1;

/// Loads a library for good, and returns the address of a function in it. Each library may be loaded only once.
pub fn export(library: &Path, name: &CStr) -> Result<*mut c_void> {
    let handle = load(library)?;
    // SAFETY: the handle is open and the name is a C string.
    let symbol = |name: &CStr| unsafe { libc::dlsym(handle, name.as_ptr()) };
    let main = symbol(c"DllMain");
    let function = symbol(name);
    ensure!(
        !main.is_null() && !function.is_null(),
        "{} is from a runtime before .NET 8",
        library.display()
    );
    // SAFETY: DllMain has this signature, and has not been called yet.
    let has_started = unsafe {
        let main = std::mem::transmute::<*mut c_void, DllMain>(main);
        main(handle, DLL_PROCESS_ATTACH, std::ptr::null_mut()) != 0
    };
    ensure!(has_started, "{} failed to start", library.display());
    Ok(function)
}

/// Loads a library, and returns its handle.
fn load(library: &Path) -> Result<*mut c_void> {
    let path = CString::new(library.as_os_str().as_bytes())?;
    // SAFETY: the path is a C string. Loading runs the library's initialisers, which is the purpose.
    let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL) };
    if handle.is_null() {
        // SAFETY: after a failed dlopen, dlerror gives a C string.
        let cause = unsafe { CStr::from_ptr(libc::dlerror()) }.to_string_lossy();
        bail!("cannot load the runtime's debugging library: {cause}");
    }
    Ok(handle)
}
