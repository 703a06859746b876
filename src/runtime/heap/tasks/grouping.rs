//! Condenses the await graph into a few trees, in which all the nodes that are in the same state are one group.
//!
//! Two nodes are in the same state if they are of one type, are suspended at one place, and await nodes that
//! are in the same states.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::await_graph::AwaitGraph;
use super::relation::NodeIndex;
use crate::runtime::clr::MethodTable;
use crate::runtime::heap::model::Call;

/// The number of a distinct state.
type StateId = u32;
/// Stands for the state of a node that the search has not reached.
const UNVISITED: StateId = StateId::MAX;
/// Stands for the state of a node that the search has entered and not yet left.
const IN_PROGRESS: StateId = StateId::MAX - 1;

pub struct AwaitTrees {
    /// The groups of each tree in preorder, from its outermost call inwards.
    pub groups: Vec<Group>,
    pub cycle_count: usize,
}

/// The nodes of one state at one place in a tree.
pub struct Group {
    pub members: Vec<NodeIndex>,
    pub depth: usize,
    /// Whether a cycle of awaits closes at the first member.
    pub closes_cycle: bool,
    /// The first member of the group that awaits this group.
    pub above: Option<NodeIndex>,
    /// The first member of each group that this group awaits.
    pub below: Vec<NodeIndex>,
}

impl AwaitTrees {
    pub fn of(graph: &AwaitGraph) -> Self {
        let states = NodeStates::of(graph);
        let new_group = |members: Vec<NodeIndex>, depth, above| Group {
            closes_cycle: states.cycle_closers.contains(&members[0]),
            members,
            depth,
            above,
            below: Vec::new(),
        };
        let is_outermost = |node: &NodeIndex| {
            !graph.awaiters.has_any(*node) || states.cycle_closers.contains(node)
        };
        let outermost = states.split(graph, graph.indexes().filter(is_outermost));
        let mut stack = Vec::new();
        for members in outermost.into_iter().rev() {
            stack.push(new_group(members, 0, None));
        }

        let mut groups = Vec::new();
        // A node that several trees await is expanded only in the first, so that no graph makes the trees explode.
        let mut is_expanded = vec![false; graph.nodes.len()];
        while let Some(mut group) = stack.pop() {
            let mut awaited = Vec::new();
            for &member in &group.members {
                if !is_expanded[member as usize] {
                    is_expanded[member as usize] = true;
                    awaited.extend(graph.awaited.of(member));
                }
            }
            let below = states.split(graph, awaited);
            group.below = below.iter().map(|members| members[0]).collect();
            for members in below.into_iter().rev() {
                stack.push(new_group(members, group.depth + 1, Some(group.members[0])));
            }
            groups.push(group);
        }
        Self {
            groups,
            cycle_count: states.cycle_closers.len(),
        }
    }
}

/// The state of every node.
struct NodeStates {
    of_node: Vec<StateId>,
    /// The nodes at which the search found a cycle to close.
    cycle_closers: HashSet<NodeIndex>,
}

/// What two nodes must have in common to be in the same state.
///
/// The status and the call are compared by address, which is faster. Equal ones are shared.
#[derive(PartialEq, Eq, Hash)]
struct StateKey {
    table: MethodTable,
    status: *const u8,
    call: Option<*const Call>,
    awaited_type: Option<MethodTable>,
    blocks_thread: bool,
    awaited_states: Vec<StateId>,
}

/// A step of the depth-first search.
enum Visit {
    Enter(NodeIndex),
    Leave(NodeIndex),
}

impl NodeStates {
    /// Searches depth-first, since a node's state depends on the states of the nodes that it awaits.
    fn of(graph: &AwaitGraph) -> Self {
        let mut states = Self {
            of_node: vec![UNVISITED; graph.nodes.len()],
            cycle_closers: HashSet::default(),
        };
        let mut ids = HashMap::default();
        let mut stack: Vec<_> = graph.indexes().rev().map(Visit::Enter).collect();
        while let Some(visit) = stack.pop() {
            match visit {
                Visit::Enter(node) => match states.of_node[node as usize] {
                    UNVISITED => {
                        states.of_node[node as usize] = IN_PROGRESS;
                        stack.push(Visit::Leave(node));
                        stack.extend(graph.awaited.of(node).map(Visit::Enter));
                    }
                    IN_PROGRESS => {
                        states.cycle_closers.insert(node);
                    }
                    _ => {}
                },
                Visit::Leave(node) => {
                    let next_id = ids.len() as StateId;
                    let id = *ids.entry(states.key(graph, node)).or_insert(next_id);
                    states.of_node[node as usize] = id;
                }
            }
        }
        states
    }

