//! Unary and binary operators on any operands. Those on numbers are in `arithmetic`.

use std::cmp::Ordering;

use anyhow::{Context, Result};

use super::arithmetic::{self, Number};
use super::evaluator::Evaluator;
use super::operand::{Argument, Operand};
use super::syntax::{
    ArithmeticOp, BinaryOp, BitwiseOp, Comparison, Expr, Literal, ShiftOp, ShortCircuitOp, UnaryOp,
};
use crate::metadata::ecma::Primitive;
use crate::runtime::values::{Scalar, Type, order_of_times};

/// The method to which a user-defined operator is compiled. Gives `None` for one that is not looked for.
pub fn binary_method(operator: BinaryOp) -> Option<&'static str> {
    Some(match operator {
        BinaryOp::Arithmetic(ArithmeticOp::Add) => "op_Addition",
        BinaryOp::Arithmetic(ArithmeticOp::Subtract) => "op_Subtraction",
        BinaryOp::Arithmetic(ArithmeticOp::Multiply) => "op_Multiply",
        BinaryOp::Arithmetic(ArithmeticOp::Divide) => "op_Division",
        BinaryOp::Arithmetic(ArithmeticOp::Remainder) => "op_Modulus",
        BinaryOp::Bitwise(BitwiseOp::And) => "op_BitwiseAnd",
        BinaryOp::Bitwise(BitwiseOp::Or) => "op_BitwiseOr",
        BinaryOp::Bitwise(BitwiseOp::Xor) => "op_ExclusiveOr",
        BinaryOp::Shift(ShiftOp::Left) => "op_LeftShift",
        BinaryOp::Shift(ShiftOp::Right) => "op_RightShift",
        BinaryOp::Shift(ShiftOp::UnsignedRight) => return None,
        BinaryOp::Comparison(Comparison::Equal) => "op_Equality",
        BinaryOp::Comparison(Comparison::NotEqual) => "op_Inequality",
        BinaryOp::Comparison(Comparison::Less) => "op_LessThan",
        BinaryOp::Comparison(Comparison::Greater) => "op_GreaterThan",
        BinaryOp::Comparison(Comparison::LessOrEqual) => "op_LessThanOrEqual",
        BinaryOp::Comparison(Comparison::GreaterOrEqual) => "op_GreaterThanOrEqual",
    })
}

/// The method to which a user-defined operator is compiled. Gives `None` for one that cannot be defined.
fn unary_method(operator: UnaryOp) -> Option<&'static str> {
    match operator {
        UnaryOp::Negate => Some("op_UnaryNegation"),
        UnaryOp::Plus => Some("op_UnaryPlus"),
        UnaryOp::Not => Some("op_LogicalNot"),
        UnaryOp::Complement => Some("op_OnesComplement"),
        UnaryOp::FromEnd => None,
    }
}

