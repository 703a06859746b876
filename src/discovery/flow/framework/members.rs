//! Reflection on methods, and making objects and calls by reflection.

use std::rc::Rc;

use super::{Call, class_name};
use crate::discovery::flow::domain::{Foreign, Function, Role, Value};
use crate::discovery::flow::interpreter::Machine;
use crate::discovery::reflection::{Class, Method, Ty};

/// The instance methods of `object`, each with whether it is public.
const OBJECT_METHODS: [(&str, bool); 6] = [
    ("GetType", true),
    ("MemberwiseClone", false),
    ("Finalize", false),
    ("ToString", true),
    ("Equals", true),
    ("GetHashCode", true),
];

/// A `BindingFlags`.
#[derive(Clone, Copy)]
pub(super) struct Binding(i64);

impl Binding {
    const DECLARED_ONLY: i64 = 2;
    const INSTANCE: i64 = 4;
    const STATIC: i64 = 8;
    const PUBLIC: i64 = 16;
    const NON_PUBLIC: i64 = 32;
    const UNDERSTOOD: i64 =
        Self::DECLARED_ONLY | Self::INSTANCE | Self::STATIC | Self::PUBLIC | Self::NON_PUBLIC;

    /// The flags that are given, or the default ones.
    pub fn of(flags: Option<&Value>) -> Option<Self> {
        let flags = flags.map_or(
            Some(Self::INSTANCE | Self::STATIC | Self::PUBLIC),
            Value::integer,
        )?;
        (flags & !Self::UNDERSTOOD == 0).then_some(Self(flags))
    }

    fn has(self, flag: i64) -> bool {
        self.0 & flag != 0
    }

    pub fn takes_access(self, is_public: bool) -> bool {
        self.has(if is_public {
            Self::PUBLIC
        } else {
            Self::NON_PUBLIC
        })
    }

    fn takes(self, is_public: bool, is_static: bool) -> bool {
        self.takes_access(is_public)
            && self.has(if is_static {
                Self::STATIC
            } else {
                Self::INSTANCE
            })
    }
}

fn method_value(method: Method) -> Value {
    Value::Method(Rc::new(method))
}

/// What `GetMethods` gives. `None` if the class inherits methods that are not known.
fn methods_of(class: &Class, binding: Binding) -> Option<Vec<Value>> {
    let is_declared_only = binding.has(Binding::DECLARED_ONLY);
    let all = if is_declared_only {
        class.methods().collect()
    } else {
        class.all_methods()
    };
    let is_wanted = |method: &&Method| {
        !method.is_constructor() && binding.takes(method.is_public(), method.is_static())
    };
    let mut values: Vec<Value> = all
        .iter()
        .filter(is_wanted)
        .cloned()
        .map(method_value)
        .collect();
    if !is_declared_only && !class.is_interface() && binding.has(Binding::INSTANCE) {
        class
            .platform_base()
            .filter(|base| base.name() == "System.Object")?;
        let is_overridden = |name: &str| {
            all.iter()
                .any(|own| own.name() == name && own.is_virtual() && !own.is_new_slot())
        };
        let inherited = OBJECT_METHODS
            .into_iter()
            .filter(|(name, is_public)| binding.takes_access(*is_public) && !is_overridden(name));
        values.extend(inherited.map(|(name, _)| Value::Foreign(Foreign::ObjectMethod(name))));
    }
    Some(values)
}

