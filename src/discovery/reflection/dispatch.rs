//! Which method a class runs for a virtual or interface method (ECMA-335, II.10.3 and II.12.2).

use super::{Callee, Class, Method};
use crate::metadata::ecma::rows::{MethodDef, MethodImpl};

impl Callee {
    /// The method that `receiver` runs for this one. `None` if that is the framework's, or is not at hand.
    pub fn dispatch(&self, receiver: &Class) -> Option<Method> {
        let declared = self.resolve();
        if declared.as_ref().is_some_and(|method| !method.is_virtual()) {
            return declared;
        }
        let lineage: Vec<Class> = receiver.lineage().collect();
        let implementers = lineage.iter().position(|class| self.is_interface_of(class));
        let found = match implementers {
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

    fn is_interface_of(&self, class: &Class) -> bool {
        class
            .interfaces()
            .iter()
            .any(|interface| interface.name() == self.owner.name())
    }

    /// Looks from the first class that names the interface, and then for an override further down.
    fn implementation(&self, lineage: &[Class], first: usize) -> Option<Method> {
        let by_name = |class: &Class| self.namesakes(class).find(Method::is_public);
        let mut candidates = lineage[first..].iter();
        let method =
            candidates.find_map(|class| self.explicit(class).or_else(|| by_name(class)))?;
        if method.is_virtual() {
            self.most_derived(&lineage[..first], Some(&method))
                .or(Some(method))
        } else {
            Some(method)
        }
    }

    /// The most derived override. Without `declared`, the overridden method is the framework's.
    fn most_derived(&self, lineage: &[Class], declared: Option<&Method>) -> Option<Method> {
        let overrides = |method: &Method| {
            let chain = method.overrides();
            match declared {
                Some(declared) => chain
                    .iter()
                    .any(|each| each.identity() == declared.identity()),
                None => chain
                    .last()
                    .is_some_and(|root| root.is_virtual() && !root.is_new_slot()),
            }
        };
        lineage.iter().find_map(|class| {
            self.explicit(class)
                .or_else(|| self.namesakes(class).find(overrides))
        })
    }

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
        let rows = module.read(
            module
                .assembly
                .tables
                .rows_of::<MethodImpl>(class.id.token()),
        )?;
        let mut bodies = rows.into_iter().filter_map(|(_, row)| {
            let declaration = module.callee(row.declaration, class.generics())?;
            let is_namesake =
                declaration.name == self.name && declaration.owner.name() == self.owner.name();
            let body = row.body.id::<MethodDef>().filter(|_| is_namesake)?;
            Some((
                declaration.owner,
                self.instantiate(Method::new(class.clone(), body)),
            ))
        });
        // A variant interface is called with other type arguments than it is implemented with.
        let mut variant = None;
        let exact = bodies.find_map(|(owner, method)| {
            let types = method.parameter_types();
            if owner == self.owner {
                return (types == self.parameters).then_some(method);
            }
            if types.len() == self.parameters.len() && !class.interfaces().contains(&self.owner) {
                variant.get_or_insert(method);
            }
            None
        });
        exact.or(variant)
    }

    fn instantiate(&self, method: Method) -> Method {
        Method {
            arguments: self.type_arguments.clone(),
            ..method
        }
    }
}
