//! The target's types, and how they relate to each other.

use std::rc::Rc;

use anyhow::{Context, Result};

use super::definition::{Definition, TypeFacts};
use super::scalar::ScalarType;
use super::target::Target;
use crate::metadata::ecma::{ElementType, Primitive};
use crate::runtime::clr::{self, Cast};

/// A type of the target, with its type arguments. It dereferences to its `TypeFacts`.
#[derive(Clone)]
pub struct Type {
    pub target: Rc<Target>,
    facts: Rc<TypeFacts>,
}

impl std::ops::Deref for Type {
    type Target = TypeFacts;
    fn deref(&self) -> &TypeFacts {
        &self.facts
    }
}

impl PartialEq for Type {
    fn eq(&self, other: &Self) -> bool {
        if Rc::ptr_eq(&self.facts, &other.facts) {
            return true;
        }
        // The runtime has two objects for a primitive type: the built-in one, and its struct.
        if self.primitive.is_some() && self.primitive == other.primitive {
            return true;
        }
        self.generic_name == other.generic_name
            && self.name() == other.name()
            && self.has_same_module_as(other)
    }
}

impl Definition {
    /// The type that this definition gives with these type arguments.
    pub fn instantiate(&self, target: &Rc<Target>, arguments: &[Type]) -> Result<Type> {
        let identities = arguments.iter().map(|each| each.raw.identity()).collect();
        let key = (self.module.raw.identity(), self.id, identities);
        if let Some(facts) = target.instances.borrow().get(&key).cloned() {
            let target = target.clone();
            return Ok(Type { target, facts });
        }
        let arguments: Vec<_> = arguments.iter().map(|each| each.raw.clone()).collect();
        let raw = self
            .class()?
            .instantiate(self.is_value_type()?, &arguments)?;
        let ty = Type::of(target, raw)?;
        target.instances.borrow_mut().insert(key, ty.facts.clone());
        Ok(ty)
    }
}

impl Type {
    pub fn of(target: &Rc<Target>, raw: clr::Type) -> Result<Self> {
        Ok(Self {
            target: target.clone(),
            facts: target.type_facts(raw)?,
        })
    }

    /// A type of the core library that is not generic.
    pub fn core(target: &Rc<Target>, name: &str) -> Result<Self> {
        Self::core_generic(target, name, &[])
    }

    /// A generic type of the core library, such as ``System.Nullable`1``, with these arguments.
    pub fn core_generic(target: &Rc<Target>, name: &str, arguments: &[Self]) -> Result<Self> {
        Definition::in_core_library(&target.modules, name)?.instantiate(target, arguments)
    }

    pub fn of_primitive(target: &Rc<Target>, kind: Primitive) -> Result<Self> {
        Self::core(target, &format!("System.{}", kind.name()))
    }

    pub fn of_scalar(target: &Rc<Target>, scalar: ScalarType) -> Result<Self> {
        match scalar {
            ScalarType::Primitive(kind) => Self::of_primitive(target, kind),
            ScalarType::Decimal => Self::core(target, "System.Decimal"),
        }
    }

    /// The type of an array whose elements have this type.
    pub fn array(&self, rank: u32) -> Result<Self> {
        let thread = self.target.thread.borrow().clone();
        let domain = thread.context("no thread has stopped")?.domain()?;
        let kind = if rank == 1 {
            ElementType::SZARRAY
        } else {
            ElementType::ARRAY
        };
        let raw = domain
            .to::<clr::AppDomain2>()?
            .array_type(kind.0, rank, Some(&self.raw))?;
        Self::of(&self.target, raw)
    }

    /// The type that an array holds, or that a pointer points to.
    pub fn element(&self) -> Result<Self> {
        Self::of(&self.target, self.raw.first_argument()?)
    }

    /// The type arguments of a generic type.
    pub fn arguments(&self) -> Vec<Self> {
        if self.definition.is_none() {
            return Vec::new();
        }
        let read = || {
            let raw = self.raw.arguments().unwrap_or_default().into_iter();
            raw.filter_map(|each| self.target.type_facts(each).ok())
                .collect()
        };
        let with_target = |facts: &Rc<TypeFacts>| Self {
            target: self.target.clone(),
            facts: facts.clone(),
        };
        self.facts
            .arguments
            .get_or_init(read)
            .iter()
            .map(with_target)
            .collect()
    }

    /// The `T` of a `Nullable<T>`. Gives `None` for any other type.
    pub fn nullable_argument(&self) -> Option<Self> {
        if self.generic_name == "System.Nullable`1" {
            self.arguments().pop()
        } else {
            None
        }
    }

    /// The `T` of a `Nullable<T>`, and any other type as it is.
    pub fn without_nullable(&self) -> Self {
        self.nullable_argument().unwrap_or_else(|| self.clone())
    }

    /// Which number, `char` or `bool` type this is, if it is one.
    pub fn scalar_type(&self) -> Option<ScalarType> {
        match self.primitive {
            Some(
                Primitive::String | Primitive::Object | Primitive::Void | Primitive::TypedReference,
            ) => None,
            Some(kind) => Some(ScalarType::Primitive(kind)),
            None if self.generic_name == "System.Decimal" => Some(ScalarType::Decimal),
            None => None,
        }
    }

    /// This type, its base, and so on up to `object`.
    pub fn lineage(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.clone()), Self::base)
    }

    /// The type of this reflection name among this type and its bases.
    pub fn ancestor(&self, generic_name: &str) -> Option<Self> {
        self.lineage()
            .find(|each| each.generic_name == generic_name)
    }

    /// Whether this type or one of its bases has this reflection name.
    pub fn derives_from(&self, generic_name: &str) -> bool {
        self.ancestor(generic_name).is_some()
    }

    fn base(&self) -> Option<Self> {
        if let Some(facts) = self.facts.base.get() {
            return Some(Self {
                target: self.target.clone(),
                facts: facts.clone(),
            });
        }
        let base = match self.primitive {
            Some(Primitive::Object) => return None,
            Some(Primitive::String) => Self::core(&self.target, "System.Object"),
            Some(_) => Self::core(&self.target, "System.ValueType"),
            None if self.is_array() => Self::core(&self.target, "System.Array"),
            None => Self::of(&self.target, self.raw.base().ok()?),
        };
        let base = base.ok()?;
        self.facts.base.get_or_init(|| base.facts.clone());
        Some(base)
    }

    fn has_same_module_as(&self, other: &Self) -> bool {
        match &other.definition {
            Some(definition) => self.is_defined_in(&definition.module),
            None => self.definition.is_none(),
        }
    }
}
