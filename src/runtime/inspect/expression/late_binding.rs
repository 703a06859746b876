//! Binds an operation by the run-time types of its operands, where their declared types do not do.

use anyhow::{Context, Result};

use super::bound::{Bound, Storage, Typing};
use super::evaluator::Evaluator;
use super::operand::{Operand, SequenceKind};
use super::types::StaticType;
use crate::metadata::ecma::Primitive;

impl Evaluator<'_> {
    /// Puts off the binding of an operation until its operands' types are known.
    pub(super) fn once_typed<const N: usize>(
        &self,
        operands: [Bound; N],
        bind: impl Fn(&mut Evaluator, [Bound; N]) -> Result<Bound> + 'static,
    ) -> Bound {
        self.deferring(move |evaluator| {
            let mut typed = operands.clone();
            for operand in &mut typed {
                *operand = evaluator.typed(operand)?;
            }
            bind(evaluator, typed)
        })
    }

    /// Puts off the binding of an operation that its operands' declared types do not have, and then binds it by the
    /// run-time types of their values. This is how a name that only the run-time type has is found.
    pub(super) fn by_run_time_types<const N: usize>(
        &self,
        operands: [Bound; N],
        bind: impl Fn(&mut Evaluator, [Bound; N]) -> Result<Bound> + 'static,
    ) -> Bound {
        self.deferring(move |evaluator| {
            let mut retyped = operands.clone();
            for operand in &mut retyped {
                *operand = evaluator.retyped(operand)?;
            }
            bind(evaluator, retyped)
        })
    }

    /// An expression that is bound when it runs, with the names that are in scope now.
    pub(super) fn deferring(
        &self,
        bind: impl Fn(&mut Evaluator) -> Result<Bound> + 'static,
    ) -> Bound {
        let scope = self.scope.clone();
        Bound::late(move |evaluator| evaluator.in_scope(scope.clone(), &bind))
    }

    /// Finishes the binding of an expression that was put off. That evaluates its operands, but not the expression.
    pub(super) fn bound_now(&mut self, bound: &Bound) -> Result<Bound> {
        let mut bound = bound.clone();
        while let Typing::Late(bind) = &bound.typing {
            self.check_time()?;
            bound = bind(self)?;
        }
        Ok(bound)
    }

    /// The expression with a type. It is evaluated if nothing else gives it one.
    pub(super) fn typed(&mut self, bound: &Bound) -> Result<Bound> {
        let bound = self.bound_now(bound)?;
        if bound.is_untyped() {
            self.retyped(&bound)
        } else {
            Ok(bound)
        }
    }

    /// Evaluates an expression, and gives it the run-time type of its value.
    pub(super) fn retyped(&mut self, bound: &Bound) -> Result<Bound> {
        let bound = self.bound_now(bound)?;
        let value = self.run(&bound)?;
        let mut retyped = bound.evaluated_to(value.clone());
        retyped.has_run_time_type = true;
        if bound.is_untyped() || bound.may_have_another_type() {
            let is_in_target = matches!(
                value,
                Operand::Remote(_) | Operand::Scalar(_) | Operand::Enum(..) | Operand::Text(_)
            );
            if bound.is_untyped() || is_in_target {
                retyped = self.of_value(value)?;
            }
            // A struct in a box is reached where it lies.
            if bound.ty().is_none_or(StaticType::is_reference_type) {
                retyped.storage = Storage::Writable;
            } else {
                retyped.storage = bound.storage;
            }
        }
        Ok(retyped)
    }

    /// A value as an expression of its run-time type.
    pub(super) fn of_value(&mut self, value: Operand) -> Result<Bound> {
        let value = value.unboxed()?;
        let typing = match &value {
            Operand::Null => Typing::Null,
            other => self.type_of_value(other)?.into(),
        };
        Ok(Bound {
            has_run_time_type: true,
            ..Bound::value(typing, value)
        })
    }

    /// The most exact type that is known for a value, which may be an interface for one that was made here.
    fn type_of_value(&self, value: &Operand) -> Result<StaticType> {
        let target = &self.target;
        let object = || self.primitive(Primitive::Object);
        match value {
            Operand::Void => self.primitive(Primitive::Void),
            Operand::Null => object(),
            Operand::TypeOf(_) => StaticType::core(target, "System.Type", &[]),
            Operand::Pair(pair) => {
                let arguments = [self.type_of_value(&pair.0)?, self.type_of_value(&pair.1)?];
                StaticType::core(
                    target,
                    "System.Collections.Generic.KeyValuePair`2",
                    &arguments,
                )
            }
            Operand::Items(sequence) => {
                let element = sequence
                    .element_type
                    .clone()
                    .map_or_else(object, |ty| Ok(ty.into()))?;
                let name = match sequence.kind {
                    SequenceKind::Array => return element.array(1),
                    SequenceKind::List => "List`1",
                    SequenceKind::Collection | SequenceKind::Keys => "ICollection`1",
                    SequenceKind::Enumerable => "IEnumerable`1",
                };
                StaticType::core(
                    target,
                    &format!("System.Collections.Generic.{name}"),
                    &[element],
                )
            }
            other => Ok(other.ty(target)?.context("the value has no type")?.into()),
        }
    }

    /// The type that all of these values have, or else `object`.
    pub(super) fn common_type_of_values(&self, values: &[Operand]) -> Result<StaticType> {
        let mut types = Vec::new();
        for value in values.iter().filter(|each| !each.is_null()) {
            let ty = self.type_of_value(value)?;
            if !types.contains(&ty) {
                types.push(ty);
            }
        }
        match &types[..] {
            [only] if values.iter().any(Operand::is_null) => only.lifted(),
            [only] => Ok(only.clone()),
            _ => self.primitive(Primitive::Object),
        }
    }
}
