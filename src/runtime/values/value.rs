//! One variable, field or element of the target.

use std::rc::Rc;

use anyhow::{Context, Result, bail};

use super::types::{BY_REFERENCE, FUNCTION_POINTER, Field, POINTER};
use super::{Decimal, Refetchable, Scalar, Target, Type};
use crate::metadata::ecma::Primitive;
use crate::runtime::clr::{self, Cast, Handle};

/// Where a string's characters start.
const FIRST_CHARACTER: u64 = 12;

/// The runtime's value, or the like of it `shift` bytes further on. The runtime can give only the
/// first element of a span, so the others are read as shifted views of that one.
#[derive(Clone)]
struct Place {
    raw: clr::Value,
    shift: u64,
}

#[derive(Clone)]
pub struct Value {
    /// The variable itself.
    place: Rc<Refetchable<Place>>,
    /// What it holds, past references and boxes. `None` for null.
    content: Rc<Refetchable<Option<Place>>>,
}

pub enum Shape {
    Null,
    Scalar(Scalar),
    Enum(Type, i128),
    Pointer(u64),
    String,
    Array,
    Object(Type),
}

impl Value {
    pub fn new(target: &Rc<Target>, fetch: impl Fn() -> Result<clr::Value> + 'static) -> Self {
        Self::at(target, move || {
            Ok(Place {
                raw: fetch()?,
                shift: 0,
            })
        })
    }

    pub fn from_handle(target: &Rc<Target>, handle: Handle) -> Self {
        Self::new(target, move || Ok(handle.reference().clone()))
    }

    fn at(target: &Rc<Target>, fetch: impl Fn() -> Result<Place> + 'static) -> Self {
        let place = Rc::new(Refetchable::new(target, None, fetch));
        let variable = place.clone();
        let content = Rc::new(Refetchable::new(target, None, move || {
            content(&variable.target, variable.get()?)
        }));
        Self { place, content }
    }

    pub fn target(&self) -> &Rc<Target> {
        &self.place.target
    }

    /// The runtime's own object for the variable, to set it or to pass it to a call.
    pub fn variable(&self) -> Result<clr::Value> {
        let place = self.place.get()?;
        anyhow::ensure!(
            place.shift == 0,
            "past a span's first element, values can only be read"
        );
        Ok(place.raw)
    }

    /// The same, for a variable that holds a reference to an object, through any `ref`.
    pub fn reference(&self) -> Result<clr::Value> {
        let mut raw = self.variable()?;
        if raw.element_type()? == BY_REFERENCE {
            raw = raw.to::<clr::ReferenceValue>()?.dereference()?;
        }
        Ok(raw.to::<clr::ReferenceValue>().map(|_| raw)?)
    }

    /// The type with which such a variable was declared. The runtime tells it only for a variable
    /// that holds null, so this one does for a moment, while no thread runs.
    pub fn declared_type(&self) -> Result<Type> {
        let held = self.reference()?;
        self.target().forget_values();
        let variable = self.reference()?;
        variable.set_reference(None)?;
        self.target().forget_values();
        let declared = self
            .reference()
            .and_then(|emptied| Ok(emptied.to::<clr::Value2>()?.exact_type()?));
        variable.set_reference(Some(&held))?;
        self.target().forget_values();
        Type::of(self.target(), declared?)
    }

    /// The runtime's own object for what the variable holds.
    pub fn content(&self) -> Result<clr::Value> {
        self.variable().and_then(|_| Ok(self.filled()?.raw))
    }

    fn filled(&self) -> Result<Place> {
        self.content.get()?.context("it is null")
    }

    pub fn is_null(&self) -> Result<bool> {
        Ok(self.content.get()?.is_none())
    }

    /// The type of what it holds, or for null the variable's.
    pub fn ty(&self) -> Result<Type> {
        let place = self.content.get()?.map_or_else(|| self.place.get(), Ok)?;
        Type::of(self.target(), place.raw.to::<clr::Value2>()?.exact_type()?)
    }

    pub fn shape(&self) -> Result<Shape> {
        if self.is_null()? {
            return Ok(Shape::Null);
        }
        let ty = self.ty()?;
        let scalar = |kind| Scalar::from_bytes(kind, &self.bytes()?).context("it has no value");
        Ok(match (ty.primitive, ty.underlying()) {
            (Some(Primitive::String), _) => Shape::String,
            (Some(Primitive::Object | Primitive::TypedReference), _) => Shape::Object(ty),
            (Some(kind), _) => Shape::Scalar(scalar(kind)?),
            (None, Some(kind)) => Shape::Enum(ty, scalar(kind)?.as_integer().unwrap_or(0)),
            _ if ty.is_array() => Shape::Array,
            _ if ty.is_pointer() => {
                Shape::Pointer(self.filled()?.raw.to::<clr::ReferenceValue>()?.target()?)
            }
            _ if ty.generic_name == "System.Decimal" => {
                Shape::Scalar(Scalar::Decimal(Decimal::from_bytes(self.byte_array()?)))
            }
            _ => Shape::Object(ty),
        })
    }

