//! Removes the two largest costs of an event from the runtime's debugging libraries.
//!
//! The first is their many small reads, which `read_cache` serves. The second is the hash table of 4 MiB in which the
//! data access library finds what it has read. It maps that table twice for every event and touches each of its
//! pages, so the kernel has to clear them all. Here the table's memory is kept instead.

use std::ffi::c_void;
use std::path::Path;
use std::sync::atomic::{AtomicPtr, Ordering};

use anyhow::Result;

use super::imports::{overwrite_constant, slots};
use crate::runtime::clr::platform::{DATA_ACCESS_LIBRARY, DEBUGGING_LIBRARY};
use crate::runtime::clr::read_cache;

const KEYS_IN_BUCKET: usize = 255;
const BLOCK_SIZE: usize = size_of::<Table>();

/// The data access library's hash table.
type Table = [Bucket; 1024];

/// `HashInstanceKeyBlock` in the runtime's `dacimpl.h`. Its keys are filled from the last to the first.
#[repr(C)]
struct Bucket {
    next: usize,
    first_key: u32,
    keys: [[usize; 2]; KEYS_IN_BUCKET],
}

/// The block of a table's size that the library was given last and still has, or null.
static LAST_BLOCK: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
/// A block that the library has given back, or null.
static SPARE_BLOCK: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());

/// Replaces the imports of the runtime's libraries in this folder.
///
/// The debugging library must be loaded, and not yet attached. The caller is the engine's thread.
pub fn speed_up(libraries: &Path) -> Result<()> {
    let data_access = libraries.join(DATA_ACCESS_LIBRARY);
    let [maps, unmaps] = slots(
        &data_access,
        c"CLRDataCreateInstance",
        [&["mmap64", "mmap"], &["munmap"]],
    )?;
    let debugging = libraries.join(DEBUGGING_LIBRARY);
    let [writes, lookups] = slots(
        &debugging,
        c"CoreCLRCreateCordbObject3",
        [&["write"], &["DAC_GetProcAddress"]],
    )?;
    // SAFETY: each slot is an import of the function whose signature its replacement has. The cache comes last,
    // since it is right only once every message to the target invalidates it.
    unsafe {
        for slot in maps {
            overwrite_constant(slot, map as *const ())?;
        }
        for slot in unmaps {
            overwrite_constant(slot, unmap as *const ())?;
        }
        for slot in writes {
            overwrite_constant(slot, send as *const ())?;
        }
        for slot in lookups {
            overwrite_constant(slot, read_cache::intercept(*slot))?;
        }
    }
    Ok(())
}

/// Takes the place of `write`, by which every message goes to the target.
unsafe extern "C" fn send(file: i32, bytes: *const c_void, len: usize) -> isize {
    read_cache::invalidate();
    // SAFETY: the arguments are those that the caller meant for this function.
    unsafe { libc::write(file, bytes, len) }
}

/// Takes the place of `mmap`, to give the library the spare block when it asks for a new table.
unsafe extern "C" fn map(
    at: *mut c_void,
    len: usize,
    rights: i32,
    flags: i32,
    file: i32,
    offset: i64,
) -> *mut c_void {
    if at.is_null() && len == BLOCK_SIZE && flags == libc::MAP_PRIVATE | libc::MAP_ANONYMOUS {
        let mut block = SPARE_BLOCK.swap(std::ptr::null_mut(), Ordering::SeqCst);
        if block.is_null() {
            // SAFETY: the call takes no pointer. The block is readable from the start, so that `unmap` can look at it.
            block = unsafe {
                libc::mmap(
                    at,
                    len,
                    rights | libc::PROT_READ | libc::PROT_WRITE,
                    flags,
                    file,
                    offset,
                )
            };
        }
        LAST_BLOCK.store(block, Ordering::SeqCst);
        return block;
    }
    // SAFETY: the arguments are those that the caller meant for this function.
    unsafe { libc::mmap(at, len, rights, flags, file, offset) }
}

/// Takes the place of `munmap`, to clear a table and keep it as the spare block.
unsafe extern "C" fn unmap(block: *mut c_void, len: usize) -> i32 {
    let mut unwanted = block;
    if len == BLOCK_SIZE {
        let taken = LAST_BLOCK.compare_exchange(
            block,
            std::ptr::null_mut(),
            Ordering::SeqCst,
            Ordering::SeqCst,
        );
        if taken.is_ok() {
            // SAFETY: `map` made this mapping readable and writable, and the library has finished with it.
            // Any bytes are a valid table.
            let is_cleared = clear(unsafe { &mut *block.cast::<Table>() });
            if is_cleared {
                unwanted = SPARE_BLOCK.swap(block, Ordering::SeqCst);
                if unwanted.is_null() {
                    return 0;
                }
            }
        }
    }
    // SAFETY: this is the caller's own mapping, or a spare one of the same length that nothing uses.
    unsafe { libc::munmap(unwanted, len) }
}

/// Zeroes what the library has written, so that the block is like a new mapping. It gives false for a block that
/// was not used as the table.
fn clear(table: &mut Table) -> bool {
    for bucket in table {
        let Some(used) = bucket.keys.get_mut(bucket.first_key as usize..) else {
            return false;
        };
        used.fill([0; 2]);
        bucket.next = 0;
        bucket.first_key = 0;
    }
    true
}
