//! The part of the scan that runs `sync` on what was just read, for the MSBuild targets and the action.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::{Args, ValueEnum, ValueHint};

use super::file_list::FileList;
use crate::cli::console;
use crate::cli::contracts::ConfigArguments;
use crate::cli::sync::{Synced, named_or_configured};
use crate::discovery::model::{Catalog, Server};
use crate::discovery::report::msbuild;
use crate::discovery::sync::{FileUpdate, Source};
use crate::support::text::shorten;

/// The code of a file that is out of date.
const STALE_CODE: &str = "MCPD0105";
/// How much of a difference one message quotes.
const MOST_QUOTED_LINES: usize = 4;
const MOST_QUOTED_CHARACTERS: usize = 120;

#[derive(Args)]
pub struct SyncArguments {
    /// Also run `sync`, to write the files or to check them
    #[arg(long, value_enum, ignore_case = true, value_name = "MODE")]
    sync: Option<Mode>,
    /// A file for --sync. Default: the files under `sync` in mcp-discover.json
    #[arg(long, value_name = "FILE", requires = "sync", value_hint = ValueHint::FilePath)]
    sync_file: Vec<PathBuf>,
    /// The version that --sync gives server.json
    #[arg(long, value_name = "VERSION", requires = "sync")]
    package_version: Option<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Mode {
    #[value(alias = "true")]
    Write,
    Check,
}

/// A finished scan.
pub struct Scanned<'a> {
    pub catalog: &'a Catalog,
    pub list: Option<&'a FileList>,
    /// The project that is being built, or else the input.
    pub input: &'a Path,
    pub configuration: &'a ConfigArguments,
    /// Whether the targets run for every project, so that one which starts no server is passed over.
    pub may_be_no_server: bool,
    /// Scans again, under another revision of MCP.
    pub scan_under: &'a dyn Fn(&'static str) -> Result<Catalog>,
}

impl SyncArguments {
    pub fn is_asked_for(&self) -> bool {
        self.sync.is_some()
    }

    /// Writes or checks the files, if that is asked for.
    pub fn run(&self, scanned: &Scanned<'_>) -> Result<Option<Synced>> {
        let Some(mode) = self.sync else {
            return Ok(None);
        };
        let list = scanned.list;
        let server = server_of(scanned.catalog, list);
        let starts_server = server
            .as_ref()
            .is_ok_and(|server| server.contract.server.is_some());
        if scanned.may_be_no_server && !starts_server {
            return Ok(None);
        }

        let listed_files = list.into_iter().flat_map(FileList::files_to_sync);
        let named = self.sync_file.iter().cloned().chain(listed_files).collect();
        let files = named_or_configured(named, scanned.configuration, scanned.input)?;
        let listed_version = list.and_then(FileList::package_version);
        let source = Source {
            server: server?,
            input: scanned.input,
            package_version: self.package_version.as_deref().or(listed_version),
            read_under: &|protocol| {
                let catalog = (scanned.scan_under)(protocol)?;
                Ok(server_of(&catalog, list)?.contract.clone())
            },
        };
        Synced::run(&files, &source, mode == Mode::Check).map(Some)
    }
}

/// The project's own server, or else the only one that the scan has found.
fn server_of<'c>(catalog: &'c Catalog, list: Option<&FileList>) -> Result<&'c Server> {
    if let Some(list) = list {
        let server = list.own_server(catalog);
        return server.context("McpDiscoverSync is set, but this project is no MCP server");
    }
    match &catalog.servers[..] {
        [only] if !catalog.lacks_contract => Ok(only),
        [] | [_] => bail!("there is no server with a contract to sync from"),
        several => bail!("there are {} servers to sync from. Scan one", several.len()),
    }
}

/// Logs the warnings, and an error for each file that fails the check.
pub fn log(synced: &Synced) {
    synced.warn();
    for update in synced.failures() {
        let message = stale_message(update, "Run `mcp-discover sync`");
        console::error(&format!("{}: {message}", update.path.display()));
    }
}

/// The same as [`log`], as lines for MSBuild.
pub fn build_messages(synced: &Synced) -> Vec<String> {
    let warnings = synced.updates.iter().flat_map(|update| &update.warnings);
    let errors = synced.failures().map(|update| {
        let message = stale_message(update, "Build with -p:McpDiscoverSync=write");
        let path = update.path.to_string_lossy();
        msbuild::error(&path, update.first_stale_line(), STALE_CODE, &message)
    });
    warnings.map(msbuild::warning).chain(errors).collect()
}

fn stale_message(update: &FileUpdate, cure: &str) -> String {
    let difference = update.difference();
    // The first two lines of a difference name the file.
    let changed = difference.iter().skip(2).filter_map(|line| {
        let (sign, content) = line.split_at_checked(1)?;
        let is_telling = content.contains(char::is_alphanumeric);
        let content = shorten(content.trim(), MOST_QUOTED_CHARACTERS);
        (is_telling && "+-".contains(sign)).then(|| format!(" ({sign} {content})"))
    });
    let quoted: String = changed.take(MOST_QUOTED_LINES).collect();
    format!("the file is out of date{quoted}. {cure}, and commit the file.")
}
