//! Counts garbage collections, and gives each pause to its collection's generation.
//!
//! Under the server collector a collection's start and its pause are told by different threads, and so in any order.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::model::Collections;
use crate::runtime::nettrace::Header;

const OLDEST: usize = 2;

#[derive(Default)]
pub struct CollectionLog {
    counts: [u64; 3],
    /// The sum and the longest of each generation's pauses, in ticks.
    pauses: [(u64, u64); 3],
    /// By thread, when it has begun to pause the others.
    pausing: HashMap<u64, u64>,
    /// By their time, the generations of the starts whose pause has not been seen.
    lone_starts: BTreeMap<u64, usize>,
    /// By their beginning, the ends of the pauses in which no start has been seen.
    lone_pauses: BTreeMap<u64, u64>,
}

impl CollectionLog {
    pub fn collection_starts(&mut self, ticks: u64, generation: u32) {
        let generation = OLDEST.min(generation as usize);
        self.counts[generation] += 1;
        match self.lone_pauses.range(..=ticks).next_back() {
            Some((&begin, &end)) if ticks <= end => {
                self.lone_pauses.remove(&begin);
                self.add_pause(generation, end - begin);
            }
            _ => drop(self.lone_starts.insert(ticks, generation)),
        }
    }

    pub fn pause_begins(&mut self, thread: u64, ticks: u64) {
        self.pausing.insert(thread, ticks);
    }

    /// The end of any suspension, which need not be the collector's.
    pub fn suspension_ends(&mut self, thread: u64, end: u64) {
        let Some(begin) = self.pausing.remove(&thread).filter(|&begin| begin <= end) else {
            return;
        };
        let inside: Vec<_> = self
            .lone_starts
            .range(begin..=end)
            .map(|(&ticks, _)| ticks)
            .collect();
        // A background collection starts in the pause of a young one, which is what takes the time.
        let generations = inside
            .iter()
            .filter_map(|ticks| self.lone_starts.remove(ticks));
        match generations.min() {
            Some(generation) => self.add_pause(generation, end - begin),
            None => drop(self.lone_pauses.insert(begin, end)),
        }
    }

    fn add_pause(&mut self, generation: usize, ticks: u64) {
        let (sum, longest) = &mut self.pauses[generation];
        *sum = sum.saturating_add(ticks);
        *longest = ticks.max(*longest);
    }

    /// A pause in which no collection starts is the second pause of a background collection.
    pub fn finish(mut self, header: &Header) -> [Collections; 3] {
        for (begin, end) in std::mem::take(&mut self.lone_pauses) {
            self.add_pause(OLDEST, end - begin);
        }
        let milliseconds = |ticks| (header.seconds(ticks) * 1e5).round() / 100.0;
        std::array::from_fn(|generation| Collections {
            generation,
            count: self.counts[generation],
            pause_ms: milliseconds(self.pauses[generation].0),
            longest_pause_ms: milliseconds(self.pauses[generation].1),
        })
    }
}
