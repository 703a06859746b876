//! One variable, field or element of the target.

use std::rc::Rc;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::declared_type::DeclaredType;
use super::definition::Field;
use super::location::{Location, string_len};
use super::scalar::{Decimal, Scalar, ScalarType};
use super::target::{Refetchable, Target};
use super::types::Type;
use crate::metadata::ecma::{ElementType, Id, Primitive, rows};
use crate::runtime::clr::{self, Cast, Handle};

/// The offset of a string's first character from the start of the object.
const FIRST_CHARACTER: u64 = 12;
/// The offset of the first element of an array with one dimension.
const FIRST_ELEMENT: u64 = 16;
/// The size of a UTF-16 code unit, in bytes.
const UNIT_SIZE: usize = 2;

fn dereference(reference: &clr::Value) -> Result<clr::Value> {
    Ok(reference.to::<clr::ReferenceValue>()?.dereference()?)
}

/// The runtime takes an object that a dump leaves out for one that is not valid, so in a dump both are possible.
fn explain_absence(target: &Target, cause: anyhow::Error) -> anyhow::Error {
    let is_unreadable = cause
        .downcast_ref()
        .is_some_and(clr::Error::is_unreadable_object);
    if target.is_dump.get() && is_unreadable {
        return anyhow!("not in the dump, or not a valid object");
    }
    cause
}

/// A variable, field or element. Nothing is read until it is asked for, and it stays usable after the process has run.
#[derive(Clone)]
pub struct Value {
    variable: Rc<Refetchable<Location>>,
    /// What the variable holds, past references and boxes. `None` stands for null.
    content: Rc<Refetchable<Option<Location>>>,
    declared_type: DeclaredType,
}

/// What kind of thing a value holds, with the content of those that are small.
pub enum Shape {
    Null,
    Scalar(Scalar),
    Enum(Type, i128),
    Pointer(u64),
    String,
    Array,
    /// An instance of any other class or struct.
    Object(Type),
}

impl Value {
    /// `fetch` is called again whenever the process has run.
    pub fn new(target: &Rc<Target>, fetch: impl Fn() -> Result<clr::Value> + 'static) -> Self {
        Self::at(target, move || fetch().map(Location::of))
    }

    pub fn from_handle(target: &Rc<Target>, handle: Handle) -> Self {
        Self::new(target, move || Ok(handle.reference().clone()))
    }

    /// A primitive that is stored nowhere in the target.
    pub(super) fn computed(target: &Rc<Target>, scalar: Scalar) -> Self {
        let types = target.clone();
        Self::at(target, move || {
            Ok(Location::Computed {
                ty: Type::of_scalar(&types, scalar.ty())?,
                bytes: scalar.to_bytes().into(),
            })
        })
    }

    pub(super) fn at(target: &Rc<Target>, fetch: impl Fn() -> Result<Location> + 'static) -> Self {
        let variable = Rc::new(Refetchable::new(target, None, fetch));
        let holder = variable.clone();
        let fetch_content = move || {
            let content = holder.get()?.content(&holder.target);
            content.map_err(|cause| explain_absence(&holder.target, cause))
        };
        Self {
            variable,
            content: Rc::new(Refetchable::new(target, None, fetch_content)),
            declared_type: DeclaredType::UNKNOWN,
        }
    }

    /// The same value, as a variable or an expression of this type has it.
    pub fn declared_as(self, declared_type: DeclaredType) -> Self {
        Self {
            declared_type,
            ..self
        }
    }

    pub fn declared_type(&self) -> &DeclaredType {
        &self.declared_type
    }

    pub fn target(&self) -> &Rc<Target> {
        &self.variable.target
    }

    /// The runtime's own object for the variable, to set it or to pass it to a call.
    pub fn variable(&self) -> Result<clr::Value> {
        let location = self.variable.get()?;
        let (raw, shift) = location.in_runtime()?;
        ensure!(
            shift == 0,
            "past the first element of a span or an inline array, values can only be read"
        );
        Ok(raw.clone())
    }

    /// The runtime's own object for a variable that holds a reference, past any `ref`.
    /// Fails for a variable of a value type.
    pub fn reference(&self) -> Result<clr::Value> {
        let mut raw = self.variable()?;
        if ElementType(raw.element_type()?) == ElementType::BYREF {
            raw = dereference(&raw)?;
        }
        raw.to::<clr::ReferenceValue>()?;
        Ok(raw)
    }

    /// The runtime's own object for what the variable holds.
    pub fn content(&self) -> Result<clr::Value> {
        // The runtime has no object for a shifted view, and this fails for one.
        self.variable()?;
        self.raw_content()
    }

    pub(super) fn raw_content(&self) -> Result<clr::Value> {
        Ok(self.non_null()?.in_runtime()?.0.clone())
    }

    fn non_null(&self) -> Result<Location> {
        self.content.get()?.context("it is null")
    }

    pub fn is_null(&self) -> Result<bool> {
        Ok(self.content.get()?.is_none())
    }

