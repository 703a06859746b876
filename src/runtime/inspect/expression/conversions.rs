//! Implicit conversions: which values may stand for which types, and how good a match each is.

use anyhow::{Result, ensure};

use super::arithmetic::{self, Number};
use super::operand::{Argument, Operand};
use crate::metadata::ecma::Primitive;
use crate::runtime::values::{DeclaredType, IntegerLayout, ScalarType, Type};

/// The costs of conversions. Only their order matters: the overload whose arguments cost least is chosen.
/// A conversion to an integer type costs between 2 and 17, by the type's width.
mod cost {
    pub const IDENTITY: u32 = 0;
    pub const TO_COVARIANT_ARRAY: u32 = 1;
    pub const TO_NATIVE_INTEGER: u32 = 19;
    pub const TO_SINGLE: u32 = 20;
    pub const TO_DOUBLE: u32 = 21;
    pub const TO_DECIMAL: u32 = 22;
    pub const TO_NULLABLE: u32 = 50;
    /// Each step along the type's bases and interfaces adds one to this.
    pub const TO_SUPERTYPE: u32 = 100;
    pub const TO_OBJECT: u32 = 500;
}

/// The interfaces whose `out` type parameter is taken into account.
const COVARIANT_INTERFACES: [&str; 3] =
    ["IEnumerable`1", "IReadOnlyList`1", "IReadOnlyCollection`1"];

/// What passing the argument as a `to` costs. Gives `None` where it needs a cast.
pub fn conversion_cost(argument: &Argument, to: &Type) -> Result<Option<u32>> {
    if let Some(inner) = to.nullable_argument() {
        if argument.value.is_null() {
            return Ok(Some(cost::TO_NULLABLE));
        }
        return Ok(conversion_cost(argument, &inner)?.map(|inner| inner + cost::TO_NULLABLE));
    }
    Ok(match (&argument.value, to.scalar_type()) {
        (Operand::Null(_), _) if to.is_value_type() => None,
        (Operand::Null(_), _) if is_object(to) => Some(cost::TO_OBJECT),
        (Operand::Null(_), _) => Some(cost::TO_SUPERTYPE),
        (&Operand::Scalar(value), Some(to)) => {
            let is_constant = argument.is_constant;
            numeric_cost(Number { value, is_constant }, to)
        }
        (value, _) => value
            .ty(&to.target)?
            .and_then(|from| reference_cost(&from, to)),
    })
}

/// Converts the argument as C# does without a cast, or fails.
pub fn convert_implicitly(argument: &Argument, to: &Type) -> Result<Operand> {
    ensure!(
        conversion_cost(argument, to)?.is_some(),
        "{} does not convert to {} without a cast",
        argument.value.type_name(),
        to.name()
    );
    match (&argument.value, to.without_nullable().scalar_type()) {
        (&Operand::Scalar(value), Some(to)) => arithmetic::cast(value, to).map(Operand::Scalar),
        (value, _) => Ok(value.clone().declared_as(DeclaredType::of(to))),
    }
}

/// Whether `value is Type` holds.
pub fn is_instance(value: &Operand, of: &Type) -> Result<bool> {
    let ty = value.ty(&of.target)?;
    Ok(ty.is_some_and(|ty| reference_cost(&ty, &of.without_nullable()).is_some()))
}

fn is_object(ty: &Type) -> bool {
    ty.primitive == Some(Primitive::Object)
}

fn numeric_cost(number: Number, to: ScalarType) -> Option<u32> {
    if !number.converts_to(to) {
        return None;
    }
    Some(match to {
        _ if number.value.ty() == to => cost::IDENTITY,
        ScalarType::Decimal => cost::TO_DECIMAL,
        ScalarType::Primitive(Primitive::Single) => cost::TO_SINGLE,
        ScalarType::Primitive(Primitive::Double) => cost::TO_DOUBLE,
        ScalarType::Primitive(Primitive::IntPtr | Primitive::UIntPtr) => cost::TO_NATIVE_INTEGER,
        // The narrowest type wins, and of two that are as wide the signed one.
        ScalarType::Primitive(integer) => {
            let layout = IntegerLayout::of(integer)?;
            layout.bits / 4 + u32::from(!layout.is_signed)
        }
    })
}

/// What a reference conversion or a boxing from `from` to `to` costs. Gives `None` where there is none.
fn reference_cost(from: &Type, to: &Type) -> Option<u32> {
    if is_object(to) {
        return Some(if from == to {
            cost::IDENTITY
        } else {
            cost::TO_OBJECT
        });
    }
    if from.is_array() && to.is_array() {
        return array_cost(from, to);
    }
    let is_covariant = COVARIANT_INTERFACES
        .iter()
        .any(|name| to.generic_name.ends_with(name));
    let is_match = |supertype: &Type| {
        supertype == to
            || (is_covariant
                && supertype.generic_name == to.generic_name
                && varies_to(&supertype.arguments()[0], &to.arguments()[0]))
    };
    Some(match from.supertypes().iter().position(is_match)? {
        0 => cost::IDENTITY,
        steps => cost::TO_SUPERTYPE + steps as u32,
    })
}

fn array_cost(from: &Type, to: &Type) -> Option<u32> {
    if from.raw.rank() != to.raw.rank() || !varies_to(&from.element().ok()?, &to.element().ok()?) {
        return None;
    }
    Some(if from == to {
        cost::IDENTITY
    } else {
        cost::TO_COVARIANT_ARRAY
    })
}

/// Whether `from` may stand for `to` as an array's element type, or as the argument of an `out` type parameter.
fn varies_to(from: &Type, to: &Type) -> bool {
    from == to || (!from.is_value_type() && reference_cost(from, to).is_some())
}
