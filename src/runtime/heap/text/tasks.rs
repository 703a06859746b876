//! Tasks and await graphs as text.

use super::{MAX_INDENT, joined};
use crate::runtime::heap::model::{Answer, AsyncNode, Call, TaskInfo, Tasks};
use crate::support::table::table;
use crate::support::text::grouped;

fn called(function: Option<&String>, file: &Option<String>, line: Option<u32>) -> Option<String> {
    function.map(|function| {
        Call {
            function: function.clone(),
            file: file.clone(),
            line,
        }
        .to_string()
    })
}

pub fn tasks(answer: &Tasks) -> Vec<String> {
    let row = |task: &TaskInfo| {
        let what = called(task.async_method.as_ref(), &task.file, task.line);
        [
            task.address.to_string(),
            task.status.clone(),
            what.unwrap_or_else(|| task.type_name.clone()),
        ]
    };
    table(
        ["Address", "Status", "Task"],
        &["Address", "Status", "Task"],
        answer.page.items.iter().map(row),
    )
}

pub fn async_nodes<F>(answer: &Answer<AsyncNode, F>) -> Vec<String> {
    let row = |node: &AsyncNode| {
        let what =
            called(node.function.as_ref(), &node.file, node.line).or(node.combinator.clone());
        let mut text = "  ".repeat(node.depth.unwrap_or(0).min(MAX_INDENT))
            + what.as_ref().unwrap_or(&node.type_name);
        text.extend((node.status != "WaitingForActivation").then(|| format!(" ({})", node.status)));
        text.extend(
            node.waits_for
                .iter()
                .map(|source| format!(", awaiting a {source}")),
        );
        text.extend(node.in_cycle.then_some("  <- awaits itself"));
        if !node.blocked_threads.is_empty() {
            text += &format!("  <- blocks thread {}", joined(&node.blocked_threads, 0));
            text.extend(node.blocked_at.iter().map(|call| format!(" in {call}")));
        }
        [
            grouped(node.count.unwrap_or(1) as u64),
            node.address.to_string(),
            text,
        ]
    };
    table(
        ["Count", "Address", "Call"],
        &["Address", "Call"],
        answer.page.items.iter().map(row),
    )
}
