//! The framework's methods that are worked out here, so that calling them runs no code in the target.

use anyhow::{Context, Result, bail};

use super::evaluator::Evaluator;
use super::operand::{Argument, Operand};
use super::strings::{is_white_space, string_method, units_of};
use crate::metadata::ecma::Primitive;
use crate::runtime::values::Type;

impl Evaluator<'_> {
    /// The result of `receiver.name(arguments)`. Gives `None` for a method that is not worked out here.
    pub(super) fn known_method(
        &mut self,
        receiver: &Operand,
        name: &str,
        arguments: &[Operand],
    ) -> Result<Option<Operand>> {
        if let Some(text) = receiver.text()?
            && let Some(result) = string_method(&text, name, arguments)?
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
            (Operand::Null(_), "GetValueOrDefault", [fallback]) => Some(fallback.clone()),
            (_, "GetValueOrDefault", [] | [_]) if is_simple => Some(receiver.clone()),
            _ => None,
        })
    }

    /// The result of `Type.name(arguments)`. Gives `None` for a method that is not worked out here.
    pub(super) fn known_static_method(
        &mut self,
        ty: &Type,
        name: &str,
        arguments: &[Operand],
    ) -> Result<Option<Operand>> {
        if ty.primitive != Some(Primitive::String) {
            return Ok(None);
        }
        Ok(match (name, arguments) {
            ("IsNullOrEmpty", [text]) => Some(text.text()?.unwrap_or_default().is_empty().into()),
            ("IsNullOrWhiteSpace", [text]) => {
                let units = text.text()?.unwrap_or_default();
                Some(units.iter().all(is_white_space).into())
            }
            ("Join", [separator, items]) if items.text()?.is_none() => {
                self.join(separator, items)?
            }
            _ => None,
        })
    }

    /// The result of `string.Join`. Gives `None` unless the items are an array or a known collection.
    fn join(&mut self, separator: &Operand, collection: &Operand) -> Result<Option<Operand>> {
        let Some(separator) = units_of(separator)? else {
            return Ok(None);
        };
        let Some(items) = collection.items()? else {
            return Ok(None);
        };
        let mut texts = Vec::new();
        for item in items {
            texts.push(self.text_of(&item?)?);
        }
        Ok(Some(Operand::Text(texts.join(&*separator).into())))
    }
}

/// The value of `new string(arguments)`. The runtime will not run a string's constructors for a debugger.
pub fn new_string(arguments: &[Argument]) -> Result<Operand> {
    const USAGE: &str = "a string is made of a char and a count up to 65,535, or of a char[]";
    let mut units = Vec::new();
    match arguments {
        [character, count] => {
            let character = units_of(&character.value)?;
            let count = u16::try_from(count.value.as_integer()?).ok();
            units = character
                .context(USAGE)?
                .repeat(count.context(USAGE)?.into());
        }
        [characters] => {
            for character in characters.value.items()?.context(USAGE)? {
                units.push(character?.as_integer()? as u16);
            }
        }
        _ => bail!(USAGE),
    }
    Ok(Operand::Text(units.into()))
}
