//! Turns tokens into a tree, by C#'s precedence.

use super::error::{MAX_DEPTH, MAX_LENGTH, Result, SyntaxError};
use super::lexer::{Lexeme, Lexer, Token};
use super::operators::{
    ArithmeticOp, AssignOp, BinaryOp, BitwiseOp, Comparison, ShortCircuitOp, UnaryOp,
};
use super::tree::{Expr, Literal, Name, Pattern, Piece, TypeSyntax, type_of_keyword};
use super::unsupported::{construct_at, keyword_in};

const TOO_DEEP: &str = "the expression nests deeper than 100 levels";

/// Parses one expression, which may end in semicolons.
pub fn parse(text: &str) -> Result<Expr> {
    let mut characters = characters_of(text)?;
    // The semicolons are blanked and not cut off, so that columns count what was typed.
    let kept = text.trim_end().trim_end_matches(';').chars().count();
    characters[kept..].fill(' ');
    let tokens = Lexer::new(&characters, parse_tokens).expression()?;
    parse_tokens(tokens, 0)
}

/// Parses text with `{expression}` holes, as in a log message.
pub fn parse_template(text: &str) -> Result<Vec<Piece>> {
    Lexer::new(&characters_of(text)?, parse_tokens).template()
}

fn characters_of(text: &str) -> Result<Vec<char>> {
    if text.chars().count() > MAX_LENGTH {
        let cause = "an expression may have 4096 characters";
        return Err(SyntaxError::at(MAX_LENGTH, cause));
    }
    Ok(text.chars().collect())
}

/// Parses all of the tokens, which end with `Token::End`, as one expression at this depth of the tree.
fn parse_tokens(tokens: Vec<Lexeme>, depth: u32) -> Result<Expr> {
    if let Some((position, construct)) = keyword_in(&tokens) {
        return Err(SyntaxError::unsupported(position, construct));
    }
    let mut parser = Parser {
        tokens,
        next: 0,
        depth,
    };
    let parsed = parser
        .expression()
        .and_then(|expression| match parser.peek(0) {
            Token::End => Ok(expression),
            _ => Err(parser.error("an operator is missing")),
        });
    parsed.map_err(|error| {
        let position = error.column - 1;
        let construct = construct_at(&parser.tokens, position).filter(|_| error.cause != TOO_DEEP);
        construct.map_or(error, |construct| {
            SyntaxError::unsupported(position, construct)
        })
    })
}

/// How tightly an operator binds, from the loosest to the tightest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Precedence {
    Coalescing,
    ConditionalOr,
    ConditionalAnd,
    BitwiseOr,
    BitwiseXor,
    BitwiseAnd,
    Equality,
    Relational,
    Shift,
    Additive,
    Multiplicative,
}

/// An operator that follows its first operand.
#[derive(Clone, Copy)]
enum Infix {
    Binary(BinaryOp),
    ShortCircuit(ShortCircuitOp),
    Is,
    As,
}

impl Infix {
    fn from_text(text: &str) -> Option<Self> {
        match text {
            "is" => Some(Self::Is),
            "as" => Some(Self::As),
            symbol => BinaryOp::from_symbol(symbol)
                .map(Self::Binary)
                .or_else(|| ShortCircuitOp::from_symbol(symbol).map(Self::ShortCircuit)),
        }
    }

