//! Threads, frames, variables and expressions of a target that stands still: a stopped process or a dump.

pub mod awaiters;
pub mod exceptions;
pub mod expression;
pub mod frame;
mod inspection;
pub mod locals;
pub mod source;
pub mod stack;

pub use frame::Frame;
pub use inspection::Inspection;
pub use locals::variables;
