//! Values that a schema may accept, chosen so that another schema may refuse one.

use foldhash::HashSet;
use serde_json::{Map, Value};

use super::budget::weight;
use super::node::{Check, Id, Kind};
use super::numbers::{Real, Span};
use super::patterns::Search;
use super::validator::Verdict;
use super::variants::Variant;
use super::{Schemas, formats};

/// No example has more characters in a string, or a greater weight.
const MAX_SIZE: usize = 10_000;
/// How deep an example may nest, in the order in which that is tried. A recursive schema thus gives a shallow one.
const DEPTHS: [usize; 6] = [2, 3, 5, 8, 14, 32];

/// Why there is no sample.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lack {
    /// None of the candidates fits.
    NoneFound,
    TooDeep,
    TooLarge,
}

type Candidates<'s> = Box<dyn Iterator<Item = Value> + 's>;

impl<'a> Schemas<'a> {
    /// The plainest value that these schemas are not known to refuse.
    pub fn sample(&self, all: &[Id]) -> Result<Value, Lack> {
        let mut samples = DEPTHS
            .into_iter()
            .map(|depth| self.sample_within(all, depth));
        samples
            .find(|sample| *sample != Err(Lack::TooDeep))
            .unwrap_or(Err(Lack::NoneFound))
    }

    fn sample_within(&self, all: &[Id], depth: usize) -> Result<Value, Lack> {
        let mut best = Err(Lack::NoneFound);
        for variant in self.variants(all).ok_or(Lack::TooLarge)? {
            let is_listed = self.nodes_of(&variant).any(|node| !node.choices.is_empty());
            let inner =
                |all: &[Id]| self.sample_within(all, depth.checked_sub(1).ok_or(Lack::TooDeep)?);
            let candidates = match variant.kind {
                Kind::Object if !is_listed => self
                    .object(&variant, &inner)
                    .map(|object| once(object.into())),
                Kind::Array if !is_listed => self
                    .array(&variant, 0, &inner)
                    .map(|array| once(array.into())),
                _ => Ok(self.candidates(&variant, &[])),
            };
            match candidates {
                Err(lack) => {
                    best = best.map_err(|known| {
                        if known == Lack::TooDeep {
                            known
                        } else {
                            lack.max(known)
                        }
                    })
                }
                Ok(candidates) => {
                    for candidate in candidates {
                        match self.accept(all, &candidate) {
                            Verdict::Yes => return Ok(candidate),
                            Verdict::Unknown => best = best.or(Ok(candidate)),
                            Verdict::No => {}
                        }
                    }
                }
            }
            if self.budget.is_spent() {
                return Err(Lack::TooLarge);
            }
        }
        best
    }

    /// An object with just the required properties.
    pub fn object(
        &self,
        variant: &Variant,
        sample: &dyn Fn(&[Id]) -> Result<Value, Lack>,
    ) -> Result<Map<String, Value>, Lack> {
        let (mut object, mut size) = (Map::new(), 0);
        for name in self.required(variant) {
            let member = sample(&self.property(variant, Some(name)))?;
            size += 2 + weight(&member);
            if size > MAX_SIZE || !self.budget.spend(2 + name.len() / 32) {
                return Err(Lack::TooLarge);
            }
            object.insert(name.to_owned(), member);
        }
        Ok(object)
    }

    /// The shortest array that has at least `len` items.
    pub fn array(
        &self,
        variant: &Variant,
        len: u64,
        sample: &dyn Fn(&[Id]) -> Result<Value, Lack>,
    ) -> Result<Vec<Value>, Lack> {
        let len = usize::try_from(len.max(self.lengths(variant).least)).unwrap_or(usize::MAX);
        let (mut items, mut size) = (Vec::new(), 0_usize);
        let tuple_len = self.tuple_len(variant);
        for position in 0..len.min(tuple_len + 1) {
            let item = sample(&self.item(variant, position))?;
            let copies = if position == tuple_len {
                len - tuple_len
            } else {
                1
            };
            let cost = weight(&item).saturating_mul(copies);
            size = size.saturating_add(cost);
            if size > MAX_SIZE + 1 || !self.budget.spend(2 * cost) {
                return Err(Lack::TooLarge);
            }
            let mut checks = self.nodes_of(variant).flat_map(|node| &node.opaque);
            if copies > 1 && checks.any(|opaque| matches!(opaque.check, Check::UniqueItems)) {
                items.extend(
                    self.distinct_scalars(&self.item(variant, position), copies)
                        .ok_or(Lack::NoneFound)?,
                );
            } else {
                items.extend(std::iter::repeat_n(item, copies));
            }
        }
        Ok(items)
    }

    fn distinct_scalars(&self, all: &[Id], count: usize) -> Option<Vec<Value>> {
        let variants = self.variants(all)?;
        let scalars = variants
            .iter()
            .filter(|variant| !matches!(variant.kind, Kind::Array | Kind::Object));
        let fitting = scalars
            .flat_map(|variant| self.candidates(variant, &[]))
            .filter(|each| self.accept(all, each) == Verdict::Yes);
        let mut seen = HashSet::default();
        let values: Vec<Value> = fitting
            .filter(|value| seen.insert(value.to_string()))
            .take(count)
            .collect();
        (values.len() == count).then_some(values)
    }

