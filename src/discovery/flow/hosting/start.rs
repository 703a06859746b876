//! What happens when a host starts.

use super::CONFIGURATION;
use super::services::HOSTED_SERVICE;
use crate::discovery::flow::domain::{
    Descriptor, Entry, Facet, Implementation, Object, ObjectId, Presence, Role, Value,
};
use crate::discovery::flow::footprint::virtual_methods;
use crate::discovery::flow::framework::{Call, DONE, class_name, completed_task};
use crate::discovery::flow::interpreter::{Holder, Machine, methods_of};
use crate::discovery::flow::sdk::names_sdk;
use crate::discovery::reflection::{Method, Ty, is_platform};

/// The methods of a hosted service that a host calls when it starts, in their order.
const LIFECYCLE: [&str; 4] = [
    "StartingAsync",
    "StartAsync",
    "ExecuteAsync",
    "StartedAsync",
];

/// Whether the framework itself asks for a service, as for a hosted service or a start-up filter.
fn is_for_framework(descriptor: &Descriptor) -> bool {
    let is_frameworks =
        |ty: &Ty| is_platform(ty.home()) && ty.name().starts_with("Microsoft.") && !names_sdk(ty);
    !descriptor.configures_options()
        && descriptor.service.alternatives().iter().any(|service| {
            service
                .ty()
                .map_or(*service == Value::Unknown, is_frameworks)
        })
}

