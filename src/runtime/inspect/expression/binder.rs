//! The walk over an expression's tree. Each kind of expression is bound in a file of its own.

use anyhow::{Result, bail};

use super::arithmetic;
use super::bound::{Bound, Typing};
use super::evaluator::Evaluator;
use super::operand::Operand;
use super::syntax::{Expr, Literal};
use super::types::StaticType;
use crate::metadata::ecma::Primitive;
use crate::runtime::values::Scalar;

impl Evaluator<'_> {
    /// Gives the expression's value. An exception is given as the error `Thrown`.
    pub fn evaluate(&mut self, expression: &Expr) -> Result<Operand> {
        let bound = self.bind(expression)?;
        self.run(&bound)?.unboxed()
    }

    /// The same, but it fails wherever code would have to run, and so has no effects.
    pub fn evaluate_without_code(&mut self, expression: &Expr) -> Result<Operand> {
        self.passively(|evaluator| evaluator.evaluate(expression))
    }

    /// Decides what each part of the expression means. It fails for a mistake, and wherever C#'s answer is not sure.
    pub(super) fn bind(&mut self, expression: &Expr) -> Result<Bound> {
        self.check_time()?;
        match expression {
            Expr::Literal(literal) => self.literal(literal),
            Expr::Interpolated(pieces) => self.interpolation(pieces),
            Expr::Name(..) | Expr::Member(..) | Expr::Receiver => self.named_value(expression),
            Expr::Index(collection, indexes) => self.index(collection, indexes),
            Expr::Call(callee, arguments) => self.call(callee, arguments),
            Expr::IfNotNull(receiver, rest) => self.if_not_null(receiver, rest),
            Expr::Unary(operator, operand) => self.unary(*operator, operand),
            Expr::Binary(operator, left, right) => {
                let left = self.bind(left)?;
                let right = self.bind(right)?;
                self.binary(*operator, left, right)
            }
            Expr::ShortCircuit(operator, left, right) => self.short_circuit(*operator, left, right),
            Expr::Conditional {
                condition,
                when_true,
                when_false,
            } => self.conditional(condition, when_true, when_false),
            Expr::Cast(to, operand) => {
                let operand = self.bind(operand)?;
                let to = self.resolve_type(to)?;
                self.cast(operand, &to)
            }
            Expr::Is(operand, pattern) => self.is_expression(operand, pattern),
            Expr::As(operand, to) => self.as_expression(operand, to),
            Expr::TypeOf(written) => {
                let named = self.resolve_type(written)?;
                let ty = StaticType::core(&self.target, "System.Type", &[])?;
                Ok(Bound::value(ty, Operand::TypeOf(named.erased)))
            }
            Expr::Default(written) => {
                let ty = self.resolve_type(written)?;
                Ok(self.default_value(&ty))
            }
            Expr::New(written, arguments) => self.construct(written, arguments),
            Expr::NewArrayOfLength(element, length) => self.array_of_length(element, length),
            Expr::NewArrayOfItems(element, items) => self.array_of_items(element.as_ref(), items),
            Expr::Lambda(..) => {
                bail!(
                    "without the SDK's compiler, a lambda works only in a common LINQ operator on an array or a collection"
                )
            }
            Expr::Assign(operator, assignee, value) => self.assignment(*operator, assignee, value),
        }
    }

    pub(super) fn bind_all(&mut self, expressions: &[Expr]) -> Result<Vec<Bound>> {
        expressions.iter().map(|each| self.bind(each)).collect()
    }

    fn literal(&self, literal: &Literal) -> Result<Bound> {
        match literal {
            Literal::Null => Ok(Bound::constant(Typing::Null, Operand::Null)),
            Literal::Text(units) => self.text_constant(Operand::Text(units.as_slice().into())),
            scalar => self.scalar_constant(arithmetic::literal(scalar)?),
        }
    }

    pub(super) fn text_constant(&self, text: Operand) -> Result<Bound> {
        Ok(Bound::constant(self.primitive(Primitive::String)?, text))
    }

    pub(super) fn scalar_constant(&self, scalar: Scalar) -> Result<Bound> {
        let ty = StaticType::scalar(&self.target, scalar.ty())?;
        Ok(Bound::constant(ty, Operand::Scalar(scalar)))
    }
}
