//! Which values are of which types, and casts.

use std::rc::Rc;

use anyhow::{Context, Result, bail};

use super::arithmetic::{self, Kind};
use super::evaluator::{Evaluator, Meaning};
use super::operand::{Operand, null_reference, throw};
use super::syntax::{Expr, Pattern, TypeSyntax};
use super::type_lookup::supertypes;
use crate::metadata::ecma::Primitive;
use crate::runtime::values::{Scalar, Target, Type, integer_layout};

/// The scalar type that this is, if it is one.
pub fn scalar_kind(ty: &Type) -> Option<Kind> {
    match ty.primitive {
        Some(
            Primitive::String | Primitive::Object | Primitive::Void | Primitive::TypedReference,
        ) => None,
        None if ty.generic_name != "System.Decimal" => None,
        kind => Some(kind),
    }
}

/// How far `from` is from being a `to`, by reference or boxing. Variance counts as for `out` parameters.
fn distance(from: &Type, to: &Type) -> Option<u32> {
    if to.primitive == Some(Primitive::Object) {
        return Some(if from == to { 0 } else { 500 });
    }
    let varies = |ours: &Type, theirs: &Type| {
        ours == theirs || (!ours.is_value_type() && distance(ours, theirs).is_some())
    };
    if from.is_array() && to.is_array() {
        return (from.raw.rank() == to.raw.rank()
            && varies(&from.element().ok()?, &to.element().ok()?))
        .then_some(u32::from(from != to));
    }
    let is_covariant = ["IEnumerable`1", "IReadOnlyList`1", "IReadOnlyCollection`1"]
        .iter()
        .any(|name| to.generic_name.ends_with(name));
    let fits = |each: &Type| {
        each == to
            || (is_covariant
                && each.generic_name == to.generic_name
                && varies(&each.arguments()[0], &to.arguments()[0]))
    };
    supertypes(from)
        .iter()
        .position(fits)
        .map(|steps| if steps == 0 { 0 } else { 100 + steps as u32 })
}

/// What passing the value as a `to` costs: 0 for its own type, `None` where it needs a cast.
pub fn cost(
    value: &Operand,
    to: &Type,
    is_constant: bool,
    target: &Rc<Target>,
) -> Result<Option<u32>> {
    if let Some(inner) = to.nullable_argument() {
        return if matches!(value, Operand::Null) {
            Ok(Some(50))
        } else {
            Ok(cost(value, &inner, is_constant, target)?.map(|cost| cost + 50))
        };
    }
    Ok(match (value, scalar_kind(to)) {
        (Operand::Null, _) => (!to.is_value_type()).then(|| {
            if to.primitive == Some(Primitive::Object) {
                500
            } else {
                100
            }
        }),
        // The narrowest type wins, and of two as wide the signed one.
        (Operand::Scalar(scalar), Some(kind)) => arithmetic::converts(*scalar, kind, is_constant)
            .then(|| match kind {
                _ if scalar.kind() == kind => 0,
                Some(Primitive::Single) => 20,
                Some(Primitive::Double) => 21,
                Some(Primitive::IntPtr | Primitive::UIntPtr) => 19,
                Some(integer) => integer_layout(integer)
                    .map_or(1, |(bits, is_signed)| bits / 4 + u32::from(!is_signed)),
                None => 22,
            }),
        _ => value.ty(target)?.and_then(|from| distance(&from, to)),
    })
}

pub fn implicitly(
    value: Operand,
    to: &Type,
    is_constant: bool,
    target: &Rc<Target>,
) -> Result<Operand> {
    cost(&value, to, is_constant, target)?.with_context(|| {
        format!(
            "{} does not convert to {} without a cast",
            value.type_name(),
            to.name()
        )
    })?;
    Ok(
        match (
            &value,
            scalar_kind(&to.nullable_argument().unwrap_or_else(|| to.clone())),
        ) {
            (Operand::Scalar(scalar), Some(kind)) => {
                Operand::Scalar(arithmetic::cast(*scalar, kind)?)
            }
            _ => value,
        },
    )
}

