//! The numbers that are structs, and indexes and ranges.

use anyhow::{Result, ensure};

use super::view::View;
use crate::runtime::values::scalar::real_text;
use crate::runtime::values::value::Value;

/// The size of the largest `BigInteger` that is written in decimal, which takes quadratic time.
const MAX_BIG_BYTES: usize = 8192;
/// The most digits that a `Half` needs.
const HALF_PRECISION: usize = 5;

pub fn view(value: &Value, name: &str, limit: usize) -> Result<Option<View>> {
    Ok(Some(View::leaf(match name {
        "System.Int128" => i128::from_le_bytes(value.byte_array()?).to_string(),
        "System.UInt128" => u128::from_le_bytes(value.byte_array()?).to_string(),
        "System.Half" => half_text(u16::from_le_bytes(value.byte_array()?)),
        "System.Numerics.BigInteger" => return big_integer(value, limit).map(Some),
        "System.Numerics.Complex" => {
            let parts = [("Real", "m_real"), ("Imaginary", "m_imaginary")];
            return View::of_paths(value, &parts).map(Some);
        }
        "System.Index" => index_text(value)?,
        "System.Range" => {
            let start = index_text(&value.path("Start")?)?;
            format!("{start}..{}", index_text(&value.path("End")?)?)
        }
        _ => return Ok(None),
    })))
}

/// An `Index`, which keeps a distance from the end as its complement.
fn index_text(index: &Value) -> Result<String> {
    Ok(match index.integer_at("_value")? {
        number @ 0.. => number.to_string(),
        number => format!("^{}", !number),
    })
}

/// A `BigInteger`. A small one is all in `_sign`, and any other has its magnitude in `_bits`.
fn big_integer(value: &Value, limit: usize) -> Result<View> {
    let sign = value.integer_at("_sign")?;
    let words = value.path("_bits")?;
    if words.is_null()? {
        return Ok(View::leaf(sign.to_string()));
    }
    ensure!(sign.abs() == 1, "the sign is not valid");
    let size = words.len()? * words.element(0).size()?;
    if size > MAX_BIG_BYTES {
        let sign = if sign < 0 { "negative" } else { "positive" };
        return Ok(View::text(format!("A {sign} number of {size} bytes")));
    }
    let minus = if sign < 0 { "-" } else { "" };
    let digits = decimal_digits(&words.array_bytes(0, size)?);
    if digits.len() <= limit.max(1) {
        return Ok(View::leaf(format!("{minus}{digits}")));
    }
    let count = digits.len();
    Ok(View::leaf(format!(
        "{minus}{}… ({count} digits)",
        &digits[..limit]
    )))
}

/// The digits of a number whose bytes are given, the lowest first.
fn decimal_digits(bytes: &[u8]) -> String {
    const GROUP: u64 = 1_000_000_000;
    // Each group holds nine digits, and the lowest comes first.
    let mut groups: Vec<u64> = Vec::new();
    for &word in bytes.as_chunks().0.iter().rev() {
        let mut carry = u64::from(u32::from_le_bytes(word));
        for group in &mut groups {
            let sum = (*group << u32::BITS) + carry;
            *group = sum % GROUP;
            carry = sum / GROUP;
        }
        while carry > 0 {
            groups.push(carry % GROUP);
            carry /= GROUP;
        }
    }
    let mut digits = groups.pop().unwrap_or(0).to_string();
    digits.extend(groups.iter().rev().map(|group| format!("{group:09}")));
    digits
}

/// A `Half`, with the fewest digits that still name it.
fn half_text(bits: u16) -> String {
    const SIGN: u16 = 0x8000;
    const INFINITY: u16 = 0x7C00;
    let minus = if bits & SIGN == 0 { "" } else { "-" };
    let magnitude = match bits & !SIGN {
        0 => return format!("{minus}0"),
        INFINITY => return format!("{minus}Infinity"),
        magnitude if magnitude > INFINITY => return "NaN".to_owned(),
        magnitude => magnitude,
    };
    let exact = half_value(magnitude);
    let lowest = exact.midpoint(half_value(magnitude - 1));
    let highest = exact.midpoint(half_value(magnitude + 1));
    // A number midway between two neighbours belongs to the even one.
    let names_it = |number: &f64| {
        let is_tie = *number == lowest || *number == highest;
        (lowest..=highest).contains(number) && (!is_tie || magnitude & 1 == 0)
    };
    let mut rounded =
        (0..HALF_PRECISION).filter_map(|places| format!("{exact:.places$e}").parse().ok());
    let shortest = rounded.find(names_it).unwrap_or(exact);
    format!("{minus}{}", real_text(shortest, HALF_PRECISION))
}

/// The value of a `Half` with no sign. The exponent of infinity counts as any other.
fn half_value(bits: u16) -> f64 {
    const FRACTION_BITS: u32 = 10;
    const LEAST_EXPONENT: i32 = -24;
    let fraction = bits & ((1 << FRACTION_BITS) - 1);
    match i32::from(bits >> FRACTION_BITS) {
        0 => f64::from(fraction) * 2f64.powi(LEAST_EXPONENT),
        exponent => {
            f64::from(fraction | 1 << FRACTION_BITS) * 2f64.powi(LEAST_EXPONENT + exponent - 1)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_magnitude_is_written_in_decimal() {
        for number in [0, 7, 1_000_000_000, 1 << 64, 10u128.pow(30), u128::MAX] {
            assert_eq!(decimal_digits(&number.to_le_bytes()), number.to_string());
        }
    }

    #[test]
    fn a_half_has_the_fewest_digits() {
        let texts = [0x3E00, 0x2E66, 0x7BFF, 0x0001, 0x8000, 0xFC00, 0xFE00].map(half_text);
        assert_eq!(
            texts,
            ["1.5", "0.1", "65500", "6E-08", "-0", "-Infinity", "NaN"]
        );
    }
}
