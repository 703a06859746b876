//! What an MCP server offers.

pub mod model;
pub mod report;
pub mod scan;
