//! The graph of all objects and the references among them.

use super::edges::{Edges, NodeId, ROOTS};
use super::memory_budget::GraphSize;
use super::narrow::NarrowArray;
use super::numbering::Numbering;
use super::roots::Root;

pub struct Graph {
    pub(super) numbering: Numbering,
    pub(super) edges: Edges,
    /// For each node, the index of its type's shape.
    pub(super) types: NarrowArray,
    /// The root behind each edge from [`ROOTS`], in the order of those edges.
    pub(super) roots: Vec<Root>,
}

impl Graph {
    /// The index of the shape of a node's type.
    #[inline]
    pub(super) fn type_index(&self, node: NodeId) -> usize {
        self.types.get(node as usize) as usize
    }

    pub(super) fn size(&self) -> GraphSize {
        GraphSize {
            nodes: self.edges.node_count(),
            edges: self.edges.targets.len(),
        }
    }

    /// Of the roots that hold a node directly, the root with the most helpful name.
    pub(super) fn root_of(&self, node: NodeId) -> Option<&Root> {
        self.roots.get(self.root_index(node)?)
    }

    /// The index of the root that [`Self::root_of`] gives.
    pub(super) fn root_index(&self, node: NodeId) -> Option<usize> {
        self.edges.from(ROOTS).iter().position(|&held| held == node)
    }
}
