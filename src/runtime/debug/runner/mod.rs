//! Runs code in the target for the evaluator, with the other threads suspended and a deadline.

mod abort;
mod arguments;
mod calls;
mod execution;
mod objects;

pub use arguments::ReadyArgument;
pub use execution::Runner;
pub use objects::{is_ref_struct, library_method};
