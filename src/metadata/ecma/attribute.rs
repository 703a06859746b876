//! Custom attribute blobs (II.23.3).
//!
//! A blob does not say how wide an enum is. The caller is asked; where it does not know, because the
//! enum's assembly is not at hand, the widths are tried until the blob reads exactly to its end.

use super::{Primitive, Value};
use crate::metadata::cursor::Cursor;
use crate::metadata::{Error, Result};

const MAX_DEPTH: u32 = 16;
/// The likeliest first.
const ENUM_WIDTHS: [Primitive; 4] = [
    Primitive::Int32,
    Primitive::Int64,
    Primitive::Byte,
    Primitive::Int16,
];
/// Every combination for four unknown enums; any further ones are taken to be `int`.
const MAX_TRIES: usize = 256;

const FIELD: u8 = 0x53;
const PROPERTY: u8 = 0x54;

/// A type that an attribute's argument can have.
#[derive(Clone)]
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
    };
    loop {
        let result = decoder.arguments(parameters);
        if decoder.unknown.is_empty() || (result.is_ok() && decoder.cursor.is_empty()) {
            return result;
        }
        decoder.attempt += 1;
        let combinations = ENUM_WIDTHS
            .len()
            .saturating_pow(decoder.unknown.len() as u32);
        if decoder.attempt >= combinations.min(MAX_TRIES) {
            return Err(Error::Corrupt(
                "an attribute does not decode with any width of its enums",
            ));
        }
        decoder.cursor = Cursor::new(blob, WHAT);
    }
}

const WHAT: &str = "an attribute's value";

struct Decoder<'a> {
    cursor: Cursor<'a>,
    underlying: &'a dyn Fn(&str) -> Option<Primitive>,
    /// The enums whose widths are being tried: each is one base-4 digit of `attempt`.
    unknown: Vec<String>,
    attempt: usize,
}

impl Decoder<'_> {
    fn arguments(&mut self, parameters: &[ArgumentType]) -> Result<Arguments> {
        if self.cursor.u16()? != 1 {
            return Err(Error::Corrupt("an attribute's value has no prolog"));
        }
        let fixed = parameters
            .iter()
            .map(|kind| self.value(kind, 0))
            .collect::<Result<_>>()?;
        let named = (0..self.cursor.u16()?)
            .map(|_| self.named())
            .collect::<Result<_>>()?;
        Ok(Arguments { fixed, named })
    }

    fn named(&mut self) -> Result<(String, Value)> {
        if !matches!(self.cursor.u8()?, FIELD | PROPERTY) {
            return Err(Error::Corrupt(
                "an attribute's named argument is no field or property",
            ));
        }
        let kind = self.kind()?;
        Ok((self.string()?.unwrap_or_default(), self.value(&kind, 0)?))
    }

    fn kind(&mut self) -> Result<ArgumentType> {
        let is_array = self.cursor.eat(0x1D);
        let kind = match self.cursor.u8()? {
            0x50 => ArgumentType::Type,
            0x51 => ArgumentType::Primitive(Primitive::Object),
            0x55 => ArgumentType::Enum(self.string()?.unwrap_or_default()),
            code => Primitive::from_element_type(code)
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
                self.value(&boxed, depth + 1)
            }
            ArgumentType::Primitive(kind) => Value::read(*kind, &mut self.cursor),
            ArgumentType::Type => Ok(self.string()?.map_or(Value::Null, Value::Type)),
            ArgumentType::Enum(name) => Value::read(self.width_of(name), &mut self.cursor),
            ArgumentType::Array(element) => {
                let len = self.cursor.u32()?;
                if len == u32::MAX {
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

    fn width_of(&mut self, name: &str) -> Primitive {
        let digit = match self.unknown.iter().position(|unknown| unknown == name) {
            Some(digit) => digit,
            None => match (self.underlying)(name) {
                Some(known) => return known,
                None if self.unknown.len() == MAX_TRIES.ilog(4) as usize => return ENUM_WIDTHS[0],
                None => {
                    self.unknown.push(name.to_owned());
                    self.unknown.len() - 1
                }
            },
        };
        ENUM_WIDTHS[self.attempt >> (2 * digit) & 3]
    }

    fn string(&mut self) -> Result<Option<String>> {
        if self.cursor.eat(0xFF) {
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