    fn key(&self, graph: &AwaitGraph, index: NodeIndex) -> StateKey {
        let node = graph.node(index);
        let awaited = graph.awaited.of(index);
        let mut awaited_states: Vec<_> =
            awaited.map(|inner| self.of_node[inner as usize]).collect();
        awaited_states.sort_unstable();
        awaited_states.dedup();
        StateKey {
            table: node.table,
            status: node.status.as_ptr(),
            call: node.call.as_ref().map(Rc::as_ptr),
            awaited_type: node.awaited_type,
            blocks_thread: graph.blocked_threads.has_any(index),
            awaited_states,
        }
    }

    /// Splits some nodes by their state, and leaves out repeated nodes.
    /// What hangs comes first, then the user's own code, and then the largest groups.
    fn split(
        &self,
        graph: &AwaitGraph,
        nodes: impl IntoIterator<Item = NodeIndex>,
    ) -> Vec<Vec<NodeIndex>> {
        let mut by_state = BTreeMap::<StateId, Vec<NodeIndex>>::new();
        let nodes = nodes.into_iter();
        let mut seen = HashSet::default();
        seen.reserve(nodes.size_hint().0);
        for node in nodes {
            let is_new = seen.insert(node);
            if is_new {
                let state = self.of_node[node as usize];
                by_state.entry(state).or_default().push(node);
            }
        }
        let mut groups: Vec<_> = by_state.into_values().collect();
        groups.sort_by_key(|members| {
            let first = members[0];
            let hangs = self.cycle_closers.contains(&first) || graph.blocked_threads.has_any(first);
            let call = graph.node(first).call.as_ref();
            let has_source = call.map(|call| call.line.is_some());
            Reverse((hangs, has_source, members.len()))
        });
        groups
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::clr::ObjectAddress;
    use crate::runtime::heap::tasks::await_graph::AwaitNode;
    use crate::runtime::heap::tasks::relation::Relation;

    /// Makes a graph with nodes of these types. In each pair, the first node awaits the second.
    fn graph(types: &[u64], awaits: &[(NodeIndex, NodeIndex)]) -> AwaitGraph {
        let mut graph = AwaitGraph::default();
        for (index, &table) in types.iter().enumerate() {
            graph.push(AwaitNode {
                address: ObjectAddress(index as u64),
                table: MethodTable(table),
                status: "WaitingForActivation",
                call: None,
                awaited_type: None,
                machine: None,
            });
        }
        let reversed = awaits.iter().map(|&(outer, inner)| (inner, outer));
        graph.awaiters = Relation::new(reversed.collect());
        graph.awaited = Relation::new(awaits.to_vec());
        graph
    }

    fn outline(trees: &AwaitTrees) -> Vec<(usize, &[NodeIndex])> {
        let groups = trees.groups.iter();
        groups
            .map(|group| (group.depth, &group.members[..]))
            .collect()
    }

    #[test]
    fn calls_are_grouped_only_if_they_await_the_same_states() {
        let graph = graph(&[1, 1, 1, 3, 2, 2], &[(0, 3), (1, 4), (2, 5)]);
        assert_eq!(
            outline(&AwaitTrees::of(&graph)),
            [(0, &[1, 2][..]), (1, &[4, 5]), (0, &[0]), (1, &[3])]
        );
    }

    #[test]
    fn a_cycle_comes_first_and_ends_where_it_closes() {
        let trees = AwaitTrees::of(&graph(&[1, 1, 2, 3], &[(2, 3), (3, 2)]));
        assert_eq!(trees.cycle_count, 1);
        assert_eq!(
            outline(&trees),
            [(0, &[2][..]), (1, &[3]), (2, &[2]), (0, &[0, 1])]
        );
    }
}
