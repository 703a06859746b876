//! A schema as a union of variants, each of one JSON type. Equivalent spellings give the same variants.

use foldhash::HashSet;
use serde_json::Value;

use super::budget::weight;
use super::node::{Id, Kind, Kinds, Node};
use super::numbers::{Interval, Real, Span};
use super::patterns::Search;
use super::remarks::is_remark;
use super::validator::Verdict;
use super::{Schemas, formats};

/// An interval of no more integers than this is taken as a list of them.
const MAX_LISTED_INTEGERS: i128 = 4;
/// How far into its required parts a variant is searched for a contradiction.
const CONTRADICTION_DEPTH: usize = 3;

/// Schemas that must all hold. None at all allows anything.
pub type All = Vec<Id>;

/// The values of one kind that fit one choice of branches.
#[derive(Clone)]
pub struct Variant {
    pub kind: Kind,
    /// What must all hold. The chosen branches are among them.
    pub nodes: All,
    /// What must not hold: each `not`, and the other branches of each `oneOf`.
    pub excluded: Vec<Id>,
}

/// A choice of branches that is being made.
#[derive(Clone)]
struct Partial {
    kinds: Kinds,
    nodes: All,
    excluded: Vec<Id>,
    unread: Vec<Id>,
    /// The nodes whose `anyOf`, or with true whose `oneOf`, is still to be chosen from.
    unions: Vec<(Id, bool)>,
}

impl<'a> Schemas<'a> {
    /// `None` if there are more than the budget allows.
    pub fn variants(&self, all: &[Id]) -> Option<Vec<Variant>> {
        let (nodes, excluded, unions) = Default::default();
        let mut partials = vec![Partial {
            kinds: Kinds::ALL,
            nodes,
            excluded,
            unread: all.to_vec(),
            unions,
        }];
        let mut variants = Vec::new();
        while let Some(mut partial) = partials.pop() {
            self.read_conjunction(&mut partial)?;
            if partial.kinds == Kinds::NONE {
                continue;
            }
            let size =
                4 + (partial.nodes.len() + partial.excluded.len() + partial.unions.len()) / 2;
            let Some((id, is_exclusive)) = partial.unions.pop() else {
                for kind in Kind::ALL
                    .into_iter()
                    .filter(|kind| partial.kinds.contains(*kind))
                {
                    self.budget.spend(size).then_some(())?;
                    variants.push(Variant {
                        kind,
                        nodes: partial.nodes.clone(),
                        excluded: partial.excluded.clone(),
                    });
                }
                continue;
            };
            let branches = if is_exclusive {
                &self[id].one_of
            } else {
                &self[id].any_of
            }
            .as_deref()
            .unwrap_or_default();
            for branch in branches.iter().rev() {
                self.budget
                    .spend(size + if is_exclusive { branches.len() / 4 } else { 0 })
                    .then_some(())?;
                let mut next = partial.clone();
                next.unread.push(*branch);
                if is_exclusive {
                    next.excluded
                        .extend(branches.iter().filter(|other| *other != branch));
                }
                partials.push(next);
            }
        }
        Some(variants)
    }

    fn read_conjunction(&self, partial: &mut Partial) -> Option<()> {
        while let Some(id) = partial.unread.pop() {
            let node = &self[id];
            self.budget
                .spend(1 + node.all_of.len() + partial.nodes.len() / 16)
                .then_some(())?;
            if partial.nodes.contains(&id) {
                continue;
            }
            partial.nodes.push(id);
            partial.kinds = partial.kinds.intersection(node.kinds);
            for choices in &node.choices {
                self.budget.spend(choices.values.len() / 16).then_some(())?;
                let listed = choices
                    .values
                    .iter()
                    .map(Kind::of)
                    .fold(Kinds::NONE, Kinds::with);
                partial.kinds = partial.kinds.intersection(listed);
            }
            partial.unread.extend(&node.all_of);
            partial.excluded.extend(node.not);
            partial
                .unions
                .extend(node.any_of.as_ref().map(|_| (id, false)));
            partial
                .unions
                .extend(node.one_of.as_ref().map(|_| (id, true)));
        }
        Some(())
    }

    /// The schema that a node only refers to, or else the node itself.
    pub fn target_of(&self, id: Id) -> Id {
        let node = &self[id];
        let mut keywords = node
            .json
            .as_object()
            .into_iter()
            .flat_map(|keywords| keywords.keys());
        match node.all_of[..] {
            [target] if keywords.all(|keyword| keyword == "$ref" || is_remark(keyword)) => target,
            _ => id,
        }
    }

