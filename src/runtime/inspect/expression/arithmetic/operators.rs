//! C#'s built-in operators on scalars. Integers wrap, as they do outside `checked`.
//!
//! Each function gives `None` where C# has no such operator for the operands' types.

use std::cmp::Ordering;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Rem, Sub};

use anyhow::{Result, bail};
use rust_decimal::Decimal as Exact;

use super::conversions::{Number, cast, decimal_or_overflow, exact, fits, promoted_type};
use crate::metadata::ecma::Primitive;
use crate::runtime::inspect::expression::syntax::{
    ArithmeticOp, BinaryOp, BitwiseOp, ShiftOp, UnaryOp,
};
use crate::runtime::inspect::expression::thrown::{divide_by_zero, overflow};
use crate::runtime::values::{Decimal, IntegerLayout, Scalar, ScalarType};

pub fn unary(operator: UnaryOp, operand: Scalar) -> Option<Scalar> {
    match operator {
        UnaryOp::Negate => negate(operand),
        UnaryOp::Plus => match operand {
            Scalar::Bool(_) => None,
            Scalar::Integer(kind, value) => Scalar::wrapping(at_least_int(kind), value),
            Scalar::Single(_) | Scalar::Double(_) | Scalar::Decimal(_) => Some(operand),
        },
        UnaryOp::Not => match operand {
            Scalar::Bool(value) => Some(Scalar::Bool(!value)),
            _ => None,
        },
        UnaryOp::Complement => match operand {
            Scalar::Integer(kind, value) => Scalar::wrapping(at_least_int(kind), !value),
            _ => None,
        },
        UnaryOp::FromEnd => None,
    }
}

fn negate(operand: Scalar) -> Option<Scalar> {
    match operand {
        Scalar::Bool(_) | Scalar::Integer(Primitive::UInt64 | Primitive::UIntPtr, _) => None,
        Scalar::Integer(Primitive::UInt32, value) => Scalar::wrapping(Primitive::Int64, -value),
        Scalar::Integer(kind, value) => Scalar::wrapping(at_least_int(kind), -value),
        Scalar::Single(value) => Some(Scalar::Single(-value)),
        Scalar::Double(value) => Some(Scalar::Double(-value)),
        Scalar::Decimal(value) => Some(Scalar::Decimal(Decimal {
            mantissa: -value.mantissa,
            ..value
        })),
    }
}

/// The type in which an integer is computed with: `int` for the narrower types, and else its own.
fn at_least_int(kind: Primitive) -> Primitive {
    match IntegerLayout::of(kind) {
        Some(layout) if layout.bits < i32::BITS => Primitive::Int32,
        _ => kind,
    }
}

/// The two operands of a binary operator, once they have the same type.
enum Promoted {
    Bool(bool, bool),
    Integer(Primitive, i128, i128),
    Single(f32, f32),
    Double(f64, f64),
    Decimal(Exact, Exact),
}

impl Promoted {
    fn of(left: Number, right: Number) -> Result<Option<Self>> {
        if let (Scalar::Bool(a), Scalar::Bool(b)) = (left.value, right.value) {
            return Ok(Some(Self::Bool(a, b)));
        }
        let Some(ty) = promoted_type(left, right) else {
            return Ok(None);
        };
        Ok(match (cast(left.value, ty)?, cast(right.value, ty)?) {
            (Scalar::Integer(kind, a), Scalar::Integer(_, b)) => Some(Self::Integer(kind, a, b)),
            (Scalar::Single(a), Scalar::Single(b)) => Some(Self::Single(a, b)),
            (Scalar::Double(a), Scalar::Double(b)) => Some(Self::Double(a, b)),
            (Scalar::Decimal(a), Scalar::Decimal(b)) => Some(Self::Decimal(exact(a)?, exact(b)?)),
            _ => None,
        })
    }
}

