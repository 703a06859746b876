//! Serves the debugging library's small reads of a live target from whole pages.
//!
//! The library reads a frame with about a thousand reads of a few bytes. Each is a system call, or a round trip
//! to the target where we may not read its memory directly. The library does them all through one object, its
//! data target, which it hands to the data access library. That hand-over is intercepted to replace the
//! object's `ReadVirtual`.
//!
//! `WriteVirtual` is replaced too. At every event the library sets a flag in the target that is set already, and
//! each write is a round trip. A write that would change nothing is therefore left out.
//!
//! A page is good only until the target runs or is changed. Both take a message from the library to the
//! target, so the function that sends those messages is intercepted too, and calls [`invalidate`].

#![cfg_attr(
    target_os = "macos",
    expect(dead_code, reason = "a library's imports are not redirected on macOS")
)]

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_char, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use super::memory::PAGE;
use super::platform::overwrite_constant;

const CACHED_PAGES: usize = 512;
/// The index of `ReadVirtual` in the vtable of `ICorDebugDataTarget`.
const READ_VIRTUAL_SLOT: usize = 4;
/// The index of `WriteVirtual` in `ICorDebugMutableDataTarget`, which extends that interface.
const WRITE_VIRTUAL_SLOT: usize = 6;
const S_OK: i32 = 0;

type Pointer = *mut c_void;
type GetProcAddress = unsafe extern "system" fn(Pointer, *const c_char) -> Pointer;
/// The signature of `DacDbiInterfaceInstance`, whose first argument is the data target.
///
/// The export has five arguments in .NET 8 and seven in .NET 11, all of a word's size. Ten are passed on, which leaves
/// room for later versions. That is harmless where there are fewer, since on every 64-bit platform the caller
/// removes the arguments from the stack.
type CreateDataAccess = unsafe extern "system" fn(
    Pointer,
    usize,
    usize,
    usize,
    usize,
    usize,
    usize,
    usize,
    usize,
    usize,
) -> i32;
type ReadVirtual = unsafe extern "system" fn(Pointer, u64, *mut u8, u32, *mut u32) -> i32;
type WriteVirtual = unsafe extern "system" fn(Pointer, u64, *const u8, u32) -> i32;

// These are the original functions, which their replacements call.
static GET_PROC_ADDRESS: OnceLock<GetProcAddress> = OnceLock::new();
static CREATE_DATA_ACCESS: OnceLock<CreateDataAccess> = OnceLock::new();
static READ_VIRTUAL: OnceLock<ReadVirtual> = OnceLock::new();
static WRITE_VIRTUAL: OnceLock<WriteVirtual> = OnceLock::new();

/// Counts the moments at which the target's memory may have changed.
static GENERATION: AtomicU64 = AtomicU64::new(1);

thread_local! {
    /// The cache, which only the engine's thread has. That thread reads only while the target is stopped. The
    /// library's own threads read at any time, so their reads are not cached.
    static PAGES: RefCell<Option<Pages>> = const { RefCell::new(None) };
    /// Whether this thread is reading the target, so that a message which it sends changes nothing.
    static IS_READING: Cell<bool> = const { Cell::new(false) };
}

/// Marks every cached page as stale. It does nothing during a read by this thread, since a read changes no memory.
pub fn invalidate() {
    if !IS_READING.get() {
        GENERATION.fetch_add(1, Ordering::SeqCst);
    }
}

/// A number that grows with every message to the target, other than a read.
#[cfg(target_os = "linux")]
pub(super) fn generation() -> u64 {
    GENERATION.load(Ordering::SeqCst)
}

/// A copy of one page of the target.
struct Page {
    number: u64,
    /// The value of `GENERATION` when the page was read, or 0 if the bytes are not valid.
    generation: u64,
    bytes: Box<[u8; PAGE as usize]>,
}

/// A direct-mapped cache: each page of the target has one slot, which it shares with other pages.
struct Pages(Vec<Option<Page>>);

/// Spreads page numbers over the slots by Fibonacci hashing.
fn slot_of(page_number: u64) -> usize {
    const GOLDEN_RATIO: u64 = 0x9E37_79B9_7F4A_7C15;
    (page_number.wrapping_mul(GOLDEN_RATIO) >> 32) as usize % CACHED_PAGES
}

