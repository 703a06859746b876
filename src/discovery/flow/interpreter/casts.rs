//! Boxing, unboxing and type tests.

use std::rc::Rc;

use super::machine::Machine;
use super::memory::address_of_field;
use crate::discovery::flow::domain::{Object, Role, Value, false_or_undecided, true_or_undecided};
use crate::discovery::flow::sdk::item_type;
use crate::discovery::model::Kind;
use crate::discovery::reflection::{Ty, is_platform};

/// The field in which a box holds its struct.
const CONTENT: &str = "content";
/// The primitive types in the namespace `System`, apart from the native integers.
const NUMBERS: [&str; 12] = [
    "Boolean", "Char", "SByte", "Byte", "Int16", "UInt16", "Int32", "UInt32", "Int64", "UInt64",
    "Single", "Double",
];

/// The interfaces that every modelled collection has.
const SEQUENCES: [&str; 2] = ["IEnumerable", "IEnumerable`1"];

impl Machine<'_> {
    /// Whether a type is a number, a `bool`, a `char` or one of the program's enums.
    pub fn is_scalar_type(&self, ty: &Ty) -> bool {
        let is_number = ty
            .name()
            .strip_prefix("System.")
            .is_some_and(|name| NUMBERS.contains(&name));
        is_number
            || self
                .world
                .own_class(ty)
                .is_some_and(|class| class.is_enum())
    }

    /// A value of the type `ty` with that type's own zero in place of `Null`, which would stand for a null reference.
    pub fn with_explicit_zero(&self, value: &Value, ty: &Ty) -> Value {
        if !value.may_be_null() {
            return value.clone();
        }
        let zero = self.zero_of(ty);
        value.map(|each| {
            if *each == Value::Null {
                zero.clone()
            } else {
                each.clone()
            }
        })
    }

    /// What `default` gives for a type.
    fn zero_of(&self, ty: &Ty) -> Value {
        let is_own_struct = || {
            self.world
                .own_class(ty)
                .is_some_and(|class| class.is_value_type())
        };
        match ty.name() {
            "System.Int64" | "System.UInt64" => Value::Long(0),
            "System.Double" => Value::Double(0),
            _ if self.is_scalar_type(ty) => Value::Int(0),
            _ if ty.underlying().is_some() => Value::Null,
            _ if is_own_struct() => Value::Struct(Rc::default()),
            _ if ty.is_value_type() => Value::Int(0),
            _ => Value::Null,
        }
    }

    /// A value of type `ty` as an `object`.
    pub fn boxed(&mut self, value: &Value, ty: &Ty) -> Value {
        let value = self.with_explicit_zero(value, ty);
        let ty = ty.underlying().unwrap_or(ty);
        let is_own_struct = self
            .world
            .own_class(ty)
            .is_some_and(|class| class.is_value_type() && !class.is_enum());
        self.map_alternatives(&value, |machine, each| match each {
            Value::Int(_) | Value::Long(_) | Value::Double(_) => {
                Value::Boxed(ty.clone(), Rc::new(each.clone()))
            }
            Value::Struct(_) if is_own_struct => {
                let mut object = Object::new(Role::Box, Some(ty.clone()));
                object.fields.set(CONTENT, each.clone());
                Value::Object(machine.allocate(object))
            }
            _ => each.clone(),
        })
    }

    /// The address of the struct in a box, which is the `this` of the struct's methods.
    pub(super) fn box_content(&self, value: &Value) -> Option<Value> {
        self.state
            .has_role(value, Role::Box)
            .then(|| address_of_field(value, CONTENT))
    }

    /// What `unbox.any` and `castclass` give.
    pub fn cast(&mut self, value: &Value, ty: &Ty) -> Value {
        let fails = |each: &Value| self.can_cast(each, ty) == Some(false);
        let kept = value.filter(|each| !fails(each));
        // A cast of a known object is taken to be right unless it is known not to be.
        let may_fail = value.may_be_unknown() || value.alternatives().iter().any(fails);
        let Some(kept) = kept else {
            self.throw_if(Some(true), "InvalidCastException");
            return Value::Unknown;
        };
        self.throw_if(false_or_undecided(!may_fail), "InvalidCastException");

        let wants_value =
            ty.underlying().is_some() || ty.is_value_type() || self.is_scalar_type(ty);
        let content_type = ty.underlying().unwrap_or(ty);
        kept.map(|each| match (each, self.state.object(each)) {
            (Value::Boxed(_, content), _) if wants_value => Value::clone(content),
            (_, Some(object))
                if object.role == Role::Box && object.ty.as_ref() == Some(content_type) =>
            {
                object.read(CONTENT)
            }
            _ => each.clone(),
        })
    }

    /// Whether the cast of one alternative succeeds.
    fn can_cast(&self, value: &Value, ty: &Ty) -> Option<bool> {
        // An enum and its underlying type unbox to each other.
        let may_be_enum_and_number = |own: &Ty| {
            own != ty
                && self.is_scalar_type(ty)
                && !(is_platform(own.home()) && is_platform(ty.home()))
        };
        match value {
            Value::Null => Some(true),
            Value::Boxed(own, _) if may_be_enum_and_number(own) => None,
            _ => self.is_instance(value, ty),
        }
    }

    /// What `isinst` gives.
    pub fn as_instance(&self, value: &Value, ty: &Ty) -> Value {
        value.map(|each| match self.is_instance(each, ty) {
            Some(true) => each.clone(),
            Some(false) => Value::Null,
            None => each.join(&Value::Null),
        })
    }

    /// The class of an object, where it is known exactly.
    pub fn type_of(&self, value: &Value) -> Option<Ty> {
        match value {
            Value::Text(_) => Some(Ty::known("System.String", Vec::new())),
            Value::Boxed(ty, _) => Some(ty.clone()),
            _ => {
                let object = self.state.object(value)?;
                match object.role {
                    // The type of such an object is only a name that its model has made up.
                    Role::Helper | Role::Provider | Role::Services => None,
                    _ => object.ty.clone(),
                }
            }
        }
    }

    /// Whether one alternative of a value is an object of a type.
    pub fn is_instance(&self, value: &Value, ty: &Ty) -> Option<bool> {
        match value {
            Value::Unknown => return None,
            Value::Null => return Some(false),
            _ if ty.name() == "System.Object" => return Some(true),
            _ => {}
        }
        if let Some(object) = self.state.object(value) {
            if let Role::Item(definition) = &object.role {
                return self.is_item_of_type(definition.kind, ty);
            }
            if object.is_collection() && SEQUENCES.contains(&ty.simple_name()) {
                let own = object.ty.as_ref()?;
                return true_or_undecided(
                    ty.arguments().is_empty() || own.arguments() == ty.arguments(),
                );
            }
        }
        match self.type_of(value) {
            Some(own) => self.world.is_assignable(&own, ty),
            // The framework's objects are of none of the program's classes.
            None => {
                false_or_undecided(!is_platform(ty.home()) && !matches!(value, Value::Delegate(_)))
            }
        }
    }

    /// Whether an item that the SDK has made is of a type. Its own class is internal, so it is of no public subclass.
    fn is_item_of_type(&self, kind: Kind, ty: &Ty) -> Option<bool> {
        let name = ty.simple_name();
        let is_subclass = name.starts_with("Delegating") || name.starts_with("McpServer");
        self.world
            .is_assignable(&item_type(kind), ty)
            .or(false_or_undecided(is_subclass))
    }
}
