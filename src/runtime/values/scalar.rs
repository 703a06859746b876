//! Numbers, characters and truth values, copied out of the target.

use crate::metadata::ecma::{Primitive, Value as Constant};
use crate::metadata::names::keyword;
use crate::metadata::symbols::literal;

/// The most digits before the point that .NET writes of a `float`, and of a `double`, without an exponent.
const SINGLE_PRECISION: usize = 9;
const DOUBLE_PRECISION: usize = 17;
/// .NET writes a number with an exponent if that would be less than this.
const LEAST_PLAIN_EXPONENT: i32 = -4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    Bool(bool),
    /// An integer of any size, or a `char`.
    Integer(Primitive, i128),
    Single(f32),
    Double(f64),
    Decimal(Decimal),
}

/// The type of a scalar. To the runtime, `decimal` is a struct and not a primitive.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ScalarType {
    Primitive(Primitive),
    Decimal,
}

impl From<Primitive> for ScalarType {
    fn from(kind: Primitive) -> Self {
        Self::Primitive(kind)
    }
}

impl ScalarType {
    /// The type's name in C#.
    pub fn keyword(self) -> &'static str {
        match self {
            Self::Primitive(kind) => keyword(kind),
            Self::Decimal => "decimal",
        }
    }
}

/// The width and signedness of an integer type.
#[derive(Clone, Copy)]
pub struct IntegerLayout {
    pub bits: u32,
    pub is_signed: bool,
}

impl IntegerLayout {
    /// Gives `None` for a type that is neither an integer nor `char`.
    pub fn of(kind: Primitive) -> Option<Self> {
        use Primitive::*;
        let bits = match kind {
            SByte | Byte => 8,
            Int16 | UInt16 | Char => 16,
            Int32 | UInt32 => 32,
            Int64 | UInt64 | IntPtr | UIntPtr => 64,
            Void | Boolean | Single | Double | String | TypedReference | Object => return None,
        };
        let is_signed = matches!(kind, SByte | Int16 | Int32 | Int64 | IntPtr);
        Some(Self { bits, is_signed })
    }
}

impl Scalar {
    /// Reads a primitive from its bytes in the target. Gives `None` for a type that is no scalar.
    pub fn from_bytes(kind: Primitive, bytes: &[u8]) -> Option<Self> {
        let mut wide = [0; size_of::<i128>()];
        wide.get_mut(..bytes.len())?.copy_from_slice(bytes);
        let bits = i128::from_le_bytes(wide);
        match kind {
            Primitive::Boolean => Some(Self::Bool(bits != 0)),
            Primitive::Single => Some(Self::Single(f32::from_bits(bits as u32))),
            Primitive::Double => Some(Self::Double(f64::from_bits(bits as u64))),
            _ => Self::wrapping(kind, bits),
        }
    }

    /// The low bits of `value`, as an integer of this kind. Gives `None` for a kind that is no integer.
    pub fn wrapping(kind: Primitive, value: i128) -> Option<Self> {
        let layout = IntegerLayout::of(kind)?;
        let unused_bits = i128::BITS - layout.bits;
        let left_aligned = value << unused_bits;
        let wrapped = if layout.is_signed {
            left_aligned >> unused_bits
        } else {
            (left_aligned.cast_unsigned() >> unused_bits).cast_signed()
        };
        Some(Self::Integer(kind, wrapped))
    }

    pub fn ty(self) -> ScalarType {
        match self {
            Self::Bool(_) => Primitive::Boolean.into(),
            Self::Integer(kind, _) => kind.into(),
            Self::Single(_) => Primitive::Single.into(),
            Self::Double(_) => Primitive::Double.into(),
            Self::Decimal(_) => ScalarType::Decimal,
        }
    }

    /// The bytes that the target stores for this value.
    pub fn to_bytes(self) -> Vec<u8> {
        match self {
            Self::Bool(value) => vec![value.into()],
            Self::Integer(kind, value) => {
                let size = IntegerLayout::of(kind).map_or(0, |layout| layout.bits / u8::BITS);
                value.to_le_bytes()[..size as usize].to_vec()
            }
            Self::Single(value) => value.to_le_bytes().to_vec(),
            Self::Double(value) => value.to_le_bytes().to_vec(),
            Self::Decimal(value) => value.to_bytes().to_vec(),
        }
    }

    pub fn as_integer(self) -> Option<i128> {
        match self {
            Self::Integer(_, value) => Some(value),
            _ => None,
        }
    }

    /// The value as `ToString` gives it in the invariant culture, but with C#'s `true` and its quotes for a `char`.
    pub fn literal(self) -> String {
        match self {
            Self::Bool(value) => value.to_string(),
            Self::Integer(Primitive::Char, unit) => literal::write(&Constant::Char(unit as u16)),
            Self::Integer(_, value) => value.to_string(),
            Self::Single(value) => real_text(value, SINGLE_PRECISION),
            Self::Double(value) => real_text(value, DOUBLE_PRECISION),
            Self::Decimal(Decimal { mantissa, scale }) => {
                literal::decimal(mantissa < 0, mantissa.unsigned_abs(), scale)
            }
        }
    }
}

