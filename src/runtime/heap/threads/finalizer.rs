//! The finalizer thread, and the objects that wait for it.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::thread::Thread;
use crate::runtime::clr::{ObjectAddress, Sos};
use crate::runtime::heap::access::Heap;
use crate::runtime::heap::walk::WORD_SIZE;

/// A finalizer that takes longer than this counts as stuck.
pub const PATIENCE: Duration = Duration::from_secs(1);
const FIRST_LOOK: Duration = Duration::from_millis(30);

/// The finalizer thread, if it is running managed code for an object.
pub fn at_work<'a>(heap: &Heap, threads: &'a [Thread]) -> Option<&'a Thread> {
    let id = heap.sos().finalizer_thread_id();
    let id = heap.omissions.or_empty("the finalizer thread", id);
    let thread = threads.iter().find(|thread| thread.id == id)?;
    let finalizes = thread
        .frames
        .iter()
        .any(|frame| !frame.module.is_framework() || frame.name().ends_with(".Finalize"));
    finalizes.then_some(thread)
}

/// The objects whose finalizers are due and have not begun.
pub fn queued_objects(heap: &Heap) -> Result<Vec<ObjectAddress>> {
    let mut objects = Vec::new();
    for gc_heap in heap.sos().collector()?.heaps {
        let slots = heap.sos().finalizer_queue(gc_heap)?.step_by(WORD_SIZE);
        // A damaged queue may seem endless, and so it is cut where the references end.
        objects.extend(slots.map_while(|slot| heap.reference_at(slot)));
    }
    Ok(objects)
}

/// Watches the queue of a process that runs on, with no pause, and tells whether it ever gets shorter.
/// It gives `None` where the process cannot be watched.
pub fn makes_progress(heap: &Heap) -> Option<bool> {
    let live_memory = heap.live_memory.get()?;
    let started = Instant::now();
    let mut length = queue_length(heap.sos()).ok()?;
    let mut next_look = FIRST_LOOK;
    while started.elapsed() < PATIENCE {
        sleep(next_look.min(PATIENCE).saturating_sub(started.elapsed()));
        next_look *= 2;
        // The library caches what it has read, so each look needs a new instance.
        let sos = heap.passive.sos_over(live_memory.clone()).ok()?;
        let earlier = std::mem::replace(&mut length, queue_length(&sos).ok()?);
        if length < earlier {
            return Some(true);
        }
    }
    Some(false)
}

/// The bytes of the references in the queue.
fn queue_length(sos: &Sos) -> Result<u64> {
    let mut length = 0;
    for gc_heap in sos.collector()?.heaps {
        let queue = sos.finalizer_queue(gc_heap)?;
        length += queue.end.saturating_sub(queue.start);
    }
    Ok(length)
}
