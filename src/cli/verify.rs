//! `mcp-discover verify`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{ArgGroup, Args, ValueHint};
use serde_json::{Value, json};

use super::console::{self, Format, FormatArguments};
use super::contracts::{self, ConfigArguments, ProtocolArgument};
use super::outcome::Outcome;
use crate::client::verify::{
    Comparison, Difference, Launch, QueryOptions, Stdio, Streamable, compare, query,
    start_and_query,
};
use crate::discovery::contract::{self, Options};
use crate::discovery::input;
use crate::discovery::model::{Contract, Field, List, Server, Transport};
use crate::discovery::scenario::Scenario;
use crate::support::atomic;
use crate::support::text::{count, shorten};

#[derive(Args)]
#[command(
    group = ArgGroup::new("server").args(["url", "command", "route"]),
    group = ArgGroup::new("job").required(true).multiple(true).args(["input", "save"]),
    after_help = "Exits with 2 on a difference that `uncertain` did not foresee."
)]
pub struct Arguments {
    /// Anything that the scan takes, or a contract file. With no command and no --url, its server is started
    #[arg(value_hint = ValueHint::AnyPath)]
    input: Option<PathBuf>,
    /// Write the running server's contract to this file
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// The endpoint of a server that speaks Streamable HTTP
    #[arg(long, value_hint = ValueHint::Url)]
    url: Option<String>,
    /// The path of the endpoint of the HTTP server that is started, if its code does not give a constant one
    #[arg(long, value_name = "PATH")]
    route: Option<String>,
    /// An HTTP header to send, as "Name: value"
    #[arg(long, conflicts_with = "command", value_parser = parse_header)]
    header: Vec<(String, String)>,
    #[command(flatten)]
    protocol: ProtocolArgument,
    #[command(flatten)]
    configuration: ConfigArguments,
    /// How long to wait for each answer
    #[arg(
        long,
        value_name = "SECONDS",
        default_value_t = 60,
        value_parser = clap::value_parser!(u64).range(1..=86_400)
    )]
    timeout: u64,
    #[command(flatten)]
    format: FormatArguments,
    /// The command that starts a stdio server
    #[arg(last = true, value_hint = ValueHint::CommandName)]
    command: Vec<OsString>,
}

