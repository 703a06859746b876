//! One object as a walk meets it, and the references in it.

use super::shape::Shape;
use super::sizes::{HEADER_SIZE, LENGTH_OFFSET, WINDOW_SIZE, WORD_SIZE};
use crate::runtime::clr::{Memory, ObjectAddress};

#[derive(Clone, Copy)]
pub struct Object<'a> {
    pub address: ObjectAddress,
    /// Its size as ClrMD and SOS count it: with the header, and without padding.
    pub size: u64,
    pub shape: &'static Shape,
    /// Its bytes from the MethodTable pointer on: all of a small object, and only the start of a large one.
    pub bytes: &'a [u8],
}

/// The 64 bits at an offset, or 0 if the bytes end before them.
#[inline]
pub fn word_at(bytes: &[u8], offset: usize) -> u64 {
    bytes
        .get(offset..)
        .and_then(<[u8]>::first_chunk)
        .map_or(0, |&word| u64::from_le_bytes(word))
}

/// The length of the array or string whose bytes these are.
#[inline]
pub fn length_in(bytes: &[u8]) -> u32 {
    word_at(bytes, LENGTH_OFFSET as usize) as u32
}

impl Object<'_> {
    /// The length of an array or a string.
    #[inline]
    pub fn length(&self) -> u32 {
        length_in(self.bytes)
    }

    /// Adds the target of each reference that is not null to a list.
    #[inline]
    pub fn push_references(&self, memory: &dyn Memory, targets: &mut Vec<u64>) {
        let is_whole = self.size - HEADER_SIZE <= self.bytes.len() as u64;
        let Some(mut words) = self.shape.reference_words.filter(|_| is_whole) else {
            return self.each_reference(memory, |_, target| targets.push(target.0));
        };
        while words != 0 {
            let target = word_at(self.bytes, WORD_SIZE * words.trailing_zeros() as usize);
            // A branch on whether it is null could not be predicted.
            targets.push(target);
            targets.truncate(targets.len() - usize::from(target == 0));
            // This clears the lowest bit.
            words &= words - 1;
        }
    }

    /// Calls `found` with the offset and the target of each reference that is not null.
    #[inline]
    pub fn each_reference(&self, memory: &dyn Memory, mut found: impl FnMut(u64, ObjectAddress)) {
        if self.size - HEADER_SIZE > self.bytes.len() as u64 {
            return self.each_reference_from_memory(memory, &mut found);
        }
        let words = self.bytes.as_chunks::<WORD_SIZE>().0;
        self.shape.each_run(self.size, |run| {
            let first = run.start as usize / WORD_SIZE;
            let end = words.len().min(run.end as usize / WORD_SIZE);
            for (index, &word) in (first..).zip(words.get(first..end).unwrap_or_default()) {
                if let Some(target) = ObjectAddress(u64::from_le_bytes(word)).non_null() {
                    found((WORD_SIZE * index) as u64, target);
                }
            }
        });
    }

    /// Does the same for an object of which `bytes` holds only the start, by reading it a window at a time.
    #[cold]
    fn each_reference_from_memory(
        &self,
        memory: &dyn Memory,
        found: &mut dyn FnMut(u64, ObjectAddress),
    ) {
        let mut window = Vec::new();
        let mut window_start = 0;
        self.shape.each_run(self.size, |run| {
            for offset in run.step_by(WORD_SIZE) {
                let window_end = window_start + window.len() as u64;
                if offset < window_start || offset + WORD_SIZE as u64 > window_end {
                    window_start = offset;
                    window.resize(WINDOW_SIZE.min((self.size - offset) as usize), 0);
                    memory.fill(self.address.at(offset), &mut window);
                }
                let word = word_at(&window, (offset - window_start) as usize);
                if let Some(target) = ObjectAddress(word).non_null() {
                    found(offset, target);
                }
            }
        });
    }
}
