//! `Sum`, `Average`, `Max` and `Min`.

use std::cmp::Ordering;

use anyhow::Result;

use super::query::Lambda;
use crate::metadata::ecma::Primitive;
use crate::runtime::inspect::expression::arithmetic;
use crate::runtime::inspect::expression::evaluator::Evaluator;
use crate::runtime::inspect::expression::operand::{Argument, Items, Operand};
use crate::runtime::inspect::expression::syntax::ArithmeticOp;
use crate::runtime::inspect::expression::thrown::{no_element, overflow};
use crate::runtime::values::{DeclaredType, Scalar, ScalarType, Type};

/// The values that `Sum`, `Average`, `Max` or `Min` works on. These operators skip nulls.
pub struct Aggregated {
    values: Vec<Operand>,
    /// The type of the values, where that is known even if there are none.
    ty: Option<Type>,
    has_null: bool,
}

impl Aggregated {
    /// What `Average`, `Max` and `Min` give where there are no values: null if the type can be null.
    fn result_of_none(&self) -> Result<Operand> {
        match &self.ty {
            Some(ty) if !ty.is_value_type() || ty.nullable_argument().is_some() => {
                Ok(Operand::Null(DeclaredType::of(ty)))
            }
            _ if self.has_null => Ok(Operand::NULL),
            _ => no_element(),
        }
    }

    /// What `Sum` gives where there are no values: a zero of their type, or else an `int`.
    fn zero(&self) -> Result<Operand> {
        use Primitive::{Double, Int64, Single};
        match self
            .ty
            .as_ref()
            .and_then(|ty| ty.without_nullable().scalar_type())
        {
            Some(ty @ (ScalarType::Decimal | ScalarType::Primitive(Int64 | Single | Double))) => {
                arithmetic::zero(ty).map(Operand::Scalar)
            }
            _ => Ok(Operand::int(0)),
        }
    }
}

impl Evaluator<'_> {
    /// The values to aggregate: the items, or what the lambda makes of them.
    pub(super) fn aggregated(
        &mut self,
        items: Items,
        lambda: Option<Lambda>,
        element_type: Option<Type>,
    ) -> Result<Aggregated> {
        let mut values = self.select(items, lambda)?;
        let has_null = values.iter().any(Operand::is_null);
        values.retain(|value| !value.is_null());
        // The type of a lambda's result is known only from its values.
        let ty = element_type.filter(|_| lambda.is_none());
        Ok(Aggregated {
            values,
            ty,
            has_null,
        })
    }

    /// Adds the values up. Unlike `+`, LINQ throws where integers overflow.
    pub(super) fn sum(&mut self, aggregated: Aggregated) -> Result<Operand> {
        let Some((first, rest)) = aggregated.values.split_first() else {
            return aggregated.zero();
        };
        let mut sum = first.clone();
        for value in rest {
            let exact = integer_of(&sum).zip(integer_of(value)).map(|(a, b)| a + b);
            let addend = Argument::variable(value.clone());
            sum = self.operate(ArithmeticOp::Add.into(), &Argument::variable(sum), &addend)?;
            if exact.is_some() && exact != integer_of(&sum) {
                return overflow();
            }
        }
        Ok(sum)
    }

    pub(super) fn average(&mut self, mut aggregated: Aggregated) -> Result<Operand> {
        let count = Argument::constant(Operand::int(aggregated.values.len()));
        match aggregated.values.first_mut() {
            None => return aggregated.result_of_none(),
            // The average of integers is a `double`, so they are added up as doubles.
            Some(Operand::Scalar(first @ Scalar::Integer(..))) => {
                *first = arithmetic::cast(*first, Primitive::Double.into())?;
            }
            Some(_) => {}
        }
        let sum = Argument::variable(self.sum(aggregated)?);
        self.operate(ArithmeticOp::Divide.into(), &sum, &count)
    }

    /// The greatest or the least value. `direction` is how a better value compares with a worse one.
    pub(super) fn extreme(
        &mut self,
        aggregated: Aggregated,
        direction: Ordering,
    ) -> Result<Operand> {
        let Some((mut best, rest)) = aggregated.values.split_first() else {
            return aggregated.result_of_none();
        };
        for value in rest {
            if self.order(value, best)? == direction {
                best = value;
            }
        }
        Ok(best.clone())
    }
}

fn integer_of(value: &Operand) -> Option<i128> {
    match value {
        Operand::Scalar(scalar) => scalar.as_integer(),
        _ => None,
    }
}
