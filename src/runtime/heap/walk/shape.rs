//! What a walk needs to know of a type: how large its objects are, and where their references lie.

use std::ops::Range;

use super::sizes::{HEAD_SIZE, HEADER_SIZE, WORD_SIZE};
use crate::runtime::clr::{Memory, MethodTable, ObjectAddress};

// The first word of a MethodTable has flags in its low half, and the base size in its high half.
const HAS_ELEMENTS: u64 = 0x8000_0000;
const HAS_REFERENCES: u64 = 0x0100_0000;
/// For a type with elements, these bits are the size of one.
const ELEMENT_SIZE: u64 = 0xFFFF;

/// No valid GC descriptor has more runs.
const MAX_RUNS: u64 = 1 << 16;

pub struct Shape {
    pub table: MethodTable,
    /// The types are numbered from 0, in the order in which they were met.
    pub index: usize,
    /// The size of an object that has no elements.
    pub base_size: u64,
    /// The size of an array's element or a string's character. It is 0 for other types.
    pub stride: u64,
    references: References,
    /// A bit for each word that is a reference, if those are the same in all objects and among the first 64.
    pub reference_words: Option<u64>,
    /// For a type that can be unloaded, the object that keeps it loaded.
    pub loader: Option<ObjectAddress>,
}

/// Where an object's references lie, as the type's GC descriptor gives it.
enum References {
    /// These are in the order of their offsets.
    Runs(Vec<Run>),
    /// In an array of structs, the pattern starts at the offset `start`, and repeats for each element.
    Repeating { start: u64, pattern: Vec<Step> },
}

/// Some references that lie side by side.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Run {
    offset: u64,
    /// The run's length in bytes, less the object's size. So one run fits an array of any length.
    length_less_size: u64,
}

/// Some bytes of references, followed by some bytes of other data.
#[derive(Clone, Copy)]
struct Step {
    reference_bytes: u64,
    other_bytes: u64,
}

impl References {
    /// Reads the GC descriptor, which lies before the MethodTable and is read backwards.
    ///
    /// Its first word is a count. A positive count is of runs, which take two words each. A negative count
    /// is of the steps of a pattern, which take one word each and follow the pattern's start.
    fn read(memory: &dyn Memory, table: MethodTable) -> Option<Self> {
        let word = |index: u64| memory.word(table.0.checked_sub(WORD_SIZE as u64 * (index + 1))?);
        let signed_count = word(0)?.cast_signed();
        let count = signed_count.unsigned_abs();
        if count > MAX_RUNS {
            return None;
        }
        if signed_count >= 0 {
            let mut runs = Vec::new();
            for index in 0..count {
                runs.push(Run {
                    offset: word(1 + 2 * index)?,
                    length_less_size: word(2 + 2 * index)?,
                });
            }
            runs.sort_unstable();
            return Some(Self::Runs(runs));
        }
        let start = word(1)?;
        let mut pattern = Vec::new();
        for index in 0..count {
            let step = word(2 + index)?;
            let reference_count = u64::from(step as u32);
            // A pattern of such steps might never advance.
            if reference_count == 0 {
                return None;
            }
            pattern.push(Step {
                reference_bytes: WORD_SIZE as u64 * reference_count,
                other_bytes: step >> 32,
            });
        }
        Some(Self::Repeating { start, pattern })
    }
}

impl Shape {
    /// Reads a MethodTable. It gives `None` if the memory there cannot be one.
    pub fn read(memory: &dyn Memory, table: MethodTable, index: usize) -> Option<Self> {
        let first_word = memory.word(table.0)?;
        let base_size = first_word >> 32;
        // No real type is this small. A larger size is padded to at least `MIN_OBJECT_SIZE`, so a walk always
        // advances.
        if base_size <= HEAD_SIZE as u64 {
            return None;
        }
        let references = if first_word & HAS_REFERENCES == 0 {
            References::Runs(Vec::new())
        } else {
            References::read(memory, table)?
        };
        let stride = if first_word & HAS_ELEMENTS == 0 {
            0
        } else {
            first_word & ELEMENT_SIZE
        };
        let mut shape = Self {
            table,
            index,
            base_size,
            stride,
            references,
            reference_words: None,
            loader: None,
        };
        shape.reference_words = shape.find_reference_words();
        Some(shape)
    }

