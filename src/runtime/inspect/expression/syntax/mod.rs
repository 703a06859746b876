//! The expression language's syntax. It depends on nothing else, so that it can be fuzzed alone.

mod lexer;
mod parser;

pub use parser::{parse, parse_template};

const MAX_LENGTH: usize = 4096;
const MAX_DEPTH: u32 = 100;

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("column {column}: {cause}")]
pub struct SyntaxError {
    /// Counted in characters, from 1.
    pub column: usize,
    pub cause: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Null,
    Bool(bool),
    Char(u16),
    Text(Vec<u16>),
    /// With whether it ends in `U`, and in `L`.
    Integer(u64, bool, bool),
    Single(f32),
    Double(f64),
    Decimal(String),
}

/// A type as it is written.
#[derive(Clone, Debug, PartialEq)]
pub enum TypeSyntax {
    /// Dotted names, each with its type arguments.
    Named(Vec<(String, Vec<TypeSyntax>)>),
    Array(Box<TypeSyntax>, u32),
    Nullable(Box<TypeSyntax>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Pattern {
    Type(TypeSyntax),
    /// `null`, `5`, `> 5`: the operator and its right side.
    Compare(&'static str, Box<Expr>),
    Not(Box<Pattern>),
    And(Box<Pattern>, Box<Pattern>),
    Or(Box<Pattern>, Box<Pattern>),
}

/// A part of an interpolated string.
#[derive(Clone, Debug, PartialEq)]
pub enum Piece {
    Text(Vec<u16>),
    Hole {
        value: Expr,
        alignment: Option<Expr>,
        format: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    Literal(Literal),
    Interpolated(Vec<Piece>),
    /// With its type arguments. `this` and `$exception` are names too.
    Name(String, Vec<TypeSyntax>),
    Member(Box<Expr>, String, Vec<TypeSyntax>),
    Index(Box<Expr>, Vec<Expr>),
    Call(Box<Expr>, Vec<Expr>),
    /// `a?.rest`, where the rest of the chain starts from `Receiver`.
    IfNotNull(Box<Expr>, Box<Expr>),
    Receiver,
    Unary(&'static str, Box<Expr>),
    Binary(&'static str, Box<Expr>, Box<Expr>),
    Conditional(Box<[Expr; 3]>),
    Cast(TypeSyntax, Box<Expr>),
    Is(Box<Expr>, Pattern),
    As(Box<Expr>, TypeSyntax),
    TypeOf(TypeSyntax),
    Default(TypeSyntax),
    New(TypeSyntax, Vec<Expr>),
    /// The element type where it is written, and the length or the items.
    NewArray(Option<TypeSyntax>, Option<Box<Expr>>, Vec<Expr>),
    Lambda(Vec<String>, Box<Expr>),
    /// With the operator of a compound assignment, or an empty one.
    Assign(&'static str, Box<Expr>, Box<Expr>),
}

impl Expr {
    /// Whether it is made of literals alone, which lets an `int` stand for a narrower or unsigned number.
    pub fn is_constant(&self) -> bool {
        match self {
            Self::Literal(_) => true,
            Self::Unary(_, operand) => operand.is_constant(),
            Self::Binary(_, left, right) => left.is_constant() && right.is_constant(),
            _ => false,
        }
    }
}

/// C#'s keywords for types, with their names in `System`.
pub const TYPE_KEYWORDS: [(&str, &str); 17] = [
    ("bool", "Boolean"),
    ("char", "Char"),
    ("sbyte", "SByte"),
    ("byte", "Byte"),
    ("short", "Int16"),
    ("ushort", "UInt16"),
    ("int", "Int32"),
    ("uint", "UInt32"),
    ("long", "Int64"),
    ("ulong", "UInt64"),
    ("nint", "IntPtr"),
    ("nuint", "UIntPtr"),
    ("float", "Single"),
    ("double", "Double"),
    ("decimal", "Decimal"),
    ("string", "String"),
    ("object", "Object"),
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_has_its_column_and_cause() {
        for (text, message) in [
            ("a + ", "column 5: an expression is missing"),
            ("f(1, 2", "column 7: `)` is missing"),
            ("é # 1", "column 3: `#` is not part of C# expressions"),
            ("\"open", "column 1: the string is not closed"),
            ("$\"a{1 +}\"", "column 8: an expression is missing"),
            ("1 2", "column 3: an operator is missing"),
            (
                "99999999999999999999",
                "column 1: the number is malformed or too large",
            ),
        ] {
            assert_eq!(parse(text).unwrap_err().to_string(), message);
        }
    }

    #[test]
    fn length_and_nesting_have_limits() {
        for text in [
            "(".repeat(2000),
            "-".repeat(2000),
            "a.b".repeat(1000),
            "1+".repeat(2000),
            "a<".repeat(2000) + "b",
            "$\"{".repeat(1000),
        ] {
            assert!(parse(&text).is_err());
        }
        assert!(parse(&"1".repeat(5000)).unwrap_err().cause.contains("4096"));
    }

    #[test]
    fn any_text_gives_a_tree_or_an_error() {
        let pieces: Vec<_> = r#"a int ( ) [ ] { } < > , . ?. ? : ?? => = == + - ! 1 0x 1.5e 'c' '\u12 " $" @" \ new is not as typeof é 😀"#.split(' ').collect();
        let mut random = fastrand::Rng::with_seed(7);
        let texts = (0..30_000).map(|_| {
            (0..random.usize(1..10))
                .map(|_| pieces[random.usize(..pieces.len())])
                .collect::<Vec<_>>()
                .join(if random.bool() { " " } else { "" })
        });
        let mut parsed = 0;
        for text in texts {
            drop(parse_template(&text));
            match parse(&text) {
                Ok(_) => parsed += 1,
                Err(error) => assert!(error.column <= text.chars().count() + 1, "{text}: {error}"),
            }
        }
        assert!(parsed > 300, "only {parsed} parsed");
    }
}
