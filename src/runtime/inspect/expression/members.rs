//! Binds and reads fields and properties.

use anyhow::{Context, Result, bail, ensure};

use super::bound::{Bound, Role, Storage, Typing};
use super::evaluator::Evaluator;
use super::invocation::Receiver;
use super::lookup::{Candidate, Member, Property, field_flags};
use super::methods::has_compiler_attribute;
use super::operand::Operand;
use super::suggestions::{member_names, suggestion};
use super::thrown::null_reference;
use super::types::{Instantiation, StaticType, TUPLE_ELEMENTS};
use crate::metadata::ecma::flags::field::INIT_ONLY;
use crate::metadata::ecma::signature;
use crate::runtime::values::{Decimal, Definition, Field, NotInitialized, Scalar, Type, Value};

impl Evaluator<'_> {
    /// Binds `receiver.name`. A name that the declared type lacks is looked for in the run-time type.
    pub(super) fn member(&mut self, receiver: Bound, name: &str) -> Result<Bound> {
        let owned_name = name.to_owned();
        let rebind = move |evaluator: &mut Evaluator, [receiver]: [Bound; 1]| {
            evaluator.member(receiver, &owned_name)
        };
        if receiver.is_untyped() {
            return Ok(self.once_typed([receiver], rebind));
        }
        let Some(ty) = receiver.ty().cloned() else {
            return null_reference();
        };
        if let Some(position) = position_in_tuple(&ty, name) {
            return self.tuple_element(receiver, position);
        }
        if let Some(member) = self.find_member(&ty, name).filter(|each| !each.is_static()) {
            return self.bind_member(Some(receiver), member);
        }
        ensure!(
            !self.has_extension_property(name),
            "`{name}` may be an extension property, which needs the SDK's compiler"
        );
        if receiver.may_have_another_type() {
            return Ok(self.by_run_time_types([receiver], rebind));
        }
        if let Some(member) = self.find_member_of_object(&ty, name) {
            return self.bind_member(Some(receiver), member);
        }
        let nearest = suggestion(name, member_names(&ty.erased));
        bail!("{} has no field or property `{name}`{nearest}", ty.name())
    }

    /// Binds the element of a tuple at this position. A long tuple keeps those past the seventh in its field `Rest`.
    fn tuple_element(&mut self, tuple: Bound, position: usize) -> Result<Bound> {
        let beyond = position.checked_sub(TUPLE_ELEMENTS);
        let name = beyond.map_or_else(|| format!("Item{}", position + 1), |_| "Rest".to_owned());
        let field = tuple.ty().and_then(|ty| self.find_member(ty, &name));
        let field = field.with_context(|| format!("{} has no such element", tuple.type_name()))?;
        let element = self.bind_member(Some(tuple), field)?;
        match beyond {
            Some(position) => self.tuple_element(element, position),
            None => Ok(element),
        }
    }

    /// The instance member that an object of this very type has, even if only as an explicit implementation.
    pub(super) fn find_member_of_object(&self, ty: &StaticType, name: &str) -> Option<Member> {
        let explicit =
            || Property::explicit_in(ty, name).map(|each| Member::Property(Box::new(each)));
        self.find_member(ty, name)
            .or_else(explicit)
            .filter(|each| !each.is_static())
    }

    /// Binds a member that has been found. A static one has no receiver.
    pub(super) fn bind_member(&mut self, receiver: Option<Bound>, member: Member) -> Result<Bound> {
        match (member, receiver) {
            (Member::Field(owner, field), Some(receiver)) => {
                Ok(instance_field(receiver, &owner, field))
            }
            (Member::Field(owner, field), None) if field.is_constant => {
                self.constant_field(&owner, &field)
            }
            (Member::Field(owner, field), None) => self.static_field(&owner, field),
            (Member::Property(property), receiver) => self.property(receiver, *property),
        }
    }

    fn constant_field(&self, owner: &StaticType, field: &Field) -> Result<Bound> {
        let definition = owner
            .erased
            .definition
            .as_ref()
            .context("the type has no metadata")?;
        let constant = definition.assembly.constant(field.id.token())?;
        let ty = type_of_field(owner, field)?;
        let value =
            Operand::of_constant(&constant.context("the constant has no value")?, &ty.erased)?;
        Ok(Bound::constant(ty, value))
    }

    fn static_field(&self, owner: &StaticType, field: Field) -> Result<Bound> {
        // The runtime sets `string.Empty` itself, with no constructor.
        if owner.is_string() && field.name == "Empty" {
            return Ok(Bound::value(owner.clone(), "".into()));
        }
        if let Some(constant) = decimal_constant(owner, &field) {
            return self.scalar_constant(Scalar::Decimal(constant));
        }
        let typing = Typing::declared(type_of_field(owner, &field).ok());
        let storage = storage_of_field(owner, &field);
        let owner = owner.erased.clone();
        let locate = move |evaluator: &mut Evaluator| evaluator.static_variable(&owner, &field);
        let locate_again = locate.clone();
        let bound = Bound::computed(typing, move |evaluator| Operand::read(&locate(evaluator)?));
        Ok(bound
            .with_storage(storage)
            .with_store(move |evaluator, _, value| {
                let variable = locate_again(evaluator)?;
                evaluator.store_in(&variable, value)
            }))
    }

    /// A static field that can be read. Its class is initialised first, if that is needed and code may run.
    pub(super) fn static_variable(&mut self, owner: &Type, field: &Field) -> Result<Value> {
        let variable = owner.static_value(field);
        let mut readable = variable.is_null();
        if readable
            .as_ref()
            .is_err_and(|cause| cause.is::<NotInitialized>())
        {
            let purpose = format!(
                "{} is not initialised yet, and its static constructor",
                owner.short_name()
            );
            self.runner(&purpose)?.initialize_class(owner)?;
            readable = variable.is_null();
        }
        let name = field.written_name().unwrap_or(&field.name);
        readable.with_context(|| format!("{}.{name}", owner.short_name()))?;
        Ok(variable)
    }

    fn property(&mut self, receiver: Option<Bound>, property: Property) -> Result<Bound> {
        let typing = Typing::declared(type_of_property(&property).ok());
        let is_on_copy = receiver.as_ref().is_some_and(is_copy_of_struct);
        let how = Receiver::of(receiver.as_ref());
        let operands = receiver.map(Bound::into_receiver).into_iter().collect();
        let getter = property.getter.clone();
        let name = property.name.clone();
        let bound = Bound::new(typing, operands, move |evaluator, values| {
            let getter = getter
                .as_ref()
                .with_context(|| format!("`{name}` can only be set"))?;
            evaluator.get(&getter.method, values.first(), how)
        });
        if let Some(getter) = &property.getter {
            ensure_not_by_reference(getter, &bound)?;
        }
        if is_on_copy {
            return Ok(bound);
        }
        Ok(bound.with_store(move |evaluator, values, value| {
            evaluator.set(&property, values.first(), how, value)
        }))
    }
}

