//! Reads a description into paragraphs, lists and code. Whatever else looks like markup stays text.

/// How deep lists may nest. A deeper item stays a line of text.
const MAX_LIST_DEPTH: usize = 4;
const FENCE: &str = "```";

/// A piece of a line. Its text is not escaped.
#[derive(Clone, PartialEq)]
pub enum Span {
    Text(String),
    Code(String),
    /// One of the page's own labels. No description gives this.
    Strong(&'static str),
    /// A link to another item of the page. No description gives this either.
    Link {
        key: String,
        anchor: String,
    },
}

pub type Line = Vec<Span>;

#[derive(Clone)]
pub enum Block {
    Paragraph(Vec<Line>),
    List(Vec<ListItem>),
    Code(String),
}

#[derive(Clone)]
pub struct ListItem {
    /// An item with a bullet has no number.
    pub number: Option<u32>,
    pub blocks: Vec<Block>,
}

impl Span {
    pub fn bytes(&self) -> usize {
        match self {
            Self::Text(text) | Self::Code(text) | Self::Link { key: text, .. } => text.len(),
            Self::Strong(label) => label.len(),
        }
    }
}

pub fn text(text: impl Into<String>) -> Span {
    Span::Text(text.into())
}

pub fn code(text: impl Into<String>) -> Span {
    Span::Code(text.into())
}

/// The lines with a separator between each two.
pub fn separated(lines: impl IntoIterator<Item = Line>, separator: &str) -> Line {
    let lines: Vec<Line> = lines.into_iter().collect();
    lines.join(&text(separator))
}

/// Reads a description.
pub fn blocks(description: &str) -> Vec<Block> {
    let description = description
        .replace("\r\n", "\n")
        .replace('\r', "\n")
        .replace('\t', "    ");
    let lines: Vec<&str> = description.lines().collect();
    read_blocks(&lines, 0)
}

/// Reads one line, in which a pair of backticks marks code. If they do not pair up, all of the line is text.
pub fn line(line: &str) -> Line {
    let line = line.trim();
    if line.matches('`').count() % 2 == 1 || line.contains("``") {
        return vec![text(line)];
    }
    let parts = line.split('`').enumerate();
    parts
        .filter(|(_, part)| !part.is_empty())
        .map(|(index, part)| {
            if index % 2 == 1 {
                code(part)
            } else {
                text(part)
            }
        })
        .collect()
}

/// A description on one line.
pub fn unwrapped(description: &str) -> String {
    description.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn read_blocks(mut lines: &[&str], depth: usize) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut follows_gap = false;
    while let [first, rest @ ..] = lines {
        lines = rest;
        if first.trim().is_empty() {
            follows_gap = true;
            continue;
        }
        if let Some(length) = fenced_length(first, rest) {
            blocks.push(Block::Code(without_indent(&rest[..length], indent(first))));
            lines = &rest[length + 1..];
        } else if let Some((number, content)) = list_marker(first)
            && depth < MAX_LIST_DEPTH
        {
            let is_inside = |line: &&&str| !line.trim().is_empty() && indent(line) > indent(first);
            let (inside, after) = rest.split_at(rest.iter().take_while(is_inside).count());
            let item_blocks = read_blocks(&[&[content], inside].concat(), depth + 1);
            add_item(&mut blocks, number, item_blocks);
            lines = after;
        } else if let Some(Block::Paragraph(paragraph)) = blocks.last_mut()
            && !follows_gap
        {
            paragraph.push(line(first));
        } else {
            blocks.push(Block::Paragraph(vec![line(first)]));
        }
        follows_gap = false;
    }
    blocks
}

/// Adds an item to the list that the blocks end with, or starts a list.
fn add_item(blocks: &mut Vec<Block>, number: Option<u32>, content: Vec<Block>) {
    let item = ListItem {
        number,
        blocks: content,
    };
    match blocks.last_mut() {
        Some(Block::List(items)) if items[0].number.is_some() == number.is_some() => {
            items.push(item);
        }
        _ => blocks.push(Block::List(vec![item])),
    }
}

/// How many of the following lines are code, if this line opens a fence and one of them closes it.
fn fenced_length(line: &str, following: &[&str]) -> Option<usize> {
    let language = line.trim().strip_prefix(FENCE)?;
    if !language.chars().all(char::is_alphanumeric) {
        return None;
    }
    let is_fence = |line: &&str| line.trim_start().starts_with(FENCE);
    let length = following.iter().position(is_fence)?;
    (following[length].trim() == FENCE).then_some(length)
}

/// The number and the content of a line that starts an item of a list.
fn list_marker(line: &str) -> Option<(Option<u32>, &str)> {
    let (marker, content) = line.trim().split_once(' ')?;
    if ["-", "*", "+", "•"].contains(&marker) {
        return Some((None, content));
    }
    let digits = marker.strip_suffix(['.', ')'])?;
    let is_number = digits.len() <= 3 && digits.bytes().all(|byte| byte.is_ascii_digit());
    let number = digits.parse().ok().filter(|_| is_number)?;
    Some((Some(number), content))
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

fn without_indent(lines: &[&str], width: usize) -> String {
    let lines: Vec<&str> = lines
        .iter()
        .map(|line| line[indent(line).min(width)..].trim_end())
        .collect();
    lines.join("\n")
}
