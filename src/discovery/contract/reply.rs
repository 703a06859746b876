//! A reply to `tools/list` as a person saves it: as JSON or as an event stream, in a file or through a pipe.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::discovery::model::Item;
use crate::support::config::Document;
use crate::support::events::Events;
use crate::support::text::decode;

/// The path that stands for standard input.
const STANDARD_INPUT: &str = "-";
const MAX_PIPED_MIB: u64 = 256;
const MAX_PIPED_BYTES: u64 = MAX_PIPED_MIB * 1024 * 1024;
/// How much of a file is read to see how it starts.
const HEAD_BYTES: u64 = 256;
/// How an event stream starts, also after the headers that `curl -i` prints.
const STREAM_STARTS: [&str; 6] = ["event:", "data:", "id:", "retry:", ":", "HTTP/"];
/// How a JSON object starts, also after a comment.
const JSON_STARTS: [&str; 3] = ["{", "//", "/*"];

/// Whether a path names a pipe or standard input.
pub fn is_pipe(path: &Path) -> bool {
    #[cfg(unix)]
    if path
        .metadata()
        .is_ok_and(|metadata| std::os::unix::fs::FileTypeExt::is_fifo(&metadata.file_type()))
    {
        return true;
    }
    path == Path::new(STANDARD_INPUT) && !path.exists()
}

/// Reads a pipe or standard input to its end.
pub fn read_pipe(path: &Path) -> Result<Document> {
    let bytes = read_start(path, MAX_PIPED_BYTES + 1)
        .with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(
        bytes.len() as u64 <= MAX_PIPED_BYTES,
        "{} gives more than {MAX_PIPED_MIB} MiB",
        path.display()
    );
    Ok(Document::decode(path.to_owned(), &bytes))
}

/// Reads at most `limit` bytes from a pipe or from standard input.
fn read_start(path: &Path, limit: u64) -> std::io::Result<Vec<u8>> {
    if path == Path::new(STANDARD_INPUT) {
        read_at_most(std::io::stdin(), limit)
    } else {
        read_at_most(File::open(path)?, limit)
    }
}

fn read_at_most(reader: impl Read, limit: u64) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Whether a file starts as JSON or an event stream does. No assembly, program, project or solution does.
pub fn starts_like_reply(path: &Path) -> bool {
    // A solution filter is JSON too, but it is scanned.
    let is_solution_filter = path
        .extension()
        .is_some_and(|ending| ending.eq_ignore_ascii_case("slnf"));
    if is_solution_filter || !path.is_file() {
        return false;
    }
    let Ok(head) = File::open(path).and_then(|file| read_at_most(file, HEAD_BYTES)) else {
        return false;
    };
    let head = decode(&head);
    starts_with_any(&head, &JSON_STARTS) || starts_with_any(&head, &STREAM_STARTS)
}

/// Whether a text has one of the starts, after any white space.
fn starts_with_any(text: &str, starts: &[&str]) -> bool {
    let text = text.trim_start();
    starts.iter().any(|start| text.starts_with(start))
}

/// A document's JSON. Of an event stream, that is the last message that answers a request.
pub fn json_of(document: &Document) -> Result<Value> {
    if !starts_with_any(&document.text, &STREAM_STARTS) {
        return document.read();
    }
    let is_answer = |message: &Value| message.get("result").or(message.get("error")).is_some();
    let answer = messages_in(&document.text)
        .iter()
        .rev()
        .filter_map(|message| serde_json::from_str(message).ok())
        .find(is_answer);
    answer.with_context(|| {
        format!(
            "{} is an event stream with no whole reply in it",
            document.path.display()
        )
    })
}

/// The texts in an event stream that may be messages.
fn messages_in(stream: &str) -> Vec<String> {
    let mut events = Events::default();
    let mut messages = Vec::new();
    // An empty line ends an event, and a saved stream may lack the last one.
    for line in stream.lines().chain([""]) {
        messages.extend(events.read(line));
    }
    // After headers, the body may be plain JSON.
    if let Some((_, rest)) = stream.split_once("\n{") {
        messages.push(format!("{{{rest}"));
    }
    messages
}

/// The tools of a reply, with or without its envelope.
pub fn tools_of(mut json: Value, document: &Document) -> Result<Vec<Item>> {
    let path = document.path.display();
    if let Some(message) = json["error"]["message"].as_str() {
        bail!("{path} is a server's refusal, and no list of tools: {message}");
    }
    let reply = if json.get("result").is_some() {
        &mut json["result"]
    } else {
        &mut json
    };
    let Some(tools @ Value::Array(_)) = reply.get_mut("tools").map(Value::take) else {
        bail!(
            "{path} is neither a contract nor a reply to tools/list: it has no `formatVersion` and no list `tools`"
        );
    };
    ensure!(
        reply["nextCursor"].is_null(),
        "{path} is only one page of the tools, since it has a `nextCursor`. `verify --save` writes them all"
    );
    serde_json::from_value(tools).with_context(|| format!("{path}: `tools` is no list of tools"))
}
