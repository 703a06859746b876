//! `mcp-discover strings`.

use anyhow::Result;
use clap::Args;

use super::{Outcome, subject};
use crate::runtime::heap::model::{Question, Strings, Thresholds};
use crate::runtime::heap::text;

#[derive(Args)]
pub struct Arguments {
    /// List a string that has this many copies
    #[arg(short, long, default_value_t = 128)]
    count: u64,
    /// Or whose copies take this many KiB
    #[arg(short, long, value_name = "KIB", default_value_t = 100)]
    size: u64,
    /// The characters to show of each
    #[arg(short, long, default_value_t = 64)]
    length: usize,
    /// Show only the table of generations
    #[arg(long = "gen")]
    generations: bool,
    /// Show only the table of duplicates
    #[arg(long = "dup")]
    duplicates: bool,
    #[command(flatten)]
    subject: subject::Arguments,
}

pub fn run(arguments: &Arguments) -> Result<Outcome> {
    let &Arguments {
        count,
        size,
        length,
        generations,
        duplicates,
        ..
    } = arguments;
    let (generations, duplicates) = (generations || !duplicates, duplicates || !generations);
    let thresholds = Thresholds {
        count,
        bytes: size.saturating_mul(1024),
        shown_length: length,
    };
    let question = Question::Strings(if duplicates {
        thresholds
    } else {
        Thresholds::LIST_NONE
    });
    arguments.subject.run(question, |answer: &Strings| {
        let tables = [
            generations.then(|| text::generations(&answer.facts.generations)),
            duplicates.then(|| text::duplicates(answer)),
        ];
        tables
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(&String::new())
    })
}