    fn precedence(self) -> Precedence {
        use ArithmeticOp::{Add, Divide, Multiply, Remainder, Subtract};
        use Comparison::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};
        match self {
            Self::ShortCircuit(ShortCircuitOp::Coalesce) => Precedence::Coalescing,
            Self::ShortCircuit(ShortCircuitOp::Or) => Precedence::ConditionalOr,
            Self::ShortCircuit(ShortCircuitOp::And) => Precedence::ConditionalAnd,
            Self::Is | Self::As => Precedence::Relational,
            Self::Binary(operator) => match operator {
                BinaryOp::Bitwise(BitwiseOp::Or) => Precedence::BitwiseOr,
                BinaryOp::Bitwise(BitwiseOp::Xor) => Precedence::BitwiseXor,
                BinaryOp::Bitwise(BitwiseOp::And) => Precedence::BitwiseAnd,
                BinaryOp::Comparison(Equal | NotEqual) => Precedence::Equality,
                BinaryOp::Comparison(Less | Greater | LessOrEqual | GreaterOrEqual) => {
                    Precedence::Relational
                }
                BinaryOp::Shift(_) => Precedence::Shift,
                BinaryOp::Arithmetic(Add | Subtract) => Precedence::Additive,
                BinaryOp::Arithmetic(Multiply | Divide | Remainder) => Precedence::Multiplicative,
            },
        }
    }

    /// Whether this operator belongs inside the right operand of an operator of precedence `outer`.
    fn binds_inside(self, outer: Precedence) -> bool {
        // `??` groups to the right, and all the others to the left.
        self.precedence() > outer || outer == Precedence::Coalescing
    }
}

struct Parser {
    tokens: Vec<Lexeme>,
    /// The index of the next token.
    next: usize,
    /// How deep the tree is at this point. A chain of operators counts as nesting too.
    depth: u32,
}

/// Moving through the tokens.
impl Parser {
    /// The token this far ahead. Past the end it is `Token::End` again.
    fn lexeme(&self, ahead: usize) -> &Lexeme {
        &self.tokens[(self.next + ahead).min(self.tokens.len() - 1)]
    }

    fn peek(&self, ahead: usize) -> &Token {
        &self.lexeme(ahead).token
    }

    /// The text of the token this far ahead, if it is a word or a symbol.
    fn text(&self, ahead: usize) -> Option<&str> {
        match self.peek(ahead) {
            Token::Symbol(symbol) => Some(symbol),
            Token::Word(word) => Some(word),
            Token::Literal(_) | Token::Interpolated(_) | Token::End => None,
        }
    }

    fn is(&self, ahead: usize, text: &str) -> bool {
        self.text(ahead) == Some(text)
    }

    /// Moves past this word or symbol if it comes next, and says whether it did.
    fn eat(&mut self, text: &str) -> bool {
        let is_next = self.is(0, text);
        if is_next {
            self.next += 1;
        }
        is_next
    }

    /// An error at the next token.
    fn error(&self, cause: &str) -> SyntaxError {
        SyntaxError::at(self.lexeme(0).position, cause)
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if !self.eat(text) {
            return Err(self.error(&format!("`{text}` is missing")));
        }
        Ok(())
    }

    fn word(&mut self) -> Result<String> {
        let Token::Word(word) = self.peek(0).clone() else {
            return Err(self.error("a name is missing"));
        };
        self.next += 1;
        Ok(word)
    }

    /// Counts one more level of the tree, and fails past the limit.
    fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(self.error(TOO_DEEP));
        }
        Ok(())
    }

    /// Parses something that lies one level deeper in the tree.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let depth = self.depth;
        let result = self.deepen().and_then(|()| parse(self));
        self.depth = depth;
        result
    }

    /// Tries one reading of the next tokens, and goes back to where it was if that gives `None`.
    fn attempt<T>(&mut self, parse: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let start = self.next;
        let parsed = parse(self);
        if parsed.is_none() {
            self.next = start;
        }
        parsed
    }

    /// Parses items that are separated by commas, and the closing bracket after them.
    fn list<T>(&mut self, closing: &str, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(closing) {
            items.push(item(self)?);
            if !self.eat(",") {
                self.expect(closing)?;
                break;
            }
        }
        Ok(items)
    }

    /// Whether the token this far ahead can only be the start of an operand.
    fn starts_operand(&self, ahead: usize) -> bool {
        match self.peek(ahead) {
            Token::Word(word) => !matches!(word.as_str(), "is" | "as" | "and" | "or"),
            Token::Symbol(symbol) => ["(", "!", "~"].contains(symbol),
            Token::Literal(_) | Token::Interpolated(_) => true,
            Token::End => false,
        }
    }
}

