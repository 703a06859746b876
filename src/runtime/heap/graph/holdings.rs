//! Says whose the live memory is. An array or a string is seldom the cause of a leak, and its holder often is.

use anyhow::Result;
use foldhash::HashMap;

use super::edges::{NodeId, ROOTS};
use super::retention::{Retention, object_sizes};
use super::roots::{Root, RootSource};
use crate::runtime::clr::{MethodTable, ObjectAddress};
use crate::runtime::heap::access::Heap;
use crate::runtime::heap::generation::Total;

/// Who some memory counts for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Owner {
    /// The objects of one type.
    Type(MethodTable),
    /// The root that holds this object.
    RootOf(ObjectAddress),
    /// Nobody: no one root and no owning object keeps it alive. It is known by the type of its outermost object.
    Shared(MethodTable),
}

/// The memory that counts for one owner.
#[derive(Default)]
pub struct Holding {
    /// For each type, the objects of it.
    pub by_type: HashMap<MethodTable, Total>,
}

impl Holding {
    pub fn bytes(&self) -> u64 {
        self.by_type.values().map(|total| total.bytes).sum()
    }
}

/// Stands for the owning node of an object that has not been looked at.
const UNKNOWN: NodeId = NodeId::MAX;

impl Retention {
    /// Whether any root reaches an object.
    pub fn reaches(&self, object: ObjectAddress) -> bool {
        self.live_node(object).is_some()
    }

    /// The nearest object that every path to a live object goes through.
    pub fn dominator_of(&self, object: ObjectAddress) -> Option<ObjectAddress> {
        let dominator = self.dominator[self.live_node(object)? as usize];
        (dominator != ROOTS).then(|| self.graph.numbering.address(dominator))
    }

    /// The bytes that would be freed with an object.
    pub fn bytes_retained_by(&self, object: ObjectAddress) -> u64 {
        let node = self.live_node(object);
        node.map_or(0, |node| self.retained_bytes[node as usize])
    }

    /// The root with the most helpful name among those that hold an object directly.
    pub fn root_holding(&self, object: ObjectAddress) -> Option<&Root> {
        self.graph.root_of(self.live_node(object)?)
    }

    fn live_node(&self, object: ObjectAddress) -> Option<NodeId> {
        let node = self.graph.numbering.node_at(object)?;
        self.is_live(node).then_some(node)
    }

    /// Counts each live object for the nearest of itself and its dominators whose type can own, or else for its
    /// root. What only the finalizer queue holds is left out.
    pub fn holdings(
        &self,
        heap: &Heap,
        can_own: impl Fn(MethodTable) -> bool,
    ) -> Result<HashMap<Owner, Holding>> {
        let graph = &*self.graph;
        let sizes = object_sizes(heap, graph)?;
        let shapes = heap.walker()?.shapes();
        let can_own: Vec<_> = shapes.iter().map(|shape| can_own(shape.table)).collect();
        let table_of = |node| shapes[graph.type_index(node)].table;
        let mut roots = HashMap::default();
        for (&node, root) in graph.edges.from(ROOTS).iter().zip(&graph.roots) {
            roots.entry(node).or_insert(&root.source);
        }
        let owning_nodes = self.nearest_dominators(|node| can_own[graph.type_index(node)]);
        let outermost_nodes = self.nearest_dominators(|_| false);
        let mut holdings = HashMap::<_, Holding>::default();
        for node in self.live_nodes() {
            let root = roots.get(&outermost_nodes[node as usize]);
            if matches!(root, Some(RootSource::FinalizerQueue)) {
                continue;
            }
            let owning_node = owning_nodes[node as usize];
            let owner = if can_own[graph.type_index(owning_node)] {
                Owner::Type(table_of(owning_node))
            } else if root.is_some() {
                Owner::RootOf(graph.numbering.address(owning_node))
            } else {
                Owner::Shared(table_of(owning_node))
            };
            let by_type = &mut holdings.entry(owner).or_default().by_type;
            by_type
                .entry(table_of(node))
                .or_default()
                .add_object(sizes[node as usize]);
        }
        Ok(holdings)
    }

    fn live_nodes(&self) -> impl Iterator<Item = NodeId> {
        (ROOTS + 1..self.dominator.len() as NodeId).filter(|&node| self.is_live(node))
    }

    /// For each live object, the nearest of itself and its dominators that is wanted, or else the outermost.
    fn nearest_dominators(&self, is_wanted: impl Fn(NodeId) -> bool) -> Vec<NodeId> {
        let mut nearest = vec![UNKNOWN; self.dominator.len()];
        let mut below = Vec::new();
        for mut node in self.live_nodes() {
            while nearest[node as usize] == UNKNOWN {
                let dominator = self.dominator[node as usize];
                if dominator == ROOTS || is_wanted(node) {
                    nearest[node as usize] = node;
                } else {
                    below.push(node);
                    node = dominator;
                }
            }
            for passed in below.drain(..) {
                nearest[passed as usize] = nearest[node as usize];
            }
        }
        nearest
    }
}
