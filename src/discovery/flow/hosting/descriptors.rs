//! The class `ServiceDescriptor`, and the descriptors that the arguments of a registration describe.

use std::rc::Rc;

use crate::discovery::flow::domain::{
    Descriptor, Foreign, Implementation, Lifetime, Value, is_same_reference, true_or_undecided,
};
use crate::discovery::flow::framework::{Call, class_name};
use crate::discovery::flow::interpreter::Machine;
use crate::discovery::reflection::Ty;

/// The lifetime that the name of a method such as `TryAddKeyedScoped` says.
pub(super) fn lifetime_in(name: &str) -> Option<Lifetime> {
    match name
        .trim_start_matches("Try")
        .trim_start_matches("Add")
        .trim_start_matches("Keyed")
    {
        "Singleton" => Some(Lifetime::Singleton),
        "Scoped" => Some(Lifetime::Scoped),
        "Transient" => Some(Lifetime::Transient),
        _ => None,
    }
}

/// Whether a descriptor is for a service with a key. The key is null for a service without one.
pub(super) fn is_for(descriptor: &Value, service: &Value, key: &Value) -> Option<bool> {
    descriptor.decide(|each| {
        let Value::Descriptor(descriptor) = each else {
            return None;
        };
        let has_same_service = descriptor.service.decide_pairs(service, is_same_reference);
        let has_same_key = if descriptor.key.truth()? != key.truth()? {
            Some(false)
        } else {
            true_or_undecided(descriptor.key == *key && !key.may_be_unknown())
        };
        match (has_same_service, has_same_key) {
            (Some(false), _) | (_, Some(false)) => Some(false),
            (Some(true), Some(true)) => Some(true),
            _ => None,
        }
    })
}

/// Whether a descriptor is for a type, or for the generic type that it instantiates.
pub(super) fn supplies(descriptor: &Value, ty: &Ty) -> Option<bool> {
    let is_for_type = |ty: Ty| is_for(descriptor, &Value::Type(ty), &Value::Null);
    let exact = is_for_type(ty.clone());
    if exact == Some(true) || ty.arguments().is_empty() {
        return exact;
    }
    let open = is_for_type(ty.instantiate(Vec::new(), false));
    if open == Some(true) { open } else { exact }
}

/// Whether a registration takes a key, as the first of its parameters that is declared as an `object`.
fn takes_key(call: &Call<'_>) -> bool {
    // The constructor with four parameters takes a service, a key, an implementation and a lifetime.
    const KEYED_CONSTRUCTOR_PARAMETERS: usize = 4;
    let objects = call
        .callee
        .parameters
        .iter()
        .filter(|ty| ty.name() == "System.Object");
    call.name.contains("Keyed")
        || objects.count() > 1
        || (call.is_constructor() && call.values.len() == KEYED_CONSTRUCTOR_PARAMETERS)
}

/// What a getter of `ServiceDescriptor` gives. `this` is the descriptor as a value.
fn descriptor_property(getter: &str, this: &Value, descriptor: &Descriptor) -> Option<Value> {
    // The framework's and the SDK's own descriptors have some implementation that is not the program's.
    let foreign_type = || Value::Foreign(Foreign::ServiceType).join(&Value::Null);
    let foreign_object = || Value::Foreign(Foreign::Inert).join(&Value::Null);
    Some(match (getter, &descriptor.implementation) {
        ("get_ServiceType", _) => descriptor.service.clone(),
        ("get_ImplementationType", Implementation::External) => foreign_type(),
        ("get_ImplementationInstance" | "get_ImplementationFactory", Implementation::External) => {
            foreign_object()
        }
        (_, Implementation::External) => Value::Unknown,
        ("get_IsKeyedService", _) => descriptor.key.truth().into(),
        ("get_ServiceKey", _) => descriptor.key.clone(),
        ("get_Lifetime", _) if descriptor.lifetime != Lifetime::Unknown => {
            Value::Int(descriptor.lifetime.number()?)
        }
        _ if descriptor.key != Value::Null => return None,
        ("get_ImplementationType", Implementation::Type(value))
        | ("get_ImplementationInstance", Implementation::Instance(value))
        | ("get_ImplementationFactory", Implementation::Factory(value)) => value.clone(),
        // The SDK's factory is modelled as the descriptor itself, which the model of `Invoke` takes.
        ("get_ImplementationFactory", Implementation::Marked { .. }) => this.clone(),
        (
            _,
            Implementation::Type(_)
            | Implementation::Instance(_)
            | Implementation::Factory(_)
            | Implementation::Marked { .. },
        ) if getter.starts_with("get_Implementation") => Value::Null,
        ("get_ImplementationType", _) => foreign_type(),
        _ => foreign_object(),
    })
}

impl Machine<'_> {
    /// A singleton's descriptor, made at the current instruction.
    pub fn descriptor(&self, service: Value, implementation: Implementation) -> Value {
        let lifetime = Lifetime::Singleton;
        Value::Descriptor(Rc::new(Descriptor {
            service,
            key: Value::Null,
            lifetime,
            implementation,
            site: self.site(),
        }))
    }

    /// The descriptor that a call describes with its type arguments and the arguments from `start` on.
    pub(super) fn described(&self, call: &Call<'_>, start: usize, lifetime: Lifetime) -> Value {
        // The first of these types is the service, and the last is the class that implements it.
        let mut types: Vec<Value> = call
            .callee
            .type_arguments
            .iter()
            .map(Value::type_object)
            .collect();
        let mut key = None;
        let mut implementation = None;
        let is_keyed = takes_key(call);
        for (position, value) in call.values.iter().enumerate().skip(start) {
            let declared = call.callee.parameters.get(position).map_or("", class_name);
            // An argument of the service's own type is the instance, even if it is a `Type` or a `Func`.
            let is_instance = call.callee.type_arguments.contains(call.type_of(position));
            match declared {
                "Type" if !is_instance => types.push(value.clone()),
                "ServiceLifetime" => {}
                "Object" if is_keyed && key.is_none() => key = Some(value.clone()),
                "Func" if !is_instance => {
                    implementation = Some(Implementation::Factory(value.clone()))
                }
                _ => implementation = Some(Implementation::Instance(value.clone())),
            }
        }
        let by_class = || Implementation::Type(types.last().cloned().unwrap_or_default());
        Value::Descriptor(Rc::new(Descriptor {
            service: types.first().cloned().unwrap_or_default(),
            key: key.unwrap_or(Value::Null),
            lifetime,
            implementation: implementation.unwrap_or_else(by_class),
            site: self.site(),
        }))
    }

    /// Models the constructors, the static methods and the properties of `ServiceDescriptor`.
    pub(super) fn descriptor_call(&mut self, call: &Call<'_>) -> Option<Value> {
        if call.class != "ServiceDescriptor" {
            return None;
        }
        if !call.callee.has_this || call.is_constructor() {
            let lifetime = match call.argument_of("ServiceLifetime") {
                Some(number) => Lifetime::from_number(number),
                None => lifetime_in(call.name).unwrap_or(Lifetime::Singleton),
            };
            return Some(self.described(call, 0, lifetime));
        }
        match call.values.first()? {
            this @ Value::Descriptor(descriptor) => {
                descriptor_property(call.name, this, descriptor)
            }
            _ => Some(Value::Unknown),
        }
    }
}
