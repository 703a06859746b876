//! Breakpoints, stepping, frames and variables, on a process that a worker has attached to.

mod awaiters;
mod binding;
mod breakpoints;
mod call_identity;
mod detach_safety;
mod engine;
mod exceptions;
mod expression;
mod frame;
mod hits;
mod inspection;
mod lines;
mod locals;
mod source;
mod stack;
mod stepping;

pub use detach_safety::DetachSafety;
pub use engine::{Engine, Reaction};
pub use expression::Callbacks;
pub use frame::Frame;
pub use inspection::Inspection;
pub use locals::variables;
