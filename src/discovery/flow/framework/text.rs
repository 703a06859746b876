//! The methods of `string` and `char`.
//!
//! Whatever depends on a culture or counts UTF-16 units is answered only for ASCII.

use super::Call;
use crate::discovery::flow::domain::{Foreign, Value};
use crate::discovery::flow::interpreter::Machine;

/// A longer text is taken for any.
pub(super) const MAX_TEXT: usize = 1 << 20;
const REMOVE_EMPTY_ENTRIES: i64 = 1;
const TRIM_ENTRIES: i64 = 2;

pub(super) fn text_value(text: String) -> Value {
    if text.len() <= MAX_TEXT {
        text.into()
    } else {
        Value::Unknown
    }
}

/// Whether every culture compares a text as its bytes compare, at least for equality.
fn is_plain(text: &str) -> bool {
    text.bytes()
        .all(|byte| byte == b' ' || byte.is_ascii_graphic())
}

/// A `string` or a `char` argument as text.
fn text_argument(call: &Call<'_>, position: usize) -> Option<String> {
    match call.values.get(position)? {
        Value::Text(text) => Some(text.to_string()),
        unit if call.type_of(position).name() == "System.Char" => {
            Some(char::from_u32(unit.integer()?.try_into().ok()?)?.to_string())
        }
        _ => None,
    }
}

/// Two texts in a form in which the call's `StringComparison` compares them byte by byte.
fn comparable(call: &Call<'_>, first: &str, second: &str) -> Option<(String, String)> {
    const ORDINAL: i64 = 4;
    let is_ordinal_by_default = matches!(
        call.name,
        "Equals" | "Contains" | "op_Equality" | "op_Inequality"
    ) || call
        .callee
        .parameters
        .iter()
        .any(|ty| ty.name() == "System.Char");
    let comparison = match call.argument_of("StringComparison") {
        Some(comparison) => comparison.integer()?,
        None if is_ordinal_by_default => ORDINAL,
        None => 0,
    };
    if comparison != ORDINAL && !(is_plain(first) && is_plain(second)) {
        return None;
    }
    let fold = |text: &str| {
        if comparison % 2 == 1 {
            text.to_ascii_lowercase()
        } else {
            text.to_owned()
        }
    };
    Some((fold(first), fold(second)))
}

