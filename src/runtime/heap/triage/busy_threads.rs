//! Threads that keep a core busy in the program's own code.

use std::cmp::Reverse;

use anyhow::Result;

use super::case::{Evidence, Report};
use super::code::place_of;
use super::tally::NAMED_GROUPS;
use crate::runtime::heap::model::NextStep;
use crate::runtime::heap::threads::{Blocker, Thread, label_of};

pub fn check(evidence: &Evidence, report: &mut Report) -> Result<()> {
    let Some(cpu) = &evidence.analyses.observation.cpu else {
        return Ok(());
    };
    let mut busy = Vec::new();
    for (thread, &blocker) in evidence.threads.iter().zip(&evidence.blockers) {
        if let Some(used) = cpu.of(thread.id)
            && used.is_busy()
            && thread.has_user_frame()
            && !report.explained_threads.contains(&thread.id)
            && (!thread.is_pool_worker() || (used.is_steady && is_in_own_work(thread, blocker)))
        {
            busy.push((thread, used.percent, blocker));
        }
    }
    if busy.is_empty() {
        return Ok(());
    }
    busy.sort_by_key(|&(_, percent, _)| Reverse(percent));

    let window = cpu.window.as_millis();
    let mut sentences = Vec::new();
    for &(thread, percent, blocker) in busy.iter().take(NAMED_GROUPS) {
        let label = label_of(evidence.heap, thread);
        let place = place_of(thread);
        let state = match blocker {
            None => format!("is busy {place}"),
            Some(_) => format!("is busy, though at the pause it waited {place}"),
        };
        sentences.push(format!(
            "Thread {label} {state}: it had {percent}% of a core over {window} ms."
        ));
    }
    if busy.len() > NAMED_GROUPS {
        sentences.push(format!("In all, {} threads are busy.", busy.len()));
    }
    report.add("busy-thread", sentences.join(" "), NextStep::Stacks);
    Ok(())
}

/// Whether a worker of the pool is at the program's own work. The workers of a server under load are busy too,
/// but mostly in the server's code, which the program's middleware only passes a request on to.
fn is_in_own_work(thread: &Thread, blocker: Option<Blocker>) -> bool {
    let mut called = thread
        .frames
        .iter()
        .take_while(|frame| frame.module.is_framework());
    blocker.is_none() && called.all(|frame| !frame.name().starts_with("Microsoft."))
}
