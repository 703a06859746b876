//! Characters to tokens.

use super::{Literal, MAX_DEPTH, Piece, SyntaxError, parser};

type Result<T> = std::result::Result<T, SyntaxError>;

/// Longer ones first. `>` always stands alone, since it also closes type arguments.
const SYMBOLS: [&str; 45] = [
    "<<=", "??=", "=>", "==", "!=", "<=", "&&", "||", "??", "?.", "<<", "+=", "-=", "*=", "/=",
    "%=", "&=", "|=", "^=", "++", "--", "+", "-", "*", "/", "%", "&", "|", "^", "!", "~", "<", ">",
    "=", "?", ":", ".", ",", "(", ")", "[", "]", "{", "}", ";",
];

#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    Word(String),
    Symbol(&'static str),
    Literal(Literal),
    Interpolated(Vec<Piece>),
    End,
}

pub struct Lexer<'a> {
    pub text: &'a [char],
    pub at: usize,
    /// How many interpolated strings enclose the position.
    pub depth: u32,
}

impl Lexer<'_> {
    fn peek(&self, ahead: usize) -> char {
        self.text.get(self.at + ahead).copied().unwrap_or('\0')
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = text
            .chars()
            .enumerate()
            .all(|(ahead, wanted)| self.peek(ahead) == wanted);
        self.at += if found { text.len() } else { 0 };
        found
    }

    fn take_while(&mut self, is_wanted: impl Fn(char) -> bool) -> String {
        let taken: String = self.text[self.at..]
            .iter()
            .take_while(|&&each| is_wanted(each))
            .collect();
        self.at += taken.chars().count();
        taken
    }

    /// Each token with its position. In a hole, they end at the `}`, `,` or `:` that is in no bracket.
    pub fn tokens(&mut self, in_hole: bool) -> Result<Vec<(usize, Token)>> {
        let (mut tokens, mut open) = (Vec::new(), 0);
        loop {
            self.take_while(char::is_whitespace);
            let start = self.at;
            if start == self.text.len() || (in_hole && open == 0 && "},:".contains(self.peek(0))) {
                tokens.push((start, Token::End));
                return Ok(tokens);
            }
            open +=
                i32::from("([{".contains(self.peek(0))) - i32::from(")]}".contains(self.peek(0)));
            tokens.push((start, self.token()?));
        }
    }

    fn token(&mut self) -> Result<Token> {
        let (start, first) = (self.at, self.peek(0));
        let is_word = |each: char| each.is_alphanumeric() || each == '_';
        if first.is_ascii_digit() || (first == '.' && self.peek(1).is_ascii_digit()) {
            return self
                .number()
                .map(Token::Literal)
                .ok_or_else(|| error(start, "the number is malformed or too large"));
        }
        for (opening, is_interpolated, is_verbatim) in [
            ("\"", false, false),
            ("@\"", false, true),
            ("$\"", true, false),
            ("$@\"", true, true),
            ("@$\"", true, true),
        ] {
            if self.eat(opening) {
                let mut pieces = self.pieces(Some(start), is_interpolated, is_verbatim)?;
                return Ok(match pieces.pop() {
                    Some(Piece::Text(units)) if !is_interpolated => {
                        Token::Literal(Literal::Text(units))
                    }
                    last => Token::Interpolated(pieces.into_iter().chain(last).collect()),
                });
            }
        }
        if self.eat("'") {
            let mut units = Vec::new();
            self.character(&mut units, false)?;
            return match units[..] {
                [unit] if self.eat("'") => Ok(Token::Literal(Literal::Char(unit))),
                _ => Err(error(start, "a character literal holds one character")),
            };
        }
        if is_word(first) || ("@$".contains(first) && is_word(self.peek(1))) {
            let prefix = if self.eat("$") { "$" } else { "" };
            self.eat("@");
            return Ok(Token::Word(prefix.to_owned() + &self.take_while(is_word)));
        }
        // `c?.5:1` holds a number.
        let is_fraction = first == '?' && self.peek(2).is_ascii_digit();
        let symbol = SYMBOLS
            .iter()
            .find(|&&symbol| !(is_fraction && symbol == "?.") && self.eat(symbol));
        symbol
            .map(|symbol| Token::Symbol(symbol))
            .ok_or_else(|| error(start, &format!("`{first}` is not part of C# expressions")))
    }

    fn number(&mut self) -> Option<Literal> {
        let radix = if self.eat("0x") || self.eat("0X") {
            16
        } else if self.eat("0b") || self.eat("0B") {
            2
        } else {
            10
        };
        let digits = |lexer: &mut Self| {
            lexer
                .take_while(|each| each.is_digit(radix) || each == '_')
                .replace('_', "")
        };
        let mut text = digits(self);
        if radix == 10 && self.peek(1).is_ascii_digit() && self.eat(".") {
            text = format!("0{text}.{}", digits(self));
        }
        if radix == 10 && (self.eat("e") || self.eat("E")) {
            text = format!(
                "{text}e{}{}",
                self.take_while(|each| "+-".contains(each)),
                digits(self)
            );
        }
        let suffix = self.take_while(char::is_alphanumeric).to_lowercase();
        let is_real = radix == 10 && text.contains(['.', 'e']);
        Some(match suffix.as_str() {
            "f" if radix == 10 => Literal::Single(text.parse().ok()?),
            "m" if radix == 10 => Literal::Decimal(text),
            "d" | "" if radix == 10 && (is_real || suffix == "d") => {
                Literal::Double(text.parse().ok()?)
            }
            "" | "u" | "l" | "ul" | "lu" => Literal::Integer(
                u64::from_str_radix(&text, radix).ok()?,
                suffix.contains('u'),
                suffix.contains('l'),
            ),
            _ => return None,
        })
    }

    /// A string's content, which ends with a text. `opening` is where its quote was; a template has none.
    pub fn pieces(
        &mut self,
        opening: Option<usize>,
        is_interpolated: bool,
        is_verbatim: bool,
    ) -> Result<Vec<Piece>> {
        let (mut pieces, mut units) = (Vec::new(), Vec::new());
        loop {
            let next = self.peek(0);
            match opening {
                Some(start) if self.at == self.text.len() => {
                    return Err(error(start, "the string is not closed"));
                }
                None if self.at == self.text.len() => break,
                _ if next == self.peek(1)
                    && ((is_interpolated && "{}".contains(next))
                        || (is_verbatim && next == '"' && opening.is_some())) =>
                {
                    units.push(next as u16);
                    self.at += 2;
                }
                Some(_) if self.eat("\"") => break,
                _ if is_interpolated && self.eat("{") => {
                    pieces.extend([Piece::Text(std::mem::take(&mut units)), self.hole()?])
                }
                _ => self.character(&mut units, is_verbatim)?,
            }
        }
        pieces.push(Piece::Text(units));
        Ok(pieces)
    }

    fn hole(&mut self) -> Result<Piece> {
        self.depth += 10;
        if self.depth > MAX_DEPTH {
            return Err(error(self.at, "strings nest deeper than 10 levels"));
        }
        let value = parser::whole(self.tokens(true)?, self.depth)?;
        let mut alignment = None;
        let format = match self.eat(",") {
            // `{name,nq}` is how DebuggerDisplay asks for no quotes.
            true if self.eat("nq") || self.eat(" nq") => Some("nq".to_owned()),
            has_alignment => {
                alignment = has_alignment
                    .then(|| parser::whole(self.tokens(true)?, self.depth))
                    .transpose()?;
                self.eat(":")
                    .then(|| self.take_while(|each| !"}\"".contains(each)))
            }
        };
        self.depth -= 10;
        if self.eat("}") {
            Ok(Piece::Hole {
                value,
                alignment,
                format,
            })
        } else {
            Err(error(self.at, "`}` is missing"))
        }
    }

    fn character(&mut self, units: &mut Vec<u16>, is_verbatim: bool) -> Result<()> {
        let start = self.at;
        let mut next = || {
            self.text
                .get(self.at)
                .inspect(|_| self.at += 1)
                .copied()
                .ok_or_else(|| error(start, "the text ends too soon"))
        };
        let mut character = next()?;
        if character == '\\' && !is_verbatim {
            let unknown = || error(start, "the escape is not one of C#'s");
            let kind = next()?;
            let (fewest, most) = match kind {
                'u' => (4, 4),
                'U' => (8, 8),
                'x' => (1, 4),
                _ => (0, 0),
            };
            let digits: String = self.text[self.at..]
                .iter()
                .take(most)
                .take_while(|each| each.is_ascii_hexdigit())
                .collect();
            self.at += digits.len();
            character = match u32::from_str_radix(&digits, 16)
                .ok()
                .filter(|_| digits.len() >= fewest)
            {
                Some(unit @ ..=0xFFFF) => {
                    units.push(unit as u16);
                    return Ok(());
                }
                Some(code) => char::from_u32(code).ok_or_else(unknown)?,
                None => {
                    "'\"\\0abefnrtv"
                        .chars()
                        .zip("'\"\\\0\x07\x08\x1B\x0C\n\r\t\x0B".chars())
                        .find(|pair| pair.0 == kind)
                        .ok_or_else(unknown)?
                        .1
                }
            };
        }
        units.extend(&*character.encode_utf16(&mut [0; 2]));
        Ok(())
    }
}

pub fn error(at: usize, cause: &str) -> SyntaxError {
    SyntaxError {
        column: at + 1,
        cause: cause.to_owned(),
    }
}
