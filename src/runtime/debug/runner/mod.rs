//! Runs code in the target for the evaluator, with the other threads suspended and a deadline.

mod abort;
mod arguments;
mod calls;
mod execution;
mod objects;

pub use execution::{Callbacks, Runner};
