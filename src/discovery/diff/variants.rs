//! A schema as a union of variants, each of one JSON type. Equivalent spellings give the same variants.

use std::cell::Cell;

use regex_lite::Regex;
use serde_json::Value;

use super::samples::FORMATS;
use crate::discovery::model::{resolve, same_json, types_of};

/// For all the work on one schema.
const MAX_STEPS: usize = 300_000;
pub const MAX_DEPTH: usize = 100;

/// Keywords that constrain, and that are compared only as text.
const OPAQUE: [&str; 16] = [
    "contains",
    "dependentRequired",
    "dependentSchemas",
    "else",
    "if",
    "maxProperties",
    "minProperties",
    "multipleOf",
    "patternProperties",
    "prefixItems",
    "propertyNames",
    "then",
    "unevaluatedItems",
    "unevaluatedProperties",
    "uniqueItems",
    "$dynamicRef",
];

/// Schemas that must all hold. None at all allows anything.
pub type All<'a> = Vec<&'a Value>;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    String,
    Number,
    Boolean,
    Object,
    Array,
    Null,
}

#[derive(Clone)]
pub struct Variant<'a> {
    pub kind: Kind,
    /// What must all hold, with no choice left in them.
    pub nodes: All<'a>,
}

/// A limit, and whether the limit itself is ruled out.
pub type Bound = (f64, bool);

/// One side's whole schema.
pub struct Schema<'a> {
    pub root: &'a Value,
    steps: Cell<usize>,
}

impl Kind {
    const ALL: [Self; 6] = [Self::String, Self::Number, Self::Boolean, Self::Object, Self::Array, Self::Null];

    pub fn of(value: &Value) -> Self {
        match value {
            Value::String(_) => Self::String,
            Value::Number(_) => Self::Number,
            Value::Bool(_) => Self::Boolean,
            Value::Object(_) => Self::Object,
            Value::Array(_) => Self::Array,
            Value::Null => Self::Null,
        }
    }

    fn name(self) -> &'static str {
        ["string", "number", "boolean", "object", "array", "null"][self as usize]
    }
}

impl<'a> Schema<'a> {
    pub fn new(root: &'a Value) -> Self {
        Self { root, steps: Cell::new(0) }
    }

    /// Counts a step. Once this is false, no answer can be trusted.
    pub fn may_go_on(&self, depth: usize) -> bool {
        self.steps.set(if depth > MAX_DEPTH { MAX_STEPS } else { self.steps.get() + 1 });
        !self.is_exhausted()
    }

    pub fn is_exhausted(&self) -> bool {
        self.steps.get() >= MAX_STEPS
    }

    pub fn variants(&self, all: &[&'a Value]) -> Vec<Variant<'a>> {
        let mut choices = Vec::new();
        self.expand(all.to_vec(), Vec::new(), 0, &mut choices);
        let allows = |node: &Value, kind: Kind| {
            let types = types_of(node);
            node != false
                && node["not"] != true
                && (types.is_empty()
                    || types.contains(&kind.name())
                    || (kind == Kind::Number && types.contains(&"integer")))
        };
        let variants = choices.iter().flat_map(|nodes| Kind::ALL.map(|kind| (kind, nodes)));
        variants
            .filter(|(kind, nodes)| nodes.iter().all(|node| allows(node, *kind)))
            .map(|(kind, nodes)| Variant { kind, nodes: nodes.clone() })
            .collect()
    }

    fn expand(&self, mut pending: All<'a>, mut nodes: All<'a>, depth: usize, choices: &mut Vec<All<'a>>) {
        while let Some(node) = pending.pop() {
            if !self.may_go_on(depth) {
                return;
            }
            if nodes.iter().any(|seen| std::ptr::eq(*seen, node)) {
                continue;
            }
            nodes.push(node);
            pending.extend(node["$ref"].as_str().and_then(|target| resolve(self.root, target)));
            pending.extend(node["allOf"].as_array().into_iter().flatten());
            if let Some(branches) = node["anyOf"].as_array().or(node["oneOf"].as_array()) {
                return branches.iter().for_each(|branch| {
                    self.expand([&pending[..], &[branch]].concat(), nodes.clone(), depth + 1, choices)
                });
            }
        }
        choices.push(nodes);
    }

    /// What is opaque is taken to allow the value.
    pub fn accepts(&self, all: &[&'a Value], value: &Value, depth: usize) -> bool {
        self.may_go_on(depth) && self.variants(all).iter().any(|variant| self.variant_accepts(variant, value, depth))
    }

    pub fn variant_accepts(&self, variant: &Variant<'a>, value: &Value, depth: usize) -> bool {
        let fits = |len: usize| (variant.lengths().0..=variant.lengths().1).contains(&(len as u64));
        let is_among = |values: &[Value]| values.iter().any(|own| same_json(own, value));
        variant.kind == Kind::of(value)
            && variant.choices().all(is_among)
            && !variant.denied().any(|own| same_json(own, value))
            && match value {
                Value::Number(number) => variant.holds_number(number.as_f64().unwrap_or(0.0)),
                Value::String(text) => {
                    fits(text.chars().count())
                        && variant
                            .patterns()
                            .iter()
                            .all(|pattern| Regex::new(pattern).map_or(true, |regex| regex.is_match(text)))
                }
                Value::Array(items) => {
                    fits(items.len()) && items.iter().all(|item| self.accepts(&variant.all("items"), item, depth + 1))
                }
                Value::Object(fields) => {
                    variant.required().iter().all(|name| fields.contains_key(*name))
                        && fields.iter().all(|(name, field)| self.accepts(&variant.property(name), field, depth + 1))
                }
                _ => true,
            }
    }
}

impl<'a> Variant<'a> {
    pub fn all(&self, keyword: &str) -> All<'a> {
        self.nodes.iter().filter_map(|node| node.get(keyword)).collect()
    }

    pub fn texts(&self, keyword: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.all(keyword).into_iter().filter_map(Value::as_str)
    }

    /// Its own, and those of its formats.
    pub fn patterns(&self) -> Vec<&'a str> {
        let formats = self.texts("format").filter_map(|format| Some(FORMATS.iter().find(|known| known.0 == format)?.2));
        self.texts("pattern").chain(formats).collect()
    }

    /// The lists that a value must be on.
    pub fn choices(&self) -> impl Iterator<Item = &'a [Value]> + use<'a> {
        let enums = self.all("enum").into_iter().filter_map(|values| Some(&values.as_array()?[..]));
        enums.chain(self.all("const").into_iter().map(std::slice::from_ref))
    }

    pub fn denied(&self) -> impl Iterator<Item = &'a Value> + use<'a> {
        self.all("not").into_iter().filter(|not| is_denial(not)).filter_map(|not| not["enum"].as_array()).flatten()
    }

    pub fn opaque(&self) -> Vec<(&'a str, &'a Value)> {
        let keywords = self
            .nodes
            .iter()
            .filter_map(|node| node.as_object())
            .flatten()
            .map(|(keyword, value)| (keyword.as_str(), value));
        let is_opaque = |(keyword, value): &(&str, &Value)| match *keyword {
            "not" => !is_denial(value),
            "$ref" => value.as_str().is_none_or(|target| !target.starts_with('#')),
            _ => OPAQUE.contains(keyword) && **value != false,
        };
        keywords.filter(is_opaque).collect()
    }

    pub fn name(&self) -> &'static str {
        if self.is_integer() { "integer" } else { self.kind.name() }
    }

