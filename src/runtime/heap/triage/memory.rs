//! What takes the memory: one holder of much of it, duplicated strings, or the free space between objects.
//!
//! Garbage is no finding, and neither are the buffers of a server. The object graph tells them from a leak. On a
//! heap too large for the graph to be quick, only the objects that have survived a collection are counted.

use std::rc::Rc;

use anyhow::Result;
use foldhash::HashMap;

use super::case::{Evidence, Report};
use super::code::is_framework_name;
use crate::runtime::heap::access::Heap;
use crate::runtime::heap::generation::{Generation, GenerationTotals, Total};
use crate::runtime::heap::graph::{Holding, Owner, Retention};
use crate::runtime::heap::model::{NextStep, StringsQuestion};
use crate::runtime::heap::strings;
use crate::support::text::{grouped, size};

// Below these thresholds, nothing is worth a finding.
const MUCH_WASTE: u64 = 1 << 20;
const MUCH_OF_THE_PROGRAMS: u64 = 4 << 20;
/// This holds for the framework's memory, and for any where a finding has already named a leak.
const MUCH_OF_ANYONES: u64 = 64 << 20;
const PERCENT_OF_HEAP: u64 = 10;
const MUCH_FREE_SPACE: u64 = 64 << 20;

/// The graph is built for a heap of at most so many objects.
const QUICK_GRAPH_OBJECTS: u64 = 2_000_000;
const STRING_TYPE: &str = "System.String";
/// The framework's namespaces whose objects hold memory for ends of their own, and not as the program's containers.
const SERVICES: [&str; 6] = [
    "Microsoft.",
    "System.Buffers.",
    "System.IO.Pipelines.",
    "System.Net.",
    "System.Reflection.",
    "System.RuntimeType",
];

/// The live memory, by its owners.
struct Holdings {
    retention: Rc<Retention>,
    by_owner: HashMap<Owner, Holding>,
}

pub fn check(evidence: &Evidence, report: &mut Report) -> Result<()> {
    let facts = &evidence.census.facts;
    let waste = StringWaste::measure(evidence)?;
    let is_suspect = facts.bytes >= MUCH_OF_THE_PROGRAMS || waste.all >= MUCH_WASTE;
    if is_suspect && facts.objects <= QUICK_GRAPH_OBJECTS {
        match Holdings::find(evidence) {
            Ok(holdings) => holdings.check(evidence, &waste, report),
            Err(cause) => {
                evidence.heap.omissions.note("what holds the memory", cause);
                check_survivors(evidence, &waste, report);
            }
        }
    } else if is_suspect {
        check_survivors(evidence, &waste, report);
    }
    if facts.free_bytes >= facts.bytes && facts.free_bytes >= MUCH_FREE_SPACE {
        let text = format!(
            "{} between objects is free: large or pinned objects keep the heap from shrinking.",
            size(facts.free_bytes)
        );
        report.add("fragmentation", text, NextStep::Histogram);
    }
    Ok(())
}

fn is_much(bytes: u64, threshold: u64, heap_bytes: u64) -> bool {
    bytes >= threshold && bytes * 100 >= heap_bytes * PERCENT_OF_HEAP
}

fn threshold(is_the_programs: bool, report: &Report) -> u64 {
    if is_the_programs && !report.explains_memory {
        MUCH_OF_THE_PROGRAMS
    } else {
        MUCH_OF_ANYONES
    }
}

/// The bytes of the strings that repeat another.
#[derive(Default)]
struct StringWaste {
    all: u64,
    in_survivors: u64,
}

impl StringWaste {
    /// Hashes the strings, unless there are too few for any waste among them to be a finding.
    fn measure(evidence: &Evidence) -> Result<Self> {
        let census = evidence.census;
        let string_bytes = census.total_of(STRING_TYPE).bytes;
        let is_large_heap = census.facts.objects > QUICK_GRAPH_OBJECTS;
        let compared_with = if is_large_heap {
            surviving_bytes(evidence)
        } else {
            0
        };
        let mut waste = Self::default();
        if !is_much(string_bytes, MUCH_WASTE, compared_with) {
            return Ok(waste);
        }
        let facts = strings::duplicates(evidence.analyses, &StringsQuestion::TOTALS_ONLY)?.facts;
        for generation in facts.generations {
            waste.all += generation.duplicate_bytes;
            if generation.name != Generation::GEN0.name() {
                waste.in_survivors += generation.duplicate_bytes;
            }
        }
        Ok(waste)
    }
}

fn check_waste(wasted: u64, heap_bytes: u64, report: &mut Report) {
    if is_much(wasted, MUCH_WASTE, heap_bytes) {
        let text = format!("Duplicated strings waste {}.", size(wasted));
        report.add("duplicate-strings", text, NextStep::Strings);
    }
}

