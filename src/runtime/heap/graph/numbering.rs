//! Numbers the objects without a table of their addresses.
//!
//! There is one bit for each word of the heap, which is set where an object starts. An object's number is
//! one more than the count of those marks before it.

use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::edges::{NodeId, ROOTS};
use crate::runtime::clr::{ObjectAddress, counting_bits, in_huge_pages, prefetch};
use crate::runtime::heap::walk::{Layout, WORD_SIZE};

const BYTES_PER_BIT: u64 = WORD_SIZE as u64;
const BITS_PER_BLOCK: u64 = 64;
const BYTES_PER_BLOCK: u64 = BITS_PER_BLOCK * BYTES_PER_BIT;
/// Regions that lie this near to each other share a stretch, so that there are few stretches to search.
const MAX_GAP: u64 = 8 << 20;
/// How many positions ahead a block is prefetched, so that the cache misses overlap.
const PREFETCH_DISTANCE: usize = 32;

pub struct Numbering {
    /// These are in the order of their addresses.
    stretches: Vec<Stretch>,
    blocks: Vec<Block>,
}

/// A range of addresses that has a bit for each of its words.
struct Stretch {
    addresses: Range<u64>,
    first_block: usize,
}

/// The marks for [`BYTES_PER_BLOCK`] of the heap.
#[derive(Default)]
struct Block {
    /// The low and the high half of the marks. One word would need padding after `first_node`.
    /// They are atomic because two regions, which different threads mark, may share a block.
    halves: [AtomicU32; 2],
    /// The number that the first object from this block on has.
    first_node: NodeId,
}

impl Block {
    #[inline]
    fn marks(&self) -> u64 {
        let [low, high] = &self.halves;
        u64::from(high.load(Relaxed)) << 32 | u64::from(low.load(Relaxed))
    }

    fn add_marks(&self, marks: u64) {
        let [low, high] = &self.halves;
        low.fetch_or(marks as u32, Relaxed);
        high.fetch_or((marks >> 32) as u32, Relaxed);
    }
}

/// What the numbering knows about one address.
#[derive(Clone, Copy)]
struct Rank {
    is_object_start: bool,
    /// The number of the first object from that address on.
    next_node: NodeId,
}

/// Marks objects in the order of their addresses, and writes the marks a block at a time.
pub struct Marker<'a> {
    numbering: &'a Numbering,
    stretch_hint: usize,
    block_start: u64,
    marks: u64,
}

impl Marker<'_> {
    #[inline]
    pub fn mark(&mut self, ObjectAddress(address): ObjectAddress) {
        if address - self.block_start >= BYTES_PER_BLOCK {
            self.flush();
            self.block_start = address - address % BYTES_PER_BLOCK;
        }
        self.marks |= 1 << (address / BYTES_PER_BIT % BITS_PER_BLOCK);
    }

    /// Writes the marks that are not written yet. It must be called after the last object.
    pub fn flush(&mut self) {
        let numbering = self.numbering;
        let bit = numbering.bit_position(self.block_start, &mut self.stretch_hint);
        if let Some(block) = bit.and_then(|bit| numbering.block_of(bit)) {
            block.add_marks(self.marks);
            self.marks = 0;
        }
    }
}

/// The stretches that cover a heap's regions, and the count of their blocks.
fn plan_stretches(layout: &Layout) -> (Vec<Stretch>, usize) {
    let mut ranges = Vec::<Range<u64>>::new();
    for region in &layout.regions {
        let start = region.objects.start - region.objects.start % BYTES_PER_BLOCK;
        let end = region.objects.end.next_multiple_of(BYTES_PER_BLOCK);
        match ranges.last_mut() {
            Some(last) if start.saturating_sub(last.end) <= MAX_GAP => last.end = end,
            _ => ranges.push(start..end),
        }
    }
    let mut stretches = Vec::new();
    let mut block_count = 0;
    for addresses in ranges {
        let first_block = block_count;
        block_count += ((addresses.end - addresses.start) / BYTES_PER_BLOCK) as usize;
        stretches.push(Stretch {
            addresses,
            first_block,
        });
    }
    (stretches, block_count)
}

impl Numbering {
    /// The memory that the numbering of this heap takes.
    pub fn bytes_for(layout: &Layout) -> u64 {
        let (_, block_count) = plan_stretches(layout);
        (size_of::<Block>() * block_count) as u64
    }

    /// A numbering in which no object is marked yet.
    pub fn new(layout: &Layout) -> Self {
        let (stretches, block_count) = plan_stretches(layout);
        let mut blocks = in_huge_pages(Vec::with_capacity(block_count));
        blocks.resize_with(block_count, Block::default);
        Self { stretches, blocks }
    }

