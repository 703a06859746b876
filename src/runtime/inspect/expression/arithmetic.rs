//! C#'s operators and conversions on numbers. Integers wrap, as they do outside `checked`.

use std::cmp::Ordering;

use anyhow::{Context, Result, bail};
use rust_decimal::Decimal as Exact;
use rust_decimal::prelude::ToPrimitive;

use super::operand::throw;
use super::syntax::Literal;
use crate::metadata::ecma::Primitive::{self, *};
use crate::runtime::values::{Decimal, Scalar, integer_layout};

/// A numeric type. `None` is `decimal`.
pub type Kind = Option<Primitive>;

pub fn literal(literal: &Literal) -> Result<Scalar> {
    Ok(match *literal {
        Literal::Bool(value) => Scalar::Bool(value),
        Literal::Char(unit) => Scalar::Integer(Char, unit.into()),
        Literal::Integer(value, is_unsigned, is_long) => {
            let is_allowed = |kind: &Primitive| {
                integer_layout(*kind).is_some_and(|(bits, is_signed)| {
                    (bits == 64 || !is_long) && !(is_signed && is_unsigned)
                })
            };
            let kind = [Int32, UInt32, Int64]
                .into_iter()
                .filter(is_allowed)
                .find(|&kind| fits(value.into(), kind));
            Scalar::Integer(kind.unwrap_or(UInt64), value.into())
        }
        Literal::Single(value) => Scalar::Single(value),
        Literal::Double(value) => Scalar::Double(value),
        Literal::Decimal(ref text) => {
            decimal(text.parse().or_else(|_| Exact::from_scientific(text)).ok())?
        }
        Literal::Null | Literal::Text(_) => bail!("it is not a number"),
    })
}

fn fits(value: i128, kind: Primitive) -> bool {
    Scalar::wrapping(kind, value) == Some(Scalar::Integer(kind, value))
}

/// Whether C# converts without a cast. A constant `int` also converts to any integer type that holds it.
pub fn converts(from: Scalar, to: Kind, is_constant: bool) -> bool {
    match (from, to) {
        _ if from.kind() == to => true,
        (Scalar::Single(_), Some(Double)) | (Scalar::Integer(..), None | Some(Single | Double)) => {
            true
        }
        (Scalar::Integer(own, value), Some(to)) if to != Char => {
            match (integer_layout(own), integer_layout(to)) {
                (Some((own_bits, own_signed)), Some((bits, signed))) => {
                    (bits > own_bits && (signed || !own_signed))
                        || (own, to) == (Char, UInt16)
                        || (is_constant && matches!(own, Int32 | Int64) && fits(value, to))
                }
                _ => false,
            }
        }
        _ => false,
    }
}

pub fn cast(from: Scalar, to: Kind) -> Result<Scalar> {
    let real = match from {
        _ if from.kind() == to => return Ok(from),
        Scalar::Bool(_) => bail!("a bool is not a number"),
        Scalar::Integer(_, value) => value as f64,
        Scalar::Single(value) => value.into(),
        Scalar::Double(value) => value,
        Scalar::Decimal(value) => exact(value)?.to_f64().unwrap_or(f64::NAN),
    };
    Ok(match (from, to) {
        (Scalar::Integer(_, value), Some(Single)) => Scalar::Single(value as f32),
        (_, Some(Single)) => Scalar::Single(real as f32),
        (_, Some(Double)) => Scalar::Double(real),
        (Scalar::Integer(_, mantissa), None) => Scalar::Decimal(Decimal { mantissa, scale: 0 }),
        // .NET keeps 7 digits of a float and 15 of a double.
        (_, None) => {
            let digits = if from.kind() == Some(Single) { 6 } else { 14 };
            decimal(
                Exact::from_scientific(&format!("{real:.digits$e}"))
                    .ok()
                    .map(|value| value.normalize()),
            )?
        }
        (_, Some(kind)) => {
            let whole = match from {
                Scalar::Integer(_, value) => value,
                Scalar::Decimal(value) => Some(exact(value)?.trunc().mantissa())
                    .filter(|&whole| fits(whole, kind))
                    .map_or_else(overflow, Ok)?,
                _ => real as i128,
            };
            Scalar::wrapping(kind, whole).context("it is not a numeric type")?
        }
    })
}

