//! Lists the shortest path from a root to an object, and the paths that keep all the instances of a type alive.

use anyhow::Result;

use super::edges::NodeId;
use super::holders::with_holders;
use super::memory_budget::GraphUse;
use super::object_graph::Graph;
use super::path_groups::Groups;
use super::path_tree::Goals;
use super::search::Search;
use crate::runtime::clr::ObjectAddress;
use crate::runtime::heap::access::Heap;
use crate::runtime::heap::analyses::Analyses;
use crate::runtime::heap::listing::Listing;
use crate::runtime::heap::model::{
    Address, Goal, HeldInstances, PathFacts, PathGroup, PathStep, RootInfo, RootPathQuestion,
};
use crate::runtime::heap::type_search::find_type;
use crate::runtime::model::fitting;
use crate::support::text::{count, grouped, size};

/// The longest pattern of types whose repetition is folded.
const MAX_PERIOD: usize = 4;
/// A pattern is folded if it goes on for more than this many periods.
const MIN_REPEATS: usize = 4;
/// Of a path that is still long after folding, this many steps are shown at each end.
const END_STEPS: usize = 20;
/// The most groups that are described, since naming a root is costly.
const MAX_GROUPS: usize = 20;

pub fn root_path(
    analyses: &Analyses,
    question: &RootPathQuestion,
) -> Result<Listing<PathStep, PathFacts>> {
    let heap = &analyses.heap;
    if let Goal::Object(Address(object)) = question.goal {
        heap.require_object(object)?;
    }
    let graph = analyses.graph(GraphUse::Search)?;
    match &question.goal {
        Goal::Object(Address(object)) => path_to_object(heap, graph, *object),
        Goal::Type(typed) => paths_to_type(heap, graph, typed, question.group_bytes),
    }
}

fn path_to_object(
    heap: &Heap,
    graph: &Graph,
    object: ObjectAddress,
) -> Result<Listing<PathStep, PathFacts>> {
    let goal_node = graph.numbering.node_at(object);
    let mut is_goal_type = vec![false; heap.walker()?.shapes().len()];
    if let Some(node) = goal_node {
        is_goal_type[graph.type_index(node)] = true;
    }
    let may_lead_to_goal = with_holders(&graph.edges, &graph.types, is_goal_type);
    let is_goal = |node, _| Some(node) == goal_node;
    let path = Search::new(&graph.types, &may_lead_to_goal, is_goal).shortest_path(&graph.edges);

    let facts = facts_of(heap, graph, &path);
    let summary = match &facts.root {
        Some(root) => held_summary(heap, graph, root, &path),
        None => garbage_summary(&format!("the {} at {object}", heap.type_name_of(object))),
    };
    Ok(Listing::of(summary, describe_steps(heap, graph, &path)).with_facts(facts))
}

/// Lists the path to the instance that is nearest to a root. The facts have the groups of all instances.
fn paths_to_type(
    heap: &Heap,
    graph: &Graph,
    typed: &str,
    group_bytes: usize,
) -> Result<Listing<PathStep, PathFacts>> {
    let wanted = find_type(heap, typed)?;
    let is_goal_type = wanted.flags_by_shape(heap.walker()?);
    let types = &graph.types;
    let goals = Goals {
        types,
        may_lead_to_goal: &with_holders(&graph.edges, types, is_goal_type.clone()),
        is_goal_type: &is_goal_type,
    };
    let is_goal = |_, type_index: usize| is_goal_type[type_index];
    let search = Search::new(types, goals.may_lead_to_goal, is_goal);
    let instance_count = search.goal_count();
    let nearest = search.shortest_path(&graph.edges);
    let groups = Groups::find(heap, graph, &goals, instance_count, &nearest)?;

    let described = groups.all.iter().take(MAX_GROUPS).map(|group| {
        let (root, path) = groups.example(group);
        PathGroup {
            count: group.count,
            bytes: group.bytes,
            root: graph.roots[root].describe(heap),
            path: describe_steps(heap, graph, &path),
        }
    });
    let live_count = groups.all.iter().map(|group| group.count).sum();
    let instances = HeldInstances {
        live_count,
        live_bytes: groups.all.iter().map(|group| group.bytes).sum(),
        garbage_count: groups.instance_count - live_count,
        group_count: groups.all.len(),
    };
    let shown = fitting(described, group_bytes);
    let summary = match (shown.first(), groups.all.first()) {
        (Some(only), Some(group)) if groups.instance_count == 1 => {
            held_summary(heap, graph, &only.root, &groups.example(group).1)
        }
        (Some(largest), _) => groups_summary(&wanted.name, &instances, largest),
        (None, _) => garbage_summary(&format!("any {}", wanted.name)),
    };
    let facts = PathFacts {
        instances: Some(instances),
        groups: shown,
        ..facts_of(heap, graph, &nearest)
    };
    Ok(Listing::of(summary, describe_steps(heap, graph, &nearest)).with_facts(facts))
}

/// The facts of one path, which is empty if no root reaches its goal.
fn facts_of(heap: &Heap, graph: &Graph, path: &[NodeId]) -> PathFacts {
    let root = path.first().and_then(|&first| graph.root_of(first));
    PathFacts {
        length: path.len(),
        root: root.map(|root| root.describe(heap)),
        instances: None,
        groups: Vec::new(),
    }
}

fn garbage_summary(goal: &str) -> String {
    format!(
        "No root reaches {goal}: it is garbage, or only weakly held, and a collection will free it."
    )
}

fn held_summary(heap: &Heap, graph: &Graph, root: &RootInfo, path: &[NodeId]) -> String {
    let holder_count = path.len() - 1;
    let end = graph.numbering.address(path[holder_count]);
    let distance = match holder_count {
        0 => "directly".to_owned(),
        1 => "through 1 object".to_owned(),
        _ => format!("through {} objects", grouped(holder_count as u64)),
    };
    let type_name = heap.type_name_of(end);
    format!("The {type_name} at {end} is held by the {root}, {distance}.")
}

fn groups_summary(type_name: &str, instances: &HeldInstances, largest: &PathGroup) -> String {
    let total = instances.live_count + instances.garbage_count;
    let mut summary = format!(
        "Roots reach {} of the {} instances of {type_name}, which take {}, by {}.",
        grouped(instances.live_count),
        grouped(total),
        size(instances.live_bytes),
        count(instances.group_count, "path")
    );
    let share = if instances.group_count == 1 {
        "All of those".to_owned()
    } else {
        grouped(largest.count)
    };
    let verb = if largest.count == 1 && instances.group_count > 1 {
        "is"
    } else {
        "are"
    };
    summary += &format!(" {share} {verb} held by the {}.", largest.root);
    summary
}

/// Describes those objects of a path that are left after folding.
fn describe_steps(heap: &Heap, graph: &Graph, path: &[NodeId]) -> Vec<PathStep> {
    let address_at = |position: usize| graph.numbering.address(path[position]);
    let types: Vec<_> = path
        .iter()
        .map(|&node| graph.type_index(node) as u32)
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
