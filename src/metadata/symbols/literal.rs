//! Constants, as C# writes them.

use std::fmt::{Display, LowerExp};

use super::Assembly;
use crate::metadata::Result;
use crate::metadata::ecma::rows::{Constant, Field, TypeDef};
use crate::metadata::ecma::{Id, Token, Value};

/// Writes a constant as a C# expression.
pub fn write(value: &Value) -> String {
    match value {
        Value::Null => "null".to_owned(),
        Value::Bool(value) => value.to_string(),
        Value::Char(unit) => match char::from_u32((*unit).into()) {
            Some(character) => quote(&character.to_string(), '\''),
            None => format!("'\\u{unit:04X}'"),
        },
        Value::Integer(number) => number.to_string(),
        Value::Single(number) => float(*number, "float"),
        Value::Double(number) => float(*number, "double"),
        Value::String(text) => quote(text, '"'),
        Value::Type(name) => format!("typeof({name})"),
        Value::Array(items) => format!(
            "[{}]",
            items.iter().map(write).collect::<Vec<_>>().join(", ")
        ),
    }
}

/// Puts text between two quotation marks, with the escapes of C#.
pub fn quote(text: &str, mark: char) -> String {
    quote_units(&text.encode_utf16().collect::<Vec<_>>(), mark)
}

/// The same for UTF-16, in which half of a surrogate pair may stand alone.
pub fn quote_units(units: &[u16], mark: char) -> String {
    let mut quoted = String::from(mark);
    for decoded in char::decode_utf16(units.iter().copied()) {
        let character = match decoded {
            Ok(character) => character,
            Err(half) => {
                quoted.push_str(&format!("\\u{:04X}", half.unpaired_surrogate()));
                continue;
            }
        };
        match character {
            '\n' => quoted.push_str("\\n"),
            '\r' => quoted.push_str("\\r"),
            '\t' => quoted.push_str("\\t"),
            _ if character == mark || character == '\\' => quoted.extend(['\\', character]),
            _ if character.is_control() => {
                quoted.push_str(&format!("\\u{:04X}", u32::from(character)))
            }
            _ => quoted.push(character),
        }
    }
    quoted.push(mark);
    quoted
}

/// A `decimal`, from its 96-bit integer and the number of its digits that follow the point.
pub fn decimal(negative: bool, mantissa: u128, scale: u8) -> String {
    let scale = usize::from(scale);
    let digits = format!("{mantissa:0width$}", width = scale + 1);
    let (whole, fraction) = digits.split_at(digits.len() - scale);
    let sign = if negative { "-" } else { "" };
    if scale == 0 {
        format!("{sign}{whole}")
    } else {
        format!("{sign}{whole}.{fraction}")
    }
}

/// Writes a `float` or a `double`, whichever `keyword` names. A very large or small number gets an exponent.
fn float<F: Copy + Display + LowerExp + Into<f64>>(number: F, keyword: &str) -> String {
    match number.into() {
        f64::INFINITY => format!("{keyword}.PositiveInfinity"),
        f64::NEG_INFINITY => format!("{keyword}.NegativeInfinity"),
        wide if wide.is_nan() => format!("{keyword}.NaN"),
        wide if wide == 0.0 || (1e-5..1e15).contains(&wide.abs()) => number.to_string(),
        _ => format!("{number:e}"),
    }
}

impl Assembly {
    /// The value of a `const` field, or a parameter's default.
    pub fn constant(&self, owner: Token) -> Result<Option<Value>> {
        let rows = self.tables.rows_of::<Constant>(owner)?;
        let Some((_, row)) = rows.first() else {
            return Ok(None);
        };
        Value::from_constant(row.element_type, self.tables.blob(row.value)?).map(Some)
    }

    /// The member of an enum that has this value, or for `[Flags]` the members that add up to it.
    pub fn enum_members(&self, id: Id<TypeDef>, value: i128) -> Result<Option<Vec<String>>> {
        let mut members = Vec::new();
        for field in self.tables.list::<Field, _>(id)? {
            if let Some(Value::Integer(bits)) = self.constant(field.token())? {
                let name = self
                    .tables
                    .string(self.tables.get(field)?.name)?
                    .into_owned();
                if bits == value {
                    return Ok(Some(vec![name]));
                }
                members.push(EnumMember { name, bits });
            }
        }
        let is_flags = self
            .find_attribute(id.token(), "System", "FlagsAttribute")?
            .is_some();
        if !is_flags || value == 0 {
            return Ok(None);
        }
        Ok(flags_in(value, members))
    }
}

struct EnumMember {
    name: String,
    bits: i128,
}

/// The names of the members whose bits make up `value` exactly, the smallest first. Larger members are preferred.
fn flags_in(value: i128, mut members: Vec<EnumMember>) -> Option<Vec<String>> {
    members.sort_by_key(|member| std::cmp::Reverse(member.bits.cast_unsigned()));
    let mut unnamed_bits = value;
    let mut names = Vec::new();
    for EnumMember { name, bits } in members {
        if bits != 0 && unnamed_bits & bits == bits {
            unnamed_bits &= !bits;
            names.push(name);
        }
    }
    names.reverse();
    (unnamed_bits == 0).then_some(names)
}
