//! How much would be freed if an object were: its own size and that of all that it alone keeps alive.

use std::rc::Rc;

use anyhow::Result;

use super::build::{DOMINATORS, check_room};
use super::dominators::dominators;
use super::{Graph, Node};
use crate::runtime::heap::model::{Address, Goal, Holder, RetainedFacts};
use crate::runtime::heap::{Heap, Listing, census, once};
use crate::support::text::{count, size};

const UNREACHED: Node = Node::MAX;

/// By node.
pub struct Retention {
    dominator: Vec<Node>,
    bytes: Vec<u64>,
    objects: Vec<u32>,
    garbage_bytes: u64,
}

impl Retention {
    fn of(heap: &Heap) -> Result<(&Graph, &Self)> {
        let graph = Graph::of(heap, true)?;
        Ok((
            graph,
            once(&graph.retention, || Self::compute(heap, graph))?,
        ))
    }

    fn compute(heap: &Heap, graph: &Graph) -> Result<Self> {
        let nodes = graph.edges.nodes();
        check_room(
            nodes as u64,
            graph.edges.targets.len() as u64,
            &[DOMINATORS],
            0,
        )?;
        let tree = dominators(&graph.edges);
        let (mut bytes, mut objects, mut dominator) = (
            sizes(heap, graph)?,
            vec![0_u32; nodes],
            vec![UNREACHED; nodes],
        );
        let all: u64 = bytes.iter().sum();
        for (&node, &above) in tree.order.iter().zip(&tree.of_position).skip(1).rev() {
            let (node, above) = (node as usize, tree.order[above as usize]);
            dominator[node] = above;
            objects[node] += 1;
            objects[above as usize] += objects[node];
            bytes[above as usize] += bytes[node];
        }
        Ok(Self {
            garbage_bytes: all - bytes[0],
            dominator,
            bytes,
            objects,
        })
    }

    fn largest_first(&self, is_wanted: impl Fn(Node) -> bool) -> Vec<Node> {
        let reached = (1..self.dominator.len() as Node)
            .filter(|&node| self.dominator[node as usize] != UNREACHED);
        let mut nodes: Vec<_> = reached.filter(|&node| is_wanted(node)).collect();
        nodes.sort_by_key(|&node| std::cmp::Reverse(self.bytes[node as usize]));
        nodes
    }

    fn describe(&self, heap: &Heap, graph: &Graph, node: Node) -> Holder {
        let (address, above) = (graph.numbering.address(node), self.dominator[node as usize]);
        let root = graph
            .roots_of(node)
            .next()
            .filter(|_| above == 0)
            .map(|root| root.describe(heap));
        Holder {
            address: Address(address),
            type_name: heap.type_name_of(address),
            retained_bytes: self.bytes[node as usize],
            retained_objects: self.objects[node as usize],
            dominator: (above != 0).then(|| Address(graph.numbering.address(above))),
            root,
        }
    }
}

fn sizes(heap: &Heap, graph: &Graph) -> Result<Vec<u64>> {
    let (walker, mut sizes) = (heap.walker()?, vec![0; graph.edges.nodes()]);
    let (mut rest, mut jobs) = (&mut sizes[..], Vec::new());
    for region in walker.layout.regions.iter().rev() {
        let first = graph.numbering.first_from(region.objects.start) as usize;
        jobs.push((region, rest.split_off_mut(first..).unwrap_or_default()));
    }
    walker.share(jobs, |(): &mut (), cursor, (region, sizes)| {
        let mut slots = sizes.iter_mut();
        cursor.walk(region, |object| {
            if object.shape.table != walker.free_table
                && let Some(slot) = slots.next()
            {
                *slot = object.size;
            }
        });
    })?;
    Ok(sizes)
}

/// The top of the dominator tree, the level below one object, or the instances of a type.
pub fn retained(heap: &Rc<Heap>, goal: Option<&Goal>) -> Result<Listing> {
    if let Some(Goal::Object(address)) = goal {
        heap.check_object(*address)?;
    }
    let (graph, retention) = Retention::of(heap)?;
    let mut facts = RetainedFacts {
        live_bytes: retention.bytes[0],
        garbage_bytes: retention.garbage_bytes,
        object: None,
    };
    let (nodes, summary) = match goal {
        None => {
            let nodes = retention.largest_first(|node| retention.dominator[node as usize] == 0);
            (
                nodes,
                format!(
                    "Roots reach {}; {} more is garbage.",
                    size(facts.live_bytes),
                    size(facts.garbage_bytes)
                ),
            )
        }
        Some(Goal::Object(address)) => {
            match graph
                .numbering
                .at(address.0)
                .filter(|&node| retention.dominator[node as usize] != UNREACHED)
            {
                None => (
                    Vec::new(),
                    format!("No root reaches {address}, so it retains nothing."),
                ),
                Some(own) => {
                    let Holder {
                        type_name,
                        retained_bytes,
                        retained_objects,
                        ..
                    } = facts.object.insert(retention.describe(heap, graph, own));
                    let objects = count(*retained_objects as usize, "object");
                    let summary = format!(
                        "The {type_name} at {address} retains {} in {objects}, through these.",
                        size(*retained_bytes)
                    );
                    (
                        retention.largest_first(|node| retention.dominator[node as usize] == own),
                        summary,
                    )
                }
            }
        }
        Some(Goal::Type(typed)) => {
            let (name, tables) = census::resolve(heap, typed)?;
            let wanted: Vec<_> = heap
                .walker()?
                .shapes()
                .iter()
                .map(|shape| tables.contains(&shape.table))
                .collect();
            let nodes = retention.largest_first(|node| wanted[graph.types[node as usize] as usize]);
            let summary = format!("Roots reach {} of {name}.", count(nodes.len(), "instance"));
            (nodes, summary)
        }
    };
    let heap = heap.clone();
    let listing = Listing::indexed(summary, nodes.len(), move |index| {
        Retention::of(&heap)
            .ok()
            .map(|(graph, retention)| retention.describe(&heap, graph, nodes[index]))
    });
    Ok(listing.with(facts))
}
