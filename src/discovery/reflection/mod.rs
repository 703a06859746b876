//! Types, methods and attributes as .NET's reflection would show them, across a program's assemblies.
//!
//! Nothing here fails. What cannot be read is absent, and the [`World`] remembers the first such damage.

mod assignability;
mod attributes;
mod callee;
mod class;
mod dispatch;
mod method;
mod module;
mod ty;

use std::cell::RefCell;
use std::rc::{Rc, Weak};
use std::sync::Arc;

pub use attributes::{Attribute, Attributes};
pub use callee::{Callee, FieldReference};
pub use class::{Class, Member, Property};
use foldhash::HashMap;
pub use method::{Method, Parameter};
pub use module::{Generics, Module};
pub use ty::Ty;

use crate::metadata::symbols::Assembly;

const MAX_FORWARDS: usize = 8;

/// An assembly and those that lie beside it.
pub struct World {
    pub root: Rc<Module>,
    modules: RefCell<HashMap<String, Option<Rc<Module>>>>,
    damage: RefCell<Option<String>>,
    this: Weak<Self>,
}

impl World {
    pub fn new(assembly: &Arc<Assembly>) -> Rc<Self> {
        Rc::new_cyclic(|this| Self {
            root: Module::new(assembly.clone(), this.clone()),
            modules: RefCell::default(),
            damage: RefCell::default(),
            this: this.clone(),
        })
    }

    pub fn module(&self, name: &str) -> Option<Rc<Module>> {
        if name.eq_ignore_ascii_case(&self.root.name) {
            return Some(self.root.clone());
        }
        let open = || {
            Some(Module::new(
                self.root.assembly.referenced(name)?,
                self.this.clone(),
            ))
        };
        self.modules
            .borrow_mut()
            .entry(name.to_ascii_lowercase())
            .or_insert_with(open)
            .clone()
    }

    /// The definition of a type, if its assembly is at hand.
    pub fn class(&self, ty: &Ty) -> Option<Class> {
        let mut module = self.module(ty.home())?;
        for _ in 0..MAX_FORWARDS {
            if let Some(id) = module.read(module.assembly.find_type(ty.name()))? {
                return Some(Class::new(module, id, ty.clone()));
            }
            module = self.module(&module.assembly.forwarded_to(ty.name()).ok()??.name().ok()?)?;
        }
        None
    }

    /// The same, without ever opening the framework or the SDK.
    pub fn own_class(&self, ty: &Ty) -> Option<Class> {
        (!is_platform(ty.home())).then(|| self.class(ty)).flatten()
    }

    pub fn damage(&self) -> Option<String> {
        self.damage.borrow().clone()
    }
}

pub fn is_sdk(assembly: &str) -> bool {
    assembly
        .strip_prefix("ModelContextProtocol")
        .is_some_and(|rest| {
            matches!(rest, "" | ".Core" | ".AspNetCore") || rest.starts_with(".Extensions.")
        })
}

/// Whether an assembly is part of .NET or of the SDK. What their methods do is known, or does not matter.
pub fn is_platform(assembly: &str) -> bool {
    matches!(
        assembly,
        "" | "System" | "mscorlib" | "netstandard" | "Microsoft.AspNetCore" | "FSharp.Core"
    ) || ["System.", "Microsoft.Extensions.", "Microsoft.AspNetCore."]
        .iter()
        .any(|start| assembly.starts_with(start))
        || is_sdk(assembly)
}
