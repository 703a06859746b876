//! The callbacks that start-up code leaves with a server or with its host.

use super::container::Container;
use super::operands::Body;
use crate::discovery::flow::domain::Implementation;
use crate::discovery::flow::framework::class_name;
use crate::discovery::flow::interpreter::methods_of;
use crate::discovery::model::Transport;
use crate::discovery::reflection::Method;
use crate::metadata::ecma::il::op;

/// The handlers and filters that a server has when it serves over stdio.
pub(super) fn hooks(container: &Container<'_>) -> Vec<Method> {
    let is_always_stdio = container.surely_uses(Transport::Stdio);
    let entries = container
        .entries()
        .iter()
        .filter(|entry| is_always_stdio || entry.is_certain());
    let mut methods = Vec::new();
    for descriptor in entries.flat_map(|entry| entry.descriptors()) {
        if let Implementation::Hook { callback, .. } = &descriptor.implementation {
            methods.extend(methods_of(callback));
        }
    }
    methods
}

/// The methods that a body registers as in `lifetime.ApplicationStarted.Register(() => ...)`.
pub(super) fn lifetime_callbacks(body: &Body) -> Vec<Method> {
    let mut methods = Vec::new();
    let (mut has_token, mut callback) = (false, None);
    for step in &body.steps {
        let Some(callee) = &step.callee else {
            continue;
        };
        match (step.opcode, class_name(&callee.owner), callee.name.as_str()) {
            (_, "IHostApplicationLifetime", name) => {
                (has_token, callback) = (name.starts_with("get_"), None)
            }
            (op::LDFTN, ..) => callback = callee.resolve(),
            (op::NEWOBJ, "Action", _) => {}
            (_, "CancellationToken", "Register") if has_token => methods.extend(callback.take()),
            _ => has_token = false,
        }
    }
    methods
}
