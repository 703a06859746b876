//! A built container: the calls on it, and which services it can supply.

use std::rc::Rc;

use super::descriptors::is_for;
use super::fields::{COLLECTION, HAS_LIBRARY_SERVICES, HAS_OTHER_CONTAINER, IS_HOSTED, SINGLETONS};
use crate::discovery::declaration::{Openness, Services};
use crate::discovery::flow::domain::{
    Entry, Implementation, Object, ObjectId, Presence, Role, Value,
};
use crate::discovery::flow::framework::{Call, completed_task};
use crate::discovery::flow::interpreter::{CachedServices, Machine, unknown_type};
use crate::discovery::reflection::Ty;

impl Machine<'_> {
    /// Builds a provider from what a service collection holds now.
    pub(super) fn build_provider(&mut self, services: ObjectId) -> ObjectId {
        let unknown = self.unknown_services();
        let mut provider = Object::new(Role::Provider, None);
        if let Some(collection) = self.state.heap.get(services) {
            provider.fields = collection.fields.clone();
            provider.entries = collection.entries.clone();
        }
        if services == unknown {
            // Whoever made a collection that is not known has put other services into it.
            let others = self.descriptor(Value::Unknown, Implementation::External);
            provider.entries.insert(0, Entry::many(others));
            provider.fields.set(IS_HOSTED, true.into());
        } else if let Some(strays) = self.state.heap.get(unknown) {
            // What was added to a collection that is not known may have been added to this one.
            let has_own_server = provider.entries.iter().any(Entry::is_server_setup);
            let presence = if has_own_server {
                Presence::Perhaps
            } else {
                Presence::IfServed
            };
            for entry in &strays.entries {
                provider.entries.push(entry.at_most(presence));
            }
        }
        let singletons = self.new_object(Role::Helper, &Ty::known(SINGLETONS, Vec::new()));
        provider.fields.set(COLLECTION, Value::Object(services));
        provider.fields.set(SINGLETONS, singletons);
        let id = self.allocate(provider);
        self.inherit_escape(services, id);
        self.inherit_escape(unknown, id);
        id
    }

    /// A provider's descriptors. While its server is being made, those that come with the server are certain.
    pub fn descriptors(&self, provider: ObjectId) -> Vec<Entry> {
        let entries = self
            .state
            .heap
            .get(provider)
            .map_or(&[][..], |object| &object.entries);
        let settle = |entry: &Entry| match entry.presence {
            Presence::IfServed if self.registry.is_serving => Entry::once(entry.value.clone()),
            _ => entry.clone(),
        };
        entries.iter().map(settle).collect()
    }

    /// The id of a value, if it is one service provider for certain.
    pub fn provider_of(&self, value: &Value) -> Option<ObjectId> {
        if self.state.has_role(value, Role::Provider) {
            value.id()
        } else {
            None
        }
    }

    /// Models `IServiceProvider`, its scopes and its extension methods.
    pub(super) fn provider_call(&mut self, call: &Call<'_>) -> Option<Value> {
        let this = call.receiver()?;
        // The factory that the SDK registers for a marked method is modelled as the descriptor itself.
        if call.name == "Invoke"
            && let [Value::Descriptor(descriptor), provider] = &call.values[..]
        {
            return Some(self.make_service(provider, descriptor, &unknown_type()));
        }
        let provider = self.provider_of(this)?;
        let wanted = call.given_type(1);
        match call.name {
            // A scope stands for its provider, which makes a scoped service anew each time.
            "CreateScope" | "CreateAsyncScope" | "get_ServiceProvider" => Some(this.clone()),
            "Dispose" | "DisposeAsync" => {
                self.dispose_singletons(this);
                Some(completed_task(Value::Null))
            }
            "GetService" => Some(self.resolve(provider, wanted?)),
            "GetRequiredService" => {
                let service = self.resolve(provider, wanted?);
                self.throw_unless(service.truth(), "InvalidOperationException");
                Some(service.non_null().unwrap_or_default())
            }
            "GetServices" => Some(self.resolve_all(provider, wanted?)),
            "CreateInstance" if call.class == "ActivatorUtilities" => {
                if let Some(extra) = call.argument_of(Ty::VECTOR) {
                    let extra = self.certain_values(extra)?;
                    if !extra.is_empty() {
                        return None;
                    }
                }
                let class = self.program_class(wanted?)?;
                Some(self.activate_service(this, &class))
            }
            _ => None,
        }
    }

    /// What `IServiceProviderIsService` says of a provider. The last answer is cached, since every item asks.
    pub fn services_in(&mut self, provider: ObjectId) -> Rc<Services> {
        let Some(object) = self.state.heap.shared(provider).cloned() else {
            return Rc::new(Services::unknown());
        };
        let is_serving = self.registry.is_serving;
        if let Some(last) = &self.registry.last_services
            && Rc::ptr_eq(&last.provider, &object)
            && last.is_serving == is_serving
        {
            return last.services.clone();
        }
        let services = Rc::new(list_services(&object, &self.descriptors(provider)));
        self.registry.last_services = Some(CachedServices {
            provider: object,
            is_serving,
            services: services.clone(),
        });
        services
    }
}

/// The services without a key that a provider with these descriptors can supply.
fn list_services(provider: &Object, descriptors: &[Entry]) -> Services {
    let flag = |name: &str| provider.fields.get(name).truth();
    let mut services = Services {
        is_hosted: flag(IS_HOSTED) == Some(true),
        has_library_services: flag(HAS_LIBRARY_SERVICES) != Some(false),
        ..Services::default()
    };
    let mut has_unknown_types = provider.has_escaped;
    for entry in descriptors {
        has_unknown_types |= entry.value.may_be_unknown();
        let unkeyed = entry
            .descriptors()
            .filter(|descriptor| descriptor.key.truth() != Some(true));
        for service in unkeyed.flat_map(|descriptor| descriptor.service.alternatives()) {
            match service {
                Value::Type(ty) => {
                    let is_certain = entry.is_certain()
                        && is_for(&entry.value, service, &Value::Null) == Some(true);
                    services.add(ty, is_certain && !provider.has_escaped);
                }
                Value::Foreign(_) => {}
                _ => has_unknown_types = true,
            }
        }
    }
    if flag(HAS_OTHER_CONTAINER) != Some(false) {
        services.openness = Some(Openness::OtherContainer);
    } else if has_unknown_types {
        services.openness = Some(Openness::UnknownTypes);
    }
    services
}
