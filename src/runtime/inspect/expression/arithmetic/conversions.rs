//! The types of literals, the conversions between numeric types, and the type in which two numbers meet.

use anyhow::{Context, Result, bail, ensure};
use rust_decimal::Decimal as Exact;

use crate::metadata::ecma::Primitive::{self, *};
use crate::runtime::inspect::expression::syntax::{IntegerLiteral, Literal};
use crate::runtime::inspect::expression::thrown::overflow;
use crate::runtime::values::{Decimal, IntegerLayout, Scalar, ScalarType};

/// The significant digits that .NET keeps when it converts a `float`, and a `double`, to `decimal`.
const SINGLE_DIGITS: usize = 7;
const DOUBLE_DIGITS: usize = 15;

/// The types that have arithmetic operators of their own, in the order in which C# prefers them.
pub const OPERATOR_TYPES: [ScalarType; 9] = [
    ScalarType::Primitive(Int32),
    ScalarType::Primitive(UInt32),
    ScalarType::Primitive(IntPtr),
    ScalarType::Primitive(UIntPtr),
    ScalarType::Primitive(Int64),
    ScalarType::Primitive(UInt64),
    ScalarType::Primitive(Single),
    ScalarType::Primitive(Double),
    ScalarType::Decimal,
];

/// A scalar, with whether it is a constant. A constant integer converts to more types than a variable does.
#[derive(Clone, Copy)]
pub struct Number {
    pub value: Scalar,
    pub is_constant: bool,
}

impl Number {
    /// A variable of this type, for a question that its value does not matter to.
    pub fn any_of(ty: ScalarType) -> Self {
        let value = match ty {
            ScalarType::Primitive(Boolean) => Scalar::Bool(true),
            ScalarType::Primitive(Single) => Scalar::Single(1.0),
            ScalarType::Primitive(Double) => Scalar::Double(1.0),
            ScalarType::Primitive(kind) => Scalar::Integer(kind, 1),
            ScalarType::Decimal => Scalar::Decimal(Decimal {
                mantissa: 1,
                scale: 0,
            }),
        };
        let is_constant = false;
        Self { value, is_constant }
    }

    /// Whether C# converts the number without a cast. A constant `int` converts to any integer type that holds
    /// it, and a constant `long` to `ulong`.
    pub fn converts_to(self, to: ScalarType) -> bool {
        if self.value.ty() == to {
            return true;
        }
        match (self.value, to) {
            (Scalar::Single(_), ScalarType::Primitive(Double)) => true,
            (Scalar::Integer(..), ScalarType::Decimal | ScalarType::Primitive(Single | Double)) => {
                true
            }
            (Scalar::Integer(..), ScalarType::Primitive(Char)) => false,
            (Scalar::Integer(from, value), ScalarType::Primitive(to)) => {
                let may_narrow =
                    self.is_constant && (from == Int32 || (from, to) == (Int64, UInt64));
                widens(from, to) || (may_narrow && fits(value, to))
            }
            _ => false,
        }
    }
}

/// Whether the integer type `to` holds every value of `from`, which is another type.
fn widens(from: Primitive, to: Primitive) -> bool {
    match (from, to) {
        (Char, UInt16) | (IntPtr, Int64) | (UIntPtr, UInt64) => return true,
        // A native integer may have as few as 32 bits.
        (UInt32, IntPtr) => return false,
        _ => {}
    }
    match (IntegerLayout::of(from), IntegerLayout::of(to)) {
        (Some(from), Some(to)) => to.bits > from.bits && (to.is_signed || !from.is_signed),
        _ => false,
    }
}

/// Whether a cast can convert the type to any other such type. That is so for all but `bool`.
pub fn is_numeric(ty: ScalarType) -> bool {
    ty != Boolean.into()
}

/// Whether `kind` is an integer type that holds this value.
pub fn fits(value: i128, kind: Primitive) -> bool {
    Scalar::wrapping(kind, value) == Some(Scalar::Integer(kind, value))
}

/// The type to which the two operands of a binary operator are converted. Gives `None` where C# has none.
pub fn promoted_type(left: Number, right: Number) -> Option<ScalarType> {
    let has = |ty: ScalarType| left.value.ty() == ty || right.value.ty() == ty;
    // Besides their own types, integers can meet in `int` or in `long`. They never meet in a real type,
    // and a 64-bit operand never narrows.
    let is_candidate = |ty: ScalarType| match ty {
        _ if has(ty) => true,
        ScalarType::Primitive(Int32) => !has(Int64.into()) && !has(UInt64.into()),
        ScalarType::Primitive(Int64) => !has(UInt64.into()),
        _ => false,
    };
    OPERATOR_TYPES
        .into_iter()
        .find(|&ty| is_candidate(ty) && left.converts_to(ty) && right.converts_to(ty))
}

/// The value of a literal that is neither `null` nor a string.
pub fn literal(literal: &Literal) -> Result<Scalar> {
    Ok(match *literal {
        Literal::Bool(value) => Scalar::Bool(value),
        Literal::Char(unit) => Scalar::Integer(Char, unit.into()),
        Literal::Integer(integer) => {
            Scalar::Integer(type_of_literal(integer), integer.value.into())
        }
        Literal::Single(value) => Scalar::Single(value),
        Literal::Double(value) => Scalar::Double(value),
        Literal::Decimal(ref text) => {
            let parsed = text.parse().or_else(|_| Exact::from_scientific(text));
            decimal_or_overflow(parsed.ok())?
        }
        Literal::Null | Literal::Text(_) => bail!("it is not a number"),
    })
}

