//! `mcp-discover stacks`.

use anyhow::Result;
use clap::Args;

use super::{Outcome, subject};
use crate::runtime::heap::model::Question;
use crate::runtime::heap::text;

#[derive(Args)]
pub struct Arguments {
    /// The thread ids to show for each stack; -1 for all
    #[arg(
        short,
        long,
        value_name = "LIMIT",
        default_value_t = 4,
        allow_negative_numbers = true
    )]
    thread_ids: i64,
    #[command(flatten)]
    subject: subject::Arguments,
}

pub fn run(arguments: &Arguments) -> Result<Outcome> {
    let thread_ids = usize::try_from(arguments.thread_ids).unwrap_or(usize::MAX);
    arguments.subject.run(
        Question::Stacks {
            thread_ids,
            frames: usize::MAX,
        },
        text::stacks,
    )
}
