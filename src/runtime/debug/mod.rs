//! Breakpoints, steps, exception filters and calls, in a process that a worker has attached to.

mod binding;
pub mod breakpoints;
mod call_identity;
mod detach_safety;
mod engine;
pub mod exceptions;
mod hits;
mod lines;
mod runner;
mod stepping;

pub use detach_safety::DetachSafety;
pub use engine::{Engine, Reaction};
pub use runner::{Callbacks, Runner};