/// The first type that the literal's suffix allows and that holds its value.
fn type_of_literal(literal: IntegerLiteral) -> Primitive {
    let holds = |kind| fits(literal.value.into(), kind);
    if !literal.is_long && !literal.is_unsigned && holds(Int32) {
        Int32
    } else if !literal.is_long && holds(UInt32) {
        UInt32
    } else if !literal.is_unsigned && holds(Int64) {
        Int64
    } else {
        UInt64
    }
}

/// The least `int` or `long`, if that is what this literal means after a minus sign.
/// C# has a rule for these two, since the literal alone is too large for the type.
pub fn negated_least(literal: IntegerLiteral) -> Option<Scalar> {
    let negated = -i128::from(literal.value);
    if literal.is_unsigned {
        None
    } else if negated == i128::from(i32::MIN) && !literal.is_long {
        Some(Scalar::Integer(Int32, negated))
    } else if negated == i128::from(i64::MIN) {
        Some(Scalar::Integer(Int64, negated))
    } else {
        None
    }
}

/// Converts a scalar as a cast does outside `checked`.
pub fn cast(from: Scalar, to: ScalarType) -> Result<Scalar> {
    if from.ty() == to {
        return Ok(from);
    }
    let real = as_double(from)?;
    match (from, to) {
        // An integer is converted directly, since going through a `double` would round it twice.
        (Scalar::Integer(_, value), ScalarType::Primitive(Single)) => {
            Ok(Scalar::Single(value as f32))
        }
        (_, ScalarType::Primitive(Single)) => Ok(Scalar::Single(real as f32)),
        (_, ScalarType::Primitive(Double)) => Ok(Scalar::Double(real)),
        (Scalar::Integer(_, mantissa), ScalarType::Decimal) => {
            Ok(Scalar::Decimal(Decimal { mantissa, scale: 0 }))
        }
        (Scalar::Single(_), ScalarType::Decimal) => real_to_decimal(real, SINGLE_DIGITS),
        (_, ScalarType::Decimal) => real_to_decimal(real, DOUBLE_DIGITS),
        (Scalar::Integer(_, value), ScalarType::Primitive(kind)) => wrapped(kind, value),
        // A `decimal` is always checked.
        (Scalar::Decimal(value), ScalarType::Primitive(kind)) => {
            let whole = exact(value)?.trunc().mantissa();
            if !fits(whole, kind) {
                return overflow();
            }
            wrapped(kind, whole)
        }
        (_, ScalarType::Primitive(kind)) => {
            ensure!(
                !real.is_nan() && fits(real as i128, kind),
                "what a cast makes of a number out of range depends on the runtime, so it needs the SDK's compiler"
            );
            wrapped(kind, real as i128)
        }
    }
}

/// The zero of a numeric type.
pub fn zero(ty: ScalarType) -> Result<Scalar> {
    cast(Scalar::Integer(Int32, 0), ty)
}

fn as_double(scalar: Scalar) -> Result<f64> {
    Ok(match scalar {
        Scalar::Bool(_) => bail!("a bool is not a number"),
        Scalar::Integer(_, value) => value as f64,
        Scalar::Single(value) => value.into(),
        Scalar::Double(value) => value,
        Scalar::Decimal(value) => decimal_to_double(value)?,
    })
}

/// Converts as .NET does, which rounds the two halves of the magnitude and the quotient one after the other.
fn decimal_to_double(value: Decimal) -> Result<f64> {
    let magnitude = exact(value)?.mantissa().unsigned_abs();
    let low = magnitude as u64 as f64;
    let high = (magnitude >> u64::BITS << u64::BITS) as f64;
    let quotient = (low + high) / 10_u128.pow(value.scale.into()) as f64;
    Ok(if value.mantissa < 0 {
        -quotient
    } else {
        quotient
    })
}

fn wrapped(kind: Primitive, value: i128) -> Result<Scalar> {
    Scalar::wrapping(kind, value).context("it is not a numeric type")
}

fn real_to_decimal(real: f64, significant_digits: usize) -> Result<Scalar> {
    let decimals = significant_digits - 1;
    let rounded = Exact::from_scientific(&format!("{real:.decimals$e}")).ok();
    decimal_or_overflow(rounded.map(|value| value.normalize()))
}

/// A `decimal` in the form that can be computed with.
pub fn exact(value: Decimal) -> Result<Exact> {
    let exact = Exact::try_from_i128_with_scale(value.mantissa, value.scale.into());
    exact.ok().context("the decimal is not valid")
}

/// The result of a computation with decimals, where `None` means that it overflowed.
pub fn decimal_or_overflow(result: Option<Exact>) -> Result<Scalar> {
    let Some(value) = result else {
        return overflow();
    };
    Ok(Scalar::Decimal(Decimal {
        mantissa: value.mantissa(),
        scale: value.scale() as u8,
    }))
}
