//! Whether all that one schema accepts, another does too. It is proved keyword by keyword, and refuted by example.
//!
//! The first schema is called the wide one, and the second the narrow one. A proof may ignore any keyword of the wide
//! schema, and must account for every keyword of the narrow one. Whatever it cannot account for is a gap.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::Schemas;
use super::budget::{MAX_DEPTH, weight};
use super::gap::{Evidence, Gap, What, alternatives};
use super::node::{Id, Kind};
use super::samples::Lack;
use super::validator::Verdict;
use super::variants::{All, Variant};

type Pair = [All; 2];

pub struct Inclusion<'s, 'a> {
    pub schemas: &'s Schemas<'a>,
    /// The pairs that are being compared, each with whether recursion has taken it for included.
    open: HashMap<Pair, bool>,
    finished: HashMap<Pair, Vec<Gap>>,
    /// The finished pairs that are included, in their order. That may rest on a pair that is still open.
    included: Vec<Pair>,
}

/// One variant of the wide schema, against one of the narrow schema.
#[derive(Clone, Copy)]
pub struct Match<'m> {
    pub wide: &'m Variant,
    pub narrow: &'m Variant,
    /// The narrow schema's variants of this kind, any of which may accept what `narrow` refuses.
    pub rivals: &'m [&'m Variant],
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

    /// Each pair is compared once. Where a pair meets itself again, it is taken to be included there.
    pub fn gaps(&mut self, wide: All, narrow: All) -> Vec<Gap> {
        let schemas = self.schemas;
        let [wide, narrow]: Pair =
            [wide, narrow].map(|all| all.into_iter().map(|id| schemas.target_of(id)).collect());
        let is_same = wide.len() == narrow.len()
            && wide
                .iter()
                .zip(&narrow)
                .all(|(a, b)| schemas.are_same(*a, *b));
        if is_same {
            return Vec::new();
        }
        let pair = [wide, narrow];
        if let Some(is_assumed) = self.open.get_mut(&pair) {
            *is_assumed = true;
            return Vec::new();
        }
        let too_large = || vec![Gap::TOO_LARGE];
        if let Some(gaps) = self.finished.get(&pair) {
            return if schemas.budget.spend(cost(gaps)) {
                gaps.clone()
            } else {
                too_large()
            };
        }
        let variants = || Some([schemas.variants(&pair[0])?, schemas.variants(&pair[1])?]);
        let Some([ours, theirs]) = (self.open.len() < MAX_DEPTH).then(variants).flatten() else {
            return too_large();
        };

        let known = self.included.len();
        self.open.insert(pair.clone(), false);
        let mut gaps = self.union_gaps(&ours, &theirs);
        let mut shortest = HashMap::<u64, usize>::default();
        for gap in &gaps {
            let len = shortest.entry(gap.origin).or_insert(usize::MAX);
            *len = gap.path.len().min(*len);
        }
        let mut origins = HashSet::default();
        gaps.retain(|gap| shortest[&gap.origin] == gap.path.len() && origins.insert(gap.origin));
        if !schemas.budget.spend(cost(&gaps)) && origins.insert(Gap::TOO_LARGE.origin) {
            gaps.extend(too_large());
        }
        let was_assumed = self.open.remove(&pair) == Some(true);
        if !gaps.iter().any(Gap::blocks) {
            self.included.push(pair.clone());
        } else if was_assumed {
            self.included
                .drain(known..)
                .for_each(|rested_on_it| drop(self.finished.remove(&rested_on_it)));
        }
        self.finished.insert(pair, gaps.clone());
        gaps
    }

    fn union_gaps(&mut self, ours: &[Variant], theirs: &[Variant]) -> Vec<Gap> {
        let schemas = self.schemas;
        let mut gaps = Vec::new();
        let mut refused = Refused {
            names: Vec::new(),
            evidence: Evidence::None,
            first: None,
        };
        for variant in ours {
            if !schemas.budget.spend(1 + theirs.len() / 8) {
                gaps.push(Gap::TOO_LARGE);
                break;
            }
            let rivals: Vec<&Variant> = theirs
                .iter()
                .filter(|rival| rival.kind == variant.kind)
                .collect();
            if let Some(values) = schemas.values(variant) {
                gaps.extend(self.listed_gaps(variant, values, &rivals, &mut refused));
                continue;
            }
            let found = self.best_gaps(variant, &rivals);
            let is_shown = |gaps: &Vec<Gap>| {
                gaps.iter()
                    .all(|gap| matches!(gap.evidence, Evidence::Example(_)))
            };
            if !found.as_ref().is_some_and(is_shown) && schemas.is_empty(variant) {
                continue;
            }
            match found {
                Some(found) => gaps.extend(found),
                None => {
                    let evidence =
                        self.refuted(variant, &rivals, schemas.candidates(variant, &rivals));
                    let is_plain = matches!(evidence, Evidence::None) && rivals.is_empty();
                    let is_too_large = || schemas.sample(&variant.nodes) == Err(Lack::TooLarge);
                    let evidence = if is_plain && is_too_large() {
                        Evidence::Local
                    } else {
                        evidence
                    };
                    refused.add(variant, self.describe(variant, &rivals), evidence);
                }
            }
        }
        if let Some(first) = refused.first {
            let what = What::Values(if theirs.is_empty() {
                "any value".to_owned()
            } else {
                alternatives(&refused.names)
            });
            gaps.push(self.gap(&[first], "", what, refused.evidence));
        }
        gaps
    }

    /// The gaps against the rival that fits best. `None` if no rival could hold the variant at all.
    fn best_gaps(&mut self, variant: &Variant, rivals: &[&Variant]) -> Option<Vec<Gap>> {
        let schemas = self.schemas;
        let discriminator = self.discriminator(variant);
        let is_other_branch = |rival: &Variant| {
            discriminator.is_some_and(|(name, value)| {
                schemas.accept(&schemas.property(rival, Some(name)), value) == Verdict::No
            })
        };
        let is_open =
            |rival: &&&Variant| schemas.nodes_of(rival).all(|node| node.choices.is_empty());
        // A branch's counterpart is the one that declares its properties.
        let is_lost_here = |gap: &&Gap| {
            matches!(gap.what, What::Undeclared { .. }) && !gap.path.contains(['.', '['])
        };
        let rank = |gaps: &Vec<Gap>| {
            (
                gaps.iter().filter(is_lost_here).count(),
                gaps.iter().any(Gap::blocks),
                gaps.len(),
            )
        };
        let mut best: Option<Vec<Gap>> = None;
        for narrow in rivals
            .iter()
            .filter(is_open)
            .filter(|rival| !is_other_branch(rival))
        {
            let gaps = self.match_gaps(Match {
                wide: variant,
                narrow,
                rivals,
            });
            if best.as_ref().is_none_or(|best| rank(&gaps) < rank(best)) {
                best = Some(gaps);
            }
            if best.as_ref().is_some_and(Vec::is_empty) || !schemas.budget.spend(1) {
                break;
            }
        }
        best
    }

    fn match_gaps(&mut self, pair: Match<'_>) -> Vec<Gap> {
        let mut gaps = self.keyword_gaps(pair);
        gaps.extend(match pair.wide.kind {
            Kind::Number => self.number_gaps(pair),
            Kind::String => self.string_gaps(pair),
            Kind::Array => self.array_gaps(pair),
            Kind::Object => self.object_gaps(pair),
            Kind::Boolean | Kind::Null => Vec::new(),
        });
        gaps.extend(self.exclusion_gaps(pair));
        gaps
    }

    /// A variant whose values can be listed is compared value by value.
    fn listed_gaps<'v>(
        &self,
        wide: &'v Variant,
        values: Vec<Value>,
        rivals: &[&Variant],
        refused: &mut Refused<'v>,
    ) -> Vec<Gap> {
        let schemas = self.schemas;
        let mut gaps = Vec::new();
        for value in values {
            let doubts_about = |narrow: &&Variant| {
                let pair = Match {
                    wide,
                    narrow,
                    rivals,
                };
                let verdict = schemas.accept(&narrow.nodes, &value);
                let mut doubts = (verdict != Verdict::No).then(|| self.keyword_gaps(pair))?;
                if verdict == Verdict::Unknown && doubts.is_empty() && !self.is_unknown_alike(pair)
                {
                    doubts.push(self.gap(
                        &[wide],
                        "",
                        What::Values(value.to_string()),
                        Evidence::None,
                    ));
                }
                Some(doubts)
            };
            match rivals.iter().filter_map(doubts_about).min_by_key(Vec::len) {
                Some(doubts) => gaps.extend(doubts),
                None if schemas.accept(&wide.nodes, &value) == Verdict::Yes => {
                    refused.add(
                        wide,
                        self.name_of(wide, &value, rivals),
                        Evidence::Example(value),
                    );
                }
                None => refused.add(wide, self.name_of(wide, &value, rivals), Evidence::None),
            }
            if !schemas.budget.spend(1 + rivals.len()) {
                gaps.push(Gap::TOO_LARGE);
                break;
            }
        }
        gaps
    }

    /// Whether all that cannot be checked on a scalar in the narrow variant is in the wide one too.
    fn is_unknown_alike(&self, pair: Match<'_>) -> bool {
        let is_scalar = !matches!(pair.wide.kind, Kind::Array | Kind::Object);
        let is_checked = !self.schemas.budget.is_spent() && pair.narrow.excluded.is_empty();
        is_scalar
            && is_checked
            && self.new_patterns(pair).is_empty()
            && self.new_formats(pair).is_empty()
    }

    fn name_of(&self, variant: &Variant, value: &Value, rivals: &[&Variant]) -> String {
        let is_listed = self
            .schemas
            .nodes_of(variant)
            .any(|node| !node.choices.is_empty());
        if rivals.is_empty() && !is_listed {
            self.describe(variant, rivals)
        } else {
            value.to_string()
        }
    }

    /// Names the values of a variant that none of its rivals can hold.
    fn describe(&self, variant: &Variant, rivals: &[&Variant]) -> String {
        let name = match variant.kind {
            Kind::Null => "null".to_owned(),
            Kind::Number if self.schemas.is_integer(variant) => "an integer".to_owned(),
            Kind::Object | Kind::Array => format!("an {}", variant.kind.name()),
            _ => format!("a {}", variant.kind.name()),
        };
        if rivals.is_empty() {
            return name;
        }
        if let Some((property, value)) = self.discriminator(variant) {
            return format!("an object whose `{property}` is {value}");
        }
        let allowed = rivals
            .iter()
            .filter_map(|rival| self.schemas.values(rival))
            .flatten();
        match &allowed.map(|value| value.to_string()).collect::<Vec<_>>()[..] {
            [] => name,
            allowed => format!("{name} other than {}", alternatives(allowed)),
        }
    }

    /// A required property that has one constant value, with that value.
    fn discriminator(&self, variant: &Variant) -> Option<(&'a str, &'a Value)> {
        let schemas = self.schemas;
        let constant = |id: Id| {
            schemas[id]
                .choices
                .iter()
                .map(|each| each.values)
                .find(|values| values.len() == 1)
        };
        let required = (variant.kind == Kind::Object).then(|| schemas.required(variant))?;
        required.into_iter().find_map(|name| {
            Some((
                name,
                &schemas
                    .property(variant, Some(name))
                    .into_iter()
                    .find_map(constant)?[0],
            ))
        })
    }

    /// The first of the candidates that the variant accepts and all its rivals refuse.
    pub fn refuted(
        &self,
        wide: &Variant,
        rivals: &[&Variant],
        candidates: impl Iterator<Item = Value>,
    ) -> Evidence {
        let schemas = self.schemas;
        let is_example = |value: &Value| {
            schemas.accept(&wide.nodes, value) == Verdict::Yes
                && rivals
                    .iter()
                    .all(|rival| schemas.accept(&rival.nodes, value) == Verdict::No)
        };
        let search = || candidates.into_iter().find(is_example);
        schemas
            .budget
            .holding_back(usize::MAX, search)
            .map_or(Evidence::None, Evidence::Example)
    }

    /// A gap that arises in these variants, at one of their properties or with an empty path in themselves.
    pub fn gap(&self, variants: &[&Variant], path: &str, what: What, evidence: Evidence) -> Gap {
        // A node that only refers to another is not where a difference lies.
        let is_own = |id: &&Id| self.schemas[**id].json.get("$ref").is_none();
        let nodes: Vec<&Id> = variants
            .iter()
            .flat_map(|variant| &variant.nodes)
            .filter(is_own)
            .collect();
        let origin = FixedState::default().hash_one((nodes, path, &what));
        Gap {
            path: path.to_owned(),
            what,
            evidence,
            origin,
        }
    }
}

/// The values that no variant of the narrow schema can hold, which are told as one gap.
struct Refused<'v> {
    names: Vec<String>,
    evidence: Evidence,
    first: Option<&'v Variant>,
}

impl<'v> Refused<'v> {
    fn add(&mut self, variant: &'v Variant, name: String, evidence: Evidence) {
        self.first.get_or_insert(variant);
        if self.names.last() != Some(&name) {
            self.names.push(name);
        }
        if !matches!(
            (&self.evidence, &evidence),
            (Evidence::Example(_), _) | (_, Evidence::None)
        ) {
            self.evidence = evidence;
        }
    }
}

/// The steps that a copy of these gaps costs.
fn cost(gaps: &[Gap]) -> usize {
    let example = |gap: &Gap| {
        if let Evidence::Example(value) = &gap.evidence {
            weight(value)
        } else {
            0
        }
    };
    4 + gaps
        .iter()
        .map(|gap| 4 + gap.path.len() / 32 + example(gap))
        .sum::<usize>()
}
