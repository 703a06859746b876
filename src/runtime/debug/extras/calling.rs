//! Makes the calls for one answer, each with a time-out of its own.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::super::callbacks::Callbacks;
use super::super::engine::Engine;
use super::super::runner::Runner;
use crate::runtime::clr;
use crate::runtime::inspect::Frame;
use crate::runtime::inspect::expression::{Call, CodeRunner, Evaluator, Method, Operand, Thrown};
use crate::runtime::problem::Problem;
use crate::runtime::values::{Type, Value};
use crate::support::text::shorten;

/// Where the reason for a failure is cut, in a line.
const SHOWN_FAILURE: usize = 400;

pub struct Caller<'a> {
    pub engine: &'a mut Engine,
    callbacks: &'a mut dyn Callbacks,
    thread: clr::Thread,
    frame: Frame,
    /// How long one line's calls may take.
    timeout: Duration,
    /// When the answer as a whole has taken long enough.
    deadline: Instant,
    /// Whether a call has timed out. The other threads have then run, and nothing more may be called or read.
    pub has_timed_out: bool,
    pub has_run_code: bool,
}

impl<'a> Caller<'a> {
    /// A caller on the thread of a frame, or else on that of the stop.
    pub fn new(
        engine: &'a mut Engine,
        callbacks: &'a mut dyn Callbacks,
        frame: Option<u32>,
        timeout: Duration,
    ) -> Result<Self> {
        let (thread, frame) = engine.inspection.frame(frame)?;
        Ok(Self {
            engine,
            callbacks,
            thread,
            frame,
            timeout,
            deadline: Instant::now() + timeout,
            has_timed_out: false,
            has_run_code: false,
        })
    }

    /// Whether the answer has taken so long that no further line should be started.
    pub fn is_late(&self) -> bool {
        Instant::now() >= self.deadline
    }

    pub fn call(&mut self, call: &Call, this: Option<&Operand>) -> Result<Operand> {
        self.run(|runner| runner.call(call, this))
    }

    /// Calls an instance method that has no parameters.
    pub fn call_on(&mut self, object: &Value, method: &Method) -> Result<Operand> {
        let call = Call {
            method: method.clone(),
            type_arguments: Vec::new(),
            arguments: Vec::new(),
        };
        self.call(&call, Some(&Operand::Remote(object.clone())))
    }

    /// An object's line by its `DebuggerDisplay`.
    pub fn debugger_display(&mut self, object: &Value) -> Result<String> {
        let thread = self.thread.clone();
        let frame = self.frame.clone();
        self.run(|runner| {
            let deadline = runner.deadline();
            let mut evaluator = Evaluator::new(&thread, &frame, Some(runner), deadline);
            evaluator.debugger_display(object)
        })
    }

    fn run<T>(&mut self, work: impl FnOnce(&mut Runner) -> Result<T>) -> Result<T> {
        ensure!(!self.has_timed_out, Problem::CallTimedOut);
        let deadline = Instant::now() + self.timeout;
        let mut runner = Runner::new(&self.engine.target, &self.thread, self.callbacks, deadline);
        let outcome = work(&mut runner);
        self.has_timed_out = runner.has_resumed_other_threads;
        self.has_run_code |= runner.has_run_code;
        self.engine.handle_deferred(runner.deferred);
        if self.has_timed_out {
            self.engine.inspection.refocus();
        }
        outcome
    }
}

/// The instance method of this name and with no parameters that a type itself declares.
pub fn parameterless(owner: &Type, name: &str) -> Result<Method> {
    let mut methods = Method::declared_by(owner, name).into_iter();
    let found = methods.find(|method| method.interface.is_none() && method.is_instance_getter());
    found.with_context(|| format!("{} has no method {name}", owner.name()))
}

/// What a line shows in place of a value. `what` names the code that has failed.
pub fn failure_text(what: &str, cause: &anyhow::Error) -> String {
    let text = match cause.downcast_ref::<Thrown>() {
        Some(thrown) => format!("{what} threw {}: {}", thrown.type_name, thrown.message),
        None => format!("{what}: {cause:#}"),
    };
    format!("<{}>", shorten(&text, SHOWN_FAILURE))
}