    /// The run-time type of what the variable holds. For null, it is the variable's own type.
    pub fn ty(&self) -> Result<Type> {
        let location = match self.content.get()? {
            Some(content) => content,
            None => self.variable.get()?,
        };
        location.ty(self.target())
    }

    pub fn shape(&self) -> Result<Shape> {
        if self.is_null()? {
            return Ok(Shape::Null);
        }
        let ty = self.ty()?;
        match ty.primitive {
            Some(Primitive::String) => return Ok(Shape::String),
            Some(Primitive::Object | Primitive::TypedReference) => return Ok(Shape::Object(ty)),
            Some(kind) => return Ok(Shape::Scalar(self.scalar(kind)?)),
            None => {}
        }
        Ok(if let Some(kind) = ty.underlying() {
            Shape::Enum(ty, self.scalar(kind)?.as_integer().unwrap_or(0))
        } else if ty.is_array() {
            Shape::Array
        } else if ty.is_pointer() {
            Shape::Pointer(self.non_null()?.pointee(self.target())?)
        } else if ty.scalar_type() == Some(ScalarType::Decimal) {
            Shape::Scalar(Scalar::Decimal(Decimal::from_bytes(self.byte_array()?)))
        } else {
            Shape::Object(ty)
        })
    }

    fn scalar(&self, kind: Primitive) -> Result<Scalar> {
        Scalar::from_bytes(kind, &self.bytes()?).context("it has no value")
    }

    /// The bytes of a primitive or a struct.
    pub fn bytes(&self) -> Result<Vec<u8>> {
        self.non_null()?.bytes(self.target())
    }

    pub fn byte_array<const N: usize>(&self) -> Result<[u8; N]> {
        let array = self.bytes()?.try_into().ok();
        array.context("it does not have the expected size")
    }

    /// The value of an integer, an enum, a `bool` or a pointer.
    pub fn integer(&self) -> Result<i128> {
        match self.shape()? {
            Shape::Scalar(Scalar::Integer(_, value)) | Shape::Enum(_, value) => Ok(value),
            Shape::Scalar(Scalar::Bool(value)) => Ok(value.into()),
            Shape::Pointer(address) => Ok(address.into()),
            _ => bail!("it is not a number"),
        }
    }

    /// The value of an integer that counts something, and so cannot be negative.
    pub fn as_count(&self) -> Result<usize> {
        usize::try_from(self.integer()?).context("a count is negative")
    }

    /// The address of what the variable holds. It is valid until the process runs.
    pub fn address(&self) -> Result<u64> {
        self.non_null()?.address()
    }

    /// The address of the variable itself.
    pub(super) fn variable_address(&self) -> Result<u64> {
        self.variable.get()?.address()
    }

    /// The address of the object that the variable refers to. Gives `None` for null, a pointer or a struct.
    pub fn referenced(&self) -> Option<u64> {
        if self.variable.get().ok()?.is_reference_in_memory() {
            let slot = self.variable_address().ok()?;
            let address = self.target().process.read_pointer(slot).ok()?;
            return (address != 0).then_some(address);
        }
        let reference = self.reference().ok()?;
        if ElementType(reference.element_type().ok()?).is_pointer() {
            return None;
        }
        let address = reference.to::<clr::ReferenceValue>().ok()?.target().ok()?;
        (address != 0).then_some(address)
    }

    /// The same object, kept alive and followed wherever it moves.
    pub fn pinned(&self) -> Result<Self> {
        let object = self.referent().or_else(|_| self.content())?;
        Ok(Self::from_handle(self.target(), Handle::on(&object)?))
    }

    /// The object that the variable refers to, followed as it moves but not kept alive.
    pub fn tracked(&self) -> Result<Self> {
        let handle = Handle::weakly_on(&self.referent()?)?;
        Ok(Self::from_handle(self.target(), handle))
    }

    /// The object on the heap that the variable refers to. A box is not opened.
    fn referent(&self) -> Result<clr::Value> {
        dereference(&self.reference()?)
    }

    /// The length of a string or an array.
    pub fn len(&self) -> Result<usize> {
        if let Location::Memory { ty, address } = self.non_null()?
            && ty.primitive == Some(Primitive::String)
        {
            return string_len(self.target(), address);
        }
        let raw = self.raw_content()?;
        let len = match raw.to::<clr::StringValue>() {
            Ok(text) => text.len()?,
            Err(_) => raw.to::<clr::ArrayValue>()?.count()?,
        };
        Ok(len as usize)
    }

    /// An array's length in each dimension.
    pub fn lengths(&self) -> Result<Vec<u32>> {
        Ok(self.raw_content()?.to::<clr::ArrayValue>()?.lengths()?)
    }

