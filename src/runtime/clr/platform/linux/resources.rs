//! How much memory this process may take.

use std::fs;
use std::path::Path;

/// The bytes that we could still take: the least of what the machine and our control groups have left.
pub fn available_memory() -> Option<u64> {
    let number = |file: &Path, key: &str| {
        let text = fs::read_to_string(file).ok()?;
        text.lines()
            .find_map(|line| line.strip_prefix(key))?
            .split_whitespace()
            .next()?
            .parse::<u64>()
            .ok()
    };
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let own = Path::new("/sys/fs/cgroup").join(
        groups
            .lines()
            .find_map(|line| line.strip_prefix("0::/"))
            .unwrap_or_default(),
    );
    let left_in = |group: &Path| {
        Some(
            number(&group.join("memory.max"), "")?
                .saturating_sub(number(&group.join("memory.stat"), "anon ")?),
        )
    };
    own.ancestors()
        .filter_map(left_in)
        .chain(number(Path::new("/proc/meminfo"), "MemAvailable:").map(|kib| kib << 10))
        .min()
}
