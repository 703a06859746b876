//! Binds the call of an overload that has been chosen, with its converted, default and `params` arguments.

use anyhow::{Result, bail, ensure};

use super::applicability::Applicable;
use super::bound::{Bound, Role, Typing};
use super::code_runner::{Call, PassedArgument};
use super::dispatch::implementation;
use super::evaluator::Evaluator;
use super::invocation::Receiver;
use super::lookup::Candidate;
use super::members::ensure_not_by_reference;
use super::operand::Operand;
use super::parameters::DefaultArgument;
use super::types::StaticType;
use crate::runtime::values::Type;

/// A method with a value for each of its parameters. The receiver, if there is one, is the first operand.
pub struct BoundCall {
    pub callee: Candidate,
    pub typing: Typing,
    pub operands: Vec<Bound>,
    pub target: CallTarget,
}

/// What is needed to make a call once its operands have values.
#[derive(Clone)]
pub struct CallTarget {
    callee: Candidate,
    type_arguments: Vec<Type>,
    pub parameter_types: Vec<Type>,
    /// `None` for a static method and for a constructor.
    receiver: Option<Receiver>,
}

impl CallTarget {
    /// The same call of another method that takes one more argument, as a setter does beside its getter.
    pub fn with_setter(&self, setter: Candidate, value: Type) -> Self {
        let mut target = Self {
            callee: setter,
            ..self.clone()
        };
        target.parameter_types.push(value);
        target
    }

    pub fn invoke(&self, evaluator: &mut Evaluator, values: &[Operand]) -> Result<Operand> {
        let (this, arguments) = values.split_at(usize::from(self.receiver.is_some()));
        let passed = |(value, ty): (&Operand, &Type)| PassedArgument {
            value: value.clone(),
            parameter_type: ty.clone(),
        };
        let call = Call {
            method: self.callee.method.clone(),
            type_arguments: self.type_arguments.clone(),
            arguments: arguments
                .iter()
                .zip(&self.parameter_types)
                .map(passed)
                .collect(),
        };
        evaluator.invoke(&call, this.first(), self.receiver.unwrap_or_default())
    }
}

impl BoundCall {
    pub fn into_bound(self) -> Result<Bound> {
        let target = self.target;
        let bound = Bound::new(self.typing, self.operands, move |evaluator, values| {
            target.invoke(evaluator, values)
        });
        ensure_not_by_reference(&self.callee, &bound)?;
        Ok(bound)
    }
}

impl Evaluator<'_> {
    /// Binds the call of a chosen overload. A static method ignores the receiver.
    pub(super) fn bind_call(
        &mut self,
        mut chosen: Applicable,
        receiver: Option<Bound>,
        arguments: Vec<Bound>,
    ) -> Result<BoundCall> {
        let receiver = receiver.filter(|_| !chosen.candidate.method.is_static);
        if let Some(receiver) = &receiver {
            take_nearest_override(&mut chosen, receiver)?;
        }
        let fixed_count = chosen.fixed_count();
        let Applicable {
            candidate,
            type_arguments,
            conversions,
            defaults,
            rest,
        } = chosen;
        let name = &candidate.method.name;
        ensure!(
            !(0..fixed_count).any(|position| candidate.takes_reference(position)),
            "`{name}` has an `in` parameter, which needs the SDK's compiler"
        );
        ensure!(
            !(candidate.method.is_static && candidate.method.is_virtual()),
            "`{name}` is a static member of an interface, which needs the SDK's compiler"
        );

        let mut passed = Vec::new();
        let mut parameter_types = Vec::new();
        for (argument, (ty, conversion)) in arguments.into_iter().zip(conversions) {
            passed.push(self.converted(argument, conversion, &ty)?);
            parameter_types.push(ty.erased);
        }
        for (ty, default) in defaults {
            passed.push(match default {
                DefaultArgument::Constant(constant) => Bound::value(
                    ty.clone(),
                    Operand::of_constant(&constant, &ty.erased.without_nullable())?,
                ),
                DefaultArgument::Zero => self.default_value(&ty),
                DefaultArgument::ByCompiler => {
                    bail!("an argument that `{name}` leaves out needs the SDK's compiler")
                }
            });
            parameter_types.push(ty.erased);
        }
        if let Some(element) = rest {
            let items = passed.split_off(fixed_count);
            passed.push(self.new_array(&element, items)?);
            parameter_types.truncate(fixed_count);
            parameter_types.push(element.erased.array(1)?);
        }

        let target = CallTarget {
            callee: candidate.clone(),
            type_arguments: StaticType::erase(&type_arguments),
            parameter_types,
            receiver: receiver
                .as_ref()
                .map(|receiver| Receiver::of(Some(receiver))),
        };
        Ok(BoundCall {
            typing: Typing::declared(candidate.result_type(&type_arguments).ok()),
            callee: candidate,
            operands: receiver
                .map(Bound::into_receiver)
                .into_iter()
                .chain(passed)
                .collect(),
            target,
        })
    }
}

/// Replaces a class's virtual method by the override that the receiver's declared type has. That one has the
/// defaults and the result type that count, and is what a call through `base` runs.
fn take_nearest_override(chosen: &mut Applicable, receiver: &Bound) -> Result<()> {
    let declared = &chosen.candidate;
    let lineage = receiver.ty().map(StaticType::lineage).unwrap_or_default();
    let Some(class) = lineage
        .first()
        .filter(|each| each.is_reference_type() && !each.is_interface())
    else {
        return Ok(());
    };
    if !declared.method.is_virtual() || declared.owner.is_interface() {
        return Ok(());
    }
    let Some(method) = implementation(&class.erased, &declared.method) else {
        ensure!(
            receiver.role != Role::Base,
            "this call through `base` needs the SDK's compiler"
        );
        return Ok(());
    };
    let Some(owner) = lineage
        .into_iter()
        .find(|each| each.is(&method.owner.generic_name))
    else {
        return Ok(());
    };
    chosen.candidate = Candidate { owner, method };
    let first_omitted = chosen.conversions.len();
    for (offset, (_, default)) in chosen.defaults.iter_mut().enumerate() {
        let own = chosen.candidate.default_argument(first_omitted + offset)?;
        *default = own.unwrap_or(DefaultArgument::ByCompiler);
    }
    Ok(())
}
