//! JSON that start-up code builds or parses, such as a tool's `_meta` or its schema.

use std::rc::Rc;

use serde_json::Value as Json;

use super::{Call, DONE, pair};
use crate::discovery::flow::domain::{Entry, Role, Value};
use crate::discovery::flow::interpreter::Machine;
use crate::discovery::naming::Policy;
use crate::discovery::reflection::Ty;

const MAX_DEPTH: usize = 32;
const OBJECT: &str = "System.Text.Json.Nodes.JsonObject";
const ARRAY: &str = "System.Text.Json.Nodes.JsonArray";

impl Machine<'_> {
    /// A `JsonObject` is a dictionary and a `JsonArray` a list. Any other JSON cannot be changed.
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
                Some(Value::Json(Rc::new(serde_json::from_str(text).ok()?)))
            }
            ("JsonSerializer", "Deserialize", [Value::Text(text), ..])
                if call.callee.returns.simple_name() == "JsonElement" =>
            {
                Some(Value::Json(Rc::new(serde_json::from_str(text).ok()?)))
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
                self.edit_entries(this.id()?, |entries| entries.push(Entry::once(item)));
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
        let (role, class, values): (_, _, Vec<Value>) = match json {
            Json::Null => return Value::Null,
            Json::Array(items) => (
                Role::List,
                ARRAY,
                items.iter().map(|item| self.json_node(item)).collect(),
            ),
            Json::Object(members) => {
                let pairs = members
                    .iter()
                    .map(|(key, value)| pair(key.as_str().into(), self.json_node(value)));
                (Role::Dictionary, OBJECT, pairs.collect())
            }
            _ => return Value::Json(Rc::new(json.clone())),
        };
        self.materialize(
            role,
            &Ty::known(class, Vec::new()),
            values.into_iter().map(Entry::once).collect(),
        )
    }

    /// A constant as JSON: a text, a number, a list, a `JsonObject` or an `Icon`.
    pub fn json(&self, value: &Value) -> Option<Json> {
        self.json_at(value, 0)
    }

    fn json_at(&self, value: &Value, depth: usize) -> Option<Json> {
        let inner = |value: &Value| self.json_at(value, depth + 1);
        let object = match value {
            Value::Null => return Some(Json::Null),
            Value::Int(_) | Value::Long(_) => return value.integer().map(Json::from),
            Value::Text(text) => return Some((**text).into()),
            Value::Json(json) => return Some(Json::clone(json)),
            _ => self
                .state
                .object(value)
                .filter(|object| !object.has_escaped && depth < MAX_DEPTH)?,
        };
        let entries = object
            .entries
            .iter()
            .map(|entry| entry.is_certain().then_some(entry));
        match object.role {
            Role::Array | Role::List => entries.map(|entry| inner(&entry?.value)).collect(),
            Role::Dictionary => {
                let member = |entry: &Entry| {
                    Some((
                        entry.part(Entry::KEY).text()?.to_owned(),
                        inner(&entry.part(Entry::VALUE))?,
                    ))
                };
                entries.map(|entry| member(entry?)).collect()
            }
            Role::Data if object.class_name() == "ToolAnnotations" => {
                let set = object
                    .fields
                    .iter()
                    .filter(|(_, value)| **value != Value::Null);
                let member = |value: &Value| {
                    if let Value::Int(flag) = value {
                        Some((*flag != 0).into())
                    } else {
                        inner(value)
                    }
                };
                set.map(|(name, value)| Some((Policy::CamelCase.apply(name), member(value)?)))
                    .collect()
            }
            Role::Data if object.class_name() == "Icon" => {
                let key = |name: &str| {
                    if name == "Source" {
                        "src".to_owned()
                    } else {
                        Policy::CamelCase.apply(name)
                    }
                };
                let set = object
                    .fields
                    .iter()
                    .filter(|(_, value)| **value != Value::Null);
                set.map(|(name, value)| Some((key(name), inner(value)?)))
                    .collect()
            }
            _ => None,
        }
    }
}
