//! What an MCP server offers.

pub mod check;
pub mod contract;
pub mod diff;
mod flow;
pub mod gates;
pub mod input;
pub mod model;
mod naming;
mod reflection;
pub mod report;
pub mod scan;
mod schema;
mod source_lines;
mod versions;