/// The grammar of expressions, from the loosest form to the tightest.
impl Parser {
    fn expression(&mut self) -> Result<Expr> {
        self.nested(Self::lambda_conditional_or_assignment)
    }

    fn lambda_conditional_or_assignment(&mut self) -> Result<Expr> {
        if let Some(parameters) = self.attempt(Self::lambda_parameters) {
            return Ok(Expr::Lambda(parameters, Box::new(self.expression()?)));
        }
        let left = self.operations(Precedence::Coalescing)?;
        if self.eat("?") {
            let when_true = self.expression()?;
            self.expect(":")?;
            return Ok(Expr::Conditional {
                condition: Box::new(left),
                when_true: Box::new(when_true),
                when_false: Box::new(self.expression()?),
            });
        }
        let Some(operator) = self.text(0).and_then(AssignOp::from_symbol) else {
            return Ok(left);
        };
        self.next += 1;
        let value = self.expression()?;
        Ok(Expr::Assign(operator, Box::new(left), Box::new(value)))
    }

    /// Parses `x =>` or `(x, y) =>`.
    fn lambda_parameters(&mut self) -> Option<Vec<String>> {
        let parameters = if self.eat("(") {
            self.list(")", Self::word).ok()?
        } else {
            vec![self.word().ok()?]
        };
        self.expect("=>").ok()?;
        Some(parameters)
    }

    /// The infix operator that comes next, with its number of tokens.
    fn infix(&self) -> Option<(Infix, usize)> {
        // The lexer leaves each `>` alone, so the operators that start with one are put together here.
        let start = self.lexeme(0).position;
        let touches =
            |ahead, text| self.is(ahead, text) && self.lexeme(ahead).position == start + ahead;
        let (text, token_count) = match self.text(0)? {
            ">" if touches(1, ">") && touches(2, ">") => (">>>", 3),
            ">" if touches(1, ">") => (">>", 2),
            ">" if touches(1, "=") => (">=", 2),
            text => (text, 1),
        };
        Some((Infix::from_text(text)?, token_count))
    }

    /// Parses operands that are joined by infix operators, as the right operand of an operator of precedence `outer`.
    fn operations(&mut self, outer: Precedence) -> Result<Expr> {
        let depth = self.depth;
        let mut expression = self.unary()?;
        while let Some((infix, token_count)) = self.infix()
            && infix.binds_inside(outer)
        {
            self.next += token_count;
            self.deepen()?;
            let left = Box::new(expression);
            expression = match infix {
                Infix::Is => Expr::Is(left, self.pattern()?),
                Infix::As => Expr::As(left, self.type_syntax()?),
                Infix::Binary(operator) => {
                    let right = self.operations(infix.precedence())?;
                    Expr::Binary(operator, left, Box::new(right))
                }
                Infix::ShortCircuit(operator) => {
                    let right = self.operations(infix.precedence())?;
                    Expr::ShortCircuit(operator, left, Box::new(right))
                }
            };
        }
        self.depth = depth;
        Ok(expression)
    }

    fn unary(&mut self) -> Result<Expr> {
        let mut operators = UnaryOp::ALL.into_iter();
        if let Some(operator) = operators.find(|each| self.is(0, each.symbol())) {
            self.next += 1;
            return Ok(Expr::Unary(operator, Box::new(self.nested(Self::unary)?)));
        }
        if let Some(to) = self.attempt(Self::cast_type) {
            return Ok(Expr::Cast(to, Box::new(self.nested(Self::unary)?)));
        }
        let depth = self.depth;
        let primary = self.primary()?;
        let expression = self.postfix(primary)?;
        self.depth = depth;
        Ok(expression)
    }