impl Pages {
    fn new() -> Self {
        Self(std::iter::repeat_with(|| None).take(CACHED_PAGES).collect())
    }

    /// The bytes at an address, if they lie within one page that can be read. `load` reads a whole page.
    fn get(
        &mut self,
        address: u64,
        len: usize,
        generation: u64,
        load: impl FnOnce(u64, &mut [u8]) -> bool,
    ) -> Option<&[u8]> {
        let number = address / PAGE;
        let start = (address % PAGE) as usize;
        if start + len > PAGE as usize {
            return None;
        }
        let page = self.0[slot_of(number)].get_or_insert_with(|| Page {
            number,
            generation: 0,
            bytes: Box::new([0; _]),
        });
        if page.number != number || page.generation != generation {
            page.generation = 0;
            if !load(number * PAGE, &mut page.bytes[..]) {
                return None;
            }
            page.number = number;
            page.generation = generation;
        }
        Some(&page.bytes[start..start + len])
    }
}

/// Gives the function that is to take the place of the library's `GetProcAddress`, and turns the cache on for
/// this thread. The library's messages must already call [`invalidate`].
///
/// # Safety
/// `original` must be the function that the library imports under that name.
pub(super) unsafe fn intercept(original: *const ()) -> *const () {
    // SAFETY: as the caller promises.
    GET_PROC_ADDRESS
        .get_or_init(|| unsafe { std::mem::transmute::<*const (), GetProcAddress>(original) });
    PAGES.set(Some(Pages::new()));
    get_proc_address as *const ()
}

/// Replaces `GetProcAddress`, to give the library `create_data_access` in place of `DacDbiInterfaceInstance`.
unsafe extern "system" fn get_proc_address(module: Pointer, name: *const c_char) -> Pointer {
    const MAX_ORDINAL: usize = 0xFFFF;
    let Some(original) = GET_PROC_ADDRESS.get() else {
        return std::ptr::null_mut();
    };
    // SAFETY: the arguments are those that the caller meant for this function.
    let function = unsafe { original(module, name) };
    // SAFETY: the name is a C string, unless it is a small number, which Windows takes as an ordinal.
    if function.is_null()
        || name.addr() <= MAX_ORDINAL
        || unsafe { CStr::from_ptr(name) } != c"DacDbiInterfaceInstance"
    {
        return function;
    }
    // SAFETY: the export has this signature, or the start of it.
    CREATE_DATA_ACCESS
        .get_or_init(|| unsafe { std::mem::transmute::<Pointer, CreateDataAccess>(function) });
    create_data_access as Pointer
}

/// Replaces `DacDbiInterfaceInstance`, to put the cache into the data target that is being handed over.
unsafe extern "system" fn create_data_access(
    target: Pointer,
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    e: usize,
    f: usize,
    g: usize,
    h: usize,
    i: usize,
) -> i32 {
    // SAFETY: `target` is the library's live data target.
    if let Err(cause) = unsafe { replace_methods(target) } {
        log::warn!("the target is read without a cache, which is slower: {cause}");
    }
    let original = CREATE_DATA_ACCESS
        .get()
        .expect("it is set before this function is handed out");
    // SAFETY: the arguments are those that the caller meant for this function.
    unsafe { original(target, a, b, c, d, e, f, g, h, i) }
}

/// Puts `read_virtual` and `write_virtual` into the data target's vtable, unless they are there already.
///
/// # Safety
/// `target` must be a live `ICorDebugMutableDataTarget`, whose vtable is a constant of the library.
unsafe fn replace_methods(target: Pointer) -> std::io::Result<()> {
    // SAFETY: as the caller promises, the slots hold functions of these signatures.
    unsafe {
        let vtable = *target.cast::<*mut *const ()>();

        let slot = vtable.add(READ_VIRTUAL_SLOT);
        let original = std::mem::transmute::<*const (), ReadVirtual>(*slot);
        let is_first_time = READ_VIRTUAL.set(original).is_ok();
        if is_first_time {
            overwrite_constant(slot, read_virtual as *const ())?;
        }

        let slot = vtable.add(WRITE_VIRTUAL_SLOT);
        let original = std::mem::transmute::<*const (), WriteVirtual>(*slot);
        let is_first_time = WRITE_VIRTUAL.set(original).is_ok();
        if is_first_time {
            overwrite_constant(slot, write_virtual as *const ())?;
        }
    }
    Ok(())
}

