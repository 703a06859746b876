//! Builds the graph in two walks.
//!
//! The first walk numbers the objects and counts their references. So the second writes into arrays that are
//! large enough, and a heap for which there is no room is refused before those arrays are made.

use anyhow::Result;

use super::edges::{Edges, NodeId, ROOTS, zeros};
use super::memory_budget::{GraphSize, GraphUse, ensure_available};
use super::numbering::Numbering;
use super::object_graph::Graph;
use super::roots::{self, Dependency, Root, RootSet};
use crate::runtime::heap::access::Heap;
use crate::runtime::heap::walk::{Cursor, Object, Region, Walker};

/// How many references are gathered before their addresses are turned into nodes together.
const BATCH: usize = 2048;

/// Builds the graph, unless the memory would not be enough for it and for its first use.
pub fn build(heap: &Heap, first_use: GraphUse) -> Result<Graph> {
    let walker = heap.walker()?;
    let layout = &walker.layout;
    ensure_available(Numbering::bytes_for(layout))?;
    let mut numbering = Numbering::new(layout);

    // The roots are read on this thread while other threads walk.
    let (region_sizes, root_set) = std::thread::scope(|scope| {
        let counting = scope.spawn(|| mark_and_count(walker, &numbering));
        let root_set = roots::read(heap);
        match counting.join() {
            Ok(region_sizes) => (region_sizes, root_set),
            Err(panic) => std::panic::resume_unwind(panic),
        }
    });
    let mut region_sizes = region_sizes?;
    let RootSet {
        mut roots,
        dependencies,
    } = root_set?;
    numbering.finish();
    for dependency in &dependencies {
        if let Some(region) = layout.index_of(dependency.key.0) {
            region_sizes[region].edges += 1;
        }
    }
    roots.retain(|root| {
        layout.index_of(root.target.0).is_some() && numbering.node_around(root.target).is_some()
    });

    let size = total_size(&region_sizes, &roots);
    ensure_available(size.graph_bytes() + size.working_bytes(first_use))?;
    size.ensure_countable()?;
    let mut edges = Edges {
        first: zeros(size.nodes + 1),
        targets: zeros(size.edges),
    };
    let mut types = zeros(size.nodes);
    for (target, root) in edges.targets.iter_mut().zip(&roots) {
        *target = numbering.node_around(root.target).unwrap_or(ROOTS);
    }
    edges.first[size.nodes] = size.edges as u32;

    let mut unassigned = GraphPart {
        first_edge: roots.len(),
        first: &mut edges.first[1..],
        types: &mut types[1..],
        targets: &mut edges.targets[roots.len()..],
    };
    let mut jobs = Vec::new();
    for (region, &size) in layout.regions.iter().zip(&region_sizes) {
        jobs.push((region, unassigned.split_off(size)));
    }
    let filler = Filler {
        walker,
        numbering: &numbering,
        dependencies: &dependencies,
    };
    walker.run_jobs(jobs, |batch: &mut Vec<u64>, cursor, (region, part)| {
        filler.fill(cursor, region, part, batch);
    })?;
    Ok(Graph {
        numbering,
        edges,
        types,
        roots,
    })
}

/// The first walk. It marks each object in the numbering, and gives the size of each region's part of the graph.
/// Null references are counted as edges too.
fn mark_and_count(walker: &Walker, numbering: &Numbering) -> Result<Vec<GraphSize>> {
    let regions = &walker.layout.regions;
    let mut sizes = vec![GraphSize::default(); regions.len()];
    let jobs = regions.iter().zip(&mut sizes).collect();
    walker.run_jobs(jobs, |(): &mut (), cursor, (region, region_size)| {
        let mut marker = numbering.marker();
        let mut size = GraphSize::default();
        cursor.walk(region, |object| {
            if object.shape.table != walker.free_table {
                marker.mark(object.address);
                size.nodes += 1;
                size.edges += object.shape.reference_count(object.size);
                size.edges += usize::from(object.shape.loader.is_some());
            }
        });
        marker.flush();
        *region_size = size;
    })?;
    Ok(sizes)
}

