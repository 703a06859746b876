//! Values as text: interpolated strings, log messages and `DebuggerDisplay`.

use anyhow::{Context, Result};

use super::evaluator::Evaluator;
use super::operand::Operand;
use super::syntax::{Piece, parse_template};
use crate::metadata::ecma::Primitive;
use crate::runtime::values::{Line, Scalar, template_of};
use crate::support::text::shorten;

const SHOWN: usize = 500;
const MAX_WIDTH: u128 = 10_000;

impl Evaluator<'_, '_> {
    /// What `ToString` gives in the invariant culture.
    pub(super) fn text_of(&mut self, value: &Operand) -> Result<Vec<u16>> {
        let text = match value {
            Operand::Null => String::new(),
            Operand::Scalar(Scalar::Bool(value)) => {
                if *value { "True" } else { "False" }.to_owned()
            }
            Operand::Scalar(Scalar::Integer(Primitive::Char, unit)) => {
                return Ok(vec![*unit as u16]);
            }
            Operand::Scalar(scalar) => scalar.literal(),
            Operand::Enum(ty, number) => ty.enum_text(*number, ", "),
            Operand::TypeOf(_) => {
                return self
                    .member(value, "FullName")
                    .and_then(|name| self.text_of(&name));
            }
            Operand::Remote(_) | Operand::Text(_) => {
                let text = if value.text()?.is_some() {
                    value.clone()
                } else {
                    self.invoke(value, "ToString", &[])?
                };
                return Ok(text.text()?.unwrap_or_default().to_vec());
            }
            other => other.display(SHOWN),
        };
        Ok(text.encode_utf16().collect())
    }

    pub(super) fn interpolate(&mut self, pieces: &[Piece]) -> Result<Vec<u16>> {
        self.fill(pieces, |evaluator, value, _| evaluator.text_of(value))
    }

    /// Objects show as they do among the variables, so that a log point runs no `ToString`.
    pub fn log_line(&mut self, pieces: &[Piece]) -> String {
        let show = |evaluator: &mut Self, value: &Operand, _| {
            if value.text()?.is_some() {
                evaluator.text_of(value)
            } else {
                Ok(shown(value))
            }
        };
        let one = |piece| {
            self.fill(std::slice::from_ref(piece), show).map_or_else(
                |cause| format!("<{cause:#}>"),
                |units| String::from_utf16_lossy(&units),
            )
        };
        pieces.iter().map(one).collect()
    }

    /// A result's line, by its `DebuggerDisplay` even where that takes code.
    pub fn describe(&mut self, value: &Operand) -> Line {
        let mut line = value.line();
        let template = if let Operand::Remote(object) = value {
            object.ty().ok().and_then(|ty| template_of(&ty))
        } else {
            None
        };
        if let Some(Ok(pieces)) = template
            .map(|template| parse_template(&template.replace("\\{", "{{").replace("\\}", "}}")))
        {
            let show = |evaluator: &mut Self, part: &Operand, is_bare| {
                if is_bare {
                    evaluator.text_of(part)
                } else {
                    Ok(shown(part))
                }
            };
            let variables = std::mem::take(&mut self.variables);
            if let Ok(units) = self.with([("this".to_owned(), value.clone())], |evaluator| {
                evaluator.fill(&pieces, show)
            }) {
                line.value = shorten(&String::from_utf16_lossy(&units), 4 * SHOWN);
            }
            self.variables = variables;
        }
        line
    }

    /// `show` is told whether the hole asks for no quotes.
    fn fill(
        &mut self,
        pieces: &[Piece],
        show: impl Fn(&mut Self, &Operand, bool) -> Result<Vec<u16>>,
    ) -> Result<Vec<u16>> {
        let mut text = Vec::new();
        for piece in pieces {
            let (value, alignment, format) = match piece {
                Piece::Text(units) => {
                    text.extend(units);
                    continue;
                }
                Piece::Hole {
                    value,
                    alignment,
                    format,
                } => (self.evaluate(value)?, alignment, format.as_deref()),
            };
            let units = match format {
                Some(format)
                    if format != "nq"
                        && !matches!(value, Operand::Null)
                        && value.text()?.is_none() =>
                {
                    self.invoke(&value, "ToString", &[format.into()])?
                        .text()?
                        .context("ToString gave no string")?
                        .to_vec()
                }
                _ => show(self, &value, format.is_some())?,
            };
            let width = alignment
                .as_ref()
                .map_or(Ok(0), |width| self.evaluate(width)?.as_integer())?;
            let padding = vec![
                u16::from(b' ');
                (width.unsigned_abs().min(MAX_WIDTH) as usize)
                    .saturating_sub(units.len())
            ];
            text.extend(
                if width < 0 {
                    [units, padding]
                } else {
                    [padding, units]
                }
                .concat(),
            );
        }
        Ok(text)
    }
}

fn shown(value: &Operand) -> Vec<u16> {
    value.display(SHOWN).encode_utf16().collect()
}
