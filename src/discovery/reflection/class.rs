//! A type's definition, with its type arguments.

use std::rc::Rc;

use super::{Attributes, Generics, Module, Ty, World, is_platform};
use crate::metadata::ecma::Id;
use crate::metadata::ecma::flags::type_def::{
    ABSTRACT, BEFORE_FIELD_INIT, EXPLICIT_LAYOUT, INTERFACE, NESTED_PUBLIC, PUBLIC, SEALED,
    VISIBILITY_MASK,
};
use crate::metadata::ecma::rows::{GenericParam, InterfaceImpl, TypeDef};
use crate::metadata::symbols::follow_forwards;

/// The longest lineage that is followed. The bases in a damaged file can form a cycle.
const MAX_BASES: usize = 64;

/// A class, struct, interface or enum whose definition is at hand.
#[derive(Clone)]
pub struct Class {
    pub module: Rc<Module>,
    pub id: Id<TypeDef>,
    /// The type with its type arguments, if they are known.
    pub ty: Ty,
}

impl World {
    /// The definition of a type, if its assembly is at hand.
    pub fn class(&self, ty: &Ty) -> Option<Class> {
        let home = self.module(ty.home())?;
        let (module, id) = match ty.row_in(&home.name) {
            Some(id) => (home, id),
            None => follow_forwards(home, ty.name())?,
        };
        Some(Class {
            module,
            id,
            ty: ty.clone(),
        })
    }

    /// The definition of a type that is neither the framework's nor the SDK's. Their assemblies are never opened.
    pub fn own_class(&self, ty: &Ty) -> Option<Class> {
        if is_platform(ty.home()) {
            return None;
        }
        self.class(ty)
    }
}

impl Module {
    pub fn classes(self: &Rc<Self>) -> impl Iterator<Item = Class> {
        self.assembly
            .tables
            .ids::<TypeDef>()
            .map(|id| self.class(id))
    }

    /// The class of a TypeDef. A generic class gets no type arguments.
    pub fn class(self: &Rc<Self>, id: Id<TypeDef>) -> Class {
        Class {
            module: self.clone(),
            id,
            ty: self.token_type(id.token(), Generics::default()),
        }
    }
}

impl Class {
    /// What the class's generic parameters stand for.
    pub(super) fn generics(&self) -> Generics<'_> {
        Generics {
            class: self.ty.arguments(),
            method: &[],
        }
    }

    fn flags(&self) -> u32 {
        self.module.row(self.id).map_or(0, |row| row.flags)
    }

    pub fn is_interface(&self) -> bool {
        self.flags() & INTERFACE != 0
    }

    /// Whether its fields have offsets of their own, and so may overlap.
    pub fn has_explicit_layout(&self) -> bool {
        self.flags() & EXPLICIT_LAYOUT != 0
    }

    /// Whether it is abstract, as every interface is.
    pub fn is_abstract(&self) -> bool {
        self.flags() & ABSTRACT != 0
    }

    pub fn is_sealed(&self) -> bool {
        self.flags() & SEALED != 0
    }

    /// Whether it is declared `public`, whatever encloses it.
    pub fn is_public(&self) -> bool {
        matches!(self.flags() & VISIBILITY_MASK, PUBLIC | NESTED_PUBLIC)
    }

    /// Whether its static constructor waits for the first use of a static field, and not of any member.
    pub fn is_before_field_init(&self) -> bool {
        self.flags() & BEFORE_FIELD_INIT != 0
    }

    pub fn is_enum(&self) -> bool {
        self.base().is_some_and(|base| base.name() == "System.Enum")
    }

    /// The integer type that an enum is stored as, or `None` for any other type.
    pub fn underlying_type(&self) -> Option<Ty> {
        if !self.is_enum() {
            return None;
        }
        let kind = self
            .module
            .read(self.module.assembly.underlying_type(self.id))??;
        Some(Ty::primitive(kind))
    }

    /// Whether it is a struct or an enum.
    pub fn is_value_type(&self) -> bool {
        self.base()
            .is_some_and(|base| matches!(base.name(), "System.Enum" | "System.ValueType"))
    }

    /// The class that this one is nested in.
    pub fn enclosing(&self) -> Option<Self> {
        let nesting = self.module.read(self.module.assembly.nesting(self.id))?;
        nesting.get(1).map(|id| self.module.class(*id))
    }

    /// Whether it is generic and has no type arguments.
    pub fn is_open(&self) -> bool {
        self.ty.arguments().is_empty() && !self.generic_parameters().is_empty()
    }

    pub(super) fn generic_parameters(&self) -> Vec<(Id<GenericParam>, GenericParam)> {
        self.module
            .read(self.module.assembly.tables.rows_of(self.id.token()))
            .unwrap_or_default()
    }

    pub fn attributes(&self) -> Attributes {
        self.module.attributes(self.id.token())
    }

    /// The class's own attributes, then those of its bases.
    pub fn inherited_attributes(&self) -> Attributes {
        self.lineage().map(|class| class.attributes()).collect()
    }

    /// The type that it derives from. An interface and `object` have none.
    pub fn base(&self) -> Option<Ty> {
        let token = self.module.row(self.id)?.extends;
        (token.row != 0).then(|| self.module.token_type(token, self.generics()))
    }

    /// This class and its bases, as far as they are at hand and not the framework's.
    pub fn lineage(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.clone()), Self::base_class).take(MAX_BASES)
    }

    /// The definition of the base, unless that is the framework's or is not at hand.
    fn base_class(&self) -> Option<Self> {
        let base = self.base()?;
        let world = self.module.world()?;
        if base.name().starts_with("System.") {
            return None;
        }
        // An assembly that is open already may have a name like the framework's, and still be the program.
        if base.home() == &*self.module.name {
            world.class(&base)
        } else {
            world.own_class(&base)
        }
    }

    /// The base at which the lineage ends: the framework's, or one whose assembly is missing.
    pub fn platform_base(&self) -> Option<Ty> {
        self.lineage().last()?.base()
    }

    /// The interfaces that it names itself.
    pub fn interfaces(&self) -> Vec<Ty> {
        let rows = self
            .module
            .assembly
            .tables
            .rows_of::<InterfaceImpl>(self.id.token());
        let rows = self.module.read(rows).unwrap_or_default();
        rows.into_iter()
            .map(|(_, row)| self.module.token_type(row.interface, self.generics()))
            .collect()
    }
}
