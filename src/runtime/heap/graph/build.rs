//! Builds the graph in one walk.
//!
//! The walk marks each object in the numbering, and keeps each reference as a position in it. Once all objects
//! are marked, those positions are replaced by the objects' numbers.

use anyhow::{Context, Result};

use super::edges::{Edges, ROOTS};
use super::memory_budget::{GraphUse, available_bytes, ensure_available, ensure_within};
use super::numbering::Numbering;
use super::object_graph::Graph;
use super::parts::{Joiner, Part};
use super::roots::{Dependency, Handles};
use crate::runtime::heap::access::Heap;
use crate::runtime::heap::walk::{Cursor, Object, Region, Walker};
use crate::support::sync::beside;

/// How many references are gathered before their addresses are turned into positions together.
const BATCH: usize = 2048;

/// Builds the graph, unless the memory would not be enough for it and for its first use.
pub fn build(heap: &Heap, first_use: GraphUse) -> Result<Graph> {
    let walker = heap.walker()?;
    let layout = &walker.layout;
    ensure_available(Numbering::bytes_for(layout))?;
    let mut numbering = Numbering::new(layout);
    let available = available_bytes();
    let handles = Handles::read(heap)?;
    let reader = RegionReader {
        walker,
        numbering: &numbering,
        dependencies: &handles.dependencies(heap),
    };

    // The roots are read on this thread while other threads walk.
    let joiner = Joiner::new(layout, available);
    let (walked, roots) = beside(|| reader.read_all(&joiner), || handles.roots(heap));
    walked?;
    let mut roots = roots?;
    numbering.finish();
    roots.retain(|root| {
        layout.index_of(root.target.0).is_some() && numbering.node_around(root.target).is_some()
    });
    let (mut size, joined) = joiner.finish();
    size.edges += roots.len();
    ensure_within(
        size.graph_bytes() + size.working_bytes(first_use),
        available,
    )?;
    size.ensure_countable()?;
    let mut joined = joined.context("its heap is too big for the memory at hand")?;

    let end = joined.references.len() as u32;
    joined.starts.extend_from(end, &mut [0]);
    let mut targets = joined.references.into_targets(&numbering);
    for root in &roots {
        targets.push(numbering.node_around(root.target).unwrap_or(ROOTS));
    }
    Ok(Graph {
        numbering,
        edges: Edges {
            first: joined.starts,
            targets,
        },
        types: joined.types,
        roots,
    })
}

/// What every thread of the walk reads.
struct RegionReader<'a> {
    walker: &'a Walker,
    numbering: &'a Numbering,
    dependencies: &'a [Dependency],
}

impl RegionReader<'_> {
    fn read_all(&self, joiner: &Joiner) -> Result<()> {
        let jobs = self.walker.layout.regions.iter().enumerate().collect();
        self.walker
            .run_jobs(jobs, |part: &mut Part, cursor, (index, region)| {
                self.read(cursor, region, part);
                *part = joiner.add(index, std::mem::take(part));
            })?;
        Ok(())
    }

    /// Marks the objects of one region, and writes their nodes and edges into an empty part.
    fn read(&self, cursor: &mut Cursor<'_>, region: &Region, part: &mut Part) {
        let walker = self.walker;
        let mut marker = self.numbering.marker();
        let mut held = HeldObjects::new(walker, self.dependencies, region);
        let mut batch = Vec::with_capacity(2 * BATCH);
        cursor.walk(region, |object| {
            if object.shape.table == walker.free_table {
                return;
            }
            marker.mark(object.address);
            let start = part.references.len() + batch.len();
            part.starts.push(start as u32);
            part.types.push(object.shape.index as u32);
            held.push_all(object, &mut batch);
            if batch.len() >= BATCH {
                self.write_batch(&mut batch, part);
            }
        });
        self.write_batch(&mut batch, part);
        marker.flush();
    }

    /// Empties a batch of addresses into a part.
    fn write_batch(&self, batch: &mut Vec<u64>, part: &mut Part) {
        part.references.extend(self.numbering.bit_positions(batch));
        batch.clear();
    }
}

/// Lists what the objects of one region keep alive. It must be given the objects in the order of their addresses.
struct HeldObjects<'a> {
    walker: &'a Walker,
    /// The dependent handles whose keys the walk has not passed yet, in the order of their keys.
    dependencies_ahead: &'a [Dependency],
}

impl<'a> HeldObjects<'a> {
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
        object.push_references(&*self.walker.memory, addresses);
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
