//! The graph of all objects and the references among them.

use super::edges::{Edges, NodeId, ROOTS};
use super::numbering::Numbering;
use super::roots::Root;

pub struct Graph {
    pub(super) numbering: Numbering,
    pub(super) edges: Edges,
    /// For each node, the index of its type's shape.
    pub(super) types: Vec<u32>,
    /// The root behind each edge from [`ROOTS`], in the order of those edges.
    pub(super) roots: Vec<Root>,
}

impl Graph {
    /// The index of the shape of a node's type.
    #[inline]
    pub(super) fn type_index(&self, node: NodeId) -> usize {
        self.types[node as usize] as usize
    }

    /// Of the roots that hold a node directly, the root with the most helpful name.
    pub(super) fn root_of(&self, node: NodeId) -> Option<&Root> {
        let held_by_roots = self.edges.from(ROOTS);
        let position = held_by_roots.iter().position(|&held| held == node)?;
        self.roots.get(position)
    }
}
