//! Turns values into text, for interpolated strings, log messages and `DebuggerDisplay`.

use anyhow::{Context, Result};

use super::evaluator::Evaluator;
use super::operand::Operand;
use super::syntax::{Hole, NO_QUOTES, Piece, parse_template};
use crate::metadata::ecma::Primitive;
use crate::runtime::problem::Message;
use crate::runtime::values::{DeclaredType, DisplayTemplate, Line, Scalar};
use crate::support::text::shorten;

/// Where a string in a hole is cut, if it is shown as among the variables.
const SHOWN_TEXT: usize = 500;
/// Where the line that a `DebuggerDisplay` gives is cut.
const SHOWN_TEMPLATE: usize = 2000;
/// The widest that an alignment makes a hole.
const MAX_WIDTH: u128 = 10_000;

/// What a text with holes is for, which decides how the value in a hole is shown.
#[derive(Clone, Copy)]
enum Purpose {
    /// Every value is shown by its `ToString`.
    Interpolation,
    /// An object is shown as it is among the variables, so that a log point runs no `ToString`.
    LogMessage,
    /// A value is shown as it is among the variables, unless the hole asks for no quotes.
    DebuggerDisplay,
}

impl Evaluator<'_> {
    /// The text that `ToString` gives in the invariant culture. It is empty for null.
    pub(super) fn text_of(&mut self, value: &Operand) -> Result<Vec<u16>> {
        if let Some(units) = value.text()? {
            return Ok(units.to_vec());
        }
        let text = match value {
            Operand::Null(_) => String::new(),
            Operand::Scalar(Scalar::Bool(true)) => "True".to_owned(),
            Operand::Scalar(Scalar::Bool(false)) => "False".to_owned(),
            Operand::Scalar(Scalar::Integer(Primitive::Char, unit)) => {
                return Ok(vec![*unit as u16]);
            }
            Operand::Scalar(scalar) => scalar.literal(),
            Operand::Enum(ty, number) => ty.enum_text(*number, ", "),
            Operand::TypeOf(_) => {
                let name = self.member(value, "FullName")?;
                return self.text_of(&name);
            }
            Operand::Remote(_) => {
                let text = self.invoke(value, "ToString", &[])?.text()?;
                return Ok(text.unwrap_or_default().to_vec());
            }
            other => other.display(SHOWN_TEXT),
        };
        Ok(text.encode_utf16().collect())
    }

    /// The value of an interpolated string.
    pub(super) fn interpolate(&mut self, pieces: &[Piece]) -> Result<Operand> {
        let units = self.fill(pieces, Purpose::Interpolation)?;
        Ok(Operand::Text(units.into()))
    }

    /// A log point's line. A hole that cannot be evaluated says why, in angle brackets.
    pub fn log_line(&mut self, pieces: &[Piece]) -> Message {
        let mut line = Message::default();
        for piece in pieces {
            match self.fill(std::slice::from_ref(piece), Purpose::LogMessage) {
                Ok(units) => line.push(String::from_utf16_lossy(&units)),
                Err(cause) => line.push(Message::from("<").and(&cause).and(">")),
            }
        }
        line
    }

    /// A result's line. It follows the object's `DebuggerDisplay` even where that takes running code.
    pub fn describe(&mut self, value: &Operand) -> Line {
        let mut line = value.line();
        if let Some(text) = self.debugger_display(value) {
            line.value = shorten(&text, SHOWN_TEMPLATE);
        }
        line
    }

    /// Evaluates an object's `DebuggerDisplay`. Gives `None` if it has none, or if that fails.
    fn debugger_display(&mut self, value: &Operand) -> Option<String> {
        let Operand::Remote(object) = value else {
            return None;
        };
        let template = DisplayTemplate::of(&object.ty().ok()?)?;
        let pieces =
            parse_template(&template.text.replace("\\{", "{{").replace("\\}", "}}")).ok()?;

        // The names in the template are the object's members, which the frame's variables must not hide.
        let this = value.clone().declared_as(DeclaredType::of(&template.owner));
        let variables = std::mem::take(&mut self.variables);
        let units = self.with_bound([("this".to_owned(), this)], |evaluator| {
            evaluator.fill(&pieces, Purpose::DebuggerDisplay)
        });
        self.variables = variables;
        Some(String::from_utf16_lossy(&units.ok()?))
    }

    /// Joins the pieces, with the value of each hole in its place.
    fn fill(&mut self, pieces: &[Piece], purpose: Purpose) -> Result<Vec<u16>> {
        let mut text = Vec::new();
        for piece in pieces {
            match piece {
                Piece::Text(units) => text.extend(units),
                Piece::Hole(hole) => text.extend(self.fill_hole(hole, purpose)?),
            }
        }
        Ok(text)
    }

    fn fill_hole(&mut self, hole: &Hole, purpose: Purpose) -> Result<Vec<u16>> {
        let value = self.evaluate(&hole.value)?;
        let units = self.format(&value, hole.format.as_deref(), purpose)?;
        match &hole.alignment {
            Some(width) => Ok(align(units, self.evaluate(width)?.as_integer()?)),
            None => Ok(units),
        }
    }

    /// The text of the value in a hole. Null and strings ignore a format, as they do in C#.
    fn format(
        &mut self,
        value: &Operand,
        format: Option<&str>,
        purpose: Purpose,
    ) -> Result<Vec<u16>> {
        if let Some(format) = format
            && format != NO_QUOTES
            && !value.is_null()
            && value.text()?.is_none()
        {
            let text = self.invoke(value, "ToString", &[format.into()])?.text()?;
            return Ok(text.context("ToString gave no string")?.to_vec());
        }
        let uses_to_string = match purpose {
            Purpose::Interpolation => true,
            Purpose::LogMessage => value.text()?.is_some(),
            Purpose::DebuggerDisplay => format.is_some(),
        };
        if uses_to_string {
            self.text_of(value)
        } else {
            Ok(value.display(SHOWN_TEXT).encode_utf16().collect())
        }
    }
}

/// Pads a text with spaces: on the left for a positive width, and on the right for a negative one.
fn align(units: Vec<u16>, width: i128) -> Vec<u16> {
    let full_width = width.unsigned_abs().min(MAX_WIDTH) as usize;
    let padding = vec![u16::from(b' '); full_width.saturating_sub(units.len())];
    if width < 0 {
        [units, padding].concat()
    } else {
        [padding, units].concat()
    }
}
