//! `mcp-discover setup`.

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::json;

use crate::cli::console::{self, Format, FormatArguments};
use crate::cli::outcome::Outcome;
use crate::client::setup::{self, Action, Change, Client, Scope};

#[derive(Args)]
pub struct Arguments {
    #[arg(value_enum, ignore_case = true)]
    client: Option<Client>,
    #[arg(long, value_enum, ignore_case = true, default_value = "user")]
    scope: Scope,
    /// Also install the skills and the subagent, or with --remove delete them
    #[arg(long)]
    skills: bool,
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Take the server out again
    #[arg(long)]
    remove: bool,
    #[command(flatten)]
    format: FormatArguments,
}

pub fn run(arguments: &Arguments) -> Result<Outcome> {
    let &Arguments {
        client,
        scope,
        skills,
        dry_run,
        remove,
        ..
    } = arguments;
    let command = setup::own_command(scope)?;
    let mut changes = Vec::new();
    if let Some(client) = client {
        let command = if remove { None } else { Some(command.as_str()) };
        changes.extend(setup::plan_server(client, scope, command)?);
    }
    let has_client_file = !changes.is_empty();
    ensure!(
        has_client_file || skills || !remove,
        "name the client whose file the server is to be taken out of"
    );
    if skills && remove {
        changes.extend(setup::plan_skills_removal(client, scope)?);
    } else if skills {
        changes.extend(setup::plan_skills(client, scope)?);
    }
    if !dry_run {
        setup::apply(&changes)?;
    }

    let shows_snippet = !remove && (!has_client_file || dry_run);
    let snippet = shows_snippet.then(|| setup::snippet(client, &command));
    match arguments.format.get() {
        Format::Json => console::print_json(
            &json!({"changes": changes, "dryRun": dry_run, "snippet": snippet}),
        )?,
        Format::Text => print_text(&changes, snippet.as_deref(), dry_run)?,
    }
    Ok(Outcome::Done)
}

/// Prints a line for each file, and then the snippet that the user is to paste.
fn print_text(changes: &[Change], snippet: Option<&str>, dry_run: bool) -> Result<()> {
    let mut lines = Vec::new();
    for change in changes {
        let verb = match change.action {
            Action::Write if dry_run => "Would write",
            Action::Write => "Wrote",
            Action::Delete if dry_run => "Would delete",
            Action::Delete => "Deleted",
            Action::Keep => "Nothing to change in",
        };
        lines.push(format!("{verb} {}", change.path.display()));
    }
    lines.extend(snippet.unwrap_or_default().lines().map(str::to_owned));
    console::print_lines(lines)?;
    if !dry_run && changes.iter().any(|change| change.action != Action::Keep) {
        console::note("restart the client, so that it reads the change");
    }
    Ok(())
}
