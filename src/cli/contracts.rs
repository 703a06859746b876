//! What the commands that work on contracts share.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use clap::{Args, ValueEnum};

use super::console;
use crate::discovery::contract::Options;
use crate::discovery::diff::Gate;
use crate::discovery::input::{self, Input};
use crate::discovery::model::{Impact, PROTOCOLS, Server, Warning};
use crate::discovery::report::terminal::Painter;
use crate::discovery::scenario::Scenario;

#[derive(Args)]
pub struct ProtocolArgument {
    /// The revision of MCP that the client speaks. Default: the newest that the server's SDK does
    #[arg(long, value_name = "VERSION", value_parser = PossibleValuesParser::new(PROTOCOLS))]
    protocol: Option<String>,
}

impl ProtocolArgument {
    pub fn get(&self) -> Option<&'static str> {
        PROTOCOLS
            .into_iter()
            .find(|known| Some(*known) == self.protocol.as_deref())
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
    /// Loads the scenario that is named, if one is, from the configuration of this input.
    pub fn scenario(&self, input: &Path) -> Result<Option<Scenario>> {
        self.scenario
            .as_deref()
            .map(|name| Scenario::load(name, self.config.as_deref(), input))
            .transpose()
    }
}

/// The mildest change that fails a gate.
#[derive(Clone, Copy, ValueEnum)]
pub enum FailOn {
    Breaking,
    Undecided,
    Compatible,
    Wording,
    /// Any difference at all, allowed or not
    Any,
    Never,
}

impl From<FailOn> for Gate {
    fn from(mildest: FailOn) -> Self {
        match mildest {
            FailOn::Breaking => Self::From(Impact::Breaking),
            FailOn::Undecided => Self::From(Impact::Undecided),
            FailOn::Compatible => Self::From(Impact::Compatible),
            FailOn::Wording => Self::From(Impact::Wording),
            FailOn::Any => Self::Any,
            FailOn::Never => Self::Never,
        }
    }
}

/// The formats of `check` and `diff`.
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
    /// For `diff` alone: release notes for a server's users
    Changelog,
}

impl console::WithJson for Format {
    const JSON: Self = Self::Json;
}

/// A painter that uses colour on a terminal, unless `NO_COLOR` or `FORCE_COLOR` says otherwise.
pub fn painter() -> Painter {
    let is_set = |name: &str| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    Painter {
        has_colour: !is_set("NO_COLOR")
            && (is_set("FORCE_COLOR") || std::io::stdout().is_terminal()),
    }
}

pub fn warn(warnings: &[Warning]) {
    for warning in warnings {
        console::warning(&format!("{}: {}", warning.path, warning.message));
    }
}

/// Reads the servers of an input, and shows the warnings.
pub fn read_servers(input: &Path, options: Options<'_>) -> Result<Vec<Server>> {
    let Input {
        servers, warnings, ..
    } = input::read(input, options)?;
    warn(&warnings);
    Ok(servers)
}

/// Reads an input that must have exactly one server, and shows the warnings.
pub fn read_only_server(input: &Path, options: Options<'_>) -> Result<Server> {
    input::only(read_servers(input, options)?, input)
}
