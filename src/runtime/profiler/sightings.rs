//! The events of a recording by which its samples are corrected. They go to a file, since their number grows with its length.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, ErrorKind, Read, Seek, Write};

use crate::runtime::nettrace::{Event, Meaning, StackId};

pub enum Sighting {
    /// All threads were asked to stop, which has taken so many ticks.
    Request {
        taken: u64,
    },
    Allocation {
        thread: u64,
        stack: StackId,
    },
    /// The stack is the one that has triggered the collection.
    CollectionEnd {
        thread: u64,
        stack: StackId,
    },
}

/// A record has one of these, a time, a thread, and a stack or a number of ticks.
const REQUEST: u64 = 0;
const ALLOCATION: u64 = 1;
const COLLECTION_END: u64 = 2;

pub struct SightingWriter {
    records: BufWriter<File>,
    /// By thread, when it has asked the others to stop.
    requests: HashMap<u64, u64>,
    /// By thread, where it has last triggered a collection.
    triggers: HashMap<u64, StackId>,
}

impl SightingWriter {
    pub fn new(file: File) -> Self {
        Self {
            records: BufWriter::new(file),
            requests: HashMap::new(),
            triggers: HashMap::new(),
        }
    }

    pub fn note(&mut self, event: &Event<'_>) -> io::Result<()> {
        match self.record_of(event) {
            Some(record) => self
                .records
                .write_all(record.map(u64::to_le_bytes).as_flattened()),
            None => Ok(()),
        }
    }

    fn record_of(&mut self, event: &Event<'_>) -> Option<[u64; 4]> {
        let &Event {
            thread,
            ticks,
            stack,
            ..
        } = event;
        match event.meaning {
            Meaning::SuspensionStart => {
                self.requests.insert(thread, ticks);
                None
            }
            Meaning::ThreadsStopped => {
                let start = self.requests.remove(&thread)?;
                Some([REQUEST, start, thread, ticks.saturating_sub(start)])
            }
            Meaning::AllocationTick | Meaning::AllocationSample => {
                Some([ALLOCATION, ticks, thread, stack.into()])
            }
            Meaning::CollectionTrigger => {
                self.triggers.insert(thread, stack);
                None
            }
            Meaning::CollectionEnd => Some([
                COLLECTION_END,
                ticks,
                thread,
                self.triggers.remove(&thread)?.into(),
            ]),
            _ => None,
        }
    }

    pub fn into_reader(self) -> io::Result<SightingReader> {
        let mut file = self.records.into_inner()?;
        file.rewind()?;
        Ok(SightingReader(BufReader::new(file)))
    }
}

pub struct SightingReader(BufReader<File>);

impl SightingReader {
    /// The next sighting, with its time.
    pub fn next_sighting(&mut self) -> io::Result<Option<(u64, Sighting)>> {
        let mut record = [[0; size_of::<u64>()]; 4];
        match self.0.read_exact(record.as_flattened_mut()) {
            Err(cause) if cause.kind() == ErrorKind::UnexpectedEof => return Ok(None),
            other => other?,
        }
        let [kind, time, thread, value] = record.map(u64::from_le_bytes);
        let stack = value as StackId;
        let sighting = match kind {
            REQUEST => Sighting::Request { taken: value },
            ALLOCATION => Sighting::Allocation { thread, stack },
            _ => Sighting::CollectionEnd { thread, stack },
        };
        Ok(Some((time, sighting)))
    }
}
