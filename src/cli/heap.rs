//! `mcp-discover heap`: the types on a heap, their objects and their growth, and triage.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::{ArgGroup, Args, ValueHint};

use super::outcome::Outcome;
use super::subject::{self, read};
use crate::runtime::heap::model::{
    Address, Goal, HistogramQuestion, InstancesQuestion, MembersQuestion, RetainedQuestion,
    TriageQuestion,
};
use crate::runtime::heap::{growth, text};
use crate::runtime::model::Paging;
use crate::server::triage;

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
    let subject = &arguments.subject;
    if arguments.retained {
        let object = arguments.address.map(Goal::Object);
        let goal = object.or(arguments.type_name.map(Goal::Type));
        subject.run(RetainedQuestion { goal }, text::holders)
    } else if let Some(address) = arguments.address {
        subject.run(MembersQuestion { address }, text::members)
    } else if let Some(type_name) = arguments.type_name {
        subject.run(InstancesQuestion { type_name }, text::instances)
    } else if arguments.triage {
        show_triage(subject)
    } else if arguments.since.is_some() || arguments.growth.is_some() {
        let wait = Duration::from_secs(arguments.growth.unwrap_or(0));
        show_growth(subject, arguments.since, wait)
    } else {
        let filter = arguments.filter;
        subject.run(HistogramQuestion { filter }, text::histogram)
    }
}

fn show_triage(arguments: &subject::Arguments) -> Result<Outcome> {
    let whole = read(&arguments.subject()?, TriageQuestion, Paging::ALL)?;
    let answer = triage::advise(whole, arguments.paging());
    arguments.print(&answer, triage::finding_lines)
}

/// Compares the subject with an earlier dump, or else with itself before a wait.
fn show_growth(
    arguments: &subject::Arguments,
    earlier_dump: Option<PathBuf>,
    wait: Duration,
) -> Result<Outcome> {
    let subject = arguments.subject()?;
    ensure!(
        earlier_dump.is_some() || subject.pid().is_some(),
        "--growth needs a process. For two dumps, use --since"
    );
    let baseline = match earlier_dump {
        Some(path) => arguments.dump(path)?,
        None => subject.clone(),
    };
    let before = read(&baseline, HistogramQuestion::ALL_TYPES, Paging::ALL)?;
    std::thread::sleep(wait);
    let after = read(&subject, HistogramQuestion::ALL_TYPES, Paging::ALL)?;
    let answer = growth::between(before, after, arguments.paging());
    arguments.print(&answer, text::growth)
}
