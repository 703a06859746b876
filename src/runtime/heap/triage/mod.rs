//! The cheap checks of threads, Tasks and memory. Each finding says what to look at next.
//!
//! The checks share one count of the heap's objects. A check reads objects again, or builds the object graph,
//! only if that count gives it a suspicion. A false finding costs more than a miss.

mod awaits;
mod busy_threads;
mod case;
mod channels;
mod code;
mod connections;
mod faulted_tasks;
mod finalizer;
mod http_handlers;
mod locks;
mod many_threads;
mod memory;
mod semaphores;
mod sockets;
mod tally;
mod thread_pool;
mod timers;

use anyhow::Result;

use super::analyses::Analyses;
use super::listing::Listing;
use super::model::{Finding, TriageQuestion};
use super::threads::{Blocker, LockTable, read_threads};
use crate::support::text::count;
use case::{Evidence, Report};

type Check = fn(&Evidence, &mut Report) -> Result<()>;

/// Each check, after what it reads. A cause comes before what may be its symptoms.
const CHECKS: [(&str, Check); 15] = [
    ("the deadlocks", locks::check_deadlocks),
    ("the finalizer queue", finalizer::check),
    ("the contended locks", locks::check_contention),
    ("the thread pool", thread_pool::check),
    ("the waits on semaphores", semaphores::check),
    ("the waits on channels", channels::check),
    (
        "the threads that block on Tasks",
        awaits::check_sync_over_async,
    ),
    ("the timers", timers::check),
    ("the HTTP handlers", http_handlers::check),
    ("the sockets", sockets::check),
    ("the pending calls", awaits::check_trees),
    ("the busy threads", busy_threads::check),
    ("the faulted Tasks", faulted_tasks::check),
    ("the count of threads", many_threads::check),
    ("the use of memory", memory::check),
];

/// Lists the findings, the gravest first. The summary gives the size of the process.
pub fn triage(analyses: &Analyses, _: &TriageQuestion) -> Result<Listing<Finding>> {
    let heap = &*analyses.heap;
    let threads = read_threads(heap)?;
    let evidence = Evidence {
        analyses,
        heap,
        census: analyses.census()?,
        threads: &threads,
        blockers: threads.iter().map(Blocker::of).collect(),
        locks: LockTable::read(heap, &threads),
    };
    let mut report = Report::default();
    for (what, check) in CHECKS {
        heap.omissions.or_empty(what, check(&evidence, &mut report));
    }

    let mut summary = report.doubts;
    summary.push(format!("{}.", count(threads.len(), "thread")));
    if let Some(cpu) = &analyses.observation.cpu {
        let (percent, window) = (cpu.total_percent(), cpu.window.as_millis());
        summary.push(format!(
            "The process had {percent}% of a core over {window} ms."
        ));
    }
    summary.push(evidence.census.summary());
    Ok(Listing::of(summary.join(" "), report.findings))
}
