//! Turns values into text, for interpolated strings, log messages and `DebuggerDisplay`.

use anyhow::{Context, Result};

use super::bound::{Bound, Role};
use super::calls::Invocation;
use super::culture;
use super::evaluator::Evaluator;
use super::known_properties::full_name;
use super::operand::Operand;
use super::scope::{Parameter, Scope};
use super::syntax::{Hole, NO_QUOTES, Piece, parse_template};
use super::types::StaticType;
use crate::metadata::ecma::Primitive;
use crate::runtime::values::{DisplayTemplate, Line, Scalar, Value};
use crate::support::text::shorten;

const FORMATTABLE: &str = "System.IFormattable";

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
    /// The text that `ToString` gives. It is empty for null.
    pub(super) fn text_of(&mut self, value: &Operand) -> Result<Vec<u16>> {
        let value = value.clone().unboxed()?;
        if let Some(text) = self.known_text(&value)? {
            return Ok(text);
        }
        if let Operand::Pair(pair) = &value {
            let (key, value) = (self.text_of(&pair.0)?, self.text_of(&pair.1)?);
            return Ok([units("["), key, units(", "), value, units("]")].concat());
        }
        let receiver = Bound::value(self.primitive(Primitive::Object)?, value);
        self.call_for_text(receiver, Vec::new())
    }

    /// The text that `ToString` gives, where that needs no code.
    pub(super) fn known_text(&self, value: &Operand) -> Result<Option<Vec<u16>>> {
        if let Some(text) = value.text()? {
            return Ok(Some(text.to_vec()));
        }
        let text = match value {
            Operand::Null => String::new(),
            Operand::Scalar(Scalar::Bool(true)) => "True".to_owned(),
            Operand::Scalar(Scalar::Bool(false)) => "False".to_owned(),
            Operand::Scalar(Scalar::Integer(Primitive::Char, unit)) => {
                return Ok(Some(vec![*unit as u16]));
            }
            Operand::Scalar(scalar) => {
                let text = scalar.literal();
                // Every culture writes bare digits alike. They differ in signs, separators and infinities.
                let is_bare = text.bytes().all(|byte| byte.is_ascii_digit());
                if !is_bare && (text.ends_with("Infinity") || !culture::is_plain(&self.target)) {
                    return Ok(None);
                }
                text
            }
            Operand::Enum(ty, number) => match ty.enum_text(*number, ", ") {
                text if text.starts_with('-') && !culture::is_plain(&self.target) => {
                    return Ok(None);
                }
                text => text,
            },
            Operand::TypeOf(ty) => return Ok(full_name(ty).as_deref().map(units)),
            _ => return Ok(None),
        };
        Ok(Some(units(&text)))
    }

    fn call_for_text(&mut self, receiver: Bound, arguments: Vec<Bound>) -> Result<Vec<u16>> {
        let call = self.call_on(receiver, Invocation::new("ToString", arguments))?;
        Ok(self.run(&call)?.text()?.unwrap_or_default().to_vec())
    }

    /// Binds an interpolated string.
    pub(super) fn interpolation(&mut self, pieces: &[Piece]) -> Result<Bound> {
        let parts = self.bind_pieces(pieces, Purpose::Interpolation)?;
        Ok(Bound {
            role: Role::Interpolated,
            ..parts
        })
    }

    /// The text for a hole of a log point's line.
    pub fn log_hole(&mut self, hole: &Hole) -> Result<String> {
        self.fill(&[Piece::Hole(hole.clone())], Purpose::LogMessage)
    }

    /// The same, for a hole whose value has been found by other means.
    pub fn log_value(&mut self, value: &Operand, hole: &Hole) -> Result<String> {
        let value = value.clone().unboxed()?;
        let mut text = self.format(&value, hole.format.as_deref(), Purpose::LogMessage)?;
        if let Some(width) = &hole.alignment {
            text = align(text, self.evaluate(width)?.as_integer()?);
        }
        Ok(String::from_utf16_lossy(&text))
    }

    /// A result's line. It follows the object's `DebuggerDisplay` even where that takes running code.
    pub fn describe(&mut self, value: &Operand) -> Line {
        let mut line = value.line();
        // The value is right without its template too, so a template that fails is passed over.
        if let Operand::Remote(object) = value
            && let Ok(text) = self.debugger_display(object)
        {
            line.value = text;
        }
        line
    }

    /// Evaluates an object's `DebuggerDisplay`. Fails if it has none.
    pub fn debugger_display(&mut self, object: &Value) -> Result<String> {
        let template =
            DisplayTemplate::of(&object.ty()?).context("the type has no DebuggerDisplay")?;
        let pieces = parse_template(&template.text.replace("\\{", "{{").replace("\\}", "}}"))?;

        // The names in the template are the object's members, which the frame's variables must not hide.
        let subject = StaticType::from(template.owner.clone());
        let this = Parameter::new("this", Some(subject.clone()));
        let scope = Scope {
            parameters: vec![this.clone()],
            subject: Some(subject),
        };
        let fill = |evaluator: &mut Self| evaluator.fill(&pieces, Purpose::DebuggerDisplay);
        let text = this.with_value(Operand::Remote(object.clone()), || {
            self.in_scope(scope, fill)
        })?;
        Ok(shorten(&text, SHOWN_TEMPLATE))
    }

    /// The text of the pieces, with the value of each hole in its place.
    fn fill(&mut self, pieces: &[Piece], purpose: Purpose) -> Result<String> {
        if let [Piece::Text(text)] = pieces {
            return Ok(String::from_utf16_lossy(text));
        }
        let bound = self.bind_pieces(pieces, purpose)?;
        Ok(String::from_utf16_lossy(
            &self.run(&bound)?.text()?.unwrap_or_default(),
        ))
    }

    fn bind_pieces(&mut self, pieces: &[Piece], purpose: Purpose) -> Result<Bound> {
        let string = self.primitive(Primitive::String)?;
        let mut parts = Vec::new();
        for piece in pieces {
            parts.push(match piece {
                Piece::Text(text) => {
                    Bound::value(string.clone(), Operand::Text(text.as_slice().into()))
                }
                Piece::Hole(hole) => self.bind_hole(hole, purpose, &string)?,
            });
        }
        Ok(Bound::new(string, parts, |_, values| {
            let mut joined = Vec::new();
            for value in values {
                joined.extend_from_slice(&value.text()?.unwrap_or_default());
            }
            Ok(Operand::Text(joined.into()))
        }))
    }

    fn bind_hole(&mut self, hole: &Hole, purpose: Purpose, string: &StaticType) -> Result<Bound> {
        let mut operands = vec![self.bind(&hole.value)?];
        if let Some(width) = &hole.alignment {
            operands.push(self.bind(width)?);
        }
        let format = hole.format.clone();
        Ok(Bound::new(
            string.clone(),
            operands,
            move |evaluator, values| {
                let mut text =
                    evaluator.format(&values[0].clone().unboxed()?, format.as_deref(), purpose)?;
                if let Some(width) = values.get(1) {
                    text = align(text, width.as_integer()?);
                }
                Ok(Operand::Text(text.into()))
            },
        ))
    }

    /// The text of the value in a hole.
    fn format(
        &mut self,
        value: &Operand,
        format: Option<&str>,
        purpose: Purpose,
    ) -> Result<Vec<u16>> {
        let is_text = value.text_len()?.is_some();
        match (purpose, format) {
            (Purpose::Interpolation, _) => self.formatted(value, format),
            (_, Some(format)) if format != NO_QUOTES && !value.is_null() => {
                self.formatted(value, Some(format))
            }
            (Purpose::LogMessage, _) if is_text => self.text_of(value),
            (Purpose::DebuggerDisplay, Some(_))
                if !matches!(value, Operand::Scalar(_)) || self.may_run_code() =>
            {
                self.text_of(value)
            }
            _ => Ok(units(&value.display(SHOWN_TEXT))),
        }
    }

    /// What an interpolated string makes of a value. It asks an `IFormattable` through that interface, and
    /// ignores the format for anything else.
    fn formatted(&mut self, value: &Operand, format: Option<&str>) -> Result<Vec<u16>> {
        let format = format.filter(|format| *format != NO_QUOTES);
        let ty = value.run_time_type(&self.target)?.map(StaticType::from);
        // The framework's own types give the same text for no format as `ToString()` does.
        let ty = ty.filter(|ty| {
            format.is_some() || (ty.erased.is_user_defined() && ty.underlying().is_none())
        });
        let Some(interface) = ty.and_then(|ty| ty.supertypes_named(FORMATTABLE).pop()) else {
            return self.text_of(value);
        };
        let format = Bound::value(
            self.primitive(Primitive::String)?,
            format.map_or(Operand::Null, Operand::from),
        );
        let provider = Bound::value(
            StaticType::core(&self.target, "System.IFormatProvider", &[])?,
            Operand::Null,
        );
        self.call_for_text(
            Bound::value(interface, value.clone()),
            vec![format, provider],
        )
    }
}

fn units(text: &str) -> Vec<u16> {
    text.encode_utf16().collect()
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
