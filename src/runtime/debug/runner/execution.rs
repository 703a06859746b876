//! Lets one thread run a call that the debugger has set up, and waits for its result.

use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use crate::runtime::clr::{self, Callback, Cast, Handle};
use crate::runtime::debug::callbacks::Callbacks;
use crate::runtime::debug::starting_threads::let_threads_start;
use crate::runtime::inspect::exceptions;
use crate::runtime::inspect::expression::Thrown;
use crate::runtime::problem::Problem;
use crate::runtime::values::{Target, Value};

/// How long an evaluation may go on once its session is ending. An abort can harm the program, so a call
/// that is about to return is left to do so.
const ENDING_GRACE: Duration = Duration::from_secs(2);
/// How often a running evaluation looks whether its session is ending.
const ENDING_POLL: Duration = Duration::from_millis(100);

/// Runs the calls of one evaluation on one thread.
pub struct Runner<'a> {
    pub(super) target: Rc<Target>,
    pub(super) thread: clr::Thread,
    callbacks: &'a mut dyn Callbacks,
    deadline: Instant,
    /// The unrelated callbacks that came during the evaluation. The process was resumed after each, and the engine
    /// has yet to act on them.
    pub deferred: Vec<Callback>,
    /// Whether a timeout has let the other threads run, so that what was known of them is stale.
    pub has_resumed_other_threads: bool,
    /// Whether a method has been called or a value stored, so that a second evaluation could do that twice.
    /// Making a string, a box or an array is no effect, and neither is a static constructor, which runs only once.
    pub has_had_effects: bool,
    /// Whether a method or a static constructor has run on the expression's behalf.
    pub has_run_code: bool,
}

/// How the wait for a call ended.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Completion {
    Returned,
    Threw,
    /// The deadline has passed, and the process is still running.
    TimedOut,
}

impl<'a> Runner<'a> {
    pub fn new(
        target: &Rc<Target>,
        thread: &clr::Thread,
        callbacks: &'a mut dyn Callbacks,
        deadline: Instant,
    ) -> Self {
        Self {
            target: target.clone(),
            thread: thread.clone(),
            callbacks,
            deadline,
            deferred: Vec::new(),
            has_resumed_other_threads: false,
            has_had_effects: false,
            has_run_code: false,
        }
    }

    pub fn thread(&self) -> &clr::Thread {
        &self.thread
    }

    /// When the evaluation runs out of time.
    pub fn deadline(&self) -> Instant {
        self.deadline
    }

    pub fn is_session_ending(&mut self) -> bool {
        self.callbacks.is_ending()
    }

    /// Does work that has a time-out of its own, and whose time does not count towards the evaluation's.
    pub fn aside<T>(&mut self, timeout: Duration, work: impl FnOnce(&mut Self) -> T) -> T {
        let left = self.deadline.saturating_duration_since(Instant::now());
        self.deadline = Instant::now() + timeout;
        let result = work(self);
        self.deadline = Instant::now() + left;
        result
    }

    /// The module of this name that has been loaded during the evaluation. The engine does not hear of it.
    pub fn take_loaded_module(&mut self, name: &str) -> Option<clr::Module> {
        let is_wanted = |callback: &Callback| match callback {
            Callback::ModuleLoaded(module) => module.path().is_ok_and(|path| path.contains(name)),
            _ => false,
        };
        let position = self.deferred.iter().position(is_wanted)?;
        match self.deferred.remove(position) {
            Callback::ModuleLoaded(module) => Some(module),
            _ => None,
        }
    }

    /// Runs the call or the allocation that `prepare` sets up, and gives its result, or `None` if it has none.
    pub(super) fn run(
        &mut self,
        prepare: impl FnOnce(&clr::Eval) -> Result<i32>,
    ) -> Result<Option<Value>> {
        ensure!(
            !self.has_resumed_other_threads && Instant::now() < self.deadline,
            Problem::CallTimedOut
        );
        let_threads_start(&self.target, self.callbacks, &mut self.deferred)?;
        let eval = self.thread.eval()?;
        prepare(&eval).context("the call cannot be made")?;
        let thread_id = self.thread.id()?;
        self.target
            .controlled_threads
            .borrow_mut()
            .insert(thread_id);

        self.suspend_other_threads()?;
        self.target.resume()?;
        let completion = self.wait(&eval, self.deadline)?;
        if completion == Completion::TimedOut {
            return self.abort(&eval);
        }
        self.release_other_threads()?;
        self.result_of(&eval, completion)
    }

    fn suspend_other_threads(&self) -> Result<()> {
        self.target
            .process
            .set_all_threads_state(true, Some(&self.thread))?;
        Ok(())
    }

    pub(super) fn release_other_threads(&self) -> Result<()> {
        self.target.process.set_all_threads_state(false, None)?;
        Ok(())
    }

    /// The result of a call that has ended. An exception is given as the error `Thrown`.
    fn result_of(&self, eval: &clr::Eval, completion: Completion) -> Result<Option<Value>> {
        let threw = completion == Completion::Threw;
        let result = match eval.outcome() {
            Ok(result) => result,
            Err(clr::Error::NOTHING) if !threw => return Ok(None),
            Err(cause) => {
                log::warn!("the result of an evaluation could not be read: {cause}");
                let verb = if threw { "threw" } else { "ran" };
                bail!("the call {verb}, but its result could not be read: {cause}");
            }
        };
        let result = match Handle::adopt(&result) {
            Some(handle) => Value::from_handle(&self.target, handle),
            None => Value::new(&self.target, move || Ok(result.clone())),
        };
        if threw {
            let exception = exceptions::describe(&result, false)?;
            bail!(Thrown {
                type_name: exception.type_name,
                message: exception.description,
            });
        }
        Ok(Some(result))
    }

    /// Waits until the call `ours` ends or the deadline passes. Other callbacks are deferred or ignored, and the
    /// process is resumed after each.
    pub(super) fn wait(&mut self, ours: &clr::Eval, mut deadline: Instant) -> Result<Completion> {
        while let Some(left) = deadline.checked_duration_since(Instant::now()) {
            if self.callbacks.is_ending() {
                self.deadline = self.deadline.min(Instant::now() + ENDING_GRACE);
                deadline = deadline.min(Instant::now() + ENDING_GRACE);
            }
            let Some(callback) = self.callbacks.within(left.min(ENDING_POLL)) else {
                continue;
            };
            match callback {
                Callback::EvalDone { eval, threw } if eval.identity() == ours.identity() => {
                    return Ok(if threw {
                        Completion::Threw
                    } else {
                        Completion::Returned
                    });
                }
                Callback::Exited => {
                    self.callbacks.put_back(callback);
                    bail!("the program ended during the evaluation");
                }
                _ if self.ignores(&callback) => {}
                other => {
                    // A thread that has started since the others were suspended would run on past its stop.
                    if other.thread().is_some() {
                        self.suspend_other_threads()?;
                    }
                    self.deferred.push(other);
                }
            }
            self.target.resume()?;
        }
        Ok(Completion::TimedOut)
    }

    /// Whether a callback does not count. Breakpoints and exceptions inside the evaluation itself do not, and
    /// neither do those of other threads once they have been let go.
    fn ignores(&self, callback: &Callback) -> bool {
        let thread = callback.thread();
        thread
            .is_some_and(|thread| self.has_resumed_other_threads || thread.id() == self.thread.id())
    }
}
