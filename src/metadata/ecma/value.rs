//! The built-in types, and the constants that attributes and default values hold.

use crate::metadata::cursor::Cursor;
use crate::metadata::{Error, Result};

/// A type that a signature spells in one byte (II.23.1.16), by its name in `System`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Primitive {
    Void,
    Boolean,
    Char,
    SByte,
    Byte,
    Int16,
    UInt16,
    Int32,
    UInt32,
    Int64,
    UInt64,
    Single,
    Double,
    String,
    TypedReference,
    IntPtr,
    UIntPtr,
    Object,
}

impl Primitive {
    pub fn all() -> impl Iterator<Item = Self> {
        (0..0x20).filter_map(Self::from_element_type)
    }

    /// By its name in `System`, such as `Int32`.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::all().find(|kind| format!("{kind:?}") == name)
    }

    pub fn from_element_type(code: u8) -> Option<Self> {
        Some(match code {
            0x01 => Self::Void,
            0x02 => Self::Boolean,
            0x03 => Self::Char,
            0x04 => Self::SByte,
            0x05 => Self::Byte,
            0x06 => Self::Int16,
            0x07 => Self::UInt16,
            0x08 => Self::Int32,
            0x09 => Self::UInt32,
            0x0A => Self::Int64,
            0x0B => Self::UInt64,
            0x0C => Self::Single,
            0x0D => Self::Double,
            0x0E => Self::String,
            0x16 => Self::TypedReference,
            0x18 => Self::IntPtr,
            0x19 => Self::UIntPtr,
            0x1C => Self::Object,
            _ => return None,
        })
    }
}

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
        match Primitive::from_element_type(element_type as u8) {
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

/// An odd last byte is left out.
pub(super) fn utf16(bytes: &[u8]) -> String {
    let units: Vec<u16> = bytes
        .as_chunks()
        .0
        .iter()
        .map(|&unit| u16::from_le_bytes(unit))
        .collect();
    String::from_utf16_lossy(&units)
}
