//! The operators of C#, with their symbols.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum UnaryOp {
    Negate,
    Plus,
    Not,
    Complement,
    /// The `^` of an index that counts from the end.
    FromEnd,
}

impl UnaryOp {
    pub const ALL: [Self; 5] = [
        Self::Negate,
        Self::Plus,
        Self::Not,
        Self::Complement,
        Self::FromEnd,
    ];

    pub fn symbol(self) -> &'static str {
        match self {
            Self::Negate => "-",
            Self::Plus => "+",
            Self::Not => "!",
            Self::Complement => "~",
            Self::FromEnd => "^",
        }
    }
}

/// An operator that always evaluates both of its sides.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BinaryOp {
    Arithmetic(ArithmeticOp),
    Bitwise(BitwiseOp),
    Shift(ShiftOp),
    Comparison(Comparison),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ArithmeticOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BitwiseOp {
    And,
    Or,
    Xor,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ShiftOp {
    Left,
    Right,
    UnsignedRight,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    Greater,
    LessOrEqual,
    GreaterOrEqual,
}

impl BinaryOp {
    pub const ALL: [Self; 17] = [
        Self::Arithmetic(ArithmeticOp::Add),
        Self::Arithmetic(ArithmeticOp::Subtract),
        Self::Arithmetic(ArithmeticOp::Multiply),
        Self::Arithmetic(ArithmeticOp::Divide),
        Self::Arithmetic(ArithmeticOp::Remainder),
        Self::Bitwise(BitwiseOp::And),
        Self::Bitwise(BitwiseOp::Or),
        Self::Bitwise(BitwiseOp::Xor),
        Self::Shift(ShiftOp::Left),
        Self::Shift(ShiftOp::Right),
        Self::Shift(ShiftOp::UnsignedRight),
        Self::Comparison(Comparison::Equal),
        Self::Comparison(Comparison::NotEqual),
        Self::Comparison(Comparison::Less),
        Self::Comparison(Comparison::Greater),
        Self::Comparison(Comparison::LessOrEqual),
        Self::Comparison(Comparison::GreaterOrEqual),
    ];

    pub fn from_symbol(symbol: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|each| each.symbol() == symbol)
    }

    pub fn symbol(self) -> &'static str {
        match self {
            Self::Arithmetic(ArithmeticOp::Add) => "+",
            Self::Arithmetic(ArithmeticOp::Subtract) => "-",
            Self::Arithmetic(ArithmeticOp::Multiply) => "*",
            Self::Arithmetic(ArithmeticOp::Divide) => "/",
            Self::Arithmetic(ArithmeticOp::Remainder) => "%",
            Self::Bitwise(BitwiseOp::And) => "&",
            Self::Bitwise(BitwiseOp::Or) => "|",
            Self::Bitwise(BitwiseOp::Xor) => "^",
            Self::Shift(ShiftOp::Left) => "<<",
            Self::Shift(ShiftOp::Right) => ">>",
            Self::Shift(ShiftOp::UnsignedRight) => ">>>",
            Self::Comparison(Comparison::Equal) => "==",
            Self::Comparison(Comparison::NotEqual) => "!=",
            Self::Comparison(Comparison::Less) => "<",
            Self::Comparison(Comparison::Greater) => ">",
            Self::Comparison(Comparison::LessOrEqual) => "<=",
            Self::Comparison(Comparison::GreaterOrEqual) => ">=",
        }
    }
}

impl From<ArithmeticOp> for BinaryOp {
    fn from(operator: ArithmeticOp) -> Self {
        Self::Arithmetic(operator)
    }
}

impl From<BitwiseOp> for BinaryOp {
    fn from(operator: BitwiseOp) -> Self {
        Self::Bitwise(operator)
    }
}

impl From<ShiftOp> for BinaryOp {
    fn from(operator: ShiftOp) -> Self {
        Self::Shift(operator)
    }
}

impl From<Comparison> for BinaryOp {
    fn from(operator: Comparison) -> Self {
        Self::Comparison(operator)
    }
}

impl Comparison {
    /// Whether the comparison holds of two sides that are in this order.
    /// Only `!=` holds of sides that have no order, as when one of them is NaN.
    pub fn holds(self, order: Option<std::cmp::Ordering>) -> bool {
        let Some(order) = order else {
            return self == Self::NotEqual;
        };
        match self {
            Self::Equal => order.is_eq(),
            Self::NotEqual => order.is_ne(),
            Self::Less => order.is_lt(),
            Self::Greater => order.is_gt(),
            Self::LessOrEqual => order.is_le(),
            Self::GreaterOrEqual => order.is_ge(),
        }
    }

    /// Whether the comparison holds of two sides that can only be equal or not.
    /// Gives `None` for a comparison that needs an order.
    pub fn holds_of_equality(self, are_equal: bool) -> Option<bool> {
        match self {
            Self::Equal => Some(are_equal),
            Self::NotEqual => Some(!are_equal),
            Self::Less | Self::Greater | Self::LessOrEqual | Self::GreaterOrEqual => None,
        }
    }
}

/// An operator that evaluates its right side only if the left does not decide the result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ShortCircuitOp {
    And,
    Or,
    Coalesce,
}

impl ShortCircuitOp {
    pub fn from_symbol(symbol: &str) -> Option<Self> {
        let all = [Self::And, Self::Or, Self::Coalesce];
        all.into_iter().find(|each| each.symbol() == symbol)
    }

    pub fn symbol(self) -> &'static str {
        match self {
            Self::And => "&&",
            Self::Or => "||",
            Self::Coalesce => "??",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AssignOp {
    /// `=`.
    Plain,
    /// `+=` and the like.
    Compound(BinaryOp),
    /// `??=`.
    Coalesce,
}

impl AssignOp {
    pub fn from_symbol(symbol: &str) -> Option<Self> {
        match symbol {
            "=" => Some(Self::Plain),
            "??=" => Some(Self::Coalesce),
            _ => BinaryOp::from_symbol(symbol.strip_suffix('=')?).map(Self::Compound),
        }
    }
}
