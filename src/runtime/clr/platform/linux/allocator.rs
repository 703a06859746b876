//! Tunes the C library's allocator for the runtime's debugging library.

/// Makes glibc keep the memory that is freed.
///
/// The debugging library frees and reallocates its caches at every event. Keeping that memory spares
/// the page faults, which are most of an event's cost.
pub fn tune_allocator() {
    #[cfg(target_env = "gnu")]
    // SAFETY: mallopt takes no pointer.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 256 << 20);
    }
}
