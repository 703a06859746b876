//! Counts strings by generation, and finds the texts that are on the heap more than once.
//!
//! A text is known by a 128-bit hash of all its characters, so no text is kept in memory.
//!
//! A table of every text would miss the processor's cache at each string. So each thread counts the frequent
//! texts in a small table, and spreads what that table evicts among buckets, by hash. Each bucket is then
//! small enough to be sorted within the cache.

use std::cmp::Reverse;

use anyhow::Result;
use twox_hash::XxHash3_128;

use super::access::Heap;
use super::analyses::Analyses;
use super::generation::{Generation, GenerationTotals};
use super::listing::Listing;
use super::model::{Duplicate, GenerationStrings, StringFacts, StringsQuestion};
use super::walk::{Object, Region, Walker};
use crate::runtime::clr::ObjectAddress;
use crate::support::text::{grouped, size};

/// The offset of the characters in a string object.
const FIRST_CHARACTER: usize = 12;
const CHARACTER_SIZE: usize = 2;
const EMPTY_STRING_SIZE: u64 = 22;
const RECENT_TEXTS: usize = 1 << 13;
const BUCKETS: usize = 256;
/// A very long string is hashed in pieces of this many bytes.
const PIECE_SIZE: usize = 1 << 20;

/// Some or all of the strings that have one text.
#[derive(Clone, Copy, Default)]
struct Copies {
    /// The low and the high half of the hash. A `u128` would need twice the alignment.
    hash: [u64; 2],
    /// The string with the lowest address, which counts as the original.
    original: ObjectAddress,
    count: u32,
    /// The count of characters in the text.
    length: u32,
}

impl Copies {
    /// Adds other strings that have the same text.
    fn merge(&mut self, others: &Self) {
        self.original = self.original.min(others.original);
        self.count = self.count.saturating_add(others.count);
    }

    fn whole_hash(&self) -> u128 {
        let [low_half, high_half] = self.hash;
        u128::from(high_half) << 64 | u128::from(low_half)
    }

    fn size_of_one(&self) -> u64 {
        EMPTY_STRING_SIZE + CHARACTER_SIZE as u64 * u64::from(self.length)
    }

    fn size_of_all(&self) -> u64 {
        self.size_of_one() * u64::from(self.count)
    }

    /// Whether the text is duplicated, and reaches one of the question's thresholds.
    fn is_listed(&self, question: &StringsQuestion) -> bool {
        let is_frequent = u64::from(self.count) >= question.min_count;
        self.count > 1 && (is_frequent || self.size_of_all() >= question.min_bytes)
    }
}

/// What one thread has counted in its regions.
struct StringCounter {
    objects: GenerationTotals,
    strings: GenerationTotals,
    recent: Vec<Copies>,
    buckets: Vec<Vec<Copies>>,
}

impl Default for StringCounter {
    fn default() -> Self {
        Self {
            objects: GenerationTotals::default(),
            strings: GenerationTotals::default(),
            recent: vec![Copies::default(); RECENT_TEXTS],
            buckets: vec![Vec::new(); BUCKETS],
        }
    }
}

impl StringCounter {
    #[inline]
    fn visit(&mut self, walker: &Walker, region: &Region, object: Object<'_>) {
        if object.shape.table != walker.free_table {
            self.objects[region.generation].add_object(object.size);
        }
        if object.shape.table != walker.string_table {
            return;
        }
        let hash = hash_text(walker, object);
        let copy = Copies {
            hash: [hash as u64, (hash >> 64) as u64],
            original: object.address,
            count: 1,
            length: object.length(),
        };
        self.strings[region.generation].add_object(copy.size_of_one());
        let slot = &mut self.recent[hash as usize % RECENT_TEXTS];
        if slot.hash == copy.hash {
            slot.merge(&copy);
        } else {
            let evicted = std::mem::replace(slot, copy);
            self.put_in_bucket(evicted);
        }
    }

    fn put_in_bucket(&mut self, copies: Copies) {
        if copies.count > 0 {
            let [_, high_half] = copies.hash;
            self.buckets[high_half as usize % BUCKETS].push(copies);
        }
    }

    /// Moves the texts that are still in the small table to their buckets.
    fn flush(&mut self) {
        for copies in std::mem::take(&mut self.recent) {
            self.put_in_bucket(copies);
        }
    }
}

fn hash_text(walker: &Walker, string: Object<'_>) -> u128 {
    let characters = FIRST_CHARACTER..FIRST_CHARACTER + CHARACTER_SIZE * string.length() as usize;
    if let Some(whole) = string.bytes.get(characters.clone()) {
        return XxHash3_128::oneshot(whole);
    }
    let mut hasher = XxHash3_128::new();
    let mut piece = Vec::new();
    for offset in characters.clone().step_by(PIECE_SIZE) {
        piece.resize(PIECE_SIZE.min(characters.end - offset), 0);
        let location = string.address.at(offset as u64);
        walker.memory.fill(location, &mut piece);
        hasher.write(&piece);
    }
    hasher.finish_128()
}

