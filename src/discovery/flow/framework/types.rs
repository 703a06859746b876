//! Reflection on assemblies and types.

use super::call::Call;
use super::members::BindingFlags;
use crate::discovery::flow::domain::{Entry, Foreign, Role, Value};
use crate::discovery::flow::graph::Author;
use crate::discovery::flow::interpreter::Machine;
use crate::discovery::reflection::{Class, Ty, is_platform, is_sdk};

/// The properties of a `Version`, in the order in which it is written.
pub(super) const VERSION_PARTS: [&str; 4] = ["Major", "Minor", "Build", "Revision"];

/// Whether a class and all that enclose it are public.
fn is_visible(class: &Class) -> bool {
    std::iter::successors(Some(class.clone()), Class::enclosing).all(|class| class.is_public())
}

/// What `GetInterfaces` gives. A base class of the framework's may add any number of the framework's interfaces.
fn interfaces_of(class: &Class) -> Vec<Entry> {
    let lineage: Vec<Class> = class.lineage().collect();
    let mut entries = Vec::new();
    for interface in lineage.iter().rev().flat_map(Class::interfaces) {
        let entry = Entry::once(Value::Type(interface));
        if !entries.contains(&entry) {
            entries.push(entry);
        }
    }
    if class
        .platform_base()
        .is_some_and(|base| !matches!(base.name(), "System.Object" | "System.ValueType"))
    {
        entries.push(Entry::many(Value::Foreign(Foreign::ServiceType)));
    }
    entries
}

impl Machine<'_> {
    /// Models `Assembly` and `Type`, and the calls that give one.
    pub(super) fn type_call(&mut self, call: &Call<'_>) -> Option<Value> {
        if !call.is_in_system() {
            return None;
        }
        let root = &self.world.root;
        match (call.class, call.name, &call.values[..]) {
            ("Type", "GetTypeFromHandle", [ty])
            | ("IntrospectionExtensions" | "TypeInfo", "GetTypeInfo" | "AsType", [ty]) => {
                Some(ty.clone())
            }
            ("MethodBase", "GetMethodFromHandle", [method, ..]) => Some(method.clone()),
            ("Object" | "Exception", "GetType", [this]) => self.type_of(this).map(Value::Type),
            ("Assembly", "GetEntryAssembly", []) => root
                .entry_point()
                .map(|_| Value::Assembly(root.name.clone())),
            ("Assembly", "GetExecutingAssembly", []) => self.running_assembly(0),
            ("Assembly", "GetCallingAssembly", []) => self.running_assembly(1),
            ("Assembly", "Load", [Value::Text(full_name)]) => {
                let module = self.world.module(full_name.split(',').next()?)?;
                Some(Value::Assembly(module.name.clone()))
            }
            ("Assembly", "GetAssembly", [Value::Type(ty)]) => {
                Some(Value::Assembly(ty.home().into()))
            }
            // A type that is not in the running assembly may still be in the core library.
            ("Type", "GetType", [Value::Text(name)]) if !name.contains(['[', ',']) => self
                .type_named(&self.site().method.module().name, name)?
                .non_null(),
            (_, _, [Value::Assembly(name), ..]) => self.assembly_call(call, name),
            ("Version" | "AssemblyName", ..) => self.version_call(call),
            ("Type" | "TypeInfo" | "MemberInfo", _, [Value::Type(ty), ..]) => {
                self.call_on_type(call, ty)
            }
            _ => None,
        }
    }

    /// The assembly of the running method that is so many calls out from the innermost.
    fn running_assembly(&self, depth: usize) -> Option<Value> {
        let site = self.call_stack().nth(depth)?;
        Some(Value::Assembly(site.method.module().name.clone()))
    }

    /// The type of this full name in an assembly, or null. `None` if the assembly cannot be read.
    fn type_named(&self, assembly: &str, name: &str) -> Option<Value> {
        let module = self.world.module(assembly)?;
        let found = module.read(module.assembly.find_type(name))?;
        Some(found.map_or(Value::Null, |id| Value::Type(module.class(id).ty)))
    }

    /// Models the members of an `Assembly` whose code is at hand.
    fn assembly_call(&mut self, call: &Call<'_>, name: &str) -> Option<Value> {
        let module = self.world.module(name)?;
        if self.graph.author_of(name) == Author::Platform {
            return None;
        }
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
                let version = self.new_version(module.version()?);
                let fields = [
                    ("Name", Value::Text(module.name.clone())),
                    ("Version", version),
                ];
                Some(self.new_helper("AssemblyName", fields))
            }
            _ => None,
        }
    }

    /// The name and the version of one of the program's assemblies.
    fn new_version(&mut self, numbers: [u16; 4]) -> Value {
        let field = |position: usize| {
            (
                VERSION_PARTS[position],
                Value::Int(numbers[position].into()),
            )
        };
        self.new_helper::<4>("Version", std::array::from_fn(field))
    }

    /// Models the members of the `AssemblyName` and the `Version` of one of the program's assemblies.
    fn version_call(&mut self, call: &Call<'_>) -> Option<Value> {
        let this = call.values.first()?;
        let object = self.state.object(this)?;
        match (call.name, &call.values[1..]) {
            (
                "get_Name" | "get_Version" | "get_Major" | "get_Minor" | "get_Build"
                | "get_Revision",
                [],
            ) => Some(object.read(call.gotten_property()?)),
            ("ToString", [count]) => self.version_text(this, count.index()?),
            _ => None,
        }
    }

    /// The first `count` parts of a version, with dots between them.
    pub(super) fn version_text(&self, version: &Value, count: usize) -> Option<Value> {
        let mut parts = Vec::new();
        for name in VERSION_PARTS.get(..count)? {
            parts.push(self.property(version, name).integer()?.to_string());
        }
        Some(parts.join(".").into())
    }

    /// Models the members of a `Type` that need only its name and its type arguments.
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
                let arguments = self.certain_types(arguments)?;
                Value::Type(ty.instantiate(arguments, ty.is_value_type()))
            }
            _ => self.call_on_class(call, &self.world.own_class(ty)?)?,
        })
    }

    /// Models the members of a `Type` that need its definition.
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
            ("IsSubclassOf", [Value::Type(base)]) => self.is_subclass_of(class, base).into(),
            ("GetNestedTypes", flags) => {
                let visibility = BindingFlags::of(flags.first())?;
                let is_inside =
                    |inner: &Class| inner.enclosing().is_some_and(|outer| outer.id == class.id);
                let nested = class
                    .module
                    .classes()
                    .filter(|inner| is_inside(inner) && visibility.takes_access(inner.is_public()));
                self.array_of(nested.map(|inner| Value::Type(inner.ty)))
            }
            ("GetInterfaces" | "get_ImplementedInterfaces", []) => {
                self.new_collection(Role::Array, None, interfaces_of(class))
            }
            _ => return None,
        })
    }

    /// What `IsSubclassOf` gives. That is false for the class itself, and for an interface.
    fn is_subclass_of(&self, class: &Class, base: &Ty) -> Option<bool> {
        let base_class = self.world.own_class(base);
        if !self.world.is_assignable(&class.ty, base)? {
            return Some(false);
        }
        Some(!base_class?.is_interface() && *base != class.ty)
    }
}