/// The position of the element that a name such as `Count` or `Item2` means, if the type is a tuple.
fn position_in_tuple(ty: &StaticType, name: &str) -> Option<usize> {
    let numbered = || {
        name.strip_prefix("Item")?
            .parse::<usize>()
            .ok()?
            .checked_sub(1)
    };
    ty.is_tuple()
        .then(|| ty.position_of_element(name).or_else(numbered))?
}

fn instance_field(receiver: Bound, owner: &StaticType, field: Field) -> Bound {
    let typing = Typing::declared(type_of_field(owner, &field).ok());
    let is_on_copy = is_copy_of_struct(&receiver);
    let is_in_struct = receiver.ty().is_some_and(|ty| ty.erased.is_value_type());
    let storage = match receiver.storage {
        Storage::Temporary | Storage::ReadOnly if is_in_struct => receiver.storage,
        _ => storage_of_field(owner, &field),
    };
    let owner = owner.erased.generic_name.clone();
    // The field is found through the object's own type, since the declared one may be another copy of it.
    let locate = move |receiver: &Operand| match receiver {
        Operand::Remote(object) => object.field_of(&owner, &field.name),
        Operand::Null => null_reference(),
        other => bail!(
            "the field `{}` of this {} cannot be read",
            field.name,
            other.type_name()
        ),
    };
    let locate_again = locate.clone();
    let operands = vec![receiver.into_receiver()];
    let bound = Bound::new(typing, operands, move |_, values| {
        Operand::read(&locate(&values[0])?)
    });
    if is_on_copy {
        return bound;
    }
    bound
        .with_storage(storage)
        .with_store(move |evaluator, values, value| {
            evaluator.store_in(&locate_again(&values[0])?, value)
        })
}

