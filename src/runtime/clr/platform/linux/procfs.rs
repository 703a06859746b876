//! What `/proc` says of processes.

use std::fs;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::runtime::clr::ProcessId;
use crate::runtime::clr::platform::types::{LoadedFile, ProcessSummary};
use crate::runtime::problem::Problem;

/// The fields of a `stat` file that matter here.
#[derive(Debug, PartialEq)]
pub struct Stat {
    pub name: String,
    pub state: char,
    pub parent: u32,
    pub group: u32,
    pub started: u64,
}

impl Stat {
    pub fn of_process(pid: u32) -> Option<Self> {
        Self::parse(&read_text(pid, "stat").ok()?)
    }

    pub fn of_thread(pid: u32, thread: u32) -> Option<Self> {
        Self::parse(&read_text(pid, &format!("task/{thread}/stat")).ok()?)
    }

    /// Parses a `stat` file. The name is in brackets and may hold anything, brackets too.
    fn parse(text: &str) -> Option<Self> {
        // These positions count the fields that follow the name.
        const STATE: usize = 0;
        const PARENT: usize = 1;
        const GROUP: usize = 2;
        const START_TIME: usize = 19;
        let (_pid, rest) = text.split_once('(')?;
        let (name, rest) = rest.rsplit_once(") ")?;
        let fields: Vec<_> = rest.split(' ').collect();
        Some(Self {
            name: name.to_owned(),
            state: fields.get(STATE)?.chars().next()?,
            parent: fields.get(PARENT)?.parse().ok()?,
            group: fields.get(GROUP)?.parse().ok()?,
            started: fields.get(START_TIME)?.parse().ok()?,
        })
    }

    /// Whether the state is "zombie" or "dead".
    pub fn has_ended(&self) -> bool {
        matches!(self.state, 'Z' | 'X')
    }

    pub fn is_running(&self) -> bool {
        self.state == 'R'
    }

    /// Whether the state is "running" or "waiting for the disk".
    fn is_busy(&self) -> bool {
        matches!(self.state, 'R' | 'D')
    }
}

/// The folder in `/proc` of a process or a thread.
pub fn folder(pid: u32) -> PathBuf {
    PathBuf::from(format!("/proc/{pid}"))
}

/// Reads a file in a process's folder. Names and paths in such a file need not be UTF-8.
pub(super) fn read_text(pid: u32, name: &str) -> io::Result<String> {
    let bytes = fs::read(folder(pid).join(name))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Identifies the process that has this pid now.
pub fn identify(pid: u32) -> Result<ProcessId> {
    let stat = Stat::of_process(pid)
        .filter(|stat| !stat.has_ended())
        .context(Problem::NoSuchProcess)?;
    Ok(ProcessId {
        pid,
        started: stat.started,
    })
}

/// Whether the pid is still that process's, even if the process has ended.
pub fn has_id(process: ProcessId) -> bool {
    Stat::of_process(process.pid).is_some_and(|stat| stat.started == process.started)
}

/// Whether a signal or a tracer has stopped the process.
pub fn is_stopped(pid: u32) -> bool {
    Stat::of_process(pid).is_some_and(|stat| matches!(stat.state, 'T' | 't'))
}

/// Waits until every thread of the process sleeps, or until the time is up.
pub fn wait_until_idle(pid: u32, timeout: Duration) {
    const POLL: Duration = Duration::from_micros(500);
    let started = Instant::now();
    let is_busy = |thread| Stat::of_thread(pid, thread).is_some_and(|stat| stat.is_busy());
    while thread_ids(pid).into_iter().any(is_busy) && started.elapsed() < timeout {
        std::thread::sleep(POLL);
    }
}

/// The value of one line of a process's or a thread's `status` file.
fn status_field(pid: u32, name: &str) -> Option<String> {
    let status = read_text(pid, "status").ok()?;
    field_of_status(&status, name).map(str::to_owned)
}

/// The value of one line in the text of a `status` file.
pub(super) fn field_of_status<'a>(status: &'a str, name: &str) -> Option<&'a str> {
    let value = status
        .lines()
        .find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
    Some(value.trim())
}

/// The thread that traces the process, if any does.
pub fn tracer(pid: u32) -> Option<u32> {
    status_field(pid, "TracerPid")?
        .parse()
        .ok()
        .filter(|&tracer| tracer != 0)
}

/// The process to which a thread belongs.
pub fn process_of(thread: u32) -> Option<u32> {
    status_field(thread, "Tgid")?.parse().ok()
}

/// The signals that a thread has blocked. The lowest bit is signal 1.
pub fn blocked_signals(thread: u32) -> Option<u64> {
    u64::from_str_radix(&status_field(thread, "SigBlk")?, 16).ok()
}

pub fn working_folder(pid: u32) -> Option<PathBuf> {
    fs::read_link(folder(pid).join("cwd")).ok()
}

/// The paths of the files that a process has open.
pub fn open_files(pid: u32) -> Vec<PathBuf> {
    entries(&folder(pid).join("fd"))
        .filter_map(|entry| fs::read_link(entry.path()).ok())
        .collect()
}

/// A path that starts this very program, even if its file has been replaced since it started.
pub fn own_program() -> io::Result<PathBuf> {
    let path = std::env::current_exe()?;
    Ok(if path.exists() {
        path
    } else {
        folder(std::process::id()).join("exe")
    })
}

