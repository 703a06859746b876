//! The evaluator's state, and the walk over an expression's tree. Each kind of expression is worked out in a
//! file of its own.

use std::rc::Rc;
use std::time::Instant;

use anyhow::{Result, bail, ensure};

use super::arithmetic::{self, Number};
use super::code_runner::CodeRunner;
use super::conversions::convert_implicitly;
use super::operand::{Argument, Operand, SequenceKind};
use super::syntax::{Expr, Literal, TypeSyntax};
use crate::runtime::clr;
use crate::runtime::inspect::frame::Frame;
use crate::runtime::inspect::locals;
use crate::runtime::problem::Problem;
use crate::runtime::values::{Target, Value};

/// The name to which the value before a `?.` is bound. No identifier can be spelled like it.
pub(super) const RECEIVER: &str = "?";
const MAX_ARRAY_LENGTH: i128 = 100_000;

/// Evaluates expressions in one frame.
pub struct Evaluator<'a> {
    pub(super) target: Rc<Target>,
    pub(super) thread: clr::Thread,
    pub(super) frame: Frame,
    /// The frame's `this`, parameters and locals.
    pub(super) variables: Vec<(String, Value)>,
    /// The parameters of lambdas and the receivers of `?.`, innermost last. They hide the variables.
    pub(super) bound: Vec<(String, Operand)>,
    /// `None` where no code may run and nothing may be changed.
    runner: Option<&'a mut dyn CodeRunner>,
    deadline: Instant,
}

impl<'a> Evaluator<'a> {
    /// Without a runner the evaluator only reads, and so works on a dump as it does on a stopped process.
    pub fn new(
        thread: &clr::Thread,
        frame: &Frame,
        runner: Option<&'a mut dyn CodeRunner>,
        deadline: Instant,
    ) -> Self {
        Self {
            variables: locals::variables(frame).unwrap_or_default(),
            runner,
            ..Self::with_values(Vec::new(), thread, frame, deadline)
        }
    }

    /// An evaluator that knows these named values alone, and so never reads the frame's variables.
    pub(super) fn with_values(
        values: Vec<(String, Operand)>,
        thread: &clr::Thread,
        frame: &Frame,
        deadline: Instant,
    ) -> Self {
        Self {
            target: frame.target.clone(),
            thread: thread.clone(),
            frame: frame.clone(),
            variables: Vec::new(),
            bound: values,
            runner: None,
            deadline,
        }
    }

    /// Gives the expression's value. An exception is given as the error `Thrown`.
    pub fn evaluate(&mut self, expression: &Expr) -> Result<Operand> {
        self.check_time()?;
        match expression {
            Expr::Literal(Literal::Null) => Ok(Operand::NULL),
            Expr::Literal(Literal::Text(units)) => Ok(Operand::Text(units.as_slice().into())),
            Expr::Literal(scalar) => arithmetic::literal(scalar).map(Operand::Scalar),
            Expr::Interpolated(pieces) => self.interpolate(pieces),
            Expr::Name(..) | Expr::Member(..) | Expr::Receiver => self.named_value(expression),
            Expr::Index(collection, indexes) => self.index(collection, indexes),
            Expr::Call(callee, arguments) => self.call(callee, arguments),
            Expr::IfNotNull(receiver, rest) => self.if_not_null(receiver, rest),
            Expr::Unary(operator, operand) => self.unary(*operator, operand),
            Expr::Binary(operator, left, right) => self.binary(*operator, left, right),
            Expr::ShortCircuit(operator, left, right) => self.short_circuit(*operator, left, right),
            Expr::Conditional {
                condition,
                when_true,
                when_false,
            } => self.conditional(condition, when_true, when_false),
            Expr::Cast(to, operand) => self.cast_expression(operand, to),
            Expr::Is(operand, pattern) => self.is_expression(operand, pattern),
            Expr::As(operand, to) => self.as_expression(operand, to),
            Expr::TypeOf(written) => self.resolve_type(written).map(Operand::TypeOf),
            Expr::Default(written) => self.default_of(&self.resolve_type(written)?),
            Expr::New(written, arguments) => self.construct(written, arguments),
            Expr::NewArrayOfLength(element, length) => self.array_of_length(element, length),
            Expr::NewArrayOfItems(element, items) => self.array_of_items(element.as_ref(), items),
            Expr::Lambda(..) => {
                bail!("a lambda works only in a LINQ operator on an array or a collection")
            }
            Expr::Assign(operator, assignee, value) => self.assign(*operator, assignee, value),
        }
    }

