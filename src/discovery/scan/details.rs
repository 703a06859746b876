//! A marked method's details: its wire name, parameters, hints and URI, from the same reading as its contract.

use std::rc::Rc;

use foldhash::HashMap;
use serde_json::Value as Json;

use super::{marks, values};
use crate::discovery::declaration::{Declaration, Definition, Property, Setting, is_built_in};
use crate::discovery::model::{CatalogAssembly, Details, Hints, Kind, MethodBinding, Parameter};
use crate::discovery::naming::Naming;
use crate::discovery::reflection::World;
use crate::discovery::schema::{Serializer, json_constant};
use crate::metadata::ecma::Id;
use crate::metadata::ecma::attribute::Arguments;
use crate::metadata::ecma::rows::MethodDef;
use crate::metadata::{Error, Result};

/// The properties of a mark that show in the details, besides the name.
const PROPERTIES: [Property; 6] = [
    Property::Uri,
    Property::MimeType,
    Property::ReadOnly,
    Property::Destructive,
    Property::Idempotent,
    Property::OpenWorld,
];

/// Reads the details of one assembly's marked methods.
pub struct DetailsReader<'a> {
    world: &'a World,
    naming: Naming,
    /// A definition needs serializer options, although no detail depends on them.
    serializer: Rc<Serializer>,
}

impl<'a> DetailsReader<'a> {
    pub fn new(world: &'a World, naming: Naming) -> Self {
        Self {
            world,
            naming,
            serializer: Rc::default(),
        }
    }

    /// The details of a method, as far as they do not depend on start-up code.
    /// `arguments` are those of the method's mark, which need not be the SDK's own attribute.
    pub fn read(&self, id: Id<MethodDef>, kind: Kind, arguments: &Arguments) -> Result<Details> {
        let assembly = &self.world.root.assembly;
        let written = assembly.declaration(id)?;
        let definition = self.definition(id, kind, arguments)?;
        let declaration = Declaration::of(&definition);

        let mut parameters = Vec::new();
        for (declared, written) in declaration.parameters.iter().zip(&written.parameters) {
            let marks = match written.token {
                Some(token) => marks::marks_on(assembly, token)?,
                None => Vec::new(),
            };
            parameters.push(Parameter {
                name: written.name.clone(),
                type_name: written.type_name.clone(),
                default: written.default.clone(),
                description: values::description(assembly, &marks)?,
                injected: is_built_in(declared, kind),
            });
        }
        let text = |setting: Setting| setting.constant_text().map(str::to_owned);
        let hint = |property| declaration.setting(property).value?.as_bool();
        let wire_name = text(declaration.name(self.naming)).unwrap_or_default();
        let uri_template = text(declaration.setting(Property::Uri))
            .or_else(|| self.default_uri(&declaration, &wire_name));
        Ok(Details {
            wire_name,
            breakpoint_name: assembly.name_for_frame(id)? + &written.overload_text(),
            parameters,
            hints: Hints {
                read_only: hint(Property::ReadOnly),
                destructive: hint(Property::Destructive),
                idempotent: hint(Property::Idempotent),
                open_world: hint(Property::OpenWorld),
            },
            uri_template,
            mime_type: text(declaration.setting(Property::MimeType)),
        })
    }

    /// A method's definition, with the mark's arguments as its options. So they count whatever class the mark has.
    fn definition(
        &self,
        id: Id<MethodDef>,
        kind: Kind,
        arguments: &Arguments,
    ) -> Result<Definition> {
        let method = self.world.root.method(id);
        let method = method.ok_or(Error::Corrupt("a method belongs to no type"))?;
        let mut definition = Definition::plain(kind, method, self.serializer.clone());
        let constant = |value: Json| Setting {
            value: Some(value),
            variability: None,
        };
        for property in PROPERTIES {
            if let Some(value) = values::named(arguments, property.name()).find_map(json_constant) {
                definition.options.insert(property, constant(value));
            }
        }
        if let Some(name) = values::name(arguments) {
            definition
                .options
                .insert(Property::Name, constant(name.into()));
        }
        Ok(definition)
    }

    /// The URI that the SDK gives a resource whose mark has none, if the method alone decides that URI.
    fn default_uri(&self, declaration: &Declaration<'_>, wire_name: &str) -> Option<String> {
        if declaration.definition.kind != Kind::Resource {
            return None;
        }
        let mut variables = Vec::new();
        for parameter in &declaration.parameters {
            if is_built_in(parameter, Kind::Resource) {
                continue;
            }
            // Any class or interface could be a service, which the SDK leaves out. A contract may settle that later.
            let is_data = parameter.ty.is_value_type() || parameter.ty.home().is_empty();
            if !is_data {
                return None;
            }
            variables.push(parameter.name.as_str());
        }
        Some(self.naming.default_uri(wire_name, &variables))
    }
}

/// Adds what only a server's start-up code tells: which parameters are services, and so which URI a resource has.
pub fn complete(assemblies: &mut [CatalogAssembly], bindings: &[MethodBinding]) {
    let mut by_name = HashMap::<(&str, &str), Vec<&MethodBinding>>::default();
    for binding in bindings {
        let name = (binding.type_name.as_str(), binding.method_name.as_str());
        by_name.entry(name).or_default().push(binding);
    }
    for class in assemblies
        .iter_mut()
        .flat_map(|assembly| &mut assembly.classes)
    {
        for member in &mut class.members {
            let name = (class.type_name.as_str(), member.method_name.as_str());
            if let Some(overloads) = by_name.get(&name) {
                complete_details(&mut member.details, overloads);
            }
        }
    }
}

/// Completes one method's details from the bindings of all the overloads of its name.
/// Where several servers list the method, only what all of them agree on is added.
fn complete_details(details: &mut Details, overloads: &[&MethodBinding]) {
    let has_same_parameters = |binding: &&MethodBinding| {
        let names = binding.parameters.iter().map(|each| &each.name);
        names.eq(details.parameters.iter().map(|each| &each.name))
    };
    let bindings: Vec<_> = overloads
        .iter()
        .copied()
        .filter(has_same_parameters)
        .collect();
    let Some(first) = bindings.first() else {
        return;
    };
    for (index, parameter) in details.parameters.iter_mut().enumerate() {
        parameter.injected |= bindings
            .iter()
            .all(|each| each.parameters[index].is_injected);
    }
    if details.uri_template.is_none() && bindings.iter().all(|each| each.uri == first.uri) {
        details.uri_template.clone_from(&first.uri);
    }
}
