//! Service descriptors, and the calls that add them to a collection or take them out.

use std::rc::Rc;

use crate::discovery::flow::domain::{
    Descriptor, Entry, Foreign, Implementation, Lifetime, ObjectId, Presence, Role, Value,
};
use crate::discovery::flow::framework::{Call, class_name};
use crate::discovery::flow::interpreter::{Holder, Machine, is_same_reference};
use crate::discovery::flow::sdk::names_sdk;
use crate::discovery::reflection::Ty;

pub(super) const HOSTED_SERVICE: &str = "Microsoft.Extensions.Hosting.IHostedService";

fn lifetime_in(name: &str) -> Option<Lifetime> {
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

/// Whether two values are the same type of service.
pub(super) fn is_same_service(first: &Value, second: &Value) -> Option<bool> {
    first.decide(|first| second.decide(|second| is_same_reference(first, second)))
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

    pub fn add_descriptor(&mut self, services: ObjectId, descriptor: Value) {
        for each in descriptor.alternatives() {
            if let Value::Descriptor(descriptor) = each {
                self.note_registration(descriptor);
            }
        }
        self.edit_entries(services, |entries| entries.push(Entry::once(descriptor)));
    }

    /// Notes that a call has added any number of the framework's, the SDK's or a library's own services.
    pub fn add_foreign_services(&mut self, services: ObjectId) {
        let value = self.descriptor(
            Value::Foreign(Foreign::ServiceType),
            Implementation::External,
        );
        self.edit_entries(services, |entries| {
            if !entries.last().is_some_and(Entry::is_foreign_services) {
                entries.push(Entry {
                    value,
                    presence: Presence::Many,
                });
            }
        });
    }

    /// Gives each descriptor a position, for code that counts or indexes a service collection.
    ///
    /// How many services of their own the framework and the libraries have added is not known. One run takes them for
    /// few and the other for many, and the two must give the same server.
    pub fn assume_service_count(&mut self, services: ObjectId) {
        let Some(object) = self
            .state
            .heap
            .get(services)
            .filter(|object| object.role == Role::Services)
        else {
            return;
        };
        if !object.entries.iter().any(Entry::is_foreign_services) {
            return;
        }
        self.has_assumed = true;
        let (first, others) = if self.is_second_run { (101, 3) } else { (2, 0) };
        self.edit_entries(services, |entries| {
            let copies = |(position, entry): (usize, &Entry)| match entry.is_foreign_services() {
                true => vec![
                    Entry::once(entry.value.clone());
                    if position == 0 { first } else { others }
                ],
                false => vec![entry.clone()],
            };
            *entries = entries.iter().enumerate().flat_map(copies).collect();
        });
    }

    /// The descriptor that a call describes with its type arguments and the arguments from `start` on.
    fn described(&self, call: &Call<'_>, start: usize, lifetime: Lifetime) -> Value {
        let mut types = call
            .callee
            .type_arguments
            .iter()
            .map(|ty| {
                if ty.is_unbound() {
                    Value::Unknown
                } else {
                    Value::Type(ty.clone())
                }
            })
            .collect::<Vec<_>>();
        let (mut key, mut implementation) = (None, None);
        let is_keyed = call.name.contains("Keyed")
            || call
                .callee
                .parameters
                .iter()
                .filter(|ty| ty.name() == "System.Object")
                .count()
                > 1
            || (call.is_constructor() && call.values.len() == 4);
        for (position, value) in call.values.iter().enumerate().skip(start) {
            let declared = call.callee.parameters.get(position).map_or("", class_name);
            let is_generic = call.callee.type_arguments.contains(call.type_of(position));
            match declared {
                "Type" if !is_generic => types.push(value.clone()),
                "ServiceLifetime" => {}
                "Object" if is_keyed && key.is_none() => key = Some(value.clone()),
                "Func" if !is_generic => {
                    implementation = Some(Implementation::Factory(value.clone()))
                }
                _ => implementation = Some(Implementation::Instance(value.clone())),
            }
        }
        let implementation = implementation
            .unwrap_or_else(|| Implementation::Type(types.last().cloned().unwrap_or_default()));
        let service = types.first().cloned().unwrap_or_default();
        Value::Descriptor(Rc::new(Descriptor {
            service,
            key: key.unwrap_or(Value::Null),
            lifetime,
            implementation,
            site: self.site(),
        }))
    }

    pub(super) fn descriptor_call(&mut self, call: &Call<'_>) -> Option<Value> {
        if call.class != "ServiceDescriptor" {
            return None;
        }
        if !call.callee.has_this || call.is_constructor() {
            let lifetimes = [Lifetime::Singleton, Lifetime::Scoped, Lifetime::Transient];
            let given = call
                .argument_of("ServiceLifetime")
                .map(|each| each.index().and_then(|at| lifetimes.get(at).copied()));
            let lifetime = given
                .map(|given| given.unwrap_or(Lifetime::Unknown))
                .or(lifetime_in(call.name))
                .unwrap_or(Lifetime::Singleton);
            return Some(self.described(call, 0, lifetime));
        }
        let Value::Descriptor(descriptor) = call.values.first()? else {
            return Some(Value::Unknown);
        };
        Some(match (call.name, &descriptor.implementation) {
            ("get_ServiceType", _) => descriptor.service.clone(),
            ("get_ImplementationType", Implementation::External) => {
                Value::Foreign(Foreign::ServiceType).or(&Value::Null)
            }
            (
                "get_ImplementationInstance" | "get_ImplementationFactory",
                Implementation::External,
            ) => Value::Foreign(Foreign::Inert).or(&Value::Null),
            (_, Implementation::External) => Value::Unknown,
            ("get_IsKeyedService", _) => descriptor.key.truth().into(),
            ("get_ServiceKey", _) => descriptor.key.clone(),
            ("get_Lifetime", _) if descriptor.lifetime != Lifetime::Unknown => {
                Value::Int(descriptor.lifetime as i32)
            }
            _ if descriptor.key != Value::Null => return None,
            ("get_ImplementationType", Implementation::Type(value))
            | ("get_ImplementationInstance", Implementation::Instance(value))
            | ("get_ImplementationFactory", Implementation::Factory(value)) => value.clone(),
            // The SDK's factory is the descriptor itself, which `Invoke` takes.
            ("get_ImplementationFactory", Implementation::Marked { .. }) => call.values[0].clone(),
            (
                _,
                Implementation::Type(_)
                | Implementation::Instance(_)
                | Implementation::Factory(_)
                | Implementation::Marked { .. },
            ) if call.name.starts_with("get_Implementation") => Value::Null,
            ("get_ImplementationType", _) => Value::Foreign(Foreign::ServiceType).or(&Value::Null),
            _ => Value::Foreign(Foreign::Inert).or(&Value::Null),
        })
    }

    pub(super) fn services_call(&mut self, call: &Call<'_>) -> Option<Value> {
        if (call.class, call.name) == ("ServiceCollection", ".ctor") {
            return Some(self.new_services());
        }
        let this = call.values.first().filter(|_| !call.is_constructor())?;
        if call.class == "ServiceCollection" {
            return self.collection_call(call);
        }
        if class_name(call.type_of(0)) != "IServiceCollection"
            || !call.class.starts_with("ServiceCollection")
        {
            return None;
        }
        let services = self.services_of(this)?;
        let given = &call.values[1..];
        match (call.name, lifetime_in(call.name)) {
            (name, Some(lifetime)) if name.starts_with("Try") => {
                self.try_add(services, &self.described(call, 1, lifetime))
            }
            (_, Some(lifetime)) => self.add_descriptor(services, self.described(call, 1, lifetime)),
            ("AddHostedService", _) => {
                let class = Value::Type(call.callee.type_arguments.first()?.clone());
                let implementation = given
                    .first()
                    .map_or(Implementation::Type(class), |factory| {
                        Implementation::Factory(factory.clone())
                    });
                self.add_descriptor(
                    services,
                    self.descriptor(
                        Value::Type(Ty::known(HOSTED_SERVICE, Vec::new())),
                        implementation,
                    ),
                );
            }
            ("Add" | "TryAdd" | "TryAddEnumerable", _) => {
                let is_one = class_name(call.type_of(1)) == "ServiceDescriptor";
                let entries = if is_one {
                    vec![Entry::once(given.first()?.clone())]
                } else {
                    self.entries(given.first()?)
                };
                for entry in entries {
                    self.visit(&entry, |machine, descriptor| {
                        match call.name {
                            "TryAdd" => machine.try_add(services, descriptor),
                            "Add" => machine.add_descriptor(services, descriptor.clone()),
                            _ => machine.add_if_new(services, descriptor),
                        }
                        Value::Unknown
                    });
                }
            }
            ("Replace", _) => {
                let Value::Descriptor(replacement) = given.first()? else {
                    return None;
                };
                self.remove_services(services, true, &replacement.service, &replacement.key);
                self.add_descriptor(services, given[0].clone());
            }
            ("RemoveAll", _) => {
                let service = call
                    .callee
                    .type_arguments
                    .first()
                    .map(|ty| Value::Type(ty.clone()));
                self.remove_services(
                    services,
                    false,
                    service.as_ref().or(given.first())?,
                    &Value::Null,
                );
            }
            ("BuildServiceProvider", _) => {
                return Some(Value::Object(self.build_provider(services)));
            }
            _ => return None,
        }
        Some(Value::Object(services))
    }

    /// Whether a descriptor is for a service.
    pub(super) fn is_for(descriptor: &Value, service: &Value, key: &Value) -> Option<bool> {
        descriptor.decide(|each| {
            let Value::Descriptor(descriptor) = each else {
                return None;
            };
            let is_same = is_same_service(&descriptor.service, service);
            let has_same_key = (descriptor.key == *key && !key.may_be_unknown()).then_some(true);
            let has_same_key =
                has_same_key.or((descriptor.key.truth()? != key.truth()?).then_some(false));
            if is_same == Some(false) || has_same_key == Some(false) {
                Some(false)
            } else {
                is_same.and(has_same_key)
            }
        })
    }

    fn remove_services(
        &mut self,
        services: ObjectId,
        only_first: bool,
        service: &Value,
        key: &Value,
    ) {
        // What is taken out of a collection that is not known may be taken out of any.
        if services == self.unknown_services() && service.ty().is_none_or(names_sdk) {
            self.escape(&Value::Object(services), &Holder::Named("RemoveAll".into()));
        }
        self.remove_where(services, only_first, |_, each| {
            Self::is_for(each, service, key)
        });
    }

    /// Adds a descriptor unless the collection has one for its service.
    fn try_add(&mut self, services: ObjectId, descriptor: &Value) {
        let Value::Descriptor(new) = descriptor else {
            return self.add_descriptor(services, descriptor.clone());
        };
        let mut is_held = Some(false);
        for entry in self.stored_entries(services) {
            match Self::is_for(&entry.value, &new.service, &new.key) {
                Some(false) => {}
                Some(true) if entry.is_certain() => return,
                _ => is_held = None,
            }
        }
        if is_held.is_some() {
            return self.add_descriptor(services, descriptor.clone());
        }
        // The service is there afterwards in any case, though perhaps not with this implementation.
        self.note_registration(new);
        let other = self.descriptor(new.service.clone(), Implementation::Earlier);
        self.edit_entries(services, |entries| {
            entries.push(Entry {
                value: descriptor.or(&other),
                presence: Presence::Once,
            })
        });
    }

    /// Adds a descriptor unless the collection has the same one.
    pub(super) fn add_if_new(&mut self, services: ObjectId, descriptor: &Value) {
        let entries = self.stored_entries(services);
        let mut same = entries
            .iter()
            .filter(|entry| entry.value.alternatives().contains(descriptor))
            .peekable();
        let is_new = same.peek().is_none();
        if is_new || !same.any(|entry| entry.is_certain() && entry.value == *descriptor) {
            self.when(is_new.then_some(true), |machine| {
                machine.add_descriptor(services, descriptor.clone())
            });
        }
    }
}
