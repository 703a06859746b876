//! A type as the compiler sees it.

use std::rc::Rc;

use anyhow::Result;

use crate::metadata::ecma::Primitive;
use crate::metadata::ecma::flags::type_def::{INTERFACE, SEALED};
use crate::runtime::inspect::frame::Frame;
use crate::runtime::values::{Definition, Field, ScalarType, Target, Type};

const NULLABLE: &str = "System.Nullable`1";
const COMPILER_SERVICES: &str = "System.Runtime.CompilerServices";

/// The type of an expression. It is one of the target's types, with what the runtime does not know of it.
///
/// A `T` of the frame is not the type that it stands for: its members and conversions are those of its constraints.
#[derive(Clone)]
pub struct StaticType {
    /// The type that the runtime has for it in this frame.
    pub erased: Type,
    pub(super) notes: Notes,
}

/// What the compiler knows of a type and the runtime does not.
#[derive(Clone, Default)]
pub(super) struct Notes {
    pub parameter: Option<Rc<TypeParameter>>,
    pub is_dynamic: bool,
    /// The names of a tuple's elements.
    pub element_names: Vec<Option<String>>,
    /// The notes of the type arguments, or of an array's element type. Those that are missing say nothing.
    pub arguments: Vec<Notes>,
}

/// A generic parameter of the frame's method, or of a type around it.
pub(super) struct TypeParameter {
    pub name: String,
    pub frame: Frame,
}

impl Notes {
    fn argument(&self, position: usize) -> Self {
        self.arguments.get(position).cloned().unwrap_or_default()
    }

    fn has_parameter(&self) -> bool {
        self.parameter.is_some() || self.arguments.iter().any(Self::has_parameter)
    }

    /// Whether the two have the same type parameters in the same places. Names and `dynamic` make no new type.
    fn has_same_parameters(&self, other: &Self) -> bool {
        let name_of = |notes: &Self| notes.parameter.as_ref().map(|each| each.name.clone());
        let count = self.arguments.len().max(other.arguments.len());
        name_of(self) == name_of(other)
            && (0..count).all(|at| self.argument(at).has_same_parameters(&other.argument(at)))
    }

    fn of_arguments(arguments: &[StaticType]) -> Self {
        Self {
            arguments: arguments.iter().map(|each| each.notes.clone()).collect(),
            ..Self::default()
        }
    }
}

impl PartialEq for StaticType {
    fn eq(&self, other: &Self) -> bool {
        self.erased == other.erased && self.notes.has_same_parameters(&other.notes)
    }
}

impl From<Type> for StaticType {
    fn from(erased: Type) -> Self {
        let notes = Notes::default();
        Self { erased, notes }
    }
}

/// Making types.
impl StaticType {
    pub fn primitive(target: &Rc<Target>, kind: Primitive) -> Result<Self> {
        Type::of_primitive(target, kind).map(Self::from)
    }

    pub fn scalar(target: &Rc<Target>, scalar: ScalarType) -> Result<Self> {
        Type::of_scalar(target, scalar).map(Self::from)
    }

    /// A type of the core library, such as ``System.Nullable`1``, with these type arguments.
    pub fn core(target: &Rc<Target>, name: &str, arguments: &[Self]) -> Result<Self> {
        let definition = Definition::in_core_library(&target.modules, name)?;
        Self::instance(target, &definition, arguments)
    }

    pub fn instance(
        target: &Rc<Target>,
        definition: &Definition,
        arguments: &[Self],
    ) -> Result<Self> {
        Ok(Self {
            erased: definition.instantiate(target, &Self::erase(arguments))?,
            notes: Notes::of_arguments(arguments),
        })
    }

    pub fn erase(types: &[Self]) -> Vec<Type> {
        types.iter().map(|each| each.erased.clone()).collect()
    }

    /// The type of an array whose elements have this type.
    pub fn array(&self, rank: u32) -> Result<Self> {
        Ok(Self {
            erased: self.erased.array(rank)?,
            notes: Notes::of_arguments(std::slice::from_ref(self)),
        })
    }

    /// `T?` for a struct that cannot be null, and any other type as it is.
    pub fn lifted(&self) -> Result<Self> {
        if !self.erased.is_value_type() || self.erased.generic_name == NULLABLE || self.is_void() {
            return Ok(self.clone());
        }
        Self::core(self.target(), NULLABLE, std::slice::from_ref(self))
    }
}

/// Taking types apart.
impl StaticType {
    pub fn target(&self) -> &Rc<Target> {
        &self.erased.target
    }

    /// The runtime's type, unless this is a type parameter.
    pub fn concrete(&self) -> Option<&Type> {
        self.notes.parameter.is_none().then_some(&self.erased)
    }

    /// The name for a message.
    pub fn name(&self) -> String {
        match &self.notes.parameter {
            Some(parameter) => parameter.name.clone(),
            None => self.erased.name(),
        }
    }

