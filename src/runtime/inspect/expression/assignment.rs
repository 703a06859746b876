//! Sets variables, fields, properties and items.

use anyhow::{Result, bail, ensure};

use super::access::Visibility;
use super::bound::Bound;
use super::conversions::implicit;
use super::evaluator::Evaluator;
use super::invocation::ensure_can_stand_for;
use super::operand::Operand;
use super::operators::binary_method;
use super::scope::Parameter;
use super::syntax::{AssignOp, BinaryOp, Expr};
use super::types::StaticType;
use crate::runtime::values::{Type, Value};

/// What an error says needs to run code.
const ASSIGNMENT: &str = "an assignment";

impl Evaluator<'_> {
    /// Binds `left = right`, or a compound assignment. Its value is what was assigned.
    pub(super) fn assignment(
        &mut self,
        operator: AssignOp,
        left: &Expr,
        right: &Expr,
    ) -> Result<Bound> {
        // Where nothing may be changed, fail before anything is evaluated.
        self.runner(ASSIGNMENT)?;
        let left = self.bind(left)?;
        let right = self.bind(right)?;
        self.assign(operator, left, right)
    }

    fn assign(&mut self, operator: AssignOp, left: Bound, right: Bound) -> Result<Bound> {
        if left.is_late() {
            return Ok(self.deferring(move |evaluator| {
                let left = evaluator.bound_now(&left)?;
                evaluator.assign(operator, left, right.clone())
            }));
        }
        let Some(store) = left.store.clone() else {
            bail!(
                "only a variable, field, property or item can be assigned, and none of a copy of a struct"
            );
        };
        // A compound assignment reads its left side too, but evaluates that side's operands only once.
        let current = Parameter::new("", left.ty().cloned());
        let value = match operator {
            AssignOp::Plain | AssignOp::Coalesce => self.convert_for(&left, right)?,
            AssignOp::Compound(operator) => {
                self.compound_value(operator, &left, &current, right)?
            }
        };
        Ok(Bound::computed(left.typing.clone(), move |evaluator| {
            evaluator.holding(&left.operands, |evaluator, operands| {
                let mut present = Operand::Void;
                if operator != AssignOp::Plain {
                    let values = evaluator.values_of(operands)?;
                    present = (left.apply)(evaluator, &values)?;
                }
                if operator == AssignOp::Coalesce && !present.is_null() {
                    return Ok(present);
                }
                let value = current.with_value(present, || evaluator.run(&value))?;
                let values = evaluator.values_of(operands)?;
                store(evaluator, &values, value)
            })
        }))
    }

    /// Converts a value to the type of what it is assigned to, where that is known.
    fn convert_for(&mut self, left: &Bound, value: Bound) -> Result<Bound> {
        match left.ty() {
            Some(ty) => self.convert(value, ty),
            None => Ok(value),
        }
    }

    /// Binds `current operator right`, converted back to the left side's type.
    fn compound_value(
        &mut self,
        operator: BinaryOp,
        left: &Bound,
        current: &Parameter,
        right: Bound,
    ) -> Result<Bound> {
        let Some(ty) = left.ty() else {
            return self.binary(operator, Bound::parameter(current), right);
        };
        let in_place = format!("{}Assignment", binary_method(operator));
        ensure!(
            self.find_methods(ty, &in_place, Visibility::All).is_empty(),
            "a user-defined compound assignment needs the SDK's compiler"
        );
        // The result of a predefined operator is cast back, so that `+= 1` works on a `byte`.
        let fits = right.is_untyped()
            || matches!(operator, BinaryOp::Shift(_))
            || implicit(&right, ty)?.is_some();
        let is_cast_back = fits && ty.without_nullable().scalar_type().is_some();
        let result = self.binary(operator, Bound::parameter(current), right)?;
        if is_cast_back {
            self.cast(result, ty)
        } else {
            self.convert(result, ty)
        }
    }

    /// Writes a value into a variable of the target, and gives what the variable then holds.
    /// The value is checked against the variable itself, since an object of the wrong type would corrupt the program.
    pub(super) fn store_in(&mut self, variable: &Value, value: Operand) -> Result<Operand> {
        // This fails for a variable that can only be read, and does so before anything has been changed.
        variable.variable()?;
        let is_reference = variable.reference().is_ok();
        let ty = if is_reference {
            storable_type(variable)?
        } else {
            variable.ty()?
        };
        ensure!(
            !ty.is_pointer(),
            "setting a pointer needs the SDK's compiler"
        );
        ensure_can_stand_for(&value, &ty)?;
        let mut value = self.checked_for(&ty, value)?;
        let runner = self.runner(ASSIGNMENT)?;
        if is_reference {
            if let Operand::Remote(content) = &mut value
                && content.referenced().is_none()
                && content.ty()?.is_value_type()
            {
                *content = runner.copy(content)?;
            }
            runner.store_reference(variable, &value)?;
        } else if ty.nullable_argument().is_none() {
            runner.store_bytes(variable, &value)?;
        } else {
            let has_value = !value.is_null();
            let content = if has_value {
                value
            } else {
                self.default_of(&ty.without_nullable())?
            };
            let runner = self.runner(ASSIGNMENT)?;
            runner.store_bytes(&variable.own_field("value")?, &content)?;
            runner.store_bytes(&variable.own_field("hasValue")?, &has_value.into())?;
        }
        self.target.forget_values();
        Operand::read(variable)
    }

    /// The value as a variable of this type can hold it.
    fn checked_for(&mut self, ty: &Type, value: Operand) -> Result<Operand> {
        let is_boxed_alike = !ty.is_value_type() && matches!(value, Operand::Remote(_));
        if is_boxed_alike && self.is_instance(&value, ty)? {
            return Ok(value);
        }
        let value = self.of_value(value)?;
        let converted = self.convert(value, &StaticType::from(ty.clone()))?;
        self.run(&converted)
    }
}

/// The type whose instances a variable of a reference type may be given.
fn storable_type(variable: &Value) -> Result<Type> {
    let Some(declared) = variable.declared_type().get() else {
        // The type of what the variable holds is safe too, though it may refuse more than C# would.
        return variable.ty();
    };
    // An assembly can be loaded twice. What the variable holds says which copy of the declared type is meant.
    let is_namesake = |each: &Type| each.definition.is_some() && each.name() == declared.name();
    let supertypes = variable
        .ty()
        .map(|held| held.supertypes())
        .unwrap_or_default();
    Ok(supertypes.into_iter().find(is_namesake).unwrap_or(declared))
}
