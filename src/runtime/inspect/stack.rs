//! A thread's calls as the programmer thinks of them.
//!
//! An async method that has resumed was called by a scheduler, or by whatever finished its task. From
//! there on, the calls that await it take the place of those on the thread.

use std::rc::Rc;

use anyhow::Result;

use super::awaiters;
use super::frame::Frame;
use crate::runtime::clr;
use crate::runtime::values::Target;

/// At most `limit` of a thread's calls, innermost first.
/// Thread-static fields are from now on read as this thread sees them.
pub fn logical(target: &Rc<Target>, thread: &clr::Thread, limit: usize) -> Result<Vec<Frame>> {
    target.thread.replace(Some(thread.clone()));
    let mut frames: Vec<Frame> = Vec::new();
    let mut has_runtime_async = false;
    for frame in Frame::on_thread(target, thread)? {
        if frames.len() >= limit {
            break;
        }
        let is_dispatcher = has_runtime_async && is_dispatcher(&frame);
        has_runtime_async |= frame.is_runtime_async();
        if frames
            .last()
            .is_some_and(|callee| only_starts(callee, &frame))
        {
            continue;
        }
        let awaiting = if is_dispatcher {
            awaiters::of_dispatched(target, limit)
        } else {
            awaiters::of_frame(&frame, limit)
        };
        if awaiting.is_empty() {
            frames.push(frame);
            continue;
        }
        if !is_dispatcher {
            frames.push(frame);
        }
        frames.extend(awaiting);
        break;
    }
    frames.truncate(limit);
    Ok(frames)
}

/// Whether a frame is of the framework's method that resumes runtime-async calls.
pub fn is_dispatcher(frame: &Frame) -> bool {
    frame.module.is_framework() && frame.name().ends_with(".DispatchContinuations")
}

/// Whether `callee` is a state machine, and `caller` does nothing but start it.
///
/// Until its first `await`, an async method runs under two frames of its builder's `Start`, and under a stub that has
/// the method's own name.
fn only_starts(callee: &Frame, caller: &Frame) -> bool {
    if callee.machine().is_none() {
        return false;
    }
    let name = caller.name();
    if name.starts_with("System.Runtime.CompilerServices.Async") && name.ends_with(".Start") {
        return true;
    }
    caller.machine().is_none() && name == callee.name() && caller.line().is_none()
}
