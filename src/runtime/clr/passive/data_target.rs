//! The COM object through which the runtime's libraries read a snapshot's memory, registers and files.

#![allow(non_snake_case, reason = "the names of cordebug.idl and clrdata.idl")]

use std::ffi::c_void;
use std::sync::Arc;

use windows_core::{HRESULT, IUnknown, implement, interface};

use super::snapshot::MemorySnapshot;
use crate::runtime::clr::com::{text, wide};
use crate::runtime::clr::dump::images::pe;
use crate::runtime::clr::{Context, Memory, ObjectAddress};

const OK: HRESULT = HRESULT(0);
const FAILED: HRESULT = HRESULT(0x8000_4005_u32.cast_signed());
const NOT_IMPLEMENTED: HRESULT = HRESULT(0x8000_4001_u32.cast_signed());
const BUFFER_TOO_SMALL: HRESULT = HRESULT(0x8007_007A_u32.cast_signed());

// The values of `CorDebugPlatform`.
const WINDOWS_X64: u32 = 1;
const WINDOWS_ARM64: u32 = 7;
const POSIX_X64: u32 = 8;
const POSIX_ARM64: u32 = 11;
// The values of `IMAGE_FILE_MACHINE`.
const MACHINE_X64: u32 = 0x8664;
const MACHINE_ARM64: u32 = 0xAA64;

const IS_ARM: bool = cfg!(target_arch = "aarch64");
const PLATFORM: u32 = match (cfg!(windows), IS_ARM) {
    (true, false) => WINDOWS_X64,
    (true, true) => WINDOWS_ARM64,
    (false, false) => POSIX_X64,
    (false, true) => POSIX_ARM64,
};
const MACHINE: u32 = if IS_ARM { MACHINE_ARM64 } else { MACHINE_X64 };
const POINTER_SIZE: usize = 8;

/// The bit that marks the address of a virtual handle. No process has memory at an address with this bit.
const VIRTUAL_HANDLE_BIT: u32 = 62;

/// The address of a GC handle to the object, which exists only in what the data target tells the libraries.
///
/// The debugging library makes a reference to an object of any kind only from a handle.
pub fn virtual_handle(object: ObjectAddress) -> u64 {
    (1 << VIRTUAL_HANDLE_BIT) | object.0
}

/// The inverse of [`virtual_handle`].
fn object_in_virtual_handle(address: u64) -> Option<ObjectAddress> {
    let is_virtual = address >> VIRTUAL_HANDLE_BIT == 1;
    is_virtual.then_some(ObjectAddress(address ^ (1 << VIRTUAL_HANDLE_BIT)))
}

/// Makes a data target that reads `memory`, and takes all else from the snapshot.
pub fn create(snapshot: Arc<MemorySnapshot>, memory: Arc<dyn Memory>) -> DebugTarget {
    DataTarget { snapshot, memory }.into()
}

/// `ICorDebugDataTarget`
#[interface("FE06DC28-49FB-4636-A4A3-E80DB4AE116C")]
pub unsafe trait DebugTarget: IUnknown {
    fn GetPlatform(&self, to: *mut u32) -> HRESULT;
    fn ReadVirtual(&self, address: u64, to: *mut u8, len: u32, done: *mut u32) -> HRESULT;
    fn GetThreadContext(&self, thread: u32, flags: u32, len: u32, to: *mut u8) -> HRESULT;
}

/// `ICLRDataTarget`
#[interface("3E11CCEE-D08B-43E5-AF01-32717A64DA03")]
pub unsafe trait DataAccessTarget: IUnknown {
    fn GetMachineType(&self, to: *mut u32) -> HRESULT;
    fn GetPointerSize(&self, to: *mut u32) -> HRESULT;
    fn GetImageBase(&self, name: *const u16, to: *mut u64) -> HRESULT;
    fn ReadVirtual(&self, address: u64, to: *mut u8, len: u32, done: *mut u32) -> HRESULT;
    fn WriteVirtual(&self) -> HRESULT;
    fn GetTLSValue(&self) -> HRESULT;
    fn SetTLSValue(&self) -> HRESULT;
    fn GetCurrentThreadID(&self) -> HRESULT;
    fn GetThreadContext(&self, thread: u32, flags: u32, len: u32, to: *mut u8) -> HRESULT;
    fn SetThreadContext(&self) -> HRESULT;
    fn Request(&self) -> HRESULT;
}

/// `ICorDebugMetaDataLocator`
#[interface("7CEF8BA9-2EF7-42BF-973F-4171474F87D9")]
unsafe trait MetadataLocator: IUnknown {
    fn GetMetaData(
        &self,
        path: *mut c_void,
        stamp: u32,
        size: u32,
        room: u32,
        len: *mut u32,
        to: *mut u16,
    ) -> HRESULT;
}

#[implement(DebugTarget, DataAccessTarget, MetadataLocator)]
struct DataTarget {
    snapshot: Arc<MemorySnapshot>,
    memory: Arc<dyn Memory>,
}

impl DataTarget {
    /// Reads memory or a virtual handle, and gives how many leading bytes could be read.
    fn read(&self, address: u64, to: &mut [u8]) -> usize {
        if let Some(object) = object_in_virtual_handle(address)
            && let Some(word) = to.first_chunk_mut::<POINTER_SIZE>()
        {
            *word = object.0.to_le_bytes();
            return POINTER_SIZE;
        }
        self.memory.read(address, to)
    }
}

