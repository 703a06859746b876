//! Turns the results of Win32 calls into Rust's.

use std::ffi::c_void;
use std::io;
use std::os::windows::io::{FromRawHandle, OwnedHandle};

use windows_sys::Win32::Foundation::INVALID_HANDLE_VALUE;

/// Checks the result of a call that returns zero for a failure.
pub fn checked(result: i32) -> io::Result<()> {
    if result == 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(())
}

/// Checks the result of a call that returns null for a failure.
pub fn non_null(pointer: *mut c_void) -> io::Result<*mut c_void> {
    if pointer.is_null() {
        return Err(io::Error::last_os_error());
    }
    Ok(pointer)
}

/// Checks the result of a call that returns a new handle, and takes that handle over.
///
/// # Safety
/// The handle must be one that a call has just given us, or that call's mark of failure.
pub unsafe fn owned(handle: *mut c_void) -> io::Result<OwnedHandle> {
    if handle.is_null() || handle == INVALID_HANDLE_VALUE {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: as the caller promises.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}
