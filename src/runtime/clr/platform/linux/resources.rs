//! How much memory this process may take.

use std::fs;
use std::path::Path;

/// The bytes that we could still take: the least of what the machine and our control groups have left.
pub fn available_memory() -> Option<u64> {
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let own_group = groups.lines().find_map(|line| line.strip_prefix("0::/"));
    let own_folder = Path::new("/sys/fs/cgroup").join(own_group.unwrap_or_default());
    let left_in_groups = own_folder.ancestors().filter_map(left_in_group);
    left_in_groups.chain(left_on_machine()).min()
}

fn left_on_machine() -> Option<u64> {
    let kibibytes = number_after("MemAvailable:", Path::new("/proc/meminfo"))?;
    Some(kibibytes << 10)
}

/// The bytes that a control group has left, if it has a limit. Only anonymous memory counts as used.
fn left_in_group(folder: &Path) -> Option<u64> {
    let limit = number_after("", &folder.join("memory.max"))?;
    let used = number_after("anon ", &folder.join("memory.stat"))?;
    Some(limit.saturating_sub(used))
}

/// The number on the first line of a file that starts with `key`.
fn number_after(key: &str, file: &Path) -> Option<u64> {
    let text = fs::read_to_string(file).ok()?;
    let rest = text.lines().find_map(|line| line.strip_prefix(key))?;
    rest.split_whitespace().next()?.parse().ok()
}