    /// Parses the `(Type)` of a cast. `(a) - b` subtracts, but `(int) -b` casts, since `int` is a keyword.
    fn cast_type(&mut self) -> Option<TypeSyntax> {
        self.expect("(").ok()?;
        let is_keyword = self.text(0).and_then(type_of_keyword).is_some();
        let to = self.type_syntax().ok()?;
        self.expect(")").ok()?;
        (is_keyword || self.starts_operand(0)).then_some(to)
    }

    /// Parses the member accesses, calls and indexes that follow an expression.
    fn postfix(&mut self, mut left: Expr) -> Result<Expr> {
        loop {
            left = if self.eat(".") {
                Expr::Member(Box::new(left), self.name()?)
            } else if self.eat("(") {
                Expr::Call(Box::new(left), self.list(")", Self::expression)?)
            } else if self.eat("[") {
                Expr::Index(Box::new(left), self.list("]", Self::expression)?)
            } else if self.eat("?.") {
                let member = Expr::Member(Box::new(Expr::Receiver), self.name()?);
                self.if_not_null(left, member)?
            } else if self.is(1, "[") && self.eat("?") {
                self.if_not_null(left, Expr::Receiver)?
            } else if self.eat("!") {
                // The null-forgiving operator means nothing at run time.
                left
            } else {
                return Ok(left);
            };
            self.deepen()?;
        }
    }

    /// Parses the rest of a chain after a `?`, of which `start` has been read.
    fn if_not_null(&mut self, receiver: Expr, start: Expr) -> Result<Expr> {
        let rest = self.nested(|parser| parser.postfix(start))?;
        Ok(Expr::IfNotNull(Box::new(receiver), Box::new(rest)))
    }

    /// Parses a name in an expression, with its type arguments if it has any.
    fn name(&mut self) -> Result<Name> {
        Ok(Name {
            text: self.word()?,
            type_arguments: self.attempt(Self::type_arguments).unwrap_or_default(),
        })
    }

    /// Parses `<A, B>` after a name. `a < b, c > d` compares and `a<b, c>(d)` calls: what follows the `>` decides.
    fn type_arguments(&mut self) -> Option<Vec<TypeSyntax>> {
        self.expect("<").ok()?;
        let arguments = self
            .list(">", Self::type_syntax)
            .ok()
            .filter(|each| !each.is_empty())?;
        (self.is(0, "(") || self.is(0, ".")).then_some(arguments)
    }

    fn primary(&mut self) -> Result<Expr> {
        if self.eat("(") {
            let inner = self.expression()?;
            self.expect(")")?;
            // `-2147483648` is an `int`, but `-(2147483648)` is not. A plus sign keeps the two apart.
            if matches!(inner, Expr::Literal(Literal::Integer(_))) {
                return Ok(Expr::Unary(UnaryOp::Plus, Box::new(inner)));
            }
            return Ok(inner);
        } else if self.eat("new") {
            return self.creation();
        } else if self.eat("typeof") {
            return self.parenthesized_type().map(Expr::TypeOf);
        } else if self.eat("default") {
            return self.parenthesized_type().map(Expr::Default);
        }
        let constant = match self.peek(0) {
            Token::Literal(literal) => Expr::Literal(literal.clone()),
            Token::Interpolated(pieces) => Expr::Interpolated(pieces.clone()),
            Token::Word(word) => match literal_of_keyword(word) {
                Some(literal) => Expr::Literal(literal),
                None => return self.name().map(Expr::Name),
            },
            Token::Symbol(_) | Token::End => return Err(self.error("an expression is missing")),
        };
        self.next += 1;
        Ok(constant)
    }

    /// Parses what follows `new`.
    fn creation(&mut self) -> Result<Expr> {
        if self.eat("[") {
            self.expect("]")?;
            return self.array_items(None);
        }
        let written = self.type_syntax()?;
        if let TypeSyntax::Array(element, 1) = written {
            return self.array_items(Some(*element));
        }
        if self.eat("[") {
            let length = self.expression()?;
            self.expect("]")?;
            return Ok(Expr::NewArrayOfLength(written, Box::new(length)));
        }
        self.expect("(")?;
        Ok(Expr::New(written, self.list(")", Self::expression)?))
    }

