//! Splits C# into tokens. Comments and inactive code give none.

use super::directives::Directives;
use super::lines::is_line_break;
use super::tokens::{Token, TokenKind};

/// How deep interpolated strings may lie in each other.
const MAX_NESTED_STRINGS: usize = 32;
/// A raw string starts with at least this many quotes.
const RAW_QUOTES: usize = 3;

/// The tokens of a text, or `None` if it is not understood to its end.
pub(super) fn lex(text: &str, directives: &mut Directives) -> Option<Vec<Token>> {
    let mut lexer = Lexer {
        text,
        offset: 0,
        tokens: Vec::new(),
        open_brackets: Vec::new(),
        nested_strings: 0,
        directives,
    };
    while !lexer.rest().is_empty() {
        lexer.step()?;
    }
    let is_whole = lexer.open_brackets.is_empty() && !lexer.directives.has_open_condition();
    is_whole.then_some(lexer.tokens)
}

struct Lexer<'a> {
    text: &'a str,
    offset: usize,
    tokens: Vec<Token>,
    open_brackets: Vec<usize>,
    nested_strings: usize,
    directives: &'a mut Directives,
}

/// How a string is delimited.
#[derive(Clone, Copy)]
struct StringForm {
    /// How many braces open an interpolation. A plain string has 0.
    dollars: usize,
    quotes: usize,
    is_verbatim: bool,
}

