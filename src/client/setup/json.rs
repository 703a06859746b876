//! Adds our entry to a JSON file, and takes it out, by splicing the text: all else stays to the byte.
//!
//! An object that we make has one space inside each brace, and what we add to the user's own has a line
//! break before it, or nothing. So a removal can tell what was ours, with no record kept.

use anyhow::{Context, Result, bail};
use jsonc_parser::ast::{Object, ObjectProp, Value};
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, ParseResult};

use super::{NAME, line_break};
use crate::support::config::WITH_COMMENTS;

fn wrapped(key: &str, value: &str) -> String {
    format!(r#"{{ "{key}": {value} }}"#)
}

pub fn document(key: &str, entry: &str) -> String {
    wrapped(key, &wrapped(NAME, entry))
}

fn parse(text: &str) -> Result<ParseResult<'_>> {
    jsonc_parser::parse_to_ast(
        text,
        &CollectOptions {
            tokens: true,
            ..Default::default()
        },
        &WITH_COMMENTS,
    )
    .context("it is not JSON")
}

fn object<'a>(value: &'a Value<'a>, what: &str) -> Result<&'a Object<'a>> {
    value
        .as_object()
        .with_context(|| format!("{what} is not an object"))
}

fn spliced(text: &str, range: std::ops::Range<usize>, new: &str) -> String {
    [&text[..range.start], new, &text[range.end..]].concat()
}

/// An entry that is there already keeps all but its command.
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
    let Some(command) = object(&own.value, NAME)?.get("command") else {
        bail!("it has another kind of server named {NAME}")
    };
    let new = serde_json::from_str::<serde_json::Value>(entry)?["command"].to_string();
    let is_ours = command
        .value
        .as_string_lit()
        .is_some_and(|old| old.value.trim_end_matches(".exe").ends_with(NAME));
    Ok(if is_ours {
        spliced(text, command.value.start()..command.value.end(), &new)
    } else {
        text.to_owned()
    })
}

/// As the object's first property, which needs no comma after the user's last.
fn insert(text: &str, object: &Object<'_>, key: &str, value: &str) -> String {
    let (at, first) = (object.start() + 1, object.properties.first());
    let before = first
        .and_then(|first| text[at..first.start()].rsplit_once('\n'))
        .filter(|(_, indent)| indent.trim().is_empty());
    let lead = before
        .map(|(_, indent)| format!("{}{indent}", line_break(text)))
        .unwrap_or_default();
    spliced(
        text,
        at..at,
        &format!(
            r#"{lead}"{key}": {value}{}"#,
            if first.is_some() { "," } else { "" }
        ),
    )
}

/// `None` if the whole file was ours.
pub fn remove(text: &str, key: &str) -> Result<Option<String>> {
    let parsed = parse(text)?;
    let root = parsed.value.as_ref().and_then(Value::as_object);
    let servers = root.and_then(|root| root.get(key));
    let own = servers.and_then(|servers| servers.value.as_object()?.get(NAME));
    let (Some(root), Some(servers), Some(own)) = (root, servers, own) else {
        return Ok(Some(text.to_owned()));
    };
    let is_ours = |object: &dyn Ranged, only: &ObjectProp<'_>| {
        object.text(text) == format!("{{ {} }}", only.text(text))
    };
    Ok(
        match (is_ours(&servers.value, own), is_ours(root, servers)) {
            (true, true) if root.start() == 0 => None,
            (true, true) => Some(spliced(
                text,
                root.start().saturating_sub(line_break(text).len())..root.end(),
                "",
            )),
            (true, false) => Some(cut(text, &parsed, servers)),
            (false, _) => Some(cut(text, &parsed, own)),
        },
    )
}

/// With the space before it, and its comma: the one after it, or for the last the one before.
fn cut(text: &str, parsed: &ParseResult<'_>, property: &ObjectProp<'_>) -> String {
    let tokens = parsed.tokens.as_deref().unwrap_or_default();
    let is_comment =
        |token: &Token<'_>| matches!(token, Token::CommentLine(_) | Token::CommentBlock(_));
    let tokens = || tokens.iter().filter(|each| !is_comment(&each.token));
    let beside = [
        tokens().find(|each| each.start() >= property.end()),
        tokens().rfind(|each| each.end() <= property.start()),
    ];
    let comma = beside
        .into_iter()
        .flatten()
        .find(|each| each.token == Token::Comma)
        .map(|comma| comma.start()..comma.end());
    // The line break that ends a comment must stay, unless another follows.
    let start = text[..property.start()].trim_end().len();
    let is_last_on_line = text[property.end()..]
        .trim_start_matches([',', ' ', '\t'])
        .starts_with(['\r', '\n']);
    let follows_comment = beside[1].is_none_or(|before| before.end() != start);
    let mut ranges: Vec<_> = comma.into_iter().collect();
    ranges.push(
        if follows_comment && !is_last_on_line {
            property.start()
        } else {
            start
        }..property.end(),
    );
    ranges.sort_by_key(|range| std::cmp::Reverse(range.start));
    ranges
        .into_iter()
        .fold(text.to_owned(), |text, range| spliced(&text, range, ""))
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
