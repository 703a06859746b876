//! What an MCP server offers.

pub mod check;
mod committed;
pub mod contract;
mod csharp;
mod declaration;
pub mod diff;
mod flow;
pub mod gates;
pub mod input;
pub mod model;
mod naming;
mod reflection;
pub mod report;
pub mod scan;
pub mod scenario;
mod schema;
mod source;
mod source_lines;
pub mod sync;
mod versions;
