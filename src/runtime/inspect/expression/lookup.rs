//! Finds the members that a name stands for in a static type, as the compiler's member look-up does.

use super::access::Visibility;
use super::evaluator::Evaluator;
use super::methods::Method;
use super::types::StaticType;
use crate::runtime::values::Field;

/// A field or a property.
#[derive(Clone)]
pub enum Member {
    /// A field, with the type that declares it.
    Field(StaticType, Field),
    Property(Box<Property>),
}

/// A property. It has at least one of its two accessors.
#[derive(Clone)]
pub struct Property {
    pub name: String,
    pub getter: Option<Candidate>,
    pub setter: Option<Candidate>,
}

/// A method, with the static type that declares it.
#[derive(Clone)]
pub struct Candidate {
    pub owner: StaticType,
    pub method: Method,
}

impl Candidate {
    /// The methods of this name that a type itself declares, less its explicit implementations.
    pub fn declared_by(owner: &StaticType, name: &str) -> Vec<Self> {
        let mut methods = Method::declared_by(&owner.erased, name);
        methods.retain(|method| method.interface.is_none());
        let with_owner = |method| Self {
            owner: owner.clone(),
            method,
        };
        methods.into_iter().map(with_owner).collect()
    }

    /// The explicit implementations of this name in a type and its bases, which C# reaches only through a cast.
    pub fn explicit_in(ty: &StaticType, name: &str) -> Vec<Self> {
        let mut found = Vec::new();
        for owner in ty.lineage() {
            let methods = Method::declared_by(&owner.erased, name).into_iter();
            for method in methods.filter(|method| method.interface.is_some()) {
                let owner = owner.clone();
                found.push(Self { owner, method });
            }
        }
        found
    }
}

impl From<Method> for Candidate {
    fn from(method: Method) -> Self {
        let owner = method.owner.clone().into();
        Self { owner, method }
    }
}

impl Member {
    pub fn is_static(&self) -> bool {
        match self {
            Self::Field(_, field) => field.is_static,
            Self::Property(property) => property.accessors().any(|each| each.method.is_static),
        }
    }
}

impl Property {
    pub fn accessors(&self) -> impl Iterator<Item = &Candidate> {
        self.getter.iter().chain(&self.setter)
    }

    /// The property of this name, of whose accessors `find` gives those with a given name.
    fn from_accessors(name: &str, find: impl Fn(&str) -> Vec<Candidate>) -> Option<Self> {
        let accessor = |prefix, parameter_count| {
            let mut found = find(&format!("{prefix}_{name}")).into_iter();
            found.find(|each| each.method.signature.parameters.len() == parameter_count)
        };
        let property = Self {
            name: name.to_owned(),
            getter: accessor("get", 0),
            setter: accessor("set", 1),
        };
        let exists = property.accessors().next().is_some();
        exists.then_some(property)
    }

    /// The property of this name that a type implements explicitly.
    pub fn explicit_in(ty: &StaticType, name: &str) -> Option<Self> {
        Self::from_accessors(name, |accessor| Candidate::explicit_in(ty, accessor))
    }

    fn declared_by(owner: &StaticType, name: &str) -> Option<Self> {
        Self::from_accessors(name, |accessor| Candidate::declared_by(owner, accessor))
    }

    /// An override may leave an accessor out, and then has that of the property that it overrides.
    fn with_inherited_accessors(mut self, bases: &[StaticType]) -> Self {
        let is_override =
            |property: &Self| property.accessors().any(|each| each.method.is_override());
        let mut goes_on = is_override(&self);
        for base in bases {
            if goes_on && let Some(inherited) = Self::declared_by(base, &self.name) {
                goes_on = is_override(&inherited);
                self.getter = self.getter.or(inherited.getter);
                self.setter = self.setter.or(inherited.setter);
            }
        }
        self
    }
}

impl Evaluator<'_> {
    /// The field or the property that `name` means in a type. One that the frame's code can use comes first.
    pub(super) fn find_member(&self, ty: &StaticType, name: &str) -> Option<Member> {
        Visibility::IN_ORDER
            .into_iter()
            .find_map(|visibility| self.find_visible_member(ty, name, visibility))
    }

    pub(super) fn find_visible_member(
        &self,
        ty: &StaticType,
        name: &str,
        visibility: Visibility,
    ) -> Option<Member> {
        let sources = ty.member_sources();
        for (position, owner) in sources.iter().enumerate() {
            let sees = |flags| self.sees(visibility, &owner.erased, flags);
            // An auto-property's backing field goes by the property's name, but is not a member of its own.
            if let Some(property) = Property::declared_by(owner, name) {
                if property.accessors().any(|each| sees(each.method.flags)) {
                    let property = property.with_inherited_accessors(&sources[position + 1..]);
                    return Some(Member::Property(Box::new(property)));
                }
            } else if let Some(field) = owner
                .erased
                .fields()
                .iter()
                .find(|each| each.is_named(name))
                && sees(field_flags(owner, field))
            {
                return Some(Member::Field(owner.clone(), field.clone()));
            }
        }
        None
    }

    /// The methods of this name in a type, with those of the most derived type first.
    /// As in C#, an override is left out, and is reached through the method that it overrides.
    pub(super) fn find_methods(
        &self,
        ty: &StaticType,
        name: &str,
        visibility: Visibility,
    ) -> Vec<Candidate> {
        let sources = ty.member_sources();
        let mut methods: Vec<_> = sources
            .iter()
            .flat_map(|owner| Candidate::declared_by(owner, name))
            .collect();
        methods.retain(|each| {
            !each.method.is_override()
                && self.sees(visibility, &each.method.owner, each.method.flags)
        });
        methods
    }
}

/// The `FieldAttributes` of one of a type's own fields.
pub fn field_flags(owner: &StaticType, field: &Field) -> u16 {
    let definition = owner.erased.definition.as_ref();
    let row = definition.and_then(|own| own.assembly.tables.get(field.id).ok());
    row.map_or(0, |row| row.flags)
}
