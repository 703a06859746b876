//! `mcp-discover verify`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{ArgGroup, Args, ValueHint};
use serde_json::{Value, json};

use super::Outcome;
use super::console::{self, Format, FormatArguments};
use super::contracts::{self, ProtocolArgument};
use crate::client::verify::{Difference, Stdio, Streamable, Transport, ask, compare};
use crate::discovery::contract::{self, Options};
use crate::discovery::model::List;
use crate::support::atomic;
use crate::support::text::{count, shorten};

#[derive(Args)]
#[command(
    group = ArgGroup::new("server").required(true).args(["url", "command"]),
    group = ArgGroup::new("job").required(true).multiple(true).args(["input", "save"]),
    after_help = "Exits with 2 on a difference that `uncertain` did not foresee."
)]
pub struct Arguments {
    /// Anything that the scan takes, or a contract file
    #[arg(value_hint = ValueHint::AnyPath)]
    input: Option<PathBuf>,
    /// Write the running server's contract to this file
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// The endpoint of a server that speaks Streamable HTTP
    #[arg(long, value_hint = ValueHint::Url)]
    url: Option<String>,
    /// An HTTP header to send, as "Name: value"
    #[arg(long, requires = "url", value_parser = header)]
    header: Vec<(String, String)>,
    #[command(flatten)]
    protocol: ProtocolArgument,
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
    let (name, value) = text.split_once(':').context("a header is written as \"Name: value\"")?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

pub fn run(arguments: Arguments) -> Result<Outcome> {
    let options = Options { protocol: arguments.protocol.get(), facts: false };
    let mut expected = arguments.input.as_deref().map(|input| contracts::only(input, options)).transpose()?;
    let patience = Duration::from_secs(arguments.timeout);
    let mut transport: Box<dyn Transport> = match &arguments.url {
        Some(url) => Box::new(Streamable::new(url, arguments.header, patience)),
        None => Box::new(Stdio::start(&arguments.command, patience)?),
    };
    let protocol =
        expected.as_ref().and_then(|server| server.contract.protocol_version.as_deref()).or(options.protocol);
    let actual = ask(transport.as_mut(), protocol)?;
    drop(transport);
    // With sessions over HTTP, for one, a server speaks less than its SDK can.
    let agreed = actual.protocol();
    if options.protocol.is_none() && expected.as_ref().is_some_and(|server| server.contract.protocol() != agreed) {
        expected = arguments
            .input
            .as_deref()
            .map(|input| contracts::only(input, Options { protocol: agreed, ..options }))
            .transpose()?;
    }
    if let Some(file) = &arguments.save {
        atomic::write_all(&[(file.clone(), contract::file::render(&actual)?)])?;
    }

    let differences = expected.as_ref().map_or_else(Vec::new, |server| compare(&server.contract, &actual));
    let unforeseen = differences.iter().filter(|difference| difference.foreseen.is_none()).count();
    let uncertain = expected.as_ref().map_or(0, |server| server.contract.uncertain.len());
    if arguments.format.get() == Format::Json {
        let mut summary =
            json!({"protocolVersion": actual.protocol_version, "uncertain": uncertain, "differences": differences});
        List::ALL.into_iter().for_each(|list| summary[list.name()] = actual.list(list).len().into());
        console::print_json(&summary)?;
    } else {
        let listed = format!(
            "The server lists {} under protocol {}.",
            actual.summary(),
            actual.protocol_version.unwrap_or_default()
        );
        let verdict = expected.map(|_| match differences.len() {
            0 => format!("It matches the contract, which has {uncertain} uncertain."),
            all => format!("{}, of which {} foreseen.", count(all, "difference"), all - unforeseen),
        });
        let saved = arguments.save.map(|file| format!("Wrote {}", file.display()));
        console::print_lines(differences.iter().flat_map(lines).chain([listed]).chain(verdict).chain(saved))?;
    }
    Ok(if unforeseen > 0 { Outcome::GateFailed } else { Outcome::Done })
}

fn lines(difference: &Difference) -> [String; 3] {
    let shown = |value: &Option<Value>| {
        value.as_ref().map_or_else(|| "(absent)".to_owned(), |value| shorten(&value.to_string(), 400))
    };
    let foreseen = difference.foreseen.as_ref().map_or_else(String::new, |reason| format!(" (foreseen: {reason})"));
    [
        difference.path.clone() + &foreseen,
        format!("  contract: {}", shown(&difference.expected)),
        format!("  server:   {}", shown(&difference.actual)),
    ]
}
