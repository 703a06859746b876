//! Turns characters into tokens.

use super::error::{MAX_DEPTH, Result, SyntaxError};
use super::tree::{Expr, Hole, IntegerLiteral, Literal, NO_QUOTES, Piece};

/// The symbols, each before any that it starts with. `>` always stands alone, since it also closes type arguments.
const SYMBOLS: [&str; 46] = [
    "<<=", "??=", "..", "=>", "==", "!=", "<=", "&&", "||", "??", "?.", "<<", "+=", "-=", "*=",
    "/=", "%=", "&=", "|=", "^=", "++", "--", "+", "-", "*", "/", "%", "&", "|", "^", "!", "~",
    "<", ">", "=", "?", ":", ".", ",", "(", ")", "[", "]", "{", "}", ";",
];
const STRING_OPENINGS: [&str; 5] = ["\"", "@\"", "$\"", "$@\"", "@$\""];
/// How many of the tree's levels the hole of an interpolated string counts as.
const HOLE_DEPTH: u32 = 10;

#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    /// An identifier or a keyword.
    Word(String),
    Symbol(&'static str),
    Literal(Literal),
    Interpolated(Vec<Piece>),
    End,
}

/// A token, with the position of its first character.
pub struct Lexeme {
    pub position: usize,
    pub token: Token,
    /// Whether an `@` makes a word an identifier, even if it is spelled like a keyword.
    pub is_escaped: bool,
}

/// Parses the tokens in a hole of an interpolated string, which lies at the given depth of the tree.
pub type ParseHole = fn(Vec<Lexeme>, u32) -> Result<Expr>;

/// How the content of a string is written.
#[derive(Clone, Copy)]
struct StringForm {
    /// The position at which the string opens. A template has no quotes, and runs to the end of the text.
    opening: Option<usize>,
    is_interpolated: bool,
    is_verbatim: bool,
}

impl StringForm {
    /// Whether this character stands for itself when it is written twice.
    fn doubles(self, character: char) -> bool {
        match character {
            '{' | '}' => self.is_interpolated,
            '"' => self.is_verbatim && self.opening.is_some(),
            _ => false,
        }
    }
}