/// Writes an `[out]` parameter.
///
/// # Safety
/// `to` must be null or have room for the value.
unsafe fn write_out<T>(to: *mut T, value: T) {
    if !to.is_null() {
        // SAFETY: the caller promises the room.
        unsafe { to.write_unaligned(value) };
    }
}

/// Zeroes a library's buffer and borrows it. The buffer may be uninitialised, which a slice must not be.
///
/// # Safety
/// `start` must have room for `len` bytes, which nothing else uses while the slice lives.
unsafe fn zeroed_buffer<'a>(start: *mut u8, len: usize) -> &'a mut [u8] {
    // SAFETY: the caller promises the room, and the bytes are initialised before the slice is made.
    unsafe {
        start.write_bytes(0, len);
        std::slice::from_raw_parts_mut(start, len)
    }
}

impl DebugTarget_Impl for DataTarget_Impl {
    unsafe fn GetPlatform(&self, to: *mut u32) -> HRESULT {
        // SAFETY: the library passes room for the result.
        unsafe { write_out(to, PLATFORM) };
        OK
    }

    unsafe fn ReadVirtual(&self, address: u64, to: *mut u8, len: u32, done: *mut u32) -> HRESULT {
        let count = if len == 0 {
            0
        } else {
            // SAFETY: the library passes a buffer of the stated size, and waits for this call.
            let buffer = unsafe { zeroed_buffer(to, len as usize) };
            self.read(address, buffer)
        };
        // SAFETY: the library passes null, or room for the count.
        unsafe { write_out(done, count as u32) };
        if count == 0 && len > 0 { FAILED } else { OK }
    }

    unsafe fn GetThreadContext(&self, thread: u32, _: u32, len: u32, to: *mut u8) -> HRESULT {
        let Some(context) = self.snapshot.threads.get(&thread) else {
            return FAILED;
        };
        let count = size_of::<Context>().min(len as usize);
        // SAFETY: the count exceeds neither the context nor the stated size of the library's buffer.
        unsafe { to.copy_from(std::ptr::from_ref(context).cast(), count) };
        OK
    }
}

/// Defines methods that the library does not need in order to read.
macro_rules! not_implemented {
    ($($method:ident)*) => {$(
        unsafe fn $method(&self) -> HRESULT {
            NOT_IMPLEMENTED
        }
    )*};
}

impl DataAccessTarget_Impl for DataTarget_Impl {
    not_implemented!(WriteVirtual GetTLSValue SetTLSValue GetCurrentThreadID SetThreadContext Request);

    unsafe fn GetMachineType(&self, to: *mut u32) -> HRESULT {
        // SAFETY: the library passes room for the result.
        unsafe { write_out(to, MACHINE) };
        OK
    }

    unsafe fn GetPointerSize(&self, to: *mut u32) -> HRESULT {
        // SAFETY: the library passes room for the result.
        unsafe { write_out(to, POINTER_SIZE as u32) };
        OK
    }

    unsafe fn GetImageBase(&self, _: *const u16, to: *mut u64) -> HRESULT {
        // SAFETY: the library passes room for the result.
        unsafe { write_out(to, self.snapshot.runtime.base) };
        OK
    }

    unsafe fn ReadVirtual(&self, address: u64, to: *mut u8, len: u32, done: *mut u32) -> HRESULT {
        // SAFETY: the two interfaces have the same contract for this method.
        unsafe { DebugTarget_Impl::ReadVirtual(self, address, to, len, done) }
    }

    unsafe fn GetThreadContext(&self, thread: u32, flags: u32, len: u32, to: *mut u8) -> HRESULT {
        // SAFETY: the two interfaces have the same contract for this method.
        unsafe { DebugTarget_Impl::GetThreadContext(self, thread, flags, len, to) }
    }
}

impl MetadataLocator_Impl for DataTarget_Impl {
    /// Gives the path on this machine of an assembly that the target has loaded.
    unsafe fn GetMetaData(
        &self,
        path: *mut c_void,
        time_stamp: u32,
        size_of_image: u32,
        room: u32,
        len: *mut u32,
        to: *mut u16,
    ) -> HRESULT {
        // SAFETY: the library passes null or a terminated string.
        let Some(target_path) = (unsafe { text(path) }) else {
            return FAILED;
        };
        let build_id = pe::build_id_from(time_stamp, size_of_image);
        let files = &self.snapshot.files;
        let Ok(Some(local_path)) = files.locate_build(target_path.as_ref(), &build_id) else {
            return FAILED;
        };
        let units = wide(&local_path);
        // SAFETY: the library passes null, or room for the length.
        unsafe { write_out(len, units.len() as u32) };
        if units.len() > room as usize {
            return BUFFER_TOO_SMALL;
        }
        // SAFETY: the path fits into the room that the library has stated.
        unsafe { to.copy_from(units.as_ptr(), units.len()) };
        OK
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_virtual_handle_holds_an_object() {
        let object = ObjectAddress(0x7F12_3456_7890);
        assert_eq!(
            object_in_virtual_handle(virtual_handle(object)),
            Some(object)
        );
        assert_eq!(object_in_virtual_handle(object.0), None);
        assert_eq!(object_in_virtual_handle(u64::MAX), None);
    }
}
