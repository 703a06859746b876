//! Async calls that await themselves, that block threads, or that pile up.

use std::collections::HashMap;

use anyhow::Result;

use super::case::{Evidence, Report};
use super::code::is_own;
use super::tally::{NAMED_GROUPS, number};
use crate::runtime::heap::model::{AsyncGraphQuestion, AsyncNode, Call, NextStep};
use crate::runtime::heap::tasks;

const MANY_CALLS: usize = 1000;
/// How many lines of the await trees are checked. Those that hang come first, and then the program's own.
const CHECKED_NODES: usize = 200;

/// Finds the threads that block on Tasks. An entry point may: it has nothing else to do.
pub fn check_sync_over_async(evidence: &Evidence, report: &mut Report) -> Result<()> {
    let graph = evidence.analyses.awaits()?;
    let threads: HashMap<_, _> = evidence
        .threads
        .iter()
        .map(|thread| (thread.id, thread))
        .collect();
    // For each blocking call: what the first of its threads waits for, and the count of its threads.
    let mut calls = Vec::<(String, String, usize)>::new();
    for (id, task) in graph.sync_over_async() {
        let Some(call) = threads
            .get(&id)
            .and_then(|thread| thread.innermost_user_call())
        else {
            continue;
        };
        if !is_own(evidence.heap, &call) || is_main(&call) || !report.explained_threads.insert(id) {
            continue;
        }
        let call = call.to_string();
        match calls.iter_mut().find(|(known, ..)| *known == call) {
            Some((.., thread_count)) => *thread_count += 1,
            None => calls.push((call, graph.name_at(evidence.heap, task), 1)),
        }
    }
    calls.sort_by_key(|&(.., thread_count)| std::cmp::Reverse(thread_count));
    for (call, awaited, thread_count) in calls.into_iter().take(NAMED_GROUPS) {
        let threads = match thread_count {
            1 => "its thread".to_owned(),
            _ => format!("{} threads", number(thread_count)),
        };
        let text = format!("{call} blocks {threads} until {awaited} completes.");
        report.add("sync-over-async", text, NextStep::AsyncGraph);
    }
    Ok(())
}

fn is_main(call: &Call) -> bool {
    call.function.ends_with(".<Main>") || call.function.ends_with(".Main")
}

/// Finds a cycle of awaits, and a call of the program's own of which very many are pending. The framework's are
/// left out, since a server has several for each open connection.
pub fn check_trees(evidence: &Evidence, report: &mut Report) -> Result<()> {
    let trees = tasks::await_trees(evidence.analyses, &AsyncGraphQuestion)?;
    let nodes: Vec<_> = trees.items().take(CHECKED_NODES).collect();
    if let Some(node) = nodes.iter().find(|node| node.in_cycle) {
        let name = call_of(node).map_or_else(|| node.type_name.clone(), |call| call.to_string());
        report.add(
            "await-cycle",
            format!("{name} awaits itself."),
            NextStep::AsyncGraph,
        );
    }
    for node in &nodes {
        if let Some(count) = node.count.filter(|&count| count >= MANY_CALLS)
            && let Some(call) = call_of(node).filter(|call| is_own(evidence.heap, call))
            && !report.explained_calls.contains(&call.function)
        {
            let text = format!("{} calls of {call} are pending.", number(count));
            report.add("pending-calls", text, NextStep::AsyncGraph);
            report.explains_memory = true;
            break;
        }
    }
    Ok(())
}

fn call_of(node: &AsyncNode) -> Option<Call> {
    Some(Call::new(
        node.function.clone()?,
        node.file.clone().zip(node.line),
    ))
}
