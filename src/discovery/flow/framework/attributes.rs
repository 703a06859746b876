//! Reflection on attributes.

use std::rc::Rc;

use super::{Call, class_name};
use crate::discovery::flow::domain::{Foreign, Object, Role, Value};
use crate::discovery::flow::interpreter::Machine;
use crate::discovery::reflection::{Attribute, Attributes, Ty, is_platform, is_sdk};
use crate::metadata::ecma::Value as Constant;

/// The framework's attributes that are read in start-up code, each with the property that its one argument sets.
const SIMPLE: [(&str, &str); 5] = [
    ("DescriptionAttribute", "Description"),
    ("DisplayNameAttribute", "DisplayName"),
    ("CategoryAttribute", "Category"),
    (
        "AssemblyInformationalVersionAttribute",
        "InformationalVersion",
    ),
    ("AssemblyFileVersionAttribute", "Version"),
];

impl Machine<'_> {
    pub(super) fn attribute_call(&mut self, call: &Call<'_>) -> Option<Value> {
        if !matches!(
            call.name,
            "IsDefined" | "GetCustomAttribute" | "GetCustomAttributes"
        ) || !call.owner().starts_with("System.")
        {
            return None;
        }
        let given = call.values.iter().skip(1).find_map(Value::ty);
        let wanted = call.callee.type_arguments.first().or(given);
        if wanted.is_none() && call.argument_of("Type").is_some() {
            return None;
        }
        let inherits = call
            .argument_of("Boolean")
            .map_or(Some(true), Value::truth)?;
        let found = self.attributes_on(call.values.first()?, inherits, wanted)?;
        if call.name == "IsDefined" {
            return Some((!found.is_empty()).into());
        }
        let mut objects = found
            .iter()
            .map(|(ty, attribute)| self.attribute_object(ty, attribute))
            .collect::<Vec<_>>();
        match call.name {
            "GetCustomAttributes" => Some(self.array_of(objects)),
            _ if objects.len() > 1 => None,
            _ => Some(objects.pop().unwrap_or(Value::Null)),
        }
    }

    /// The attributes of a type, a method or an assembly that are of the wanted class, or of any.
    pub fn attributes_on(
        &self,
        owner: &Value,
        inherits: bool,
        wanted: Option<&Ty>,
    ) -> Option<Vec<(Ty, Attribute)>> {
        let levels: Vec<Attributes> = match owner {
            Value::Type(ty) => self
                .world
                .own_class(ty)?
                .lineage()
                .map(|class| class.attributes())
                .collect(),
            Value::Method(method) => method
                .overrides()
                .iter()
                .map(|each| each.attributes())
                .collect(),
            Value::Assembly(name) => vec![self.world.module(name)?.assembly_attributes()],
            Value::Foreign(Foreign::ObjectMethod(_)) => {
                return wanted
                    .filter(|ty| !ty.name().starts_with("System.Runtime."))
                    .map(|_| Vec::new());
            }
            _ => return None,
        };
        let mut found: Vec<(Ty, Attribute)> = Vec::new();
        for (level, attributes) in
            levels
                .iter()
                .enumerate()
                .take(if inherits { usize::MAX } else { 1 })
        {
            let nearer = found.len();
            for (ty, decode) in attributes.each() {
                if !wanted.map_or(Some(true), |wanted| self.is_attribute_of(ty, wanted))? {
                    continue;
                }
                let (is_inherited, is_repeatable) = if level == 0 {
                    (true, true)
                } else {
                    self.attribute_usage(ty)?
                };
                if is_inherited
                    && (is_repeatable || found[..nearer].iter().all(|(own, _)| own != ty))
                {
                    found.push((ty.clone(), decode()?));
                }
            }
        }
        Some(found)
    }

    fn is_attribute_of(&self, ty: &Ty, wanted: &Ty) -> Option<bool> {
        // The SDK's attributes are sealed, and the compiler's derive from `Attribute` alone.
        let is_leaf = is_sdk(ty.home())
            || ty.name().starts_with("System.Runtime.")
            || ty.name().starts_with("System.Diagnostics.");
        match wanted.name() {
            "System.Attribute" | "System.Object" => Some(true),
            _ if is_leaf || is_sdk(wanted.home()) => Some(ty == wanted),
            name if name.starts_with("System.Reflection.Assembly") => Some(ty == wanted),
            _ => self.world.is_assignable(ty, wanted),
        }
    }

    /// Whether an attribute is inherited, and whether a member may have several.
    fn attribute_usage(&self, ty: &Ty) -> Option<(bool, bool)> {
        if is_platform(ty.home()) {
            let is_known =
                is_sdk(ty.home()) || SIMPLE.iter().any(|(name, _)| *name == ty.simple_name());
            return is_known.then(|| (true, ty.simple_name() == "McpMetaAttribute"));
        }
        let usage = self
            .world
            .own_class(ty)?
            .inherited_attributes()
            .find("System.AttributeUsage");
        Some(usage.map_or((true, false), |usage| {
            (
                usage.named("Inherited") != Some(&Constant::Bool(false)),
                usage.is_set("AllowMultiple"),
            )
        }))
    }

    pub fn attribute_object(&mut self, ty: &Ty, attribute: &Attribute) -> Value {
        let made = match self.program_class(ty) {
            Some(_) => self.own_attribute(ty, attribute),
            None => self.foreign_attribute(ty, attribute),
        };
        made.unwrap_or_else(|| {
            let object = Object::new(Role::Opaque, Some(ty.clone()));
            Value::Object(self.allocate(Object {
                has_escaped: true,
                ..object
            }))
        })
    }

    fn own_attribute(&mut self, ty: &Ty, attribute: &Attribute) -> Option<Value> {
        let class = self.world.own_class(ty)?;
        let types = attribute.parameter_types();
        let constructor = class
            .methods_named(".ctor")
            .find(|each| each.parameter_types() == types)?;
        let mut arguments = attribute
            .arguments
            .fixed
            .iter()
            .zip(&types)
            .map(|(each, ty)| self.constant(attribute, each, ty))
            .collect();
        let object = self.instantiate(&constructor, &mut arguments);
        for (name, value) in &attribute.arguments.named {
            let setter = class
                .lineage()
                .find_map(|class| class.methods_named(&format!("set_{name}")).next())?;
            let value = self.constant(attribute, value, setter.parameter_types().first()?);
            self.follow(&setter, vec![object.clone(), value]);
        }
        Some(object)
    }

    fn foreign_attribute(&mut self, ty: &Ty, attribute: &Attribute) -> Option<Value> {
        let is_mark = is_sdk(ty.home()) && class_name(ty).starts_with("McpServer");
        let simple = SIMPLE.iter().find(|(name, _)| *name == ty.simple_name());
        if !is_mark && simple.is_none() {
            return None;
        }
        let object = self.new_object(Role::Data, ty);
        // These two hints are true unless they are written.
        for hint in ["Destructive", "OpenWorld"].into_iter().filter(|_| is_mark) {
            self.set_property(&object, hint, true.into());
        }
        let first = simple.map(|(_, property)| (*property, attribute.fixed(0)));
        let named = attribute
            .arguments
            .named
            .iter()
            .map(|(name, value)| (name.as_str(), Some(value)));
        for (name, value) in first.into_iter().chain(named) {
            let value = value.map_or("".into(), |value| {
                self.constant(attribute, value, &Ty::known("System.Int32", Vec::new()))
            });
            self.set_property(&object, name, value);
        }
        Some(object)
    }

    /// An attribute's argument as a value of the declared type.
    fn constant(&mut self, attribute: &Attribute, constant: &Constant, ty: &Ty) -> Value {
        let is_boxed = ty.name() == "System.Object";
        match constant {
            Constant::Null => Value::Null,
            Constant::String(text) => text.as_str().into(),
            Constant::Type(_) => attribute
                .ty(Some(constant))
                .map_or(Value::Unknown, Value::Type),
            Constant::Bool(flag) if is_boxed => Value::Boxed(
                Ty::known("System.Boolean", Vec::new()),
                Rc::new((*flag).into()),
            ),
            Constant::Bool(flag) => (*flag).into(),
            Constant::Array(items) => {
                let element = ty.arguments().first().unwrap_or(ty);
                let items: Vec<Value> = items
                    .iter()
                    .map(|item| self.constant(attribute, item, element))
                    .collect();
                self.array_of(items)
            }
            Constant::Integer(number) if ty.name() == "System.Int64" => Value::Long(*number as i64),
            Constant::Integer(number) if !is_boxed => {
                i32::try_from(*number).map_or(Value::Unknown, Value::Int)
            }
            _ => Value::Unknown,
        }
    }
}
