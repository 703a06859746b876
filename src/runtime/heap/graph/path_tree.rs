//! A breadth-first search that finds a path to every goal, and not only to the nearest.

use super::edges::{Edges, NodeId};
use super::narrow::NarrowArray;

/// How a node of the tree was reached.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Parent {
    /// The root with this index holds it.
    Root(usize),
    /// The node at this position holds it.
    Node(usize),
}

/// Nodes in the order in which they were reached, so that each comes after its parent.
pub struct PathTree {
    pub nodes: Vec<NodeId>,
    /// For each node, its parent's position after the number of roots, or else its root's index.
    parents: Vec<u32>,
    root_count: usize,
    seen: Vec<u64>,
    /// The nodes before this position have had their edges followed.
    expanded: usize,
    goals_left: usize,
}

/// Which nodes a search is for.
pub struct Goals<'a> {
    pub types: &'a NarrowArray,
    pub is_goal_type: &'a [bool],
    /// For each type, whether its objects may be goals or hold any.
    pub may_lead_to_goal: &'a [bool],
}

impl PathTree {
    pub fn new(edges: &Edges, root_count: usize, goal_count: usize) -> Self {
        let mut seen = vec![0; edges.node_count().div_ceil(64)];
        // An edge to the node of all roots is no edge.
        seen[0] = 1;
        Self {
            nodes: Vec::new(),
            parents: Vec::new(),
            root_count,
            seen,
            expanded: 0,
            goals_left: goal_count,
        }
    }

    /// Whether a path to every goal has been found.
    pub fn is_complete(&self) -> bool {
        self.goals_left == 0
    }

    pub fn parent(&self, position: usize) -> Parent {
        let code = self.parents[position] as usize;
        match code.checked_sub(self.root_count) {
            Some(position) => Parent::Node(position),
            None => Parent::Root(code),
        }
    }

    /// Adds what these roots reach and no earlier root has. Each root is given by its index and its node.
    pub fn grow(
        &mut self,
        edges: &Edges,
        goals: &Goals<'_>,
        roots: impl Iterator<Item = (usize, NodeId)>,
    ) {
        for (index, node) in roots {
            self.visit(goals, node, index);
        }
        while self.expanded < self.nodes.len() && !self.is_complete() {
            for &next in edges.from(self.nodes[self.expanded]) {
                self.visit(goals, next, self.root_count + self.expanded);
            }
            self.expanded += 1;
        }
    }

    /// Adds the one path to the only goal, where another search has found it already.
    pub fn add_path(&mut self, root: usize, path: &[NodeId]) {
        let mut parent = root;
        for &node in path {
            self.parents.push(parent as u32);
            parent = self.root_count + self.nodes.len();
            self.nodes.push(node);
        }
    }

    #[inline]
    fn visit(&mut self, goals: &Goals<'_>, node: NodeId, parent: usize) {
        let word = &mut self.seen[node as usize / 64];
        let bit = 1 << (node % 64);
        if *word & bit != 0 {
            return;
        }
        *word |= bit;
        let type_index = goals.types.get(node as usize) as usize;
        if goals.may_lead_to_goal[type_index] {
            self.nodes.push(node);
            self.parents.push(parent as u32);
            self.goals_left -= usize::from(goals.is_goal_type[type_index]);
        }
    }

    /// The index of the root that the node at a position is reached from, and the nodes from there on.
    pub fn path_to(&self, mut position: usize) -> (usize, Vec<NodeId>) {
        let mut path = Vec::new();
        loop {
            path.push(self.nodes[position]);
            match self.parent(position) {
                Parent::Node(parent) => position = parent,
                Parent::Root(root) => {
                    path.reverse();
                    return (root, path);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn earlier_roots_win_even_by_a_longer_path() {
        // The roots hold 1 and 2. 1 holds 3, and 2 and 3 hold 4. 2 also holds 5. The goals are 4, 5 and 6.
        let edges = Edges::of_lists(&[&[1, 2][..], &[3], &[4, 5], &[4], &[], &[], &[]]);
        let goals = Goals {
            types: &[0, 0, 0, 0, 1, 1, 1][..].into(),
            is_goal_type: &[false, true],
            may_lead_to_goal: &[true, true],
        };
        let mut tree = PathTree::new(&edges, 2, 3);
        tree.grow(&edges, &goals, [(0, 1)].into_iter());
        tree.grow(&edges, &goals, [(1, 2)].into_iter());
        assert_eq!(tree.nodes, [1, 3, 4, 2, 5]);
        assert_eq!(tree.path_to(2), (0, vec![1, 3, 4]));
        assert_eq!(tree.path_to(4), (1, vec![2, 5]));
        assert!(!tree.is_complete());
    }
}