fn overflow<T>() -> Result<T> {
    throw(
        "OverflowException",
        "Arithmetic operation resulted in an overflow.",
    )
}

fn exact(value: Decimal) -> Result<Exact> {
    Exact::try_from_i128_with_scale(value.mantissa, value.scale.into())
        .ok()
        .context("the decimal is not valid")
}

fn decimal(value: Option<Exact>) -> Result<Scalar> {
    value.map_or_else(overflow, |value| {
        Ok(Scalar::Decimal(Decimal {
            mantissa: value.mantissa(),
            scale: value.scale() as u8,
        }))
    })
}

/// The first type with operators of its own that both sides convert to. Each side says whether it is constant.
pub fn promoted(sides: [(Scalar, bool); 2]) -> Option<Kind> {
    let kinds = [
        Some(Int32),
        Some(UInt32),
        Some(Int64),
        Some(UInt64),
        Some(IntPtr),
        Some(UIntPtr),
        Some(Single),
        Some(Double),
        None,
    ];
    let has = |kind: Kind| sides.iter().any(|side| side.0.kind() == kind);
    // A long does not narrow, and integers never meet in a real type.
    let is_candidate = |&kind: &Kind| {
        has(kind)
            || (matches!(kind, Some(Int32 | Int64))
                && !has(Some(UInt64))
                && (kind == Some(Int64) || !has(Some(Int64))))
    };
    let takes = |kind: Kind, (scalar, is_constant): (Scalar, bool)| {
        converts(
            scalar,
            kind,
            is_constant && (scalar.kind() == Some(Int32) || kind == Some(UInt64)),
        )
    };
    kinds
        .into_iter()
        .filter(is_candidate)
        .find(|&kind| sides.iter().all(|&side| takes(kind, side)))
}

pub fn unary(operator: &str, operand: Scalar) -> Result<Option<Scalar>> {
    Ok(Some(match (operator, operand) {
        ("!", Scalar::Bool(value)) => Scalar::Bool(!value),
        ("-", Scalar::Single(value)) => Scalar::Single(-value),
        ("-", Scalar::Double(value)) => Scalar::Double(-value),
        ("-", Scalar::Decimal(value)) => Scalar::Decimal(Decimal {
            mantissa: -value.mantissa,
            ..value
        }),
        ("+", Scalar::Single(_) | Scalar::Double(_) | Scalar::Decimal(_)) => operand,
        ("-" | "+" | "~", Scalar::Integer(kind, value)) => {
            let kind = match (operator, widened(kind)) {
                ("-", UInt32) => Int64,
                ("-", UInt64) => return Ok(None),
                (_, kind) => kind,
            };
            return Ok(Scalar::wrapping(
                kind,
                if operator == "-" {
                    -value
                } else if operator == "~" {
                    !value
                } else {
                    value
                },
            ));
        }
        _ => return Ok(None),
    }))
}

fn widened(kind: Primitive) -> Primitive {
    if integer_layout(kind).is_some_and(|(bits, _)| bits < 32) {
        Int32
    } else {
        kind
    }
}

/// Whether a comparison holds. Nothing but `!=` holds of what has no order, such as NaN.
pub fn holds(operator: &str, order: Option<Ordering>) -> Option<bool> {
    Some(match operator {
        "==" => order.is_some_and(Ordering::is_eq),
        "!=" => !order.is_some_and(Ordering::is_eq),
        "<" => order.is_some_and(Ordering::is_lt),
        ">" => order.is_some_and(Ordering::is_gt),
        "<=" => order.is_some_and(Ordering::is_le),
        ">=" => order.is_some_and(Ordering::is_ge),
        _ => return None,
    })
}

