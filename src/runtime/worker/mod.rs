//! The process that holds one debug session. A crash of the runtime's libraries ends only it.
//!
//! A debugger that dies without detaching ruins its target. So a worker outlives its server: when its
//! input closes, it ends a target that was launched, and detaches from any other.

mod inbox;
mod link;
pub mod messages;
mod opening;
pub mod porter;
pub mod reader;
mod subject;

use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Result, anyhow, ensure};
use serde_json::{Value, to_value};

use super::clr::{self, Callback, platform};
use super::debug::Engine;
use super::model::Step;
use inbox::{Inbox, Input};
pub use link::{Gone, Link, Watcher};
use messages::{Event, Opening, Question, Report, Request};

/// Values are chained to those that they were read from, so a long linked list is a deep recursion.
const STACK_SIZE: usize = 512 << 20;

pub fn run() -> Result<()> {
    platform::tune_allocator();
    let inbox = Inbox::listen();
    let engine_thread =
        std::thread::Builder::new().stack_size(STACK_SIZE).spawn(|| opening::open(inbox).map(Worker::serve))?;
    let _a_panic_has_been_reported = engine_thread.join();
    // The libraries' own threads and exit handlers may wait for a target that is gone.
    platform::exit_at_once()
}

fn report(report: &Report) {
    let line = serde_json::to_string(report).unwrap_or_default() + "\n";
    let _the_server_may_be_gone = std::io::stdout().write_all(line.as_bytes());
}

fn answer(number: u64, result: Result<Value>) {
    report(&Report::Answer(number, result.map_err(|cause| format!("{cause:#}"))));
}

fn announce(event: Event) {
    report(&Report::Event(event));
}

/// A fault of ours spoils one answer, and must not leave the target stopped for good.
fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(anyhow!("mcp-discover met an internal error; its log has the details")))
}

struct Worker {
    opening: Opening,
    inbox: Inbox,
    engine: Engine,
    /// Whether we owe the runtime a `resume` for a stop that the user can see.
    is_stopped: bool,
    /// Whether the program has stopped on an exception that will end it.
    is_crashing: bool,
    _debugger: clr::Debugger,
}

impl Worker {
    fn serve(mut self) {
        loop {
            match self.inbox.next(self.is_stopped) {
                Input::Callback(Callback::Exited) => return announce(Event::Exited),
                Input::Callback(Callback::Failed(cause)) if platform::is_alive(self.opening.process) => {
                    announce(Event::Failed(cause.to_string()));
                    let _it_is_tried_all_the_same = self.engine.target.resume();
                }
                Input::Callback(callback) => self.run_on(Some(callback)),
                Input::Request(number, Request::Detach) => {
                    let detached = self.detach();
                    let is_done = detached.is_ok();
                    answer(number, detached.map(|()| Value::Null));
                    return if is_done {
                    } else {
                        self.see_it_out()
                    };
                }
                Input::Request(number, Request::Resume(_)) if cfg!(windows) && self.is_crashing => {
                    return self.let_crash(number);
                }
                Input::Request(number, request) => answer(number, guarded(|| self.perform(request))),
                Input::Closed if self.opening.owned.is_some() => return opening::end(self.opening),
                Input::Closed => return self.detach().unwrap_or_else(|_| self.see_it_out()),
            }
        }
    }

    /// Acts on a callback and on any that evaluations have postponed, until one of them stops the program.
    fn run_on(&mut self, mut callback: Option<Callback>) {
        while let Some(next) = callback.take().or_else(|| self.engine.take_postponed()) {
            let reaction = guarded(|| Ok(self.engine.react(next, &mut self.inbox))).unwrap_or_default();
            if !reaction.log.is_empty() {
                announce(Event::Log(reaction.log));
            }
            if let Some(stop) = reaction.stop {
                self.is_stopped = true;
                self.is_crashing |= stop.exception.as_ref().is_some_and(|exception| exception.unhandled);
                return announce(Event::Stopped(Box::new(stop)));
            }
        }
        // It fails only if the process has died, and `Exited` follows.
        let _ = self.engine.target.resume();
    }

    fn perform(&mut self, request: Request) -> Result<Value> {
        Ok(match request {
            Request::StopAtEntry => to_value(self.while_stopped(Engine::stop_at_entry)?)?,
            Request::SetBreakpoint(spec) => {
                to_value(self.while_stopped(|engine| engine.breakpoints.set(spec, &engine.target.modules))?)?
            }
            Request::RemoveBreakpoints(ids) => to_value(self.while_stopped(|engine| {
                engine.breakpoints.remove(&ids);
                Ok(())
            })?)?,
            Request::Breakpoints => {
                to_value(self.while_stopped(|engine| Ok(engine.breakpoints.statuses(&engine.target.modules)))?)?
            }
            Request::SetExceptions(filter) => to_value(self.while_stopped(|engine| engine.set_exceptions(filter))?)?,
            Request::Resume(step) => to_value(self.resume(step)?)?,
            Request::Pause(thread) => to_value(self.pause(thread)?)?,
            Request::Inspect(question) => self.inspect(question)?,
            Request::Open(_) | Request::Attach | Request::Detach | Request::Read(..) | Request::Capture(..) => {
                Value::Null
            }
        })
    }

    fn inspect(&mut self, question: Question) -> Result<Value> {
        ensure!(self.is_stopped, "the program is running. Call pause, or continue to wait for a breakpoint");
        let inspection = &mut self.engine.inspection;
        Ok(match question {
            Question::Threads(window) => to_value(inspection.threads(window)?)?,
            Question::CallStack(thread, window) => to_value(inspection.call_stack(thread, window)?)?,
            Question::Scopes(frame) => to_value(inspection.scopes(frame)?)?,
            Question::Variables(reference, window) => to_value(inspection.variables(reference, window)?)?,
            Question::Evaluate { expression, frame, patience, may_run_code } => to_value(self.engine.evaluate(
                &expression,
                frame,
                patience,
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
        ensure!(self.is_stopped || step.is_none(), "the program is running. Call pause before a step");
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

    fn detach(&mut self) -> Result<()> {
        let target = self.engine.target.clone();
        if !std::mem::replace(&mut self.is_stopped, true) {
            target.process.stop(0)?;
        }
        self.engine.withdraw();
        // What threads have already run into is answered first: after the detach, nobody would.
        while self.inbox.take_callback().is_some() {
            target.resume()?;
        }
        while target.process.has_queued_callbacks(None)? {
            target.resume()?;
            self.inbox.wait_for_callback()?;
        }
        Ok(target.process.detach().map(drop)?)
    }

    /// On Windows a debugger takes the place of the system's own handling of a crash, so we step aside.
    fn let_crash(&mut self, request: u64) {
        announce(Event::Running);
        answer(request, self.detach().map(|()| Value::Null));
        while platform::is_alive(self.opening.process) && !self.inbox.is_closed() {
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        announce(Event::Exited);
    }

    /// The runtime will not let go while an evaluation is stuck. Until it does, or the program ends, the
    /// only safe thing is to answer its every callback.
    fn see_it_out(&mut self) {
        while platform::is_alive(self.opening.process) {
            let _ = self.engine.target.resume();
            let callback = loop {
                match self.inbox.wait_for_callback() {
                    Err(_) if platform::is_alive(self.opening.process) => {}
                    other => break other,
                }
            };
            if matches!(callback, Ok(Callback::EvalDone { .. })) && self.detach().is_ok() {
                return;
            }
        }
    }
}
