//! The methods of `string` and `char`.
//!
//! Whatever depends on a culture or counts UTF-16 units is answered only for ASCII.

use super::call::Call;
use crate::discovery::flow::domain::{Foreign, Value, negated};
use crate::discovery::flow::interpreter::Machine;

/// A longer text is taken for any.
pub(super) const MAX_TEXT: usize = 1 << 20;
/// `Replace` is not modelled if the lengths of the text and the replacement multiply to more than this.
const MAX_REPLACED: usize = MAX_TEXT * 16;
/// The flags of `StringSplitOptions`.
const REMOVE_EMPTY_ENTRIES: i64 = 1;
const TRIM_ENTRIES: i64 = 2;

/// A text as a value, which is unknown if the text is too long.
pub(super) fn text_value(text: String) -> Value {
    if text.len() <= MAX_TEXT {
        text.into()
    } else {
        Value::Unknown
    }
}

/// The `Length` of a text, which counts UTF-16 units.
pub(super) fn text_length(text: &str) -> Value {
    Value::count(text.encode_utf16().count())
}

/// Each `char` of a text.
pub(super) fn characters(text: &str) -> impl Iterator<Item = Value> {
    text.encode_utf16().map(|unit| Value::Int(unit.into()))
}

/// A constant `char` as a text. `None` for half of a surrogate pair.
pub(super) fn character_text(unit: &Value) -> Option<String> {
    let code = u32::try_from(unit.integer()?).ok()?;
    char::from_u32(code).map(String::from)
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
        unit if call.type_of(position).name() == "System.Char" => character_text(unit),
        _ => None,
    }
}

/// Two texts in a form in which the call's `StringComparison` compares them byte by byte. `None` if there is none.
fn comparable(call: &Call<'_>, first: &str, second: &str) -> Option<(String, String)> {
    // The values of `StringComparison`. Each odd one is the one before it, ignoring case.
    const CURRENT_CULTURE: i64 = 0;
    const ORDINAL: i64 = 4;
    let takes_char = call
        .callee
        .parameters
        .iter()
        .any(|ty| ty.name() == "System.Char");
    let is_ordinal_by_default = takes_char
        || matches!(
            call.name,
            "Equals" | "Contains" | "op_Equality" | "op_Inequality"
        );
    let comparison = match call.argument_of("StringComparison") {
        Some(comparison) => comparison.integer()?,
        None if is_ordinal_by_default => ORDINAL,
        None => CURRENT_CULTURE,
    };
    if comparison != ORDINAL && !(is_plain(first) && is_plain(second)) {
        return None;
    }
    let ignores_case = comparison % 2 == 1;
    let fold = |text: &str| {
        if ignores_case {
            text.to_ascii_lowercase()
        } else {
            text.to_owned()
        }
    };
    Some((fold(first), fold(second)))
}

