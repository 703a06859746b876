//! The process that holds one debug session. A crash of the runtime's libraries ends only it.
//!
//! A debugger that dies without detaching ruins its target. So a worker outlives its server: when its
//! input closes, it ends a target that was launched, and detaches from any other.

mod detaching;
mod inbox;
mod link;
pub mod messages;
mod opening;
mod outbox;
pub mod port_keeper;
pub mod reader;
mod subject;
mod watchdog;

use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Result, anyhow, bail, ensure};
use serde_json::{Value, to_value};

use super::clr::{self, Callback, platform};
use super::debug::{Engine, Reaction};
use super::model::{Step, Stop, StopReason};
use detaching::Departure;
use inbox::{Inbox, Input};
pub use link::{Gone, Link, Listener, Watcher};
use messages::{Event, Opening, Question, Request};
use outbox::{announce, answer};
use watchdog::Watchdog;

/// Values are chained to those that they were read from, so a long linked list is a deep recursion.
const STACK_SIZE: usize = 512 << 20;

pub fn run() -> Result<()> {
    outbox::start_logging();
    platform::tune_allocator();
    let inbox = Inbox::listen();
    let engine_thread = std::thread::Builder::new()
        .stack_size(STACK_SIZE)
        .spawn(|| opening::open(inbox).map(Worker::work))?;
    let _a_panic_has_been_reported = engine_thread.join();
    // The libraries' own threads and exit handlers may wait for a target that is gone.
    platform::exit_at_once()
}

/// A fault of ours spoils one answer, and must not leave the target stopped for good.
fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        Err(anyhow!(
            "mcp-discover met an internal error; its log has the details"
        ))
    })
}

struct Worker {
    opening: Opening,
    inbox: Inbox,
    engine: Engine,
    /// Whether we owe the runtime a `resume` for a stop that the user can see.
    is_stopped: bool,
    /// Whether the program has stopped on an exception that will end it.
    is_crashing: bool,
    watchdog: Watchdog,
    debugger: clr::Debugger,
}

/// Why a session has ended.
enum Ending {
    /// The program has ended, or the worker has ended it.
    ProgramIsGone,
    /// The program is to run on. The number is that of the request to detach, if there was one.
    Detach(Option<u64>),
}

impl Worker {
    /// Serves its first session, and then each that takes it over while it waits to detach.
    fn work(mut self) {
        while let Ending::Detach(request) = self.serve() {
            if self.depart(request) != Departure::TakenOver {
                return;
            }
        }
    }

    fn serve(&mut self) -> Ending {
        loop {
            let input = self.inbox.next(self.is_stopped);
            let _of_an_earlier_answer = self.engine.target.omissions.take_message();
            match input {
                Input::Callback(Callback::Exited) => {
                    announce(Event::Exited);
                    return Ending::ProgramIsGone;
                }
                Input::Callback(Callback::Failed(cause))
                    if platform::is_alive(self.opening.process) =>
                {
                    log::error!("the runtime's debugger failed: {cause}");
                    announce(Event::Failed(cause.to_string()));
                    let _it_is_tried_all_the_same = self.engine.target.resume();
                }
                Input::Callback(callback) => self.run_on(Some(callback)),
                Input::Request(number, Request::Detach) => return Ending::Detach(Some(number)),
                Input::Request(number, Request::Resume(_)) if cfg!(windows) && self.is_crashing => {
                    self.let_crash(number);
                    return Ending::ProgramIsGone;
                }
                Input::Request(number, request) => {
                    answer(number, guarded(|| self.perform(request)))
                }
                Input::Closed if self.opening.owned.is_some() => {
                    opening::end(self.opening);
                    return Ending::ProgramIsGone;
                }
                Input::Closed => return Ending::Detach(None),
            }
        }
    }

    /// Acts on a callback and on any that evaluations have postponed, until one of them stops the program.
    fn run_on(&mut self, mut callback: Option<Callback>) {
        while let Some(next) = callback.take().or_else(|| self.engine.take_postponed()) {
            let reaction = self.react(next);
            if !reaction.log.is_empty() {
                announce(Event::Log(reaction.log));
            }
            if let Some(stop) = reaction.stop {
                self.is_stopped = true;
                self.is_crashing |= stop
                    .exception
                    .as_ref()
                    .is_some_and(|exception| exception.unhandled);
                return announce(Event::Stopped(Box::new(stop)));
            }
        }
        // If the process has died, `Exited` follows.
        if let Err(cause) = self.engine.target.resume()
            && platform::is_alive(self.opening.process)
        {
            log::warn!("the program could not be resumed: {cause}");
            announce(Event::Log(format!(
                "mcp-discover: the program could not be resumed: {cause}\n"
            )));
        }
    }

