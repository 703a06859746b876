//! Each object's retained size: its own size, and that of all the objects that it alone keeps alive.

use std::cmp::Reverse;
use std::rc::Rc;

use anyhow::Result;

use super::dominators::dominators;
use super::edges::{NodeId, ROOTS, zeros};
use super::memory_budget::{GraphUse, ensure_available};
use super::narrow::with_room;
use super::numbering::Numbering;
use super::object_graph::Graph;
use crate::runtime::heap::access::Heap;
use crate::runtime::heap::walk::Walker;
use crate::support::sync::beside;

/// Stands for the dominator of an object that no root reaches.
const UNREACHED: NodeId = NodeId::MAX;

/// The dominator tree, with the totals under each node. Each array has an entry for every node.
pub struct Retention {
    pub(super) graph: Rc<Graph>,
    pub(super) dominator: Vec<NodeId>,
    pub(super) retained_bytes: Vec<u64>,
    pub(super) retained_objects: Vec<u32>,
    pub(super) garbage_bytes: u64,
}

impl Retention {
    pub fn compute(heap: &Heap, graph: Rc<Graph>) -> Result<Self> {
        let size = graph.size();
        ensure_available(size.working_bytes(GraphUse::Dominators))?;
        let walker = heap.walker()?;
        let numbering = &graph.numbering;
        let (sizes, tree) = beside(
            || sizes_by_walk(walker, numbering, size.nodes),
            || dominators(&graph.edges),
        );
        let mut retained_bytes = sizes?;
        let mut retained_objects = zeros::<u32>(size.nodes);
        let mut dominator = with_room(size.nodes);
        dominator.resize(size.nodes, UNREACHED);
        let heap_bytes: u64 = retained_bytes.iter().sum();

        // In this order, a node's totals are complete before they are added to its dominator's.
        let objects = tree.order.iter().zip(&tree.of_position).skip(1);
        for (&node, &dominator_position) in objects.rev() {
            let node = node as usize;
            let above = tree.order[dominator_position as usize];
            dominator[node] = above;
            retained_objects[node] += 1;
            retained_objects[above as usize] += retained_objects[node];
            retained_bytes[above as usize] += retained_bytes[node];
        }
        Ok(Self {
            graph,
            garbage_bytes: heap_bytes - retained_bytes[ROOTS as usize],
            dominator,
            retained_bytes,
            retained_objects,
        })
    }

    /// The size of all the objects that the roots reach.
    pub(super) fn live_bytes(&self) -> u64 {
        self.retained_bytes[ROOTS as usize]
    }

    pub(super) fn is_live(&self, node: NodeId) -> bool {
        self.dominator[node as usize] != UNREACHED
    }

    /// The live objects that are wanted, those that retain the most first.
    pub(super) fn largest_first(&self, is_wanted: impl Fn(NodeId) -> bool) -> Vec<NodeId> {
        let mut nodes: Vec<_> = (ROOTS + 1..self.dominator.len() as NodeId)
            .filter(|&node| self.is_live(node) && is_wanted(node))
            .collect();
        nodes.sort_by_key(|&node| Reverse(self.retained_bytes[node as usize]));
        nodes
    }

    /// The nodes directly below a node in the dominator tree, those that retain the most first.
    pub(super) fn children(&self, parent: NodeId) -> Vec<NodeId> {
        self.largest_first(|node| self.dominator[node as usize] == parent)
    }
}

/// Walks the heap again for the size of each node, which the graph does not keep.
pub(super) fn object_sizes(heap: &Heap, graph: &Graph) -> Result<Vec<u64>> {
    sizes_by_walk(heap.walker()?, &graph.numbering, graph.edges.node_count())
}

fn sizes_by_walk(walker: &Walker, numbering: &Numbering, node_count: usize) -> Result<Vec<u64>> {
    let mut sizes = zeros(node_count);
    let mut unassigned = &mut sizes[..];
    let mut jobs = Vec::new();
    for region in walker.layout.regions.iter().rev() {
        let first_node = numbering.first_node_from(region.objects.start) as usize;
        let region_sizes = unassigned.split_off_mut(first_node..).unwrap_or_default();
        jobs.push((region, region_sizes));
    }
    walker.run_jobs(jobs, |(): &mut (), cursor, (region, region_sizes)| {
        let mut slots = region_sizes.iter_mut();
        cursor.walk(region, |object| {
            if object.shape.table == walker.free_table {
                return;
            }
            if let Some(slot) = slots.next() {
                *slot = object.size;
            }
        });
    })?;
    Ok(sizes)
}
