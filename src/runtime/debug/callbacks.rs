//! The source of the runtime's callbacks, for work that lets the process run for a moment.

use std::time::Duration;

use crate::runtime::clr::Callback;

/// Where the runtime's callbacks come from.
pub trait Callbacks {
    /// Waits for the next callback. Gives `None` if none comes in time.
    fn within(&mut self, timeout: Duration) -> Option<Callback>;
    /// Whether the session is ending, so that nobody wants an evaluation's result any more.
    fn is_ending(&mut self) -> bool;
    /// Makes a callback that has been taken the next one again.
    fn put_back(&mut self, callback: Callback);
}