impl Evaluator<'_> {
    pub(super) fn unary(&mut self, operator: UnaryOp, operand: &Expr) -> Result<Operand> {
        if operator == UnaryOp::Negate
            && let Expr::Literal(Literal::Integer(literal)) = operand
            && let Some(least) = arithmetic::negated_least(*literal)
        {
            return Ok(Operand::Scalar(least));
        }
        let value = self.evaluate(operand)?;
        let result = match &value {
            Operand::Null(_) => Some(Operand::NULL),
            Operand::Scalar(scalar) => arithmetic::unary(operator, *scalar).map(Operand::Scalar),
            Operand::Enum(ty, number) if operator == UnaryOp::Complement => {
                Some(self.cast(Operand::Scalar(long(!number)), ty)?)
            }
            _ => match unary_method(operator) {
                Some(method) => self.user_operator(method, std::slice::from_ref(&value))?,
                None => None,
            },
        };
        let symbol = operator.symbol();
        result.with_context(|| format!("`{symbol}` does not apply to {}", value.type_name()))
    }

    pub(super) fn short_circuit(
        &mut self,
        operator: ShortCircuitOp,
        left: &Expr,
        right: &Expr,
    ) -> Result<Operand> {
        let left = self.argument(left)?;
        Ok(match operator {
            ShortCircuitOp::And => {
                (left.value.as_bool()? && self.evaluate(right)?.as_bool()?).into()
            }
            ShortCircuitOp::Or => {
                (left.value.as_bool()? || self.evaluate(right)?.as_bool()?).into()
            }
            ShortCircuitOp::Coalesce => self.coalesce(left, right)?,
        })
    }

    /// The value of `left ?? right`, where the left side has been evaluated.
    pub(super) fn coalesce(&mut self, left: Argument, right: &Expr) -> Result<Operand> {
        if left.value.is_null() {
            self.evaluate(right)
        } else {
            self.in_common_type(left, right)
        }
    }

    pub(super) fn binary(
        &mut self,
        operator: BinaryOp,
        left: &Expr,
        right: &Expr,
    ) -> Result<Operand> {
        let left = self.argument(left)?;
        let right = self.argument(right)?;
        self.operate(operator, &left, &right)
    }

    /// Applies a binary operator to two sides that have been evaluated.
    pub(super) fn operate(
        &mut self,
        operator: BinaryOp,
        left: &Argument,
        right: &Argument,
    ) -> Result<Operand> {
        self.try_operate(operator, left, right)?.with_context(|| {
            let symbol = operator.symbol();
            let left = left.value.type_name();
            let right = right.value.type_name();
            format!("`{symbol}` does not apply to {left} and {right}")
        })
    }

    pub(super) fn compare(
        &mut self,
        comparison: Comparison,
        left: &Argument,
        right: &Argument,
    ) -> Result<bool> {
        self.operate(comparison.into(), left, right)?.as_bool()
    }

    /// Gives `None` where the operator does not apply to the types of the sides.
    fn try_operate(
        &mut self,
        operator: BinaryOp,
        left: &Argument,
        right: &Argument,
    ) -> Result<Option<Operand>> {
        let left_text = left.value.text()?;
        let right_text = right.value.text()?;
        let has_string = || {
            left_text.is_some()
                || right_text.is_some()
                || left.value.is_null_string()
                || right.value.is_null_string()
        };
        if operator == ArithmeticOp::Add.into() && has_string() {
            let mut joined = self.text_of(&left.value)?;
            joined.extend(self.text_of(&right.value)?);
            return Ok(Some(Operand::Text(joined.into())));
        }
        if left_text.is_some() && right_text.is_some() {
            return Ok(by_equality(operator, left_text == right_text));
        }
        match (&left.value, &right.value) {
            (Operand::Null(_), Operand::Null(_)) => {
                Ok(by_equality(operator, true).or_else(|| Some(with_null(operator))))
            }
            (Operand::Null(_), _) | (_, Operand::Null(_)) => Ok(Some(with_null(operator))),
            (&Operand::Scalar(a), &Operand::Scalar(b)) => {
                let a = Number {
                    value: a,
                    is_constant: left.is_constant,
                };
                let b = Number {
                    value: b,
                    is_constant: right.is_constant,
                };
                Ok(arithmetic::binary(operator, a, b)?.map(Operand::Scalar))
            }
            (Operand::Enum(ty, a), Operand::Enum(other, b)) if ty == other => {
                self.on_enums(operator, ty, *a, *b)
            }
            (Operand::Enum(ty, a), Operand::Scalar(Scalar::Integer(_, b))) => {
                self.on_enum_and_integer(operator, ty, *a, *b)
            }
            (Operand::TypeOf(a), Operand::TypeOf(b)) => Ok(by_equality(operator, a == b)),
            (a, b) => self.on_objects(operator, a, b),
        }
    }

    /// Applies an operator to two values of the enum `ty`.
    fn on_enums(
        &mut self,
        operator: BinaryOp,
        ty: &Type,
        a: i128,
        b: i128,
    ) -> Result<Option<Operand>> {
        match operator {
            BinaryOp::Bitwise(_) => self.enum_result(operator, ty, a, b),
            BinaryOp::Arithmetic(ArithmeticOp::Subtract) => {
                let distance = ty
                    .underlying()
                    .and_then(|kind| Scalar::wrapping(kind, a - b));
                Ok(distance.map(Operand::Scalar))
            }
            BinaryOp::Comparison(comparison) => Ok(Some(comparison.holds(Some(a.cmp(&b))).into())),
            BinaryOp::Arithmetic(_) | BinaryOp::Shift(_) => Ok(None),
        }
    }

    /// Applies an operator to a value of the enum `ty` and an integer. The only integer to compare with is 0.
    fn on_enum_and_integer(
        &mut self,
        operator: BinaryOp,
        ty: &Type,
        a: i128,
        b: i128,
    ) -> Result<Option<Operand>> {
        match operator {
            BinaryOp::Arithmetic(ArithmeticOp::Add | ArithmeticOp::Subtract) => {
                self.enum_result(operator, ty, a, b)
            }
            BinaryOp::Comparison(comparison) if b == 0 => {
                Ok(Some(comparison.holds(Some(a.cmp(&b))).into()))
            }
            BinaryOp::Arithmetic(_)
            | BinaryOp::Bitwise(_)
            | BinaryOp::Shift(_)
            | BinaryOp::Comparison(_) => Ok(None),
        }
    }

    /// Applies an operator to two numbers as `long`s, and casts the result to the enum `ty`.
    fn enum_result(
        &mut self,
        operator: BinaryOp,
        ty: &Type,
        a: i128,
        b: i128,
    ) -> Result<Option<Operand>> {
        let side = |number| Argument::variable(Operand::Scalar(long(number)));
        let result = self.operate(operator, &side(a), &side(b))?;
        self.cast(result, ty).map(Some)
    }

    /// Applies an operator that is not built in: a known type's comparison, the user's own, or else `==` on references.
    fn on_objects(
        &mut self,
        operator: BinaryOp,
        left: &Operand,
        right: &Operand,
    ) -> Result<Option<Operand>> {
        if let BinaryOp::Comparison(comparison) = operator
            && let Some(order) = known_order(left, right)?
        {
            return Ok(Some(comparison.holds(Some(order)).into()));
        }
        if let Some(method) = binary_method(operator)
            && let Some(result) = self.user_operator(method, &[left.clone(), right.clone()])?
        {
            return Ok(Some(result));
        }
        match (left, right) {
            (Operand::Remote(a), Operand::Remote(b)) if !a.ty()?.is_value_type() => {
                Ok(by_equality(operator, a.address()? == b.address()?))
            }
            _ => Ok(None),
        }
    }

    /// Orders two values as `Comparer<T>.Default` does.
    pub(super) fn order(&mut self, left: &Operand, right: &Operand) -> Result<Ordering> {
        if let (Some(a), Some(b)) = (left.text()?, right.text()?) {
            return Ok(order_of_strings(&a, &b));
        }
        match (left, right) {
            (Operand::Null(_), Operand::Null(_)) => return Ok(Ordering::Equal),
            (Operand::Null(_), _) => return Ok(Ordering::Less),
            (_, Operand::Null(_)) => return Ok(Ordering::Greater),
            (Operand::Scalar(Scalar::Bool(a)), Operand::Scalar(Scalar::Bool(b))) => {
                return Ok(a.cmp(b));
            }
            _ => {}
        }
        let left = Argument::variable(left.clone());
        let right = Argument::variable(right.clone());
        Ok(if self.compare(Comparison::Less, &left, &right)? {
            Ordering::Less
        } else if self.compare(Comparison::Greater, &left, &right)? {
            Ordering::Greater
        } else {
            Ordering::Equal
        })
    }

    /// Whether `left.Equals(right)` holds.
    pub(super) fn are_equal(&mut self, left: &Operand, right: &Operand) -> Result<bool> {
        if let (Operand::Remote(a), Operand::Remote(b)) = (left, right)
            && left.text()?.is_none()
            && known_order(left, right)?.is_none()
        {
            if !a.ty()?.is_value_type() && a.address()? == b.address()? {
                return Ok(true);
            }
            return self
                .invoke(left, "Equals", std::slice::from_ref(right))?
                .as_bool();
        }
        let left = Argument::variable(left.clone());
        let right = Argument::constant(right.clone());
        Ok(self
            .compare(Comparison::Equal, &left, &right)
            .unwrap_or(false))
    }
}

