//! What the commands that work on contracts share.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use clap::{Args, ValueEnum};

use super::console;
use crate::discovery::contract::Options;
use crate::discovery::input;
use crate::discovery::model::{Finding, PROTOCOLS, Server, Warning};
use crate::discovery::report::{findings, msbuild};
use crate::discovery::scenario::Scenario;

#[derive(Args)]
pub struct ProtocolArgument {
    /// The revision of MCP that the client speaks. Default: the newest that the server's SDK does
    #[arg(long, value_name = "VERSION", value_parser = PossibleValuesParser::new(PROTOCOLS))]
    protocol: Option<String>,
}

impl ProtocolArgument {
    pub fn get(&self) -> Option<&'static str> {
        PROTOCOLS.into_iter().find(|known| Some(*known) == self.protocol.as_deref())
    }
}

#[derive(Args)]
pub struct ConfigArguments {
    /// The configuration file. Default: the nearest mcp-discover.json at or above the input
    #[arg(long, value_name = "FILE", env = "MCP_DISCOVER_CONFIG")]
    pub config: Option<PathBuf>,
    /// Take the arguments and variables of this scenario in the configuration file, and the appsettings files, as given
    #[arg(long, value_name = "NAME")]
    scenario: Option<String>,
}

impl ConfigArguments {
    pub fn scenario(&self, input: &Path) -> Result<Option<Scenario>> {
        self.scenario.as_deref().map(|name| Scenario::load(name, self.config.as_deref(), input)).transpose()
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Markdown,
    /// For `check` alone
    Sarif,
    Msbuild,
    /// Annotations in GitHub Actions
    Github,
}

impl console::WithJson for Format {
    const JSON: Self = Self::Json;
}

/// For the formats that are not JSON.
pub fn print(format: Format, title: &str, found: &[Finding], summary: &str) -> Result<()> {
    let is_set = |name: &str| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    let has_colour = !is_set("NO_COLOR") && (is_set("FORCE_COLOR") || std::io::stdout().is_terminal());
    match format {
        Format::Msbuild => console::print_lines(found.iter().map(msbuild::finding)),
        Format::Github => console::print_lines(found.iter().map(findings::github)),
        Format::Markdown => console::print_bytes(findings::markdown(title, found, summary).as_bytes()),
        _ => console::print_bytes(findings::text_of(found, summary, has_colour).as_bytes()),
    }
}

pub fn warn(warnings: &[Warning]) {
    warnings.iter().for_each(|warning| console::warning(&format!("{}: {}", warning.path, warning.message)));
}

pub fn all(input: &Path, options: Options<'_>) -> Result<Vec<Server>> {
    let (servers, warnings) = input::servers(input, options)?;
    warn(&warnings);
    Ok(servers)
}

#[cfg(feature = "debugger")]
pub fn only(input: &Path, options: Options<'_>) -> Result<Server> {
    input::only(all(input, options)?, input)
}
