//! Finds the types that an expression names, among those that the program has loaded.

use std::rc::Rc;

use anyhow::{Result, bail};

use super::evaluator::Evaluator;
use super::meaning::Meaning;
use super::suggestions::{member_names, suggestion};
use super::syntax::{Name, TypeSyntax, type_of_keyword};
use crate::metadata::ecma::flags::type_def::{PUBLIC, VISIBILITY_MASK};
use crate::metadata::ecma::rows::TypeDef;
use crate::runtime::modules::Module;
use crate::runtime::values::signatures::{find_definition, search_order};
use crate::runtime::values::{Definition, Target, Type};

/// The namespaces that nearly every file uses. A type in any other is found if no other type in its module has
/// the same simple name.
const USUAL_NAMESPACES: [&str; 6] = [
    "System",
    "System.Collections.Generic",
    "System.Linq",
    "System.IO",
    "System.Threading",
    "System.Threading.Tasks",
];

/// The visibility of a top-level type that is `internal`.
const NOT_PUBLIC: u32 = 0;

impl Evaluator<'_> {
    /// The type that the frame's method was written in, and then those around it.
    pub(super) fn enclosing_types(&self) -> Vec<Type> {
        std::iter::successors(self.frame.written_type().ok(), outer_type).collect()
    }

    pub(super) fn resolve_type(&self, written: &TypeSyntax) -> Result<Type> {
        match written {
            TypeSyntax::Array(element, rank) => self.resolve_type(element)?.array(*rank),
            TypeSyntax::Nullable(inner) => match self.resolve_type(inner)? {
                inner if inner.is_value_type() => {
                    Type::core_generic(&self.target, "System.Nullable`1", &[inner])
                }
                reference_type => Ok(reference_type),
            },
            TypeSyntax::Named(names) => self.dotted_type(names),
        }
    }

    fn dotted_type(&self, names: &[Name]) -> Result<Type> {
        let mut meaning = None;
        for name in names {
            meaning = Some(match &meaning {
                Some(Meaning::Type(outer)) => Meaning::Type(self.nested_type(outer, name)?),
                Some(Meaning::Unknown(namespace)) => self.type_in_namespace(namespace, name)?,
                Some(Meaning::Value(_)) | None => self.simple_type(name)?,
            });
        }
        let Some(Meaning::Type(ty)) = meaning else {
            let parts: Vec<_> = names.iter().map(|name| name.text.as_str()).collect();
            bail!("the program has loaded no type `{}`", parts.join("."));
        };
        Ok(ty)
    }

    pub(super) fn type_arguments(&self, written: &[TypeSyntax]) -> Result<Vec<Type>> {
        written.iter().map(|each| self.resolve_type(each)).collect()
    }

    /// The type of this name that is nested in `outer` or in one of its bases.
    pub(super) fn nested_type(&self, outer: &Type, name: &Name) -> Result<Type> {
        let arguments = self.type_arguments(&name.type_arguments)?;
        if let Some(nested) = outer
            .lineage()
            .find_map(|each| nested_in(&each, name, &arguments))
        {
            return nested;
        }
        let nearest = suggestion(&name.text, member_names(outer));
        bail!(
            "{} has no static member `{}`{nearest}",
            outer.short_name(),
            name.text
        )
    }

    /// The type of this name in a namespace. If there is none, the two names may be a longer namespace.
    pub(super) fn type_in_namespace(&self, namespace: &str, name: &Name) -> Result<Meaning> {
        let arguments = self.type_arguments(&name.type_arguments)?;
        let full_name = format!("{namespace}.{}", metadata_name(name));
        Ok(match find_definition(&self.target, &full_name) {
            Some(definition) => Meaning::Type(definition.instantiate(&self.target, &arguments)?),
            None => Meaning::Unknown(format!("{namespace}.{}", name.text)),
        })
    }

    /// The type that a name with no dot before it stands for. If there is none, the name may be a namespace.
    pub(super) fn simple_type(&self, name: &Name) -> Result<Meaning> {
        let arguments = self.type_arguments(&name.type_arguments)?;
        if let Some(system_name) = type_of_keyword(&name.text) {
            return Type::core(&self.target, &format!("System.{system_name}")).map(Meaning::Type);
        }
        if let Some(argument) = self.type_parameter(&name.text) {
            return Ok(Meaning::Type(argument));
        }
        let enclosing = self.enclosing_types();
        if let Some(nested) = enclosing
            .iter()
            .find_map(|outer| nested_in(outer, name, &arguments))
        {
            return nested.map(Meaning::Type);
        }
        Ok(
            match top_level_type(&self.target, enclosing.last(), &metadata_name(name)) {
                Some(definition) => {
                    Meaning::Type(definition.instantiate(&self.target, &arguments)?)
                }
                None => Meaning::Unknown(name.text.clone()),
            },
        )
    }

    /// The type that a generic parameter of the frame's method, or of its class, stands for.
    fn type_parameter(&self, name: &str) -> Option<Type> {
        let assembly = self.frame.module.assembly().ok()?;
        let class = assembly.declaring_type(self.frame.method).ok()?;
        let names_of = |owner| assembly.generic_parameters(owner).unwrap_or_default();
        let mut names = names_of(class.token());
        names.extend(names_of(self.frame.method.token()));
        let position = names.iter().position(|own| own == name)?;
        self.frame.type_arguments().get(position).cloned()
    }
}

