//! `mcp-discover tasks`: the Tasks, and what the pending ones await.

use anyhow::Result;
use clap::Args;

use super::outcome::Outcome;
use super::subject;
use crate::runtime::heap::model::{Address, AsyncGraphQuestion, AsyncStackQuestion, TasksQuestion};
use crate::runtime::heap::text;

#[derive(Args)]
pub struct Arguments {
    /// List the Tasks one by one, instead of the graph
    #[arg(long)]
    list: bool,
    /// List only the Tasks of this status, such as Faulted
    #[arg(long)]
    status: Option<String>,
    /// Follow this Task out through the calls that await it
    #[arg(long, conflicts_with_all = ["list", "status"])]
    address: Option<Address>,
    #[command(flatten)]
    subject: subject::Arguments,
}

pub fn run(arguments: Arguments) -> Result<Outcome> {
    let subject = &arguments.subject;
    if let Some(address) = arguments.address {
        subject.run(AsyncStackQuestion { address }, text::async_nodes)
    } else if arguments.list || arguments.status.is_some() {
        let status = arguments.status;
        subject.run(TasksQuestion { status }, text::tasks)
    } else {
        subject.run(AsyncGraphQuestion, text::async_nodes)
    }
}
