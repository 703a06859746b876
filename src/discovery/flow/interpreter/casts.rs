//! Boxing, unboxing and type tests.

use std::rc::Rc;

use super::Machine;
use crate::discovery::flow::domain::{Object, Role, Root, Value};
use crate::discovery::flow::sdk::item_type;
use crate::discovery::reflection::{Ty, is_platform};

/// The field in which a box holds its struct.
const CONTENT: &str = "content";
const NUMBERS: [&str; 12] = [
    "Boolean", "Char", "SByte", "Byte", "Int16", "UInt16", "Int32", "UInt32", "Int64", "UInt64",
    "Single", "Double",
];

/// The interfaces that every modelled collection has.
const SEQUENCES: [&str; 2] = ["IEnumerable", "IEnumerable`1"];

impl Machine<'_> {
    /// Whether a type is a number, a `bool`, a `char` or one of the program's enums.
    pub fn is_scalar_type(&self, ty: &Ty) -> bool {
        ty.name()
            .strip_prefix("System.")
            .is_some_and(|name| NUMBERS.contains(&name))
            || self
                .world
                .own_class(ty)
                .is_some_and(|class| class.is_enum())
    }

    /// A value of a value type in a form that is not `Null`, which would stand for a null reference.
    pub fn with_explicit_zero(&self, value: &Value, ty: &Ty) -> Value {
        if !value.alternatives().contains(&Value::Null) {
            return value.clone();
        }
        let zero = match ty.name() {
            "System.Int64" | "System.UInt64" => Value::Long(0),
            "System.Double" => Value::Double(0),
            _ if self.is_scalar_type(ty) => Value::Int(0),
            _ if ty.underlying().is_some() => Value::Null,
            _ if self
                .world
                .own_class(ty)
                .is_some_and(|class| class.is_value_type()) =>
            {
                Value::Struct(Rc::default())
            }
            _ if ty.is_value_type() => Value::Int(0),
            _ => Value::Null,
        };
        let explicit = value.alternatives().iter().map(|each| {
            if *each == Value::Null {
                zero.clone()
            } else {
                each.clone()
            }
        });
        Value::any_of(explicit).unwrap_or_default()
    }

    /// A value of type `ty` as an `object`.
    pub fn boxed(&mut self, value: &Value, ty: &Ty) -> Value {
        let value = self.with_explicit_zero(value, ty);
        let ty = ty.underlying().unwrap_or(ty);
        let is_own_struct = self
            .world
            .own_class(ty)
            .is_some_and(|class| class.is_value_type() && !class.is_enum());
        self.for_each(&value, |machine, each| match each {
            Value::Int(_) | Value::Long(_) | Value::Double(_) => {
                Value::Boxed(ty.clone(), Rc::new(each.clone()))
            }
            Value::Struct(_) if is_own_struct => {
                let fields = [(CONTENT, each.clone())].into_iter().collect();
                Value::Object(machine.allocate(Object {
                    fields,
                    ..Object::new(Role::Box, Some(ty.clone()))
                }))
            }
            _ => each.clone(),
        })
    }

    /// The address of the struct in a box, which is the `this` of the struct's methods.
    pub(super) fn box_content(&self, value: &Value) -> Option<Value> {
        self.state
            .object(value)
            .filter(|object| object.role == Role::Box)?;
        Some(Value::address(Root::Field(value.id()?, CONTENT.into())))
    }

    /// What `unbox.any` and `castclass` give.
    pub fn cast(&mut self, value: &Value, ty: &Ty) -> Value {
        let fits = |each: &Value| match each {
            Value::Null => Some(true),
            // An enum and its underlying type unbox to each other.
            Value::Boxed(own, _)
                if own != ty
                    && self.is_scalar_type(ty)
                    && !(is_platform(own.home()) && is_platform(ty.home())) =>
            {
                None
            }
            _ => self.is_instance(each, ty),
        };
        let kept = value.filter(|each| fits(each) != Some(false));
        // A cast of one of our own objects to a type of the framework's is taken to be right unless it is known not to be.
        let may_fail = value
            .alternatives()
            .iter()
            .any(|each| *each == Value::Unknown || fits(each) == Some(false));
        self.throw_if(
            if kept.is_none() {
                Some(true)
            } else {
                may_fail.then_some(()).map_or(Some(false), |()| None)
            },
            "InvalidCastException",
        );
        let wants_value =
            ty.underlying().is_some() || ty.is_value_type() || self.is_scalar_type(ty);
        let unboxed = kept.iter().flat_map(Value::alternatives).map(|each| {
            match (each, self.state.object(each)) {
                (Value::Boxed(_, content), _) if wants_value => Value::clone(content),
                (_, Some(object))
                    if object.role == Role::Box
                        && object.ty.as_ref() == Some(ty.underlying().unwrap_or(ty)) =>
                {
                    object.read(CONTENT)
                }
                _ => each.clone(),
            }
        });
        Value::any_of(unboxed).unwrap_or_default()
    }

    /// What `isinst` gives.
    pub fn as_instance(&self, value: &Value, ty: &Ty) -> Value {
        let results = value
            .alternatives()
            .iter()
            .map(|each| match self.is_instance(each, ty) {
                Some(true) => each.clone(),
                Some(false) => Value::Null,
                None => each.or(&Value::Null),
            });
        Value::any_of(results).unwrap_or_default()
    }

    /// The class of an object, where it is known exactly.
    pub fn type_of(&self, value: &Value) -> Option<Ty> {
        match value {
            Value::Text(_) => Some(Ty::known("System.String", Vec::new())),
            Value::Boxed(ty, _) => Some(ty.clone()),
            _ => {
                let object = self.state.object(value)?;
                object.ty.clone().filter(|_| {
                    !matches!(object.role, Role::Helper | Role::Provider | Role::Services)
                })
            }
        }
    }

    /// Whether a value that is no set of values is an object of a type.
    pub fn is_instance(&self, value: &Value, ty: &Ty) -> Option<bool> {
        let object = self.state.object(value);
        match (value, object.map(|object| &object.role)) {
            (Value::Unknown, _) => None,
            (Value::Null, _) => Some(false),
            _ if ty.name() == "System.Object" => Some(true),
            (_, Some(Role::Item(definition))) => self
                .world
                .is_assignable(&item_type(definition.kind), ty)
                .or_else(|| {
                    let is_subclass = ty.simple_name().starts_with("Delegating")
                        || ty.simple_name().starts_with("McpServer");
                    is_subclass.then_some(false)
                }),
            _ if object.is_some_and(Object::is_collection)
                && SEQUENCES.contains(&ty.simple_name()) =>
            {
                let own = object?.ty.as_ref()?;
                (ty.arguments().is_empty() || own.arguments() == ty.arguments()).then_some(true)
            }
            _ => match self.type_of(value) {
                Some(own) => self.world.is_assignable(&own, ty),
                // The framework's objects are of none of the program's classes.
                None => (!is_platform(ty.home()) && !matches!(value, Value::Delegate(_)))
                    .then_some(false),
            },
        }
    }
}
