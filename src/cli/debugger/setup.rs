//! `mcp-discover setup`.

use anyhow::Result;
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
    /// Also install the skills, or with --remove delete them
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
    let plan = |client| setup::plan_server(client, scope, (!remove).then_some(&command));
    let server = client.map(plan).transpose()?.flatten();
    anyhow::ensure!(
        server.is_some() || skills || !remove,
        "name the client whose file the server is to be taken out of"
    );
    let snippet =
        (!remove && (server.is_none() || dry_run)).then(|| setup::snippet(client, &command));
    let mut changes = Vec::from_iter(server);
    changes.extend(if skills {
        setup::plan_skills(client, scope, remove)?
    } else {
        Vec::new()
    });
    if !dry_run {
        setup::apply(&changes)?;
    }
    if arguments.format.get() == Format::Json {
        return console::print_json(
            &json!({"changes": changes, "dryRun": dry_run, "snippet": snippet}),
        )
        .map(|()| Outcome::Done);
    }
    let line = |Change { action, path, .. }: &Change| {
        let verbs = match action {
            Action::Write => ["Wrote", "Would write"],
            Action::Delete => ["Deleted", "Would delete"],
            Action::Keep => ["Nothing to change in"; 2],
        };
        format!("{} {}", verbs[usize::from(dry_run)], path.display())
    };
    console::print_lines(
        changes.iter().map(line).chain(
            snippet
                .iter()
                .flat_map(|text| text.lines().map(str::to_owned)),
        ),
    )?;
    if !dry_run && changes.iter().any(|change| change.action != Action::Keep) {
        console::note("restart the client, so that it reads the change");
    }
    Ok(Outcome::Done)
}
