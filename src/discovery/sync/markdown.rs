//! The marked regions of a Markdown file.

use std::ops::Range;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use regex_lite::Regex;

use crate::discovery::model::Server;
use crate::discovery::report::reference::{self, Region};
use crate::support::config::nearest;
use crate::support::text_edit::line_break;

const REGIONS: [(&str, Region); 4] = [
    ("tools", Region::Tools),
    ("prompts", Region::Prompts),
    ("resources", Region::Resources),
    ("reference", Region::Reference),
];

static MARKER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)<!--\s*(/?)\s*mcp-discover\s*:\s*([\w-]*)\s*-->").expect("it is valid")
});

/// The starts of the blocks of HTML that stand for a code block and for a heading.
static CODE_BLOCK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)^\s*<pre[\s>]").expect("it is valid"));
static HEADING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)^\s*<h([1-6])[\s>]").expect("it is valid"));

/// A comment that opens or closes a region.
struct Marker {
    range: Range<usize>,
    /// The region's name, in lower case.
    name: String,
    is_closing: bool,
    /// Whether it stands in a list item or a quotation, whose lines all need a prefix.
    is_nested: bool,
}

/// What matters of a Markdown text, in the text's order.
enum Landmark {
    Marker(Marker),
    Heading { level: usize },
}

/// The text with each region filled. Gives `None` if the text has no marker.
pub fn update(text: &str, server: &Server) -> Result<Option<String>> {
    // The parser does not take a carriage return alone for the end of a line.
    if text.contains('\r') && !text.contains('\n') {
        let new = update(&text.replace('\r', "\n"), server)?;
        return Ok(new.map(|new| new.replace('\n', "\r")));
    }
    let line_of = |marker: &Marker| text[..marker.range.start].matches('\n').count() + 1;
    let mut new = String::new();
    let mut copied = 0;
    let mut heading_level = 1;
    let mut open: Option<Marker> = None;
    for landmark in landmarks(text) {
        let marker = match landmark {
            Landmark::Heading { level } => {
                if open.is_none() {
                    heading_level = level;
                }
                continue;
            }
            Landmark::Marker(marker) => marker,
        };
        let region =
            region_named(&marker.name).with_context(|| format!("line {}", line_of(&marker)))?;
        match open.take() {
            None if marker.is_closing => bail!(
                "line {}: <!-- /mcp-discover:{1} --> has no <!-- mcp-discover:{1} --> before it",
                line_of(&marker),
                marker.name
            ),
            None => open = Some(marker),
            Some(opening) if marker.is_closing && opening.name == marker.name => {
                let content = content_of(region, server, heading_level + 1)?;
                new.push_str(&text[copied..opening.range.end]);
                new.push_str(&laid_out(&content, text, &opening));
                copied = marker.range.start;
            }
            Some(opening) => {
                open = Some(opening);
                break;
            }
        }
    }
    if let Some(opening) = open {
        bail!(
            "line {}: <!-- mcp-discover:{1} --> has no <!-- /mcp-discover:{1} --> as its next marker",
            line_of(&opening),
            opening.name
        );
    }
    Ok((copied > 0).then(|| new + &text[copied..]))
}

fn region_named(name: &str) -> Result<Region> {
    let found = REGIONS.into_iter().find(|(known, _)| *known == name);
    found.map(|(_, region)| region).with_context(|| {
        let names = REGIONS.map(|(known, _)| known);
        let nearest = nearest(name, &names).unwrap_or_default();
        format!("there is no region `{name}`. The nearest is `{nearest}`")
    })
}

fn content_of(region: Region, server: &Server, heading_level: usize) -> Result<String> {
    let needs_other_lists = matches!(region, Region::Prompts | Region::Resources);
    ensure!(
        !(needs_other_lists && server.contract.is_saved_reply()),
        "{} is a reply to tools/list, which says nothing of prompts and resources",
        server.path
    );
    Ok(reference::region(server, region, heading_level))
}

/// The markers and headings of a text. A marker in a code block or a code span is only an example.
fn landmarks(text: &str) -> Vec<Landmark> {
    let mut landmarks = Vec::new();
    let mut depth = 0_usize;
    for (event, range) in Parser::new(text).into_offset_iter() {
        match event {
            Event::Start(Tag::Item | Tag::BlockQuote(_)) => depth += 1,
            Event::End(TagEnd::Item | TagEnd::BlockQuote(_)) => depth -= 1,
            Event::Start(Tag::Heading { level, .. }) => landmarks.push(Landmark::Heading {
                level: level as usize,
            }),
            Event::Start(Tag::HtmlBlock) if CODE_BLOCK.is_match(&text[range.clone()]) => {}
            Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_) => {
                if let Some(heading) = HEADING.captures(&text[range.clone()]) {
                    let level = heading[1].parse().unwrap_or(1);
                    landmarks.push(Landmark::Heading { level });
                }
                for found in MARKER.captures_iter(&text[range.clone()]) {
                    let whole = found.get(0).map(|whole| whole.range()).unwrap_or_default();
                    landmarks.push(Landmark::Marker(Marker {
                        range: range.start + whole.start..range.start + whole.end,
                        name: found[2].to_lowercase(),
                        is_closing: !found[1].is_empty(),
                        is_nested: depth > 0,
                    }));
                }
            }
            _ => {}
        }
    }
    landmarks
}

/// All that stands between two markers: the content between blank lines, with the file's own line breaks.
fn laid_out(content: &str, text: &str, opening: &Marker) -> String {
    let line_break = line_break(text);
    let prefix = if opening.is_nested {
        let line = text[..opening.range.start].rsplit(['\r', '\n']).next();
        continuation_of(line.unwrap_or_default())
    } else {
        String::new()
    };
    let mut region = line_break.to_owned();
    for line in [""].into_iter().chain(content.lines()).chain([""]) {
        let prefix = if line.is_empty() {
            prefix.trim_end()
        } else {
            &prefix
        };
        region.extend([prefix, line, line_break]);
    }
    region + &prefix
}

/// The prefix that keeps a further line within the list items and quotations that this line starts with.
fn continuation_of(line: &str) -> String {
    let is_structure = |each: &char| each.is_ascii_digit() || " \t>-+*.)".contains(*each);
    let blank_out = |each: char| if "\t>".contains(each) { each } else { ' ' };
    line.chars()
        .take_while(is_structure)
        .map(blank_out)
        .collect()
}
