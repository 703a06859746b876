//! `mcp-discover completions`.

use anyhow::Result;
use clap::{Args, CommandFactory};
use clap_complete::Shell;

use super::{Cli, NAME, Outcome, console};

#[derive(Args)]
pub struct Arguments {
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn run(arguments: &Arguments) -> Result<Outcome> {
    // The scan needs no command name, so its arguments complete at the top too.
    let mut command = super::scan::Arguments::augment_args(Cli::command());
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut command, NAME, &mut script);
    console::print_bytes(&script)?;
    Ok(Outcome::Done)
}
