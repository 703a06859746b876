//! JSON that start-up code builds or parses, such as a tool's `_meta` or its schema.

use std::rc::Rc;

use serde_json::Value as Json;

use super::call::{Call, DONE};
use super::dictionaries::pair;
use crate::discovery::flow::domain::{Entry, Object, Role, Value};
use crate::discovery::flow::interpreter::Machine;
use crate::discovery::naming::Policy;
use crate::discovery::reflection::Ty;

/// How deep the objects may be nested that are turned into JSON.
const MAX_DEPTH: usize = 32;
const OBJECT: &str = "System.Text.Json.Nodes.JsonObject";
const ARRAY: &str = "System.Text.Json.Nodes.JsonArray";

/// The `JsonElement` that a text parses to. `None` if the text is not valid JSON.
fn parse_element(text: &str) -> Option<Value> {
    Some(Value::Json(Rc::new(serde_json::from_str(text).ok()?)))
}

impl Machine<'_> {
    /// Models `System.Text.Json`. A `JsonObject` is a dictionary and a `JsonArray` a list. Other JSON is immutable.
    pub(super) fn json_call(&mut self, call: &Call<'_>) -> Option<Value> {
        if !call.owner().starts_with("System.Text.Json.") {
            return None;
        }
        let role = call
            .values
            .first()
            .and_then(|this| self.state.object(this))
            .map(|object| object.role.clone());
        match (call.class, call.name, &call.values[..]) {
            ("JsonNode" | "JsonValue", "op_Implicit" | "Create", [value, ..]) => {
                self.json_scalar(value, call.type_of(0))
            }
            ("JsonElement" | "JsonDocument", "Parse", [Value::Text(text), ..]) => {
                parse_element(text)
            }
            ("JsonSerializer", "Deserialize", [Value::Text(text), ..])
                if call.callee.returns.simple_name() == "JsonElement" =>
            {
                parse_element(text)
            }
            ("JsonNode", "Parse", [Value::Text(text), ..]) => {
                Some(self.json_node(&serde_json::from_str(text).ok()?))
            }
            ("JsonSerializer", "SerializeToElement", [node, ..])
                if call.type_of(0).name().starts_with("System.Text.Json.") =>
            {
                Some(Value::Json(Rc::new(self.json(node)?)))
            }
            (_, "get_RootElement" | "Clone", [json @ Value::Json(_)]) => Some(json.clone()),
            ("JsonElement", "GetRawText", [Value::Json(_)]) | ("JsonDocument", "Dispose", _) => {
                DONE
            }
            ("JsonNode", "AsObject" | "AsArray", [node]) if role.is_some() => Some(node.clone()),
            ("JsonObject", ".ctor", [] | [Value::Null]) => {
                Some(self.new_object(Role::Dictionary, &call.callee.owner))
            }
            ("JsonArray", ".ctor", [] | [Value::Null]) => {
                Some(self.new_object(Role::List, &call.callee.owner))
            }
            ("JsonArray", ".ctor", [items])
                if !call.type_of(0).simple_name().starts_with("Nullable") =>
            {
                let entries = self.entries(items);
                Some(self.materialize(Role::List, &call.callee.owner, entries))
            }
            ("JsonArray", "Add", [this, item]) if role == Some(Role::List) => {
                let item = if call.callee.type_arguments.is_empty() {
                    item.clone()
                } else {
                    self.json_scalar(item, call.type_of(1))?
                };
                self.push_entry(this.id()?, Entry::once(item));
                DONE
            }
            // A missing property reads as null.
            ("JsonNode", "get_Item", [this, key @ Value::Text(_)])
                if role == Some(Role::Dictionary) =>
            {
                Some(self.look_up(this, key))
            }
            _ => None,
        }
    }

    /// The `JsonValue` for a value that is declared as `ty`.
    fn json_scalar(&self, value: &Value, ty: &Ty) -> Option<Value> {
        let json: Json = match (value, ty.underlying().unwrap_or(ty).name()) {
            (Value::Null, "System.String") => return Some(Value::Null),
            (Value::Null, _) if ty.underlying().is_some() => return Some(Value::Null),
            (Value::Text(text), _) => (**text).into(),
            (Value::Object(_) | Value::Json(_), name) if name.starts_with("System.Text.Json.") => {
                return Some(value.clone());
            }
            (_, "System.Boolean") => value.truth()?.into(),
            (_, "System.Int32" | "System.Int64") => value.integer()?.into(),
            _ => return None,
        };
        Some(Value::Json(Rc::new(json)))
    }

    /// JSON as the nodes that the program can change.
    pub fn json_node(&mut self, json: &Json) -> Value {
        let mut entries = Vec::new();
        match json {
            Json::Null => Value::Null,
            Json::Array(items) => {
                for item in items {
                    entries.push(Entry::once(self.json_node(item)));
                }
                self.materialize(Role::List, &Ty::known(ARRAY, Vec::new()), entries)
            }
            Json::Object(members) => {
                for (key, value) in members {
                    let node = self.json_node(value);
                    entries.push(Entry::once(pair(key.as_str().into(), node)));
                }
                self.materialize(Role::Dictionary, &Ty::known(OBJECT, Vec::new()), entries)
            }
            _ => Value::Json(Rc::new(json.clone())),
        }
    }

    /// A constant as JSON: a text, a number, a list, a dictionary, an `Icon` or a `ToolAnnotations`.
    pub fn json(&self, value: &Value) -> Option<Json> {
        self.json_at(value, 0)
    }

    /// What [`Self::json`] gives for a value that lies `depth` objects deep.
    fn json_at(&self, value: &Value, depth: usize) -> Option<Json> {
        match value {
            Value::Null => Some(Json::Null),
            Value::Int(_) | Value::Long(_) => value.integer().map(Json::from),
            Value::Text(text) => Some((**text).into()),
            Value::Json(json) => Some(Json::clone(json)),
            _ if depth >= MAX_DEPTH => None,
            _ => self.object_json(self.state.unescaped(value)?, depth),
        }
    }

    fn object_json(&self, object: &Object, depth: usize) -> Option<Json> {
        let inner = |value: &Value| self.json_at(value, depth + 1);
        if !object.entries.iter().all(Entry::is_certain) {
            return None;
        }
        let mut members = serde_json::Map::new();
        match object.role {
            Role::Array | Role::List => {
                return object
                    .entries
                    .iter()
                    .map(|entry| inner(&entry.value))
                    .collect();
            }
            Role::Dictionary => {
                for entry in &object.entries {
                    let key = entry.part(Entry::KEY).text()?.to_owned();
                    members.insert(key, inner(&entry.part(Entry::VALUE))?);
                }
            }
            Role::Data if object.class_name() == "ToolAnnotations" => {
                for (name, value) in object.fields.assigned() {
                    let json = match value {
                        Value::Int(flag) => Json::Bool(*flag != 0),
                        _ => inner(value)?,
                    };
                    members.insert(Policy::CamelCase.apply(name), json);
                }
            }
            Role::Data if object.class_name() == "Icon" => {
                for (name, value) in object.fields.assigned() {
                    let key = match &**name {
                        "Source" => "src".to_owned(),
                        name => Policy::CamelCase.apply(name),
                    };
                    members.insert(key, inner(value)?);
                }
            }
            _ => return None,
        }
        Some(Json::Object(members))
    }
}
