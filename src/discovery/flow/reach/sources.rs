//! Where the values in a method come from, and which instructions take them.

use std::ops::{Deref, Range};
use std::rc::Rc;

/// A value with more sources than this is unknown.
const MAX_SOURCES: usize = 32;

/// Where a value comes from. An instruction is given by its index.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Source {
    /// The argument at this position, where `this` counts too.
    Argument(usize),
    /// What an instruction pushes.
    Result(usize),
    /// What an instruction leaves in a variable whose address it is given.
    Written(usize),
    Unknown,
}

/// All the sources that a value may have, in order. Nearly every value has one, which then takes no allocation.
#[derive(Clone, Default, PartialEq)]
pub enum Sources {
    #[default]
    None,
    One(Source),
    Several(Rc<Vec<Source>>),
}

impl Deref for Sources {
    type Target = [Source];

    fn deref(&self) -> &[Source] {
        match self {
            Self::None => &[],
            Self::One(source) => std::slice::from_ref(source),
            Self::Several(all) => all,
        }
    }
}

impl Sources {
    pub const UNKNOWN: Self = Self::One(Source::Unknown);

    /// Adds the sources of another value, and tells whether these have changed.
    #[inline]
    pub fn join(&mut self, new: &Self) -> bool {
        self != new && self.join_different(new)
    }

    fn join_different(&mut self, new: &Self) -> bool {
        if *self == Self::UNKNOWN || new.iter().all(|source| self.contains(source)) {
            return false;
        }
        if self.iter().all(|source| new.contains(source)) {
            *self = new.clone();
            return true;
        }
        let mut all = self.to_vec();
        for source in new.iter() {
            if let Err(position) = all.binary_search(source) {
                all.insert(position, *source);
            }
        }
        *self = if all.len() > MAX_SOURCES {
            Self::UNKNOWN
        } else {
            Self::Several(all.into())
        };
        true
    }
}

/// The values that each instruction of a method takes.
pub struct Operands {
    /// For each instruction, where its operands are in `all`.
    ranges: Vec<Range<u32>>,
    all: Vec<Sources>,
}

impl Operands {
    pub fn new(instruction_count: usize) -> Self {
        Self {
            ranges: vec![0..0; instruction_count],
            all: Vec::new(),
        }
    }

    pub fn of(&self, index: usize) -> &[Sources] {
        let range = &self.ranges[index];
        &self.all[range.start as usize..range.end as usize]
    }

    /// The operands of an instruction for writing. The instruction gets exactly `count` of them.
    pub fn resized(&mut self, index: usize, count: usize) -> &mut [Sources] {
        let range = &mut self.ranges[index];
        if range.len() < count {
            let start = self.all.len();
            self.all
                .extend_from_within(range.start as usize..range.end as usize);
            self.all.resize(start + count, Sources::None);
            range.start = start as u32;
        }
        range.end = range.start + count as u32;
        &mut self.all[range.start as usize..range.end as usize]
    }

    pub fn consumers(&self) -> Consumers {
        let mut pairs = Vec::with_capacity(self.all.len());
        for index in 0..self.ranges.len() {
            for sources in self.of(index) {
                pairs.extend(sources.iter().map(|source| (*source, index)));
            }
        }
        pairs.sort_unstable();
        let (sources, instructions) = pairs.into_iter().unzip();
        Consumers {
            sources,
            instructions,
        }
    }
}

/// Each source with an instruction that takes its value, in order.
pub struct Consumers {
    sources: Vec<Source>,
    instructions: Vec<usize>,
}

impl Consumers {
    pub fn of(&self, source: Source) -> &[usize] {
        let start = self.sources.partition_point(|each| *each < source);
        let count = self.sources[start..].partition_point(|each| *each == source);
        &self.instructions[start..start + count]
    }
}
