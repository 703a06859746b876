//! An exception in flight, with the abstract state in which it was thrown.

use crate::discovery::flow::domain::{AbstractState, JoinKind, Value};

/// The paths on which an exception is in flight.
pub(super) struct Thrown {
    pub state: AbstractState,
    pub exception: Value,
    /// The state before any `finally` ran, if one has. A filter runs first, and so sees this one.
    pub before_finally: Option<AbstractState>,
}

impl Thrown {
    /// The exception as a caller sees it, without the frames from `depth` on.
    pub fn in_caller(mut self, depth: usize) -> Self {
        self.state.frames.truncate(depth);
        if let Some(state) = &mut self.before_finally {
            state.frames.truncate(depth);
        }
        self
    }

    /// Joins these paths with those in `slot`, and returns the steps that this cost.
    pub fn join_into(self, slot: &mut Option<Self>) -> usize {
        match slot {
            Some(earlier) => earlier.join(&self),
            None => {
                *slot = Some(self);
                0
            }
        }
    }

    /// Adds the other's paths, and returns the steps that this cost.
    pub fn join(&mut self, other: &Self) -> usize {
        if self.before_finally.is_some() || other.before_finally.is_some() {
            let ours = self
                .before_finally
                .get_or_insert_with(|| self.state.clone());
            let theirs = other.before_finally.as_ref().unwrap_or(&other.state);
            ours.join(theirs, JoinKind::Paths);
        }
        self.exception = self.exception.join(&other.exception);
        self.state.join(&other.state, JoinKind::Paths).work
    }
}
