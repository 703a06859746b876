//! Asks a running server for its contract, and compares it with a predicted one.

mod built;
mod compare;
mod process;
mod query;
mod routes;
mod stdio;
mod streamable;
mod transport;

pub use built::{QueryOptions, start_and_query};
pub use compare::{Comparison, Difference, compare};
pub use process::Launch;
pub use query::query;
pub use stdio::Stdio;
pub use streamable::Streamable;