    /// The bytes of a primitive or a struct.
    pub fn bytes(&self) -> Result<Vec<u8>> {
        let place = self.filled()?;
        Ok(match place.shift {
            0 => place.raw.bytes()?,
            shift => self
                .target()
                .process
                .read(place.raw.address()? + shift, place.raw.size()? as usize)?,
        })
    }

    pub fn byte_array<const N: usize>(&self) -> Result<[u8; N]> {
        self.bytes()?
            .try_into()
            .ok()
            .context("it does not have the expected size")
    }

    pub fn integer(&self) -> Result<i128> {
        match self.shape()? {
            Shape::Scalar(Scalar::Integer(_, value)) | Shape::Enum(_, value) => Ok(value),
            Shape::Scalar(Scalar::Bool(value)) => Ok(value.into()),
            Shape::Pointer(address) => Ok(address.into()),
            _ => bail!("it is not a number"),
        }
    }

    /// An object's address. It holds until the process runs.
    pub fn address(&self) -> Result<u64> {
        let place = self.filled()?;
        Ok(place.raw.address()? + place.shift)
    }

    /// For a variable that refers to an object, that object's address.
    pub fn referenced(&self) -> Option<u64> {
        let reference = self.reference().ok()?;
        let is_pointer = matches!(reference.element_type().ok()?, POINTER | FUNCTION_POINTER);
        reference
            .to::<clr::ReferenceValue>()
            .ok()?
            .target()
            .ok()
            .filter(|&object| object != 0 && !is_pointer)
    }

    /// The same object, kept alive and followed wherever it moves.
    pub fn pinned(&self) -> Result<Self> {
        let object = self
            .reference()
            .and_then(|reference| Ok(reference.to::<clr::ReferenceValue>()?.dereference()?));
        Ok(Self::from_handle(
            self.target(),
            Handle::on(&object.or_else(|_| self.content())?)?,
        ))
    }

    /// The object that this refers to, followed as it moves but not kept alive.
    pub fn tracked(&self) -> Result<Self> {
        let object = self
            .reference()?
            .to::<clr::ReferenceValue>()?
            .dereference()?;
        Ok(Self::from_handle(
            self.target(),
            Handle::weakly_on(&object)?,
        ))
    }

    /// The length of a string or an array.
    pub fn len(&self) -> Result<usize> {
        let raw = self.filled()?.raw;
        Ok(raw
            .to::<clr::StringValue>()
            .map_or_else(|_| raw.to::<clr::ArrayValue>()?.count(), |text| text.len())?
            as usize)
    }

    /// An array's length in each dimension.
    pub fn lengths(&self) -> Result<Vec<u32>> {
        Ok(self.filled()?.raw.to::<clr::ArrayValue>()?.lengths()?)
    }

    /// At most `limit` UTF-16 units of a string, from `start`.
    pub fn units(&self, start: usize, limit: usize) -> Result<Vec<u16>> {
        let count = self.len()?.saturating_sub(start).min(limit);
        read_units(
            self.target(),
            self.address()? + FIRST_CHARACTER + 2 * start as u64,
            count,
        )
    }

    /// The start of a string, or `None` for null.
    pub fn text(&self, limit: usize) -> Result<Option<String>> {
        (!self.is_null()?)
            .then(|| Ok(String::from_utf16_lossy(&self.units(0, limit)?)))
            .transpose()
    }

    /// An array's element, counted across all of its dimensions.
    pub fn element(&self, position: usize) -> Self {
        let array = self.clone();
        Self::new(self.target(), move || {
            Ok(array
                .filled()?
                .raw
                .to::<clr::ArrayValue>()?
                .at(u32::try_from(position)?)?)
        })
    }

    /// What lies `count` elements past the one that this `ref` points to.
    pub fn past_reference(&self, count: usize) -> Self {
        let reference = self.clone();
        Self::at(self.target(), move || {
            let first = reference
                .variable()?
                .to::<clr::ReferenceValue>()?
                .dereference()?;
            Ok(Place {
                shift: u64::from(first.size()?) * count as u64,
                raw: first,
            })
        })
    }

