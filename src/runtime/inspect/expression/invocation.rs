//! Carries out a call that has been bound: here where its result is known, and otherwise in the target.

use anyhow::{Context, Result, bail, ensure};

use super::bound::{Bound, Role, Storage};
use super::code_runner::{Call, PassedArgument};
use super::dispatch::implementation;
use super::evaluator::Evaluator;
use super::known_properties::known_property;
use super::lookup::Property;
use super::methods::Method;
use super::operand::{Operand, SequenceKind};
use super::thrown::null_reference;
use super::types::StaticType;
use crate::runtime::values::Type;

/// What the form of a call's receiver means for the call.
#[derive(Clone, Copy, Default)]
pub struct Receiver {
    /// Whether the call goes through `base`, and so is not virtual.
    pub is_base: bool,
    /// Whether the receiver is a `Nullable`, which has members even when it is null.
    pub is_nullable: bool,
    /// Whether a struct may be changed where it lies. Otherwise C# calls the method on a copy.
    pub is_in_place: bool,
    /// Whether the receiver's type is a class or an interface, so that a struct is reached in its box.
    pub is_reference: bool,
}

impl Receiver {
    pub fn of(receiver: Option<&Bound>) -> Self {
        let Some(receiver) = receiver else {
            return Self::default();
        };
        let is_reference = receiver.ty().is_some_and(|ty| !ty.erased.is_value_type());
        let is_nullable = receiver
            .ty()
            .is_some_and(|ty| ty.erased.nullable_argument().is_some());
        Self {
            is_base: receiver.role == Role::Base,
            is_nullable,
            is_in_place: receiver.storage == Storage::Writable && !is_reference && !is_nullable,
            is_reference,
        }
    }
}

/// The method that a call reaches.
struct Callee {
    method: Method,
    /// Whether it is sure that this very method runs, and no override of it.
    is_exact: bool,
}