fn parse_header(text: &str) -> Result<(String, String)> {
    let (name, value) = text
        .split_once(':')
        .context("a header is written as \"Name: value\"")?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

/// What a running server has said of itself.
struct LiveServer {
    contract: Contract,
    /// Whether the server may have been reached over HTTP.
    is_over_http: bool,
}

pub fn run(arguments: &Arguments) -> Result<Outcome> {
    let input = arguments.input.as_deref();
    let scenario = arguments
        .configuration
        .scenario(input.unwrap_or(Path::new(".")))?;
    let options = Options {
        protocol: arguments.protocol.get(),
        scenario: scenario.as_ref(),
        ..Options::default()
    };
    let read_expected = |options| {
        input
            .map(|input| contracts::read_only_server(input, options))
            .transpose()
    };
    let mut expected = read_expected(options)?;
    let mut live = query_server(arguments, options, expected.as_ref())?;
    live.contract.scenario = scenario.as_ref().map(|scenario| scenario.name.clone());

    if options.protocol.is_none()
        && expected
            .as_ref()
            .is_some_and(|server| needs_live_protocol(server, &live))
    {
        let protocol = live.contract.protocol();
        expected = read_expected(Options {
            protocol,
            ..options
        })?;
    }
    let actual = live.contract;
    if let Some(file) = &arguments.save {
        atomic::write_all(&[(file.clone(), contract::file::render(&actual)?)])?;
    }

    let comparison = expected.map(|server| compare(&server.contract, &actual));
    let has_failed = comparison
        .as_ref()
        .is_some_and(|comparison| comparison.unforeseen() > 0);
    match arguments.format.get() {
        Format::Json => {
            console::print_json(&json_summary(&actual, &comparison.unwrap_or_default()))?
        }
        Format::Text => {
            let saved = arguments.save.as_deref();
            console::print_lines(text_summary(&actual, comparison.as_ref(), saved))?;
        }
    }
    Ok(Outcome::of_gate(has_failed))
}

/// Whether a build must be read again, under the revision that the running server has agreed on.
///
/// A server may speak less than its SDK can: over HTTP, in another of its modes, or where its contract says so.
fn needs_live_protocol(expected: &Server, live: &LiveServer) -> bool {
    let contract = &expected.contract;
    if contract.protocol() == live.contract.protocol() {
        return false;
    }
    let is_in_doubt = contract
        .doubts()
        .about(None, None, &Field::ProtocolVersion)
        .is_some();
    let may_speak_less = live.is_over_http || !contract.other_modes.is_empty() || is_in_doubt;
    may_speak_less && !contract::file::is_contract(expected.path.as_ref())
}

/// Asks the server at `--url`, or the one that the command starts, or else the one that the input builds.
fn query_server(
    arguments: &Arguments,
    options: Options<'_>,
    expected: Option<&Server>,
) -> Result<LiveServer> {
    let timeout = Duration::from_secs(arguments.timeout);
    let protocol = expected
        .and_then(|server| server.contract.protocol_version.as_deref())
        .or(options.protocol);
    if let Some(url) = &arguments.url {
        let mut transport = Streamable::new(url, arguments.header.clone(), timeout);
        return Ok(LiveServer {
            contract: query(&mut transport, protocol)?,
            is_over_http: true,
        });
    }
    let mut launch = Launch {
        command: arguments.command.clone(),
        ..Launch::default()
    };
    if let Some(scenario) = options.scenario {
        add_scenario(&mut launch, scenario, expected);
    }
    if !arguments.command.is_empty() {
        let mut transport = Stdio::start(&launch, timeout)?;
        return Ok(LiveServer {
            contract: query(&mut transport, protocol)?,
            is_over_http: false,
        });
    }
    let server = read_as_started(arguments.input.as_deref(), options)?;
    let query_options = QueryOptions {
        protocol,
        route: arguments.route.as_deref(),
        headers: &arguments.header,
        timeout,
    };
    let profile = server.contract.server.as_ref();
    Ok(LiveServer {
        contract: start_and_query(&server, launch, &query_options)?,
        is_over_http: profile.is_some_and(|profile| profile.transports.contains(&Transport::Http)),
    })
}

/// Reads the build that is about to be started, with its arguments and settings as constants.
///
/// Its transport and its route may depend on those.
fn read_as_started(input: Option<&Path>, options: Options<'_>) -> Result<Server> {
    let build = input
        .filter(|input| !contract::file::is_contract(input))
        .context("there is no build to start. Name one, or give --url, or a command after `--`")?;
    let plain = Scenario::default();
    let as_started = Options {
        scenario: options.scenario.or(Some(&plain)),
        facts: true,
        ..options
    };
    input::only(input::read(build, as_started)?.servers, build)
}

/// Adds a scenario's variables to a launch, and its arguments unless the command ends with those already.
fn add_scenario(launch: &mut Launch, scenario: &Scenario, server: Option<&Server>) {
    let arguments: Vec<OsString> = scenario.args.iter().map(OsString::from).collect();
    if !launch.command.ends_with(&arguments) {
        launch.command.extend(arguments);
    }
    // A host looks for its appsettings files in the current folder, and the scenario is about those of the build.
    let assembly = server
        .map(|server| Path::new(&server.path))
        .filter(|path| path.is_file() && !contract::file::is_contract(path));
    if let Some(folder) = assembly.and_then(Path::parent) {
        launch
            .variables
            .push(("DOTNET_CONTENTROOT".into(), folder.into()));
    }
    for (name, value) in &scenario.env {
        launch.variables.push((name.into(), value.into()));
    }
}

fn json_summary(actual: &Contract, comparison: &Comparison) -> Value {
    let mut summary = json!({
        "protocolVersion": actual.protocol_version,
        "uncertain": comparison.uncertain,
        "differences": comparison.differences,
    });
    for list in List::ALL {
        summary[list.name()] = actual.list(list).len().into();
    }
    if let Some(mode) = comparison.mode {
        summary["mode"] = mode.into();
    }
    summary
}

/// The lines of the result. There is no comparison if the server's contract was only to be saved.
fn text_summary(
    actual: &Contract,
    comparison: Option<&Comparison>,
    saved: Option<&Path>,
) -> Vec<String> {
    let listed = format!(
        "The server lists {} under protocol {}.",
        actual.summary(),
        actual.protocol_version.as_deref().unwrap_or_default()
    );
    let mut lines = Vec::new();
    if let Some(comparison) = comparison {
        lines.extend(comparison.differences.iter().flat_map(difference_lines));
        lines.push(listed);
        lines.push(verdict(comparison));
    } else {
        lines.push(listed);
    }
    if let Some(file) = saved {
        lines.push(format!("Wrote {}", file.display()));
    }
    lines
}

/// The sentence that says whether the server matches its contract.
fn verdict(comparison: &Comparison) -> String {
    let subject = match comparison.mode {
        Some(mode) => format!("mode {mode} of the contract"),
        None => "the contract".to_owned(),
    };
    let total = comparison.differences.len();
    if total == 0 {
        return format!(
            "It matches {subject}, which has {} uncertain.",
            comparison.uncertain
        );
    }
    let differences = count(total, "difference");
    let foreseen = total - comparison.unforeseen();
    if comparison.mode.is_some() {
        format!("{differences} from {subject}, of which {foreseen} foreseen.")
    } else {
        format!("{differences}, of which {foreseen} foreseen.")
    }
}

fn difference_lines(difference: &Difference) -> [String; 3] {
    let shown = |value: &Option<Value>| match value {
        Some(value) => shorten(&value.to_string(), 400),
        None => "(absent)".to_owned(),
    };
    let heading = match &difference.foreseen {
        Some(reason) => format!("{} (foreseen: {reason})", difference.path),
        None => difference.path.clone(),
    };
    [
        heading,
        format!("  contract: {}", shown(&difference.expected)),
        format!("  server:   {}", shown(&difference.actual)),
    ]
}
