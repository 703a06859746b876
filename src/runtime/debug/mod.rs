//! Breakpoints, stepping, frames and variables, on a process that a worker has attached to.

mod awaiters;
mod binding;
mod breakpoints;
mod call_identity;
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

pub use engine::Engine;
pub use expression::Callbacks;
pub use frame::Frame;
pub use inspection::Inspection;
pub use locals::variables;