impl Evaluator<'_> {
    /// Calls a method. `this` is `None` for a static method and for a constructor.
    pub(super) fn invoke(
        &mut self,
        call: &Call,
        this: Option<&Operand>,
        how: Receiver,
    ) -> Result<Operand> {
        let arguments: Vec<_> = call
            .arguments
            .iter()
            .map(|each| each.value.clone())
            .collect();
        if let Some(this) = this
            && how.is_nullable
            && let Some(result) = self.nullable_method(&call.method, this, &arguments)?
        {
            return Ok(result);
        }
        let callee = self.callee(&call.method, this, how)?;
        if let Some(result) =
            self.known_method(&callee.method, callee.is_exact, this, &arguments)?
        {
            return Ok(result);
        }
        self.run_in_target(
            &callee,
            call.type_arguments.clone(),
            &call.arguments,
            this,
            how,
        )
    }

    /// The value of a property. Its getter runs in the target only if it cannot be worked out here.
    pub(super) fn get(
        &mut self,
        getter: &Method,
        this: Option<&Operand>,
        how: Receiver,
    ) -> Result<Operand> {
        if let Some(this) = this
            && getter.owner.nullable_argument().is_some()
            && let Some(result) = self.nullable_method(getter, this, &[])?
        {
            return Ok(result);
        }
        let callee = self.callee(getter, this, how)?;
        if let Some(this) = this
            && let Some(known) = known_property(&callee.method, callee.is_exact, this)?
            // A dictionary's own collection of keys can do more than a copy of them, since it has the comparer.
            && !(self.may_run_code() && matches!(&known, Operand::Items(keys) if matches!(keys.kind, SequenceKind::Keys)))
        {
            return Ok(known);
        }
        // A static getter starts its class's static constructor, whatever else it does.
        let starts_class = this.is_none()
            && self.may_run_code()
            && getter.owner.is_user_defined()
            && getter.owner.awaits_initialization()?;
        if callee.is_exact && !starts_class {
            if this.is_none()
                && let Some((owner, field)) = callee.method.backing_field()
            {
                return Operand::read(&self.static_variable(&owner, &field)?);
            }
            if let Some(value) =
                self.passively(|evaluator| evaluator.interpret_getter(&callee.method, this))
            {
                return Ok(value);
            }
        }
        self.run_in_target(&callee, Vec::new(), &[], this, how)
    }

    /// Sets a property, and gives the value. A setter that only stores its value in a field is not run.
    /// An auto-property with no setter is set in its field.
    pub(super) fn set(
        &mut self,
        property: &Property,
        this: Option<&Operand>,
        how: Receiver,
        value: Operand,
    ) -> Result<Operand> {
        let accessor = property.setter.as_ref().or(property.getter.as_ref());
        let accessor = accessor.context("the property has no accessor")?;
        let callee = self.callee(&accessor.method, this, how)?;
        if callee.is_exact
            && let Some((owner, field)) = callee.method.backing_field()
        {
            let variable = match this {
                Some(Operand::Remote(object)) => {
                    object.field_of(&owner.generic_name, &field.name)?
                }
                Some(other) => bail!("this {} has nothing to set", other.type_name()),
                None => self.static_variable(&owner, &field)?,
            };
            return self.store_in(&variable, value);
        }
        ensure!(
            property.setter.is_some(),
            "`{}` has no setter",
            property.name
        );
        let argument = PassedArgument {
            value: value.clone(),
            parameter_type: accessor.parameter_type(0, &[])?.erased,
        };
        self.run_in_target(&callee, Vec::new(), &[argument], this, how)?;
        Ok(value)
    }

    /// Finds the override or the implementation that the call reaches on this receiver.
    fn callee(&mut self, method: &Method, this: Option<&Operand>, how: Receiver) -> Result<Callee> {
        let exact = |method: &Method| Callee {
            method: method.clone(),
            is_exact: true,
        };
        let Some(this) = this else {
            return Ok(exact(method));
        };
        if this.is_null() {
            return null_reference();
        }
        if how.is_base || !method.is_virtual() {
            return Ok(exact(method));
        }
        let found = this
            .run_time_type(&self.target)?
            .and_then(|ty| implementation(&ty, method));
        Ok(match found {
            Some(found) => exact(&found),
            None => Callee {
                method: method.clone(),
                is_exact: false,
            },
        })
    }

    fn run_in_target(
        &mut self,
        callee: &Callee,
        type_arguments: Vec<Type>,
        arguments: &[PassedArgument],
        this: Option<&Operand>,
        how: Receiver,
    ) -> Result<Operand> {
        let mut method = callee.method.clone();
        let name = method.definition.module.method_name(method.id);
        self.runner(&name)?;
        for argument in arguments {
            ensure_can_stand_for(&argument.value, &argument.parameter_type)?;
        }
        let mut this = this.cloned();
        if let Some(receiver) = &this {
            ensure_can_stand_for(receiver, &method.owner)?;
        }
        if let Some(Operand::Remote(object)) = &mut this {
            let ty = object.ty()?;
            if how.is_base {
                // The runtime makes every call of a debugger virtual.
                let reached = implementation(&ty, &method);
                ensure!(
                    reached.is_some_and(|reached| reached.is_same_as(&method)),
                    "a call of {name} through `base` needs the SDK's compiler"
                );
            }
            // The declared type's arguments may be unknown in shared code, and the object's never are.
            if let Some(owner) = ty.ancestor(&method.owner.generic_name) {
                method.owner = owner;
            }
            let is_in_box = how.is_reference && object.referenced().is_some();
            let ty = StaticType::from(ty);
            if ty.is_mutable_struct() && !how.is_in_place && !is_in_box && !method.is_read_only() {
                ensure!(
                    !ty.is_ref_struct(),
                    "a call of {name} on a copy of a ref struct needs the SDK's compiler"
                );
                *object = self.runner(&name)?.copy(object)?;
            }
        }
        let call = Call {
            method,
            type_arguments,
            arguments: arguments.to_vec(),
        };
        self.runner(&name)?.call(&call, this.as_ref())
    }
}

/// Declines to pass a sequence that was worked out here where the array that it becomes would not do.
pub fn ensure_can_stand_for(value: &Operand, ty: &Type) -> Result<()> {
    let Operand::Items(sequence) = value else {
        return Ok(());
    };
    let can_stand = match sequence.kind {
        SequenceKind::Array | SequenceKind::List => true,
        SequenceKind::Enumerable | SequenceKind::Collection => [
            "System.Collections.Generic.IEnumerable`1",
            "System.Collections.IEnumerable",
        ]
        .contains(&ty.generic_name.as_str()),
        SequenceKind::Keys => false,
    };
    ensure!(
        can_stand,
        "passing this sequence to the program as {} needs the SDK's compiler",
        ty.name()
    );
    Ok(())
}
