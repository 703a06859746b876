//! How each test runner is built for, started, filtered and understood.

mod build;
mod report;
mod results;
mod runner;
mod selection;
mod sources;
mod suite;

pub use build::{Build, BuildError, Built, Request};
pub(super) use build::{dotnet_command, property_argument};
pub use report::Totals;
pub use results::{FailureGroup, Results};
pub use selection::Answer;
pub use suite::Suite;
