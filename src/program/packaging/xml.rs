//! The XML of a manifest or a project file, with the sites of its elements.

use std::rc::Rc;

use anyhow::{Result, ensure};
use roxmltree::{Document, Node};

use super::package::{FileSite, TextFile};

/// The parser recurses, so it is not given elements that nest deeper.
const MAX_DEPTH: usize = 64;

/// The markup that holds no elements, as its opening after the `<` and its closing.
const OPAQUE: [(&str, &str); 3] = [("!--", "-->"), ("![CDATA[", "]]>"), ("?", "?>")];

pub fn parse(file: &TextFile) -> Result<Document<'_>> {
    ensure!(
        !nests_too_deep(&file.text),
        "its elements nest deeper than {MAX_DEPTH} levels"
    );
    Ok(Document::parse(file.text.trim_start())?)
}

/// The site of an element of a file's document.
pub fn site(file: &Rc<TextFile>, element: Node<'_, '_>) -> FileSite {
    let skipped = file.text.len() - file.text.trim_start().len();
    let bytes = element.range();
    FileSite::part(file, skipped + bytes.start..skipped + bytes.end)
}

/// Whether an element has this name, in any letter case and any namespace.
pub fn is_named(element: Node<'_, '_>, name: &str) -> bool {
    element.tag_name().name().eq_ignore_ascii_case(name)
}

pub fn child<'a, 'x>(parent: Node<'a, 'x>, name: &str) -> Option<Node<'a, 'x>> {
    parent.children().find(|child| is_named(*child, name))
}

/// An element's text, without its comments and the white space around it.
pub fn content(element: Node<'_, '_>) -> String {
    let texts = element.children().filter(Node::is_text);
    let whole: String = texts.filter_map(|node| node.text()).collect();
    whole.trim().to_owned()
}

fn nests_too_deep(mut rest: &str) -> bool {
    let mut depth = 0_usize;
    while let Some((_, markup)) = rest.split_once('<') {
        if let Some((opening, closing)) = OPAQUE.iter().find(|pair| markup.starts_with(pair.0)) {
            let inside = &markup[opening.len()..];
            rest = inside.split_once(closing).map_or("", |(_, after)| after);
            continue;
        }
        let (tag, after) = markup.split_at(tag_length(markup));
        if tag.starts_with('/') {
            depth = depth.saturating_sub(1);
        } else if !tag.ends_with('/') {
            depth += 1;
        }
        if depth > MAX_DEPTH {
            return true;
        }
        rest = after;
    }
    false
}

/// The number of bytes before the first `>` that stands outside quotes.
fn tag_length(markup: &str) -> usize {
    let mut quote = None;
    for (offset, byte) in markup.bytes().enumerate() {
        match (quote, byte) {
            (None, b'>') => return offset,
            (None, b'"' | b'\'') => quote = Some(byte),
            (Some(open), _) if open == byte => quote = None,
            _ => {}
        }
    }
    markup.len()
}
