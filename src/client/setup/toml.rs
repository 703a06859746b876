//! Adds our table to the end of Codex's file, and takes it out.

use anyhow::{Result, anyhow, ensure};
use toml_edit::{DocumentMut, TomlError};

use super::command::NAME;
use crate::support::text_edit::line_break;

const SERVERS: &str = "mcp_servers";

/// Our table, with `end` as its line break. It raises Codex's timeout, which is shorter than a build of tests may take.
pub fn block(command: &str, end: &str) -> String {
    let command = toml_edit::Value::from(command);
    format!(
        r#"[{SERVERS}.{NAME}]{end}command = {command}{end}args = ["debug"]{end}tool_timeout_sec = 300{end}"#
    )
}

fn parse(text: &str) -> Result<DocumentMut> {
    text.parse().map_err(|error: TomlError| {
        let offset = error.span().map_or(0, |span| span.start);
        let line = 1 + text
            .bytes()
            .take(offset)
            .filter(|byte| *byte == b'\n')
            .count();
        anyhow!("it is not TOML: {} on line {line}", error.message())
    })
}

/// The command in our table, or an empty text if that has none. It returns `None` if the table is not there.
fn registered_command(document: &DocumentMut) -> Option<&str> {
    let own = document.get(SERVERS)?.get(NAME)?;
    Some(
        own.get("command")
            .and_then(|command| command.as_str())
            .unwrap_or_default(),
    )
}

/// Adds our table to a file that may be absent. A table that is there gets the command, unless the user has edited it.
pub fn add(old: Option<&str>, command: &str) -> Result<String> {
    let Some(text) = old else {
        return Ok(block(command, "\n"));
    };
    let end = line_break(text);
    let new = match registered_command(&parse(text)?) {
        Some(old_command) => text.replace(&block(old_command, end), &block(command, end)),
        None => format!("{text}{end}{}", block(command, end)),
    };
    ensure!(
        parse(&new).is_ok(),
        "its {SERVERS} is not a table that can be added to"
    );
    Ok(new)
}

/// Takes our table out. It returns `None` if the whole file was ours.
pub fn remove(text: &str) -> Result<Option<String>> {
    let mut document = parse(text)?;
    let Some(command) = registered_command(&document) else {
        return Ok(Some(text.to_owned()));
    };
    let end = line_break(text);
    let block = block(command, end);
    if text == block {
        return Ok(None);
    }
    if let Some(before) = text.strip_suffix(&format!("{end}{block}")) {
        return Ok(Some(before.to_owned()));
    }
    // The table has been moved or edited, so the file is written anew without it.
    if let Some(servers) = document[SERVERS].as_table_like_mut() {
        servers.remove(NAME);
    }
    let rewritten = document.to_string().replace("\r\n", "\n");
    Ok(Some(rewritten.replace('\n', end)))
}
