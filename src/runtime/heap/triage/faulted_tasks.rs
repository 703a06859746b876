//! Tasks that have failed with nobody to notice, and failed Tasks that pile up.
//!
//! A failed Task that was awaited and is garbage is no finding: the program has dealt with its exception.

use std::collections::HashMap;

use anyhow::Result;

use super::case::{Evidence, Report};
use super::code::is_own;
use super::tally::{Tally, number};
use crate::runtime::clr::ObjectAddress;
use crate::runtime::heap::access::Heap;
use crate::runtime::heap::known_fields::{EXCEPTIONS_OBSERVED, EXTRAS_EXCEPTIONS, TASK_EXTRAS};
use crate::runtime::heap::model::{Call, NextStep, TaskException};
use crate::support::text::shorten;

const MANY_FAULTS: usize = 100;
/// The exceptions of only so many Tasks are read.
const READ_EXCEPTIONS: usize = 2000;
const MESSAGE_LIMIT: usize = 200;

pub fn check(evidence: &Evidence, report: &mut Report) -> Result<()> {
    let heap = evidence.heap;
    let faulted = evidence.analyses.tasks()?.with_status("Faulted");
    let mut unobserved = Vec::new();
    for &task in &faulted {
        if !is_observed(heap, task)? {
            unobserved.push(task);
        }
    }
    let mut exceptions = exceptions_of(heap, &unobserved);
    exceptions.retain(|exception| {
        exception
            .thrown_at
            .as_ref()
            .is_some_and(|call| is_own(heap, call))
    });
    let (total, state) = if exceptions.is_empty() {
        let kept = kept_alive(evidence, faulted)?;
        exceptions = exceptions_of(heap, &kept);
        (kept.len(), "and the program still holds them")
    } else if unobserved.len() > READ_EXCEPTIONS {
        (unobserved.len(), "and nothing has awaited them")
    } else {
        (exceptions.len(), "and nothing has awaited them")
    };
    let mut text = match total {
        0 => return Ok(()),
        1 => "1 Task has faulted, and nothing has awaited it.".to_owned(),
        _ => format!("{} Tasks have faulted, {state}.", number(total)),
    };
    if exceptions.len() == total {
        text += &format!(" The failure is{}.", by_cause(exceptions).breakdown());
    } else if !exceptions.is_empty() {
        let read_count = number(exceptions.len());
        text += &format!(
            " Of {read_count} that were read, the failure is{}.",
            by_cause(exceptions).breakdown()
        );
    }
    report.add("faulted-tasks", text, NextStep::FaultedTasks);
    Ok(())
}

fn is_observed(heap: &Heap, task: ObjectAddress) -> Result<bool> {
    if let Some(extras) = heap.required_reference(task, TASK_EXTRAS)?
        && let Some(holder) = heap.required_reference(extras, EXTRAS_EXCEPTIONS)?
    {
        return heap.required_flag(holder, EXCEPTIONS_OBSERVED);
    }
    Ok(true)
}

/// Those of the Tasks that are no garbage, if they are many.
fn kept_alive(evidence: &Evidence, mut tasks: Vec<ObjectAddress>) -> Result<Vec<ObjectAddress>> {
    if tasks.len() >= MANY_FAULTS {
        let retention = evidence.analyses.retention()?;
        tasks.retain(|&task| retention.reaches(task));
    }
    if tasks.len() < MANY_FAULTS {
        tasks.clear();
    }
    Ok(tasks)
}

fn exceptions_of(heap: &Heap, tasks: &[ObjectAddress]) -> Vec<TaskException> {
    let read = tasks.iter().take(READ_EXCEPTIONS);
    read.filter_map(|&task| heap.task_exception(task)).collect()
}

/// Counts exceptions by their type and place. Each group is shown with the message of its first.
fn by_cause(exceptions: Vec<TaskException>) -> Tally {
    let mut descriptions = HashMap::new();
    let describe = |mut exception: TaskException| {
        let place = exception.thrown_at.as_ref().map(Call::to_string);
        let description = descriptions.entry((exception.type_name.clone(), place));
        exception.message = shorten(&exception.message, MESSAGE_LIMIT);
        description.or_insert_with(|| exception.to_string()).clone()
    };
    exceptions.into_iter().map(describe).collect()
}
