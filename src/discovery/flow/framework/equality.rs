//! Whether two values are equal, as `Equals` and the default comparer judge.

use std::cmp::Ordering;

use super::call::Call;
use crate::discovery::flow::domain::{Foreign, Value, is_same_reference, negated};
use crate::discovery::flow::interpreter::{Machine, part_of};
use crate::discovery::reflection::{Ty, is_platform};

/// The classes whose `Equals` is modelled as the default comparer.
const COMPARED_BY_VALUE: [&str; 8] = [
    "Object",
    "Enum",
    "Boolean",
    "Int32",
    "Int64",
    "Char",
    "ValueTuple",
    "IEquatable",
];
/// The classes whose objects are equal if they are the same abstract value.
const COMPARED_BY_REFERENCE: [&str; 7] = [
    "Type",
    "MethodInfo",
    "MethodBase",
    "MemberInfo",
    "Assembly",
    "Delegate",
    "PropertyInfo",
];

/// How a collection or a query compares its items.
#[derive(Clone)]
pub struct Equality {
    /// The declared type of the items.
    pub ty: Option<Ty>,
    /// Null for the default comparer.
    pub comparer: Value,
}

impl Equality {
    /// The default comparer for a type.
    pub fn of(ty: Option<&Ty>) -> Self {
        Self {
            ty: ty.cloned(),
            comparer: Value::Null,
        }
    }

    /// The comparer that a call is given, or else the default one.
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
    /// Models `Equals`, `ReferenceEquals`, and the equality operators of the classes that compare by reference.
    pub(super) fn equality_call(&mut self, call: &Call<'_>) -> Option<Value> {
        let verdict = match (call.class, call.name, &call.values[..]) {
            ("EqualityComparer", "get_Default", []) => {
                return Some(Value::Foreign(Foreign::DefaultComparer));
            }
            (
                "EqualityComparer" | "IEqualityComparer" | "StringComparer",
                "Equals",
                [comparer @ Value::Foreign(_), a, b],
            ) => {
                let equality = Equality {
                    ty: call.type_argument().cloned(),
                    comparer: comparer.clone(),
                };
                self.are_equal(a, b, &equality)
            }
            ("Object", "ReferenceEquals", [a, b]) => a.decide_pairs(b, is_same_reference),
            // The method of the base class itself, which an override may call.
            ("Object", "Equals", [a, b]) if call.callee.has_this && self.class_of(a).is_some() => {
                is_same_reference(a, b)
            }
            (class, "Equals", [a, b]) if COMPARED_BY_VALUE.contains(&class) => {
                let a = self.boxed(a, call.type_of(0));
                let b = self.boxed(b, call.type_of(1));
                self.are_equal(&a, &b, &Equality::of(Some(&call.callee.owner)))
            }
            (class, "op_Equality" | "Equals", [a, b]) if COMPARED_BY_REFERENCE.contains(&class) => {
                a.decide_pairs(b, is_same_reference)
            }
            (class, "op_Inequality", [a, b]) if COMPARED_BY_REFERENCE.contains(&class) => {
                negated(a.decide_pairs(b, is_same_reference))
            }
            _ => return None,
        };
        Some(verdict.into())
    }

