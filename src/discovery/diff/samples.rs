//! Values that a schema accepts, chosen so that another schema may refuse one.

use serde_json::{Map, Value, json};

use super::patterns::find_text;
use super::variants::{Kind, Schema, Variant};

/// No example is made longer.
const MAX_LENGTH: u64 = 10_000;
const MAX_DEPTH: usize = 24;

/// Each format with an example, and a pattern that is near enough to tell the examples apart.
pub const FORMATS: [(&str, &str, &str); 6] = [
    ("date-time", "2030-01-31T12:00:00Z", r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d"),
    ("date", "2030-01-31", r"^\d{4}-\d\d-\d\d$"),
    ("time", "12:00:00Z", r"^\d\d:\d\d:\d\d"),
    ("uuid", "3f2504e0-4f89-41d3-9a0c-0305e82c3301", r"^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$"),
    ("email", "name@example.com", r"^[^@\s]+@[^@\s]+$"),
    ("uri", "https://example.com/", r"^[a-zA-Z][a-zA-Z0-9+.-]*:\S*$"),
];

fn number(value: f64) -> Option<Value> {
    if value.fract() == 0.0 && value.abs() < 9e15 {
        Some((value as i64).into())
    } else {
        serde_json::Number::from_f64(value).map(Value::Number)
    }
}

impl<'a> Schema<'a> {
    pub fn sample(&self, all: &[&'a Value], depth: usize) -> Option<Value> {
        (depth < MAX_DEPTH && self.may_go_on(depth)).then_some(())?;
        self.variants(all).iter().find_map(|variant| self.samples(variant, &[], depth).next())
    }

    /// The plainest first, and then those at the edges of this variant and of the others.
    pub fn samples(&self, variant: &Variant<'a>, others: &[&Variant<'_>], depth: usize) -> impl Iterator<Item = Value> {
        let all = || [variant].into_iter().chain(others.iter().copied());
        let edges = all()
            .flat_map(|each| <[u64; 2]>::from(each.lengths()))
            .flat_map(|len| [len, len.saturating_add(1), len.saturating_sub(1)]);
        let lengths = edges.chain([1, 2]).filter(|len| *len <= MAX_LENGTH).map(|len| len as usize);
        let mut candidates: Vec<Value> = match (variant.choices().next(), variant.kind) {
            (Some(values), _) => values.to_vec(),
            (_, Kind::Null) => vec![Value::Null],
            (_, Kind::Boolean) => vec![true.into(), false.into()],
            (_, Kind::Number) => {
                let limits: Vec<_> = all()
                    .flat_map(|each| [each.bound(false).0, -each.bound(true).0])
                    .filter(|limit| limit.is_finite())
                    .collect();
                let between = limits.iter().flat_map(|low| limits.iter().map(move |high| (low + high) / 2.0));
                let near =
                    limits.iter().flat_map(|limit| [0.0, 1.0, -1.0, 0.5, -0.5, 0.001, -0.001].map(|step| limit + step));
                let count = others.iter().flat_map(|each| each.choices()).map(<[_]>::len).sum::<usize>()
                    + variant.denied().count();
                let plain = (1..=count + 2).map(|whole| whole as f64).chain([0.0, 1.5, -1.0]);
                plain
                    .chain(near.flat_map(|value| [value, value.floor(), value.ceil()]))
                    .chain(between)
                    .filter_map(number)
                    .collect()
            }
            (_, Kind::String) => {
                let mut texts = Vec::from_iter(["text", "other", "A1", "?"].map(str::to_owned));
                texts.extend(FORMATS.iter().map(|format| format.1.to_owned()));
                let patterns: Vec<_> = variant.texts("pattern").collect();
                let (least, most) = variant.lengths();
                for least in [least.max(1), least + 2, least + 5].into_iter().filter(|_| !patterns.is_empty()) {
                    texts.extend(find_text(&patterns, None, (least.min(most), most)).flatten());
                }
                for len in lengths {
                    texts.extend(["a", "A", "1", "?"].map(|letter| letter.repeat(len)));
                    texts.extend(
                        ["a@example.com", "a@b.c", "a:"]
                            .iter()
                            .filter_map(|end| Some("a".repeat(len.checked_sub(end.len())?) + end)),
                    );
                }
                texts.into_iter().map(Value::from).collect()
            }
            (_, Kind::Array) => {
                let mut item = None;
                let array = |len| {
                    Some(if len == 0 {
                        json!([])
                    } else {
                        vec![item.get_or_insert_with(|| self.sample(&variant.all("items"), depth + 1)).clone()?; len]
                            .into()
                    })
                };
                if others.is_empty() {
                    lengths.take(1).filter_map(array).collect()
                } else {
                    lengths.filter_map(array).collect()
                }
            }
            (_, Kind::Object) => Vec::from_iter(self.object(variant, depth).map(Value::Object)),
        };
        candidates.extend(others.iter().flat_map(|each| each.denied()).cloned());
        candidates.into_iter().filter(move |value| self.variant_accepts(variant, value, depth))
    }

    /// One with just the required properties.
    pub fn object(&self, variant: &Variant<'a>, depth: usize) -> Option<Map<String, Value>> {
        variant
            .required()
            .into_iter()
            .map(|name| Some((name.to_owned(), self.sample(&variant.property(name), depth + 1)?)))
            .collect()
    }
}