impl Evaluator<'_, '_> {
    pub(super) fn is_instance(&self, value: &Operand, of: &Type) -> Result<bool> {
        let of = of.nullable_argument().unwrap_or_else(|| of.clone());
        Ok(value
            .ty(&self.target)?
            .is_some_and(|ty| distance(&ty, &of).is_some()))
    }

    pub(super) fn cast(&mut self, value: Operand, to: &Type) -> Result<Operand> {
        let inner = to.nullable_argument();
        let plain = inner.as_ref().unwrap_or(to);
        let number = match value {
            Operand::Null if inner.is_none() && to.is_value_type() => return null_reference(),
            Operand::Null => return Ok(value),
            Operand::Scalar(scalar) => Some(scalar),
            Operand::Enum(ref ty, number) => {
                ty.underlying().map(|kind| Scalar::Integer(kind, number))
            }
            _ => None,
        };
        match (number, scalar_kind(plain), plain.underlying()) {
            (Some(number), Some(kind), _) => {
                return arithmetic::cast(number, kind).map(Operand::Scalar);
            }
            (Some(number), _, Some(kind)) => {
                return Ok(Operand::Enum(
                    plain.clone(),
                    arithmetic::cast(number, Some(kind))?
                        .as_integer()
                        .unwrap_or(0),
                ));
            }
            _ if self.is_instance(&value, plain)? => return Ok(value),
            _ => {}
        }
        match self.user_operator(
            &["op_Implicit", "op_Explicit"],
            std::slice::from_ref(&value),
            Some(plain),
        )? {
            Some(converted) => Ok(converted),
            None => throw(
                "InvalidCastException",
                &format!(
                    "Unable to cast object of type '{}' to type '{}'.",
                    value.type_name(),
                    to.name()
                ),
            ),
        }
    }

    pub(super) fn default_of(&mut self, ty: &Type) -> Result<Operand> {
        Ok(match scalar_kind(ty) {
            Some(Some(Primitive::Boolean)) => false.into(),
            Some(kind) => Operand::Scalar(arithmetic::cast(
                Scalar::Integer(Primitive::Int32, 0),
                kind,
            )?),
            None if ty.underlying().is_some() => Operand::Enum(ty.clone(), 0),
            None if ty.is_value_type() && ty.nullable_argument().is_none() => {
                Operand::Remote(self.runner("making a struct")?.allocate(ty)?)
            }
            None => Operand::Null,
        })
    }

    pub(super) fn matches(&mut self, value: &Operand, pattern: &Pattern) -> Result<bool> {
        let (operator, constant) = match pattern {
            Pattern::Not(inner) => return Ok(!self.matches(value, inner)?),
            Pattern::And(left, right) => {
                return Ok(self.matches(value, left)? && self.matches(value, right)?);
            }
            Pattern::Or(left, right) => {
                return Ok(self.matches(value, left)? || self.matches(value, right)?);
            }
            Pattern::Compare(operator, constant) => (*operator, self.evaluate(constant)?),
            // `x is Color.Red` looks like a type until the name is known.
            Pattern::Type(written) => match (self.type_of(written), written) {
                (Ok(ty), _) => return self.is_instance(value, &ty),
                (Err(cause), TypeSyntax::Named(parts)) => {
                    let first = Expr::Name(parts[0].0.clone(), Vec::new());
                    let dotted = parts[1..].iter().fold(first, |owner, part| {
                        Expr::Member(Box::new(owner), part.0.clone(), Vec::new())
                    });
                    let Meaning::Value(constant) = self.meaning(&dotted)? else {
                        bail!(cause)
                    };
                    ("==", constant)
                }
                (Err(cause), _) => bail!(cause),
            },
        };
        // A value of another type simply does not match.
        Ok(self
            .passively(|evaluator| {
                evaluator
                    .operate(operator, [(value.clone(), false), (constant, true)])?
                    .as_bool()
            })
            .unwrap_or(false))
    }
}
