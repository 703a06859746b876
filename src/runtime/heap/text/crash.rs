//! A crash's exceptions and frames as text.

use super::parts::indent;
use crate::runtime::heap::model::{Call, CrashInfo, ExceptionInfo};
use crate::support::text::grouped;

/// Paragraphs, each after an empty line: the exceptions, the cycle, and the thread's frames.
pub fn crash(crash: &CrashInfo) -> Vec<String> {
    let mut lines = Vec::new();
    for exception in &crash.exceptions {
        lines.push(String::new());
        lines.extend(exception_lines(exception));
    }
    if crash.more_exceptions {
        lines.push("  … any further inner exceptions are left out".to_owned());
    }
    if let Some(cycle) = &crash.cycle {
        let bound = if cycle.is_lower_bound {
            "at least "
        } else {
            ""
        };
        let repeats = grouped(cycle.repeats as u64);
        lines.push(String::new());
        lines.push(format!("The cycle, {bound}{repeats} times:"));
        lines.extend(call_lines(&cycle.calls));
    }
    if !crash.frames.is_empty() {
        lines.push(String::new());
        lines.push(format!("The stack of thread {}:", crash.thread_id));
        lines.extend(call_lines(&crash.frames));
    }
    lines
}

/// An indented line for each call.
pub(super) fn call_lines(calls: &[Call]) -> impl Iterator<Item = String> {
    calls.iter().map(|call| format!("  {call}"))
}

/// The lines of a stack trace that an exception was given as text. They are quoted, since a program wrote them.
fn remote_lines(trace: Option<&String>) -> impl Iterator<Item = String> {
    let lines = trace.into_iter().flat_map(|trace| trace.lines());
    lines.map(|line| format!("  remote: {:?}", line.trim()))
}

fn exception_lines(exception: &ExceptionInfo) -> Vec<String> {
    let role = if exception.depth == 0 { "" } else { "Inner " };
    let mut title = format!("{role}{} at {}", exception.type_name, exception.address);
    if !exception.message.is_empty() {
        title += &format!(": {:?}", exception.message);
    }
    let margin = indent(exception.depth as usize, 2);
    std::iter::once(title)
        .chain(remote_lines(exception.remote_stack_trace.as_ref()))
        .chain(call_lines(&exception.frames))
        .map(|line| format!("{margin}{line}"))
        .collect()
}
