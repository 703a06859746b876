//! `mcp-discover check`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::builder::PossibleValuesParser;
use clap::{Args, ValueEnum, ValueHint};
use serde_json::{Value, json};

use super::console::{self, FormatArguments};
use super::contracts::{self, ConfigArguments, Format, ProtocolArgument};
use super::outcome::Outcome;
use crate::discovery::check::{Baseline, CLIENTS, RULES, Rule, Settings};
use crate::discovery::contract::Options;
use crate::discovery::gates::{Checked, check_all};
use crate::discovery::input::read_subjects;
use crate::discovery::model::{Finding, Level};
use crate::discovery::report::{findings, github, msbuild, rules, sarif, terminal};
use crate::support::atomic;
use crate::support::config::nearest;
use crate::support::text::count;

#[derive(Args)]
#[command(after_help = "Exits with 2 on a finding at or above --fail-on.")]
pub struct Arguments {
    /// Anything that the scan takes, or a contract file
    #[arg(value_hint = ValueHint::AnyPath, required_unless_present_any = ["list_rules", "explain"])]
    input: Option<PathBuf>,
    #[command(flatten)]
    configuration: ConfigArguments,
    /// Turn on the rules for these clients or directories
    #[arg(
        long,
        value_delimiter = ',',
        ignore_case = true,
        value_parser = PossibleValuesParser::new(CLIENTS)
    )]
    client: Vec<String>,
    /// Give every rule its recommended level, so that new rules can fail the gate
    #[arg(long)]
    recommended: bool,
    /// Make these rules warnings at least
    #[arg(
        long,
        value_name = "RULE",
        value_delimiter = ',',
        ignore_case = true,
        hide_possible_values = true,
        value_parser = PossibleValuesParser::new(RULES.iter().map(|rule| rule.name))
    )]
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
    /// Print this rule's reason, examples and fix instead. A code such as MCPD1001 names a rule too
    #[arg(long, value_name = "RULE", conflicts_with_all = ["input", "list_rules"])]
    explain: Option<String>,
    #[command(flatten)]
    protocol: ProtocolArgument,
    #[command(flatten)]
    format: FormatArguments<Format>,
}

/// The lowest level of a finding that fails the gate.
#[derive(Clone, Copy, ValueEnum)]
enum Gate {
    Never,
    Note,
    Warning,
    Error,
}

impl From<Gate> for Level {
    fn from(gate: Gate) -> Self {
        match gate {
            Gate::Never => Self::Off,
            Gate::Note => Self::Note,
            Gate::Warning => Self::Warning,
            Gate::Error => Self::Error,
        }
    }
}

pub fn run(arguments: &Arguments) -> Result<Outcome> {
    let format = arguments.format.get();
    let Some(input) = &arguments.input else {
        match &arguments.explain {
            Some(name) => explain(name, format)?,
            None => list_rules(format)?,
        }
        return Ok(Outcome::Done);
    };
    let mut settings = load_settings(arguments, input)?;
    let scenario = arguments.configuration.scenario(input)?;
    // A baseline that is being written must not hide any finding, so it is taken out of the settings.
    let baseline_to_write = if arguments.update_baseline {
        let file = settings.baseline.take();
        Some(file.context("name the baseline with --baseline, or in the configuration")?)
    } else {
        None
    };

    let options = Options {
        protocol: arguments.protocol.get(),
        scenario: scenario.as_ref(),
        facts: true,
        ..Options::default()
    };
    let subjects = read_subjects(input, options)?;
    contracts::warn(&subjects.warnings);
    if let Some(sentence) = subjects.unchecked_code() {
        console::note(sentence);
    }
    let checked = check_all(&subjects, &settings)?;
    if let Some(file) = baseline_to_write {
        write_baseline(&file, &checked.findings)?;
        return Ok(Outcome::Done);
    }
    if let Some(file) = &arguments.sarif {
        let bytes = console::json_bytes(&sarif::render(&checked.findings))?;
        atomic::write_all(&[(file.clone(), bytes)])?;
    }
    let has_failed = checked
        .findings
        .iter()
        .any(|finding| settings.fails(finding));
    print(&checked, format, has_failed)?;
    Ok(Outcome::of_gate(has_failed))
}

