//! Lets a thread that was stopped on its way into its first managed method get there.
//!
//! The runtime learns of a thread's start from a breakpoint of its own in that method. It binds the breakpoint under
//! the lock of all breakpoints, and where the method is precompiled, it can suspend the thread with that lock held
//! (dotnet/runtime#126096). A call, a step or a new breakpoint then waits for the lock, and the program is frozen for good.

use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::callbacks::Callbacks;
use crate::runtime::clr::{self, Callback};
use crate::runtime::inspect::Frame;
use crate::runtime::values::Target;

/// How long such a thread runs before it is looked at again.
const TURN: Duration = Duration::from_millis(20);
/// A thread that has not arrived after this long waits for one of the others, and is left where it is.
const TIMEOUT: Duration = Duration::from_secs(1);

/// Runs each such thread alone until it has arrived. The process is stopped before and afterwards.
/// The callbacks that came meanwhile are added to `deferred`.
pub fn let_threads_start(
    target: &Rc<Target>,
    callbacks: &mut dyn Callbacks,
    deferred: &mut Vec<Callback>,
) -> Result<()> {
    let deadline = Instant::now() + TIMEOUT;
    while let Some(thread) = starting_thread(target)? {
        let id = thread.id()?;
        if Instant::now() > deadline {
            log::warn!("thread {id} has not reached its first method, and may hold a lock");
            return Ok(());
        }
        log::debug!("thread {id} runs on to its first method");
        target.process.set_all_threads_state(true, Some(&thread))?;
        run_for_one_turn(target, callbacks, deferred)?;
        target.process.set_all_threads_state(false, None)?;
    }
    Ok(())
}

/// A thread that has no managed frame yet, and whose first method the runtime is preparing.
///
/// A thread cannot begin that work during a stop, so there is none that this misses.
fn starting_thread(target: &Rc<Target>) -> Result<Option<clr::Thread>> {
    for thread in target.process.threads()? {
        let id = thread.id()?;
        if target.started_threads.borrow().contains(&id) {
            continue;
        }
        if Frame::top(target, &thread).is_ok() {
            target.started_threads.borrow_mut().insert(id);
        } else if thread.is_preparing_a_method() {
            return Ok(Some(thread));
        }
    }
    Ok(None)
}

/// Resumes the process until the next callback, or for one turn. A callback leaves the process stopped by itself.
fn run_for_one_turn(
    target: &Target,
    callbacks: &mut dyn Callbacks,
    deferred: &mut Vec<Callback>,
) -> Result<()> {
    target.resume()?;
    match callbacks.within(TURN) {
        Some(Callback::Exited) => {
            callbacks.put_back(Callback::Exited);
            bail!("the program has ended");
        }
        Some(callback) => deferred.push(callback),
        None => drop(target.process.stop(0)?),
    }
    Ok(())
}
