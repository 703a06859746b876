//! The flags and the key of the configuration file that name symbol servers.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::builder::{PathBufValueParser, TypedValueParser};
use clap::parser::ValueSource;
use clap::{Arg, Args, Command, ValueHint};
use serde_json::Value;

use crate::runtime::symbol_server::SymbolServer;
use crate::support::config::Document;

const KEY: &str = "symbolServer";

#[derive(Args)]
#[group(skip)]
pub struct Arguments {
    /// Fetch a dump's missing runtime, assemblies and PDBs from this server; can be repeated
    #[arg(long, value_name = "URL", value_hint = ValueHint::Url, value_parser = typed_server)]
    symbol_server: Vec<SymbolServer>,
    /// The configuration file [default: the nearest mcp-discover.json]
    #[arg(
        long,
        value_name = "FILE",
        value_hint = ValueHint::FilePath,
        env = "MCP_DISCOVER_CONFIG",
        value_parser = ConfigParser
    )]
    config: Option<NamedConfig>,
}

fn typed_server(url: &str) -> Result<SymbolServer> {
    SymbolServer::new(url, None)
}

#[derive(Clone)]
struct NamedConfig {
    path: PathBuf,
    /// Whether the flag names the file. A variable can come from a repository's own settings, as a found file can.
    is_typed: bool,
}

/// Parses a path, and notes whether it was typed.
#[derive(Clone)]
struct ConfigParser;

impl TypedValueParser for ConfigParser {
    type Value = NamedConfig;

    fn parse_ref(
        &self,
        command: &Command,
        flag: Option<&Arg>,
        value: &OsStr,
    ) -> Result<NamedConfig, clap::Error> {
        self.parse_ref_(command, flag, value, ValueSource::DefaultValue)
    }

    fn parse_ref_(
        &self,
        command: &Command,
        flag: Option<&Arg>,
        value: &OsStr,
        source: ValueSource,
    ) -> Result<NamedConfig, clap::Error> {
        Ok(NamedConfig {
            path: PathBufValueParser::new().parse_ref(command, flag, value)?,
            is_typed: source == ValueSource::CommandLine,
        })
    }
}

impl Arguments {
    /// The configuration file that the flag or its variable names.
    pub fn config(&self) -> Option<&Path> {
        self.config.as_ref().map(|config| config.path.as_path())
    }

    /// The servers of the flags, and then those of the configuration file.
    pub fn servers(&self) -> Result<Vec<SymbolServer>> {
        let mut servers = self.symbol_server.clone();
        let Some(config) = Document::configuration(self.config(), Path::new("."))? else {
            return Ok(servers);
        };
        let is_typed = self.config.as_ref().is_some_and(|config| config.is_typed);
        let found_in = (!is_typed).then(|| config.path.clone());
        let urls = match config.read::<Value>()?.get(KEY) {
            None | Some(Value::Null) => Vec::new(),
            Some(Value::Array(urls)) => urls.clone(),
            Some(url) => vec![url.clone()],
        };
        for url in urls {
            let Value::String(url) = url else {
                bail!(
                    "{}: {KEY} must be a URL, or a list of URLs",
                    config.path.display()
                );
            };
            let server = SymbolServer::new(&url, found_in.clone());
            let server = server.with_context(|| format!("{}: {KEY}", config.path.display()))?;
            if !servers.iter().any(|named| named.has_url_of(&server)) {
                servers.push(server);
            }
        }
        Ok(servers)
    }
}