    fn find_reference_words(&self) -> Option<u64> {
        let has_none = matches!(&self.references, References::Runs(runs) if runs.is_empty());
        if has_none {
            return Some(0);
        }
        let is_small = self.base_size <= u64::from(u64::BITS) * WORD_SIZE as u64;
        if self.stride != 0 || !is_small {
            return None;
        }
        let mut words = 0;
        self.each_run(self.base_size, |run| {
            for word in run.start / WORD_SIZE as u64..run.end / WORD_SIZE as u64 {
                words |= 1 << word;
            }
        });
        Some(words)
    }

    /// The size of an object with this many elements. For a type without elements, `length` may be anything.
    #[inline]
    pub fn size(&self, length: u32) -> u64 {
        self.base_size + self.stride * u64::from(length)
    }

    /// Calls `found` with the offsets of each run of references in an object of this size, in order.
    #[inline]
    pub fn each_run(&self, size: u64, mut found: impl FnMut(Range<u64>)) {
        let object_end = size - HEADER_SIZE;
        match &self.references {
            References::Runs(runs) => {
                for run in runs {
                    let length = run.length_less_size.wrapping_add(size);
                    found(run.offset..run.offset.wrapping_add(length).min(object_end));
                }
            }
            References::Repeating { start, pattern } => {
                let mut at = *start;
                while at < object_end {
                    for step in pattern {
                        found(at..(at + step.reference_bytes).min(object_end));
                        at += step.reference_bytes + step.other_bytes;
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Memory from address 0.
    struct Words(Vec<u64>);

    impl Memory for Words {
        fn read(&self, address: u64, to: &mut [u8]) -> usize {
            let Some(word) = self.0.get(address as usize / WORD_SIZE) else {
                return 0;
            };
            to.copy_from_slice(&word.to_le_bytes());
            WORD_SIZE
        }
    }

    /// Reads a shape from words of which the last is the MethodTable's first.
    fn shape(words: &[u64]) -> Option<Shape> {
        let table = MethodTable((WORD_SIZE * (words.len() - 1)) as u64);
        Shape::read(&Words(words.to_vec()), table, 0)
    }

    fn runs(shape: &Shape, length: u32) -> Vec<Range<u64>> {
        let mut runs = Vec::new();
        shape.each_run(shape.size(length), |run| runs.push(run));
        runs
    }

    #[test]
    fn the_runs_of_a_class_come_in_order() {
        let class = shape(&[
            16_u64.wrapping_sub(48), // the length of the second run
            8,                       // its offset
            8_u64.wrapping_sub(48),  // the length of the first run
            32,                      // its offset
            2,                       // the count of runs
            (48 << 32) | HAS_REFERENCES,
        ]);
        let class = class.unwrap();
        assert_eq!(runs(&class, 99), [8..24, 32..40]);
        assert_eq!(class.reference_words, Some(0b1_0110));
    }

    #[test]
    fn the_pattern_of_an_array_of_structs_repeats() {
        let array = shape(&[
            (8 << 32) | 1,            // one reference, and then 8 other bytes
            16,                       // the start
            (-1_i64).cast_unsigned(), // the count of steps
            (24 << 32) | HAS_REFERENCES | HAS_ELEMENTS | 16,
        ]);
        assert_eq!(runs(&array.unwrap(), 3), [16..24, 32..40, 48..56]);
    }

    #[test]
    fn what_would_stall_a_walk_is_no_shape() {
        assert!(shape(&[16 << 32]).is_none());
        let empty_step = [0, 16, (-1_i64).cast_unsigned(), (24 << 32) | HAS_REFERENCES];
        assert!(shape(&empty_step).is_none());
    }
}
