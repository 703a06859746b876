//! Finds the target's types: by the names in an expression, and by the tokens in a signature.

use std::rc::Rc;

use anyhow::{Context, Result, bail};

use super::evaluator::{Evaluator, Meaning, suggestion};
use super::syntax::{TYPE_KEYWORDS, TypeSyntax};
use crate::metadata::ecma::rows::{InterfaceImpl, TypeDef, TypeSpec};
use crate::metadata::ecma::{Token, signature};
use crate::runtime::modules::Module;
use crate::runtime::values::{Definition, Target, Type};

/// What nearly every file uses. Any other type is found by its simple name if it is the only one.
const USUAL_NAMESPACES: [&str; 6] = [
    "System",
    "System.Collections.Generic",
    "System.Linq",
    "System.IO",
    "System.Threading",
    "System.Threading.Tasks",
];

/// The user's modules come first, so that their types hide the framework's.
pub fn search_order(target: &Target) -> Vec<Rc<Module>> {
    let mut modules = target.modules.all();
    modules.sort_by_key(|module| module.is_framework());
    modules
}

fn in_module(module: &Rc<Module>, reflection_name: &str) -> Option<Definition> {
    Definition::new(
        module,
        module.assembly().ok()?.find_type(reflection_name).ok()??,
    )
    .ok()
}

fn find(target: &Target, reflection_name: &str) -> Option<Definition> {
    search_order(target)
        .iter()
        .find_map(|module| in_module(module, reflection_name))
}

/// What a signature's generic parameters stand for.
#[derive(Clone, Copy)]
pub struct Generics<'a> {
    pub of_type: &'a [Type],
    pub of_method: &'a [Type],
}

/// A TypeDef or TypeRef of a module. Forwarders need no following: only the real type is a definition.
pub fn definition(target: &Target, module: &Rc<Module>, token: Token) -> Result<Definition> {
    if let Some(id) = token.id() {
        return Definition::new(module, id);
    }
    let assembly = module.assembly()?;
    let (name, home) = (
        assembly.type_name(token)?.reflection(),
        format!("{}.dll", assembly.home_of(token)?),
    );
    let likeliest = target
        .modules
        .all()
        .into_iter()
        .filter(|each| each.path.ends_with(&home))
        .chain(target.modules.core_library());
    let found = { likeliest }
        .find_map(|each| in_module(&each, &name))
        .or_else(|| find(target, &name));
    found.with_context(|| format!("the program has not loaded {name}"))
}

pub fn of_signature(
    target: &Rc<Target>,
    module: &Rc<Module>,
    written: &signature::Type,
    generics: Generics<'_>,
) -> Result<Type> {
    use signature::Type as Written;
    let inner = |written| of_signature(target, module, written, generics);
    let nth = |types: &[Type], index: u32| {
        types
            .get(index as usize)
            .cloned()
            .context("a type argument is not known")
    };
    match written.unmodified() {
        Written::Primitive(kind) => Type::core(target, &format!("System.{kind:?}")),
        Written::Named {
            token, arguments, ..
        } => definition(target, module, *token)?.instantiate(
            target,
            &arguments.iter().map(inner).collect::<Result<Vec<_>>>()?,
        ),
        Written::Vector(element) => inner(element)?.array(1),
        Written::Array { element, rank } => inner(element)?.array(*rank),
        Written::TypeParameter(index) => nth(generics.of_type, *index),
        Written::MethodParameter(index) => nth(generics.of_method, *index),
        _ => bail!("references and pointers cannot be passed"),
    }
}

/// A type, its bases, and then every interface of theirs whose assembly is loaded.
pub fn supertypes(ty: &Type) -> Vec<Type> {
    let mut all: Vec<Type> = ty.lineage().collect();
    if let Some(element) = ty.is_array().then(|| ty.element().ok()).flatten() {
        let over_element = |name| {
            Type::core_definition(&ty.target, name)
                .ok()?
                .instantiate(&ty.target, std::slice::from_ref(&element))
                .ok()
        };
        all.extend(
            [
                "System.Collections.Generic.IList`1",
                "System.Collections.Generic.IReadOnlyList`1",
            ]
            .into_iter()
            .filter_map(over_element),
        );
    }
    let mut next = 0;
    while let Some(current) = all.get(next).cloned().filter(|_| next < 200) {
        for interface in declared_interfaces(&current).unwrap_or_default() {
            if !all.contains(&interface) {
                all.push(interface);
            }
        }
        next += 1;
    }
    all
}

fn declared_interfaces(ty: &Type) -> Result<Vec<Type>> {
    let Some(Definition {
        module,
        assembly,
        id,
    }) = &ty.definition
    else {
        return Ok(Vec::new());
    };
    let (tables, arguments) = (&assembly.tables, ty.arguments());
    let resolve = |token: Token| match token.id::<TypeSpec>() {
        Some(spec) => {
            let written = signature::type_spec(tables.blob(tables.get(spec)?.signature)?)?;
            of_signature(
                &ty.target,
                module,
                &written,
                Generics {
                    of_type: &arguments,
                    of_method: &[],
                },
            )
        }
        None => definition(&ty.target, module, token)?.instantiate(&ty.target, &[]),
    };
    Ok(tables
        .rows_of::<InterfaceImpl>(id.token())?
        .iter()
        .filter_map(|(_, row)| resolve(row.interface).ok())
        .collect())
}