    /// If the engine panics, a callback that might have stopped the program does stop it.
    fn react(&mut self, callback: Callback) -> Reaction {
        let thread = callback.thread().cloned();
        let cause = match guarded(|| Ok(self.engine.react(callback, &mut self.inbox))) {
            Ok(reaction) => return reaction,
            Err(cause) => cause.to_string(),
        };
        let Some(thread) = thread else {
            return Reaction {
                log: format!("{cause}. A breakpoint may be missed\n"),
                stop: None,
            };
        };
        let stop = guarded(|| Ok(self.engine.stop_for_failure(thread, &cause)));
        let bare = |_| Stop {
            message: Some(cause.clone()),
            ..Stop::bare(StopReason::Pause)
        };
        Reaction {
            log: String::new(),
            stop: Some(stop.unwrap_or_else(bare)),
        }
    }

    fn perform(&mut self, request: Request) -> Result<Value> {
        Ok(match request {
            Request::StopAtEntry => to_value(self.while_stopped(Engine::stop_at_entry)?)?,
            Request::SetBreakpoint(spec) => {
                to_value(self.while_stopped(|engine| {
                    engine.breakpoints.set(spec, &engine.target.modules)
                })?)?
            }
            Request::RemoveBreakpoints(ids) => to_value(self.while_stopped(|engine| {
                engine.breakpoints.remove(&ids);
                Ok(())
            })?)?,
            Request::Breakpoints => to_value(self.while_stopped(|engine| {
                Ok(engine.breakpoints.statuses(&engine.target.modules))
            })?)?,
            Request::SetExceptions(filter) => {
                to_value(self.while_stopped(|engine| engine.set_exceptions(filter))?)?
            }
            Request::Resume(step) => to_value(self.resume(step)?)?,
            Request::Pause(thread) => to_value(self.pause(thread)?)?,
            Request::Inspect(question) => self.inspect(question)?,
            // A worker that has been taken over is attached already.
            Request::Attach => to_value(self.program())?,
            Request::Open(_) | Request::Detach | Request::Read(..) | Request::Capture(..) => {
                bail!("the debugger's worker was sent a request that it cannot take now")
            }
        })
    }

    fn inspect(&mut self, question: Question) -> Result<Value> {
        ensure!(
            self.is_stopped,
            "the program is running. Call pause, or continue to wait for a breakpoint"
        );
        let inspection = &mut self.engine.inspection;
        Ok(match question {
            Question::Threads(window) => to_value(inspection.threads(window)?)?,
            Question::CallStack(thread, window) => {
                to_value(inspection.call_stack(thread, window)?)?
            }
            Question::Scopes(frame) => to_value(inspection.scopes(frame)?)?,
            Question::Variables(reference, window) => {
                to_value(inspection.variables(reference, window)?)?
            }
            Question::Evaluate {
                expression,
                frame,
                timeout,
                may_run_code,
            } => to_value(self.engine.evaluate(
                &expression,
                frame,
                timeout,
                may_run_code.then_some(&mut self.inbox),
            )?)?,
            Question::Exception(thread) => to_value(inspection.exception(thread)?)?,
        })
    }

    /// Stops a running program for just as long as the work takes.
    fn while_stopped<T>(&mut self, work: impl FnOnce(&mut Engine) -> Result<T>) -> Result<T> {
        if self.is_stopped {
            return work(&mut self.engine);
        }
        self.engine.target.process.stop(0)?;
        let result = guarded(|| work(&mut self.engine));
        self.engine.target.resume()?;
        result
    }

    fn resume(&mut self, step: Option<Step>) -> Result<()> {
        ensure!(
            self.is_stopped || step.is_none(),
            "the program is running. Call pause before a step"
        );
        if self.is_stopped {
            self.engine.prepare_to_run(step)?;
            self.is_stopped = false;
            announce(Event::Running);
            self.run_on(None);
        }
        Ok(())
    }

    fn pause(&mut self, thread: Option<u32>) -> Result<()> {
        if !self.is_stopped {
            self.engine.target.process.stop(0)?;
            self.is_stopped = true;
            announce(Event::Stopped(Box::new(self.engine.pause(thread))));
        }
        Ok(())
    }
}
