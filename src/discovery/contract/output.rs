//! What a tool says of its result: an output schema, or a line in its description.

use serde_json::{Value as Json, json};

use super::described::DescribedItem;
use super::entries::ListEntry;
use super::item::Describer;
use crate::discovery::declaration::{Declaration, Property};
use crate::discovery::model::{Field, Key, SESSION_PROTOCOL, STATELESS_PROTOCOL, move_references};
use crate::discovery::reflection::{Attributes, Ty};
use crate::discovery::schema::{self, DESCRIPTION, Direction, SchemaNotes, SchemaRequest};
use crate::discovery::versions::Change;

/// Where a wrapper that refers to the result's schema keeps that schema.
const IN_DEFINITIONS: &str = "/$defs/output";
/// Where a plain wrapper keeps the result's schema.
const IN_RESULT_PROPERTY: &str = "/properties/result";

const CALL_RESULT: &str = "ModelContextProtocol.Protocol.CallToolResult";

/// An output schema as the server lists it.
struct ServedSchema {
    schema: Json,
    /// The JSON pointer at which the result's own schema stands. It is empty unless the SDK has wrapped that schema.
    position: &'static str,
}

impl ServedSchema {
    fn unwrapped(schema: Json) -> Self {
        Self {
            schema,
            position: "",
        }
    }
}

