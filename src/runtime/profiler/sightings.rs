//! The events of a recording by which its samples are corrected. They go to a file, since their number grows with its length.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, ErrorKind, Read, Seek, Write};

use crate::runtime::nettrace::{Event, Meaning, StackId};

#[derive(Clone, Copy)]
pub enum Kind {
    /// All threads were asked to stop.
    Request,
    Allocation,
    /// Its stack is the one that has triggered it.
    Collection,
}

#[derive(Clone, Copy)]
pub struct Sighting {
    pub kind: Kind,
    pub start: u64,
    pub end: u64,
    pub thread: u64,
    pub stack: StackId,
}

pub struct SightingWriter {
    records: BufWriter<File>,
    /// By thread, its request and its collection that have yet to end.
    requests: HashMap<u64, Sighting>,
    collections: HashMap<u64, Sighting>,
}

impl SightingWriter {
    pub fn new(file: File) -> Self {
        Self {
            records: BufWriter::new(file),
            requests: HashMap::new(),
            collections: HashMap::new(),
        }
    }

    pub fn note(&mut self, event: &Event<'_>) -> io::Result<()> {
        let Some(Sighting {
            kind,
            start,
            thread,
            stack,
            ..
        }) = self.ended_by(event)
        else {
            return Ok(());
        };
        let record = [kind as u64, start, event.ticks, thread, stack.into()];
        self.records
            .write_all(record.map(u64::to_le_bytes).as_flattened())
    }

    /// Gives what an event ends, and remembers what it begins.
    fn ended_by(&mut self, event: &Event<'_>) -> Option<Sighting> {
        let begun = |kind| Sighting {
            kind,
            start: event.ticks,
            end: event.ticks,
            thread: event.thread,
            stack: event.stack,
        };
        match event.meaning {
            Meaning::AllocationTick | Meaning::AllocationSample => {
                return Some(begun(Kind::Allocation));
            }
            Meaning::ThreadsStopped => return self.requests.remove(&event.thread),
            Meaning::CollectionEnd => return self.collections.remove(&event.thread),
            Meaning::SuspensionStart => self.requests.insert(event.thread, begun(Kind::Request)),
            Meaning::CollectionTrigger => self
                .collections
                .insert(event.thread, begun(Kind::Collection)),
            _ => None,
        };
        None
    }

    pub fn into_reader(self) -> io::Result<SightingReader> {
        let mut file = self.records.into_inner()?;
        file.rewind()?;
        Ok(SightingReader(BufReader::new(file)))
    }
}

pub struct SightingReader(BufReader<File>);

impl SightingReader {
    pub fn next_sighting(&mut self) -> io::Result<Option<Sighting>> {
        let mut record = [[0; size_of::<u64>()]; 5];
        match self.0.read_exact(record.as_flattened_mut()) {
            Err(cause) if cause.kind() == ErrorKind::UnexpectedEof => return Ok(None),
            other => other?,
        }
        let [kind, start, end, thread, stack] = record.map(u64::from_le_bytes);
        Ok(Some(Sighting {
            kind: [Kind::Request, Kind::Allocation, Kind::Collection][kind as usize],
            start,
            end,
            thread,
            stack: stack as StackId,
        }))
    }
}
