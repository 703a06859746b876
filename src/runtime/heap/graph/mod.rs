//! The heap as a graph: what keeps an object alive, and what it keeps alive.

mod build;
mod dominators;
mod holders;
mod numbering;
mod paths;
mod retained;
mod roots;
mod statics;

use std::cell::OnceCell;

use anyhow::Result;

use super::{Heap, once};
use crate::runtime::clr::in_huge_pages;
use numbering::Numbering;
pub use paths::path;
pub use retained::retained;
use roots::Root;

/// An object's number. They follow the addresses from 1, and 0 stands for all roots together.
type Node = u32;

fn zeros(len: usize) -> Vec<u32> {
    in_huge_pages(vec![0; len])
}

/// Each node's edges lie together, from its entry of `first` to the next node's.
struct Edges {
    first: Vec<u32>,
    targets: Vec<Node>,
}

impl Edges {
    fn nodes(&self) -> usize {
        self.first.len() - 1
    }

    #[inline]
    fn from(&self, node: Node) -> &[Node] {
        &self.targets[self.first[node as usize] as usize..self.first[node as usize + 1] as usize]
    }
}

pub struct Graph {
    numbering: Numbering,
    edges: Edges,
    /// By node, the index of its shape.
    types: Vec<u32>,
    /// In the order of node 0's edges.
    roots: Vec<Root>,
    retention: OnceCell<retained::Retention>,
}

impl Graph {
    fn of(heap: &Heap, needs_dominators: bool) -> Result<&Self> {
        once(&heap.graph, || build::build(heap, needs_dominators))
    }

    /// Those that hold this very node, the most telling first.
    fn roots_of(&self, node: Node) -> impl Iterator<Item = &Root> {
        self.roots
            .iter()
            .zip(self.edges.from(0))
            .filter(move |(_, held)| **held == node)
            .map(|(root, _)| root)
    }
}