    /// Values that may fit a variant: the plainest first, and then those at its own edges and at its rivals'.
    pub fn candidates<'s>(
        &'s self,
        variant: &'s Variant,
        rivals: &'s [&'s Variant],
    ) -> Candidates<'s> {
        if let Some(values) = self.values(variant) {
            return Box::new(values.into_iter());
        }
        let all = move || [variant].into_iter().chain(rivals.iter().copied());
        let edges = all()
            .map(|each| self.lengths(each))
            .flat_map(|span| [span.least, span.most]);
        let lengths = edges
            .flat_map(|len| [len, len.saturating_add(1), len.saturating_sub(1)])
            .chain([1, 2]);
        let own = self.lengths(variant);
        let lengths =
            lengths.filter(move |len| *len <= MAX_SIZE as u64 && own.contains(*len as usize));
        let sample = |all: &[Id]| self.sample(all);
        let candidates: Candidates<'s> = match variant.kind {
            Kind::Number => Box::new(self.numbers(all().collect()).filter_map(Real::to_json)),
            Kind::String => Box::new(self.texts(variant, lengths).map(Value::from)),
            Kind::Array => Box::new(
                lengths
                    .filter_map(move |len| self.array(variant, len, &sample).ok())
                    .map(Value::from),
            ),
            Kind::Object => Box::new(self.object(variant, &sample).into_iter().map(Value::from)),
            Kind::Boolean | Kind::Null => Box::new(std::iter::empty()),
        };
        Box::new(candidates.take_while(|candidate| self.budget.spend(weight(candidate))))
    }

    fn numbers<'s>(&'s self, variants: Vec<&'s Variant>) -> impl Iterator<Item = Real> + 's {
        let limits: Vec<Real> = variants
            .iter()
            .flat_map(|each| self.interval(each).limits())
            .collect();
        let limits: Vec<Real> = limits
            .into_iter()
            .filter(|limit| limit.nearest.is_finite())
            .collect();
        let nodes = || variants.iter().flat_map(|each| self.nodes_of(each));
        // One of these integers is outside every rival's list.
        let listed: usize = nodes()
            .flat_map(|node| &node.choices)
            .map(|choices| choices.values.len())
            .sum();
        let plain = (1..=listed as i128 + 4)
            .map(Real::whole)
            .chain([0.0, 1.5, -1.0].map(Real::double));
        let factor = nodes()
            .flat_map(|node| &node.opaque)
            .find_map(|opaque| match opaque.check {
                Check::MultipleOf(factor) => Some(factor),
                _ => None,
            });
        let near = limits.clone().into_iter().flat_map(move |limit| {
            let wholes = limit
                .floor()
                .into_iter()
                .flat_map(|floor| [floor, floor + 1, floor - 1])
                .map(Real::whole);
            let fractions = [0.5, -0.5, 0.001, -0.001].map(|step| limit.nearest + step);
            let multiples = factor.into_iter().flat_map(move |factor| {
                [-1.0, 0.0, 1.0].map(|step| ((limit.nearest / factor).floor() + step) * factor)
            });
            [limit]
                .into_iter()
                .chain(wholes)
                .chain(fractions.into_iter().chain(multiples).map(Real::double))
        });
        let between = limits.clone().into_iter().flat_map(move |low| {
            limits
                .clone()
                .into_iter()
                .map(move |high| Real::double(low.nearest / 2.0 + high.nearest / 2.0))
        });
        plain.chain(near).chain(between)
    }

    fn texts<'s>(
        &'s self,
        variant: &'s Variant,
        lengths: impl Iterator<Item = u64> + 's,
    ) -> impl Iterator<Item = String> + 's {
        let examples = self
            .nodes_of(variant)
            .filter_map(|node| Some(formats::named(node.format?)?.example));
        let plain = examples
            .chain(["text", "other", "A1", "?"])
            .map(str::to_owned);
        let patterns = self.patterns_of(variant, |format| format.sufficient);
        let (own, has_patterns) = (self.lengths(variant), !patterns.is_empty());
        let starts = [
            own.least.max(1),
            own.least.saturating_add(2),
            own.least.saturating_add(5),
        ];
        let matching = starts
            .into_iter()
            .filter(move |least| has_patterns && *least <= MAX_SIZE as u64);
        let matching = matching.filter_map(move |least| {
            match self.patterns.find(
                &patterns,
                None,
                Span {
                    least: least.min(own.most),
                    ..own
                },
            ) {
                Search::Found(text) => Some(text),
                Search::Impossible | Search::Unknown => None,
            }
        });
        let example = self
            .nodes_of(variant)
            .find_map(|node| Some(formats::named(node.format?)?.example));
        let repeated = lengths.flat_map(move |len| {
            let len = len as usize;
            let padded = example.map(|example| format!("{example:a<len$}"));
            padded
                .into_iter()
                .chain(["a", "A", "1", "?"].map(|letter| letter.repeat(len)))
        });
        plain.chain(matching).chain(repeated)
    }
}

fn once<'s>(value: Value) -> Candidates<'s> {
    Box::new(std::iter::once(value))
}
