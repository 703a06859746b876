//! `mcp-discover completions`.

use anyhow::Result;
use clap::{Args, Command};
use clap_complete::Shell;

use super::outcome::Outcome;
use super::{console, scan};

#[derive(Args)]
pub struct Arguments {
    #[arg(ignore_case = true)]
    shell: Shell,
}

/// Prints the completion script for `cli`, which is the definition of the whole command line.
pub fn run(arguments: &Arguments, cli: Command) -> Result<Outcome> {
    // The scan needs no command name, so its arguments complete at the top too.
    let mut command = scan::Arguments::augment_args(cli);
    let name = command.get_name().to_owned();
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut command, name, &mut script);
    console::print_bytes(&script)?;
    Ok(Outcome::Done)
}
