//! `mcp-discover diff`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::{Args, ValueHint};
use serde_json::{Value, json};

use super::console::{self, FormatArguments};
use super::contracts::{self, ConfigArguments, FailOn, Format};
use super::outcome::Outcome;
use crate::discovery::diff::{Gate, Policy};
use crate::discovery::gates::{Old, Terms, compare};
use crate::discovery::model::{Change, Impact, Server};
use crate::discovery::report::{changes, findings, msbuild};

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
        ([old, new], None) => (Old::Input(old), new),
        ([new], Some(revision)) => (Old::Committed(revision, arguments.contract.as_deref()), new),
        _ => bail!("give the old and the new side, or --against and the new side"),
    };
    let scenario = arguments.configuration.scenario(new)?;
    let policy = Policy::load(arguments.configuration.config.as_deref(), new)?;
    let gate = Gate::from(arguments.fail_on);
    let compared = compare(
        &old,
        new,
        &Terms {
            scenario: scenario.as_ref(),
            policy: &policy,
            gate,
        },
    )?;
    contracts::warn(&compared.warnings);
    let all = &compared.servers;
    let has_failed = changes::each(all).any(|(_, change)| gate.fails(change));
    let as_findings =
        || changes::each(all).map(|(server, change)| changes::finding(change, server, gate));
    match arguments.format.get() {
        Format::Json => {
            let entry = |(server, change): (&Server, &Change)| {
                let mut entry = json!(change);
                entry["server"] = server.name.as_str().into();
                entry
            };
            let (bump, entries) = (
                Impact::bump(changes::gravest(all)),
                Value::from_iter(changes::each(all).map(entry)),
            );
            console::print_json(&json!({"passed": !has_failed, "bump": bump, "changes": entries}))
        }
        Format::Text => {
            console::print_bytes(changes::text(all, gate, contracts::painter()).as_bytes())
        }
        Format::Markdown => console::print_bytes(changes::markdown(all, gate).as_bytes()),
        Format::Changelog => console::print_bytes(changes::changelog(all).as_bytes()),
        Format::Msbuild => {
            console::print_lines(as_findings().map(|finding| msbuild::finding(&finding)))
        }
        Format::Github => {
            console::print_lines(as_findings().map(|finding| findings::github(&finding)))
        }
        Format::Sarif => bail!("only `check` writes SARIF"),
    }?;
    Ok(if has_failed {
        Outcome::GateFailed
    } else {
        Outcome::Done
    })
}
