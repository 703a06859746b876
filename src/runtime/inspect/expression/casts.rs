//! Binds and carries out conversions: implicit ones, casts and `as`.

use anyhow::{Context, Result, bail, ensure};

use super::arithmetic;
use super::bound::{Bound, Role, Storage, Typing};
use super::code_runner::{Call, PassedArgument};
use super::conversions::{self, Conversion, UserConversion};
use super::evaluator::Evaluator;
use super::invocation::Receiver;
use super::operand::Operand;
use super::syntax::{Expr, TypeSyntax};
use super::thrown::{no_value, null_reference, throw};
use super::types::StaticType;
use crate::metadata::ecma::Primitive;
use crate::runtime::values::{IntegerLayout, Scalar, Type};

/// Finds the conversion from an expression to a type.
type Classify = fn(&Bound, &StaticType) -> Result<Option<Conversion>>;

impl Evaluator<'_> {
    /// Converts an expression as C# does without a cast.
    pub(super) fn convert(&mut self, from: Bound, to: &StaticType) -> Result<Bound> {
        self.convert_by(conversions::implicit, from, to, |from, to| {
            format!("{from} does not convert to {to} without a cast")
        })
    }

    /// Binds `(to)from`.
    pub(super) fn cast(&mut self, from: Bound, to: &StaticType) -> Result<Bound> {
        self.convert_by(conversions::explicit, from, to, |from, to| {
            format!("{from} cannot be cast to {to}")
        })
    }

    /// Binds an expression that must be a `bool`.
    pub(super) fn test(&mut self, expression: &Expr) -> Result<Bound> {
        let bound = self.bind(expression)?;
        self.as_test(bound)
    }

    pub(super) fn as_test(&mut self, bound: Bound) -> Result<Bound> {
        let to = self.primitive(Primitive::Boolean)?;
        self.convert_by(conversions::implicit, bound, &to, |from, _| {
            format!("a bool is needed, not {from}")
        })
    }

    fn convert_by(
        &mut self,
        classify: Classify,
        from: Bound,
        to: &StaticType,
        mismatch: fn(&str, &str) -> String,
    ) -> Result<Bound> {
        let wanted = to.clone();
        let rebind = move |evaluator: &mut Evaluator, [from]: [Bound; 1]| {
            evaluator.convert_by(classify, from, &wanted, mismatch)
        };
        let late = if from.is_untyped() {
            self.once_typed([from], rebind)
        } else if let Some(conversion) = classify(&from, to)? {
            return self.converted(from, conversion, to);
        } else if from.may_have_another_type() {
            self.by_run_time_types([from], rebind)
        } else if to.has_type_parameter() {
            // A debugger may put into a `T` what the type that it stands for allows.
            return self.convert_by(classify, from, &to.erased.clone().into(), mismatch);
        } else {
            bail!(mismatch(&from.type_name(), &to.name()));
        };
        Ok(Bound {
            typing: to.clone().into(),
            ..late
        })
    }

    /// Applies a conversion that is known to exist.
    pub(super) fn converted(
        &mut self,
        from: Bound,
        conversion: Conversion,
        to: &StaticType,
    ) -> Result<Bound> {
        let typing = Typing::from(to.clone());
        Ok(match conversion {
            Conversion::Unsupported(what) => bail!("{what} needs the SDK's compiler"),
            // A struct that has been unboxed still lies in its old box, which the new one must not share.
            Conversion::Widening
                if from.ty().is_some_and(StaticType::is_mutable_struct)
                    && to.is_reference_type() =>
            {
                Bound::new(typing, vec![from], |evaluator, values| match &values[0] {
                    Operand::Remote(content)
                        if evaluator.may_run_code() && content.referenced().is_some() =>
                    {
                        evaluator
                            .runner("boxing")?
                            .copy(content)
                            .map(Operand::Remote)
                    }
                    other => Ok(other.clone()),
                })
            }
            Conversion::Identity | Conversion::Widening => Bound {
                typing,
                store: None,
                constant: from
                    .constant
                    .clone()
                    .filter(|value| value.is_null() || from.ty() == Some(to)),
                storage: Storage::Temporary,
                role: Role::Plain,
                has_run_time_type: false,
                ..from
            },
            conversion => {
                let is_foldable = matches!(conversion, Conversion::Numeric(_));
                let may_overflow = is_foldable || matches!(conversion, Conversion::Unwrapping(_));
                let mut bound = Bound::new(typing, vec![from], move |evaluator, values| {
                    evaluator.apply_conversion(&conversion, values[0].clone())
                });
                if may_overflow {
                    bound = self.checking_overflow(bound, |operands| Some(operands[0]))?;
                }
                if is_foldable {
                    self.folded(bound)
                } else {
                    bound
                }
            }
        })
    }

    pub(super) fn apply_conversion(
        &mut self,
        conversion: &Conversion,
        value: Operand,
    ) -> Result<Operand> {
        match conversion {
            Conversion::Unsupported(what) => bail!("{what} needs the SDK's compiler"),
            Conversion::UserDefined(user) => self.apply_user_conversion(user, value),
            Conversion::Unwrapping(_) if value.is_null() => no_value(),
            Conversion::Unwrapping(inner) => self.apply_conversion(inner, value),
            Conversion::Unboxing(to)
                if value.is_null() && to.erased.nullable_argument().is_none() =>
            {
                null_reference()
            }
            Conversion::Identity | Conversion::Widening => Ok(value),
            _ if value.is_null() => Ok(value),
            Conversion::Numeric(to) => cast_number(&value, &to.erased),
            Conversion::Downcast(to) if self.is_instance(&value, &to.erased)? => Ok(value),
            Conversion::Downcast(to) => invalid_cast(&value, to),
            Conversion::Unboxing(to) => self.unbox(value, to),
        }
    }

    fn apply_user_conversion(&mut self, user: &UserConversion, value: Operand) -> Result<Operand> {
        if user.is_lifted && value.is_null() {
            return Ok(value);
        }
        let argument = PassedArgument {
            value: self.apply_conversion(&user.before, value)?,
            parameter_type: user.parameter.erased.clone(),
        };
        let call = Call {
            method: user.operator.method.clone(),
            type_arguments: Vec::new(),
            arguments: vec![argument],
        };
        let result = self.invoke(&call, None, Receiver::default())?;
        self.apply_conversion(&user.after, result)
    }

    fn unbox(&mut self, value: Operand, to: &StaticType) -> Result<Operand> {
        let value = value.unboxed()?;
        let plain = to.erased.without_nullable();
        if self.is_instance(&value, &plain)? {
            return Ok(value);
        }
        // The runtime takes an enum and its underlying type for one another, but not inside a `Nullable`.
        let stored_as = |ty: &Type| ty.underlying().or(ty.primitive);
        let own = value
            .run_time_type(&self.target)?
            .and_then(|ty| stored_as(&ty));
        if own.is_some() && own == stored_as(&to.erased) {
            return cast_number(&value, &plain);
        }
        invalid_cast(&value, to)
    }

    /// Binds `operand as to`.
    pub(super) fn as_expression(&mut self, operand: &Expr, to: &TypeSyntax) -> Result<Bound> {
        let operand = self.bind(operand)?;
        let to = self.resolve_type(to)?;
        let wanted = to.erased.clone();
        Ok(Bound::new(
            to.lifted()?,
            vec![operand],
            move |evaluator, values| match evaluator.is_instance(&values[0], &wanted)? {
                true if wanted.is_value_type() => values[0].clone().unboxed(),
                true => Ok(values[0].clone()),
                false => Ok(Operand::Null),
            },
        ))
    }

    /// Whether `value is Type` holds.
    pub(super) fn is_instance(&self, value: &Operand, of: &Type) -> Result<bool> {
        if value.is_null() {
            return Ok(false);
        }
        let ty = value.run_time_type(&self.target)?;
        let ty = ty.with_context(|| {
            format!(
                "the exact type of this {} needs the SDK's compiler",
                value.type_name()
            )
        })?;
        let own = StaticType::from(ty.clone());
        let wanted = StaticType::from(of.without_nullable());
        if own.is_assignable_to(&wanted) {
            return Ok(true);
        }
        let is_generated = ty
            .lineage()
            .any(|each| each.definition.is_none() && !each.is_array());
        let may_be = (is_generated && wanted.is_interface())
            || may_be_array_of_other_integers(&own, &wanted);
        ensure!(
            !may_be,
            "only the runtime can tell whether this {} is a {}, which needs the SDK's compiler",
            own.name(),
            wanted.name()
        );
        Ok(false)
    }
}

