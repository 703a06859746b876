//! Whether a schema accepts a value. Every example is confirmed here before it is shown.

use serde_json::{Map, Value};

use super::budget::{MAX_DEPTH, weight};
use super::formats;
use super::node::{Check, Choices, Dependency, Kind, Node, NodeId};
use super::numbers::{Real, Span};
use super::schemas::Schemas;
use super::verdict::Verdict;
use crate::discovery::model::same_json;

/// The magnitude up to which a double holds every integer.
const MAX_EXACT: f64 = 9e15;
/// A number counts as exact in binary if it is a whole multiple of one part in this many.
const EXACT_FRACTIONS: f64 = 1024.0;
const EXACTLY_ONE: Span = Span { least: 1, most: 1 };

impl<'a> Schemas<'a> {
    /// Whether all of these schemas accept the value.
    pub fn accept(&self, all: &[NodeId], value: &Value) -> Verdict {
        Verdict::all(all.iter().map(|id| self.validate(*id, value, 0)))
    }

    /// Whether one schema accepts the value. `depth` counts the schemas that led to this one.
    fn validate(&self, id: NodeId, value: &Value, depth: usize) -> Verdict {
        let node = &self[id];
        if !node.kinds.contains(Kind::of(value)) {
            return Verdict::No;
        }
        let branches = node.all_of.len()
            + node.any_of.as_ref().map_or(0, Vec::len)
            + node.one_of.as_ref().map_or(0, Vec::len);
        if depth > 2 * MAX_DEPTH || !self.budget.spend(1 + branches + node.opaque.len()) {
            return Verdict::Unknown;
        }
        let depth = depth + 1;
        let choices = node
            .choices
            .iter()
            .map(|choices| self.is_among(choices, value));
        let opaque = node
            .opaque
            .iter()
            .map(|opaque| self.run_check(node, &opaque.check, value, depth));
        Verdict::all(choices)
            .and(|| self.validate_content(node, value, depth))
            .and(|| self.validate_branches(node, value, depth))
            .and(|| Verdict::all(opaque))
    }

    /// Whether a schema that may be absent accepts the value. An absent schema accepts everything.
    fn validate_optional(&self, id: Option<NodeId>, value: &Value, depth: usize) -> Verdict {
        id.map_or(Verdict::Yes, |id| self.validate(id, value, depth))
    }

    /// Checks `allOf`, `anyOf`, `oneOf` and `not`.
    fn validate_branches(&self, node: &Node<'a>, value: &Value, depth: usize) -> Verdict {
        let validate = |id: &NodeId| self.validate(*id, value, depth);
        let mut verdict = Verdict::all(node.all_of.iter().map(validate));
        if let Some(branches) = &node.any_of {
            verdict = verdict.and(|| Verdict::any(branches.iter().map(validate)));
        }
        if let Some(branches) = &node.one_of {
            verdict = verdict.and(|| Verdict::count(branches.iter().map(validate), EXACTLY_ONE));
        }
        if let Some(excluded) = &node.not {
            verdict = verdict.and(|| !validate(excluded));
        }
        verdict
    }

    /// Checks an `enum` or a `const`.
    fn is_among(&self, choices: &Choices<'_>, value: &Value) -> Verdict {
        if let Value::String(text) = value {
            return choices.texts.contains(text.as_str()).into();
        }
        if !self.budget.spend(weight(value) * choices.values.len() / 8) {
            return Verdict::Unknown;
        }
        choices
            .values
            .iter()
            .any(|choice| same_json(choice, value))
            .into()
    }

    /// Checks the keywords that apply to one kind of value.
    fn validate_content(&self, node: &Node<'a>, value: &Value, depth: usize) -> Verdict {
        let cost = match value {
            Value::String(text) => text.len() / 256,
            Value::Array(items) => items.len(),
            Value::Object(members) => members.len() + node.required.len(),
            _ => 0,
        };
        if !self.budget.spend(cost) {
            return Verdict::Unknown;
        }
        match value {
            Value::Number(_) => {
                let fits = |number: Real| {
                    node.interval.contains(number) && (number.is_whole() || !node.is_integer)
                };
                Real::of(value).map(fits).into()
            }
            Value::String(text) => self.validate_string(node, text),
            Value::Array(items) => self.validate_array(node, items, depth),
            Value::Object(members) => self.validate_object(node, members, depth),
            Value::Bool(_) | Value::Null => Verdict::Yes,
        }
    }

    fn validate_string(&self, node: &Node<'a>, text: &str) -> Verdict {
        let mut verdict = Verdict::from(node.characters.contains(text.chars().count()));
        if let Some(format) = node.format {
            verdict = verdict.and(|| self.has_format(format, text));
        }
        if let Some(pattern) = node.pattern {
            verdict = verdict.and(|| self.patterns.matches(pattern, text).into());
        }
        verdict
    }

    fn validate_array(&self, node: &Node<'a>, items: &[Value], depth: usize) -> Verdict {
        if !node.item_count.contains(items.len()) {
            return Verdict::No;
        }
        let verdicts = items
            .iter()
            .enumerate()
            .map(|(position, item)| self.validate_optional(node.item(position), item, depth));
        Verdict::all(verdicts)
    }

    fn validate_object(
        &self,
        node: &Node<'a>,
        members: &Map<String, Value>,
        depth: usize,
    ) -> Verdict {
        if !has_all(members, &node.required) {
            return Verdict::No;
        }
        let verdicts = members
            .iter()
            .map(|(name, member)| self.validate_optional(node.property(Some(name)), member, depth));
        Verdict::all(verdicts)
    }

