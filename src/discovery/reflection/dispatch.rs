//! Which method a class runs for a virtual or interface method (ECMA-335, II.10.3 and II.12.2).

use super::{Callee, Class, Method};
use crate::metadata::ecma::rows::{MethodDef, MethodImpl};

impl Callee {
    /// The method that an object of the class `receiver` runs for this call.
    /// Gives `None` if that is the framework's, or is not at hand.
    pub fn dispatch(&self, receiver: &Class) -> Option<Method> {
        let declared = self.resolve();
        if declared.as_ref().is_some_and(|method| !method.is_virtual()) {
            return declared;
        }
        let lineage: Vec<Class> = receiver.lineage().collect();
        let first_implementer = lineage.iter().position(|class| self.is_interface_of(class));
        let found = match first_implementer {
            Some(first) => self.implementation(&lineage, first),
            None => self.most_derived(&lineage, declared.as_ref()),
        };
        found
            .or_else(|| self.default_override(&lineage))
            .or(declared)
            .filter(Method::has_body)
    }

    /// The override in the most specific interface, where no class implements an interface's method.
    fn default_override(&self, lineage: &[Class]) -> Option<Method> {
        let world = lineage.first()?.module.world()?;
        let named = lineage
            .iter()
            .filter(|class| self.is_interface_of(class))
            .flat_map(Class::interfaces);
        let interfaces = named.filter_map(|ty| world.own_class(&ty));
        // An interface lists all those that it extends, so the most specific one lists the most.
        interfaces
            .filter_map(|interface| self.explicit(&interface))
            .max_by_key(|method| method.class.interfaces().len())
    }

    /// Whether a class itself lists the interface that this method belongs to, with any type arguments.
    fn is_interface_of(&self, class: &Class) -> bool {
        class
            .interfaces()
            .iter()
            .any(|interface| interface.name() == self.owner.name())
    }

    /// The implementation of an interface's method. The search starts at `first`, the most derived class
    /// of the lineage that lists the interface. A class that derives from that one may override what is found.
    fn implementation(&self, lineage: &[Class], first: usize) -> Option<Method> {
        let (derived, implementers) = lineage.split_at(first);
        let method = implementers.iter().find_map(|class| {
            self.explicit(class)
                .or_else(|| self.namesakes(class).find(Method::is_public))
        })?;
        if method.is_virtual() {
            self.most_derived(derived, Some(&method)).or(Some(method))
        } else {
            Some(method)
        }
    }

    /// The most derived override of `declared`. If that is `None`, the overridden method is the framework's.
    fn most_derived(&self, lineage: &[Class], declared: Option<&Method>) -> Option<Method> {
        lineage.iter().find_map(|class| {
            self.explicit(class).or_else(|| {
                self.namesakes(class)
                    .find(|method| overrides(method, declared))
            })
        })
    }

    /// The methods of a class that have this method's name, generic arity and parameter types.
    fn namesakes<'a>(&'a self, class: &Class) -> impl Iterator<Item = Method> + use<'a> {
        let candidates = class
            .methods_named(&self.name)
            .map(|method| self.instantiate(method));
        candidates.filter(|method| {
            method.signature().generic_count as usize == self.type_arguments.len()
                && method.parameter_types() == self.parameters
        })
    }

    /// The method that a class binds to this one by a MethodImpl row, as for an explicit implementation.
    fn explicit(&self, class: &Class) -> Option<Method> {
        let module = &class.module;
        let rows = module
            .assembly
            .tables
            .rows_of::<MethodImpl>(class.id.token());
        // A variant interface is called with other type arguments than it is implemented with.
        // Such an implementation counts only if there is no exact one.
        let mut variant = None;
        for (_, row) in module.read(rows)? {
            let Some(declaration) = module.callee(row.declaration, class.generics()) else {
                continue;
            };
            if declaration.name != self.name || declaration.owner.name() != self.owner.name() {
                continue;
            }
            let Some(body) = row.body.id::<MethodDef>() else {
                continue;
            };
            let method = self.instantiate(Method::new(class.clone(), body));
            let types = method.parameter_types();
            if declaration.owner == self.owner {
                if types == self.parameters {
                    return Some(method);
                }
            } else if variant.is_none()
                && types.len() == self.parameters.len()
                && !class.interfaces().contains(&self.owner)
            {
                variant = Some(method);
            }
        }
        variant
    }

    /// Gives a method the type arguments of this call.
    fn instantiate(&self, method: Method) -> Method {
        Method {
            arguments: self.type_arguments.clone(),
            ..method
        }
    }
}

/// Whether `method` is `declared` or overrides it. If that is `None`: whether it overrides a method of the framework.
fn overrides(method: &Method, declared: Option<&Method>) -> bool {
    let chain = method.overrides();
    match declared {
        Some(declared) => chain
            .iter()
            .any(|each| each.identity() == declared.identity()),
        None => chain
            .last()
            .is_some_and(|root| root.is_virtual() && !root.is_new_slot()),
    }
}
