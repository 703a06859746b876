//! The types that the functions of every system's folder take and give.

use std::io::{Read, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use crate::runtime::clr::dump::MappedFile;

/// The two directions of a connection between a server and a worker. Dropping the writer closes its direction.
pub struct Duplex {
    pub reader: Box<dyn Read + Send>,
    pub writer: Box<dyn Write + Send>,
}

/// A file that a process has loaded, such as its program or a library.
#[derive(Debug, PartialEq)]
pub struct LoadedFile {
    /// The address of the file's first byte.
    pub base: u64,
    /// The path as the process sees it.
    pub path: PathBuf,
}

/// A process's memory, divided into what a copy must store and what it can read from files later.
pub struct Regions {
    /// The memory that no file could give again.
    pub private: Vec<Range<u64>>,
    pub mapped: Vec<MappedFile>,
}

/// What a list of processes shows of one process, apart from its command line.
pub struct ProcessSummary {
    pub parent_pid: u32,
    pub name: String,
    pub is_dot_net: bool,
}

/// What the scheduler has counted for one thread since the thread started.
pub struct ThreadTime {
    /// The id by which the runtime knows the thread.
    pub id: u32,
    /// The time on a processor.
    pub running: Duration,
    /// The time in which it was ready to run, and other threads had the processors.
    pub queued: Duration,
    /// How often it has given up the processor to wait, where the system tells.
    pub sleep_count: Option<u64>,
    /// Whether it is known to be waiting now.
    pub is_asleep: bool,
}
