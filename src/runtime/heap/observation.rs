//! What only a running process can tell, and no snapshot of its memory.

use super::model::Question;
use super::threads::{CpuUse, Thoroughness};
use crate::runtime::clr::{Passive, platform};

/// What was seen of a process just before it was paused. It is empty for a dump.
#[derive(Default)]
pub struct Observation {
    pub(super) cpu: Option<CpuUse>,
    pub(super) descriptor_count: Option<usize>,
}

impl Observation {
    /// Watches a process for as long as a question needs. The process should be paused right afterwards.
    pub fn of(pid: u32, question: &Question) -> Self {
        let thoroughness = match question {
            Question::Stacks(_) => Thoroughness::Quick,
            Question::Triage(_) => Thoroughness::Full,
            _ => return Self::default(),
        };
        // The libraries are loaded first, so that the pause follows at once. Opening the heap reports a failure.
        let prepared = platform::find_runtime(pid).and_then(|runtime| Passive::prepare(&runtime));
        if prepared.is_err() {
            return Self::default();
        }
        Self {
            descriptor_count: platform::descriptor_count(pid),
            cpu: CpuUse::measure(pid, thoroughness),
        }
    }
}
