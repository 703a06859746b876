//! `mcp-discover strings`: the strings by generation, and the duplicated texts.

use anyhow::Result;
use clap::Args;

use super::outcome::Outcome;
use super::subject;
use crate::runtime::heap::model::StringsQuestion;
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

/// Shows both tables, unless the arguments ask for just one.
pub fn run(arguments: &Arguments) -> Result<Outcome> {
    let subject = &arguments.subject;
    if arguments.generations && !arguments.duplicates {
        return subject.run(StringsQuestion::TOTALS_ONLY, |answer| {
            text::generations(&answer.facts.generations)
        });
    }
    let question = StringsQuestion {
        min_count: arguments.count,
        min_bytes: arguments.size.saturating_mul(1024),
        shown_length: arguments.length,
    };
    if arguments.duplicates && !arguments.generations {
        return subject.run(question, text::duplicates);
    }
    subject.run(question, |answer| {
        let mut lines = text::generations(&answer.facts.generations);
        lines.push(String::new());
        lines.extend(text::duplicates(answer));
        lines
    })
}