impl Machine<'_> {
    pub(super) fn text_call(&mut self, call: &Call<'_>) -> Option<Value> {
        match (call.class, call.name) {
            ("Char", _) => char_call(call),
            ("StringComparer", name) => {
                let ignores_case = name.strip_prefix("get_")?.ends_with("IgnoreCase");
                let is_cultural = !name.starts_with("get_Ordinal");
                call.values
                    .is_empty()
                    .then_some(Value::Foreign(Foreign::Comparer {
                        ignores_case,
                        is_cultural,
                    }))
            }
            ("String", _) => self
                .static_string_call(call)
                .or_else(|| self.string_call(call, call.values.first()?.text()?)),
            // A span of a constant text is that text.
            ("MemoryExtensions" | "ReadOnlySpan", "AsSpan" | "ToString")
                if call.values.len() == 1 =>
            {
                call.values[0].text().map(Value::from)
            }
            _ => None,
        }
    }

    fn static_string_call(&mut self, call: &Call<'_>) -> Option<Value> {
        let is_absent = |value: &Value| *value == Value::Null;
        Some(match (call.name, &call.values[..]) {
            ("IsNullOrEmpty" | "IsNullOrWhiteSpace", [Value::Null]) => true.into(),
            ("IsNullOrEmpty", [Value::Text(text)]) => text.is_empty().into(),
            ("IsNullOrWhiteSpace", [Value::Text(text)]) => text.trim().is_empty().into(),
            ("IsNullOrEmpty" | "IsNullOrWhiteSpace", [_]) => Value::Unknown,
            ("op_Implicit", [text]) => text.clone(),
            ("op_Equality" | "op_Inequality" | "Equals", [first, second, ..])
                if call.values.len() <= 3 =>
            {
                let is_equal = match (first, second) {
                    (Value::Text(first), Value::Text(second)) => {
                        comparable(call, first, second).map(|(a, b)| a == b)
                    }
                    (Value::Null | Value::Text(_), Value::Null | Value::Text(_)) => {
                        Some(is_absent(first) == is_absent(second))
                    }
                    _ => None,
                };
                is_equal
                    .map(|is_equal| is_equal != (call.name == "op_Inequality"))
                    .into()
            }
            (".ctor", [_, count]) if call.type_of(0).name() == "System.Char" => {
                text_argument(call, 0)?
                    .repeat(count.index().filter(|count| *count < MAX_TEXT)?)
                    .into()
            }
            _ => return None,
        })
    }

    fn string_call(&mut self, call: &Call<'_>, text: &str) -> Option<Value> {
        let ascii = || text.is_ascii().then_some(text);
        let rest = &call.values[1..];
        let sought = || comparable(call, text, &text_argument(call, 1)?);
        let has_no_start = call
            .callee
            .parameters
            .iter()
            .skip(1)
            .all(|ty| ty.name() == "System.StringComparison");
        let position = |found: Option<usize>| found.map_or(Value::Int(-1), Value::count);
        Some(match (call.name, rest) {
            ("get_Length", []) => Value::count(text.encode_utf16().count()),
            ("get_Chars", [index]) => {
                match text
                    .encode_utf16()
                    .nth(index.integer()?.try_into().unwrap_or(usize::MAX))
                {
                    Some(unit) => Value::Int(unit.into()),
                    None => self.throw_new("IndexOutOfRangeException"),
                }
            }
            ("ToString", []) => text.into(),
            ("ToLower" | "ToLowerInvariant", []) => ascii()?.to_ascii_lowercase().into(),
            ("ToUpper" | "ToUpperInvariant", []) => ascii()?.to_ascii_uppercase().into(),
            ("Trim" | "TrimStart" | "TrimEnd", _) => {
                let set = if rest.is_empty() {
                    String::new()
                } else {
                    self.separators(call)?.concat()
                };
                let is_trimmed = |each: char| {
                    if set.is_empty() {
                        each.is_whitespace()
                    } else {
                        set.contains(each)
                    }
                };
                let text = if call.name == "TrimEnd" {
                    text
                } else {
                    text.trim_start_matches(is_trimmed)
                };
                if call.name == "TrimStart" {
                    text
                } else {
                    text.trim_end_matches(is_trimmed)
                }
                .into()
            }
            ("Contains", _) if has_no_start => {
                sought().map(|(text, part)| text.contains(&part))?.into()
            }
            ("StartsWith", _) if has_no_start => {
                sought().map(|(text, part)| text.starts_with(&part))?.into()
            }
            ("EndsWith", _) if has_no_start => {
                sought().map(|(text, part)| text.ends_with(&part))?.into()
            }
            ("IndexOf", _) if has_no_start => {
                position(ascii().and(sought()).map(|(text, part)| text.find(&part))?)
            }
            ("LastIndexOf", _) if has_no_start => position(
                ascii()
                    .and(sought())
                    .map(|(text, part)| text.rfind(&part))?,
            ),
            ("Substring" | "Remove", [start, len @ ..]) => {
                let start = start.integer()?;
                let end = match len {
                    [len] => start.saturating_add(len.integer()?),
                    _ => text.len() as i64,
                };
                let range = usize::try_from(start)
                    .ok()
                    .zip(usize::try_from(end).ok())
                    .map(|(start, end)| start..end);
                match range.filter(|range| range.start <= range.end && range.end <= text.len()) {
                    _ if !text.is_ascii() => return None,
                    Some(range) if call.name == "Substring" => text[range].into(),
                    Some(range) => [&text[..range.start], &text[range.end..]].concat().into(),
                    None => self.throw_new("ArgumentOutOfRangeException"),
                }
            }
            ("Replace", [_, new]) => {
                let old = text_argument(call, 1).filter(|old| !old.is_empty())?;
                let new = if *new == Value::Null && call.type_of(2).name() == "System.String" {
                    String::new()
                } else {
                    text_argument(call, 2)?
                };
                (text.len().saturating_mul(new.len()) <= MAX_TEXT * 16)
                    .then(|| text_value(text.replace(&old, &new)))?
            }
            ("PadLeft" | "PadRight", [width, filler @ ..]) => {
                let filler = if filler.is_empty() {
                    " ".to_owned()
                } else {
                    text_argument(call, 2)?
                };
                let padding = filler.repeat(
                    width
                        .index()
                        .filter(|width| *width < MAX_TEXT)?
                        .saturating_sub(ascii()?.len()),
                );
                if call.name == "PadLeft" {
                    padding + text
                } else {
                    text.to_owned() + &padding
                }
                .into()
            }
            ("ToCharArray", []) => {
                self.array_of(text.encode_utf16().map(|unit| Value::Int(unit.into())))
            }
            ("Split", _) => self.split(call, text)?,
            _ => return None,
        })
    }

    /// The call's first parameter as texts, whether it is one `char` or `string` or a collection of them.
    fn separators(&mut self, call: &Call<'_>) -> Option<Vec<String>> {
        if let Some(only) = text_argument(call, 1) {
            return Some(vec![only]);
        }
        let separator = |value: Value| match value {
            Value::Text(text) => Some(text.to_string()),
            unit => Some(char::from_u32(unit.integer()?.try_into().ok()?)?.to_string()),
        };
        self.certain_values(call.values.get(1)?)?
            .into_iter()
            .map(separator)
            .collect()
    }

    fn split(&mut self, call: &Call<'_>, text: &str) -> Option<Value> {
        let separators = self
            .separators(call)
            .filter(|all| !all.is_empty() && all.iter().all(|each| !each.is_empty()))?;
        let options = call
            .argument_of("StringSplitOptions")
            .map_or(Some(0), Value::integer)?;
        let limit = match call.argument_of("Int32") {
            Some(limit) => limit
                .index()
                .filter(|limit| *limit > 0 && options & REMOVE_EMPTY_ENTRIES == 0)?,
            None => usize::MAX,
        };
        let (mut parts, mut rest) = (Vec::new(), text);
        while parts.len() + 1 < limit {
            let found = separators
                .iter()
                .filter_map(|each| Some((rest.find(each)?, each.len())));
            let Some((start, len)) = found.min_by_key(|(start, _)| *start) else {
                break;
            };
            parts.push(&rest[..start]);
            rest = &rest[start + len..];
        }
        parts.push(rest);
        let parts = parts.into_iter().map(|part| {
            if options & TRIM_ENTRIES != 0 {
                part.trim()
            } else {
                part
            }
        });
        Some(
            self.array_of(
                parts
                    .filter(|part| options & REMOVE_EMPTY_ENTRIES == 0 || !part.is_empty())
                    .map(Value::from),
            ),
        )
    }
}

fn char_call(call: &Call<'_>) -> Option<Value> {
    let [unit] = &call.values[..] else {
        return None;
    };
    let letter = u8::try_from(unit.integer()?).ok().filter(u8::is_ascii)?;
    Some(match call.name {
        "IsUpper" | "IsAsciiLetterUpper" => letter.is_ascii_uppercase().into(),
        "IsLower" | "IsAsciiLetterLower" => letter.is_ascii_lowercase().into(),
        "IsDigit" | "IsAsciiDigit" => letter.is_ascii_digit().into(),
        "IsLetter" | "IsAsciiLetter" => letter.is_ascii_alphabetic().into(),
        "IsLetterOrDigit" | "IsAsciiLetterOrDigit" => letter.is_ascii_alphanumeric().into(),
        "IsWhiteSpace" => char::from(letter).is_whitespace().into(),
        "ToUpper" | "ToUpperInvariant" => Value::Int(letter.to_ascii_uppercase().into()),
        "ToLower" | "ToLowerInvariant" => Value::Int(letter.to_ascii_lowercase().into()),
        _ => return None,
    })
}