impl Machine<'_> {
    pub(super) fn member_call(&mut self, call: &Call<'_>) -> Option<Value> {
        if !call.owner().starts_with("System.") {
            return None;
        }
        match (call.name, &call.values[..]) {
            ("GetMethods" | "GetMethod" | "get_DeclaredMethods", [Value::Type(ty), ..]) => {
                self.find_methods(call, &self.world.own_class(ty)?)
            }
            ("get_Method" | "GetMethodInfo", [Value::Delegate(calls)]) => {
                match &calls.last()?.function {
                    Function::Own(method) => Some(Value::Method(method.clone())),
                    Function::External(_) => None,
                }
            }
            ("get_Target", [Value::Delegate(calls)]) => Some(calls.last()?.target.clone()),
            ("CreateDelegate", values) => {
                let position = values
                    .iter()
                    .position(|each| matches!(each, Value::Method(_)))?;
                let Value::Method(method) = &values[position] else {
                    return None;
                };
                let target = call.argument_of("Object").cloned().unwrap_or(Value::Null);
                Some(Value::delegate(Method::clone(method), target))
            }
            ("CreateInstance", given) if call.class == "Activator" => {
                let ty = call
                    .callee
                    .type_arguments
                    .first()
                    .or_else(|| given.first()?.ty())?;
                let arguments = match call.argument_of(Ty::VECTOR) {
                    Some(arguments) if given.len() == 2 => self.certain_values(arguments)?,
                    Some(_) => return None,
                    None => Vec::new(),
                };
                let made = self.create_instance(&self.program_class(ty)?, arguments)?;
                Some(if given.is_empty() {
                    made
                } else {
                    self.boxed(&made, ty)
                })
            }
            (_, [Value::Method(method), ..]) if call.callee.has_this => {
                self.call_on_method(call, method)
            }
            (name, [Value::Foreign(Foreign::ObjectMethod(own))]) => match name {
                "get_Name" => Some((*own).into()),
                "get_IsStatic" | "get_IsSpecialName" | "get_IsAbstract" | "get_IsGenericMethod" => {
                    Some(false.into())
                }
                "get_DeclaringType" => Some(Value::Type(Ty::known("System.Object", Vec::new()))),
                _ => None,
            },
            _ => None,
        }
    }

    fn find_methods(&mut self, call: &Call<'_>, class: &Class) -> Option<Value> {
        let binding = match call.name {
            "get_DeclaredMethods" => Binding(Binding::UNDERSTOOD),
            _ => Binding::of(call.argument_of("BindingFlags"))?,
        };
        if call.name != "GetMethod" {
            return Some(self.array_of(methods_of(class, binding)?));
        }
        let name = call.values.get(1)?.text()?;
        let types = match call.argument_of(Ty::VECTOR) {
            Some(types) => Some(
                self.certain_values(types)?
                    .iter()
                    .map(|each| each.ty().cloned())
                    .collect::<Option<Vec<_>>>()?,
            ),
            None => None,
        };
        let fits = |method: &Method| {
            method.name() == name
                && binding.takes(method.is_public(), method.is_static())
                && types
                    .as_ref()
                    .is_none_or(|types| method.parameter_types() == *types)
        };
        let mut found = class.all_methods().into_iter().filter(fits);
        found
            .next()
            .filter(|_| found.next().is_none())
            .map(method_value)
    }

    fn call_on_method(&mut self, call: &Call<'_>, method: &Method) -> Option<Value> {
        Some(match (call.name, &call.values[1..]) {
            ("get_Name", []) => (*method.name()).into(),
            ("get_IsStatic", []) => method.is_static().into(),
            ("get_IsPublic", []) => method.is_public().into(),
            ("get_IsPrivate", []) => method.is_private().into(),
            ("get_IsAbstract", []) => method.is_abstract().into(),
            ("get_IsSpecialName", []) => method.has_special_name().into(),
            ("get_IsGenericMethod", []) => (method.signature().generic_count > 0).into(),
            ("get_IsGenericMethodDefinition", []) => {
                (method.signature().generic_count as usize > method.arguments.len()).into()
            }
            ("get_DeclaringType", []) => Value::Type(method.class.ty.clone()),
            ("get_ReturnType", []) => Some(method.return_type())
                .filter(|ty| !ty.is_unbound())
                .map(Value::Type)?,
            ("MakeGenericMethod", [arguments]) => {
                let arguments = self
                    .certain_values(arguments)?
                    .iter()
                    .map(|each| each.ty().cloned())
                    .collect::<Option<_>>()?;
                method_value(Method {
                    arguments,
                    ..method.clone()
                })
            }
            ("Invoke", [target, arguments]) if !method.can_be_overridden() => {
                let types = method.parameter_types();
                let given = self
                    .certain_values(arguments)
                    .filter(|given| given.len() == types.len())?;
                if types.iter().any(|ty| ty.name() == Ty::REFERENCE) {
                    return None;
                }
                let this = (!method.is_static()).then(|| self.this_for(method, target));
                let arguments: Vec<Value> = this
                    .into_iter()
                    .chain(
                        given
                            .iter()
                            .zip(&types)
                            .map(|(value, ty)| self.cast(value, ty)),
                    )
                    .collect();
                let mut result = Value::Unknown;
                self.wrapping_exceptions(|machine| result = machine.follow(method, arguments));
                self.boxed(&result, &method.return_type())
            }
            _ => return None,
        })
    }

    /// Calls the one constructor that takes so many arguments.
    fn create_instance(&mut self, class: &Class, arguments: Vec<Value>) -> Option<Value> {
        let mut constructors = class
            .methods_named(".ctor")
            .filter(|each| each.signature().parameters.len() == arguments.len());
        let Some(constructor) = constructors.next() else {
            return (class.is_value_type() && arguments.is_empty()).then_some(Value::Null);
        };
        if constructors.next().is_some() || class.is_abstract() || class.is_open() {
            return None;
        }
        let mut arguments = arguments
            .iter()
            .zip(constructor.parameter_types())
            .map(|(value, ty)| self.cast(value, &ty))
            .collect();
        let mut made = Value::Unknown;
        self.wrapping_exceptions(|machine| {
            made = machine.instantiate(&constructor, &mut arguments)
        });
        Some(made)
    }

    /// What an unmodelled call may do to objects that are not among its arguments, since its target is unknown.
    pub(super) fn change_unknown_target(&mut self, call: &Call<'_>) {
        let name = call.callee.written_name();
        let is_reflection = call.owner().starts_with("System.Reflection.")
            || matches!(call.class, "Type" | "Activator");
        let has_unknown_receiver = call.values.first().is_some_and(Value::may_be_unknown);
        match call.name {
            "SetValue" | "InvokeMember" if is_reflection => self.write_unknown_field(&name),
            "Invoke" | "CreateInstance" | "CreateDelegate"
                if is_reflection && has_unknown_receiver =>
            {
                self.run_any_code(&name);
            }
            "RunClassConstructor" => self.run_any_code(&name),
            // This is how a use of `dynamic` starts.
            _ if call.owner() == "Microsoft.CSharp.RuntimeBinder.Binder" => {
                self.run_any_code(&name)
            }
            _ if call.class == "JsonSerializerOptions"
                && has_unknown_receiver
                && !call.is_constructor() =>
            {
                let changes = call.name.starts_with("set_")
                    || matches!(call.name, "get_Converters" | "get_TypeInfoResolverChain");
                if changes {
                    self.escape_exposed(&name, |role, class| {
                        *role == Role::Settings && class.starts_with("JsonSerializerOptions")
                    });
                }
            }
            _ => {}
        }
        if has_unknown_receiver {
            let element = call.type_argument().map_or("", class_name);
            self.change_unknown_collection(call, element);
        }
    }
}
