//! `mcp-discover dump`: writes a dump of a live process.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Args, ValueHint};

use super::console::{self, Format, FormatArguments};
use super::outcome::Outcome;
use super::subject::with_progress_bar;
use crate::runtime::session::write_dump;
use crate::support::text::size;

#[derive(Args)]
pub struct Arguments {
    #[arg(required_unless_present = "flagged")]
    pid: Option<u32>,
    /// The process, as other commands take it
    #[arg(short = 'p', long = "pid", value_name = "PID", conflicts_with = "pid")]
    flagged: Option<u32>,
    /// A new file, or a folder [default: the current folder]
    #[arg(short, long, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    output: Option<PathBuf>,
    #[command(flatten)]
    format: FormatArguments,
}

pub fn run(arguments: &Arguments) -> Result<Outcome> {
    let pid = arguments.pid.or(arguments.flagged).unwrap_or(0);
    let path = arguments.output.as_deref();
    let dump = with_progress_bar(|watcher| write_dump(pid, path, Path::new("."), watcher))?;
    if let Some(message) = &dump.message {
        console::warning(message);
    }
    match arguments.format.get() {
        Format::Json => console::print_json(&dump)?,
        Format::Text => console::print_lines([format!(
            "Wrote {} ({}). The process was paused for up to {} ms.",
            dump.path,
            size(dump.bytes),
            dump.paused_ms
        )])?,
    }
    Ok(Outcome::Done)
}
