//! Joins the parts of the graph that several threads find, in the order of their regions.

use super::memory_budget::GraphSize;
use super::narrow::{NarrowArray, Offsets};
use super::references::References;
use crate::runtime::heap::walk::{Layout, MIN_OBJECT_SIZE, WORD_SIZE};

/// The nodes and edges of one region.
#[derive(Default)]
pub struct Part {
    /// For each object, where its references start in `references`.
    pub starts: Vec<u32>,
    /// For each object, the index of its type's shape.
    pub types: Vec<u32>,
    pub references: References,
}

/// The graph of the regions that have been joined so far.
pub struct JoinedParts {
    pub starts: Offsets,
    pub types: NarrowArray,
    pub references: References,
    /// The size of all the parts that were added. They are joined only while that size fits.
    pub size: GraphSize,
    /// The bytes that the graph may take.
    memory_limit: u64,
    /// By region, the parts that wait for an earlier one.
    waiting: Vec<Option<Part>>,
    next_region: usize,
    /// Emptied parts, whose memory is used again.
    spare: Vec<Part>,
}

impl JoinedParts {
    /// Starts with the node of the roots alone.
    pub fn new(layout: &Layout, memory_limit: u64) -> Self {
        let most_nodes = (layout.bytes() / MIN_OBJECT_SIZE).min(memory_limit / 4) as usize;
        let most_edges = (layout.bytes() / WORD_SIZE as u64).min(memory_limit / 4) as usize;
        let mut joined = Self {
            starts: Offsets::with_room(most_nodes),
            types: NarrowArray::with_room(most_nodes),
            references: References::with_room(most_edges),
            size: GraphSize { nodes: 1, edges: 0 },
            memory_limit,
            waiting: layout.regions.iter().map(|_| None).collect(),
            next_region: 0,
            spare: Vec::new(),
        };
        joined.starts.extend_from(0, &mut [0]);
        joined.types.extend_from(&[0]);
        joined
    }

    /// Adds the part of the region with this index, and gives an empty part for the next.
    pub fn add(&mut self, region: usize, part: Part) -> Part {
        self.size.nodes += part.types.len();
        self.size.edges += part.references.len();
        self.memory_limit = self
            .memory_limit
            .saturating_sub(part.references.extra_bytes());
        // The rest of a heap that does not fit is only counted, so that the refusal can say what it needs.
        if !self.is_whole() {
            return Part::default();
        }
        self.waiting[region] = Some(part);
        while let Some(part) = self
            .waiting
            .get_mut(self.next_region)
            .and_then(Option::take)
        {
            self.append(part);
            self.next_region += 1;
        }
        self.spare.pop().unwrap_or_default()
    }

    /// Whether every part that was added has had room.
    pub fn is_whole(&self) -> bool {
        self.size.is_countable() && self.size.graph_bytes() <= self.memory_limit
    }

    fn append(&mut self, mut part: Part) {
        let origin = self.references.len() as u32;
        self.starts.extend_from(origin, &mut part.starts);
        self.types.extend_from(&part.types);
        self.references.extend_from(&part.references);
        part.starts.clear();
        part.types.clear();
        part.references.clear();
        self.spare.push(part);
    }
}
