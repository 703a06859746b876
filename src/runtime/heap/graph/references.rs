//! The references of objects, from when a walk meets them until their targets have numbers.

use rayon::prelude::*;

use super::edges::NodeId;
use super::narrow::with_room;
use super::numbering::Numbering;

/// Stands for a reference that leads to no object, or whose position is in the list of far ones.
const NO_POSITION: u32 = u32::MAX;
const REFERENCES_PER_JOB: usize = 1 << 16;

/// Each reference as the position of its target's bit in the [`Numbering`].
#[derive(Default)]
pub struct References {
    /// These 32 bits reach the first 32 GiB of a heap.
    near: Vec<u32>,
    /// The index and the position of each reference to an object beyond that.
    far: Vec<(usize, u64)>,
}

impl References {
    pub fn with_room(capacity: usize) -> Self {
        Self {
            near: with_room(capacity),
            far: Vec::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.near.len()
    }

    /// The memory that the far references take besides their edges.
    pub fn extra_bytes(&self) -> u64 {
        size_of_val(&self.far[..]) as u64
    }

    /// Adds references by their positions. A reference that leads outside the heap has none.
    #[inline]
    pub fn extend(&mut self, positions: impl Iterator<Item = Option<u64>>) {
        let Self { near, far } = self;
        let start = near.len();
        near.extend(
            positions
                .enumerate()
                .map(|(index, position)| match position {
                    Some(position) if position < NO_POSITION.into() => position as u32,
                    Some(position) => {
                        far.push((start + index, position));
                        NO_POSITION
                    }
                    None => NO_POSITION,
                }),
        );
    }

    pub fn extend_from(&mut self, later: &Self) {
        let start = self.near.len();
        self.near.extend_from_slice(&later.near);
        for &(index, position) in &later.far {
            self.far.push((start + index, position));
        }
    }

    pub fn clear(&mut self) {
        self.near.clear();
        self.far.clear();
    }

    /// Replaces each reference by the number of its target, in the same memory.
    pub fn into_targets(self, numbering: &Numbering) -> Vec<NodeId> {
        let mut targets = self.near;
        let jobs = targets.par_chunks_mut(REFERENCES_PER_JOB);
        jobs.for_each(|job| numbering.translate(job, NO_POSITION));
        for (index, position) in self.far {
            targets[index] = numbering.node_of_bit(position);
        }
        targets
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::clr::ObjectAddress;
    use crate::runtime::heap::generation::Generation;
    use crate::runtime::heap::graph::edges::ROOTS;
    use crate::runtime::heap::walk::{Layout, Region};

    #[test]
    fn objects_are_numbered_in_order_across_blocks_and_stretches() {
        const FAR: u64 = 1 << 32;
        let regions = [0x1020..0x2000, FAR..FAR + 0x100].map(|objects| Region {
            objects,
            generation: Generation::GEN0,
        });
        let layout = Layout {
            regions: regions.into(),
            gaps: Vec::new(),
        };
        let objects = [0x1020, 0x1040, 0x1800, FAR + 0x18].map(ObjectAddress);
        let mut numbering = Numbering::new(&layout);
        let mut marker = numbering.marker();
        for object in objects {
            marker.mark(object);
        }
        marker.flush();
        numbering.finish();

        assert_eq!([1, 2, 3, 4].map(|node| numbering.address(node)), objects);
        assert_eq!(numbering.node_at(ObjectAddress(0x1048)), None);
        assert_eq!(numbering.node_around(ObjectAddress(0x1048)), Some(2));
        assert_eq!(numbering.node_around(ObjectAddress(0x1008)), None);
        assert_eq!(numbering.first_node_from(FAR), 4);
        let mut references = References::default();
        references.extend(numbering.bit_positions(&[FAR + 0x18, 0x1800, 0x1808, 0x10]));
        let nodes = references.into_targets(&numbering);
        assert_eq!(nodes, [4, 3, ROOTS, ROOTS]);
    }

    #[test]
    fn a_position_beyond_32_bits_is_kept_with_its_index() {
        let mut later = References::default();
        later.extend([Some(5), None].into_iter());
        later.extend([Some(1 << 40), Some(NO_POSITION.into())].into_iter());
        let mut all = References::default();
        all.extend([Some(9)].into_iter());
        all.extend_from(&later);
        assert_eq!(all.near, [9, 5, NO_POSITION, NO_POSITION, NO_POSITION]);
        assert_eq!(all.far, [(3, 1 << 40), (4, NO_POSITION.into())]);
    }
}
