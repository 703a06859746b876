//! Chooses among the kinds of binary operator: predefined, user-defined, concatenation and reference equality.

use anyhow::{Result, bail};

use super::predefined::operator_types;
use super::user_defined::binary_method;
use crate::metadata::ecma::Primitive;
use crate::runtime::inspect::expression::bound::Bound;
use crate::runtime::inspect::expression::comparison::{are_equal_texts, are_same_reference};
use crate::runtime::inspect::expression::conversions::implicit;
use crate::runtime::inspect::expression::evaluator::Evaluator;
use crate::runtime::inspect::expression::operand::Operand;
use crate::runtime::inspect::expression::syntax::{ArithmeticOp, BinaryOp, Comparison};
use crate::runtime::inspect::expression::types::StaticType;

impl Evaluator<'_> {
    /// Binds `left operator right`. An operator that the declared types lack is looked for in the run-time types.
    pub(in crate::runtime::inspect::expression) fn binary(
        &mut self,
        operator: BinaryOp,
        left: Bound,
        right: Bound,
    ) -> Result<Bound> {
        let rebind = move |evaluator: &mut Evaluator, [left, right]: [Bound; 2]| {
            evaluator.binary(operator, left, right)
        };
        if left.is_untyped() || right.is_untyped() {
            return Ok(self.once_typed([left, right], rebind));
        }
        if let Some(bound) = self.try_binary(operator, &left, &right)? {
            return Ok(bound);
        }
        if left.may_have_another_type() || right.may_have_another_type() {
            return Ok(self.by_run_time_types([left, right], rebind));
        }
        bail!(
            "`{}` does not apply to {} and {}",
            operator.symbol(),
            left.type_name(),
            right.type_name()
        )
    }

    fn try_binary(
        &mut self,
        operator: BinaryOp,
        left: &Bound,
        right: &Bound,
    ) -> Result<Option<Bound>> {
        if let Some(bound) = self.predefined_binary(operator, left, right)? {
            return Ok(Some(bound));
        }
        let is_equality = matches!(
            operator,
            BinaryOp::Comparison(Comparison::Equal | Comparison::NotEqual)
        );
        let is_null_test = |side: &Bound, other: &Bound| {
            other.is_null_literal() && side.ty().is_some_and(StaticType::is_nullable)
        };
        if is_equality && (is_null_test(left, right) || is_null_test(right, left)) {
            return self
                .equality(operator, left, right, are_same_reference)
                .map(Some);
        }
        if let Some(bound) = self.user_operator(
            binary_method(operator),
            Some(operator),
            &[left.clone(), right.clone()],
        )? {
            return Ok(Some(bound));
        }

        let is_string = |side: &Bound| side.ty().is_some_and(StaticType::is_string);
        if operator == ArithmeticOp::Add.into() && (is_string(left) || is_string(right)) {
            return self.concatenation(left, right);
        }
        if is_equality {
            if (is_string(left) || is_string(right))
                && let Some([left, right]) = self.both_as(Primitive::String, left, right)?
            {
                return self
                    .equality(operator, &left, &right, are_equal_texts)
                    .map(Some);
            }
            let can_be_compared = |side: &Bound, other: &Bound| match side.ty() {
                Some(ty) => {
                    ty.is_reference_type() || (other.is_null_literal() && ty.concrete().is_none())
                }
                None => true,
            };
            if can_be_compared(left, right) && can_be_compared(right, left) {
                return self
                    .equality(operator, left, right, are_same_reference)
                    .map(Some);
            }
        }
        self.through_conversions(operator, left, right)
    }

    /// Binds a predefined operator that applies once an operand has gone through a user-defined conversion.
    fn through_conversions(
        &mut self,
        operator: BinaryOp,
        left: &Bound,
        right: &Bound,
    ) -> Result<Option<Bound>> {
        for scalar in operator_types() {
            let plain = StaticType::scalar(&self.target, scalar)?;
            for ty in [plain.lifted()?, plain].iter().rev() {
                let right_type = match operator {
                    BinaryOp::Shift(_) => self.primitive(Primitive::Int32)?,
                    _ => ty.clone(),
                };
                if let (Some(first), Some(second)) =
                    (implicit(left, ty)?, implicit(right, &right_type)?)
                {
                    // Both `long` and `ulong` may be out of reach of integers that all convert to `float`.
                    if [left, right].iter().all(|side| {
                        side.ty()
                            .is_none_or(|own| own.without_nullable().scalar_type().is_some())
                    }) {
                        return Ok(None);
                    }
                    let left = self.converted(left.clone(), first, ty)?;
                    let right = self.converted(right.clone(), second, &right_type)?;
                    return self.predefined_binary(operator, &left, &right);
                }
            }
        }
        Ok(None)
    }

    /// Both sides converted to a type, if both convert to it.
    fn both_as(
        &mut self,
        kind: Primitive,
        left: &Bound,
        right: &Bound,
    ) -> Result<Option<[Bound; 2]>> {
        let ty = self.primitive(kind)?;
        let (Some(first), Some(second)) = (implicit(left, &ty)?, implicit(right, &ty)?) else {
            return Ok(None);
        };
        Ok(Some([
            self.converted(left.clone(), first, &ty)?,
            self.converted(right.clone(), second, &ty)?,
        ]))
    }

    pub(super) fn equality(
        &mut self,
        operator: BinaryOp,
        left: &Bound,
        right: &Bound,
        are_equal: fn(&Operand, &Operand) -> Result<bool>,
    ) -> Result<Bound> {
        let is_negated = operator == Comparison::NotEqual.into();
        let operands = vec![left.clone(), right.clone()];
        Ok(Bound::new(
            self.primitive(Primitive::Boolean)?,
            operands,
            move |_, values| Ok((are_equal(&values[0], &values[1])? != is_negated).into()),
        ))
    }

    /// Binds `+` with a string on one side. A side that converts to a string does that, and is not asked for `ToString`.
    fn concatenation(&mut self, left: &Bound, right: &Bound) -> Result<Option<Bound>> {
        let sides = match self.both_as(Primitive::String, left, right)? {
            Some(strings) => Some(strings),
            None => self.both_as(Primitive::Object, left, right)?,
        };
        let Some(sides) = sides else {
            return Ok(None);
        };
        Ok(Some(Bound::new(
            self.primitive(Primitive::String)?,
            sides.into(),
            |evaluator, values| {
                let mut joined = evaluator.text_of(&values[0])?;
                joined.extend(evaluator.text_of(&values[1])?);
                Ok(Operand::Text(joined.into()))
            },
        )))
    }
}
