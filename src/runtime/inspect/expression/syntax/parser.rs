//! Tokens to a tree, by C#'s precedence.

use super::lexer::{Lexer, Token, error};
use super::{
    Expr, Literal, MAX_DEPTH, MAX_LENGTH, Pattern, Piece, SyntaxError, TYPE_KEYWORDS, TypeSyntax,
};

type Result<T> = std::result::Result<T, SyntaxError>;

/// Loosest first.
const LEVELS: [&[&str]; 11] = [
    &["??"],
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">=", "is", "as"],
    &["<<", ">>", ">>>"],
    &["+", "-"],
    &["*", "/", "%"],
];
const SHIFTS: usize = 8;

pub fn parse(text: &str) -> Result<Expr> {
    whole(
        Lexer {
            text: &characters(text.trim_end().trim_end_matches(';'), text)?,
            at: 0,
            depth: 0,
        }
        .tokens(false)?,
        0,
    )
}

/// Text with `{expression}` holes, as in a log message.
pub fn parse_template(text: &str) -> Result<Vec<Piece>> {
    Lexer {
        text: &characters(text, text)?,
        at: 0,
        depth: 0,
    }
    .pieces(None, true, true)
}

/// `kept` padded to the length of `text`, so that columns count what was typed.
fn characters(kept: &str, text: &str) -> Result<Vec<char>> {
    let len = text.chars().count();
    if len > MAX_LENGTH {
        return Err(error(MAX_LENGTH, "an expression may have 4096 characters"));
    }
    Ok(kept
        .chars()
        .chain(std::iter::repeat(' '))
        .take(len)
        .collect())
}

/// `tokens` ends with `Token::End`.
pub fn whole(tokens: Vec<(usize, Token)>, depth: u32) -> Result<Expr> {
    let mut parser = Parser {
        tokens,
        at: 0,
        depth,
    };
    let expression = parser.expression()?;
    if *parser.peek(0) == Token::End {
        Ok(expression)
    } else {
        Err(parser.error("an operator is missing"))
    }
}

struct Parser {
    tokens: Vec<(usize, Token)>,
    at: usize,
    /// How deep the tree is at this point. A chain of operators counts as nesting too.
    depth: u32,
}

impl Parser {
    fn entry(&self, ahead: usize) -> &(usize, Token) {
        &self.tokens[(self.at + ahead).min(self.tokens.len() - 1)]
    }

    fn peek(&self, ahead: usize) -> &Token {
        &self.entry(ahead).1
    }

    fn is(&self, ahead: usize, text: &str) -> bool {
        matches!(self.peek(ahead), Token::Symbol(own) if *own == text)
            || matches!(self.peek(ahead), Token::Word(own) if own == text)
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.is(0, text);
        self.at += usize::from(found);
        found
    }

