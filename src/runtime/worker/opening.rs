//! A debug worker's first steps: from the server's first request to a process under the debugger.

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};

use super::debugging::Worker;
use super::detaching::Departure;
use super::inbox::{Inbox, Input};
use super::outbox::{answer, refuse_for_now};
use super::protocol::Call;
use super::requests::{DebugRequest, Open, Resume};
use super::watchdog::{Watchdog, end_launched_program};
use crate::runtime::clr::platform::{self, StartupGate};
use crate::runtime::clr::{Callback, Debugger, ProcessId};
use crate::runtime::debug::{Callbacks, Engine};
use crate::runtime::values::Target;

const TIMEOUT: Duration = Duration::from_secs(20);
const POLL: Duration = Duration::from_millis(20);
const ENDED: &str = "it ended before its first line";
/// Up to this major version, the runtime cannot stop a thread that spins in an empty loop.
const LAST_VERSION_TO_NUDGE: u16 = 8;

/// Answers the requests `Open` and `Attach`. Gives `None` after a failure, which has then been reported.
pub fn open(mut inbox: Inbox) -> Option<Worker> {
    let call = match next_request(&mut inbox)? {
        DebugRequest::Open(call) => call,
        other => {
            refuse_for_now(other);
            return None;
        }
    };
    let opening = call.request;
    let worker = answer_open(call, inbox);
    if worker.is_none() {
        end_launched_program(opening);
    }
    worker
}

/// Gives `None` if the server has gone. No callback can come before the attach.
fn next_request(inbox: &mut Inbox) -> Option<DebugRequest> {
    match inbox.next(false) {
        Input::Request(request) => Some(request),
        Input::Callback(_) | Input::Closed => None,
    }
}

/// Answers `Open`, and goes on to the attach. A held process is one that waits before its runtime starts. For such a
/// process this first makes the startup gate, at which the runtime will wait for the debugger.
fn answer_open(call: Call<Open>, inbox: Inbox) -> Option<Worker> {
    let opening = call.request;
    let gate = if opening.is_held {
        StartupGate::new(opening.process).map(Some)
    } else {
        Ok(None)
    };
    match gate {
        Ok(gate) => {
            answer(call.responder, Ok(()));
            answer_attach(opening, gate, inbox)
        }
        Err(cause) => {
            answer(call.responder, Err(cause));
            None
        }
    }
}

fn answer_attach(opening: Open, gate: Option<StartupGate>, mut inbox: Inbox) -> Option<Worker> {
    let responder = match next_request(&mut inbox)? {
        DebugRequest::Attach(call) => call.responder,
        other => {
            refuse_for_now(other);
            return None;
        }
    };
    let Attached {
        mut worker,
        needs_nudging,
    } = match attach(opening, gate, inbox) {
        Ok(attached) => attached,
        Err(cause) => {
            answer(responder, Err(cause));
            return None;
        }
    };
    match worker.begin_first_session() {
        Ok(()) => {
            if needs_nudging && opening.is_held {
                start_nudging(opening.process);
            }
            answer(responder, Ok(worker.program()));
            Some(worker)
        }
        Err(cause) if opening.owned.is_some() => {
            drop(worker);
            answer(responder, Err(cause));
            None
        }
        Err(cause) => {
            // The server has its answer first, since a safe detach may take long.
            answer(responder, Err(cause));
            if worker.depart(None) == Departure::TakenOver {
                worker.serve_sessions();
            }
            None
        }
    }
}

/// A worker whose process has just come under the debugger.
struct Attached {
    worker: Worker,
    /// Whether the runtime needs our help to stop its threads.
    needs_nudging: bool,
}

