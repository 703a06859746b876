//! Decides which member a name means, where a type and its bases declare several of that name.
//!
//! As in C#, the look-up starts at the receiver's declared type, so a subclass's member does not hide its base's
//! from a variable of the base's type. Unlike in C#, a name that only the run-time type has is found too, and so is
//! a private member. Finding a declared type takes calls into the runtime's library, so it is done only for a name
//! that is declared more than once.

use super::methods::Method;
use crate::runtime::inspect::frame::Frame;
use crate::runtime::values::{Field, Type, Value};

/// A field or a property.
#[derive(Clone)]
pub enum Member {
    /// A field, with the type that declares it.
    Field(Type, Field),
    /// A property, by its getter. For a virtual property, this is the override that would run.
    Property(Method),
}

impl Member {
    /// The type that declares the field or the getter.
    pub fn owner(&self) -> &Type {
        match self {
            Self::Field(owner, _) => owner,
            Self::Property(getter) => &getter.owner,
        }
    }

    /// For an explicit implementation, the interface as the getter's name spells it.
    fn interface(&self) -> Option<&str> {
        match self {
            Self::Field(..) => None,
            Self::Property(getter) => getter.interface.as_deref(),
        }
    }

    /// Whether C# lets the frame's code use the member. Only `private` and a field's `internal` are enforced.
    fn is_accessible_from(&self, frame: &Frame) -> bool {
        let is_private = match self {
            Self::Field(owner, field) if field.is_internal => {
                return owner.is_defined_in(&frame.module);
            }
            Self::Field(_, field) => field.is_private,
            Self::Property(getter) => getter.is_private() && getter.interface.is_none(),
        };
        !is_private || contains_code_of(self.owner(), frame)
    }
}

/// One of the members of a name in an object. A virtual property and its overrides are one declaration.
struct Declaration {
    /// The type that first declares the member.
    introduced_by: Type,
    member: Member,
}

/// The instance fields and properties of this name in a type and its bases, with the most derived type's first.
fn declarations(ty: &Type, name: &str) -> Vec<Declaration> {
    let lineage: Vec<_> = ty.lineage().collect();
    let getter_name = format!("get_{name}");
    let mut found: Vec<Declaration> = Vec::new();
    for owner in lineage.into_iter().rev() {
        for member in own_instance_members(&owner, name, &getter_name)
            .into_iter()
            .rev()
        {
            let overridden = match &member {
                Member::Property(getter) if getter.is_override() => found
                    .iter_mut()
                    .rfind(|each| can_be_overridden(&each.member)),
                _ => None,
            };
            match overridden {
                Some(declaration) => declaration.member = member,
                None => found.push(Declaration {
                    introduced_by: owner.clone(),
                    member,
                }),
            }
        }
    }
    found.reverse();
    found
}

fn can_be_overridden(member: &Member) -> bool {
    matches!(member, Member::Property(getter) if getter.is_virtual() && getter.interface.is_none())
}

/// The instance members of this name that a type itself declares, with its explicit implementations first.
fn own_instance_members(owner: &Type, name: &str, getter_name: &str) -> Vec<Member> {
    let mut getters = Method::declared_by(owner, getter_name);
    getters.retain(Method::is_instance_getter);
    // An auto-property's backing field goes by the property's name, but is not a member of its own.
    let has_property = getters.iter().any(|getter| getter.interface.is_none());
    let mut members: Vec<_> = getters.into_iter().map(Member::Property).collect();
    if !has_property && let Some(field) = owner.instance_field(name) {
        members.push(Member::Field(owner.clone(), field.clone()));
    }
    members
}

/// The static field, constant or property of this name that a type itself declares.
/// An auto-property is taken by its field, which can be read without running code.
fn own_static_member(owner: &Type, name: &str) -> Option<Member> {
    if let Some(field) = owner.static_field(name) {
        return Some(Member::Field(owner.clone(), field.clone()));
    }
    let mut getters = Method::declared_by(owner, &format!("get_{name}")).into_iter();
    let getter = getters.find(|getter| getter.is_static && getter.interface.is_none());
    getter.map(Member::Property)
}

/// The part of an object that a variable of some declared type shows.
struct View {
    /// The class in the object's lineage at which a look-up starts.
    start: Type,
    /// For an interface, its simple name and those of the interfaces that it extends.
    interfaces: Vec<String>,
}

impl View {
    /// The view through the object's declared type. `ty` is its run-time type.
    fn of(object: &Value, ty: &Type) -> Option<Self> {
        let declared = object.declared_type().get()?;
        if let Some(class) = ty.ancestor(&declared.generic_name) {
            return Some(Self::of_class(class));
        }
        // An interface's members are those of the nearest class that lists the interface.
        let lists_interface = |class: &Type| class.declared_interfaces().contains(&declared);
        let start = ty.lineage().find(lists_interface)?;
        let supertypes = declared.supertypes();
        let names = supertypes
            .iter()
            .map(|each| simple_name(&each.generic_name));
        let interfaces = names.map(str::to_owned).collect();
        Some(Self { start, interfaces })
    }

    fn of_class(start: Type) -> Self {
        let interfaces = Vec::new();
        Self { start, interfaces }
    }

