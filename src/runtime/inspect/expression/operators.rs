//! Unary and binary operators on any operands.

use std::cmp::Ordering;

use anyhow::{Context, Result};

use super::arithmetic;
use super::evaluator::Evaluator;
use super::operand::Operand;
use super::syntax::{Expr, Literal};
use crate::metadata::ecma::Primitive;
use crate::runtime::values::{Scalar, Value};

/// The methods that user-defined binary operators are compiled to.
pub const OPERATOR_METHODS: [(&str, &str); 16] = [
    ("+", "op_Addition"),
    ("-", "op_Subtraction"),
    ("*", "op_Multiply"),
    ("/", "op_Division"),
    ("%", "op_Modulus"),
    ("&", "op_BitwiseAnd"),
    ("|", "op_BitwiseOr"),
    ("^", "op_ExclusiveOr"),
    ("<<", "op_LeftShift"),
    (">>", "op_RightShift"),
    ("==", "op_Equality"),
    ("!=", "op_Inequality"),
    ("<", "op_LessThan"),
    (">", "op_GreaterThan"),
    ("<=", "op_LessThanOrEqual"),
    (">=", "op_GreaterThanOrEqual"),
];

impl Evaluator<'_, '_> {
    pub(super) fn unary(&mut self, operator: &str, operand: &Expr) -> Result<Operand> {
        // The least int and long are written as the negation of a number that is neither.
        match (operator, operand) {
            ("-", Expr::Literal(Literal::Integer(0x8000_0000, false, false))) => {
                return Ok(Operand::int(i32::MIN));
            }
            ("-", Expr::Literal(Literal::Integer(0x8000_0000_0000_0000, false, _))) => {
                return Ok(Operand::Scalar(Scalar::Integer(
                    Primitive::Int64,
                    i64::MIN.into(),
                )));
            }
            _ => {}
        }
        let value = self.evaluate(operand)?;
        let result = match &value {
            Operand::Null => Some(Operand::Null),
            Operand::Scalar(scalar) => arithmetic::unary(operator, *scalar)?.map(Operand::Scalar),
            Operand::Enum(ty, number) if operator == "~" => Some(self.cast(
                Operand::Scalar(Scalar::Integer(Primitive::Int64, !number)),
                ty,
            )?),
            _ => {
                let methods = [
                    ("-", "op_UnaryNegation"),
                    ("+", "op_UnaryPlus"),
                    ("!", "op_LogicalNot"),
                    ("~", "op_OnesComplement"),
                ];
                let method = methods
                    .iter()
                    .find(|each| each.0 == operator)
                    .map_or("", |each| each.1);
                self.user_operator(&[method], std::slice::from_ref(&value), None)?
            }
        };
        result.with_context(|| format!("`{operator}` does not apply to {}", value.type_name()))
    }

    pub(super) fn binary(&mut self, operator: &str, left: &Expr, right: &Expr) -> Result<Operand> {
        let first = self.evaluate(left)?;
        match (operator, &first) {
            ("??", Operand::Null) => self.evaluate(right),
            ("??", _) => self.in_common_type(first, left, right),
            ("&&" | "||", _) if first.as_bool()? == (operator == "||") => Ok(first),
            ("&&" | "||", _) => Ok(self.evaluate(right)?.as_bool()?.into()),
            _ => {
                let second = self.evaluate(right)?;
                self.operate(
                    operator,
                    [(first, left.is_constant()), (second, right.is_constant())],
                )
            }
        }
    }

