//! Lists the threads' stacks, with the threads that have the same stack put together.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use anyhow::{Context, Result};

use super::locks::LockTable;
use super::thread::Thread;
use crate::runtime::heap::access::Heap;
use crate::runtime::heap::analyses::Analyses;
use crate::runtime::heap::frame_locals;
use crate::runtime::heap::listing::Listing;
use crate::runtime::heap::model::{Address, Call, Lock, Locks, Stack, StacksQuestion, Wait};
use crate::runtime::heap::tasks::tasks_blocking;
use crate::runtime::inspect::Frame;
use crate::runtime::model::fitting;
use crate::support::text::count;

/// A stack lists at most this many of the Tasks that its threads block on.
const LISTED_TASKS: usize = 8;
/// The summary names at most this many deadlocks, and this many threads of each.
const NAMED_DEADLOCKS: usize = 3;
const NAMED_THREADS: usize = 10;
const TASK_METHODS: &str = "System.Threading.Tasks.Task.";

/// Lists the distinct stacks, those that the most threads have first.
pub fn stacks(analyses: &Analyses, question: &StacksQuestion) -> Result<Listing<Stack, Locks>> {
    let heap = &analyses.heap;
    let threads = read_threads(heap)?;
    let stacks: Vec<_> = group_by_stack(&threads)
        .iter()
        .map(|group| describe(heap, group, question))
        .collect();
    let outermost_methods: BTreeSet<_> = stacks
        .iter()
        .filter_map(|stack| Some(&stack.frames.last()?.function))
        .collect();
    let lock_table = LockTable::read(heap, &threads);
    let locks = lock_table.locks(heap);
    let deadlocks = lock_table.deadlocks();

    let summary = summarize(threads.len(), &stacks, &locks, &deadlocks);
    let facts = Locks {
        thread_count: threads.len(),
        root_count: outermost_methods.len(),
        deadlocks: fitting(deadlocks, question.lock_bytes),
        locks: fitting(locks, question.lock_bytes),
    };
    Ok(Listing::of(summary, stacks).with_facts(facts))
}

/// The threads that have any managed frame, in the order of their ids.
fn read_threads(heap: &Heap) -> Result<Vec<Thread>> {
    let all = heap.target()?.process.threads();
    let all = all.context("its threads cannot be listed")?;
    let total = all.len();
    let mut threads = Vec::new();
    for (done, raw) in all.into_iter().enumerate() {
        (heap.on_progress)(done, total);
        if let Some(thread) = Thread::read(heap, raw)
            && !thread.frames.is_empty()
        {
            threads.push(thread);
        }
    }
    threads.sort_by_key(|thread| thread.id);
    Ok(threads)
}

/// Groups the threads whose frames are of the same methods, whatever their lines. The largest group comes first.
fn group_by_stack(threads: &[Thread]) -> Vec<Vec<&Thread>> {
    let method_of = |frame: &Frame| (Rc::as_ptr(&frame.module), frame.method);
    let mut by_methods = HashMap::<Vec<_>, Vec<&Thread>>::new();
    for thread in threads {
        let methods = thread.frames.iter().map(method_of).collect();
        by_methods.entry(methods).or_default().push(thread);
    }
    let mut groups: Vec<_> = by_methods.into_values().collect();
    groups.sort_by_key(|group| (Reverse(group.len()), group[0].id));
    groups
}

fn describe(heap: &Heap, group: &[&Thread], question: &StacksQuestion) -> Stack {
    let frames = shown_frames(group, question.max_frames);
    let named_threads = group.iter().take(question.max_thread_ids);
    let blocked_on_tasks = group
        .iter()
        .filter(|thread| thread.is_inside(TASK_METHODS))
        .flat_map(|thread| tasks_blocking(heap, thread.id))
        .take(LISTED_TASKS);
    Stack {
        thread_count: group.len(),
        threads: named_threads.map(|thread| thread.id).collect(),
        frames,
        blocked_on_tasks: blocked_on_tasks.map(Address).collect(),
        locals: group
            .iter()
            .filter(|_| question.with_locals)
            .filter_map(|thread| frame_locals::of_thread(heap, &thread.raw))
            .collect(),
    }
}

/// A group's frames. Of a stack that is too deep, three quarters of the frames shown are from its inner end,
/// and a note stands for those that are left out.
fn shown_frames(group: &[&Thread], max_frames: usize) -> Vec<Call> {
    let frame_count = group[0].frames.len();
    let call_at = |depth| shared_call(group, depth);
    if frame_count <= max_frames {
        return (0..frame_count).map(call_at).collect();
    }
    let left_out = frame_count - max_frames;
    let inner_count = max_frames * 3 / 4;
    let mut frames: Vec<_> = (0..inner_count).map(call_at).collect();
    frames.push(Call::new(format!("… {left_out} more frames"), None));
    frames.extend((inner_count + left_out..frame_count).map(call_at));
    frames
}

/// The call that a group's threads have at one depth. It has a line only if they are all at the same line.
fn shared_call(group: &[&Thread], depth: usize) -> Call {
    let frame = &group[0].frames[depth];
    let is_one_line = group
        .iter()
        .all(|thread| thread.frames[depth].line() == frame.line());
    let source = frame.file_and_line().filter(|_| is_one_line);
    Call::new(signature(frame), source)
}

/// The name of a frame's method, with the types of its parameters.
fn signature(frame: &Frame) -> String {
    let mut parameters = Vec::new();
    if let Ok(assembly) = frame.module.assembly()
        && let Ok(declaration) = assembly.declaration(frame.method)
    {
        for parameter in &declaration.parameters {
            parameters.push(parameter.overload_text());
        }
    }
    format!("{}({})", frame.name(), parameters.join(", "))
}

fn summarize(
    thread_count: usize,
    stacks: &[Stack],
    locks: &[Lock],
    deadlocks: &[Vec<Wait>],
) -> String {
    let mut summary = format!(
        "{} in {}.",
        count(thread_count, "thread"),
        count(stacks.len(), "distinct stack")
    );
    for ring in deadlocks.iter().take(NAMED_DEADLOCKS) {
        let named = ring.iter().take(NAMED_THREADS);
        let ids: Vec<_> = named.map(|wait| wait.thread.to_string()).collect();
        summary += &format!(" DEADLOCK among threads {}", ids.join(", "));
        if let Some(call) = &ring[0].at {
            summary += &format!(", in {call}");
        }
        summary.push('.');
    }
    let on_locks = locks.iter().map(|lock| lock.waiter_count).sum();
    if on_locks > 0 {
        summary += &format!(" {} blocked on a lock.", count(on_locks, "thread"));
    }
    let on_tasks = stacks
        .iter()
        .filter(|stack| !stack.blocked_on_tasks.is_empty())
        .map(|stack| stack.thread_count)
        .sum();
    if on_tasks > 0 {
        summary += &format!(" {} blocked on a Task.", count(on_tasks, "thread"));
    }
    summary
}
