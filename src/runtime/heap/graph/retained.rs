//! Ranks objects by how much memory would be freed with each.

use anyhow::Result;

use super::edges::{NodeId, ROOTS};
use super::retention::Retention;
use super::sums::{Sums, sum_small_holders};
use crate::runtime::clr::ObjectAddress;
use crate::runtime::heap::access::Heap;
use crate::runtime::heap::analyses::Analyses;
use crate::runtime::heap::listing::Listing;
use crate::runtime::heap::model::{Address, Goal, Holder, RetainedFacts, RetainedQuestion};
use crate::runtime::heap::type_search::find_type;
use crate::support::text::{count, size};

/// The objects that answer a question, in order.
struct Ranking {
    summary: String,
    nodes: Vec<NodeId>,
    /// The object that the question is about, if that is one live object.
    subject: Option<Holder>,
}

pub fn retained(
    analyses: &Analyses,
    question: &RetainedQuestion,
) -> Result<Listing<Holder, RetainedFacts>> {
    let heap = analyses.heap.clone();
    if let Some(Goal::Object(Address(object))) = question.goal {
        heap.require_object(object)?;
    }
    let retention = analyses.retention()?.clone();
    let ranking = match &question.goal {
        None => rank_top(&retention),
        Some(Goal::Object(Address(object))) => rank_below(&heap, &retention, *object),
        Some(Goal::Type(typed)) => rank_instances(&heap, &retention, typed)?,
    };
    let Sums { all, summed } = match question.goal {
        None => sum_small_holders(&heap, &retention, &ranking.nodes),
        Some(_) => Sums::default(),
    };
    let facts = RetainedFacts {
        sums: all,
        live_bytes: retention.live_bytes(),
        garbage_bytes: retention.garbage_bytes,
        object: ranking.subject,
    };
    let nodes = ranking.nodes;
    let listing = Listing::indexed(ranking.summary, nodes.len(), move |index| Holder {
        summed: summed.contains(&nodes[index]),
        ..describe(&heap, &retention, nodes[index])
    });
    Ok(listing.with_facts(facts))
}

/// Ranks the top level of the dominator tree.
fn rank_top(retention: &Retention) -> Ranking {
    Ranking {
        summary: format!(
            "Roots reach {}; {} more is garbage.",
            size(retention.live_bytes()),
            size(retention.garbage_bytes)
        ),
        nodes: retention.children(ROOTS),
        subject: None,
    }
}

/// Ranks the level of the dominator tree below one object.
fn rank_below(heap: &Heap, retention: &Retention, object: ObjectAddress) -> Ranking {
    let node = retention.graph.numbering.node_at(object);
    let Some(node) = node.filter(|&node| retention.is_live(node)) else {
        return Ranking {
            summary: format!("No root reaches {object}, so it retains nothing."),
            nodes: Vec::new(),
            subject: None,
        };
    };
    let holder = describe(heap, retention, node);
    Ranking {
        summary: format!(
            "The {} at {object} retains {} in {}, through these.",
            holder.type_name,
            size(holder.retained_bytes),
            count(holder.retained_objects as usize, "object")
        ),
        nodes: retention.children(node),
        subject: Some(holder),
    }
}

/// Ranks the live objects of a type.
fn rank_instances(heap: &Heap, retention: &Retention, typed: &str) -> Result<Ranking> {
    let wanted = find_type(heap, typed)?;
    let is_wanted_type = wanted.flags_by_shape(heap.walker()?);
    let graph = &*retention.graph;
    let nodes = retention.largest_first(|node| is_wanted_type[graph.type_index(node)]);
    let instances = count(nodes.len(), "instance");
    Ok(Ranking {
        summary: format!("Roots reach {instances} of {}.", wanted.name),
        nodes,
        subject: None,
    })
}

fn describe(heap: &Heap, retention: &Retention, node: NodeId) -> Holder {
    let graph = &retention.graph;
    let object = graph.numbering.address(node);
    let mut holder = Holder {
        address: Address(object),
        type_name: heap.type_name_of(object),
        retained_bytes: retention.retained_bytes[node as usize],
        retained_objects: retention.retained_objects[node as usize],
        dominator: None,
        root: None,
        summed: false,
    };
    match retention.dominator[node as usize] {
        ROOTS => holder.root = graph.root_of(node).map(|root| root.describe(heap)),
        dominator => holder.dominator = Some(Address(graph.numbering.address(dominator))),
    }
    holder
}