/// Whether the runtime may take an array for `wanted` though C# does not, as it takes an `int[]` for a `uint[]`.
fn may_be_array_of_other_integers(array: &StaticType, wanted: &StaticType) -> bool {
    let bits =
        |ty: StaticType| Some(IntegerLayout::of(ty.underlying().or(ty.erased.primitive)?)?.bits);
    let own = array.element().and_then(bits);
    let element = wanted
        .element()
        .or_else(|| wanted.arguments().pop().filter(|_| wanted.is_interface()));
    own.is_some() && own == element.and_then(bits)
}

fn invalid_cast<T>(value: &Operand, to: &StaticType) -> Result<T> {
    let message = format!(
        "Unable to cast object of type '{}' to type '{}'.",
        value.type_name(),
        to.erased.name()
    );
    throw("InvalidCastException", &message)
}

/// Casts a number or an enum to a numeric or an enum type.
pub fn cast_number(value: &Operand, to: &Type) -> Result<Operand> {
    let number = match value {
        Operand::Scalar(scalar) => Some(*scalar),
        Operand::Enum(ty, number) => ty.underlying().map(|kind| Scalar::Integer(kind, *number)),
        _ => None,
    };
    let number = number.with_context(|| format!("{} is not a number", value.type_name()))?;
    if let Some(scalar_type) = to.scalar_type() {
        return arithmetic::cast(number, scalar_type).map(Operand::Scalar);
    }
    let underlying = to
        .underlying()
        .with_context(|| format!("{} is not a numeric type", to.name()))?;
    let number = arithmetic::cast(number, underlying.into())?.as_integer();
    Ok(Operand::Enum(
        to.clone(),
        number.context("an enum holds an integer")?,
    ))
}
