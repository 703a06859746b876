//! The serializer options that start-up code builds.

use std::rc::Rc;

use super::call::{Call, DONE};
use crate::discovery::flow::domain::{Entry, Object, Role, Value};
use crate::discovery::flow::interpreter::Machine;
use crate::discovery::naming::Policy;
use crate::discovery::reflection::{Attribute, Ty};
use crate::discovery::schema::{EnumStyle, Serializer, plainly_converted};

/// The full names of the serializer's classes.
const OPTIONS: &str = "System.Text.Json.JsonSerializerOptions";
const CONTEXT: &str = "System.Text.Json.Serialization.JsonSerializerContext";
const STRING_ENUMS: &str = "System.Text.Json.Serialization.JsonStringEnumConverter";
const REFLECTION: &str = "System.Text.Json.Serialization.Metadata.DefaultJsonTypeInfoResolver";
/// The properties of `JsonSerializerOptions` that hold objects.
const CONVERTERS: &str = "Converters";
const RESOLVER: &str = "TypeInfoResolver";
const RESOLVER_CHAIN: &str = "TypeInfoResolverChain";
/// The field in which an enum converter keeps its naming policy.
const POLICY: &str = "policy";
/// The values of `JsonSerializerDefaults`.
const GENERAL: i64 = 0;
const WEB: i64 = 1;
const STRICT: i64 = 2;
/// The value of `JsonNumberHandling.AllowReadingFromString`.
const ALLOW_READING_FROM_STRING: i32 = 1;
/// The value of `JsonUnmappedMemberHandling.Disallow`.
const DISALLOW_UNMAPPED: i32 = 1;
/// A `MaxDepth` below this may cut a schema short. Zero stands for the default.
const SAFE_MAX_DEPTH: i64 = 32;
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

/// One of the framework's types that has no type arguments.
fn known(name: &str) -> Ty {
    Ty::known(name, Vec::new())
}

/// The policy that a number of the enum `JsonKnownNamingPolicy` stands for, or null.
fn known_naming_policy(number: i32) -> Value {
    // Zero is `Unspecified`, and the others follow in the order of `Policy::ALL`.
    let mut numbered = (1..).zip(Policy::ALL);
    match numbered.find(|(own, _)| *own == number) {
        Some((_, policy)) => Value::Policy(policy),
        None => Value::Null,
    }
}

