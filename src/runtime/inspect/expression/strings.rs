//! The common methods of strings and simple values, worked out here. Text is compared ordinally.

use std::rc::Rc;

use anyhow::{Context, Result};

use super::evaluator::Evaluator;
use super::operand::{Operand, throw};
use crate::metadata::ecma::Primitive;
use crate::runtime::values::{Scalar, Type};

/// A string's or a character's units.
fn units(value: &Operand) -> Result<Option<Rc<[u16]>>> {
    match value {
        Operand::Scalar(Scalar::Integer(Primitive::Char, unit)) => {
            Ok(Some(Rc::new([*unit as u16])))
        }
        other => other.text(),
    }
}

fn is_space(unit: &u16) -> bool {
    char::from_u32((*unit).into()).is_some_and(char::is_whitespace)
}

fn position(text: &[u16], part: &[u16]) -> Option<usize> {
    (0..=text.len()).find(|&start| text[start..].starts_with(part))
}

/// .NET maps one unit to one, so `ß` stays as it is.
fn recase(text: &[u16], to_upper: bool) -> Operand {
    let one = |&unit: &u16| {
        let Some(character) = char::from_u32(unit.into()) else {
            return unit;
        };
        let mapped: String = if to_upper {
            character.to_uppercase().collect()
        } else {
            character.to_lowercase().collect()
        };
        if let [single] = mapped.encode_utf16().collect::<Vec<_>>()[..] {
            single
        } else {
            unit
        }
    };
    Operand::Text(text.iter().map(one).collect())
}

fn of_string(text: &[u16], name: &str, arguments: &[Operand]) -> Result<Option<Operand>> {
    let slice = |start: usize, end: usize| Operand::Text(text[start..end.max(start)].into());
    let (first, last) = (
        text.iter().take_while(|unit| is_space(unit)).count(),
        text.len() - text.iter().rev().take_while(|unit| is_space(unit)).count(),
    );
    let parts = arguments
        .iter()
        .map(units)
        .collect::<Result<Option<Vec<_>>>>()?;
    Ok(Some(match (name, parts.as_deref()) {
        ("ToString", Some([])) => slice(0, text.len()),
        ("Trim", Some([])) => slice(first, last),
        ("TrimStart", Some([])) => slice(first, text.len()),
        ("TrimEnd", Some([])) => slice(0, last),
        ("ToUpper" | "ToUpperInvariant", Some([])) => recase(text, true),
        ("ToLower" | "ToLowerInvariant", Some([])) => recase(text, false),
        ("Equals", Some([other])) => (**other == *text).into(),
        ("Contains", Some([part])) => position(text, part).is_some().into(),
        ("StartsWith", Some([part])) => text.starts_with(part).into(),
        ("EndsWith", Some([part])) => text.ends_with(part).into(),
        ("IndexOf", Some([part])) => position(text, part).map_or(Operand::int(-1), Operand::int),
        ("LastIndexOf", Some([part])) => (0..=text.len())
            .rfind(|&start| text[start..].starts_with(part))
            .map_or(Operand::int(-1), Operand::int),
        ("Replace", Some([old, new])) if !old.is_empty() => {
            let (mut replaced, mut rest) = (Vec::new(), text);
            while let Some(at) = position(rest, old) {
                replaced.extend([&rest[..at], new].concat());
                rest = &rest[at + old.len()..];
            }
            Operand::Text([&replaced, rest].concat().into())
        }
        ("Substring", _) if (1..=2).contains(&arguments.len()) => {
            let (start, len) = (arguments[0].as_integer()?, text.len() as i128);
            match arguments.get(1).map_or(Ok(len), |count| {
                count.as_integer().map(|count| start + count)
            })? {
                end if 0 <= start && start <= end && end <= len => {
                    slice(start as usize, end as usize)
                }
                _ => {
                    return throw(
                        "ArgumentOutOfRangeException",
                        "Index and length must refer to a location within the string.",
                    );
                }
            }
        }
        _ => return Ok(None),
    }))
}

impl Evaluator<'_, '_> {
    pub(super) fn known_method(
        &mut self,
        receiver: &Operand,
        name: &str,
        arguments: &[Operand],
    ) -> Result<Option<Operand>> {
        if let Some(text) = receiver.text()?
            && let Some(result) = of_string(&text, name, arguments)?
        {
            return Ok(Some(result));
        }
        let is_simple = matches!(
            receiver,
            Operand::Scalar(_) | Operand::Enum(..) | Operand::TypeOf(_)
        );
        Ok(match (receiver, name, arguments) {
            (_, "GetType", []) => receiver.ty(&self.target)?.map(Operand::TypeOf),
            (_, "ToString", []) if is_simple => Some(Operand::Text(self.text_of(receiver)?.into())),
            (Operand::Enum(_, bits), "HasFlag", [Operand::Enum(_, flag)]) => {
                Some((bits & flag == *flag).into())
            }
            (Operand::Null, "GetValueOrDefault", [other]) => Some(other.clone()),
            (_, "GetValueOrDefault", [] | [_]) if is_simple => Some(receiver.clone()),
            _ => None,
        })
    }

    /// The runtime will not run a string's constructors for a debugger.
    pub(super) fn new_string(&mut self, arguments: &[Operand]) -> Result<Operand> {
        let text = match arguments {
            [character, count] => units(character)?
                .zip(u16::try_from(count.as_integer()?).ok())
                .map(|(units, count)| units.repeat(count.into())),
            [characters] => self
                .items(characters)?
                .map(|items| {
                    items
                        .map(|item| Ok(item?.as_integer()? as u16))
                        .collect::<Result<_>>()
                })
                .transpose()?,
            _ => None,
        };
        Ok(Operand::Text(
            text.context("a string is made of a char and a count up to 65,535, or of a char[]")?
                .into(),
        ))
    }

    pub(super) fn known_static(
        &mut self,
        ty: &Type,
        name: &str,
        arguments: &[Operand],
    ) -> Result<Option<Operand>> {
        Ok(match (ty.generic_name.as_str(), name, arguments) {
            ("System.String", "IsNullOrEmpty", [text]) => {
                Some(text.text()?.is_none_or(|units| units.is_empty()).into())
            }
            ("System.String", "IsNullOrWhiteSpace", [text]) => Some(
                text.text()?
                    .is_none_or(|units| units.iter().all(is_space))
                    .into(),
            ),
            ("System.String", "Join", [separator, items]) if items.text()?.is_none() => {
                match (units(separator)?, self.items(items)?) {
                    (Some(separator), Some(items)) => {
                        let texts = items
                            .map(|item| self.text_of(&item?))
                            .collect::<Result<Vec<_>>>()?;
                        Some(Operand::Text(texts.join(&*separator).into()))
                    }
                    _ => None,
                }
            }
            _ => None,
        })
    }
}
