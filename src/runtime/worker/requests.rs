//! The requests that a debug worker takes, each with the type of its answer.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::protocol::{Call, Report, envelope};
use crate::runtime::clr::ProcessId;
use crate::runtime::model::{
    Breakpoint, BreakpointSpec, COMPILE_TIMEOUT, Exception, ExceptionFilter, Extra, Frame,
    OpenedEvaluation, Page, Paging, Request, Scope, Step, StopBudget, Thread, Variable,
};
use crate::runtime::recording::TraceSpec;

envelope! {
    /// A call to a debug worker.
    DebugRequest {
        Open,
        Attach,
        Detach,
        StopAtEntry,
        SetBreakpoint,
        RemoveBreakpoints,
        ListBreakpoints,
        SetExceptions,
        ClaimModules,
        Resume,
        Pause,
        BeginTrace,
        EndTrace,
        Threads,
        CallStack,
        Scopes,
        Variables,
        CurrentException,
        Evaluate,
    }
}

/// The first request of a session. Once it is answered, a process that is held may be released.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Open {
    pub process: ProcessId,
    /// Whether the process waits, before its runtime starts, for the worker to make the startup gate.
    pub is_held: bool,
    /// What the server launched, and so is ended with it: the process itself, or the test driver above it.
    pub owned: Option<ProcessId>,
    pub log_level: log::LevelFilter,
    pub stop_budget: StopBudget,
}

impl Request for Open {
    type Answer = ();
}

/// The second request. It is answered once a held process has reached its own assembly, or another is running again.
#[derive(Serialize, Deserialize)]
pub struct Attach;

impl Request for Attach {
    /// The DLL or single file that holds the program's `Main`.
    type Answer = Option<PathBuf>;
}

/// The last request of a session whose program is to run on.
#[derive(Serialize, Deserialize)]
pub struct Detach;

impl Request for Detach {
    type Answer = Detached;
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

/// Makes a held program stop on the first line of `Main`, once it is resumed.
#[derive(Serialize, Deserialize)]
pub struct StopAtEntry;

impl Request for StopAtEntry {
    type Answer = ();
}

/// Sets a breakpoint, in place of any that has the same id.
#[derive(Serialize, Deserialize)]
pub struct SetBreakpoint(pub BreakpointSpec);

impl Request for SetBreakpoint {
    type Answer = Breakpoint;
}

#[derive(Serialize, Deserialize)]
pub struct RemoveBreakpoints {
    pub ids: Vec<u32>,
}

impl Request for RemoveBreakpoints {
    type Answer = ();
}

#[derive(Serialize, Deserialize)]
pub struct ListBreakpoints;

impl Request for ListBreakpoints {
    type Answer = Vec<Breakpoint>;
}

#[derive(Serialize, Deserialize)]
pub struct SetExceptions(pub ExceptionFilter);

impl Request for SetExceptions {
    type Answer = ();
}

/// Makes the modules of these names the user's own.
#[derive(Serialize, Deserialize)]
pub struct ClaimModules(pub Vec<String>);

impl Request for ClaimModules {
    /// A warning for each name that matches no module.
    type Answer = Vec<String>;
}

/// Lets the program run, or take a step. `Event::Running` comes before the answer.
#[derive(Serialize, Deserialize)]
pub struct Resume {
    pub step: Option<Step>,
}

impl Request for Resume {
    type Answer = ();
}

/// Stops all threads. `Event::Stopped` comes before the answer.
#[derive(Serialize, Deserialize)]
pub struct Pause {
    /// The thread that the stop is to show.
    pub thread: Option<u32>,
}

impl Request for Pause {
    type Answer = ();
}

/// Begins a trace, and lets the program run. Its entries come as events, and any stop ends it.
#[derive(Serialize, Deserialize)]
pub struct BeginTrace(pub TraceSpec);

impl Request for BeginTrace {
    type Answer = ();
}

/// Ends the trace that is in progress, if there is one.
#[derive(Serialize, Deserialize)]
pub struct EndTrace {
    /// Whether to stop the program, if the traced call has begun.
    pub pauses_call: bool,
}

impl Request for EndTrace {
    type Answer = ();
}

/// A request that reads a stopped program. Where it names no thread or frame, it means the stop's.
pub trait Question: Request {
    /// How much longer than other requests this one may take.
    fn extra_time(&self) -> Duration {
        Duration::ZERO
    }

    /// Whether it may change the program's memory.
    fn may_run_code(&self) -> bool {
        false
    }
}

#[derive(Serialize, Deserialize)]
pub struct Threads {
    pub paging: Paging,
}

impl Request for Threads {
    type Answer = Vec<Thread>;
}

impl Question for Threads {}

#[derive(Serialize, Deserialize)]
pub struct CallStack {
    pub thread: Option<u32>,
    pub paging: Paging,
}

impl Request for CallStack {
    type Answer = Vec<Frame>;
}

impl Question for CallStack {}

#[derive(Serialize, Deserialize)]
pub struct Scopes {
    pub frame: u32,
}

impl Request for Scopes {
    type Answer = Vec<Scope>;
}

impl Question for Scopes {}

/// Asks what is inside a scope or a variable.
#[derive(Serialize, Deserialize)]
pub struct Variables {
    pub reference: u32,
    pub paging: Paging,
    pub extras: Vec<Extra>,
    /// How long the code of one line may run, if there are extras.
    pub timeout: Duration,
}

impl Request for Variables {
    type Answer = Page<Variable>;
}

impl Question for Variables {
    fn extra_time(&self) -> Duration {
        time_for(&self.extras, self.timeout)
    }

    fn may_run_code(&self) -> bool {
        !self.extras.is_empty()
    }
}

/// The longest that extras are waited for. A page starts no line after one time-out's length, and its last line may
/// make a few calls of that length each.
fn time_for(extras: &[Extra], timeout: Duration) -> Duration {
    const LONGEST_IN_TIMEOUTS: u32 = 6;
    if extras.is_empty() {
        return Duration::ZERO;
    }
    timeout * LONGEST_IN_TIMEOUTS
}

#[derive(Serialize, Deserialize)]
pub struct CurrentException {
    pub thread: Option<u32>,
}

impl Request for CurrentException {
    type Answer = Option<Exception>;
}

impl Question for CurrentException {}

#[derive(Serialize, Deserialize)]
pub struct Evaluate {
    pub expression: String,
    pub frame: Option<u32>,
    pub timeout: Duration,
    pub may_run_code: bool,
    pub extras: Vec<Extra>,
    /// For what the extras list inside the result.
    pub paging: Paging,
}

impl Request for Evaluate {
    type Answer = OpenedEvaluation;
}

impl Question for Evaluate {
    fn extra_time(&self) -> Duration {
        self.timeout + COMPILE_TIMEOUT + time_for(&self.extras, self.timeout)
    }

    fn may_run_code(&self) -> bool {
        self.may_run_code
    }
}
