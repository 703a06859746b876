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

const STANDARD_INPUT: &str = "-";
const MAX_PIPED_MIB: u64 = 256;
/// How an event stream starts, also after the headers that `curl -i` prints.
const STREAM_STARTS: [&str; 6] = ["event:", "data:", "id:", "retry:", ":", "HTTP/"];
const JSON_STARTS: [&str; 3] = ["{", "//", "/*"];

pub fn is_pipe(path: &Path) -> bool {
    #[cfg(unix)]
    if path
        .metadata()
        .is_ok_and(|facts| std::os::unix::fs::FileTypeExt::is_fifo(&facts.file_type()))
    {
        return true;
    }
    path == Path::new(STANDARD_INPUT) && !path.exists()
}

pub fn read_pipe(path: &Path) -> Result<Document> {
    let read = || -> std::io::Result<Vec<u8>> {
        let pipe: Box<dyn Read> = if path == Path::new(STANDARD_INPUT) {
            Box::new(std::io::stdin())
        } else {
            Box::new(File::open(path)?)
        };
        let mut bytes = Vec::new();
        pipe.take((MAX_PIPED_MIB << 20) + 1)
            .read_to_end(&mut bytes)
            .map(|_| bytes)
    };
    let bytes = read().with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(
        bytes.len() as u64 <= MAX_PIPED_MIB << 20,
        "{} gives more than {MAX_PIPED_MIB} MiB",
        path.display()
    );
    Ok(Document::decode(path.to_owned(), &bytes))
}

/// Whether a file starts as JSON or an event stream does. No assembly, program, project or solution does.
pub fn starts_as_one(path: &Path) -> bool {
    let mut head = Vec::new();
    let is_read = path.is_file()
        && File::open(path)
            .and_then(|file| file.take(256).read_to_end(&mut head))
            .is_ok();
    let is_solution_filter = path
        .extension()
        .is_some_and(|ending| ending.eq_ignore_ascii_case("slnf"));
    let head = decode(&head);
    is_read
        && !is_solution_filter
        && (starts_with(&head, &JSON_STARTS) || starts_with(&head, &STREAM_STARTS))
}

fn starts_with(text: &str, starts: &[&str]) -> bool {
    starts
        .iter()
        .any(|start| text.trim_start().starts_with(start))
}

/// A document's JSON. Of an event stream, that is the last message that answers a request.
pub fn json_of(document: &Document) -> Result<Value> {
    if !starts_with(&document.text, &STREAM_STARTS) {
        return document.read();
    }
    let mut events = Events::default();
    let mut messages: Vec<String> = document
        .text
        .lines()
        .chain([""])
        .filter_map(|line| events.read(line))
        .collect();
    // After headers, the body may be plain JSON.
    messages.extend(
        document
            .text
            .split_once("\n{")
            .map(|(_, rest)| format!("{{{rest}")),
    );
    let mut parsed = messages
        .iter()
        .rev()
        .filter_map(|data| serde_json::from_str::<Value>(data).ok());
    let answer = parsed.find(|message| message.get("result").or(message.get("error")).is_some());
    answer.with_context(|| {
        format!(
            "{} is an event stream with no whole reply in it",
            document.path.display()
        )
    })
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
