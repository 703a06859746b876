//! The serializer options that start-up code builds.

use std::rc::Rc;

use super::{Call, DONE};
use crate::discovery::flow::domain::{Entry, Object, Role, Value};
use crate::discovery::flow::interpreter::Machine;
use crate::discovery::naming::Policy;
use crate::discovery::reflection::{Attribute, Ty};
use crate::discovery::schema::{EnumStyle, Serializer, plainly_converted};

const OPTIONS: &str = "System.Text.Json.JsonSerializerOptions";
const CONTEXT: &str = "System.Text.Json.Serialization.JsonSerializerContext";
const STRING_ENUMS: &str = "System.Text.Json.Serialization.JsonStringEnumConverter";
const REFLECTION: &str = "System.Text.Json.Serialization.Metadata.DefaultJsonTypeInfoResolver";
const CONVERTERS: &str = "Converters";
const RESOLVER: &str = "TypeInfoResolver";
const RESOLVER_CHAIN: &str = "TypeInfoResolverChain";
/// The field in which an enum converter keeps its naming policy.
const POLICY: &str = "policy";
/// The value of `JsonSerializerDefaults.Web`.
const WEB: i64 = 1;
/// The values of `JsonIgnoreCondition`.
const WHEN_WRITING_DEFAULT: i64 = 2;
const WHEN_WRITING_NULL: i32 = 3;

/// The options that change neither a schema nor the shape of a result.
const WITHOUT_EFFECT: [&str; 16] = [
    "WriteIndented",
    "IndentSize",
    "IndentCharacter",
    "NewLine",
    "Encoder",
    "PropertyNameCaseInsensitive",
    "AllowTrailingCommas",
    "AllowDuplicateProperties",
    "AllowOutOfOrderMetadataProperties",
    "ReadCommentHandling",
    "DefaultBufferSize",
    "DictionaryKeyPolicy",
    "UnknownTypeHandling",
    "RespectNullableAnnotations",
    "RespectRequiredConstructorParameters",
    "GenerationMode",
];

fn known(name: &str) -> Ty {
    Ty::known(name, Vec::new())
}

