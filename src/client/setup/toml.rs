//! Adds our table to the end of Codex's file, and takes it out.

use anyhow::{Context, Result, anyhow};
use toml_edit::{DocumentMut, TomlError};

use super::{NAME, line_break};

const SERVERS: &str = "mcp_servers";

/// Its usual limit is shorter than a build of tests may take.
pub fn block(command: &str, end: &str) -> String {
    let command = toml_edit::Value::from(command);
    format!(
        r#"[{SERVERS}.{NAME}]{end}command = {command}{end}args = ["debug"]{end}tool_timeout_sec = 300{end}"#
    )
}

fn parse(text: &str) -> Result<(DocumentMut, Option<String>)> {
    let document: DocumentMut = text.parse().map_err(|error: TomlError| {
        let line = 1 + text
            .bytes()
            .take(error.span().map_or(0, |span| span.start))
            .filter(|byte| *byte == b'\n')
            .count();
        anyhow!("it is not TOML: {} on line {line}", error.message())
    })?;
    let own = document.get(SERVERS).and_then(|servers| servers.get(NAME));
    let command = own.map(|own| {
        own.get("command")
            .and_then(|command| command.as_str())
            .unwrap_or_default()
            .to_owned()
    });
    Ok((document, command))
}

pub fn add(old: Option<&str>, command: &str) -> Result<String> {
    let Some(text) = old else {
        return Ok(block(command, "\n"));
    };
    let end = line_break(text);
    let new = match parse(text)?.1 {
        Some(there) => text.replace(&block(&there, end), &block(command, end)),
        None => format!("{text}{end}{}", block(command, end)),
    };
    parse(&new)
        .ok()
        .with_context(|| format!("its {SERVERS} is not a table that can be added to"))?;
    Ok(new)
}

/// `None` if the whole file was ours.
pub fn remove(text: &str) -> Result<Option<String>> {
    let (mut document, end) = (parse(text)?, line_break(text));
    let Some(block) = document.1.as_ref().map(|command| block(command, end)) else {
        return Ok(Some(text.to_owned()));
    };
    if text == block {
        return Ok(None);
    }
    if let Some(before) = text.strip_suffix(&format!("{end}{block}")) {
        return Ok(Some(before.to_owned()));
    }
    document.0[SERVERS]
        .as_table_like_mut()
        .map(|servers| servers.remove(NAME));
    Ok(Some(
        document
            .0
            .to_string()
            .replace("\r\n", "\n")
            .replace('\n', end),
    ))
}
