//! Corrects samples from the other events of their moment.
//!
//! The sampler asks all threads to stop, and takes a stack where its thread has stopped. A loop that does little but
//! allocate may not stop before it ends, and its time would go to the code after it. So would that of a collection.
//! But allocations and collections are events with stacks, which show where the thread really was.
//!
//! How long the threads took to stop says more. If it was long, the sample is marked as late. If it was no time at all,
//! no thread was in managed code, which .NET 9 and the first releases of .NET 10 do not tell otherwise.

use std::collections::BTreeMap;
use std::io;

use super::sightings::{Kind, Sighting, SightingReader};
use crate::runtime::nettrace::{Event, Header, SampleMarks, StackId};

/// A session writes its threads' events in turns, so an event may follow one that is this many seconds younger.
const DISORDER: f64 = 1.0;
/// A thread in managed code takes more than this many seconds to stop.
const AT_ONCE: f64 = 0.000_02;
/// A thread that takes this many seconds to stop is late.
const LATE: f64 = 0.000_5;
/// How many seconds the sampler sleeps between two rounds.
const SLEEP: f64 = 0.001;

/// Sightings by their end and their thread.
type Sightings = BTreeMap<(u64, u64), Sighting>;

/// It holds the sightings around the latest sample, so the samples must come in the order of their time.
pub struct Corrector {
    source: SightingReader,
    ticks_per_second: f64,
    read_until: u64,
    requests: Sightings,
    allocations: Sightings,
    collections: Sightings,
    /// The time of the latest sample, and that of the last sample of the round before it.
    latest_sample: u64,
    last_round: u64,
    /// How many rounds have had to wait for a thread, and how many samples the runtime has called managed.
    slow_rounds: u64,
    managed_samples: u64,
}

impl Corrector {
    pub fn new(source: SightingReader, header: &Header) -> Self {
        Self {
            source,
            ticks_per_second: 1.0 / header.seconds(1),
            read_until: 0,
            requests: BTreeMap::new(),
            allocations: BTreeMap::new(),
            collections: BTreeMap::new(),
            latest_sample: 0,
            last_round: 0,
            slow_rounds: 0,
            managed_samples: 0,
        }
    }

    fn ticks(&self, seconds: f64) -> u64 {
        (seconds * self.ticks_per_second) as u64
    }

    pub fn correct(&mut self, sample: &mut Event<'_>) -> io::Result<()> {
        self.read_past(sample.ticks)?;
        let Some((_, last)) = self.requests.range(..=(sample.ticks, u64::MAX)).next_back() else {
            return Ok(());
        };
        let (request, taken) = (last.start, last.end.saturating_sub(last.start));
        let is_slow = taken > self.ticks(AT_ONCE);
        if self.latest_sample < request {
            self.slow_rounds += u64::from(is_slow);
            self.last_round = self.latest_sample;
        }
        self.latest_sample = sample.ticks;

        let mut marks = SampleMarks::of(sample.payload);
        self.managed_samples += u64::from(marks.is_managed);
        if let Some(stack) = self.true_stack(sample, request) {
            sample.stack = stack;
            marks.is_managed = true;
        } else {
            marks.is_unsure = is_slow && !self.tells_managed_code();
            marks.is_late = (marks.is_managed || marks.is_unsure) && taken >= self.ticks(LATE);
        }
        sample.payload = marks.payload();
        Ok(())
    }

    /// A runtime that does not tell still calls a sample managed now and then.
    fn tells_managed_code(&self) -> bool {
        self.managed_samples * 2 > self.slow_rounds
    }

    /// The stack of a collection that has held the sampler up, or else of the first allocation after the request.
    fn true_stack(&self, sample: &Event<'_>, request: u64) -> Option<StackId> {
        let first_since = |sightings: &Sightings, start: u64| {
            let meanwhile =
                sightings.range((start.min(sample.ticks), 0)..=(sample.ticks, u64::MAX));
            meanwhile
                .map(|(_, &sighting)| sighting)
                .find(|sighting| sighting.thread == sample.thread)
        };
        let due = self.last_round.saturating_add(self.ticks(SLEEP));
        // The sampler may also have waited for a processor, so the collection must explain most of the delay.
        let explains_delay = |collection: &Sighting| {
            let overlap = collection.end.saturating_sub(collection.start.max(due));
            overlap >= request.saturating_sub(due) / 3 * 2
        };
        let collection = first_since(&self.collections, due).filter(explains_delay);
        let sighting = collection.or_else(|| first_since(&self.allocations, request));
        sighting.map(|sighting| sighting.stack)
    }

    fn read_past(&mut self, ticks: u64) -> io::Result<()> {
        let disorder = self.ticks(DISORDER);
        let oldest = ticks.saturating_sub(disorder);
        while self.read_until < ticks.saturating_add(disorder) {
            let Some(sighting) = self.source.next_sighting()? else {
                self.read_until = u64::MAX;
                break;
            };
            self.read_until = self.read_until.max(sighting.end);
            let sightings = match sighting.kind {
                Kind::Request => &mut self.requests,
                Kind::Allocation => &mut self.allocations,
                Kind::Collection => &mut self.collections,
            };
            sightings.insert((sighting.end, sighting.thread), sighting);
            while let Some(entry) = sightings
                .first_entry()
                .filter(|entry| entry.key().0 < oldest)
            {
                entry.remove();
            }
        }
        Ok(())
    }
}
