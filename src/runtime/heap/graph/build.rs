//! Builds the graph in two walks. The first counts, so that the second writes into arrays that are large
//! enough, and so that a heap for which there is no room is refused before they are made.

use std::cell::OnceCell;

use anyhow::{Result, ensure};

use super::numbering::Numbering;
use super::{Edges, Graph, Node, roots, zeros};
use crate::runtime::clr::platform;
use crate::runtime::heap::Heap;
use crate::runtime::heap::layout::Region;
use crate::runtime::heap::walk::{Cursor, Object, Walker};
use crate::support::text::{grouped, size};

/// In MiB. It takes the place of what the system says is left.
const LIMIT_VARIABLE: &str = "MCP_DISCOVER_MAX_MEMORY_MB";

const BATCH: usize = 2048;

/// The bytes that each part needs for a node and for an edge.
const GRAPH: (u64, u64) = (8, 4);
pub const SEARCH: (u64, u64) = (5, 0);
pub const DOMINATORS: (u64, u64) = (32, 4);

pub fn check_room(nodes: u64, edges: u64, parts: &[(u64, u64)], besides: u64) -> Result<()> {
    let needed = besides
        + parts
            .iter()
            .map(|part| part.0 * nodes + part.1 * edges)
            .sum::<u64>();
    let limit = std::env::var(LIMIT_VARIABLE)
        .ok()
        .and_then(|mib| mib.trim().parse::<u64>().ok())
        .map(|mib| mib.saturating_mul(1 << 20));
    let available = limit
        .or_else(platform::available_memory)
        .unwrap_or(u64::MAX);
    ensure!(
        needed <= available,
        "its heap is too big for the memory at hand: this needs about {}, and there is {}. Capture a dump and read it \
         on a larger machine, or set {LIMIT_VARIABLE}. The histogram needs little memory",
        size(needed),
        size(available)
    );
    ensure!(
        nodes.max(edges) < u32::MAX.into(),
        "its heap has more than {} objects or references",
        grouped(u32::MAX.into())
    );
    Ok(())
}

/// A region, the position of its first edge, and its parts of `first`, `types` and `targets`.
type Job<'a> = (
    &'a Region,
    usize,
    &'a mut [u32],
    &'a mut [u32],
    &'a mut [Node],
);

/// Lists the references of a region's objects, with those that are in no field.
struct References<'a> {
    walker: &'a Walker,
    /// From each dependent handle's object to what it keeps alive: those that lie ahead, in order.
    dependents: &'a [(u64, u64)],
}

impl<'a> References<'a> {
    fn new(walker: &'a Walker, dependents: &'a [(u64, u64)], region: &Region) -> Self {
        Self {
            walker,
            dependents: &dependents
                [dependents.partition_point(|pair| pair.0 < region.objects.start)..],
        }
    }

    #[inline]
    fn each(&mut self, object: Object<'_>, mut found: impl FnMut(u64)) {
        object.each_reference(&*self.walker.memory, |_, target| found(target));
        object.shape.loader.into_iter().for_each(&mut found);
        while let [(key, value), rest @ ..] = self.dependents
            && *key <= object.address
        {
            if *key == object.address {
                found(*value);
            }
            self.dependents = rest;
        }
    }
}

pub fn build(heap: &Heap, needs_dominators: bool) -> Result<Graph> {
    let walker = heap.walker()?;
    let (regions, marks_bytes) = (&walker.layout.regions, Numbering::bytes_for(&walker.layout));
    check_room(0, 0, &[], marks_bytes)?;
    let mut numbering = Numbering::new(&walker.layout);

    let mut counts = vec![(0, 0); regions.len()];
    let count =
        |(): &mut (), cursor: &mut Cursor<'_>, (region, counts): (&Region, &mut (usize, usize))| {
            let (mut marker, mut nodes, mut edges) = (numbering.marker(), 0, 0);
            cursor.walk(region, |object| {
                if object.shape.table != walker.free_table {
                    marker.mark(object.address);
                    nodes += 1;
                    edges += object.shape.reference_count(object.size)
                        + usize::from(object.shape.loader.is_some());
                }
            });
            marker.flush();
            *counts = (nodes, edges);
        };
    let (mut roots, dependents) = std::thread::scope(|scope| {
        let counting =
            scope.spawn(|| walker.share(regions.iter().zip(&mut counts).collect(), count));
        let roots = roots::read(heap);
        counting
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            .and(roots)
    })?;
    for region in dependents
        .iter()
        .filter_map(|pair| walker.layout.index_of(pair.0))
    {
        counts[region].1 += 1;
    }
    numbering.count();
    roots.retain(|root| {
        walker
            .layout
            .index_of(root.target)
            .and(numbering.around(root.target))
            .is_some()
    });
    let (nodes, edges) = counts.iter().fold((1, roots.len()), |sum, each| {
        (sum.0 + each.0, sum.1 + each.1)
    });
    check_room(
        nodes as u64,
        edges as u64,
        &[GRAPH, if needs_dominators { DOMINATORS } else { SEARCH }],
        0,
    )?;

    let (mut first, mut types, mut targets) = (zeros(nodes + 1), zeros(nodes), zeros(edges));
    targets
        .iter_mut()
        .zip(&roots)
        .for_each(|(target, root)| *target = numbering.around(root.target).unwrap_or(0));
    first[nodes] = edges as u32;
    let (mut rest, mut next_edge) = (
        (
            &mut first[1..],
            &mut types[1..],
            &mut targets[roots.len()..],
        ),
        roots.len(),
    );
    let job = |(region, &(nodes, edges))| {
        next_edge += edges;
        let parts = (
            rest.0.split_off_mut(..nodes),
            rest.1.split_off_mut(..nodes),
            rest.2.split_off_mut(..edges),
        );
        (
            region,
            next_edge - edges,
            parts.0.unwrap_or_default(),
            parts.1.unwrap_or_default(),
            parts.2.unwrap_or_default(),
        )
    };
    let jobs = regions.iter().zip(&counts).map(job).collect();
    walker.share(
        jobs,
        |addresses: &mut Vec<u64>, cursor, (region, first_edge, first, types, targets): Job<'_>| {
            let (mut references, mut written) = (References::new(walker, &dependents, region), 0);
            // A reference to no object, and the room that null ones leave, become edges to the roots, which change nothing.
            let mut write = |addresses: &mut Vec<u64>, written: &mut usize| {
                numbering.translate(addresses, &mut targets[*written..]);
                *written = targets.len().min(*written + addresses.len());
                addresses.clear();
            };
            let mut slots = first.iter_mut().zip(types);
            cursor.walk(region, |object| {
                if object.shape.table != walker.free_table
                    && let Some((first, kind)) = slots.next()
                {
                    (*first, *kind) = (
                        (first_edge + written + addresses.len()) as u32,
                        object.shape.index as u32,
                    );
                    references.each(object, |target| addresses.push(target));
                    if addresses.len() >= BATCH {
                        write(addresses, &mut written);
                    }
                }
            });
            write(addresses, &mut written);
            slots.for_each(|(first, _)| *first = (first_edge + written) as u32);
        },
    )?;
    Ok(Graph {
        numbering,
        edges: Edges { first, targets },
        types,
        roots,
        retention: OnceCell::new(),
    })
}
