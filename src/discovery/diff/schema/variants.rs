//! A variant is the part of a schema that has one JSON type and one choice of branches. This file says what it allows.

use foldhash::HashSet;
use serde_json::{Map, Value};

use super::annotations::is_annotation;
use super::budget::weight;
use super::formats;
use super::node::{Check, Kind, Kinds, Node, NodeId};
use super::numbers::{Interval, Real, Span};
use super::patterns::Search;
use super::schemas::Schemas;
use super::verdict::Verdict;

/// An interval of no more integers than this is taken as a list of them.
const MAX_LISTED_INTEGERS: i128 = 4;
/// How far into its required parts a variant is searched for a contradiction.
const CONTRADICTION_DEPTH: usize = 3;

/// Schemas that must all hold. An empty list allows anything.
pub type Conjunction = Vec<NodeId>;

/// The values of one kind that fit one choice of branches.
#[derive(Clone)]
pub struct Variant {
    pub kind: Kind,
    /// The schemas that must all hold. The chosen branches are among them.
    pub nodes: Conjunction,
    /// The schemas that must not hold: each `not`, and the other branches of each `oneOf`.
    pub excluded: Vec<NodeId>,
}

impl<'a> Schemas<'a> {
    /// The schema that a node only refers to, or else the node itself.
    pub fn target_of(&self, id: NodeId) -> NodeId {
        let node = &self[id];
        let is_only_reference = || {
            let mut keywords = node.json.as_object().into_iter().flat_map(Map::keys);
            keywords.all(|keyword| keyword == "$ref" || is_annotation(keyword))
        };
        match node.all_of[..] {
            [target] if is_only_reference() => target,
            _ => id,
        }
    }

