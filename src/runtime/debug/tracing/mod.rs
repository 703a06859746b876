//! Follows one call from its start to its end, and records what it does.
//!
//! [`Start`] waits for the call, and [`Follower`] then steps its thread. Steppers belong to one thread, so other
//! calls of the same code run at full speed. Breakpoints serve only to find a suspended call again.

mod call;
mod exits;
mod follower;
mod journal;
mod listing;
mod loops;
mod sources;
mod start;
mod stores;
mod strand;
mod traps;
mod variables;

pub use follower::{Follower, Progress};
pub use journal::Journal;
pub use start::Start;
