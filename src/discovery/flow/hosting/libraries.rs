//! What the framework and the libraries that know nothing of MCP do to a host that they are given.
//!
//! Such a call adds services of its own and leaves the SDK's alone. Only through its other arguments can it reach the
//! program's classes, and so those escape.

use std::rc::Rc;

use super::fields::HAS_LIBRARY_SERVICES;
use super::start::RunMode;
use crate::discovery::flow::domain::{
    Entry, Facet, Implementation, ObjectId, Presence, Role, Value,
};
use crate::discovery::flow::framework::{Call, class_name};
use crate::discovery::flow::graph::Author;
use crate::discovery::flow::interpreter::{Holder, Machine};
use crate::discovery::flow::outcome::LibraryCall;
use crate::discovery::flow::sdk::names_sdk;
use crate::discovery::reflection::{Callee, Ty, is_platform, is_sdk};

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

/// Whether a call names one of the SDK's types: in its signature, or as a `Type` among its arguments.
fn mentions_sdk(call: &Call<'_>) -> bool {
    let callee = call.callee;
    names_sdk(&callee.owner)
        || callee.type_arguments.iter().any(names_sdk)
        || callee.parameters.iter().any(names_sdk)
        || call.values.iter().filter_map(Value::ty).any(names_sdk)
}

/// Whether a parameter passes types or assemblies, in which the callee may look for services to register.
fn passes_types(ty: &Ty) -> bool {
    let is_reflection = |ty: &Ty| matches!(ty.name(), "System.Type" | "System.Reflection.Assembly");
    is_reflection(ty) || ty.arguments().iter().any(is_reflection)
}

fn is_logging_library(assembly: &str) -> bool {
    ["Serilog", "NLog", "OpenTelemetry"]
        .iter()
        .any(|start| assembly.starts_with(start))
}

impl Machine<'_> {
    /// Models a call that extends a host, a builder or a container, if the callee knows nothing of the SDK.
    pub fn call_library(&mut self, call: &Call<'_>) -> Option<Value> {
        let this = call.receiver()?;
        if call.is_in_system()
            || !self.is_blind_to_sdk(call.callee.owner.home())
            || mentions_sdk(call)
        {
            return None;
        }
        let is_modelled = match this {
            Value::OneOf(all) => all
                .iter()
                .all(|each| *each == Value::Null || self.is_host_part(each, call)),
            _ => self.is_host_part(this, call),
        };
        if !is_modelled {
            return None;
        }
        Some(self.map_alternatives(this, |machine, this| machine.extend_host(call, this)))
    }

    /// Whether an assembly is known not to use the SDK. A library that is not at hand may use it.
    fn is_blind_to_sdk(&self, assembly: &str) -> bool {
        let is_at_hand = || self.world.module(assembly).is_some();
        match self.graph.author_of(assembly) {
            Author::Platform => !is_sdk(assembly) && (is_platform(assembly) || is_at_hand()),
            Author::Package => is_at_hand(),
            Author::Program => false,
        }
    }

    /// Whether the receiver of a call is a host, one of its builders, a service collection or a provider.
    fn is_host_part(&self, value: &Value, call: &Call<'_>) -> bool {
        match value {
            Value::Facet(facet, _) => {
                matches!(
                    facet,
                    Facet::HostBuilder | Facet::ServiceBuilder | Facet::Host | Facet::Environment
                )
            }
            Value::Unknown => call.class_of(0) == "IServiceCollection",
            _ => self
                .state
                .object(value)
                .is_some_and(|object| matches!(object.role, Role::Services | Role::Provider)),
        }
    }

    /// Does what such a call may do to the host, and returns what it most likely returns.
    fn extend_host(&mut self, call: &Call<'_>, this: &Value) -> Value {
        let is_frameworks = is_platform(call.callee.owner.home());
        let services = self.services_of(this);
        if let Some(services) = services {
            self.add_library_services(call, services);
            self.record_library_call(call.callee);
        }
        self.note_logging_library(call);
        self.escape_all(&call.arguments[1..], &Holder::Blind);
        if !registers_type_argument(call.name) {
            for ty in &call.callee.type_arguments {
                self.expose_type(ty);
            }
        }
        let is_logging = is_logging_library(call.callee.owner.home());
        match this {
            // A library may add to the configuration, or start the host.
            Value::Facet(Facet::HostBuilder, id) if !is_frameworks && !is_logging => {
                self.add_source(&self.configuration_of(*id), Value::Unknown);
            }
            Value::Facet(Facet::Host, _)
                if !is_frameworks
                    && (call.name.starts_with("Run") || call.name.starts_with("Start")) =>
            {
                self.run_host(this, RunMode::Background);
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

    /// Keeps the call of a library's method such as `AddClient<T>`, although the method is followed. Whatever it is seen
    /// to do, its caller means it to register something for `T`.
    pub fn record_generic_extension(&mut self, callee: &Rc<Callee>) {
        if !callee.type_arguments.is_empty()
            && callee
                .parameters
                .first()
                .is_some_and(|ty| class_name(ty) == "IServiceCollection")
            && !self.graph.holds(callee.owner.home())
        {
            self.record_library_call(callee);
        }
    }

    /// Keeps a call for the rules that ask what a container may hold besides its known services.
    fn record_library_call(&mut self, callee: &Rc<Callee>) {
        self.startup.library_calls.push(LibraryCall {
            callee: callee.clone(),
            site: self.site(),
        });
    }

    /// Adds the services that such a call registers, or may register.
    fn add_library_services(&mut self, call: &Call<'_>, services: ObjectId) {
        let home = call.callee.owner.home();
        let entry = |service: Value, presence: Presence| Entry {
            value: self.descriptor(service, Implementation::External),
            presence,
        };
        let mut added = Vec::new();
        if let Some((_, names)) = BUNDLES.iter().find(|(method, _)| *method == call.name) {
            for name in *names {
                added.push(entry(
                    Value::Type(Ty::known(name, Vec::new())),
                    Presence::Once,
                ));
            }
        }
        let type_arguments = &call.callee.type_arguments;
        // Options are no services, whatever else a method of the framework's does with its type arguments.
        let is_about_options = call.name.contains("Options") || call.name.contains("Configure");
        // A message handler is asked of the container, and must be registered by other means.
        let asks_for_service = call.name == "AddHttpMessageHandler";
        if registers_type_argument(call.name) {
            if let Some(ty) = type_arguments.first() {
                added.push(entry(Value::type_object(ty), Presence::Once));
            }
        } else if !is_about_options && !asks_for_service {
            for ty in type_arguments {
                added.push(entry(Value::type_object(ty), Presence::Perhaps));
            }
        }
        if self.graph.author_of(home) == Author::Package
            || call.callee.parameters.iter().any(passes_types)
        {
            added.push(entry(Value::Unknown, Presence::Many));
        }
        self.edit_entries(services, |entries| entries.extend(added));
        self.add_foreign_services(services);
        if !is_platform(home) {
            self.set_property(&Value::Object(services), HAS_LIBRARY_SERVICES, true.into());
        }
    }
}