/// A type's name in the metadata, where a generic type has its arity, as in ``List`1``.
fn metadata_name(name: &Name) -> String {
    match name.type_arguments.len() {
        0 => name.text.clone(),
        arity => format!("{}`{arity}", name.text),
    }
}

/// The type in which this one is nested.
fn outer_type(inner: &Type) -> Option<Type> {
    let definition = inner.definition.as_ref()?;
    let assembly = &definition.assembly;
    let outer = *assembly.nesting(definition.id).ok()?.get(1)?;
    // A nested type's arguments start with those of the type around it.
    let arity = assembly.generic_parameters(outer.token()).ok()?.len();
    let arguments = inner.arguments();
    let outer = Definition::new(&definition.module, outer).ok()?;
    outer
        .instantiate(&inner.target, arguments.get(..arity)?)
        .ok()
}

/// The type of this name that `outer` itself declares, with `arguments` as its own type arguments.
fn nested_in(outer: &Type, name: &Name, arguments: &[Type]) -> Option<Result<Type>> {
    let full_name = format!("{}+{}", outer.generic_name, metadata_name(name));
    let nested = Definition::in_module(&outer.definition.as_ref()?.module, &full_name)?;
    let mut all_arguments = outer.arguments();
    all_arguments.extend_from_slice(arguments);
    Some(nested.instantiate(&outer.target, &all_arguments))
}

/// Finds a type by its simple name: in the namespaces around the type `outermost`, in no namespace, in the usual
/// namespaces, and last in any other.
fn top_level_type(target: &Target, outermost: Option<&Type>, name: &str) -> Option<Definition> {
    let own = outermost.map_or("", |ty| ty.generic_name.as_str());
    let mut full_names = Vec::new();
    for (dot, _) in own.rmatch_indices('.') {
        full_names.push(format!("{}.{name}", &own[..dot]));
    }
    full_names.push(name.to_owned());
    full_names.extend(USUAL_NAMESPACES.map(|namespace| format!("{namespace}.{name}")));
    if let Some(found) = full_names
        .iter()
        .find_map(|full| find_definition(target, full))
    {
        return Some(found);
    }
    // These two start most dotted names, and are not worth a search of every type.
    if matches!(name, "System" | "Microsoft") {
        return None;
    }
    let modules = search_order(target);
    modules
        .iter()
        .find_map(|module| only_type_named(module, name))
}

/// The module's top-level type of this simple name, if it has exactly one. The framework's must be public.
fn only_type_named(module: &Rc<Module>, name: &str) -> Option<Definition> {
    let tables = &module.assembly().ok()?.tables;
    let is_wanted = |row: &TypeDef| {
        let is_visible = match row.flags & VISIBILITY_MASK {
            PUBLIC => true,
            NOT_PUBLIC => !module.is_framework(),
            _nested => false,
        };
        is_visible && tables.string(row.name).is_ok_and(|own| own == name)
    };
    let mut found = tables
        .rows::<TypeDef>()
        .flatten()
        .filter(|(_, row)| is_wanted(row));
    let (id, _) = found.next()?;
    if found.next().is_some() {
        return None;
    }
    Definition::new(module, id).ok()
}
