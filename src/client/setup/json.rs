//! Adds our entry to a JSON file, and takes it out, by splicing the text: all else stays to the byte.
//!
//! An object that we make has one space inside each brace, and what we add to the user's own has a line
//! break before it, or nothing. So a removal can tell what was ours, with no record kept.

use std::ops::Range;

use anyhow::{Context, Result, bail};
use jsonc_parser::ast::{Object, ObjectProp, Value};
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, ParseResult};

use super::command::NAME;
use crate::support::config::WITH_COMMENTS;
use crate::support::text_edit::line_break;

/// An object of our making, with one property.
fn wrapped(key: &str, value: &str) -> String {
    format!(r#"{{ "{key}": {value} }}"#)
}

/// A whole file in which the object `key` holds our entry.
pub fn document(key: &str, entry: &str) -> String {
    wrapped(key, &wrapped(NAME, entry))
}

fn parse(text: &str) -> Result<ParseResult<'_>> {
    let collect = CollectOptions {
        tokens: true,
        ..Default::default()
    };
    jsonc_parser::parse_to_ast(text, &collect, &WITH_COMMENTS).context("it is not JSON")
}

/// A value as an object. `what` names the value in the error.
fn object<'a>(value: &'a Value<'a>, what: &str) -> Result<&'a Object<'a>> {
    value
        .as_object()
        .with_context(|| format!("{what} is not an object"))
}

/// A text with one range replaced.
fn spliced(text: &str, range: Range<usize>, new: &str) -> String {
    [&text[..range.start], new, &text[range.end..]].concat()
}

/// Adds our entry to the object `key` of a file that may be absent. An entry that is there keeps all but its command.
pub fn add(old: Option<&str>, key: &str, entry: &str) -> Result<String> {
    let Some(text) = old else {
        return Ok(document(key, entry) + "\n");
    };
    let parsed = parse(text)?;
    let Some(root) = &parsed.value else {
        return Ok(format!(
            "{text}{}{}",
            line_break(text),
            document(key, entry)
        ));
    };
    let root = object(root, "its content")?;
    let Some(servers) = root.get(key) else {
        return Ok(insert(text, root, key, &wrapped(NAME, entry)));
    };
    let servers = object(&servers.value, key)?;
    let Some(own) = servers.get(NAME) else {
        return Ok(insert(text, servers, NAME, entry));
    };
    update_command(text, object(&own.value, NAME)?, entry)
}

/// Gives the existing entry `own` the command of `entry`, unless the user has made it start another program.
fn update_command(text: &str, own: &Object<'_>, entry: &str) -> Result<String> {
    let Some(command) = own.get("command") else {
        bail!("it has another kind of server named {NAME}")
    };
    let entry: serde_json::Value = serde_json::from_str(entry)?;
    let is_ours = command
        .value
        .as_string_lit()
        .is_some_and(|old| old.value.trim_end_matches(".exe").ends_with(NAME));
    if !is_ours {
        return Ok(text.to_owned());
    }
    let range = command.value.start()..command.value.end();
    Ok(spliced(text, range, &entry["command"].to_string()))
}

/// Adds a property as an object's first, so that the user's last property needs no comma.
fn insert(text: &str, object: &Object<'_>, key: &str, value: &str) -> String {
    let after_brace = object.start() + 1;
    let mut property = format!(r#""{key}": {value}"#);
    if let Some(first) = object.properties.first() {
        property.push(',');
        // Where the user's first property starts a line, ours does too, with the same indent.
        if let Some((_, indent)) = text[after_brace..first.start()].rsplit_once('\n')
            && indent.trim().is_empty()
        {
            property = format!("{}{indent}{property}", line_break(text));
        }
    }
    spliced(text, after_brace..after_brace, &property)
}

/// Takes out our entry, and the objects that we made for it. It returns `None` if the whole file was ours.
pub fn remove(text: &str, key: &str) -> Result<Option<String>> {
    let parsed = parse(text)?;
    let root = parsed.value.as_ref().and_then(Value::as_object);
    let servers = root.and_then(|root| root.get(key));
    let own = servers.and_then(|servers| servers.value.as_object()?.get(NAME));
    let (Some(root), Some(servers), Some(own)) = (root, servers, own) else {
        return Ok(Some(text.to_owned()));
    };
    let is_our_wrapper = |object: &dyn Ranged, only: &ObjectProp<'_>| {
        object.text(text) == format!("{{ {} }}", only.text(text))
    };
    if !is_our_wrapper(&servers.value, own) {
        return Ok(Some(cut(text, &parsed, own)));
    }
    if !is_our_wrapper(root, servers) {
        return Ok(Some(cut(text, &parsed, servers)));
    }
    if root.start() == 0 {
        return Ok(None);
    }
    // The file had only comments or space, after which we added a line break and the root.
    let start = root.start().saturating_sub(line_break(text).len());
    Ok(Some(spliced(text, start..root.end(), "")))
}