    pub fn nodes_of<'s>(&'s self, variant: &'s Variant) -> impl Iterator<Item = &'s Node<'a>> {
        variant.nodes.iter().map(|id| &self[*id])
    }

    /// Whether these schemas are seen to allow every value, without a look into any keyword.
    pub fn allow_anything(&self, all: &[Id]) -> bool {
        let is_bare = |json: &Value| {
            *json == true
                || json
                    .as_object()
                    .is_some_and(|own| own.keys().all(|key| is_remark(key)))
        };
        all.iter().all(|id| is_bare(self[*id].json))
    }

    /// Whether one of these schemas is `false`.
    pub fn allow_nothing(&self, all: &[Id]) -> bool {
        all.iter().any(|id| self[*id].kinds == Kinds::NONE)
    }

    pub fn is_integer(&self, variant: &Variant) -> bool {
        variant.kind == Kind::Number && self.nodes_of(variant).any(|node| node.is_integer)
    }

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

    /// Of a string or an array.
    pub fn lengths(&self, variant: &Variant) -> Span {
        let own = |node: &Node<'_>| {
            if variant.kind == Kind::String {
                return node.characters;
            }
            let mut items = node.first_items.iter().chain(&node.other_items);
            let forbidden = items.position(|id| self.allow_nothing(&[*id]));
            node.item_count.intersection(Span {
                least: 0,
                most: forbidden.map_or(u64::MAX, |index| index as u64),
            })
        };
        self.nodes_of(variant)
            .map(own)
            .fold(Span::ANY, Span::intersection)
    }

    /// Its own patterns, and one for each of its formats.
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

    pub fn item(&self, variant: &Variant, position: usize) -> All {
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

    pub fn property(&self, variant: &Variant, name: Option<&str>) -> All {
        self.nodes_of(variant)
            .filter_map(|node| node.property(name))
            .collect()
    }

    /// The schema with which a property is first declared.
    pub fn declaration(&self, variant: &Variant, name: &str) -> Option<Id> {
        self.nodes_of(variant)
            .find_map(|node| node.properties.get(name).copied())
    }

    pub fn required(&self, variant: &Variant) -> Vec<&'a str> {
        self.distinct(
            self.nodes_of(variant)
                .flat_map(|node| node.required.iter().copied()),
        )
    }

    pub fn distinct(&self, names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
        let mut seen = HashSet::default();
        let names: Vec<&str> = names.filter(|name| seen.insert(*name)).collect();
        self.budget.spend(names.len());
        names
    }

    /// All the values that the variant may have, if they are few enough to be listed.
    pub fn values(&self, variant: &Variant) -> Option<Vec<Value>> {
        let choices = self
            .nodes_of(variant)
            .flat_map(|node| &node.choices)
            .min_by_key(|each| each.values.len());
        let mut values: Vec<Value> = match (choices, variant.kind) {
            (Some(choices), kind) => {
                self.budget
                    .spend(choices.values.iter().map(weight).sum())
                    .then_some(())?;
                choices
                    .values
                    .iter()
                    .filter(|value| Kind::of(value) == kind)
                    .cloned()
                    .collect()
            }
            (None, Kind::Null) => vec![Value::Null],
            (None, Kind::Boolean) => vec![true.into(), false.into()],
            (None, Kind::Number) => match self.interval(variant).limits() {
                [low, high] if low == high => vec![low.to_json()?],
                [low, high]
                    if self.is_integer(variant)
                        && high.floor()? - low.floor()? < MAX_LISTED_INTEGERS =>
                {
                    (low.floor()?..=high.floor()?)
                        .map(|each| Real::whole(each).to_json())
                        .collect::<Option<_>>()?
                }
                _ => return None,
            },
            _ => return None,
        };
        values.retain(|value| self.accept(&variant.nodes, value) != Verdict::No);
        Some(values)
    }

    /// Whether it is proved that no value fits the variant.
    pub fn is_empty(&self, variant: &Variant) -> bool {
        self.is_contradictory(variant, CONTRADICTION_DEPTH)
    }

    /// The variants of the values that fit both a variant and another schema.
    pub fn overlap(&self, variant: &Variant, other: Id) -> Option<Vec<Variant>> {
        let mut variants = self.variants(&[other])?;
        variants.retain(|each| each.kind == variant.kind);
        for each in &mut variants {
            self.budget
                .spend(1 + (variant.nodes.len() + variant.excluded.len()) / 4)
                .then_some(())?;
            each.nodes.extend(&variant.nodes);
            each.excluded.extend(&variant.excluded);
        }
        variants.retain(|each| !self.is_empty(each));
        Some(variants)
    }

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
        let is_impossible = |all: All| {
            let inner = (depth > 0).then(|| self.variants(&all)).flatten();
            inner.is_some_and(|inner| {
                inner
                    .iter()
                    .all(|each| self.is_contradictory(each, depth - 1))
            })
        };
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
}
