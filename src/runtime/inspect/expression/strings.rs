//! The common instance methods of `string`, worked out on UTF-16 units wherever the culture cannot matter.

use std::rc::Rc;

use anyhow::{Context, Result};

use super::comparison::are_equal_texts;
use super::culture;
use super::operand::Operand;
use super::thrown::{index_out_of_range, throw};
use crate::metadata::ecma::Primitive;
use crate::runtime::values::{Scalar, Target};

/// Below this, Rust and .NET map the case of letters alike, but for `CASE_EXCEPTIONS`.
const END_OF_KNOWN_CASES: u16 = 0x0530;
/// The dotted and the dotless i, the long s and the micro sign, which .NET maps in ways of its own.
const CASE_EXCEPTIONS: [u16; 4] = [0x0130, 0x0131, 0x017F, 0x00B5];

/// The units of a string or a `char`. Gives `None` for anything else.
pub fn units_of(value: &Operand) -> Result<Option<Rc<[u16]>>> {
    match value {
        Operand::Scalar(Scalar::Integer(Primitive::Char, unit)) => {
            Ok(Some(Rc::new([*unit as u16])))
        }
        other => other.text(),
    }
}

pub fn is_white_space(unit: &u16) -> bool {
    char::from_u32((*unit).into()).is_some_and(char::is_whitespace)
}

/// The result of `this.name(arguments)`. Gives `None` for a method or an overload that is not worked out here.
/// Of a long string, only as much is read as the method needs.
pub fn string_method(
    target: &Rc<Target>,
    this: &Operand,
    name: &str,
    arguments: &[Operand],
) -> Result<Option<Operand>> {
    let len = this.text_len()?.context("it is not a string")?;
    let read = || this.text()?.context("it is not a string");
    Ok(Some(match (name, arguments) {
        ("ToString", []) => this.clone(),
        ("get_Chars", [index]) => match usize::try_from(index.as_integer()?) {
            Ok(position) if position < len => Operand::char(this.text_part(position, 1)?[0]),
            _ => return index_out_of_range(),
        },
        ("Substring", [start]) => substring(this, len, start, None)?,
        ("Substring", [start, count]) => substring(this, len, start, Some(count))?,
        ("Equals", [other]) => are_equal_texts(this, other)?.into(),
        ("Trim", []) => Operand::Text(trim_end(trim_start(&read()?)).into()),
        ("TrimStart", []) => Operand::Text(trim_start(&read()?).into()),
        ("TrimEnd", []) => Operand::Text(trim_end(&read()?).into()),
        ("ToUpper" | "ToLower" | "ToUpperInvariant" | "ToLowerInvariant", []) => {
            let text = read()?;
            // Turkish and Azeri have two letters i.
            let depends_on_culture = !name.ends_with("Invariant")
                && text.iter().any(|&unit| unit | 0x20 == u16::from(b'i'));
            if depends_on_culture && !culture::is_plain(target) {
                return Ok(None);
            }
            return Ok(change_case(&text, name.starts_with("ToUpper")));
        }
        ("Replace", [old, new]) => match (units_of(old)?, units_of(new)?) {
            (Some(old), Some(new)) if !old.is_empty() => replace(&read()?, &old, &new),
            _ => return Ok(None),
        },
        ("Contains" | "StartsWith" | "EndsWith" | "IndexOf" | "LastIndexOf", [part]) => {
            return search(target, this, len, name, part);
        }
        _ => return Ok(None),
    }))
}

/// One of the methods that look for a character or a string. For a string, all but `Contains` use the culture.
fn search(
    target: &Rc<Target>,
    this: &Operand,
    len: usize,
    name: &str,
    wanted: &Operand,
) -> Result<Option<Operand>> {
    let Some(part) = units_of(wanted)? else {
        return Ok(None);
    };
    // The character beside a prefix or a suffix may combine with it.
    let window = len.min(part.len() + 1);
    let text = match name {
        "StartsWith" => this.text_part(0, window)?,
        "EndsWith" => this.text_part(len - window, window)?,
        _ => this.text()?.unwrap_or_default(),
    };
    let start = match name {
        "StartsWith" => text.starts_with(&part).then_some(0),
        "EndsWith" => text.ends_with(&part).then(|| text.len() - part.len()),
        "LastIndexOf" => occurrences(&text, &part).next_back(),
        _ => occurrences(&text, &part).next(),
    };
    let is_ordinal = name == "Contains" || matches!(wanted, Operand::Scalar(_));
    if !is_ordinal && !culture::searches_ordinally(target, &text, &part, start) {
        return Ok(None);
    }
    Ok(Some(if name.ends_with("IndexOf") {
        index_or_minus_one(start)
    } else {
        start.is_some().into()
    }))
}

