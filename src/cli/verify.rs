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
    Comparison, Difference, Launch, Reach, Stdio, Streamable, ask, ask_own, compare,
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
    #[arg(long, conflicts_with = "command", value_parser = header)]
    header: Vec<(String, String)>,
    #[command(flatten)]
    protocol: ProtocolArgument,
    #[command(flatten)]
    configuration: ConfigArguments,
    /// How long to wait for each answer
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u64).range(1..=86_400))]
    timeout: u64,
    #[command(flatten)]
    format: FormatArguments,
    /// The command that starts a stdio server
    #[arg(last = true, value_hint = ValueHint::CommandName)]
    command: Vec<OsString>,
}

fn header(text: &str) -> Result<(String, String)> {
    let (name, value) = text
        .split_once(':')
        .context("a header is written as \"Name: value\"")?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

pub fn run(arguments: Arguments) -> Result<Outcome> {
    let scenario = arguments
        .configuration
        .scenario(arguments.input.as_deref().unwrap_or(".".as_ref()))?;
    let options = Options {
        protocol: arguments.protocol.get(),
        scenario: scenario.as_ref(),
        ..Options::default()
    };
    let mut expected = arguments
        .input
        .as_deref()
        .map(|input| contracts::only(input, options))
        .transpose()?;
    let (mut actual, is_over_http) = ask_server(&arguments, options, expected.as_ref())?;
    actual.scenario = scenario.as_ref().map(|scenario| scenario.name.clone());
    // A server may speak less than its SDK can: over HTTP, in another of its modes, or where its contract says so.
    let agreed = actual.protocol();
    let may_differ = |server: &Server| {
        let contract = &server.contract;
        let is_open = is_over_http
            || !contract.other_modes.is_empty()
            || contract
                .doubts()
                .about(None, None, &Field::ProtocolVersion)
                .is_some();
        is_open && !contract::file::is_contract(server.path.as_ref())
    };
    if options.protocol.is_none()
        && expected
            .as_ref()
            .is_some_and(|server| server.contract.protocol() != agreed && may_differ(server))
    {
        expected = arguments
            .input
            .as_deref()
            .map(|input| {
                contracts::only(
                    input,
                    Options {
                        protocol: agreed,
                        ..options
                    },
                )
            })
            .transpose()?;
    }
    if let Some(file) = &arguments.save {
        atomic::write_all(&[(file.clone(), contract::file::render(&actual)?)])?;
    }

    let comparison = expected
        .as_ref()
        .map(|server| compare(&server.contract, &actual));
    let unforeseen = comparison.as_ref().map_or(0, Comparison::unforeseen);
    let (differences, uncertain, mode) = comparison.map_or((Vec::new(), 0, None), |each| {
        (each.differences, each.uncertain, each.mode)
    });
    if arguments.format.get() == Format::Json {
        let mut summary = json!({"protocolVersion": actual.protocol_version, "uncertain": uncertain, "differences": differences});
        List::ALL
            .into_iter()
            .for_each(|list| summary[list.name()] = actual.list(list).len().into());
        if let Some(mode) = mode {
            summary["mode"] = mode.into();
        }
        console::print_json(&summary)?;
    } else {
        let listed = format!(
            "The server lists {} under protocol {}.",
            actual.summary(),
            actual.protocol_version.unwrap_or_default()
        );
        let subject = mode.map_or_else(
            || "the contract".to_owned(),
            |mode| format!("mode {mode} of the contract"),
        );
        let verdict = expected.map(|_| match differences.len() {
            0 => format!("It matches {subject}, which has {uncertain} uncertain."),
            all if mode.is_some() => {
                format!(
                    "{} from {subject}, of which {} foreseen.",
                    count(all, "difference"),
                    all - unforeseen
                )
            }
            all => format!(
                "{}, of which {} foreseen.",
                count(all, "difference"),
                all - unforeseen
            ),
        });
        let saved = arguments
            .save
            .map(|file| format!("Wrote {}", file.display()));
        console::print_lines(
            differences
                .iter()
                .flat_map(lines)
                .chain([listed])
                .chain(verdict)
                .chain(saved),
        )?;
    }
    Ok(if unforeseen > 0 {
        Outcome::GateFailed
    } else {
        Outcome::Done
    })
}

/// Also tells whether the server may have been reached over HTTP.
fn ask_server(
    arguments: &Arguments,
    options: Options<'_>,
    expected: Option<&Server>,
) -> Result<(Contract, bool)> {
    let timeout = Duration::from_secs(arguments.timeout);
    let protocol = expected
        .and_then(|server| server.contract.protocol_version.as_deref())
        .or(options.protocol);
    if let Some(url) = &arguments.url {
        return Ok((
            ask(
                &mut Streamable::new(url, arguments.header.clone(), timeout),
                protocol,
            )?,
            true,
        ));
    }
    let launch = launch(arguments.command.clone(), options.scenario, expected);
    if !arguments.command.is_empty() {
        return Ok((ask(&mut Stdio::start(&launch, timeout)?, protocol)?, false));
    }
    let build = arguments
        .input
        .as_deref()
        .filter(|input| !contract::file::is_contract(input));
    let build = build
        .context("there is no build to start. Name one, or give --url, or a command after `--`")?;
    // The transport and the route may depend on the arguments and settings, which are known here.
    let plain = Scenario::default();
    let as_started = Options {
        scenario: options.scenario.or(Some(&plain)),
        facts: true,
        ..options
    };
    let server = input::only(input::read(build, as_started)?.servers, build)?;
    let reach = Reach {
        protocol,
        route: arguments.route.as_deref(),
        headers: &arguments.header,
        timeout,
    };
    let is_over_http = server
        .contract
        .server
        .as_ref()
        .is_some_and(|own| own.transports.contains(&Transport::Http));
    Ok((ask_own(&server, launch, &reach)?, is_over_http))
}

/// Adds a scenario's arguments and variables to a command.
fn launch(
    mut command: Vec<OsString>,
    scenario: Option<&Scenario>,
    server: Option<&Server>,
) -> Launch {
    let Some(scenario) = scenario else {
        return Launch {
            command,
            ..Launch::default()
        };
    };
    let arguments: Vec<OsString> = scenario.args.iter().map(OsString::from).collect();
    if !command.ends_with(&arguments) {
        command.extend(arguments);
    }
    // A host looks for its appsettings files in the current folder, and the scenario is about those of the build.
    let assembly = server
        .map(|server| Path::new(&server.path))
        .filter(|path| path.is_file() && !contract::file::is_contract(path));
    let content_root = assembly
        .and_then(Path::parent)
        .map(|folder| ("DOTNET_CONTENTROOT".into(), folder.into()));
    let variables = scenario
        .env
        .iter()
        .map(|(name, value)| (name.into(), value.into()));
    Launch {
        command,
        variables: content_root.into_iter().chain(variables).collect(),
        folder: None,
    }
}

fn lines(difference: &Difference) -> [String; 3] {
    let shown = |value: &Option<Value>| {
        value.as_ref().map_or_else(
            || "(absent)".to_owned(),
            |value| shorten(&value.to_string(), 400),
        )
    };
    let foreseen = difference
        .foreseen
        .as_ref()
        .map_or_else(String::new, |reason| format!(" (foreseen: {reason})"));
    [
        difference.path.clone() + &foreseen,
        format!("  contract: {}", shown(&difference.expected)),
        format!("  server:   {}", shown(&difference.actual)),
    ]
}