impl Machine<'_> {
    /// Models `JsonSerializerOptions`, with its naming policies, converters and resolvers.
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
                self.new_sdk_options()
            }
            ("JsonSerializerOptions", "get_Web", []) => self.new_options(WEB),
            ("JsonSerializerOptions", "get_Default" | ".ctor", []) => self.new_options(GENERAL),
            ("JsonSerializerOptions", ".ctor", [original @ Value::Object(_)]) => {
                self.copy_options(original)
            }
            ("JsonSerializerOptions", ".ctor", [defaults]) => self.new_options(defaults.integer()?),
            ("JsonSerializerOptions", "MakeReadOnly", _) => DONE,
            (
                _,
                "get_Converters" | "get_TypeInfoResolverChain" | "get_Modifiers",
                [this @ Value::Object(_)],
            ) => Some(self.lazy_property(
                this,
                call.gotten_property()?,
                Role::List,
                &call.callee.returns,
            )),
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
            ("JsonStringEnumConverter", ".ctor", _) => {
                let converter = self.new_object(Role::Data, &call.callee.owner);
                self.set_property(&converter, POLICY, call.value_or_null(0).clone());
                Some(converter)
            }
            _ => None,
        }
    }

    /// New options as a `JsonSerializerDefaults` sets them.
    fn new_options(&mut self, defaults: i64) -> Option<Value> {
        let mut options = Object::new(Role::Settings, Some(known(OPTIONS)));
        let fields = &mut options.fields;
        match defaults {
            GENERAL => {}
            WEB => {
                fields.set("PropertyNamingPolicy", Value::Policy(Policy::CamelCase));
                fields.set("NumberHandling", Value::Int(ALLOW_READING_FROM_STRING));
            }
            STRICT => fields.set("UnmappedMemberHandling", Value::Int(DISALLOW_UNMAPPED)),
            _ => return None,
        }
        Some(Value::Object(self.allocate(options)))
    }

    /// New options that are like the SDK's default ones.
    fn new_sdk_options(&mut self) -> Option<Value> {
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

    /// Models the copy constructor, which gives the copy lists of its own.
    fn copy_options(&mut self, original: &Value) -> Option<Value> {
        let mut object = self.state.object(original)?.clone();
        object.is_exposed = false;
        let copy = Value::Object(self.allocate(object));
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

    /// What `Default` gives for a source-generated context. `None` if the type is no such context.
    pub(super) fn serializer_context(&mut self, ty: &Ty) -> Option<Value> {
        if !self.is_serializer_context(ty) {
            return None;
        }
        Some(self.new_object(Role::Settings, ty))
    }

    fn is_serializer_context(&self, ty: &Ty) -> bool {
        let base = self
            .world
            .own_class(ty)
            .and_then(|class| class.platform_base());
        base.is_some_and(|base| base.name() == CONTEXT)
    }

    /// The `[JsonSourceGenerationOptions]` on the class of a context.
    fn generation_options(&self, context: &Value) -> Option<Attribute> {
        let class = self
            .world
            .own_class(self.state.object(context)?.ty.as_ref()?)?;
        class
            .attributes()
            .find("System.Text.Json.Serialization.JsonSourceGenerationOptions")
    }

    /// The `Options` of a source-generated context.
    fn options_of_context(&mut self, context: &Value) -> Option<Value> {
        if !self.state.has_role(context, Role::Settings) {
            return None;
        }
        let attribute = self.generation_options(context);
        let defaults = attribute
            .as_ref()
            .and_then(|attribute| attribute.integer(0));
        let options = self.new_options(defaults.unwrap_or(GENERAL))?;
        self.set_property(&options, RESOLVER, context.clone());
        let Some(attribute) = attribute else {
            return Some(options);
        };
        for (name, argument) in &attribute.arguments.named {
            let number = match argument.as_integer() {
                Some(number) => number as i32,
                None => attribute.is_set(name).into(),
            };
            let value = match name.as_str() {
                "PropertyNamingPolicy" => known_naming_policy(number),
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
        let Some(object) = self.state.unescaped(options) else {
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
            let is_understood = self.read_option(name, value, &mut serializer).is_some();
            if !is_understood {
                serializer.doubt = Some(format!(
                    "the {name} of its serializer options cannot be followed"
                ));
            }
        }
        Rc::new(serializer)
    }

    /// The items of a list, if it is certain which they are.
    fn listed_values(&self, list: &Value) -> Option<Vec<Value>> {
        if !self.state.is_collection(list) {
            return None;
        }
        Entry::certain_values(self.stored_entries(list.id()?))
    }

    /// Puts the effect of one option into `serializer`. `None` if the effect is not known.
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
            ("MaxDepth", _) => {
                let depth = value.integer()?;
                if depth != 0 && depth < SAFE_MAX_DEPTH {
                    return None;
                }
            }
            (CONVERTERS, _) => {
                for converter in self.listed_values(value)? {
                    self.read_converter(&converter, serializer)?;
                }
            }
            (RESOLVER | RESOLVER_CHAIN, _) => {
                serializer.has_metadata = true;
                let resolvers = if self.state.is_collection(value) {
                    self.listed_values(value)?
                } else {
                    vec![value.clone()]
                };
                for resolver in &resolvers {
                    self.read_resolver(resolver, serializer)?;
                }
            }
            _ if WITHOUT_EFFECT.contains(&name) || value.truth() == Some(false) => {}
            _ => return None,
        }
        Some(())
    }

    /// Puts the effect of a resolver into `serializer`.
    ///
    /// `None` unless the resolver is the reflecting one or a source-generated context, and has no modifiers.
    fn read_resolver(&self, resolver: &Value, serializer: &mut Serializer) -> Option<()> {
        let object = self.state.object(resolver)?;
        if *object.fields.get("Modifiers") != Value::Null {
            return None;
        }
        let ty = object.ty.as_ref()?;
        if ty.name() == REFLECTION {
            return if object.has_escaped { None } else { Some(()) };
        }
        if !self.is_serializer_context(ty) {
            return None;
        }
        if self
            .generation_options(resolver)
            .is_some_and(|options| options.is_set("UseStringEnumConverter"))
        {
            serializer.enums.push((None, EnumStyle::Names(None)));
        }
        Some(())
    }

    /// Puts the effect of a converter into `serializer`. `None` if the effect is not known.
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
