//! The end of what a program has written.

use std::collections::VecDeque;

use crate::runtime::model::RESULT_BYTES;

const KEPT: usize = 64 << 10;

#[derive(Default)]
pub struct Tail {
    bytes: VecDeque<u8>,
    has_lost: bool,
}

impl Tail {
    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend(bytes);
        let excess = self.bytes.len().saturating_sub(KEPT);
        self.bytes.drain(..excess);
        self.has_lost |= excess > 0;
    }

    /// At most `limit` characters that end `skipped` before the end, and whether any come before them.
    /// They are fewer where more would not fit in one result.
    pub fn last(&mut self, limit: usize, skipped: usize) -> (String, bool) {
        let text = String::from_utf8_lossy(self.bytes.make_contiguous());
        let mut earlier = text.chars().rev().skip(skipped).peekable();
        let (mut taken, mut size) = (Vec::new(), 0);
        while let Some(character) = earlier.next_if(|_| taken.len() < limit && size < RESULT_BYTES)
        {
            size += match character {
                '\n' | '\t' | '\r' | '"' | '\\' => 2,
                '\0'..' ' => 6,
                other => other.len_utf8(),
            };
            taken.push(character);
        }
        (
            taken.into_iter().rev().collect(),
            earlier.peek().is_some() || self.has_lost,
        )
    }
}
