//! Finds the gaps between two unions of variants, by seeking a counterpart for each variant of the wide schema.
//!
//! The *rivals* of a wide variant are the narrow schema's variants of the same kind.

use serde_json::Value;

use super::gap::{Evidence, Gap, GapKind, alternatives};
use super::inclusion::{Inclusion, VariantPair};
use super::node::Kind;
use super::samples::NoSample;
use super::variants::Variant;
use super::verdict::Verdict;

/// The values that no variant of the narrow schema can hold, which are reported as one gap.
struct RefusedValues<'v> {
    descriptions: Vec<String>,
    evidence: Evidence,
    /// The first wide variant that has such a value.
    first_variant: Option<&'v Variant>,
}

/// How badly a rival fits a variant. The fields are in the order of their weight.
#[derive(PartialEq, PartialOrd)]
struct Misfit {
    /// This count comes first because a branch's counterpart is the rival that declares its properties.
    undeclared_properties: usize,
    blocks_inclusion: bool,
    gaps: usize,
}

/// A required property with one constant value, which tells the branches of a union apart.
#[derive(Clone, Copy)]
struct Discriminator<'a> {
    name: &'a str,
    value: &'a Value,
}

impl<'v> RefusedValues<'v> {
    /// Adds values of a variant. The evidence that is kept is the first example, or else any local evidence.
    fn add(&mut self, variant: &'v Variant, description: String, evidence: Evidence) {
        self.first_variant.get_or_insert(variant);
        if self.descriptions.last() != Some(&description) {
            self.descriptions.push(description);
        }
        if !self.evidence.is_example() && !evidence.is_none() {
            self.evidence = evidence;
        }
    }
}

impl Misfit {
    fn of(gaps: &[Gap]) -> Self {
        let is_own_undeclared_property = |gap: &&Gap| {
            matches!(gap.kind, GapKind::Undeclared { .. }) && !gap.path.contains(['.', '['])
        };
        Self {
            undeclared_properties: gaps.iter().filter(is_own_undeclared_property).count(),
            blocks_inclusion: gaps.iter().any(Gap::blocks),
            gaps: gaps.len(),
        }
    }
}

