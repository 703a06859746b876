//! What is modelled of hosts, the container, options and configuration.

mod binder;
mod builders;
mod configuration;
mod environment;
mod libraries;
mod options;
mod provider;
mod services;
mod start;

pub use options::step_type;

use super::Note;
use super::domain::Value;
use super::framework::{Call, class_name};
use super::interpreter::Machine;
use crate::discovery::reflection::{Callee, Ty, is_platform};

/// The fields of a service collection, which its provider has too.
const CONFIGURATION: &str = "configuration";
const ENVIRONMENT_NAME: &str = "environment name";
const IS_HOSTED: &str = "is hosted";
const HAS_OTHER_CONTAINER: &str = "has other container";
const HAS_LIBRARY_SERVICES: &str = "has library services";
/// A hash of the calls that led to it.
pub(super) const ORIGIN: &str = "origin";

/// Whether a type carries the set-up of a host or a server.
pub fn carries_setup(ty: &Ty) -> bool {
    let is_named = |ty: &Ty| {
        let name = ty.simple_name();
        is_platform(ty.home())
            && (name.contains("McpServer")
                || name.ends_with("ApplicationBuilder")
                || matches!(
                    name,
                    "IServiceCollection"
                        | "IHostBuilder"
                        | "IWebHostBuilder"
                        | "JsonSerializerOptions"
                ))
    };
    is_named(ty) || ty.arguments().iter().any(is_named)
}

/// Whether a method of the framework's changes serializer options.
pub fn shapes_serializer(callee: &Callee) -> bool {
    class_name(&callee.owner) == "JsonSerializerOptions"
        && (callee.name.starts_with("set_")
            || matches!(
                callee.name.as_str(),
                "get_Converters" | "get_TypeInfoResolverChain"
            ))
}

/// Whether a method of the framework's changes or starts a host, a container or a configuration.
pub fn shapes_host(callee: &Callee) -> bool {
    let is_setup_type = |ty: &Ty| {
        let name = class_name(ty);
        is_platform(ty.home())
            && (name.ends_with("ApplicationBuilder")
                || matches!(
                    name,
                    "IServiceCollection"
                        | "IHostBuilder"
                        | "IWebHostBuilder"
                        | "IConfigurationBuilder"
                        | "IHost"
                        | "WebApplication"
                )
                || ty
                    .arguments()
                    .iter()
                    .any(|argument| argument.simple_name() == "ServiceDescriptor"))
    };
    let changes_inputs = matches!(callee.name.as_str(), "SetEnvironmentVariable")
        || (callee.name == "set_Item" && class_name(&callee.owner).contains("Configuration"));
    changes_inputs || is_setup_type(&callee.owner) || callee.parameters.iter().any(is_setup_type)
}

impl Machine<'_> {
    pub fn hosting_call(&mut self, call: &Call<'_>) -> Option<Value> {
        if call.owner().starts_with("System.") {
            return self
                .environment_call(call)
                .or_else(|| self.provider_call(call));
        }
        if let ("MapGroup", [_, Value::Text(prefix)]) = (call.name, &call.values[..]) {
            self.note(Note::RouteGroup(prefix.clone()));
        }
        self.builder_call_of_host(call)
            .or_else(|| self.host_call(call))
            .or_else(|| self.descriptor_call(call))
            .or_else(|| self.options_call(call))
            .or_else(|| self.services_call(call))
            .or_else(|| self.provider_call(call))
            .or_else(|| self.configuration_call(call))
            .or_else(|| self.binder_call(call))
            .or_else(|| self.environment_call(call))
    }
}
