//! Lists the threads' stacks, with the threads that have the same stack put together.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use anyhow::Result;

use super::details::{Described, describe_threads};
use super::frames::shown_frames;
use super::locals;
use super::locks::LockTable;
use super::summary;
use super::thread::read_threads;
use crate::runtime::heap::access::Heap;
use crate::runtime::heap::analyses::Analyses;
use crate::runtime::heap::listing::Listing;
use crate::runtime::heap::model::{Address, Locks, Stack, StacksQuestion};
use crate::runtime::heap::tasks::tasks_blocking;
use crate::runtime::inspect::{Frame, crash};
use crate::runtime::model::fitting;
use crate::support::text::count;

/// A stack lists at most this many of the Tasks that its threads block on.
const LISTED_TASKS: usize = 8;
/// The details of one stack's threads take at most this much JSON for each frame that the stack may show.
const DETAIL_BYTES_PER_FRAME: usize = 50;
const TASK_METHODS: &str = "System.Threading.Tasks.Task.";

/// Lists the distinct stacks: that of a crash first, and then those that the most threads have.
pub fn stacks(analyses: &Analyses, question: &StacksQuestion) -> Result<Listing<Stack, Locks>> {
    let heap = &analyses.heap;
    let cpu = analyses.observation.cpu.as_ref();
    let threads = read_threads(heap)?;
    let crash = crash::find(&heap.passive, heap.target()?);
    let crash = heap.omissions.or_empty("whether it has crashed", crash);
    let described = describe_threads(heap, &threads, crash.as_ref(), cpu);
    let stacks: Vec<_> = group_by_stack(&described)
        .iter()
        .map(|group| describe(heap, group, question))
        .collect();
    let outermost_methods: BTreeSet<_> = stacks
        .iter()
        .filter_map(|stack| Some(&stack.frames.last()?.call.function))
        .collect();
    let lock_table = LockTable::read(heap, &threads);
    let locks = lock_table.locks(heap);
    let deadlocks = lock_table.deadlocks();

    let mut summary = format!(
        "{} in {}.",
        count(threads.len(), "thread"),
        count(stacks.len(), "distinct stack")
    );
    if let Some(crash) = &crash {
        summary += &format!(" CRASH: {}", crash.description());
    }
    summary += &summary::of_exceptions(&described);
    summary += &summary::of_waits(&stacks, &locks, &deadlocks);
    summary += &summary::of_finalizer(heap, &threads);
    if let Some(cpu) = cpu {
        summary += &summary::of_cpu(cpu, &described);
    }
    let facts = Locks {
        thread_count: threads.len(),
        root_count: outermost_methods.len(),
        deadlocks: fitting(deadlocks, question.lock_bytes),
        locks: fitting(locks, question.lock_bytes),
    };
    Ok(Listing::of(summary, stacks).with_facts(facts))
}

/// Groups the threads whose frames are of the same methods, whatever their lines. Those that have crashed, are
/// busy or have an exception are kept apart from those that do not.
fn group_by_stack<'a>(threads: &'a [Described<'a>]) -> Vec<Vec<&'a Described<'a>>> {
    let method_of = |frame: &Frame| (Rc::as_ptr(&frame.module), frame.method);
    let mut by_state = HashMap::<_, Vec<_>>::new();
    for each in threads {
        let methods: Vec<_> = each.thread.frames.iter().map(method_of).collect();
        let details = &each.details;
        let state = (methods, details.crashed, details.busy, &details.exception);
        by_state.entry(state).or_default().push(each);
    }
    let mut groups: Vec<_> = by_state.into_values().collect();
    groups.sort_by_key(|group| {
        let first = &group[0].details;
        (!first.crashed, Reverse(group.len()), first.id)
    });
    groups
}

fn describe(heap: &Heap, group: &[&Described], question: &StacksQuestion) -> Stack {
    let threads: Vec<_> = group.iter().map(|each| each.thread).collect();
    let first = &group[0].details;
    let named = &group[..group.len().min(question.max_thread_ids)];
    // The crash is marked even where no thread's id is asked for.
    let detailed = if first.crashed { group } else { named };
    let details = detailed.iter().map(|each| &each.details);
    let details = details
        .filter(|details| details.says_more_than_id())
        .cloned();
    let detail_bytes = question.max_frames.saturating_mul(DETAIL_BYTES_PER_FRAME);
    let blocked_on_tasks = threads
        .iter()
        .filter(|thread| thread.is_inside(TASK_METHODS))
        .flat_map(|thread| tasks_blocking(heap, thread.id))
        .take(LISTED_TASKS);
    Stack {
        thread_count: group.len(),
        threads: named.iter().map(|each| each.thread.id).collect(),
        frames: shown_frames(&threads, first.exception.is_some(), question.max_frames),
        blocked_on_tasks: blocked_on_tasks.map(Address).collect(),
        locals: threads
            .iter()
            .filter(|_| question.with_locals)
            .filter_map(|thread| locals::of_thread(heap, &thread.raw))
            .collect(),
        thread_details: fitting(details, detail_bytes),
    }
}
