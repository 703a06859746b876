//! Numbers, characters and truth values, copied out of the target.

use crate::metadata::ecma::{Primitive, Value as Constant};
use crate::metadata::symbols::literal;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    Bool(bool),
    /// An integer of any size, or a `char`.
    Integer(Primitive, i128),
    Single(f32),
    Double(f64),
    Decimal(Decimal),
}

/// `mantissa / 10^scale`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Decimal {
    pub mantissa: i128,
    pub scale: u8,
}

impl Scalar {
    pub fn from_bytes(kind: Primitive, bytes: &[u8]) -> Option<Self> {
        let mut wide = [0; 16];
        wide.get_mut(..bytes.len())?.copy_from_slice(bytes);
        let bits = i128::from_le_bytes(wide);
        match kind {
            Primitive::Boolean => Some(Self::Bool(bits != 0)),
            Primitive::Single => Some(Self::Single(f32::from_bits(bits as u32))),
            Primitive::Double => Some(Self::Double(f64::from_bits(bits as u64))),
            _ => Self::wrapping(kind, bits),
        }
    }

    /// The low bits of `value`, as an integer of this kind.
    pub fn wrapping(kind: Primitive, value: i128) -> Option<Self> {
        let (bits, is_signed) = integer_layout(kind)?;
        let high = value << (128 - bits);
        Some(Self::Integer(
            kind,
            if is_signed {
                high >> (128 - bits)
            } else {
                (high.cast_unsigned() >> (128 - bits)).cast_signed()
            },
        ))
    }

    /// `None` for a `decimal`.
    pub fn kind(self) -> Option<Primitive> {
        match self {
            Self::Bool(_) => Some(Primitive::Boolean),
            Self::Integer(kind, _) => Some(kind),
            Self::Single(_) => Some(Primitive::Single),
            Self::Double(_) => Some(Primitive::Double),
            Self::Decimal(_) => None,
        }
    }

    pub fn to_bytes(self) -> Vec<u8> {
        match self {
            Self::Bool(value) => vec![value.into()],
            Self::Integer(kind, value) => value.to_le_bytes()
                [..integer_layout(kind).map_or(0, |(bits, _)| bits as usize / 8)]
                .to_vec(),
            Self::Single(value) => value.to_le_bytes().to_vec(),
            Self::Double(value) => value.to_le_bytes().to_vec(),
            Self::Decimal(Decimal { mantissa, scale }) => {
                let (magnitude, flags) = (
                    mantissa.unsigned_abs(),
                    u128::from(mantissa < 0) << 31 | u128::from(scale) << 16,
                );
                (magnitude << 64 | magnitude >> 64 << 32 | flags)
                    .to_le_bytes()
                    .to_vec()
            }
        }
    }

    pub fn as_integer(self) -> Option<i128> {
        match self {
            Self::Integer(_, value) => Some(value),
            _ => None,
        }
    }

    /// As a literal: what `ToString` gives in the invariant culture, but with C#'s `true` and quotes.
    pub fn literal(self) -> String {
        match self {
            Self::Bool(value) => value.to_string(),
            Self::Integer(Primitive::Char, unit) => literal::write(&Constant::Char(unit as u16)),
            Self::Integer(_, value) => value.to_string(),
            Self::Single(value) => float(&format!("{value:e}"), &value.to_string(), 7),
            Self::Double(value) => float(&format!("{value:e}"), &value.to_string(), 15),
            Self::Decimal(value) => literal::decimal(
                value.mantissa < 0,
                value.mantissa.unsigned_abs(),
                value.scale,
            ),
        }
    }
}

impl Decimal {
    /// From its flags, its high 32 bits and its low 64.
    pub fn from_bytes(bytes: [u8; 16]) -> Self {
        let bits = u128::from_le_bytes(bytes);
        let magnitude = (bits >> 64 | (bits >> 32 & 0xFFFF_FFFF) << 64).cast_signed();
        Self {
            mantissa: if bytes[3] & 0x80 == 0 {
                magnitude
            } else {
                -magnitude
            },
            scale: bytes[2],
        }
    }
}

/// The number of bits, and whether one of them is a sign.
pub fn integer_layout(kind: Primitive) -> Option<(u32, bool)> {
    Some(match kind {
        Primitive::SByte => (8, true),
        Primitive::Byte => (8, false),
        Primitive::Int16 => (16, true),
        Primitive::UInt16 | Primitive::Char => (16, false),
        Primitive::Int32 => (32, true),
        Primitive::UInt32 => (32, false),
        Primitive::Int64 | Primitive::IntPtr => (64, true),
        Primitive::UInt64 | Primitive::UIntPtr => (64, false),
        _ => return None,
    })
}

/// .NET turns to an exponent where the plain form would need padding beyond the type's precision.
fn float(scientific: &str, plain: &str, precision: usize) -> String {
    let Some((digits, exponent)) = scientific.split_once('e') else {
        return plain.replace("inf", "Infinity");
    };
    let exponent: i32 = exponent.parse().unwrap_or(0);
    let precision = precision.max(digits.bytes().filter(u8::is_ascii_digit).count());
    if (-4..precision as i32).contains(&exponent) {
        plain.to_owned()
    } else {
        format!(
            "{digits}E{}{:02}",
            if exponent < 0 { '-' } else { '+' },
            exponent.abs()
        )
    }
}