impl<'a> Lexer<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.offset..]
    }

    fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    fn skip_character(&mut self) -> Option<()> {
        self.offset += self.peek()?.len_utf8();
        Some(())
    }

    fn take_while(&mut self, is_taken: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let length = rest.find(|each| !is_taken(each)).unwrap_or(rest.len());
        self.offset += length;
        &rest[..length]
    }

    /// Adds the token from `start` to the current offset.
    fn push(&mut self, kind: TokenKind, start: usize) {
        self.tokens.push(Token {
            kind,
            bytes: start..self.offset,
            partner: self.tokens.len(),
            parent: self.open_brackets.last().copied(),
        });
    }

    fn open(&mut self, bracket: u8, start: usize) {
        self.push(TokenKind::Sign(bracket), start);
        self.open_brackets.push(self.tokens.len() - 1);
    }

    fn close(&mut self, opening: u8, closing: u8, start: usize) -> Option<()> {
        let partner = self.open_brackets.pop()?;
        let index = self.tokens.len();
        self.push(TokenKind::Sign(closing), start);
        self.tokens[index].partner = partner;
        self.tokens[partner].partner = index;
        (self.tokens[partner].kind == TokenKind::Sign(opening)).then_some(())
    }

    /// Passes over one token, comment, directive or run of white space.
    fn step(&mut self) -> Option<()> {
        let start = self.offset;
        let first = self.peek()?;
        match self.rest().as_bytes() {
            _ if is_space(first) => {
                self.take_while(is_space);
            }
            [b'/', b'/', ..] => {
                self.take_while(|each| !is_line_break(each));
            }
            [b'/', b'*', ..] => self.offset += self.rest()[2..].find("*/")? + "/**/".len(),
            [b'#', ..] => self.directive()?,
            [b'"' | b'$', ..] | [b'@', b'"' | b'$', ..] => self.string()?,
            [b'\'', ..] => self.character()?,
            _ if is_in_word(first) => {
                self.take_while(is_in_word);
                self.push(TokenKind::Word, start);
            }
            [b'=', b'>', ..] => {
                self.offset += 2;
                self.push(TokenKind::Arrow, start);
            }
            [b'=' | b'!' | b'<' | b'>', b'=', ..] => {
                self.offset += 2;
                self.push(TokenKind::Comparison, start);
            }
            bytes => self.sign(bytes[0])?,
        }
        Some(())
    }

    fn sign(&mut self, sign: u8) -> Option<()> {
        let start = self.offset;
        self.offset += 1;
        match sign {
            b'(' | b'[' | b'{' => self.open(sign, start),
            b')' => self.close(b'(', sign, start)?,
            b']' => self.close(b'[', sign, start)?,
            b'}' => self.close(b'{', sign, start)?,
            _ => self.push(TokenKind::Sign(sign), start),
        }
        Some(())
    }

    /// Passes over a directive, and over the lines that it makes inactive. Those need not be C#.
    fn directive(&mut self) -> Option<()> {
        loop {
            let first = self.peek()?;
            let start = self.offset;
            let line = self.take_while(|each| !is_line_break(each));
            if first == '#' {
                self.directives.read(&line[1..], start + 1)?;
            }
            if self.directives.is_active() {
                return Some(());
            }
            self.take_while(is_space);
        }
    }

    fn character(&mut self) -> Option<()> {
        let start = self.offset;
        self.offset += 1;
        while self.peek()? != '\'' {
            self.escaped_character()?;
        }
        self.offset += 1;
        self.push(TokenKind::Text, start);
        Some(())
    }

    /// Passes over one character of a literal that has escapes and cannot span lines.
    fn escaped_character(&mut self) -> Option<()> {
        if self.peek()? == '\\' {
            self.offset += 1;
        }
        self.peek().filter(|each| !is_line_break(*each))?;
        self.skip_character()
    }

    /// Passes over what opens a string.
    fn string_form(&mut self) -> Option<StringForm> {
        let prefix = self.take_while(|each| each == '$' || each == '@');
        let is_verbatim = prefix.contains('@');
        let quotes = match self.rest().bytes().take_while(|each| *each == b'"').count() {
            0 => return None,
            run if run >= RAW_QUOTES && !is_verbatim => run,
            _ => 1,
        };
        self.offset += quotes;
        Some(StringForm {
            dollars: prefix.matches('$').count(),
            quotes,
            is_verbatim,
        })
    }

    fn string(&mut self) -> Option<()> {
        let mut start = self.offset;
        let form = self.string_form()?;
        let is_raw = form.quotes >= RAW_QUOTES;
        loop {
            match self.peek()? {
                '"' => {
                    let run = self.take_while(|each| each == '"').len();
                    let is_end = if form.is_verbatim {
                        run % 2 == 1
                    } else {
                        run >= form.quotes
                    };
                    if is_end {
                        self.push(TokenKind::Text, start);
                        return Some(());
                    }
                }
                '{' if form.dollars > 0 => {
                    let run = self.take_while(|each| each == '{').len();
                    let opens_hole = if is_raw {
                        run >= form.dollars
                    } else {
                        run % 2 == 1
                    };
                    if opens_hole {
                        self.offset -= 1;
                        self.push(TokenKind::Text, start);
                        self.interpolation()?;
                        start = self.offset;
                    }
                }
                _ if is_raw || form.is_verbatim => self.skip_character()?,
                _ => self.escaped_character()?,
            }
        }
    }

    /// Passes over an interpolation, from the last of its opening braces to the first of its closing ones.
    fn interpolation(&mut self) -> Option<()> {
        if self.nested_strings == MAX_NESTED_STRINGS {
            return None;
        }
        self.nested_strings += 1;
        self.offset += 1;
        self.open(b'(', self.offset - 1);
        let depth = self.open_brackets.len();
        while self.open_brackets.len() > depth || !matches!(self.peek()?, '}' | ':') {
            self.step()?;
        }
        // What follows a colon is a format, and no code.
        self.take_while(|each| each != '}');
        self.skip_character()?;
        self.nested_strings -= 1;
        self.close(b'(', b')', self.offset - 1)
    }
}

fn is_space(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{FEFF}' | '\u{1A}')
}

/// Outside strings and comments, valid C# has characters beyond ASCII only as white space and in identifiers.
fn is_in_word(character: char) -> bool {
    character.is_ascii_alphanumeric()
        || matches!(character, '_' | '@' | '\\')
        || !(character.is_ascii() || is_space(character))
}
