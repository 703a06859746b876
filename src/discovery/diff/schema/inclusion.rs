//! Decides whether one schema accepts all that another does. That is proved keyword by keyword, and refuted by example.
//!
//! The first schema is called the wide one, and the second the narrow one. A proof may ignore any keyword of the wide
//! schema, and must account for every keyword of the narrow one. Whatever it cannot account for is a gap.
//!
//! This file has the recursion over pairs of schemas. `unions` pairs their variants, and `keywords`, `limits` and
//! `parts` compare one such pair.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};

use super::budget::{BYTES_PER_STEP, MAX_DEPTH, weight};
use super::gap::{Evidence, Gap, GapKind};
use super::node::NodeId;
use super::schemas::Schemas;
use super::variants::{Conjunction, Variant};

#[derive(Clone, PartialEq, Eq, Hash)]
struct SchemaPair {
    wide: Conjunction,
    narrow: Conjunction,
}

/// One proof of inclusion, with the pairs of schemas that it has met.
pub struct Inclusion<'s, 'a> {
    pub schemas: &'s Schemas<'a>,
    /// The pairs that are being compared, each with whether recursion has assumed it to be included.
    open: HashMap<SchemaPair, bool>,
    finished: HashMap<SchemaPair, Vec<Gap>>,
    /// The finished pairs that are included, in their order. Their proofs may rest on a pair that is still open.
    included: Vec<SchemaPair>,
}

/// One variant of the wide schema, against one of the narrow schema.
#[derive(Clone, Copy)]
pub struct VariantPair<'v> {
    pub wide: &'v Variant,
    pub narrow: &'v Variant,
    /// The narrow schema's variants of this kind, any of which may accept what `narrow` refuses.
    pub rivals: &'v [&'v Variant],
}

impl<'s, 'a> Inclusion<'s, 'a> {
    pub fn new(schemas: &'s Schemas<'a>) -> Self {
        Self {
            schemas,
            open: HashMap::default(),
            finished: HashMap::default(),
            included: Vec::new(),
        }
    }

    /// Finds what `wide` accepts and `narrow` may not.
    ///
    /// Each pair is compared once. Where a pair meets itself again, it is assumed to be included there.
    pub fn gaps(&mut self, wide: Conjunction, narrow: Conjunction) -> Vec<Gap> {
        let pair = SchemaPair {
            wide: self.follow_references(wide),
            narrow: self.follow_references(narrow),
        };
        if self.is_written_alike(&pair) {
            return Vec::new();
        }
        if let Some(is_assumed) = self.open.get_mut(&pair) {
            *is_assumed = true;
            return Vec::new();
        }
        let gaps = match self.finished.get(&pair) {
            Some(known) => self
                .schemas
                .budget
                .charge(cost_of_copy(known))
                .map(|()| known.clone()),
            None => self.compare_new_pair(pair),
        };
        gaps.unwrap_or_else(|| vec![Gap::TOO_LARGE])
    }

    fn follow_references(&self, all: Conjunction) -> Conjunction {
        all.into_iter()
            .map(|id| self.schemas.target_of(id))
            .collect()
    }

    fn is_written_alike(&self, pair: &SchemaPair) -> bool {
        let mut partners = pair.wide.iter().zip(&pair.narrow);
        pair.wide.len() == pair.narrow.len()
            && partners.all(|(wide, narrow)| self.schemas.are_same(*wide, *narrow))
    }

    /// Compares a pair and remembers its gaps. It returns `None` if the pair lies too deep or has too many variants.
    fn compare_new_pair(&mut self, pair: SchemaPair) -> Option<Vec<Gap>> {
        if self.open.len() >= MAX_DEPTH {
            return None;
        }
        let wide_variants = self.schemas.variants(&pair.wide)?;
        let narrow_variants = self.schemas.variants(&pair.narrow)?;

        let included_before = self.included.len();
        self.open.insert(pair.clone(), false);
        let mut gaps = self.union_gaps(&wide_variants, &narrow_variants);
        keep_shortest_path_of_each_origin(&mut gaps);
        let is_affordable = self.schemas.budget.spend(cost_of_copy(&gaps));
        if !is_affordable && gaps.iter().all(|gap| gap.origin != Gap::TOO_LARGE.origin) {
            gaps.push(Gap::TOO_LARGE);
        }

        let was_assumed = self.open.remove(&pair) == Some(true);
        if !gaps.iter().any(Gap::blocks) {
            self.included.push(pair.clone());
        } else if was_assumed {
            // The assumption was wrong, so the proofs that may rest on it are forgotten.
            for dependent in self.included.drain(included_before..) {
                self.finished.remove(&dependent);
            }
        }
        self.finished.insert(pair, gaps.clone());
        Some(gaps)
    }

    /// Makes a gap that arises in these variants. `path` names one of their properties, or is empty for themselves.
    pub fn gap(&self, variants: &[&Variant], path: &str, kind: GapKind, evidence: Evidence) -> Gap {
        // A node that only refers to another is not where a difference lies.
        let nodes: Vec<&NodeId> = variants
            .iter()
            .flat_map(|variant| &variant.nodes)
            .filter(|id| self.schemas[**id].json.get("$ref").is_none())
            .collect();
        let origin = FixedState::default().hash_one((nodes, path, &kind));
        Gap {
            path: path.to_owned(),
            kind,
            evidence,
            origin,
        }
    }

    /// Makes a gap in the two variants themselves, and not in one of their properties.
    pub fn gap_between(&self, pair: VariantPair<'_>, kind: GapKind, evidence: Evidence) -> Gap {
        self.gap(&[pair.wide, pair.narrow], "", kind, evidence)
    }
}

/// Keeps one gap of each difference that references lead to by several paths: the first with the shortest path.
fn keep_shortest_path_of_each_origin(gaps: &mut Vec<Gap>) {
    let mut shortest = HashMap::<u64, usize>::default();
    for gap in gaps.iter() {
        let len = shortest.entry(gap.origin).or_insert(usize::MAX);
        *len = gap.path.len().min(*len);
    }
    gaps.retain(|gap| gap.path.len() == shortest[&gap.origin]);
    let mut seen = HashSet::default();
    gaps.retain(|gap| seen.insert(gap.origin));
}

/// The steps that a copy of these gaps costs.
fn cost_of_copy(gaps: &[Gap]) -> usize {
    const STEPS_PER_ALLOCATION: usize = 4;
    let mut steps = STEPS_PER_ALLOCATION;
    for gap in gaps {
        steps += STEPS_PER_ALLOCATION + gap.path.len() / BYTES_PER_STEP;
        if let Evidence::Example(value) = &gap.evidence {
            steps += weight(value);
        }
    }
    steps
}