/// `None` where C# has no such operator.
pub fn binary(operator: &str, sides: [(Scalar, bool); 2]) -> Result<Option<Scalar>> {
    match (operator, sides[0].0, sides[1].0) {
        ("==" | "!=" | "&" | "|" | "^", Scalar::Bool(a), Scalar::Bool(b)) => {
            return Ok(Some(Scalar::Bool(match operator {
                "==" => a == b,
                "&" => a & b,
                "|" => a | b,
                _ => a != b,
            })));
        }
        ("<<" | ">>" | ">>>", Scalar::Integer(kind, value), Scalar::Integer(_, count)) => {
            let bits = integer_layout(widened(kind)).map_or(32, |layout| layout.0);
            let (count, unsigned) = (count as u32 & (bits - 1), value & ((1 << bits) - 1));
            return Ok(Scalar::wrapping(
                widened(kind),
                if operator == "<<" {
                    value << count
                } else if operator == ">>" {
                    value >> count
                } else {
                    unsigned >> count
                },
            ));
        }
        _ => {}
    }
    let Some(kind) = promoted(sides) else {
        return Ok(None);
    };
    let divide_by_zero = || throw("DivideByZeroException", "Attempted to divide by zero.");
    macro_rules! real {
        ($variant:ident, $a:ident, $b:ident) => {
            match operator {
                "+" => Some(Scalar::$variant($a + $b)),
                "-" => Some(Scalar::$variant($a - $b)),
                "*" => Some(Scalar::$variant($a * $b)),
                "/" => Some(Scalar::$variant($a / $b)),
                "%" => Some(Scalar::$variant($a % $b)),
                _ => holds(operator, $a.partial_cmp(&$b)).map(Scalar::Bool),
            }
        };
    }
    Ok(match (cast(sides[0].0, kind)?, cast(sides[1].0, kind)?) {
        (Scalar::Single(a), Scalar::Single(b)) => real!(Single, a, b),
        (Scalar::Double(a), Scalar::Double(b)) => real!(Double, a, b),
        (Scalar::Integer(kind, a), Scalar::Integer(_, b)) => match operator {
            "/" | "%" if b == 0 => return divide_by_zero(),
            "/" | "%" if !fits(a / b, kind) => return overflow(),
            "+" => Scalar::wrapping(kind, a + b),
            "-" => Scalar::wrapping(kind, a - b),
            "*" => Scalar::wrapping(kind, a.wrapping_mul(b)),
            "/" => Scalar::wrapping(kind, a / b),
            "%" => Scalar::wrapping(kind, a % b),
            "&" => Scalar::wrapping(kind, a & b),
            "|" => Scalar::wrapping(kind, a | b),
            "^" => Scalar::wrapping(kind, a ^ b),
            _ => holds(operator, Some(a.cmp(&b))).map(Scalar::Bool),
        },
        (Scalar::Decimal(a), Scalar::Decimal(b)) => {
            let (a, b) = (exact(a)?, exact(b)?);
            // A quotient has as few decimals as it can, but no fewer than the sides' difference.
            let scaled = |quotient: Exact| {
                let mut quotient = quotient.normalize();
                quotient.rescale(quotient.scale().max(a.scale().saturating_sub(b.scale())));
                quotient
            };
            Some(match operator {
                "/" | "%" if b.is_zero() => return divide_by_zero(),
                "+" => decimal(a.checked_add(b))?,
                "-" => decimal(a.checked_sub(b))?,
                "*" => decimal(a.checked_mul(b))?,
                "/" => decimal(a.checked_div(b).map(scaled))?,
                "%" => decimal(a.checked_rem(b))?,
                _ => return Ok(holds(operator, Some(a.cmp(&b))).map(Scalar::Bool)),
            })
        }
        _ => None,
    })
}
