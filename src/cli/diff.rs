//! `mcp-discover diff`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::{Args, ValueEnum, ValueHint};
use serde_json::json;

use super::Outcome;
use super::console::{self, FormatArguments};
use super::contracts::{self, ConfigArguments, Format};
use crate::discovery::gates::{Old, compare};
use crate::discovery::model::{Change, Impact};
use crate::discovery::report::findings;

#[derive(Args)]
#[command(
    override_usage = "mcp-discover diff [OPTIONS] <OLD> <NEW>\n       mcp-discover diff [OPTIONS] --against <REF> <NEW>",
    after_help = "Exits with 2 on a change at or above --fail-on."
)]
pub struct Arguments {
    /// Each is a contract file, a saved reply to tools/list, or anything that the scan takes
    #[arg(value_name = "SIDE", value_hint = ValueHint::AnyPath, num_args = 1..=2, required = true)]
    sides: Vec<PathBuf>,
    /// Take the old side from the contract that is committed at this git revision
    #[arg(long, value_name = "REF")]
    against: Option<String>,
    /// The committed contract, if it is not named as the scan names it
    #[arg(long, value_name = "FILE", requires = "against")]
    contract: Option<PathBuf>,
    /// The mildest class of change that fails the gate
    #[arg(long, value_enum, ignore_case = true, value_name = "CLASS", default_value = "breaking")]
    fail_on: Gate,
    #[command(flatten)]
    configuration: ConfigArguments,
    #[command(flatten)]
    format: FormatArguments<Format>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Gate {
    Breaking,
    Undecided,
    Compatible,
    Wording,
    Never,
}

pub fn run(arguments: &Arguments) -> Result<Outcome> {
    let (old, new) = match (&arguments.sides[..], &arguments.against) {
        ([old, new], None) => (Old::Input(old), new),
        ([new], Some(revision)) => (Old::Committed(revision, arguments.contract.as_deref()), new),
        _ => bail!("give the old and the new side, or --against and the new side"),
    };
    let compared = compare(&old, new, arguments.configuration.scenario(new)?.as_ref())?;
    contracts::warn(&compared.warnings);
    let fails =
        |change: &Change| Impact::ALL.get(arguments.fail_on as usize).is_some_and(|least| change.class >= *least);
    let all =
        || compared.servers.iter().flat_map(|(server, changes)| changes.iter().map(move |change| (server, change)));
    let changes: Vec<_> = all().map(|(_, change)| change).collect();
    let has_failed = changes.iter().any(|change| fails(change));
    match arguments.format.get() {
        Format::Json => {
            let bump = Impact::bump(changes.iter().map(|change| change.class).max());
            let mut summary = json!({"passed": !has_failed, "bump": bump, "changes": changes});
            all()
                .enumerate()
                .for_each(|(index, (server, _))| summary["changes"][index]["server"] = server.name.as_str().into());
            console::print_json(&summary)?;
        }
        Format::Sarif => bail!("only `check` writes SARIF"),
        format => {
            let findings: Vec<_> =
                all().map(|(server, change)| findings::of_change(change, server, fails(change))).collect();
            contracts::print(format, "MCP contract changes", &findings, &findings::summary_of_changes(&changes))?;
        }
    }
    Ok(if has_failed { Outcome::GateFailed } else { Outcome::Done })
}
