//! Casts, `as`, `is` with its patterns, and `default`.

use anyhow::Result;

use super::arithmetic;
use super::conversions::is_instance;
use super::evaluator::Evaluator;
use super::meaning::Meaning;
use super::operand::{Argument, Operand};
use super::syntax::{Comparison, Expr, Name, Pattern, TypeSyntax};
use super::thrown::{null_reference, throw};
use crate::metadata::ecma::Primitive;
use crate::runtime::values::{DeclaredType, Scalar, ScalarType, Type};

impl Evaluator<'_> {
    /// The value of `(to)operand`.
    pub(super) fn cast_expression(&mut self, operand: &Expr, to: &TypeSyntax) -> Result<Operand> {
        let value = self.evaluate(operand)?;
        let to = self.resolve_type(to)?;
        self.cast(value, &to)
    }

    /// The value of `operand as to`.
    pub(super) fn as_expression(&mut self, operand: &Expr, to: &TypeSyntax) -> Result<Operand> {
        let value = self.evaluate(operand)?;
        let to = self.resolve_type(to)?;
        let result = if is_instance(&value, &to)? {
            value
        } else {
            Operand::NULL
        };
        Ok(result.declared_as(DeclaredType::of(&to)))
    }

    /// The value of `operand is pattern`.
    pub(super) fn is_expression(&mut self, operand: &Expr, pattern: &Pattern) -> Result<Operand> {
        let value = self.evaluate(operand)?;
        self.matches(&value, pattern).map(Operand::from)
    }

    /// Converts a value as a cast does, by a user-defined operator if need be.
    pub(super) fn cast(&mut self, value: Operand, to: &Type) -> Result<Operand> {
        if value.is_null() {
            if to.is_value_type() && to.nullable_argument().is_none() {
                return null_reference();
            }
            return Ok(Operand::Null(DeclaredType::of(to)));
        }
        let plain = to.without_nullable();
        if let Some(number) = cast_number(&value, &plain)? {
            return Ok(number);
        }
        if is_instance(&value, &plain)? {
            return Ok(value.declared_as(DeclaredType::of(to)));
        }
        if let Some(converted) = self.user_conversion(&value, &plain)? {
            return Ok(converted);
        }
        let message = format!(
            "Unable to cast object of type '{}' to type '{}'.",
            value.type_name(),
            to.name()
        );
        throw("InvalidCastException", &message)
    }

    /// The value of `default(Type)`. For a struct it must be made in the target.
    pub(super) fn default_of(&mut self, ty: &Type) -> Result<Operand> {
        Ok(match ty.scalar_type() {
            Some(ScalarType::Primitive(Primitive::Boolean)) => false.into(),
            Some(number) => Operand::Scalar(arithmetic::zero(number)?),
            None if ty.underlying().is_some() => Operand::Enum(ty.clone(), 0),
            None if ty.is_value_type() && ty.nullable_argument().is_none() => {
                Operand::Remote(self.runner("making a struct")?.allocate(ty)?)
            }
            None => Operand::Null(DeclaredType::of(ty)),
        })
    }

    fn matches(&mut self, value: &Operand, pattern: &Pattern) -> Result<bool> {
        Ok(match pattern {
            Pattern::Not(inner) => !self.matches(value, inner)?,
            Pattern::And(left, right) => {
                self.matches(value, left)? && self.matches(value, right)?
            }
            Pattern::Or(left, right) => self.matches(value, left)? || self.matches(value, right)?,
            Pattern::Compare(comparison, constant) => {
                let constant = self.evaluate(constant)?;
                self.matches_constant(value, *comparison, constant)
            }
            Pattern::Type(written) => self.matches_type(value, written)?,
        })
    }

    /// Matches a pattern that was parsed as a type. `Color.Red` looks like one, but is a constant.
    fn matches_type(&mut self, value: &Operand, written: &TypeSyntax) -> Result<bool> {
        let not_a_type = match self.resolve_type(written) {
            Ok(ty) => return is_instance(value, &ty),
            Err(cause) => cause,
        };
        if let TypeSyntax::Named(names) = written
            && let Meaning::Value(constant) = self.meaning(&dotted_name(names))?
        {
            return Ok(self.matches_constant(value, Comparison::Equal, constant));
        }
        Err(not_a_type)
    }

    /// Compares without running code. A value that cannot be compared with the constant does not match.
    fn matches_constant(
        &mut self,
        value: &Operand,
        comparison: Comparison,
        constant: Operand,
    ) -> bool {
        let value = Argument::variable(value.clone());
        let constant = Argument::constant(constant);
        let holds = self.passively(|evaluator| evaluator.compare(comparison, &value, &constant));
        holds.unwrap_or(false)
    }
}

/// Casts a number or an enum to a numeric or an enum type. Gives `None` if either side is something else.
fn cast_number(value: &Operand, to: &Type) -> Result<Option<Operand>> {
    let number = match value {
        Operand::Scalar(scalar) => Some(*scalar),
        Operand::Enum(ty, number) => ty.underlying().map(|kind| Scalar::Integer(kind, *number)),
        _ => None,
    };
    let Some(number) = number else {
        return Ok(None);
    };
    if let Some(scalar_type) = to.scalar_type() {
        return Ok(Some(Operand::Scalar(arithmetic::cast(
            number,
            scalar_type,
        )?)));
    }
    let Some(underlying) = to.underlying() else {
        return Ok(None);
    };
    let number = arithmetic::cast(number, underlying.into())?.as_integer();
    Ok(Some(Operand::Enum(to.clone(), number.unwrap_or(0))))
}

/// The expression that is spelled like this type name, which has at least one part.
fn dotted_name(names: &[Name]) -> Expr {
    let mut expression = Expr::Name(Name::plain(&names[0].text));
    for name in &names[1..] {
        expression = Expr::Member(Box::new(expression), Name::plain(&name.text));
    }
    expression
}
