//! Tasks and await graphs as text.

use super::parts::{indent, joined};
use crate::runtime::heap::model::{Answer, AsyncNode, Call, TaskInfo, Tasks};
use crate::support::table::table;
use crate::support::text::grouped;

/// Nearly every node of an await graph has this status, so only another one is shown.
const USUAL_STATUS: &str = "WaitingForActivation";

pub fn tasks(answer: &Tasks) -> Vec<String> {
    let rows = answer.page.items.iter().map(|task| {
        [
            task.address.to_string(),
            task.status.clone(),
            task_name(task),
        ]
    });
    let header = ["Address", "Status", "Task"];
    table(header, &header, rows)
}

/// A Task's async call, or else its type, and then any exception.
fn task_name(task: &TaskInfo) -> String {
    let name = match &task.async_method {
        Some(method) => call_text(method, task.file.as_deref(), task.line),
        None => task.type_name.clone(),
    };
    match &task.exception {
        Some(exception) => format!("{name}: {exception}"),
        None => name,
    }
}

/// A table of the nodes of an await graph or an async stack.
pub fn async_nodes<F>(answer: &Answer<AsyncNode, F>) -> Vec<String> {
    let rows = answer.page.items.iter().map(|node| {
        [
            grouped(node.count.unwrap_or(1) as u64),
            node.address.to_string(),
            node_text(node),
        ]
    });
    table(["Count", "Address", "Call"], &["Address", "Call"], rows)
}

/// A node's name at its depth in the tree, followed by whatever is remarkable about the node.
fn node_text(node: &AsyncNode) -> String {
    let mut text = indent(node.depth.unwrap_or(0), 2);
    match &node.function {
        Some(function) => text += &call_text(function, node.file.as_deref(), node.line),
        None => text += node.combinator.as_ref().unwrap_or(&node.type_name),
    }
    if node.status != USUAL_STATUS {
        text += &format!(" ({})", node.status);
    }
    if let Some(awaited_type) = &node.waits_for {
        text += &format!(", awaiting a {awaited_type}");
    }
    if node.in_cycle {
        text += "  <- awaits itself";
    }
    if !node.blocked_threads.is_empty() {
        text += &format!("  <- blocks thread {}", joined(&node.blocked_threads));
        if let Some(total) = node.blocked_thread_count {
            text += &format!(",… ({total} in all)");
        }
        if let Some(call) = &node.blocked_at {
            text += &format!(" in {call}");
        }
    }
    text
}

fn call_text(function: &str, file: Option<&str>, line: Option<u32>) -> String {
    let source = file.map(str::to_owned).zip(line);
    Call::new(function.to_owned(), source).to_string()
}
