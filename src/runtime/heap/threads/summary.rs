//! The sentences that say what matters about the stacks. Each has a space before it.

use std::cmp::Reverse;

use super::blocker::Blocker;
use super::cpu::CpuUse;
use super::details::Described;
use super::finalizer;
use super::thread::Thread;
use crate::runtime::heap::access::Heap;
use crate::runtime::heap::model::{Lock, Stack, Wait};
use crate::support::text::{count, grouped};

/// The summary names at most this many deadlocks, and this many threads of each.
const NAMED_DEADLOCKS: usize = 3;
const NAMED_THREADS: usize = 10;
const NAMED_BUSY_THREADS: usize = 3;

/// ` in`, and the thread's innermost call of the program's own.
fn place_of(thread: &Thread) -> String {
    let call = thread.innermost_user_call();
    call.map(|call| format!(" in {call}")).unwrap_or_default()
}

/// The sentence about the threads that have an exception and have not crashed.
pub fn of_exceptions(threads: &[Described]) -> String {
    let has_exception =
        |each: &&Described| each.details.exception.is_some() && !each.details.crashed;
    match threads.iter().filter(has_exception).count() {
        0 => String::new(),
        total => format!(
            " {} throwing or handling an exception.",
            count(total, "thread")
        ),
    }
}

/// The sentence about a finalizer that waits, or that runs while objects wait for it. One moment cannot show
/// whether a finalizer that runs or sleeps is stuck, so the sentence does not say that it is.
pub fn of_finalizer(heap: &Heap, threads: &[Thread]) -> String {
    let Some(thread) = finalizer::at_work(heap, threads) else {
        return String::new();
    };
    // A dump without a heap has no queue, and its stacks are whole all the same.
    let queued_count = finalizer::queued_objects(heap).map_or(0, |objects| objects.len());
    let state = match Blocker::of(thread) {
        Some(blocker) if blocker.needs_another_thread() => format!("BLOCKED {blocker}"),
        _ if queued_count == 0 => return String::new(),
        Some(_) => "asleep".to_owned(),
        None => "running".to_owned(),
    };
    let queue = match queued_count {
        0 => String::new(),
        _ => format!(", with {} more to finalize", grouped(queued_count as u64)),
    };
    let place = place_of(thread);
    format!(
        " The finalizer, thread {}, is {state}{place}{queue}.",
        thread.id
    )
}

/// The sentence about the threads that use the processor.
pub fn of_cpu(cpu: &CpuUse, threads: &[Described]) -> String {
    let window = cpu.window.as_millis();
    let mut busy: Vec<_> = threads.iter().filter(|each| each.details.busy).collect();
    if busy.is_empty() {
        return format!(" No thread was busy in the {window} ms before the pause.");
    }
    busy.sort_by_key(|each| Reverse(each.details.cpu_percent));
    let describe = |each: &&Described| {
        let percent = each.details.cpu_percent.unwrap_or(0);
        let label = each.details.label();
        format!("{label} ({percent}% of a core){}", place_of(each.thread))
    };
    let mut named: Vec<_> = busy.iter().take(NAMED_BUSY_THREADS).map(describe).collect();
    if busy.len() > named.len() {
        named.push("…".to_owned());
    }
    let threads = count(busy.len(), "thread");
    format!(
        " {threads} BUSY in the {window} ms before the pause: {}.",
        named.join("; ")
    )
}

/// The sentences about deadlocks and blocked threads.
pub fn of_waits(stacks: &[Stack], locks: &[Lock], deadlocks: &[Vec<Wait>]) -> String {
    let mut summary = String::new();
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
