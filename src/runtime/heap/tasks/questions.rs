//! Answers the questions about Tasks.

use anyhow::{Context, Result, bail};

use super::await_graph::{AwaitGraph, MAX_LISTED};
use super::grouping::{AwaitTrees, Group};
use crate::runtime::heap::access::Heap;
use crate::runtime::heap::analyses::Analyses;
use crate::runtime::heap::listing::Listing;
use crate::runtime::heap::model::{
    Address, AsyncGraphQuestion, AsyncNode, AsyncStackQuestion, TASK_STATUSES, TaskFacts, TaskInfo,
    TaskQuestion, TasksQuestion,
};
use crate::runtime::problem::Problem;
use crate::support::text::count;

/// Lists the Tasks, the pending ones first.
pub fn list(analyses: &Analyses, question: &TasksQuestion) -> Result<Listing<TaskInfo, TaskFacts>> {
    let heap = analyses.heap.clone();
    let tasks = analyses.tasks()?.clone();
    let wanted_status = question.status.as_deref().map(parse_status).transpose()?;
    let mut listed: Vec<_> = tasks
        .all
        .iter()
        .filter(|task| wanted_status.is_none_or(|status| status == task.status()))
        .copied()
        .collect();
    listed.sort_by_key(|task| !task.is_pending());
    let facts = tasks.facts();
    let listing = Listing::indexed(tasks.summary(&facts), listed.len(), move |index| {
        tasks.describe(&heap, listed[index])
    });
    Ok(listing.with_facts(facts))
}

fn parse_status(typed: &str) -> Result<&'static str> {
    let is_meant = |status: &&str| status.eq_ignore_ascii_case(typed.trim());
    TASK_STATUSES.into_iter().find(is_meant).with_context(|| {
        let statuses = TASK_STATUSES.join(", ");
        format!("`{typed}` is no status. They are: {statuses}")
    })
}

pub fn describe_one(
    analyses: &Analyses,
    question: &TaskQuestion,
) -> Result<Listing<TaskInfo, TaskFacts>> {
    let tasks = analyses.tasks()?;
    let Address(address) = question.address;
    let listing = match tasks.at(address) {
        Some(task) => {
            let info = tasks.describe(&analyses.heap, task);
            Listing::of(format!("The Task is {}.", info.status), vec![info])
        }
        None => Listing::of(format!("There is no Task at {address}."), Vec::new()),
    };
    Ok(listing.with_facts(tasks.facts()))
}

/// Follows a Task outwards, through the calls that await it.
pub fn await_chain(
    analyses: &Analyses,
    question: &AsyncStackQuestion,
) -> Result<Listing<AsyncNode>> {
    let heap = analyses.heap.clone();
    let tasks = analyses.tasks()?;
    let graph = analyses.awaits()?.clone();
    let Address(address) = question.address;
    let Some(start) = graph.at(address) else {
        let Some(task) = tasks.at(address) else {
            bail!(Problem::NoSuchTask(address.to_string()));
        };
        let node = completed_node(tasks.describe(&heap, task));
        let summary = format!("The Task is {}, so nothing waits for it.", node.status);
        return Ok(Listing::of(summary, vec![node]));
    };
    let chain = graph.chain_from(start);
    let summary = format!("{}, innermost first.", count(chain.len(), "Task"));
    Ok(Listing::indexed(summary, chain.len(), move |index| {
        graph.describe(&heap, &[chain[index]])
    }))
}

/// Describes a Task that has completed, and so has no place in the await graph.
fn completed_node(task: TaskInfo) -> AsyncNode {
    AsyncNode {
        address: task.address,
        status: task.status,
        type_name: task.type_name,
        awaiting: Vec::new(),
        async_method: task.async_method,
        function: None,
        file: None,
        line: None,
        continuation_address: None,
        combinator: None,
        waits_for: None,
        count: None,
        depth: None,
        blocked_threads: Vec::new(),
        blocked_thread_count: None,
        blocked_at: None,
        in_cycle: false,
    }
}

/// Lists the await graph as trees, with one item for all the nodes that are in the same state.
pub fn await_trees(
    analyses: &Analyses,
    _: &AsyncGraphQuestion,
) -> Result<Listing<AsyncNode, TaskFacts>> {
    let heap = analyses.heap.clone();
    let tasks = analyses.tasks()?;
    let graph = analyses.awaits()?.clone();
    let trees = AwaitTrees::of(&graph);
    let facts = tasks.facts();
    let summary = tasks.summary(&facts) + &summarize_trees(&graph, &trees);
    let listing = Listing::indexed(summary, trees.groups.len(), move |index| {
        describe_group(&heap, &graph, &trees.groups[index])
    });
    Ok(listing.with_facts(facts))
}

/// The sentences about the trees, each with a space before it.
fn summarize_trees(graph: &AwaitGraph, trees: &AwaitTrees) -> String {
    let tree_count = trees.groups.iter().filter(|group| group.depth == 0).count();
    let chains = count(tree_count, "distinct await chain");
    let mut summary = format!(" The pending ones form {chains}.");
    let blocked_threads = graph.sync_over_async();
    if !blocked_threads.is_empty() {
        let threads = count(blocked_threads.len(), "thread");
        summary += &format!(" {threads} blocked on a Task (sync over async).");
    }
    if trees.cycle_count > 0 {
        let cycles = count(trees.cycle_count, "cycle");
        summary += &format!(" DEADLOCK: {cycles} of awaits.");
    }
    summary
}

/// Describes a group by its first member. Its links lead to the first members of the groups above and below.
fn describe_group(heap: &Heap, graph: &AwaitGraph, group: &Group) -> AsyncNode {
    let mut node = graph.describe(heap, &group.members);
    node.count = Some(group.members.len());
    node.depth = Some(group.depth);
    node.in_cycle = group.closes_cycle;
    if let Some(above) = group.above {
        node.continuation_address = Some(graph.address(above));
    }
    if !group.below.is_empty() {
        let listed = group.below.iter().take(MAX_LISTED);
        node.awaiting = listed.map(|&below| graph.address(below)).collect();
    }
    node
}
