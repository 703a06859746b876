//! The models of hosts, the dependency injection container, options and configuration.

mod binder;
mod builders;
mod configuration;
mod console_log;
mod descriptors;
mod environment;
mod fields;
mod libraries;
mod log_steps;
mod logging;
mod options;
mod options_factory;
mod provider;
mod relevance;
mod resolution;
mod services;
mod sources;
mod start;

pub use fields::{COLLECTION, HAS_LIBRARY_SERVICES, HAS_OTHER_CONTAINER, ORIGIN};
pub use logging::FACTORY_PROVIDER;
pub use options_factory::OptionsPhase;
pub use relevance::{carries_setup, shapes_host, shapes_serializer};
pub use resolution::close_over;
pub use services::HOSTED_SERVICE;

use super::domain::Value;
use super::framework::Call;
use super::interpreter::Machine;
use super::notes::Note;

impl Machine<'_> {
    /// Asks each model of this folder in turn, until one understands the call.
    pub fn hosting_call(&mut self, call: &Call<'_>) -> Option<Value> {
        if call.is_in_system() {
            return self
                .environment_call(call)
                .or_else(|| self.provider_call(call));
        }
        if call.name == "MapGroup"
            && let [_, Value::Text(prefix)] = &call.values[..]
        {
            self.note(Note::RouteGroup(prefix.clone()));
        }
        self.logging_call(call)
            .or_else(|| self.host_builder_call(call))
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
