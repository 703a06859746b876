//! What a tool says of its result: an output schema, or a line in its description.

use serde_json::{Value as Json, json};

use super::entries::Entry;
use super::item::{Described, Describer};
use crate::discovery::declaration::Declaration;
use crate::discovery::flow::Property;
use crate::discovery::model::{Field, Key, STATELESS_PROTOCOL, move_references};
use crate::discovery::reflection::{Attributes, Ty};
use crate::discovery::schema::{DESCRIPTION, Direction, Notes, Root};
use crate::discovery::versions::Change;

const DEFINED: &str = "/$defs/output";
const RESULT: &str = "/properties/result";
const CALL_RESULT: &str = "ModelContextProtocol.Protocol.CallToolResult";

impl Describer<'_> {
    pub(super) fn output(
        &self,
        declaration: &Declaration<'_>,
        entry: &Entry,
        described: &mut Described,
        notes: &mut Notes,
    ) {
        if let Some(ty) = declaration.result() {
            self.require_metadata(declaration.definition, ty, described);
        }
        let structured = declaration.uses_structured_content();
        let keys = [Key::OutputSchema, Key::Description];
        if described.take(structured, Property::UseStructuredContent, &keys) != Some(true.into()) {
            return self.append_returns(declaration, described);
        }
        let named = declaration
            .mark
            .as_ref()
            .and_then(|mark| mark.ty(mark.named("OutputSchemaType")));
        let given = declaration
            .option(Property::OutputSchema)
            .cloned()
            .unwrap_or_default();
        let export = |ty: &Ty| {
            let root = Root {
                ty,
                serializer: &declaration.definition.serializer,
                position: String::new(),
                description: declaration
                    .returned
                    .attributes
                    .text(DESCRIPTION)
                    .filter(|_| named.is_none()),
                attributes: &Attributes::default(),
                default: None,
                is_nullable: false,
                direction: Direction::Listed,
            };
            notes.members.clear();
            self.schemas.export(&root, notes)
        };
        let given = described.take(given, Property::OutputSchema, &[Key::OutputSchema]);
        let Some(schema) = given.or_else(|| named.as_ref().or(declaration.result()).map(export))
        else {
            return;
        };
        let is_object = schema["type"] == "object";
        let (schema, position) = self.as_served(declaration, schema);
        for (pointer, reason) in notes.doubts.drain(..) {
            // What the root is decides the wrapper too.
            let pointer = if pointer.is_empty() {
                pointer
            } else {
                format!("{position}{pointer}")
            };
            described.doubt(Field::within(Key::OutputSchema, &pointer), reason);
        }
        // From 2.0 on the SDK wraps a schema when it lists it, by the client's revision and by the tool's class.
        if !is_object && self.has(Change::Protocol2026July) {
            described.doubts.extend(
                self.protocol_doubt
                    .clone()
                    .map(|reason| (Key::OutputSchema.into(), reason)),
            );
            if entry.is_wrapped && self.protocol < STATELESS_PROTOCOL {
                described.doubt(
                    Key::OutputSchema,
                    "the SDK wraps the schema of a tool of the program's own class in another way",
                );
            }
        }
        described.origin.result_members = std::mem::take(&mut notes.members);
        described.item.set(Key::OutputSchema, Some(schema));
    }

    /// A schema that start-up code has put into the tool. Only from 2.0 on does the SDK still wrap it then.
    pub(super) fn set_output_schema(
        &self,
        declaration: &Declaration<'_>,
        schema: Option<Json>,
        described: &mut Described,
    ) {
        let may_be_wrapped = schema
            .as_ref()
            .is_some_and(|schema| schema["type"] != "object")
            && self.has(Change::Protocol2026July);
        if may_be_wrapped && (self.protocol < STATELESS_PROTOCOL || self.protocol_doubt.is_some()) {
            described.doubt(
                Key::OutputSchema,
                "start-up code sets a schema that the SDK may wrap",
            );
        }
        let served = schema.map(|schema| {
            if may_be_wrapped {
                self.as_served(declaration, schema).0
            } else {
                schema
            }
        });
        described.item.set(Key::OutputSchema, served);
    }

    /// The schema under the server's revision, and where the result's own now stands in it.
    fn as_served(&self, declaration: &Declaration<'_>, schema: Json) -> (Json, &'static str) {
        let open_result = declaration
            .result()
            .map(Ty::name)
            .filter(|name| ["System.Object", CALL_RESULT].contains(name));
        if self.protocol >= STATELESS_PROTOCOL {
            (schema, "")
        } else {
            self.wrap(schema, open_result)
        }
    }

    fn append_returns(&self, declaration: &Declaration<'_>, described: &mut Described) {
        let returns = declaration.result_description(self.schemas.world);
        if let Some(returns) = returns.filter(|_| self.has(Change::ReturnsSuffix)) {
            let first = described
                .item
                .text(Key::Description)
                .filter(|text| !text.trim().is_empty());
            let description =
                first.map_or_else(String::new, |text| format!("{text}\n")) + "Returns: " + &returns;
            described.item.set(Key::Description, Some(description));
        }
    }

    /// Older protocols need an object. Gives the schema, and where the result's now stands in it.
    fn wrap(&self, mut schema: Json, open_result: Option<&str>) -> (Json, &'static str) {
        let is_nullable_object = schema["type"] == json!(["object", "null"]);
        let reference = json!({"$ref": format!("#{DEFINED}")});
        let position = match schema["type"].as_str() {
            Some("object") => return (schema, ""),
            _ if (is_nullable_object || open_result.is_some()) && self.has(Change::OutputDefs) => {
                DEFINED
            }
            _ if is_nullable_object => {
                schema["type"] = "object".into();
                return (schema, "");
            }
            _ => RESULT,
        };
        if self.has(Change::WrappedRefs) {
            move_references(&mut schema, position);
        }
        let wrapped = match position {
            RESULT => {
                json!({"type": "object", "properties": {"result": schema}, "required": ["result"]})
            }
            _ if is_nullable_object => {
                json!({"type": "object", "$defs": {"output": schema}, "$ref": reference["$ref"]})
            }
            _ => {
                let mut inner = reference.clone();
                if open_result == Some(CALL_RESULT) {
                    inner["type"] = "null".into();
                }
                let either =
                    json!([reference, {"properties": {"result": inner}, "required": ["result"]}]);
                json!({"type": "object", "$defs": {"output": schema}, "anyOf": either})
            }
        };
        (wrapped, position)
    }
}
