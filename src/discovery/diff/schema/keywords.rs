//! The gaps that come from keywords which are not understood, and from what `not` and `oneOf` exclude.

use super::gap::{Evidence, Gap, GapKind};
use super::inclusion::{Inclusion, VariantPair};
use super::node::{Kind, Node, NodeId, Opaque};
use super::variants::Variant;

impl<'a> Inclusion<'_, 'a> {
    /// A gap for each opaque keyword of the narrow variant that the wide one does not have too.
    pub fn keyword_gaps(&self, pair: VariantPair<'_>) -> Vec<Gap> {
        let keyword_gap = |keyword: &str| {
            self.gap_between(pair, GapKind::Keyword(keyword.to_owned()), Evidence::None)
        };
        let mut gaps = Vec::new();
        // JSON Schema defines formats only for strings, but generators write `int32` and the like for numbers.
        if pair.narrow.kind == Kind::Number && !self.new_formats(pair).is_empty() {
            gaps.push(keyword_gap("format"));
        }
        for node in self.schemas.nodes_of(pair.narrow) {
            for opaque in &node.opaque {
                if !self.schemas.budget.spend(4 + node.opaque.len() / 8) {
                    return vec![Gap::TOO_LARGE];
                }
                if !self.has_same_keyword(pair.wide, node, opaque) {
                    gaps.push(keyword_gap(opaque.keyword));
                }
            }
        }
        gaps
    }

    /// Whether a variant has an opaque keyword of another schema's node, with the same meaning.
    fn has_same_keyword(&self, variant: &Variant, node: &Node<'a>, opaque: &Opaque<'a>) -> bool {
        // A keyword that some validators ignore is no match for one that all apply.
        let is_counterpart = |own: &Opaque<'_>| {
            own.keyword == opaque.keyword && own.is_disputed() == opaque.is_disputed()
        };
        self.schemas
            .nodes_of(variant)
            .filter(|own| own.opaque.iter().any(is_counterpart))
            .any(|own| self.schemas.share_keyword(own, node, opaque.keyword))
    }

    /// The gaps for what the narrow variant excludes, by `not` or as another branch of a `oneOf`, and the wide one
    /// may hold.
    pub fn exclusion_gaps(&self, pair: VariantPair<'_>) -> Vec<Gap> {
        let schemas = self.schemas;
        let mut gaps = Vec::new();
        for &excluded in &pair.narrow.excluded {
            let is_excluded_by_both = pair
                .wide
                .excluded
                .iter()
                .any(|own| schemas.are_same(*own, excluded));
            if is_excluded_by_both {
                continue;
            }
            let Some(overlap) = schemas.overlap(pair.wide, excluded) else {
                gaps.push(Gap::TOO_LARGE);
                break;
            };
            for variant in &overlap {
                gaps.extend(self.overlap_gaps(pair, variant, excluded));
            }
        }
        gaps
    }

    /// The gaps for `overlap`, whose values fit both the wide variant and the excluded schema.
    fn overlap_gaps(&self, pair: VariantPair<'_>, overlap: &Variant, excluded: NodeId) -> Vec<Gap> {
        let Some(values) = self.schemas.values(overlap) else {
            let candidates = self.schemas.candidates(overlap, pair.rivals);
            let evidence = self.counterexample(pair.wide, pair.rivals, candidates);
            let description = self.describe_exclusion(pair.narrow, excluded).to_owned();
            return vec![self.gap_between(pair, GapKind::Values(description), evidence)];
        };
        let mut gaps = Vec::new();
        for value in values {
            let kind = GapKind::Values(value.to_string());
            let evidence = self.counterexample(pair.wide, pair.rivals, [value]);
            gaps.push(self.gap_between(pair, kind, evidence));
        }
        gaps
    }

    fn describe_exclusion(&self, variant: &Variant, excluded: NodeId) -> &'static str {
        if self
            .schemas
            .nodes_of(variant)
            .any(|node| node.not == Some(excluded))
        {
            "a value that `not` rules out"
        } else {
            "a value that fits more than one branch of `oneOf`"
        }
    }
}
