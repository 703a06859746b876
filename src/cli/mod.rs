//! The command line: the only place that prints or picks an exit code.

mod arguments;
mod check;
mod completions;
mod console;
mod contracts;
#[cfg(feature = "debugger")]
mod debugger;
mod diff;
mod methods;
mod outcome;
mod progress;
mod scan;
mod sync;
mod verify;

// The commands that read a process or a dump, which `debugger` dispatches to.
#[cfg(feature = "debugger")]
mod dump;
#[cfg(feature = "debugger")]
mod heap;
#[cfg(feature = "debugger")]
mod roots;
#[cfg(feature = "debugger")]
mod stacks;
#[cfg(feature = "debugger")]
mod strings;
#[cfg(feature = "debugger")]
mod subject;
#[cfg(feature = "debugger")]
mod symbol_servers;
#[cfg(feature = "debugger")]
mod tasks;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use outcome::Outcome;

const NAME: &str = "mcp-discover";
const GATE_FAILED_EXIT_CODE: u8 = 2;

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

// The subcommands are deferred, so that a run pays only for the arguments of its own command.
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
    /// Rewrite the parts of a README and of manifests that follow from the contract, or check them
    Sync(sync::Arguments),
    #[cfg(feature = "debugger")]
    #[command(flatten)]
    Debugger(debugger::Command),
    /// Print a shell's completion script
    Completions(completions::Arguments),
}

/// Runs the arguments that follow the program's name.
pub fn run(typed: Vec<OsString>) -> ExitCode {
    let result = dispatch(typed);
    contracts::warn(&crate::discovery::input::damaged_files());
    match result {
        Ok(Outcome::Done) => ExitCode::SUCCESS,
        Ok(Outcome::GateFailed) => ExitCode::from(GATE_FAILED_EXIT_CODE),
        Err(error) => {
            if !error.is::<console::Reported>() {
                console::error(&describe(&error));
            }
            ExitCode::FAILURE
        }
    }
}

/// An error with its causes, and with the server's advice if it comes from the debugger.
fn describe(error: &anyhow::Error) -> String {
    #[cfg(feature = "debugger")]
    return crate::server::explain(error);
    #[cfg(not(feature = "debugger"))]
    format!("{error:#}")
}

/// Parses the arguments and runs the command that they name.
fn dispatch(typed: Vec<OsString>) -> Result<Outcome> {
    #[cfg(feature = "debugger")]
    if let Some(result) = crate::runtime::run_internal(&typed) {
        return result.map(|()| Outcome::Done);
    }
    let folder_hint = arguments::folder_hint(&typed);
    if let Some(arguments) = scan_of_path_named_as_command(&typed) {
        return scan::run(&arguments);
    }
    let cli = match parse(arguments::normalise(typed)?) {
        Ok(cli) => cli,
        Err(usage) => {
            console::ignore_closed_pipe(usage.print())?;
            if !usage.use_stderr() {
                return Ok(Outcome::Done);
            }
            if let Some(hint) = folder_hint {
                console::note(&hint);
            }
            return Err(console::Reported.into());
        }
    };
    match cli.command {
        Command::Scan(arguments) => scan::run(&arguments),
        Command::Methods(arguments) => methods::run(arguments),
        Command::Check(arguments) => check::run(&arguments),
        Command::Diff(arguments) => diff::run(&arguments),
        Command::Verify(arguments) => verify::run(&arguments),
        Command::Sync(arguments) => sync::run(&arguments),
        #[cfg(feature = "debugger")]
        Command::Debugger(command) => debugger::run(command),
        Command::Completions(arguments) => completions::run(&arguments, Cli::command()),
    }
}

fn parse(arguments: Vec<OsString>) -> Result<Cli, clap::Error> {
    Cli::try_parse_from([NAME.into()].into_iter().chain(arguments))
}

/// The commands whose names earlier releases took for a folder to scan.
const FORMER_FOLDER_NAMES: [&str; 3] = ["sync", "trace", "profile"];

/// Before `sync` was a command, `mcp-discover sync out` scanned the folder `sync`. It still does, where that folder
/// exists and the command would have nothing to work on. The same holds for the other newer commands.
fn scan_of_path_named_as_command(typed: &[OsString]) -> Option<scan::Arguments> {
    let first = typed.first()?.to_str()?;
    if !FORMER_FOLDER_NAMES.contains(&first) || !Path::new(first).exists() {
        return None;
    }
    let has_work = match parse(typed.to_vec()).map(|cli| cli.command) {
        Ok(Command::Sync(arguments)) => !arguments.files().is_ok_and(|files| files.is_empty()),
        #[cfg(feature = "debugger")]
        Ok(Command::Debugger(debugger::Command::Profile(arguments))) => arguments.has_subject(),
        parsed => parsed.is_ok(),
    };
    if has_work {
        return None;
    }
    let as_scan = arguments::normalise([&["scan".into()], typed].concat()).ok()?;
    match parse(as_scan).ok()?.command {
        Command::Scan(arguments) => Some(arguments),
        _ => None,
    }
}
