//! Counts the heap's objects by type and by generation.

use std::cmp::Reverse;
use std::rc::Rc;

use anyhow::Result;
use foldhash::HashSet;

use super::access::Heap;
use super::generation::{Generation, GenerationTotals, Total};
use super::model::{GenerationTotal, HeapFacts, TypeTotal};
use super::walk::{Region, Walker};
use crate::runtime::clr::{MethodTable, ObjectAddress};
use crate::support::text::{count, grouped, size};

pub struct Census {
    /// The types whose objects take the most bytes come first.
    pub types: Vec<TypeTotal>,
    pub facts: HeapFacts,
    /// The same types, in no order.
    pub populations: Vec<Population>,
}

/// The objects of one type.
pub struct Population {
    pub table: MethodTable,
    pub name: Rc<str>,
    pub totals: GenerationTotals,
    /// The starts of the regions that have any of them.
    regions: Vec<u64>,
}

/// What one thread of the walk has met of one type.
#[derive(Clone, Default)]
struct Tally {
    totals: GenerationTotals,
    /// The last of `regions`, which is compared for every object.
    latest_region: u64,
    regions: Vec<u64>,
}

impl Census {
    pub fn take(heap: &Heap) -> Result<Self> {
        let walker = heap.walker()?;
        // Each thread's totals are listed by the index of the type's shape.
        let parts = walker.walk(|by_type: &mut Vec<Tally>, region, object| {
            let index = object.shape.index;
            if index >= by_type.len() {
                by_type.resize(index + 1, Tally::default());
            }
            let tally = &mut by_type[index];
            tally.totals[region.generation].add_object(object.size);
            if tally.latest_region != region.objects.start {
                tally.latest_region = region.objects.start;
                tally.regions.push(region.objects.start);
            }
        })?;

        let mut types = Vec::new();
        let mut populations = Vec::new();
        let mut all_types = GenerationTotals::default();
        let mut free_bytes = 0;
        for shape in walker.shapes() {
            let mut of_type = GenerationTotals::default();
            let mut regions = Vec::new();
            for tally in parts.iter().filter_map(|part| part.get(shape.index)) {
                of_type += &tally.totals;
                regions.extend(&tally.regions);
            }
            let total = of_type.overall();
            if shape.table == walker.free_table {
                free_bytes = total.bytes;
            } else if total.count > 0 {
                all_types += &of_type;
                let name = heap.type_name(shape.table);
                types.push(TypeTotal {
                    type_name: name.to_string(),
                    count: total.count,
                    bytes: total.bytes,
                });
                populations.push(Population {
                    table: shape.table,
                    name,
                    totals: of_type,
                    regions,
                });
            }
        }
        types.sort_by(|a, b| {
            (Reverse(a.bytes), &a.type_name).cmp(&(Reverse(b.bytes), &b.type_name))
        });
        Ok(Self {
            types,
            facts: heap_facts(&all_types, free_bytes),
            populations,
        })
    }

    /// The count and size of the objects whose type has this full name.
    pub fn total_of(&self, type_name: &str) -> Total {
        let mut total = Total::default();
        for population in &self.populations {
            if *population.name == *type_name {
                total += population.totals.overall();
            }
        }
        total
    }

    /// The objects whose type has this full name.
    pub fn instances_of(&self, heap: &Heap, type_name: &str) -> Result<Vec<ObjectAddress>> {
        self.instances(heap, |population| *population.name == *type_name)
    }

    /// The regions that have any object of the wanted types.
    pub fn regions_with<'a>(
        &self,
        walker: &'a Walker,
        is_wanted: impl Fn(&Population) -> bool,
    ) -> Vec<&'a Region> {
        let wanted = self.populations.iter().filter(|each| is_wanted(each));
        let starts: HashSet<_> = wanted.flat_map(|each| &each.regions).collect();
        let regions = walker.layout.regions.iter();
        regions
            .filter(|region| starts.contains(&region.objects.start))
            .collect()
    }

    /// The objects of the wanted types, in order. Only the regions that have any are walked again.
    pub fn instances(
        &self,
        heap: &Heap,
        is_wanted: impl Fn(&Population) -> bool,
    ) -> Result<Vec<ObjectAddress>> {
        let walker = heap.walker()?;
        let wanted = self.populations.iter().filter(|each| is_wanted(each));
        let tables: HashSet<_> = wanted.map(|each| each.table).collect();
        let regions = self.regions_with(walker, |each| tables.contains(&each.table));
        let parts = walker.walk_in(regions, |found: &mut Vec<_>, _, object| {
            if tables.contains(&object.shape.table) {
                found.push(object.address);
            }
        })?;
        let mut instances = parts.concat();
        instances.sort_unstable();
        Ok(instances)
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