/// A `decimal`, whose value is `mantissa / 10^scale`.
///
/// The target stores it as 32 bits of flags, then the magnitude's high 32 bits, and then its low 64 bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Decimal {
    pub mantissa: i128,
    pub scale: u8,
}

impl Decimal {
    const SIGN_FLAG: u32 = 1 << 31;
    const SCALE_SHIFT: u32 = 16;

    pub fn from_bytes(bytes: [u8; 16]) -> Self {
        let bits = u128::from_le_bytes(bytes);
        let flags = bits as u32;
        let high = (bits >> 32) as u32;
        let low = (bits >> 64) as u64;
        let magnitude = i128::from(high) << 64 | i128::from(low);
        let is_negative = flags & Self::SIGN_FLAG != 0;
        Self {
            mantissa: if is_negative { -magnitude } else { magnitude },
            scale: (flags >> Self::SCALE_SHIFT) as u8,
        }
    }

    fn to_bytes(self) -> [u8; 16] {
        let mut flags = u32::from(self.scale) << Self::SCALE_SHIFT;
        if self.mantissa < 0 {
            flags |= Self::SIGN_FLAG;
        }
        let magnitude = self.mantissa.unsigned_abs();
        let high = (magnitude >> 64) as u32;
        let low = magnitude as u64;
        (u128::from(flags) | u128::from(high) << 32 | u128::from(low) << 64).to_le_bytes()
    }
}

/// A real number as .NET writes it: with an exponent where the plain form would have more than `precision` digits.
pub(super) fn real_text<T>(value: T, precision: usize) -> String
where
    T: std::fmt::Display + std::fmt::LowerExp + std::str::FromStr + PartialEq,
{
    let shortest = format!("{value:e}");
    let Some((digits, exponent)) = shortest.split_once('e') else {
        return value.to_string().replace("inf", "Infinity");
    };
    // Of two shortest texts that are equally near, Rust takes the greater and .NET the even one.
    let decimals = digits
        .split_once('.')
        .map_or(0, |(_, fraction)| fraction.len());
    let even = format!("{value:.decimals$e}");
    let is_exact = even.parse::<T>().is_ok_and(|parsed| parsed == value);
    let digits = even
        .strip_suffix(&format!("e{exponent}"))
        .filter(|_| is_exact)
        .unwrap_or(digits);
    let exponent: i32 = exponent.parse().unwrap_or(0);
    if (LEAST_PLAIN_EXPONENT..precision as i32).contains(&exponent) {
        let mut plain = value.to_string();
        if plain.contains('.') {
            plain.pop();
            plain.extend(digits.chars().last());
        }
        return plain;
    }
    let sign = if exponent < 0 { '-' } else { '+' };
    format!("{digits}E{sign}{:02}", exponent.abs())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_decimal_has_the_runtimes_layout() {
        let value = Decimal {
            mantissa: -(3 << 64 | 0x0102),
            scale: 2,
        };
        let flags = [0, 0, 2, 0x80];
        let high = [3, 0, 0, 0];
        let low = [2, 1, 0, 0, 0, 0, 0, 0];
        assert_eq!(value.to_bytes()[..], [&flags[..], &high, &low].concat());
        assert_eq!(Decimal::from_bytes(value.to_bytes()), value);
    }

    #[test]
    fn bytes_are_read_with_the_types_sign() {
        let read = |kind| Scalar::from_bytes(kind, &[0xFE, 0xFF]).unwrap().literal();
        assert_eq!(read(Primitive::Int16), "-2");
        assert_eq!(read(Primitive::UInt16), "65534");
        assert_eq!(
            Scalar::Integer(Primitive::Int16, -2).to_bytes(),
            [0xFE, 0xFF]
        );
    }

    #[test]
    fn real_numbers_are_written_as_dotnet_writes_them() {
        for (value, text) in [
            (Scalar::Double(0.0001), "0.0001"),
            (Scalar::Double(0.00001), "1E-05"),
            (Scalar::Double(1e16), "10000000000000000"),
            (Scalar::Double(1e17), "1E+17"),
            (Scalar::Single(167_772_160.0), "167772160"),
            (Scalar::Single(1e9), "1E+09"),
            (Scalar::Single(-13_421_773.0 / 4.0), "-3355443.2"),
            (Scalar::Double(f64::NEG_INFINITY), "-Infinity"),
            (Scalar::Double(f64::NAN), "NaN"),
        ] {
            assert_eq!(value.literal(), text);
        }
    }
}