impl Machine<'_> {
    /// Models `string`, `char` and `StringComparer`.
    pub(super) fn text_call(&mut self, call: &Call<'_>) -> Option<Value> {
        match (call.class, call.name, &call.values[..]) {
            ("Char", ..) => char_call(call),
            ("StringComparer", _, []) => {
                let name = call.gotten_property()?;
                Some(Value::Foreign(Foreign::Comparer {
                    ignores_case: name.ends_with("IgnoreCase"),
                    is_cultural: !name.starts_with("Ordinal"),
                }))
            }
            ("String", _, [first, ..]) => match static_string_call(call) {
                Some(result) => Some(result),
                None => self.string_call(call, first.text()?),
            },
            // A span of a constant text is that text.
            (
                "MemoryExtensions" | "ReadOnlySpan",
                "AsSpan" | "ToString",
                [text @ Value::Text(_)],
            ) => Some(text.clone()),
            _ => None,
        }
    }

    /// Models the instance methods of a constant text.
    fn string_call(&mut self, call: &Call<'_>, text: &str) -> Option<Value> {
        Some(match (call.name, &call.values[1..]) {
            ("get_Length", []) => text_length(text),
            ("get_Chars", [index]) => {
                let index = usize::try_from(index.integer()?).unwrap_or(usize::MAX);
                match text.encode_utf16().nth(index) {
                    Some(unit) => Value::Int(unit.into()),
                    None => self.throw_new("IndexOutOfRangeException"),
                }
            }
            ("ToString", []) => text.into(),
            ("ToLower" | "ToLowerInvariant", []) if text.is_ascii() => {
                text.to_ascii_lowercase().into()
            }
            ("ToUpper" | "ToUpperInvariant", []) if text.is_ascii() => {
                text.to_ascii_uppercase().into()
            }
            ("Trim" | "TrimStart" | "TrimEnd", _) => self.trim(call, text)?,
            ("Contains" | "StartsWith" | "EndsWith" | "IndexOf" | "LastIndexOf", _) => {
                find_in_text(call, text)?
            }
            ("Substring" | "Remove", [_, ..]) if text.is_ascii() => self.cut(call, text)?,
            ("Replace", [_, _]) => replace(call, text)?,
            ("PadLeft" | "PadRight", [_, ..]) if text.is_ascii() => pad(call, text)?,
            ("ToCharArray", []) => self.array_of(characters(text)),
            ("Split", _) => self.split(call, text)?,
            _ => return None,
        })
    }

    /// Models `Trim`, `TrimStart` and `TrimEnd`, which take off white space unless they are given characters.
    fn trim(&mut self, call: &Call<'_>, mut text: &str) -> Option<Value> {
        let given = if call.values.len() == 1 {
            String::new()
        } else {
            self.separators(call)?.concat()
        };
        let is_trimmed = |each: char| {
            if given.is_empty() {
                each.is_whitespace()
            } else {
                given.contains(each)
            }
        };
        if call.name != "TrimEnd" {
            text = text.trim_start_matches(is_trimmed);
        }
        if call.name != "TrimStart" {
            text = text.trim_end_matches(is_trimmed);
        }
        Some(text.into())
    }

    /// Models `Substring` and `Remove` on an ASCII text.
    fn cut(&mut self, call: &Call<'_>, text: &str) -> Option<Value> {
        let text_end = text.len() as i64;
        let start = call.values[1].integer()?;
        let end = match &call.values[2..] {
            [length] => start.saturating_add(length.integer()?),
            _ => text_end,
        };
        if start < 0 || start > end || end > text_end {
            return Some(self.throw_new("ArgumentOutOfRangeException"));
        }
        let range = start as usize..end as usize;
        Some(if call.name == "Substring" {
            text[range].into()
        } else {
            [&text[..range.start], &text[range.end..]].concat().into()
        })
    }

    /// The call's first parameter as texts, whether it is one `char` or `string` or a collection of them.
    fn separators(&mut self, call: &Call<'_>) -> Option<Vec<String>> {
        if let Some(only) = text_argument(call, 1) {
            return Some(vec![only]);
        }
        let separator = |value: Value| match value {
            Value::Text(text) => Some(text.to_string()),
            unit => character_text(&unit),
        };
        self.certain_values(call.values.get(1)?)?
            .into_iter()
            .map(separator)
            .collect()
    }

    /// Models `Split`, apart from the overloads that split at white space.
    fn split(&mut self, call: &Call<'_>, text: &str) -> Option<Value> {
        let separators = self.separators(call)?;
        if separators.is_empty() || separators.iter().any(String::is_empty) {
            return None;
        }
        let options = call
            .argument_of("StringSplitOptions")
            .map_or(Some(0), Value::integer)?;
        let removes_empty = options & REMOVE_EMPTY_ENTRIES != 0;
        let limit = match call.argument_of("Int32") {
            Some(_) if removes_empty => return None,
            Some(limit) => limit.index().filter(|limit| *limit > 0)?,
            None => usize::MAX,
        };
        let mut values = Vec::new();
        for mut part in split_at_any(text, &separators, limit) {
            if options & TRIM_ENTRIES != 0 {
                part = part.trim();
            }
            if !removes_empty || !part.is_empty() {
                values.push(Value::from(part));
            }
        }
        Some(self.array_of(values))
    }
}

