//! Recognizes a call of one of the LINQ operators that are worked out here.

use crate::runtime::inspect::expression::syntax::Expr;

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Where,
    Select,
    SelectMany,
    Take,
    Skip,
    Distinct,
    OrderBy,
    OrderByDescending,
    ToArray,
    ToList,
    Any,
    All,
    Count,
    Contains,
    First,
    FirstOrDefault,
    Last,
    LastOrDefault,
    Single,
    ElementAt,
    Sum,
    Average,
    Max,
    Min,
}

impl Operator {
    /// Gives `None` for a call that is not of one of the operators, or not in a form that is worked out here.
    pub fn of(name: &str, arguments: &[Expr]) -> Option<Self> {
        use Operator::*;
        let operator = Self::named(name)?;
        let is_known_form = match arguments {
            [] => {
                !matches!(
                    operator,
                    Where | Select | SelectMany | OrderBy | OrderByDescending | All
                ) && !operator.takes_value()
            }
            [Expr::Lambda(parameters, _)] => match parameters.len() {
                1 => !matches!(operator, Distinct | ToArray | ToList) && !operator.takes_value(),
                // The second parameter is the item's index.
                2 => matches!(operator, Where | Select | SelectMany),
                _ => false,
            },
            [_] => operator.takes_value(),
            _ => false,
        };
        is_known_form.then_some(operator)
    }

    fn takes_value(self) -> bool {
        matches!(
            self,
            Self::Take | Self::Skip | Self::ElementAt | Self::Contains
        )
    }

    /// Whether its lambda is a predicate.
    pub fn filters(self) -> bool {
        use Operator::*;
        matches!(
            self,
            Where | Any | All | Count | First | FirstOrDefault | Last | LastOrDefault | Single
        )
    }

    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "Where" => Self::Where,
            "Select" => Self::Select,
            "SelectMany" => Self::SelectMany,
            "Take" => Self::Take,
            "Skip" => Self::Skip,
            "Distinct" => Self::Distinct,
            "OrderBy" => Self::OrderBy,
            "OrderByDescending" => Self::OrderByDescending,
            "ToArray" => Self::ToArray,
            "ToList" => Self::ToList,
            "Any" => Self::Any,
            "All" => Self::All,
            "Count" => Self::Count,
            "Contains" => Self::Contains,
            "First" => Self::First,
            "FirstOrDefault" => Self::FirstOrDefault,
            "Last" => Self::Last,
            "LastOrDefault" => Self::LastOrDefault,
            "Single" => Self::Single,
            "ElementAt" => Self::ElementAt,
            "Sum" => Self::Sum,
            "Average" => Self::Average,
            "Max" => Self::Max,
            "Min" => Self::Min,
            _ => return None,
        })
    }
}