impl Machine<'_> {
    pub(super) fn serializer_call(&mut self, call: &Call<'_>) -> Option<Value> {
        match (call.class, call.name, &call.values[..]) {
            ("JsonNamingPolicy", name, []) => Policy::ALL
                .into_iter()
                .find(|policy| format!("get_{policy:?}") == name)
                .map(Value::Policy),
            ("JsonNamingPolicy", "ConvertName", [Value::Policy(policy), Value::Text(name)]) => name
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric())
                .then(|| policy.apply(name).into()),
            ("McpJsonUtilities" | "AIJsonUtilities", "get_DefaultOptions", []) => {
                let options = self.new_options(WEB)?;
                self.set_property(
                    &options,
                    "DefaultIgnoreCondition",
                    Value::Int(WHEN_WRITING_NULL),
                );
                let converter = self.new_object(Role::Data, &known(STRING_ENUMS));
                let converters = self.new_list(vec![Entry::once(converter)]);
                self.set_property(&options, CONVERTERS, converters);
                Some(options)
            }
            ("JsonSerializerOptions", "get_Web", []) => self.new_options(WEB),
            ("JsonSerializerOptions", "get_Default" | ".ctor", []) => self.new_options(0),
            ("JsonSerializerOptions", ".ctor", [original @ Value::Object(_)]) => {
                let copy = self.state.object(original)?.clone();
                let copy = Value::Object(self.allocate(Object {
                    is_exposed: false,
                    ..copy
                }));
                for name in [CONVERTERS, RESOLVER_CHAIN] {
                    let list = self.property(original, name);
                    if list != Value::Null {
                        let entries = self.entries(&list);
                        let list = self.new_list(entries);
                        self.set_property(&copy, name, list);
                    }
                }
                Some(copy)
            }
            ("JsonSerializerOptions", ".ctor", [defaults]) => self.new_options(defaults.integer()?),
            ("JsonSerializerOptions", "MakeReadOnly", _) => DONE,
            (
                _,
                "get_Converters" | "get_TypeInfoResolverChain" | "get_Modifiers",
                [this @ Value::Object(_)],
            ) => Some(self.lazy_property(this, &call.name[4..], Role::List, &call.callee.returns)),
            ("JsonSerializerOptions", "get_TypeInfoResolver", [this])
                if self.property(this, RESOLVER) == Value::Null =>
            {
                Some(self.new_object(Role::Data, &known(REFLECTION)))
            }
            ("DefaultJsonTypeInfoResolver" | "JsonNumberEnumConverter", ".ctor", []) => {
                Some(self.new_object(Role::Data, &call.callee.owner))
            }
            ("JsonTypeInfoResolver", "Combine", [resolvers]) => Some(resolvers.clone()),
            ("JsonSerializerContext", "get_Options", [context]) => self.options_of_context(context),
            ("JsonStringEnumConverter", ".ctor", given) => {
                let converter = self.new_object(Role::Data, &call.callee.owner);
                self.set_property(
                    &converter,
                    POLICY,
                    given.first().cloned().unwrap_or(Value::Null),
                );
                Some(converter)
            }
            _ => None,
        }
    }

    /// Options as a `JsonSerializerDefaults` sets them.
    fn new_options(&mut self, defaults: i64) -> Option<Value> {
        const STRICT: i64 = 2;
        let fields: &[(&str, Value)] = match defaults {
            0 => &[],
            WEB => &[
                ("PropertyNamingPolicy", Value::Policy(Policy::CamelCase)),
                ("NumberHandling", Value::Int(1)),
            ],
            STRICT => &[("UnmappedMemberHandling", Value::Int(1))],
            _ => return None,
        };
        let fields = fields.iter().cloned().collect();
        Some(Value::Object(self.allocate(Object {
            fields,
            ..Object::new(Role::Settings, Some(known(OPTIONS)))
        })))
    }

    /// `Default` of a source-generated context.
    pub(super) fn serializer_context(&mut self, ty: &Ty) -> Option<Value> {
        let is_context = self.world.own_class(ty)?.platform_base()?.name() == CONTEXT;
        is_context.then(|| self.new_object(Role::Settings, ty))
    }

    fn generation_options(&self, context: &Value) -> Option<Attribute> {
        let class = self
            .world
            .own_class(self.state.object(context)?.ty.as_ref()?)?;
        class
            .attributes()
            .find("System.Text.Json.Serialization.JsonSourceGenerationOptions")
    }

    fn options_of_context(&mut self, context: &Value) -> Option<Value> {
        self.state
            .object(context)
            .filter(|object| object.role == Role::Settings)?;
        let attribute = self.generation_options(context);
        let options = self.new_options(
            attribute
                .as_ref()
                .and_then(|attribute| attribute.integer(0))
                .unwrap_or(0),
        )?;
        self.set_property(&options, RESOLVER, context.clone());
        for (name, value) in attribute
            .iter()
            .flat_map(|attribute| &attribute.arguments.named)
        {
            let is_set = attribute
                .as_ref()
                .is_some_and(|attribute| attribute.is_set(name));
            let number = value
                .as_integer()
                .map_or(is_set.into(), |number| number as i32);
            let value = match name.as_str() {
                "PropertyNamingPolicy" => Policy::ALL
                    .get((number as usize).wrapping_sub(1))
                    .map_or(Value::Null, |policy| Value::Policy(*policy)),
                "UseStringEnumConverter" => continue,
                CONVERTERS => Value::Unknown,
                _ => Value::Int(number),
            };
            self.set_property(&options, name, value);
        }
        Some(options)
    }

    /// What options mean for a schema. Null stands for the SDK's own.
    pub fn serializer(&self, options: &Value) -> Rc<Serializer> {
        let standard = &self.conditions.serializer;
        if *options == Value::Null {
            return standard.clone();
        }
        let Some(object) = self
            .state
            .object(options)
            .filter(|object| !object.has_escaped)
        else {
            let doubt = Some("its serializer options are not constant".to_owned());
            return Rc::new(Serializer {
                doubt,
                has_metadata: true,
                writes_nulls: true,
                ..Serializer::clone(standard)
            });
        };
        let mut serializer = Serializer {
            is_custom: true,
            writes_nulls: true,
            ..Serializer::default()
        };
        for (name, value) in object.fields.iter() {
            if self.read_option(name, value, &mut serializer).is_none() {
                serializer.doubt = Some(format!(
                    "the {name} of its serializer options cannot be followed"
                ));
            }
        }
        Rc::new(serializer)
    }

    /// The items of a list, if it is certain which they are.
    fn listed_values(&self, list: &Value) -> Option<Vec<Value>> {
        self.state
            .object(list)
            .filter(|object| object.is_collection())?;
        self.stored_entries(list.id()?)
            .into_iter()
            .map(|entry| entry.is_certain().then_some(entry.value))
            .collect()
    }

    fn read_option(&self, name: &str, value: &Value, serializer: &mut Serializer) -> Option<()> {
        match (name, value) {
            (_, Value::Null) => {}
            ("PropertyNamingPolicy", Value::Policy(policy)) => serializer.naming = Some(*policy),
            ("NumberHandling", _) => serializer.number_handling = value.integer()?,
            ("UnmappedMemberHandling", _) => serializer.refuses_unmapped = value.truth()?,
            ("IncludeFields", _) => serializer.includes_fields = value.truth()?,
            ("DefaultIgnoreCondition", _) => {
                serializer.writes_nulls = !value.truth()?;
                serializer.skips_defaults = value.integer()? == WHEN_WRITING_DEFAULT;
            }
            ("MaxDepth", _) => drop(
                value
                    .integer()
                    .filter(|depth| *depth == 0 || *depth >= 32)?,
            ),
            (CONVERTERS, _) => self
                .listed_values(value)?
                .iter()
                .try_for_each(|each| self.read_converter(each, serializer))?,
            (RESOLVER | RESOLVER_CHAIN, _) => {
                serializer.has_metadata = true;
                let is_list = self.state.object(value)?.is_collection();
                let resolvers = if is_list {
                    self.listed_values(value)?
                } else {
                    vec![value.clone()]
                };
                resolvers
                    .iter()
                    .try_for_each(|resolver| self.read_resolver(resolver, serializer))?;
            }
            _ if WITHOUT_EFFECT.contains(&name) || value.truth() == Some(false) => {}
            _ => return None,
        }
        Some(())
    }

    fn read_resolver(&self, resolver: &Value, serializer: &mut Serializer) -> Option<()> {
        let object = self
            .state
            .object(resolver)
            .filter(|object| *object.fields.get("Modifiers") == Value::Null)?;
        let ty = object.ty.as_ref()?;
        if ty.name() == REFLECTION {
            return (!object.has_escaped).then_some(());
        }
        self.world
            .own_class(ty)?
            .platform_base()
            .filter(|base| base.name() == CONTEXT)?;
        if self
            .generation_options(resolver)
            .is_some_and(|each| each.is_set("UseStringEnumConverter"))
        {
            serializer.enums.push((None, EnumStyle::Names(None)));
        }
        Some(())
    }

    fn read_converter(&self, converter: &Value, serializer: &mut Serializer) -> Option<()> {
        let object = self.state.object(converter)?;
        let ty = object.ty.as_ref()?;
        let policy = match object.fields.get(POLICY) {
            Value::Policy(policy) => Some(*policy),
            Value::Null => None,
            _ => return None,
        };
        match EnumStyle::of(ty, policy) {
            Some(style) => serializer
                .enums
                .push((ty.arguments().first().cloned(), style)),
            None => serializer
                .converted
                .push(plainly_converted(self.world, ty)?),
        }
        Some(())
    }
}
