//! Finds each node's immediate dominator: the nearest node that every path from the roots to it goes through.
//!
//! This is Semi-NCA (Georgiadis, 2005), with no recursion. Its last step climbs by jump pointers, since a
//! list whose items are also in an array would otherwise cost the square of its length.
//!
//! After the depth-first search, a node is known by its *position* in that search's preorder.

use super::edges::{Edges, NodeId, ROOTS, zeros};
use super::narrow::with_room;
use crate::runtime::clr::prefetch;

/// How many edges ahead the entries that they lead to are prefetched.
const PREFETCH_DISTANCE: usize = 32;
/// When the search returns to a node, it prefetches for the node that is this many further up.
const PREFETCHED_VISITS: usize = 8;
/// It does so for at most this many of that node's edges.
const PREFETCHED_TARGETS: usize = 4;
/// How many entries of the forest share a line of the processor's cache.
const ENTRIES_PER_LINE: usize = 8;

pub struct Dominators {
    /// The nodes that can be reached, by position. A node comes before all that it dominates.
    pub order: Vec<NodeId>,
    /// For each position, the position of the immediate dominator.
    pub of_position: Vec<u32>,
}

pub fn dominators(edges: &Edges) -> Dominators {
    let mut positions = zeros(edges.node_count() + 1);
    let SearchTree {
        order,
        parent,
        other_edges,
    } = depth_first_search(edges, &mut positions);
    let mut semidominator = with_room(parent.len());
    semidominator.extend_from_slice(&parent);
    let backward_edges = apply_forward_edges(other_edges, &mut semidominator);
    let predecessors = LaterPredecessors::of(backward_edges, positions);

    let mut forest = Forest::new(&parent, &semidominator);
    for node in (1..order.len()).rev() {
        let own = predecessors.first[node] as usize..predecessors.first[node + 1] as usize;
        for index in own.rev() {
            let ahead = |distance| predecessors.sources[index.saturating_sub(distance)];
            forest.prefetch(ahead(PREFETCH_DISTANCE));
            forest.prefetch_ancestor(ahead(PREFETCH_DISTANCE / 2));
            let least = forest.least_above(predecessors.sources[index], node as u32);
            semidominator[node] = semidominator[node].min(least);
            forest.entries[node].least = semidominator[node];
        }
    }
    drop(predecessors);

    Dominators {
        order,
        of_position: immediate_dominators(parent, &semidominator, forest),
    }
}

/// The spanning tree of a depth-first search from the roots. Each array but the last is indexed by position.
struct SearchTree {
    order: Vec<NodeId>,
    parent: Vec<u32>,
    /// The edges that are not the tree's.
    other_edges: Vec<Edge>,
}

/// An edge between two positions.
#[derive(Clone, Copy)]
struct Edge {
    source: u32,
    target: u32,
}

/// A node that the search has entered, with the indexes of the edges that it has not tried yet.
struct Visit {
    position: u32,
    untried: std::ops::Range<u32>,
}

impl Visit {
    #[inline]
    fn new(edges: &Edges, node: NodeId, position: usize) -> Self {
        let all = edges.range_of(node);
        Self {
            position: position as u32,
            untried: all.start as u32..all.end as u32,
        }
    }

    #[inline]
    fn prefetch_targets(&self, edges: &Edges, positions: &[u32]) {
        for edge in self.untried.clone().take(PREFETCHED_TARGETS) {
            prefetch(&positions[edges.targets[edge as usize] as usize]);
        }
    }
}

/// `positions` has a zero for each node, and gets the position of each that is reached.
fn depth_first_search(edges: &Edges, positions: &mut [u32]) -> SearchTree {
    let mut tree = SearchTree {
        order: with_room(edges.node_count()),
        parent: with_room(edges.node_count()),
        other_edges: with_room(edges.targets.len()),
    };
    tree.add(ROOTS, 0);
    let mut unfinished = Vec::<Visit>::new();
    let mut current = Visit::new(edges, ROOTS, 0);
    loop {
        let Some(edge) = current.untried.next() else {
            match unfinished.pop() {
                Some(earlier) => current = earlier,
                None => return tree,
            }
            if let Some(position) = unfinished.len().checked_sub(PREFETCHED_VISITS) {
                unfinished[position].prefetch_targets(edges, positions);
            }
            continue;
        };
        // Objects that follow each other in the search mostly do so in memory, and so do their edges.
        if let Some(&ahead) = edges.targets.get(edge as usize + PREFETCH_DISTANCE) {
            prefetch(&positions[ahead as usize]);
        }
        let node = edges.targets[edge as usize];
        let source = current.position;
        match positions[node as usize] {
            0 if node == ROOTS => {}
            0 => {
                let child = Visit::new(edges, node, tree.order.len());
                positions[node as usize] = child.position;
                tree.add(node, source);
                let left = std::mem::replace(&mut current, child);
                if !left.untried.is_empty() {
                    unfinished.push(left);
                }
            }
            target => tree.other_edges.push(Edge { source, target }),
        }
    }
}

