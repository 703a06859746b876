//! What the debugger's small costs are held against: a round trip over a pipe, and perhaps another build.
//!
//! `MCP_DISCOVER_BASELINE` may name another build of the product, which is then measured in the same run.

use std::io::{Read, Write};
use std::process::{Command, Stdio};

use crate::BINARY;
use crate::client::Client;
use crate::measure::{median, timed};

const ROUND_TRIPS: u32 = 5000;

/// A client of our server, and then one of the baseline's if there is a baseline.
pub fn clients() -> Vec<Client> {
    let mut clients = vec![Client::of(BINARY.as_ref())];
    if let Some(baseline) = std::env::var_os("MCP_DISCOVER_BASELINE") {
        clients.push(Client::of(baseline.as_ref()));
    }
    clients
}

/// The milliseconds that one byte takes to reach another process and come back.
pub fn round_trip() -> f64 {
    let mut echo = Command::new("cat")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut input, mut output) = (echo.stdin.take().unwrap(), echo.stdout.take().unwrap());
    let total = timed(|| {
        for _ in 0..ROUND_TRIPS {
            input.write_all(b"x").unwrap();
            output.read_exact(&mut [0]).unwrap();
        }
    });
    drop(input);
    echo.wait().unwrap();
    total / f64::from(ROUND_TRIPS)
}

/// The medians of several rounds, each of which gives one figure for each subject.
pub fn medians(rounds: usize, round: impl FnMut() -> Vec<f64>) -> Vec<f64> {
    let runs: Vec<_> = std::iter::repeat_with(round).take(rounds).collect();
    (0..runs[0].len())
        .map(|subject| median(runs.iter().map(|run| run[subject])))
        .collect()
}

/// Prints a row whose figures are the yardstick's, ours and perhaps the baseline's. It gives ours over the yardstick's.
pub fn report(name: &str, figures: &[f64]) -> f64 {
    let (yardstick, ours) = (figures[0], figures[1]);
    let baseline = figures
        .get(2)
        .map(|theirs| format!("{theirs:.3}, {:.1} times ours", theirs / ours));
    println!(
        "| {name} | {ours:.3} | {yardstick:.4} | {} |",
        baseline.unwrap_or_default()
    );
    ours / yardstick
}
