//! The operators that a class or a struct declares, and their lifted forms.

use anyhow::{Result, ensure};

use super::predefined::{lifted_type, with_null};
use crate::runtime::inspect::expression::applicability::Arguments;
use crate::runtime::inspect::expression::bound::Bound;
use crate::runtime::inspect::expression::evaluator::Evaluator;
use crate::runtime::inspect::expression::lookup::Candidate;
use crate::runtime::inspect::expression::operand::Operand;
use crate::runtime::inspect::expression::overloads::choose;
use crate::runtime::inspect::expression::scope::Parameter;
use crate::runtime::inspect::expression::syntax::{
    ArithmeticOp, BinaryOp, BitwiseOp, Comparison, ShiftOp,
};
use crate::runtime::inspect::expression::types::StaticType;

/// The method to which a user-defined operator is compiled.
pub fn binary_method(operator: BinaryOp) -> &'static str {
    match operator {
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
        BinaryOp::Shift(ShiftOp::UnsignedRight) => "op_UnsignedRightShift",
        BinaryOp::Comparison(Comparison::Equal) => "op_Equality",
        BinaryOp::Comparison(Comparison::NotEqual) => "op_Inequality",
        BinaryOp::Comparison(Comparison::Less) => "op_LessThan",
        BinaryOp::Comparison(Comparison::Greater) => "op_GreaterThan",
        BinaryOp::Comparison(Comparison::LessOrEqual) => "op_LessThanOrEqual",
        BinaryOp::Comparison(Comparison::GreaterOrEqual) => "op_GreaterThanOrEqual",
    }
}

impl Evaluator<'_> {
    /// Binds the operator that is compiled to `method`, if an operand's type has one that applies.
    /// `binary` is `None` for a unary operator.
    pub(super) fn user_operator(
        &mut self,
        method: &str,
        binary: Option<BinaryOp>,
        operands: &[Bound],
    ) -> Result<Option<Bound>> {
        let mut candidates = declared_operators(method, operands);
        if candidates.is_empty() {
            return Ok(None);
        }
        if let Some(call) = self.call_operator(&candidates, operands)? {
            return Ok(Some(call));
        }

        // The lifted form of an operator on structs takes their `Nullable`s.
        if !operands
            .iter()
            .any(|each| each.ty().is_none_or(StaticType::is_nullable))
        {
            return Ok(None);
        }
        let is_struct =
            |ty: Result<StaticType>| ty.is_ok_and(|ty| ty.is_value_type() && !ty.is_nullable());
        candidates.retain(|each| {
            is_struct(each.result_type(&[]))
                && (0..operands.len()).all(|at| is_struct(each.parameter_type(at, &[])))
        });
        let any_type = operands.iter().find_map(Bound::ty);
        let parameter_for = |operand: &Bound| {
            Parameter::new(
                "",
                operand.ty().or(any_type).map(StaticType::without_nullable),
            )
        };
        let parameters: Vec<_> = operands.iter().map(parameter_for).collect();
        let stand_in = |(operand, parameter): (&Bound, &Parameter)| match operand.constant {
            Some(Operand::Scalar(_)) => operand.clone(),
            _ => Bound::parameter(parameter),
        };
        let plain: Vec<_> = operands.iter().zip(&parameters).map(stand_in).collect();
        let Some(call) = self.call_operator(&candidates, &plain)? else {
            return Ok(None);
        };
        let Some(result) = call.ty() else {
            return Ok(None);
        };
        let result = lifted_type(binary, result.clone(), operands)?;
        Ok(Some(Bound::new(
            result,
            operands.to_vec(),
            move |evaluator, values| {
                if values.iter().any(Operand::is_null) {
                    return Ok(with_null(binary, values));
                }
                Parameter::with_values(&parameters, values, || evaluator.run(&call))
            },
        )))
    }

    fn call_operator(
        &mut self,
        candidates: &[Candidate],
        operands: &[Bound],
    ) -> Result<Option<Bound>> {
        let arguments = Arguments {
            type_arguments: &[],
            values: operands,
            has_receiver: false,
        };
        let Some(chosen) = choose(candidates, arguments)? else {
            return Ok(None);
        };
        // Which of a `Nullable`'s conversions wins over a lifted operator is not modelled.
        ensure!(
            chosen.is_exact()
                || !operands
                    .iter()
                    .filter_map(Bound::ty)
                    .any(StaticType::is_nullable),
            "this operator on a Nullable needs the SDK's compiler"
        );
        self.bind_call(chosen, None, operands.to_vec())?
            .into_bound()
            .map(Some)
    }
}

/// The operators of this name in the operands' types and their bases. Those of numbers and of `string` are the
/// language's own.
fn declared_operators(method: &str, operands: &[Bound]) -> Vec<Candidate> {
    let mut owners = Vec::new();
    for ty in operands
        .iter()
        .filter_map(Bound::ty)
        .map(StaticType::without_nullable)
    {
        if ty.scalar_type().is_none() && !ty.is_string() {
            for owner in ty.member_sources() {
                if !owners.contains(&owner) {
                    owners.push(owner);
                }
            }
        }
    }
    let mut operators: Vec<_> = owners
        .iter()
        .flat_map(|owner| Candidate::declared_by(owner, method))
        .collect();
    operators.retain(|each| each.method.signature.parameters.len() == operands.len());
    operators
}
