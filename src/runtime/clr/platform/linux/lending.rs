//! Lends pages of a target's memory to the data access library, at the target's own addresses.
//!
//! In .NET 10, the frame of a managed throw holds pointers to the saved registers. While the library lists a stack's
//! references, it follows those pointers in our address space, where it should have asked for the target's memory.

use std::cell::RefCell;
use std::ffi::c_void;
use std::sync::Arc;

use crate::runtime::clr::Memory;

/// A stack has far fewer pages than this with such a frame on them.
const MAX_PAGES: usize = 4096;

struct Loan {
    memory: Arc<dyn Memory>,
    pages: Vec<*mut c_void>,
}

thread_local! {
    static LOAN: RefCell<Option<Loan>> = const { RefCell::new(None) };
}

/// Calls the library. If it meanwhile reads an address that only the target has, it finds the target's bytes there.
pub fn lending<T>(memory: Arc<dyn Memory>, call: impl FnOnce() -> T) -> T {
    LOAN.set(Some(Loan {
        memory,
        pages: Vec::new(),
    }));
    let result = call();
    LOAN.take();
    result
}

/// Whether this thread is inside [`lending`].
pub(super) fn is_lending() -> bool {
    LOAN.with_borrow(Option::is_some)
}

/// Maps a copy of the target's page at this address, and tells whether that could be done.
///
/// The handler of a fault calls this. That fault comes from a plain read in the library on this very thread, so none of
/// our locks is held, and no allocation is under way.
pub(super) fn lend_page(address: usize) -> bool {
    LOAN.with_borrow_mut(|loan| loan.as_mut().is_some_and(|loan| loan.add(address)))
}

impl Loan {
    fn add(&mut self, address: usize) -> bool {
        let size = rustix::param::page_size();
        let start = address - address % size;
        if self.pages.len() == MAX_PAGES || self.memory.word(address as u64).is_none() {
            return false;
        }
        let protection = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED_NOREPLACE;
        let wanted = std::ptr::without_provenance_mut(start);
        // SAFETY: with these flags, the call never replaces a mapping that exists.
        let page = unsafe { libc::mmap(wanted, size, protection, flags, -1, 0) };
        if page == libc::MAP_FAILED {
            return false;
        }
        self.pages.push(page);
        // SAFETY: the page has just been mapped with this size, and nothing else refers to it.
        let bytes = unsafe { std::slice::from_raw_parts_mut(page.cast(), size) };
        self.memory.fill(start as u64, bytes);
        // An old kernel takes the address for a hint.
        page.addr() == start
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        for &page in &self.pages {
            // SAFETY: `add` has mapped the page with this size, and the call that needed it is over.
            unsafe { libc::munmap(page, rustix::param::page_size()) };
        }
    }
}
