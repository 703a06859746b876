//! Whether all that one schema accepts, another does too. It is proved keyword by keyword, and refuted by example.

use serde_json::Value;

use super::patterns::find_text;
use super::variants::{All, Kind, Schema, Variant};
use crate::discovery::model::label_of;

/// Something that the first schema accepts and the second may not.
pub struct Gap {
    pub label: String,
    pub what: What,
    /// A value for the schemas that were compared.
    pub example: Option<Value>,
}

pub enum What {
    /// Values, described as in `null` or `a value above 9`.
    Values(String),
    /// The property at the label is left out.
    Omission,
    /// Only the first declares the property at the label. The second ignores it.
    Undeclared,
}

pub struct Inclusion<'s, 'a> {
    pub wide: &'s Schema<'a>,
    pub narrow: &'s Schema<'a>,
    /// The pairs that are being compared, which recursion takes for included.
    pub open: Vec<[Vec<*const Value>; 2]>,
}

fn addresses(variant: &Variant<'_>) -> Vec<*const Value> {
    let is_substantial = |node: &&&Value| {
        ["properties", "items", "additionalProperties"]
            .iter()
            .any(|keyword| node.get(keyword).is_some_and(|value| *value != serde_json::json!({})))
    };
    variant.nodes.iter().filter(is_substantial).map(|node| std::ptr::from_ref(*node)).collect()
}

