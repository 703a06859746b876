//! What can be asked of a service descriptor, which is one entry of a service collection.

use super::value::{Descriptor, Foreign, Implementation, Lifetime, Value};

impl PartialEq for Descriptor {
    fn eq(&self, other: &Self) -> bool {
        self.service == other.service
            && self.key == other.key
            && self.lifetime == other.lifetime
            && self.implementation == other.implementation
    }
}

impl Descriptor {
    /// Whether the descriptor stands for services that are neither the program's nor the SDK's.
    pub fn is_foreign(&self) -> bool {
        self.service == Value::Foreign(Foreign::ServiceType)
    }

    /// The values that the descriptor holds, and that escape with it.
    pub fn values(&self) -> Vec<&Value> {
        match &self.implementation {
            Implementation::Type(value)
            | Implementation::Instance(value)
            | Implementation::Factory(value)
            | Implementation::Marked {
                serializer_options: value,
                ..
            }
            | Implementation::Configure { action: value, .. }
            | Implementation::Bind { section: value, .. }
            | Implementation::Hook {
                callback: value, ..
            } => vec![value],
            _ => Vec::new(),
        }
    }

    /// Whether the service changes options, so that a second copy or another order would matter.
    pub fn configures_options(&self) -> bool {
        self.service.ty().is_some_and(|ty| {
            ty.simple_name().ends_with("ConfigureOptions`1")
                || ty.simple_name() == "IValidateOptions`1"
        })
    }
}

impl Lifetime {
    /// The lifetime that a number of the enum `ServiceLifetime` stands for.
    pub fn from_number(number: &Value) -> Self {
        match number.integer() {
            Some(0) => Self::Singleton,
            Some(1) => Self::Scoped,
            Some(2) => Self::Transient,
            _ => Self::Unknown,
        }
    }

    /// The lifetime's number in the enum `ServiceLifetime`, if the lifetime is known.
    pub fn number(self) -> Option<i32> {
        match self {
            Self::Singleton => Some(0),
            Self::Scoped => Some(1),
            Self::Transient => Some(2),
            Self::Unknown => None,
        }
    }
}