/// What one thread has found in its buckets, once all the copies of each text were put together.
#[derive(Default)]
struct DistinctTexts {
    originals: GenerationTotals,
    listed: Vec<Copies>,
}

/// Lists the duplicated texts that reach a threshold, those that take the most bytes first.
pub fn duplicates(
    analyses: &Analyses,
    question: &StringsQuestion,
) -> Result<Listing<Duplicate, StringFacts>> {
    let heap = &analyses.heap;
    let walker = heap.walker()?;
    let mut counters = walker.walk(|counter: &mut StringCounter, region, object| {
        counter.visit(walker, region, object);
    })?;
    for counter in &mut counters {
        counter.flush();
    }

    let buckets = (0..BUCKETS).collect();
    let parts = walker.run_jobs(buckets, |part: &mut DistinctTexts, _, bucket| {
        for copies in merge_bucket(&counters, bucket) {
            let region = walker.layout.region_of(copies.original.0);
            let generation = region.map_or(Generation::GEN0, |region| region.generation);
            part.originals[generation].add_object(copies.size_of_one());
            if copies.is_listed(question) {
                part.listed.push(copies);
            }
        }
    })?;

    let generations = by_generation(&counters, &parts);
    let mut listed = Vec::new();
    for copies in parts.iter().flat_map(|part| &part.listed) {
        listed.push(describe(heap, copies, question.shown_length));
    }
    listed.sort_by(|a, b| (Reverse(a.bytes), &a.text).cmp(&(Reverse(b.bytes), &b.text)));
    let listing = Listing::of(summary(&generations), listed);
    Ok(listing.with_facts(StringFacts { generations }))
}

/// Gathers one bucket from every counter, and gives one entry for each text in it.
fn merge_bucket(counters: &[StringCounter], bucket: usize) -> Vec<Copies> {
    let mut all = Vec::new();
    for counter in counters {
        all.extend_from_slice(&counter.buckets[bucket]);
    }
    all.sort_unstable_by_key(Copies::whole_hash);
    // Each entry that is removed is first added to the entry that stays.
    all.dedup_by(|later, earlier| {
        let is_same_text = later.hash == earlier.hash;
        if is_same_text {
            earlier.merge(later);
        }
        is_same_text
    });
    all
}

/// The figures of each generation that has any object.
fn by_generation(counters: &[StringCounter], parts: &[DistinctTexts]) -> Vec<GenerationStrings> {
    let mut objects = GenerationTotals::default();
    let mut strings = GenerationTotals::default();
    for counter in counters {
        objects += &counter.objects;
        strings += &counter.strings;
    }
    let mut originals = GenerationTotals::default();
    for part in parts {
        originals += &part.originals;
    }
    let in_use = Generation::all().filter(|&generation| objects[generation].count > 0);
    let figures = in_use.map(|generation| GenerationStrings {
        name: generation.name().to_owned(),
        string_count: strings[generation].count,
        string_bytes: strings[generation].bytes,
        duplicate_count: strings[generation].count - originals[generation].count,
        duplicate_bytes: strings[generation].bytes - originals[generation].bytes,
        heap_count: objects[generation].count,
        heap_bytes: objects[generation].bytes,
    });
    figures.collect()
}

/// Reads up to `shown_length` characters of a duplicated text.
fn describe(heap: &Heap, copies: &Copies, shown_length: usize) -> Duplicate {
    let mut bytes = vec![0; CHARACTER_SIZE * shown_length.min(copies.length as usize)];
    let location = copies.original.at(FIRST_CHARACTER as u64);
    heap.memory().fill(location, &mut bytes);
    let (text, _had_errors) = encoding_rs::UTF_16LE.decode_without_bom_handling(&bytes);
    Duplicate {
        bytes: copies.size_of_all(),
        count: copies.count.into(),
        text: text.into_owned(),
        length: copies.length,
    }
}

fn summary(generations: &[GenerationStrings]) -> String {
    let sum = |figure: fn(&GenerationStrings) -> u64| generations.iter().map(figure).sum::<u64>();
    format!(
        "{} strings take {} of a heap of {}; {} of them are duplicates, which waste {}.",
        grouped(sum(|each| each.string_count)),
        size(sum(|each| each.string_bytes)),
        size(sum(|each| each.heap_bytes)),
        grouped(sum(|each| each.duplicate_count)),
        size(sum(|each| each.duplicate_bytes)),
    )
}