/// Whether the expression gives a copy of a struct, so that setting one of its members would be lost.
pub fn is_copy_of_struct(receiver: &Bound) -> bool {
    receiver.storage == Storage::Temporary
        && receiver.role != Role::Base
        && receiver.ty().is_some_and(|ty| ty.is_mutable_struct())
}

/// Declines a member that returns a `ref` to a struct, since a later call would change a copy and not the struct.
pub fn ensure_not_by_reference(callee: &Candidate, result: &Bound) -> Result<()> {
    let is_by_reference = matches!(callee.method.signature.returns, signature::Type::ByRef(_));
    ensure!(
        !is_by_reference || !result.ty().is_some_and(StaticType::is_mutable_struct),
        "`{}` returns a struct by reference, which needs the SDK's compiler",
        callee.method.name
    );
    Ok(())
}

fn storage_of_field(owner: &StaticType, field: &Field) -> Storage {
    let is_read_only_reference = |own: &Definition| {
        has_compiler_attribute(&own.assembly, field.id.token(), "IsReadOnlyAttribute")
    };
    let is_read_only = field_flags(owner, field) & INIT_ONLY != 0
        || owner
            .erased
            .definition
            .as_ref()
            .is_some_and(is_read_only_reference);
    if is_read_only {
        Storage::ReadOnly
    } else {
        Storage::Writable
    }
}

pub fn type_of_field(owner: &StaticType, field: &Field) -> Result<StaticType> {
    let assembly = &owner
        .erased
        .definition
        .as_ref()
        .context("the type has no metadata")?
        .assembly;
    let attributes = assembly.type_attributes(field.id.token())?;
    Instantiation::of_member(owner, &[])?.resolve(&assembly.field_signature(field.id)?, &attributes)
}

fn type_of_property(property: &Property) -> Result<StaticType> {
    match (&property.getter, &property.setter) {
        (Some(getter), _) => getter.result_type(&[]),
        (None, Some(setter)) => setter.parameter_type(0, &[]),
        (None, None) => bail!("the property has no accessor"),
    }
}

/// The value of a `const decimal`, which is compiled to a static field with an attribute.
fn decimal_constant(owner: &StaticType, field: &Field) -> Option<Decimal> {
    let assembly = &owner.erased.definition.as_ref()?.assembly;
    let attribute = assembly.find_attribute(
        field.id.token(),
        "System.Runtime.CompilerServices",
        "DecimalConstantAttribute",
    );
    let arguments = assembly.arguments(attribute.ok()??).ok()?;
    let numbers: Option<Vec<_>> = arguments
        .fixed
        .iter()
        .map(|each| each.as_integer())
        .collect();
    let [scale, sign, high, middle, low] = numbers?[..] else {
        return None;
    };
    let magnitude = [high, middle, low]
        .iter()
        .fold(0, |sum, &part| sum << 32 | i128::from(part as u32));
    Some(Decimal {
        mantissa: if sign == 0 { magnitude } else { -magnitude },
        scale: u8::try_from(scale).ok()?,
    })
}
