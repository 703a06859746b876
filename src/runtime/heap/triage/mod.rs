//! The cheap checks of threads, Tasks and memory. Each finding says what to look at next.

use anyhow::Result;

use super::analyses::Analyses;
use super::census::Census;
use super::listing::Listing;
use super::model::{
    AsyncGraphQuestion, AsyncNode, Call, Finding, Lock, Locks, NextStep, StacksQuestion,
    StringFacts, StringsQuestion, TaskFacts, TriageQuestion,
};
use super::{strings, tasks, threads};
use crate::support::text::{count, grouped, size};

// Below these thresholds, nothing is worth a finding.
const MANY_WAITERS: usize = 4;
const MANY_THREADS: usize = 200;
const MANY_CALLS: usize = 1000;
const MANY_FAULTS: u64 = 100;
const LARGE_BYTES: u64 = 1 << 20;
const LARGE_PERCENT_OF_HEAP: u64 = 10;
const MUCH_FREE_SPACE: u64 = 64 << 20;

/// The checks need no stack in full, and only the first locks and deadlocks.
const STACKS: StacksQuestion = StacksQuestion {
    max_thread_ids: 0,
    max_frames: 4,
    lock_bytes: 3000,
    with_locals: false,
};
/// How many lines of the await trees are checked. Those that hang come first.
const CHECKED_ASYNC_NODES: usize = 200;
const MAX_BLOCKING_CALLS: usize = 3;

/// Lists the findings, the gravest first. The summary gives the size of the process.
pub fn triage(analyses: &Analyses, _: &TriageQuestion) -> Result<Listing<Finding>> {
    let locks = threads::stacks(analyses, &STACKS)?.facts;
    let trees = tasks::await_trees(analyses, &AsyncGraphQuestion)?;
    let async_nodes: Vec<_> = trees.items().take(CHECKED_ASYNC_NODES).collect();
    let strings = strings::duplicates(analyses, &StringsQuestion::TOTALS_ONLY)?.facts;
    let census = analyses.census()?;

    let mut findings = check_threads(&locks);
    findings.extend(check_tasks(&async_nodes, &trees.facts));
    findings.extend(check_memory(census, &strings));
    let thread_count = count(locks.thread_count, "thread");
    let summary = format!("{thread_count}. {}", census.summary());
    Ok(Listing::of(summary, findings))
}

fn finding(kind: &str, text: String, next_step: NextStep) -> Finding {
    Finding {
        kind: kind.to_owned(),
        text,
        next_step,
    }
}

fn check_threads(facts: &Locks) -> Vec<Finding> {
    let mut findings = Vec::new();
    for ring in &facts.deadlocks {
        let place = match &ring[0].at {
            Some(call) => format!(", in {call}"),
            None => String::new(),
        };
        let text = format!(
            "{} threads each wait for a lock that the next holds{place}.",
            ring.len()
        );
        findings.push(finding("deadlock", text, NextStep::Stacks));
    }
    if facts.deadlocks.is_empty()
        && let Some(lock) = facts.locks.iter().find(|lock| is_contended(lock))
    {
        let owner = match lock.owner {
            Some(id) => format!("thread {id}"),
            None => "a thread that has ended".to_owned(),
        };
        let waiters = count(lock.waiter_count, "waiter");
        let text = format!(
            "{waiters} for the lock {}, which {owner} holds.",
            lock.address
        );
        findings.push(finding("contention", text, NextStep::Stacks));
    }
    if facts.thread_count >= MANY_THREADS {
        let text = format!("There are {} threads.", facts.thread_count);
        findings.push(finding("many-threads", text, NextStep::Stacks));
    }
    findings
}

/// Whether many threads wait for a lock, or any thread waits for a lock whose owner has ended.
fn is_contended(lock: &Lock) -> bool {
    lock.waiter_count >= MANY_WAITERS || (lock.waiter_count > 0 && lock.owner.is_none())
}

fn check_tasks(nodes: &[AsyncNode], facts: &TaskFacts) -> Vec<Finding> {
    let mut findings = Vec::new();
    if let Some(node) = nodes.iter().find(|node| node.in_cycle) {
        let text = format!("{} awaits itself.", name_of(node));
        findings.push(finding("await-cycle", text, NextStep::AsyncGraph));
    }
    let blocking_calls = nodes
        .iter()
        .filter_map(|node| Some((node, node.blocked_at.as_ref()?)))
        .filter(|(_, call)| !is_main(call));
    for (node, call) in blocking_calls.take(MAX_BLOCKING_CALLS) {
        let text = format!(
            "{call} blocks its thread until {} completes.",
            name_of(node)
        );
        findings.push(finding("sync-over-async", text, NextStep::AsyncGraph));
    }
    let call_count = |node: &AsyncNode| node.count.unwrap_or(0);
    if let Some(node) = nodes.iter().find(|node| call_count(node) >= MANY_CALLS) {
        let calls = grouped(call_count(node) as u64);
        let text = format!("{calls} of {} are pending.", name_of(node));
        findings.push(finding("pending-calls", text, NextStep::AsyncGraph));
    }
    if let Some(&faults) = facts.statuses.get("Faulted")
        && faults >= MANY_FAULTS
    {
        let text = format!("{faults} Tasks have faulted.");
        findings.push(finding("faulted-tasks", text, NextStep::FaultedTasks));
    }
    findings
}

fn name_of(node: &AsyncNode) -> &str {
    node.function.as_ref().unwrap_or(&node.type_name)
}

/// Whether a call is the program's entry point. An async Main, or a host's Run, always blocks the first thread.
fn is_main(call: &Call) -> bool {
    call.function.ends_with(".<Main>") || call.function.ends_with(".Main")
}

fn check_memory(census: &Census, strings: &StringFacts) -> Vec<Finding> {
    let heap_bytes = census.facts.bytes;
    let is_large =
        |bytes: u64| bytes >= LARGE_BYTES && bytes * 100 >= heap_bytes * LARGE_PERCENT_OF_HEAP;
    let mut findings = Vec::new();

    let generations = strings.generations.iter();
    let wasted = generations.map(|each| each.duplicate_bytes).sum();
    if is_large(wasted) {
        let text = format!("Duplicated strings waste {}.", size(wasted));
        findings.push(finding("duplicate-strings", text, NextStep::Strings));
    }
    if let Some(largest) = census.types.first()
        && is_large(largest.bytes)
    {
        let text = format!(
            "{} objects of {} take {}.",
            grouped(largest.count),
            largest.type_name,
            size(largest.bytes)
        );
        findings.push(finding("large-type", text, NextStep::RetainedSizes));
    }
    let free_bytes = census.facts.free_bytes;
    if free_bytes >= heap_bytes && free_bytes >= MUCH_FREE_SPACE {
        let text = format!(
            "{} between objects is free: large or pinned objects keep the heap from shrinking.",
            size(free_bytes)
        );
        findings.push(finding("fragmentation", text, NextStep::Histogram));
    }
    findings
}
