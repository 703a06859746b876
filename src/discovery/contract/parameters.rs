//! An item's input schema, from its method's parameters.

use serde_json::{Map, Value as Json, json};

use super::described::DescribedItem;
use super::item::Describer;
use super::services::{SEQUENCE, Verdict, is_abstract_data, judge, looks_like_service};
use crate::discovery::declaration::{Declaration, Definition, is_built_in};
use crate::discovery::model::{Kind, MethodParameter, ParameterRole, pointer_step};
use crate::discovery::reflection::{Attribute, Parameter, Ty};
use crate::discovery::schema::{
    self, DESCRIPTION, Direction, REQUIRED, SchemaDoubt, SchemaNotes, SchemaRequest, Shape,
};
use crate::discovery::versions::Change;
use crate::metadata::ecma::Value;

/// The types in `System` that a parameter with `[McpHeader]` may have.
const HEADER_TYPES: [&str; 9] = [
    "String", "Boolean", "Byte", "SByte", "Int16", "UInt16", "Int32", "UInt32", "Int64",
];
/// The characters besides letters and digits that the name of an HTTP header may have.
const HEADER_PUNCTUATION: &[u8] = b"!#$%&'*+-.^_`|~";

/// The schema of the arguments that a caller gives.
pub(super) struct InputSchema {
    pub schema: Json,
    /// A doubt for each parameter that may or may not be a service.
    pub service_doubts: Vec<SchemaDoubt>,
}

/// The parts of an input schema that have been gathered so far.
#[derive(Default)]
struct InputParts {
    properties: Map<String, Json>,
    required: Vec<String>,
    /// The names of the HTTP headers that parameters have taken, in lower case.
    headers: Vec<String>,
}

/// A parameter with its name on the wire.
struct WireParameter<'a> {
    declared: &'a Parameter,
    name: String,
    /// Whether `[AIParameterName]` gives the name.
    is_renamed: bool,
    /// Whether it is in doubt that the caller gives the value, and not the container.
    is_undecided: bool,
}

