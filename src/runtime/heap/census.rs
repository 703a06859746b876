//! Counts the heap's objects by type and by generation.

use std::cmp::Reverse;

use anyhow::Result;

use super::access::Heap;
use super::generation::{Generation, GenerationTotals};
use super::model::{GenerationTotal, HeapFacts, TypeTotal};
use crate::support::text::{count, grouped, size};

pub struct Census {
    /// The types whose objects take the most bytes come first.
    pub types: Vec<TypeTotal>,
    pub facts: HeapFacts,
}

impl Census {
    pub fn take(heap: &Heap) -> Result<Self> {
        let walker = heap.walker()?;
        // Each thread's totals are listed by the index of the type's shape.
        let parts = walker.walk(|by_type: &mut Vec<GenerationTotals>, region, object| {
            let index = object.shape.index;
            if index >= by_type.len() {
                by_type.resize(index + 1, GenerationTotals::default());
            }
            by_type[index][region.generation].add_object(object.size);
        })?;

        let mut types = Vec::new();
        let mut all_types = GenerationTotals::default();
        let mut free_bytes = 0;
        for shape in walker.shapes() {
            let mut of_type = GenerationTotals::default();
            for totals in parts.iter().filter_map(|part| part.get(shape.index)) {
                of_type += totals;
            }
            let total = of_type.overall();
            if shape.table == walker.free_table {
                free_bytes = total.bytes;
            } else if total.count > 0 {
                all_types += &of_type;
                types.push(TypeTotal {
                    type_name: heap.type_name(shape.table).to_string(),
                    count: total.count,
                    bytes: total.bytes,
                });
            }
        }
        types.sort_by(|a, b| {
            (Reverse(a.bytes), &a.type_name).cmp(&(Reverse(b.bytes), &b.type_name))
        });
        Ok(Self {
            types,
            facts: heap_facts(&all_types, free_bytes),
        })
    }

    pub fn summary(&self) -> String {
        format!(
            "{} objects of {} take {}, and {} between them is free.",
            grouped(self.facts.objects),
            count(self.types.len(), "type"),
            size(self.facts.bytes),
            size(self.facts.free_bytes)
        )
    }
}

fn heap_facts(totals: &GenerationTotals, free_bytes: u64) -> HeapFacts {
    let mut generations = Vec::new();
    for generation in Generation::all() {
        let total = totals[generation];
        if total.count > 0 {
            generations.push(GenerationTotal {
                name: generation.name().to_owned(),
                count: total.count,
                bytes: total.bytes,
            });
        }
    }
    let overall = totals.overall();
    HeapFacts {
        objects: overall.count,
        bytes: overall.bytes,
        free_bytes,
        generations,
    }
}