    /// Whether a text has the named format. Every text has a format that JSON Schema does not define.
    fn has_format(&self, name: &str, text: &str) -> Verdict {
        let Some(format) = formats::named(name) else {
            return Verdict::Yes;
        };
        if text == format.example {
            return Verdict::Yes;
        }
        if self.patterns.matches(format.necessary, text) == Some(false) {
            return Verdict::No;
        }
        Verdict::yes_or_unknown(self.patterns.matches(format.sufficient, text) == Some(true))
    }

    /// Checks one opaque keyword of a node.
    fn run_check(
        &self,
        node: &Node<'a>,
        check: &Check<'a>,
        value: &Value,
        depth: usize,
    ) -> Verdict {
        match (check, value) {
            (Check::Unknown, _) => Verdict::Unknown,
            (Check::Disputed(kinds), _) => Verdict::yes_or_unknown(kinds.contains(Kind::of(value))),
            (
                Check::Conditional {
                    condition,
                    then,
                    otherwise,
                },
                _,
            ) => match self.validate(*condition, value, depth) {
                Verdict::Yes => self.validate_optional(*then, value, depth),
                Verdict::No => self.validate_optional(*otherwise, value, depth),
                Verdict::Unknown => Verdict::Unknown,
            },
            (Check::MultipleOf(factor), Value::Number(number)) => {
                is_multiple(number.as_f64(), *factor).into()
            }
            (Check::UniqueItems, Value::Array(items)) => {
                if !self.budget.spend(weight(value) * items.len() / 8) {
                    return Verdict::Unknown;
                }
                are_unique(items).into()
            }
            (Check::Contains(id, span), Value::Array(items)) => {
                let verdicts = items.iter().map(|item| self.validate(*id, item, depth));
                Verdict::count(verdicts, *span)
            }
            (Check::Unevaluated(Kind::Array), Value::Array(items)) => {
                let all_have_schemas = items.is_empty() || node.item(items.len() - 1).is_some();
                Verdict::yes_or_unknown(all_have_schemas)
            }
            (_, Value::Object(members)) => {
                self.run_object_check(node, check, value, members, depth)
            }
            _ => Verdict::Yes,
        }
    }

    /// Checks one opaque keyword of a node on `object`, whose members are `members`.
    fn run_object_check(
        &self,
        node: &Node<'a>,
        check: &Check<'a>,
        object: &Value,
        members: &Map<String, Value>,
        depth: usize,
    ) -> Verdict {
        match check {
            Check::PropertyCount(span) => span.contains(members.len()).into(),
            Check::PropertyNames(id) => {
                let verdicts = members
                    .keys()
                    .map(|name| self.validate(*id, &name.as_str().into(), depth));
                Verdict::all(verdicts)
            }
            Check::Unevaluated(Kind::Object) => {
                let all_have_schemas = members
                    .keys()
                    .all(|name| node.property(Some(name)).is_some());
                Verdict::yes_or_unknown(all_have_schemas)
            }
            Check::Dependencies(dependencies) => {
                if !self.budget.spend(dependencies.len()) {
                    return Verdict::Unknown;
                }
                let active = dependencies
                    .iter()
                    .filter(|(name, _)| members.contains_key(*name));
                Verdict::all(active.map(|(_, dependency)| match dependency {
                    Dependency::Required(names) => has_all(members, names).into(),
                    Dependency::Schema(id) => self.validate(*id, object, depth),
                }))
            }
            Check::PatternProperties { patterns, others } => {
                Verdict::all(members.iter().map(|(name, member)| {
                    match self.schemas_by_pattern(node, patterns, *others, name) {
                        Some(ids) => {
                            Verdict::all(ids.into_iter().map(|id| self.validate(id, member, depth)))
                        }
                        None => Verdict::Unknown,
                    }
                }))
            }
            _ => Verdict::Yes,
        }
    }

    /// The schemas that `patternProperties` gives to a name, or else `others` if the node does not declare the name.
    ///
    /// It returns `None` if it is not known whether some pattern matches.
    fn schemas_by_pattern(
        &self,
        node: &Node<'a>,
        patterns: &[(&'a str, NodeId)],
        others: Option<NodeId>,
        name: &str,
    ) -> Option<Vec<NodeId>> {
        let mut schemas = Vec::new();
        for (pattern, id) in patterns {
            if self.patterns.matches(pattern, name)? {
                schemas.push(*id);
            }
        }
        if schemas.is_empty() && !node.properties.contains_key(name) {
            schemas.extend(others);
        }
        Some(schemas)
    }
}

fn has_all(members: &Map<String, Value>, names: &[&str]) -> bool {
    names.iter().all(|name| members.contains_key(*name))
}

fn are_unique(items: &[Value]) -> bool {
    let is_repeat = |(index, item): (usize, &Value)| {
        items[..index]
            .iter()
            .any(|earlier| same_json(earlier, item))
    };
    !items.iter().enumerate().any(is_repeat)
}

/// Whether a number is a multiple of a factor. It returns `None` where rounding could decide that.
fn is_multiple(number: Option<f64>, factor: f64) -> Option<bool> {
    let number = number.filter(|number| number.abs() < MAX_EXACT)?;
    let is_exact = |value: f64| (value * EXACT_FRACTIONS).fract() == 0.0;
    let is_decidable = number == 0.0 || (is_exact(number) && is_exact(factor));
    is_decidable.then_some(number % factor == 0.0)
}
