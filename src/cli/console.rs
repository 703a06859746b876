//! Prints results to stdout and everything else to stderr, and escapes any text that may come from a file.

use std::io::{self, Write};

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use serde::Serialize;

use crate::support::escape;

/// An error whose message has already been shown.
#[derive(Debug, thiserror::Error)]
#[error("already reported")]
pub struct Reported;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

/// The formats of a command, which always include `text` and `json`.
pub trait WithJson: ValueEnum + Copy + Send + Sync + 'static {
    const JSON: Self;
}

impl WithJson for Format {
    const JSON: Self = Self::Json;
}

#[derive(Args)]
pub struct FormatArguments<F: WithJson = Format> {
    /// How to print the result
    #[arg(long, value_enum, ignore_case = true, default_value = "text")]
    format: F,
    /// Short for `--format json`
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

impl<F: WithJson> FormatArguments<F> {
    pub fn get(&self) -> F {
        if self.json { F::JSON } else { self.format }
    }
}

/// Judges the result of a write to stdout. A reader that has seen enough, such as `head`, is no failure.
pub fn ignore_closed_pipe(result: io::Result<()>) -> Result<()> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write to standard output"),
    }
}

/// Prints bytes as they are, so the caller must have escaped them.
pub fn print_bytes(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout();
    ignore_closed_pipe(stdout.write_all(bytes).and_then(|()| stdout.flush()))
}

/// Prints lines, with their control characters escaped.
pub fn print_lines(lines: impl IntoIterator<Item = String>) -> Result<()> {
    let text: String = lines
        .into_iter()
        .map(|line| escape::line(&line) + "\n")
        .collect();
    print_bytes(text.as_bytes())
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print_bytes(&json_bytes(value)?)
}

/// A value as indented JSON, with a final line break.
pub fn json_bytes(value: &impl Serialize) -> Result<Vec<u8>> {
    Ok((serde_json::to_string_pretty(value)? + "\n").into_bytes())
}

pub fn error(message: &str) {
    log("error", message);
}

pub fn warning(message: &str) {
    log("warning", message);
}

pub fn note(message: &str) {
    log("note", message);
}

/// Writes one escaped line to stderr, after a label such as `warning`.
pub fn log(level: &str, message: &str) {
    let _nowhere_left_to_report =
        io::stderr().write_all(format!("{level}: {}\n", escape::line(message)).as_bytes());
}

/// Shows a prompt, and returns the next line of the input, or `None` at its end.
#[cfg(feature = "debugger")]
pub fn prompt(text: &str) -> Option<String> {
    let _nowhere_left_to_report = io::stderr().write_all(text.as_bytes());
    io::stdin().lines().next()?.ok()
}
