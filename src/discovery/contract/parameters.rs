//! An item's input schema, from its method's parameters.

use serde_json::{Map, Value as Json, json};

use super::entries::Entry;
use super::item::{Describer, Item};
use super::services::{SEQUENCE, is_built_in, looks_like_service};
use crate::discovery::model::{Argument, Kind, Role, pointer_step};
use crate::discovery::reflection::{Parameter, Ty};
use crate::discovery::schema::{DESCRIPTION, Notes, REQUIRED, Root, Shape};
use crate::discovery::versions::Change;
use crate::metadata::ecma::Value;

impl Describer<'_> {
    /// The doubts are left in `notes`, by their pointers into the schema.
    pub(super) fn input_schema(
        &self,
        entry: &Entry,
        parameters: &[Parameter],
        item: &mut Item,
        notes: &mut Notes,
    ) -> Json {
        let (mut properties, mut required, mut headers) = (Map::new(), Vec::new(), Vec::new());
        for parameter in parameters {
            let (ty, attributes) = (&parameter.ty, &parameter.attributes);
            if matches!(ty.name(), Ty::REFERENCE | Ty::POINTER | "System.Span`1" | "System.ReadOnlySpan`1") {
                notes.throws.push(format!("the parameter {} is a reference, a pointer or a span", parameter.name));
            }
            let renamed = attributes
                .text("Microsoft.Extensions.AI.AIParameterName")
                .filter(|_| self.has(Change::ParameterNameAttribute));
            let name = renamed.clone().unwrap_or_else(|| parameter.name.clone());
            let position = format!("/properties/{}", pointer_step(&name));
            let mut argument = Argument { name: name.clone(), type_name: ty.csharp(), role: Role::Injected };
            if self.is_supplied(entry, parameter, &position, notes) {
                if ty.argument_of(SEQUENCE).is_some_and(|element| self.is_data(element, parameter)) {
                    argument.role = Role::Claimed;
                }
                item.origin.parameters.push(argument);
                continue;
            }
            let default = self.default_of(parameter, notes);
            let is_nullable = entry.method.takes_null(parameter) == Some(true);
            let is_required = (default.is_none() && !parameter.is_optional)
                || (attributes.has(REQUIRED) && self.has(Change::RequiredAttribute));
            let description = attributes.text(DESCRIPTION);
            let root = Root {
                ty,
                serializer: &entry.serializer,
                position,
                description,
                attributes,
                default: default.as_ref(),
                is_nullable,
            };
            let mut schema = self.schemas.export(&root, notes);
            if let Some(header) =
                attributes.text("ModelContextProtocol.Server.McpHeader").filter(|_| entry.kind == Kind::Tool)
            {
                notes.throws.extend(header_fault(&header, parameter, &headers));
                headers.push(header.to_lowercase());
                if let Some(keywords) = schema.as_object_mut().filter(|_| renamed.is_none()) {
                    keywords.insert("x-mcp-header".into(), header.into());
                }
            }
            self.require_metadata(entry, ty, item);
            let is_unregistered = self.startup.is_found && looks_like_service(ty, &self.schemas);
            argument.role = if is_unregistered { Role::Unregistered } else { Role::Given { is_nullable, is_required } };
            item.origin.parameters.push(argument);
            required.extend(is_required.then(|| name.clone()));
            if properties.insert(name, schema).is_some() {
                notes.throws.push(format!("the parameter {} has the name of another", parameter.name));
            }
        }
        let mut schema = json!({"type": "object", "properties": properties});
        if !required.is_empty() {
            schema["required"] = required.into();
        }
        schema
    }

    fn is_supplied(&self, entry: &Entry, parameter: &Parameter, position: &str, notes: &mut Notes) -> bool {
        if is_built_in(parameter, entry.kind) {
            return true;
        }
        // `Create` asks the container only if it is given one.
        if entry.made.as_ref().is_some_and(|made| !made.is_open && !made.settings.contains_key("Services")) {
            return false;
        }
        let verdict = self.services.judge(&parameter.ty, &self.schemas);
        notes.doubts.extend(verdict.doubt.map(|reason| (position.to_owned(), reason)));
        verdict.is_supplied
    }

    /// Whether a sequence of these is meant for the caller to give.
    fn is_data(&self, element: &Ty, parameter: &Parameter) -> bool {
        match self.schemas.shape(element) {
            Shape::Object(_) | Shape::Unknown => {
                !self.services.judge(element, &self.schemas).is_supplied
                    && (parameter.attributes.has(DESCRIPTION) || !looks_like_service(element, &self.schemas))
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
            let (types, value) = (attribute.parameter_types(), attribute.arguments.fixed.last().cloned());
            match &types[..] {
                [given] if given == wanted || [given, wanted].iter().any(|ty| ty.name() == "System.Object") => {}
                [_] if value == Some(Value::Null) => {}
                [given] => notes.throws.push(format!(
                    "the [DefaultValue] of {} is {}, not {}",
                    parameter.name,
                    given.csharp(),
                    wanted.csharp()
                )),
                _ => notes.doubts.push((position(), "a type converter makes its [DefaultValue] from text".to_owned())),
            }
            return value;
        }
        if parameter.default.is_some() || !parameter.is_optional || !self.has(Change::OptionalIsNull) {
            return parameter.default.clone();
        }
        if parameter.ty.is_value_type() && parameter.ty.underlying().is_none() {
            notes.throws.push(format!("the parameter {} is [Optional] with no default value", parameter.name));
        }
        Some(Value::Null)
    }

    /// Without reflection, the SDK knows only a few types.
    pub(super) fn require_metadata(&self, entry: &Entry, ty: &Ty, item: &mut Item) {
        if self.schemas.versions.has_reflection
            || entry.serializer.has_metadata
            || entry.made.as_ref().is_some_and(|made| made.is_open)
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
            item.origin.lacks_metadata.push(ty.csharp());
        }
    }
}

fn header_fault(header: &str, parameter: &Parameter, earlier: &[String]) -> Option<String> {
    const TYPES: [&str; 9] = ["String", "Boolean", "Byte", "SByte", "Int16", "UInt16", "Int32", "UInt32", "Int64"];
    let is_token = !header.is_empty()
        && header.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte));
    let fault = match parameter.ty.underlying().unwrap_or(&parameter.ty).name().strip_prefix("System.") {
        _ if !is_token => "is not a valid name for an HTTP header",
        _ if earlier.contains(&header.to_lowercase()) => "is used twice",
        Some(name) if TYPES.contains(&name) => return None,
        _ => "is on a type other than string, bool or an integer",
    };
    Some(format!("the [McpHeader] of {} {fault}", parameter.name))
}
