//! A marked method's details: its wire name, parameters, hints and URI, from the same reading as its contract.

use std::rc::Rc;

use foldhash::HashMap;
use serde_json::Value as Json;

use super::{marks, values};
use crate::discovery::declaration::{Declaration, is_built_in};
use crate::discovery::flow::{Definition, Property, Setting};
use crate::discovery::model::{CatalogAssembly, Details, Hints, Kind, Parameter, Reading};
use crate::discovery::naming::Naming;
use crate::discovery::reflection::World;
use crate::discovery::schema::{Serializer, json_constant};
use crate::metadata::ecma::Id;
use crate::metadata::ecma::attribute::Arguments;
use crate::metadata::ecma::rows::MethodDef;
use crate::metadata::{Error, Result};

/// What a mark may say of the details.
const PROPERTIES: [Property; 6] = [
    Property::Uri,
    Property::MimeType,
    Property::ReadOnly,
    Property::Destructive,
    Property::Idempotent,
    Property::OpenWorld,
];

pub struct Reader<'a> {
    world: &'a World,
    naming: Naming,
    serializer: Rc<Serializer>,
}

impl<'a> Reader<'a> {
    pub fn new(world: &'a World, naming: Naming) -> Self {
        Self {
            world,
            naming,
            serializer: Rc::default(),
        }
    }

    /// `arguments` are those of the method's mark, which need not be the SDK's own attribute.
    pub fn read(&self, id: Id<MethodDef>, kind: Kind, arguments: &Arguments) -> Result<Details> {
        let assembly = &self.world.root.assembly;
        let written = assembly.declaration(id)?;
        let method = self
            .world
            .root
            .method(id)
            .ok_or(Error::Corrupt("a method belongs to no type"))?;
        let mut definition = Definition::plain(kind, method, self.serializer.clone());
        let named = PROPERTIES.map(|property| {
            (
                property,
                values::named(arguments, property.name()).find_map(json_constant),
            )
        });
        for (property, value) in named
            .into_iter()
            .chain([(Property::Name, values::name(arguments).map(Json::from))])
        {
            definition.options.extend(value.map(|value| {
                (
                    property,
                    Setting {
                        value: Some(value),
                        variability: None,
                    },
                )
            }));
        }
        let declaration = Declaration::of(&definition);

        let mut parameters = Vec::new();
        for (declared, written) in declaration.parameters.iter().zip(&written.parameters) {
            let marks = written
                .token
                .map(|token| marks::marks_on(assembly, token))
                .transpose()?;
            parameters.push(Parameter {
                name: written.name.clone(),
                type_name: written.type_name.clone(),
                default: written.default.clone(),
                description: values::description(assembly, &marks.unwrap_or_default())?,
                injected: is_built_in(declared, kind),
            });
        }
        let text = |setting: Setting| setting.constant_text().map(str::to_owned);
        let hint = |property| declaration.setting(property).value?.as_bool();
        let wire_name = text(declaration.name(self.naming)).unwrap_or_default();
        let default_uri = || {
            let given: Vec<_> = declaration
                .parameters
                .iter()
                .filter(|each| !is_built_in(each, kind))
                .collect();
            // Any class or interface could be a service, which the SDK leaves out. A contract may settle that later.
            let is_settled = given
                .iter()
                .all(|each| each.ty.is_value_type() || each.ty.home().is_empty());
            let variables: Vec<&str> = given.iter().map(|each| each.name.as_str()).collect();
            (kind == Kind::Resource && is_settled)
                .then(|| self.naming.default_uri(&wire_name, &variables))
        };
        Ok(Details {
            breakpoint_name: assembly.name_for_frame(id)? + &written.overload_text(),
            parameters,
            hints: Hints {
                read_only: hint(Property::ReadOnly),
                destructive: hint(Property::Destructive),
                idempotent: hint(Property::Idempotent),
                open_world: hint(Property::OpenWorld),
            },
            uri_template: text(declaration.setting(Property::Uri)).or_else(default_uri),
            mime_type: text(declaration.setting(Property::MimeType)),
            wire_name,
        })
    }
}

/// Adds what only a server's start-up code tells: which parameters are services, and so which URI a resource has.
/// Where several servers list a method, that is what all of them agree on.
pub fn complete(assemblies: &mut [CatalogAssembly], readings: &[Reading]) {
    let mut by_method = HashMap::<(&str, &str), Vec<&Reading>>::default();
    for reading in readings {
        by_method
            .entry((&reading.type_name, &reading.method_name))
            .or_default()
            .push(reading);
    }
    for class in assemblies
        .iter_mut()
        .flat_map(|assembly| &mut assembly.classes)
    {
        for member in &mut class.members {
            let details = &mut member.details;
            let namesakes = by_method
                .get(&(class.type_name.as_str(), member.method_name.as_str()))
                .into_iter()
                .flatten();
            let is_overload = |reading: &&&Reading| {
                reading
                    .parameters
                    .iter()
                    .map(|(name, _)| name)
                    .eq(details.parameters.iter().map(|each| &each.name))
            };
            let own: Vec<&&Reading> = namesakes.filter(is_overload).collect();
            let Some(first) = own.first() else { continue };
            for (position, parameter) in details.parameters.iter_mut().enumerate() {
                parameter.injected |= own.iter().all(|reading| reading.parameters[position].1);
            }
            if details.uri_template.is_none() && own.iter().all(|reading| reading.uri == first.uri)
            {
                details.uri_template.clone_from(&first.uri);
            }
        }
    }
}