    /// Whether the view shows a member that `owner` declares, as an explicit implementation of `interface` if any.
    /// The framework's explicit implementations are left out, since they say what its plain members say.
    fn shows(&self, owner: &Type, interface: Option<&str>) -> bool {
        let is_shown_interface = |name| {
            owner.is_user_defined() && self.interfaces.iter().any(|own| own == simple_name(name))
        };
        self.start.derives_from(&owner.generic_name) && interface.is_none_or(is_shown_interface)
    }

    fn shows_declaration(&self, declaration: &Declaration) -> bool {
        self.shows(&declaration.introduced_by, declaration.member.interface())
    }
}

/// A type's name without its namespace, outer types and generic part, from either reflection's or C#'s spelling.
fn simple_name(name: &str) -> &str {
    let without_arguments = name.split('<').next().unwrap_or(name);
    let innermost = without_arguments.rsplit(['.', '+']).next().unwrap_or(name);
    innermost.split('`').next().unwrap_or(name)
}

/// The field or property that `object.name` means in the frame's code. `ty` is the object's run-time type.
pub fn instance_member(object: &Value, ty: &Type, name: &str, frame: &Frame) -> Option<Member> {
    let mut found = declarations(ty, name);
    let is_plain = |each: &Declaration| each.member.interface().is_none();
    let competes = |each: &&Declaration| is_plain(each) || each.introduced_by.is_user_defined();
    if found.iter().filter(competes).count() > 1
        && let Some(view) = View::of(object, ty)
        && found.iter().any(|each| view.shows_declaration(each))
    {
        found.retain(|each| view.shows_declaration(each));
    } else if found.iter().any(is_plain) {
        found.retain(is_plain);
    }
    if found.len() > 1
        && let Some(accessible) = found
            .iter()
            .find(|each| each.member.is_accessible_from(frame))
    {
        return Some(accessible.member.clone());
    }
    found.into_iter().next().map(|first| first.member)
}

/// The getter that a virtual call of a property of `class` runs on an object of type `ty`.
pub fn dispatched_getter(ty: &Type, class: Type, name: &str) -> Option<Method> {
    let view = View::of_class(class);
    let mut found = declarations(ty, name).into_iter();
    match found.find(|each| view.shows_declaration(each))?.member {
        Member::Property(getter) => Some(getter),
        Member::Field(..) => None,
    }
}

/// The static field, constant or property that `Type.name` means.
pub fn static_member(ty: &Type, name: &str) -> Option<Member> {
    let plain = ty
        .lineage()
        .find_map(|owner| own_static_member(&owner, name));
    plain.or_else(|| {
        let mut explicit = Method::candidates(ty, &format!("get_{name}")).into_iter();
        explicit
            .find(|getter| getter.is_static)
            .map(Member::Property)
    })
}

/// Whether the first field or property of this name, from `start` towards `object`, is an instance member.
pub fn nearest_is_instance_member(start: &Type, name: &str) -> bool {
    let getter_name = format!("get_{name}");
    for owner in start.lineage() {
        if !own_instance_members(&owner, name, &getter_name).is_empty() {
            return true;
        }
        if own_static_member(&owner, name).is_some() {
            return false;
        }
    }
    false
}

/// The methods of this name that the object's declared type has. `ty` is its run-time type.
///
/// Gives none where the declared type cannot matter, since no method of the user's hides another.
pub fn methods_of_declared_type(object: &Value, ty: &Type, name: &str) -> Vec<Method> {
    let mut methods = Method::all_in_lineage(ty, name);
    if !ty.is_value_type()
        && may_hide_one_another(&methods)
        && let Some(view) = View::of(object, ty)
    {
        methods.retain(|method| view.shows(&method.owner, method.interface.as_deref()));
        return methods;
    }
    Vec::new()
}

/// Whether one of the user's methods, in a list that starts with the most derived type's, may hide a later one.
fn may_hide_one_another(methods: &[Method]) -> bool {
    methods.iter().enumerate().any(|(index, method)| {
        let is_no_mere_overload = |later: &Method| {
            later.owner.generic_name != method.owner.generic_name
                || later.interface != method.interface
        };
        method.owner.is_user_defined()
            && !method.is_override()
            && methods[index + 1..].iter().any(is_no_mere_overload)
    })
}

/// Whether the frame's method is declared in this type, or in a type that is nested in it, as a lambda is.
pub fn contains_code_of(ty: &Type, frame: &Frame) -> bool {
    let Some(definition) = ty
        .definition
        .as_ref()
        .filter(|_| ty.is_defined_in(&frame.module))
    else {
        return false;
    };
    let assembly = &definition.assembly;
    let around = assembly
        .declaring_type(frame.method)
        .and_then(|class| assembly.nesting(class));
    around.is_ok_and(|types| types.contains(&definition.id))
}

#[cfg(test)]
mod tests {
    use super::simple_name;

    #[test]
    fn an_interface_has_one_simple_name_in_both_spellings() {
        for name in ["Shop.Outer+IBox`1", "Shop.Outer.IBox<System.Int32>", "IBox"] {
            assert_eq!(simple_name(name), "IBox");
        }
    }
}
