//! Calls that wait for room in a channel, or for its items.
//!
//! One writer that waits is a channel's back pressure at work, and some readers that wait are idle consumers.

use anyhow::Result;
use foldhash::HashSet;

use super::case::{Evidence, Report};
use super::code::own_awaiter;
use super::tally::{Tally, number};
use crate::runtime::clr::ObjectAddress;
use crate::runtime::heap::census::Population;
use crate::runtime::heap::known_fields::{
    CHANNEL_WAITING_WRITERS, OPERATION_AWAITER, OPERATION_NEXT,
};
use crate::runtime::heap::model::NextStep;

const MIN_WRITERS: usize = 3;
const MIN_READERS: usize = 20;
/// A program may well have a channel for each of its connections, each with a few idle readers.
const READERS_PER_CHANNEL: u64 = 2;

const NAMESPACE: &str = "System.Threading.Channels.";
/// The types of the operations that a writer awaits: before .NET 10, and from then on.
const WRITE_OPERATIONS: [&str; 3] = [
    "VoidAsyncOperationWithData",
    "BlockedWriteAsyncOperation",
    "WaitingWriteAsyncOperation",
];
const READ_OPERATIONS: [&str; 3] = [
    "AsyncOperation",
    "BlockedReadAsyncOperation",
    "WaitingReadAsyncOperation",
];
const BOUNDED_CHANNEL: &str = "BoundedChannel";
const CHANNELS: [&str; 4] = [
    BOUNDED_CHANNEL,
    "UnboundedChannel",
    "SingleConsumerUnboundedChannel",
    "UnboundedPrioritizedChannel",
];

/// The calls that wait for one side of the channels.
#[derive(Default)]
struct Waiters {
    places: Tally,
    nodes: Vec<ObjectAddress>,
}

pub fn check(evidence: &Evidence, report: &mut Report) -> Result<()> {
    let channels = evidence.census.populations.iter();
    let channels = channels.filter(|each| is_one_of(&each.name, &CHANNELS));
    let channel_count: u64 = channels.map(|each| each.totals.overall().count).sum();
    if channel_count == 0 {
        return Ok(());
    }
    let graph = evidence.analyses.awaits()?;
    let waiting_for_room = calls_of_wait_to_write(evidence)?;
    let (mut writers, mut readers) = (Waiters::default(), Waiters::default());
    for (node, awaited) in graph.innermost_waits() {
        let awaited = evidence.heap.type_name(awaited);
        let waiters = if is_one_of(&awaited, &WRITE_OPERATIONS) || waiting_for_room.contains(&node)
        {
            &mut writers
        } else if is_one_of(&awaited, &READ_OPERATIONS) {
            &mut readers
        } else {
            continue;
        };
        if let Some(call) = own_awaiter(evidence.heap, graph, node) {
            waiters.places.add(format!("in {call}"), 1);
            waiters.nodes.push(node);
        }
    }

    let mut add = |waiters: &Waiters, wish: &str, hint: &str| {
        let count = number(waiters.nodes.len());
        let text = format!(
            "{count} calls wait to {wish}{}. {hint}",
            waiters.places.breakdown()
        );
        report.add("channel-waits", text, NextStep::AsyncGraph);
        report.explain_callers(graph, &waiters.nodes);
    };
    if writers.nodes.len() >= MIN_WRITERS {
        add(
            &writers,
            "write to a full channel",
            "Its reader has stopped, or cannot keep up.",
        );
    }
    let reader_count = readers.nodes.len();
    if reader_count >= MIN_READERS && reader_count as u64 > READERS_PER_CHANNEL * channel_count {
        let hint = "Unless they are idle workers, its writer has stopped without completing it.";
        add(&readers, "read from an empty channel", hint);
    }
    Ok(())
}

/// Whether a full name is that of one of these types of the channels' namespace, with any type arguments.
fn is_one_of(full_name: &str, names: &[&str]) -> bool {
    let Some(rest) = full_name.strip_prefix(NAMESPACE) else {
        return false;
    };
    match rest.split_once('<') {
        Some((name, arguments)) => names.contains(&name) && arguments.ends_with('>'),
        None => names.contains(&rest),
    }
}

/// The calls that await `WaitToWriteAsync` before .NET 10, where its operations have the same type as a reader's.
fn calls_of_wait_to_write(evidence: &Evidence) -> Result<HashSet<ObjectAddress>> {
    let heap = evidence.heap;
    let mut calls = HashSet::default();
    if heap.major_version() >= 10 {
        return Ok(calls);
    }
    let is_bounded = |each: &Population| is_one_of(&each.name, &[BOUNDED_CHANNEL]);
    let mut seen = HashSet::default();
    for channel in evidence.census.instances(heap, is_bounded)? {
        let mut next = heap.required_reference(channel, CHANNEL_WAITING_WRITERS)?;
        while let Some(operation) = next.filter(|&operation| seen.insert(operation)) {
            calls.extend(heap.required_reference(operation, OPERATION_AWAITER)?);
            next = heap.required_reference(operation, OPERATION_NEXT)?;
        }
    }
    Ok(calls)
}