fn trim_start(text: &[u16]) -> &[u16] {
    let spaces = text.iter().take_while(|unit| is_white_space(unit)).count();
    &text[spaces..]
}

fn trim_end(text: &[u16]) -> &[u16] {
    let spaces = text
        .iter()
        .rev()
        .take_while(|unit| is_white_space(unit))
        .count();
    &text[..text.len() - spaces]
}

/// The positions at which `part` starts in `text`.
fn occurrences(text: &[u16], part: &[u16]) -> impl DoubleEndedIterator<Item = usize> {
    (0..=text.len()).filter(move |&start| text[start..].starts_with(part))
}

fn index_or_minus_one(position: Option<usize>) -> Operand {
    position.map_or(Operand::int(-1), Operand::int)
}

/// The text in upper or in lower case. .NET maps one unit to one unit, so `ß` stays as it is in upper case.
/// Gives `None` for a text with a letter whose mapping is not sure.
fn change_case(text: &[u16], to_upper: bool) -> Option<Operand> {
    let change_unit = |&unit: &u16| {
        let character = char::from_u32(unit.into())?;
        let changed: String = if to_upper {
            character.to_uppercase().collect()
        } else {
            character.to_lowercase().collect()
        };
        match changed.encode_utf16().collect::<Vec<_>>()[..] {
            [same] if same == unit => Some(unit),
            _ if unit >= END_OF_KNOWN_CASES || CASE_EXCEPTIONS.contains(&unit) => None,
            [single] => Some(single),
            _ => Some(unit),
        }
    };
    text.iter()
        .map(change_unit)
        .collect::<Option<_>>()
        .map(Operand::Text)
}

fn replace(text: &[u16], old: &[u16], new: &[u16]) -> Operand {
    let mut replaced = Vec::new();
    let mut rest = text;
    while let Some(start) = occurrences(rest, old).next() {
        replaced.extend_from_slice(&rest[..start]);
        replaced.extend_from_slice(new);
        rest = &rest[start + old.len()..];
    }
    replaced.extend_from_slice(rest);
    Operand::Text(replaced.into())
}

fn substring(
    this: &Operand,
    len: usize,
    start: &Operand,
    count: Option<&Operand>,
) -> Result<Operand> {
    let len = len as i128;
    let start = start.as_integer()?;
    let end = match count {
        Some(count) => start + count.as_integer()?,
        None => len,
    };
    if start < 0 || end < start || len < end {
        let message = "Index and length must refer to a location within the string.";
        return throw("ArgumentOutOfRangeException", message);
    }
    if end - start == len {
        return Ok(this.clone());
    }
    this.text_part(start as usize, (end - start) as usize)
        .map(Operand::Text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn units(text: &str) -> Vec<u16> {
        text.encode_utf16().collect()
    }

    #[test]
    fn text_is_changed_as_dotnet_changes_it() {
        assert_eq!(trim_end(trim_start(&units(" a b\t"))), units("a b"));
        assert_eq!(trim_end(trim_start(&units("  "))), units(""));
        let upper = |text| change_case(&units(text), true).map(|each| each.display(100));
        assert_eq!(upper("straße é").as_deref(), Some(r#""STRAßE É""#));
        assert_eq!(upper("ı"), None);
        let replaced = replace(&units("aaa"), &units("aa"), &units("b"));
        assert_eq!(replaced.display(100), r#""ba""#);
    }

    #[test]
    fn a_substring_must_lie_within_the_string() {
        let part = |start, count| {
            substring(
                &"abc".into(),
                3,
                &Operand::int(start),
                Some(&Operand::int(count)),
            )
        };
        assert_eq!(part(3, 0).unwrap().display(100), r#""""#);
        assert!(
            part(2, 2)
                .err()
                .unwrap()
                .to_string()
                .contains("ArgumentOutOfRangeException")
        );
    }
}
