//! The tokens of a file, with its brackets paired. A token is named by its index.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TokenKind {
    /// An identifier, a keyword or a number.
    Word,
    /// A string or a character. An interpolated string has one for each piece between its holes.
    Text,
    /// `=>`
    Arrow,
    /// `==`, `!=`, `<=` or `>=`.
    Comparison,
    /// Any other character. The braces around an interpolation count as parentheses.
    Sign(u8),
}

pub(super) struct Token {
    pub kind: TokenKind,
    pub bytes: Range<usize>,
    /// The other bracket of a pair. Any other token is its own partner.
    pub partner: usize,
    /// The nearest opening bracket that encloses the token.
    pub parent: Option<usize>,
}

/// A text with the tokens of its active code.
pub struct Tokens {
    pub text: String,
    pub(super) list: Vec<Token>,
}

impl Tokens {
    pub fn all(&self) -> Range<usize> {
        0..self.list.len()
    }

    pub(super) fn kind(&self, index: usize) -> Option<TokenKind> {
        Some(self.list.get(index)?.kind)
    }

    pub fn is(&self, index: usize, sign: u8) -> bool {
        self.kind(index) == Some(TokenKind::Sign(sign))
    }

    pub(super) fn is_arrow(&self, index: usize) -> bool {
        self.kind(index) == Some(TokenKind::Arrow)
    }

    /// A word as it is written, so that `@class` is no keyword.
    pub fn word(&self, index: usize) -> Option<&str> {
        let token = self.list.get(index)?;
        (token.kind == TokenKind::Word).then(|| &self.text[token.bytes.clone()])
    }

    /// The name that a word stands for.
    pub fn name(&self, index: usize) -> Option<&str> {
        Some(self.word(index)?.trim_start_matches('@'))
    }

    pub fn partner(&self, index: usize) -> usize {
        self.list.get(index).map_or(index, |token| token.partner)
    }

    pub fn parent(&self, index: usize) -> Option<usize> {
        self.list.get(index)?.parent
    }

    /// The token after this one, or for an opening bracket the token after its partner.
    pub(super) fn after(&self, index: usize) -> usize {
        self.partner(index).max(index) + 1
    }

    /// The tokens between an opening bracket and its partner.
    pub fn inside(&self, bracket: usize) -> Range<usize> {
        bracket + 1..self.partner(bracket)
    }

    /// The tokens of a range that none of its brackets encloses. A pair of brackets is given by the first.
    pub(super) fn outermost(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(range.start), |index| Some(self.after(*index)))
            .take_while(move |index| *index < range.end)
    }

    /// The bytes from the first of some tokens to the last. An empty range has none.
    pub fn bytes(&self, range: Range<usize>) -> Option<Range<usize>> {
        let tokens = self.list.get(range)?;
        Some(tokens.first()?.bytes.start..tokens.last()?.bytes.end)
    }

    /// The tokens that start in a range of bytes.
    pub fn starting_in(&self, bytes: &Range<usize>) -> Range<usize> {
        let first_from = |offset| self.list.partition_point(|each| each.bytes.start < offset);
        first_from(bytes.start)..first_from(bytes.end)
    }

    /// The tokens of a range of bytes, if that starts and ends with a token.
    pub(super) fn within(&self, bytes: Range<usize>) -> Option<Range<usize>> {
        let range = self.starting_in(&bytes);
        (self.bytes(range.clone())? == bytes).then_some(range)
    }

    /// The token after the type arguments that start at `index`, or `index` itself if none start there.
    pub(super) fn after_type_arguments(&self, index: usize) -> usize {
        if !self.is(index, b'<') {
            return index;
        }
        let mut depth = 0;
        for each in self.outermost(index..self.list.len()) {
            match self.list[each].kind {
                TokenKind::Sign(b'<') => depth += 1,
                TokenKind::Sign(b'>') if depth == 1 => return each + 1,
                TokenKind::Sign(b'>') => depth -= 1,
                TokenKind::Word
                | TokenKind::Sign(b',' | b'.' | b':' | b'?' | b'*' | b'(' | b'[') => {}
                _ => break,
            }
        }
        index
    }

    /// The `<` of the type arguments that end at the `>` at `index`.
    pub(super) fn start_of_type_arguments(&self, mut index: usize) -> Option<usize> {
        let mut depth = 0;
        loop {
            match self.kind(index)? {
                TokenKind::Sign(b'>') => depth += 1,
                TokenKind::Sign(b'<') if depth == 1 => return Some(index),
                TokenKind::Sign(b'<') => depth -= 1,
                TokenKind::Sign(b')' | b']') => index = self.partner(index),
                TokenKind::Word | TokenKind::Sign(b',' | b'.' | b':' | b'?' | b'*') => {}
                _ => return None,
            }
            index = index.checked_sub(1)?;
        }
    }

    /// Where the parameter, argument or expression that starts at `index` ends: at a comma, a semicolon or a closing
    /// bracket.
    pub(super) fn end_of_item(&self, mut index: usize) -> usize {
        loop {
            match self.kind(index) {
                None | Some(TokenKind::Sign(b',' | b';' | b')' | b']' | b'}')) => return index,
                Some(TokenKind::Sign(b'<')) => {
                    index = self.after_type_arguments(index).max(index + 1);
                }
                Some(_) => index = self.after(index),
            }
        }
    }

    /// The items that commas separate between an opening bracket and its partner.
    pub(super) fn items(&self, bracket: usize) -> Vec<Range<usize>> {
        let mut items = Vec::new();
        let mut rest = self.inside(bracket);
        while !rest.is_empty() {
            let end = self.end_of_item(rest.start);
            items.push(rest.start..end);
            rest.start = end + 1;
        }
        items
    }
}
