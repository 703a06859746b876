//! Finds the target's types from what the metadata says: a name, a token or a signature.

use std::rc::Rc;

use anyhow::{Context, Result, bail};

use super::definition::{Definition, ListedInterface};
use super::target::Target;
use super::types::Type;
use crate::metadata::ecma::rows::{Field, InterfaceImpl, TypeSpec};
use crate::metadata::ecma::{Id, Token, signature};
use crate::metadata::symbols::Assembly;
use crate::runtime::modules::Module;

/// The most types whose interfaces are read for one list of supertypes.
const MAX_SUPERTYPES: usize = 200;

/// The generic interfaces that the runtime gives to every array. No metadata lists them.
const ARRAY_INTERFACES: [&str; 2] = [
    "System.Collections.Generic.IList`1",
    "System.Collections.Generic.IReadOnlyList`1",
];

/// The loaded modules, with the user's first so that their types hide the framework's.
pub fn search_order(target: &Target) -> Vec<Rc<Module>> {
    let mut modules = target.modules.all();
    modules.sort_by_key(|module| module.is_framework());
    modules
}

/// The type of this reflection name, in whichever loaded module defines it.
pub fn find_definition(target: &Target, reflection_name: &str) -> Option<Definition> {
    search_order(target)
        .iter()
        .find_map(|module| Definition::in_module(module, reflection_name))
}

/// The reflection name, without type arguments, of a TypeDef, a TypeRef or a TypeSpec.
pub fn generic_name_of(assembly: &Assembly, token: Token) -> Result<String> {
    let named = match type_spec(assembly, token)? {
        Some(written) => written.definition().context("the type has no name")?,
        None => token,
    };
    Ok(assembly.type_name(named)?.reflection())
}

/// The signature of a TypeSpec. Gives `None` for any other token.
fn type_spec(assembly: &Assembly, token: Token) -> Result<Option<signature::Type>> {
    let Some(spec) = token.id::<TypeSpec>() else {
        return Ok(None);
    };
    let blob = assembly.tables.blob(assembly.tables.get(spec)?.signature)?;
    Ok(Some(signature::type_spec(blob)?))
}

/// What gives a signature its meaning: the module whose tokens it holds, and the arguments for its
/// generic parameters.
pub struct SignatureScope<'a> {
    pub target: &'a Rc<Target>,
    pub module: &'a Rc<Module>,
    pub type_arguments: &'a [Type],
    pub method_arguments: &'a [Type],
}

impl SignatureScope<'_> {
    /// The type that a signature stands for. Fails for a `ref` and for a pointer.
    pub fn resolve(&self, written: &signature::Type) -> Result<Type> {
        use signature::Type as Written;
        match written.unmodified() {
            Written::Primitive(kind) => Type::of_primitive(self.target, *kind),
            Written::Named {
                token, arguments, ..
            } => {
                let definition = self.definition(*token)?;
                let arguments = arguments.iter().map(|each| self.resolve(each));
                definition.instantiate(self.target, &arguments.collect::<Result<Vec<_>>>()?)
            }
            Written::Vector(element) => self.resolve(element)?.array(1),
            Written::Array { element, rank } => self.resolve(element)?.array(*rank),
            Written::TypeParameter(index) => nth_argument(self.type_arguments, *index),
            Written::MethodParameter(index) => nth_argument(self.method_arguments, *index),
            _ => bail!("references and pointers cannot be passed"),
        }
    }

    /// The type of what a variable with this signature holds, which for a `ref T` is `T`.
    pub fn resolve_variable(&self, written: &signature::Type) -> Result<Type> {
        match written.unmodified() {
            signature::Type::ByRef(referent) => self.resolve(referent),
            other => self.resolve(other),
        }
    }

    /// The type that a TypeDef, a TypeRef or a TypeSpec stands for.
    pub fn resolve_token(&self, token: Token) -> Result<Type> {
        match type_spec(self.module.assembly()?, token)? {
            Some(written) => self.resolve(&written),
            None => self.definition(token)?.instantiate(self.target, &[]),
        }
    }

    /// The definition of a TypeDef or a TypeRef. Type forwards need no following, since the loaded modules
    /// are searched and only the real type has a definition.
    fn definition(&self, token: Token) -> Result<Definition> {
        if let Some(id) = token.id() {
            return Definition::new(self.module, id);
        }
        let assembly = self.module.assembly()?;
        let name = assembly.type_name(token)?.reflection();
        let home = format!("{}.dll", assembly.home_of(token)?);

        let mut likeliest = self.target.modules.all();
        likeliest.retain(|module| module.path.ends_with(&home));
        likeliest.extend(self.target.modules.core_library());
        likeliest
            .iter()
            .find_map(|module| Definition::in_module(module, &name))
            .or_else(|| find_definition(self.target, &name))
            .with_context(|| format!("the program has not loaded {name}"))
    }
}

fn nth_argument(arguments: &[Type], index: u32) -> Result<Type> {
    let argument = arguments.get(index as usize).cloned();
    argument.context("a type argument is not known")
}

impl Type {
    /// The type with which one of this type's own fields was declared.
    pub fn type_of_field(&self, field: Id<Field>) -> Result<Self> {
        let definition = self.definition.as_ref();
        let definition = definition.context("the type has no metadata")?;
        let written = definition.assembly.field_signature(field)?;
        let scope = SignatureScope {
            target: &self.target,
            module: &definition.module,
            type_arguments: &self.arguments(),
            method_arguments: &[],
        };
        scope.resolve_variable(&written)
    }

    /// This type, its bases, and then every interface of theirs whose assembly is loaded.
    pub fn supertypes(&self) -> Vec<Self> {
        let mut all: Vec<Self> = self.lineage().collect();
        if self.is_array()
            && let Ok(element) = self.element()
        {
            let arguments = [element];
            for name in ARRAY_INTERFACES {
                if let Ok(interface) = Self::core_generic(&self.target, name, &arguments) {
                    all.push(interface);
                }
            }
        }
        let mut next = 0;
        while next < all.len().min(MAX_SUPERTYPES) {
            for interface in all[next].declared_interfaces() {
                if !all.contains(&interface) {
                    all.push(interface);
                }
            }
            next += 1;
        }
        all
    }

    /// The rows of the interfaces that this type itself lists.
    pub fn interface_rows(&self) -> &[ListedInterface] {
        self.interfaces.get_or_init(|| {
            let Some(Definition { assembly, id, .. }) = &self.definition else {
                return Vec::new();
            };
            let listed = |(row, InterfaceImpl { interface, .. })| {
                let generic_name = generic_name_of(assembly, interface).ok()?;
                Some(ListedInterface {
                    row,
                    token: interface,
                    generic_name,
                })
            };
            let rows = assembly.tables.rows_of::<InterfaceImpl>(id.token());
            rows.unwrap_or_default()
                .into_iter()
                .filter_map(listed)
                .collect()
        })
    }

    /// The interfaces that this type itself lists, less those whose assembly is not loaded.
    pub fn declared_interfaces(&self) -> Vec<Self> {
        let Some(definition) = &self.definition else {
            return Vec::new();
        };
        let scope = SignatureScope {
            target: &self.target,
            module: &definition.module,
            type_arguments: &self.arguments(),
            method_arguments: &[],
        };
        let rows = self.interface_rows().iter();
        rows.filter_map(|row| scope.resolve_token(row.token).ok())
            .collect()
    }
}
