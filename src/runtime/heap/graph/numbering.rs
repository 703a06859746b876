//! Numbers the objects without a table of addresses: a bit marks where each starts, and its number is
//! the count of marks before it.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::Node;
use crate::runtime::clr::{counting_bits, in_huge_pages, prefetch};
use crate::runtime::heap::layout::Layout;

/// The bytes of heap that one word of marks stands for.
const WORD: u64 = 64 * 8;
/// Regions that lie this near share a stretch, so that there are few to search.
const MAX_GAP: u64 = 8 << 20;

pub struct Numbering {
    /// The addresses of each stretch, and where its words start.
    stretches: Vec<(Range<u64>, usize)>,
    /// 64 marks, and the number of the first of them.
    words: Vec<[AtomicU64; 2]>,
}

/// Marks objects in the order of their addresses, a word at a time.
pub struct Marker<'a> {
    numbering: &'a Numbering,
    stretch: usize,
    start: u64,
    marks: u64,
}

impl Marker<'_> {
    #[inline]
    pub fn mark(&mut self, address: u64) {
        if address - self.start >= WORD {
            self.flush();
            self.start = address - address % WORD;
        }
        self.marks |= 1 << (address / 8 % 64);
    }

    pub fn flush(&mut self) {
        if let Some(word) = self
            .numbering
            .position(self.start, &mut self.stretch)
            .and_then(|at| self.numbering.word(at))
        {
            word[0].fetch_or(std::mem::take(&mut self.marks), Relaxed);
        }
    }
}

/// With the count of words.
fn stretches(layout: &Layout) -> (Vec<(Range<u64>, usize)>, usize) {
    let mut ranges = Vec::<Range<u64>>::new();
    for objects in layout.regions.iter().map(|region| &region.objects) {
        let (start, end) = (
            objects.start - objects.start % WORD,
            objects.end.next_multiple_of(WORD),
        );
        match ranges.last_mut() {
            Some(last) if start.saturating_sub(last.end) <= MAX_GAP => last.end = end,
            _ => ranges.push(start..end),
        }
    }
    let mut len = 0;
    let placed = |range: Range<u64>| {
        let first = len;
        len += ((range.end - range.start) / WORD) as usize;
        (range, first)
    };
    (ranges.into_iter().map(placed).collect(), len)
}

impl Numbering {
    pub fn bytes_for(layout: &Layout) -> u64 {
        16 * stretches(layout).1 as u64
    }

    pub fn new(layout: &Layout) -> Self {
        let (stretches, len) = stretches(layout);
        let mut words = in_huge_pages(Vec::with_capacity(len));
        words.resize_with(len, Default::default);
        Self { stretches, words }
    }

    pub fn marker(&self) -> Marker<'_> {
        Marker {
            numbering: self,
            stretch: 0,
            start: 0,
            marks: 0,
        }
    }

    /// To be called when all are marked.
    pub fn count(&mut self) {
        let mut next = 1;
        for [marks, first] in &mut self.words {
            *first.get_mut() = next;
            next += u64::from(marks.get_mut().count_ones());
        }
    }

    /// The position of an address's mark among all. `stretch` is a guess, which this corrects.
    #[inline]
    fn position(&self, address: u64, stretch: &mut usize) -> Option<u64> {
        if !self.stretches[*stretch].0.contains(&address) {
            let index = self
                .stretches
                .partition_point(|(range, _)| range.end <= address);
            *stretch = self
                .stretches
                .get(index)?
                .0
                .contains(&address)
                .then_some(index)?;
        }
        let (range, first) = &self.stretches[*stretch];
        Some(64 * *first as u64 + (address - range.start) / 8)
    }

    #[inline]
    fn word(&self, position: u64) -> Option<&[AtomicU64; 2]> {
        self.words.get((position / 64) as usize)
    }

    /// Whether an object starts at a position, and the number that it has or would have.
    #[inline]
    fn number(&self, position: u64) -> Option<(bool, Node)> {
        let ([marks, first], bit) = (self.word(position)?, position % 64);
        let marks = marks.load(Relaxed);
        Some((
            marks >> bit & 1 != 0,
            first.load(Relaxed) as Node + (marks & !(u64::MAX << bit)).count_ones(),
        ))
    }

    fn find(&self, address: u64) -> Option<(bool, Node)> {
        self.number(self.position(address, &mut 0)?)
    }

    pub fn at(&self, address: u64) -> Option<Node> {
        self.find(address)
            .and_then(|(is_start, node)| is_start.then_some(node))
    }

    /// Many at once, so that their cache misses overlap. An address of no object gives 0. The addresses are used up.
    pub fn translate(&self, addresses: &mut [u64], nodes: &mut [Node]) {
        let mut stretch = 0;
        for address in &mut *addresses {
            *address = self.position(*address, &mut stretch).unwrap_or(u64::MAX);
            self.word(*address).into_iter().for_each(prefetch);
        }
        counting_bits(
            #[inline(always)]
            || {
                for (&position, node) in addresses.iter().zip(nodes) {
                    *node = self
                        .number(position)
                        .map_or(0, |(is_start, node)| if is_start { node } else { 0 });
                }
            },
        );
    }

    /// The last object that starts no later: a stack may point into one.
    pub fn around(&self, address: u64) -> Option<Node> {
        self.find(address)
            .map(|(is_start, node)| node - Node::from(!is_start))
            .filter(|&node| node != 0)
    }

    /// The number of the first object from a region's start on.
    pub fn first_from(&self, address: u64) -> Node {
        self.find(address).map_or(0, |(_, node)| node)
    }

    pub fn address(&self, node: Node) -> u64 {
        let index = self
            .words
            .partition_point(|word| word[1].load(Relaxed) <= node.into())
            - 1;
        let [marks, first] = self.words[index].each_ref().map(|half| half.load(Relaxed));
        let bit = (first..node.into())
            .fold(marks, |marks, _| marks & marks.wrapping_sub(1))
            .trailing_zeros();
        let (range, first_word) =
            &self.stretches[self.stretches.partition_point(|stretch| stretch.1 <= index) - 1];
        range.start + (index - first_word) as u64 * WORD + 8 * u64::from(bit)
    }
}
