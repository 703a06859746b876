//! The constants that attributes and default values hold.

use super::{ElementType, Primitive};
use crate::metadata::cursor::Cursor;
use crate::metadata::{Error, Result};

/// A constant.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Null,
    Bool(bool),
    /// One UTF-16 code unit.
    Char(u16),
    Integer(i128),
    Single(f32),
    Double(f64),
    String(String),
    /// The serialized name in a `typeof`.
    Type(String),
    Array(Vec<Value>),
}

impl Value {
    /// Reads a number, `bool` or `char`. An enum is read as its underlying type.
    pub(in crate::metadata) fn read(kind: Primitive, cursor: &mut Cursor<'_>) -> Result<Self> {
        Ok(match kind {
            Primitive::Boolean => Self::Bool(cursor.u8()? != 0),
            Primitive::Char => Self::Char(cursor.u16()?),
            Primitive::SByte => Self::Integer(cursor.u8()?.cast_signed().into()),
            Primitive::Byte => Self::Integer(cursor.u8()?.into()),
            Primitive::Int16 => Self::Integer(cursor.u16()?.cast_signed().into()),
            Primitive::UInt16 => Self::Integer(cursor.u16()?.into()),
            Primitive::Int32 => Self::Integer(cursor.u32()?.cast_signed().into()),
            Primitive::UInt32 => Self::Integer(cursor.u32()?.into()),
            Primitive::Int64 => Self::Integer(cursor.u64()?.cast_signed().into()),
            Primitive::UInt64 => Self::Integer(cursor.u64()?.into()),
            Primitive::Single => Self::Single(f32::from_bits(cursor.u32()?)),
            Primitive::Double => Self::Double(f64::from_bits(cursor.u64()?)),
            _ => {
                return Err(Error::Corrupt(
                    "a constant has a type that no constant can have",
                ));
            }
        })
    }

    /// Decodes a row of the Constant table (II.22.9).
    pub fn from_constant(element_type: u16, blob: &[u8]) -> Result<Self> {
        match ElementType::from(element_type as u8).primitive() {
            None => Ok(Self::Null),
            Some(Primitive::String) => Ok(Self::String(utf16(blob))),
            Some(kind) => Self::read(kind, &mut Cursor::new(blob, "a constant")),
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_integer(&self) -> Option<i128> {
        match *self {
            Self::Integer(number) => Some(number),
            _ => None,
        }
    }
}

/// Decodes little-endian UTF-16. An odd last byte is left out.
pub(super) fn utf16(bytes: &[u8]) -> String {
    let (pairs, _) = bytes.as_chunks();
    let units: Vec<u16> = pairs.iter().map(|&pair| u16::from_le_bytes(pair)).collect();
    String::from_utf16_lossy(&units)
}