/// Takes out a property with the space before it and its comma: the one after it, or for the last the one before.
fn cut(text: &str, parsed: &ParseResult<'_>, property: &ObjectProp<'_>) -> String {
    let tokens = parsed.tokens.as_deref().unwrap_or_default();
    let is_comment =
        |token: &Token<'_>| matches!(token, Token::CommentLine(_) | Token::CommentBlock(_));
    let tokens = || tokens.iter().filter(|each| !is_comment(&each.token));
    let next = tokens().find(|each| each.start() >= property.end());
    let previous = tokens().rfind(|each| each.end() <= property.start());

    // The line break that ends a comment must stay, unless another follows.
    let space_start = text[..property.start()].trim_end().len();
    let follows_comment = previous.is_none_or(|previous| previous.end() != space_start);
    let is_last_on_line = text[property.end()..]
        .trim_start_matches([',', ' ', '\t'])
        .starts_with(['\r', '\n']);
    let start = if follows_comment && !is_last_on_line {
        property.start()
    } else {
        space_start
    };

    let mut ranges = Vec::new();
    if let Some(comma) = [next, previous]
        .into_iter()
        .flatten()
        .find(|each| each.token == Token::Comma)
    {
        ranges.push(comma.start()..comma.end());
    }
    ranges.push(start..property.end());
    // The later range goes first, so that the other keeps its position.
    ranges.sort_by_key(|range| std::cmp::Reverse(range.start));
    let mut rest = text.to_owned();
    for range in ranges {
        rest.replace_range(range, "");
    }
    rest
}

#[cfg(test)]
mod tests {
    use super::*;

    const ENTRY: &str = r#"{ "command": "/bin/mcp-discover" }"#;

    fn value(text: &str) -> serde_json::Value {
        jsonc_parser::parse_to_serde_value(text, &WITH_COMMENTS).unwrap()
    }

    #[test]
    fn any_layout_comes_back_to_the_byte() {
        let gaps = [
            "",
            "",
            " ",
            "\n",
            "\n  ",
            "\r\n\t",
            " // note\n ",
            "/* , } */",
        ];
        let mut random = fastrand::Rng::with_seed(11);
        for _ in 0..3000 {
            let shapes = [
                "_",
                "_{_}_",
                r#"{_"a"_:_1_}"#,
                r#"{_"a":1_,_"s":_{_}_,_}"#,
                r#"{_"s":{_"other":{}_,_"last":[]_}_}_"#,
            ];
            let shape = shapes[random.usize(..shapes.len())];
            let old: String = shape
                .split('_')
                .flat_map(|part| [part, gaps[random.usize(..gaps.len())]])
                .collect();
            let new = add(Some(&old), "s", ENTRY).unwrap();
            assert_eq!(value(&new)["s"][NAME], value(ENTRY), "{new}");
            assert_eq!(add(Some(&new), "s", ENTRY).unwrap(), new);
            assert_eq!(remove(&new, "s").unwrap().as_ref(), Some(&old), "{new}");
        }
    }

    #[test]
    fn an_entry_that_a_client_has_moved_is_taken_out_too() {
        let moved = "{\"s\": {\n  \"a\": 1, // why\n  \"mcp-discover\": {\"command\": \"x\"}}}";
        assert_eq!(
            remove(moved, "s").unwrap().unwrap(),
            "{\"s\": {\n  \"a\": 1 // why\n  }}"
        );
    }
}
