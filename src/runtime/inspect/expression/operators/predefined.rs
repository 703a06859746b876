//! The binary operators that the language has for numbers, truth values and enums, and for their `Nullable`s.

use anyhow::{Context, Result, bail};

use crate::metadata::ecma::Primitive;
use crate::runtime::inspect::expression::arithmetic::{self, Number, OPERATOR_TYPES};
use crate::runtime::inspect::expression::bound::Bound;
use crate::runtime::inspect::expression::casts::cast_number;
use crate::runtime::inspect::expression::conversions::{is_constant_zero, number_like};
use crate::runtime::inspect::expression::evaluator::Evaluator;
use crate::runtime::inspect::expression::operand::Operand;
use crate::runtime::inspect::expression::syntax::{ArithmeticOp, BinaryOp, BitwiseOp, Comparison};
use crate::runtime::inspect::expression::types::StaticType;
use crate::runtime::values::{Scalar, ScalarType};

/// The types that have operators of their own, in the order in which C# prefers them.
pub fn operator_types() -> impl Iterator<Item = ScalarType> {
    OPERATOR_TYPES
        .into_iter()
        .chain([Primitive::Boolean.into()])
}

impl Evaluator<'_> {
    /// Gives `None` unless each side is a number, a truth value, an enum or null, and C# has the operator for them.
    pub(super) fn predefined_binary(
        &mut self,
        operator: BinaryOp,
        left: &Bound,
        right: &Bound,
    ) -> Result<Option<Bound>> {
        // A null takes the type of the other side.
        let type_of = |side: &Bound, other: &Bound| {
            side.ty().or(other.ty()).map(StaticType::without_nullable)
        };
        let (Some(left_type), Some(right_type)) = (type_of(left, right), type_of(right, left))
        else {
            return Ok(None);
        };
        if let (Some(a), Some(b)) = (left_type.scalar_type(), right_type.scalar_type()) {
            let (a, b) = (number_like(left, a), number_like(right, b));
            let Some(result) = arithmetic::result_type(operator, a, b) else {
                return Ok(None);
            };
            let result = StaticType::scalar(&self.target, result)?;
            return self
                .lifted(operator, result, left, right, move |first, second| {
                    let result = arithmetic::binary(
                        operator,
                        with_value(a, first)?,
                        with_value(b, second)?,
                    )?;
                    Ok(Operand::Scalar(result.context(
                        "the operands do not have their declared types",
                    )?))
                })
                .map(Some);
        }
        let Some(result) = self.enum_result(operator, (left, &left_type), (right, &right_type))?
        else {
            return Ok(None);
        };
        let result_type = result.erased.clone();
        self.lifted(operator, result, left, right, move |first, second| {
            let (a, b) = first
                .whole_number()
                .zip(second.whole_number())
                .context("an enum is needed")?;
            let number = match operator {
                BinaryOp::Comparison(comparison) => {
                    return Ok(comparison.holds(Some(a.cmp(&b))).into());
                }
                BinaryOp::Bitwise(bitwise) => arithmetic::on_bits(bitwise, a, b),
                BinaryOp::Arithmetic(ArithmeticOp::Add) => a + b,
                _ => a - b,
            };
            cast_number(
                &Operand::Scalar(Scalar::Integer(Primitive::Int64, number)),
                &result_type,
            )
        })
        .map(Some)
    }

    /// The type of an operator's result where a side is an enum. Gives `None` if C# has no such operator.
    fn enum_result(
        &self,
        operator: BinaryOp,
        left: (&Bound, &StaticType),
        right: (&Bound, &StaticType),
    ) -> Result<Option<StaticType>> {
        let ty = if left.1.underlying().is_some() {
            left.1
        } else {
            right.1
        };
        let Some(underlying) = ty.underlying() else {
            return Ok(None);
        };
        let is_enum = |(side, own): (&Bound, &StaticType)| own == ty || is_constant_zero(side);
        let is_offset = |(side, own): (&Bound, &StaticType)| {
            own.scalar_type()
                .is_some_and(|own| number_like(side, own).converts_to(underlying.into()))
        };
        let are_enums = is_enum(left) && is_enum(right);
        Ok(match operator {
            BinaryOp::Comparison(_) if are_enums => Some(self.primitive(Primitive::Boolean)?),
            BinaryOp::Bitwise(_) if are_enums => Some(ty.clone()),
            BinaryOp::Arithmetic(ArithmeticOp::Subtract) if left.1 == right.1 => {
                Some(self.primitive(underlying)?)
            }
            BinaryOp::Arithmetic(ArithmeticOp::Subtract)
                if is_constant_zero(left.0) || is_constant_zero(right.0) =>
            {
                bail!("a difference of an enum and the constant 0 needs the SDK's compiler")
            }
            BinaryOp::Arithmetic(ArithmeticOp::Add | ArithmeticOp::Subtract)
                if is_offset(left) || is_offset(right) =>
            {
                Some(ty.clone())
            }
            _ => None,
        })
    }

    /// Binds an operator that `apply` works out for two values that are not null.
    fn lifted(
        &mut self,
        operator: BinaryOp,
        result: StaticType,
        left: &Bound,
        right: &Bound,
        apply: impl Fn(&Operand, &Operand) -> Result<Operand> + 'static,
    ) -> Result<Bound> {
        let result = lifted_type(Some(operator), result, &[left.clone(), right.clone()])?;
        let bound = Bound::new(
            result,
            vec![left.clone(), right.clone()],
            move |_, values| match values {
                [left, right] if !left.is_null() && !right.is_null() => apply(left, right),
                _ => Ok(with_null(Some(operator), values)),
            },
        );
        let bound = match operator {
            BinaryOp::Arithmetic(ArithmeticOp::Add) => {
                self.checking_overflow(bound, |sides| Some(sides[0] + sides[1]))?
            }
            BinaryOp::Arithmetic(ArithmeticOp::Subtract) => {
                self.checking_overflow(bound, |sides| Some(sides[0] - sides[1]))?
            }
            BinaryOp::Arithmetic(ArithmeticOp::Multiply) => {
                self.checking_overflow(bound, |sides| sides[0].checked_mul(sides[1]))?
            }
            _ => bound,
        };
        Ok(self.folded(bound))
    }
}

