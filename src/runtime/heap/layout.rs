//! Where the garbage collector keeps its objects.

use std::ops::Range;

use anyhow::{Result, ensure};

use crate::runtime::clr::Sos;

/// By the number of a region's generation.
pub const GENERATIONS: [&str; 6] = ["gen0", "gen1", "gen2", "LOH", "POH", "frozen"];
const FROZEN: usize = 5;
/// The room that an object takes at the least, and that follows the end of an allocation context.
pub const MIN_OBJECT: u64 = 24;
/// No region is this large: the records are damaged.
const MAX_REGION: u64 = 1 << 40;

/// A run of objects of one generation.
pub struct Region {
    pub objects: Range<u64>,
    pub generation: usize,
}

pub struct Layout {
    /// In the order of their addresses.
    pub regions: Vec<Region>,
    /// What threads have reserved and not yet filled, in order.
    pub gaps: Vec<Range<u64>>,
}

impl Layout {
    pub fn read(sos: &Sos) -> Result<Self> {
        let mut gaps: Vec<_> = sos
            .threads()?
            .into_iter()
            .map(|thread| thread.allocation)
            .collect();
        gaps.extend(sos.shared_allocation());
        let mut regions = Vec::new();
        for heap in sos.collector()?.heaps {
            let generations = sos.generations(heap)?;
            let [young, middle, ..] = &generations[..] else {
                continue;
            };
            gaps.push(young.allocation.clone());
            // A collector without regions keeps both young generations at the end of one of Gen2's segments.
            let shared =
                (young.first_segment == middle.first_segment).then_some(young.first_segment);
            for (generation, data) in generations
                .iter()
                .enumerate()
                .take(FROZEN)
                .skip(shared.map_or(0, |_| 2))
            {
                for segment in sos.segments(heap, data.first_segment)? {
                    let mut objects = segment.objects;
                    if Some(segment.address) == shared {
                        regions.push(Region {
                            objects: young.start..objects.end,
                            generation: 0,
                        });
                        regions.push(Region {
                            objects: middle.start..young.start,
                            generation: 1,
                        });
                        objects.end = middle.start;
                    }
                    regions.push(Region {
                        objects,
                        generation: if segment.is_frozen {
                            FROZEN
                        } else {
                            generation
                        },
                    });
                }
            }
        }
        regions.retain(|region| !region.objects.is_empty());
        regions.sort_by_key(|region| region.objects.start);
        regions.dedup_by(|later, earlier| later.objects.start < earlier.objects.end);
        ensure!(
            regions.iter().all(|region| region.len() < MAX_REGION),
            "the collector's records are damaged"
        );
        gaps.retain(|gap| gap.start != 0 && gap.start <= gap.end);
        gaps.iter_mut()
            .for_each(|gap| gap.end = gap.end.saturating_add(MIN_OBJECT));
        gaps.sort_by_key(|gap| gap.start);
        Ok(Self { regions, gaps })
    }

    pub fn index_of(&self, address: u64) -> Option<usize> {
        let index = self
            .regions
            .partition_point(|region| region.objects.end <= address);
        self.regions
            .get(index)?
            .objects
            .contains(&address)
            .then_some(index)
    }

    pub fn generation_of(&self, address: u64) -> Option<usize> {
        self.index_of(address)
            .map(|index| self.regions[index].generation)
    }

    pub fn bytes(&self) -> u64 {
        self.regions.iter().map(Region::len).sum()
    }
}

impl Region {
    pub fn len(&self) -> u64 {
        self.objects.end - self.objects.start
    }
}
