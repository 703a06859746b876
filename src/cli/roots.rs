//! `mcp-discover roots`.

use anyhow::Result;
use clap::Args;

use super::{Outcome, subject};
use crate::runtime::heap::model::{Address, Goal, Question};
use crate::runtime::heap::text;

#[derive(Args)]
pub struct Arguments {
    /// The instance of this type that is nearest to a root
    #[arg(long = "type", value_name = "TYPE")]
    type_name: Option<String>,
    /// This object
    #[arg(long, conflicts_with = "type_name")]
    address: Option<Address>,
    #[command(flatten)]
    subject: subject::Arguments,
}

pub fn run(
    Arguments {
        type_name,
        address,
        subject,
    }: Arguments,
) -> Result<Outcome> {
    match address.map(Goal::Object).or(type_name.map(Goal::Type)) {
        Some(goal) => subject.run(Question::RootPath(goal), text::root_path),
        None => subject.run(Question::Retained(None), text::holders),
    }
}
