//! What the files are brought up to date from.

use std::path::Path;

use anyhow::Result;

use crate::discovery::model::{Contract, Server};

/// A server, and what is known of how it is published.
pub struct Source<'a> {
    pub server: &'a Server,
    /// The project that is being built, or else the input.
    pub input: &'a Path,
    /// The package's version, if the user or MSBuild has given it.
    pub package_version: Option<&'a str>,
    /// Reads the same build again, for a client that asks for another revision of MCP.
    pub read_under: &'a dyn Fn(&'static str) -> Result<Contract>,
}

/// What the author of a file should know about its new content.
pub type Warnings = Vec<String>;
