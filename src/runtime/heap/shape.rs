//! What a walk needs of a type: how large its objects are, and where their references lie.

use std::ops::Range;

use crate::runtime::clr::Memory;

/// Flags in the first word of a MethodTable.
const HAS_COMPONENTS: u64 = 0x8000_0000;
const HAS_REFERENCES: u64 = 0x0100_0000;
const MAX_RUNS: u64 = 1 << 16;

/// The GC descriptor that lies before a MethodTable.
enum References {
    /// Each run's offset, and its length less the object's size.
    Runs(Vec<(u64, u64)>),
    /// For an array of structs: from `start`, so many bytes of references and then so many without, over and over.
    Repeating {
        start: u64,
        pattern: Vec<(u64, u64)>,
    },
}

pub struct Shape {
    /// The address of the MethodTable.
    pub table: u64,
    /// Counts the types in the order in which they were met.
    pub index: usize,
    pub base_size: u64,
    /// The size of an array's element or a string's character.
    pub stride: u64,
    references: References,
    /// For a type that can be unloaded, the object that keeps it loaded.
    pub loader: Option<u64>,
}

impl Shape {
    pub fn read(memory: &dyn Memory, table: u64, index: usize) -> Option<Self> {
        let head = memory.word(table)?;
        let before = |words: u64| memory.word(table.checked_sub(8 * words)?);
        let count = if head & HAS_REFERENCES == 0 {
            0
        } else {
            before(1)?.cast_signed()
        };
        let runs = 0..Some(count.unsigned_abs()).filter(|&runs| runs <= MAX_RUNS)?;
        let references = if count >= 0 {
            let mut runs: Vec<_> = runs
                .map(|run| before(2 + 2 * run).zip(before(3 + 2 * run)))
                .collect::<Option<_>>()?;
            runs.sort_unstable();
            References::Runs(runs)
        } else {
            let step = |run| {
                before(3 + run)
                    .map(|word| (8 * (word & 0xFFFF_FFFF), word >> 32))
                    .filter(|step| step.0 > 0)
            };
            References::Repeating {
                start: before(2)?,
                pattern: runs.map(step).collect::<Option<_>>()?,
            }
        };
        let stride = if head & HAS_COMPONENTS == 0 {
            0
        } else {
            head & 0xFFFF
        };
        // So no object takes less room than the smallest, even the empty string.
        (head >> 32 > 16).then_some(Self {
            table,
            index,
            base_size: head >> 32,
            stride,
            references,
            loader: None,
        })
    }

    /// `length` is what lies where an array has its length.
    #[inline]
    pub fn size(&self, length: u32) -> u64 {
        self.base_size + self.stride * u64::from(length)
    }

    /// How many references an object of this size has, null ones too.
    #[inline]
    pub fn reference_count(&self, size: u64) -> usize {
        let mut bytes = 0;
        self.each_run(size, |run| bytes += run.end.saturating_sub(run.start));
        bytes.div_ceil(8) as usize
    }

    /// Gives the offsets of each run of references in an object of this size, in order.
    #[inline]
    pub fn each_run(&self, size: u64, mut found: impl FnMut(Range<u64>)) {
        // The last word of an object's size is the header of the next.
        let end = size - 8;
        match &self.references {
            References::Runs(runs) => {
                for &(start, length) in runs {
                    found(start..start.wrapping_add(length).wrapping_add(size).min(end));
                }
            }
            References::Repeating { start, pattern } => {
                let mut at = *start;
                while at < end {
                    for &(references, others) in pattern {
                        found(at..(at + references).min(end));
                        at += references + others;
                    }
                }
            }
        }
    }
}
