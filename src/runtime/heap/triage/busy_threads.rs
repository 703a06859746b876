//! Threads that keep a core busy in the program's own code.

use std::cmp::Reverse;
use std::time::Duration;

use anyhow::{Context, Result};

use super::case::{Evidence, Report};
use super::code::place_of;
use super::tally::NAMED_GROUPS;
use crate::runtime::heap::access::Heap;
use crate::runtime::heap::known_fields::{COUNTER_VALUE, WORKER_COUNTERS};
use crate::runtime::heap::model::NextStep;
use crate::runtime::heap::threads::{Thread, label_of};

const LONG_WORK_ITEM: Duration = Duration::from_millis(300);
const WORKER_STATE_TYPE: &str = "System.Threading.ThreadPoolWorkQueueThreadLocals";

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
            && (!thread.is_pool_worker() || (used.is_steady && blocker.is_none()))
        {
            busy.push((thread, used.percent, blocker));
        }
    }
    if busy.iter().any(|(thread, ..)| thread.is_pool_worker()) {
        std::thread::sleep(LONG_WORK_ITEM);
    }
    let heap = evidence.heap;
    busy.retain(|(thread, ..)| {
        let what = "the progress of a busy worker of the pool";
        !thread.is_pool_worker()
            || heap
                .omissions
                .or_empty(what, is_still_at_its_item(heap, thread))
    });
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
    report.add("busy-thread", sentences.join(" "), NextStep::Profile);
    Ok(())
}

/// Whether a worker of the pool has completed no work item since the pause. The workers of a server under load are
/// busy too, but with many short items. Where the process cannot be watched, the answer is no.
fn is_still_at_its_item(heap: &Heap, worker: &Thread) -> Result<bool> {
    let Some(live) = heap.live_memory.get() else {
        return Ok(false);
    };
    let references = heap.stack_references(worker.id);
    let mut on_stack = references.iter().map(|reference| reference.target);
    let state = on_stack.find(|&object| heap.type_name_of(object) == WORKER_STATE_TYPE);
    let state = state.context("its state is not on its stack")?;
    let mut fields = WORKER_COUNTERS.into_iter();
    let counter = fields.find_map(|field| heap.reference_field(state, field));
    let counter = counter.context("this runtime's pool has other fields than we know")?;
    let table = heap.table_of(counter).unwrap_or_default();
    let value = counter.at(heap.required_offset(table, COUNTER_VALUE)?);
    Ok(live.read_u32(value) == heap.memory().read_u32(value))
}
