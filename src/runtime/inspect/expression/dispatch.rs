//! Finds the method that a virtual call or an interface call runs.

use super::methods::Method;
use super::types::StaticType;
use crate::metadata::ecma::flags::access;
use crate::metadata::ecma::rows::MethodImpl;
use crate::runtime::values::Type;
use crate::runtime::values::signatures::SignatureScope;

/// The method that runs when `method` is called on an object of type `ty`.
/// Gives `None` where only the runtime can tell, as for a generated class, a variant interface or a default method.
pub fn implementation(ty: &Type, method: &Method) -> Option<Method> {
    if !method.is_virtual() {
        return Some(method.clone());
    }
    let lineage: Vec<_> = ty.lineage().filter(|each| !each.is_array()).collect();
    if method.signature.generic_count > 0 || lineage.iter().any(|each| each.definition.is_none()) {
        return None;
    }
    if StaticType::from(method.owner.clone()).is_interface() {
        let implementing = interface_implementation(&lineage, method)?;
        return last_override(&lineage, implementing);
    }
    last_override(&lineage, method.clone())
}

/// Follows a method's overrides down to the first type of the lineage.
fn last_override(lineage: &[Type], mut method: Method) -> Option<Method> {
    let declared_at = lineage
        .iter()
        .position(|each| each.generic_name == method.owner.generic_name)?;
    for class in lineage[..declared_at].iter().rev() {
        match namesake_in(class, &method)? {
            Some(namesake) if namesake.is_override() => method = namesake,
            // A `new virtual` method starts a chain of its own, to which all later overrides belong.
            Some(namesake) if namesake.is_virtual() => break,
            Some(_) | None => {}
        }
    }
    Some(method)
}

/// The method by which the nearest class that lists an interface implements one of its methods.
fn interface_implementation(lineage: &[Type], method: &Method) -> Option<Method> {
    let interface = &method.owner;
    let listed_by = |class: &Type| {
        StaticType::from(class.clone()).listed_interfaces(Some(&interface.generic_name))
    };
    let listed_at = lineage
        .iter()
        .position(|class| !listed_by(class).is_empty())?;
    if !listed_by(&lineage[listed_at])
        .iter()
        .any(|each| each.erased == *interface)
    {
        return None;
    }
    for class in &lineage[listed_at..] {
        if let Some(explicit) = explicit_implementation(class, method)? {
            return Some(explicit);
        }
        let namesake = namesake_in(class, method)?;
        if let Some(public) = namesake.filter(|each| each.flags & access::MASK == access::PUBLIC) {
            // A method with another return type only hides the one that implements the interface.
            return has_same_result(&public, method).then_some(public);
        }
    }
    None
}

/// The method that a class names as its implementation of an interface's method, if it names one.
/// The outer `None` says that the metadata could not be read.
fn explicit_implementation(class: &Type, method: &Method) -> Option<Option<Method>> {
    let definition = class.definition.as_ref()?;
    let assembly = &definition.assembly;
    let scope = SignatureScope {
        target: &class.target,
        module: &definition.module,
        type_arguments: &class.arguments(),
        method_arguments: &[],
    };
    for (_, row) in assembly
        .tables
        .rows_of::<MethodImpl>(definition.id.token())
        .ok()?
    {
        let (interface, name) = assembly.member(row.declaration).ok()?;
        if name != method.name || scope.resolve_token(interface?).ok()? != method.owner {
            continue;
        }
        let body = Method::read(
            class,
            row.body.id()?,
            &name,
            Some(&method.owner.generic_name),
        )?;
        if has_same_parameters(&body, method)? {
            return Some(Some(body));
        }
    }
    Some(None)
}

/// The instance method that a class itself declares with the name and the parameters of `method`, if it has one.
/// The outer `None` says that the parameters could not be compared.
fn namesake_in(class: &Type, method: &Method) -> Option<Option<Method>> {
    for own in Method::declared_by(class, &method.name) {
        if own.interface.is_none() && !own.is_static && has_same_parameters(&own, method)? {
            return Some(Some(own));
        }
    }
    Some(None)
}

fn has_same_parameters(left: &Method, right: &Method) -> Option<bool> {
    let (own, other) = (&left.signature, &right.signature);
    if own.generic_count != other.generic_count || own.parameters.len() != other.parameters.len() {
        return Some(false);
    }
    for (own, other) in own.parameters.iter().zip(&other.parameters) {
        if left.resolve(own, &[]).ok()? != right.resolve(other, &[]).ok()? {
            return Some(false);
        }
    }
    Some(true)
}

fn has_same_result(left: &Method, right: &Method) -> bool {
    let result_of = |method: &Method| method.resolve(&method.signature.returns, &[]).ok();
    result_of(left).is_some_and(|own| Some(own) == result_of(right))
}