/// The type of an operator's result. Only the operands' types, and the values of constants, matter.
pub fn result_type(operator: BinaryOp, left: Number, right: Number) -> Option<ScalarType> {
    let boolean = ScalarType::from(Primitive::Boolean);
    let are_truths = left.value.ty() == boolean && right.value.ty() == boolean;
    let promoted = promoted_type(left, right);
    match operator {
        BinaryOp::Shift(operator) if right.converts_to(Primitive::Int32.into()) => {
            shift(operator, left.value, right.value).map(Scalar::ty)
        }
        BinaryOp::Shift(_) => None,
        BinaryOp::Arithmetic(_) => promoted,
        BinaryOp::Bitwise(_) if are_truths => Some(boolean),
        BinaryOp::Bitwise(_) => {
            promoted.filter(|&ty| Number::any_of(ty).value.as_integer().is_some())
        }
        BinaryOp::Comparison(comparison) if are_truths => {
            comparison.holds_of_equality(true).map(|_| boolean)
        }
        BinaryOp::Comparison(_) => promoted.map(|_| boolean),
    }
}

/// The order of two scalars of one type. Gives `None` if one is NaN.
pub fn order(left: Scalar, right: Scalar) -> Result<Option<Ordering>> {
    Ok(match (left, right) {
        (Scalar::Bool(a), Scalar::Bool(b)) => a.partial_cmp(&b),
        (Scalar::Integer(_, a), Scalar::Integer(_, b)) => a.partial_cmp(&b),
        (Scalar::Single(a), Scalar::Single(b)) => a.partial_cmp(&b),
        (Scalar::Double(a), Scalar::Double(b)) => a.partial_cmp(&b),
        (Scalar::Decimal(a), Scalar::Decimal(b)) => exact(a)?.partial_cmp(&exact(b)?),
        _ => bail!("the two numbers are of different types"),
    })
}

pub fn binary(operator: BinaryOp, left: Number, right: Number) -> Result<Option<Scalar>> {
    let operands = || Promoted::of(left, right);
    Ok(match operator {
        // The two sides of a shift keep their own types.
        BinaryOp::Shift(operator) => shift(operator, left.value, right.value),
        BinaryOp::Arithmetic(operator) => match operands()? {
            Some(Promoted::Integer(kind, a, b)) => on_integers(operator, kind, a, b)?,
            Some(Promoted::Single(a, b)) => Some(Scalar::Single(on_reals(operator, a, b))),
            Some(Promoted::Double(a, b)) => Some(Scalar::Double(on_reals(operator, a, b))),
            Some(Promoted::Decimal(a, b)) => Some(on_decimals(operator, a, b)?),
            Some(Promoted::Bool(..)) | None => None,
        },
        BinaryOp::Bitwise(operator) => match operands()? {
            Some(Promoted::Bool(a, b)) => Some(Scalar::Bool(on_bits(operator, a, b))),
            Some(Promoted::Integer(kind, a, b)) => Scalar::wrapping(kind, on_bits(operator, a, b)),
            Some(Promoted::Single(..) | Promoted::Double(..) | Promoted::Decimal(..)) | None => {
                None
            }
        },
        BinaryOp::Comparison(comparison) => {
            let by_order = |order: Option<Ordering>| Some(comparison.holds(order));
            let holds = match operands()? {
                Some(Promoted::Bool(a, b)) => comparison.holds_of_equality(a == b),
                Some(Promoted::Integer(_, a, b)) => by_order(a.partial_cmp(&b)),
                Some(Promoted::Single(a, b)) => by_order(a.partial_cmp(&b)),
                Some(Promoted::Double(a, b)) => by_order(a.partial_cmp(&b)),
                Some(Promoted::Decimal(a, b)) => by_order(a.partial_cmp(&b)),
                None => None,
            };
            holds.map(Scalar::Bool)
        }
    })
}

