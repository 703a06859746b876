//! What the server and a worker say to each other, as one JSON value a line.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::runtime::clr::ProcessId;
use crate::runtime::heap;
use crate::runtime::model::{BreakpointSpec, ExceptionFilter, Step, Stop, Window};

/// The first request.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Opening {
    pub process: ProcessId,
    /// Whether it waits, before its runtime starts, for the gate.
    pub is_held: bool,
    /// What the server launched, and so is ended with it: the process itself, or the test driver above it.
    pub owned: Option<ProcessId>,
    pub log_level: log::LevelFilter,
}

/// How a request to detach has ended.
#[derive(Serialize, Deserialize)]
pub enum Detached {
    /// The program runs on with no debugger.
    Running,
    /// The program runs on, but a detach is not safe yet, for this reason. The worker stays until it is.
    WorkerStays(String),
    /// The program has ended.
    Exited,
}

/// Each comment names the type of the answer.
#[derive(Serialize, Deserialize)]
pub enum Request {
    /// `()`, once a launched process may be let go.
    Open(Opening),
    /// The program's file as `Option<PathBuf>`, once a launched process is held before its first line or another is running again.
    Attach,
    /// `()`
    StopAtEntry,
    /// `Breakpoint`
    SetBreakpoint(BreakpointSpec),
    /// `()`
    RemoveBreakpoints(Vec<u32>),
    /// `Vec<Breakpoint>`
    Breakpoints,
    /// `()`
    SetExceptions(ExceptionFilter),
    /// `()`, after `Event::Running`.
    Resume(Option<Step>),
    /// `()`, after `Event::Stopped`.
    Pause(Option<u32>),
    /// `Detached`. The worker then takes no more requests.
    Detach,
    Inspect(Question),
    /// To a reader, which opens the origin at its first: the `Answer` that the question names.
    Read(Origin, heap::model::Question, heap::model::Paging),
    /// To a reader: `Captured`
    Capture(ProcessId, PathBuf),
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Origin {
    Dump {
        path: PathBuf,
        runtime: Option<PathBuf>,
    },
    Process(ProcessId, Hold),
}

/// How a process is kept from changing while it is read.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Hold {
    /// It is paused for the first question, and no other can be asked.
    Freeze,
    /// It is paused while its memory is copied.
    Copy,
    /// A debug session has stopped it.
    Stopped,
}

impl Origin {
    pub fn is_running(&self) -> bool {
        matches!(self, Self::Process(_, Hold::Freeze | Hold::Copy))
    }
}

/// What needs a stopped program.
#[derive(Serialize, Deserialize)]
pub enum Question {
    /// `Vec<Thread>`
    Threads(Window),
    /// `Vec<Frame>`
    CallStack(Option<u32>, Window),
    /// `Vec<Scope>`
    Scopes(u32),
    /// `Page<Variable>`
    Variables(u32, Window),
    /// `Option<Exception>`
    Exception(Option<u32>),
    /// `Evaluation`
    Evaluate {
        expression: String,
        frame: Option<u32>,
        timeout: std::time::Duration,
        may_run_code: bool,
    },
}

#[derive(Serialize, Deserialize)]
pub struct Numbered {
    pub number: u64,
    pub request: Request,
}

#[derive(Serialize, Deserialize)]
pub enum Report {
    Answer(u64, Result<serde_json::Value, String>),
    Event(Event),
    /// So much of so much is done.
    Progress(usize, usize),
    /// A record for the server's log.
    Log(log::Level, String),
}

#[derive(Serialize, Deserialize)]
pub enum Event {
    Running,
    Stopped(Box<Stop>),
    /// Text for the program's output.
    Log(String),
    Exited,
    /// The runtime's debugger has failed for good.
    Failed(String),
}
