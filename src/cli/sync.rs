//! `mcp-discover sync`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Args, ValueHint};
use serde_json::{Value, json};

use super::console::{self, Format, FormatArguments};
use super::contracts::{self, ConfigArguments, ProtocolArgument};
use super::outcome::Outcome;
use crate::discovery::contract::{Options, file};
use crate::discovery::input;
use crate::discovery::sync::{self, FileUpdate, Source};
use crate::support::escape;

#[derive(Args)]
#[command(after_help = "With --check, exits with 2 if a file is out of date.")]
pub struct Arguments {
    /// Anything that the scan takes, or a contract file
    #[arg(value_hint = ValueHint::AnyPath)]
    input: PathBuf,
    /// Markdown with markers, an MCPB manifest, Docker's tools.json, Microsoft 365's tool descriptions or the
    /// registry's server.json. Default: the files under `sync` in mcp-discover.json
    #[arg(value_hint = ValueHint::FilePath)]
    files: Vec<PathBuf>,
    /// Write nothing, and print how each file differs from what it should be
    #[arg(long)]
    check: bool,
    /// The version for server.json. Default: that of the package, the project or the assembly
    #[arg(long, value_name = "VERSION")]
    package_version: Option<String>,
    #[command(flatten)]
    protocol: ProtocolArgument,
    #[command(flatten)]
    configuration: ConfigArguments,
    #[command(flatten)]
    format: FormatArguments,
}

impl Arguments {
    /// The files that are named, or else those of the configuration.
    pub fn files(&self) -> Result<Vec<PathBuf>> {
        named_or_configured(self.files.clone(), &self.configuration, &self.input)
    }
}

pub fn named_or_configured(
    named: Vec<PathBuf>,
    configuration: &ConfigArguments,
    input: &Path,
) -> Result<Vec<PathBuf>> {
    if !named.is_empty() {
        return Ok(named);
    }
    sync::configured_files(configuration.config.as_deref(), input)
}

pub fn run(arguments: &Arguments) -> Result<Outcome> {
    let input = &arguments.input;
    let scenario = arguments.configuration.scenario(input)?;
    let options = Options {
        protocol: arguments.protocol.get(),
        scenario: scenario.as_ref(),
        ..Options::default()
    };
    let server = contracts::read_only_server(input, options)?;
    let read_under = |protocol| {
        // A saved contract holds for one revision, and a pipe cannot be read twice.
        if file::is_contract(input) {
            return Ok(server.contract.clone());
        }
        let options = Options {
            protocol: Some(protocol),
            ..options
        };
        Ok(input::only(input::read(input, options)?.servers, input)?.contract)
    };
    let source = Source {
        server: &server,
        input,
        package_version: arguments.package_version.as_deref(),
        read_under: &read_under,
    };
    let synced = Synced::run(&arguments.files()?, &source, arguments.check)?;
    synced.warn();
    match arguments.format.get() {
        Format::Json => console::print_json(&synced.json())?,
        Format::Text => synced.print()?,
    }
    Ok(Outcome::of_gate(synced.has_failed()))
}

/// The files that have been brought up to date, or only checked.
pub struct Synced {
    pub updates: Vec<FileUpdate>,
    is_check: bool,
}

impl Synced {
    pub fn run(files: &[PathBuf], source: &Source<'_>, is_check: bool) -> Result<Self> {
        let updates = sync::plan(files, source)?;
        if !is_check {
            sync::write(&updates)?;
        }
        Ok(Self { updates, is_check })
    }

    /// The files that fail the check.
    pub fn failures(&self) -> impl Iterator<Item = &FileUpdate> {
        let updates = self.updates.iter();
        updates.filter(|update| self.is_check && update.is_stale())
    }

    pub fn has_failed(&self) -> bool {
        self.failures().next().is_some()
    }

    pub fn warn(&self) {
        for update in &self.updates {
            contracts::warn(&update.warnings);
        }
    }

    /// Prints the difference of each file that fails the check, and then a line for every file.
    pub fn print(&self) -> Result<()> {
        let lines = self.failures().flat_map(FileUpdate::difference);
        let difference: String = lines.map(|line| shown_line(&line) + "\n").collect();
        console::print_bytes(difference.as_bytes())?;
        console::print_lines(self.updates.iter().map(|update| {
            let path = update.path.display();
            match (update.is_stale(), self.is_check) {
                (false, _) => format!("{path} is up to date."),
                (true, true) => format!("{path} is out of date."),
                (true, false) => format!("Updated {path}"),
            }
        }))
    }

    pub fn json(&self) -> Value {
        let file_json = |update: &FileUpdate| {
            let warnings: Vec<_> = update.warnings.iter().map(|each| &each.message).collect();
            let mut entry = json!({
                "path": update.path.to_string_lossy(),
                "kind": update.kind,
                "changed": update.is_stale(),
                "warnings": warnings,
            });
            if update.is_stale() {
                entry["diff"] = (update.difference().join("\n") + "\n").into();
            }
            entry
        };
        let files: Vec<_> = self.updates.iter().map(file_json).collect();
        json!({"passed": !self.has_failed(), "files": files})
    }
}

/// A line of a difference with its tabs, and with nothing that a terminal or a runner of GitHub's would act on.
fn shown_line(line: &str) -> String {
    let parts: Vec<_> = line.split('\t').map(escape::line).collect();
    let shown = parts.join("\t").replace("##[", "##\\u005B");
    if shown.trim_start().starts_with("::") {
        return shown.replacen(':', "\\u003A", 1);
    }
    shown
}
