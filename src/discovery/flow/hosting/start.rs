//! What happens when a host starts.

use std::rc::Rc;

use super::services::HOSTED_SERVICE;
use crate::discovery::flow::domain::{
    Descriptor, Entry, Facet, Implementation, Object, ObjectId, Presence, Role, Value,
};
use crate::discovery::flow::footprint::virtual_methods;
use crate::discovery::flow::framework::{Call, DONE, completed_task};
use crate::discovery::flow::interpreter::{Holder, Machine, methods_of, unknown_type};
use crate::discovery::flow::sdk::names_sdk;
use crate::discovery::reflection::{Class, Method, is_platform};

/// The methods of a hosted service that a host calls when it starts, in their order.
const LIFECYCLE: [&str; 4] = [
    "StartingAsync",
    "StartAsync",
    "ExecuteAsync",
    "StartedAsync",
];

/// Whether the code that starts a host waits for the host to stop.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum RunMode {
    Blocking,
    Background,
}

/// A descriptor at a position of a provider.
struct Registration {
    position: usize,
    descriptor: Rc<Descriptor>,
}

/// Whether the framework itself asks for a service, as it does for a hosted service or a start-up filter.
fn is_for_framework(descriptor: &Descriptor) -> bool {
    let is_asked_for = |service: &Value| match service {
        Value::Type(ty) => {
            is_platform(ty.home()) && ty.name().starts_with("Microsoft.") && !names_sdk(ty)
        }
        _ => *service == Value::Unknown,
    };
    !descriptor.configures_options() && descriptor.service.alternatives().iter().any(is_asked_for)
}

