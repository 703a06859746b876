//! Calls that queue at a `SemaphoreSlim`.
//!
//! A call that waits alone at its semaphore is left out: that is how an idle consumer waits for a signal.

use std::time::Duration;

use anyhow::Result;

use super::case::{Evidence, Report};
use super::code::{own_awaiter, place_of};
use super::tally::{Tally, number};
use crate::runtime::clr::ObjectAddress;
use crate::runtime::heap::access::Heap;
use crate::runtime::heap::known_fields::{
    SEMAPHORE_NEIGHBOURS, SEMAPHORE_THREAD_COUNT, TASK_FLAGS,
};
use crate::runtime::heap::model::NextStep;
use crate::runtime::heap::threads::{Blocker, Thread};

const MIN_WAITERS: usize = 3;
const PATIENCE: Duration = Duration::from_millis(500);
const SEMAPHORE_TYPE: &str = "System.Threading.SemaphoreSlim";
/// The Task that `WaitAsync` gives to a call that has to wait.
const WAITER_TYPE: &str = "System.Threading.SemaphoreSlim+TaskNode";

pub fn check(evidence: &Evidence, report: &mut Report) -> Result<()> {
    let heap = evidence.heap;
    let graph = evidence.analyses.awaits()?;
    let mut nodes = Vec::new();
    for node in evidence.census.instances_of(heap, WAITER_TYPE)? {
        let [previous, next] =
            SEMAPHORE_NEIGHBOURS.map(|field| heap.required_reference(node, field));
        if previous?.or(next?).is_some() && own_awaiter(heap, graph, node).is_some() {
            nodes.push(node);
        }
    }
    if nodes.len() >= MIN_WAITERS && count_still_waiting(heap, &nodes)? < MIN_WAITERS {
        nodes.clear();
    }
    let calls = nodes
        .iter()
        .filter_map(|&node| own_awaiter(heap, graph, node));
    let mut places: Tally = calls.map(|call| format!("in {call}")).collect();
    let mut threads = Vec::new();
    for (thread, blocker) in evidence.blocked_threads() {
        if blocker == Blocker::Semaphore
            && thread
                .called_method()
                .is_some_and(|name| name.starts_with(SEMAPHORE_TYPE))
            && !report.explained_threads.contains(&thread.id)
            && !waits_alone(heap, thread)?
        {
            places.add(place_of(thread), 1);
            threads.push(thread.id);
        }
    }
    if places.total() < MIN_WAITERS {
        return Ok(());
    }

    let text = format!(
        "{} calls wait on a SemaphoreSlim{}. Look for a path that takes it and does not release it, or holds it for long.",
        number(places.total()),
        places.breakdown()
    );
    let next_step = if nodes.len() >= threads.len() {
        NextStep::AsyncGraph
    } else {
        NextStep::Stacks
    };
    report.add("semaphore-waits", text, next_step);
    report.explained_threads.extend(threads);
    report.explain_callers(graph, &nodes);
    Ok(())
}

/// How many of the waiters' Tasks are unchanged a moment later, in the process that has run on. Under load, calls
/// queue briefly at a sound semaphore too. Where the process cannot be watched, all of them count.
fn count_still_waiting(heap: &Heap, nodes: &[ObjectAddress]) -> Result<usize> {
    let Some(live) = heap.live_memory.get() else {
        return Ok(nodes.len());
    };
    std::thread::sleep(PATIENCE);
    let mut count = 0;
    for &node in nodes {
        let table = heap.table_of(node).unwrap_or_default();
        let flags = node.at(heap.required_offset(table, TASK_FLAGS)?);
        // Where a collection has put another object in its place, nothing is known, and so it does not count.
        let is_unchanged = |location| {
            live.read_u32(location)
                .is_none_or(|now| Some(now) == heap.memory().read_u32(location))
        };
        count += usize::from(is_unchanged(node.0) && is_unchanged(flags));
    }
    Ok(count)
}

/// Whether a thread's semaphore is found on its stack, and has no other waiter. Behind an async waiter, a
/// thread waits on a Task and is not counted.
fn waits_alone(heap: &Heap, thread: &Thread) -> Result<bool> {
    for reference in heap.stack_references(thread.id) {
        if heap.type_name_of(reference.target) == SEMAPHORE_TYPE {
            return Ok(heap.required_number(reference.target, SEMAPHORE_THREAD_COUNT)? == 1);
        }
    }
    Ok(false)
}
