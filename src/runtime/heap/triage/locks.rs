//! Deadlocks, and locks that many threads wait for.

use anyhow::Result;

use super::case::{Evidence, Report};
use super::code::place_of;
use super::tally::Tally;
use crate::runtime::heap::model::NextStep;
use crate::support::text::count;

const MANY_WAITERS: usize = 4;
const NAMED_DEADLOCKS: usize = 10;

pub fn check_deadlocks(evidence: &Evidence, report: &mut Report) -> Result<()> {
    let rings = evidence.locks.deadlocks();
    for ring in rings.iter().take(NAMED_DEADLOCKS) {
        let place = match &ring[0].at {
            Some(call) => format!(", in {call}"),
            None => String::new(),
        };
        let text = format!(
            "{} threads each wait for a lock that the next holds{place}.",
            ring.len()
        );
        report.add("deadlock", text, NextStep::Stacks);
    }
    for wait in rings.iter().flatten() {
        let waiters = evidence.locks.waiters_of(wait.lock);
        report
            .explained_threads
            .extend(waiters.map(|thread| thread.id));
    }
    Ok(())
}

/// Finds a lock of the program's own that many threads wait for, or whose owner has ended. The framework's locks
/// are left out: under load, they have waiters for a moment whenever their owner loses its core.
pub fn check_contention(evidence: &Evidence, report: &mut Report) -> Result<()> {
    for lock in evidence.locks.locks(evidence.heap) {
        let waiters: Vec<_> = evidence.locks.waiters_of(lock.address).collect();
        let is_new = waiters
            .iter()
            .any(|thread| !report.explained_threads.contains(&thread.id));
        let is_own = waiters
            .iter()
            .any(|thread| thread.has_called_directly("System."));
        let owner = match lock.owner {
            Some(id) if is_own && waiters.len() >= MANY_WAITERS => format!("thread {id}"),
            None if evidence.locks.is_abandoned(lock.address) => {
                "a thread that has ended".to_owned()
            }
            _ => continue,
        };
        if !is_new {
            continue;
        }
        let places: Tally = waiters.iter().map(|thread| place_of(thread)).collect();
        let text = format!(
            "{} for the lock {}, which {owner} holds. The wait is{}.",
            count(waiters.len(), "waiter"),
            lock.address,
            places.breakdown()
        );
        report.add("contention", text, NextStep::Stacks);
        break;
    }
    Ok(())
}
