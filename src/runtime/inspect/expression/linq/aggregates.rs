//! `Sum`, `Average`, `Max` and `Min`, all of which skip nulls.

use std::cmp::Ordering;

use anyhow::{Context, Result, bail};

use super::elements::no_elements;
use super::lambda::Query;
use super::ordering::Comparer;
use super::query::Operator;
use crate::metadata::ecma::Primitive::{Double, Int32, Int64, Single, UInt64};
use crate::runtime::inspect::expression::arithmetic::{self, Number};
use crate::runtime::inspect::expression::evaluator::Evaluator;
use crate::runtime::inspect::expression::operand::Operand;
use crate::runtime::inspect::expression::stream::Stream;
use crate::runtime::inspect::expression::syntax::ArithmeticOp;
use crate::runtime::inspect::expression::thrown::overflow;
use crate::runtime::inspect::expression::types::StaticType;
use crate::runtime::values::{Scalar, ScalarType};

/// The types for which LINQ has `Sum` and `Average`, in the order in which C# prefers them.
const SUM_TYPES: [ScalarType; 5] = [
    ScalarType::Primitive(Int32),
    ScalarType::Primitive(Int64),
    ScalarType::Primitive(Single),
    ScalarType::Primitive(Double),
    ScalarType::Decimal,
];

/// The type in which values of this type are added up. Gives `None` if LINQ has none for them.
pub fn sum_type(ty: &StaticType) -> Result<Option<StaticType>> {
    let own = ty
        .without_nullable()
        .scalar_type()
        .filter(|&own| own != UInt64.into());
    let Some(scalar) = own.and_then(|own| common_sum_type(&[Number::any_of(own).value])) else {
        return Ok(None);
    };
    let plain = StaticType::scalar(ty.target(), scalar)?;
    if ty.is_nullable() {
        plain.lifted().map(Some)
    } else {
        Ok(Some(plain))
    }
}

fn common_sum_type(values: &[Scalar]) -> Option<ScalarType> {
    let takes_all = |&ty: &ScalarType| {
        values
            .iter()
            .all(|value| Number::any_of(value.ty()).converts_to(ty))
    };
    SUM_TYPES.into_iter().find(takes_all)
}

impl Evaluator<'_> {
    /// `values` are the items, or what the query's lambda makes of them.
    pub(super) fn aggregate(&mut self, query: &Query, values: Stream) -> Result<Operand> {
        let mut values = values.into_values(self)?;
        let ty = query.projected();
        let can_be_null = ty.map_or(!values.is_empty(), |ty| {
            !ty.erased.is_value_type() || ty.erased.nullable_argument().is_some()
        });
        values.retain(|value| !value.is_null());
        if values.is_empty() && query.operator != Operator::Sum {
            return if can_be_null {
                Ok(Operand::Null)
            } else {
                no_elements()
            };
        }
        match query.operator {
            Operator::Max => self.extreme(values, ty, Ordering::Greater),
            Operator::Min => self.extreme(values, ty, Ordering::Less),
            operator => {
                let numbers: Result<Vec<_>> = values.into_iter().map(number_of).collect();
                let numbers = numbers?;
                let declared = ty
                    .and_then(|ty| ty.without_nullable().scalar_type())
                    .map(|own| Number::any_of(own).value);
                let all: Vec<_> = numbers.iter().copied().chain(declared).collect();
                let ty = common_sum_type(&all).context("the numbers cannot be added up")?;
                let result = if operator == Operator::Sum {
                    sum(&numbers, ty)
                } else {
                    average(&numbers, ty)
                };
                result.map(Operand::Scalar)
            }
        }
    }

    /// The first greatest or least value. `direction` is how a better value compares with a worse one.
    fn extreme(
        &mut self,
        values: Vec<Operand>,
        ty: Option<&StaticType>,
        direction: Ordering,
    ) -> Result<Operand> {
        let mut comparer = Comparer::new(ty);
        let mut values = values.into_iter();
        let mut best = values.next().context("there is no value")?;
        for value in values {
            if comparer.compare(self, &value, &best)? == direction {
                best = value;
            }
        }
        Ok(best)
    }
}

fn number_of(value: Operand) -> Result<Scalar> {
    match value.unboxed()? {
        Operand::Scalar(number) => Ok(number),
        other => bail!("a number is needed, not {}", other.type_name()),
    }
}

fn operate(operator: ArithmeticOp, left: Scalar, right: Scalar) -> Result<Scalar> {
    let variable = |value| Number {
        value,
        is_constant: false,
    };
    arithmetic::binary(operator.into(), variable(left), variable(right))?
        .context("the numbers cannot be added up")
}

/// Adds numbers up in this type. Unlike `+`, LINQ throws where integers overflow.
fn total(numbers: &[Scalar], ty: ScalarType) -> Result<Scalar> {
    let mut total = arithmetic::zero(ty)?;
    for &number in numbers {
        let exact = total
            .as_integer()
            .zip(number.as_integer())
            .map(|(a, b)| a + b);
        total = operate(ArithmeticOp::Add, total, arithmetic::cast(number, ty)?)?;
        if exact.is_some() && exact != total.as_integer() {
            return overflow();
        }
    }
    Ok(total)
}

/// LINQ adds `float`s up as `double`s.
fn sum(numbers: &[Scalar], ty: ScalarType) -> Result<Scalar> {
    let accumulator = if ty == Single.into() {
        Double.into()
    } else {
        ty
    };
    arithmetic::cast(total(numbers, accumulator)?, ty)
}

/// LINQ adds integers up as `long`s, and their average is a `double`.
fn average(numbers: &[Scalar], ty: ScalarType) -> Result<Scalar> {
    let (accumulator, quotient, result) = match ty {
        ScalarType::Primitive(Int32 | Int64) => (Int64.into(), Double.into(), Double.into()),
        ScalarType::Primitive(_) => (Double.into(), Double.into(), ty),
        ScalarType::Decimal => (ty, ty, ty),
    };
    let total = arithmetic::cast(total(numbers, accumulator)?, quotient)?;
    let count = Scalar::Integer(Int64, numbers.len() as i128);
    arithmetic::cast(operate(ArithmeticOp::Divide, total, count)?, result)
}
