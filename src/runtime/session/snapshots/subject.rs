//! The process, dump or snapshot that a question is about.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::Result;

use crate::runtime::clr::{DumpLookup, platform};
use crate::runtime::session::debug_session::Session;
use crate::runtime::worker::reader_requests::{Hold, Origin};

#[derive(Clone)]
pub enum Subject {
    Session(Arc<Session>),
    Process(u32),
    Dump {
        path: PathBuf,
        lookup: DumpLookup,
    },
    /// The snapshot with this id. If it cannot answer, its process is read again.
    Snapshot(String),
    /// The snapshot with this id, as the earlier side of a comparison. Its process is never read again.
    Baseline(String),
}

/// Something that stays the same for as long as a subject's memory does.
#[derive(PartialEq)]
pub enum MemoryVersion {
    /// The number that a stopped debug session gives to its program's memory.
    Stop(u64),
    File {
        len: u64,
        modified: Option<SystemTime>,
    },
}

impl Subject {
    /// The id of the live process, if the subject is one.
    pub fn pid(&self) -> Option<u32> {
        match self {
            Self::Session(session) => session.pid(),
            Self::Process(pid) => Some(*pid),
            Self::Dump { .. } | Self::Snapshot(_) | Self::Baseline(_) => None,
        }
    }

    /// The present version of the subject's memory. A running process has none, since its memory always changes.
    pub(super) fn memory_version(&self) -> Option<MemoryVersion> {
        match self {
            Self::Session(session) => session.memory_version().map(MemoryVersion::Stop),
            Self::Dump { path, .. } => {
                let file = path.metadata().ok()?;
                Some(MemoryVersion::File {
                    len: file.len(),
                    modified: file.modified().ok(),
                })
            }
            Self::Process(_) | Self::Snapshot(_) | Self::Baseline(_) => None,
        }
    }

    /// The subject as an error message names it.
    pub(super) fn name(&self) -> String {
        match self {
            Self::Session(session) => match session.pid() {
                Some(pid) => format!("process {pid}"),
                None => format!("session {}", session.id),
            },
            Self::Process(pid) => format!("process {pid}"),
            Self::Dump { path, .. } => path.display().to_string(),
            Self::Snapshot(id) | Self::Baseline(id) => format!("snapshot {id}"),
        }
    }

    /// What a new reader is to open. A process is held as `hold_if_running` says, unless a debugger has stopped it.
    pub(super) fn origin(&self, hold_if_running: Hold) -> Result<Origin> {
        if let Self::Dump { path, lookup } = self {
            return Ok(Origin::Dump {
                path: std::path::absolute(path)?,
                lookup: lookup.clone(),
            });
        }
        let is_stopped = self.memory_version().is_some();
        let hold = if is_stopped {
            Hold::Stopped
        } else {
            hold_if_running
        };
        let process = platform::identify(self.pid().unwrap_or(0))?;
        Ok(Origin::Process(process, hold))
    }
}
