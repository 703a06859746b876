//! Groups all the instances of a type by the path that keeps each alive.
//!
//! Two paths are alike if they start at like roots, and pass through the same fields and types. Neither an array's
//! index counts, nor how often a path goes round the same types, as it does in a linked list.

use std::cmp::Reverse;

use anyhow::Result;
use foldhash::HashMap;

use super::edges::{NodeId, ROOTS};
use super::memory_budget::{GraphUse, ensure_available};
use super::object_graph::Graph;
use super::path_tree::{Goals, Parent, PathTree};
use super::retention::object_sizes;
use super::roots::RootIdentity;
use crate::runtime::heap::access::Heap;

/// Telling fields apart takes a read of the holder, so it is done only for a type with at most this many on the paths.
const MAX_HOLDERS_READ: usize = 100_000;
/// Stands for a node that is on no path to an instance.
const UNUSED: u32 = u32::MAX;

/// The instances that are held alike.
pub struct Group {
    pub count: u64,
    /// The instances' own sizes together.
    pub bytes: u64,
    /// The position in the tree of the instance that was reached first.
    example: usize,
}

pub struct Groups {
    /// The largest in bytes comes first.
    pub all: Vec<Group>,
    /// The number of instances on the heap, with those that no root reaches.
    pub instance_count: u64,
    tree: PathTree,
}

impl Groups {
    /// `nearest` is a shortest path to any instance, and is empty if no root reaches one.
    pub fn find(
        heap: &Heap,
        graph: &Graph,
        goals: &Goals<'_>,
        instance_count: usize,
        nearest: &[NodeId],
    ) -> Result<Self> {
        if instance_count > 1 {
            ensure_available(graph.size().working_bytes(GraphUse::PathGroups))?;
        }
        let tree = search(graph, goals, instance_count, nearest);
        let routes = Routes::of_nodes(heap, graph, goals, &tree)?;
        let size_of = sizes(heap, graph, goals)?;

        let mut by_route = HashMap::<u32, Group>::default();
        for (position, &node) in tree.nodes.iter().enumerate() {
            if goals.is_goal_type[graph.type_index(node)] {
                let group = by_route.entry(routes[position]).or_insert(Group {
                    count: 0,
                    bytes: 0,
                    example: position,
                });
                group.count += 1;
                group.bytes += size_of(node);
            }
        }
        let mut all: Vec<_> = by_route.into_values().collect();
        all.sort_by_key(|group| (Reverse(group.bytes), group.example));
        Ok(Self {
            all,
            instance_count: instance_count as u64,
            tree,
        })
    }

    /// The index of the root of a group's first instance, and the path from that root.
    pub fn example(&self, group: &Group) -> (usize, Vec<NodeId>) {
        self.tree.path_to(group.example)
    }
}

/// Searches from the lasting roots first. What a static field holds would stay even if a nearer local let go of it.
fn search(graph: &Graph, goals: &Goals<'_>, instance_count: usize, nearest: &[NodeId]) -> PathTree {
    let mut tree = PathTree::new(&graph.edges, graph.roots.len(), instance_count);
    let Some(nearest_root) = nearest.first().and_then(|&node| graph.root_index(node)) else {
        return tree;
    };
    let roots = |is_lasting: bool| {
        let all = graph.edges.from(ROOTS).iter().copied().enumerate();
        let all = all.take(graph.roots.len());
        all.filter(move |&(index, _)| graph.roots[index].is_lasting() == is_lasting)
    };
    let is_only_instance = instance_count == 1;
    if !is_only_instance || !graph.roots[nearest_root].is_lasting() {
        tree.grow(&graph.edges, goals, roots(true));
    }
    if !is_only_instance {
        tree.grow(&graph.edges, goals, roots(false));
    } else if !tree.is_complete() {
        tree.add_path(nearest_root, nearest);
    }
    tree
}

