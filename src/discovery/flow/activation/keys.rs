//! The key under which a service is asked for.

use crate::discovery::flow::domain::{Descriptor, Value};
use crate::discovery::reflection::{Parameter, Ty, World};
use crate::metadata::ecma::Value as Constant;

pub(super) const KEYED: &str = "Microsoft.Extensions.DependencyInjection.FromKeyedServices";

/// The key of a service, which is null for a service without one.
pub(super) struct Key {
    value: Constant,
    /// Numbers of different types are different keys.
    ty: Option<Ty>,
}

impl Key {
    pub const NONE: Self = Self {
        value: Constant::Null,
        ty: None,
    };

    /// The key that a parameter asks for. `None` if the key is not known.
    pub fn of(parameter: &Parameter) -> Option<Self> {
        if !parameter.attributes.has(KEYED) {
            return Some(Self::NONE);
        }
        let attribute = parameter.attributes.find(KEYED)?;
        Some(Self {
            value: attribute.fixed(0)?.clone(),
            ty: attribute.boxed_type(),
        })
    }

    pub fn is_none(&self) -> bool {
        self.value == Constant::Null
    }

    /// Whether a descriptor has this key.
    pub fn is_on(&self, descriptor: &Descriptor) -> Option<bool> {
        descriptor.key.decide(|key| match (key, &self.value) {
            (Value::Unknown, _) => None,
            (Value::Null, _) | (_, Constant::Null) => Some(*key == Value::Null && self.is_none()),
            (Value::Text(theirs), Constant::String(ours)) => Some(**theirs == **ours),
            (Value::Boxed(ty, theirs), Constant::Integer(ours)) => {
                let is_same_type = ty.name() == self.ty.as_ref()?.name();
                Some(is_same_type && i128::from(theirs.integer()?) == *ours)
            }
            (Value::Text(_), _) | (Value::Boxed(..), Constant::String(_)) => Some(false),
            _ => None,
        })
    }

    /// The key as C# writes it, if it is a string, a number or an enum.
    pub fn written(&self, world: &World) -> Option<String> {
        match (&self.value, &self.ty) {
            (Constant::String(text), _) => Some(format!("\"{text}\"")),
            (Constant::Integer(number), Some(ty)) => Some(written_number(*number, ty, world)),
            _ => None,
        }
    }
}

fn written_number(number: i128, ty: &Ty, world: &World) -> String {
    if ty.name() == "System.Int32" {
        return number.to_string();
    }
    let name = ty.csharp();
    let class = world.class(ty).filter(|class| class.is_enum());
    let members = class.map(|class| class.constants()).unwrap_or_default();
    match members.iter().find(|(_, value, _)| *value == number) {
        Some((member, ..)) => format!("{name}.{member}"),
        None if number < 0 => format!("({name})({number})"),
        None => format!("({name}){number}"),
    }
}
