//! The command line: the only place that prints or picks an exit code.

mod arguments;
#[cfg(feature = "debugger")]
mod ask;
mod build_gates;
mod check;
mod completions;
mod console;
mod contracts;
#[cfg(feature = "debugger")]
mod debug;
mod diff;
#[cfg(feature = "debugger")]
mod dump;
#[cfg(feature = "debugger")]
mod heap;
#[cfg(feature = "debugger")]
mod logging;
mod methods;
mod owner;
mod progress;
mod repeats;
#[cfg(feature = "debugger")]
mod roots;
mod scan;
#[cfg(feature = "debugger")]
mod setup;
#[cfg(feature = "debugger")]
mod stacks;
#[cfg(feature = "debugger")]
mod strings;
#[cfg(feature = "debugger")]
mod subject;
#[cfg(feature = "debugger")]
mod tasks;
mod verify;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

const NAME: &str = "mcp-discover";

/// Finds the MCP tools, prompts and resources in .NET assemblies, and debugs .NET programs.
#[derive(Parser)]
#[command(
    name = NAME,
    bin_name = NAME,
    version,
    args_override_self = true,
    override_usage = "mcp-discover <INPUT> <OUTPUT> [-m] [-o] [-n]\n       mcp-discover <COMMAND>",
    after_help = "With no command, the arguments are those of `scan`; see `mcp-discover scan --help`.\n\
                  Exit codes: 0 done, 1 wrong usage or an error, 2 a gate failed."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

// Deferred, so that a run pays only for the arguments of its own command.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Write the MCP tools, prompts and resources of a build to mcp-metadata.json, and each server's contract
    Scan(scan::Arguments),
    /// List an assembly's methods, with C# signatures and the names that breakpoints take
    Methods(methods::Arguments),
    /// Find what would break an MCP server or mislead its clients
    Check(check::Arguments),
    /// Say what changed between two contracts, and whether it breaks clients
    Diff(diff::Arguments),
    /// Start the server or reach a running one, ask for its lists, and compare them with the contract or save them
    Verify(verify::Arguments),
    /// Serve the .NET debugger over MCP, on stdin and stdout or over HTTP (also: --mcp)
    #[cfg(feature = "debugger")]
    Debug(debug::Arguments),
    /// Show what the pending async calls of a process or dump wait for
    #[cfg(feature = "debugger")]
    Tasks(tasks::Arguments),
    /// Merge the threads' stacks of a process or dump, and name locks and deadlocks
    #[cfg(feature = "debugger")]
    Stacks(stacks::Arguments),
    /// Find the duplicated strings of a process or dump
    #[cfg(feature = "debugger")]
    Strings(strings::Arguments),
    /// Show what is on the heap of a process or dump: by type, unless a flag says otherwise
    #[cfg(feature = "debugger")]
    Heap(heap::Arguments),
    /// Show what keeps an object alive; with no flag, the roots that hold the most
    #[cfg(feature = "debugger")]
    Roots(roots::Arguments),
    /// Capture a dump of a process, with its heap. The process is paused meanwhile
    #[cfg(feature = "debugger")]
    Dump(dump::Arguments),
    /// Register the server with an MCP client; with no client, print what to paste
    #[cfg(feature = "debugger")]
    Setup(setup::Arguments),
    /// Have a model answer a question with the server's tools; with no question, chat
    #[cfg(feature = "debugger")]
    Ask(ask::Arguments),
    /// Print a shell's completion script
    Completions(completions::Arguments),
}

/// How a command that did not fail with an error ends.
enum Outcome {
    Done,
    GateFailed,
}

/// Runs the arguments that follow the program's name.
pub fn run(typed: Vec<OsString>) -> ExitCode {
    let result = dispatch(typed);
    contracts::warn(&crate::discovery::input::damaged_files());
    match result {
        Ok(Outcome::Done) => ExitCode::SUCCESS,
        Ok(Outcome::GateFailed) => ExitCode::from(2),
        Err(error) => {
            if !error.is::<console::Reported>() {
                console::error(&format!("{error:#}"));
            }
            ExitCode::FAILURE
        }
    }
}

fn dispatch(typed: Vec<OsString>) -> Result<Outcome> {
    #[cfg(feature = "debugger")]
    if let Some(result) = crate::runtime::run_internal(&typed) {
        return result.map(|()| Outcome::Done);
    }
    let folder_hint = arguments::folder_hint(&typed);
    let arguments = arguments::normalise(typed)?;
    let cli = match Cli::try_parse_from([NAME.into()].into_iter().chain(arguments)) {
        Ok(cli) => cli,
        Err(usage) => {
            console::ignore_closed_pipe(usage.print())?;
            if !usage.use_stderr() {
                return Ok(Outcome::Done);
            }
            folder_hint.iter().for_each(|hint| console::note(hint));
            return Err(console::Reported.into());
        }
    };
    match cli.command {
        Command::Scan(arguments) => scan::run(&arguments),
        Command::Methods(arguments) => methods::run(arguments),
        Command::Check(arguments) => check::run(arguments),
        Command::Diff(arguments) => diff::run(&arguments),
        Command::Verify(arguments) => verify::run(arguments),
        #[cfg(feature = "debugger")]
        Command::Debug(arguments) => debug::run(arguments),
        #[cfg(feature = "debugger")]
        Command::Tasks(arguments) => tasks::run(arguments),
        #[cfg(feature = "debugger")]
        Command::Stacks(arguments) => stacks::run(&arguments),
        #[cfg(feature = "debugger")]
        Command::Strings(arguments) => strings::run(&arguments),
        #[cfg(feature = "debugger")]
        Command::Heap(arguments) => heap::run(arguments),
        #[cfg(feature = "debugger")]
        Command::Roots(arguments) => roots::run(arguments),
        #[cfg(feature = "debugger")]
        Command::Dump(arguments) => dump::run(&arguments),
        #[cfg(feature = "debugger")]
        Command::Setup(arguments) => setup::run(&arguments),
        #[cfg(feature = "debugger")]
        Command::Ask(arguments) => ask::run(arguments),
        Command::Completions(arguments) => completions::run(&arguments),
    }
}
