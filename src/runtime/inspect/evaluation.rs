//! Turns the outcome of an expression into an answer.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::expression::{Evaluator, Expr, Operand, Thrown, parse};
use super::frame::CALL_HAS_ENDED;
use super::inspection::Inspection;
use crate::runtime::model::Evaluation;
use crate::runtime::problem::Problem;
use crate::runtime::values::{Line, VariableNode};

/// The value of an expression, before it has an id.
pub struct Evaluated {
    /// The value as it is shown.
    pub line: Line,
    /// What the value has inside.
    node: VariableNode,
}

impl Evaluated {
    pub fn of(expression: &Expr, evaluator: &mut Evaluator) -> Result<Self> {
        let value = evaluator.evaluate(expression)?;
        Ok(Self::describe(&value, evaluator))
    }

    pub fn describe(value: &Operand, evaluator: &mut Evaluator) -> Self {
        Self {
            line: evaluator.describe(value),
            node: value.node(),
        }
    }
}

impl Inspection {
    /// Evaluates a C# expression in a frame, or else in the stop's frame. It runs no code and changes nothing.
    pub fn evaluate(
        &mut self,
        text: &str,
        frame: Option<u32>,
        timeout: Duration,
    ) -> Result<Evaluation> {
        let expression = parse(text)?;
        let (thread, frame) = self.frame(frame)?;
        let mut evaluator = Evaluator::new(&thread, &frame, None, Instant::now() + timeout);
        let answer = self.answer(Evaluated::of(&expression, &mut evaluator));
        match answer {
            Err(cause) if frame.has_ended() && !cause.is::<Problem>() => {
                bail!("{cause:#}. In this frame {CALL_HAS_ENDED}")
            }
            answer => answer,
        }
    }

    /// The answer for an expression that has been evaluated. An exception that the expression threw is an answer too.
    pub fn answer(&mut self, outcome: Result<Evaluated>) -> Result<Evaluation> {
        self.last_result = outcome.as_ref().ok().map(|result| result.node.clone());
        match outcome {
            Ok(Evaluated { line, node }) => Ok(Evaluation {
                result: line.value,
                r#type: line.type_name,
                variables_reference: self.reference(node, line.has_children),
                threw: false,
                ran_code: false,
            }),
            Err(cause) => {
                let thrown = cause.downcast::<Thrown>()?;
                Ok(Evaluation {
                    result: thrown.message,
                    r#type: thrown.type_name,
                    variables_reference: 0,
                    threw: true,
                    ran_code: false,
                })
            }
        }
    }
}
