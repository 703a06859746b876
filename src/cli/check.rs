//! `mcp-discover check`.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::builder::PossibleValuesParser;
use clap::{Args, ValueEnum, ValueHint};
use serde_json::json;

use super::console::{self, FormatArguments};
use super::contracts::{self, ConfigArguments, Format, ProtocolArgument};
use super::outcome::Outcome;
use crate::discovery::check::{Baseline, CLIENTS, RULES, Settings};
use crate::discovery::contract::Options;
use crate::discovery::gates::{Checked, check_all};
use crate::discovery::model::Level;
use crate::discovery::report::{findings, msbuild, sarif};
use crate::support::atomic;
use crate::support::text::count;

#[derive(Args)]
#[command(after_help = "Exits with 2 on a finding at or above --fail-on.")]
pub struct Arguments {
    /// Anything that the scan takes, or a contract file
    #[arg(value_hint = ValueHint::AnyPath, required_unless_present = "list_rules")]
    input: Option<PathBuf>,
    #[command(flatten)]
    configuration: ConfigArguments,
    /// Turn on the rules for these clients
    #[arg(long, value_delimiter = ',', ignore_case = true, value_parser = PossibleValuesParser::new(CLIENTS))]
    client: Vec<String>,
    /// Make these rules warnings
    #[arg(long, value_name = "RULE", value_delimiter = ',', ignore_case = true, hide_possible_values = true,
          value_parser = PossibleValuesParser::new(RULES.iter().map(|rule| rule.name)))]
    enable: Vec<String>,
    /// The lowest level that fails the gate. Default: warning
    #[arg(long, value_enum, ignore_case = true, value_name = "LEVEL")]
    fail_on: Option<Gate>,
    /// Leave out the findings that this file holds
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Write today's findings to the baseline, and pass
    #[arg(long)]
    update_baseline: bool,
    /// Also write the findings to this file as SARIF
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
    /// Print the rules instead
    #[arg(long, conflicts_with = "input")]
    list_rules: bool,
    #[command(flatten)]
    protocol: ProtocolArgument,
    #[command(flatten)]
    format: FormatArguments<Format>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Gate {
    Never,
    Note,
    Warning,
    Error,
}

pub fn run(arguments: Arguments) -> Result<Outcome> {
    let format = arguments.format.get();
    let Some(input) = &arguments.input else {
        return list_rules(format);
    };
    let mut settings = Settings::load(arguments.configuration.config.as_deref(), input)?;
    let scenario = arguments.configuration.scenario(input)?;
    settings
        .clients
        .extend(arguments.client.iter().map(|client| client.to_lowercase()));
    settings.rules.extend(
        arguments
            .enable
            .iter()
            .map(|rule| (rule.to_lowercase(), Level::Warning)),
    );
    settings.fail_on = arguments
        .fail_on
        .map(|gate| [Level::Off, Level::Note, Level::Warning, Level::Error][gate as usize])
        .or(settings.fail_on);
    settings.baseline = arguments.baseline.or(settings.baseline);
    let to_update = arguments.update_baseline.then(|| {
        settings
            .baseline
            .take()
            .context("name the baseline with --baseline, or in the configuration")
    });
    let to_update = to_update.transpose()?;

    let options = Options {
        protocol: arguments.protocol.get(),
        scenario: scenario.as_ref(),
        facts: true,
        readings: false,
    };
    let servers = contracts::all(input, options)?;
    let Checked {
        findings,
        in_baseline,
    } = check_all(&servers, &settings)?;
    if let Some(file) = to_update {
        atomic::write_all(&[(file.clone(), console::json_bytes(&Baseline::of(&findings))?)])?;
        console::note(&format!(
            "wrote {} to {}",
            count(findings.len(), "finding"),
            file.display()
        ));
        return Ok(Outcome::Done);
    }
    if let Some(file) = arguments.sarif {
        atomic::write_all(&[(file, console::json_bytes(&sarif::render(&findings))?)])?;
    }
    let has_failed = findings.iter().any(|finding| settings.fails(finding));
    let summary = findings::summary(&findings, in_baseline);
    match format {
        Format::Json => console::print_json(
            &json!({"passed": !has_failed, "inBaseline": in_baseline, "findings": findings}),
        ),
        Format::Sarif => console::print_json(&sarif::render(&findings)),
        Format::Msbuild => console::print_lines(findings.iter().map(msbuild::finding)),
        Format::Github => console::print_lines(findings.iter().map(findings::github)),
        Format::Markdown => {
            console::print_bytes(findings::markdown("MCP check", &findings, &summary).as_bytes())
        }
        Format::Text => console::print_bytes(
            findings::text_of(&findings, &summary, contracts::painter()).as_bytes(),
        ),
        Format::Changelog => bail!("only `diff` writes a changelog"),
    }?;
    Ok(if has_failed {
        Outcome::GateFailed
    } else {
        Outcome::Done
    })
}

fn list_rules(format: Format) -> Result<Outcome> {
    let rules = RULES.iter();
    if format == Format::Json {
        let rules = rules.map(|rule| json!({"name": rule.name, "code": rule.code, "level": rule.level, "clients": rule.clients, "reason": rule.reason, "fix": rule.fix}));
        console::print_json(&json!({"rules": rules.collect::<Vec<_>>()}))?;
    } else {
        console::print_lines(rules.flat_map(|rule| {
            [
                format!("{} {} ({})", rule.code, rule.name, rule.level.name()),
                format!("    {}", rule.reason),
            ]
        }))?;
    }
    Ok(Outcome::Done)
}
