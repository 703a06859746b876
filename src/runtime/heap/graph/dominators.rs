//! Finds each node's immediate dominator: the nearest node that every path from the roots to it goes through.
//!
//! This is Semi-NCA (Georgiadis, 2005), with no recursion. Its last step climbs by jump pointers, since a
//! list whose items are also in an array would otherwise cost the square of its length.
//!
//! After the depth-first search, a node is known by its *position* in that search's preorder.

use super::edges::{Edges, NodeId, ROOTS, zeros};

pub struct Dominators {
    /// The nodes that can be reached, by position. A node comes before all that it dominates.
    pub order: Vec<NodeId>,
    /// For each position, the position of the immediate dominator.
    pub of_position: Vec<u32>,
}

pub fn dominators(edges: &Edges) -> Dominators {
    let SearchTree {
        order,
        position,
        parent,
    } = depth_first_search(edges);
    let mut semidominator = parent.clone();
    let later_predecessors = sort_edges(edges, &position, &mut semidominator);
    drop(position);

    let mut forest = Forest::new(&parent);
    for node in (1..order.len() as u32).rev() {
        for &predecessor in later_predecessors.from(node) {
            let least = forest.least_above(predecessor, node);
            semidominator[node as usize] = semidominator[node as usize].min(least);
        }
        forest.least[node as usize] = semidominator[node as usize];
    }
    drop(later_predecessors);

    Dominators {
        order,
        of_position: immediate_dominators(parent, &semidominator, forest),
    }
}

/// The spanning tree of a depth-first search from the roots.
struct SearchTree {
    /// The node at each position.
    order: Vec<NodeId>,
    /// The position of each node. It is 0 for a node that was not reached, as it is for the roots.
    position: Vec<u32>,
    /// For each position, the position of the parent.
    parent: Vec<u32>,
}

fn depth_first_search(edges: &Edges) -> SearchTree {
    let mut order = zeros(edges.node_count());
    let mut position = zeros(edges.node_count());
    let mut parent = zeros(edges.node_count());
    // For each position, how many of its edges have been tried. With `parent`, this replaces a stack.
    let mut tried_edges = zeros(edges.node_count());
    let mut current = 0;
    let mut reached_count = 1;
    loop {
        let untried = &edges.from(order[current])[tried_edges[current] as usize..];
        let is_unreached = |&node: &NodeId| node != ROOTS && position[node as usize] == 0;
        match untried.iter().position(is_unreached) {
            Some(index) => {
                let child = untried[index];
                tried_edges[current] += index as u32 + 1;
                order[reached_count] = child;
                position[child as usize] = reached_count as u32;
                parent[reached_count] = current as u32;
                current = reached_count;
                reached_count += 1;
            }
            None if current == 0 => break,
            None => current = parent[current] as usize,
        }
    }
    order.truncate(reached_count);
    parent.truncate(reached_count);
    SearchTree {
        order,
        position,
        parent,
    }
}

/// Sorts the edges into two kinds. An edge from an earlier position only lowers its target's semidominator,
/// which is done here. The others are returned in reverse: for each position, its predecessors that come later.
fn sort_edges(edges: &Edges, position: &[u32], semidominator: &mut [u32]) -> Edges {
    let mut first = zeros(semidominator.len() + 1);
    each_reached_edge(edges, position, |source, target| {
        if source as usize > target {
            first[target] += 1;
        } else {
            semidominator[target] = semidominator[target].min(source);
        }
    });
    // Each count becomes the end of its position's edges, and moves to their start as they are filled in.
    let mut total = 0;
    for entry in &mut first {
        total += *entry;
        *entry = total;
    }
    let mut targets = zeros(total as usize);
    each_reached_edge(edges, position, |source, target| {
        if source as usize > target {
            first[target] -= 1;
            targets[first[target] as usize] = source;
        }
    });
    Edges { first, targets }
}