/// A function that gives the size of an instance. Only for arrays and strings does that take another walk.
fn sizes<'a>(
    heap: &Heap,
    graph: &'a Graph,
    goals: &Goals<'_>,
) -> Result<impl Fn(NodeId) -> u64 + use<'a>> {
    let shapes = heap.walker()?.shapes();
    let mut flagged = shapes.iter().zip(goals.is_goal_type);
    let has_elements = flagged.any(|(shape, &is_goal)| is_goal && shape.stride != 0);
    let of_nodes = has_elements
        .then(|| object_sizes(heap, graph))
        .transpose()?;
    let of_types: Vec<u64> = shapes.iter().map(|shape| shape.size(0)).collect();
    Ok(move |node: NodeId| match &of_nodes {
        Some(sizes) => sizes[node as usize],
        None => of_types[graph.type_index(node)],
    })
}

/// The last step of a route, which is what alike paths have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Step {
    FromRoot(RootIdentity),
    /// `field` is the offset of the reference in its holder, where that is told apart.
    FromRoute {
        route: u32,
        field: Option<u64>,
    },
}

/// The routes that have been met, each with a number.
#[derive(Default)]
struct Routes {
    /// By number, each route's last step and the type that it ends at.
    all: Vec<(Step, u32)>,
    numbers: HashMap<(Step, u32), u32>,
}

impl Routes {
    /// The number of the route to each node of the tree that is on the path to an instance.
    fn of_nodes(
        heap: &Heap,
        graph: &Graph,
        goals: &Goals<'_>,
        tree: &PathTree,
    ) -> Result<Vec<u32>> {
        let shapes = heap.walker()?.shapes();
        let mut numbers = vec![UNUSED; tree.nodes.len()];
        let mut holder_counts = vec![0_usize; shapes.len()];
        for (position, &node) in tree.nodes.iter().enumerate().rev() {
            if goals.is_goal_type[graph.type_index(node)] {
                numbers[position] = 0;
            }
            if numbers[position] != UNUSED
                && let Parent::Node(parent) = tree.parent(position)
            {
                numbers[parent] = 0;
                holder_counts[graph.type_index(tree.nodes[parent])] += 1;
            }
        }

        let field_of = |holder: NodeId, node: NodeId| {
            let type_index = graph.type_index(holder);
            let is_array = shapes[type_index].stride != 0;
            if is_array || holder_counts[type_index] > MAX_HOLDERS_READ {
                return None;
            }
            let address = |node| graph.numbering.address(node);
            heap.offset_of_reference(address(holder), address(node))
        };
        let mut routes = Self::default();
        for (position, &node) in tree.nodes.iter().enumerate() {
            if numbers[position] == UNUSED {
                continue;
            }
            let step = match tree.parent(position) {
                Parent::Root(index) => {
                    let holds_others = !graph.edges.from(node).iter().all(|&held| held == ROOTS);
                    Step::FromRoot(graph.roots[index].identity(holds_others))
                }
                Parent::Node(parent) => Step::FromRoute {
                    route: numbers[parent],
                    field: field_of(tree.nodes[parent], node),
                },
            };
            numbers[position] = routes.number(step, graph.type_index(node) as u32);
        }
        Ok(numbers)
    }

    /// The number of the route that this step to this type makes. A step back to a type that the route has passed
    /// through gives the route up to there.
    fn number(&mut self, step: Step, type_index: u32) -> u32 {
        if let Some(&known) = self.numbers.get(&(step, type_index)) {
            return known;
        }
        let before = |step: Step| match step {
            Step::FromRoute { route, .. } => Some(route),
            Step::FromRoot(_) => None,
        };
        let all = &self.all;
        let earlier = std::iter::successors(before(step), |&route| before(all[route as usize].0))
            .find(|&route| all[route as usize].1 == type_index);
        let number = earlier.unwrap_or_else(|| {
            self.all.push((step, type_index));
            self.all.len() as u32 - 1
        });
        self.numbers.insert((step, type_index), number);
        number
    }
}
