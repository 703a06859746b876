//! Finds the changes between two contracts, and decides which of them fail a gate.

mod collector;
mod contracts;
mod hints;
mod items;
mod policy;
mod prose;
mod renames;
mod schema;
mod server;
mod tool_results;

pub use policy::{Gate, Policy};
pub use schema::{Reserve, accepts, example};
