//! An item's input schema, from its method's parameters.

use serde_json::{Map, Value as Json, json};

use super::item::{Described, Describer};
use super::services::{SEQUENCE, Verdict, judge, looks_like_service};
use crate::discovery::declaration::{Declaration, is_built_in};
use crate::discovery::flow::Definition;
use crate::discovery::model::{Argument, Kind, Role, pointer_step};
use crate::discovery::reflection::{Parameter, Ty};
use crate::discovery::schema::{DESCRIPTION, Direction, Notes, REQUIRED, Root, Shape};
use crate::discovery::versions::Change;
use crate::metadata::ecma::Value;

pub(super) struct Input {
    pub schema: Json,
    /// Each parameter that may or may not be a service: its pointer into the schema, and the reason.
    pub doubts_about_services: Vec<(String, String)>,
}

impl Describer<'_> {
    /// The other doubts are left in `notes`, by their pointers into the schema.
    pub(super) fn input_schema(
        &self,
        declaration: &Declaration<'_>,
        described: &mut Described,
        notes: &mut Notes,
    ) -> Input {
        let definition = declaration.definition;
        let mut doubts_about_services = Vec::new();
        let (mut properties, mut required, mut headers) = (Map::new(), Vec::new(), Vec::new());
        for parameter in &declaration.parameters {
            let (ty, attributes) = (&parameter.ty, &parameter.attributes);
            if matches!(
                ty.name(),
                Ty::REFERENCE | Ty::POINTER | "System.Span`1" | "System.ReadOnlySpan`1"
            ) {
                notes.throws.push(format!(
                    "the parameter {} is a reference, a pointer or a span",
                    parameter.name
                ));
            }
            let renamed = attributes
                .text("Microsoft.Extensions.AI.AIParameterName")
                .filter(|_| self.has(Change::ParameterNameAttribute));
            let name = renamed.clone().unwrap_or_else(|| parameter.name.clone());
            let position = format!("/properties/{}", pointer_step(&name));
            let mut argument = Argument {
                name: name.clone(),
                type_name: ty.csharp(),
                role: Role::Injected,
            };
            let verdict = self.is_supplied(definition, parameter);
            let is_undecided = verdict.doubt.is_some();
            doubts_about_services.extend(verdict.doubt.map(|reason| (position.clone(), reason)));
            if verdict.is_supplied {
                if is_undecided {
                    argument.role = Role::Undecided;
                } else if ty
                    .argument_of(SEQUENCE)
                    .is_some_and(|element| self.is_data(definition, element, parameter))
                {
                    argument.role = Role::Claimed;
                }
                described.origin.parameters.push(argument);
                continue;
            }
            let default = self.default_of(parameter, notes);
            let is_nullable = definition.method.takes_null(parameter) == Some(true);
            let is_required = (default.is_none() && !parameter.is_optional)
                || (attributes.has(REQUIRED) && self.has(Change::RequiredAttribute));
            let description = attributes.text(DESCRIPTION);
            let root = Root {
                ty,
                serializer: &definition.serializer,
                position,
                description,
                attributes,
                default: default.as_ref(),
                is_nullable,
                direction: Direction::Listed,
            };
            let mut schema = self.schemas.export(&root, notes);
            if let Some(header) = attributes
                .text("ModelContextProtocol.Server.McpHeader")
                .filter(|_| definition.kind == Kind::Tool)
            {
                notes
                    .throws
                    .extend(header_fault(&header, parameter, &headers));
                headers.push(header.to_lowercase());
                if let Some(keywords) = schema.as_object_mut().filter(|_| renamed.is_none()) {
                    keywords.insert("x-mcp-header".into(), header.into());
                }
            }
            self.require_metadata(definition, ty, described);
            argument.role = match looks_like_service(ty, self.schemas) {
                _ if is_undecided && !attributes.has(DESCRIPTION) => Role::Undecided,
                true if self.has_startup && !is_undecided => Role::Unregistered,
                _ => Role::Given {
                    is_nullable,
                    is_required,
                },
            };
            described.origin.parameters.push(argument);
            required.extend(is_required.then(|| name.clone()));
            if properties.insert(name, schema).is_some() {
                notes.throws.push(format!(
                    "the parameter {} has the name of another",
                    parameter.name
                ));
            }
        }
        let mut schema = json!({"type": "object", "properties": properties});
        if !required.is_empty() {
            schema["required"] = required.into();
        }
        Input {
            schema,
            doubts_about_services,
        }
    }

    fn is_supplied(&self, definition: &Definition, parameter: &Parameter) -> Verdict {
        match &definition.services {
            _ if is_built_in(parameter, definition.kind) => Verdict {
                is_supplied: true,
                doubt: None,
            },
            Some(services) => judge(services, &parameter.ty, self.schemas),
            // `Create` asks the container only if it is given one.
            None => Verdict {
                is_supplied: false,
                doubt: None,
            },
        }
    }

    /// Whether a sequence of these is meant for the caller to give.
    fn is_data(&self, definition: &Definition, element: &Ty, parameter: &Parameter) -> bool {
        match self.schemas.shape(element) {
            Shape::Object(_) | Shape::Unknown => {
                definition
                    .services
                    .as_ref()
                    .is_none_or(|services| !judge(services, element, self.schemas).is_supplied)
                    && (parameter.attributes.has(DESCRIPTION)
                        || !looks_like_service(element, self.schemas))
            }
            _ => true,
        }
    }

    fn default_of(&self, parameter: &Parameter, notes: &mut Notes) -> Option<Value> {
        let wanted = parameter.ty.underlying().unwrap_or(&parameter.ty);
        let position = || format!("/properties/{}", pointer_step(&parameter.name));
        if let Some(attribute) = parameter
            .attributes
            .find("System.ComponentModel.DefaultValue")
            .filter(|_| self.has(Change::DefaultValueAttribute))
        {
            let (types, value) = (
                attribute.parameter_types(),
                attribute.arguments.fixed.last().cloned(),
            );
            match &types[..] {
                [given]
                    if given == wanted
                        || [given, wanted]
                            .iter()
                            .any(|ty| ty.name() == "System.Object") => {}
                [_] if value == Some(Value::Null) => {}
                [given] => notes.throws.push(format!(
                    "the [DefaultValue] of {} is {}, not {}",
                    parameter.name,
                    given.csharp(),
                    wanted.csharp()
                )),
                _ => notes.doubts.push((
                    position(),
                    "a type converter makes its [DefaultValue] from text".to_owned(),
                )),
            }
            return value;
        }
        if parameter.default.is_some()
            || !parameter.is_optional
            || !self.has(Change::OptionalIsNull)
        {
            return parameter.default.clone();
        }
        if parameter.ty.is_value_type() && parameter.ty.underlying().is_none() {
            notes.throws.push(format!(
                "the parameter {} is [Optional] with no default value",
                parameter.name
            ));
        }
        Some(Value::Null)
    }

    /// Without reflection, the SDK knows only a few types.
    pub(super) fn require_metadata(
        &self,
        definition: &Definition,
        ty: &Ty,
        described: &mut Described,
    ) {
        if self.schemas.versions.has_reflection
            || definition.serializer.has_metadata
            || definition.has_unknown_options
        {
            return;
        }
        let is_own = |ty: &Ty| self.schemas.world.own_class(ty).is_some();
        let element = ty.arguments().last().map(Ty::name);
        let is_known_missing = match ty.simple_name() {
            Ty::VECTOR => matches!(element, Some("System.Byte" | "System.Int32")),
            "IReadOnlyList`1" | "Dictionary`2" => element == Some("System.String"),
            _ => false,
        };
        if is_known_missing || is_own(ty) || ty.arguments().iter().any(is_own) {
            described.origin.lacks_metadata.push(ty.csharp());
        }
    }
}

fn header_fault(header: &str, parameter: &Parameter, earlier: &[String]) -> Option<String> {
    const TYPES: [&str; 9] = [
        "String", "Boolean", "Byte", "SByte", "Int16", "UInt16", "Int32", "UInt32", "Int64",
    ];
    let is_token = !header.is_empty()
        && header
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte));
    let fault = match parameter
        .ty
        .underlying()
        .unwrap_or(&parameter.ty)
        .name()
        .strip_prefix("System.")
    {
        _ if !is_token => "is not a valid name for an HTTP header",
        _ if earlier.contains(&header.to_lowercase()) => "is used twice",
        Some(name) if TYPES.contains(&name) => return None,
        _ => "is on a type other than string, bool or an integer",
    };
    Some(format!("the [McpHeader] of {} {fault}", parameter.name))
}
