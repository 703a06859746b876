//! Finds the extension methods of a name, by how near they are to the frame's code.

use std::rc::Rc;

use anyhow::Result;

use super::access::Visibility;
use super::evaluator::Evaluator;
use super::imports::Level;
use super::lookup::Candidate;
use super::methods::{Method, has_compiler_attribute};
use crate::metadata::ecma::rows::AssemblyRef;
use crate::metadata::symbols::Assembly;
use crate::runtime::modules::Module;
use crate::runtime::values::Definition;
use crate::runtime::values::signatures::search_order;

const EXTENSION: &str = "ExtensionAttribute";

/// The assembly of LINQ, which source code can use though its own assembly does not refer to it yet.
const LINQ: &str = "System.Linq";

/// The extension methods of one name.
#[derive(Default)]
pub struct Extensions {
    /// Those that C# sees, in groups from the nearest to the farthest. The first group with a match decides.
    pub in_scope: Vec<Vec<Candidate>>,
    /// Those that no directive brings into scope.
    pub others: Vec<Candidate>,
}

impl Extensions {
    pub fn all(&self) -> Vec<Candidate> {
        self.in_scope
            .iter()
            .flatten()
            .chain(&self.others)
            .cloned()
            .collect()
    }
}

impl Evaluator<'_> {
    /// The extension methods of this name in all of the loaded modules.
    pub(super) fn extensions(&self, name: &str) -> Result<Extensions> {
        self.extensions_in(&search_order(&self.target), name)
    }

    /// The extension methods of this name that are in scope and are not the framework's.
    pub(super) fn user_extensions(&self, name: &str) -> Result<Vec<Candidate>> {
        Ok(self
            .extensions_in(&self.user_modules(), name)?
            .in_scope
            .concat())
    }

    fn extensions_in(&self, modules: &[Rc<Module>], name: &str) -> Result<Extensions> {
        let levels = &self.imports()?.levels;
        let mut extensions = Extensions {
            in_scope: vec![Vec::new(); levels.len()],
            others: Vec::new(),
        };
        for module in modules {
            let Ok(assembly) = module.assembly() else {
                continue;
            };
            for id in module
                .methods_named(name)
                .into_iter()
                .filter(|id| has_compiler_attribute(assembly, id.token(), EXTENSION))
            {
                let class = Definition::new(module, assembly.declaring_type(id)?)?;
                let owner = class.instantiate(&self.target, &[])?;
                let Some(method) = Method::read(&owner, id, name, None) else {
                    continue;
                };
                let is_visible = self.sees(Visibility::Accessible, &owner, method.flags)
                    && self.sees_type(&class);
                let level = levels
                    .iter()
                    .position(|level| self.brings_into_scope(level, &owner.generic_name));
                match level {
                    Some(level) if is_visible => extensions.in_scope[level].push(method.into()),
                    _ => extensions.others.push(method.into()),
                }
            }
        }
        Ok(extensions)
    }

    /// Whether a level has the extension methods of the static class of this reflection name.
    fn brings_into_scope(&self, level: &Level, class: &str) -> bool {
        let namespace = class
            .rsplit_once('.')
            .map_or("", |(namespace, _)| namespace);
        level.namespace == namespace
            || level.used_namespaces().any(|used| used == namespace)
            || self
                .statically_imported(level)
                .iter()
                .any(|each| each.is(class))
    }

    /// Whether an assembly that the program has not loaded yet has an extension method of this name in scope.
    /// C# would find that one before any member of the run-time type.
    pub(super) fn has_unloaded_extension(&self, name: &str) -> Result<bool> {
        let own = self.frame.module.assembly()?;
        let core_library = self.target.modules.core_library()?;
        let modules = self.target.modules.all();
        let mut names = referenced_names(own);
        names.push(LINQ.to_owned());
        names.retain(|name| {
            !modules
                .iter()
                .any(|module| module.path.ends_with(format!("{name}.dll")))
        });
        for assembly_name in names {
            let Some(assembly) = own
                .referenced(&assembly_name)
                .or(core_library.assembly()?.referenced(&assembly_name))
            else {
                continue;
            };
            for id in assembly
                .methods_named(name)
                .into_iter()
                .filter(|id| has_compiler_attribute(&assembly, id.token(), EXTENSION))
            {
                let class = assembly
                    .type_name(assembly.declaring_type(id)?.token())?
                    .reflection();
                if self
                    .imports()?
                    .levels
                    .iter()
                    .any(|level| self.brings_into_scope(level, &class))
                {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Whether the user's code has an extension property of this name, which C# 14 compiles to a static getter.
    pub(super) fn has_extension_property(&self, name: &str) -> bool {
        let getter = format!("get_{name}");
        let is_in_module = |module: &Rc<Module>| {
            let Ok(assembly) = module.assembly() else {
                return false;
            };
            let mut classes = module
                .methods_named(&getter)
                .into_iter()
                .filter_map(|id| assembly.declaring_type(id).ok());
            classes.any(|class| has_compiler_attribute(assembly, class.token(), EXTENSION))
        };
        self.user_modules().iter().any(is_in_module)
    }

    /// The frame's module, and those that it refers to and that are not the framework's.
    fn user_modules(&self) -> Vec<Rc<Module>> {
        let names = self
            .frame
            .module
            .assembly()
            .map(|own| referenced_names(own))
            .unwrap_or_default();
        let is_referenced = |module: &Module| {
            names
                .iter()
                .any(|name| module.path.ends_with(format!("{name}.dll")))
        };
        let mut modules = self.target.modules.all();
        modules.retain(|module| {
            !module.is_framework()
                && (Rc::ptr_eq(module, &self.frame.module) || is_referenced(module))
        });
        modules
    }
}

fn referenced_names(assembly: &Assembly) -> Vec<String> {
    let rows = assembly.tables.rows::<AssemblyRef>().flatten();
    rows.filter_map(|(_, row)| Some(assembly.tables.string(row.name).ok()?.into_owned()))
        .collect()
}