pub struct Lexer<'a> {
    text: &'a [char],
    position: usize,
    /// How many of the tree's levels the holes around the position count as.
    depth: u32,
    /// A hole is parsed as soon as it has been read, so that a whole string is one token.
    parse_hole: ParseHole,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a [char], parse_hole: ParseHole) -> Self {
        Self {
            text,
            position: 0,
            depth: 0,
            parse_hole,
        }
    }

    /// Reads the text as an expression. The last token is `Token::End`.
    pub fn expression(mut self) -> Result<Vec<Lexeme>> {
        self.tokens_until("")
    }

    /// Reads the text as the content of an interpolated string that has no quotes and no escapes.
    pub fn template(mut self) -> Result<Vec<Piece>> {
        self.pieces(StringForm {
            opening: None,
            is_interpolated: true,
            is_verbatim: true,
        })
    }

    fn is_at_end(&self) -> bool {
        self.position == self.text.len()
    }

    /// The character this far ahead, or NUL past the end.
    fn peek(&self, ahead: usize) -> char {
        let character = self.text.get(self.position + ahead);
        character.copied().unwrap_or('\0')
    }

    fn is_at(&self, text: &str) -> bool {
        let mut wanted = text.chars().enumerate();
        wanted.all(|(ahead, character)| self.peek(ahead) == character)
    }

    /// Moves past this ASCII text if it comes next, and says whether it did.
    fn eat(&mut self, text: &str) -> bool {
        let is_next = self.is_at(text);
        if is_next {
            self.position += text.len();
        }
        is_next
    }

    fn take_while(&mut self, is_wanted: impl Fn(char) -> bool) -> String {
        let rest = self.text[self.position..].iter();
        let taken: String = rest.take_while(|&&each| is_wanted(each)).collect();
        self.position += taken.chars().count();
        taken
    }

    /// Reads tokens up to the end of the text, or up to one of the `terminators` that is in no bracket.
    fn tokens_until(&mut self, terminators: &str) -> Result<Vec<Lexeme>> {
        let mut tokens = Vec::new();
        let mut open_brackets = 0;
        loop {
            self.take_while(char::is_whitespace);
            let position = self.position;
            let next = self.peek(0);
            if self.is_at_end() || (open_brackets == 0 && terminators.contains(next)) {
                tokens.push(Lexeme {
                    position,
                    token: Token::End,
                    is_escaped: false,
                });
                return Ok(tokens);
            }
            match next {
                '(' | '[' | '{' => open_brackets += 1,
                ')' | ']' | '}' => open_brackets -= 1,
                _ => {}
            }
            let token = self.token()?;
            tokens.push(Lexeme {
                position,
                token,
                is_escaped: next == '@',
            });
        }
    }

    fn token(&mut self) -> Result<Token> {
        let start = self.position;
        let first = self.peek(0);
        if first.is_ascii_digit() || (first == '.' && self.peek(1).is_ascii_digit()) {
            let malformed = || SyntaxError::at(start, "the number is malformed or too large");
            self.number().map(Token::Literal).ok_or_else(malformed)
        } else if ["\"\"\"", "$\"\"\"", "$$"]
            .iter()
            .any(|opening| self.is_at(opening))
        {
            Err(SyntaxError::unsupported(start, "a raw string"))
        } else if let Some(opening) = STRING_OPENINGS.into_iter().find(|each| self.is_at(each)) {
            self.string(opening)
        } else if first == '\'' {
            self.character_literal()
        } else if is_in_word(first) || ("@$".contains(first) && is_in_word(self.peek(1))) {
            Ok(self.word())
        } else {
            self.symbol()
        }
    }

    /// Reads a word. A `$` before it is a part of it, as in `$exception`, and an `@` is not.
    fn word(&mut self) -> Token {
        let prefix = if self.eat("$") { "$" } else { "" };
        self.eat("@");
        Token::Word(prefix.to_owned() + &self.take_while(is_in_word))
    }

    fn symbol(&mut self) -> Result<Token> {
        // In `c?.5:1` the dot starts a number.
        let is_before_fraction = self.is_at("?.") && self.peek(2).is_ascii_digit();
        let symbol = if is_before_fraction {
            Some("?")
        } else {
            SYMBOLS.into_iter().find(|symbol| self.is_at(symbol))
        };
        let Some(symbol) = symbol else {
            let cause = format!("`{}` is not part of C# expressions", self.peek(0));
            return Err(SyntaxError::at(self.position, &cause));
        };
        self.position += symbol.len();
        Ok(Token::Symbol(symbol))
    }

    /// Gives `None` for a number that is malformed or too large.
    fn number(&mut self) -> Option<Literal> {
        if self.eat("0x") || self.eat("0X") {
            return integer(&self.digits(16), 16, &self.suffix());
        }
        if self.eat("0b") || self.eat("0B") {
            return integer(&self.digits(2), 2, &self.suffix());
        }
        let mut text = self.digits(10);
        if self.peek(1).is_ascii_digit() && self.eat(".") {
            text = format!("0{text}.{}", self.digits(10));
        }
        if self.eat("e") || self.eat("E") {
            let sign = self.take_while(|each| "+-".contains(each));
            text = format!("{text}e{sign}{}", self.digits(10));
        }
        let is_real = text.contains(['.', 'e']);
        match self.suffix().as_str() {
            "f" => text.parse().ok().map(Literal::Single),
            "m" => Some(Literal::Decimal(text)),
            "d" => text.parse().ok().map(Literal::Double),
            "" if is_real => text.parse().ok().map(Literal::Double),
            suffix => integer(&text, 10, suffix),
        }
    }

    /// Reads digits, and leaves out the underscores between them.
    fn digits(&mut self, radix: u32) -> String {
        let digits = self.take_while(|each| each.is_digit(radix) || each == '_');
        digits.replace('_', "")
    }

    /// Reads the letters after a number, in lower case.
    fn suffix(&mut self) -> String {
        self.take_while(char::is_alphanumeric).to_lowercase()
    }

    fn character_literal(&mut self) -> Result<Token> {
        let start = self.position;
        self.position += 1;
        let mut units = Vec::new();
        self.character_or_escape(&mut units)?;
        if let [unit] = units[..]
            && self.eat("'")
        {
            return Ok(Token::Literal(Literal::Char(unit)));
        }
        let cause = "a character literal holds one character";
        Err(SyntaxError::at(start, cause))
    }

    /// Reads a string, which starts with `opening`.
    fn string(&mut self, opening: &str) -> Result<Token> {
        let form = StringForm {
            opening: Some(self.position),
            is_interpolated: opening.contains('$'),
            is_verbatim: opening.contains('@'),
        };
        self.position += opening.len();
        let pieces = self.pieces(form)?;
        if self.is_at("u8") {
            return Err(SyntaxError::unsupported(self.position, "a UTF-8 string"));
        }
        Ok(match &pieces[..] {
            [Piece::Text(units)] if !form.is_interpolated => {
                Token::Literal(Literal::Text(units.clone()))
            }
            _ => Token::Interpolated(pieces),
        })
    }

    /// Reads a string's content and its closing quote. The last piece is always a text, which may be empty.
    fn pieces(&mut self, form: StringForm) -> Result<Vec<Piece>> {
        let mut pieces = Vec::new();
        let mut units = Vec::new();
        loop {
            let next = self.peek(0);
            if self.is_at_end() {
                match form.opening {
                    Some(start) => return Err(SyntaxError::at(start, "the string is not closed")),
                    None => break,
                }
            } else if form.doubles(next) && self.peek(1) == next {
                units.push(next as u16);
                self.position += 2;
            } else if form.opening.is_some() && self.eat("\"") {
                break;
            } else if form.is_interpolated && self.eat("{") {
                pieces.push(Piece::Text(std::mem::take(&mut units)));
                pieces.push(Piece::Hole(self.hole(form)?));
            } else if form.is_verbatim {
                push_character(&mut units, next);
                self.position += 1;
            } else {
                self.character_or_escape(&mut units)?;
            }
        }
        pieces.push(Piece::Text(units));
        Ok(pieces)
    }

    /// Reads what follows the `{` of a hole, with the closing `}`.
    fn hole(&mut self, form: StringForm) -> Result<Hole> {
        self.depth += HOLE_DEPTH;
        if self.depth > MAX_DEPTH {
            let cause = "strings nest deeper than 10 levels";
            return Err(SyntaxError::at(self.position, cause));
        }
        let start = self.position;
        let mut hole = Hole {
            value: self.expression_in_hole()?,
            source: self.text[start..self.position].iter().collect(),
            alignment: None,
            format: None,
        };
        if self.eat(",nq") || self.eat(", nq") {
            hole.format = Some(NO_QUOTES.to_owned());
        } else {
            if self.eat(",") {
                hole.alignment = Some(self.expression_in_hole()?);
            }
            if self.eat(":") {
                hole.format = Some(self.format(form)?);
            }
        }
        self.depth -= HOLE_DEPTH;
        if !self.eat("}") {
            return Err(SyntaxError::at(self.position, "`}` is missing"));
        }
        Ok(hole)
    }

    /// Reads a hole's format, which has escapes as the string around it does.
    fn format(&mut self, form: StringForm) -> Result<String> {
        if form.is_verbatim {
            return Ok(self.take_while(|each| !"}\"".contains(each)));
        }
        let mut units = Vec::new();
        while !self.is_at_end() && !"}\"".contains(self.peek(0)) {
            self.character_or_escape(&mut units)?;
        }
        Ok(String::from_utf16_lossy(&units))
    }

    fn expression_in_hole(&mut self) -> Result<Expr> {
        let tokens = self.tokens_until("},:")?;
        (self.parse_hole)(tokens, self.depth)
    }

    /// Reads one character or one escape sequence, and adds its UTF-16 units.
    fn character_or_escape(&mut self, units: &mut Vec<u16>) -> Result<()> {
        let start = self.position;
        let first = self.next_character(start)?;
        if first != '\\' {
            push_character(units, first);
            return Ok(());
        }
        let code = match self.next_character(start)? {
            'u' => self.hex_code(4, 4),
            'U' => self.hex_code(8, 8),
            'x' => self.hex_code(1, 4),
            letter => simple_escape(letter).map(u32::from),
        };
        let unknown = || SyntaxError::at(start, "the escape is not one of C#'s");
        let code = code.ok_or_else(unknown)?;
        // Half of a surrogate pair is no `char` to Rust, but it is a valid unit.
        match u16::try_from(code) {
            Ok(unit) => units.push(unit),
            Err(_) => push_character(units, char::from_u32(code).ok_or_else(unknown)?),
        }
        Ok(())
    }

    /// Takes the next character. If there is none, the error points at `start`.
    fn next_character(&mut self, start: usize) -> Result<char> {
        if self.is_at_end() {
            return Err(SyntaxError::at(start, "the text ends too soon"));
        }
        self.position += 1;
        Ok(self.text[self.position - 1])
    }

    /// Reads a number of between `fewest` and `most` hexadecimal digits.
    fn hex_code(&mut self, fewest: usize, most: usize) -> Option<u32> {
        let candidates = self.text[self.position..].iter().take(most);
        let digits: String = candidates
            .take_while(|each| each.is_ascii_hexdigit())
            .collect();
        if digits.len() < fewest {
            return None;
        }
        self.position += digits.len();
        u32::from_str_radix(&digits, 16).ok()
    }
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn push_character(units: &mut Vec<u16>, character: char) {
    units.extend_from_slice(character.encode_utf16(&mut [0; 2]));
}

fn integer(digits: &str, radix: u32, suffix: &str) -> Option<Literal> {
    if !matches!(suffix, "" | "u" | "l" | "ul" | "lu") {
        return None;
    }
    Some(Literal::Integer(IntegerLiteral {
        value: u64::from_str_radix(digits, radix).ok()?,
        is_unsigned: suffix.contains('u'),
        is_long: suffix.contains('l'),
    }))
}

/// The character that a backslash before this one stands for.
fn simple_escape(letter: char) -> Option<char> {
    Some(match letter {
        '\'' | '"' | '\\' => letter,
        '0' => '\0',
        'a' => '\x07',
        'b' => '\x08',
        'e' => '\x1B',
        'f' => '\x0C',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0B',
        _ => return None,
    })
}
