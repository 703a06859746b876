//! The cheap checks of threads and memory, each with what to ask next.

use std::rc::Rc;

use anyhow::Result;

use super::census::Census;
use super::model::{AsyncGraph, Finding, Question, Stacks, Strings, Thresholds};
use super::{Heap, Listing};
use crate::support::text::{count, grouped, size};

/// Below these, nothing is worth a finding.
const LARGE_BYTES: u64 = 1 << 20;
const MANY_WAITERS: usize = 4;
const MANY_CALLS: usize = 1000;
const MANY_THREADS: usize = 200;
const MANY_FAULTS: u64 = 100;

fn finding(kind: &str, text: String, tool: &str, command: &str) -> Finding {
    Finding {
        kind: kind.to_owned(),
        text,
        next_tool: tool.to_owned(),
        next_command: format!("mcp-discover {command}"),
    }
}

/// The gravest come first.
pub fn triage(heap: &Rc<Heap>) -> Result<Listing> {
    let stacks: Stacks = heap
        .answer(&Question::Stacks {
            thread_ids: 0,
            frames: 4,
        })?
        .first(0)?;
    let graph: AsyncGraph = heap.answer(&Question::AsyncGraph)?.first(200)?;
    let strings: Strings = heap
        .answer(&Question::Strings(Thresholds::LIST_NONE))?
        .first(0)?;
    let census = Census::of(heap)?;
    let findings = [
        of_threads(&stacks),
        of_tasks(&graph),
        of_memory(census, &strings),
    ]
    .concat();
    let verdict = match findings.first() {
        Some(first) => format!("{}; start with {}.", count(findings.len(), "finding"), first.next_tool),
        None => {
            "Nothing stands out: for a slow leak call get_heap_growth, and for high CPU use dotnet-trace.".to_owned()
        }
    };
    let summary = format!(
        "{verdict} {}. {}",
        count(stacks.facts.thread_count, "thread"),
        census.summary()
    );
    Ok(Listing::of(summary, findings))
}

fn of_threads(stacks: &Stacks) -> Vec<Finding> {
    let (facts, found) = (&stacks.facts, |kind, text| {
        finding(kind, text, "get_parallel_stacks", "stacks")
    });
    let mut findings = Vec::new();
    for ring in &facts.deadlocks {
        let place = ring[0]
            .at
            .as_ref()
            .map(|call| format!(", in {call}"))
            .unwrap_or_default();
        findings.push(found(
            "deadlock",
            format!(
                "{} threads each wait for a lock that the next holds{place}.",
                ring.len()
            ),
        ));
    }
    let is_jammed = |waiters: usize, owner: Option<u32>| {
        waiters >= MANY_WAITERS || (waiters > 0 && owner.is_none())
    };
    if let Some(lock) = facts
        .locks
        .iter()
        .find(|lock| facts.deadlocks.is_empty() && is_jammed(lock.waiter_count, lock.owner))
    {
        let owner = lock
            .owner
            .map_or("a thread that has ended".to_owned(), |id| {
                format!("thread {id}")
            });
        findings.push(found(
            "contention",
            format!(
                "{} for the lock {}, which {owner} holds.",
                count(lock.waiter_count, "waiter"),
                lock.address
            ),
        ));
    }
    findings.extend((facts.thread_count >= MANY_THREADS).then(|| {
        found(
            "many-threads",
            format!("There are {} threads.", facts.thread_count),
        )
    }));
    findings
}

fn of_tasks(graph: &AsyncGraph) -> Vec<Finding> {
    let (nodes, found) = (&graph.page.items, |kind, text| {
        finding(kind, text, "get_async_graph", "tasks")
    });
    let name = |node: &super::model::AsyncNode| {
        node.function
            .clone()
            .unwrap_or_else(|| node.type_name.clone())
    };
    let mut findings = Vec::new();
    findings.extend(
        nodes
            .iter()
            .find(|node| node.in_cycle)
            .map(|node| found("await-cycle", format!("{} awaits itself.", name(node)))),
    );
    // An async Main, or a host's Run, always blocks the first thread.
    let blocks = |node: &&super::model::AsyncNode| {
        node.blocked_at.as_ref().is_some_and(|call| {
            !call.function.ends_with(".<Main>") && !call.function.ends_with(".Main")
        })
    };
    for node in nodes.iter().filter(blocks).take(3) {
        let place = node
            .blocked_at
            .as_ref()
            .map(ToString::to_string)
            .unwrap_or_default();
        findings.push(found(
            "sync-over-async",
            format!("{place} blocks its thread until {} completes.", name(node)),
        ));
    }
    if let Some((node, calls)) = nodes
        .iter()
        .filter_map(|node| Some((node, node.count?)))
        .find(|(_, calls)| *calls >= MANY_CALLS)
    {
        findings.push(found(
            "pending-calls",
            format!("{} of {} are pending.", grouped(calls as u64), name(node)),
        ));
    }
    let faults = graph
        .facts
        .statuses
        .get("Faulted")
        .filter(|&&faults| faults >= MANY_FAULTS);
    findings.extend(faults.map(|faults| {
        finding(
            "faulted-tasks",
            format!("{faults} Tasks have faulted."),
            "list_tasks",
            "tasks --status Faulted",
        )
    }));
    findings
}

fn of_memory(census: &Census, strings: &Strings) -> Vec<Finding> {
    let (facts, mut findings) = (&census.facts, Vec::new());
    let is_large =
        |bytes: u64, share: u64| bytes >= LARGE_BYTES && bytes * 100 >= facts.bytes * share;
    let wasted = strings
        .facts
        .generations
        .iter()
        .map(|generation| generation.duplicate_bytes)
        .sum();
    if is_large(wasted, 10) {
        findings.push(finding(
            "duplicate-strings",
            format!("Duplicated strings waste {}.", size(wasted)),
            "get_duplicated_strings",
            "strings",
        ));
    }
    if let Some((_, top)) = census
        .types
        .first()
        .filter(|(_, top)| is_large(top.bytes, 10))
    {
        let text = format!(
            "{} objects of {} take {}.",
            grouped(top.count),
            top.type_name,
            size(top.bytes)
        );
        findings.push(finding(
            "large-type",
            text,
            "get_retained_sizes",
            "heap --retained",
        ));
    }
    if is_large(facts.free_bytes, 100) && facts.free_bytes >= 64 * LARGE_BYTES {
        let text = format!(
            "{} between objects is free: large or pinned objects keep the heap from shrinking.",
            size(facts.free_bytes)
        );
        findings.push(finding("fragmentation", text, "get_heap_histogram", "heap"));
    }
    findings
}