impl SearchTree {
    #[inline]
    fn add(&mut self, node: NodeId, parent: u32) {
        self.order.push(node);
        self.parent.push(parent);
    }
}

/// An edge from an earlier position only lowers its target's semidominator, which is done here. The others are returned.
fn apply_forward_edges(mut edges: Vec<Edge>, semidominator: &mut [u32]) -> Vec<Edge> {
    let mut backward_count = 0;
    for index in 0..edges.len() {
        prefetch_target(semidominator, edges.get(index + PREFETCH_DISTANCE));
        let edge = edges[index];
        // A later source is never less than the parent, so this needs no branch.
        let earliest = &mut semidominator[edge.target as usize];
        *earliest = edge.source.min(*earliest);
        edges[backward_count] = edge;
        backward_count += usize::from(edge.source > edge.target);
    }
    edges.truncate(backward_count);
    edges
}

/// For each position, the later positions that have an edge to it.
struct LaterPredecessors {
    /// Where each position's predecessors start in `sources`. One more entry ends those of the last position.
    first: Vec<u32>,
    sources: Vec<u32>,
}

impl LaterPredecessors {
    /// Sorts the edges by their targets. `spent` is an array with an entry for each position and one more.
    fn of(backward_edges: Vec<Edge>, spent: Vec<u32>) -> Self {
        let mut first = spent;
        first.fill(0);
        for (index, edge) in backward_edges.iter().enumerate() {
            prefetch_target(&first, backward_edges.get(index + PREFETCH_DISTANCE));
            first[edge.target as usize] += 1;
        }
        // Each count becomes the end of its position's edges, and moves to their start as they are filled in.
        let mut total = 0;
        for entry in &mut first {
            total += *entry;
            *entry = total;
        }
        let mut sources = zeros(backward_edges.len());
        for (index, edge) in backward_edges.iter().enumerate() {
            prefetch_target(&first, backward_edges.get(index + PREFETCH_DISTANCE));
            if let Some(sooner) = backward_edges.get(index + PREFETCH_DISTANCE / 2) {
                prefetch(&sources[first[sooner.target as usize] as usize - 1]);
            }
            let start = &mut first[edge.target as usize];
            *start -= 1;
            sources[*start as usize] = edge.source;
        }
        Self { first, sources }
    }
}

/// Prefetches the entry of an edge's target.
#[inline]
fn prefetch_target(by_position: &[u32], edge: Option<&Edge>) {
    if let Some(edge) = edge {
        prefetch(&by_position[edge.target as usize]);
    }
}

/// The part of the search tree whose semidominators are known, with compressed paths.
struct Forest {
    /// These are indexed by position.
    entries: Vec<ForestEntry>,
    /// A buffer for the path that is being compressed.
    path: Vec<usize>,
}

#[derive(Clone, Copy)]
struct ForestEntry {
    /// An ancestor in the search tree.
    ancestor: u32,
    /// The least semidominator on the path up to that ancestor, not counting the ancestor's.
    least: u32,
}

impl Forest {
    fn new(parent: &[u32], semidominator: &[u32]) -> Self {
        let mut entries = with_room(parent.len());
        let pairs = parent.iter().zip(semidominator);
        entries.extend(pairs.map(|(&ancestor, &least)| ForestEntry { ancestor, least }));
        Self {
            entries,
            path: Vec::new(),
        }
    }

    /// Prefetches a position's entry, and those just before it, where its nearest ancestors mostly are.
    #[inline]
    fn prefetch(&self, position: u32) {
        let position = position as usize;
        prefetch(&self.entries[position]);
        prefetch(&self.entries[position.saturating_sub(ENTRIES_PER_LINE)]);
        prefetch(&self.entries[position.saturating_sub(2 * ENTRIES_PER_LINE)]);
    }

    /// Prefetches the entry to which a compressed path leads. The position's own entry should be in the cache by now.
    #[inline]
    fn prefetch_ancestor(&self, position: u32) {
        let ancestor = self.entries[position as usize].ancestor;
        prefetch(&self.entries[ancestor as usize]);
    }