/// Fills a buffer from the target itself, and not from the cache. It returns whether all of the buffer was read.
///
/// # Safety
/// `target` must be the library's live data target.
unsafe fn read_uncached(target: Pointer, address: u64, buffer: &mut [u8]) -> bool {
    let original = READ_VIRTUAL
        .get()
        .expect("it is set before this function is put in its place");
    let len = buffer.len() as u32;
    let mut count = 0;
    // SAFETY: the target is as the caller promises, and the buffer has the stated length.
    let code = unsafe { original(target, address, buffer.as_mut_ptr(), len, &raw mut count) };
    code >= 0 && count == len
}

/// Replaces `WriteVirtual`, to leave out a write of four bytes that the target has already.
unsafe extern "system" fn write_virtual(
    target: Pointer,
    address: u64,
    from: *const u8,
    len: u32,
) -> i32 {
    let original = WRITE_VIRTUAL
        .get()
        .expect("it is set before this function is put in its place");
    let mut present = [0; size_of::<u32>()];
    if len as usize == present.len() {
        // SAFETY: the library calls this method on its data target.
        let is_read = unsafe { read_uncached(target, address, &mut present) };
        // SAFETY: the caller's buffer has `len` bytes.
        if is_read && unsafe { from.cast::<[u8; 4]>().read() } == present {
            return S_OK;
        }
    }
    // SAFETY: the arguments are those that the caller meant for this function.
    unsafe { original(target, address, from, len) }
}

/// Replaces `ReadVirtual`, to serve a read from this thread's pages where it can.
unsafe extern "system" fn read_virtual(
    target: Pointer,
    address: u64,
    to: *mut u8,
    len: u32,
    done: *mut u32,
) -> i32 {
    let original = READ_VIRTUAL
        .get()
        .expect("it is set before this function is put in its place");
    // SAFETY: the library calls this method on its data target.
    let load = |start: u64, page: &mut [u8]| unsafe { read_uncached(target, start, page) };
    let copy_from_cache = |pages: &mut Option<Pages>| {
        let Some(pages) = pages else {
            return false;
        };
        let generation = GENERATION.load(Ordering::SeqCst);
        let Some(bytes) = pages.get(address, len as usize, generation, load) else {
            return false;
        };
        // SAFETY: the caller's buffer has room for `len` bytes, and its count is optional.
        unsafe {
            to.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            if !done.is_null() {
                done.write(len);
            }
        }
        true
    };

    IS_READING.set(true);
    let is_served = PAGES.with_borrow_mut(copy_from_cache);
    let code = if is_served {
        S_OK
    } else {
        // SAFETY: the arguments are those that the caller meant for this function.
        unsafe { original(target, address, to, len, done) }
    };
    IS_READING.set(false);
    code
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filled_with(byte: u8) -> impl FnOnce(u64, &mut [u8]) -> bool {
        move |_, page| {
            page.fill(byte);
            true
        }
    }

    #[test]
    fn a_page_is_read_once_in_each_generation() {
        let mut pages = Pages::new();
        assert_eq!(pages.get(0x1008, 2, 1, filled_with(1)), Some(&[1, 1][..]));
        assert_eq!(pages.get(0x1FFF, 1, 1, filled_with(2)), Some(&[1][..]));
        assert_eq!(pages.get(0x1008, 1, 2, filled_with(3)), Some(&[3][..]));
    }

    #[test]
    fn a_read_across_pages_or_of_an_absent_page_is_left_to_the_caller() {
        let mut pages = Pages::new();
        assert_eq!(pages.get(0x1FFF, 2, 1, filled_with(1)), None);
        assert_eq!(pages.get(0x1000, 1, 1, |_, _| false), None);
        assert_eq!(pages.get(0x1000, 1, 1, filled_with(2)), Some(&[2][..]));
    }
}
