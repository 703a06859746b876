//! Whether a schema accepts a value. Every example is confirmed here before it is shown.

use std::ops::Not;

use serde_json::{Map, Value};

use super::budget::{MAX_DEPTH, weight};
use super::node::{Check, Choices, Dependency, Id, Kind, Node};
use super::numbers::{Real, Span};
use super::{Schemas, formats};
use crate::discovery::model::same_json;

/// Up to this, a double holds every integer.
const MAX_EXACT: f64 = 9e15;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    No,
    /// A keyword cannot be checked, validators disagree, or the budget is spent.
    Unknown,
    Yes,
}

impl From<bool> for Verdict {
    fn from(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }
}

impl From<Option<bool>> for Verdict {
    fn from(holds: Option<bool>) -> Self {
        holds.map_or(Self::Unknown, Self::from)
    }
}

impl Not for Verdict {
    type Output = Self;

    fn not(self) -> Self {
        match self {
            Self::No => Self::Yes,
            Self::Unknown => Self::Unknown,
            Self::Yes => Self::No,
        }
    }
}

impl Verdict {
    fn and(self, other: impl FnOnce() -> Self) -> Self {
        if self == Self::No {
            self
        } else {
            self.min(other())
        }
    }

    fn all(verdicts: impl IntoIterator<Item = Self>) -> Self {
        let mut least = Self::Yes;
        for verdict in verdicts {
            least = least.min(verdict);
            if least == Self::No {
                break;
            }
        }
        least
    }

    fn any(verdicts: impl IntoIterator<Item = Self>) -> Self {
        !Self::all(verdicts.into_iter().map(Self::not))
    }

    /// Whether the number of verdicts that hold is in the span.
    fn count(verdicts: impl IntoIterator<Item = Self>, span: Span) -> Self {
        let (mut surely, mut perhaps) = (0, 0);
        for verdict in verdicts {
            surely += u64::from(verdict == Self::Yes);
            perhaps += u64::from(verdict != Self::No);
        }
        if perhaps < span.least || surely > span.most {
            Self::No
        } else if surely >= span.least && perhaps <= span.most {
            Self::Yes
        } else {
            Self::Unknown
        }
    }
}

impl<'a> Schemas<'a> {
    /// Whether all of these schemas accept the value.
    pub fn accept(&self, all: &[Id], value: &Value) -> Verdict {
        Verdict::all(all.iter().map(|id| self.validate(*id, value, 0)))
    }

    fn validate(&self, id: Id, value: &Value, depth: usize) -> Verdict {
        let node = &self[id];
        if !node.kinds.contains(Kind::of(value)) {
            return Verdict::No;
        }
        let branches = node.all_of.len()
            + [&node.any_of, &node.one_of]
                .into_iter()
                .flatten()
                .map(Vec::len)
                .sum::<usize>();
        if depth > 2 * MAX_DEPTH || !self.budget.spend(1 + branches + node.opaque.len()) {
            return Verdict::Unknown;
        }
        let inner = |id: &Id| self.validate(*id, value, depth + 1);
        let exactly_one = Span { least: 1, most: 1 };
        Verdict::all(
            node.choices
                .iter()
                .map(|choices| self.is_among(choices, value)),
        )
        .and(|| self.validate_content(node, value, depth + 1))
        .and(|| Verdict::all(node.all_of.iter().map(inner)))
        .and(|| {
            node.any_of
                .as_ref()
                .map_or(Verdict::Yes, |ids| Verdict::any(ids.iter().map(inner)))
        })
        .and(|| {
            node.one_of.as_ref().map_or(Verdict::Yes, |ids| {
                Verdict::count(ids.iter().map(inner), exactly_one)
            })
        })
        .and(|| node.not.as_ref().map_or(Verdict::Yes, |id| !inner(id)))
        .and(|| {
            Verdict::all(
                node.opaque
                    .iter()
                    .map(|each| self.run_check(node, &each.check, value, depth + 1)),
            )
        })
    }

    fn is_among(&self, choices: &Choices<'_>, value: &Value) -> Verdict {
        match value {
            Value::String(text) => choices.texts.contains(text.as_str()).into(),
            _ if !self.budget.spend(weight(value) * choices.values.len() / 8) => Verdict::Unknown,
            _ => choices
                .values
                .iter()
                .any(|choice| same_json(choice, value))
                .into(),
        }
    }

    /// The keywords that apply to one kind of value.
    fn validate_content(&self, node: &Node<'a>, value: &Value, depth: usize) -> Verdict {
        let inner = |id: Option<Id>, part: &Value| {
            id.map_or(Verdict::Yes, |id| self.validate(id, part, depth))
        };
        let size = match value {
            Value::String(text) => text.len() / 256,
            Value::Array(items) => items.len(),
            Value::Object(members) => members.len() + node.required.len(),
            _ => 0,
        };
        if !self.budget.spend(size) {
            return Verdict::Unknown;
        }
        match value {
            Value::Number(_) => {
                let fits = |number: Real| {
                    node.interval.contains(number) && (number.is_whole() || !node.is_integer)
                };
                Real::of(value).map(fits).into()
            }
            Value::String(text) => Verdict::from(node.characters.contains(text.chars().count()))
                .and(|| {
                    node.format
                        .map_or(Verdict::Yes, |format| self.has_format(format, text))
                })
                .and(|| {
                    node.pattern.map_or(Verdict::Yes, |pattern| {
                        self.patterns.matches(pattern, text).into()
                    })
                }),
            Value::Array(items) => Verdict::from(node.item_count.contains(items.len())).and(|| {
                Verdict::all(
                    items
                        .iter()
                        .enumerate()
                        .map(|(position, item)| inner(node.item(position), item)),
                )
            }),
            Value::Object(members) => Verdict::from(
                node.required.iter().all(|name| members.contains_key(*name)),
            )
            .and(|| {
                Verdict::all(
                    members
                        .iter()
                        .map(|(name, member)| inner(node.property(Some(name)), member)),
                )
            }),
            Value::Bool(_) | Value::Null => Verdict::Yes,
        }
    }

