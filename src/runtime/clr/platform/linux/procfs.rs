//! What `/proc` says of processes.

use std::fs;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::runtime::clr::ProcessId;
use crate::runtime::clr::platform::{NO_SUCH_PROCESS, shown_command_line};
use crate::runtime::model::Process;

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
    pub fn of(folder: impl AsRef<Path>) -> Option<Self> {
        Self::parse(&String::from_utf8_lossy(
            &fs::read(folder.as_ref().join("stat")).ok()?,
        ))
    }

    /// The name is in brackets and may hold anything, brackets too.
    fn parse(text: &str) -> Option<Self> {
        let (name, rest) = text.split_once('(')?.1.rsplit_once(") ")?;
        let fields: Vec<_> = rest.split(' ').collect();
        Some(Self {
            name: name.to_owned(),
            state: fields.first()?.chars().next()?,
            parent: fields.get(1)?.parse().ok()?,
            group: fields.get(2)?.parse().ok()?,
            started: fields.get(19)?.parse().ok()?,
        })
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.state, 'Z' | 'X')
    }
}

pub fn folder(pid: u32) -> PathBuf {
    PathBuf::from(format!("/proc/{pid}"))
}

pub fn identify(pid: u32) -> Result<ProcessId> {
    let stat = Stat::of(folder(pid)).filter(|stat| !stat.has_ended());
    Ok(ProcessId {
        pid,
        started: stat.context(NO_SUCH_PROCESS)?.started,
    })
}

/// Whether the id is still that process's, even if it has ended.
pub fn has_id(process: ProcessId) -> bool {
    Stat::of(folder(process.pid)).is_some_and(|stat| stat.started == process.started)
}

pub fn is_stopped(pid: u32) -> bool {
    Stat::of(folder(pid)).is_some_and(|stat| matches!(stat.state, 'T' | 't'))
}

/// Waits until every thread of the process sleeps, or until the time is up.
pub fn wait_until_idle(pid: u32, timeout: Duration) {
    let started = Instant::now();
    let threads = folder(pid).join("task");
    let is_busy = |thread: &u32| {
        Stat::of(threads.join(thread.to_string()))
            .is_some_and(|stat| matches!(stat.state, 'R' | 'D'))
    };
    while numbered(&threads).iter().any(is_busy) && started.elapsed() < timeout {
        std::thread::sleep(Duration::from_micros(500));
    }
}

/// The value of one line of a process's or a thread's `status` file.
fn status_field(pid: u32, name: &str) -> Option<String> {
    let status = String::from_utf8_lossy(&fs::read(folder(pid).join("status")).ok()?).into_owned();
    let value = status
        .lines()
        .find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
    Some(value.trim().to_owned())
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

pub fn open_files(pid: u32) -> Vec<PathBuf> {
    let entries = folder(pid)
        .join("fd")
        .read_dir()
        .into_iter()
        .flatten()
        .flatten();
    entries
        .filter_map(|entry| fs::read_link(entry.path()).ok())
        .collect()
}

/// This very program, even if its file has been replaced since it started.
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

#[derive(Debug, PartialEq)]
pub struct Mapping {
    pub memory: Range<u64>,
    pub is_readable: bool,
    pub is_shared: bool,
    pub offset: u64,
    /// As the process sees it.
    pub path: Option<PathBuf>,
    pub is_deleted: bool,
}

impl Mapping {
    fn parse(line: &str) -> Option<Self> {
        let number = |digits| u64::from_str_radix(digits, 16).ok();
        let [range, rights, offset, _, _, rest] = line.splitn(6, ' ').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let ((start, end), name) = (range.split_once('-')?, rest.trim_start());
        Some(Self {
            memory: number(start)?..number(end)?,
            is_readable: rights.starts_with('r') && !name.starts_with("[v"),
            is_shared: rights.ends_with('s'),
            offset: number(offset)?,
            path: name
                .starts_with('/')
                .then(|| name.trim_end_matches(" (deleted)").into()),
            is_deleted: name.ends_with(" (deleted)"),
        })
    }
}

/// Lowest first.
pub fn mappings(pid: u32) -> io::Result<Vec<Mapping>> {
    Ok(
        String::from_utf8_lossy(&fs::read(folder(pid).join("maps"))?)
            .lines()
            .filter_map(Mapping::parse)
            .collect(),
    )
}

/// Where each file starts. A single file's assemblies can be mapped below its own start.
pub fn modules(pid: u32) -> Result<Vec<(u64, PathBuf)>> {
    let mappings = mappings(pid)
        .context("its memory map may not be read. Run the server as the user who owns the process, or as root")?;
    let starts = mappings.into_iter().filter(|each| each.offset == 0);
    Ok(starts
        .filter_map(|each| Some((each.memory.start, each.path?)))
        .collect())
}

/// A variable of the environment with which a process started.
pub fn variable(pid: u32, name: &str) -> Option<String> {
    let environment = fs::read(folder(pid).join("environ")).ok()?;
    String::from_utf8_lossy(&environment)
        .split('\0')
        .find_map(|entry| {
            entry
                .strip_prefix(name)?
                .strip_prefix('=')
                .map(str::to_owned)
        })
}

/// The ids in a folder of `/proc`, in order.
pub fn numbered(folder: &Path) -> Vec<u32> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut ids: Vec<_> = entries
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .collect();
    ids.sort_unstable();
    ids
}

pub fn process_ids() -> Vec<u32> {
    numbered(Path::new("/proc"))
}

pub fn parent_and_group(pid: u32) -> Option<(u32, u32)> {
    Stat::of(folder(pid)).map(|stat| (stat.parent, stat.group))
}

pub fn command_line(pid: u32) -> String {
    let arguments = fs::read(folder(pid).join("cmdline")).unwrap_or_default();
    String::from_utf8_lossy(&arguments)
        .trim_end_matches('\0')
        .replace('\0', " ")
}

pub fn describe(pid: u32) -> Option<Process> {
    let stat = Stat::of(folder(pid)).filter(|stat| !stat.has_ended())?;
    // Anyone may read the names of threads, and a runtime that is linked into its program has these too.
    let threads = folder(pid).join("task");
    let is_runtimes = |thread: &u32| {
        Stat::of(threads.join(thread.to_string()))
            .is_some_and(|stat| stat.name.starts_with(".NET "))
    };
    Some(Process {
        pid,
        parent_pid: stat.parent,
        name: stat.name,
        is_dot_net: numbered(&threads).iter().take(64).any(is_runtimes),
        command_line: shown_command_line(pid),
    })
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