/// The settings of the configuration file, with the flags on top.
fn load_settings(arguments: &Arguments, input: &Path) -> Result<Settings> {
    let mut settings = Settings::load(arguments.configuration.config.as_deref(), input)?;
    let clients = arguments.client.iter().map(|client| client.to_lowercase());
    settings.clients.extend(clients);
    settings.enabled = arguments
        .enable
        .iter()
        .map(|rule| rule.to_lowercase())
        .collect();
    settings.recommended |= arguments.recommended;
    if let Some(gate) = arguments.fail_on {
        settings.fail_on = Some(gate.into());
    }
    if let Some(file) = &arguments.baseline {
        settings.baseline = Some(file.clone());
    }
    Ok(settings)
}

fn write_baseline(file: &Path, findings: &[Finding]) -> Result<()> {
    let bytes = console::json_bytes(&Baseline::of(findings))?;
    atomic::write_all(&[(file.to_owned(), bytes)])?;
    let written = count(findings.len(), "finding");
    console::note(&format!("wrote {written} to {}", file.display()));
    Ok(())
}

fn print(checked: &Checked, format: Format, has_failed: bool) -> Result<()> {
    let Checked {
        findings,
        in_baseline,
    } = checked;
    let summary = findings::summary(findings, *in_baseline);
    let new_rules = rules::new_rules_line(findings, "--recommended");
    match format {
        Format::Json => {
            let mut json = json!({
                "passed": !has_failed,
                "inBaseline": in_baseline,
                "findings": findings,
            });
            if let Some(line) = new_rules {
                json["message"] = line.into();
            }
            console::print_json(&json)
        }
        Format::Sarif => {
            if let Some(line) = new_rules {
                console::note(&line);
            }
            console::print_json(&sarif::render(findings))
        }
        Format::Msbuild => {
            console::print_lines(findings.iter().map(msbuild::finding).chain(new_rules))
        }
        Format::Github => {
            let switch = "The input 'recommended', or --recommended,";
            let notice = rules::new_rules_line(findings, switch)
                .map(|line| format!("::notice title=mcp-discover::{line}"));
            console::print_lines(findings.iter().map(github::annotation).chain(notice))
        }
        Format::Markdown => {
            let sentences: Vec<_> = [summary].into_iter().chain(new_rules).collect();
            console::print_bytes(
                findings::markdown("MCP check", findings, &sentences.join(" ")).as_bytes(),
            )
        }
        Format::Text => {
            let text = terminal::render(findings, &summary, contracts::painter());
            console::print_bytes(text.as_bytes())?;
            console::print_lines(new_rules)
        }
        Format::Changelog => bail!("only `diff` writes a changelog"),
    }
}

fn list_rules(format: Format) -> Result<()> {
    if format == Format::Json {
        let rules: Vec<Value> = RULES.iter().map(rule_json).collect();
        return console::print_json(&json!({"rules": rules}));
    }
    let mut lines = Vec::new();
    for rule in RULES.iter() {
        lines.push(format!(
            "{} {} ({})",
            rule.code,
            rule.name,
            rule.default_level().name()
        ));
        lines.push(format!("    {}", rule.reason));
    }
    console::print_lines(lines)
}

fn explain(name: &str, format: Format) -> Result<()> {
    let rule = find_rule(name)?;
    match format {
        Format::Json => console::print_json(&rule_json(rule)),
        Format::Markdown => console::print_bytes(rules::markdown(rule).as_bytes()),
        _ => console::print_bytes(rules::text(rule).as_bytes()),
    }
}

/// The rule that has this name or code, in any letter case.
fn find_rule(name: &str) -> Result<&'static Rule> {
    let is_named =
        |rule: &&Rule| rule.name.eq_ignore_ascii_case(name) || rule.code.eq_ignore_ascii_case(name);
    RULES.iter().find(is_named).with_context(|| {
        let names: Vec<_> = RULES.iter().map(|rule| rule.name).collect();
        let nearest = nearest(name, &names).unwrap_or_default();
        format!("there is no rule `{name}`. The nearest is `{nearest}`, and `check --list-rules` lists all")
    })
}

fn rule_json(rule: &Rule) -> Value {
    json!({
        "name": rule.name,
        "code": rule.code,
        "level": rule.default_level(),
        "recommendedLevel": rule.recommended,
        "isNew": rule.is_new,
        "clients": rule.clients(),
        "sources": rule.sources,
        "failing": rule.failing,
        "passing": rule.passing,
        "reason": rule.reason,
        "fix": rule.fix,
    })
}
