//! Serializer options and JSON values that start-up code builds.

use std::rc::Rc;

use serde_json::Value as Json;

use super::machine::Machine;
use super::value::{Object, Value};
use crate::discovery::naming::Policy;
use crate::discovery::reflection::{Callee, Ty};
use crate::discovery::schema::{EnumStyle, Serializer};

const OPTIONS: &str = "System.Text.Json.JsonSerializerOptions";
const CONTEXT: &str = "System.Text.Json.Serialization.JsonSerializerContext";
const STRING_ENUMS: &str = "System.Text.Json.Serialization.JsonStringEnumConverter";
const REFLECTION: &str = "System.Text.Json.Serialization.Metadata.DefaultJsonTypeInfoResolver";
/// Under this name, an object keeps its constructor's first argument.
const ARGUMENT: &str = ".ctor";
const MAX_DEPTH: usize = 16;

impl Machine<'_> {
    fn object_of(&mut self, name: &str) -> Value {
        self.allocate(Object { ty: Some(Ty::known(name, Vec::new())), ..Object::default() })
    }

    fn set(&mut self, object: &Value, name: &str, value: Value) -> Option<Value> {
        self.state.object_mut(object)?.fields.insert(name.into(), value.clone());
        Some(value)
    }

    fn field_of(&self, object: &Value, name: &str) -> Option<Value> {
        self.state.object(object)?.fields.get(name).cloned()
    }

    /// Applies a `JsonSerializerDefaults`.
    fn preset(&mut self, options: &Value, defaults: Option<i64>) {
        match defaults {
            Some(0) => {}
            Some(1) => {
                self.set(options, "PropertyNamingPolicy", Value::Policy(Policy::CamelCase));
                self.set(options, "NumberHandling", Value::Integer(1));
            }
            Some(2) => drop(self.set(options, "UnmappedMemberHandling", Value::Integer(1))),
            _ => self.state.forget(options),
        }
    }

    fn add_to(&mut self, options: &Value, list: &str, item: Value) {
        let items = self.list((vec![item], false));
        self.set(options, list, items);
    }

    pub(super) fn options_call(&mut self, callee: &Callee, values: &[Value]) -> Option<Value> {
        let (owner, name) = (callee.owner.simple_name(), callee.name.as_str());
        match (owner, name, values) {
            ("JsonNamingPolicy", _, []) => {
                Policy::ALL.into_iter().find(|policy| format!("get_{policy:?}") == name).map(Value::Policy)
            }
            ("McpJsonUtilities" | "AIJsonUtilities", "get_DefaultOptions", []) => {
                let (options, converter) = (self.object_of(OPTIONS), self.object_of(STRING_ENUMS));
                self.preset(&options, Some(1));
                self.set(&options, "DefaultIgnoreCondition", Value::Integer(3));
                self.add_to(&options, "Converters", converter);
                Some(options)
            }
            ("JsonSerializerOptions", "get_Web" | "get_Default", []) => {
                let options = self.object_of(OPTIONS);
                self.preset(&options, Some((name == "get_Web").into()));
                Some(options)
            }
            ("JsonSerializerOptions", ".ctor", [this, original @ Value::Object(_)]) => {
                let mut copy = self.state.object(original)?.clone();
                for list in ["Converters", "TypeInfoResolverChain"] {
                    if let Some(items) = copy.fields.get_mut(list) {
                        *items = self.list(self.items(items));
                    }
                }
                *self.state.object_mut(this)? = copy;
                Some(Value::Unknown)
            }
            ("JsonSerializerOptions", ".ctor", [this, defaults]) => {
                self.preset(this, defaults.integer());
                Some(Value::Unknown)
            }
            ("JsonSerializerOptions", "get_Converters" | "get_TypeInfoResolverChain", [this])
            | (_, "get_Modifiers", [this]) => self.field_of(this, &name[4..]).or_else(|| {
                let list = self.list((Vec::new(), false));
                self.set(this, &name[4..], list)
            }),
            ("JsonSerializerOptions", "get_TypeInfoResolver", [this]) => {
                self.field_of(this, "TypeInfoResolver").or_else(|| Some(self.object_of(REFLECTION)))
            }
            ("JsonTypeInfoResolver", "Combine", [resolvers]) => Some(resolvers.clone()),
            ("JsonSerializerContext", "get_Options", [context]) => self.options_of_context(context),
            ("JsonStringEnumConverter" | "JsonStringEnumConverter`1", ".ctor", [this, policy, ..]) => {
                self.set(this, ARGUMENT, policy.clone())
            }
            ("JsonNode" | "JsonValue", "op_Implicit" | "Create", [value, ..]) => {
                match (value, callee.parameters.first()?.name()) {
                    (Value::Integer(flag), "System.Boolean") => Some(Value::Json(Rc::new((*flag != 0).into()))),
                    _ => Some(value.clone()),
                }
            }
            ("JsonNode" | "JsonElement" | "JsonDocument", "Parse", [Value::Text(text), ..]) => {
                serde_json::from_str(text).ok().map(|json| Value::Json(Rc::new(json)))
            }
            (_, "get_RootElement" | "Clone" | "AsObject", [json @ Value::Json(_)]) => Some(json.clone()),
            ("JsonNode" | "JsonObject", "set_Item" | "Add", [this, key, value]) => {
                key.text().and_then(|key| self.set(this, key, value.clone())).or_else(|| {
                    self.state.forget(this);
                    None
                })
            }
            _ => None,
        }
    }

    /// `Default` of a source-generated context.
    pub(super) fn context_call(&mut self, callee: &Callee) -> Option<Value> {
        let is_context =
            callee.name == "get_Default" && self.world.own_class(&callee.owner)?.platform_base()?.name() == CONTEXT;
        is_context.then(|| self.allocate(Object { ty: Some(callee.owner.clone()), ..Object::default() }))
    }

    fn generation_options(&self, context: &Value) -> Option<crate::discovery::reflection::Attribute> {
        let class = self.world.own_class(self.state.object(context)?.ty.as_ref()?)?;
        class.attributes().find("System.Text.Json.Serialization.JsonSourceGenerationOptions")
    }

    fn options_of_context(&mut self, context: &Value) -> Option<Value> {
        self.state.object(context)?;
        let options = self.object_of(OPTIONS);
        self.set(&options, "TypeInfoResolver", context.clone());
        let Some(attribute) = self.generation_options(context) else { return Some(options) };
        self.preset(&options, attribute.integer(0).or(Some(0)));
        for (name, value) in &attribute.arguments.named {
            let number = value.as_integer().map(|number| number as i64).or(attribute.is_set(name).then_some(1));
            let value = match (name.as_str(), number) {
                ("PropertyNamingPolicy", Some(known)) => Policy::ALL
                    .get((known as usize).wrapping_sub(1))
                    .map_or(Value::Null, |policy| Value::Policy(*policy)),
                ("Converters", _) => Value::Unknown,
                _ => Value::Integer(number.unwrap_or(0)),
            };
            self.set(&options, name, value);
        }
        Some(options)
    }

    pub(super) fn serializer(&self, options: &Value) -> Rc<Serializer> {
        if *options == Value::Null {
            return self.standard.clone();
        }
        let mut serializer = Serializer { is_custom: true, writes_nulls: true, ..Serializer::default() };
        let Some(object) = self.state.object(options).filter(|object| !object.is_open) else {
            let doubt = Some("its serializer options are not constant".to_owned());
            return Rc::new(Serializer {
                doubt,
                has_metadata: true,
                writes_nulls: true,
                ..Serializer::clone(&self.standard)
            });
        };
        for (name, value) in &object.fields {
            if self.read_option(name, value, &mut serializer).is_none() {
                serializer.doubt = Some(format!("the {name} of its serializer options cannot be followed"));
            }
        }
        Rc::new(serializer)
    }

    fn read_option(&self, name: &str, value: &Value, serializer: &mut Serializer) -> Option<()> {
        match (name, value) {
            (_, Value::Null) => {}
            ("PropertyNamingPolicy", Value::Policy(policy)) => serializer.naming = Some(*policy),
            ("PropertyNamingPolicy", _) => return None,
            ("NumberHandling", _) => serializer.number_handling = value.integer()?,
            ("UnmappedMemberHandling", _) => serializer.refuses_unmapped = value.truth()?,
            ("IncludeFields", _) => serializer.includes_fields = value.truth()?,
            ("DefaultIgnoreCondition", _) => serializer.writes_nulls = value.truth() != Some(true),
            ("Converters", _) => {
                self.sure_items(value)?.iter().try_for_each(|converter| self.read_converter(converter, serializer))?
            }
            ("TypeInfoResolver" | "TypeInfoResolverChain", _) => {
                serializer.has_metadata = true;
                let single = std::slice::from_ref(value);
                for resolver in if self.items(value).1 { single } else { self.sure_items(value)? } {
                    let object =
                        self.state.object(resolver).filter(|object| !object.fields.contains_key("Modifiers"))?;
                    let ty = object.ty.as_ref()?;
                    if ty.name() != REFLECTION && self.world.own_class(ty)?.platform_base()?.name() != CONTEXT {
                        return None;
                    }
                    if self.generation_options(resolver).is_some_and(|each| each.is_set("UseStringEnumConverter")) {
                        serializer.enums.push((None, EnumStyle::Names(None)));
                    }
                }
            }
            _ => {}
        }
        Some(())
    }

    fn read_converter(&self, converter: &Value, serializer: &mut Serializer) -> Option<()> {
        let object = self.state.object(converter)?;
        let ty = object.ty.as_ref()?;
        let policy = match object.fields.get(ARGUMENT) {
            Some(Value::Policy(policy)) => Some(*policy),
            None | Some(Value::Null) => None,
            Some(_) => return None,
        };
        match EnumStyle::of(ty, policy) {
            Some(style) => serializer.enums.push((ty.arguments().first().cloned(), style)),
            None => {
                let base = self.world.own_class(ty)?.platform_base()?;
                serializer.converted.push(base.argument_of("System.Text.Json.Serialization.JsonConverter`1")?.clone());
            }
        }
        Some(())
    }

    /// A constant as JSON: text, a number, a list, a `JsonObject` or an `Icon`.
    pub(super) fn json(&self, value: &Value, depth: usize) -> Option<Json> {
        let inner = |value: &Value| self.json(value, depth + 1);
        match value {
            Value::Null => Some(Json::Null),
            Value::Integer(number) => Some((*number).into()),
            Value::Text(text) => Some((**text).into()),
            Value::Json(json) => Some(Json::clone(json)),
            _ if depth > MAX_DEPTH => None,
            _ if !self.items(value).1 => self.sure_items(value)?.iter().map(inner).collect(),
            _ => {
                let object = self.state.object(value).filter(|object| !object.is_open)?;
                let fields = object.fields.iter();
                match object.ty.as_ref()?.simple_name() {
                    "JsonObject" => fields.map(|(key, value)| Some((key.to_string(), inner(value)?))).collect(),
                    "Icon" => {
                        let key = |name: &str| {
                            if name == "Source" { "src".to_owned() } else { Policy::CamelCase.apply(name) }
                        };
                        fields
                            .filter(|(_, value)| **value != Value::Null)
                            .map(|(name, value)| Some((key(name), inner(value)?)))
                            .collect()
                    }
                    _ => None,
                }
            }
        }
    }
}