    /// Evaluates an expression, and notes whether it is a constant.
    pub(super) fn argument(&mut self, expression: &Expr) -> Result<Argument> {
        Ok(Argument {
            value: self.evaluate(expression)?,
            is_constant: expression.is_constant(),
        })
    }

    pub(super) fn check_time(&self) -> Result<()> {
        ensure!(Instant::now() < self.deadline, Problem::EvaluationTimedOut);
        Ok(())
    }

    /// Does the work with these names bound to these values.
    pub(super) fn with_bound<T>(
        &mut self,
        names: impl IntoIterator<Item = (String, Operand)>,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let count = self.bound.len();
        self.bound.extend(names);
        let result = work(self);
        self.bound.truncate(count);
        result
    }

    /// Does the work without running code or changing anything.
    pub(super) fn passively<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let runner = self.runner.take();
        let result = work(self);
        self.runner = runner;
        result
    }

    pub(super) fn may_run_code(&self) -> bool {
        self.runner.is_some()
    }

    /// The runner, or else an error that says that `purpose` needs one.
    pub(super) fn runner(&mut self, purpose: &str) -> Result<&mut dyn CodeRunner> {
        match &mut self.runner {
            Some(runner) => Ok(&mut **runner),
            None => bail!(Problem::WouldRunCode(purpose.to_owned())),
        }
    }

    fn if_not_null(&mut self, receiver: &Expr, rest: &Expr) -> Result<Operand> {
        let receiver = self.evaluate(receiver)?;
        if receiver.is_null() {
            return Ok(Operand::NULL);
        }
        let names = [(RECEIVER.to_owned(), receiver)];
        self.with_bound(names, |evaluator| evaluator.evaluate(rest))
    }

    fn conditional(
        &mut self,
        condition: &Expr,
        when_true: &Expr,
        when_false: &Expr,
    ) -> Result<Operand> {
        let (taken, other) = if self.evaluate(condition)?.as_bool()? {
            (when_true, when_false)
        } else {
            (when_false, when_true)
        };
        let taken = self.argument(taken)?;
        self.in_common_type(taken, other)
    }

    /// Converts a number to the type of an alternative that was not taken, where C# would: the `1` in
    /// `c ? 1 : 2.5` is a double. The alternative is evaluated to learn its type, but may not run code.
    pub(super) fn in_common_type(&mut self, taken: Argument, other: &Expr) -> Result<Operand> {
        let Operand::Scalar(value) = taken.value else {
            return Ok(taken.value);
        };
        let is_constant = taken.is_constant && !other.is_constant();
        let number = Number { value, is_constant };
        match self.passively(|evaluator| evaluator.evaluate(other)) {
            Ok(Operand::Scalar(other)) if number.converts_to(other.ty()) => {
                arithmetic::cast(value, other.ty()).map(Operand::Scalar)
            }
            _ => Ok(taken.value),
        }
    }

    fn array_of_length(&mut self, element: &TypeSyntax, length: &Expr) -> Result<Operand> {
        let element = self.resolve_type(element)?;
        let length = self.evaluate(length)?.as_integer()?;
        ensure!(
            (0..=MAX_ARRAY_LENGTH).contains(&length),
            "an array made here may have up to {MAX_ARRAY_LENGTH} items"
        );
        let items = vec![self.default_of(&element)?; length as usize];
        Ok(Operand::sequence(SequenceKind::Array, Some(element), items))
    }

    fn array_of_items(&mut self, element: Option<&TypeSyntax>, items: &[Expr]) -> Result<Operand> {
        let element = element.map(|each| self.resolve_type(each)).transpose()?;
        let mut values = Vec::new();
        for item in items {
            let mut item = self.argument(item)?;
            if let Some(element) = &element {
                item.value = convert_implicitly(&item, element)?;
            } else {
                for other in items {
                    item.value = self.in_common_type(item.clone(), other)?;
                }
            }
            values.push(item.value);
        }
        Ok(Operand::sequence(SequenceKind::Array, element, values))
    }
}
