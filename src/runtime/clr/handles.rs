//! The GC handles of every table.
//!
//! A server GC has a handle table for each processor. The library of .NET 9 and 10 lists only as many as
//! the GC has heaps at the moment, and the GC adapts that count, so objects would seem to have no root.
//! The library is therefore watched as it finds its first table, and is then shown each other one there.

use std::sync::{Arc, Mutex};

use anyhow::Result;

use super::sos::GcHandle;
use super::{Memory, Passive};
use crate::support::sync::Locked;

const SEGMENT: u64 = 64 << 10;
const SEGMENT_HEADER: usize = 4096;
/// A table starts with the flags of the kinds of handle, which are the same in all.
const TABLE_START: usize = 40;
const MAX_TABLES: usize = 4096;

/// Notes where words are read, and gives another value for one.
struct Watched {
    memory: Arc<dyn Memory>,
    words: Mutex<Vec<u64>>,
    replaced: Option<(u64, u64)>,
}

impl Memory for Watched {
    fn read(&self, address: u64, to: &mut [u8]) -> usize {
        match self.replaced {
            _ if to.len() != 8 => {}
            Some((place, value)) if place == address => {
                to.copy_from_slice(&value.to_le_bytes());
                return 8;
            }
            _ => self.words.locked().push(address),
        }
        self.memory.read(address, to)
    }
}

impl Passive {
    pub fn handles(&self) -> Result<Vec<GcHandle>> {
        if !self.sos.collector()?.is_server {
            return Ok(self.sos.handles()?);
        }
        let watch = |replaced| {
            let watched = Arc::new(Watched {
                memory: self.memory.clone(),
                words: Mutex::default(),
                replaced,
            });
            let handles = self.sos_over(watched.clone())?.handles()?;
            Ok::<_, anyhow::Error>((handles, std::mem::take(&mut *watched.words.locked())))
        };
        let (mut handles, words) = watch(None)?;
        let Some(first) = handles
            .first()
            .and_then(|handle| self.place_of_table(handle, &words))
        else {
            return Ok(handles);
        };
        let start_of = |place: u64| self.memory.bytes(self.memory.word(place)?, TABLE_START);
        let others = (first + 8..)
            .step_by(8)
            .take(MAX_TABLES)
            .take_while(|&place| start_of(place) == start_of(first));
        for table in others
            .filter(|place| !words.contains(place))
            .filter_map(|place| self.memory.word(place))
        {
            handles.extend(watch(Some((first, table)))?.0);
        }
        handles.sort_by_key(|handle| handle.address);
        handles.dedup_by_key(|handle| handle.address);
        Ok(handles)
    }

    /// Of the words that were read, the one that points to this handle's table, as its segment's header does.
    fn place_of_table(&self, handle: &GcHandle, words: &[u64]) -> Option<u64> {
        let segment = handle.address & !(SEGMENT - 1);
        let header = self.memory.bytes(segment, SEGMENT_HEADER)?;
        let is_table = |table: u64| {
            memchr::memmem::find(&header, &table.to_le_bytes()).is_some()
                && self
                    .memory
                    .bytes(table, 128)
                    .is_some_and(|start| start.as_chunks().0.contains(&segment.to_le_bytes()))
        };
        words
            .iter()
            .copied()
            .find(|&place| self.memory.word(place).is_some_and(is_table))
    }
}
