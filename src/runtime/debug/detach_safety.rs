//! Decides whether a stopped process can be detached from without harm.
//!
//! A thread that wants to send an event waits for a lock, which the debugger holds during every stop. If the
//! debugger detaches in that stop, the thread goes on with no debugger there. The runtime (`debug/ee/` in
//! dotnet/runtime) does not expect that in these places:
//!
//! - `SendExceptionHelperAndBlock`, `SendExceptionEventsWorker`, `SendLogMessage`, `LoadModule` and
//!   `UnloadAssembly` do not look again whether a debugger is attached. They send their event and suspend the
//!   process, and nobody resumes it.
//!   If the pipe has closed first, the runtime marks its debugger as failed, and refuses every later attach.
//! - `DispatchPatchOrSingleStep` keeps a removed breakpoint in the code for as long as any thread waits at it.
//!   A thread that meets that breakpoint after the detach has nobody to handle its trap, and the process dies.
//! - `ThreadSuspend::SuspendEE` holds a garbage collection back for a thread that waits at a breakpoint, where its
//!   registers cannot be reported, but only while a debugger is attached. After a detach the collection moves objects
//!   under that thread. The runtime reports each new thread by such a breakpoint.
//!
//! So the events that can be turned off are turned off first. The process then runs until a stop finds no thread
//! that can still be in one of these places.

use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::optimization::is_optimized;
use crate::runtime::clr::{self, platform};
use crate::runtime::inspect::exceptions;
use crate::runtime::inspect::frame::Frame;
use crate::runtime::values::{Target, Value};

/// How long a stop waits for the threads that are in native code.
const NATIVE_CODE_TIMEOUT: Duration = Duration::from_millis(50);
/// A module that has not been reported after this long is taken to be one that the runtime hides from debuggers.
const REPORT_TIMEOUT: Duration = Duration::from_secs(2);

/// Watches a process, from one stop to the next, until it can be detached from.
pub struct DetachSafety {
    target: Rc<Target>,
    /// The threads that may have been on their way to the debugger when its events were turned off.
    suspects: Vec<Suspect>,
    mismatch: Option<ModuleMismatch>,
}

/// A difference between the runtime's list of modules and the modules that it has reported.
struct ModuleMismatch {
    /// The base addresses in the runtime's list, in order.
    listed: Vec<u64>,
    /// When the list was first seen to be so.
    since: Instant,
}

/// A thread that may be about to send an event. It stops being a suspect once it is seen to have run managed code,
/// or to wait in managed code.
struct Suspect {
    id: u32,
    /// The thread's innermost frame when it became a suspect.
    frame: Option<Frame>,
    activity: Activity,
}

/// What has made a thread a suspect.
enum Activity {
    /// The thread has this exception in flight, or is in its handler.
    Throwing(Value),
    /// The thread is in a method of `System.Diagnostics.Debugger`.
    Logging,
    /// A step or an evaluation has left the thread in the runtime's trap handler.
    Trapped,
}

impl DetachSafety {
    /// Finds the suspects. The process must be stopped, with its breakpoints removed and its events turned off.
    pub fn new(target: &Rc<Target>) -> Result<Self> {
        let mut suspects = Vec::new();
        for thread in target.process.threads()? {
            let id = thread.id()?;
            let frame = Frame::top(target, &thread).ok();
            let mut activities = Vec::new();
            if let Some(exception) = exceptions::current(target, &thread) {
                // The thread may be anywhere in its throw, so the collector is not made to trust this address.
                activities.push(Activity::Throwing(exception.tracked()?));
            }
            if frame
                .as_ref()
                .is_some_and(|frame| frame.name().starts_with("System.Diagnostics.Debugger."))
            {
                activities.push(Activity::Logging);
            }
            if target.controlled_threads.borrow().contains(&id) && is_interrupted(target, &thread) {
                activities.push(Activity::Trapped);
            }
            for activity in activities {
                suspects.push(Suspect {
                    id,
                    frame: frame.clone(),
                    activity,
                });
            }
        }
        Ok(Self {
            target: target.clone(),
            suspects,
            mismatch: None,
        })
    }

    /// Why a detach would not be safe in this stop, or `None` if it would be.
    pub fn obstacle(&mut self, debugger: &clr::Debugger, pid: u32) -> Result<Option<String>> {
        let target = &self.target;
        let threads = target.process.threads()?;
        self.suspects.retain(|suspect| {
            let thread = threads.iter().find(|thread| thread.id() == Ok(suspect.id));
            thread.is_some_and(|thread| !suspect.has_moved_on(target, thread))
        });
        if let Some(suspect) = self.suspects.first() {
            return Ok(Some(suspect.describe()));
        }
        if threads
            .iter()
            .any(|thread| is_at_breakpoint(target, thread))
        {
            return Ok(Some(
                "a thread has not left the place of a breakpoint".to_owned(),
            ));
        }
        // Native code runs on during a stop, and may be about to load an assembly.
        platform::wait_until_idle(pid, NATIVE_CODE_TIMEOUT);
        let is_loading = threads.iter().any(|thread| is_in_loader(target, thread))
            || self.has_unreported_modules(debugger)?;
        Ok(is_loading.then(|| "an assembly is being loaded or unloaded".to_owned()))
    }

