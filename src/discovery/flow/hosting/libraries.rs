//! What the framework and the libraries that know nothing of MCP do to a host that they are given.
//!
//! Such a call adds services of its own and leaves the SDK's alone. Only through its other arguments can it reach the
//! program's classes, and so those escape.

use super::{CONFIGURATION, HAS_LIBRARY_SERVICES};
use crate::discovery::flow::domain::{
    Entry, Facet, Implementation, ObjectId, Presence, Role, Value,
};
use crate::discovery::flow::framework::{Call, class_name};
use crate::discovery::flow::graph::Author;
use crate::discovery::flow::interpreter::{Holder, Machine};
use crate::discovery::flow::sdk::names_sdk;
use crate::discovery::reflection::{Ty, is_platform, is_sdk};

/// The framework's methods that register services which a tool may ask for, with those services.
const BUNDLES: [(&str, &[&str]); 6] = [
    (
        "AddHttpClient",
        &[
            "System.Net.Http.IHttpClientFactory",
            "System.Net.Http.HttpClient",
            "System.Net.Http.IHttpMessageHandlerFactory",
        ],
    ),
    (
        "AddHttpContextAccessor",
        &["Microsoft.AspNetCore.Http.IHttpContextAccessor"],
    ),
    (
        "AddMemoryCache",
        &["Microsoft.Extensions.Caching.Memory.IMemoryCache"],
    ),
    (
        "AddDistributedMemoryCache",
        &["Microsoft.Extensions.Caching.Distributed.IDistributedCache"],
    ),
    (
        "AddAuthorization",
        &["Microsoft.AspNetCore.Authorization.IAuthorizationService"],
    ),
    (
        "AddHybridCache",
        &["Microsoft.Extensions.Caching.Hybrid.HybridCache"],
    ),
];

/// Whether a method registers its first type argument as a service.
fn registers_type_argument(name: &str) -> bool {
    matches!(
        name,
        "AddHttpClient"
            | "AddGrpcClient"
            | "AddTypedClient"
            | "AddDbContext"
            | "AddDbContextPool"
            | "AddDbContextFactory"
    )
}

impl Machine<'_> {
    /// `None` unless the call's first argument is a host, a builder or a container, and the callee is blind to the SDK.
    pub fn call_library(&mut self, call: &Call<'_>) -> Option<Value> {
        let home = call.callee.owner.home();
        let this = call
            .values
            .first()
            .filter(|_| !call.is_constructor() && !call.owner().starts_with("System."))?;
        let is_blind = match self.graph.author_of(home) {
            Author::Platform => {
                !is_sdk(home) && (is_platform(home) || self.world.module(home).is_some())
            }
            Author::Package => self.world.module(home).is_some(),
            Author::Program => false,
        };
        let mentions_sdk = call
            .callee
            .type_arguments
            .iter()
            .chain(&call.callee.parameters)
            .chain([&call.callee.owner])
            .any(names_sdk)
            || call
                .values
                .iter()
                .any(|value| value.ty().is_some_and(names_sdk));
        if !is_blind || mentions_sdk {
            return None;
        }
        if let Value::OneOf(_) = this {
            let is_known = |each: &Value| *each == Value::Null || self.is_host_part(each, call);
            return this
                .alternatives()
                .iter()
                .all(is_known)
                .then(|| self.for_each(this, |machine, this| machine.extend_host(call, this)));
        }
        self.is_host_part(this, call)
            .then(|| self.extend_host(call, this))
    }

    fn is_host_part(&self, value: &Value, call: &Call<'_>) -> bool {
        match value {
            Value::Facet(facet, _) => {
                matches!(
                    facet,
                    Facet::HostBuilder | Facet::ServiceBuilder | Facet::Host | Facet::Environment
                )
            }
            Value::Unknown => class_name(call.type_of(0)) == "IServiceCollection",
            _ => self
                .state
                .object(value)
                .is_some_and(|object| matches!(object.role, Role::Services | Role::Provider)),
        }
    }

    fn extend_host(&mut self, call: &Call<'_>, this: &Value) -> Value {
        let is_frameworks = is_platform(call.callee.owner.home());
        let services = self.services_of(this);
        if let Some(services) = services {
            self.add_library_services(call, services);
        }
        for argument in &call.arguments[1..] {
            self.escape(argument, &Holder::Blind);
        }
        if !registers_type_argument(call.name) {
            for ty in &call.callee.type_arguments {
                self.expose_type(ty);
            }
        }
        let is_logging = ["Serilog", "NLog", "OpenTelemetry"]
            .iter()
            .any(|start| call.callee.owner.home().starts_with(start));
        match this {
            // A library may add to the configuration, or start the host.
            Value::Facet(Facet::HostBuilder, id) if !is_frameworks && !is_logging => {
                self.add_source(
                    &self.property(&Value::Object(*id), CONFIGURATION),
                    Value::Unknown,
                );
            }
            Value::Facet(Facet::Host, _)
                if !is_frameworks
                    && (call.name.starts_with("Run") || call.name.starts_with("Start")) =>
            {
                self.run_host(this, false);
            }
            _ => {}
        }
        if !is_frameworks {
            self.may_throw(Value::Unknown);
        }
        let returns = &call.callee.returns;
        match services {
            _ if returns == call.type_of(0) => this.clone(),
            Some(services) if class_name(returns) == "IServiceCollection" => {
                Value::Object(services)
            }
            Some(services) if class_name(returns).ends_with("Builder") => {
                Value::Facet(Facet::ServiceBuilder, services)
            }
            _ => Value::Unknown,
        }
    }

    fn add_library_services(&mut self, call: &Call<'_>, services: ObjectId) {
        let mut added = Vec::new();
        let mut add = |machine: &Self, service: Value, presence| {
            added.push(Entry {
                value: machine.descriptor(service, Implementation::External),
                presence,
            });
        };
        for name in BUNDLES
            .iter()
            .filter(|(method, _)| *method == call.name)
            .flat_map(|(_, names)| *names)
        {
            add(
                self,
                Value::Type(Ty::known(name, Vec::new())),
                Presence::Once,
            );
        }
        let is_frameworks = is_platform(call.callee.owner.home());
        for (position, ty) in call.callee.type_arguments.iter().enumerate() {
            let service = if ty.is_unbound() {
                Value::Unknown
            } else {
                Value::Type(ty.clone())
            };
            match registers_type_argument(call.name) {
                true if position == 0 => add(self, service, Presence::Once),
                // Options are no services, whatever else a method of the framework's does with its type arguments.
                false if !call.name.contains("Options") && !call.name.contains("Configure") => {
                    add(self, service, Presence::Perhaps)
                }
                _ => {}
            }
        }
        let scans = |ty: &Ty| {
            [ty].into_iter()
                .chain(ty.arguments())
                .any(|each| matches!(each.name(), "System.Type" | "System.Reflection.Assembly"))
        };
        let is_followable = self.graph.author_of(call.callee.owner.home()) == Author::Package;
        if is_followable || call.callee.parameters.iter().any(scans) {
            add(self, Value::Unknown, Presence::Many);
        }
        self.edit_entries(services, |entries| entries.extend(added));
        self.add_foreign_services(services);
        if !is_frameworks {
            self.set_property(&Value::Object(services), HAS_LIBRARY_SERVICES, true.into());
        }
    }
}
