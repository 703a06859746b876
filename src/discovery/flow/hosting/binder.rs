//! The configuration binder: `GetValue`, `Get<T>` and `Bind`.

use crate::discovery::flow::domain::{Entry, Role, Value};
use crate::discovery::flow::framework::{Call, DONE, Parsed, class_name};
use crate::discovery::flow::interpreter::{Holder, Machine};
use crate::discovery::reflection::{Class, Method, Property, Ty};

/// How deep the objects are followed that settings hold.
const MAX_DEPTH: usize = 8;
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
struct Bound {
    /// Whether it gives anything.
    is_given: Option<bool>,
    value: Value,
}

impl Bound {
    const NOTHING: Self = Self {
        is_given: Some(false),
        value: Value::Null,
    };
    const ANYTHING: Self = Self {
        is_given: None,
        value: Value::Unknown,
    };

    fn or(self, fallback: &Value) -> Value {
        match self.is_given {
            Some(true) => self.value,
            Some(false) => fallback.clone(),
            None => self.value.or(fallback),
        }
    }
}

impl Machine<'_> {
    pub(super) fn binder_call(&mut self, call: &Call<'_>) -> Option<Value> {
        if call.class != "ConfigurationBinder" {
            return None;
        }
        let has_options = call
            .argument_of("Action")
            .is_some_and(|options| *options != Value::Null);
        let parent = call.values.first()?;
        let section = match (call.name, call.values.get(1)) {
            ("Get", _) => parent.clone(),
            (_, Some(key)) if call.type_of(1).name() == "System.String" => key
                .text()
                .map_or(Value::Unknown, |key| self.section(parent, key)),
            _ => parent.clone(),
        };
        match (call.name, call.callee.type_arguments.first()) {
            _ if has_options => None,
            ("GetValue", Some(ty)) => Some(
                self.bind_scalar(&section, ty)
                    .unwrap_or(Bound::ANYTHING)
                    .or(call.values.get(2).unwrap_or(&Value::Null)),
            ),
            ("Get", Some(ty)) => Some(
                self.bind_value(&section, ty, &Value::Null, 0)
                    .or(&Value::Null),
            ),
            ("Bind", _) => {
                self.bind(&section, call.values.last()?);
                DONE
            }
            _ => None,
        }
    }

    /// Fills an object from a section.
    pub(super) fn bind(&mut self, section: &Value, target: &Value) {
        self.for_each(section, |machine, section| {
            machine.for_each(target, |machine, target| {
                machine.bind_object(section, target, 0);
                Value::Unknown
            })
        });
    }

    fn bind_object(&mut self, section: &Value, target: &Value, depth: usize) {
        const BINDER: &str = "the configuration binder";
        if self.exists(section) == Some(false) || *target == Value::Null {
            return;
        }
        match self
            .class_of(target)
            .filter(|class| depth < MAX_DEPTH && !class.is_value_type())
        {
            Some(class)
                if class
                    .platform_base()
                    .is_some_and(|base| base.name() == "System.Object") =>
            {
                for property in class.lineage().flat_map(|class| class.properties()) {
                    self.bind_property(section, target, &property, depth);
                }
            }
            _ if self.bind_sdk_options(section, target) => {}
            _ if *target == Value::Unknown => self.bind_unknown_target(BINDER),
            _ => self.escape(target, &Holder::Named(BINDER.into())),
        }
    }

    fn bind_property(&mut self, parent: &Value, target: &Value, property: &Property, depth: usize) {
        let Some(getter) = property.getter.as_ref().filter(|getter| getter.is_public()) else {
            return;
        };
        let member = &property.member;
        let key = member
            .attributes
            .text("Microsoft.Extensions.Configuration.ConfigurationKeyName")
            .unwrap_or_else(|| member.name.clone());
        let section = self.section(parent, &key);
        let bound = self.bind_scalar(&section, &member.ty).unwrap_or_else(|| {
            let existing = if self.exists(&section) == Some(false) {
                Value::Null
            } else {
                self.follow(getter, vec![target.clone()])
            };
            self.bind_value(&section, &member.ty, &existing, depth + 1)
        });
        if let Some(setter) = property.setter.as_ref().filter(|setter| setter.is_public()) {
            self.when(bound.is_given, |machine| {
                drop(machine.follow(setter, vec![target.clone(), bound.value.clone()]))
            });
        }
    }

    /// `None` if the type is not one that is converted from a text.
    fn bind_scalar(&mut self, section: &Value, ty: &Ty) -> Option<Bound> {
        let inner = ty.underlying().unwrap_or(ty);
        let is_text = inner.name() == "System.String";
        let is_framework_struct = inner.is_value_type() && self.world.own_class(inner).is_none();
        if !is_text && !self.is_scalar_type(inner) && !is_framework_struct {
            return None;
        }
        let setting = self.setting(section);
        let Some(given) = setting.filter(|each| *each != Value::Null) else {
            return Some(Bound::NOTHING);
        };
        let value = self.for_each(&given, |machine, given| {
            match given.text().filter(|_| !is_text) {
                None if is_text => given.clone(),
                Some(text) if !text.is_empty() => match machine.parse(text, inner, true) {
                    Some(Parsed::Value(value)) => value,
                    Some(Parsed::Invalid) => machine.throw_new("InvalidOperationException"),
                    None => {
                        machine.may_throw(Value::Unknown);
                        Value::Unknown
                    }
                },
                _ => {
                    machine.may_throw(Value::Unknown);
                    Value::Unknown
                }
            }
        });
        Some(Bound {
            is_given: setting.truth(),
            value,
        })
    }

    /// The value of any type. What `existing` holds is kept, and added to.
    fn bind_value(&mut self, section: &Value, ty: &Ty, existing: &Value, depth: usize) -> Bound {
        if let Some(bound) = self.bind_scalar(section, ty) {
            return bound;
        }
        let has_children = self.children(section).map(|keys| !keys.is_empty());
        if self.exists(section) == Some(false) {
            return Bound::NOTHING;
        }
        let value = match self
            .program_class(ty)
            .filter(|class| depth < MAX_DEPTH && !class.is_value_type())
        {
            Some(class) if has_children != Some(false) => {
                Some(self.for_each(existing, |machine, existing| {
                    let object = if *existing == Value::Null {
                        machine.construct_settings(section, &class, depth)
                    } else {
                        existing.clone()
                    };
                    if object != Value::Unknown {
                        machine.bind_object(section, &object, depth);
                    }
                    object
                }))
            }
            None if has_children == Some(true) => {
                self.bind_collection(section, ty, existing, depth)
            }
            _ => None,
        };
        value
            .map(|value| Bound {
                is_given: has_children,
                value,
            })
            .unwrap_or_else(|| {
                self.escape(existing, &Holder::Blind);
                Bound::ANYTHING
            })
    }

    /// Makes an object with its parameterless constructor, or with its only one.
    fn construct_settings(&mut self, section: &Value, class: &Class, depth: usize) -> Value {
        let public: Vec<Method> = class
            .methods_named(".ctor")
            .filter(|each| each.is_public() && !class.is_abstract())
            .collect();
        let only = public.first().filter(|_| public.len() == 1);
        let Some(constructor) = public
            .iter()
            .find(|each| each.parameter_types().is_empty())
            .or(only)
        else {
            return Value::Unknown;
        };
        let mut arguments = Vec::new();
        for parameter in constructor.parameters() {
            let fallback = match &parameter.default {
                Some(crate::metadata::ecma::Value::Null) => Value::Null,
                Some(crate::metadata::ecma::Value::Bool(flag)) => (*flag).into(),
                Some(crate::metadata::ecma::Value::String(text)) => text.as_str().into(),
                _ => Value::Unknown,
            };
            arguments.push(
                self.bind_value(
                    &self.section(section, &parameter.name),
                    &parameter.ty,
                    &Value::Null,
                    depth + 1,
                )
                .or(&fallback),
            );
        }
        self.instantiate(constructor, &mut arguments)
    }

    /// An array, a list or a dictionary with the items of a section whose keys are known.
    fn bind_collection(
        &mut self,
        section: &Value,
        ty: &Ty,
        existing: &Value,
        depth: usize,
    ) -> Option<Value> {
        let is_sequence = SEQUENCES.contains(&class_name(ty));
        let is_dictionary =
            class_name(ty) == "Dictionary" && ty.arguments().first()?.name() == "System.String";
        if !(is_sequence || is_dictionary) || !matches!(existing, Value::Null | Value::Object(_)) {
            return None;
        }
        let mut items = Vec::new();
        for key in self.children(section)? {
            let item = self.bind_value(
                &self.section(section, &key),
                ty.arguments().last()?,
                &Value::Null,
                depth + 1,
            );
            items.push((
                key,
                Some(item.value).filter(|_| item.is_given == Some(true))?,
            ));
        }
        let is_kept = matches!(
            class_name(ty),
            "List" | "IList" | "ICollection" | "Dictionary"
        ) && *existing != Value::Null;
        let role = if is_dictionary {
            Role::Dictionary
        } else if ty.name() == Ty::VECTOR {
            Role::Array
        } else {
            Role::List
        };
        let mut entries = if is_kept {
            Vec::new()
        } else {
            self.entries(existing)
        };
        if is_dictionary {
            let dictionary = if is_kept {
                existing.clone()
            } else {
                self.new_object(role, ty)
            };
            for (key, value) in items {
                self.put(&dictionary, &key.into(), value);
            }
            return Some(dictionary);
        }
        entries.extend(items.into_iter().map(|(_, value)| Entry::once(value)));
        if !is_kept {
            return Some(self.new_collection(role, Some(ty.clone()), entries));
        }
        self.edit_entries(existing.id()?, |own| own.extend(entries));
        Some(existing.clone())
    }

    /// The properties of the SDK's options that a text can fill. Tells whether the target is such options.
    fn bind_sdk_options(&mut self, section: &Value, target: &Value) -> bool {
        let text = Ty::known("System.String", Vec::new());
        match self
            .state
            .object(target)
            .filter(|object| object.role == Role::Settings)
            .map(|object| object.class_name())
        {
            Some("McpServerOptions") => {
                for name in ["ServerInstructions", "ProtocolVersion"] {
                    let bound = self
                        .bind_scalar(&self.section(section, name), &text)
                        .unwrap_or(Bound::ANYTHING);
                    self.when(bound.is_given, |machine| {
                        machine.set_property(target, name, bound.value.clone())
                    });
                }
                let identity = self.section(section, "ServerInfo");
                self.when(self.exists(&identity), |machine| {
                    let info = machine.lazy_property(
                        target,
                        "ServerInfo",
                        Role::Data,
                        &Ty::known("ModelContextProtocol.Protocol.Implementation", Vec::new()),
                    );
                    for name in ["Name", "Version"] {
                        let bound = machine
                            .bind_scalar(&machine.section(&identity, name), &text)
                            .unwrap_or(Bound::ANYTHING);
                        machine.when(bound.is_given, |machine| {
                            machine.set_property(&info, name, bound.value.clone())
                        });
                    }
                });
            }
            Some("HttpServerTransportOptions") => {
                let flag = self
                    .bind_scalar(
                        &self.section(section, "Stateless"),
                        &Ty::known("System.Boolean", Vec::new()),
                    )
                    .unwrap_or(Bound::ANYTHING);
                self.when(flag.is_given, |machine| {
                    machine.set_stateless(target, &flag.value)
                });
                self.when(
                    self.exists(&self.section(section, "SessionMode")),
                    |machine| machine.set_stateless(target, &Value::Unknown),
                );
            }
            _ => return false,
        }
        self.watch_live_servers();
        true
    }

    /// An unknown object is bound. It may be any that is exposed.
    fn bind_unknown_target(&mut self, name: &str) {
        self.escape_exposed(name, |role, class| {
            *role == Role::Instance || class == "McpServerOptions"
        });
    }
}
