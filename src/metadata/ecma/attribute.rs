//! Custom attribute blobs (II.23.3).
//!
//! A blob does not say how wide an enum is. The caller is asked; where it does not know, because the
//! enum's assembly is not at hand, the widths are tried until the blob reads exactly to its end.

use super::{ElementType, Primitive, Value};
use crate::metadata::cursor::Cursor;
use crate::metadata::{Error, Result};

const MAX_DEPTH: u32 = 16;
/// The underlying types to try for an unknown enum, the likeliest first.
const ENUM_WIDTHS: [Primitive; 4] = [
    Primitive::Int32,
    Primitive::Int64,
    Primitive::Byte,
    Primitive::Int16,
];
/// How many unknown enums have their widths tried. Any further ones are taken to be `int`.
const MAX_UNKNOWN_ENUMS: usize = 4;

/// The first two bytes of every blob.
const PROLOG: u16 = 1;
/// The byte that stands for a null string, in place of a length.
const NULL_STRING: u8 = 0xFF;
/// The length of a null array.
const NULL_ARRAY: u32 = u32::MAX;
/// What an error says was being read.
const WHAT: &str = "an attribute's value";

/// A type that an attribute's argument can have.
#[derive(Clone, Debug, PartialEq)]
pub enum ArgumentType {
    /// A number, `bool`, `char`, `string`, or `object`, whose value is preceded by its own type.
    Primitive(Primitive),
    /// `System.Type`.
    Type,
    /// An enum, by its serialized name.
    Enum(String),
    Array(Box<ArgumentType>),
}

#[derive(Debug, Default, PartialEq)]
pub struct Arguments {
    pub fixed: Vec<Value>,
    /// Fields and properties, in the order written.
    pub named: Vec<(String, Value)>,
    /// The types of the values that are passed as an `object`, in the order written.
    pub boxed_types: Vec<ArgumentType>,
}

/// Decodes a blob, given the constructor's parameters and a way to look up an enum's underlying type.
pub fn decode(
    blob: &[u8],
    parameters: &[ArgumentType],
    underlying: &dyn Fn(&str) -> Option<Primitive>,
) -> Result<Arguments> {
    if blob.is_empty() && parameters.is_empty() {
        return Ok(Arguments::default());
    }
    let mut decoder = Decoder {
        cursor: Cursor::new(blob, WHAT),
        underlying,
        unknown: Vec::new(),
        attempt: 0,
        boxed_types: Vec::new(),
    };
    loop {
        let result = decoder.arguments(parameters);
        if decoder.unknown.is_empty() || (result.is_ok() && decoder.cursor.is_empty()) {
            return result;
        }
        decoder.attempt += 1;
        let combinations = ENUM_WIDTHS.len().pow(decoder.unknown.len() as u32);
        if decoder.attempt >= combinations {
            return Err(Error::Corrupt(
                "an attribute does not decode with any width of its enums",
            ));
        }
        decoder.cursor = Cursor::new(blob, WHAT);
    }
}

struct Decoder<'a> {
    cursor: Cursor<'a>,
    underlying: &'a dyn Fn(&str) -> Option<Primitive>,
    /// The enums whose widths are being tried: each is one base-4 digit of `attempt`.
    unknown: Vec<String>,
    attempt: usize,
    boxed_types: Vec<ArgumentType>,
}