/// Calls `found` with the positions of the source and the target of each edge that the roots reach.
fn each_reached_edge(edges: &Edges, position: &[u32], mut found: impl FnMut(u32, usize)) {
    for (node, &source) in position.iter().enumerate() {
        let node = node as NodeId;
        if node != ROOTS && source == 0 {
            continue;
        }
        for &target in edges.from(node) {
            if target != ROOTS {
                found(source, position[target as usize] as usize);
            }
        }
    }
}

/// The part of the search tree whose semidominators are known, with compressed paths.
struct Forest {
    /// For each position, an ancestor in the search tree.
    ancestor: Vec<u32>,
    /// For each position, the least semidominator on the path up to that ancestor, not counting the ancestor's.
    least: Vec<u32>,
    /// A buffer for the path that is being compressed.
    path: Vec<usize>,
}

impl Forest {
    fn new(parent: &[u32]) -> Self {
        Self {
            ancestor: parent.to_vec(),
            least: zeros(parent.len()),
            path: Vec::new(),
        }
    }

    /// The least semidominator among `start` and those of its ancestors that come after `limit`.
    #[inline]
    fn least_above(&mut self, start: u32, limit: u32) -> u32 {
        let Self {
            ancestor,
            least,
            path,
        } = self;
        let mut top = start as usize;
        while ancestor[top] > limit {
            path.push(top);
            top = ancestor[top] as usize;
        }
        while let Some(below) = path.pop() {
            let above = ancestor[below] as usize;
            least[below] = least[below].min(least[above]);
            ancestor[below] = ancestor[above];
        }
        least[start as usize]
    }
}

/// Finds, for each position in turn, the nearest common ancestor of its parent and its semidominator in the
/// dominator tree so far. That ancestor is its immediate dominator.
fn immediate_dominators(parent: Vec<u32>, semidominator: &[u32], spent: Forest) -> Vec<u32> {
    // The arrays are reused to save memory. Each entry is overwritten at its turn, and entry 0 is 0 in all.
    let mut dominator = parent;
    let mut jump = spent.ancestor;
    let mut depth = spent.least;
    for node in 1..dominator.len() {
        let limit = semidominator[node];
        let mut above = dominator[node];
        while above > limit {
            above = if jump[above as usize] > limit {
                jump[above as usize]
            } else {
                dominator[above as usize]
            };
        }
        // Two jumps of the same length are joined into one, so that any climb takes logarithmic time.
        let one_jump = jump[above as usize] as usize;
        let two_jumps = jump[one_jump];
        let first_length = depth[above as usize] - depth[one_jump];
        let second_length = depth[one_jump] - depth[two_jumps as usize];
        dominator[node] = above;
        depth[node] = depth[above as usize] + 1;
        jump[node] = if first_length == second_length {
            two_jumps
        } else {
            above
        };
    }
    dominator
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Makes a graph from each node's list of targets.
    fn graph(lists: &[Vec<NodeId>]) -> Edges {
        let mut first = vec![0];
        let mut targets = Vec::new();
        for list in lists {
            targets.extend(list);
            first.push(targets.len() as u32);
        }
        Edges { first, targets }
    }

    fn random_graph(random: &mut fastrand::Rng) -> Edges {
        let node_count = random.u32(1..40);
        let max_degree = random.usize(2..5);
        let mut lists = Vec::new();
        for _ in 0..node_count {
            let degree = random.usize(0..=max_degree);
            lists.push((0..degree).map(|_| random.u32(0..node_count)).collect());
        }
        graph(&lists)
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
        let mut lists = vec![first_link_and_all_items];
        lists.extend((1..=LEN).map(|link| vec![link % LEN + 1, LEN + link]));
        lists.extend((0..LEN).map(|_| Vec::new()));
        let tree = dominators(&graph(&lists));
        let under_roots = tree.of_position.iter().filter(|&&above| above == 0);
        assert_eq!(under_roots.count() as NodeId, 2 + LEN);
    }
}
