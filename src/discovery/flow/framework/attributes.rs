//! Reflection on attributes.

use std::rc::Rc;

use super::call::{Call, class_name};
use crate::discovery::flow::domain::{Foreign, Role, Value};
use crate::discovery::flow::interpreter::Machine;
use crate::discovery::reflection::{Attribute, Attributes, Method, Ty, is_platform, is_sdk};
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

/// What `[AttributeUsage]` says of a class of attributes.
struct AttributeUsage {
    is_inherited: bool,
    allows_multiple: bool,
}

/// The property that the one argument of an attribute in [`SIMPLE`] sets.
fn simple_property(ty: &Ty) -> Option<&'static str> {
    let (_, property) = SIMPLE.iter().find(|(name, _)| *name == ty.simple_name())?;
    Some(property)
}

impl Machine<'_> {
    /// Models `IsDefined`, `GetCustomAttribute` and `GetCustomAttributes`.
    pub(super) fn attribute_call(&mut self, call: &Call<'_>) -> Option<Value> {
        let is_lookup = matches!(
            call.name,
            "IsDefined" | "GetCustomAttribute" | "GetCustomAttributes"
        );
        if !is_lookup || !call.is_in_system() {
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
        let mut objects = self.attribute_objects(&found);
        match call.name {
            "GetCustomAttributes" => Some(self.array_of(objects)),
            _ if objects.len() > 1 => None,
            _ => Some(objects.pop().unwrap_or(Value::Null)),
        }
    }

    /// The attributes of a type, a method or an assembly that are of the wanted class, or of any.
    ///
    /// With `inherits`, those of base classes and overridden methods count too. `None` if the answer is not known.
    pub fn attributes_on(
        &self,
        owner: &Value,
        inherits: bool,
        wanted: Option<&Ty>,
    ) -> Option<Vec<(Ty, Attribute)>> {
        if let Value::Foreign(Foreign::ObjectMethod(_)) = owner {
            // The methods of `object` have no attributes but the compiler's and the runtime's.
            let is_surely_absent = !wanted?.name().starts_with("System.Runtime.");
            return is_surely_absent.then(Vec::new);
        }
        let mut levels = self.attribute_levels(owner)?;
        if !inherits {
            levels.truncate(1);
        }
        let mut found: Vec<(Ty, Attribute)> = Vec::new();
        for (level, attributes) in levels.iter().enumerate() {
            let nearer = found.len();
            for (ty, decode) in attributes.each() {
                if let Some(wanted) = wanted
                    && !self.is_attribute_of(ty, wanted)?
                {
                    continue;
                }
                if level > 0 {
                    let usage = self.attribute_usage(ty)?;
                    let is_hidden =
                        !usage.allows_multiple && found[..nearer].iter().any(|(own, _)| own == ty);
                    if !usage.is_inherited || is_hidden {
                        continue;
                    }
                }
                found.push((ty.clone(), decode()?));
            }
        }
        Some(found)
    }

    /// The owner's own attributes, and then those of each base class or overridden method.
    fn attribute_levels(&self, owner: &Value) -> Option<Vec<Attributes>> {
        Some(match owner {
            Value::Type(ty) => {
                let lineage = self.world.own_class(ty)?.lineage();
                lineage.map(|class| class.attributes()).collect()
            }
            Value::Method(method) => method.overrides().iter().map(Method::attributes).collect(),
            Value::Assembly(name) => vec![self.world.module(name)?.assembly_attributes()],
            _ => return None,
        })
    }

    /// Whether an attribute of the class `ty` is found by a search for the class `wanted`.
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

    /// `None` for an attribute of the framework's whose usage is not known.
    fn attribute_usage(&self, ty: &Ty) -> Option<AttributeUsage> {
        if is_platform(ty.home()) {
            let is_known = is_sdk(ty.home()) || simple_property(ty).is_some();
            return is_known.then(|| AttributeUsage {
                is_inherited: true,
                allows_multiple: ty.simple_name() == "McpMetaAttribute",
            });
        }
        let attributes = self.world.own_class(ty)?.inherited_attributes();
        Some(match attributes.find("System.AttributeUsage") {
            Some(usage) => AttributeUsage {
                is_inherited: usage.named("Inherited") != Some(&Constant::Bool(false)),
                allows_multiple: usage.is_set("AllowMultiple"),
            },
            None => AttributeUsage {
                is_inherited: true,
                allows_multiple: false,
            },
        })
    }

    /// Makes an object of each attribute, as reflection does.
    pub fn attribute_objects(&mut self, attributes: &[(Ty, Attribute)]) -> Vec<Value> {
        let mut objects = Vec::new();
        for (ty, attribute) in attributes {
            let modelled = match self.program_class(ty) {
                Some(_) => self.own_attribute(ty, attribute),
                None => self.foreign_attribute(ty, attribute),
            };
            objects.push(match modelled {
                Some(object) => object,
                None => self.new_unmodelled_object(ty),
            });
        }
        objects
    }

    /// Makes an attribute of the program's own class, by running its constructor and its setters.
    fn own_attribute(&mut self, ty: &Ty, attribute: &Attribute) -> Option<Value> {
        let class = self.world.own_class(ty)?;
        let types = attribute.parameter_types();
        let constructor = class
            .methods_named(".ctor")
            .find(|each| each.parameter_types() == types)?;
        let mut arguments = Vec::new();
        for (argument, ty) in attribute.arguments.fixed.iter().zip(&types) {
            arguments.push(self.constant(attribute, argument, ty));
        }
        let object = self.instantiate(&constructor, arguments);
        for (name, value) in &attribute.arguments.named {
            let setter = class
                .lineage()
                .find_map(|class| class.methods_named(&format!("set_{name}")).next())?;
            let value = self.constant(attribute, value, setter.parameter_types().first()?);
            self.follow(&setter, vec![object.clone(), value]);
        }
        Some(object)
    }

    /// Makes one of the SDK's marking attributes, or one in [`SIMPLE`]. `None` for any other.
    fn foreign_attribute(&mut self, ty: &Ty, attribute: &Attribute) -> Option<Value> {
        let is_mark = is_sdk(ty.home()) && class_name(ty).starts_with("McpServer");
        let first_property = simple_property(ty);
        if !is_mark && first_property.is_none() {
            return None;
        }
        let object = self.new_object(Role::Data, ty);
        if is_mark {
            // These two hints are true unless they are written.
            self.set_property(&object, "Destructive", true.into());
            self.set_property(&object, "OpenWorld", true.into());
        }
        // The declared type matters only for numbers, and these attributes have none that is wider.
        let int = Ty::known("System.Int32", Vec::new());
        if let Some(name) = first_property {
            let value = match attribute.fixed(0) {
                Some(argument) => self.constant(attribute, argument, &int),
                None => "".into(),
            };
            self.set_property(&object, name, value);
        }
        for (name, argument) in &attribute.arguments.named {
            let value = self.constant(attribute, argument, &int);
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
                let mut values = Vec::new();
                for item in items {
                    values.push(self.constant(attribute, item, element));
                }
                self.array_of(values)
            }
            Constant::Integer(number) if ty.name() == "System.Int64" => Value::Long(*number as i64),
            Constant::Integer(number) if !is_boxed => {
                i32::try_from(*number).map_or(Value::Unknown, Value::Int)
            }
            _ => Value::Unknown,
        }
    }
}