pub fn executable(pid: u32) -> io::Result<PathBuf> {
    fs::read_link(folder(pid).join("exe"))
}

/// One line of a process's `maps` file.
#[derive(Debug, PartialEq)]
pub struct Mapping {
    pub memory: Range<u64>,
    pub is_readable: bool,
    pub is_shared: bool,
    pub offset: u64,
    /// The mapped file, as the process sees it.
    pub path: Option<PathBuf>,
    pub is_deleted: bool,
}

impl Mapping {
    fn parse(line: &str) -> Option<Self> {
        const DELETED: &str = " (deleted)";
        let number = |digits| u64::from_str_radix(digits, 16).ok();
        let columns: Vec<_> = line.splitn(6, ' ').collect();
        let [range, rights, offset, _device, _inode, name] = columns[..] else {
            return None;
        };
        let (start, end) = range.split_once('-')?;
        let name = name.trim_start();
        // These are the kernel's own pages, such as `[vdso]` and `[vvar]`.
        let is_kernels = name.starts_with("[v");
        let is_file = name.starts_with('/');
        Some(Self {
            memory: number(start)?..number(end)?,
            is_readable: rights.starts_with('r') && !is_kernels,
            is_shared: rights.ends_with('s'),
            offset: number(offset)?,
            path: is_file.then(|| name.trim_end_matches(DELETED).into()),
            is_deleted: name.ends_with(DELETED),
        })
    }
}

/// A process's mappings, lowest address first.
pub fn mappings(pid: u32) -> io::Result<Vec<Mapping>> {
    let maps = read_text(pid, "maps")?;
    Ok(maps.lines().filter_map(Mapping::parse).collect())
}

/// The files whose first bytes a process has mapped. A file's lowest mapping need not be that one, since a single
/// file's assemblies can be mapped below its own start.
pub fn modules(pid: u32) -> Result<Vec<LoadedFile>> {
    let mappings = mappings(pid)
        .context("its memory map may not be read. Run the server as the user who owns the process, or as root")?;
    let mut modules = Vec::new();
    for mapping in mappings {
        if mapping.offset == 0
            && let Some(path) = mapping.path
        {
            modules.push(LoadedFile {
                base: mapping.memory.start,
                path,
            });
        }
    }
    Ok(modules)
}

/// A variable of the environment with which a process started.
pub fn environment_variable(pid: u32, name: &str) -> Option<String> {
    let environment = read_text(pid, "environ").ok()?;
    let value = environment
        .split('\0')
        .find_map(|entry| entry.strip_prefix(name)?.strip_prefix('='))?;
    Some(value.to_owned())
}

/// The entries of a folder that can be read.
fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    folder.read_dir().into_iter().flatten().flatten()
}

/// The numbers that are names of entries in a folder, in order.
fn numbered_entries(folder: &Path) -> Vec<u32> {
    let mut ids: Vec<_> = entries(folder)
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .collect();
    ids.sort_unstable();
    ids
}

pub fn process_ids() -> Vec<u32> {
    numbered_entries(Path::new("/proc"))
}

pub fn thread_ids(pid: u32) -> Vec<u32> {
    numbered_entries(&folder(pid).join("task"))
}

/// The pid of a process's parent, and the id of its process group.
pub fn parent_and_group(pid: u32) -> Option<(u32, u32)> {
    Stat::of_process(pid).map(|stat| (stat.parent, stat.group))
}

/// A process's arguments, with spaces between.
pub fn command_line(pid: u32) -> String {
    let arguments = read_text(pid, "cmdline").unwrap_or_default();
    arguments.trim_end_matches('\0').replace('\0', " ")
}

pub fn summarize(pid: u32) -> Option<ProcessSummary> {
    let stat = Stat::of_process(pid).filter(|stat| !stat.has_ended())?;
    Some(ProcessSummary {
        parent_pid: stat.parent,
        name: stat.name,
        is_dot_net: has_runtime_thread(pid),
    })
}

/// Whether one of a process's first threads has a name that the .NET runtime gives.
///
/// Anyone may read the names of threads, and a runtime that is linked into its program has such threads too.
fn has_runtime_thread(pid: u32) -> bool {
    const SEARCHED_THREADS: usize = 64;
    thread_ids(pid)
        .into_iter()
        .take(SEARCHED_THREADS)
        .filter_map(|thread| Stat::of_thread(pid, thread))
        .any(|stat| stat.name.starts_with(".NET "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_with_brackets_does_not_shift_the_fields() {
        let stat =
            Stat::parse("7 (a) Z (b) S 3 7 7 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 4242 0 0").unwrap();
        assert_eq!(
            stat,
            Stat {
                name: "a) Z (b".into(),
                state: 'S',
                parent: 3,
                group: 7,
                started: 4242
            }
        );
    }

    #[test]
    fn a_mapping_keeps_the_spaces_in_its_path() {
        let mapping = Mapping::parse(
            "ffff1000-ffff3000 r-xp 00002000 fe:01 77    /a b/libcoreclr.so (deleted)",
        )
        .unwrap();
        assert_eq!(
            (mapping.memory, mapping.offset, mapping.is_deleted),
            (0xFFFF_1000..0xFFFF_3000, 0x2000, true)
        );
        assert_eq!(mapping.path, Some("/a b/libcoreclr.so".into()));
    }
}
