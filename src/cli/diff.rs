//! `mcp-discover diff`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::{Args, ValueHint};
use serde_json::json;

use super::console::{self, FormatArguments};
use super::contracts::{self, ConfigArguments, FailOn, Format};
use super::outcome::Outcome;
use crate::discovery::diff::{Gate, Policy};
use crate::discovery::gates::{DiffOptions, OldSide, compare};
use crate::discovery::model::Impact;
use crate::discovery::report::changes::{self, Changed};
use crate::discovery::report::{changelog, github, msbuild};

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
    #[arg(
        long,
        value_enum,
        ignore_case = true,
        value_name = "CLASS",
        default_value = "breaking"
    )]
    fail_on: FailOn,
    #[command(flatten)]
    configuration: ConfigArguments,
    #[command(flatten)]
    format: FormatArguments<Format>,
}

pub fn run(arguments: &Arguments) -> Result<Outcome> {
    let (old, new) = match (&arguments.sides[..], &arguments.against) {
        ([old, new], None) => (OldSide::Input(old), new),
        ([new], Some(revision)) => (
            OldSide::Committed(revision, arguments.contract.as_deref()),
            new,
        ),
        _ => bail!("give the old and the new side, or --against and the new side"),
    };
    let scenario = arguments.configuration.scenario(new)?;
    let policy = Policy::load(arguments.configuration.config.as_deref(), new)?;
    let gate = Gate::from(arguments.fail_on);
    let options = DiffOptions {
        scenario: scenario.as_ref(),
        policy: &policy,
        gate,
    };
    let compared = compare(&old, new, &options)?;
    contracts::warn(&compared.warnings);
    print(&compared.servers, arguments.format.get(), gate)?;
    Ok(Outcome::of_gate(fails(&compared.servers, gate)))
}

fn fails(all: &[Changed], gate: Gate) -> bool {
    changes::each(all).any(|(_, change)| gate.fails(change))
}

fn print(all: &[Changed], format: Format, gate: Gate) -> Result<()> {
    let findings =
        changes::each(all).map(|(server, change)| changes::finding(change, server, gate));
    match format {
        Format::Json => print_json(all, gate),
        Format::Text => {
            console::print_bytes(changes::text(all, gate, contracts::painter()).as_bytes())
        }
        Format::Markdown => console::print_bytes(changes::markdown(all, gate).as_bytes()),
        Format::Changelog => console::print_bytes(changelog::render(all).as_bytes()),
        Format::Msbuild => console::print_lines(findings.map(|finding| msbuild::finding(&finding))),
        Format::Github => {
            console::print_lines(findings.map(|finding| github::annotation(&finding)))
        }
        Format::Sarif => bail!("only `check` writes SARIF"),
    }
}

fn print_json(all: &[Changed], gate: Gate) -> Result<()> {
    let mut entries = Vec::new();
    for (server, change) in changes::each(all) {
        let mut entry = json!(change);
        entry["server"] = server.name.as_str().into();
        entries.push(entry);
    }
    console::print_json(&json!({
        "passed": !fails(all, gate),
        "bump": Impact::bump(changes::gravest(all)),
        "changes": entries,
    }))
}