impl Machine<'_> {
    pub(super) fn host_call(&mut self, call: &Call<'_>) -> Option<Value> {
        let this = call.values.first().filter(|_| !call.is_constructor())?;
        let is_host = matches!(
            class_name(call.type_of(0)),
            "IHost" | "IWebHost" | "WebApplication"
        );
        if !is_host {
            return None;
        }
        match (call.name, this) {
            ("Run" | "RunAsync" | "Start" | "StartAsync", _) => {
                let is_blocking =
                    call.name == "Run" || (call.name == "RunAsync" && self.call_site.is_awaited);
                self.run_host(this, is_blocking);
                Some(if call.name == "StartAsync" {
                    completed_task(Value::Null)
                } else {
                    Value::Unknown
                })
            }
            ("get_Services", Value::Facet(_, provider)) => Some(Value::Object(*provider)),
            ("get_Configuration", Value::Facet(_, provider)) => {
                Some(self.property(&Value::Object(*provider), CONFIGURATION))
            }
            ("get_Environment", Value::Facet(_, provider)) => {
                Some(self.resolve(*provider, &call.callee.returns))
            }
            ("Dispose", Value::Facet(_, provider)) => {
                self.dispose_singletons(&Value::Object(*provider));
                DONE
            }
            ("Dispose", _) => DONE,
            _ => None,
        }
    }

    /// A host that blocks does not return while a client can ask its server anything.
    pub(super) fn run_host(&mut self, host: &Value, is_blocking: bool) {
        self.may_throw(Value::Unknown);
        let is_served = match host {
            Value::Facet(Facet::Host, provider) => self.start_host(*provider),
            _ => {
                self.start_pending_servers();
                false
            }
        };
        if is_served && is_blocking {
            self.suspend();
            self.halt();
        }
    }

    /// Tells whether the host is an MCP server's for certain.
    fn start_host(&mut self, provider: ObjectId) -> bool {
        self.rerun_callbacks();
        let setup = self
            .descriptors(provider)
            .into_iter()
            .filter(Entry::is_server_setup)
            .map(|entry| entry.presence)
            .min();
        let has_escaped = self
            .state
            .heap
            .get(provider)
            .is_some_and(|object| object.has_escaped);
        let is_served = setup.is_some() || has_escaped;
        let was_serving = std::mem::replace(&mut self.registry.is_serving, is_served);
        let activated = self.expose_to_services(provider);
        if is_served {
            self.ignoring_exceptions(|machine| {
                machine.prepare_server(provider);
                machine.make_validated_options(provider);
            });
        }
        self.run_services(provider, &activated);
        if is_served {
            self.start_server(Value::Facet(Facet::Server, provider));
        }
        self.registry.is_serving = was_serving;
        setup == Some(Presence::Once)
    }

    /// Lets the program's services that the framework makes do what they can to fields.
    /// Gives them, with their positions, if they can also change a server and so must be run.
    fn expose_to_services(&mut self, provider: ObjectId) -> Vec<(usize, Value)> {
        let entries = self.descriptors(provider);
        let (mut activated, mut roots, mut dependencies, mut held) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let candidates = |is_wanted: fn(&Descriptor) -> bool| {
            let all = entries.iter().enumerate().flat_map(|(position, entry)| {
                entry
                    .value
                    .alternatives()
                    .iter()
                    .map(move |each| (position, each))
            });
            all.filter_map(move |(position, each)| match each {
                Value::Descriptor(descriptor) if is_wanted(descriptor) => {
                    Some((position, each, &**descriptor))
                }
                _ => None,
            })
        };
        for (position, value, descriptor) in candidates(is_for_framework) {
            let methods = self.code_of(descriptor, true);
            if !methods.is_empty() {
                activated.push((position, value.clone()));
                roots.extend(methods);
            }
        }
        if activated.is_empty() {
            return activated;
        }
        for (_, _, descriptor) in
            candidates(|descriptor| !descriptor.service.ty().is_some_and(names_sdk))
        {
            dependencies.extend(self.code_of(descriptor, false));
            if let Implementation::Instance(instance) = &descriptor.implementation {
                held.push(instance.clone());
            }
        }
        let footprint = self.footprints.of(&[roots, dependencies].concat());
        if footprint.shapes_server {
            return activated;
        }
        self.apply_footprint(&footprint, &held);
        Vec::new()
    }

    /// The program's methods that make a descriptor's service, and if asked those that can be called on it.
    fn code_of(&self, descriptor: &Descriptor, with_virtuals: bool) -> Vec<Method> {
        let mut methods = Vec::new();
        for value in descriptor
            .values()
            .into_iter()
            .flat_map(Value::alternatives)
        {
            let class = value.ty().and_then(|ty| self.program_class(ty));
            methods.extend(class.iter().flat_map(|class| class.methods_named(".ctor")));
            methods.extend(
                class
                    .or_else(|| self.class_of(value))
                    .iter()
                    .filter(|_| with_virtuals)
                    .flat_map(virtual_methods),
            );
            methods.extend(methods_of(value));
        }
        // A factory may only fetch the service, whose class is then its return type.
        let fetched = methods
            .iter()
            .filter(|_| with_virtuals)
            .filter_map(|method| self.program_class(&method.return_type()));
        let fetched: Vec<Method> = fetched
            .filter(|_| matches!(descriptor.implementation, Implementation::Factory(_)))
            .flat_map(|class| virtual_methods(&class))
            .collect();
        [methods, fetched].concat()
    }

    /// Makes and calls services. They race with the first request, so none of their effects is certain.
    fn run_services(&mut self, provider: ObjectId, activated: &[(usize, Value)]) {
        for (position, descriptor) in activated {
            let Value::Descriptor(own) = descriptor else {
                continue;
            };
            let service = own
                .service
                .ty()
                .cloned()
                .unwrap_or_else(|| Ty::known("!", Vec::new()));
            self.as_outsider(|machine| {
                let object = machine.service_at(provider, *position, descriptor, &service);
                machine.for_each(&object, |machine, object| {
                    if service.name() != HOSTED_SERVICE {
                        machine.escape(object, &Holder::Program);
                    }
                    for method in LIFECYCLE {
                        machine.call_site.is_awaited = true;
                        machine.perhaps(|machine| {
                            drop(machine.call_by_name(object, method, &[Value::Unknown]))
                        });
                    }
                    Value::Unknown
                });
            });
        }
    }

    /// Starts every server that has been set up, for when it is not known which one starts.
    pub fn start_pending_servers(&mut self) {
        let is_served = |object: &Object| object.entries.iter().any(Entry::is_server_setup);
        let with_role = |machine: &Self, role: Role| -> Vec<ObjectId> {
            machine
                .state
                .heap
                .iter()
                .filter(|(_, object)| object.role == role && is_served(object))
                .map(|(id, _)| id)
                .collect()
        };
        let mut providers = with_role(self, Role::Provider);
        if providers.is_empty() {
            providers = with_role(self, Role::Services)
                .into_iter()
                .map(|services| self.build_provider(services))
                .collect();
        }
        for provider in providers {
            self.perhaps(|machine| {
                machine.start_host(provider);
            });
        }
        for server in self.created_servers() {
            self.start_server(server);
        }
    }
}