/// Loads the runtime's debugging library and attaches it. A held process is first waited for at the gate.
fn attach(opening: Open, gate: Option<StartupGate>, mut inbox: Inbox) -> Result<Attached> {
    let process = opening.process;
    if let Some(gate) = &gate {
        wait_for_runtime(gate, process, &mut inbox)?;
    }
    let runtime = platform::find_runtime(process.pid)?;
    let executable = platform::executable(process.pid).unwrap_or_default();
    let needs_nudging = runtime
        .major_version()
        .is_some_and(|major| major <= LAST_VERSION_TO_NUDGE);
    if needs_nudging && !opening.is_held {
        start_nudging(process);
    }
    let watchdog = Watchdog::start(opening, &inbox);
    log::debug!(
        "attaching to process {} with the libraries in {}",
        process.pid,
        runtime.libraries.display()
    );
    let debugger = Debugger::attach(process.pid, &runtime, inbox.forwarder())?;
    drop(gate);

    let files = platform::files_of(process.pid);
    let target = Target::new(debugger.process.clone(), runtime, &executable, files);
    let worker = Worker {
        opening,
        inbox,
        engine: Engine::new(target),
        is_stopped: false,
        is_crashing: false,
        watchdog,
        debugger,
    };
    Ok(Attached {
        worker,
        needs_nudging,
    })
}

fn wait_for_runtime(gate: &StartupGate, process: ProcessId, inbox: &mut Inbox) -> Result<()> {
    let started = Instant::now();
    while !gate.wait(POLL) {
        ensure!(platform::is_alive(process) && !inbox.is_closed(), ENDED);
        ensure!(
            started.elapsed() < TIMEOUT,
            "no .NET runtime that allows debugging started in it. Check EnableDiagnostics"
        );
    }
    Ok(())
}

/// From now on, sends the runtime's activation signal to threads that stay busy, so that they can be stopped.
fn start_nudging(process: ProcessId) {
    std::thread::spawn(move || platform::nudge_while(process));
}

impl Worker {
    /// Brings the engine up to date with the process. A held program then stays stopped, and any other runs on.
    fn begin_first_session(&mut self) -> Result<()> {
        self.take_first_callbacks()?;
        self.is_stopped = true;
        if self.engine.target.modules.all().is_empty() {
            self.list_modules_again()?;
        }
        self.engine.begin_session(self.opening.stop_budget)?;
        if !self.opening.is_held {
            self.resume(Resume { step: None })?;
        }
        Ok(())
    }

    /// Takes callbacks until the program is ready for breakpoints, and leaves it stopped.
    ///
    /// A held program is ready when its own assembly has loaded, so that breakpoints bind at once. A running program
    /// is ready when the runtime has replayed its modules and then its threads.
    fn take_first_callbacks(&mut self) -> Result<()> {
        let target = self.engine.target.clone();
        loop {
            let callback = match self.inbox.within(TIMEOUT) {
                Some(Callback::Exited) => bail!(ENDED),
                Some(Callback::Failed(cause)) => bail!(cause),
                Some(callback) => callback,
                None => bail!("its runtime could not stop all of its threads"),
            };
            let is_end_of_replay = matches!(callback, Callback::ThreadStarted)
                && !target.process.has_queued_callbacks(None)?;
            self.engine.react(callback, &mut self.inbox);
            let is_ready = if self.opening.is_held {
                self.engine.main.is_some()
            } else {
                is_end_of_replay
            };
            if is_ready {
                return Ok(());
            }
            target.resume()?;
        }
    }

    /// Finds the modules in a later stop. The runtime replays none if it meets an assembly that is half loaded.
    fn list_modules_again(&mut self) -> Result<()> {
        let started = Instant::now();
        let modules = loop {
            self.is_stopped = false;
            self.engine.target.resume()?;
            self.pass_callbacks_for(POLL)?;
            self.stop_and_drain()?;
            match self.engine.target.process.modules() {
                Ok(modules) => break modules,
                Err(cause) => ensure!(
                    started.elapsed() < TIMEOUT,
                    "its assemblies cannot be listed: {cause}"
                ),
            }
        };
        log::debug!(
            "the modules were listed after {} ms",
            started.elapsed().as_millis()
        );
        for module in modules {
            self.engine
                .react(Callback::ModuleLoaded(module), &mut self.inbox);
        }
        Ok(())
    }

    /// Lets the program run for this long, and resumes it after each callback.
    fn pass_callbacks_for(&mut self, interval: Duration) -> Result<()> {
        let started = Instant::now();
        while let Some(time_left) = interval.checked_sub(started.elapsed()) {
            let Some(callback) = self.inbox.within(time_left) else {
                break;
            };
            ensure!(!matches!(callback, Callback::Exited), "it has ended");
            self.engine.react_silently(callback);
            self.engine.target.resume()?;
        }
        Ok(())
    }
}
