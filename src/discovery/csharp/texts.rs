//! Finds characters in strings and in XML comments.

use std::ops::Range;

use super::lines::is_line_break;
use super::tokens::{TokenKind, Tokens};

/// A string is taken for a piece of a text if the text has this many of its first words.
const WORDS_COMPARED: usize = 20;

impl Tokens {
    /// The bytes at which a part of a text is written, if the strings among some tokens spell that text.
    /// Where the same characters stand several times, the part is told by its place in their order.
    pub fn find_part_of_text(
        &self,
        range: Range<usize>,
        text: &str,
        part: Range<usize>,
    ) -> Option<Range<usize>> {
        let sought = &text[part.clone()];
        let tokens = self.list.get(range)?.iter();
        let pieces = tokens.filter(|token| {
            token.kind == TokenKind::Text && is_piece_of(&self.text[token.bytes.clone()], text)
        });
        let written: Vec<_> = pieces
            .flat_map(|token| self.find_all(token.bytes.clone(), sought))
            .collect();
        let shown = whole_matches(text, sought);
        let position = match shown.len() {
            0 | 1 => 0,
            count if count == written.len() => shown.iter().position(|each| *each == part)?,
            _ => return None,
        };
        written.into_iter().nth(position)
    }

    /// The bytes at which a text first stands in a string among some tokens.
    pub fn find_in_strings(&self, range: Range<usize>, sought: &str) -> Option<Range<usize>> {
        let tokens = self.list.get(range)?.iter();
        let mut strings = tokens.filter(|token| token.kind == TokenKind::Text);
        strings.find_map(|token| self.find(token.bytes.clone(), sought))
    }

    /// The bytes at which a text first stands in the XML comment before a token.
    pub fn find_in_xml_comment(&self, token: usize, sought: &str) -> Option<Range<usize>> {
        let mut lines = self.xml_comment_lines(token).into_iter();
        lines.find_map(|line| self.find(line, sought))
    }

    pub fn has_xml_comment(&self, token: usize) -> bool {
        !self.xml_comment_lines(token).is_empty()
    }

    /// What stands between the quotes, if some tokens end in one string without a hole.
    pub fn string_value(&self, range: Range<usize>) -> Option<&str> {
        let last = self.list.get(range.clone())?.last()?;
        let is_alone =
            range.len() == 1 || self.is(range.end - 2, b'=') || self.is(range.end - 2, b':');
        let written = &self.text[last.bytes.clone()];
        (last.kind == TokenKind::Text && is_alone).then(|| {
            written
                .trim_start_matches(['@', '$'])
                .trim_matches('"')
                .trim()
        })
    }

    /// The bytes of each line between a token and the one before that starts an XML comment.
    fn xml_comment_lines(&self, token: usize) -> Vec<Range<usize>> {
        let Some(next) = self.list.get(token) else {
            return Vec::new();
        };
        let previous = token.checked_sub(1).map(|index| &self.list[index]);
        let mut start = previous.map_or(0, |token| token.bytes.end);
        let mut lines = Vec::new();
        for line in self.text[start..next.bytes.start].split_inclusive(is_line_break) {
            let content = line.trim_start();
            if content.starts_with("/**")
                || (content.starts_with("///") && !content.starts_with("////"))
            {
                lines.push(start..start + line.len());
            }
            start += line.len();
        }
        lines
    }

    fn find(&self, bytes: Range<usize>, sought: &str) -> Option<Range<usize>> {
        self.find_all(bytes, sought).into_iter().next()
    }

    /// The places in some bytes at which a text stands, not as a part of a longer word.
    /// A single character is also found where an escape stands for it.
    fn find_all(&self, bytes: Range<usize>, sought: &str) -> Vec<Range<usize>> {
        let text = &self.text[bytes.clone()];
        let mut found = whole_matches(text, sought);
        found.extend(escapes_of(text, sought));
        found.sort_by_key(|each| each.start);
        let moved = |each: Range<usize>| bytes.start + each.start..bytes.start + each.end;
        found.into_iter().map(moved).collect()
    }
}

/// Whether a string, as it is written, may be a piece of a text. A word that starts with an escape is not compared.
fn is_piece_of(written: &str, text: &str) -> bool {
    let words = written.split(|each: char| !each.is_alphanumeric() && each != '\\');
    let plain = words.filter_map(|word| word.split('\\').next().filter(|start| !start.is_empty()));
    plain.take(WORDS_COMPARED).all(|word| text.contains(word))
}

fn whole_matches(text: &str, sought: &str) -> Vec<Range<usize>> {
    if sought.is_empty() {
        return Vec::new();
    }
    let is_in_word = |each: char| each.is_alphanumeric() || each == '_';
    let is_whole = |found: &Range<usize>| {
        let before = &text[..found.start];
        let follows_escape = ["\\n", "\\r", "\\t"]
            .iter()
            .any(|each| before.ends_with(each));
        let continues_word =
            sought.starts_with(is_in_word) && before.ends_with(is_in_word) && !follows_escape;
        let is_continued =
            sought.ends_with(is_in_word) && text[found.end..].starts_with(is_in_word);
        !continues_word && !is_continued
    };
    text.match_indices(sought)
        .map(|(start, _)| start..start + sought.len())
        .filter(is_whole)
        .collect()
}

fn escapes_of(text: &str, sought: &str) -> Vec<Range<usize>> {
    let Ok(character) = sought.parse::<char>() else {
        return Vec::new();
    };
    let mut units = [0; 2];
    let units = character.encode_utf16(&mut units).iter();
    let short: String = units.map(|unit| format!("\\u{unit:04x}")).collect();
    let long = format!("\\u{:08x}", u32::from(character));
    let text = text.to_ascii_lowercase();
    let found = text.match_indices(&long).chain(text.match_indices(&short));
    found
        .map(|(start, escape)| start..start + escape.len())
        .collect()
}
