//! The models of the MCP SDK. An *item* is a tool, a prompt or a resource.

mod builder;
mod collections;
mod hooks;
mod items;
mod names;
mod options;
mod protocol;
mod reading;
mod relevance;
mod server;

pub use names::{is_followed_options, is_marked, item_type, names_sdk};
pub use relevance::{rewrites_messages, shapes_server};

use super::domain::{Foreign, Value};
use super::framework::Call;
use super::interpreter::Machine;
use crate::discovery::reflection::is_sdk;

impl Machine<'_> {
    /// Asks each model of this folder in turn. After a call that may change something, live servers are read again.
    pub fn sdk_call(&mut self, call: &Call<'_>) -> Option<Value> {
        if call.class == "AIJsonSchemaCreateOptions" && call.is_constructor() {
            return Some(Value::Foreign(Foreign::Inert));
        }
        if !is_sdk(call.callee.owner.home()) {
            return None;
        }
        let result = self
            .server_builder_call(call)
            .or_else(|| self.item_call(call))
            .or_else(|| self.protocol_call(call))
            .or_else(|| self.item_collection_call(call))
            .or_else(|| self.server_options_call(call))
            .or_else(|| self.server_call(call));
        if result.is_some() && !call.name.starts_with("get_") {
            self.watch_live_servers();
        }
        result
    }
}
