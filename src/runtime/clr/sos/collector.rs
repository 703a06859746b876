//! The garbage collector's heaps, generations and segments.

use std::ops::Range;

use super::interfaces::{Sos, Sos8, Sos12};
use super::lists::MAX_ITEMS;
use super::records::GenerationRecord;
use crate::runtime::clr::com::{Cast, Result};

/// The state of the garbage collector as a whole.
pub struct Collector {
    pub is_server: bool,
    /// This is false during a collection.
    pub is_consistent: bool,
    pub heaps: Vec<GcHeap>,
}

/// One of the collector's heaps.
#[derive(Clone, Copy)]
pub enum GcHeap {
    /// The only heap of a workstation collector.
    Workstation,
    /// The heap of a server collector that has this address.
    Server(u64),
}

/// One generation of one heap.
pub struct GenerationData {
    pub first_segment: u64,
    /// If the collector has no regions, where the generation starts in the segment that it shares with others.
    pub start: u64,
    /// The memory that is reserved for new objects and not yet used.
    pub allocation: Range<u64>,
}

/// A block of memory that holds objects. The library calls a region a segment too.
pub struct Segment {
    pub address: u64,
    pub objects: Range<u64>,
    /// Whether its objects, such as string literals, are never collected.
    pub is_frozen: bool,
}

impl Sos {
    pub fn collector(&self) -> Result<Collector> {
        let record = self.collector_record()?;
        let is_server = record.is_server != 0;
        let heaps = if is_server {
            self.server_heaps(record.heap_count)?
        } else {
            vec![GcHeap::Workstation]
        };
        Ok(Collector {
            is_server,
            is_consistent: record.is_consistent != 0,
            heaps,
        })
    }

    fn server_heaps(&self, count: u32) -> Result<Vec<GcHeap>> {
        let mut addresses = vec![0; MAX_ITEMS.min(count as usize)];
        // SAFETY: the buffer has room for that many addresses.
        unsafe { self.heap_list(addresses.len() as u32, addresses.as_mut_ptr()) }?;
        Ok(addresses.into_iter().map(GcHeap::Server).collect())
    }

    /// The memory that is reserved for new objects, in a process whose threads all allocate from one place.
    pub fn shared_allocation(&self) -> Result<Range<u64>> {
        let sos = self.to::<Sos12>()?;
        let mut start = 0;
        // SAFETY: the pointer is to a local.
        let end = unsafe { sos.shared_allocation(&raw mut start) }?;
        Ok(start..end)
    }

    /// A heap's generations in this order: Gen0, Gen1, Gen2, the large objects and the pinned objects.
    pub fn generations(&self, heap: GcHeap) -> Result<Vec<GenerationData>> {
        const ROOM: u32 = 16;
        let sos = self.to::<Sos8>()?;
        let mut records = [GenerationRecord::default(); ROOM as usize];
        let to = records.as_mut_ptr();
        // SAFETY: the buffer has the stated room.
        let count = unsafe {
            match heap {
                GcHeap::Workstation => sos.generations(ROOM, to),
                GcHeap::Server(address) => sos.server_generations(address, ROOM, to),
            }
        }?;
        let filled = records.iter().take(count as usize);
        let generations = filled.map(|record| GenerationData {
            first_segment: record.first_segment,
            start: record.start,
            allocation: record.allocation_start..record.allocation_limit,
        });
        Ok(generations.collect())
    }

    /// The list of segments that starts at `first_segment`.
    pub fn segments(&self, heap: GcHeap, first_segment: u64) -> Result<Vec<Segment>> {
        const READ_ONLY: u64 = 1;
        let heap = match heap {
            GcHeap::Workstation => self.workstation_heap_record()?,
            GcHeap::Server(address) => self.server_heap_record(address)?,
        };
        let mut segments = Vec::new();
        let mut address = first_segment;
        while address != 0 && segments.len() < MAX_ITEMS {
            let segment = self.segment_record(address)?;
            // The segment that is being filled does not know its own end.
            let end = if address == heap.ephemeral_segment {
                heap.allocated_end
            } else {
                segment.allocated_end
            };
            segments.push(Segment {
                address,
                objects: segment.first_object..end,
                is_frozen: segment.flags & READ_ONLY != 0,
            });
            address = segment.next_segment;
        }
        Ok(segments)
    }
}