fn shift(operator: ShiftOp, value: Scalar, count: Scalar) -> Option<Scalar> {
    let Scalar::Integer(kind, value) = value else {
        return None;
    };
    let kind = at_least_int(kind);
    let bits = IntegerLayout::of(kind)?.bits;
    // Only the low bits of the count are used.
    let count = count.as_integer()? as u32 % bits;
    let shifted = match operator {
        ShiftOp::Left => value << count,
        ShiftOp::Right => value >> count,
        ShiftOp::UnsignedRight => (value & ((1 << bits) - 1)) >> count,
    };
    Scalar::wrapping(kind, shifted)
}

pub fn on_bits<T>(operator: BitwiseOp, a: T, b: T) -> T
where
    T: BitAnd<Output = T> + BitOr<Output = T> + BitXor<Output = T>,
{
    match operator {
        BitwiseOp::And => a & b,
        BitwiseOp::Or => a | b,
        BitwiseOp::Xor => a ^ b,
    }
}

fn on_integers(
    operator: ArithmeticOp,
    kind: Primitive,
    a: i128,
    b: i128,
) -> Result<Option<Scalar>> {
    let result = match operator {
        ArithmeticOp::Add => a + b,
        ArithmeticOp::Subtract => a - b,
        ArithmeticOp::Multiply => a.wrapping_mul(b),
        ArithmeticOp::Divide | ArithmeticOp::Remainder if b == 0 => return divide_by_zero(),
        // The least integer divided by -1 throws even outside `checked`.
        ArithmeticOp::Divide | ArithmeticOp::Remainder if !fits(a / b, kind) => return overflow(),
        ArithmeticOp::Divide => a / b,
        ArithmeticOp::Remainder => a % b,
    };
    Ok(Scalar::wrapping(kind, result))
}

fn on_reals<T>(operator: ArithmeticOp, a: T, b: T) -> T
where
    T: Add<Output = T> + Sub<Output = T> + Mul<Output = T> + Div<Output = T> + Rem<Output = T>,
{
    match operator {
        ArithmeticOp::Add => a + b,
        ArithmeticOp::Subtract => a - b,
        ArithmeticOp::Multiply => a * b,
        ArithmeticOp::Divide => a / b,
        ArithmeticOp::Remainder => a % b,
    }
}

/// A result has the number of decimals that .NET gives it, which `ToString` shows.
fn on_decimals(operator: ArithmeticOp, a: Exact, b: Exact) -> Result<Scalar> {
    let with_decimals_of_both = |mut result: Exact| {
        result.rescale(result.scale().max(a.scale()).max(b.scale()));
        result
    };
    decimal_or_overflow(match operator {
        ArithmeticOp::Add => a.checked_add(b).map(with_decimals_of_both),
        ArithmeticOp::Subtract => a.checked_sub(b).map(with_decimals_of_both),
        ArithmeticOp::Multiply => product(a, b),
        ArithmeticOp::Divide | ArithmeticOp::Remainder if b.is_zero() => return divide_by_zero(),
        ArithmeticOp::Divide => quotient(a, b),
        ArithmeticOp::Remainder if a.abs() < b.abs() => Some(a),
        ArithmeticOp::Remainder => a.checked_rem(b).map(with_decimals_of_both),
    })
}

/// Multiplies as .NET does: a zero keeps the decimals of both factors, but only if each has at most 32 bits.
fn product(a: Exact, b: Exact) -> Option<Exact> {
    if !a.is_zero() && !b.is_zero() {
        return a.checked_mul(b);
    }
    let is_small = |factor: Exact| u32::try_from(factor.mantissa().unsigned_abs()).is_ok();
    let scale = if is_small(a) && is_small(b) {
        a.scale() + b.scale()
    } else {
        0
    };
    Some(Exact::new(0, scale.min(Exact::MAX_SCALE)))
}

/// Divides as .NET does: the quotient has as few decimals as it can, but no fewer than the difference between
/// the operands' numbers of decimals.
fn quotient(a: Exact, b: Exact) -> Option<Exact> {
    let mut quotient = a.checked_div(b)?.normalize();
    let least_scale = a.scale().saturating_sub(b.scale());
    quotient.rescale(quotient.scale().max(least_scale));
    Some(quotient)
}