    pub fn arguments(&self) -> Vec<Self> {
        let erased = self.concrete().map(Type::arguments).unwrap_or_default();
        let with_notes = |(position, erased)| Self {
            erased,
            notes: self.notes.argument(position),
        };
        erased.into_iter().enumerate().map(with_notes).collect()
    }

    /// The element type of an array. Gives `None` for any other type.
    pub fn element(&self) -> Option<Self> {
        let array = self.concrete().filter(|ty| ty.is_array())?;
        Some(Self {
            erased: array.element().ok()?,
            notes: self.notes.argument(0),
        })
    }

    /// The number of an array's dimensions. Gives `None` for any other type.
    pub fn rank(&self) -> Option<u32> {
        self.concrete().filter(|ty| ty.is_array())?.raw.rank().ok()
    }

    /// The `T` of a `Nullable<T>`. Gives `None` for any other type.
    pub fn nullable_argument(&self) -> Option<Self> {
        self.is(NULLABLE).then(|| self.arguments().pop())?
    }

    /// The `T` of a `Nullable<T>`, and any other type as it is.
    pub fn without_nullable(&self) -> Self {
        self.nullable_argument().unwrap_or_else(|| self.clone())
    }

    /// The position of the tuple element that has this name.
    pub fn position_of_element(&self, name: &str) -> Option<usize> {
        let mut names = self.notes.element_names.iter();
        names.position(|own| own.as_deref() == Some(name))
    }

    pub fn scalar_type(&self) -> Option<ScalarType> {
        self.concrete()?.scalar_type()
    }

    /// An enum's underlying type. Gives `None` for any other type.
    pub fn underlying(&self) -> Option<Primitive> {
        self.concrete()?.underlying()
    }
}

/// What kind of type it is. A type parameter is of none of these kinds.
impl StaticType {
    /// Whether the type has this reflection name, without its type arguments.
    pub fn is(&self, generic_name: &str) -> bool {
        self.concrete()
            .is_some_and(|ty| ty.generic_name == generic_name)
    }

    pub fn is_string(&self) -> bool {
        self.is("System.String")
    }

    pub fn is_object(&self) -> bool {
        self.is("System.Object")
    }

    pub fn is_void(&self) -> bool {
        self.is("System.Void")
    }

    pub fn is_nullable(&self) -> bool {
        self.is(NULLABLE)
    }

    pub fn is_span(&self) -> bool {
        self.is("System.Span`1") || self.is("System.ReadOnlySpan`1")
    }

    pub fn is_tuple(&self) -> bool {
        self.concrete()
            .is_some_and(|ty| ty.generic_name.starts_with("System.ValueTuple`"))
    }

    pub fn is_delegate(&self) -> bool {
        self.concrete()
            .is_some_and(|ty| ty.derives_from("System.Delegate"))
    }

    pub fn is_dynamic(&self) -> bool {
        self.notes.is_dynamic
    }

    pub fn is_interface(&self) -> bool {
        self.has_flag(INTERFACE)
    }

    pub fn is_sealed(&self) -> bool {
        self.has_flag(SEALED)
    }

    /// Whether it is a `ref struct`, which cannot be boxed.
    pub fn is_ref_struct(&self) -> bool {
        self.has_compiler_attribute("IsByRefLikeAttribute")
    }

    pub fn is_interpolation_handler(&self) -> bool {
        self.has_compiler_attribute("InterpolatedStringHandlerAttribute")
    }

    /// Whether it is a struct that holds no reference, at any depth.
    pub fn is_unmanaged(&self) -> bool {
        let ty = &self.erased;
        let holds_none = |field: &Field| {
            ty.type_of_field(field.id)
                .map_or(true, |own| Self::from(own).is_unmanaged())
        };
        ty.is_value_type() && (ty.primitive.is_some() || ty.instance_fields().all(holds_none))
    }

    /// Whether it is a struct that a method of its own may change.
    pub fn is_mutable_struct(&self) -> bool {
        self.concrete().is_some_and(|ty| ty.is_value_type())
            && self.scalar_type().is_none()
            && self.underlying().is_none()
            && !self.has_compiler_attribute("IsReadOnlyAttribute")
    }

    /// Whether it is a type parameter, or is made of one.
    pub fn has_type_parameter(&self) -> bool {
        self.notes.has_parameter()
    }

    fn definition(&self) -> Option<&Definition> {
        self.concrete()?.definition.as_ref()
    }

    fn has_flag(&self, flag: u32) -> bool {
        let row = self.definition().map(|own| own.assembly.tables.get(own.id));
        matches!(row, Some(Ok(row)) if row.flags & flag != 0)
    }

    fn has_compiler_attribute(&self, name: &str) -> bool {
        let find = |own: &Definition| {
            own.assembly
                .find_attribute(own.id.token(), COMPILER_SERVICES, name)
        };
        matches!(self.definition().map(find), Some(Ok(Some(_))))
    }
}
