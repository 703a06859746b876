//! A finalizer that does not return. All objects share one finalizer thread, so those behind it are never freed.

use anyhow::Result;

use super::case::{Evidence, Report};
use super::code::place_of;
use super::tally::{Tally, number};
use crate::runtime::heap::model::NextStep;
use crate::runtime::heap::threads::{Blocker, finalizer};
use crate::support::text::{count, size};

pub fn check(evidence: &Evidence, report: &mut Report) -> Result<()> {
    let heap = evidence.heap;
    let Some(thread) = finalizer::at_work(heap, evidence.threads) else {
        return Ok(());
    };
    let queued = finalizer::queued_objects(heap)?;
    if queued.is_empty() {
        return Ok(());
    }
    let place = place_of(thread);
    let state = match (finalizer::makes_progress(heap), Blocker::of(thread)) {
        (Some(true), _) => {
            report.explained_threads.insert(thread.id);
            return Ok(());
        }
        (Some(false), Some(blocker)) => format!("is blocked {blocker} {place}"),
        (Some(false), None) => {
            let seconds = finalizer::PATIENCE.as_secs();
            format!("is running {place}, and its queue has not shrunk in {seconds} s")
        }
        (None, Some(blocker)) if blocker.needs_another_thread() => {
            format!("is blocked {blocker} {place}")
        }
        (None, _) => {
            report.doubts.push(format!(
                "The finalizer is {place} with {} behind it, and one moment cannot show whether it is stuck.",
                count(queued.len(), "object")
            ));
            return Ok(());
        }
    };

    let mut text = format!("The finalizer, thread {}, {state}.", thread.id);
    let types: Tally = queued
        .iter()
        .map(|&object| format!("of {}", heap.type_name_of(object)))
        .collect();
    text += &format!(" Waiting behind it: {} objects", number(queued.len()));
    text += &types.breakdown().replacen(':', ",", 1);
    match evidence.analyses.retention() {
        Ok(retention) => {
            let outermost = queued
                .iter()
                .filter(|&&object| retention.dominator_of(object).is_none());
            let bytes = outermost
                .map(|&object| retention.bytes_retained_by(object))
                .sum();
            text += &format!(". They keep {} alive", size(bytes));
        }
        Err(cause) => heap
            .omissions
            .note("what the finalizer queue retains", cause),
    }
    report.add("blocked-finalizer", text + ".", NextStep::Stacks);
    report.explained_threads.insert(thread.id);
    report.explains_memory = true;
    Ok(())
}
