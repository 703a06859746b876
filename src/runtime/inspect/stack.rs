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

/// At most `limit` frames, innermost first.
pub fn logical(target: &Rc<Target>, thread: &clr::Thread, limit: usize) -> Result<Vec<Frame>> {
    target.thread.replace(Some(thread.clone()));
    let mut frames: Vec<Frame> = Vec::new();
    let mut has_runtime_async = false;
    for frame in Frame::on_thread(target, thread)? {
        if frames.len() >= limit {
            break;
        }
        let is_dispatcher = has_runtime_async
            && frame.module.is_framework()
            && frame.name().ends_with(".DispatchContinuations");
        has_runtime_async |= frame.is_runtime_async();
        let awaiting = if is_dispatcher {
            awaiters::of_dispatched(target, limit)
        } else {
            awaiters::of_frame(&frame, limit)
        };
        // An async method's first stretch runs under two frames of plumbing and then its own name again.
        if frames.last().is_some_and(|last| last.machine().is_some())
            && is_plumbing(&frame, &frames)
        {
            continue;
        }
        if !is_dispatcher || awaiting.is_empty() {
            frames.push(frame);
        }
        if !awaiting.is_empty() {
            frames.extend(awaiting);
            break;
        }
    }
    frames.truncate(limit);
    Ok(frames)
}

fn is_plumbing(frame: &Frame, above: &[Frame]) -> bool {
    let name = frame.name();
    let starts_machine =
        name.starts_with("System.Runtime.CompilerServices.Async") && name.ends_with(".Start");
    starts_machine
        || (frame.machine().is_none()
            && above.last().is_some_and(|last| last.name() == name)
            && frame.line().is_none())
}
