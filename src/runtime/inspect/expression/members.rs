//! Reads fields and properties.

use anyhow::{Context, Result, bail};

use super::binding::{self, Member};
use super::code_runner::Call;
use super::evaluator::Evaluator;
use super::known_properties::{local_property, remote_property};
use super::methods::Method;
use super::operand::Operand;
use super::suggestions::{member_names, suggestion};
use super::thrown::null_reference;
use crate::metadata::ecma::Primitive;
use crate::runtime::values::{Field, Type, Value};

impl Evaluator<'_> {
    /// The value of `receiver.name`, or else an error that suggests the nearest names.
    pub(super) fn member(&mut self, receiver: &Operand, name: &str) -> Result<Operand> {
        if let Some(value) = self.instance_member(receiver, name)? {
            return Ok(value);
        }
        // An operand does not remember that it was a `Nullable`, so any value has that type's two properties.
        if name == "HasValue" {
            return Ok((!receiver.is_null()).into());
        }
        if receiver.is_null() {
            return null_reference();
        }
        let ty = receiver.ty(&self.target)?;
        if name == "Value" && ty.as_ref().is_some_and(|ty| ty.is_value_type()) {
            return Ok(receiver.clone());
        }
        let nearest = suggestion(name, ty.iter().flat_map(member_names));
        let type_name = receiver.type_name();
        bail!("{type_name} has no field or property `{name}`{nearest}")
    }

    /// The value of `receiver.name`, or `None` if the receiver has no such field or property.
    pub(super) fn instance_member(
        &mut self,
        receiver: &Operand,
        name: &str,
    ) -> Result<Option<Operand>> {
        let Operand::Remote(object) = receiver else {
            return Ok(local_property(receiver, name));
        };
        let ty = object.ty()?;
        let member = binding::instance_member(object, &ty, name, &self.frame);
        self.read_member(object, &ty, name, member.as_ref())
    }

    /// Reads the member to which `name` was bound, on an object whose run-time type is `ty`.
    /// A name that was bound to nothing may still be a known property, such as the `Count` of an `ImmutableStack`.
    pub(super) fn read_member(
        &mut self,
        object: &Value,
        ty: &Type,
        name: &str,
        member: Option<&Member>,
    ) -> Result<Option<Operand>> {
        let owner = member.map(Member::owner);
        if owner.is_none_or(|owner| !owner.is_user_defined())
            && let Some(known) = remote_property(object, ty, name, owner)?
        {
            return Ok(Some(known));
        }
        let value = match member {
            Some(Member::Field(owner, field)) => {
                Operand::load(&object.instance_field(owner, field))
            }
            Some(Member::Property(getter)) => {
                self.get(getter, Some(&Operand::Remote(object.clone())))
            }
            None => return Ok(None),
        };
        value.map(Some)
    }

    /// The value of `Type.name`, or `None` if the type has no such static field, constant or property.
    pub(super) fn static_member(&mut self, ty: &Type, name: &str) -> Result<Option<Operand>> {
        match binding::static_member(ty, name) {
            Some(Member::Field(owner, field)) => read_static_field(&owner, &field, name).map(Some),
            Some(Member::Property(getter)) => self.get(&getter, None).map(Some),
            None => Ok(None),
        }
    }

    /// The value of a property. Its getter runs in the target only if it cannot be worked out here.
    fn get(&mut self, getter: &Method, this: Option<&Operand>) -> Result<Operand> {
        if let Some(value) = self.passively(|evaluator| evaluator.interpret_getter(getter, this)) {
            return Ok(value.declared_as(getter.result_type(&[])));
        }
        let call = Call {
            method: getter.clone(),
            type_arguments: Vec::new(),
            arguments: Vec::new(),
        };
        self.run(&call, this)
    }
}

fn read_static_field(owner: &Type, field: &Field, name: &str) -> Result<Operand> {
    let definition = owner.definition.as_ref();
    let assembly = &definition.context("the type has no metadata")?.assembly;
    if let Some(constant) = assembly.constant(field.id.token())? {
        return Operand::of_constant(&constant, &owner.type_of_field(field.id)?);
    }
    // The runtime sets `string.Empty` itself, with no constructor.
    if owner.primitive == Some(Primitive::String) && name == "Empty" {
        return Ok("".into());
    }
    Operand::load(&owner.static_value(field))
        .with_context(|| format!("{}.{name}", owner.short_name()))
}
