//! Reflection on methods, and making objects and calls by reflection.

use std::rc::Rc;

use super::call::{Call, class_name, only};
use crate::discovery::flow::domain::{Foreign, Function, Role, Value};
use crate::discovery::flow::hosting::shapes_serializer;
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
pub(super) struct BindingFlags(i64);

impl BindingFlags {
    const DECLARED_ONLY: i64 = 2;
    const INSTANCE: i64 = 4;
    const STATIC: i64 = 8;
    const PUBLIC: i64 = 16;
    const NON_PUBLIC: i64 = 32;
    /// Every flag that has a model.
    const UNDERSTOOD: i64 =
        Self::DECLARED_ONLY | Self::INSTANCE | Self::STATIC | Self::PUBLIC | Self::NON_PUBLIC;

    /// The flags that a call is given, or the default ones. `None` if they are not constant, or not all understood.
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

    /// Whether the flags select members of this visibility.
    pub fn takes_access(self, is_public: bool) -> bool {
        self.has(if is_public {
            Self::PUBLIC
        } else {
            Self::NON_PUBLIC
        })
    }

    /// Whether the flags select a method.
    fn takes(self, method: &Method) -> bool {
        let scope = if method.is_static() {
            Self::STATIC
        } else {
            Self::INSTANCE
        };
        self.takes_access(method.is_public()) && self.has(scope)
    }
}

fn method_value(method: Method) -> Value {
    Value::Method(Rc::new(method))
}

/// What `GetMethods` gives. `None` if the class inherits methods that are not known.
fn reflected_methods(class: &Class, flags: BindingFlags) -> Option<Vec<Value>> {
    let is_declared_only = flags.has(BindingFlags::DECLARED_ONLY);
    let all = if is_declared_only {
        class.methods().collect()
    } else {
        class.all_methods()
    };
    let selected = all
        .iter()
        .filter(|method| !method.is_constructor() && flags.takes(method));
    let mut values: Vec<Value> = selected.cloned().map(method_value).collect();
    if is_declared_only || class.is_interface() || !flags.has(BindingFlags::INSTANCE) {
        return Some(values);
    }
    if class.platform_base()?.name() != "System.Object" {
        return None;
    }
    let is_overridden = |name: &str| {
        all.iter()
            .any(|own| own.name() == name && own.is_virtual() && !own.is_new_slot())
    };
    for (name, is_public) in OBJECT_METHODS {
        if flags.takes_access(is_public) && !is_overridden(name) {
            values.push(Value::Foreign(Foreign::ObjectMethod(name)));
        }
    }
    Some(values)
}

impl Machine<'_> {
    /// Models `MethodInfo`, the calls that give one, and `Activator.CreateInstance`.
    pub(super) fn member_call(&mut self, call: &Call<'_>) -> Option<Value> {
        if !call.is_in_system() {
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
                let method = values.iter().find_map(|each| match each {
                    Value::Method(method) => Some(method),
                    _ => None,
                })?;
                let target = call.argument_of("Object").cloned().unwrap_or(Value::Null);
                Some(Value::delegate(Method::clone(method), target))
            }
            ("CreateInstance", given) if call.class == "Activator" => {
                let ty = call.given_type(0)?;
                let arguments = match call.argument_of(Ty::VECTOR) {
                    Some(arguments) if given.len() == 2 => self.certain_values(arguments)?,
                    Some(_) => return None,
                    None => Vec::new(),
                };
                let instance = self.create_instance(&self.program_class(ty)?, &arguments)?;
                // Only the generic overload returns a struct as it is.
                Some(if given.is_empty() {
                    instance
                } else {
                    self.boxed(&instance, ty)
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

    /// Models `GetMethods`, `GetMethod` and `DeclaredMethods`.
    fn find_methods(&mut self, call: &Call<'_>, class: &Class) -> Option<Value> {
        let flags = match call.name {
            "get_DeclaredMethods" => BindingFlags(BindingFlags::UNDERSTOOD),
            _ => BindingFlags::of(call.argument_of("BindingFlags"))?,
        };
        if call.name != "GetMethod" {
            return Some(self.array_of(reflected_methods(class, flags)?));
        }
        let name = call.values.get(1)?.text()?;
        let types = match call.argument_of(Ty::VECTOR) {
            Some(types) => Some(self.certain_types(types)?),
            None => None,
        };
        let fits = |method: &Method| {
            method.name() == name
                && flags.takes(method)
                && types
                    .as_ref()
                    .is_none_or(|types| method.parameter_types() == *types)
        };
        only(class.all_methods().into_iter().filter(fits)).map(method_value)
    }

    /// Models the members of a `MethodInfo`.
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
            ("get_ReturnType", []) if !method.return_type().is_unbound() => {
                Value::Type(method.return_type())
            }
            ("MakeGenericMethod", [arguments]) => method_value(Method {
                arguments: self.certain_types(arguments)?,
                ..method.clone()
            }),
            ("Invoke", [target, arguments]) if !method.can_be_overridden() => {
                self.invoke_by_reflection(method, target, arguments)?
            }
            _ => return None,
        })
    }

    /// Models `MethodInfo.Invoke`. `None` unless the arguments are certain, and none is passed by reference.
    fn invoke_by_reflection(
        &mut self,
        method: &Method,
        target: &Value,
        array: &Value,
    ) -> Option<Value> {
        let types = method.parameter_types();
        let given = self.certain_values(array)?;
        if given.len() != types.len() || types.iter().any(|ty| ty.name() == Ty::REFERENCE) {
            return None;
        }
        let mut arguments = Vec::new();
        if !method.is_static() {
            arguments.push(self.this_for(method, target));
        }
        arguments.extend(self.cast_each(&given, &types));
        let result = self.wrapping_exceptions(|machine| machine.follow(method, arguments));
        Some(self.boxed(&result, &method.return_type()))
    }

    /// Casts the arguments of a call by reflection to the types of the parameters.
    fn cast_each(&mut self, values: &[Value], types: &[Ty]) -> Vec<Value> {
        let mut arguments = Vec::new();
        for (value, ty) in values.iter().zip(types) {
            arguments.push(self.cast(value, ty));
        }
        arguments
    }

    /// Calls the one constructor that takes so many arguments.
    fn create_instance(&mut self, class: &Class, given: &[Value]) -> Option<Value> {
        let takes_given = |each: &Method| each.signature().parameters.len() == given.len();
        let constructors: Vec<Method> = class.methods_named(".ctor").filter(takes_given).collect();
        match &constructors[..] {
            [] if class.is_value_type() && given.is_empty() => Some(Value::Null),
            [constructor] if !class.is_abstract() && !class.is_open() => {
                let arguments = self.cast_each(given, &constructor.parameter_types());
                Some(
                    self.wrapping_exceptions(|machine| machine.instantiate(constructor, arguments)),
                )
            }
            _ => None,
        }
    }

    /// Does what an unmodelled call may do to objects that are not among its arguments, since its target is unknown.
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
            _ if has_unknown_receiver && shapes_serializer(call.callee) => {
                self.escape_exposed(&name, |object| {
                    object.role == Role::Settings
                        && object.class_name().starts_with("JsonSerializerOptions")
                });
            }
            _ => {}
        }
        if has_unknown_receiver {
            let element = call.type_argument().map_or("", class_name);
            self.change_unknown_collection(call, element);
        }
    }
}
