//! The common instance methods of `string`, worked out on UTF-16 units. Text is compared ordinally.

use std::rc::Rc;

use anyhow::Result;

use super::operand::Operand;
use super::thrown::throw;
use crate::metadata::ecma::Primitive;
use crate::runtime::values::Scalar;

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

/// The result of `text.name(arguments)`. Gives `None` for a method or an overload that is not worked out here.
pub fn string_method(text: &[u16], name: &str, arguments: &[Operand]) -> Result<Option<Operand>> {
    match (name, arguments) {
        ("Substring", [start]) => return substring(text, start, None).map(Some),
        ("Substring", [start, count]) => return substring(text, start, Some(count)).map(Some),
        _ => {}
    }
    // All of the other methods take only strings and characters.
    let texts: Result<Option<Vec<_>>> = arguments.iter().map(units_of).collect();
    let Some(texts) = texts? else {
        return Ok(None);
    };
    Ok(Some(match (name, &texts[..]) {
        ("ToString", []) => Operand::Text(text.into()),
        ("Trim", []) => Operand::Text(trim_end(trim_start(text)).into()),
        ("TrimStart", []) => Operand::Text(trim_start(text).into()),
        ("TrimEnd", []) => Operand::Text(trim_end(text).into()),
        ("ToUpper" | "ToUpperInvariant", []) => {
            change_case(text, |each| each.to_uppercase().collect())
        }
        ("ToLower" | "ToLowerInvariant", []) => {
            change_case(text, |each| each.to_lowercase().collect())
        }
        ("Equals", [other]) => (**other == *text).into(),
        ("Contains", [part]) => occurrences(text, part).next().is_some().into(),
        ("StartsWith", [part]) => text.starts_with(part).into(),
        ("EndsWith", [part]) => text.ends_with(part).into(),
        ("IndexOf", [part]) => index_or_minus_one(occurrences(text, part).next()),
        ("LastIndexOf", [part]) => index_or_minus_one(occurrences(text, part).next_back()),
        ("Replace", [old, new]) if !old.is_empty() => replace(text, old, new),
        _ => return Ok(None),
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

/// Maps each character by `change`. .NET maps one unit to one unit, so `ß` stays as it is in upper case.
fn change_case(text: &[u16], change: fn(char) -> String) -> Operand {
    let change_unit = |&unit: &u16| {
        let Some(character) = char::from_u32(unit.into()) else {
            return unit;
        };
        let changed: Vec<_> = change(character).encode_utf16().collect();
        match changed[..] {
            [single] => single,
            _ => unit,
        }
    };
    Operand::Text(text.iter().map(change_unit).collect())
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

fn substring(text: &[u16], start: &Operand, count: Option<&Operand>) -> Result<Operand> {
    let len = text.len() as i128;
    let start = start.as_integer()?;
    let end = match count {
        Some(count) => start + count.as_integer()?,
        None => len,
    };
    if start < 0 || end < start || len < end {
        let message = "Index and length must refer to a location within the string.";
        return throw("ArgumentOutOfRangeException", message);
    }
    Ok(Operand::Text(text[start as usize..end as usize].into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(text: &str, name: &str, arguments: &[Operand]) -> String {
        let units: Vec<_> = text.encode_utf16().collect();
        match string_method(&units, name, arguments) {
            Ok(Some(result)) => result.display(100),
            Ok(None) => "not worked out".to_owned(),
            Err(cause) => cause.to_string(),
        }
    }

    #[test]
    fn methods_give_what_dotnet_gives() {
        assert_eq!(call(" a b\t", "Trim", &[]), r#""a b""#);
        assert_eq!(call("  ", "Trim", &[]), r#""""#);
        assert_eq!(call("straße", "ToUpper", &[]), r#""STRAßE""#);
        assert_eq!(call("abab", "IndexOf", &[Operand::char(b'b'.into())]), "1");
        assert_eq!(call("abab", "LastIndexOf", &["ab".into()]), "2");
        assert_eq!(call("abab", "IndexOf", &["c".into()]), "-1");
        assert_eq!(
            call("aaa", "Replace", &["aa".into(), "b".into()]),
            r#""ba""#
        );
        assert_eq!(call("abc", "Substring", &[Operand::int(3)]), r#""""#);
        assert_eq!(
            call("abc", "IndexOf", &["a".into(), Operand::int(1)]),
            "not worked out"
        );
        assert_eq!(
            call("abc", "Substring", &[Operand::int(2), Operand::int(2)]),
            "it threw System.ArgumentOutOfRangeException: \
             Index and length must refer to a location within the string."
        );
    }
}