impl Holdings {
    fn find(evidence: &Evidence) -> Result<Self> {
        let retention = evidence.analyses.retention()?.clone();
        let by_owner = retention.holdings(evidence.heap, |table| {
            let name = evidence.heap.type_name(table);
            !is_framework_name(evidence.heap, &name)
                || SERVICES.iter().any(|prefix| name.starts_with(prefix))
        })?;
        Ok(Self {
            retention,
            by_owner,
        })
    }

    fn check(&self, evidence: &Evidence, waste: &StringWaste, report: &mut Report) {
        let heap = evidence.heap;
        let (mut live_bytes, mut live_string_bytes) = (0, 0);
        for (&table, total) in self.by_owner.values().flat_map(|holding| &holding.by_type) {
            live_bytes += total.bytes;
            if *heap.type_name(table) == *STRING_TYPE {
                live_string_bytes += total.bytes;
            }
        }
        // At least this much is wasted, even if all the strings that are garbage are duplicates.
        let string_bytes = evidence.census.total_of(STRING_TYPE).bytes;
        let garbage_string_bytes = string_bytes.saturating_sub(live_string_bytes);
        check_waste(
            waste.all.saturating_sub(garbage_string_bytes),
            live_bytes,
            report,
        );

        let sized = self
            .by_owner
            .iter()
            .map(|(&owner, holding)| (holding.bytes(), owner));
        let mut large: Vec<_> = sized
            .filter(|&(bytes, _)| is_much(bytes, MUCH_OF_THE_PROGRAMS, live_bytes))
            .collect();
        large.sort_unstable();
        for (bytes, owner) in large.into_iter().rev() {
            let (is_the_programs, text) = self.describe(heap, owner);
            if bytes >= threshold(is_the_programs, report) {
                report.add("large-type", text, NextStep::RetainedSizes);
                break;
            }
        }
    }

    /// Whether an owner is of the program's own, and the text of a finding about it.
    fn describe(&self, heap: &Heap, owner: Owner) -> (bool, String) {
        let holding = &self.by_owner[&owner];
        let bytes = size(holding.bytes());
        let objects_of = |table| objects(holding.by_type[&table], &heap.type_name(table));
        let (is_the_programs, subject, own_type) = match owner {
            Owner::Type(table) | Owner::Shared(table) => {
                let verb = if holding.by_type[&table].count == 1 {
                    "holds"
                } else {
                    "hold"
                };
                let is_own = !is_framework_name(heap, &heap.type_name(table));
                (is_own, format!("{} {verb}", objects_of(table)), Some(table))
            }
            Owner::RootOf(object) => match self.retention.root_holding(object) {
                Some(root) => {
                    let root = root.describe(heap);
                    // The name of a local ends with that of its method.
                    let place = root.name.rsplit(" in ").next().unwrap_or_default();
                    (
                        !is_framework_name(heap, place),
                        format!("The {root} holds"),
                        None,
                    )
                }
                None => (false, "One root holds".to_owned(), None),
            },
        };
        let largest = holding
            .by_type
            .iter()
            .max_by_key(|&(&table, total)| (total.bytes, table));
        let text = match largest.filter(|&(&table, _)| Some(table) != own_type) {
            Some((&table, total)) => {
                let part = size(total.bytes);
                format!(
                    "{subject} {bytes}, of which {part} is {}.",
                    objects_of(table)
                )
            }
            None => format!("{subject} {bytes}."),
        };
        (is_the_programs, text)
    }
}

fn objects(total: Total, type_name: &str) -> String {
    match total.count {
        1 => format!("1 object of {type_name}"),
        count => format!("{} objects of {type_name}", grouped(count)),
    }
}

fn survivors(totals: &GenerationTotals) -> Total {
    let (all, young) = (totals.overall(), totals[Generation::GEN0]);
    Total {
        count: all.count - young.count,
        bytes: all.bytes - young.bytes,
    }
}

fn surviving_bytes(evidence: &Evidence) -> u64 {
    let populations = evidence.census.populations.iter();
    populations.map(|each| survivors(&each.totals).bytes).sum()
}

/// The checks that need no graph.
fn check_survivors(evidence: &Evidence, waste: &StringWaste, report: &mut Report) {
    let heap_bytes = surviving_bytes(evidence);
    check_waste(waste.in_survivors, heap_bytes, report);
    let populations = evidence.census.populations.iter();
    let largest = populations
        .map(|each| (survivors(&each.totals), &each.name))
        .filter(|(total, name)| {
            let is_the_programs = !is_framework_name(evidence.heap, name);
            // The holder of the framework's arrays and strings is not known here, and may be what a finding names.
            let may_be_explained = report.explains_memory && !is_the_programs;
            !may_be_explained
                && is_much(total.bytes, threshold(is_the_programs, report), heap_bytes)
        })
        .max_by_key(|(total, _)| total.bytes);
    if let Some((total, name)) = largest {
        let text = format!(
            "{} have survived a collection, and take {}.",
            objects(total, name),
            size(total.bytes)
        );
        report.add("large-type", text, NextStep::RetainedSizes);
    }
}
