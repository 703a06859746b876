//! One entry of a service collection.

use std::rc::Rc;

use super::Value;
use crate::discovery::flow::{Site, Transport};
use crate::discovery::model::Kind;
use crate::discovery::reflection::{Method, Ty};

/// A `ServiceDescriptor`.
pub struct Descriptor {
    /// The type that is asked for.
    pub service: Value,
    /// Null unless it is a keyed service.
    pub key: Value,
    pub lifetime: Lifetime,
    pub implementation: Implementation,
    /// Where it was made. Two descriptors that differ only in this are the same.
    pub site: Site,
}

/// In the order of `ServiceLifetime`.
#[derive(Clone, Copy, PartialEq)]
pub enum Lifetime {
    Singleton,
    Scoped,
    Transient,
    Unknown,
}

#[derive(Clone, PartialEq)]
pub enum Implementation {
    Type(Value),
    Instance(Value),
    Factory(Value),
    /// What `WithTools` and its kin register for a marked method.
    Marked {
        kind: Kind,
        method: Rc<Method>,
        serializer_options: Value,
    },
    /// A delegate that configures options, with the types of the services that it takes after them.
    Configure {
        name: Value,
        action: Value,
        dependencies: Vec<Ty>,
    },
    /// Options that are bound to a section of the configuration.
    Bind {
        name: Value,
        section: Value,
    },
    /// The SDK's step that sets a handler or adds a filter, by the property's name.
    Hook {
        property: Rc<str>,
        callback: Value,
    },
    /// The SDK's step that copies the container's items into the options. It marks the collection as a server's.
    ServerSetup,
    Transport(Transport),
    AuthorizationFilters,
    Apps,
    /// Stands for whichever earlier descriptor made a `TryAdd` add nothing.
    Earlier,
    /// One of the framework's or a library's own.
    External,
}

impl PartialEq for Descriptor {
    fn eq(&self, other: &Self) -> bool {
        self.service == other.service
            && self.key == other.key
            && self.lifetime == other.lifetime
            && self.implementation == other.implementation
    }
}

impl Descriptor {
    /// The values that it holds.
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

    /// Whether it changes options, so that a second copy or another order would matter.
    pub fn configures_options(&self) -> bool {
        self.service.ty().is_some_and(|ty| {
            ty.simple_name().ends_with("ConfigureOptions`1")
                || ty.simple_name() == "IValidateOptions`1"
        })
    }
}
