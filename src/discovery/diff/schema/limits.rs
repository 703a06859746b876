//! The gaps in what two variants say of a value itself, and not of its parts.

use serde_json::Value;

use super::formats;
use super::gap::{Evidence, Gap, What};
use super::inclusion::{Inclusion, Match};
use super::node::{Check, Id, Kind, Node, Opaque};
use super::numbers::{Real, Span};
use super::patterns::Search;

impl<'a> Inclusion<'_, 'a> {
    fn values_gap(&self, pair: Match<'_>, what: String, evidence: Evidence) -> Gap {
        self.gap(&[pair.wide, pair.narrow], "", What::Values(what), evidence)
    }

    /// An example among the wide variant's candidates of which the gap speaks.
    fn example_where(&self, pair: Match<'_>, is_meant: impl Fn(&Value) -> bool) -> Evidence {
        self.refuted(
            pair.wide,
            pair.rivals,
            self.schemas
                .candidates(pair.wide, pair.rivals)
                .filter(is_meant),
        )
    }

    /// The narrow variant's opaque keywords that the wide one does not have too.
    pub fn keyword_gaps(&self, pair: Match<'_>) -> Vec<Gap> {
        let schemas = self.schemas;
        let mut gaps = Vec::new();
        // JSON Schema defines formats only for strings, but generators write `int32` and the like for numbers.
        if pair.narrow.kind == Kind::Number && !self.new_formats(pair).is_empty() {
            gaps.push(self.gap(
                &[pair.wide, pair.narrow],
                "",
                What::Keyword("format".to_owned()),
                Evidence::None,
            ));
        }
        for node in schemas.nodes_of(pair.narrow) {
            for Opaque { keyword, check } in &node.opaque {
                // A keyword that some validators ignore is no match for one that all apply.
                let is_disputed = |check: &Check<'_>| matches!(check, Check::Disputed(_));
                let is_match = |own: &Opaque<'_>| {
                    own.keyword == *keyword && is_disputed(&own.check) == is_disputed(check)
                };
                let has_it = |own: &&Node<'_>| own.opaque.iter().any(is_match);
                let mut holders = schemas.nodes_of(pair.wide).filter(has_it);
                if !schemas.budget.spend(4 + node.opaque.len() / 8) {
                    return vec![Gap::TOO_LARGE];
                }
                if !holders.any(|own| schemas.share_keyword(own, node, keyword)) {
                    let what = What::Keyword(keyword.to_string());
                    gaps.push(self.gap(&[pair.wide, pair.narrow], "", what, Evidence::None));
                }
            }
        }
        gaps
    }

    /// What the narrow variant excludes, by `not` or as another branch of a `oneOf`, and the wide one may hold.
    pub fn exclusion_gaps(&self, pair: Match<'_>) -> Vec<Gap> {
        let schemas = self.schemas;
        let mut gaps = Vec::new();
        for excluded in &pair.narrow.excluded {
            if pair
                .wide
                .excluded
                .iter()
                .any(|own| schemas.are_same(*own, *excluded))
            {
                continue;
            }
            let Some(overlap) = schemas.overlap(pair.wide, *excluded) else {
                gaps.push(Gap::TOO_LARGE);
                break;
            };
            for variant in &overlap {
                let Some(values) = schemas.values(variant) else {
                    let evidence = self.refuted(
                        pair.wide,
                        pair.rivals,
                        schemas.candidates(variant, pair.rivals),
                    );
                    gaps.push(self.values_gap(
                        pair,
                        self.name_exclusion(pair, *excluded),
                        evidence,
                    ));
                    continue;
                };
                for value in values {
                    let name = value.to_string();
                    gaps.push(self.values_gap(
                        pair,
                        name,
                        self.refuted(pair.wide, pair.rivals, [value].into_iter()),
                    ));
                }
            }
        }
        gaps
    }

    fn name_exclusion(&self, pair: Match<'_>, excluded: Id) -> String {
        match self
            .schemas
            .nodes_of(pair.narrow)
            .any(|node| node.not == Some(excluded))
        {
            true => "a value that `not` rules out".to_owned(),
            false => "a value that fits more than one branch of `oneOf`".to_owned(),
        }
    }

    pub fn number_gaps(&self, pair: Match<'_>) -> Vec<Gap> {
        let schemas = self.schemas;
        let mut gaps = Vec::new();
        let mut add = |what: String, is_meant: &dyn Fn(Real) -> bool| {
            let evidence = self.example_where(pair, |value| Real::of(value).is_some_and(is_meant));
            gaps.push(self.values_gap(pair, what, evidence));
        };
        if schemas.is_integer(pair.narrow) && !schemas.is_integer(pair.wide) {
            add("a number with a fraction".to_owned(), &|number| {
                !number.is_whole()
            });
        }
        let (ours, theirs) = (schemas.interval(pair.wide), schemas.interval(pair.narrow));
        let at = |is_exclusive: bool| if is_exclusive { "at or " } else { "" };
        let (lower, upper) = (theirs.lower, theirs.negated_upper);
        if ours.lower < lower {
            add(
                format!("a value {}below {}", at(lower.is_exclusive), lower.limit),
                &|number| !lower.admits(number),
            );
        }
        if ours.negated_upper < upper {
            add(
                format!("a value {}above {}", at(upper.is_exclusive), -upper.limit),
                &|number| !upper.admits(-number),
            );
        }
        gaps
    }

    /// The lengths that the wide variant has and the narrow one has not, each span with its description.
    fn other_lengths(&self, pair: Match<'_>) -> Vec<(String, Span)> {
        let (ours, theirs) = (
            self.schemas.lengths(pair.wide),
            self.schemas.lengths(pair.narrow),
        );
        let unit = if pair.wide.kind == Kind::String {
            "characters"
        } else {
            "items"
        };
        let mut spans = Vec::new();
        if ours.least < theirs.least {
            let shorter = Span {
                least: 0,
                most: theirs.least - 1,
            };
            spans.push((
                format!("fewer than {} {unit}", theirs.least),
                ours.intersection(shorter),
            ));
        }
        if ours.most > theirs.most {
            let longer = Span {
                least: theirs.most + 1,
                most: u64::MAX,
            };
            spans.push((
                format!("more than {} {unit}", theirs.most),
                ours.intersection(longer),
            ));
        }
        spans
    }

    pub fn item_count_gaps(&self, pair: Match<'_>) -> Vec<Gap> {
        let gap = |(what, span): (String, Span)| {
            let is_meant = |value: &Value| {
                value
                    .as_array()
                    .is_some_and(|items| span.contains(items.len()))
            };
            self.values_gap(pair, what, self.example_where(pair, is_meant))
        };
        self.other_lengths(pair).into_iter().map(gap).collect()
    }

    pub fn new_patterns(&self, pair: Match<'_>) -> Vec<&'a str> {
        self.new_texts(pair, |node| node.pattern)
    }

    pub fn new_formats(&self, pair: Match<'_>) -> Vec<&'a str> {
        self.new_texts(pair, |node| node.format)
    }

    fn new_texts(&self, pair: Match<'_>, of: fn(&Node<'a>) -> Option<&'a str>) -> Vec<&'a str> {
        let is_new = |text: &&str| {
            !self
                .schemas
                .nodes_of(pair.wide)
                .any(|own| of(own) == Some(text))
        };
        self.schemas
            .nodes_of(pair.narrow)
            .filter_map(of)
            .filter(is_new)
            .collect()
    }

    pub fn string_gaps(&self, pair: Match<'_>) -> Vec<Gap> {
        let mut gaps = Vec::new();
        // No text is known to have a format that JSON Schema does not define.
        let mut own_formats = self
            .schemas
            .nodes_of(pair.wide)
            .filter_map(|node| node.format);
        let has_examples = own_formats.all(|name| formats::named(name).is_some());
        for format in self.new_formats(pair) {
            let evidence = self.example_where(pair, |_| has_examples);
            gaps.push(self.values_gap(pair, format!("a string that is no `{format}`"), evidence));
        }
        for (what, lengths) in self.other_lengths(pair) {
            gaps.extend(self.text_gap(pair, what, lengths, None));
        }
        for pattern in self.new_patterns(pair) {
            let what = format!("a string that does not match `{pattern}`");
            gaps.extend(self.text_gap(pair, what, self.schemas.lengths(pair.wide), Some(pattern)));
        }
        gaps
    }

    /// `None` if the wide variant is proved to have no text of these lengths that fails the pattern.
    fn text_gap(
        &self,
        pair: Match<'_>,
        what: String,
        lengths: Span,
        unmatched: Option<&'a str>,
    ) -> Option<Gap> {
        let (schemas, patterns) = (self.schemas, &self.schemas.patterns);
        let is_meant = |value: &Value| {
            let text = value.as_str().unwrap_or_default();
            lengths.contains(text.chars().count())
                && unmatched.is_none_or(|pattern| patterns.matches(pattern, text) == Some(false))
        };
        let mut evidence = self.example_where(pair, is_meant);
        if matches!(evidence, Evidence::None) {
            let necessary = schemas.patterns_of(pair.wide, |format| format.necessary);
            if matches!(
                patterns.find(&necessary, unmatched, lengths),
                Search::Impossible
            ) {
                return None;
            }
            let sufficient = schemas.patterns_of(pair.wide, |format| format.sufficient);
            if let Search::Found(text) = patterns.find(&sufficient, unmatched, lengths) {
                // Validators disagree on a text that ends in a line break.
                let longer = format!("{text}a");
                evidence = self.refuted(
                    pair.wide,
                    pair.rivals,
                    [text, longer].map(Value::from).into_iter(),
                );
            }
        }
        Some(self.values_gap(pair, what, evidence))
    }
}