    fn array_items(&mut self, element: Option<TypeSyntax>) -> Result<Expr> {
        self.expect("{")?;
        let items = self.list("}", Self::expression)?;
        Ok(Expr::NewArrayOfItems(element, items))
    }
}

/// The grammar of patterns and types.
impl Parser {
    fn pattern(&mut self) -> Result<Pattern> {
        self.nested(|parser| {
            let mut left = parser.simple_pattern()?;
            while parser.eat("and") {
                parser.deepen()?;
                left = Pattern::And(Box::new(left), Box::new(parser.simple_pattern()?));
            }
            if parser.eat("or") {
                return Ok(Pattern::Or(Box::new(left), Box::new(parser.pattern()?)));
            }
            Ok(left)
        })
    }

    /// Parses a pattern that has no `and` or `or` outside parentheses.
    fn simple_pattern(&mut self) -> Result<Pattern> {
        if self.eat("not") {
            return Ok(Pattern::Not(Box::new(self.nested(Self::simple_pattern)?)));
        }
        if self.eat("(") {
            let inner = self.pattern()?;
            self.expect(")")?;
            return Ok(inner);
        }
        if matches!(self.peek(0), Token::Word(word) if literal_of_keyword(word).is_none()) {
            return self.type_syntax().map(Pattern::Type);
        }
        let comparison = match self.infix() {
            Some((infix @ Infix::Binary(BinaryOp::Comparison(comparison)), token_count))
                if infix.precedence() == Precedence::Relational =>
            {
                self.next += token_count;
                comparison
            }
            _ => Comparison::Equal,
        };
        let constant = self.operations(Precedence::Relational)?;
        Ok(Pattern::Compare(comparison, Box::new(constant)))
    }

    fn parenthesized_type(&mut self) -> Result<TypeSyntax> {
        self.expect("(")?;
        let written = self.type_syntax()?;
        self.expect(")")?;
        Ok(written)
    }

    fn type_syntax(&mut self) -> Result<TypeSyntax> {
        self.nested(|parser| {
            let mut names = vec![parser.name_in_type()?];
            while parser.eat(".") {
                names.push(parser.name_in_type()?);
            }
            let mut written = TypeSyntax::Named(names);
            // In `x is int ? a : b` the question mark is no part of the type.
            if parser.is(0, "?") && !parser.starts_operand(1) && !parser.is(1, "-") {
                parser.next += 1;
                written = TypeSyntax::Nullable(Box::new(written));
            }
            // The outermost array's rank is written first.
            for rank in parser.ranks()?.into_iter().rev() {
                written = TypeSyntax::Array(Box::new(written), rank);
            }
            Ok(written)
        })
    }

    /// Parses a name in a type, where a `<` can only open type arguments.
    fn name_in_type(&mut self) -> Result<Name> {
        let mut name = Name::plain(&self.word()?);
        if self.eat("<") {
            if self.is(0, ">") {
                return Err(self.error("a type is missing"));
            }
            name.type_arguments = self.list(">", Self::type_syntax)?;
        }
        Ok(name)
    }

    /// Parses brackets such as `[][,]`, and gives the rank of each pair.
    fn ranks(&mut self) -> Result<Vec<u32>> {
        let mut ranks = Vec::new();
        while self.is(0, "[") && (self.is(1, "]") || self.is(1, ",")) {
            self.next += 1;
            self.deepen()?;
            let mut rank = 1;
            while self.eat(",") {
                rank += 1;
            }
            self.expect("]")?;
            ranks.push(rank);
        }
        Ok(ranks)
    }
}

fn literal_of_keyword(word: &str) -> Option<Literal> {
    match word {
        "null" => Some(Literal::Null),
        "true" => Some(Literal::Bool(true)),
        "false" => Some(Literal::Bool(false)),
        _ => None,
    }
}
