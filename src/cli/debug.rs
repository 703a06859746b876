//! `mcp-discover debug`.

use anyhow::Result;
use clap::Args;

use super::Outcome;
use crate::server::{self, Toolset};

/// Serve the .NET debugger over MCP, on stdin and stdout (also: --mcp)
#[derive(Args)]
pub struct Arguments {
    /// The toolsets to offer, with commas between [default: all]
    #[arg(long, value_enum, value_delimiter = ',', ignore_case = true, value_name = "NAMES")]
    toolsets: Vec<Toolset>,
}

pub fn run(arguments: &Arguments) -> Result<Outcome> {
    server::serve_stdio(&arguments.toolsets)?;
    Ok(Outcome::Done)
}
