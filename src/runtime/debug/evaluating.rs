//! Evaluates an expression in a stopped process, with our own evaluator or with the SDK's compiler.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::callbacks::Callbacks;
use super::compiled::may_take_over;
use super::engine::Engine;
use super::runner::Runner;
use crate::runtime::inspect::Frame;
use crate::runtime::inspect::evaluation::Evaluated;
use crate::runtime::inspect::expression::{Expr, parse};
use crate::runtime::model::Evaluation;

impl Engine {
    /// Evaluates a C# expression. With `callbacks`, the expression may run code in the program and change it.
    pub fn evaluate(
        &mut self,
        text: &str,
        frame: Option<u32>,
        timeout: Duration,
        callbacks: Option<&mut dyn Callbacks>,
    ) -> Result<Evaluation> {
        let Some(callbacks) = callbacks else {
            return self.inspection.evaluate(text, frame, timeout);
        };
        let (thread, frame) = self.inspection.frame(frame)?;
        let deadline = Instant::now() + timeout;
        let mut runner = Runner::new(&self.target, &thread, callbacks, deadline);
        let outcome = self.evaluate_in_either_tier(text, &frame, &mut runner);
        let ran_code = runner.has_run_code;
        self.handle_deferred(runner.deferred);
        if runner.has_resumed_other_threads {
            self.inspection.refocus();
        }
        let evaluation = self.inspection.answer(outcome)?;
        Ok(Evaluation {
            ran_code,
            ..evaluation
        })
    }

    /// Evaluates an expression with our own evaluator, or with the SDK's compiler if that declines.
    fn evaluate_in_either_tier(
        &mut self,
        text: &str,
        frame: &Frame,
        runner: &mut Runner,
    ) -> Result<Evaluated> {
        let compiled = match self.compiled.evaluate_again(text, frame, runner) {
            Some(outcome) => outcome?,
            None => {
                let own = parse(text)
                    .map_err(Into::into)
                    .and_then(|expression| self.evaluate_in_own_tier(&expression, frame, runner));
                match own {
                    Err(refusal) if may_take_over(&refusal, runner) => {
                        self.compiled.evaluate(text, frame, runner, refusal)?
                    }
                    other => return other,
                }
            }
        };
        Ok(compiled.describe(frame, runner))
    }

    /// A query or a call through `base` may turn out to need the compiler only after a part of the expression has
    /// run, and nothing may run twice. So where there is a compiler, our own evaluator runs no code for those.
    fn evaluate_in_own_tier(
        &mut self,
        expression: &Expr,
        frame: &Frame,
        runner: &mut Runner,
    ) -> Result<Evaluated> {
        let mut evaluator = runner.evaluator(frame);
        if expression.has_lambda_or_base() {
            match evaluator.evaluate_without_code(expression) {
                Ok(value) => return Ok(Evaluated::describe(&value, &mut evaluator)),
                Err(refusal) if self.compiled.is_available() => return Err(refusal),
                Err(_) => {}
            }
        }
        Evaluated::of(expression, &mut evaluator)
    }
}
