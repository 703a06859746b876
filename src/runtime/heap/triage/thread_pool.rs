//! A starved thread pool: its workers are blocked, while work waits in its queues.

use anyhow::{Context, Result};

use super::case::{Evidence, Report};
use super::code::place_of;
use super::tally::{Tally, number};
use crate::runtime::clr::ObjectAddress;
use crate::runtime::heap::access::Heap;
use crate::runtime::heap::known_fields::{
    ENDS_HEAD, ENDS_TAIL, LOCAL_QUEUE_HEAD, LOCAL_QUEUE_TAIL, POOL_MORE_QUEUES, POOL_QUEUES,
    QUEUE_FIRST_SEGMENT, SEGMENT_ENDS, SEGMENT_MASK, SEGMENT_NEXT,
};
use crate::runtime::heap::model::NextStep;
use crate::runtime::heap::threads::Blocker;
use crate::runtime::heap::walk::{FIRST_FIELD, LENGTH_OFFSET, WORD_SIZE};

const MIN_BLOCKED_WORKERS: usize = 2;
const MIN_QUEUED_ITEMS: usize = 8;

const WORK_QUEUE_TYPE: &str = "System.Threading.ThreadPoolWorkQueue";
const LOCAL_QUEUE_TYPE: &str = "System.Threading.ThreadPoolWorkQueue+WorkStealingQueue";
/// The offset of the first element in an array of references.
const FIRST_ELEMENT: u64 = 16;
/// No pool has this many queues, nor a queue this many segments. It ends a list that is damaged.
const MAX_PARTS: u32 = 1 << 16;

pub fn check(evidence: &Evidence, report: &mut Report) -> Result<()> {
    let threads = evidence.threads.iter();
    let worker_count = threads
        .clone()
        .filter(|thread| thread.is_pool_worker())
        .count();
    let working_count = threads.filter(|thread| thread.runs_work_item()).count();
    let blocked: Vec<_> = evidence
        .blocked_threads()
        .filter(|(thread, _)| thread.runs_work_item() && thread.has_user_frame())
        .collect();
    // The pool parks some workers even when it is starved, but not most of them.
    let are_most_blocked =
        4 * blocked.len() >= 3 * working_count && 2 * blocked.len() >= worker_count;
    if blocked.len() < MIN_BLOCKED_WORKERS || !are_most_blocked {
        return Ok(());
    }
    let queued_count = queued_count(evidence)?;
    if queued_count < MIN_QUEUED_ITEMS {
        return Ok(());
    }

    let places: Tally = blocked
        .iter()
        .map(|(thread, blocker)| format!("{blocker} {}", place_of(thread)))
        .collect();
    // The other items are such as the callbacks of timers, and calls that resume after an await.
    let tasks = match evidence.analyses.tasks()?.with_status("WaitingToRun").len() {
        0 => String::new(),
        count => format!(" ({} Tasks wait to run)", number(count)),
    };
    let text = format!(
        "The thread pool is starved: {} work items are queued{tasks}, while {} of its {} workers are blocked{}.",
        number(queued_count),
        number(blocked.len()),
        number(worker_count),
        places.breakdown()
    );
    let are_on_tasks = blocked.iter().all(|&(_, blocker)| blocker == Blocker::Task);
    let next_step = if are_on_tasks {
        NextStep::AsyncGraph
    } else {
        NextStep::Stacks
    };
    report.add("starved-thread-pool", text, next_step);
    report
        .explained_threads
        .extend(blocked.iter().map(|(thread, _)| thread.id));
    Ok(())
}

/// The work items in the pool's shared queues, and in each worker's own.
fn queued_count(evidence: &Evidence) -> Result<usize> {
    let Evidence { heap, census, .. } = evidence;
    let pools = census.instances_of(heap, WORK_QUEUE_TYPE)?;
    let &pool = pools.first().context("the pool's queues were not found")?;
    let mut queues = Vec::new();
    for field in POOL_QUEUES {
        queues.extend(heap.required_reference(pool, field)?);
    }
    if let Some(array) = heap.required_reference(pool, POOL_MORE_QUEUES)? {
        let length = heap.memory().read_u32(array.at(LENGTH_OFFSET)).unwrap_or(0);
        for index in 0..u64::from(length.min(MAX_PARTS)) {
            queues.extend(heap.reference_at(array.at(FIRST_ELEMENT + WORD_SIZE as u64 * index)));
        }
    }
    let mut count = 0;
    for queue in queues {
        count += concurrent_queue_length(heap, queue)?;
    }
    for local in census.instances_of(heap, LOCAL_QUEUE_TYPE)? {
        let head = heap.required_number(local, LOCAL_QUEUE_HEAD)?;
        count += heap
            .required_number(local, LOCAL_QUEUE_TAIL)?
            .saturating_sub(head) as usize;
    }
    Ok(count)
}

fn concurrent_queue_length(heap: &Heap, queue: ObjectAddress) -> Result<usize> {
    let mut length = 0;
    let mut next = heap.required_reference(queue, QUEUE_FIRST_SEGMENT)?;
    for _ in 0..MAX_PARTS {
        let Some(segment) = next else { break };
        let position = |end| {
            let ends = heap.field(heap.table_of(segment)?, SEGMENT_ENDS)?;
            let offset = FIRST_FIELD + u64::from(heap.nested_field(ends, &[end])?.offset);
            heap.memory().read_u32(segment.at(offset))
        };
        let ends = position(ENDS_HEAD).zip(position(ENDS_TAIL));
        let (head, tail) =
            ends.context("this runtime's ConcurrentQueue has other fields than we know")?;
        // A segment that takes no more items has twice its capacity added to its tail.
        let capacity = heap.required_number(segment, SEGMENT_MASK)? as usize + 1;
        length += tail.wrapping_sub(head) as usize % (2 * capacity);
        next = heap.required_reference(segment, SEGMENT_NEXT)?;
    }
    Ok(length)
}
