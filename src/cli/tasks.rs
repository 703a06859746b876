//! `mcp-discover tasks`.

use anyhow::Result;
use clap::Args;

use super::{Outcome, subject};
use crate::runtime::heap::model::{Address, AsyncGraph, AsyncStack, Question};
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

pub fn run(
    Arguments {
        list,
        status,
        address,
        subject,
    }: Arguments,
) -> Result<Outcome> {
    match address {
        Some(address) => subject.run(Question::AsyncStack(address), |answer: &AsyncStack| {
            text::async_nodes(answer)
        }),
        None if list || status.is_some() => subject.run(Question::Tasks { status }, text::tasks),
        None => subject.run(Question::AsyncGraph, |answer: &AsyncGraph| {
            text::async_nodes(answer)
        }),
    }
}
