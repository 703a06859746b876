//! What is known of a thread beside its frames: its name, its exception, its crash and its use of the processor.

use super::cpu::CpuUse;
use super::thread::Thread;
use crate::runtime::heap::access::Heap;
use crate::runtime::heap::model::ThreadDetails;
use crate::runtime::inspect::crash::{self, Crash};
use crate::runtime::inspect::exceptions;
use crate::support::text::shorten;

/// A smaller share of a core is not shown, unless its thread is busy.
const NOTABLE_PERCENT: u32 = 5;
const MESSAGE_LIMIT: usize = 200;

pub struct Described<'a> {
    pub thread: &'a Thread,
    pub details: ThreadDetails,
}

pub fn describe_threads<'a>(
    heap: &Heap,
    threads: &'a [Thread],
    crash: Option<&Crash>,
    cpu: Option<&CpuUse>,
) -> Vec<Described<'a>> {
    let describe = |thread: &'a Thread| {
        let mut details = named(heap, thread);
        let own_crash = crash.filter(|crash| crash.thread_id == thread.id);
        details.crashed = own_crash.is_some();
        // A thread that the runtime ends may have a stand-in for an exception, which the program never saw.
        let exception = match (own_crash, heap.target()) {
            (Some(crash), _) => crash.exception.clone(),
            (None, Ok(target)) => exceptions::current(target, &thread.raw),
            (None, Err(_)) => None,
        };
        if let Some(exception) = exception {
            let message = shorten(&exceptions::message(&exception), MESSAGE_LIMIT);
            details.exception = Some(exceptions::type_name(&exception));
            details.exception_message = (!message.is_empty()).then_some(message);
        }
        if let Some(used) = cpu.and_then(|cpu| cpu.of(thread.id)) {
            details.busy = used.is_busy();
            details.cpu_percent =
                (details.busy || used.percent >= NOTABLE_PERCENT).then_some(used.percent);
        }
        Described { thread, details }
    };
    threads.iter().map(describe).collect()
}

/// A thread's id, and its name if it has one.
pub fn label_of(heap: &Heap, thread: &Thread) -> String {
    named(heap, thread).label()
}

fn named(heap: &Heap, thread: &Thread) -> ThreadDetails {
    let target = heap.target().ok();
    ThreadDetails {
        id: thread.id,
        name: target.and_then(|target| crash::thread_name(target, &thread.raw)),
        crashed: false,
        exception: None,
        exception_message: None,
        cpu_percent: None,
        busy: false,
    }
}
