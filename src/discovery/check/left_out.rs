//! The calls and the items that a rule is to pass over when it runs again, because they are suppressed.
//!
//! A finding names only the nearest of the calls that an item can reach. To suppress that call must not hide the next.

use std::cell::OnceCell;

use foldhash::{HashMap, HashSet};

use crate::discovery::flow::{Graph, Reaches};
use crate::discovery::model::{CodeAddress, CodeElement, CodeLocation, Facts, Origin, Reach};
use crate::discovery::reflection::{Method, World};
use crate::discovery::versions::Dependencies;
use crate::metadata::ecma::Id;

#[derive(Default)]
pub struct LeftOut {
    addresses: HashSet<CodeAddress>,
    /// What the items' methods reach without those calls, where that differs from the facts.
    reaches: HashMap<CodeAddress, Vec<Reach>>,
    finder: OnceCell<Reaches>,
}

impl LeftOut {
    pub fn holds(&self, location: &CodeLocation) -> bool {
        let address = location.address.as_ref();
        address.is_some_and(|address| self.addresses.contains(address))
    }

    /// What an item's method reaches. An item that is left out reaches nothing.
    pub fn reaches_of<'a>(&'a self, origin: &'a Origin) -> &'a [Reach] {
        if self.holds(&origin.location) {
            return &[];
        }
        let address = origin.location.address.as_ref();
        address
            .and_then(|address| self.reaches.get(address))
            .unwrap_or(&origin.reaches)
    }

    /// Leaves out more instructions and items' methods, and tells whether any of them is new.
    pub fn add(&mut self, addresses: Vec<CodeAddress>, facts: &Facts, world: &World) -> bool {
        let known = self.addresses.len();
        self.addresses.extend(addresses);
        if self.addresses.len() == known {
            return false;
        }
        let is_affected = |origin: &&Origin| {
            self.reaches_of(origin)
                .iter()
                .any(|reach| self.holds(&reach.location))
        };
        let affected = facts.origins.values().filter(is_affected);
        let (addresses, methods): (Vec<_>, Vec<_>) = affected
            .filter_map(|origin| {
                let address = origin.location.address.clone()?;
                let method = method_at(&address, world)?;
                Some((address, method))
            })
            .unzip();
        if methods.is_empty() {
            return true;
        }
        let finder = self.finder.get_or_init(|| {
            let dependencies = Dependencies::of(&world.root);
            Reaches::of_program(world, &Graph::new(world, &dependencies), &dependencies)
        });
        let reaches = finder.without(&methods, |body, offset| {
            self.addresses.contains(&body.address(Some(offset)))
        });
        self.reaches.extend(addresses.into_iter().zip(reaches));
        true
    }
}

fn method_at(address: &CodeAddress, world: &World) -> Option<Method> {
    match address.element {
        CodeElement::Method(row) => world.module(&address.assembly)?.method(Id::new(row)),
        _ => None,
    }
}
