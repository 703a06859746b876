//! Lines and columns as the C# compiler counts them: from 1, and columns in UTF-16 code units.

use std::ops::Range;

pub(super) fn is_line_break(character: char) -> bool {
    matches!(character, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// Where the lines of a text start.
pub struct Lines(Vec<usize>);

impl Lines {
    pub fn of(text: &str) -> Self {
        let mut starts = vec![0];
        for (offset, line_break) in text.match_indices(is_line_break) {
            if !text[offset..].starts_with("\r\n") {
                starts.push(offset + line_break.len());
            }
        }
        Self(starts)
    }

    /// The number of the line that holds a byte.
    pub fn number_at(&self, offset: usize) -> u32 {
        self.0.partition_point(|start| *start <= offset) as u32
    }

    /// The bytes of a line, without its line break.
    pub fn bytes(&self, text: &str, number: u32) -> Option<Range<usize>> {
        let start = *self.0.get((number as usize).checked_sub(1)?)?;
        let next = self.0.get(number as usize).copied().unwrap_or(text.len());
        Some(start..start + text[start..next].trim_end_matches(is_line_break).len())
    }

    /// The line and the column of a byte.
    pub fn position(&self, text: &str, offset: usize) -> (u32, u32) {
        let number = self.number_at(offset);
        let before = &text[self.0[number as usize - 1]..offset];
        (number, before.encode_utf16().count() as u32 + 1)
    }

    /// The byte at a line and a column, which may be the one after the line's last.
    pub(super) fn offset(&self, text: &str, number: u32, column: u32) -> Option<usize> {
        let line = self.bytes(text, number)?;
        let mut current = 1;
        for (offset, character) in text[line.clone()].char_indices() {
            if current == column {
                return Some(line.start + offset);
            }
            current += character.len_utf16() as u32;
        }
        (current == column).then_some(line.end)
    }
}
