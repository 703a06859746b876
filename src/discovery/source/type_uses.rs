//! Finds the types that a method's parameters and its result are made of.

use std::collections::VecDeque;

use foldhash::HashSet;

use crate::discovery::model::Part;
use crate::discovery::reflection::{Class, Method, Ty, World};

/// How many types one search looks at. A generic type can lead to ever new ones.
const MAX_TYPES: usize = 500;

/// The first parameter through which a method uses a type, or else its return type if that does.
pub fn part_that_uses(world: &World, method: &Method, type_name: &str) -> Option<Part> {
    let uses_type = |ty: &Ty| find_type(world, ty, type_name).is_some();
    match method
        .parameters()
        .into_iter()
        .find(|each| uses_type(&each.ty))
    {
        Some(parameter) => Some(Part::Parameter(parameter.name)),
        None => uses_type(&method.return_type()).then_some(Part::ReturnType),
    }
}

/// The class that declares a member of a type in a method's result.
pub fn class_of_result_member(
    world: &World,
    method: &Method,
    type_name: &str,
    member: &str,
) -> Option<Class> {
    let ty = find_type(world, &method.return_type(), type_name)?;
    let mut lineage = world.own_class(&ty)?.lineage();
    lineage.find(|class| class.members().iter().any(|each| each.name == member))
}

/// The nearest type of this C# name among a type, its type arguments and its public members, at any depth.
fn find_type(world: &World, root: &Ty, name: &str) -> Option<Ty> {
    let mut seen = HashSet::default();
    let mut pending = VecDeque::from([root.clone()]);
    while let Some(ty) = pending.pop_front() {
        if seen.len() == MAX_TYPES {
            break;
        }
        if !seen.insert(ty.clone()) {
            continue;
        }
        if ty.csharp() == name {
            return Some(ty);
        }
        pending.extend(ty.arguments().iter().cloned());
        for class in world.own_class(&ty).iter().flat_map(Class::lineage) {
            let members = class.members().into_iter().filter(|each| each.is_public);
            pending.extend(members.map(|each| each.ty));
        }
    }
    None
}
