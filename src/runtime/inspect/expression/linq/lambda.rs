//! A lambda that has been bound, and a call of an operator with it.

use anyhow::Result;

use super::query::Operator;
use crate::runtime::inspect::expression::bound::Bound;
use crate::runtime::inspect::expression::evaluator::Evaluator;
use crate::runtime::inspect::expression::operand::Operand;
use crate::runtime::inspect::expression::scope::Parameter;
use crate::runtime::inspect::expression::types::StaticType;
use crate::runtime::problem::Problem;

/// A lambda of an item, and perhaps of its index.
#[derive(Clone)]
pub struct Lambda {
    pub parameters: Vec<Parameter>,
    pub body: Bound,
}

impl Lambda {
    pub fn apply(&self, evaluator: &mut Evaluator, item: Operand, index: usize) -> Result<Operand> {
        let Operand::Remote(original) = &item else {
            return self.run(evaluator, item, index);
        };
        if !self.parameters[0].is_variable || !evaluator.may_run_code() {
            return self.run(evaluator, item, index);
        }
        // The lambda may change its struct, and so gets a copy, unless it turns out only to read.
        match evaluator.passively(|evaluator| self.run(evaluator, item.clone(), index)) {
            Err(cause) if matches!(cause.downcast_ref(), Some(Problem::WouldRunCode(_))) => {
                let copy = evaluator.runner("copying a struct")?.copy(original)?;
                self.run(evaluator, Operand::Remote(copy), index)
            }
            outcome => outcome,
        }
    }

    fn run(&self, evaluator: &mut Evaluator, item: Operand, index: usize) -> Result<Operand> {
        Parameter::with_values(&self.parameters, &[item, Operand::int(index)], || {
            evaluator.run(&self.body)
        })
    }

    pub fn uses_index(&self) -> bool {
        self.parameters.len() > 1
    }
}

/// A call of an operator, less its source.
#[derive(Clone)]
pub struct Query {
    pub operator: Operator,
    pub lambda: Option<Lambda>,
    /// The argument of an operator that takes a value.
    pub argument: Option<Bound>,
    /// The type of the source's items. It is `None` where only their run-time types are known.
    pub element: Option<StaticType>,
}

impl Query {
    /// The type of what the lambda gives, or else of the items.
    pub fn projected(&self) -> Option<&StaticType> {
        match &self.lambda {
            Some(lambda) => lambda.body.ty(),
            None => self.element.as_ref(),
        }
    }
}
