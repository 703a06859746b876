//! Whether two values are equal, as `Equals` and the default comparer judge.

use std::cmp::Ordering;

use super::Call;
use crate::discovery::flow::domain::{Foreign, Value};
use crate::discovery::flow::interpreter::{Machine, is_same_reference, part_of};
use crate::discovery::reflection::{Ty, is_platform};

/// How a collection or a query compares its items.
#[derive(Clone)]
pub struct Equality {
    /// The declared type of the items.
    pub ty: Option<Ty>,
    /// Null for the default comparer.
    pub comparer: Value,
}

impl Equality {
    pub fn of(ty: Option<&Ty>) -> Self {
        Self {
            ty: ty.cloned(),
            comparer: Value::Null,
        }
    }

    /// With the comparer that the call is given, if it is given one.
    pub fn for_call(call: &Call<'_>, ty: Option<&Ty>) -> Self {
        Self {
            ty: ty.cloned(),
            comparer: call
                .argument_of("IEqualityComparer")
                .cloned()
                .unwrap_or(Value::Null),
        }
    }
}

impl Machine<'_> {
    pub(super) fn equality_call(&mut self, call: &Call<'_>) -> Option<Value> {
        let is_own = |value: &Value| self.class_of(value).is_some();
        Some(match (call.class, call.name, &call.values[..]) {
            ("EqualityComparer", "get_Default", []) => Value::Foreign(Foreign::DefaultComparer),
            (
                "EqualityComparer" | "IEqualityComparer" | "StringComparer",
                "Equals",
                [comparer @ Value::Foreign(_), a, b],
            ) => self
                .are_equal(
                    a,
                    b,
                    &Equality {
                        ty: call.type_argument().cloned(),
                        comparer: comparer.clone(),
                    },
                )
                .into(),
            ("Object", "ReferenceEquals", [a, b]) => {
                a.decide(|a| b.decide(|b| is_same_reference(a, b))).into()
            }
            // The method of the base class itself, which an override may call.
            ("Object", "Equals", [a, b]) if call.callee.has_this && is_own(a) => {
                is_same_reference(a, b).into()
            }
            (
                "Object" | "Enum" | "Boolean" | "Int32" | "Int64" | "Char" | "ValueTuple"
                | "IEquatable",
                "Equals",
                [a, b],
            ) => {
                let a = self.boxed(a, call.type_of(0));
                let b = self.boxed(b, call.type_of(1));
                self.are_equal(&a, &b, &Equality::of(Some(&call.callee.owner)))
                    .into()
            }
            (
                "Type" | "MethodInfo" | "MethodBase" | "MemberInfo" | "Assembly" | "Delegate"
                | "PropertyInfo",
                name,
                [a, b],
            ) if matches!(name, "op_Equality" | "op_Inequality" | "Equals") => {
                let is_same = a.decide(|a| b.decide(|b| is_same_reference(a, b)));
                is_same
                    .map(|is_same| is_same != (name == "op_Inequality"))
                    .into()
            }
            _ => return None,
        })
    }

    pub fn are_equal(
        &mut self,
        first: &Value,
        second: &Value,
        equality: &Equality,
    ) -> Option<bool> {
        let mut verdicts = Vec::new();
        for first in first.alternatives() {
            for second in second.alternatives() {
                verdicts.push(self.are_equal_values(first, second, equality)?);
            }
        }
        verdicts
            .iter()
            .all(|verdict| *verdict == verdicts[0])
            .then(|| verdicts[0])
    }

    fn are_equal_values(
        &mut self,
        first: &Value,
        second: &Value,
        equality: &Equality,
    ) -> Option<bool> {
        self.steps += 1;
        match (&equality.comparer, first, second) {
            (
                Value::Foreign(Foreign::Comparer {
                    ignores_case,
                    is_cultural,
                }),
                Value::Text(a),
                Value::Text(b),
            ) => {
                let is_decided = !(*ignores_case || *is_cultural) || (a.is_ascii() && b.is_ascii());
                return is_decided.then(|| {
                    if *ignores_case {
                        a.eq_ignore_ascii_case(b)
                    } else {
                        a == b
                    }
                });
            }
            (
                Value::Null | Value::Foreign(Foreign::Comparer { .. } | Foreign::DefaultComparer),
                ..,
            ) => {}
            (comparer, ..) => {
                let comparer = comparer.clone();
                return self
                    .call_by_name(&comparer, "Equals", &[first.clone(), second.clone()])?
                    .truth();
            }
        }
        let is_nullable = equality
            .ty
            .as_ref()
            .is_some_and(|ty| ty.underlying().is_some());
        match (first, second) {
            (Value::Unknown, _) | (_, Value::Unknown) => None,
            (Value::Null, _) | (_, Value::Null) if is_nullable => Some(first == second),
            (Value::Text(_), _) | (_, Value::Text(_)) => (!matches!(first, Value::BuildPath(_))
                && !matches!(second, Value::BuildPath(_)))
            .then(|| first == second),
            (Value::Boxed(a_type, a), Value::Boxed(b_type, b)) => Some(a_type == b_type && a == b),
            (Value::Boxed(..), _) | (_, Value::Boxed(..)) => Some(false),
            (Value::Struct(_), _) | (_, Value::Struct(_)) => {
                self.are_equal_structs(first, second, equality.ty.as_ref()?)
            }
            _ if first.integer().is_some() && second.integer().is_some() => {
                Some(first.integer() == second.integer())
            }
            (Value::Object(_), _) => {
                match self.call_by_name(first, "Equals", std::slice::from_ref(second)) {
                    Some(verdict) => verdict.truth(),
                    None if self
                        .class_of(first)
                        .is_some_and(|class| class.is_value_type()) =>
                    {
                        None
                    }
                    None => is_same_reference(first, second),
                }
            }
            _ => is_same_reference(first, second),
        }
    }

    fn are_equal_structs(&mut self, first: &Value, second: &Value, ty: &Ty) -> Option<bool> {
        if !is_platform(ty.home()) {
            let class = self.world.own_class(ty)?;
            let equals = class
                .methods_named("Equals")
                .find(|method| method.parameter_types() == [ty.clone()])?;
            let this = self.boxed(first, ty);
            return self
                .follow(&equals, vec![self.this_for(&equals, &this), second.clone()])
                .truth();
        }
        let mut verdict = Some(true);
        for (position, item_type) in ty
            .arguments()
            .iter()
            .enumerate()
            .filter(|_| ty.name().starts_with("System.ValueTuple"))
        {
            let [a, b] =
                [first, second].map(|tuple| part_of(tuple, &format!("Item{}", position + 1)));
            match self.are_equal(&a, &b, &Equality::of(Some(item_type))) {
                Some(false) => return Some(false),
                other => verdict = verdict.and(other),
            }
        }
        verdict.filter(|_| ty.name().starts_with("System.ValueTuple"))
    }
}