    pub fn marker(&self) -> Marker<'_> {
        Marker {
            numbering: self,
            stretch_hint: 0,
            block_start: 0,
            marks: 0,
        }
    }

    /// Gives the objects their numbers, once all are marked.
    pub fn finish(&mut self) {
        let mut next_node = ROOTS + 1;
        for block in &mut self.blocks {
            block.first_node = next_node;
            // A heap with too many objects is refused before any number is used.
            next_node = next_node.saturating_add(block.marks().count_ones());
        }
    }

    /// The position of an address's bit among all bits. `stretch_hint` is the index of the stretch to try
    /// first, and becomes that of the address's stretch.
    #[inline]
    fn bit_position(&self, address: u64, stretch_hint: &mut usize) -> Option<u64> {
        if !self.stretches[*stretch_hint].addresses.contains(&address) {
            let index = self
                .stretches
                .partition_point(|stretch| stretch.addresses.end <= address);
            if !self.stretches.get(index)?.addresses.contains(&address) {
                return None;
            }
            *stretch_hint = index;
        }
        let stretch = &self.stretches[*stretch_hint];
        let first_bit = BITS_PER_BLOCK * stretch.first_block as u64;
        Some(first_bit + (address - stretch.addresses.start) / BYTES_PER_BIT)
    }

    #[inline]
    fn block_of(&self, bit_position: u64) -> Option<&Block> {
        self.blocks.get((bit_position / BITS_PER_BLOCK) as usize)
    }

    #[inline]
    fn rank_of_bit(&self, bit_position: u64) -> Option<Rank> {
        let block = self.block_of(bit_position)?;
        let bit = bit_position % BITS_PER_BLOCK;
        let marks = block.marks();
        let earlier_marks = marks & !(u64::MAX << bit);
        Some(Rank {
            is_object_start: (marks >> bit) & 1 != 0,
            next_node: block.first_node.wrapping_add(earlier_marks.count_ones()),
        })
    }

    fn rank(&self, address: u64) -> Option<Rank> {
        self.rank_of_bit(self.bit_position(address, &mut 0)?)
    }

    /// The object that starts at an address.
    pub fn node_at(&self, address: ObjectAddress) -> Option<NodeId> {
        let rank = self.rank(address.0)?;
        rank.is_object_start.then_some(rank.next_node)
    }

    /// The last object that starts no later than an address. A reference on a stack may point into an object.
    pub fn node_around(&self, address: ObjectAddress) -> Option<NodeId> {
        let rank = self.rank(address.0)?;
        let node = if rank.is_object_start {
            rank.next_node
        } else {
            rank.next_node - 1
        };
        (node != ROOTS).then_some(node)
    }

    /// The number of the first object from a region's start on.
    pub fn first_node_from(&self, region_start: u64) -> NodeId {
        self.rank(region_start).map_or(ROOTS, |rank| rank.next_node)
    }

    /// The position of each address's bit among all bits. An address outside the heap has none.
    #[inline]
    pub fn bit_positions(&self, addresses: &[u64]) -> impl Iterator<Item = Option<u64>> {
        let mut stretch_hint = 0;
        addresses
            .iter()
            .map(move |&address| self.bit_position(address, &mut stretch_hint))
    }

    /// The object that starts at a bit's position, or else [`ROOTS`].
    #[inline]
    pub fn node_of_bit(&self, bit_position: u64) -> NodeId {
        match self.rank_of_bit(bit_position) {
            Some(rank) if rank.is_object_start => rank.next_node,
            _ => ROOTS,
        }
    }

    /// Replaces each bit's position by [`Self::node_of_bit`], and each `no_position` by [`ROOTS`].
    pub fn translate(&self, entries: &mut [u32], no_position: u32) {
        counting_bits(
            #[inline(always)]
            || {
                for index in 0..entries.len() {
                    if let Some(&ahead) = entries.get(index + PREFETCH_DISTANCE)
                        && let Some(block) = self.block_of(ahead.into())
                    {
                        prefetch(block);
                    }
                    let position = entries[index];
                    entries[index] = if position == no_position {
                        ROOTS
                    } else {
                        self.node_of_bit(position.into())
                    };
                }
            },
        );
    }

    /// The address of the object that has this number.
    pub fn address(&self, node: NodeId) -> ObjectAddress {
        let blocks_so_far = self
            .blocks
            .partition_point(|block| block.first_node <= node);
        let block_index = blocks_so_far - 1;
        let block = &self.blocks[block_index];
        let mut marks = block.marks();
        for _ in block.first_node..node {
            // This clears the lowest mark.
            marks &= marks.wrapping_sub(1);
        }
        let stretches_so_far = self
            .stretches
            .partition_point(|stretch| stretch.first_block <= block_index);
        let stretch = &self.stretches[stretches_so_far - 1];
        let block_offset = (block_index - stretch.first_block) as u64 * BYTES_PER_BLOCK;
        let offset_in_block = BYTES_PER_BIT * u64::from(marks.trailing_zeros());
        ObjectAddress(stretch.addresses.start + block_offset + offset_in_block)
    }
}