/// A text cut at each separator, into at most `limit` parts. Of two separators at one place, the earlier one counts.
fn split_at_any<'a>(text: &'a str, separators: &[String], limit: usize) -> Vec<&'a str> {
    let mut parts = Vec::new();
    let mut rest = text;
    while parts.len() + 1 < limit {
        let found = separators
            .iter()
            .filter_map(|each| Some((rest.find(each)?, each.len())));
        let Some((start, length)) = found.min_by_key(|(start, _)| *start) else {
            break;
        };
        parts.push(&rest[..start]);
        rest = &rest[start + length..];
    }
    parts.push(rest);
    parts
}

/// Models the members of `string` whose first argument need not be a constant text.
fn static_string_call(call: &Call<'_>) -> Option<Value> {
    Some(match (call.name, &call.values[..]) {
        ("IsNullOrEmpty" | "IsNullOrWhiteSpace", [Value::Null]) => true.into(),
        ("IsNullOrEmpty", [Value::Text(text)]) => text.is_empty().into(),
        ("IsNullOrWhiteSpace", [Value::Text(text)]) => text.trim().is_empty().into(),
        ("IsNullOrEmpty" | "IsNullOrWhiteSpace", [_]) => Value::Unknown,
        ("op_Implicit", [text]) => text.clone(),
        ("op_Equality" | "Equals", [first, second] | [first, second, _]) => {
            are_equal_texts(call, first, second).into()
        }
        ("op_Inequality", [first, second]) => negated(are_equal_texts(call, first, second)).into(),
        (".ctor", [_, count]) if call.type_of(0).name() == "System.Char" => {
            let count = count.index().filter(|count| *count < MAX_TEXT)?;
            text_argument(call, 0)?.repeat(count).into()
        }
        _ => return None,
    })
}

fn are_equal_texts(call: &Call<'_>, first: &Value, second: &Value) -> Option<bool> {
    match (first, second) {
        (Value::Text(first), Value::Text(second)) => {
            let (first, second) = comparable(call, first, second)?;
            Some(first == second)
        }
        (Value::Null | Value::Text(_), Value::Null | Value::Text(_)) => Some(first == second),
        _ => None,
    }
}

/// Models `Contains`, `StartsWith`, `EndsWith`, `IndexOf` and `LastIndexOf`, without a position to start at.
fn find_in_text(call: &Call<'_>, text: &str) -> Option<Value> {
    let mut later_parameters = call.callee.parameters.iter().skip(1);
    if later_parameters.any(|ty| ty.name() != "System.StringComparison") {
        return None;
    }
    let (text, part) = comparable(call, text, &text_argument(call, 1)?)?;
    let position = |found: Option<usize>| found.map_or(Value::Int(-1), Value::count);
    Some(match call.name {
        "Contains" => text.contains(&part).into(),
        "StartsWith" => text.starts_with(&part).into(),
        "EndsWith" => text.ends_with(&part).into(),
        "IndexOf" if text.is_ascii() => position(text.find(&part)),
        "LastIndexOf" if text.is_ascii() => position(text.rfind(&part)),
        _ => return None,
    })
}

/// Models `Replace` with two texts or two characters.
fn replace(call: &Call<'_>, text: &str) -> Option<Value> {
    let old = text_argument(call, 1)?;
    let only_removes = call.values[2] == Value::Null && call.type_of(2).name() == "System.String";
    let new = if only_removes {
        String::new()
    } else {
        text_argument(call, 2)?
    };
    if old.is_empty() || text.len().saturating_mul(new.len()) > MAX_REPLACED {
        return None;
    }
    Some(text_value(text.replace(&old, &new)))
}

/// Models `PadLeft` and `PadRight` on an ASCII text.
fn pad(call: &Call<'_>, text: &str) -> Option<Value> {
    let width = call.values[1].index().filter(|width| *width < MAX_TEXT)?;
    let filler = if call.values.len() > 2 {
        text_argument(call, 2)?
    } else {
        " ".to_owned()
    };
    let padding = filler.repeat(width.saturating_sub(text.len()));
    let padded = if call.name == "PadLeft" {
        padding + text
    } else {
        text.to_owned() + &padding
    };
    Some(padded.into())
}

/// Models the methods of `char` for a constant ASCII character.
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
