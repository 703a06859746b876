//! The configuration binder: `GetValue`, `Get<T>` and `Bind`.

use super::configuration::section_of;
use crate::discovery::flow::domain::{Entry, Role, Value};
use crate::discovery::flow::framework::{Call, DONE, Parsed, class_name, only};
use crate::discovery::flow::interpreter::{Holder, Machine};
use crate::discovery::reflection::{Class, Method, Parameter, Property, Ty};
use crate::metadata::ecma::Value as Constant;

/// How deep the objects are followed that settings hold.
const MAX_DEPTH: usize = 8;
/// What a doubt calls the binder.
const BINDER: &str = "the configuration binder";
/// The types that the binder fills from the children of a section, in their order.
const SEQUENCES: [&str; 7] = [
    Ty::VECTOR,
    "List",
    "IList",
    "ICollection",
    "IEnumerable",
    "IReadOnlyList",
    "IReadOnlyCollection",
];

/// What a section gives for a type.
struct BoundValue {
    /// Whether the section gives anything.
    is_given: Option<bool>,
    value: Value,
}

impl BoundValue {
    const NOTHING: Self = Self {
        is_given: Some(false),
        value: Value::Null,
    };
    const ANYTHING: Self = Self {
        is_given: None,
        value: Value::Unknown,
    };

    /// The value that is given, or the fallback on the paths where none is.
    fn value_or(self, fallback: &Value) -> Value {
        match self.is_given {
            Some(true) => self.value,
            Some(false) => fallback.clone(),
            None => self.value.join(fallback),
        }
    }
}

/// Whether a call is given a delegate that sets the binder's options, which may open properties that are not public.
pub(super) fn has_binder_options(call: &Call<'_>) -> bool {
    call.argument_of("Action")
        .is_some_and(|action| *action != Value::Null)
}

/// The default value of a constructor's parameter, where that is null, a `bool` or a text.
fn default_of(parameter: &Parameter) -> Value {
    match &parameter.default {
        Some(Constant::Null) => Value::Null,
        Some(Constant::Bool(flag)) => (*flag).into(),
        Some(Constant::String(text)) => text.as_str().into(),
        _ => Value::Unknown,
    }
}