    fn has_format(&self, name: &str, text: &str) -> Verdict {
        match formats::named(name) {
            None => Verdict::Yes,
            Some(format) if text == format.example => Verdict::Yes,
            Some(format) if self.patterns.matches(format.necessary, text) == Some(false) => {
                Verdict::No
            }
            Some(format) => {
                Verdict::from(self.patterns.matches(format.sufficient, text)).max(Verdict::Unknown)
            }
        }
    }

    fn run_check(
        &self,
        node: &Node<'a>,
        check: &Check<'a>,
        value: &Value,
        depth: usize,
    ) -> Verdict {
        let inner = |id: Option<Id>, part: &Value| {
            id.map_or(Verdict::Yes, |id| self.validate(id, part, depth))
        };
        match (check, value) {
            (Check::Unknown, _) => Verdict::Unknown,
            (Check::Disputed(kinds), _) => kinds.contains(Kind::of(value)).then_some(true).into(),
            (
                Check::Conditional {
                    condition,
                    then,
                    otherwise,
                },
                _,
            ) => match inner(Some(*condition), value) {
                Verdict::Yes => inner(*then, value),
                Verdict::No => inner(*otherwise, value),
                Verdict::Unknown => Verdict::Unknown,
            },
            (Check::MultipleOf(factor), Value::Number(number)) => {
                is_multiple(number.as_f64(), *factor).into()
            }
            (Check::UniqueItems, Value::Array(items)) => {
                let is_new = |(index, item): (usize, &Value)| {
                    !items[..index].iter().any(|other| same_json(other, item))
                };
                let is_affordable = self.budget.spend(weight(value) * items.len() / 8);
                is_affordable
                    .then(|| items.iter().enumerate().all(is_new))
                    .into()
            }
            (Check::Contains(id, span), Value::Array(items)) => {
                Verdict::count(items.iter().map(|item| inner(Some(*id), item)), *span)
            }
            (Check::Unevaluated(Kind::Array), Value::Array(items)) => (items.is_empty()
                || node.item(items.len() - 1).is_some())
            .then_some(true)
            .into(),
            (_, Value::Object(members)) => self.check_members(node, check, value, members, depth),
            _ => Verdict::Yes,
        }
    }

    fn check_members(
        &self,
        node: &Node<'a>,
        check: &Check<'a>,
        object: &Value,
        members: &Map<String, Value>,
        depth: usize,
    ) -> Verdict {
        let inner = |id: Id, part: &Value| self.validate(id, part, depth);
        match check {
            Check::PropertyCount(span) => span.contains(members.len()).into(),
            Check::PropertyNames(id) => {
                Verdict::all(members.keys().map(|name| inner(*id, &name.as_str().into())))
            }
            Check::Unevaluated(Kind::Object) => members
                .keys()
                .all(|name| node.property(Some(name)).is_some())
                .then_some(true)
                .into(),
            Check::Dependencies(dependencies) if !self.budget.spend(dependencies.len()) => {
                Verdict::Unknown
            }
            Check::Dependencies(dependencies) => {
                let active = dependencies
                    .iter()
                    .filter(|(name, _)| members.contains_key(*name));
                Verdict::all(active.map(|(_, dependency)| match dependency {
                    Dependency::Required(names) => {
                        names.iter().all(|name| members.contains_key(*name)).into()
                    }
                    Dependency::Schema(id) => inner(*id, object),
                }))
            }
            Check::PatternProperties { patterns, others } => {
                Verdict::all(members.iter().map(|(name, member)| {
                    let mut schemas = Vec::new();
                    for (pattern, id) in patterns {
                        match self.patterns.matches(pattern, name) {
                            Some(true) => schemas.push(*id),
                            Some(false) => {}
                            None => return Verdict::Unknown,
                        }
                    }
                    let is_other =
                        schemas.is_empty() && !node.properties.contains_key(name.as_str());
                    schemas.extend(others.filter(|_| is_other));
                    Verdict::all(schemas.into_iter().map(|id| inner(id, member)))
                }))
            }
            _ => Verdict::Yes,
        }
    }
}

/// `None` where rounding could decide it.
fn is_multiple(number: Option<f64>, factor: f64) -> Option<bool> {
    let number = number.filter(|number| number.abs() < MAX_EXACT)?;
    let is_exact = |value: f64| (value * 1024.0).fract() == 0.0;
    (number == 0.0 || (is_exact(number) && is_exact(factor))).then(|| number % factor == 0.0)
}