/// The low 64 bits of an enum's value, as a `long`.
fn long(number: i128) -> Scalar {
    Scalar::Integer(Primitive::Int64, (number as i64).into())
}

/// The result of `==` or `!=` on sides that are equal or not. Gives `None` for any other operator.
fn by_equality(operator: BinaryOp, are_equal: bool) -> Option<Operand> {
    let BinaryOp::Comparison(comparison) = operator else {
        return None;
    };
    comparison.holds_of_equality(are_equal).map(Operand::from)
}

/// The result of an operator where a side is null, as for a `Nullable`.
fn with_null(operator: BinaryOp) -> Operand {
    match operator {
        BinaryOp::Comparison(comparison) => comparison.holds(None).into(),
        BinaryOp::Arithmetic(_) | BinaryOp::Bitwise(_) | BinaryOp::Shift(_) => Operand::NULL,
    }
}

/// The order of two dates, times or GUIDs, which is found from their fields.
fn known_order(left: &Operand, right: &Operand) -> Result<Option<Ordering>> {
    match (left, right) {
        (Operand::Remote(left), Operand::Remote(right)) => order_of_times(left, right),
        _ => Ok(None),
    }
}

/// Orders strings as the invariant culture orders plain letters: by letter, and then with lower case first.
fn order_of_strings(left: &[u16], right: &[u16]) -> Ordering {
    let left = String::from_utf16_lossy(left);
    let right = String::from_utf16_lossy(right);
    let by_letter = left.to_lowercase().cmp(&right.to_lowercase());
    by_letter.then_with(|| right.cmp(&left))
}
