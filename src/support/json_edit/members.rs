//! The space, comments and commas between the members of an object or an array.

use jsonc_parser::Scanner;
use jsonc_parser::common::Range;
use jsonc_parser::tokens::Token;

use super::layout::Layout;

/// The text of a property or an element after an edit.
pub enum Member {
    /// It takes the place of the old member with this index, and keeps that one's comments.
    Kept(usize, String),
    Added(String),
}

/// An object or an array, without the text of its members.
pub struct Container<'a> {
    opening: &'a str,
    surroundings: Vec<Surroundings<'a>>,
    /// What stands after the last member's line, with the closing bracket.
    closing: String,
    has_trailing_comma: bool,
    /// The indentation of an added member, if members have lines of their own.
    indent: Option<String>,
    /// What separates an added member from the one before it.
    separator: String,
    line_break: &'static str,
}

/// What stands around one member and belongs to it.
#[derive(Default)]
struct Surroundings<'a> {
    leading: &'a str,
    before_comma: &'a str,
    has_comma: bool,
    /// The comments that follow on the member's own line.
    trailing: &'a str,
    ends_with_line_comment: bool,
}

impl<'a> Container<'a> {
    pub fn read(
        text: &'a str,
        whole: Range,
        members: impl Iterator<Item = Range>,
        layout: &Layout<'a>,
    ) -> Self {
        let members: Vec<Range> = members.collect();
        let mut surroundings = Vec::new();
        let mut position = whole.start + 1;
        for (index, member) in members.iter().enumerate() {
            let next = members
                .get(index + 1)
                .map_or(whole.end - 1, |next| next.start);
            let leading = &text[position..member.start];
            let (around, length) = Surroundings::read(leading, &text[member.end..next]);
            surroundings.push(around);
            position = member.end + length;
        }

        let mut closing = text[position..whole.end].to_owned();
        let starts_line = |around: &Surroundings<'_>| around.leading.contains(['\r', '\n']);
        let indent = match surroundings.iter().position(starts_line) {
            Some(index) => layout.indent_at(members[index].start).map(str::to_owned),
            None if members.is_empty() => {
                let outer = layout.indent_at(whole.start);
                if let Some(outer) = outer.filter(|_| !closing.contains(['\r', '\n'])) {
                    closing = [layout.line_break, outer, closing.trim_start()].concat();
                }
                outer
                    .zip(layout.step)
                    .map(|(outer, step)| [outer, step].concat())
            }
            None => None,
        };
        let separator = match (&indent, layout.step) {
            (Some(indent), _) => format!("{}{indent}", layout.line_break),
            (None, Some(_)) => " ".to_owned(),
            (None, None) => String::new(),
        };
        Self {
            opening: &text[whole.start..=whole.start],
            has_trailing_comma: surroundings.last().is_some_and(|last| last.has_comma),
            surroundings,
            closing,
            indent,
            separator,
            line_break: layout.line_break,
        }
    }

    pub fn indent(&self) -> Option<&str> {
        self.indent.as_deref()
    }

    /// The container's text with these members.
    pub fn write(&self, members: &[Member]) -> String {
        let added = Surroundings {
            leading: &self.separator,
            ..Surroundings::default()
        };
        let mut text = self.opening.to_owned();
        let mut is_in_comment = false;
        for (index, member) in members.iter().enumerate() {
            let (around, content) = match member {
                Member::Kept(old, content) => (&self.surroundings[*old], content),
                Member::Added(content) => (&added, content),
            };
            let has_comma = index + 1 < members.len() || self.has_trailing_comma;
            let comma = if has_comma { "," } else { "" };
            self.append(&mut text, around.leading, is_in_comment);
            text.extend([content, around.before_comma, comma, around.trailing]);
            is_in_comment = around.ends_with_line_comment;
        }
        let is_bare = members.is_empty() && self.closing.trim_start().len() == 1;
        let closing = if is_bare {
            self.closing.trim_start()
        } else {
            &self.closing
        };
        self.append(&mut text, closing, is_in_comment);
        text
    }

    /// Appends what follows a member, and first ends a line comment that would swallow it.
    fn append(&self, text: &mut String, next: &str, is_in_comment: bool) {
        if is_in_comment && !next.starts_with(['\r', '\n']) {
            text.push_str(self.line_break);
        }
        text.push_str(next);
    }
}

impl<'a> Surroundings<'a> {
    /// Reads the gap that follows a member, and gives the length of the part that belongs to that member.
    fn read(leading: &'a str, gap: &'a str) -> (Self, usize) {
        let mut tokens = Vec::new();
        let mut scanner = Scanner::new(gap, &Default::default());
        // The text has been parsed, so a gap holds nothing but comments and one comma.
        while let Ok(Some(token)) = scanner.scan() {
            tokens.push((token, scanner.token_start(), scanner.token_end()));
        }
        let comma = tokens.iter().find(|(token, ..)| *token == Token::Comma);
        let (comma_start, comma_end) = comma.map_or((0, 0), |(_, start, end)| (*start, *end));

        let mut end = comma_end;
        let mut ends_with_line_comment = false;
        for (token, start, token_end) in tokens.iter().filter(|each| each.1 >= comma_end) {
            if gap[end..*start].contains(['\r', '\n']) {
                break;
            }
            end = *token_end;
            ends_with_line_comment = matches!(token, Token::CommentLine(_));
        }
        let surroundings = Self {
            leading,
            before_comma: &gap[..comma_start],
            has_comma: comma.is_some(),
            trailing: &gap[comma_end..end],
            ends_with_line_comment,
        };
        (surroundings, end)
    }
}