    fn error(&self, cause: &str) -> SyntaxError {
        error(self.entry(0).0, cause)
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) {
            Ok(())
        } else {
            Err(self.error(&format!("`{text}` is missing")))
        }
    }

    fn word(&mut self) -> Result<String> {
        let Token::Word(word) = self.peek(0).clone() else {
            return Err(self.error("a name is missing"));
        };
        self.at += 1;
        Ok(word)
    }

    fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            Err(self.error("the expression nests deeper than 100 levels"))
        } else {
            Ok(())
        }
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let depth = self.depth;
        let result = self.deepen().and_then(|()| parse(self));
        self.depth = depth;
        result
    }

    /// Goes back to where it was unless the parse succeeds and is accepted.
    fn attempt<T>(
        &mut self,
        parse: impl FnOnce(&mut Self) -> Result<T>,
        accepts: impl FnOnce(&Self, &T) -> bool,
    ) -> Option<T> {
        let start = self.at;
        let result = parse(self).ok().filter(|parsed| accepts(self, parsed));
        self.at = if result.is_some() { self.at } else { start };
        result
    }

    /// The items up to and including the closing bracket.
    fn list<T>(&mut self, closing: &str, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(closing) {
            items.push(item(self)?);
            if !self.eat(",") {
                return self.expect(closing).map(|()| items);
            }
        }
        Ok(items)
    }

    fn expression(&mut self) -> Result<Expr> {
        self.nested(|parser| {
            let parameters = |parser: &mut Self| {
                if parser.eat("(") {
                    parser.list(")", Self::word)
                } else {
                    Ok(vec![parser.word()?])
                }
            };
            if let Some(names) = parser.attempt(parameters, |parser, _| parser.is(0, "=>")) {
                parser.at += 1;
                return Ok(Expr::Lambda(names, Box::new(parser.expression()?)));
            }
            let left = parser.binary(0)?;
            if parser.eat("?") {
                let when_true = parser.expression()?;
                parser.expect(":")?;
                return Ok(Expr::Conditional(Box::new([
                    left,
                    when_true,
                    parser.expression()?,
                ])));
            }
            let Token::Symbol(symbol) = *parser.peek(0) else {
                return Ok(left);
            };
            let Some(operator) = symbol.strip_suffix('=') else {
                return Ok(left);
            };
            parser.at += 1;
            Ok(Expr::Assign(
                operator,
                Box::new(left),
                Box::new(parser.expression()?),
            ))
        })
    }

    /// The binary operator at the position, with its level and its number of tokens.
    fn operator(&self) -> Option<(&'static str, usize, usize)> {
        let touches = |ahead: usize, text| {
            self.is(ahead, text) && self.entry(ahead).0 == self.entry(0).0 + ahead
        };
        let (joined, len) = match self.is(0, ">") {
            true if touches(1, ">") => {
                if touches(2, ">") {
                    (">>>", 3)
                } else {
                    (">>", 2)
                }
            }
            true if touches(1, "=") => (">=", 2),
            _ => ("", 1),
        };
        let is_here = |operator: &&&str| {
            if len > 1 {
                **operator == joined
            } else {
                self.is(0, operator)
            }
        };
        LEVELS
            .iter()
            .enumerate()
            .find_map(|(level, operators)| Some((*operators.iter().find(is_here)?, level, len)))
    }

    fn binary(&mut self, loosest: usize) -> Result<Expr> {
        let (depth, mut left) = (self.depth, self.unary()?);
        while let Some((operator, level, len)) = self.operator().filter(|found| found.1 >= loosest)
        {
            self.at += len;
            self.deepen()?;
            left = match operator {
                "is" => Expr::Is(Box::new(left), self.pattern()?),
                "as" => Expr::As(Box::new(left), self.type_syntax()?),
                // `??` groups to the right.
                _ => Expr::Binary(
                    operator,
                    Box::new(left),
                    Box::new(self.binary(level + usize::from(level > 0))?),
                ),
            };
        }
        self.depth = depth;
        Ok(left)
    }

    fn pattern(&mut self) -> Result<Pattern> {
        self.nested(|parser| {
            let mut left = parser.simple_pattern()?;
            while parser.eat("and") {
                parser.deepen()?;
                left = Pattern::And(Box::new(left), Box::new(parser.simple_pattern()?));
            }
            Ok(if parser.eat("or") {
                Pattern::Or(Box::new(left), Box::new(parser.pattern()?))
            } else {
                left
            })
        })
    }

    fn simple_pattern(&mut self) -> Result<Pattern> {
        if self.eat("not") {
            return Ok(Pattern::Not(Box::new(self.nested(Self::simple_pattern)?)));
        }
        if self.eat("(") {
            return self
                .pattern()
                .and_then(|pattern| self.expect(")").map(|()| pattern));
        }
        if let Some((operator @ ("<" | ">" | "<=" | ">="), _, len)) = self.operator() {
            self.at += len;
            return Ok(Pattern::Compare(operator, Box::new(self.binary(SHIFTS)?)));
        }
        match self.peek(0) {
            Token::Word(word) if !matches!(word.as_str(), "null" | "true" | "false") => {
                self.type_syntax().map(Pattern::Type)
            }
            _ => Ok(Pattern::Compare("==", Box::new(self.binary(SHIFTS)?))),
        }
    }

    fn starts_operand(&self, ahead: usize) -> bool {
        match self.peek(ahead) {
            Token::Word(word) => !matches!(word.as_str(), "is" | "as" | "and" | "or"),
            Token::Symbol(symbol) => ["(", "!", "~"].contains(symbol),
            other => *other != Token::End,
        }
    }

    fn unary(&mut self) -> Result<Expr> {
        if let Some(operator) = ["-", "+", "!", "~", "^"]
            .into_iter()
            .find(|operator| self.eat(operator))
        {
            return Ok(Expr::Unary(operator, Box::new(self.nested(Self::unary)?)));
        }
        // `(a) - b` subtracts, and `(int) -b` casts.
        let is_keyword = TYPE_KEYWORDS.iter().any(|(keyword, _)| self.is(1, keyword));
        let cast = |parser: &mut Self| {
            parser
                .expect("(")
                .and_then(|()| parser.type_syntax())
                .and_then(|to| parser.expect(")").map(|()| to))
        };
        if let Some(to) = self.attempt(cast, |parser, _| is_keyword || parser.starts_operand(0)) {
            return Ok(Expr::Cast(to, Box::new(self.nested(Self::unary)?)));
        }
        let (depth, primary) = (self.depth, self.primary()?);
        self.postfix(primary).inspect(|_| self.depth = depth)
    }

    fn postfix(&mut self, mut left: Expr) -> Result<Expr> {
        loop {
            left = if self.eat(".") {
                Expr::Member(Box::new(left), self.word()?, self.type_arguments())
            } else if self.eat("(") {
                Expr::Call(Box::new(left), self.list(")", Self::expression)?)
            } else if self.eat("[") {
                Expr::Index(Box::new(left), self.list("]", Self::expression)?)
            } else if self.is(0, "?.") || (self.is(0, "?") && self.is(1, "[")) {
                let rest = if self.eat("?.") {
                    Expr::Member(
                        Box::new(Expr::Receiver),
                        self.word()?,
                        self.type_arguments(),
                    )
                } else {
                    Expr::Receiver
                };
                self.at += usize::from(rest == Expr::Receiver);
                Expr::IfNotNull(
                    Box::new(left),
                    Box::new(self.nested(|parser| parser.postfix(rest))?),
                )
            } else if self.eat("!") {
                left
            } else if self.is(0, "++") || self.is(0, "--") {
                return Err(self.error("write `+= 1` or `-= 1`"));
            } else {
                return Ok(left);
            };
            self.deepen()?;
        }
    }

    /// `a < b, c > d` compares, and `a<b, c>(d)` calls: what follows the `>` decides.
    fn type_arguments(&mut self) -> Vec<TypeSyntax> {
        let arguments = |parser: &mut Self| {
            parser
                .expect("<")
                .and_then(|()| parser.list(">", Self::type_syntax))
        };
        self.attempt(arguments, |parser, _| {
            parser.is(0, "(") || parser.is(0, ".")
        })
        .unwrap_or_default()
    }

    fn primary(&mut self) -> Result<Expr> {
        let (token, missing) = (self.peek(0).clone(), self.error("an expression is missing"));
        self.at += 1;
        Ok(match token {
            Token::Literal(literal) => Expr::Literal(literal),
            Token::Interpolated(pieces) => Expr::Interpolated(pieces),
            Token::Symbol("(") => self
                .expression()
                .and_then(|inner| self.expect(")").map(|()| inner))?,
            Token::Word(word) => match word.as_str() {
                "null" => Expr::Literal(Literal::Null),
                "true" | "false" => Expr::Literal(Literal::Bool(word == "true")),
                "new" => self.creation()?,
                "typeof" | "default" => {
                    self.expect("(")?;
                    let of = self.type_syntax()?;
                    self.expect(")")?;
                    if word == "typeof" {
                        Expr::TypeOf(of)
                    } else {
                        Expr::Default(of)
                    }
                }
                _ => Expr::Name(word, self.type_arguments()),
            },
            Token::Symbol(_) | Token::End => return Err(missing),
        })
    }

    fn creation(&mut self) -> Result<Expr> {
        let element = match self.eat("[") {
            true => self.expect("]").map(|()| None)?,
            false => match self.type_syntax()? {
                TypeSyntax::Array(element, 1) => Some(*element),
                element if self.eat("[") => {
                    let length = Box::new(self.expression()?);
                    return self
                        .expect("]")
                        .map(|()| Expr::NewArray(Some(element), Some(length), Vec::new()));
                }
                made => {
                    return self
                        .expect("(")
                        .and_then(|()| Ok(Expr::New(made, self.list(")", Self::expression)?)));
                }
            },
        };
        self.expect("{")?;
        Ok(Expr::NewArray(
            element,
            None,
            self.list("}", Self::expression)?,
        ))
    }

    fn type_syntax(&mut self) -> Result<TypeSyntax> {
        self.nested(|parser| {
            let mut parts = Vec::new();
            while parts.is_empty() || parser.eat(".") {
                parts.push((
                    parser.word()?,
                    if parser.eat("<") {
                        parser.list(">", Self::type_syntax)?
                    } else {
                        Vec::new()
                    },
                ));
            }
            let mut written = TypeSyntax::Named(parts);
            // In `x is int ? a : b` the mark is no part of the type.
            if parser.is(0, "?") && !parser.starts_operand(1) && !parser.is(1, "-") {
                parser.at += 1;
                written = TypeSyntax::Nullable(Box::new(written));
            }
            let mut ranks = Vec::new();
            while parser.is(0, "[") && (parser.is(1, "]") || parser.is(1, ",")) {
                parser.at += 1;
                parser.deepen()?;
                ranks.push(1 + std::iter::from_fn(|| parser.eat(",").then_some(())).count() as u32);
                parser.expect("]")?;
            }
            Ok(ranks.into_iter().rev().fold(written, |element, rank| {
                TypeSyntax::Array(Box::new(element), rank)
            }))
        })
    }
}