    /// Whether two values are equal, if all their alternatives agree. This may run the program's own `Equals`.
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
        let is_unanimous = verdicts.iter().all(|verdict| *verdict == verdicts[0]);
        is_unanimous.then(|| verdicts[0])
    }

    /// Compares one alternative of each value.
    fn are_equal_values(
        &mut self,
        first: &Value,
        second: &Value,
        equality: &Equality,
    ) -> Option<bool> {
        self.steps += 1;
        match (&equality.comparer, first, second) {
            (
                &Value::Foreign(Foreign::Comparer {
                    ignores_case,
                    is_cultural,
                }),
                Value::Text(a),
                Value::Text(b),
            ) => {
                let is_ordinal = !ignores_case && !is_cultural;
                let is_ascii = || a.is_ascii() && b.is_ascii();
                if !is_ordinal && !is_ascii() {
                    return None;
                }
                Some(if ignores_case {
                    a.eq_ignore_ascii_case(b)
                } else {
                    a == b
                })
            }
            (
                Value::Null | Value::Foreign(Foreign::Comparer { .. } | Foreign::DefaultComparer),
                ..,
            ) => self.are_equal_by_default(first, second, equality.ty.as_ref()),
            (comparer, ..) => self
                .call_by_name(comparer, "Equals", &[first.clone(), second.clone()])?
                .truth(),
        }
    }

    /// Compares as the default comparer of the type `ty` does.
    fn are_equal_by_default(
        &mut self,
        first: &Value,
        second: &Value,
        ty: Option<&Ty>,
    ) -> Option<bool> {
        let is_nullable = ty.is_some_and(|ty| ty.underlying().is_some());
        match (first, second) {
            (Value::Unknown, _) | (_, Value::Unknown) => None,
            (Value::Null, _) | (_, Value::Null) if is_nullable => Some(first == second),
            (Value::Text(_), Value::BuildPath(_)) | (Value::BuildPath(_), Value::Text(_)) => None,
            (Value::Text(_), _) | (_, Value::Text(_)) => Some(first == second),
            (Value::Boxed(..), _) | (_, Value::Boxed(..)) => Some(first == second),
            (Value::Struct(_), _) | (_, Value::Struct(_)) => {
                self.are_equal_structs(first, second, ty?)
            }
            _ if first.integer().is_some() && second.integer().is_some() => {
                Some(first.integer() == second.integer())
            }
            (Value::Object(_), _) => self.are_equal_objects(first, second),
            _ => is_same_reference(first, second),
        }
    }

    /// Compares by the first object's own `Equals`, or else by reference.
    fn are_equal_objects(&mut self, first: &Value, second: &Value) -> Option<bool> {
        if let Some(verdict) = self.call_by_name(first, "Equals", std::slice::from_ref(second)) {
            return verdict.truth();
        }
        // .NET compares boxed structs field by field, which is not modelled.
        let is_boxed_struct = self
            .class_of(first)
            .is_some_and(|class| class.is_value_type());
        if is_boxed_struct {
            None
        } else {
            is_same_reference(first, second)
        }
    }

    /// Compares two tuples, or two of the program's structs that have a typed `Equals`.
    fn are_equal_structs(&mut self, first: &Value, second: &Value, ty: &Ty) -> Option<bool> {
        if is_platform(ty.home()) {
            let is_tuple = ty.name().starts_with("System.ValueTuple");
            return if is_tuple {
                self.are_equal_tuples(first, second, ty)
            } else {
                None
            };
        }
        let class = self.world.own_class(ty)?;
        let equals = class
            .methods_named("Equals")
            .find(|method| method.parameter_types() == [ty.clone()])?;
        let boxed = self.boxed(first, ty);
        let this = self.this_for(&equals, &boxed);
        self.follow(&equals, vec![this, second.clone()]).truth()
    }

    fn are_equal_tuples(&mut self, first: &Value, second: &Value, ty: &Ty) -> Option<bool> {
        let mut verdict = Some(true);
        for (position, element_type) in ty.arguments().iter().enumerate() {
            let field = format!("Item{}", position + 1);
            let equality = Equality::of(Some(element_type));
            match self.are_equal(&part_of(first, &field), &part_of(second, &field), &equality) {
                Some(true) => {}
                Some(false) => return Some(false),
                None => verdict = None,
            }
        }
        verdict
    }
}

/// How two keys are sorted. `comparer` is null for the default one, which follows the culture.
pub(super) fn order_of(first: &Value, second: &Value, comparer: &Value) -> Option<Ordering> {
    let (Value::Text(a), Value::Text(b)) = (first, second) else {
        if *comparer != Value::Null {
            return None;
        }
        return Some(first.integer()?.cmp(&second.integer()?));
    };
    if !a.is_ascii() || !b.is_ascii() {
        return None;
    }
    match comparer {
        Value::Null
        | Value::Foreign(Foreign::Comparer {
            is_cultural: true, ..
        }) => cultural_order(a, b),
        Value::Foreign(Foreign::Comparer {
            ignores_case: true, ..
        }) => Some(a.to_ascii_uppercase().cmp(&b.to_ascii_uppercase())),
        Value::Foreign(Foreign::Comparer { .. }) => Some(a.cmp(b)),
        _ => None,
    }
}

/// The order of two ASCII texts, where all cultures and the invariant mode agree on it.
///
/// They agree if one text starts the other, or the first difference is between two digits or two letters of one case.
fn cultural_order(first: &str, second: &str) -> Option<Ordering> {
    let Some((a, b)) = first.bytes().zip(second.bytes()).find(|(a, b)| a != b) else {
        return Some(first.len().cmp(&second.len()));
    };
    let kinds = [
        u8::is_ascii_digit,
        u8::is_ascii_lowercase,
        u8::is_ascii_uppercase,
    ];
    let are_of_one_kind = kinds.iter().any(|is_kind| is_kind(&a) && is_kind(&b));
    are_of_one_kind.then(|| a.cmp(&b))
}
