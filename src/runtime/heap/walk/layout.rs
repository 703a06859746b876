//! Where the garbage collector keeps its objects.

use std::ops::Range;

use anyhow::{Result, ensure};

use super::sizes::MIN_OBJECT_SIZE;
use crate::runtime::clr::Sos;
use crate::runtime::clr::sos::{GcHeap, GenerationData};
use crate::runtime::heap::generation::Generation;

/// No region is this large, unless the collector's records are damaged.
const MAX_REGION_SIZE: u64 = 1 << 40;

/// A run of objects of one generation.
pub struct Region {
    pub objects: Range<u64>,
    pub generation: Generation,
}

impl Region {
    pub fn len(&self) -> u64 {
        self.objects.end - self.objects.start
    }
}

pub struct Layout {
    /// These are in the order of their addresses, and do not overlap.
    pub regions: Vec<Region>,
    /// The memory inside the regions that threads have reserved and not yet filled, in the same order.
    pub gaps: Vec<Range<u64>>,
}

impl Layout {
    pub fn read(sos: &Sos) -> Result<Self> {
        let mut regions = Vec::new();
        let mut gaps = Vec::new();
        for thread in sos.threads()? {
            gaps.push(thread.allocation);
        }
        if let Ok(allocation) = sos.shared_allocation() {
            gaps.push(allocation);
        }
        for heap in sos.collector()?.heaps {
            let generations = sos.generations(heap)?;
            if let [gen0, _, ..] = &generations[..] {
                gaps.push(gen0.allocation.clone());
                regions.extend(regions_of(sos, heap, &generations)?);
            }
        }

        regions.retain(|region| !region.objects.is_empty());
        regions.sort_by_key(|region| region.objects.start);
        regions.dedup_by(|later, earlier| later.objects.start < earlier.objects.end);
        ensure!(
            regions.iter().all(|region| region.len() < MAX_REGION_SIZE),
            "the collector's records are damaged"
        );

        gaps.retain(|gap| gap.start != 0 && gap.start <= gap.end);
        for gap in &mut gaps {
            gap.end = gap.end.saturating_add(MIN_OBJECT_SIZE);
        }
        gaps.sort_by_key(|gap| gap.start);
        Ok(Self { regions, gaps })
    }

    /// The index of the region that holds a location.
    pub fn index_of(&self, location: u64) -> Option<usize> {
        let index = self
            .regions
            .partition_point(|region| region.objects.end <= location);
        let region = self.regions.get(index)?;
        region.objects.contains(&location).then_some(index)
    }

    /// The region that holds a location.
    pub fn region_of(&self, location: u64) -> Option<&Region> {
        Some(&self.regions[self.index_of(location)?])
    }

    /// The size of all regions together.
    pub fn bytes(&self) -> u64 {
        self.regions.iter().map(Region::len).sum()
    }
}

/// The regions of one of the collector's heaps. `generations` must have at least Gen0 and Gen1.
fn regions_of(sos: &Sos, heap: GcHeap, generations: &[GenerationData]) -> Result<Vec<Region>> {
    let gen0 = &generations[0];
    let gen1 = &generations[1];
    // A collector that uses segments, and not regions, keeps Gen1 and then Gen0 at the end of one of Gen2's.
    let uses_segments = gen0.first_segment == gen1.first_segment;
    let mut regions = Vec::new();
    for (generation, data) in Generation::COLLECTED.into_iter().zip(generations) {
        let is_young = generation == Generation::GEN0 || generation == Generation::GEN1;
        if uses_segments && is_young {
            continue;
        }
        for segment in sos.segments(heap, data.first_segment)? {
            let mut objects = segment.objects;
            if uses_segments && segment.address == gen0.first_segment {
                regions.push(Region {
                    objects: gen0.start..objects.end,
                    generation: Generation::GEN0,
                });
                regions.push(Region {
                    objects: gen1.start..gen0.start,
                    generation: Generation::GEN1,
                });
                objects.end = gen1.start;
            }
            let generation = if segment.is_frozen {
                Generation::FROZEN
            } else {
                generation
            };
            regions.push(Region {
                objects,
                generation,
            });
        }
    }
    Ok(regions)
}