impl<'a> Inclusion<'_, 'a> {
    /// Finds what the wide variants hold and the narrow ones may not.
    pub fn union_gaps(&mut self, wide: &[Variant], narrow: &[Variant]) -> Vec<Gap> {
        let schemas = self.schemas;
        let mut gaps = Vec::new();
        let mut refused = RefusedValues {
            descriptions: Vec::new(),
            evidence: Evidence::None,
            first_variant: None,
        };
        for variant in wide {
            if !schemas.budget.spend(1 + narrow.len() / 8) {
                gaps.push(Gap::TOO_LARGE);
                break;
            }
            let rivals: Vec<&Variant> = narrow
                .iter()
                .filter(|rival| rival.kind == variant.kind)
                .collect();
            gaps.extend(match schemas.values(variant) {
                Some(values) => self.listed_gaps(variant, values, &rivals, &mut refused),
                None => self.unlisted_gaps(variant, &rivals, &mut refused),
            });
        }
        if let Some(variant) = refused.first_variant {
            let description = if narrow.is_empty() {
                "any value".to_owned()
            } else {
                alternatives(&refused.descriptions)
            };
            gaps.push(self.gap(
                &[variant],
                "",
                GapKind::Values(description),
                refused.evidence,
            ));
        }
        gaps
    }

    /// Compares a variant by its keywords. If no rival could hold the variant at all, it is added to `refused`.
    fn unlisted_gaps<'v>(
        &mut self,
        wide: &'v Variant,
        rivals: &[&Variant],
        refused: &mut RefusedValues<'v>,
    ) -> Vec<Gap> {
        let best = self.gaps_to_best_rival(wide, rivals);
        let has_examples = best
            .as_ref()
            .is_some_and(|gaps| gaps.iter().all(|gap| gap.evidence.is_example()));
        if !has_examples && self.schemas.is_empty(wide) {
            return Vec::new();
        }
        if let Some(gaps) = best {
            return gaps;
        }
        let evidence = self.evidence_of_refusal(wide, rivals);
        refused.add(wide, self.describe_variant(wide, rivals), evidence);
        Vec::new()
    }

    /// Seeks evidence that a variant has a value which all its rivals refuse.
    fn evidence_of_refusal(&self, wide: &Variant, rivals: &[&Variant]) -> Evidence {
        let evidence = self.counterexample(wide, rivals, self.schemas.candidates(wide, rivals));
        // With no rival, any value is an example, even one that is too large to build.
        if evidence.is_none()
            && rivals.is_empty()
            && self.schemas.sample(&wide.nodes) == Err(NoSample::TooLarge)
        {
            return Evidence::Local;
        }
        evidence
    }

    /// The gaps against the rival that fits best. It returns `None` if no rival could hold the variant at all.
    fn gaps_to_best_rival(&mut self, wide: &Variant, rivals: &[&Variant]) -> Option<Vec<Gap>> {
        let schemas = self.schemas;
        let discriminator = self.discriminator(wide);
        let is_other_branch = |rival: &Variant| {
            discriminator.is_some_and(|Discriminator { name, value }| {
                schemas.accept(&schemas.property(rival, Some(name)), value) == Verdict::No
            })
        };
        let mut best: Option<Vec<Gap>> = None;
        for narrow in rivals {
            if schemas.has_choices(narrow) || is_other_branch(narrow) {
                continue;
            }
            let gaps = self.variant_gaps(VariantPair {
                wide,
                narrow,
                rivals,
            });
            if gaps.is_empty() {
                return Some(gaps);
            }
            if best
                .as_ref()
                .is_none_or(|best| Misfit::of(&gaps) < Misfit::of(best))
            {
                best = Some(gaps);
            }
            if !schemas.budget.spend(1) {
                break;
            }
        }
        best
    }

    /// All the gaps between two variants of one kind.
    fn variant_gaps(&mut self, pair: VariantPair<'_>) -> Vec<Gap> {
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

    /// Compares a variant value by value. The values that every rival refuses are added to `refused`.
    fn listed_gaps<'v>(
        &self,
        wide: &'v Variant,
        values: Vec<Value>,
        rivals: &[&Variant],
        refused: &mut RefusedValues<'v>,
    ) -> Vec<Gap> {
        let schemas = self.schemas;
        let mut gaps = Vec::new();
        for value in values {
            let fewest_doubts = rivals
                .iter()
                .filter_map(|narrow| {
                    self.doubts_about(
                        &value,
                        VariantPair {
                            wide,
                            narrow,
                            rivals,
                        },
                    )
                })
                .min_by_key(Vec::len);
            if let Some(doubts) = fewest_doubts {
                gaps.extend(doubts);
            } else {
                let is_confirmed = schemas.accept(&wide.nodes, &value) == Verdict::Yes;
                let description = self.describe_value(wide, &value, rivals);
                let evidence = if is_confirmed {
                    Evidence::Example(value)
                } else {
                    Evidence::None
                };
                refused.add(wide, description, evidence);
            }
            if !schemas.budget.spend(1 + rivals.len()) {
                gaps.push(Gap::TOO_LARGE);
                break;
            }
        }
        gaps
    }

    /// The reasons why the narrow variant might refuse a value. It returns `None` if the variant certainly does.
    fn doubts_about(&self, value: &Value, pair: VariantPair<'_>) -> Option<Vec<Gap>> {
        let verdict = self.schemas.accept(&pair.narrow.nodes, value);
        if verdict == Verdict::No {
            return None;
        }
        let mut doubts = self.keyword_gaps(pair);
        if verdict == Verdict::Unknown && doubts.is_empty() && !self.shares_unchecked_keywords(pair)
        {
            let kind = GapKind::Values(value.to_string());
            doubts.push(self.gap(&[pair.wide], "", kind, Evidence::None));
        }
        Some(doubts)
    }

    /// Whether all that cannot be checked on a scalar in the narrow variant is in the wide one too.
    fn shares_unchecked_keywords(&self, pair: VariantPair<'_>) -> bool {
        pair.wide.kind.is_scalar()
            && !self.schemas.budget.is_spent()
            && pair.narrow.excluded.is_empty()
            && self.new_patterns(pair).is_empty()
            && self.new_formats(pair).is_empty()
    }

    /// Names a refused value, or its whole variant where the narrow schema refuses that kind of value outright.
    fn describe_value(&self, variant: &Variant, value: &Value, rivals: &[&Variant]) -> String {
        if rivals.is_empty() && !self.schemas.has_choices(variant) {
            self.describe_variant(variant, rivals)
        } else {
            value.to_string()
        }
    }

    /// Names the values of a variant that none of its rivals can hold.
    fn describe_variant(&self, variant: &Variant, rivals: &[&Variant]) -> String {
        let noun = match variant.kind {
            Kind::Null => "null".to_owned(),
            Kind::Number if self.schemas.is_integer(variant) => "an integer".to_owned(),
            Kind::Object | Kind::Array => format!("an {}", variant.kind.name()),
            _ => format!("a {}", variant.kind.name()),
        };
        if rivals.is_empty() {
            return noun;
        }
        if let Some(Discriminator { name, value }) = self.discriminator(variant) {
            return format!("an object whose `{name}` is {value}");
        }
        let allowed: Vec<String> = rivals
            .iter()
            .filter_map(|rival| self.schemas.values(rival))
            .flatten()
            .map(|value| value.to_string())
            .collect();
        if allowed.is_empty() {
            noun
        } else {
            format!("{noun} other than {}", alternatives(&allowed))
        }
    }

    /// The first required property of an object that has one constant value.
    fn discriminator(&self, variant: &Variant) -> Option<Discriminator<'a>> {
        if variant.kind != Kind::Object {
            return None;
        }
        let schemas = self.schemas;
        for name in schemas.required(variant) {
            let property = schemas.property(variant, Some(name));
            if let Some(value) = property.into_iter().find_map(|id| schemas[id].constant()) {
                return Some(Discriminator { name, value });
            }
        }
        None
    }
}