impl Evaluator<'_, '_> {
    /// The type that the frame's method was written in, and those around it.
    pub(super) fn enclosing_types(&self) -> Vec<Type> {
        let outer = |inner: &Type| {
            let Definition {
                module,
                assembly,
                id,
            } = inner.definition.as_ref()?;
            let outer = *assembly.nesting(*id).ok()?.get(1)?;
            let arguments = inner.arguments();
            Definition::new(module, outer)
                .ok()?
                .instantiate(
                    &self.target,
                    arguments.get(..assembly.generic_parameters(outer.token()).ok()?.len())?,
                )
                .ok()
        };
        std::iter::successors(self.frame.written_type().ok(), outer).collect()
    }

    pub(super) fn type_of(&mut self, written: &TypeSyntax) -> Result<Type> {
        match written {
            TypeSyntax::Array(element, rank) => self.type_of(element)?.array(*rank),
            TypeSyntax::Nullable(inner) => match self.type_of(inner)? {
                inner if inner.is_value_type() => {
                    Type::core_definition(&self.target, "System.Nullable`1")?
                        .instantiate(&self.target, &[inner])
                }
                inner => Ok(inner),
            },
            TypeSyntax::Named(parts) => {
                match parts.iter().try_fold(None, |owner, (name, arguments)| {
                    self.as_type(owner, name, arguments).map(Some)
                })? {
                    Some(Meaning::Type(ty)) => Ok(ty),
                    _ => bail!(
                        "the program has loaded no type `{}`",
                        parts
                            .iter()
                            .map(|part| part.0.as_str())
                            .collect::<Vec<_>>()
                            .join(".")
                    ),
                }
            }
        }
    }

    /// A name that is no value: a type, or else perhaps a namespace.
    pub(super) fn as_type(
        &mut self,
        owner: Option<Meaning>,
        name: &str,
        arguments: &[TypeSyntax],
    ) -> Result<Meaning> {
        let arguments = arguments
            .iter()
            .map(|each| self.type_of(each))
            .collect::<Result<Vec<_>>>()?;
        let own = if arguments.is_empty() {
            name.to_owned()
        } else {
            format!("{name}`{}", arguments.len())
        };
        let target = &self.target;
        let nested_in = |outer: &Type| {
            let nested = in_module(
                &outer.definition.as_ref()?.module,
                &format!("{}+{own}", outer.generic_name),
            )?;
            Some(nested.instantiate(target, &[outer.arguments(), arguments.clone()].concat()))
        };
        let top_level = |found: Definition| found.instantiate(target, &arguments);
        let found = match &owner {
            Some(Meaning::Type(outer)) => match outer.lineage().find_map(|each| nested_in(&each)) {
                None => bail!(
                    "{} has no static member `{name}`{}",
                    outer.short_name(),
                    suggestion(name, super::members::names(outer))
                ),
                found => found,
            },
            Some(Meaning::Unknown(namespace)) => {
                find(target, &format!("{namespace}.{own}")).map(top_level)
            }
            _ => match TYPE_KEYWORDS.iter().find(|keyword| keyword.0 == name) {
                Some((_, system_name)) => {
                    Some(Type::core(target, &format!("System.{system_name}")))
                }
                None => {
                    let enclosing = self.enclosing_types();
                    let nested = self
                        .type_parameter(name)
                        .map(Ok)
                        .or_else(|| enclosing.iter().find_map(nested_in));
                    nested.or_else(|| by_simple_name(target, enclosing.last(), &own).map(top_level))
                }
            },
        };
        Ok(match (found, owner) {
            (Some(ty), _) => Meaning::Type(ty?),
            (None, Some(Meaning::Unknown(namespace))) => {
                Meaning::Unknown(format!("{namespace}.{name}"))
            }
            (None, _) => Meaning::Unknown(name.to_owned()),
        })
    }

    fn type_parameter(&self, name: &str) -> Option<Type> {
        let (assembly, method) = (self.frame.module.assembly().ok()?, self.frame.method);
        let names = [
            assembly.declaring_type(method).ok()?.token(),
            method.token(),
        ]
        .map(|owner| assembly.generic_parameters(owner).unwrap_or_default());
        let position = names.concat().iter().position(|own| own == name)?;
        self.frame.type_arguments().get(position).cloned()
    }
}

fn by_simple_name(target: &Target, outermost: Option<&Type>, name: &str) -> Option<Definition> {
    const VISIBILITY: u32 = 7;
    let own = outermost.map_or("", |ty| ty.generic_name.as_str());
    let around = own
        .rmatch_indices('.')
        .map(|(dot, _)| format!("{}.{name}", &own[..dot]));
    let usual = USUAL_NAMESPACES
        .iter()
        .map(|namespace| format!("{namespace}.{name}"));
    let is_namespace = matches!(name, "System" | "Microsoft");
    around
        .chain([name.to_owned()])
        .chain(usual)
        .find_map(|full| find(target, &full))
        .or_else(|| {
            search_order(target)
                .iter()
                .filter(|_| !is_namespace)
                .find_map(|module| {
                    let tables = &module.assembly().ok()?.tables;
                    let is_visible = |flags: u32| {
                        flags & VISIBILITY == 1
                            || (flags & VISIBILITY == 0 && !module.is_framework())
                    };
                    let mut named = tables.rows::<TypeDef>().flatten().filter(|(_, row)| {
                        is_visible(row.flags)
                            && tables.string(row.name).is_ok_and(|own| own == name)
                    });
                    Definition::new(module, named.next().filter(|_| named.next().is_none())?.0).ok()
                })
        })
}
