//! Joins the parts of the graph that several threads find, in the order of their regions.

use std::sync::{Mutex, PoisonError};

use super::memory_budget::GraphSize;
use super::narrow::{NarrowArray, Offsets};
use super::references::References;
use crate::runtime::heap::walk::{Layout, MIN_OBJECT_SIZE, WORD_SIZE};
use crate::support::sync::Locked;

/// The nodes and edges of one region.
#[derive(Default)]
pub struct Part {
    /// For each object, where its references start in `references`.
    pub starts: Vec<u32>,
    /// For each object, the index of its type's shape.
    pub types: Vec<u32>,
    pub references: References,
}

/// The nodes and edges of all the regions so far, after the node of the roots.
pub struct Joined {
    pub starts: Offsets,
    pub types: NarrowArray,
    pub references: References,
}

impl Joined {
    /// Moves a part's content to the end.
    fn append(&mut self, part: &mut Part) {
        let origin = self.references.len() as u32;
        self.starts.extend_from(origin, &mut part.starts);
        self.types.extend_from(&part.types);
        self.references.extend_from(&part.references);
        part.starts.clear();
        part.types.clear();
        part.references.clear();
    }
}

/// The parts on their way to being joined.
struct Queue {
    /// By region, the parts that wait for an earlier one.
    waiting: Vec<Option<Part>>,
    next_region: usize,
    /// Emptied parts, whose memory is used again.
    spare: Vec<Part>,
    /// The size of all the parts that were added. They are kept only while that size fits.
    size: GraphSize,
    /// The bytes that the graph may take.
    memory_limit: u64,
}

impl Queue {
    fn has_room(&self) -> bool {
        self.size.is_countable() && self.size.graph_bytes() <= self.memory_limit
    }

    fn take_next(&mut self) -> Option<Part> {
        let part = self.waiting.get_mut(self.next_region)?.take()?;
        self.next_region += 1;
        Some(part)
    }
}

pub struct Joiner {
    queue: Mutex<Queue>,
    joined: Mutex<Joined>,
}

impl Joiner {
    pub fn new(layout: &Layout, memory_limit: u64) -> Self {
        let most_entries = memory_limit / size_of::<u32>() as u64;
        let most_nodes = (layout.bytes() / MIN_OBJECT_SIZE).min(most_entries) as usize;
        let most_edges = (layout.bytes() / WORD_SIZE as u64).min(most_entries) as usize;
        let mut joined = Joined {
            starts: Offsets::with_room(most_nodes),
            types: NarrowArray::with_room(most_nodes),
            references: References::with_room(most_edges),
        };
        joined.starts.extend_from(0, &mut [0]);
        joined.types.extend_from(&[0]);
        Self {
            joined: Mutex::new(joined),
            queue: Mutex::new(Queue {
                waiting: layout.regions.iter().map(|_| None).collect(),
                next_region: 0,
                spare: Vec::new(),
                size: GraphSize { nodes: 1, edges: 0 },
                memory_limit,
            }),
        }
    }

    /// Adds the part of the region with this index, and gives an empty part for the next.
    pub fn add(&self, region: usize, part: Part) -> Part {
        let mut queue = self.queue.locked();
        queue.size.nodes += part.types.len();
        queue.size.edges += part.references.len();
        let extra_bytes = part.references.extra_bytes();
        queue.memory_limit = queue.memory_limit.saturating_sub(extra_bytes);
        // The rest of a heap that does not fit is only counted, so that the refusal can say what it needs.
        queue.waiting[region] = Some(part).filter(|_| queue.has_room());
        drop(queue);
        // Appending waits for fresh pages. A thread that finds another doing so goes on with its walk.
        if let Ok(mut joined) = self.joined.try_lock() {
            append_waiting(&self.queue, &mut joined);
        }
        self.queue.locked().spare.pop().unwrap_or_default()
    }

    /// The size of the graph, and the graph unless there was no room for it.
    pub fn finish(self) -> (GraphSize, Option<Joined>) {
        let joined = self.joined.into_inner();
        let mut joined = joined.unwrap_or_else(PoisonError::into_inner);
        append_waiting(&self.queue, &mut joined);
        let queue = self.queue.locked();
        (queue.size, queue.has_room().then_some(joined))
    }
}

/// Appends the parts whose turn it is. The queue is not locked during the copying.
fn append_waiting(queue: &Mutex<Queue>, joined: &mut Joined) {
    let take_next = || queue.locked().take_next();
    while let Some(mut part) = take_next() {
        joined.append(&mut part);
        queue.locked().spare.push(part);
    }
}
