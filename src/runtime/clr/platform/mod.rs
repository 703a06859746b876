//! The operating system. Each system's folder gives the same names, and the rest is written once on top of them.

mod copy;
mod runtime;
mod scratch;

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

/// What needs no system call is tested everywhere.
#[cfg(all(test, target_os = "linux"))]
#[path = "macos/handshake.rs"]
mod macos_handshake;
#[cfg(all(test, not(target_os = "macos")))]
#[path = "macos/records.rs"]
mod macos_records;
#[cfg(all(test, not(windows)))]
#[path = "windows/records.rs"]
mod windows_records;

use std::env::consts::{ARCH, OS};
use std::io::{Read, Write};
use std::ops::Range;
use std::path::PathBuf;

pub use copy::copy;
#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(target_os = "macos")]
pub use macos::*;
pub use runtime::{DIAGNOSTICS_SWITCHES, check_attachable, find_runtime};
pub use scratch::{Scratch, sweep};
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

use super::{ProcessId, Span};

const NO_SUCH_PROCESS: &str = "there is no such process. Call list_processes";
const COMMAND_LINE_LIMIT: usize = 1000;

/// The two directions of a connection between a server and a worker. Dropping the writer closes its direction.
pub struct Duplex {
    pub reader: Box<dyn Read + Send>,
    pub writer: Box<dyn Write + Send>,
}

/// A process's memory, as a copy needs to know it.
pub struct Regions {
    /// What no file could give again.
    pub private: Vec<Range<u64>>,
    pub mapped: Vec<(Span, PathBuf)>,
}

/// The folder for our own temporary files. An empty `TMPDIR` counts as none.
pub fn own_temporary_folder() -> PathBuf {
    Some(std::env::temp_dir())
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or_else(|| temporary_folder_named(None))
}

pub fn is_alive(process: ProcessId) -> bool {
    identify(process.pid).is_ok_and(|now| now == process)
}

/// How far the code for this platform falls short of having been tested on it. `docs/platforms.md` agrees.
pub fn caveat() -> Option<String> {
    let state = match (OS, ARCH) {
        ("linux", "x86_64") => return None,
        ("windows", "x86_64") => "have been run under Wine, and never on Windows itself",
        _ => "have only been compiled, and never run",
    };
    Some(format!(
        "on {OS} {ARCH}, the debugger and the heap reader {state}. Try them first on a process that can be restarted"
    ))
}

/// As `list_processes` shows it.
fn shown_command_line(pid: u32) -> Option<String> {
    Some(crate::support::text::shorten(
        &command_line(pid),
        COMMAND_LINE_LIMIT,
    ))
    .filter(|line| !line.is_empty())
}
