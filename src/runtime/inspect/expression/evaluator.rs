//! Walks an expression's tree, and knows what its names mean.

use std::rc::Rc;
use std::time::Instant;

use anyhow::{Result, anyhow, bail, ensure};

use super::operand::{ARRAY, Operand};
use super::syntax::{Expr, Literal, TypeSyntax};
use super::{arithmetic, conversions};
use crate::runtime::clr;
use crate::runtime::debug::Runner;
use crate::runtime::inspect::exceptions;
use crate::runtime::inspect::frame::Frame;
use crate::runtime::inspect::locals;
use crate::runtime::values::{Target, Type, Value};
use crate::support::text;

/// What a name or a dotted name stands for.
pub enum Meaning {
    Value(Operand),
    Type(Type),
    /// A namespace, or else nothing at all.
    Unknown(String),
}

pub struct Evaluator<'a, 'r> {
    pub(super) target: Rc<Target>,
    pub(super) frame: Frame,
    pub(super) variables: Vec<(String, Value)>,
    /// Lambdas' parameters and the receivers of `?.`, innermost last. They hide the variables.
    pub(super) bound: Vec<(String, Operand)>,
    /// `None` where no code may run and nothing may be changed.
    pub(super) runner: Option<&'a mut Runner<'r>>,
    thread: clr::Thread,
    deadline: Instant,
}

const RECEIVER: &str = "?";

impl<'a, 'r> Evaluator<'a, 'r> {
    pub fn new(
        thread: &clr::Thread,
        frame: &Frame,
        runner: Option<&'a mut Runner<'r>>,
        deadline: Instant,
    ) -> Self {
        let (target, variables) = (
            frame.target.clone(),
            locals::variables(frame).unwrap_or_default(),
        );
        Self {
            target,
            frame: frame.clone(),
            variables,
            bound: Vec::new(),
            runner,
            thread: thread.clone(),
            deadline,
        }
    }

    /// One that knows these values alone, and so never reads the frame's variables.
    pub(super) fn over(
        bound: Vec<(String, Operand)>,
        thread: &clr::Thread,
        frame: &Frame,
        deadline: Instant,
    ) -> Self {
        let (target, frame) = (frame.target.clone(), frame.clone());
        Self {
            target,
            frame,
            variables: Vec::new(),
            bound,
            runner: None,
            thread: thread.clone(),
            deadline,
        }
    }

    pub fn evaluate(&mut self, expression: &Expr) -> Result<Operand> {
        self.check_time()?;
        Ok(match expression {
            Expr::Literal(Literal::Null) => Operand::Null,
            Expr::Literal(Literal::Text(units)) => Operand::Text(units.as_slice().into()),
            Expr::Literal(number) => Operand::Scalar(arithmetic::literal(number)?),
            Expr::Interpolated(pieces) => Operand::Text(self.interpolate(pieces)?.into()),
            Expr::Name(..) | Expr::Member(..) | Expr::Receiver => match self.meaning(expression)? {
                Meaning::Value(value) => value,
                Meaning::Type(ty) => bail!("{} is a type, not a value", ty.name()),
                Meaning::Unknown(name) => return Err(self.unknown(&name)),
            },
            Expr::Index(of, indexes) => {
                self.evaluate(of).and_then(|of| self.index(&of, indexes))?
            }
            Expr::Call(callee, arguments) => self.call(callee, arguments)?,
            Expr::IfNotNull(receiver, rest) => match self.evaluate(receiver)? {
                Operand::Null => Operand::Null,
                receiver => self.with([(RECEIVER.to_owned(), receiver)], |evaluator| {
                    evaluator.evaluate(rest)
                })?,
            },
            Expr::Unary(operator, operand) => self.unary(operator, operand)?,
            Expr::Binary(operator, left, right) => self.binary(operator, left, right)?,
            Expr::Conditional(parts) => {
                let [condition, when_true, when_false] = &**parts;
                let (taken, other) = if self.evaluate(condition)?.as_bool()? {
                    (when_true, when_false)
                } else {
                    (when_false, when_true)
                };
                self.evaluate(taken)
                    .and_then(|value| self.in_common_type(value, taken, other))?
            }
            Expr::Cast(to, operand) => {
                let (value, to) = (self.evaluate(operand)?, self.type_of(to)?);
                self.cast(value, &to)?
            }
            Expr::Is(operand, pattern) => self
                .evaluate(operand)
                .and_then(|value| self.matches(&value, pattern))?
                .into(),
            Expr::As(operand, to) => {
                let (value, to) = (self.evaluate(operand)?, self.type_of(to)?);
                if self.is_instance(&value, &to)? {
                    value
                } else {
                    Operand::Null
                }
            }
            Expr::TypeOf(of) => Operand::TypeOf(self.type_of(of)?),
            Expr::Default(of) => self.type_of(of).and_then(|ty| self.default_of(&ty))?,
            Expr::New(made, arguments) => self
                .type_of(made)
                .and_then(|ty| self.construct(&ty, arguments))?,
            Expr::NewArray(element, length, items) => {
                self.new_array(element.as_ref(), length.as_deref(), items)?
            }
            Expr::Lambda(..) => {
                bail!("a lambda works only in a LINQ operator on an array or a collection")
            }
            Expr::Assign(operator, place, value) => self.assign(operator, place, value)?,
        })
    }

