//! Counts strings by generation, and finds those that are there more than once.
//!
//! A string is known by a 128-bit hash of all its characters, so none is kept in memory.

use anyhow::Result;
use twox_hash::XxHash3_128;

use super::layout::{GENERATIONS, Region};
use super::model::{Duplicate, GenerationStrings, StringFacts, Thresholds};
use super::walk::{Object, Walker};
use super::{Heap, Listing};
use crate::support::text::{grouped, size};

const FIRST_CHARACTER: usize = 12;
const EMPTY_SIZE: u64 = 22;
const RECENT: usize = 1 << 13;
const PARTS: usize = 256;
const PIECE: usize = 1 << 20;

/// Some of the copies of one text.
#[derive(Clone, Copy, Default)]
struct Copies {
    hash: [u64; 2],
    /// The lowest address, whose string counts as the original.
    first: u64,
    count: u32,
    length: u32,
}

impl Copies {
    /// Takes the others in, if they are of the same text.
    fn absorb(&mut self, others: &Self) -> bool {
        let is_same = self.hash == others.hash;
        if is_same {
            (self.first, self.count) = (
                self.first.min(others.first),
                self.count.saturating_add(others.count),
            );
        }
        is_same
    }

    fn size(&self) -> u64 {
        EMPTY_SIZE + 2 * u64::from(self.length)
    }

    fn bytes(&self) -> u64 {
        self.size() * u64::from(self.count)
    }
}

/// A count and its bytes, for each generation.
type Totals = [(u64, u64); GENERATIONS.len()];

fn add(total: &mut (u64, u64), bytes: u64) {
    *total = (total.0 + 1, total.1 + bytes);
}

/// A table of every text would miss the processor's cache each time. So a small one takes in the frequent
/// texts, and what it pushes out is shared among parts that are each small enough to sort there.
struct Census {
    objects: Totals,
    strings: Totals,
    recent: Vec<Copies>,
    parts: Vec<Vec<Copies>>,
}

impl Default for Census {
    fn default() -> Self {
        let (objects, strings) = Default::default();
        Self {
            objects,
            strings,
            recent: vec![Copies::default(); RECENT],
            parts: vec![Vec::new(); PARTS],
        }
    }
}

impl Census {
    #[inline]
    fn visit(&mut self, walker: &Walker, region: &Region, object: Object<'_>) {
        if object.shape.table != walker.free_table {
            add(&mut self.objects[region.generation], object.size);
        }
        if object.shape.table == walker.string_table {
            let hash = hash(walker, object);
            let copy = Copies {
                hash: [hash as u64, (hash >> 64) as u64],
                first: object.address,
                count: 1,
                length: object.length(),
            };
            add(&mut self.strings[region.generation], copy.size());
            let slot = &mut self.recent[hash as usize % RECENT];
            if !slot.absorb(&copy) {
                let pushed_out = std::mem::replace(slot, copy);
                self.keep(pushed_out);
            }
        }
    }

    fn keep(&mut self, copies: Copies) {
        let part = &mut self.parts[copies.hash[1] as usize % PARTS];
        if copies.count > 0 {
            part.push(copies);
        }
    }
}

fn hash(walker: &Walker, string: Object<'_>) -> u128 {
    let characters = FIRST_CHARACTER..FIRST_CHARACTER + 2 * string.length() as usize;
    if let Some(whole) = string.bytes.get(characters.clone()) {
        return XxHash3_128::oneshot(whole);
    }
    let (mut hasher, mut piece) = (XxHash3_128::new(), Vec::new());
    for offset in characters.clone().step_by(PIECE) {
        piece.resize(PIECE.min(characters.end - offset), 0);
        walker
            .memory
            .fill(string.address + offset as u64, &mut piece);
        hasher.write(&piece);
    }
    hasher.finish_128()
}

#[derive(Default)]
struct Merged {
    originals: Totals,
    listed: Vec<Copies>,
}

pub fn duplicates(heap: &Heap, thresholds: Thresholds) -> Result<Listing> {
    let walker = heap.walker()?;
    let mut censuses =
        walker.walk(|census: &mut Census, region, object| census.visit(walker, region, object))?;
    for census in &mut censuses {
        std::mem::take(&mut census.recent)
            .into_iter()
            .for_each(|copies| census.keep(copies));
    }
    let merged = walker.share((0..PARTS).collect(), |merged: &mut Merged, _, part| {
        let mut all: Vec<_> = censuses
            .iter()
            .flat_map(|census| &census.parts[part])
            .copied()
            .collect();
        all.sort_unstable_by_key(|copies| copies.hash);
        all.dedup_by(|later, earlier| earlier.absorb(later));
        for copies in all {
            add(
                &mut merged.originals[walker.layout.generation_of(copies.first).unwrap_or(0)],
                copies.size(),
            );
            if copies.count > 1
                && (u64::from(copies.count) >= thresholds.count
                    || copies.bytes() >= thresholds.bytes)
            {
                merged.listed.push(copies);
            }
        }
    })?;

    let generation = |(index, name): (usize, &str)| {
        let sum = |totals: Vec<&Totals>| {
            totals.iter().fold((0, 0), |sum, each| {
                (sum.0 + each[index].0, sum.1 + each[index].1)
            })
        };
        let (heap_count, heap_bytes) = sum(censuses.iter().map(|census| &census.objects).collect());
        let (string_count, string_bytes) =
            sum(censuses.iter().map(|census| &census.strings).collect());
        let originals = sum(merged.iter().map(|part| &part.originals).collect());
        let (duplicate_count, duplicate_bytes) =
            (string_count - originals.0, string_bytes - originals.1);
        let name = name.to_owned();
        GenerationStrings {
            name,
            string_count,
            string_bytes,
            duplicate_count,
            duplicate_bytes,
            heap_count,
            heap_bytes,
        }
    };
    let generations: Vec<_> = GENERATIONS
        .into_iter()
        .enumerate()
        .map(generation)
        .filter(|each| each.heap_count > 0)
        .collect();

    let describe = |copies: &Copies| {
        let mut bytes = vec![0; 2 * thresholds.shown_length.min(copies.length as usize)];
        heap.memory()
            .fill(copies.first + FIRST_CHARACTER as u64, &mut bytes);
        let text = encoding_rs::UTF_16LE
            .decode_without_bom_handling(&bytes)
            .0
            .into_owned();
        Duplicate {
            bytes: copies.bytes(),
            count: copies.count.into(),
            text,
            length: copies.length,
        }
    };
    let mut listed: Vec<_> = merged
        .iter()
        .flat_map(|part| &part.listed)
        .map(describe)
        .collect();
    listed.sort_by(|a, b| (b.bytes, &a.text).cmp(&(a.bytes, &b.text)));
    Ok(Listing::of(summary(&generations), listed).with(StringFacts { generations }))
}

fn summary(generations: &[GenerationStrings]) -> String {
    let sum = |of: fn(&GenerationStrings) -> u64| generations.iter().map(of).sum::<u64>();
    format!(
        "{} strings take {} of a heap of {}; {} of them are duplicates, which waste {}.",
        grouped(sum(|each| each.string_count)),
        size(sum(|each| each.string_bytes)),
        size(sum(|each| each.heap_bytes)),
        grouped(sum(|each| each.duplicate_count)),
        size(sum(|each| each.duplicate_bytes)),
    )
}
