//! Finds what JavaScript refuses in a pattern under the flag `u`, above all the syntax that only .NET takes.
//!
//! Only sure errors are found. A pattern without one may still be invalid.

use std::iter::Peekable;
use std::str::Chars;

/// The characters that may be escaped to stand for themselves.
const SYNTAX_CHARACTERS: &str = r"^$\.*+?()[]{}|/";
/// The letters that have a meaning after a backslash.
const ESCAPE_LETTERS: &str = "bBcdDfknpPrsStuvwWx";

/// One error in a pattern.
pub struct SyntaxError {
    pub what: String,
    pub fix: String,
}

type Characters<'a> = Peekable<Chars<'a>>;

fn error<T>(what: impl Into<String>, fix: impl Into<String>) -> Result<T, SyntaxError> {
    Err(SyntaxError {
        what: what.into(),
        fix: fix.into(),
    })
}

/// The first error that is found in a pattern.
pub fn syntax_error(pattern: &str) -> Option<SyntaxError> {
    read_pattern(&mut pattern.chars().peekable()).err()
}

fn read_pattern(rest: &mut Characters<'_>) -> Result<(), SyntaxError> {
    let unescaped = |character: char| {
        error(
            format!("a `{character}` stands alone"),
            format!("Write `\\{character}` for the character itself."),
        )
    };
    let mut depth = 0_usize;
    while let Some(character) = rest.next() {
        match character {
            '\\' => drop(read_escape(rest, false)?),
            '[' => read_class(rest)?,
            '(' => {
                depth += 1;
                read_group_start(rest)?;
            }
            ')' if depth > 0 => depth -= 1,
            '{' if read_count(rest) => {}
            ')' | ']' | '{' | '}' => return unescaped(character),
            _ => {}
        }
    }
    if depth > 0 { unescaped('(') } else { Ok(()) }
}

/// Reads the rest of a quantifier such as `{2,5}`, and tells whether it is one.
fn read_count(rest: &mut Characters<'_>) -> bool {
    let has_minimum = rest.peek().is_some_and(char::is_ascii_digit);
    while rest
        .next_if(|each| each.is_ascii_digit() || *each == ',')
        .is_some()
    {}
    has_minimum && rest.next() == Some('}')
}

/// Reads what follows a `(`.
fn read_group_start(rest: &mut Characters<'_>) -> Result<(), SyntaxError> {
    if rest.next_if_eq(&'?').is_none() {
        return Ok(());
    }
    match rest.next() {
        Some(':' | '=' | '!' | '<') => Ok(()),
        Some('i' | 'm' | 'n' | 's' | 'x' | '-') => {
            // Newer engines take options that hold for one group.
            while rest.next_if(|each| "ims-".contains(*each)).is_some() {}
            if rest.peek() == Some(&':') {
                return Ok(());
            }
            error(
                "it sets an option, as `(?i)` does",
                "Leave the option out. For both cases of a letter, write a class such as `[a-zA-Z]`.",
            )
        }
        other => error(
            format!(
                "it has a group that starts with `(?{}`",
                String::from_iter(other)
            ),
            "Use a plain group, as in `(?:...)`.",
        ),
    }
}

/// Reads what follows a backslash, and tells whether that stands for a set of characters.
fn read_escape(rest: &mut Characters<'_>, is_in_class: bool) -> Result<bool, SyntaxError> {
    let Some(character) = rest.next() else {
        return error(
            "it ends in a backslash",
            "Write `\\\\` for the character itself.",
        );
    };
    let has_braces = matches!(character, 'p' | 'P' | 'u') && rest.next_if_eq(&'{').is_some();
    if has_braces {
        let name: String = rest.by_ref().take_while(|each| *each != '}').collect();
        if name.starts_with("Is") {
            return error(
                format!("it names the Unicode block `{name}`"),
                "Write the block as a range, such as `[\\u0370-\\u03FF]`.",
            );
        }
    }
    let is_known = character.is_ascii_digit()
        || SYNTAX_CHARACTERS.contains(character)
        || ESCAPE_LETTERS.contains(character)
        || (character == '-' && is_in_class);
    if is_known {
        return Ok("dDsSwWpP".contains(character));
    }
    let fix = match character {
        'A' => "Write `^` in place of `\\A`.".to_owned(),
        'z' | 'Z' => format!("Write `$` in place of `\\{character}`."),
        _ if character.is_ascii_alphabetic() => format!("Do without `\\{character}`."),
        _ => format!("Write `{character}` without the backslash."),
    };
    error(format!("it has the escape `\\{character}`"), fix)
}

/// Reads what follows a `[`.
fn read_class(rest: &mut Characters<'_>) -> Result<(), SyntaxError> {
    let read_atom = |rest: &mut Characters<'_>| match rest.next() {
        Some('\\') => read_escape(rest, true),
        Some(_) => Ok(false),
        None => error(
            "a `[` is never closed",
            "Write `\\[` for the character itself.",
        ),
    };
    rest.next_if_eq(&'^');
    while rest.next_if_eq(&']').is_none() {
        let starts_with_set = read_atom(rest)?;
        let is_range = rest.next_if_eq(&'-').is_some() && rest.peek() != Some(&']');
        if is_range && (read_atom(rest)? || starts_with_set) {
            return error(
                "a `-` makes a range with a set such as `\\w`",
                "Write that `-` as `\\-`, or move it to the end of its brackets.",
            );
        }
    }
    Ok(())
}
