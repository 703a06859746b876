//! What a tool says of its result: an output schema, or a line in its description.

use serde_json::{Value as Json, json};

use super::item::{Describer, Item, Written};
use crate::discovery::model::{STATELESS_PROTOCOL, move_references};
use crate::discovery::reflection::{Attributes, Ty};
use crate::discovery::schema::{DESCRIPTION, Notes, Root};
use crate::discovery::versions::Change;

const FIELD: &str = "/outputSchema";
const DEFINED: &str = "/$defs/output";
const RESULT: &str = "/properties/result";
const CALL_RESULT: &str = "ModelContextProtocol.Protocol.CallToolResult";

impl Describer<'_> {
    pub(super) fn output(&self, written: &Written<'_>, item: &mut Item, notes: &mut Notes) {
        if let Some(ty) = written.result() {
            self.require_metadata(written.entry, ty, item);
        }
        let is_structured = match &written.mark {
            Some(mark) => mark.is_set("UseStructuredContent"),
            None => {
                written.option("UseStructuredContent", &[FIELD, "/description"], item).is_some_and(|flag| flag == 1)
            }
        };
        let description = written.returned.attributes.text(DESCRIPTION);
        if !is_structured {
            return self.append_returns(written.result(), description, item);
        }
        let named = written.mark.as_ref().and_then(|mark| mark.ty(mark.named("OutputSchemaType")));
        let export = |ty: &Ty| {
            let (serializer, attributes) = (&written.entry.serializer, &Attributes::default());
            let description = description.filter(|_| named.is_none());
            notes.members.clear();
            self.schemas.export(
                &Root {
                    ty,
                    serializer,
                    position: String::new(),
                    description,
                    attributes,
                    default: None,
                    is_nullable: false,
                },
                notes,
            )
        };
        let Some(schema) =
            written.option("OutputSchema", &[FIELD], item).or_else(|| named.as_ref().or(written.result()).map(export))
        else {
            return;
        };
        let is_open = written.result().map(Ty::name).filter(|name| ["System.Object", CALL_RESULT].contains(name));
        let (schema, position) =
            if self.protocol >= STATELESS_PROTOCOL { (schema, "") } else { self.wrap(schema, is_open) };
        item.doubts.extend(notes.doubts.drain(..).map(|(pointer, reason)| {
            // What the root is decides the wrapper too.
            (if pointer.is_empty() { FIELD.to_owned() } else { format!("{FIELD}{position}{pointer}") }, reason)
        }));
        item.origin.result_members = std::mem::take(&mut notes.members);
        item.json["outputSchema"] = schema;
    }

    fn append_returns(&self, result: Option<&Ty>, written: Option<String>, item: &mut Item) {
        let of_type = || self.schemas.world.own_class(result?)?.attributes().text(DESCRIPTION);
        let returns = written.or_else(of_type).filter(|text| result.is_some() && !text.trim().is_empty());
        if let Some(returns) = returns.filter(|_| self.has(Change::ReturnsSuffix)) {
            let first = item.json["description"].as_str().filter(|text| !text.trim().is_empty());
            item.json["description"] =
                (first.map_or_else(String::new, |text| format!("{text}\n")) + "Returns: " + &returns).into();
        }
    }

    /// Older protocols need an object. Gives the schema, and where the result's now stands in it.
    fn wrap(&self, mut schema: Json, open_result: Option<&str>) -> (Json, &'static str) {
        let is_nullable_object = schema["type"] == json!(["object", "null"]);
        let reference = json!({"$ref": format!("#{DEFINED}")});
        let position = match schema["type"].as_str() {
            Some("object") => return (schema, ""),
            _ if (is_nullable_object || open_result.is_some()) && self.has(Change::OutputDefs) => DEFINED,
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
            RESULT => json!({"type": "object", "properties": {"result": schema}, "required": ["result"]}),
            _ if is_nullable_object => {
                json!({"type": "object", "$defs": {"output": schema}, "$ref": reference["$ref"]})
            }
            _ => {
                let mut inner = reference.clone();
                if open_result == Some(CALL_RESULT) {
                    inner["type"] = "null".into();
                }
                let either = json!([reference, {"properties": {"result": inner}, "required": ["result"]}]);
                json!({"type": "object", "$defs": {"output": schema}, "anyOf": either})
            }
        };
        (wrapped, position)
    }
}
