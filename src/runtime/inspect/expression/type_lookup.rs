//! Finds the types that an expression names, among those that the program has loaded.

use std::rc::Rc;

use anyhow::{Result, bail, ensure};

use super::evaluator::Evaluator;
use super::imports::{Imports, Level, USUAL_NAMESPACES, qualified};
use super::meaning::{Meaning, Namespace};
use super::suggestions::{member_names, suggestion};
use super::syntax::{Name, TypeSyntax, type_of_keyword};
use super::types::{Instantiation, StaticType, frame_type_arguments, with_frame_parameters};
use crate::metadata::ecma::flags::type_def::{PUBLIC, VISIBILITY_MASK};
use crate::metadata::ecma::rows::{TypeDef, TypeRef};
use crate::metadata::pdb::Import;
use crate::metadata::symbols::{TypeAttributes, generated};
use crate::runtime::modules::Module;
use crate::runtime::values::Definition;
use crate::runtime::values::signatures::{find_definition, search_order};

/// The visibility of a top-level type that is `internal`.
const NOT_PUBLIC: u32 = 0;

impl Evaluator<'_> {
    /// The type whose code the expression counts as, and then those around it.
    pub(super) fn enclosing_types(&self) -> Vec<StaticType> {
        let with_outer_types = |innermost| std::iter::successors(innermost, outer_type).collect();
        if self.scope.subject.is_some() {
            return with_outer_types(self.scope.subject.clone());
        }
        let of_frame = || {
            let written = self.frame.written_type();
            with_outer_types(
                written
                    .and_then(|ty| with_frame_parameters(&ty, &self.frame))
                    .ok(),
            )
        };
        self.enclosing_types.get_or_init(of_frame).clone()
    }

    pub(super) fn imports(&self) -> Result<&Imports> {
        if let Some(imports) = self.imports.get() {
            return Ok(imports);
        }
        let imports = Imports::of(&self.frame)?;
        Ok(self.imports.get_or_init(|| imports))
    }

    /// The loaded types whose static members a level's directives bring into scope.
    pub(super) fn statically_imported(&self, level: &Level) -> Vec<StaticType> {
        let instantiation = Instantiation::of_module(&self.frame);
        let resolve = |token| {
            instantiation
                .resolve_token(token, &TypeAttributes::default())
                .ok()
        };
        level.static_types().filter_map(resolve).collect()
    }

    pub(super) fn resolve_type(&self, written: &TypeSyntax) -> Result<StaticType> {
        match written {
            TypeSyntax::Array(element, rank) => self.resolve_type(element)?.array(*rank),
            TypeSyntax::Nullable(inner) => match self.resolve_type(inner)? {
                inner if inner.is_value_type() => inner.lifted(),
                other => Ok(other),
            },
            TypeSyntax::Named(names) => self.dotted_type(names),
        }
    }

    fn dotted_type(&self, names: &[Name]) -> Result<StaticType> {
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

    pub(super) fn type_arguments(&self, written: &[TypeSyntax]) -> Result<Vec<StaticType>> {
        written.iter().map(|each| self.resolve_type(each)).collect()
    }

    /// The type of this name that is nested in `outer` or in one of its bases.
    pub(super) fn nested_type(&self, outer: &StaticType, name: &Name) -> Result<StaticType> {
        if let Some(nested) = self.find_nested(outer, name)? {
            return Ok(nested);
        }
        let nearest = suggestion(&name.text, member_names(&outer.erased));
        bail!(
            "{} has no static member `{}`{nearest}",
            outer.erased.short_name(),
            name.text
        )
    }

    pub(super) fn find_nested(
        &self,
        outer: &StaticType,
        name: &Name,
    ) -> Result<Option<StaticType>> {
        for owner in outer.lineage() {
            let Some(definition) = &owner.erased.definition else {
                continue;
            };
            let full_name = format!("{}+{}", owner.erased.generic_name, metadata_name(name));
            if let Some(nested) = Definition::in_module(&definition.module, &full_name) {
                // A nested type's arguments start with those of the type around it.
                let mut arguments = owner.arguments();
                arguments.extend(self.type_arguments(&name.type_arguments)?);
                return StaticType::instance(&self.target, &nested, &arguments).map(Some);
            }
        }
        Ok(None)
    }

    /// The type of this name in a namespace. If there is none, the two names may be a longer namespace.
    pub(super) fn type_in_namespace(&self, namespace: &Namespace, name: &Name) -> Result<Meaning> {
        for full_name in &namespace.full_names {
            let full_name = qualified(full_name, &metadata_name(name));
            let visible = self.visible_type(&full_name);
            if let Some(definition) = visible.or_else(|| find_definition(&self.target, &full_name))
            {
                return self.instantiated(&definition, name);
            }
        }
        let longer = |outer: &String| qualified(outer, &name.text);
        Ok(Meaning::Unknown(Namespace {
            written: longer(&namespace.written),
            full_names: namespace.full_names.iter().map(longer).collect(),
        }))
    }

    /// The type that a name with no dot before it stands for. If there is none, the name may be a namespace.
    pub(super) fn simple_type(&self, name: &Name) -> Result<Meaning> {
        if let Some(ty) = self.keyword_or_type_parameter(name)? {
            return Ok(Meaning::Type(ty));
        }
        for outer in self.enclosing_types() {
            if let Some(nested) = self.find_nested(&outer, name)? {
                return Ok(Meaning::Type(nested));
            }
        }
        for level in &self.imports()?.levels {
            if let Some(meaning) = self.type_at_level(level, name)? {
                return Ok(meaning);
            }
        }
        self.type_out_of_scope(name)
    }

    /// The type that a keyword such as `int` stands for, or a generic parameter of the frame.
    pub(super) fn keyword_or_type_parameter(&self, name: &Name) -> Result<Option<StaticType>> {
        if let Some(system_name) = type_of_keyword(&name.text) {
            return StaticType::core(&self.target, &format!("System.{system_name}"), &[]).map(Some);
        }
        if !name.type_arguments.is_empty() {
            return Ok(None);
        }
        let mut parameters = frame_type_arguments(&self.frame)
            .unwrap_or_default()
            .into_iter();
        Ok(parameters.rfind(|each| each.name() == name.text))
    }

    /// What a name means in one namespace, or by the directives that were written there.
    pub(super) fn type_at_level(&self, level: &Level, name: &Name) -> Result<Option<Meaning>> {
        let wanted = metadata_name(name);
        if let Some(definition) = self.visible_type(&qualified(&level.namespace, &wanted)) {
            return self.instantiated(&definition, name).map(Some);
        }
        match level.alias(&wanted) {
            Some(Import::TypeAlias { ty, .. }) => {
                let instantiation = Instantiation::of_module(&self.frame);
                let ty = instantiation.resolve_token(*ty, &TypeAttributes::default())?;
                return Ok(Some(Meaning::Type(ty)));
            }
            Some(Import::NamespaceAlias { namespace, .. }) => {
                return Ok(Some(Meaning::Unknown(Namespace {
                    written: wanted,
                    full_names: vec![namespace.clone()],
                })));
            }
            _ => {}
        }
        let mut full_names: Vec<_> = level
            .used_namespaces()
            .map(|each| qualified(each, &wanted))
            .collect();
        full_names.sort();
        full_names.dedup();
        let mut found = full_names
            .iter()
            .filter_map(|full| Some((full, self.visible_type(full)?)));
        if let Some((first, definition)) = found.next() {
            if let Some((second, _)) = found.next() {
                bail!(
                    "`{}` may mean {first} or {second}. Write its namespace",
                    name.text
                );
            }
            return self.instantiated(&definition, name).map(Some);
        }
        for outer in self.statically_imported(level) {
            if let Some(nested) = self.find_nested(&outer, name)? {
                return Ok(Some(Meaning::Type(nested)));
            }
        }
        Ok(None)
    }

    /// Finds a type that no directive brings into scope: in the usual namespaces, and then in any other.
    pub(super) fn type_out_of_scope(&self, name: &Name) -> Result<Meaning> {
        let levels = &self.imports()?.levels;
        let wanted = metadata_name(name);
        let is_own_namespace = |level: &Level| level.namespace.rsplit('.').next() == Some(&wanted);
        // These two start most dotted names, and are not worth a search of every type.
        let is_namespace =
            matches!(&*wanted, "System" | "Microsoft") || levels.iter().any(is_own_namespace);
        if !is_namespace {
            ensure!(
                !self.refers_to_type_in_scope(&wanted)?,
                "the program has not loaded the assembly that has `{}` yet",
                name.text
            );
            let mut usual = USUAL_NAMESPACES
                .iter()
                .filter_map(|each| self.visible_type(&qualified(each, &wanted)));
            let anywhere = || {
                search_order(&self.target)
                    .iter()
                    .find_map(|each| only_type_named(each, &wanted))
            };
            if let Some(definition) = usual.next().or_else(anywhere) {
                return self.instantiated(&definition, name);
            }
        }
        Ok(Meaning::Unknown(Namespace {
            written: name.text.clone(),
            full_names: levels
                .iter()
                .map(|level| qualified(&level.namespace, &name.text))
                .collect(),
        }))
    }

    /// Whether the frame's assembly refers to a type of this name in one of the namespaces that are in scope.
    fn refers_to_type_in_scope(&self, name: &str) -> Result<bool> {
        let assembly = self.frame.module.assembly()?;
        let levels = &self.imports()?.levels;
        for id in assembly.tables.ids::<TypeRef>() {
            let (namespace, own) = assembly.short_name(id.token())?;
            let is_used = |level: &Level| {
                level
                    .used_namespaces()
                    .any(|used| used.as_bytes() == namespace)
            };
            if own == name.as_bytes() && levels.iter().any(is_used) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The top-level type of this reflection name that the frame's code can see. Its own assembly's comes first.
    fn visible_type(&self, full_name: &str) -> Option<Definition> {
        let in_module = |module: &Rc<Module>| {
            Definition::in_module(module, full_name).filter(|each| self.sees_type(each))
        };
        in_module(&self.frame.module)
            .or_else(|| search_order(&self.target).iter().find_map(in_module))
    }

    fn instantiated(&self, definition: &Definition, name: &Name) -> Result<Meaning> {
        let arguments = self.type_arguments(&name.type_arguments)?;
        StaticType::instance(&self.target, definition, &arguments).map(Meaning::Type)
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
fn outer_type(inner: &StaticType) -> Option<StaticType> {
    let definition = inner.erased.definition.as_ref()?;
    let assembly = &definition.assembly;
    let outer = *assembly.nesting(definition.id).ok()?.get(1)?;
    // A nested type's arguments start with those of the type around it.
    let arity = assembly.generic_parameters(outer.token()).ok()?.len();
    let outer = Definition::new(&definition.module, outer).ok()?;
    StaticType::instance(inner.target(), &outer, inner.arguments().get(..arity)?).ok()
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
        let is_named = |own: &str| generated::file_local_name(own).unwrap_or(own) == name;
        is_visible && tables.string(row.name).is_ok_and(|own| is_named(&own))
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
