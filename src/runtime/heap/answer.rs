//! Passes each question to the function that answers it.

use anyhow::Result;

use super::analyses::Analyses;
use super::listing::{JsonListing, ListingFor};
use super::model::{Question, TypedQuestion};
use super::{crash, graph, histogram, instances, members, strings, tasks, threads};
use crate::runtime::clr;

pub fn answer(analyses: &Analyses, question: &Question) -> Result<JsonListing> {
    let listing = dispatch(analyses, question);
    // The runtime's error codes say little. A walk fails with the usual cause: a dump that has no heap.
    if let Err(cause) = &listing
        && cause.is::<clr::Error>()
    {
        analyses.heap.walker()?.walk(|(): &mut (), _, _| {})?;
    }
    listing
}

fn dispatch(analyses: &Analyses, question: &Question) -> Result<JsonListing> {
    match question {
        Question::Tasks(question) => run(analyses, question, tasks::list),
        Question::Task(question) => run(analyses, question, tasks::describe_one),
        Question::AsyncGraph(question) => run(analyses, question, tasks::await_trees),
        Question::AsyncStack(question) => run(analyses, question, tasks::await_chain),
        Question::Stacks(question) => run(analyses, question, threads::stacks),
        Question::Strings(question) => run(analyses, question, strings::duplicates),
        Question::Histogram(question) => run(analyses, question, histogram::histogram),
        Question::Instances(question) => run(analyses, question, instances::instances),
        Question::Members(question) => run(analyses, question, members::members),
        Question::RootPath(question) => run(analyses, question, graph::root_path),
        Question::Retained(question) => run(analyses, question, graph::retained),
        Question::Triage(question) => run(analyses, question, crash::triage),
    }
}

/// Calls a handler, whose listing must have the types that its question declares.
fn run<Q: TypedQuestion>(
    analyses: &Analyses,
    question: &Q,
    handler: fn(&Analyses, &Q) -> Result<ListingFor<Q>>,
) -> Result<JsonListing> {
    Ok(handler(analyses, question)?.into_json())
}