    pub(super) fn check_time(&self) -> Result<()> {
        ensure!(
            Instant::now() < self.deadline,
            "the evaluation ran out of time. Raise timeoutMs, or look at fewer items"
        );
        Ok(())
    }

    pub(super) fn with<T>(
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

    /// `what` says what needs it.
    pub(super) fn runner(&mut self, what: &str) -> Result<&mut Runner<'r>> {
        self.runner.as_deref_mut().ok_or_else(|| {
            anyhow!("{what} would run code in the program or change it, which the hover context never does")
        })
    }

    /// `1` in `c ? 1 : 2.5` is a double, so the side that is not taken is looked at too, harmlessly.
    pub(super) fn in_common_type(
        &mut self,
        value: Operand,
        taken: &Expr,
        other: &Expr,
    ) -> Result<Operand> {
        let Operand::Scalar(ours) = value else {
            return Ok(value);
        };
        Ok(
            match self.passively(|evaluator| evaluator.evaluate(other)) {
                Ok(Operand::Scalar(theirs))
                    if arithmetic::converts(
                        ours,
                        theirs.kind(),
                        taken.is_constant() && !other.is_constant(),
                    ) =>
                {
                    Operand::Scalar(arithmetic::cast(ours, theirs.kind())?)
                }
                _ => value,
            },
        )
    }

    pub(super) fn variable(&self, name: &str) -> Option<Result<Operand>> {
        let bound = self
            .bound
            .iter()
            .rev()
            .find(|(own, _)| own == name)
            .map(|(_, value)| Ok(value.clone()));
        bound.or_else(|| {
            self.variables
                .iter()
                .find(|(own, _)| own == name)
                .map(|(_, value)| Operand::load(value))
        })
    }

    pub(super) fn this(&self) -> Option<Operand> {
        self.variable("this")?.ok()
    }

    pub(super) fn meaning(&mut self, expression: &Expr) -> Result<Meaning> {
        let (owner, name, arguments) = match expression {
            Expr::Receiver => (None, RECEIVER, &[][..]),
            Expr::Name(name, arguments) => (None, name.as_str(), &arguments[..]),
            Expr::Member(owner, name, arguments) => {
                (Some(self.meaning(owner)?), name.as_str(), &arguments[..])
            }
            other => return self.evaluate(other).map(Meaning::Value),
        };
        let value = match &owner {
            Some(Meaning::Value(of)) => Some(self.member(of, name)?),
            Some(Meaning::Type(ty)) => self.static_member(ty, name)?,
            Some(Meaning::Unknown(_)) => None,
            None => self.simple_name(name)?,
        };
        if let Some(value) = value {
            return Ok(Meaning::Value(value));
        }
        self.as_type(owner, name, arguments)
    }

    fn simple_name(&mut self, name: &str) -> Result<Option<Operand>> {
        if let Some(value) = self.variable(name) {
            return value.map(Some).map_err(|cause| anyhow!("{name}: {cause}"));
        }
        if name == "$exception" {
            return Ok(Some(
                exceptions::current(&self.target, &self.thread)
                    .map_or(Operand::Null, Operand::Remote),
            ));
        }
        if let Some(this) = self.this()
            && let Some(value) = self.instance_member(&this, name)?
        {
            return Ok(Some(value));
        }
        self.enclosing_types()
            .iter()
            .find_map(|ty| self.static_member(ty, name).transpose())
            .transpose()
    }

    pub(super) fn unknown(&self, dotted: &str) -> anyhow::Error {
        let name = dotted.split('.').next().unwrap_or(dotted);
        let variables = self
            .variables
            .iter()
            .map(|each| each.0.clone())
            .chain(self.bound.iter().map(|each| each.0.clone()));
        let members = self
            .enclosing_types()
            .into_iter()
            .flat_map(|ty| super::members::names(&ty));
        anyhow!(
            "`{dotted}` is no variable, member or loaded type{}",
            suggestion(name, variables.chain(members))
        )
    }

    fn new_array(
        &mut self,
        element: Option<&TypeSyntax>,
        length: Option<&Expr>,
        items: &[Expr],
    ) -> Result<Operand> {
        const MAX_LENGTH: i128 = 100_000;
        let element = element.map(|element| self.type_of(element)).transpose()?;
        let mut values = Vec::new();
        for item in items {
            let value = self.evaluate(item)?;
            values.push(match &element {
                Some(ty) => conversions::implicitly(value, ty, item.is_constant(), &self.target)?,
                None => items.iter().try_fold(value, |value, other| {
                    self.in_common_type(value, item, other)
                })?,
            });
        }
        if let (Some(length), Some(ty)) = (length, &element) {
            let length = self.evaluate(length)?.as_integer()?;
            ensure!(
                (0..=MAX_LENGTH).contains(&length),
                "an array made here may have up to {MAX_LENGTH} items"
            );
            values = vec![self.default_of(ty)?; length as usize];
        }
        Ok(Operand::Items(values.into(), ARRAY, element))
    }
}

/// `. Nearest: a, b`, or nothing.
pub fn suggestion(typed: &str, names: impl IntoIterator<Item = String>) -> String {
    let nearest = text::nearest(names, |name| (typed.to_owned(), name.to_owned()));
    if nearest.is_empty() {
        String::new()
    } else {
        format!(". Nearest: {}", nearest.join(", "))
    }
}