impl Decoder<'_> {
    fn arguments(&mut self, parameters: &[ArgumentType]) -> Result<Arguments> {
        if self.cursor.u16()? != PROLOG {
            return Err(Error::Corrupt("an attribute's value has no prolog"));
        }
        self.boxed_types.clear();
        let fixed = parameters
            .iter()
            .map(|kind| self.value(kind, 0))
            .collect::<Result<_>>()?;
        let named = (0..self.cursor.u16()?)
            .map(|_| self.named())
            .collect::<Result<_>>()?;
        Ok(Arguments {
            fixed,
            named,
            boxed_types: std::mem::take(&mut self.boxed_types),
        })
    }

    /// Reads a named argument.
    fn named(&mut self) -> Result<(String, Value)> {
        let target = ElementType::from(self.cursor.u8()?);
        if !matches!(target, ElementType::FIELD | ElementType::PROPERTY) {
            return Err(Error::Corrupt(
                "an attribute's named argument is no field or property",
            ));
        }
        let kind = self.kind()?;
        let name = self.string()?.unwrap_or_default();
        Ok((name, self.value(&kind, 0)?))
    }

    /// Reads the type that precedes a named argument or a boxed value.
    fn kind(&mut self) -> Result<ArgumentType> {
        let is_array = self.cursor.eat(ElementType::SZARRAY.byte());
        let kind = match ElementType::from(self.cursor.u8()?) {
            ElementType::SYSTEM_TYPE => ArgumentType::Type,
            ElementType::BOXED => ArgumentType::Primitive(Primitive::Object),
            ElementType::ENUM => ArgumentType::Enum(self.string()?.unwrap_or_default()),
            code => code
                .primitive()
                .map(ArgumentType::Primitive)
                .ok_or(Error::Corrupt(
                    "an attribute's argument has an unknown type",
                ))?,
        };
        Ok(if is_array {
            ArgumentType::Array(Box::new(kind))
        } else {
            kind
        })
    }

    fn value(&mut self, kind: &ArgumentType, depth: u32) -> Result<Value> {
        if depth > MAX_DEPTH {
            return Err(Error::Limit(
                "an attribute's value nests deeper than 16 levels",
            ));
        }
        match kind {
            ArgumentType::Primitive(Primitive::String) => {
                Ok(self.string()?.map_or(Value::Null, Value::String))
            }
            ArgumentType::Primitive(Primitive::Object) => {
                let boxed = self.kind()?;
                self.boxed_types.push(boxed.clone());
                self.value(&boxed, depth + 1)
            }
            ArgumentType::Primitive(kind) => Value::read(*kind, &mut self.cursor),
            ArgumentType::Type => Ok(self.string()?.map_or(Value::Null, Value::Type)),
            ArgumentType::Enum(name) => Value::read(self.width_of(name), &mut self.cursor),
            ArgumentType::Array(element) => {
                let len = self.cursor.u32()?;
                if len == NULL_ARRAY {
                    return Ok(Value::Null);
                }
                let element = match &**element {
                    ArgumentType::Enum(name) => &ArgumentType::Primitive(self.width_of(name)),
                    other => other,
                };
                (0..len)
                    .map(|_| self.value(element, depth + 1))
                    .collect::<Result<_>>()
                    .map(Value::Array)
            }
        }
    }

    /// The type to read an enum as: its real underlying type if that is known, or else this attempt's guess.
    fn width_of(&mut self, name: &str) -> Primitive {
        if let Some(index) = self.unknown.iter().position(|unknown| unknown == name) {
            return self.guess(index);
        }
        if let Some(known) = (self.underlying)(name) {
            return known;
        }
        if self.unknown.len() == MAX_UNKNOWN_ENUMS {
            return Primitive::Int32;
        }
        self.unknown.push(name.to_owned());
        self.guess(self.unknown.len() - 1)
    }

    /// This attempt's guess for the enum at `index` of `unknown`.
    fn guess(&self, index: usize) -> Primitive {
        let base = ENUM_WIDTHS.len();
        let digit = self.attempt / base.pow(index as u32) % base;
        ENUM_WIDTHS[digit]
    }

    /// Reads a string, which may be null.
    fn string(&mut self) -> Result<Option<String>> {
        if self.cursor.eat(NULL_STRING) {
            return Ok(None);
        }
        Ok(Some(
            String::from_utf8_lossy(self.cursor.counted_bytes()?).into_owned(),
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIELD: u8 = ElementType::FIELD.byte();
    const PROPERTY: u8 = ElementType::PROPERTY.byte();

    #[test]
    fn two_unknown_enums_of_different_widths_are_told_apart() {
        let blob = [
            &[1, 0, 3, 0][..],
            &[PROPERTY, 0x55, 1, b'A', 1, b'a', 7],
            &[PROPERTY, 0x55, 1, b'B', 1, b'b', 0, 0, 0, 0, 0, 1, 0, 0],
            &[FIELD, 0x0E, 1, b'c', 2, b'o', b'k'],
        ]
        .concat();
        let values: Vec<_> = decode(&blob, &[], &|_| None)
            .unwrap()
            .named
            .into_iter()
            .map(|(_, value)| value)
            .collect();
        assert_eq!(
            values,
            [
                Value::Integer(7),
                Value::Integer(1 << 40),
                Value::String("ok".into())
            ]
        );
    }

    #[test]
    fn boxed_arrays_have_a_limit_on_nesting() {
        let blob = [vec![1, 0], [0x1D, 0x51, 1, 0, 0, 0].repeat(1000)].concat();
        let result = decode(
            &blob,
            &[ArgumentType::Primitive(Primitive::Object)],
            &|_| None,
        );
        assert!(matches!(result, Err(Error::Limit(_))));
    }
}