    /// Each side says whether it is a constant.
    pub(super) fn operate(
        &mut self,
        operator: &str,
        [(left, left_constant), (right, right_constant)]: [(Operand, bool); 2],
    ) -> Result<Operand> {
        let compared =
            |order: Option<Ordering>| arithmetic::holds(operator, order).map(Operand::from);
        let equality = |is_same: bool| {
            matches!(operator, "==" | "!=").then(|| (is_same == (operator == "==")).into())
        };
        let wide = |number: i128| {
            (
                Operand::Scalar(Scalar::Integer(Primitive::Int64, number as i64 as i128)),
                false,
            )
        };
        let texts = (left.text()?, right.text()?);
        let result = match (&left, &right) {
            _ if operator == "+" && (texts.0.is_some() || texts.1.is_some()) => {
                Some(Operand::Text(
                    [self.text_of(&left)?, self.text_of(&right)?]
                        .concat()
                        .into(),
                ))
            }
            (Operand::Null, Operand::Null) if matches!(operator, "==" | "!=") => equality(true),
            (Operand::Null, _) | (_, Operand::Null) => {
                Some(compared(None).unwrap_or(Operand::Null))
            }
            (Operand::Scalar(a), Operand::Scalar(b)) => {
                arithmetic::binary(operator, [(*a, left_constant), (*b, right_constant)])?
                    .map(Operand::Scalar)
            }
            (Operand::Enum(ty, a), Operand::Enum(other, b)) if ty == other => match operator {
                "&" | "|" | "^" => Some(
                    self.operate(operator, [wide(*a), wide(*b)])
                        .and_then(|bits| self.cast(bits, ty))?,
                ),
                "-" => ty
                    .underlying()
                    .and_then(|kind| Scalar::wrapping(kind, a - b))
                    .map(Operand::Scalar),
                _ => compared(Some(a.cmp(b))),
            },
            (Operand::Enum(ty, a), Operand::Scalar(Scalar::Integer(_, b))) => match operator {
                "+" | "-" => Some(
                    self.operate(operator, [wide(*a), wide(*b)])
                        .and_then(|sum| self.cast(sum, ty))?,
                ),
                _ => compared(Some(a.cmp(b))).filter(|_| *b == 0),
            },
            (Operand::TypeOf(a), Operand::TypeOf(b)) => equality(a == b),
            _ if texts.0.is_some() && texts.1.is_some() => equality(texts.0 == texts.1),
            _ => match known_order(&left, &right)?.and_then(|order| compared(Some(order))) {
                Some(answer) => Some(answer),
                None => {
                    let method = OPERATOR_METHODS
                        .iter()
                        .find(|each| each.0 == operator)
                        .map_or("", |each| each.1);
                    match (
                        self.user_operator(&[method], &[left.clone(), right.clone()], None)?,
                        &left,
                        &right,
                    ) {
                        (None, Operand::Remote(a), Operand::Remote(b))
                            if !a.ty()?.is_value_type() =>
                        {
                            equality(a.address()? == b.address()?)
                        }
                        (answer, ..) => answer,
                    }
                }
            },
        };
        result.with_context(|| {
            format!(
                "`{operator}` does not apply to {} and {}",
                left.type_name(),
                right.type_name()
            )
        })
    }

    /// As `Comparer<T>.Default` orders them, where that takes no code.
    pub(super) fn order(&mut self, left: &Operand, right: &Operand) -> Result<Ordering> {
        Ok(match (left, right, left.text()?, right.text()?) {
            (Operand::Null, ..) | (_, Operand::Null, ..) => {
                matches!(right, Operand::Null).cmp(&matches!(left, Operand::Null))
            }
            (Operand::Scalar(Scalar::Bool(a)), Operand::Scalar(Scalar::Bool(b)), ..) => a.cmp(b),
            // As the invariant culture does for plain letters: by letter, then lower case first.
            (_, _, Some(a), Some(b)) => {
                let [a, b] = [a, b].map(|units| String::from_utf16_lossy(&units));
                a.to_lowercase()
                    .cmp(&b.to_lowercase())
                    .then_with(|| b.cmp(&a))
            }
            _ => {
                let mut is = |operator| {
                    self.operate(operator, [(left.clone(), false), (right.clone(), false)])?
                        .as_bool()
                };
                if is("<")? {
                    Ordering::Less
                } else if is(">")? {
                    Ordering::Greater
                } else {
                    Ordering::Equal
                }
            }
        })
    }

    /// As `Equals` would say.
    pub(super) fn are_equal(&mut self, left: &Operand, right: &Operand) -> Result<bool> {
        match (left, right) {
            (Operand::Remote(a), Operand::Remote(b))
                if left.text()?.is_none() && known_order(left, right)?.is_none() =>
            {
                Ok((!a.ty()?.is_value_type() && a.address()? == b.address()?)
                    || self
                        .invoke(left, "Equals", std::slice::from_ref(right))?
                        .as_bool()?)
            }
            _ => Ok(self
                .operate("==", [(left.clone(), false), (right.clone(), true)])
                .and_then(|same| same.as_bool())
                .unwrap_or(false)),
        }
    }
}

/// Dates, times and GUIDs compare by their fields.
fn known_order(left: &Operand, right: &Operand) -> Result<Option<Ordering>> {
    let (Operand::Remote(left), Operand::Remote(right)) = (left, right) else {
        return Ok(None);
    };
    let ty = left.ty()?;
    let (path, mask) = match ty.generic_name.as_str() {
        _ if ty != right.ty()? => return Ok(None),
        "System.Guid" => return Ok(Some(guid(left)?.cmp(&guid(right)?))),
        "System.DateTime" => ("_dateData", (1 << 62) - 1),
        "System.DateTimeOffset" => ("_dateTime._dateData", (1 << 62) - 1),
        "System.TimeSpan" | "System.TimeOnly" => ("_ticks", -1),
        "System.DateOnly" => ("_dayNumber", -1),
        _ => return Ok(None),
    };
    Ok(Some(
        (left.path(path)?.integer()? & mask).cmp(&(right.path(path)?.integer()? & mask)),
    ))
}

fn guid(value: &Value) -> Result<u128> {
    value.byte_array().map(crate::metadata::ecma::guid_value)
}
