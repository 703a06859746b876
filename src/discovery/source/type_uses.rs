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

/// The program's classes that a parameter of a method is made of, or else its result, the nearest first.
pub fn classes_used_by(world: &World, method: &Method, parameter: Option<&str>) -> Vec<Class> {
    let mut parameters = method.parameters().into_iter();
    let named = parameters.find(|each| Some(each.name.as_str()) == parameter);
    let root = named.map_or_else(|| method.return_type(), |each| each.ty);
    let classes = types_in(world, &root).filter_map(|ty| world.own_class(&ty));
    classes.flat_map(|class| class.lineage()).collect()
}

/// The nearest type of this C# name among [`types_in`].
fn find_type(world: &World, root: &Ty, name: &str) -> Option<Ty> {
    types_in(world, root).find(|ty| ty.csharp() == name)
}

/// A type, its type arguments and the types of its public members, at any depth, the nearest first.
fn types_in<'a>(world: &'a World, root: &Ty) -> impl Iterator<Item = Ty> + use<'a> {
    let mut seen = HashSet::default();
    let mut pending = VecDeque::from([root.clone()]);
    let next = move || {
        let ty = std::iter::from_fn(|| pending.pop_front()).find(|ty| seen.insert(ty.clone()))?;
        pending.extend(ty.arguments().iter().cloned());
        for class in world.own_class(&ty).iter().flat_map(Class::lineage) {
            let members = class.members().into_iter().filter(|each| each.is_public);
            pending.extend(members.map(|each| each.ty));
        }
        Some(ty)
    };
    std::iter::from_fn(next).take(MAX_TYPES)
}
