//! Ends a call that has run out of time, without harming the program.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::execution::{Completion, Runner};
use crate::metadata::ecma::ElementType;
use crate::runtime::clr::{self, Cast, platform};
use crate::runtime::inspect::expression::Method;
use crate::runtime::inspect::frame::Frame;
use crate::runtime::values::Type;

/// How long a call is given to end after an abort, or after the other threads have been let go.
const ABORT_TIMEOUT: Duration = Duration::from_secs(1);
/// How long the call that repairs a thread after an abort may take.
const REPAIR_TIMEOUT: Duration = Duration::from_secs(5);

/// How often a call is stopped in search of a place for its abort. One that sleeps or waits never has such a place.
const MAX_STOPS: usize = 100;
const BETWEEN_STOPS: Duration = Duration::from_millis(1);

/// A thread is taking a lock if the name of one of its `LOCK_FRAMES` innermost methods starts with one of these.
const LOCK_METHODS: [&str; 6] = [
    "System.Threading.Monitor.Enter",
    "System.Threading.Monitor.TryEnter",
    "System.Threading.Monitor.ReliableEnter",
    "System.Threading.Lock.",
    "System.Threading.SemaphoreSlim.Wait",
    "System.Threading.ReaderWriterLockSlim.",
];
const LOCK_FRAMES: usize = 6;
const GOES_ON_LATER: &str = "That thread goes on from its stop once the wait ends; the others can be used now. Earlier ids are stale";

/// The runtime's two kinds of abort. A rude abort does not wait for `finally` blocks.
#[derive(Clone, Copy)]
enum AbortKind {
    Polite,
    Rude,
}

impl Runner<'_> {
    /// Aborts a call, and fails with what became of it.
    /// The call may be waiting for another thread, so all threads are let go before it is aborted.
    pub(super) fn abort<T>(&mut self, eval: &clr::Eval) -> Result<T> {
        self.has_resumed_other_threads = true;
        // The other threads are about to run on, so their deferred breakpoints, steps and exceptions can no longer be
        // stops.
        self.deferred.retain(|callback| callback.thread().is_none());
        for kind in [AbortKind::Polite, AbortKind::Rude] {
            self.target.process.stop(0)?;
            self.release_other_threads()?;
            if self.is_taking_a_lock() {
                return self.leave_to_finish(eval);
            }
            if !self.stop_where_it_can_be_aborted(eval)? {
                return match kind {
                    AbortKind::Polite => bail!(
                        "the evaluation timed out, and then ran to its end. The other threads ran meanwhile, so earlier ids are stale"
                    ),
                    AbortKind::Rude => self.repair_after_abort(),
                };
            }
            // The request fails if the call has just ended, and then the wait finds that out.
            let _ = match kind {
                AbortKind::Polite => eval.abort(),
                AbortKind::Rude => eval.to::<clr::Eval2>()?.rude_abort(),
            };
            if self.resume_and_wait(eval, ABORT_TIMEOUT)? != Completion::TimedOut {
                return self.repair_after_abort();
            }
        }
        self.target.process.stop(0)?;
        bail!(
            "the evaluation timed out, and the runtime will not abort it while thread {} sleeps or waits. {GOES_ON_LATER}",
            self.thread.id()?
        )
    }

    /// Stops the process again and again, until the activation signal has caught the thread in managed code.
    /// Gives false if the call ends meanwhile.
    ///
    /// Only there does the runtime throw an abort at once. Elsewhere the abort stays pending until the next suspension,
    /// which may throw it from a frame that cannot be unwound, and that ends the process.
    fn stop_where_it_can_be_aborted(&mut self, eval: &clr::Eval) -> Result<bool> {
        for _ in 0..MAX_STOPS {
            if platform::is_activation_signal_blocked(self.thread.id()?) {
                break;
            }
            if self.resume_and_wait(eval, BETWEEN_STOPS)? != Completion::TimedOut {
                return Ok(false);
            }
            self.target.process.stop(0)?;
        }
        Ok(true)
    }

    fn resume_and_wait(&mut self, eval: &clr::Eval, timeout: Duration) -> Result<Completion> {
        self.target.resume()?;
        self.wait(eval, Instant::now() + timeout)
    }

    fn is_taking_a_lock(&self) -> bool {
        let is_lock_method =
            |name: String| LOCK_METHODS.iter().any(|prefix| name.starts_with(prefix));
        let frames = Frame::innermost(&self.target, &self.thread, LOCK_FRAMES);
        frames.iter().map(Frame::name).any(is_lock_method)
    }

    /// Lets a call that waits for a lock run on. An abort would strike as the call takes the lock, before
    /// the `try` block that releases it, and the lock would stay held for good.
    fn leave_to_finish<T>(&mut self, eval: &clr::Eval) -> Result<T> {
        const WAITED: &str =
            "the evaluation timed out as it waited for a lock, so the other threads were let go";
        if self.resume_and_wait(eval, ABORT_TIMEOUT)? != Completion::TimedOut {
            bail!("{WAITED}. It then ran to its end, and earlier ids are stale");
        }
        self.target.process.stop(0)?;
        bail!(
            "{WAITED}. An abort could leave that lock held, so thread {} still waits. {GOES_ON_LATER}",
            self.thread.id()?
        )
    }

    /// Repairs the thread of a call that has been aborted, and fails with the news of the abort.
    fn repair_after_abort<T>(&mut self) -> Result<T> {
        const ABORTED: &str = "the evaluation timed out and was aborted. The other threads ran meanwhile, so earlier ids are stale";
        if let Err(cause) = self.unblock_activation_signal() {
            log::warn!("a thread's activation signal could not be unblocked: {cause:#}");
            bail!(
                "{ABORTED}. From now on, the runtime cannot stop this thread in a loop that calls nothing"
            );
        }
        bail!(ABORTED)
    }

    /// Unblocks the activation signal, with which the runtime interrupts a thread.
    ///
    /// The runtime throws an abort from inside that signal's handler, which leaves the signal blocked. Neither a
    /// debugger nor the garbage collector could then stop the thread in a loop. The runtime unblocks the signal
    /// when it handles a null reference, so this causes one. From .NET 9 the runtime also counts the signal as
    /// still pending, and sends no other until one arrives.
    fn unblock_activation_signal(&mut self) -> Result<()> {
        let thread_id = self.thread.id()?;
        if !platform::is_activation_signal_blocked(thread_id) {
            return Ok(());
        }
        self.cause_null_reference()?;
        ensure!(
            !platform::is_activation_signal_blocked(thread_id),
            "a null reference did not unblock it"
        );
        platform::clear_pending_activation(thread_id);
        Ok(())
    }

    /// Has the thread call `Marshal.ReadByte` with a null pointer.
    fn cause_null_reference(&mut self) -> Result<()> {
        let marshal = Type::core(&self.target, "System.Runtime.InteropServices.Marshal")?;
        let read_byte = Method::candidates(&marshal, "ReadByte")
            .into_iter()
            .find(|method| method.signature.parameters.len() == 1)
            .context("the program has no Marshal.ReadByte")?;
        let eval = self.thread.eval()?;
        let null_pointer = eval.create_value(ElementType::I8.0, None)?;
        let function = read_byte.definition.module.function(read_byte.id)?;
        eval.call(&function, &[], &[null_pointer])?;
        if self.resume_and_wait(&eval, REPAIR_TIMEOUT)? == Completion::TimedOut {
            self.target.process.stop(0)?;
        }
        Ok(())
    }
}
