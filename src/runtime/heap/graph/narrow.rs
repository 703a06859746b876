//! Arrays that have an entry for every object, at two bytes an entry.

use crate::runtime::clr::{in_huge_pages, prefetch};

/// Stands for a value that is kept in the list of wide values.
const WIDE: u16 = u16::MAX;
/// This many consecutive offsets share a base.
const OFFSETS_PER_BASE: usize = 64;

/// An empty array with room for `capacity` entries. The room costs no memory until it is written to.
pub fn with_room<T>(capacity: usize) -> Vec<T> {
    let mut array = Vec::new();
    // If the system does not promise so much at once, the array grows as it is filled.
    let _ = array.try_reserve_exact(capacity);
    in_huge_pages(array)
}

/// Numbers of 32 bits, of which nearly all fit into 16.
#[derive(Default)]
pub struct NarrowArray {
    narrow: Vec<u16>,
    /// The index and the value of each entry that does not fit, in order.
    wide: Vec<(usize, u32)>,
}

impl NarrowArray {
    pub fn with_room(capacity: usize) -> Self {
        Self {
            narrow: with_room(capacity),
            wide: Vec::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.narrow.len()
    }

    #[inline]
    pub fn get(&self, index: usize) -> u32 {
        match self.narrow[index] {
            WIDE => self.wide_value(index),
            value => value.into(),
        }
    }

    #[inline]
    pub fn prefetch(&self, index: usize) {
        prefetch(&self.narrow[index]);
    }

    #[cold]
    fn wide_value(&self, index: usize) -> u32 {
        let position = self.wide.partition_point(|&(own, _)| own < index);
        self.wide[position].1
    }

    pub fn extend_from(&mut self, values: &[u32]) {
        let start = self.narrow.len();
        let narrowed = values.iter().map(|&value| value.min(WIDE.into()) as u16);
        self.narrow.extend(narrowed);
        let greatest = self.narrow[start..].iter().copied().fold(0, u16::max);
        if greatest == WIDE {
            let indexed = (start..).zip(values.iter().copied());
            let wide = indexed.filter(|&(_, value)| value >= WIDE.into());
            self.wide.extend(wide);
        }
    }
}

/// Offsets that never decrease. Each is kept as its distance from a base that it shares with its neighbours.
#[derive(Default)]
pub struct Offsets {
    bases: Vec<u32>,
    distances: NarrowArray,
}

impl Offsets {
    pub fn with_room(capacity: usize) -> Self {
        Self {
            bases: Vec::new(),
            distances: NarrowArray::with_room(capacity),
        }
    }

    pub fn len(&self) -> usize {
        self.distances.len()
    }

    #[inline]
    pub fn get(&self, index: usize) -> usize {
        (self.bases[index / OFFSETS_PER_BASE] + self.distances.get(index)) as usize
    }

    #[inline]
    pub fn prefetch(&self, index: usize) {
        prefetch(&self.bases[index / OFFSETS_PER_BASE]);
        self.distances.prefetch(index);
    }

    /// Appends offsets that count from `origin`. They are overwritten.
    pub fn extend_from(&mut self, origin: u32, offsets: &mut [u32]) {
        let mut index = self.len();
        let mut rest = &mut *offsets;
        while let Some(&first) = rest.first() {
            if index.is_multiple_of(OFFSETS_PER_BASE) {
                self.bases.push(origin + first);
            }
            let base = self.bases[index / OFFSETS_PER_BASE];
            let count = rest.len().min(OFFSETS_PER_BASE - index % OFFSETS_PER_BASE);
            for offset in rest.split_off_mut(..count).unwrap_or_default() {
                *offset = origin + *offset - base;
            }
            index += count;
        }
        self.distances.extend_from(offsets);
    }
}

#[cfg(test)]
impl From<&[u32]> for NarrowArray {
    fn from(values: &[u32]) -> Self {
        let mut array = Self::default();
        array.extend_from(values);
        array
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_values_are_kept_among_narrow_ones() {
        let mut array = NarrowArray::default();
        array.extend_from(&[7, 65_535]);
        array.extend_from(&[65_534, u32::MAX, 0]);
        let values: Vec<_> = (0..array.len()).map(|index| array.get(index)).collect();
        assert_eq!(values, [7, 65_535, 65_534, u32::MAX, 0]);
    }

    #[test]
    fn offsets_are_kept_across_parts_and_long_steps() {
        let mut random = fastrand::Rng::with_seed(3);
        let mut offsets = Offsets::default();
        let mut expected = Vec::new();
        let mut origin = 0;
        for _ in 0..50 {
            let mut part = Vec::new();
            let mut offset = 0;
            for _ in 0..random.usize(0..200) {
                part.push(offset);
                expected.push((origin + offset) as usize);
                let longest_step = if random.u8(0..40) == 0 { 200_000 } else { 4 };
                offset += random.u32(0..longest_step);
            }
            offsets.extend_from(origin, &mut part);
            origin += offset;
        }
        let kept: Vec<_> = (0..offsets.len()).map(|index| offsets.get(index)).collect();
        assert_eq!(kept, expected);
    }
}
