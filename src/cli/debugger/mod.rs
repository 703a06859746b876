//! The commands that only a build with the `debugger` feature has.

mod ask;
mod debug;
mod logging;
mod profile;
mod setup;
mod trace;

use anyhow::Result;
use clap::Subcommand;

use super::outcome::Outcome;
use super::{dump, heap, roots, stacks, strings, tasks};

// The subcommands are deferred, so that a run pays only for the arguments of its own command.
// This is no doc comment, because clap would show that in `--help`.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Serve the .NET debugger over MCP, on stdin and stdout or over HTTP (also: --mcp)
    Debug(debug::Arguments),
    /// Run a program, and show one call of a method line by line, with its values
    Trace(trace::Arguments),
    /// Show where a program spends its CPU time and its allocations, and where it waits, by source line
    Profile(profile::Arguments),
    /// Show what the pending async calls of a process or dump wait for
    Tasks(tasks::Arguments),
    /// Merge the threads' stacks of a process or dump, and name locks and deadlocks
    Stacks(stacks::Arguments),
    /// Find the duplicated strings of a process or dump
    Strings(strings::Arguments),
    /// Show what is on the heap of a process or dump: by type, unless a flag says otherwise
    Heap(heap::Arguments),
    /// Show what keeps an object alive; with no flag, the roots that hold the most
    Roots(roots::Arguments),
    /// Capture a dump of a process, with its heap. The process is paused meanwhile
    Dump(dump::Arguments),
    /// Register the server with an MCP client; with no client, print what to paste
    Setup(setup::Arguments),
    /// Have a model answer a question with the server's tools; with no question, chat
    Ask(ask::Arguments),
}

pub fn run(command: Command) -> Result<Outcome> {
    match command {
        Command::Debug(arguments) => debug::run(arguments),
        Command::Trace(arguments) => trace::run(&arguments),
        Command::Profile(arguments) => profile::run(&arguments),
        Command::Tasks(arguments) => tasks::run(arguments),
        Command::Stacks(arguments) => stacks::run(&arguments),
        Command::Strings(arguments) => strings::run(&arguments),
        Command::Heap(arguments) => heap::run(arguments),
        Command::Roots(arguments) => roots::run(arguments),
        Command::Dump(arguments) => dump::run(&arguments),
        Command::Setup(arguments) => setup::run(&arguments),
        Command::Ask(arguments) => ask::run(&arguments),
    }
}
