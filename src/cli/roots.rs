//! `mcp-discover roots`: what keeps an object alive.

use anyhow::Result;
use clap::Args;

use super::outcome::Outcome;
use super::subject;
use crate::runtime::heap::model::{Address, Goal, RetainedQuestion, RootPathQuestion};
use crate::runtime::heap::text;

#[derive(Args)]
pub struct Arguments {
    /// All instances of this type, grouped by the path that keeps them alive
    #[arg(long = "type", value_name = "TYPE")]
    type_name: Option<String>,
    /// This object
    #[arg(long, conflicts_with = "type_name")]
    address: Option<Address>,
    #[command(flatten)]
    subject: subject::Arguments,
}

/// Shows the path from a root to the goal. With no goal, it shows the objects that retain the most.
pub fn run(arguments: Arguments) -> Result<Outcome> {
    let subject = &arguments.subject;
    let object = arguments.address.map(Goal::Object);
    match object.or(arguments.type_name.map(Goal::Type)) {
        Some(goal) => subject.run(
            RootPathQuestion {
                goal,
                group_bytes: usize::MAX,
            },
            text::root_path,
        ),
        None => subject.run(RetainedQuestion { goal: None }, text::holders),
    }
}
