//! Recognizes a call of one of the LINQ operators that are worked out here.

use crate::runtime::inspect::expression::syntax::Expr;

/// An operator that takes a lambda, or no argument at all.
#[derive(Clone, Copy)]
pub enum LambdaOperator {
    Where,
    Select,
    SelectMany,
    Any,
    All,
    Count,
    First,
    FirstOrDefault,
    Last,
    LastOrDefault,
    Single,
    Sum,
    Average,
    Max,
    Min,
    OrderBy,
    OrderByDescending,
    Distinct,
    ToArray,
    ToList,
}

/// An operator that takes one value.
#[derive(Clone, Copy)]
pub enum ValueOperator {
    Take,
    Skip,
    ElementAt,
    /// `Contains`, and a dictionary's `ContainsKey`.
    Contains,
}

/// A call of an operator, with its argument.
pub enum Query<'a> {
    WithLambda(LambdaOperator, Option<Lambda<'a>>),
    WithValue(ValueOperator, &'a Expr),
}

/// The lambda that an operator is given.
#[derive(Clone, Copy)]
pub struct Lambda<'a> {
    pub parameters: &'a [String],
    pub body: &'a Expr,
}

impl<'a> Query<'a> {
    /// Gives `None` for a call that is not of one of the operators, or not in a form that is worked out here.
    pub fn of(name: &str, arguments: &'a [Expr]) -> Option<Self> {
        Some(match arguments {
            [] => Self::WithLambda(LambdaOperator::named(name)?, None),
            [Expr::Lambda(parameters, body)] => Self::WithLambda(
                LambdaOperator::named(name)?,
                Some(Lambda { parameters, body }),
            ),
            [value] => Self::WithValue(ValueOperator::named(name)?, value),
            _ => return None,
        })
    }
}

impl LambdaOperator {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "Where" => Self::Where,
            "Select" => Self::Select,
            "SelectMany" => Self::SelectMany,
            "Any" => Self::Any,
            "All" => Self::All,
            "Count" => Self::Count,
            "First" => Self::First,
            "FirstOrDefault" => Self::FirstOrDefault,
            "Last" => Self::Last,
            "LastOrDefault" => Self::LastOrDefault,
            "Single" => Self::Single,
            "Sum" => Self::Sum,
            "Average" => Self::Average,
            "Max" => Self::Max,
            "Min" => Self::Min,
            "OrderBy" => Self::OrderBy,
            "OrderByDescending" => Self::OrderByDescending,
            "Distinct" => Self::Distinct,
            "ToArray" => Self::ToArray,
            "ToList" => Self::ToList,
            _ => return None,
        })
    }
}

impl ValueOperator {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "Take" => Self::Take,
            "Skip" => Self::Skip,
            "ElementAt" => Self::ElementAt,
            "Contains" | "ContainsKey" => Self::Contains,
            _ => return None,
        })
    }
}
