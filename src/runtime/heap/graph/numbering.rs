//! Numbers the objects without a table of addresses: a bit marks where each starts, and its number is
//! the count of marks before it.

use std::ops::Range;

use super::Node;
use crate::runtime::clr::platform;
use crate::runtime::heap::layout::Layout;

/// The bytes of heap that one word of marks stands for.
const SPAN: u64 = 64 * 8;

pub struct Numbering {
    /// Each region's objects, and where its words start.
    regions: Vec<(Range<u64>, usize)>,
    /// 64 marks, and the number of the first of them.
    words: Vec<[u64; 2]>,
}

/// One region's marks.
pub struct Marks<'a> {
    start: u64,
    words: &'a mut [[u64; 2]],
}

impl Marks<'_> {
    #[inline]
    pub fn mark(&mut self, address: u64) {
        let offset = address - self.start;
        self.words[(offset / SPAN) as usize][0] |= 1 << (offset / 8 % 64);
    }
}

fn word_count(objects: &Range<u64>) -> usize {
    (objects.end - objects.start).div_ceil(SPAN) as usize
}

impl Numbering {
    pub fn bytes_for(layout: &Layout) -> u64 {
        layout.bytes() / SPAN * 16
    }

    pub fn new(layout: &Layout) -> Self {
        let (mut regions, mut len) = (Vec::new(), 0);
        for region in &layout.regions {
            regions.push((region.objects.clone(), len));
            len += word_count(&region.objects);
        }
        Self { regions, words: platform::zeroed(len) }
    }

    pub fn marks(&mut self) -> impl Iterator<Item = Marks<'_>> {
        let mut rest = &mut self.words[..];
        self.regions.iter().map(move |(objects, _)| Marks {
            start: objects.start,
            words: rest.split_off_mut(..word_count(objects)).unwrap_or_default(),
        })
    }

    /// To be called when all are marked.
    pub fn count(&mut self) {
        let mut next = 1;
        for word in &mut self.words {
            word[1] = next;
            next += u64::from(word[0].count_ones());
        }
    }

    /// Whether an object starts at an address, and the number that it has or would have. `region` is a
    /// guess, which this corrects: most references are to a neighbour.
    #[inline]
    fn find(&self, address: u64, region: &mut usize) -> Option<(bool, Node)> {
        if !self.regions[*region].0.contains(&address) {
            let index = self.regions.partition_point(|(objects, _)| objects.end <= address);
            *region = self.regions.get(index)?.0.contains(&address).then_some(index)?;
        }
        let (objects, first_word) = &self.regions[*region];
        let offset = address - objects.start;
        let ([marks, first], bit) = (self.words[first_word + (offset / SPAN) as usize], offset / 8 % 64);
        Some((marks >> bit & 1 != 0, first as Node + (marks & !(u64::MAX << bit)).count_ones()))
    }

    #[inline]
    pub fn at(&self, address: u64, region: &mut usize) -> Option<Node> {
        self.find(address, region).and_then(|(is_start, node)| is_start.then_some(node))
    }

    /// The last object that starts no later: a stack may point into one.
    pub fn around(&self, address: u64) -> Option<Node> {
        self.find(address, &mut 0).map(|(is_start, node)| node - Node::from(!is_start)).filter(|&node| node != 0)
    }

    /// The number of the first object from a region's start on.
    pub fn first_from(&self, address: u64) -> Node {
        self.find(address, &mut 0).map_or(0, |(_, node)| node)
    }

    pub fn address(&self, node: Node) -> u64 {
        let index = self.words.partition_point(|word| word[1] <= node.into()) - 1;
        let [marks, first] = self.words[index];
        let bit = (first..node.into()).fold(marks, |marks, _| marks & marks.wrapping_sub(1)).trailing_zeros();
        let (objects, first_word) = &self.regions[self.regions.partition_point(|region| region.1 <= index) - 1];
        objects.start + (index - first_word) as u64 * SPAN + 8 * u64::from(bit)
    }
}