impl<'a> Inclusion<'_, 'a> {
    pub fn gaps(&mut self, wide: &All<'a>, narrow: &All<'a>, label: &str) -> Vec<Gap> {
        let depth = self.open.len();
        if narrow.iter().all(|node| **node == true) && wide.iter().all(|node| node.get("properties").is_none())
            || !self.wide.may_go_on(depth)
        {
            return Vec::new();
        }
        let (ours, theirs) = (self.wide.variants(wide), self.narrow.variants(narrow));
        let (mut gaps, mut refused, mut example) = (Vec::new(), Vec::new(), None);
        for variant in &ours {
            let rivals: Vec<_> = theirs.iter().filter(|rival| rival.kind == variant.kind).collect();
            let is_finite = variant.choices().next().is_some() || matches!(variant.kind, Kind::Null | Kind::Boolean);
            let open: Vec<_> = rivals
                .iter()
                .copied()
                .filter(|rival| rival.choices().next().is_none() && !self.is_other_branch(variant, rival))
                .collect();
            if !is_finite && !open.is_empty() {
                let mut best = open
                    .iter()
                    .map(|rival| self.variant_gaps(variant, rival, label))
                    .min_by_key(|gaps| (gaps.iter().any(|gap| !matches!(gap.what, What::Undeclared)), gaps.len()));
                for gap in best.iter_mut().flatten().filter(|gap| !matches!(gap.what, What::Undeclared)) {
                    gap.example.take_if(|value| rivals.len() > 1 && self.narrow.accepts(narrow, value, depth));
                }
                gaps.extend(best.into_iter().flatten());
                continue;
            }
            let mut values = self
                .wide
                .samples(variant, &rivals, depth)
                .filter(|value| !self.narrow.accepts(narrow, value, depth))
                .peekable();
            example = example.or(values.peek().cloned());
            match self.discriminator(variant).filter(|_| !is_finite && !rivals.is_empty()) {
                Some((name, value)) => refused.push(format!("an object whose `{name}` is {value}")),
                None if is_finite && (variant.choices().next().is_some() || !rivals.is_empty()) => {
                    refused.extend(values.map(|value| value.to_string()))
                }
                None if rivals.is_empty() => refused.push(with_article(variant.name())),
                None if values.peek().is_some() || !is_small(variant) => {
                    refused.push(format!("{} outside a list of values", with_article(variant.name())))
                }
                None => {}
            }
            if is_finite && rivals.iter().any(|rival| !rival.opaque().is_empty() && rival.opaque() != variant.opaque())
            {
                gaps.push(values_gap(label, "what a keyword that is not understood rules out".to_owned(), None));
            }
        }
        refused.dedup();
        gaps.extend((!refused.is_empty()).then(|| values_gap(label, refused.join(" or "), example)));
        gaps
    }

    /// A property that has one constant value, with that.
    fn discriminator(&self, variant: &Variant<'a>) -> Option<(&'a str, &'a Value)> {
        variant
            .required()
            .into_iter()
            .find_map(|name| Some((name, variant.property(name).into_iter().find_map(|node| node.get("const"))?)))
    }

    fn is_other_branch(&self, variant: &Variant<'a>, rival: &Variant<'a>) -> bool {
        self.discriminator(variant)
            .is_some_and(|(name, value)| !self.narrow.accepts(&rival.property(name), value, self.open.len()))
    }

    /// Those in the limits on the value itself, not on what it holds.
    fn own_gaps(&self, wide: &Variant<'a>, narrow: &Variant<'a>, label: &str) -> Vec<Gap> {
        let (mut gaps, ours, depth) = (Vec::new(), self.wide, self.open.len());
        let mut gap = |what: String, is_it: &dyn Fn(&Value) -> bool| {
            let example = ours
                .samples(wide, &[narrow], depth)
                .find(|value| is_it(value) && !self.narrow.variant_accepts(narrow, value, depth));
            gaps.push(values_gap(label, what, example));
        };
        for denied in narrow.denied().filter(|value| ours.variant_accepts(wide, value, depth)) {
            gap(denied.to_string(), &|value| value == denied);
        }
        for (keyword, _) in narrow.opaque().into_iter().filter(|keyword| !wide.opaque().contains(keyword)) {
            gap(format!("what `{keyword}` rules out"), &|_| false);
        }
        if wide.kind == Kind::Number {
            let is_one_whole = wide.bound(false).0 == -wide.bound(true).0 && wide.bound(false).0.fract() == 0.0;
            if narrow.is_integer() && !wide.is_integer() && !is_one_whole {
                gap("a number with a fraction".to_owned(), &|value| {
                    value.as_f64().is_some_and(|number| number.fract() != 0.0)
                });
            }
            for (is_upper, side, sign) in [(false, "below", 1.0), (true, "above", -1.0)] {
                let (limit, is_exclusive) = narrow.bound(is_upper);
                if wide.bound(is_upper) < (limit, is_exclusive) {
                    let what =
                        format!("a value {}{side} {}", if is_exclusive { "at or " } else { "" }, sign * limit + 0.0);
                    gap(what, &|value| {
                        value
                            .as_f64()
                            .is_some_and(|number| sign * number < limit || (sign * number == limit && is_exclusive))
                    });
                }
            }
        }
        let (least, most) = narrow.lengths();
        let (own_least, own_most) = wide.lengths();
        let unit = if wide.kind == Kind::String { "characters" } else { "items" };
        // Each with the lengths that it is about, and the pattern that it fails.
        let mut limits = Vec::new();
        if matches!(wide.kind, Kind::String | Kind::Array) {
            limits.extend(
                (own_least < least)
                    .then(|| (format!("fewer than {least} {unit}"), (own_least, own_most.min(least - 1)), None)),
            );
            limits.extend(
                (own_most > most)
                    .then(|| (format!("more than {most} {unit}"), (own_least.max(most + 1), own_most), None)),
            );
        }
        let new_texts = |keyword| {
            narrow
                .texts(keyword)
                .filter(move |text| wide.kind == Kind::String && !wide.texts(keyword).any(|own| own == *text))
        };
        limits.extend(
            new_texts("pattern")
                .map(|pattern| (format!("a string that does not match `{pattern}`"), wide.lengths(), Some(pattern))),
        );
        for format in new_texts("format") {
            gap(format!("a string that is no `{format}`"), &|_| true);
        }
        for (what, lengths, unmatched) in limits {
            let len = |value: &Value| {
                value.as_str().map_or_else(|| value.as_array().map_or(0, Vec::len), |text| text.chars().count()) as u64
            };
            let is_refused = |value: &Value| {
                (lengths.0..=lengths.1).contains(&len(value)) && !self.narrow.variant_accepts(narrow, value, depth)
            };
            let mut example = ours.samples(wide, &[narrow], depth).find(is_refused);
            if example.is_none() && wide.kind == Kind::String {
                match find_text(&wide.patterns(), unmatched, lengths) {
                    Some(None) => continue,
                    found => {
                        example = found
                            .flatten()
                            .map(Value::from)
                            .filter(|text| wide.all("format").is_empty() && ours.variant_accepts(wide, text, depth))
                    }
                }
            }
            gaps.push(values_gap(label, what, example));
        }
        gaps
    }

    fn variant_gaps(&mut self, wide: &Variant<'a>, narrow: &Variant<'a>, label: &str) -> Vec<Gap> {
        let (mut gaps, pair) = (self.own_gaps(wide, narrow, label), [addresses(wide), addresses(narrow)]);
        if matches!(wide.kind, Kind::Array | Kind::Object) && !self.open.contains(&pair) {
            self.open.push(pair);
            gaps.extend(if wide.kind == Kind::Array {
                self.item_gaps(wide, narrow, label)
            } else {
                self.property_gaps(wide, narrow, label)
            });
            self.open.pop();
        }
        gaps
    }

    fn item_gaps(&mut self, wide: &Variant<'a>, narrow: &Variant<'a>, label: &str) -> Vec<Gap> {
        let (least, most) = wide.lengths();
        let gaps = if most == 0 {
            Vec::new()
        } else {
            self.gaps(&wide.all("items"), &narrow.all("items"), &format!("{label}[]"))
        };
        let in_array = |item: Value| (least <= 10_000).then(|| vec![item; least.max(1) as usize].into());
        gaps.into_iter().map(|gap| Gap { example: gap.example.and_then(in_array), ..gap }).collect()
    }

    fn property_gaps(&mut self, wide: &Variant<'a>, narrow: &Variant<'a>, label: &str) -> Vec<Gap> {
        let (depth, schema, mut gaps) = (self.open.len(), self.wide, Vec::new());
        let base = std::cell::LazyCell::new(|| schema.object(wide, depth));
        let holding = |name: &str, value: Option<Value>| {
            let mut object = base.clone()?;
            object.insert(name.to_owned(), value?);
            Some(Value::Object(object))
        };
        let (required, ours, theirs) = (wide.required(), wide.declared(), narrow.declared());
        for name in narrow.required().into_iter().filter(|name| !required.contains(name)) {
            gaps.push(Gap {
                label: label_of(label, name),
                what: What::Omission,
                example: base.clone().map(Value::Object),
            });
        }
        // A property that an open object did not declare was not part of its contract.
        let is_open = wide.all("additionalProperties").iter().all(|node| **node == true);
        let unnamed = (1..)
            .map(|number| format!("extra{number}"))
            .find(|name| !ours.contains(&&**name) && !theirs.contains(&&**name))
            .unwrap_or_default();
        let new = theirs.iter().filter(|name| !ours.contains(name) && !is_open);
        for name in ours.iter().chain(new).copied().chain([&*unnamed]) {
            let (inner, label) = (wide.property(name), label_of(label, if name == unnamed { "*" } else { name }));
            let found = match narrow.property(name) {
                none if none.iter().all(|node| **node == true) && ours.contains(&name) && !theirs.contains(&name) => {
                    vec![Gap { label, what: What::Undeclared, example: schema.sample(&inner, depth) }]
                }
                rival => self.gaps(&inner, &rival, &label),
            };
            gaps.extend(found.into_iter().map(|gap| Gap { example: holding(name, gap.example), ..gap }));
        }
        gaps
    }
}

fn values_gap(label: &str, what: String, example: Option<Value>) -> Gap {
    Gap { label: label.to_owned(), what: What::Values(what), example }
}

/// Whether the samples are all the values that it has.
fn is_small(variant: &Variant<'_>) -> bool {
    variant.is_integer() && -variant.bound(true).0 - variant.bound(false).0 <= 3.0
}

fn with_article(kind: &str) -> String {
    match kind {
        "null" => kind.to_owned(),
        "integer" | "object" | "array" => format!("an {kind}"),
        _ => format!("a {kind}"),
    }
}