    pub fn nodes_of<'s>(&'s self, variant: &'s Variant) -> impl Iterator<Item = &'s Node<'a>> {
        variant.nodes.iter().map(|id| &self[*id])
    }

    /// Whether these schemas are seen to allow every value, without a look into any keyword.
    pub fn allow_anything(&self, all: &[NodeId]) -> bool {
        all.iter().all(|id| match self[*id].json {
            Value::Bool(allows) => *allows,
            Value::Object(keywords) => keywords.keys().all(|keyword| is_annotation(keyword)),
            _ => false,
        })
    }

    /// Whether one of these schemas is `false`.
    pub fn allow_nothing(&self, all: &[NodeId]) -> bool {
        all.iter().any(|id| self[*id].kinds == Kinds::NONE)
    }

    /// Whether a variant has an `enum` or a `const`.
    pub fn has_choices(&self, variant: &Variant) -> bool {
        self.nodes_of(variant).any(|node| !node.choices.is_empty())
    }

    /// Whether a variant has an opaque keyword whose check is of the wanted sort.
    pub fn has_check(&self, variant: &Variant, is_wanted: impl Fn(&Check<'_>) -> bool) -> bool {
        self.nodes_of(variant)
            .flat_map(|node| &node.opaque)
            .any(|opaque| is_wanted(&opaque.check))
    }

    pub fn is_integer(&self, variant: &Variant) -> bool {
        variant.kind == Kind::Number && self.nodes_of(variant).any(|node| node.is_integer)
    }

    /// The numbers that a variant's bounds allow.
    pub fn interval(&self, variant: &Variant) -> Interval {
        let interval = self
            .nodes_of(variant)
            .map(|node| node.interval)
            .fold(Interval::ALL, Interval::intersection);
        if self.is_integer(variant) {
            interval.for_integers()
        } else {
            interval
        }
    }

    /// The lengths that a variant of strings or arrays allows.
    pub fn lengths(&self, variant: &Variant) -> Span {
        let lengths_of = |node: &Node<'_>| match variant.kind {
            Kind::String => node.characters,
            _ => self.array_lengths(node),
        };
        self.nodes_of(variant)
            .map(lengths_of)
            .fold(Span::ANY, Span::intersection)
    }

    /// The lengths that a node allows an array. The array must end before an item whose schema is `false`.
    fn array_lengths(&self, node: &Node<'_>) -> Span {
        let mut items = node.first_items.iter().chain(&node.other_items);
        match items.position(|id| self.allow_nothing(&[*id])) {
            Some(forbidden) => node
                .item_count
                .intersection(Span::at_most(forbidden as u64)),
            None => node.item_count,
        }
    }

    /// A variant's own patterns, and the pattern that `of_format` picks for each of its formats.
    pub fn patterns_of(
        &self,
        variant: &Variant,
        of_format: fn(&formats::Format) -> &'static str,
    ) -> Vec<&'a str> {
        let own = |node: &Node<'a>| {
            [
                node.pattern,
                node.format.and_then(formats::named).map(of_format),
            ]
        };
        self.nodes_of(variant).flat_map(own).flatten().collect()
    }

    /// The schemas that an array's item at this position must fit.
    pub fn item(&self, variant: &Variant, position: usize) -> Conjunction {
        self.nodes_of(variant)
            .filter_map(|node| node.item(position))
            .collect()
    }

    /// How many of an array's first items have schemas of their own.
    pub fn tuple_len(&self, variant: &Variant) -> usize {
        self.nodes_of(variant)
            .map(|node| node.first_items.len())
            .max()
            .unwrap_or(0)
    }

    /// The schemas that a property must fit. The name `None` stands for any name that no schema declares.
    pub fn property(&self, variant: &Variant, name: Option<&str>) -> Conjunction {
        self.nodes_of(variant)
            .filter_map(|node| node.property(name))
            .collect()
    }

    /// The schema with which a property is first declared.
    pub fn declaration(&self, variant: &Variant, name: &str) -> Option<NodeId> {
        self.nodes_of(variant)
            .find_map(|node| node.properties.get(name).copied())
    }

    /// The names of a variant's required properties, each once.
    pub fn required(&self, variant: &Variant) -> Vec<&'a str> {
        self.distinct(
            self.nodes_of(variant)
                .flat_map(|node| node.required.iter().copied()),
        )
    }

    /// The names without their repeats, at the cost of a step each.
    pub fn distinct(&self, names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
        let mut names: Vec<&str> = names.collect();
        let mut seen = HashSet::default();
        names.retain(|name| seen.insert(*name));
        self.budget.spend(names.len());
        names
    }

    /// All the values that the variant may have, if they are few enough to be listed.
    pub fn values(&self, variant: &Variant) -> Option<Vec<Value>> {
        let fewest_choices = self
            .nodes_of(variant)
            .flat_map(|node| &node.choices)
            .min_by_key(|choices| choices.values.len());
        let mut values: Vec<Value> = match (fewest_choices, variant.kind) {
            (Some(choices), kind) => {
                self.budget
                    .charge(choices.values.iter().map(weight).sum())?;
                let of_kind = choices
                    .values
                    .iter()
                    .filter(|value| Kind::of(value) == kind);
                of_kind.cloned().collect()
            }
            (None, Kind::Null) => vec![Value::Null],
            (None, Kind::Boolean) => vec![true.into(), false.into()],
            (None, Kind::Number) => self.few_numbers(variant)?,
            (None, Kind::String | Kind::Array | Kind::Object) => return None,
        };
        values.retain(|value| self.accept(&variant.nodes, value) != Verdict::No);
        Some(values)
    }

    /// The numbers within a variant's bounds, if those leave one number or a few integers.
    fn few_numbers(&self, variant: &Variant) -> Option<Vec<Value>> {
        let [low, high] = self.interval(variant).limits();
        if low == high {
            return Some(vec![low.to_json()?]);
        }
        if !self.is_integer(variant) {
            return None;
        }
        let least = low.floor()?;
        let most = high.floor()?;
        if most - least >= MAX_LISTED_INTEGERS {
            return None;
        }
        (least..=most)
            .map(|integer| Real::whole(integer).to_json())
            .collect()
    }

    /// Whether it is proved that no value fits the variant.
    pub fn is_empty(&self, variant: &Variant) -> bool {
        self.is_contradictory(variant, CONTRADICTION_DEPTH)
    }

    /// The variants of the values that fit both a variant and another schema, if the budget allows them.
    pub fn overlap(&self, variant: &Variant, other: NodeId) -> Option<Vec<Variant>> {
        let mut variants = self.variants(&[other])?;
        variants.retain(|each| each.kind == variant.kind);
        for each in &mut variants {
            self.budget
                .charge(1 + (variant.nodes.len() + variant.excluded.len()) / 4)?;
            each.nodes.extend(&variant.nodes);
            each.excluded.extend(&variant.excluded);
        }
        variants.retain(|each| !self.is_empty(each));
        Some(variants)
    }

    /// Whether a variant's keywords rule out every value. Its required parts are searched to this depth.
    fn is_contradictory(&self, variant: &Variant, depth: usize) -> bool {
        if let Some(values) = self.values(variant) {
            return values.is_empty();
        }
        if variant
            .excluded
            .iter()
            .any(|id| self.allow_anything(&[*id]))
        {
            return true;
        }
        let is_impossible =
            |part: Conjunction| depth > 0 && self.are_contradictory(&part, depth - 1);
        let lengths = self.lengths(variant);
        match variant.kind {
            Kind::Number => self.interval(variant).is_empty(),
            Kind::String | Kind::Array if lengths.least > lengths.most => true,
            Kind::String => {
                let patterns = self.patterns_of(variant, |format| format.necessary);
                !patterns.is_empty()
                    && matches!(
                        self.patterns.find(&patterns, None, lengths),
                        Search::Impossible
                    )
            }
            Kind::Array => lengths.least > 0 && is_impossible(self.item(variant, 0)),
            Kind::Object => self
                .required(variant)
                .into_iter()
                .any(|name| is_impossible(self.property(variant, Some(name)))),
            Kind::Boolean | Kind::Null => false,
        }
    }

    /// Whether every variant of these schemas is contradictory.
    fn are_contradictory(&self, all: &[NodeId], depth: usize) -> bool {
        let Some(variants) = self.variants(all) else {
            return false;
        };
        variants
            .iter()
            .all(|variant| self.is_contradictory(variant, depth))
    }
}