/// How two keys are sorted. `comparer` is null for the default one, which follows the culture.
pub(super) fn order_of(first: &Value, second: &Value, comparer: &Value) -> Option<Ordering> {
    let (Value::Text(a), Value::Text(b)) = (first, second) else {
        return Some(
            first
                .integer()?
                .cmp(&second.integer().filter(|_| *comparer == Value::Null)?),
        );
    };
    let is_ascii = a.is_ascii() && b.is_ascii();
    match comparer {
        Value::Foreign(Foreign::Comparer {
            ignores_case: false,
            is_cultural: false,
        }) => is_ascii.then(|| a.cmp(b)),
        Value::Foreign(Foreign::Comparer {
            is_cultural: false, ..
        }) => is_ascii.then(|| a.to_ascii_uppercase().cmp(&b.to_ascii_uppercase())),
        // Cultures and the invariant mode agree where the texts first differ in two digits or two letters of one case.
        Value::Null | Value::Foreign(Foreign::Comparer { .. }) => {
            match a.bytes().zip(b.bytes()).find(|(a, b)| a != b) {
                None => is_ascii.then(|| a.len().cmp(&b.len())),
                Some((a, b)) => {
                    let kinds = [
                        u8::is_ascii_digit,
                        u8::is_ascii_lowercase,
                        u8::is_ascii_uppercase,
                    ];
                    (is_ascii && kinds.iter().any(|is_kind| is_kind(&a) && is_kind(&b)))
                        .then(|| a.cmp(&b))
                }
            }
        }
        _ => None,
    }
}
