//! Works out the shape of any type, and remembers it.

use std::cell::RefCell;

use foldhash::HashMap;

use super::framework::known_shape;
use super::shape::Shape;
use crate::discovery::reflection::{Attributes, Class, Ty, World};

/// The parents of at most this many bases and interfaces of one type are read.
const MAX_ANCESTORS: usize = 256;

/// The shapes of one program's types.
pub struct Shapes<'a> {
    pub(super) world: &'a World,
    cache: RefCell<HashMap<Ty, Shape>>,
}

impl<'a> Shapes<'a> {
    pub(super) fn new(world: &'a World) -> Self {
        Self {
            world,
            cache: RefCell::default(),
        }
    }

    /// What the serializer takes a type for.
    pub fn of(&self, ty: &Ty) -> Shape {
        let mut cache = self.cache.borrow_mut();
        let shape = cache.entry(ty.clone()).or_insert_with(|| self.find(ty));
        shape.clone()
    }

    /// The shape of a type, or of its `T` if the type is a `Nullable<T>`.
    pub(super) fn of_underlying(&self, ty: &Ty) -> Shape {
        self.of(ty.underlying().unwrap_or(ty))
    }

    fn find(&self, ty: &Ty) -> Shape {
        if let Some(shape) = known_shape(ty) {
            return shape;
        }
        let Some(class) = self.world.class(ty) else {
            return Shape::Unknown;
        };
        match class.base().as_ref().map(Ty::name) {
            Some("System.Enum") => Shape::Enum(class),
            Some("System.MulticastDelegate") => Shape::Unsupported,
            _ => self.collection_of(&class).unwrap_or(Shape::Object(class)),
        }
    }

    /// The shape of a class that derives from a collection of the framework, or implements such an interface.
    /// A dictionary comes before a sequence, and a collection with an element type before one of `object`.
    fn collection_of(&self, class: &Class) -> Option<Shape> {
        let mut best = None;
        for shape in self.ancestors(class).iter().filter_map(known_shape) {
            let (Shape::Dictionary(element) | Shape::Sequence(element)) = &shape else {
                continue;
            };
            let is_sequence = matches!(shape, Shape::Sequence(_));
            let is_untyped = element.name() == "System.Object";
            let rank = (is_sequence, is_untyped);
            if best.as_ref().is_none_or(|(best_rank, _)| rank < *best_rank) {
                best = Some((rank, shape));
            }
        }
        best.map(|(_, shape)| shape)
    }

    /// A type's bases and interfaces, the nearest first. The framework's types are listed, but not opened.
    pub(super) fn ancestors(&self, class: &Class) -> Vec<Ty> {
        let parents = |class: &Class| class.base().into_iter().chain(class.interfaces());
        let mut found: Vec<Ty> = parents(class).collect();
        for next in 0..MAX_ANCESTORS {
            let Some(ty) = found.get(next) else { break };
            if !ty.name().starts_with("System.")
                && let Some(ancestor) = self.world.class(ty)
            {
                let new: Vec<_> = parents(&ancestor)
                    .filter(|ty| !found.contains(ty))
                    .collect();
                found.extend(new);
            }
        }
        found
    }

    /// Whether a type is a struct or an enum. Unlike [`Ty::is_value_type`], this also knows a type from a `typeof`.
    pub fn is_value_type(&self, ty: &Ty) -> bool {
        if ty.is_value_type() {
            return true;
        }
        match self.of(ty) {
            Shape::Scalar(scalar) => scalar.is_value_type(),
            Shape::Nullable(_) | Shape::Enum(_) | Shape::KnownEnum(_) => true,
            Shape::Object(class) => class
                .base()
                .is_some_and(|base| base.name() == "System.ValueType"),
            _ => false,
        }
    }

    /// Whether a type is a reference type or a `Nullable<T>`.
    pub(super) fn can_be_null(&self, ty: &Ty) -> bool {
        ty.underlying().is_some() || !self.is_value_type(ty)
    }

    /// The definition whose attributes count for a type. The framework's types have no attributes that count.
    pub(super) fn definition(&self, ty: &Ty) -> Option<Class> {
        match self.of(ty) {
            Shape::Enum(class) | Shape::Object(class) => Some(class),
            Shape::Sequence(_) | Shape::Dictionary(_) => self.world.own_class(ty),
            _ => None,
        }
    }

    /// The attributes on a type's [`Self::definition`], without those of its bases.
    pub(super) fn attributes(&self, ty: &Ty) -> Attributes {
        let class = self.definition(ty);
        class.map(|class| class.attributes()).unwrap_or_default()
    }
}