impl Describer<'_> {
    /// Adds the output schema of a tool with structured content. Any other tool may describe its result in words.
    pub(super) fn add_output(
        &self,
        declaration: &Declaration<'_>,
        entry: &ListEntry,
        described: &mut DescribedItem,
        notes: &mut SchemaNotes,
    ) {
        if let Some(ty) = declaration.result() {
            self.require_metadata(declaration.definition, ty, described);
        }
        let is_structured = described.resolve(
            declaration.uses_structured_content(),
            Property::UseStructuredContent,
            &[Key::OutputSchema, Key::Description],
        );
        if is_structured != Some(Json::Bool(true)) {
            self.append_result_description(declaration, described);
            return;
        }
        let Some(schema) = self.result_schema(declaration, described, notes) else {
            return;
        };
        if schema["type"] != "object" {
            self.doubt_wrapper(entry, described);
        }
        let served = self.as_served(declaration, schema);
        for doubt in notes.doubts.drain(..) {
            // The root of the result's schema decides the wrapper too, so a doubt about the root is about all of it.
            let position = if doubt.pointer.is_empty() {
                ""
            } else {
                served.position
            };
            let pointer = format!("{position}{}", doubt.pointer);
            described.doubt(Field::within(Key::OutputSchema, &pointer), doubt.reason);
        }
        described.origin.result_members = std::mem::take(&mut notes.nullable_members);
        described.item.set(Key::OutputSchema, Some(served.schema));
    }

    /// The schema of a tool's result: the one given to `Create`, or else that of the type which the mark names, or
    /// else that of the method's result.
    fn result_schema(
        &self,
        declaration: &Declaration<'_>,
        described: &mut DescribedItem,
        notes: &mut SchemaNotes,
    ) -> Option<Json> {
        if let Some(option) = declaration.option(Property::OutputSchema) {
            let given =
                described.resolve(option.clone(), Property::OutputSchema, &[Key::OutputSchema]);
            if given.is_some() {
                return given;
            }
        }
        let mark = declaration.mark.as_ref();
        let named_type = mark.and_then(|mark| mark.ty(mark.named("OutputSchemaType")));
        let description = match named_type {
            Some(_) => None,
            None => declaration.returned.attributes.text(DESCRIPTION),
        };
        let request = SchemaRequest {
            ty: named_type.as_ref().or(declaration.result())?,
            serializer: &declaration.definition.serializer,
            position: String::new(),
            description,
            attributes: &Attributes::default(),
            default: None,
            is_nullable: false,
            direction: Direction::Listed,
        };
        // The members that have been noted so far are those of the input.
        notes.nullable_members.clear();
        Some(schema::export(self.schemas, &request, notes))
    }

    /// Doubts an output schema that is no object, where its wrapper is not certain.
    /// From 2.0 on the SDK wraps a schema when it lists the tool, by the client's revision and by the tool's class.
    fn doubt_wrapper(&self, entry: &ListEntry, described: &mut DescribedItem) {
        if !self.has(Change::WrapsWhenListed) {
            return;
        }
        if let Some(reason) = &self.protocol_doubt {
            described.doubt(Key::OutputSchema, reason);
        }
        if entry.is_wrapped && self.protocol < STATELESS_PROTOCOL {
            described.doubt(
                Key::OutputSchema,
                "the SDK wraps the schema of a tool of the program's own class in another way",
            );
        }
    }

    /// Sets a schema that start-up code has put into the tool. Only from 2.0 on does the SDK still wrap such a schema.
    pub(super) fn set_output_schema(
        &self,
        declaration: &Declaration<'_>,
        schema: Option<Json>,
        described: &mut DescribedItem,
    ) {
        let served = match schema {
            Some(schema) if schema["type"] != "object" && self.has(Change::WrapsWhenListed) => {
                if self.protocol < STATELESS_PROTOCOL || self.protocol_doubt.is_some() {
                    let reason = "start-up code sets a schema that the SDK may wrap";
                    described.doubt(Key::OutputSchema, reason);
                }
                Some(self.as_served(declaration, schema).schema)
            }
            other => other,
        };
        described.item.set(Key::OutputSchema, served);
    }

    /// The output schema that a client of an earlier revision gets, if the SDK wraps it only for such a client.
    pub(super) fn legacy_output_schema(
        &self,
        declaration: &Declaration<'_>,
        described: &DescribedItem,
    ) -> Option<Json> {
        let schema = &described.item[Key::OutputSchema];
        if self.protocol < STATELESS_PROTOCOL || schema.is_null() || schema["type"] == "object" {
            return None;
        }
        let legacy = Describer {
            protocol: SESSION_PROTOCOL,
            protocol_doubt: None,
            ..*self
        };
        let served = legacy.as_served(declaration, schema.clone());
        // With an assumed version, the wrapper is only a guess.
        self.schemas
            .versions
            .take_doubt()
            .is_none()
            .then_some(served.schema)
    }

    /// Appends `Returns: ...` to a tool's description, if the program describes the result.
    fn append_result_description(
        &self,
        declaration: &Declaration<'_>,
        described: &mut DescribedItem,
    ) {
        if let Some(returns) = declaration.result_description(self.schemas.world)
            && self.has(Change::ReturnsSuffix)
        {
            let description = match described.item.text(Key::Description) {
                Some(text) if !text.trim().is_empty() => format!("{text}\nReturns: {returns}"),
                _ => format!("Returns: {returns}"),
            };
            described.item.set(Key::Description, Some(description));
        }
    }

    /// A result's schema under the server's revision of MCP. The older revisions need an object, so the SDK wraps
    /// any other schema for them.
    fn as_served(&self, declaration: &Declaration<'_>, mut schema: Json) -> ServedSchema {
        if self.protocol >= STATELESS_PROTOCOL || schema["type"] == "object" {
            return ServedSchema::unwrapped(schema);
        }
        let is_nullable_object = schema["type"] == json!(["object", "null"]);
        let result_type = declaration.result().map(Ty::name);
        // With these types, only the running tool decides whether its result is an object.
        let is_open_result = matches!(result_type, Some("System.Object" | CALL_RESULT));
        let uses_definitions =
            (is_nullable_object || is_open_result) && self.has(Change::OutputDefs);
        if is_nullable_object && !uses_definitions {
            schema["type"] = "object".into();
            return ServedSchema::unwrapped(schema);
        }

        let position = if uses_definitions {
            IN_DEFINITIONS
        } else {
            IN_RESULT_PROPERTY
        };
        if self.has(Change::WrappedRefs) {
            move_references(&mut schema, position);
        }
        let schema = if !uses_definitions {
            json!({"type": "object", "properties": {"result": schema}, "required": ["result"]})
        } else if is_nullable_object {
            let reference = format!("#{IN_DEFINITIONS}");
            json!({"type": "object", "$defs": {"output": schema}, "$ref": reference})
        } else {
            open_wrapper(schema, result_type)
        };
        ServedSchema { schema, position }
    }
}

/// A wrapper that allows the result either by itself or inside the property `result`.
fn open_wrapper(schema: Json, result_type: Option<&str>) -> Json {
    let bare = json!({"$ref": format!("#{IN_DEFINITIONS}")});
    let mut inner = bare.clone();
    if result_type == Some(CALL_RESULT) {
        inner["type"] = "null".into();
    }
    let wrapped = json!({"properties": {"result": inner}, "required": ["result"]});
    json!({"type": "object", "$defs": {"output": schema}, "anyOf": [bare, wrapped]})
}
