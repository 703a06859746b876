//! Hints to the processor and the kernel that make work on large arrays faster, and change no result.

/// Starts to bring an item of our own memory into the processor's cache. It does so only on x64, since elsewhere
/// it is only slower.
#[inline]
pub fn prefetch<T>(item: &T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x64 processor has the instruction, which reads and changes nothing.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(
            std::ptr::from_ref(item).cast(),
        );
    }
    let _unused_on_other_processors = item;
}

/// Asks that a large array which is still untouched get huge pages, which fault and miss far less often.
pub fn in_huge_pages<T>(array: Vec<T>) -> Vec<T> {
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let array_end = array.as_ptr().addr() + array.capacity() * size_of::<T>();
        let start = array.as_ptr().addr().next_multiple_of(HUGE_PAGE);
        let len = array_end.saturating_sub(start) / HUGE_PAGE * HUGE_PAGE;
        // SAFETY: the range lies within the array, and this advice changes none of its contents.
        unsafe {
            libc::madvise(
                array.as_ptr().with_addr(start).cast_mut().cast(),
                len,
                libc::MADV_HUGEPAGE,
            )
        };
    }
    array
}

/// Runs a closure, compiled also with the instruction that counts bits, which the oldest x64 processors lack.
#[inline]
pub fn counting_bits(work: impl FnOnce()) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("popcnt") {
        #[target_feature(enable = "popcnt")]
        fn with_instruction(work: impl FnOnce()) {
            work();
        }
        // SAFETY: this processor has just been found to have the instruction.
        return unsafe { with_instruction(work) };
    }
    work();
}
