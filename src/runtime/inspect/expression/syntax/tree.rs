//! The tree of a parsed expression.

use super::operators::{AssignOp, BinaryOp, Comparison, ShortCircuitOp, UnaryOp};

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    Literal(Literal),
    Interpolated(Vec<Piece>),
    /// A simple name. `this` and `$exception` are names too.
    Name(Name),
    /// `owner.Name`.
    Member(Box<Expr>, Name),
    /// `collection[indexes]`.
    Index(Box<Expr>, Vec<Expr>),
    /// `callee(arguments)`.
    Call(Box<Expr>, Vec<Expr>),
    /// `receiver?.rest`, where the rest of the chain starts from `Expr::Receiver`.
    IfNotNull(Box<Expr>, Box<Expr>),
    /// The value before the nearest `?.`.
    Receiver,
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    ShortCircuit(ShortCircuitOp, Box<Expr>, Box<Expr>),
    Conditional {
        condition: Box<Expr>,
        when_true: Box<Expr>,
        when_false: Box<Expr>,
    },
    Cast(TypeSyntax, Box<Expr>),
    Is(Box<Expr>, Pattern),
    As(Box<Expr>, TypeSyntax),
    TypeOf(TypeSyntax),
    Default(TypeSyntax),
    /// `new Type(arguments)`.
    New(TypeSyntax, Vec<Expr>),
    /// `new Element[length]`.
    NewArrayOfLength(TypeSyntax, Box<Expr>),
    /// `new Element[] { items }`, where the element type may be left out.
    NewArrayOfItems(Option<TypeSyntax>, Vec<Expr>),
    /// `(parameters) => body`.
    Lambda(Vec<String>, Box<Expr>),
    /// The operator, what is assigned to, and the value.
    Assign(AssignOp, Box<Expr>, Box<Expr>),
}

impl Expr {
    /// Whether any part of the expression is a lambda or the keyword `base`.
    pub fn has_lambda_or_base(&self) -> bool {
        let any = |parts: &[Self]| parts.iter().any(Self::has_lambda_or_base);
        match self {
            Self::Lambda(..) => true,
            Self::Name(name) => name.text == "base",
            Self::Literal(_) | Self::Receiver | Self::TypeOf(_) | Self::Default(_) => false,
            Self::Interpolated(pieces) => pieces
                .iter()
                .any(|piece| matches!(piece, Piece::Hole(hole) if hole.value.has_lambda_or_base())),
            Self::Member(part, _)
            | Self::Unary(_, part)
            | Self::Cast(_, part)
            | Self::Is(part, _)
            | Self::As(part, _)
            | Self::NewArrayOfLength(_, part) => part.has_lambda_or_base(),
            Self::Index(first, rest) | Self::Call(first, rest) => {
                first.has_lambda_or_base() || any(rest)
            }
            Self::IfNotNull(left, right)
            | Self::Binary(_, left, right)
            | Self::ShortCircuit(_, left, right)
            | Self::Assign(_, left, right) => {
                left.has_lambda_or_base() || right.has_lambda_or_base()
            }
            Self::Conditional {
                condition,
                when_true,
                when_false,
            } => {
                condition.has_lambda_or_base()
                    || when_true.has_lambda_or_base()
                    || when_false.has_lambda_or_base()
            }
            Self::New(_, parts) | Self::NewArrayOfItems(_, parts) => any(parts),
        }
    }
}

/// An identifier with its type arguments, such as `Parse<int>`.
#[derive(Clone, Debug, PartialEq)]
pub struct Name {
    pub text: String,
    pub type_arguments: Vec<TypeSyntax>,
}

impl Name {
    /// A name with no type arguments.
    pub fn plain(text: &str) -> Self {
        Self {
            text: text.to_owned(),
            type_arguments: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Null,
    Bool(bool),
    Char(u16),
    Text(Vec<u16>),
    Integer(IntegerLiteral),
    Single(f32),
    Double(f64),
    /// The digits of a `decimal`, which no Rust number could hold exactly.
    Decimal(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct IntegerLiteral {
    pub value: u64,
    /// Whether it has the suffix `U`.
    pub is_unsigned: bool,
    /// Whether it has the suffix `L`.
    pub is_long: bool,
}

/// A type as it is written.
#[derive(Clone, Debug, PartialEq)]
pub enum TypeSyntax {
    /// One name, or several that are joined by dots.
    Named(Vec<Name>),
    /// The element type and the rank.
    Array(Box<TypeSyntax>, u32),
    Nullable(Box<TypeSyntax>),
}

/// What follows `is`.
#[derive(Clone, Debug, PartialEq)]
pub enum Pattern {
    Type(TypeSyntax),
    /// A comparison with a constant, such as `> 5`. A bare constant, such as `null`, is compared for equality.
    Compare(Comparison, Box<Expr>),
    Not(Box<Pattern>),
    And(Box<Pattern>, Box<Pattern>),
    Or(Box<Pattern>, Box<Pattern>),
}

/// A part of an interpolated string.
#[derive(Clone, Debug, PartialEq)]
pub enum Piece {
    Text(Vec<u16>),
    Hole(Hole),
}

/// `{value,alignment:format}` in an interpolated string.
#[derive(Clone, Debug, PartialEq)]
pub struct Hole {
    pub value: Expr,
    /// The value as it was written.
    pub source: String,
    pub alignment: Option<Expr>,
    pub format: Option<String>,
}

/// The format by which `DebuggerDisplay` asks for a string with no quotes, as in `{name,nq}`.
pub const NO_QUOTES: &str = "nq";

/// The name in `System` of the type that a keyword stands for. Gives `None` for any other word.
pub fn type_of_keyword(word: &str) -> Option<&'static str> {
    Some(match word {
        "bool" => "Boolean",
        "char" => "Char",
        "sbyte" => "SByte",
        "byte" => "Byte",
        "short" => "Int16",
        "ushort" => "UInt16",
        "int" => "Int32",
        "uint" => "UInt32",
        "long" => "Int64",
        "ulong" => "UInt64",
        "nint" => "IntPtr",
        "nuint" => "UIntPtr",
        "float" => "Single",
        "double" => "Double",
        "decimal" => "Decimal",
        "string" => "String",
        "object" => "Object",
        _ => return None,
    })
}
