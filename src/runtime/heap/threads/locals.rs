//! The arguments and locals of a thread's calls in the user's own code.

use crate::runtime::clr;
use crate::runtime::heap::access::Heap;
use crate::runtime::heap::model::{CallLocals, Local, ThreadLocals};
use crate::runtime::inspect::finished_throws::finished_frames;
use crate::runtime::inspect::{Frame, exceptions, stack, variables};
use crate::runtime::values::{Value, VariableNode};

/// Of a deeper stack, only this many calls are shown: the innermost, and the last few.
const INNER_CALLS: usize = 15;
const OUTER_CALLS: usize = 5;
/// A stack that has overflowed is read this far.
const MAX_FRAMES: usize = 20_000;

/// Reads the locals of a thread, and of the async calls that await it. Gives `None` if it is in none of the user's code.
pub fn of_thread(heap: &Heap, thread: &clr::Thread) -> Option<ThreadLocals> {
    let target = heap.target().ok()?;
    let frames = stack::logical(target, thread, MAX_FRAMES);
    let mut frames = heap.omissions.or_empty("a thread's locals", frames);
    let exception = exceptions::current(target, thread);
    if exception.is_some() {
        // The calls that a caught exception has left are still on the stack, but their variables are dead.
        let mut is_finished = finished_frames(&frames).into_iter();
        frames.retain(|_| is_finished.next() != Some(true));
    }
    // Without PDBs, all that is not the framework's counts as the user's.
    if frames.iter().any(Frame::is_user_code) {
        frames.retain(Frame::is_user_code);
    } else {
        frames.retain(|frame| !frame.module.is_framework() && !frame.module.is_user_code());
    }
    let left_out = frames.len().saturating_sub(INNER_CALLS + OUTER_CALLS);
    if left_out > 0 {
        frames.drain(INNER_CALLS..INNER_CALLS + left_out);
    }

    let mut calls: Vec<_> = frames.iter().map(|frame| describe(heap, frame)).collect();
    if let Some(exception) = exception {
        let innermost = calls.first_mut()?;
        innermost
            .locals
            .push(local("$exception".to_owned(), exception));
    }
    if left_out > 0 {
        calls[INNER_CALLS].calls_left_out = Some(left_out);
    }
    let thread = thread.id().ok()?;
    (!calls.is_empty()).then_some(ThreadLocals { thread, calls })
}

fn describe(heap: &Heap, frame: &Frame) -> CallLocals {
    let function = frame.name();
    let (file, line) = frame.file_and_line().unzip();
    let what = format!("the locals of {function}");
    let variables = heap.omissions.or_empty(&what, variables(frame));
    let locals = variables
        .into_iter()
        .map(|(name, value)| local(name, value));
    CallLocals {
        function,
        file,
        line,
        locals: locals.collect(),
        awaiting: frame.is_awaiting,
        calls_left_out: None,
    }
}

fn local(name: String, value: Value) -> Local {
    let line = VariableNode::Value(value).line();
    Local {
        name,
        value: line.value,
        r#type: line.type_name,
    }
}