fn total_size(region_sizes: &[GraphSize], roots: &[Root]) -> GraphSize {
    // One node stands for the roots, and has an edge for each.
    let mut total = GraphSize {
        nodes: 1,
        edges: roots.len(),
    };
    for size in region_sizes {
        total.nodes += size.nodes;
        total.edges += size.edges;
    }
    total
}

/// The slices of the graph's arrays that belong to some consecutive nodes.
struct GraphPart<'a> {
    /// The position of `targets` in the whole array.
    first_edge: usize,
    first: &'a mut [u32],
    types: &'a mut [u32],
    targets: &'a mut [NodeId],
}

impl GraphPart<'_> {
    /// Takes a part of this size from the front.
    fn split_off(&mut self, size: GraphSize) -> Self {
        let front = Self {
            first_edge: self.first_edge,
            first: self.first.split_off_mut(..size.nodes).unwrap_or_default(),
            types: self.types.split_off_mut(..size.nodes).unwrap_or_default(),
            targets: self.targets.split_off_mut(..size.edges).unwrap_or_default(),
        };
        self.first_edge += size.edges;
        front
    }
}

/// What every thread of the second walk reads.
struct Filler<'a> {
    walker: &'a Walker,
    numbering: &'a Numbering,
    dependencies: &'a [Dependency],
}

impl Filler<'_> {
    /// Writes the nodes and edges of one region. `batch` is an empty buffer for the addresses of references.
    ///
    /// A reference to no object, and the room that null references leave, become edges to [`ROOTS`].
    fn fill(
        &self,
        cursor: &mut Cursor<'_>,
        region: &Region,
        part: GraphPart<'_>,
        batch: &mut Vec<u64>,
    ) {
        let walker = self.walker;
        let mut references = References::new(walker, self.dependencies, region);
        let mut nodes = part.first.iter_mut().zip(part.types);
        let mut written = 0;
        cursor.walk(region, |object| {
            if object.shape.table == walker.free_table {
                return;
            }
            let Some((first, type_index)) = nodes.next() else {
                return;
            };
            *first = (part.first_edge + written + batch.len()) as u32;
            *type_index = object.shape.index as u32;
            references.push_all(object, batch);
            if batch.len() >= BATCH {
                written += self.write_batch(batch, &mut part.targets[written..]);
            }
        });
        written += self.write_batch(batch, &mut part.targets[written..]);
        // If this walk has met fewer objects than the first, the nodes that are left get no edges.
        for (first, _) in nodes {
            *first = (part.first_edge + written) as u32;
        }
    }

    /// Empties the batch into `targets`, as far as there is room, and gives how many edges were written.
    fn write_batch(&self, batch: &mut Vec<u64>, targets: &mut [NodeId]) -> usize {
        let count = batch.len().min(targets.len());
        self.numbering.translate(batch, targets);
        batch.clear();
        count
    }
}

/// Lists what the objects of one region keep alive. It must be given the objects in the order of their addresses.
struct References<'a> {
    walker: &'a Walker,
    /// The dependent handles whose keys the walk has not passed yet, in the order of their keys.
    dependencies_ahead: &'a [Dependency],
}

impl<'a> References<'a> {
    fn new(walker: &'a Walker, dependencies: &'a [Dependency], region: &Region) -> Self {
        let first = dependencies.partition_point(|each| each.key.0 < region.objects.start);
        Self {
            walker,
            dependencies_ahead: &dependencies[first..],
        }
    }

    /// Adds the addresses of the object's references, of its type's loader, and of its dependent objects.
    #[inline]
    fn push_all(&mut self, object: Object<'_>, addresses: &mut Vec<u64>) {
        object.each_reference(&*self.walker.memory, |_, target| addresses.push(target.0));
        if let Some(loader) = object.shape.loader {
            addresses.push(loader.0);
        }
        while let [dependency, rest @ ..] = self.dependencies_ahead
            && dependency.key <= object.address
        {
            if dependency.key == object.address {
                addresses.push(dependency.value.0);
            }
            self.dependencies_ahead = rest;
        }
    }
}
