//! This process's own memory.

use std::fs;
use std::path::Path;

/// The bytes that we could still take: the least of what the machine and our control groups have left.
pub fn available_memory() -> Option<u64> {
    let number = |file: &Path, key: &str| {
        let text = fs::read_to_string(file).ok()?;
        text.lines().find_map(|line| line.strip_prefix(key))?.split_whitespace().next()?.parse::<u64>().ok()
    };
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let own =
        Path::new("/sys/fs/cgroup").join(groups.lines().find_map(|line| line.strip_prefix("0::/")).unwrap_or_default());
    let left_in = |group: &Path| {
        Some(number(&group.join("memory.max"), "")?.saturating_sub(number(&group.join("memory.stat"), "anon ")?))
    };
    own.ancestors()
        .filter_map(left_in)
        .chain(number(Path::new("/proc/meminfo"), "MemAvailable:").map(|kib| kib << 10))
        .min()
}

/// A large array, in huge pages where the system gives them: most of its cost is otherwise page faults.
pub fn zeroed<T: Clone + Default>(len: usize) -> Vec<T> {
    const HUGE_PAGE: usize = 2 << 20;
    let mut items = vec![T::default(); len];
    let (start, bytes) = (items.as_mut_ptr().cast::<u8>(), size_of_val(&items[..]));
    let skipped = start.align_offset(HUGE_PAGE);
    if let Some(rest) = bytes.checked_sub(skipped) {
        // SAFETY: the range lies in the array, and this advice changes no content.
        unsafe { libc::madvise(start.add(skipped).cast(), rest / HUGE_PAGE * HUGE_PAGE, libc::MADV_HUGEPAGE) };
    }
    items
}