impl Machine<'_> {
    /// Models `ConfigurationBinder`, unless it is given options of its own.
    pub(super) fn binder_call(&mut self, call: &Call<'_>) -> Option<Value> {
        if call.class != "ConfigurationBinder" || has_binder_options(call) {
            return None;
        }
        let parent = call.values.first()?;
        let takes_key = call.name != "Get" && call.type_of(1).name() == "System.String";
        let section = match call.values.get(1) {
            Some(Value::Text(key)) if takes_key => section_of(parent, key),
            Some(_) if takes_key => Value::Unknown,
            _ => parent.clone(),
        };
        match (call.name, call.callee.type_arguments.first()) {
            ("GetValue", Some(ty)) => {
                let bound = self
                    .bind_scalar(&section, ty)
                    .unwrap_or(BoundValue::ANYTHING);
                Some(bound.value_or(call.value_or_null(2)))
            }
            ("Get", Some(ty)) => {
                let bound = self.bind_value(&section, ty, &Value::Null, 0);
                Some(bound.value_or(&Value::Null))
            }
            ("Bind", _) => {
                self.bind(&section, call.values.last()?);
                DONE
            }
            _ => None,
        }
    }

    /// Fills an object from a section.
    pub(super) fn bind(&mut self, section: &Value, target: &Value) {
        self.for_alternatives(section, |machine, section| {
            machine.for_alternatives(target, |machine, target| {
                machine.bind_object(section, target, 0)
            });
        });
    }

    /// Fills one object from one section. An object that the model cannot fill escapes.
    fn bind_object(&mut self, section: &Value, target: &Value, depth: usize) {
        if self.exists(section) == Some(false) || *target == Value::Null {
            return;
        }
        let is_plain_class = |class: &Class| {
            !class.is_value_type()
                && class
                    .platform_base()
                    .is_some_and(|base| base.name() == "System.Object")
        };
        let is_sdk_options = |class: &str| {
            self.state.has_role(target, Role::Settings) && self.state.has_class(target, class)
        };
        if depth < MAX_DEPTH
            && let Some(class) = self.class_of(target).filter(is_plain_class)
        {
            for property in class.lineage().flat_map(|class| class.properties()) {
                self.bind_property(section, target, &property, depth);
            }
        } else if is_sdk_options("McpServerOptions") {
            self.bind_server_options(section, target);
        } else if is_sdk_options("HttpServerTransportOptions") {
            self.bind_http_options(section, target);
        } else if *target == Value::Unknown {
            // An unknown object may be any that is exposed.
            self.escape_exposed(BINDER, |object| {
                object.role == Role::Instance || object.class_name() == "McpServerOptions"
            });
        } else {
            self.escape(target, &Holder::Named(BINDER.into()));
        }
    }

    /// Fills one public property from the child of `parent` that has its name.
    fn bind_property(&mut self, parent: &Value, target: &Value, property: &Property, depth: usize) {
        let Some(getter) = property.getter.as_ref().filter(|getter| getter.is_public()) else {
            return;
        };
        let member = &property.member;
        let key = member
            .attributes
            .text("Microsoft.Extensions.Configuration.ConfigurationKeyName");
        let section = section_of(parent, key.as_ref().unwrap_or(&member.name));
        let bound = match self.bind_scalar(&section, &member.ty) {
            Some(bound) => bound,
            None => {
                let existing = if self.exists(&section) == Some(false) {
                    Value::Null
                } else {
                    self.follow(getter, vec![target.clone()])
                };
                self.bind_value(&section, &member.ty, &existing, depth + 1)
            }
        };
        if let Some(setter) = &property.setter
            && setter.is_public()
        {
            self.when(bound.is_given, |machine| {
                machine.follow(setter, vec![target.clone(), bound.value.clone()]);
            });
        }
    }

    /// What a section's own text gives for a type. `None` if the type is not one that is converted from a text.
    fn bind_scalar(&mut self, section: &Value, ty: &Ty) -> Option<BoundValue> {
        let inner = ty.underlying().unwrap_or(ty);
        let is_text = inner.name() == "System.String";
        let is_framework_struct = inner.is_value_type() && self.world.own_class(inner).is_none();
        if !is_text && !self.is_scalar_type(inner) && !is_framework_struct {
            return None;
        }
        let setting = self.setting(section);
        let Some(given) = setting.non_null() else {
            return Some(BoundValue::NOTHING);
        };
        let value = self.map_alternatives(&given, |machine, given| {
            if is_text {
                given.clone()
            } else {
                machine.convert_setting(given, inner)
            }
        });
        Some(BoundValue {
            is_given: setting.truth(),
            value,
        })
    }

    /// Converts the text of a setting to a number, a flag or an enum, and throws as the binder does if it is none.
    fn convert_setting(&mut self, setting: &Value, ty: &Ty) -> Value {
        let parsed = match setting.text() {
            Some(text) if !text.is_empty() => self.parse(text, ty, true),
            _ => None,
        };
        match parsed {
            Some(Parsed::Value(value)) => value,
            Some(Parsed::Invalid) => self.throw_new("InvalidOperationException"),
            None => {
                self.may_throw(Value::Unknown);
                Value::Unknown
            }
        }
    }

    /// What a section gives for any type. What `existing` holds is kept, and added to.
    fn bind_value(
        &mut self,
        section: &Value,
        ty: &Ty,
        existing: &Value,
        depth: usize,
    ) -> BoundValue {
        if let Some(bound) = self.bind_scalar(section, ty) {
            return bound;
        }
        let has_children = self.has_children(section);
        if self.exists(section) == Some(false) {
            return BoundValue::NOTHING;
        }
        let class = self
            .program_class(ty)
            .filter(|class| depth < MAX_DEPTH && !class.is_value_type());
        let value = match class {
            Some(class) if has_children != Some(false) => {
                Some(self.bind_class(section, &class, existing, depth))
            }
            None if has_children == Some(true) => {
                self.bind_collection(section, ty, existing, depth)
            }
            _ => None,
        };
        let Some(value) = value else {
            self.escape(existing, &Holder::Blind);
            return BoundValue::ANYTHING;
        };
        BoundValue {
            is_given: has_children,
            value,
        }
    }

    /// Fills an object of one of the program's classes, which is made first where `existing` is null.
    fn bind_class(
        &mut self,
        section: &Value,
        class: &Class,
        existing: &Value,
        depth: usize,
    ) -> Value {
        self.map_alternatives(existing, |machine, existing| {
            let object = if *existing == Value::Null {
                machine.construct_settings(section, class, depth)
            } else {
                existing.clone()
            };
            if object != Value::Unknown {
                machine.bind_object(section, &object, depth);
            }
            object
        })
    }

    /// Makes an object with its parameterless constructor, or with its only one.
    fn construct_settings(&mut self, section: &Value, class: &Class, depth: usize) -> Value {
        if class.is_abstract() {
            return Value::Unknown;
        }
        let public: Vec<Method> = class
            .methods_named(".ctor")
            .filter(Method::is_public)
            .collect();
        let parameterless = public.iter().find(|each| each.parameter_types().is_empty());
        let Some(constructor) = parameterless.or(only(&public)) else {
            return Value::Unknown;
        };
        let mut arguments = Vec::new();
        for parameter in constructor.parameters() {
            let child = section_of(section, &parameter.name);
            let bound = self.bind_value(&child, &parameter.ty, &Value::Null, depth + 1);
            arguments.push(bound.value_or(&default_of(&parameter)));
        }
        self.instantiate(constructor, arguments)
    }

    /// An array, a list or a dictionary with the items of a section whose keys are known.
    fn bind_collection(
        &mut self,
        section: &Value,
        ty: &Ty,
        existing: &Value,
        depth: usize,
    ) -> Option<Value> {
        let class = class_name(ty);
        let is_dictionary =
            class == "Dictionary" && ty.arguments().first()?.name() == "System.String";
        let is_modelled = is_dictionary || SEQUENCES.contains(&class);
        if !is_modelled || !matches!(existing, Value::Null | Value::Object(_)) {
            return None;
        }
        let items = self.bind_children(section, ty.arguments().last()?, depth)?;

        // The binder adds to a collection of a type that can grow, and replaces any other with a longer copy.
        let is_kept = matches!(class, "List" | "IList" | "ICollection" | "Dictionary")
            && *existing != Value::Null;
        let mut entries = if is_kept {
            Vec::new()
        } else {
            self.entries(existing)
        };
        if is_dictionary {
            let dictionary = if is_kept {
                existing.clone()
            } else {
                self.new_object(Role::Dictionary, ty)
            };
            for (key, value) in items {
                self.put(&dictionary, &key.into(), value);
            }
            return Some(dictionary);
        }
        entries.extend(items.into_iter().map(|(_, value)| Entry::once(value)));
        if is_kept {
            self.edit_entries(existing.id()?, |own| own.extend(entries));
            return Some(existing.clone());
        }
        let role = if ty.name() == Ty::VECTOR {
            Role::Array
        } else {
            Role::List
        };
        Some(self.new_collection(role, Some(ty.clone()), entries))
    }

    /// The key of each child of a section, with what it gives for a type. `None` unless each surely gives something.
    fn bind_children(
        &mut self,
        section: &Value,
        ty: &Ty,
        depth: usize,
    ) -> Option<Vec<(String, Value)>> {
        let mut items = Vec::new();
        for key in self.children(section)? {
            let item = self.bind_value(&section_of(section, &key), ty, &Value::Null, depth + 1);
            if item.is_given != Some(true) {
                return None;
            }
            items.push((key, item.value));
        }
        Some(items)
    }

    /// Fills the properties of `McpServerOptions` that a text can fill.
    fn bind_server_options(&mut self, section: &Value, options: &Value) {
        self.bind_text_property(section, options, "ServerInstructions");
        self.bind_text_property(section, options, "ProtocolVersion");
        let identity = section_of(section, "ServerInfo");
        self.when(self.exists(&identity), |machine| {
            let ty = Ty::known("ModelContextProtocol.Protocol.Implementation", Vec::new());
            let info = machine.lazy_property(options, "ServerInfo", Role::Data, &ty);
            machine.bind_text_property(&identity, &info, "Name");
            machine.bind_text_property(&identity, &info, "Version");
        });
        self.watch_live_servers();
    }

    /// Fills the properties of `HttpServerTransportOptions` that say whether sessions are kept.
    fn bind_http_options(&mut self, section: &Value, options: &Value) {
        let is_stateless = self.bind_primitive(section, "Stateless", "System.Boolean");
        self.when(is_stateless.is_given, |machine| {
            machine.set_stateless(options, &is_stateless.value)
        });
        let has_mode = self.exists(&section_of(section, "SessionMode"));
        self.when(has_mode, |machine| {
            machine.set_stateless(options, &Value::Unknown)
        });
        self.watch_live_servers();
    }

    /// Sets a property of one of the SDK's objects to the setting of its name, where there is such a setting.
    fn bind_text_property(&mut self, parent: &Value, target: &Value, name: &str) {
        let bound = self.bind_primitive(parent, name, "System.String");
        self.when(bound.is_given, |machine| {
            machine.set_property(target, name, bound.value.clone())
        });
    }

    /// What the child of a section gives for the framework's type of this name.
    fn bind_primitive(&mut self, parent: &Value, key: &str, type_name: &str) -> BoundValue {
        let bound = self.bind_scalar(&section_of(parent, key), &Ty::known(type_name, Vec::new()));
        bound.unwrap_or(BoundValue::ANYTHING)
    }
}
