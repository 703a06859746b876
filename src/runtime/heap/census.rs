//! Counts the objects by type, lists those of one, and finds the type that a name means.

use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::{Result, bail};

use super::layout::GENERATIONS;
use super::model::{Address, GenerationTotal, HeapFacts, Instance, TypeTotal};
use super::{Heap, Listing, object, once, type_name};
use crate::support::text::{self, count, grouped, size};

const LISTED_TYPES: usize = 10;

pub struct Census {
    /// The most bytes first.
    pub types: Vec<(u64, TypeTotal)>,
    pub facts: HeapFacts,
}

#[derive(Default)]
struct Counts {
    /// A count and its bytes, by the index of a shape and then by generation.
    by_type: Vec<[(u64, u64); GENERATIONS.len()]>,
}

impl Census {
    pub fn of(heap: &Heap) -> Result<&Self> {
        once(&heap.census, || Self::take(heap))
    }

    fn take(heap: &Heap) -> Result<Self> {
        let walker = heap.walker()?;
        let parts = walker.walk(|counts: &mut Counts, region, object| {
            if object.shape.index >= counts.by_type.len() {
                counts
                    .by_type
                    .resize(object.shape.index + 1, Default::default());
            }
            let total = &mut counts.by_type[object.shape.index][region.generation];
            *total = (total.0 + 1, total.1 + object.size);
        })?;
        let mut generations = GENERATIONS.map(|name| GenerationTotal {
            name: name.to_owned(),
            count: 0,
            bytes: 0,
        });
        let (mut types, mut free_bytes) = (Vec::new(), 0);
        for shape in walker.shapes() {
            let (mut count, mut bytes, is_free) = (0, 0, shape.table == walker.free_table);
            for part in parts
                .iter()
                .filter_map(|part| part.by_type.get(shape.index))
            {
                for (own, generation) in part.iter().zip(&mut generations) {
                    (count, bytes) = (count + own.0, bytes + own.1);
                    if !is_free {
                        (generation.count, generation.bytes) =
                            (generation.count + own.0, generation.bytes + own.1);
                    }
                }
            }
            if is_free {
                free_bytes = bytes;
            } else if count > 0 {
                types.push((
                    shape.table,
                    TypeTotal {
                        type_name: heap.type_name(shape.table).to_string(),
                        count,
                        bytes,
                    },
                ));
            }
        }
        types.sort_by(|(_, a), (_, b)| (b.bytes, &a.type_name).cmp(&(a.bytes, &b.type_name)));
        let generations: Vec<_> = generations
            .into_iter()
            .filter(|generation| generation.count > 0)
            .collect();
        let (objects, bytes) = generations
            .iter()
            .fold((0, 0), |sum, each| (sum.0 + each.count, sum.1 + each.bytes));
        Ok(Self {
            types,
            facts: HeapFacts {
                objects,
                bytes,
                free_bytes,
                generations,
            },
        })
    }

    pub fn summary(&self) -> String {
        let HeapFacts {
            objects,
            bytes,
            free_bytes,
            ..
        } = self.facts;
        let types = count(self.types.len(), "type");
        format!(
            "{} objects of {types} take {}, and {} between them is free.",
            grouped(objects),
            size(bytes),
            size(free_bytes)
        )
    }
}

pub fn histogram(heap: &Heap, filter: Option<&str>) -> Result<Listing> {
    let (census, filter) = (Census::of(heap)?, filter.unwrap_or_default().to_lowercase());
    let types = census
        .types
        .iter()
        .filter(|(_, total)| total.type_name.to_lowercase().contains(&filter));
    Ok(Listing::of(
        census.summary(),
        types.map(|(_, total)| total.clone()).collect(),
    )
    .with(&census.facts))
}

/// The name that was meant, and its MethodTables: one for each time that its assembly is loaded.
pub fn resolve(heap: &Heap, typed: &str) -> Result<(Rc<str>, Vec<u64>)> {
    let walker = heap.walker()?;
    let tables = walker
        .shapes()
        .into_iter()
        .map(|shape| shape.table)
        .filter(|&table| table != walker.free_table);
    let named: Vec<_> = tables.map(|table| (heap.type_name(table), table)).collect();
    let ranks: Vec<_> = named
        .iter()
        .map(|(name, _)| type_name::distance(typed, name))
        .collect();
    let best = ranks.iter().flatten().min();
    let matches: Vec<_> = named
        .iter()
        .zip(&ranks)
        .filter(|(_, rank)| best.is_some() && rank.as_ref() == best)
        .map(|each| each.0)
        .collect();
    let names: BTreeSet<_> = matches.iter().map(|(name, _)| &**name).collect();
    match names.len() {
        1 => Ok((
            matches[0].0.clone(),
            matches.iter().map(|each| each.1).collect(),
        )),
        0 => {
            let simple = |name: &str| {
                name.split('<')
                    .next()
                    .and_then(|name| name.rsplit(['.', '+']).next())
                    .unwrap_or_default()
                    .to_owned()
            };
            let nearest = text::nearest(named.iter().map(|(name, _)| name.to_string()), |name| {
                (simple(typed), simple(name))
            });
            let hint = if nearest.is_empty() {
                "The histogram lists the types".to_owned()
            } else {
                format!("Nearest: {}", nearest.join("; "))
            };
            bail!("no object on the heap has the type `{typed}`. {hint}")
        }
        several => {
            let listed = names
                .into_iter()
                .take(LISTED_TYPES)
                .collect::<Vec<_>>()
                .join("; ");
            bail!(
                "`{typed}` matches {several} types. Give one in full: {listed}{}",
                if several > LISTED_TYPES { "; …" } else { "" }
            )
        }
    }
}

/// The largest come first.
pub fn instances(heap: &Rc<Heap>, typed: &str) -> Result<Listing> {
    let (_, walker) = (Census::of(heap)?, heap.walker()?);
    let (name, tables) = resolve(heap, typed)?;
    let parts = walker.walk(|found: &mut Vec<_>, _, object| {
        found.extend(
            tables
                .contains(&object.shape.table)
                .then_some((object.size, object.address)),
        );
    })?;
    let mut all = parts.concat();
    all.sort_unstable_by_key(|&(size, address)| (std::cmp::Reverse(size), address));
    let summary = format!(
        "{} of {name}, in {}.",
        count(all.len(), "instance"),
        size(all.iter().map(|each| each.0).sum())
    );
    let heap = heap.clone();
    Ok(Listing::indexed(summary, all.len(), move |index| {
        let (bytes, address) = all[index];
        Instance {
            address: Address(address),
            bytes,
            generation: heap.generation_name(address),
            value: object::preview(&heap, address),
        }
    }))
}
