//! Whether the code that is being run races with other code.

use std::rc::Rc;

use crate::discovery::flow::domain::AbstractState;

/// What is known of the code that runs beside the current one.
#[derive(Clone, Default)]
pub struct Concurrency {
    /// The state from which the current code was started, if that code runs at some later time.
    pub started_from: Option<Rc<AbstractState>>,
    /// The innermost running async method that its caller does not await.
    pub detached: Option<Detached>,
}

/// A running async method that its caller does not await.
#[derive(Clone)]
pub struct Detached {
    /// How many frames its caller has.
    pub depth: usize,
    /// The paths on which it has first waited, and so returned to its caller.
    pub suspended: AbstractState,
}

impl Concurrency {
    /// Whether the current code runs at some later time, as a callback does.
    pub fn is_running_later(&self) -> bool {
        self.started_from.is_some()
    }

    /// Notes that the code from now on runs at some later time. Returns what held before, for restoring.
    pub fn run_later(&mut self, state: AbstractState) -> Self {
        std::mem::replace(
            self,
            Self {
                started_from: Some(Rc::new(state)),
                detached: None,
            },
        )
    }
}
