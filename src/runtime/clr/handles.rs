//! Lists the GC handles of every handle table.
//!
//! A server collector has a handle table for each processor. The data access library of .NET 9 and 10 lists
//! only as many tables as the collector has heaps at the moment, and the collector adapts that count, so
//! objects would seem to have no root. We therefore watch where the library reads the pointer to its first
//! table. Then we run it again for each table that it left out, with a pointer to that table in that place.

use std::sync::{Arc, Mutex};

use anyhow::Result;

use super::sos::GcHandle;
use super::{Memory, Passive};
use crate::support::sync::Locked;

const WORD_SIZE: usize = 8;
/// A table keeps its handles in segments of this size and alignment.
const SEGMENT_SIZE: u64 = 64 << 10;
/// A segment's header, which points to the segment's table, lies within this many bytes.
const SEGMENT_HEADER_SIZE: usize = 4096;
/// A table's pointer to its first segment lies within this many bytes.
const TABLE_HEADER_SIZE: usize = 128;
/// A table starts with this many bytes of flags for the kinds of handle, which are the same in all tables.
const TABLE_FLAGS_SIZE: usize = 40;
const MAX_TABLES: usize = 4096;

/// A word of the target's memory that reads as another value.
#[derive(Clone, Copy)]
struct ReplacedWord {
    address: u64,
    value: u64,
}

/// Memory that records which single words are read, and may replace one word.
struct WatchedMemory {
    memory: Arc<dyn Memory>,
    words_read: Mutex<Vec<u64>>,
    replaced: Option<ReplacedWord>,
}

impl Memory for WatchedMemory {
    fn read(&self, address: u64, to: &mut [u8]) -> usize {
        if to.len() == WORD_SIZE {
            if let Some(replaced) = self.replaced
                && replaced.address == address
            {
                to.copy_from_slice(&replaced.value.to_le_bytes());
                return WORD_SIZE;
            }
            self.words_read.locked().push(address);
        }
        self.memory.read(address, to)
    }
}

/// The handles that the library listed, and the addresses of the words that it read to find them.
struct WatchedListing {
    handles: Vec<GcHandle>,
    words_read: Vec<u64>,
}

impl Passive {
    /// The GC handles of every table, including those that the library would leave out.
    pub fn handles(&self) -> Result<Vec<GcHandle>> {
        if !self.sos.collector()?.is_server {
            return Ok(self.sos.listed_handles()?);
        }
        let WatchedListing {
            mut handles,
            words_read,
        } = self.list_watched(None)?;
        let first_slot = handles
            .first()
            .and_then(|handle| self.table_slot_of(handle, &words_read));
        let Some(first_slot) = first_slot else {
            return Ok(handles);
        };
        for slot in self.table_slots_after(first_slot) {
            if !words_read.contains(&slot)
                && let Some(table) = self.memory.word(slot)
            {
                let replaced = ReplacedWord {
                    address: first_slot,
                    value: table,
                };
                handles.extend(self.list_watched(Some(replaced))?.handles);
            }
        }
        handles.sort_by_key(|handle| handle.address);
        handles.dedup_by_key(|handle| handle.address);
        Ok(handles)
    }

    /// Has a new instance of the library list the handles.
    fn list_watched(&self, replaced: Option<ReplacedWord>) -> Result<WatchedListing> {
        let watched = Arc::new(WatchedMemory {
            memory: self.memory.clone(),
            words_read: Mutex::default(),
            replaced,
        });
        let handles = self.sos_over(watched.clone())?.listed_handles()?;
        let words_read = std::mem::take(&mut *watched.words_read.locked());
        Ok(WatchedListing {
            handles,
            words_read,
        })
    }

    /// Finds, among the words that were read, the slot in the runtime's array of tables that points to the
    /// handle's table. That table and the handle's segment point to each other.
    fn table_slot_of(&self, handle: &GcHandle, words_read: &[u64]) -> Option<u64> {
        let segment = handle.address & !(SEGMENT_SIZE - 1);
        let segment_header = self.memory.bytes(segment, SEGMENT_HEADER_SIZE)?;
        let is_in_segment_header =
            |table: u64| memchr::memmem::find(&segment_header, &table.to_le_bytes()).is_some();
        let points_to_segment = |table: u64| {
            let header = self.memory.bytes(table, TABLE_HEADER_SIZE);
            header.is_some_and(|header| header.as_chunks().0.contains(&segment.to_le_bytes()))
        };
        words_read.iter().copied().find(|&slot| {
            let table = self.memory.word(slot);
            table.is_some_and(|table| is_in_segment_header(table) && points_to_segment(table))
        })
    }

    /// The slots that follow the first in the array of tables. Its length is not known, so it is taken to
    /// end where a slot points to something that does not start as the first table does.
    fn table_slots_after(&self, first_slot: u64) -> impl Iterator<Item = u64> {
        let flags_of = |slot: u64| self.memory.bytes(self.memory.word(slot)?, TABLE_FLAGS_SIZE);
        let first_flags = flags_of(first_slot);
        (first_slot..)
            .step_by(WORD_SIZE)
            .skip(1)
            .take(MAX_TABLES)
            .take_while(move |&slot| flags_of(slot) == first_flags)
    }
}
