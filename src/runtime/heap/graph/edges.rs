//! A directed graph in two flat arrays, which is known as compressed sparse row form.

use crate::runtime::clr::in_huge_pages;

/// The number of an object. The objects are numbered from 1, in the order of their addresses.
pub type NodeId = u32;

/// The node that stands for all roots together. An edge to it changes no answer, and so also serves as no edge.
pub const ROOTS: NodeId = 0;

/// Makes an array that may have an entry for every object or reference.
pub fn zeros(len: usize) -> Vec<u32> {
    in_huge_pages(vec![0; len])
}

pub struct Edges {
    /// For each node, where its edges start in `targets`. One more entry ends the edges of the last node.
    pub first: Vec<u32>,
    pub targets: Vec<NodeId>,
}

impl Edges {
    pub fn node_count(&self) -> usize {
        self.first.len() - 1
    }

    /// The nodes to which a node has an edge.
    #[inline]
    pub fn from(&self, node: NodeId) -> &[NodeId] {
        let start = self.first[node as usize] as usize;
        let end = self.first[node as usize + 1] as usize;
        &self.targets[start..end]
    }
}