    /// An array's first index in each dimension.
    pub fn lower_bounds(&self) -> Result<Vec<i32>> {
        if self.ty()?.element_type == ElementType::SZARRAY {
            return Ok(vec![0]);
        }
        // Such an array has its lengths and then its lower bounds before its elements.
        let size = self.lengths()?.len() * size_of::<i32>();
        let bytes = self
            .target()
            .process
            .read(self.address()? + FIRST_ELEMENT + size as u64, size)?;
        Ok(bytes
            .as_chunks()
            .0
            .iter()
            .map(|&bound| i32::from_le_bytes(bound))
            .collect())
    }

    /// At most `limit` UTF-16 units of a string or an array of `char`, from `start`.
    pub fn units(&self, start: usize, limit: usize) -> Result<Vec<u16>> {
        let count = self.len()?.saturating_sub(start).min(limit);
        let first = if self.ty()?.is_array() {
            FIRST_ELEMENT
        } else {
            FIRST_CHARACTER
        };
        let address = self.address()? + first + (UNIT_SIZE * start) as u64;
        read_units(self.target(), address, count)
    }

    /// Some of the bytes that the elements of an array of primitives take, in one read.
    pub(super) fn array_bytes(&self, offset: usize, len: usize) -> Result<Vec<u8>> {
        if len == 0 {
            return Ok(Vec::new());
        }
        let start = FIRST_ELEMENT + offset as u64;
        ensure!(
            start + len as u64 <= self.content_size()? as u64,
            "it lies outside its array"
        );
        Ok(self.target().process.read(self.address()? + start, len)?)
    }

    /// The first `limit` UTF-16 units of a string, as text. Gives `None` for null.
    pub fn text(&self, limit: usize) -> Result<Option<String>> {
        if self.is_null()? {
            return Ok(None);
        }
        Ok(Some(String::from_utf16_lossy(&self.units(0, limit)?)))
    }

    /// An array's element, counted across all of its dimensions.
    pub fn element(&self, position: usize) -> Self {
        let array = self.clone();
        let element = Self::new(self.target(), move || {
            let elements = array.raw_content()?.to::<clr::ArrayValue>()?;
            Ok(elements.at(u32::try_from(position)?)?)
        });
        let array = self.clone();
        element.declared_as(DeclaredType::found_by(move || array.ty()?.element()))
    }

    /// The element that lies `count` elements past the one that this `ref` points to.
    pub fn past_reference(&self, count: usize) -> Self {
        let reference = self.clone();
        let element = Self::at(self.target(), move || {
            Location::of(dereference(&reference.variable()?)?).advanced(count)
        });
        element.declared_as(self.declared_type.clone())
    }

    /// The value of the same type that lies `count` such values past this variable, as in an inline array.
    pub(super) fn advanced(&self, count: usize) -> Self {
        let first = self.clone();
        let element = Self::at(self.target(), move || first.variable.get()?.advanced(count));
        element.declared_as(self.declared_type.clone())
    }

    /// The number of bytes that the variable itself takes.
    pub(super) fn size(&self) -> Result<usize> {
        Ok(self.variable.get()?.in_runtime()?.0.size()? as usize)
    }

    /// The number of bytes of the struct or the object that the variable holds.
    pub(super) fn content_size(&self) -> Result<usize> {
        Ok(self.raw_content()?.size()? as usize)
    }

    /// This object's value of an instance field. `owner` is the type in its lineage that declares the field.
    pub fn instance_field(&self, owner: &Type, field: &Field) -> Self {
        let object = self.clone();
        let declaring_type = owner.clone();
        let id = field.id;
        let value = Self::at(self.target(), move || {
            locate_field(&object.non_null()?, &declaring_type, id)
        });
        value.declared_as(DeclaredType::of_field(owner, field))
    }
}

/// The location of an instance field that `class` declares, in the object or the struct at `holder`.
fn locate_field(holder: &Location, class: &Type, field: Id<rows::Field>) -> Result<Location> {
    match holder {
        Location::Unallocated { owner, .. } => {
            let ty = class.type_of_field(field)?;
            let owner = owner.clone();
            return Ok(Location::Unallocated { ty, owner });
        }
        Location::Memory { address, .. } => return class.field_at(*address, field),
        Location::Computed { bytes, .. } => return class.field_in_bytes(bytes, field),
        Location::Runtime { .. } => {}
    }
    let (raw, shift) = holder.in_runtime()?;
    let fields = raw.to::<clr::ObjectValue>()?;
    match fields.field(Some(&class.raw.class()?), field.token().value()) {
        Ok(raw) => Ok(Location::Runtime { raw, shift }),
        Err(cause @ clr::Error::CLASS_NOT_LOADED) => {
            class.field_at(holder.address()?, field).context(cause)
        }
        Err(cause) => Err(cause.into()),
    }
}

/// Reads `count` UTF-16 units from the target's memory.
pub(super) fn read_units(target: &Target, address: u64, count: usize) -> Result<Vec<u16>> {
    let bytes = target.process.read(address, UNIT_SIZE * count)?;
    let (units, _) = bytes.as_chunks();
    Ok(units.iter().map(|&unit| u16::from_le_bytes(unit)).collect())
}
