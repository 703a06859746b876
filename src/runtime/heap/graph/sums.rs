//! Adds up the many small holders of one kind, such as the objects in the finalizer queue, which a ranking would hide.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::edges::{NodeId, ROOTS};
use super::retention::Retention;
use crate::runtime::heap::access::Heap;
use crate::runtime::heap::model::HolderSum;

/// A sum has at least this many holders. One that has a larger share of the total than so many would have stands alone.
const MANY: u64 = 10;
const MAX_SUMS: usize = 10;
/// The kind of the objects that more than one root leads to.
const SEVERAL_HOLDERS: &str = "several holders";

#[derive(Default)]
pub struct Sums {
    /// The largest comes first.
    pub all: Vec<HolderSum>,
    /// The nodes that are part of a sum.
    pub summed: HashSet<NodeId>,
}

/// Sums the top level of the dominator tree by the kind of root and the type. `top` has the largest first.
pub fn sum_small_holders(heap: &Heap, retention: &Retention, top: &[NodeId]) -> Sums {
    let graph = &retention.graph;
    let held_by_roots = graph.edges.from(ROOTS).iter().zip(&graph.roots);
    // Of the roots of one node, the first has the most helpful name.
    let root_of: HashMap<_, _> = held_by_roots.rev().collect();
    let mut alike = HashMap::<(&str, usize), Vec<NodeId>>::default();
    for node in top {
        let kind = match root_of.get(node) {
            Some(root) => root.summed_kind(),
            None => Some(SEVERAL_HOLDERS),
        };
        if let Some(kind) = kind {
            let key = (kind, graph.type_index(*node));
            alike.entry(key).or_default().push(*node);
        }
    }

    let bytes_of = |node: &NodeId| retention.retained_bytes[*node as usize];
    let total_of = |nodes: &[NodeId]| nodes.iter().map(bytes_of).sum::<u64>();
    let mut groups = Vec::new();
    for ((kind, _), mut nodes) in alike {
        let total = total_of(&nodes);
        nodes.retain(|node| bytes_of(node) * MANY <= total);
        if nodes.len() as u64 >= MANY {
            groups.push((total_of(&nodes), kind, nodes));
        }
    }
    groups.sort_by_key(|(bytes, _, nodes)| (Reverse(*bytes), nodes[0]));

    let mut sums = Sums::default();
    for (retained_bytes, kind, nodes) in groups.into_iter().take(MAX_SUMS) {
        let objects_of = |node: &NodeId| u64::from(retention.retained_objects[*node as usize]);
        sums.all.push(HolderSum {
            kind: kind.to_owned(),
            type_name: heap.type_name_of(graph.numbering.address(nodes[0])),
            count: nodes.len() as u64,
            retained_bytes,
            retained_objects: nodes.iter().map(objects_of).sum(),
        });
        sums.summed.extend(nodes);
    }
    sums
}
