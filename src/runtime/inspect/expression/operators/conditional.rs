//! The operators that evaluate only some of their operands: `&&`, `||`, `??`, `?:` and `?.`.

use anyhow::{Result, ensure};

use crate::runtime::inspect::expression::access::Visibility;
use crate::runtime::inspect::expression::bound::{Bound, Storage, Typing};
use crate::runtime::inspect::expression::conversions::{converts_implicitly, implicit};
use crate::runtime::inspect::expression::evaluator::Evaluator;
use crate::runtime::inspect::expression::operand::Operand;
use crate::runtime::inspect::expression::scope::{Parameter, RECEIVER};
use crate::runtime::inspect::expression::syntax::{Expr, ShortCircuitOp};
use crate::runtime::inspect::expression::types::StaticType;

impl Evaluator<'_> {
    pub(in crate::runtime::inspect::expression) fn short_circuit(
        &mut self,
        operator: ShortCircuitOp,
        left: &Expr,
        right: &Expr,
    ) -> Result<Bound> {
        let deciding = match operator {
            ShortCircuitOp::And => false,
            ShortCircuitOp::Or => true,
            ShortCircuitOp::Coalesce => {
                let left = self.bind(left)?;
                let right = self.bind(right)?;
                return self.coalesce(left, right);
            }
        };
        let left = self.logical_operand(left)?;
        let right = self.logical_operand(right)?;
        Ok(Bound::new(
            left.typing.clone(),
            vec![left],
            move |evaluator, values| {
                if values[0].as_bool()? == deciding {
                    Ok(deciding.into())
                } else {
                    evaluator.run(&right)
                }
            },
        ))
    }

    /// Binds a side of `&&` or `||`. A type with `operator true` brings its own meaning of those.
    fn logical_operand(&mut self, expression: &Expr) -> Result<Bound> {
        let bound = self.bind(expression)?;
        let has_own_truth = |ty: &StaticType| {
            ty.scalar_type().is_none()
                && !self.find_methods(ty, "op_True", Visibility::All).is_empty()
        };
        ensure!(
            !bound.ty().is_some_and(has_own_truth),
            "a user-defined `&&` or `||` needs the SDK's compiler"
        );
        self.as_test(bound)
    }

    /// Binds `left ?? right`.
    pub(in crate::runtime::inspect::expression) fn coalesce(
        &mut self,
        left: Bound,
        right: Bound,
    ) -> Result<Bound> {
        let Some(ty) = coalesced_type(&left, &right)? else {
            return Ok(Bound::late(move |evaluator| {
                let left = evaluator.typed(&left)?;
                let value = evaluator.run(&left)?;
                if value.is_null() {
                    Ok(right.clone())
                } else {
                    evaluator.of_value(value)
                }
            }));
        };
        let present = Parameter::new("", left.ty().map(StaticType::without_nullable));
        let when_present = self.convert(Bound::parameter(&present), &ty)?;
        let when_null = self.convert(right, &ty)?;
        Ok(Bound::new(
            ty,
            vec![left],
            move |evaluator, values| match &values[0] {
                Operand::Null => evaluator.run(&when_null),
                value => present.with_value(value.clone(), || evaluator.run(&when_present)),
            },
        ))
    }

    /// Binds `condition ? when_true : when_false`.
    pub(in crate::runtime::inspect::expression) fn conditional(
        &mut self,
        condition: &Expr,
        when_true: &Expr,
        when_false: &Expr,
    ) -> Result<Bound> {
        let condition = self.test(condition)?;
        let when_true = self.bind(when_true)?;
        let when_false = self.bind(when_false)?;
        let Some(ty) = common_type(&when_true, &when_false)? else {
            // Each branch then keeps its own type, as it does where the whole is converted to `object`.
            return Ok(Bound::late(move |evaluator| {
                Ok(if evaluator.run(&condition)?.as_bool()? {
                    &when_true
                } else {
                    &when_false
                }
                .clone())
            }));
        };
        let when_true = self.convert(when_true, &ty)?;
        let when_false = self.convert(when_false, &ty)?;
        let is_constant = when_true.constant.is_some() && when_false.constant.is_some();
        let bound = Bound::new(ty, vec![condition], move |evaluator, values| {
            evaluator.run(if values[0].as_bool()? {
                &when_true
            } else {
                &when_false
            })
        });
        Ok(if is_constant {
            self.folded(bound)
        } else {
            bound
        })
    }

    /// Binds `receiver?.rest`.
    pub(in crate::runtime::inspect::expression) fn if_not_null(
        &mut self,
        receiver: &Expr,
        rest: &Expr,
    ) -> Result<Bound> {
        let receiver = self.bind(receiver)?;
        self.conditional_access(receiver, rest)
    }

    fn conditional_access(&mut self, receiver: Bound, rest: &Expr) -> Result<Bound> {
        if receiver.is_untyped() {
            let rest = rest.clone();
            return Ok(self.once_typed([receiver], move |evaluator, [receiver]| {
                evaluator.conditional_access(receiver, &rest)
            }));
        }
        let Some(ty) = receiver.ty() else {
            return Ok(receiver);
        };
        let mut present = Parameter::new(RECEIVER, Some(ty.without_nullable()));
        // A `T` that stands for a struct is not copied, though the value of a `Nullable` is.
        present.is_variable = receiver.storage == Storage::Writable && !ty.is_nullable();
        let rest = self.with_parameters(std::slice::from_ref(&present), |evaluator| {
            evaluator.bind(rest)
        })?;
        let typing = Typing::declared(rest.ty().map(StaticType::lifted).transpose()?);
        let when_null = if rest.ty().is_some_and(StaticType::is_void) {
            Operand::Void
        } else {
            Operand::Null
        };
        Ok(Bound::new(
            typing,
            vec![receiver],
            move |evaluator, values| match &values[0] {
                Operand::Null => Ok(when_null.clone()),
                value => present.with_value(value.clone(), || evaluator.run(&rest)),
            },
        ))
    }
}

/// The type of `left ?? right`. Gives `None` where the declared types do not settle it.
fn coalesced_type(left: &Bound, right: &Bound) -> Result<Option<StaticType>> {
    let Some(own) = left.ty().filter(|_| !right.is_untyped()) else {
        return Ok(None);
    };
    let plain = own.without_nullable();
    for ty in [&plain, own] {
        if implicit(right, ty)?.is_some() {
            return Ok(Some(ty.clone()));
        }
    }
    match right.ty() {
        Some(other) if converts_implicitly(&plain, other)? => Ok(Some(other.clone())),
        _ => Ok(None),
    }
}

/// The type of a conditional expression with these branches. Gives `None` where it has no type of its own.
fn common_type(first: &Bound, second: &Bound) -> Result<Option<StaticType>> {
    if first.is_untyped() || second.is_untyped() {
        return Ok(None);
    }
    let mut candidates = Vec::new();
    for (branch, other) in [(first, second), (second, first)] {
        if let Some(ty) = branch.ty()
            && implicit(other, ty)?.is_some()
        {
            candidates.push(ty);
        }
    }
    Ok(match candidates[..] {
        [only] => Some(only.clone()),
        [a, b] if a == b => Some(a.clone()),
        [a, b] => match (converts_implicitly(a, b)?, converts_implicitly(b, a)?) {
            (true, false) => Some(b.clone()),
            (false, true) => Some(a.clone()),
            _ => None,
        },
        _ => None,
    })
}
