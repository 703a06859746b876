//! `mcp-discover stacks`: the threads' merged stacks, with locks and deadlocks.

use anyhow::Result;
use clap::Args;

use super::outcome::Outcome;
use super::subject;
use crate::runtime::heap::model::StacksQuestion;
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
    /// Show the arguments and locals of each thread's calls in your own code
    #[arg(long)]
    locals: bool,
    #[command(flatten)]
    subject: subject::Arguments,
}

pub fn run(arguments: &Arguments) -> Result<Outcome> {
    let question = StacksQuestion {
        max_thread_ids: usize::try_from(arguments.thread_ids).unwrap_or(usize::MAX),
        max_frames: usize::MAX,
        lock_bytes: usize::MAX,
        with_locals: arguments.locals,
    };
    arguments.subject.run(question, |answer| {
        let mut lines = text::stacks(answer);
        if arguments.locals {
            lines.extend(text::locals(answer));
        }
        lines
    })
}