    /// The instance fields, the most derived type's first.
    pub fn fields(&self) -> Result<Vec<(Field, Self)>> {
        let mut fields = Vec::new();
        for owner in self.ty()?.lineage() {
            let own = owner.fields().iter().filter(|field| !field.is_static);
            fields.extend(own.map(|field| (field.clone(), self.declared(&owner, field))));
        }
        Ok(fields)
    }

    /// An instance field, by its metadata name or by the name that was written.
    pub fn field(&self, name: &str) -> Result<Self> {
        let ty = self.ty()?;
        let is_it = |field: &&Field| {
            !field.is_static && (field.name == name || field.written_name() == Some(name))
        };
        let found = ty.lineage().find_map(|owner| {
            owner
                .fields()
                .iter()
                .find(is_it)
                .map(|field| self.declared(&owner, field))
        });
        found.with_context(|| format!("{} has no field {name}", ty.short_name()))
    }

    /// The instance field that the type `owner` declares under this metadata name. `owner` is a reflection
    /// name without type arguments, such as ``System.Collections.Generic.List`1``.
    pub fn field_of(&self, owner: &str, name: &str) -> Result<Self> {
        self.find_field(name, |ty| ty.generic_name == owner)
    }

    /// An instance field that the value's exact type declares. This is for structs, sealed classes and the
    /// compiler's own types, which no other type can derive from.
    pub fn own_field(&self, name: &str) -> Result<Self> {
        let exact = self.ty()?;
        self.find_field(name, |ty| *ty == exact)
    }

    /// An instance field that a type of the core library declares. This is for the runtime's internal
    /// types whose names change between releases. A field of a user's subclass is never taken for it.
    pub fn core_library_field(&self, name: &str) -> Result<Self> {
        let core = self.target().modules.core_library()?;
        self.find_field(name, |ty| {
            let definition = ty.definition.as_ref();
            definition.is_some_and(|definition| Rc::ptr_eq(&definition.module, &core))
        })
    }

    fn find_field(&self, name: &str, is_owner: impl Fn(&Type) -> bool) -> Result<Self> {
        let ty = self.ty()?;
        for owner in ty.lineage().filter(is_owner) {
            let mut fields = owner.fields().iter();
            if let Some(field) = fields.find(|field| !field.is_static && field.name == name) {
                return Ok(self.declared(&owner, field));
            }
        }
        bail!("{} has no field {name}", ty.short_name())
    }

    /// The value as a number that counts something.
    pub fn as_count(&self) -> Result<usize> {
        usize::try_from(self.integer()?).context("a count is negative")
    }

    /// Follows fields whose names are joined by dots.
    pub fn path(&self, names: &str) -> Result<Self> {
        names
            .split('.')
            .try_fold(self.clone(), |value, name| value.field(name))
    }

    /// A field that counts something.
    pub fn count(&self, path: &str) -> Result<usize> {
        usize::try_from(self.path(path)?.integer()?).context("a count is negative")
    }

    fn declared(&self, owner: &Type, field: &Field) -> Self {
        let (object, owner, token) = (self.clone(), owner.clone(), field.id.token().value());
        Self::at(self.target(), move || {
            let (place, class) = (object.filled()?, owner.raw.class()?);
            Ok(Place {
                raw: place
                    .raw
                    .to::<clr::ObjectValue>()?
                    .field(Some(&class), token)?,
                shift: place.shift,
            })
        })
    }
}

pub(super) fn read_units(target: &Target, address: u64, count: usize) -> Result<Vec<u16>> {
    Ok(target
        .process
        .read(address, 2 * count)?
        .as_chunks()
        .0
        .iter()
        .map(|&unit| u16::from_le_bytes(unit))
        .collect())
}

fn content(target: &Target, mut place: Place) -> Result<Option<Place>> {
    while let Ok(reference) = place.raw.to::<clr::ReferenceValue>() {
        let kind = place.raw.element_type()?;
        let raw = if matches!(kind, POINTER | FUNCTION_POINTER) {
            break;
        } else if place.shift != 0 && kind != BY_REFERENCE {
            let Some(handle) = target
                .process
                .object_referenced_at(place.raw.address()? + place.shift)?
            else {
                return Ok(None);
            };
            handle
                .reference()
                .to::<clr::ReferenceValue>()?
                .dereference()?
        } else if reference.target()? == 0 {
            return Ok(None);
        } else {
            reference.dereference()?
        };
        place = Place { raw, shift: 0 };
    }
    if let Ok(boxed) = place.raw.to::<clr::BoxValue>() {
        place.raw = boxed.content()?;
    }
    Ok(Some(place))
}
