//! The gaps in the limits that two variants put on a number, a string or the length of an array.

use serde_json::Value;

use super::formats;
use super::gap::{Evidence, Gap, GapKind};
use super::inclusion::{Inclusion, VariantPair};
use super::node::{Kind, Node};
use super::numbers::{Bound, Real, Span};
use super::patterns::Search;

/// Lengths that the wide variant allows and the narrow one does not.
struct LostLengths {
    /// The words for a message, such as `more than 9 items`.
    description: String,
    lengths: Span,
}

impl<'a> Inclusion<'_, 'a> {
    /// The gaps in whether a number must be whole, and in its lower and upper bounds.
    pub fn number_gaps(&self, pair: VariantPair<'_>) -> Vec<Gap> {
        let schemas = self.schemas;
        let mut gaps = Vec::new();
        if schemas.is_integer(pair.narrow) && !schemas.is_integer(pair.wide) {
            let description = "a number with a fraction".to_owned();
            gaps.push(self.number_gap(pair, description, |number| !number.is_whole()));
        }
        let wide = schemas.interval(pair.wide);
        let narrow = schemas.interval(pair.narrow);
        let at_or = |bound: Bound| if bound.is_exclusive { "at or " } else { "" };
        if wide.lower < narrow.lower {
            let bound = narrow.lower;
            let description = format!("a value {}below {}", at_or(bound), bound.limit);
            gaps.push(self.number_gap(pair, description, |number| !bound.admits(number)));
        }
        if wide.negated_upper < narrow.negated_upper {
            let bound = narrow.negated_upper;
            let description = format!("a value {}above {}", at_or(bound), -bound.limit);
            gaps.push(self.number_gap(pair, description, |number| !bound.admits(-number)));
        }
        gaps
    }

    /// Makes the gap for the numbers that fit a description, and seeks an example among them.
    fn number_gap(
        &self,
        pair: VariantPair<'_>,
        description: String,
        fits: impl Fn(Real) -> bool,
    ) -> Gap {
        let evidence = self.counterexample_where(pair, |value| Real::of(value).is_some_and(&fits));
        self.gap_between(pair, GapKind::Values(description), evidence)
    }

    /// The lengths that are too short for the narrow variant, and those that are too long.
    fn lost_lengths(&self, pair: VariantPair<'_>) -> Vec<LostLengths> {
        let wide = self.schemas.lengths(pair.wide);
        let narrow = self.schemas.lengths(pair.narrow);
        let unit = if pair.wide.kind == Kind::String {
            "characters"
        } else {
            "items"
        };
        let mut lost = Vec::new();
        if wide.least < narrow.least {
            lost.push(LostLengths {
                description: format!("fewer than {} {unit}", narrow.least),
                lengths: wide.intersection(Span::at_most(narrow.least - 1)),
            });
        }
        if wide.most > narrow.most {
            lost.push(LostLengths {
                description: format!("more than {} {unit}", narrow.most),
                lengths: wide.intersection(Span::at_least(narrow.most + 1)),
            });
        }
        lost
    }

    /// The gaps in the length of an array.
    pub fn item_count_gaps(&self, pair: VariantPair<'_>) -> Vec<Gap> {
        let mut gaps = Vec::new();
        for LostLengths {
            description,
            lengths,
        } in self.lost_lengths(pair)
        {
            let evidence = self.counterexample_where(pair, |value| {
                value
                    .as_array()
                    .is_some_and(|items| lengths.contains(items.len()))
            });
            gaps.push(self.gap_between(pair, GapKind::Values(description), evidence));
        }
        gaps
    }

    /// The patterns that only the narrow variant has.
    pub fn new_patterns(&self, pair: VariantPair<'_>) -> Vec<&'a str> {
        self.only_in_narrow(pair, |node| node.pattern)
    }

    /// The formats that only the narrow variant has.
    pub fn new_formats(&self, pair: VariantPair<'_>) -> Vec<&'a str> {
        self.only_in_narrow(pair, |node| node.format)
    }

    /// The values of one keyword that the narrow variant has and the wide one has not.
    fn only_in_narrow(
        &self,
        pair: VariantPair<'_>,
        keyword: fn(&Node<'a>) -> Option<&'a str>,
    ) -> Vec<&'a str> {
        let is_in_wide = |text: &str| {
            self.schemas
                .nodes_of(pair.wide)
                .any(|node| keyword(node) == Some(text))
        };
        self.schemas
            .nodes_of(pair.narrow)
            .filter_map(keyword)
            .filter(|text| !is_in_wide(text))
            .collect()
    }

    /// The gaps in the formats, the length and the patterns of a string.
    pub fn string_gaps(&self, pair: VariantPair<'_>) -> Vec<Gap> {
        let mut gaps = Vec::new();
        // No text is known to have a format that JSON Schema does not define.
        let has_examples = self
            .schemas
            .nodes_of(pair.wide)
            .filter_map(|node| node.format)
            .all(|name| formats::named(name).is_some());
        for format in self.new_formats(pair) {
            let evidence = self.counterexample_where(pair, |_| has_examples);
            let description = format!("a string that is no `{format}`");
            gaps.push(self.gap_between(pair, GapKind::Values(description), evidence));
        }
        for LostLengths {
            description,
            lengths,
        } in self.lost_lengths(pair)
        {
            if let Some(evidence) = self.text_evidence(pair, lengths, None) {
                gaps.push(self.gap_between(pair, GapKind::Values(description), evidence));
            }
        }
        for pattern in self.new_patterns(pair) {
            let lengths = self.schemas.lengths(pair.wide);
            if let Some(evidence) = self.text_evidence(pair, lengths, Some(pattern)) {
                let description = format!("a string that does not match `{pattern}`");
                gaps.push(self.gap_between(pair, GapKind::Values(description), evidence));
            }
        }
        gaps
    }

    /// Seeks a text of the wide variant that has one of these lengths and fails the pattern `unmatched`.
    ///
    /// It returns `None` if it is proved that there is no such text, and so no gap.
    fn text_evidence(
        &self,
        pair: VariantPair<'_>,
        lengths: Span,
        unmatched: Option<&'a str>,
    ) -> Option<Evidence> {
        let schemas = self.schemas;
        let patterns = &schemas.patterns;
        let evidence = self.counterexample_where(pair, |value| {
            let text = value.as_str().unwrap_or_default();
            lengths.contains(text.chars().count())
                && unmatched.is_none_or(|pattern| patterns.matches(pattern, text) == Some(false))
        });
        if !evidence.is_none() {
            return Some(evidence);
        }
        let necessary = schemas.patterns_of(pair.wide, |format| format.necessary);
        if let Search::Impossible = patterns.find(&necessary, unmatched, lengths) {
            return None;
        }
        let sufficient = schemas.patterns_of(pair.wide, |format| format.sufficient);
        let Search::Found(text) = patterns.find(&sufficient, unmatched, lengths) else {
            return Some(Evidence::None);
        };
        // Validators disagree on a text that ends in a line break, so a longer text is tried too.
        let longer = format!("{text}a");
        Some(self.counterexample(pair.wide, pair.rivals, [text, longer].map(Value::from)))
    }
}
