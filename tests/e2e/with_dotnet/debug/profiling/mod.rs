//! The profiler, as a command and as tools, on real runtimes.

#[cfg(target_os = "linux")]
mod accuracy;
#[cfg(target_os = "linux")]
mod endings;
mod files;
mod scenes;
mod tools;

use std::process::Command;

use serde_json::Value;

use super::client::line_of;
use super::production::production;
use super::programs::{Build, Program, Started};
use super::system;
use crate::run::{Ran, finish, items};

fn program(runtime: u32) -> Program {
    production("Prod", Build::Release, runtime)
}

fn start(scene: &str) -> Started {
    program(10).start(&[scene])
}

/// The line of `Costs.cs` that has this comment.
fn line(marker: &str) -> usize {
    line_of("Production/Prod/Costs.cs", marker)
}

/// `mcp-discover profile`, in the folder of a started program.
fn command(started: &Started) -> Command {
    let mut command = system::binary();
    command.arg("profile").current_dir(&started.temp);
    command
}

fn run(started: &Started, arguments: &[&str]) -> Ran {
    finish(command(started).args(arguments))
}

/// What a recording of a started program prints.
#[track_caller]
fn record(started: &Started, seconds: &str, arguments: &[&str]) -> String {
    let pid = started.pid.to_string();
    kit::run(
        command(started)
            .args([&pid, "--seconds", seconds])
            .args(arguments),
    )
}

#[track_caller]
fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|_| panic!("{text}"))
}

#[track_caller]
fn row<'a>(report: &'a Value, table: &'a str, name: &str) -> &'a Value {
    let found = items(report, table).find(|row| row["name"] == name);
    found.unwrap_or_else(|| panic!("{table} has no {name}: {report:#}"))
}
