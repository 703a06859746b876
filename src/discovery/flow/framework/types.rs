//! Reflection on assemblies and types.

use super::Call;
use super::members::Binding;
use crate::discovery::flow::domain::{Entry, Foreign, Presence, Role, Value};
use crate::discovery::flow::graph::Author;
use crate::discovery::flow::interpreter::Machine;
use crate::discovery::reflection::{Class, Ty, is_platform, is_sdk};

fn is_visible(class: &Class) -> bool {
    std::iter::successors(Some(class.clone()), Class::enclosing).all(|class| class.is_public())
}

impl Machine<'_> {
    pub(super) fn type_call(&mut self, call: &Call<'_>) -> Option<Value> {
        if !call.owner().starts_with("System.") {
            return None;
        }
        let running = |depth: usize| {
            Some(Value::Assembly(
                self.call_stack().nth(depth)?.method.module().name.clone(),
            ))
        };
        match (call.class, call.name, &call.values[..]) {
            ("Type", "GetTypeFromHandle", [ty])
            | ("IntrospectionExtensions" | "TypeInfo", "GetTypeInfo" | "AsType", [ty]) => {
                Some(ty.clone())
            }
            ("MethodBase", "GetMethodFromHandle", [method, ..]) => Some(method.clone()),
            ("Object" | "Exception", "GetType", [this]) => self.type_of(this).map(Value::Type),
            ("Assembly", "GetEntryAssembly", []) => self
                .world
                .root
                .entry_point()
                .map(|_| Value::Assembly(self.world.root.name.clone())),
            ("Assembly", "GetExecutingAssembly", []) => running(0),
            ("Assembly", "GetCallingAssembly", []) => running(1),
            ("Assembly", "Load", [Value::Text(name)]) => Some(Value::Assembly(
                self.world.module(name.split(',').next()?)?.name.clone(),
            )),
            ("Assembly", "GetAssembly", [Value::Type(ty)]) => {
                Some(Value::Assembly(ty.home().into()))
            }
            ("Type", "GetType", [Value::Text(name)]) if !name.contains(['[', ',']) => self
                .type_named(&self.site().method.module().name, name)
                .filter(|found| *found != Value::Null),
            (_, _, [Value::Assembly(name), ..]) => self.assembly_call(call, name),
            ("Version", ..) | ("AssemblyName", ..) => self.version_call(call),
            ("Type" | "TypeInfo" | "MemberInfo", _, [Value::Type(ty), ..]) => {
                self.call_on_type(call, ty)
            }
            _ => None,
        }
    }

    fn type_named(&self, assembly: &str, name: &str) -> Option<Value> {
        let module = self.world.module(assembly)?;
        let found = module.read(module.assembly.find_type(name))?;
        Some(found.map_or(Value::Null, |id| Value::Type(module.class(id).ty)))
    }

    fn assembly_call(&mut self, call: &Call<'_>, name: &str) -> Option<Value> {
        let module = self
            .world
            .module(name)
            .filter(|_| self.graph.author_of(name) != Author::Platform)?;
        match (call.name, &call.values[1..]) {
            ("GetTypes" | "get_DefinedTypes" | "GetExportedTypes" | "get_ExportedTypes", []) => {
                // The first type is `<Module>`, which reflection leaves out.
                let classes = module
                    .classes()
                    .skip(1)
                    .filter(|class| !call.name.contains("Exported") || is_visible(class));
                Some(self.array_of(classes.map(|class| Value::Type(class.ty))))
            }
            ("GetType", [Value::Text(ty)]) if !ty.contains('[') => self.type_named(name, ty),
            ("GetName", []) => {
                let parts = module.version()?.map(|part| Value::Int(part.into()));
                let names = ["Major", "Minor", "Build", "Revision"];
                let version = self.new_helper(
                    "Version",
                    std::array::from_fn::<_, 4, _>(|at| (names[at], parts[at].clone())),
                );
                Some(self.new_helper(
                    "AssemblyName",
                    [
                        ("Name", Value::Text(module.name.clone())),
                        ("Version", version),
                    ],
                ))
            }
            _ => None,
        }
    }

    /// The name and the version of one of the program's assemblies.
    fn version_call(&mut self, call: &Call<'_>) -> Option<Value> {
        let this = call
            .values
            .first()
            .filter(|this| self.state.object(this).is_some())?;
        match (call.name, &call.values[1..]) {
            (
                "get_Name" | "get_Version" | "get_Major" | "get_Minor" | "get_Build"
                | "get_Revision",
                [],
            ) => Some(self.property(this, &call.name[4..])),
            ("ToString", [count]) => self.version_text(this, count.index()?),
            _ => None,
        }
    }

    pub(super) fn version_text(&self, version: &Value, count: usize) -> Option<Value> {
        let names = ["Major", "Minor", "Build", "Revision"];
        let parts = names
            .get(..count)?
            .iter()
            .map(|name| Some(self.property(version, name).integer()?.to_string()));
        Some(parts.collect::<Option<Vec<_>>>()?.join(".").into())
    }

    fn call_on_type(&mut self, call: &Call<'_>, ty: &Ty) -> Option<Value> {
        let is_named = !matches!(
            ty.name(),
            Ty::VECTOR | Ty::MATRIX | Ty::POINTER | Ty::REFERENCE
        );
        let is_generic = ty.name().contains('`');
        let outermost = ty.name().split('+').next()?;
        Some(match (call.name, &call.values[1..]) {
            ("get_IsArray", []) => matches!(ty.name(), Ty::VECTOR | Ty::MATRIX).into(),
            ("IsAssignableFrom", [Value::Type(other)]) => {
                self.world.is_assignable(other, ty).into()
            }
            ("IsAssignableTo", [Value::Type(other)]) => self.world.is_assignable(ty, other).into(),
            ("IsInstanceOfType", [value]) => self.is_instance(value, ty).into(),
            _ if !is_named => return None,
            ("get_Name", []) => ty.simple_name().into(),
            ("get_FullName", []) if ty.arguments().is_empty() => ty.name().into(),
            ("get_Namespace", []) => outermost
                .rsplit_once('.')
                .map_or(Value::Null, |(namespace, _)| namespace.into()),
            ("get_Assembly", []) if !is_platform(ty.home()) || is_sdk(ty.home()) => {
                Value::Assembly(ty.home().into())
            }
            ("get_IsNested", []) => ty.name().contains('+').into(),
            ("get_IsGenericType", []) => is_generic.into(),
            ("get_IsGenericTypeDefinition" | "get_ContainsGenericParameters", []) => {
                (is_generic && ty.arguments().is_empty()).into()
            }
            ("GetGenericTypeDefinition", []) if is_generic => {
                Value::Type(ty.instantiate(Vec::new(), ty.is_value_type()))
            }
            ("GetGenericArguments" | "get_GenericTypeArguments", [])
                if !is_generic || !ty.arguments().is_empty() =>
            {
                self.array_of(ty.arguments().iter().cloned().map(Value::Type))
            }
            ("MakeGenericType", [arguments]) => {
                let arguments = self
                    .certain_values(arguments)?
                    .iter()
                    .map(|each| each.ty().cloned())
                    .collect::<Option<_>>()?;
                Value::Type(ty.instantiate(arguments, ty.is_value_type()))
            }
            _ => self.call_on_class(call, &self.world.own_class(ty)?)?,
        })
    }

    fn call_on_class(&mut self, call: &Call<'_>, class: &Class) -> Option<Value> {
        let is_nested = class.enclosing().is_some();
        Some(match (call.name, &call.values[1..]) {
            ("get_IsAbstract", []) => class.is_abstract().into(),
            ("get_IsSealed", []) => class.is_sealed().into(),
            ("get_IsInterface", []) => class.is_interface().into(),
            ("get_IsClass", []) => (!class.is_interface() && !class.is_value_type()).into(),
            ("get_IsValueType", []) => class.is_value_type().into(),
            ("get_IsEnum", []) => class.is_enum().into(),
            ("get_IsPublic", []) => (class.is_public() && !is_nested).into(),
            ("get_IsNotPublic", []) => (!class.is_public() && !is_nested).into(),
            ("get_IsNestedPublic", []) => (class.is_public() && is_nested).into(),
            ("get_IsVisible", []) => is_visible(class).into(),
            ("get_BaseType", []) => class.base().map_or(Value::Null, Value::Type),
            ("get_DeclaringType", []) => class
                .enclosing()
                .map_or(Value::Null, |outer| Value::Type(outer.ty)),
            ("IsSubclassOf", [Value::Type(base)]) => {
                let is_interface = self.world.own_class(base).map(|base| base.is_interface());
                let derives = self
                    .world
                    .is_assignable(&class.ty, base)
                    .filter(|derives| !derives || is_interface.is_some());
                derives
                    .map(|derives| derives && *base != class.ty && is_interface == Some(false))
                    .into()
            }
            ("GetNestedTypes", flags) => {
                let visibility = Binding::of(flags.first())?;
                let is_inside =
                    |inner: &Class| inner.enclosing().is_some_and(|outer| outer.id == class.id);
                let nested = class
                    .module
                    .classes()
                    .filter(|inner| is_inside(inner) && visibility.takes_access(inner.is_public()));
                self.array_of(nested.map(|inner| Value::Type(inner.ty)))
            }
            ("GetInterfaces" | "get_ImplementedInterfaces", []) => {
                let bases = class
                    .platform_base()
                    .filter(|base| !matches!(base.name(), "System.Object" | "System.ValueType"));
                let mut interfaces: Vec<Ty> = Vec::new();
                for interface in class
                    .lineage()
                    .collect::<Vec<_>>()
                    .iter()
                    .rev()
                    .flat_map(Class::interfaces)
                {
                    if !interfaces.contains(&interface) {
                        interfaces.push(interface);
                    }
                }
                let known = interfaces
                    .into_iter()
                    .map(|each| Entry::once(Value::Type(each)));
                let foreign = bases.map(|_| Entry {
                    value: Value::Foreign(Foreign::ServiceType),
                    presence: Presence::Many,
                });
                self.new_collection(Role::Array, None, known.chain(foreign).collect())
            }
            _ => return None,
        })
    }
}
