//! The await graph as a few trees, in which all that are in the same state are one line.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::Result;

use foldhash::{HashMap, HashSet};

use super::awaits::{Awaits, Index};
use super::{Tasks, totals};
use crate::runtime::heap::model::{Address, AsyncNode};
use crate::runtime::heap::{Heap, Listing};
use crate::support::text::count;

const UNSEEN: u32 = u32::MAX;
const OPEN: u32 = u32::MAX - 1;

/// Nodes of one state, under one line of the tree.
struct Group {
    members: Vec<Index>,
    depth: usize,
    /// The first members of the group above and of the groups below.
    above: Option<Index>,
    below: Vec<Index>,
}

/// Two nodes are in the same state if they are at the same place and await the same states.
struct States {
    of_node: Vec<u32>,
    /// The nodes at which a cycle closes.
    cycles: HashSet<Index>,
}

impl States {
    fn of(graph: &Awaits) -> Self {
        let (mut of_node, mut cycles, mut numbers) = (
            vec![UNSEEN; graph.nodes.len()],
            HashSet::default(),
            HashMap::default(),
        );
        let mut stack: Vec<_> = (0..graph.nodes.len() as Index)
            .rev()
            .map(|node| (node, false))
            .collect();
        while let Some((index, is_leaving)) = stack.pop() {
            if is_leaving {
                let node = &graph.nodes[index as usize];
                let mut awaited: Vec<_> = graph
                    .awaited
                    .from(index)
                    .map(|inner| of_node[inner as usize])
                    .collect();
                awaited.sort_unstable();
                awaited.dedup();
                let is_blocked = graph.blocked.from(index).next().is_some();
                let state = (
                    node.table,
                    node.status.as_ptr(),
                    node.call.as_ref().map(Rc::as_ptr),
                    node.source,
                    is_blocked,
                    awaited,
                );
                let next = numbers.len() as u32;
                of_node[index as usize] = *numbers.entry(state).or_insert(next);
            } else if of_node[index as usize] == UNSEEN {
                of_node[index as usize] = OPEN;
                stack.push((index, true));
                stack.extend(graph.awaited.from(index).map(|inner| (inner, false)));
            } else if of_node[index as usize] == OPEN {
                cycles.insert(index);
            }
        }
        Self { of_node, cycles }
    }

    /// What hangs comes first, then the user's own code, then the largest groups.
    fn split(&self, graph: &Awaits, nodes: impl Iterator<Item = Index>) -> Vec<Vec<Index>> {
        let (mut groups, mut seen) = (BTreeMap::<u32, Vec<Index>>::new(), HashSet::default());
        nodes.filter(|&node| seen.insert(node)).for_each(|node| {
            groups
                .entry(self.of_node[node as usize])
                .or_default()
                .push(node)
        });
        let mut groups: Vec<_> = groups.into_values().collect();
        groups.sort_by_key(|members| {
            let (first, call) = (members[0], graph.nodes[members[0] as usize].call.as_ref());
            let hangs = self.cycles.contains(&first) || graph.blocked.from(first).next().is_some();
            Reverse((hangs, call.map(|call| call.line.is_some()), members.len()))
        });
        groups
    }
}

/// Each tree from its outermost call inwards.
fn trees(graph: &Awaits, states: &States) -> Vec<Group> {
    let is_outermost =
        |&node: &Index| graph.awaiting.from(node).next().is_none() || states.cycles.contains(&node);
    let roots = states.split(graph, (0..graph.nodes.len() as Index).filter(is_outermost));
    let mut stack: Vec<_> = roots
        .into_iter()
        .rev()
        .map(|members| (members, 0, None))
        .collect();
    let (mut groups, mut opened) = (Vec::new(), vec![false; graph.nodes.len()]);
    while let Some((members, depth, above)) = stack.pop() {
        // What several trees await is opened in the first, so that no graph makes the trees explode.
        let fresh = members
            .iter()
            .filter(|&&node| !std::mem::replace(&mut opened[node as usize], true));
        let below = states.split(graph, fresh.flat_map(|&node| graph.awaited.from(node)));
        let first = members[0];
        groups.push(Group {
            members,
            depth,
            above,
            below: below.iter().map(|members| members[0]).collect(),
        });
        stack.extend(
            below
                .into_iter()
                .rev()
                .map(|members| (members, depth + 1, Some(first))),
        );
    }
    groups
}

pub fn graph(heap: &Rc<Heap>) -> Result<Listing> {
    const LISTED: usize = 20;
    let tasks = Tasks::of(heap)?;
    let graph = tasks.awaits(heap).clone();
    let states = States::of(&graph);
    let groups = trees(&graph, &states);

    let blocked: HashSet<_> = (0..graph.nodes.len() as Index)
        .flat_map(|node| graph.blocked.from(node))
        .collect();
    let ((mut summary, facts), roots) = (
        totals(tasks),
        groups.iter().filter(|group| group.depth == 0).count(),
    );
    summary += &format!(
        " The pending ones form {}.",
        count(roots, "distinct await chain")
    );
    summary.extend((!blocked.is_empty()).then(|| {
        format!(
            " {} blocked on a Task (sync over async).",
            count(blocked.len(), "thread")
        )
    }));
    summary.extend((!states.cycles.is_empty()).then(|| {
        format!(
            " DEADLOCK: {} of awaits.",
            count(states.cycles.len(), "cycle")
        )
    }));

    let heap = heap.clone();
    let listing = Listing::indexed(summary, groups.len(), move |index| {
        let (group, address) = (&groups[index], |&node: &Index| {
            Address(graph.nodes[node as usize].address)
        });
        let own = graph.describe(&heap, &group.members);
        AsyncNode {
            count: Some(group.members.len()),
            depth: Some(group.depth),
            in_cycle: states.cycles.contains(&group.members[0]),
            continuation_address: group
                .above
                .as_ref()
                .map(address)
                .or(own.continuation_address),
            awaiting: if group.below.is_empty() {
                own.awaiting
            } else {
                group.below.iter().take(LISTED).map(address).collect()
            },
            ..own
        }
    });
    Ok(listing.with(facts))
}
