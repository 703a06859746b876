//! Values that a variant may accept, chosen so that the variants of another schema may refuse one.

use serde_json::Value;

use super::budget::weight;
use super::formats;
use super::node::{Check, Kind, NodeId};
use super::numbers::{Real, Span};
use super::patterns::Search;
use super::samples::{Candidates, MAX_SIZE};
use super::schemas::Schemas;
use super::variants::Variant;

/// How many positive integers are tried beyond the number of values that the variants list.
const SPARE_INTEGERS: i128 = 4;
/// The numbers that are tried after the first positive integers.
const PLAIN_NUMBERS: [f64; 3] = [0.0, 1.5, -1.0];
/// How far from a limit the fractions are that are tried.
const FRACTIONAL_OFFSETS: [f64; 4] = [0.5, -0.5, 0.001, -0.001];
const PLAIN_TEXTS: [&str; 4] = ["text", "other", "A1", "?"];
/// The characters that are repeated to make a text of some length.
const FILLERS: [&str; 4] = ["a", "A", "1", "?"];

impl Schemas<'_> {
    /// Values that may fit a variant: the plainest first, and then those at its own limits and at its rivals'.
    pub fn candidates<'s>(
        &'s self,
        variant: &'s Variant,
        rivals: &'s [&'s Variant],
    ) -> Candidates<'s> {
        if let Some(values) = self.values(variant) {
            return Box::new(values.into_iter());
        }
        let all_variants = std::iter::once(variant).chain(rivals.iter().copied());
        let sample_part = |all: &[NodeId]| self.sample(all);
        let candidates: Candidates<'s> = match variant.kind {
            Kind::Number => Box::new(
                self.numbers(all_variants.collect())
                    .filter_map(Real::to_json),
            ),
            Kind::String => {
                let lengths = self.lengths_to_try(variant, all_variants);
                Box::new(self.texts(variant, lengths).map(Value::from))
            }
            Kind::Array => {
                let lengths = self.lengths_to_try(variant, all_variants);
                let arrays =
                    lengths.filter_map(move |len| self.array(variant, len, &sample_part).ok());
                Box::new(arrays.map(Value::from))
            }
            Kind::Object => Box::new(
                self.object(variant, &sample_part)
                    .into_iter()
                    .map(Value::from),
            ),
            Kind::Boolean | Kind::Null => Box::new(std::iter::empty()),
        };
        // Each candidate is paid for as it is taken, and they end with the budget.
        Box::new(candidates.take_while(|candidate| self.budget.spend(weight(candidate))))
    }

    /// The lengths that a variant allows at and beside the limits of `all_variants`, and then the shortest ones.
    fn lengths_to_try<'s>(
        &'s self,
        variant: &Variant,
        all_variants: impl Iterator<Item = &'s Variant> + 's,
    ) -> impl Iterator<Item = u64> + 's {
        let allowed = self.lengths(variant);
        let limits = all_variants
            .map(|each| self.lengths(each))
            .flat_map(|span| [span.least, span.most]);
        limits
            .flat_map(|len| [len, len.saturating_add(1), len.saturating_sub(1)])
            .chain([1, 2])
            .filter(move |len| *len <= MAX_SIZE as u64 && allowed.contains(*len as usize))
    }

    /// Plain numbers, then those near each limit of the variants, and then those halfway between two limits.
    fn numbers<'s>(&'s self, variants: Vec<&'s Variant>) -> impl Iterator<Item = Real> + 's {
        let limits: Vec<Real> = variants
            .iter()
            .flat_map(|variant| self.interval(variant).limits())
            .filter(|limit| limit.nearest.is_finite())
            .collect();
        let nodes = || variants.iter().flat_map(|variant| self.nodes_of(variant));
        let listed_values: usize = nodes()
            .flat_map(|node| &node.choices)
            .map(|choices| choices.values.len())
            .sum();
        let factor = nodes()
            .flat_map(|node| &node.opaque)
            .find_map(|opaque| match opaque.check {
                Check::MultipleOf(factor) => Some(factor),
                _ => None,
            });

        // One of these integers is outside every rival's list.
        let integers = (1..=listed_values as i128 + SPARE_INTEGERS).map(Real::whole);
        let near_limits = limits
            .clone()
            .into_iter()
            .flat_map(move |limit| numbers_near(limit, factor));
        integers
            .chain(PLAIN_NUMBERS.map(Real::double))
            .chain(near_limits)
            .chain(midpoints(limits))
    }

    /// The examples of a variant's formats and some plain texts, then texts that match its patterns, and then texts of
    /// each of these lengths.
    fn texts<'s>(
        &'s self,
        variant: &'s Variant,
        lengths: impl Iterator<Item = u64> + 's,
    ) -> impl Iterator<Item = String> + 's {
        let format_examples = move || {
            self.nodes_of(variant)
                .filter_map(|node| Some(formats::named(node.format?)?.example))
        };
        let plain = format_examples().chain(PLAIN_TEXTS).map(str::to_owned);
        let first_example = format_examples().next();
        let of_each_length =
            lengths.flat_map(move |len| texts_of_length(len as usize, first_example));
        plain
            .chain(self.matching_texts(variant))
            .chain(of_each_length)
    }

    /// Texts of a few short lengths that match a variant's patterns and formats, if it has any.
    fn matching_texts<'s>(&'s self, variant: &'s Variant) -> impl Iterator<Item = String> + 's {
        let patterns = self.patterns_of(variant, |format| format.sufficient);
        let allowed = self.lengths(variant);
        let min_lengths = [
            allowed.least.max(1),
            allowed.least.saturating_add(2),
            allowed.least.saturating_add(5),
        ];
        min_lengths.into_iter().filter_map(move |min_len| {
            if patterns.is_empty() || min_len > MAX_SIZE as u64 {
                return None;
            }
            let lengths = Span {
                least: min_len.min(allowed.most),
                most: allowed.most,
            };
            match self.patterns.find(&patterns, None, lengths) {
                Search::Found(text) => Some(text),
                Search::Impossible | Search::Unknown => None,
            }
        })
    }
}

/// A limit, and the integers, the fractions and the multiples of `factor` around it.
fn numbers_near(limit: Real, factor: Option<f64>) -> impl Iterator<Item = Real> {
    let integers = limit
        .floor()
        .into_iter()
        .flat_map(|floor| [floor, floor + 1, floor - 1]);
    let fractions = FRACTIONAL_OFFSETS.map(|offset| limit.nearest + offset);
    let multiples = factor.into_iter().flat_map(move |factor| {
        let quotient = (limit.nearest / factor).floor();
        [-1.0, 0.0, 1.0].map(|offset| (quotient + offset) * factor)
    });
    std::iter::once(limit)
        .chain(integers.map(Real::whole))
        .chain(fractions.map(Real::double))
        .chain(multiples.map(Real::double))
}

/// The numbers halfway between each two limits.
fn midpoints(limits: Vec<Real>) -> impl Iterator<Item = Real> {
    limits.clone().into_iter().flat_map(move |low| {
        let midpoint = move |high: Real| Real::double(low.nearest / 2.0 + high.nearest / 2.0);
        limits.clone().into_iter().map(midpoint)
    })
}

/// A format's example padded to a length, and each filler repeated to that length.
fn texts_of_length(len: usize, example: Option<&'static str>) -> impl Iterator<Item = String> {
    let padded = example.map(|example| format!("{example:a<len$}"));
    padded
        .into_iter()
        .chain(FILLERS.map(|filler| filler.repeat(len)))
}
