//! The second tier of evaluation: what our own evaluator declines is compiled by the SDK's compiler, loaded into
//! the program and called.
//!
//! This side describes the frame and runs the result. The service in `csharp/` does the compiling.

mod libraries;
mod loading;
mod protocol;
mod results;
mod scope;
mod service;
mod spelling;
mod tier;

pub use tier::{CompiledTier, has_compiler, may_take_over};
