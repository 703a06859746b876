//! Runs code in the target for the evaluator, with the other threads suspended and a deadline.

mod abort;
mod calls;
mod execution;

pub use execution::{Callbacks, Runner};
