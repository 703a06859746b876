//! What `/proc` says of processes.

use std::fs;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::runtime::clr::ProcessId;
use crate::runtime::model::Process;
use crate::support::text::shorten;

const COMMAND_LINE_LIMIT: usize = 1000;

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
        Self::parse(&String::from_utf8_lossy(&fs::read(folder.as_ref().join("stat")).ok()?))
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
    Ok(ProcessId { pid, started: stat.context("there is no such process. Call list_processes")?.started })
}

pub fn is_alive(process: ProcessId) -> bool {
    identify(process.pid).is_ok_and(|now| now == process)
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
        let [range, rights, offset, _, _, rest] = line.splitn(6, ' ').collect::<Vec<_>>()[..] else { return None };
        let ((start, end), name) = (range.split_once('-')?, rest.trim_start());
        Some(Self {
            memory: number(start)?..number(end)?,
            is_readable: rights.starts_with('r') && !name.starts_with("[v"),
            is_shared: rights.ends_with('s'),
            offset: number(offset)?,
            path: name.starts_with('/').then(|| name.trim_end_matches(" (deleted)").into()),
            is_deleted: name.ends_with(" (deleted)"),
        })
    }
}

/// Lowest first.
pub fn mappings(pid: u32) -> io::Result<Vec<Mapping>> {
    Ok(String::from_utf8_lossy(&fs::read(folder(pid).join("maps"))?).lines().filter_map(Mapping::parse).collect())
}

/// A variable of the environment with which a process started.
pub fn variable(pid: u32, name: &str) -> Option<String> {
    let environment = fs::read(folder(pid).join("environ")).ok()?;
    String::from_utf8_lossy(&environment)
        .split('\0')
        .find_map(|entry| entry.strip_prefix(name)?.strip_prefix('=').map(str::to_owned))
}

/// The ids in a folder of `/proc`, in order.
pub fn numbered(folder: &Path) -> Vec<u32> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut ids: Vec<_> = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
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
    String::from_utf8_lossy(&arguments).trim_end_matches('\0').replace('\0', " ")
}

pub fn describe(pid: u32) -> Option<Process> {
    let (stat, arguments) = (Stat::of(folder(pid)).filter(|stat| !stat.has_ended())?, command_line(pid));
    // Anyone may read the names of threads, and a runtime that is linked into its program has these too.
    let threads = folder(pid).join("task");
    let is_runtimes =
        |thread: &u32| Stat::of(threads.join(thread.to_string())).is_some_and(|stat| stat.name.starts_with(".NET "));
    Some(Process {
        pid,
        parent_pid: stat.parent,
        name: stat.name,
        is_dot_net: numbered(&threads).iter().take(64).any(is_runtimes),
        command_line: (!arguments.is_empty()).then(|| shorten(&arguments, COMMAND_LINE_LIMIT)),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_with_brackets_does_not_shift_the_fields() {
        let stat = Stat::parse("7 (a) Z (b) S 3 7 7 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 4242 0 0").unwrap();
        assert_eq!(stat, Stat { name: "a) Z (b".into(), state: 'S', parent: 3, group: 7, started: 4242 });
    }
}
