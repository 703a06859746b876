//! Ways to make work on large arrays faster, which change no result.

/// Starts to bring something of our own into the processor's cache.
#[inline]
pub fn prefetch<T>(item: &T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x64 processor has the instruction, which reads and changes nothing.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(
            std::ptr::from_ref(item).cast(),
        );
    }
    let _elsewhere_it_is_only_slower = item;
}

/// Asks that a large array which is still untouched get huge pages, which fault and miss far less often.
pub fn in_huge_pages<T>(array: Vec<T>) -> Vec<T> {
    #[cfg(target_os = "linux")]
    {
        const HUGE: usize = 2 << 20;
        let start = array.as_ptr().addr().next_multiple_of(HUGE);
        let len = (array.as_ptr().addr() + array.capacity() * size_of::<T>()).saturating_sub(start)
            / HUGE
            * HUGE;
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