impl Describer<'_> {
    /// Builds the input schema, and adds each parameter to the item's origin.
    /// The doubts that are not about services are left in `notes`, with their pointers into the schema.
    pub(super) fn input_schema(
        &self,
        declaration: &Declaration<'_>,
        described: &mut DescribedItem,
        notes: &mut SchemaNotes,
    ) -> InputSchema {
        let definition = declaration.definition;
        let mut parts = InputParts::default();
        let mut service_doubts = Vec::new();
        for declared in &declaration.parameters {
            if cannot_be_boxed(&declared.ty) {
                notes.throws.push(format!(
                    "the parameter {} is a reference, a pointer or a span",
                    declared.name
                ));
            }
            let new_name = self.new_name_of(declared);
            let verdict = self.judge_parameter(definition, declared);
            let parameter = WireParameter {
                declared,
                is_renamed: new_name.is_some(),
                name: new_name.unwrap_or_else(|| declared.name.clone()),
                is_undecided: verdict.doubt.is_some(),
            };
            if let Some(reason) = verdict.doubt {
                let pointer = property_pointer(&parameter.name);
                service_doubts.push(SchemaDoubt { pointer, reason });
            }
            let role = if verdict.is_supplied {
                self.role_of_supplied(definition, &parameter)
            } else {
                self.require_metadata(definition, &declared.ty, described);
                self.add_argument(definition, &parameter, &mut parts, notes)
            };
            described.origin.parameters.push(MethodParameter {
                name: parameter.name,
                declared_name: declared.name.clone(),
                type_name: declared.ty.csharp(),
                role,
            });
        }
        let mut schema = json!({"type": "object", "properties": parts.properties});
        if !parts.required.is_empty() {
            schema["required"] = parts.required.into();
        }
        InputSchema {
            schema,
            service_doubts,
        }
    }

    /// The name that `[AIParameterName]` gives a parameter, where the program's libraries know that attribute.
    fn new_name_of(&self, parameter: &Parameter) -> Option<String> {
        let name = parameter
            .attributes
            .text("Microsoft.Extensions.AI.AIParameterName")?;
        self.has(Change::ParameterNameAttribute).then_some(name)
    }

    /// Whether the SDK or the container supplies a parameter.
    fn judge_parameter(&self, definition: &Definition, parameter: &Parameter) -> Verdict {
        if is_built_in(parameter, definition.kind) {
            return Verdict::SUPPLIED;
        }
        match &definition.services {
            Some(services) => judge(services, &parameter.ty, self.schemas),
            // `Create` asks the container only if it is given one.
            None => Verdict::NOT_SUPPLIED,
        }
    }

    /// The role of a parameter that is left out of the schema.
    fn role_of_supplied(
        &self,
        definition: &Definition,
        parameter: &WireParameter<'_>,
    ) -> ParameterRole {
        if parameter.is_undecided {
            ParameterRole::Undecided
        } else if self.is_sequence_of_data(definition, parameter.declared) {
            ParameterRole::Claimed
        } else {
            ParameterRole::Injected
        }
    }

    /// Whether a parameter is an `IEnumerable<T>` that is meant for the caller to give.
    fn is_sequence_of_data(&self, definition: &Definition, parameter: &Parameter) -> bool {
        let Some(element) = parameter.ty.argument_of(SEQUENCE) else {
            return false;
        };
        if !matches!(
            self.schemas.shapes.of(element),
            Shape::Object(_) | Shape::Unknown
        ) {
            return true;
        }
        if let Some(services) = &definition.services
            && judge(services, element, self.schemas).is_supplied
        {
            return false;
        }
        parameter.attributes.has(DESCRIPTION) || !looks_like_service(element, self.schemas)
    }

    /// Adds a parameter that the caller gives to the schema, and gives the parameter's role.
    fn add_argument(
        &self,
        definition: &Definition,
        parameter: &WireParameter<'_>,
        parts: &mut InputParts,
        notes: &mut SchemaNotes,
    ) -> ParameterRole {
        let declared = parameter.declared;
        let attributes = &declared.attributes;
        let default = self.default_of(declared, notes);
        let is_nullable = definition.method.takes_null(declared) == Some(true);
        let is_required = (default.is_none() && !declared.is_optional)
            || (attributes.has(REQUIRED) && self.has(Change::RequiredAttribute));
        let request = SchemaRequest {
            ty: &declared.ty,
            serializer: &definition.serializer,
            position: property_pointer(&parameter.name),
            description: attributes.text(DESCRIPTION),
            attributes,
            default: default.as_ref(),
            is_nullable,
            direction: Direction::Listed,
        };
        let mut schema = schema::export(self.schemas, &request, notes);
        if definition.kind == Kind::Tool {
            add_header(parameter, &mut schema, &mut parts.headers, notes);
        }
        if is_required {
            parts.required.push(parameter.name.clone());
        }
        let replaced = parts.properties.insert(parameter.name.clone(), schema);
        if replaced.is_some() {
            let cause = format!("the parameter {} has the name of another", declared.name);
            notes.throws.push(cause);
        }

        // A description shows that a parameter is meant for the caller.
        if parameter.is_undecided && !attributes.has(DESCRIPTION) {
            ParameterRole::Undecided
        } else if !parameter.is_undecided
            && self.has_startup
            && looks_like_service(&declared.ty, self.schemas)
            && !is_abstract_data(declared, self.schemas)
        {
            ParameterRole::Unregistered
        } else {
            ParameterRole::Given {
                is_nullable,
                is_required,
            }
        }
    }

    /// A parameter's default value, from `[DefaultValue]`, from its declaration, or from a bare `[Optional]`.
    fn default_of(&self, parameter: &Parameter, notes: &mut SchemaNotes) -> Option<Value> {
        if let Some(attribute) = parameter
            .attributes
            .find("System.ComponentModel.DefaultValue")
            && self.has(Change::DefaultValueAttribute)
        {
            return default_from_attribute(&attribute, parameter, notes);
        }
        if parameter.default.is_none() && parameter.is_optional && self.has(Change::OptionalIsNull)
        {
            if parameter.ty.is_value_type() && parameter.ty.underlying().is_none() {
                notes.throws.push(format!(
                    "the parameter {} is [Optional] with no default value",
                    parameter.name
                ));
            }
            return Some(Value::Null);
        }
        parameter.default.clone()
    }

    /// Notes a type that the SDK cannot serialize because reflection is off. The SDK then knows only a few types.
    pub(super) fn require_metadata(
        &self,
        definition: &Definition,
        ty: &Ty,
        described: &mut DescribedItem,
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

/// The JSON pointer to an argument's schema in the input schema.
fn property_pointer(name: &str) -> String {
    format!("/properties/{}", pointer_step(name))
}

/// Whether a type is a reference, a pointer or a span, none of which can be passed as an `object`.
fn cannot_be_boxed(ty: &Ty) -> bool {
    matches!(
        ty.name(),
        Ty::REFERENCE | Ty::POINTER | "System.Span`1" | "System.ReadOnlySpan`1"
    )
}

/// The value of a parameter's `[DefaultValue]`. A value of the wrong type, or one that is made from text, is noted.
fn default_from_attribute(
    attribute: &Attribute,
    parameter: &Parameter,
    notes: &mut SchemaNotes,
) -> Option<Value> {
    let value = attribute.arguments.fixed.last().cloned();
    let [given] = &attribute.parameter_types()[..] else {
        notes.doubts.push(SchemaDoubt {
            pointer: property_pointer(&parameter.name),
            reason: "a type converter makes its [DefaultValue] from text".to_owned(),
        });
        return value;
    };
    let wanted = parameter.ty.underlying().unwrap_or(&parameter.ty);
    let is_object = |ty: &Ty| ty.name() == "System.Object";
    let fits =
        given == wanted || is_object(given) || is_object(wanted) || value == Some(Value::Null);
    if !fits {
        notes.throws.push(format!(
            "the [DefaultValue] of {} is {}, not {}",
            parameter.name,
            given.csharp(),
            wanted.csharp()
        ));
    }
    value
}

/// Adds `x-mcp-header` to the schema of a tool's parameter that has `[McpHeader]`, and adds its name to `headers`.
fn add_header(
    parameter: &WireParameter<'_>,
    schema: &mut Json,
    headers: &mut Vec<String>,
    notes: &mut SchemaNotes,
) {
    let declared = parameter.declared;
    let Some(header) = declared
        .attributes
        .text("ModelContextProtocol.Server.McpHeader")
    else {
        return;
    };
    if let Some(fault) = header_fault(&header, &declared.ty, headers) {
        let cause = format!("the [McpHeader] of {} {fault}", declared.name);
        notes.throws.push(cause);
    }
    headers.push(header.to_lowercase());
    // A renamed parameter does not get the keyword.
    if !parameter.is_renamed
        && let Some(keywords) = schema.as_object_mut()
    {
        keywords.insert("x-mcp-header".into(), header.into());
    }
}

/// Why the SDK refuses a header on a parameter of this type, if it does. `earlier` are the other parameters' headers.
fn header_fault(header: &str, ty: &Ty, earlier: &[String]) -> Option<&'static str> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || HEADER_PUNCTUATION.contains(&byte);
    let type_name = ty.underlying().unwrap_or(ty).name().strip_prefix("System.");
    if header.is_empty() || !header.bytes().all(is_allowed) {
        Some("is not a valid name for an HTTP header")
    } else if earlier.contains(&header.to_lowercase()) {
        Some("is used twice")
    } else if type_name.is_some_and(|name| HEADER_TYPES.contains(&name)) {
        None
    } else {
        Some("is on a type other than string, bool or an integer")
    }
}
