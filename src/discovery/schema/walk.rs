//! What the searches for faults in arguments and in results share: a walk over the types in a value.

use std::collections::VecDeque;
use std::rc::Rc;

use foldhash::HashSet;

use super::attributes::serialization;
use super::members::Property;
use super::schemas::Schemas;
use super::serializer::Serializer;
use crate::discovery::model::{CodeLocation, Part, TypeFault, label_of};
use crate::discovery::reflection::{Attributes, Class, Ty};

/// The most types that one walk visits, since a generic type can expand without end. The schema is cut short sooner.
const MAX_TYPES: usize = 10_000;
/// The serializer's own limit on the depth of a value.
const MAX_DEPTH: usize = 64;

/// A type at one place in a value.
#[derive(Clone)]
pub struct Position {
    pub ty: Ty,
    pub path: String,
    /// The last member on the way here, with its class. A generic class only passes on its type arguments.
    member: Option<(Class, String)>,
    depth: usize,
}

/// Visits each type once, those nearest to the root first. A visit has a `Mode`, which the search defines.
pub struct Walk<'a, Mode> {
    pub schemas: &'a Schemas<'a>,
    pub serializer: &'a Rc<Serializer>,
    /// The parameter or the return type.
    root: (CodeLocation, Part),
    pending: VecDeque<(Position, Mode)>,
    seen: HashSet<(Ty, Mode)>,
}

impl Position {
    pub fn root(ty: &Ty, path: &str) -> Self {
        Self {
            ty: ty.clone(),
            path: path.to_owned(),
            member: None,
            depth: 0,
        }
    }

    /// The same place with another type, such as a derived one.
    pub fn as_type(&self, ty: &Ty) -> Self {
        self.below(ty, self.path.clone())
    }

    pub fn item(&self, ty: &Ty) -> Self {
        self.below(ty, format!("{}[]", self.path))
    }

    /// A value of a dictionary.
    pub fn entry(&self, ty: &Ty) -> Self {
        self.below(ty, label_of(&self.path, "*"))
    }

    /// A property of an object. A tuple has no class.
    pub fn property(&self, class: Option<&Class>, property: &Property) -> Self {
        let mut position = self.below(&property.member.ty, label_of(&self.path, &property.name));
        if let Some(class) = class.filter(|class| class.ty.arguments().is_empty()) {
            position.member = Some((class.clone(), property.member.name.clone()));
        }
        position
    }

    fn below(&self, ty: &Ty, path: String) -> Self {
        Self {
            ty: ty.clone(),
            path,
            member: self.member.clone(),
            depth: self.depth + 1,
        }
    }
}

/// Whether these attributes of a type or a member name a converter, or may.
pub fn has_converter(attributes: &Attributes) -> bool {
    let is_converter = |base: &str| base == serialization!("JsonConverterAttribute");
    attributes.has(serialization!("JsonConverter")) || attributes.derived(is_converter).is_some()
}

/// Whether a type is a tuple of any length whose items are fields.
pub fn is_value_tuple(ty: &Ty) -> bool {
    ty.name().starts_with("System.ValueTuple`")
}

/// Whether a type is one of the framework's other structs that have only fields.
pub fn has_only_fields(ty: &Ty) -> bool {
    let name = ty.name().strip_prefix("System.Numerics.");
    matches!(name, Some("Vector2" | "Vector3" | "Vector4" | "Plane"))
}

impl<'a, Mode: Copy + Eq + std::hash::Hash> Walk<'a, Mode> {
    pub fn new(
        schemas: &'a Schemas<'a>,
        serializer: &'a Rc<Serializer>,
        root: (CodeLocation, Part),
    ) -> Self {
        Self {
            schemas,
            serializer,
            root,
            pending: VecDeque::new(),
            seen: HashSet::default(),
        }
    }

    /// Whether a converter takes over a type, so that nothing is known of its JSON.
    pub fn is_converted(&self, ty: &Ty) -> bool {
        self.serializer.converted.contains(ty) || has_converter(&self.schemas.shapes.attributes(ty))
    }

    /// Plans a visit, unless the type has had one or a converter takes it over.
    pub fn add(&mut self, position: Position, mode: Mode) {
        if position.depth <= MAX_DEPTH
            && self.seen.len() < MAX_TYPES
            && self.seen.insert((position.ty.clone(), mode))
            && !self.is_converted(&position.ty)
        {
            self.pending.push_back((position, mode));
        }
    }

    pub fn next_visit(&mut self) -> Option<(Position, Mode)> {
        self.pending.pop_front()
    }

    /// The member at a position, if its source is known, and else the root.
    pub fn locate(&self, position: &Position) -> (CodeLocation, Part) {
        let of_member = position.member.as_ref().and_then(|(class, name)| {
            let declares = |class: &Class| class.members().iter().any(|each| each.name == *name);
            let location = class.lineage().find(declares)?.place();
            location
                .source
                .is_some()
                .then(|| (location, Part::Member(name.clone())))
        });
        of_member.unwrap_or_else(|| self.root.clone())
    }

    pub fn fault<Cause>(&self, position: &Position, cause: Cause) -> TypeFault<Cause> {
        let (location, part) = self.locate(position);
        TypeFault {
            path: position.path.clone(),
            type_name: position.ty.csharp(),
            cause,
            location,
            part,
        }
    }
}
