//! The operators `-`, `+`, `!` and `~`.

use anyhow::{Context, Result, bail};

use super::predefined::{lifted_type, operator_types};
use crate::metadata::ecma::Primitive;
use crate::runtime::inspect::expression::arithmetic::{self, Number};
use crate::runtime::inspect::expression::bound::Bound;
use crate::runtime::inspect::expression::casts::cast_number;
use crate::runtime::inspect::expression::conversions::implicit;
use crate::runtime::inspect::expression::evaluator::Evaluator;
use crate::runtime::inspect::expression::operand::Operand;
use crate::runtime::inspect::expression::syntax::{Expr, Literal, UnaryOp};
use crate::runtime::inspect::expression::types::StaticType;
use crate::runtime::values::Scalar;

impl Evaluator<'_> {
    pub(in crate::runtime::inspect::expression) fn unary(
        &mut self,
        operator: UnaryOp,
        operand: &Expr,
    ) -> Result<Bound> {
        if operator == UnaryOp::Negate
            && let Expr::Literal(Literal::Integer(literal)) = operand
            && let Some(least) = arithmetic::negated_least(*literal)
        {
            return self.scalar_constant(least);
        }
        let operand = self.bind(operand)?;
        self.apply_unary(operator, operand)
    }

    fn apply_unary(&mut self, operator: UnaryOp, operand: Bound) -> Result<Bound> {
        let method = match operator {
            UnaryOp::Negate => "op_UnaryNegation",
            UnaryOp::Plus => "op_UnaryPlus",
            UnaryOp::Not => "op_LogicalNot",
            UnaryOp::Complement => "op_OnesComplement",
            UnaryOp::FromEnd => {
                bail!("without the SDK's compiler, `^` works only in the brackets of an indexer")
            }
        };
        let rebind = move |evaluator: &mut Evaluator, [operand]: [Bound; 1]| {
            evaluator.apply_unary(operator, operand)
        };
        if operand.is_untyped() {
            return Ok(self.once_typed([operand], rebind));
        }
        if let Some(bound) = self.predefined_unary(operator, &operand)? {
            return Ok(bound);
        }
        if let Some(bound) = self.user_operator(method, None, std::slice::from_ref(&operand))? {
            return Ok(bound);
        }
        if let Some(bound) = self.unary_through_conversion(operator, &operand)? {
            return Ok(bound);
        }
        if operand.may_have_another_type() {
            return Ok(self.by_run_time_types([operand], rebind));
        }
        bail!(
            "`{}` does not apply to {}",
            operator.symbol(),
            operand.type_name()
        )
    }

    fn predefined_unary(&mut self, operator: UnaryOp, operand: &Bound) -> Result<Option<Bound>> {
        let Some(ty) = operand.ty().map(StaticType::without_nullable) else {
            return Ok(None);
        };
        let result = match ty
            .scalar_type()
            .map(|own| arithmetic::unary(operator, Number::any_of(own).value))
        {
            Some(Some(sample)) => StaticType::scalar(&self.target, sample.ty())?,
            None if ty.underlying().is_some() && operator == UnaryOp::Complement => ty,
            _ => return Ok(None),
        };
        let operands = vec![operand.clone()];
        let mut bound = Bound::new(
            lifted_type(None, result, &operands)?,
            operands,
            move |_, values| match &values[0] {
                Operand::Null => Ok(Operand::Null),
                Operand::Enum(ty, number) => cast_number(
                    &Operand::Scalar(Scalar::Integer(Primitive::Int64, !number)),
                    ty,
                ),
                Operand::Scalar(scalar) => arithmetic::unary(operator, *scalar)
                    .map(Operand::Scalar)
                    .context("the operand does not have its declared type"),
                other => bail!("a number is needed, not {}", other.type_name()),
            },
        );
        if operator == UnaryOp::Negate {
            bound = self.checking_overflow(bound, |operands| Some(-operands[0]))?;
        }
        Ok(Some(self.folded(bound)))
    }

    /// Binds a predefined operator that applies once the operand has gone through a user-defined conversion.
    fn unary_through_conversion(
        &mut self,
        operator: UnaryOp,
        operand: &Bound,
    ) -> Result<Option<Bound>> {
        if operand
            .ty()
            .is_none_or(|ty| ty.without_nullable().scalar_type().is_some())
        {
            return Ok(None);
        }
        for scalar in operator_types() {
            let plain = StaticType::scalar(&self.target, scalar)?;
            for ty in [plain.lifted()?, plain].iter().rev() {
                if let Some(conversion) = implicit(operand, ty)? {
                    let converted = self.converted(operand.clone(), conversion, ty)?;
                    return self.predefined_unary(operator, &converted);
                }
            }
        }
        Ok(None)
    }
}
