//! `mcp-discover methods`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueHint};
use serde::Serialize;

use super::console::{self, Format, FormatArguments};
use super::outcome::Outcome;
use crate::metadata::symbols::{MethodFilter, MethodRow};
use crate::program;

#[derive(Args)]
pub struct Arguments {
    /// An assembly, or a launcher or single-file program for its main assembly
    #[arg(value_hint = ValueHint::FilePath)]
    assembly: PathBuf,
    /// Only types whose full name contains this, in any letter case
    #[arg(long = "type", value_name = "FILTER")]
    type_name: Option<String>,
    /// Only methods whose name contains this, in any letter case
    #[arg(long, value_name = "FILTER")]
    method: Option<String>,
    #[command(flatten)]
    format: FormatArguments,
}

/// The JSON result, which has the shape of one whole page of the tool `list_methods`.
#[derive(Serialize)]
struct Listing<'a> {
    items: &'a [MethodRow],
    total: usize,
    truncated: bool,
}

pub fn run(arguments: Arguments) -> Result<Outcome> {
    let filter = MethodFilter {
        type_name: arguments.type_name,
        method: arguments.method,
    };
    let (rows, warning) = program::method_rows(&arguments.assembly, &filter)?;
    if let Some(warning) = warning {
        console::warning(&warning);
    }
    match arguments.format.get() {
        Format::Json => console::print_json(&Listing {
            items: &rows,
            total: rows.len(),
            truncated: false,
        })?,
        Format::Text if rows.is_empty() => console::note(&format!(
            "no method of {} matches",
            arguments.assembly.display()
        )),
        Format::Text => console::print_lines(rows.iter().flat_map(lines))?,
    }
    Ok(Outcome::Done)
}

/// A method's name for breakpoints, and below that its signature and source line.
fn lines(row: &MethodRow) -> [String; 2] {
    let name = row
        .breakpoint
        .clone()
        .unwrap_or_else(|| format!("{}  (no code)", row.full_name));
    let place = match (&row.file, row.line) {
        (Some(file), Some(line)) => format!(
            "  // {}:{line}",
            file.rsplit(['/', '\\']).next().unwrap_or(file)
        ),
        _ => String::new(),
    };
    [name, format!("    {}{place}", row.signature)]
}
