//! Corrects the samples that were taken late.
//!
//! The sampler asks all threads to stop, and takes a stack where its thread has stopped. A loop that does little but
//! allocate may not stop before it ends, and its time would go to the code after it. But such a loop reports its
//! allocations, with their stacks. The first of those after the request shows where the thread really was.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, BufReader, BufWriter, ErrorKind, Read, Seek, Write};

use crate::runtime::nettrace::{Event, Header, Meaning, StackId};

/// A session writes its threads' events in turns, so an event may follow one that is this many seconds younger.
const DISORDER: f64 = 1.0;
/// This stands for the thread in the record of a request to stop.
const REQUEST: u64 = 0;

/// The requests and the allocations of a recording. They go to a file, since their number grows with its length.
pub struct Sightings(BufWriter<File>);

impl Sightings {
    pub fn new(file: File) -> Self {
        Self(BufWriter::new(file))
    }

    pub fn note(&mut self, event: &Event<'_>) -> io::Result<()> {
        let thread = match event.meaning {
            Meaning::SuspensionStart => REQUEST,
            Meaning::AllocationTick | Meaning::AllocationSample => event.thread,
            _ => return Ok(()),
        };
        let record = [event.ticks, thread, event.stack.into()].map(u64::to_le_bytes);
        self.0.write_all(record.as_flattened())
    }

    pub fn into_corrector(self, header: &Header) -> io::Result<Corrector> {
        let mut file = self.0.into_inner()?;
        file.rewind()?;
        Ok(Corrector {
            records: BufReader::new(file),
            disorder: (DISORDER / header.seconds(1)) as u64,
            read_until: 0,
            requests: BTreeSet::new(),
            allocations: BTreeMap::new(),
        })
    }
}

/// It holds the sightings around the latest sample, so the samples must come in the order of their time.
pub struct Corrector {
    records: BufReader<File>,
    disorder: u64,
    read_until: u64,
    requests: BTreeSet<u64>,
    /// By their time and their thread.
    allocations: BTreeMap<(u64, u64), StackId>,
}

impl Corrector {
    /// The stack that a sample's thread had when it was asked to stop.
    pub fn stack_of(&mut self, sample: &Event<'_>) -> io::Result<StackId> {
        self.read_past(sample.ticks)?;
        let Some(&request) = self.requests.range(..=sample.ticks).next_back() else {
            return Ok(sample.stack);
        };
        let mut meanwhile = self
            .allocations
            .range((request, 0)..=(sample.ticks, u64::MAX));
        let first = meanwhile.find(|&(&(_, thread), _)| thread == sample.thread);
        Ok(first.map_or(sample.stack, |(_, &stack)| stack))
    }

    fn read_past(&mut self, ticks: u64) -> io::Result<()> {
        let oldest = ticks.saturating_sub(self.disorder);
        while self.read_until < ticks.saturating_add(self.disorder) {
            let mut record = [[0; size_of::<u64>()]; 3];
            match self.records.read_exact(record.as_flattened_mut()) {
                Err(cause) if cause.kind() == ErrorKind::UnexpectedEof => {
                    self.read_until = u64::MAX;
                    break;
                }
                other => other?,
            }
            let [time, thread, stack] = record.map(u64::from_le_bytes);
            self.read_until = self.read_until.max(time);
            if thread == REQUEST {
                self.requests.insert(time);
            } else {
                self.allocations.insert((time, thread), stack as StackId);
            }
            self.forget_before(oldest);
        }
        Ok(())
    }

    fn forget_before(&mut self, ticks: u64) {
        while self.requests.first().is_some_and(|&time| time < ticks) {
            self.requests.pop_first();
        }
        while let Some(entry) = self
            .allocations
            .first_entry()
            .filter(|entry| entry.key().0 < ticks)
        {
            entry.remove();
        }
    }
}
