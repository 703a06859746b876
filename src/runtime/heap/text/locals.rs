//! The arguments and locals of threads, as text.

use crate::runtime::heap::model::{Call, CallLocals, Stacks};
use crate::support::text::count;

/// A section for each thread that is in the user's own code, in the order of the stacks.
pub fn locals(answer: &Stacks) -> Vec<String> {
    let mut lines = Vec::new();
    for thread in answer.page.items.iter().flat_map(|stack| &stack.locals) {
        lines.push(String::new());
        lines.push(format!("Locals of thread {}:", thread.thread));
        for call in &thread.calls {
            add_call(call, &mut lines);
        }
    }
    if lines.is_empty() {
        lines.push(String::new());
        lines.push("None of these threads is in your own code, so there are no locals.".to_owned());
    }
    lines
}

fn add_call(call: &CallLocals, lines: &mut Vec<String>) {
    if let Some(left_out) = call.calls_left_out {
        lines.push(format!("  … {}", count(left_out, "more call")));
    }
    let mark = if call.awaiting { " (awaiting)" } else { "" };
    let place = Call::new(call.function.clone(), call.file.clone().zip(call.line));
    lines.push(format!("  {place}{mark}"));
    for local in &call.locals {
        lines.push(format!("      {} = {}", local.name, local.value));
    }
}