impl Machine<'_> {
    /// Models the members of a built host.
    pub(super) fn host_call(&mut self, call: &Call<'_>) -> Option<Value> {
        let this = call.receiver()?;
        let is_host = matches!(call.class_of(0), "IHost" | "IWebHost" | "WebApplication");
        if !is_host {
            return None;
        }
        match (call.name, this) {
            ("Run" | "RunAsync" | "Start" | "StartAsync", _) => {
                let is_blocking =
                    call.name == "Run" || (call.name == "RunAsync" && self.call_site.is_awaited);
                let mode = if is_blocking {
                    RunMode::Blocking
                } else {
                    RunMode::Background
                };
                self.run_host(this, mode);
                Some(if call.name == "StartAsync" {
                    completed_task(Value::Null)
                } else {
                    Value::Unknown
                })
            }
            ("get_Services", Value::Facet(_, provider)) => Some(Value::Object(*provider)),
            ("get_Configuration", Value::Facet(_, provider)) => {
                Some(self.configuration_of(*provider))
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

    /// Starts a host. A blocking call does not return while a client can ask the host's server anything.
    pub(super) fn run_host(&mut self, host: &Value, mode: RunMode) {
        self.may_throw(Value::Unknown);
        let is_served = match host {
            Value::Facet(Facet::Host, provider) => self.start_host(*provider),
            _ => {
                self.start_pending_servers();
                false
            }
        };
        if is_served && mode == RunMode::Blocking {
            self.suspend();
            self.halt();
        }
    }

    /// Starts the services and the MCP server of a host. Returns whether it has such a server for certain.
    fn start_host(&mut self, provider: ObjectId) -> bool {
        self.rerun_callbacks();
        let setups = self
            .descriptors(provider)
            .into_iter()
            .filter(Entry::is_server_setup);
        let presence = setups.map(|entry| entry.presence).min();
        let may_have_server = presence.is_some() || self.state.has_escaped(provider);
        let was_serving = std::mem::replace(&mut self.registry.is_serving, may_have_server);
        let to_run = self.expose_to_services(provider);
        if may_have_server {
            self.ignoring_exceptions(|machine| {
                machine.prepare_server(provider);
                machine.make_validated_options(provider);
            });
        }
        for registration in &to_run {
            self.run_service(provider, registration);
        }
        if may_have_server {
            self.start_server(Value::Facet(Facet::Server, provider));
        }
        self.registry.is_serving = was_serving;
        presence == Some(Presence::Once)
    }

    /// Deals with the program's services that the framework makes by itself, and returns those that must be run.
    ///
    /// If none of them can change a server, none is returned and their footprint is applied instead.
    fn expose_to_services(&mut self, provider: ObjectId) -> Vec<Registration> {
        let registrations = self.registrations(provider);
        let mut activated = Vec::new();
        let mut methods = Vec::new();
        for Registration {
            position,
            descriptor,
        } in &registrations
        {
            if !is_for_framework(descriptor) {
                continue;
            }
            let code = self.code_of_service(descriptor);
            if !code.is_empty() {
                activated.push(Registration {
                    position: *position,
                    descriptor: descriptor.clone(),
                });
                methods.extend(code);
            }
        }
        if activated.is_empty() {
            return activated;
        }

        // Any other service may be injected into those.
        let mut instances = Vec::new();
        for Registration { descriptor, .. } in &registrations {
            if descriptor.service.ty().is_some_and(names_sdk) {
                continue;
            }
            for value in descriptor
                .values()
                .into_iter()
                .flat_map(Value::alternatives)
            {
                methods.extend(self.code_that_makes(value));
            }
            if let Implementation::Instance(instance) = &descriptor.implementation {
                instances.push(instance.clone());
            }
        }
        let footprint = self.footprints.of(&methods);
        if footprint.shapes_server {
            return activated;
        }
        self.apply_footprint(&footprint, &instances);
        Vec::new()
    }

    /// Every descriptor that a provider may have.
    fn registrations(&self, provider: ObjectId) -> Vec<Registration> {
        let mut registrations = Vec::new();
        for (position, entry) in self.descriptors(provider).iter().enumerate() {
            for each in entry.value.alternatives() {
                if let Value::Descriptor(descriptor) = each {
                    registrations.push(Registration {
                        position,
                        descriptor: descriptor.clone(),
                    });
                }
            }
        }
        registrations
    }

    /// The program's methods that make a service: the constructors of its class, or its factory.
    fn code_that_makes(&self, implementation: &Value) -> Vec<Method> {
        match implementation.ty().and_then(|ty| self.program_class(ty)) {
            Some(class) => class.methods_named(".ctor").collect(),
            None => methods_of(implementation),
        }
    }

    /// The program's methods that make a descriptor's service, and those that can be called on the service.
    fn code_of_service(&self, descriptor: &Descriptor) -> Vec<Method> {
        let mut methods = Vec::new();
        for value in descriptor
            .values()
            .into_iter()
            .flat_map(Value::alternatives)
        {
            methods.extend(self.code_that_makes(value));
            let class = match value.ty() {
                Some(ty) => self.program_class(ty),
                None => self.class_of(value),
            };
            if let Some(class) = class {
                methods.extend(virtual_methods(&class));
            }
        }
        // A factory may only fetch the service, whose class is then its return type.
        if let Implementation::Factory(_) = descriptor.implementation {
            let fetched: Vec<Class> = methods
                .iter()
                .filter_map(|method| self.program_class(&method.return_type()))
                .collect();
            methods.extend(fetched.iter().flat_map(virtual_methods));
        }
        methods
    }

    /// Makes and calls a service. It races with the first request, so none of its effects is certain.
    fn run_service(&mut self, provider: ObjectId, registration: &Registration) {
        let service = registration
            .descriptor
            .service
            .ty()
            .cloned()
            .unwrap_or_else(unknown_type);
        let descriptor = Value::Descriptor(registration.descriptor.clone());
        self.as_outsider(|machine| {
            let object = machine.service_at(provider, registration.position, &descriptor, &service);
            machine.for_alternatives(&object, |machine, object| {
                if service.name() != HOSTED_SERVICE {
                    machine.escape(object, &Holder::Program);
                }
                for method in LIFECYCLE {
                    machine.call_site.is_awaited = true;
                    machine.perhaps(|machine| {
                        machine.call_by_name(object, method, &[Value::Unknown]);
                    });
                }
            });
        });
    }

    /// Starts every server that has been set up, for when it is not known which one starts.
    pub fn start_pending_servers(&mut self) {
        let mut providers = self.containers_with_server(&Role::Provider);
        if providers.is_empty() {
            for services in self.containers_with_server(&Role::Services) {
                providers.push(self.build_provider(services));
            }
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

    /// The providers or the service collections to which `AddMcpServer` may have been applied.
    fn containers_with_server(&self, role: &Role) -> Vec<ObjectId> {
        let has_server = |object: &Object| {
            object.role == *role && object.entries.iter().any(Entry::is_server_setup)
        };
        let containers = self
            .state
            .heap
            .iter()
            .filter(|(_, object)| has_server(object));
        containers.map(|(id, _)| id).collect()
    }
}
