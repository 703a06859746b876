//! Compares values without running code. Each function gives `None`, or fails, where it cannot be sure.

use std::cmp::Ordering;

use anyhow::{Result, bail};

use super::arithmetic;
use super::operand::Operand;
use crate::runtime::values::{Scalar, Value, order_of_times};

/// The order of two numbers or enums of one type, which is itself `None` if one is NaN.
/// Gives `None` for any other two values.
pub fn compare_numbers(left: &Operand, right: &Operand) -> Result<Option<Option<Ordering>>> {
    Ok(match (left, right) {
        (Operand::Scalar(a), Operand::Scalar(b)) if a.ty() == b.ty() => {
            Some(arithmetic::order(*a, *b)?)
        }
        (Operand::Enum(own, a), Operand::Enum(other, b)) if own == other => Some(Some(a.cmp(b))),
        _ => None,
    })
}

/// What `Comparer<T>.Default` says of two values of one type, unless they are strings or need code.
pub fn known_order(left: &Operand, right: &Operand) -> Result<Option<Ordering>> {
    if left.is_null() || right.is_null() {
        return Ok(Some(right.is_null().cmp(&left.is_null())));
    }
    if let Some(order) = compare_numbers(left, right)? {
        // Unlike `<`, a comparer puts NaN before every number.
        return Ok(order.or(Some(is_nan(right).cmp(&is_nan(left)))));
    }
    match (left, right) {
        (Operand::Remote(left), Operand::Remote(right)) => order_of_times(left, right),
        _ => Ok(None),
    }
}

fn is_nan(value: &Operand) -> bool {
    match value {
        Operand::Scalar(Scalar::Single(number)) => number.is_nan(),
        Operand::Scalar(Scalar::Double(number)) => number.is_nan(),
        _ => false,
    }
}

/// What `left.Equals(right)` gives, or `object.Equals` if one is null. Neither may be a box of a number.
pub fn known_equality(left: &Operand, right: &Operand) -> Result<Option<bool>> {
    if let Some(order) = known_order(left, right)? {
        return Ok(Some(order.is_eq()));
    }
    if left.text_len()?.is_some() {
        return are_equal_texts(left, right).map(Some);
    }
    Ok(match (left, right) {
        // These are equal only to a value of their own type, and that has been ruled out.
        (Operand::Scalar(_) | Operand::Enum(..), _) => Some(false),
        (Operand::TypeOf(own), Operand::TypeOf(other)) => Some(own == other),
        _ => None,
    })
}

/// Whether the two are the same string, or both null. Strings of different lengths are not read.
pub fn are_equal_texts(left: &Operand, right: &Operand) -> Result<bool> {
    if left.is_null() || right.is_null() {
        return Ok(left.is_null() && right.is_null());
    }
    Ok(left.text_len()? == right.text_len()? && left.text()? == right.text()?)
}

/// Whether the two are references to one object, or both null.
pub fn are_same_reference(left: &Operand, right: &Operand) -> Result<bool> {
    if left.is_null() || right.is_null() {
        return Ok(left.is_null() && right.is_null());
    }
    match (left, right) {
        (Operand::TypeOf(own), Operand::TypeOf(other)) => return Ok(own == other),
        (Operand::Remote(own), Operand::Remote(other)) => {
            // A struct that is not in a box gets a new one.
            let is_unboxed = |side: &Value| {
                Ok::<_, anyhow::Error>(side.referenced().is_none() && side.ty()?.is_value_type())
            };
            return Ok(!is_unboxed(own)?
                && !is_unboxed(other)?
                && own.address()? == other.address()?);
        }
        (Operand::Scalar(_) | Operand::Enum(..), _)
        | (_, Operand::Scalar(_) | Operand::Enum(..)) => return Ok(false),
        _ => {}
    }
    let has_text = left.text_len()?.is_some() || right.text_len()?.is_some();
    if has_text && !are_equal_texts(left, right)? {
        return Ok(false);
    }
    // A literal may be interned, and a method of `string` may return the string that it was called on.
    bail!("whether these two are the same object needs the SDK's compiler")
}
