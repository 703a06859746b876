//! Lists the shortest path from a root to an object.

use anyhow::Result;

use super::edges::NodeId;
use super::memory_budget::GraphUse;
use super::object_graph::Graph;
use super::search::shortest_path;
use crate::runtime::clr::ObjectAddress;
use crate::runtime::heap::access::Heap;
use crate::runtime::heap::analyses::Analyses;
use crate::runtime::heap::listing::Listing;
use crate::runtime::heap::model::{Address, Goal, PathFacts, PathStep, RootPathQuestion};
use crate::runtime::heap::type_search::find_type;
use crate::support::text::grouped;

/// The longest pattern of types whose repetition is folded.
const MAX_PERIOD: usize = 4;
/// A pattern is folded if it goes on for more than this many periods.
const MIN_REPEATS: usize = 4;
/// Of a path that is still long after folding, this many steps are shown at each end.
const END_STEPS: usize = 20;

/// The result of a search.
struct FoundPath {
    /// This is empty if no root reaches the goal.
    nodes: Vec<NodeId>,
    /// The goal in words.
    goal: String,
}

pub fn root_path(
    analyses: &Analyses,
    question: &RootPathQuestion,
) -> Result<Listing<PathStep, PathFacts>> {
    let heap = &analyses.heap;
    if let Goal::Object(Address(object)) = question.goal {
        heap.require_object(object)?;
    }
    let graph = analyses.graph(GraphUse::Search)?;
    let FoundPath { nodes, goal } = match &question.goal {
        Goal::Object(Address(object)) => path_to_object(heap, graph, *object)?,
        Goal::Type(typed) => path_to_type(heap, graph, typed)?,
    };
    let Some(root) = nodes.first().and_then(|&first| graph.root_of(first)) else {
        let summary = format!(
            "No root reaches {goal}: it is garbage, or only weakly held, and a collection will free it."
        );
        return Ok(Listing::of(summary, Vec::new()).with_facts(PathFacts {
            length: 0,
            root: None,
        }));
    };

    let root = root.describe(heap);
    let steps = describe_steps(heap, graph, &nodes);
    let holder_count = nodes.len() - 1;
    let end = graph.numbering.address(nodes[holder_count]);
    let distance = match holder_count {
        0 => "directly".to_owned(),
        1 => "through 1 object".to_owned(),
        _ => format!("through {} objects", grouped(holder_count as u64)),
    };
    let type_name = heap.type_name_of(end);
    let summary = format!("The {type_name} at {end} is held by the {root}, {distance}.");
    Ok(Listing::of(summary, steps).with_facts(PathFacts {
        length: nodes.len(),
        root: Some(root),
    }))
}

fn path_to_object(heap: &Heap, graph: &Graph, object: ObjectAddress) -> Result<FoundPath> {
    let goal_node = graph.numbering.node_at(object);
    let mut is_goal_type = vec![false; heap.walker()?.shapes().len()];
    if let Some(node) = goal_node {
        is_goal_type[graph.type_index(node)] = true;
    }
    let is_goal = |node| Some(node) == goal_node;
    Ok(FoundPath {
        nodes: shortest_path(&graph.edges, &graph.types, is_goal_type, is_goal),
        goal: format!("the {} at {object}", heap.type_name_of(object)),
    })
}

fn path_to_type(heap: &Heap, graph: &Graph, typed: &str) -> Result<FoundPath> {
    let wanted = find_type(heap, typed)?;
    let is_goal_type = wanted.flags_by_shape(heap.walker()?);
    let types = &graph.types;
    let is_goal = |node: NodeId| is_goal_type[types[node as usize] as usize];
    Ok(FoundPath {
        nodes: shortest_path(&graph.edges, types, is_goal_type.clone(), is_goal),
        goal: format!("any {}", wanted.name),
    })
}

/// Describes those objects of a path that are left after folding.
fn describe_steps(heap: &Heap, graph: &Graph, path: &[NodeId]) -> Vec<PathStep> {
    let address_at = |position: usize| graph.numbering.address(path[position]);
    let types: Vec<_> = path
        .iter()
        .map(|&node| graph.types[node as usize])
        .collect();
    let mut steps = Vec::new();
    let mut next_position = 0;
    for position in fold(&types) {
        let object = address_at(position);
        let holder = position.checked_sub(1).map(address_at);
        let skipped = position - next_position;
        steps.push(PathStep {
            address: Address(object),
            type_name: heap.type_name_of(object),
            field: holder.map(|holder| heap.link_name(holder, object)),
            skipped: (skipped > 0).then_some(skipped),
        });
        next_position = position + 1;
    }
    steps
}

/// A stretch of a path in which a pattern of types repeats.
struct Repetition {
    period: usize,
    len: usize,
}

/// Chooses the positions to show of a path with these types. Of a repetition, only the two ends are shown.
fn fold(types: &[u32]) -> Vec<usize> {
    let mut shown = Vec::new();
    let mut start = 0;
    while start < types.len() {
        if let Some(Repetition { period, len }) = leading_repetition(&types[start..]) {
            let end = start + len;
            shown.extend(start..=start + period);
            shown.extend(end - period..end);
            start = end;
        } else {
            shown.push(start);
            start += 1;
        }
    }
    if shown.len() > 3 * END_STEPS {
        shown.drain(END_STEPS..shown.len() - END_STEPS);
    }
    shown
}

/// The repetition with the shortest period that `types` starts with.
fn leading_repetition(types: &[u32]) -> Option<Repetition> {
    (1..=MAX_PERIOD).find_map(|period| {
        let shifted = types.get(period..)?;
        let repeated = shifted.iter().zip(types).take_while(|(a, b)| a == b);
        let len = period + repeated.count();
        (len > MIN_REPEATS * period).then_some(Repetition { period, len })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeats_fold_and_the_ends_stay() {
        assert_eq!(fold(&[1, 2, 2, 3]), [0, 1, 2, 3]);
        assert_eq!(
            fold(&[&[1][..], &[2; 100], &[3]].concat()),
            [0, 1, 2, 100, 101]
        );
        assert_eq!(
            fold(&[[1, 2].repeat(50), vec![3]].concat()),
            [0, 1, 2, 98, 99, 100]
        );
        let all_different: Vec<_> = (0..1000).collect();
        let both_ends: Vec<_> = (0..END_STEPS).chain(1000 - END_STEPS..1000).collect();
        assert_eq!(fold(&all_different), both_ends);
    }
}
