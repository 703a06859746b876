//! One thread, with its managed frames.

use anyhow::{Context, Result};

use crate::runtime::clr;
use crate::runtime::heap::access::Heap;
use crate::runtime::heap::model::Call;
use crate::runtime::inspect::Frame;

/// A stack that has overflowed is read this far.
const MAX_FRAMES: usize = 20_000;
/// The framework takes no more than this many frames to make a thread wait.
const MAX_WAITING_FRAMES: usize = 12;
/// The pool takes no more than this many frames to start a work item.
const MAX_STARTING_FRAMES: usize = 6;

pub struct Thread {
    /// The operating system's id for the thread.
    pub id: u32,
    pub(super) raw: clr::Thread,
    /// The innermost frame comes first.
    pub frames: Vec<Frame>,
}

impl Thread {
    pub(super) fn read(heap: &Heap, raw: clr::Thread) -> Option<Self> {
        let frames = Frame::innermost(heap.target().ok()?, &raw, MAX_FRAMES);
        Some(Self {
            id: raw.id().ok()?,
            raw,
            frames,
        })
    }

    pub fn with_id(heap: &Heap, id: u32) -> Option<Self> {
        let all = heap.target().ok()?.process.threads().ok()?;
        let raw = all.into_iter().find(|raw| raw.id() == Ok(id))?;
        Self::read(heap, raw)
    }

    /// The innermost call of the program's own, or else of a package, or else of the framework.
    pub fn innermost_user_call(&self) -> Option<Call> {
        let distance = |frame: &&Frame| {
            let module = &frame.module;
            (
                module.is_framework(),
                module.is_framework() || module.is_dependency(),
            )
        };
        let frame = self.frames.iter().min_by_key(distance)?;
        Some(Call::new(frame.name(), frame.file_and_line()))
    }

    /// Whether any frame is not the framework's.
    pub fn has_user_frame(&self) -> bool {
        self.frames.iter().any(|frame| !frame.module.is_framework())
    }

    /// Whether the program's own code has called into the types with this prefix, with no other code of the
    /// framework's in between.
    pub fn has_called_directly(&self, prefix: &str) -> bool {
        let mut inner = self
            .frames
            .iter()
            .take_while(|frame| frame.module.is_framework());
        self.has_user_frame() && inner.all(|frame| frame.name().starts_with(prefix))
    }

    /// The method of the framework's that the program's innermost call has called.
    pub fn called_method(&self) -> Option<String> {
        let depth = self
            .frames
            .iter()
            .position(|frame| !frame.module.is_framework())?;
        Some(self.frames[depth.checked_sub(1)?].name())
    }

    /// Whether the stack is deeper than what has been read of it.
    pub(super) fn is_cut(&self) -> bool {
        self.frames.len() == MAX_FRAMES
    }

    pub fn is_pool_worker(&self) -> bool {
        self.has_outer_frame(".WorkerThreadStart")
    }

    /// Whether the thread is of the pool, and has taken a work item.
    pub fn runs_work_item(&self) -> bool {
        self.has_outer_frame("ThreadPoolWorkQueue.Dispatch")
    }

    fn has_outer_frame(&self, suffix: &str) -> bool {
        let mut outermost = self.frames.iter().rev().take(MAX_STARTING_FRAMES);
        outermost.any(|frame| frame.module.is_framework() && frame.name().ends_with(suffix))
    }

    /// The names of the framework's methods at the top of the stack, innermost first.
    pub(super) fn framework_calls(&self) -> impl Iterator<Item = String> {
        self.frames
            .iter()
            .take(MAX_WAITING_FRAMES)
            .take_while(|frame| frame.module.is_framework())
            .map(Frame::name)
    }

    /// Whether the framework's frames at the top of the stack include a method whose name has this prefix.
    pub(super) fn is_inside(&self, prefix: &str) -> bool {
        self.framework_calls().any(|name| name.starts_with(prefix))
    }
}

/// The threads that have any managed frame, in the order of their ids.
pub fn read_threads(heap: &Heap) -> Result<Vec<Thread>> {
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
    note_unwalkable(heap, &threads);
    Ok(threads)
}

/// Notes each thread that runs managed code and has given no frame. The runtime cannot walk a stack from inside
/// one of its own stubs or helpers. The note makes a reader try a running process again.
fn note_unwalkable(heap: &Heap, walked: &[Thread]) {
    for record in heap.omissions.or_empty("the threads", heap.sos().threads()) {
        let was_walked = walked
            .binary_search_by_key(&record.id, |thread| thread.id)
            .is_ok();
        if record.is_running() && record.is_cooperative && !was_walked {
            let what = format!("the call stack of thread {}", record.id);
            heap.omissions
                .note(&what, "it was running inside a helper of the runtime");
        }
    }
}
