//! `mcp-discover heap`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::{ArgGroup, Args, ValueHint};

use super::Outcome;
use super::subject::{self, watched};
use crate::runtime::heap::model::{Address, Goal, Histogram, Paging, Question};
use crate::runtime::heap::{growth, text};
use crate::runtime::session::{Subject, read_once};

#[derive(Args)]
#[command(group = ArgGroup::new("what").args(["type_name", "address", "filter", "since", "growth", "triage"]))]
pub struct Arguments {
    /// List the instances of this type
    #[arg(long = "type", value_name = "TYPE")]
    type_name: Option<String>,
    /// Show this object's fields
    #[arg(long)]
    address: Option<Address>,
    /// Rank by retained size: the top holders, those under --address, or the instances of --type
    #[arg(long, conflicts_with_all = ["filter", "since", "growth", "triage"])]
    retained: bool,
    /// Only types whose name contains this, in any letter case
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// Show the growth since this dump
    #[arg(long, value_name = "DUMP", value_hint = ValueHint::FilePath)]
    since: Option<PathBuf>,
    /// Look at the process twice, this far apart, and show the growth
    #[arg(long, value_name = "SECONDS")]
    growth: Option<u64>,
    /// Run the cheap checks of memory and threads, and name the command to run next
    #[arg(long)]
    triage: bool,
    #[command(flatten)]
    subject: subject::Arguments,
}

pub fn run(arguments: Arguments) -> Result<Outcome> {
    let Arguments {
        type_name,
        address,
        retained,
        filter,
        since,
        growth,
        triage,
        subject,
    } = arguments;
    match address.map(Goal::Object).or(type_name.map(Goal::Type)) {
        goal if retained => subject.run(Question::Retained(goal), text::holders),
        Some(Goal::Object(address)) => subject.run(Question::Object(address), text::members),
        Some(Goal::Type(name)) => subject.run(Question::Instances(name), text::instances),
        None if triage => subject.run(Question::Triage, text::findings),
        None if since.is_some() || growth.is_some() => {
            compare(&subject, since, growth.unwrap_or(0))
        }
        None => subject.run(Question::Histogram { filter }, text::histogram),
    }
}

fn compare(
    arguments: &subject::Arguments,
    since: Option<PathBuf>,
    seconds: u64,
) -> Result<Outcome> {
    let histogram = |subject: &Subject| -> Result<Histogram> {
        watched(|watcher| {
            read_once(
                subject,
                Question::Histogram { filter: None },
                Paging::ALL,
                watcher,
            )
        })
    };
    let subject = arguments.subject();
    ensure!(
        since.is_some() || subject.pid().is_some(),
        "--growth needs a process. For two dumps, use --since"
    );
    let before = histogram(&since.map_or_else(|| subject.clone(), |path| arguments.dump(path)))?;
    std::thread::sleep(Duration::from_secs(seconds));
    arguments.print(
        &growth::between(before, histogram(&subject)?, arguments.paging()),
        text::growth,
    )
}
