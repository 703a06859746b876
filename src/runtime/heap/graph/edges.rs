//! A directed graph in two flat arrays, which is known as compressed sparse row form.

use std::ops::Range;

use super::narrow::Offsets;
use crate::runtime::clr::in_huge_pages;

/// The number of an object. The objects are numbered from 1, in the order of their addresses.
pub type NodeId = u32;

/// The node that stands for all roots together. An edge to it changes no answer, and so also serves as no edge.
pub const ROOTS: NodeId = 0;

/// Makes an array that may have an entry for every object or reference.
pub fn zeros<T: Clone + Default>(len: usize) -> Vec<T> {
    in_huge_pages(vec![T::default(); len])
}

pub struct Edges {
    /// For each node, where its edges start in `targets`. One more entry ends the edges of the last node.
    pub first: Offsets,
    /// The edges of [`ROOTS`] come last, since they are known only when all objects are.
    pub targets: Vec<NodeId>,
}

impl Edges {
    pub fn node_count(&self) -> usize {
        self.first.len() - 1
    }

    /// The nodes to which a node has an edge.
    #[inline]
    pub fn from(&self, node: NodeId) -> &[NodeId] {
        &self.targets[self.range_of(node)]
    }

    /// Where a node's edges are in `targets`.
    #[inline(always)]
    pub fn range_of(&self, node: NodeId) -> Range<usize> {
        if node == ROOTS {
            return self.first.get(self.node_count())..self.targets.len();
        }
        self.first.get(node as usize)..self.first.get(node as usize + 1)
    }

    /// Makes a graph from each node's list of targets.
    #[cfg(test)]
    pub fn of_lists(lists: &[impl AsRef<[NodeId]>]) -> Self {
        let mut starts = vec![0, 0];
        let mut targets = Vec::new();
        for list in &lists[1..] {
            targets.extend(list.as_ref());
            starts.push(targets.len() as u32);
        }
        targets.extend(lists[0].as_ref());
        let mut first = Offsets::default();
        first.extend_from(0, &mut starts);
        Self { first, targets }
    }
}