    /// The least semidominator among `start` and those of its ancestors that come after `limit`.
    #[inline]
    fn least_above(&mut self, start: u32, limit: u32) -> u32 {
        let Self { entries, path } = self;
        let mut top = start as usize;
        while entries[top].ancestor > limit {
            path.push(top);
            top = entries[top].ancestor as usize;
        }
        let mut above = entries[top];
        while let Some(below) = path.pop() {
            above.least = above.least.min(entries[below].least);
            entries[below] = above;
        }
        above.least
    }
}

/// A position's place in the dominator tree.
struct TreeEntry {
    /// A dominator that is further up than the immediate one.
    jump: u32,
    depth: u32,
}

/// Finds, for each position in turn, the nearest common ancestor of its parent and its semidominator in the
/// dominator tree so far. That ancestor is its immediate dominator.
fn immediate_dominators(parent: Vec<u32>, semidominator: &[u32], spent: Forest) -> Vec<u32> {
    // The arrays are reused to save memory. Each entry is overwritten at its turn, and entry 0 is 0 in both.
    let mut dominator = parent;
    let reuse = |entry: ForestEntry| TreeEntry {
        jump: entry.ancestor,
        depth: entry.least,
    };
    let mut tree: Vec<_> = spent.entries.into_iter().map(reuse).collect();
    for node in 1..dominator.len() {
        let limit = semidominator[node];
        let mut above = dominator[node];
        while above > limit {
            above = if tree[above as usize].jump > limit {
                tree[above as usize].jump
            } else {
                dominator[above as usize]
            };
        }
        // Two jumps of the same length are joined into one, so that any climb takes logarithmic time.
        let start = &tree[above as usize];
        let after_one_jump = &tree[start.jump as usize];
        let first_length = start.depth - after_one_jump.depth;
        let second_length = after_one_jump.depth - tree[after_one_jump.jump as usize].depth;
        dominator[node] = above;
        tree[node] = TreeEntry {
            jump: if first_length == second_length {
                after_one_jump.jump
            } else {
                above
            },
            depth: start.depth + 1,
        };
    }
    dominator
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_graph(random: &mut fastrand::Rng) -> Edges {
        let node_count = random.u32(1..40);
        let max_degree = random.usize(2..5);
        let mut lists = Vec::<Vec<NodeId>>::new();
        for _ in 0..node_count {
            let degree = random.usize(0..=max_degree);
            lists.push((0..degree).map(|_| random.u32(0..node_count)).collect());
        }
        Edges::of_lists(&lists)
    }

    /// For each node, whether the roots reach it when one node is removed.
    fn reached_without(edges: &Edges, removed: Option<NodeId>) -> Vec<bool> {
        let mut reached = vec![false; edges.node_count()];
        let mut open = vec![ROOTS];
        while let Some(node) = open.pop() {
            if Some(node) != removed && !reached[node as usize] {
                reached[node as usize] = true;
                open.extend(edges.from(node));
            }
        }
        reached
    }

    /// Whether the position `upper` is `lower`, or is above it in the dominator tree.
    fn dominates(tree: &Dominators, upper: usize, mut lower: usize) -> bool {
        while lower > upper {
            lower = tree.of_position[lower] as usize;
        }
        lower == upper
    }

    #[test]
    fn a_node_dominates_what_is_lost_without_it() {
        let mut random = fastrand::Rng::with_seed(9);
        for _ in 0..2000 {
            let edges = random_graph(&mut random);
            let tree = dominators(&edges);
            let reached = reached_without(&edges, None);
            let reached_count = reached.iter().filter(|&&is_reached| is_reached).count();
            assert_eq!(tree.order.len(), reached_count);
            for (upper, &removed) in tree.order.iter().enumerate() {
                let still_reached = reached_without(&edges, Some(removed));
                for (lower, &node) in tree.order.iter().enumerate() {
                    assert_eq!(
                        dominates(&tree, upper, lower),
                        !still_reached[node as usize]
                    );
                }
            }
        }
    }

    #[test]
    fn a_long_list_whose_items_are_also_in_an_array_ends() {
        const LEN: NodeId = 200_000;
        // The nodes up to `LEN` are the links of a ring, and the rest are their items.
        let first_link_and_all_items = [1].into_iter().chain(LEN + 1..=2 * LEN).collect();
        let mut lists: Vec<Vec<NodeId>> = vec![first_link_and_all_items];
        lists.extend((1..=LEN).map(|link| vec![link % LEN + 1, LEN + link]));
        lists.extend((0..LEN).map(|_| Vec::new()));
        let tree = dominators(&Edges::of_lists(&lists));
        let under_roots = tree.of_position.iter().filter(|&&above| above == 0);
        assert_eq!(under_roots.count() as NodeId, 2 + LEN);
    }
}
