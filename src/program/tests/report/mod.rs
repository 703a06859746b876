//! What a runner says of a run, with a file for each format.

pub mod console;
mod model;
pub mod nunit;
pub mod trx;

pub use model::{Failure, Report, StackLine, Totals};