/// The type of an operator's result, given what it is for operands that cannot be null.
/// The operator is `None` for a unary one.
pub fn lifted_type(
    operator: Option<BinaryOp>,
    result: StaticType,
    operands: &[Bound],
) -> Result<StaticType> {
    let can_be_null = |operand: &Bound| operand.ty().is_none_or(StaticType::is_nullable);
    if matches!(operator, Some(BinaryOp::Comparison(_))) || !operands.iter().any(can_be_null) {
        return Ok(result);
    }
    result.lifted()
}

/// The result of a lifted operator of which at least one operand is null.
pub fn with_null(operator: Option<BinaryOp>, values: &[Operand]) -> Operand {
    let has = |truth| {
        values
            .iter()
            .any(|value| matches!(value, Operand::Scalar(Scalar::Bool(own)) if *own == truth))
    };
    let are_all_null = values.iter().all(Operand::is_null);
    match operator {
        Some(BinaryOp::Comparison(Comparison::Equal)) => are_all_null.into(),
        Some(BinaryOp::Comparison(Comparison::NotEqual)) => (!are_all_null).into(),
        Some(BinaryOp::Comparison(_)) => false.into(),
        // A `bool?` is unknown, and one known side can still decide.
        Some(BinaryOp::Bitwise(BitwiseOp::And)) if has(false) => false.into(),
        Some(BinaryOp::Bitwise(BitwiseOp::Or)) if has(true) => true.into(),
        _ => Operand::Null,
    }
}

fn with_value(number: Number, operand: &Operand) -> Result<Number> {
    match operand {
        Operand::Scalar(value) => Ok(Number {
            value: *value,
            ..number
        }),
        other => bail!("a number is needed, not {}", other.type_name()),
    }
}
