//! The calls that add descriptors to a service collection, or take them out.

use super::descriptors::{is_for, lifetime_in};
use crate::discovery::flow::domain::{
    Entry, Foreign, Implementation, ObjectId, Role, Value, true_or_undecided,
};
use crate::discovery::flow::framework::{Call, Removal};
use crate::discovery::flow::interpreter::{Holder, Machine};
use crate::discovery::flow::sdk::names_sdk;
use crate::discovery::reflection::Ty;

pub const HOSTED_SERVICE: &str = "Microsoft.Extensions.Hosting.IHostedService";

/// How many services of its own the framework is assumed to have added.
struct AssumedCounts {
    /// The services that a host adds before any of the program's.
    at_start: usize,
    /// The services that each later call adds.
    later: usize,
}

const FEW_SERVICES: AssumedCounts = AssumedCounts {
    at_start: 2,
    later: 0,
};
const MANY_SERVICES: AssumedCounts = AssumedCounts {
    at_start: 101,
    later: 3,
};

impl Machine<'_> {
    /// Adds a descriptor at the end of a service collection, and notes any item that it registers.
    pub fn add_descriptor(&mut self, services: ObjectId, descriptor: Value) {
        for each in descriptor.alternatives() {
            if let Value::Descriptor(descriptor) = each {
                self.note_registration(descriptor);
            }
        }
        self.push_entry(services, Entry::once(descriptor));
    }

    /// Registers a singleton at the current instruction.
    pub fn add_singleton(
        &mut self,
        services: ObjectId,
        service: Ty,
        implementation: Implementation,
    ) {
        let descriptor = self.descriptor(Value::Type(service), implementation);
        self.add_descriptor(services, descriptor);
    }

    /// Notes that a call has added any number of the framework's, the SDK's or a library's own services.
    pub fn add_foreign_services(&mut self, services: ObjectId) {
        let value = self.descriptor(
            Value::Foreign(Foreign::ServiceType),
            Implementation::External,
        );
        self.edit_entries(services, |entries| {
            if !entries.last().is_some_and(Entry::is_foreign_services) {
                entries.push(Entry::many(value));
            }
        });
    }

    /// Gives each descriptor a position, for code that counts or indexes a service collection.
    ///
    /// How many services of their own the framework and the libraries have added is not known. One run takes them for
    /// few and the other for many, and the two must give the same server.
    pub fn assume_service_count(&mut self, services: ObjectId) {
        let has_foreign_services = self.state.heap.get(services).is_some_and(|object| {
            object.role == Role::Services && object.entries.iter().any(Entry::is_foreign_services)
        });
        if !has_foreign_services {
            return;
        }
        self.has_assumed = true;
        let counts = if self.is_second_run {
            MANY_SERVICES
        } else {
            FEW_SERVICES
        };
        self.edit_entries(services, |entries| {
            for (position, entry) in std::mem::take(entries).into_iter().enumerate() {
                if entry.is_foreign_services() {
                    let count = if position == 0 {
                        counts.at_start
                    } else {
                        counts.later
                    };
                    entries.extend(std::iter::repeat_n(Entry::once(entry.value), count));
                } else {
                    entries.push(entry);
                }
            }
        });
    }

    /// Models `ServiceCollection`, and the extension methods of the container's own library.
    pub(super) fn services_call(&mut self, call: &Call<'_>) -> Option<Value> {
        if call.class == "ServiceCollection" && call.is_constructor() {
            return Some(self.new_services());
        }
        let this = call.receiver()?;
        if call.class == "ServiceCollection" {
            return self.collection_call(call);
        }
        if call.class_of(0) != "IServiceCollection" || !call.class.starts_with("ServiceCollection")
        {
            return None;
        }
        let services = self.services_of(this)?;
        let given = call.values.get(1);
        let type_argument = call.callee.type_arguments.first().cloned().map(Value::Type);
        match (call.name, lifetime_in(call.name)) {
            (name, Some(lifetime)) if name.starts_with("Try") => {
                self.try_add(services, &self.described(call, 1, lifetime))
            }
            (_, Some(lifetime)) => self.add_descriptor(services, self.described(call, 1, lifetime)),
            ("AddHostedService", _) => {
                let class = type_argument?;
                let implementation = match given {
                    Some(factory) => Implementation::Factory(factory.clone()),
                    None => Implementation::Type(class),
                };
                self.add_singleton(
                    services,
                    Ty::known(HOSTED_SERVICE, Vec::new()),
                    implementation,
                );
            }
            ("Add" | "TryAdd" | "TryAddEnumerable", _) => {
                self.add_given_descriptors(call, services, given?)
            }
            ("Replace", _) => {
                let given @ Value::Descriptor(replacement) = given? else {
                    return None;
                };
                self.remove_services(
                    services,
                    Removal::First,
                    &replacement.service,
                    &replacement.key,
                );
                self.add_descriptor(services, given.clone());
            }
            ("RemoveAll", _) => {
                let service = type_argument.as_ref().or(given)?;
                self.remove_services(services, Removal::All, service, &Value::Null);
            }
            ("BuildServiceProvider", _) => {
                return Some(Value::Object(self.build_provider(services)));
            }
            _ => return None,
        }
        Some(Value::Object(services))
    }

    /// Models `Add`, `TryAdd` and `TryAddEnumerable`, which take one descriptor or a sequence of them.
    fn add_given_descriptors(&mut self, call: &Call<'_>, services: ObjectId, given: &Value) {
        let entries = if call.class_of(1) == "ServiceDescriptor" {
            vec![Entry::once(given.clone())]
        } else {
            self.entries(given)
        };
        for entry in entries {
            self.for_entry(&entry, |machine, descriptor| match call.name {
                "Add" => machine.add_descriptor(services, descriptor.clone()),
                "TryAdd" => machine.try_add(services, descriptor),
                _ => machine.add_if_new(services, descriptor),
            });
        }
    }

    /// Takes out the descriptors for a service with a key.
    pub(super) fn remove_services(
        &mut self,
        services: ObjectId,
        removal: Removal,
        service: &Value,
        key: &Value,
    ) {
        // What is taken out of a collection that is not known may be taken out of any.
        let unknown = self.unknown_services();
        if services == unknown && service.ty().is_none_or(names_sdk) {
            self.escape(&Value::Object(services), &Holder::Named("RemoveAll".into()));
        }
        self.remove_where(services, removal, |_, each| is_for(each, service, key));
    }

    /// Adds a descriptor unless the collection has one for its service.
    fn try_add(&mut self, services: ObjectId, descriptor: &Value) {
        let Value::Descriptor(new) = descriptor else {
            return self.add_descriptor(services, descriptor.clone());
        };
        let mut may_be_held = false;
        for entry in self.stored_entries(services) {
            match is_for(&entry.value, &new.service, &new.key) {
                Some(false) => {}
                Some(true) if entry.is_certain() => return,
                _ => may_be_held = true,
            }
        }
        if !may_be_held {
            return self.add_descriptor(services, descriptor.clone());
        }
        // The service is there afterwards in any case, though perhaps not with this implementation.
        self.note_registration(new);
        let earlier = self.descriptor(new.service.clone(), Implementation::Earlier);
        self.push_entry(services, Entry::once(descriptor.join(&earlier)));
    }

    /// Adds a descriptor unless the collection has the same one.
    pub(super) fn add_if_new(&mut self, services: ObjectId, descriptor: &Value) {
        let mut same = self.stored_entries(services);
        same.retain(|entry| entry.value.alternatives().contains(descriptor));
        let is_surely_held = same
            .iter()
            .any(|entry| entry.is_certain() && entry.value == *descriptor);
        if !is_surely_held {
            self.when(true_or_undecided(same.is_empty()), |machine| {
                machine.add_descriptor(services, descriptor.clone())
            });
        }
    }
}
