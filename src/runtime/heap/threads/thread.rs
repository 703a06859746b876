//! One thread, with its managed frames.

use crate::runtime::clr;
use crate::runtime::heap::access::Heap;
use crate::runtime::heap::model::Call;
use crate::runtime::inspect::Frame;

/// A stack that has overflowed is read this far.
const MAX_FRAMES: usize = 20_000;
/// The framework takes no more than this many frames to make a thread wait.
const MAX_WAITING_FRAMES: usize = 12;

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

    /// The innermost call that is not the framework's. If all are the framework's, it is the innermost of all.
    pub fn innermost_user_call(&self) -> Option<Call> {
        let is_user_frame = |frame: &&Frame| !frame.module.is_framework();
        let user_frame = self.frames.iter().find(is_user_frame);
        let frame = user_frame.or(self.frames.first())?;
        Some(Call::new(frame.name(), frame.file_and_line()))
    }

    /// Whether the framework's frames at the top of the stack include a method whose name has this prefix.
    pub(super) fn is_inside(&self, prefix: &str) -> bool {
        self.frames
            .iter()
            .take(MAX_WAITING_FRAMES)
            .take_while(|frame| frame.module.is_framework())
            .any(|frame| frame.name().starts_with(prefix))
    }
}