    pub fn is_integer(&self) -> bool {
        self.kind == Kind::Number
            && self
                .nodes
                .iter()
                .map(|node| types_of(node))
                .any(|types| types.contains(&"integer") && !types.contains(&"number"))
    }

    /// The lower bound, or the upper one with its sign turned. An integer's is whole and inclusive.
    pub fn bound(&self, is_upper: bool) -> Bound {
        let (keywords, sign) =
            if is_upper { (["maximum", "exclusiveMaximum"], -1.0) } else { (["minimum", "exclusiveMinimum"], 1.0) };
        // The SDK writes the bounds of a decimal as strings.
        let number = |value: &Value| {
            value.as_f64().or_else(|| value.as_str()?.parse().ok().filter(|number: &f64| number.is_finite()))
        };
        let bounds = keywords.into_iter().zip([false, true]).flat_map(|(keyword, is_exclusive)| {
            self.all(keyword).into_iter().filter_map(move |value| Some((sign * number(value)?, is_exclusive)))
        });
        match bounds.fold((f64::NEG_INFINITY, false), |tightest, bound| if bound > tightest { bound } else { tightest })
        {
            (limit, true) if self.is_integer() => (limit.floor() + 1.0, false),
            (limit, false) if self.is_integer() => (limit.ceil(), false),
            bound => bound,
        }
    }

    pub fn holds_number(&self, number: f64) -> bool {
        let is_within =
            |number: f64, (limit, is_exclusive): Bound| number > limit || (number == limit && !is_exclusive);
        is_within(number, self.bound(false))
            && is_within(-number, self.bound(true))
            && (number.fract() == 0.0 || !self.is_integer())
    }

    /// The least and the most characters or items.
    pub fn lengths(&self) -> (u64, u64) {
        let [least, most] =
            if self.kind == Kind::String { ["minLength", "maxLength"] } else { ["minItems", "maxItems"] };
        let numbers = |keyword| self.all(keyword).into_iter().filter_map(Value::as_u64);
        (numbers(least).max().unwrap_or(0), numbers(most).min().unwrap_or(u64::MAX))
    }

    pub fn required(&self) -> Vec<&'a str> {
        self.all("required").into_iter().filter_map(Value::as_array).flatten().filter_map(Value::as_str).collect()
    }

    pub fn declared(&self) -> Vec<&'a str> {
        let mut seen = std::collections::HashSet::new();
        let names =
            self.all("properties").into_iter().filter_map(Value::as_object).flat_map(|properties| properties.keys());
        names.map(String::as_str).filter(|name| seen.insert(*name)).collect()
    }

    pub fn property(&self, name: &str) -> All<'a> {
        self.nodes.iter().filter_map(|node| node["properties"].get(name).or(node.get("additionalProperties"))).collect()
    }
}

fn is_denial(not: &Value) -> bool {
    not.as_object().is_some_and(|keywords| keywords.len() == 1 && keywords.contains_key("enum"))
}
