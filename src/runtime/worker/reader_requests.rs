//! The requests that a heap reader takes, each with the type of its answer.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::protocol::Call;
use crate::runtime::clr::{DumpLookup, ProcessId};
use crate::runtime::heap::model::{Captured, Question};
use crate::runtime::model::{Paging, Request};

/// A call to a heap reader.
#[derive(Serialize, Deserialize)]
pub enum ReaderRequest {
    Read(Call<Read>),
    Capture(Call<Capture>),
}

impl From<Call<Read>> for ReaderRequest {
    fn from(call: Call<Read>) -> Self {
        Self::Read(call)
    }
}

impl From<Call<Capture>> for ReaderRequest {
    fn from(call: Call<Capture>) -> Self {
        Self::Capture(call)
    }
}

/// Asks a question about a heap. The reader opens the origin at its first such request.
#[derive(Serialize, Deserialize)]
pub struct Read {
    pub origin: Origin,
    pub question: Question,
    pub paging: Paging,
}

impl Request for Read {
    /// The JSON of the question's own `AnswerTo` type. The reader's handler for the question and the asker
    /// are both compiled against that type.
    type Answer = serde_json::Value;
}

/// Writes a dump of a process.
#[derive(Serialize, Deserialize)]
pub struct Capture {
    pub process: ProcessId,
    pub path: PathBuf,
}

impl Request for Capture {
    type Answer = Captured;
}

/// Where a heap is read from.
#[derive(Clone, Serialize, Deserialize)]
pub enum Origin {
    Dump { path: PathBuf, lookup: DumpLookup },
    Process(ProcessId, Hold),
}

/// How a process is kept from changing while it is read.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Hold {
    /// The process is paused for the first question, and no other question can read its memory.
    Freeze,
    /// The process is paused while its memory is copied.
    Copy,
    /// A debug session has stopped the process.
    Stopped,
}

impl Origin {
    /// Whether the origin is a process that runs on between readings.
    pub fn is_running(&self) -> bool {
        matches!(self, Self::Process(_, Hold::Freeze | Hold::Copy))
    }
}