    /// Whether the runtime has a module that it has yet to report, or has dropped a module and not said so.
    /// The difference is remembered, and no longer counts once it has lasted for `REPORT_TIMEOUT`.
    fn has_unreported_modules(&mut self, debugger: &clr::Debugger) -> Result<bool> {
        let mut listed = debugger.module_bases()?;
        let modules = self.target.modules.all();
        let mut reported: Vec<_> = modules
            .iter()
            .map(|module| module.raw.base().unwrap_or(0))
            .collect();
        listed.sort_unstable();
        reported.sort_unstable();
        if listed == reported {
            self.mismatch = None;
            return Ok(false);
        }
        if let Some(mismatch) = &self.mismatch
            && mismatch.listed == listed
        {
            return Ok(mismatch.since.elapsed() < REPORT_TIMEOUT);
        }
        self.mismatch = Some(ModuleMismatch {
            listed,
            since: Instant::now(),
        });
        Ok(true)
    }
}

impl Suspect {
    /// Why this thread keeps the debugger from detaching.
    fn describe(&self) -> String {
        let id = self.id;
        match self.activity {
            Activity::Throwing(_) => format!("thread {id} is throwing or handling an exception"),
            Activity::Logging => format!("thread {id} is writing to the debugger's log"),
            Activity::Trapped => {
                format!("thread {id} has not left the place of its last step or evaluation")
            }
        }
    }

    /// Whether the thread is seen to have left whatever made it a suspect.
    fn has_moved_on(&self, target: &Rc<Target>, thread: &clr::Thread) -> bool {
        if thread.is_waiting() == Ok(true) {
            return true;
        }
        if let Some(before) = &self.frame
            && let Ok(now) = Frame::top(target, thread)
            && !(now.is_in(&before.module, before.method) && now.offset == before.offset)
        {
            return true;
        }
        match &self.activity {
            Activity::Throwing(exception) => is_done_with(exception, target, thread),
            Activity::Logging => false,
            Activity::Trapped => !is_interrupted(target, thread),
        }
    }
}

/// Whether a thread is known to be done with an exception: that exception has been collected, or the thread now has
/// another or none.
fn is_done_with(exception: &Value, target: &Rc<Target>, thread: &clr::Thread) -> bool {
    let is_collected = exception.is_null().unwrap_or(false);
    if is_collected {
        return true;
    }
    let Some(current) = exceptions::current(target, thread) else {
        return true;
    };
    match (current.address(), exception.address()) {
        (Ok(current), Ok(earlier)) => current != earlier,
        _ => false,
    }
}

/// Whether a thread has called into the runtime to load or unload an assembly.
///
/// The lists of modules can miss this. Two copies of one file have the same base address, so a copy that is
/// being loaded makes up for a copy that is being unloaded.
fn is_in_loader(target: &Rc<Target>, thread: &clr::Thread) -> bool {
    const LOADERS: [&str; 2] = [
        "System.Runtime.Loader.AssemblyLoadContext.",
        "System.Reflection.LoaderAllocatorScout.",
    ];
    Frame::top(target, thread).is_ok_and(|frame| {
        LOADERS
            .iter()
            .any(|loader| frame.name().starts_with(loader))
    })
}

/// Whether a trap or a signal has stopped the thread in the middle of managed code.
/// The runtime keeps registers only for such a thread.
fn is_interrupted(target: &Target, thread: &clr::Thread) -> bool {
    target.process.registers(thread).is_ok()
}

/// Whether a thread may be waiting at a breakpoint: one that was ours, or the runtime's own at the start of a thread.
/// An interrupted thread whose position cannot be read counts as waiting.
fn is_at_breakpoint(target: &Rc<Target>, thread: &clr::Thread) -> bool {
    if !is_interrupted(target, thread) {
        return false;
    }
    let frames = Frame::innermost(target, thread, 2);
    let Some(frame) = frames.first() else {
        return true;
    };
    if frame
        .raw()
        .is_ok_and(|raw| raw.is_at_boundary() == Ok(false))
    {
        return false;
    }
    // In optimized code, several IL offsets can share one instruction.
    let any_offset = is_optimized(&frame.module);
    let is_here =
        |&(method, offset): &_| method == frame.method && (any_offset || offset == frame.offset);
    let is_at_thread_start = frames.len() == 1 && frame.offset == 0;
    is_at_thread_start || frame.module.patched.borrow().iter().any(is_here)
}
