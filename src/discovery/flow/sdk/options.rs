//! `McpServerOptions` with its handlers and filters, and `HttpServerTransportOptions`.

use std::rc::Rc;

use super::kind_in;
use crate::discovery::flow::domain::{Entry, Role, Value};
use crate::discovery::flow::framework::{Call, DONE};
use crate::discovery::flow::interpreter::{Holder, Machine, methods_of};
use crate::discovery::flow::{Cause, Gap, Note, Scope};
use crate::discovery::reflection::Ty;

/// The field of a server's options that says that the server has been made, and has taken their collections.
pub(super) const IS_IN_USE: &str = "is in use";
/// The field of the transport's options with the value of `HttpServerSessionMode`, plus one. Null is the default.
const SESSION_MODE: &str = "session mode";

/// The requests whose handlers and filters the SDK has a property for.
const REQUESTS: [&str; 15] = [
    "ListTools",
    "ListPrompts",
    "ListResources",
    "ListResourceTemplates",
    "CallTool",
    "CallToolWithAlternate",
    "GetPrompt",
    "ReadResource",
    "Complete",
    "SubscribeToResources",
    "UnsubscribeFromResources",
    "SubscriptionsListen",
    "SetLoggingLevel",
    "Incoming",
    "Outgoing",
];

/// The properties of a server's options that change nothing in its contract.
const WITHOUT_EFFECT: [&str; 7] = [
    "InitializationTimeout",
    "ScopeRequests",
    "KnownClientInfo",
    "KnownClientCapabilities",
    "MaxSamplingOutputTokens",
    "TaskStore",
    "SendTaskStatusNotifications",
];

fn sdk_type(name: &str) -> Ty {
    Ty::new(
        format!("ModelContextProtocol.{name}").into(),
        "ModelContextProtocol.Core".into(),
        Vec::new(),
        false,
    )
}

pub(super) fn server_options_type() -> Ty {
    sdk_type("Server.McpServerOptions")
}

pub(super) fn http_options_type() -> Ty {
    sdk_type("AspNetCore.HttpServerTransportOptions")
}

/// Whether this is the name of a property for a handler, or for a list of filters, whose effect is known.
pub(super) fn is_known_hook(property: &str) -> bool {
    let request = property
        .strip_suffix("Handler")
        .or(property.strip_suffix("Filters"));
    property == "NotificationHandlers" || request.is_some_and(|request| REQUESTS.contains(&request))
}

/// How an HTTP server keeps sessions, in the order of `HttpServerSessionMode`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum SessionMode {
    Stateless,
    Stateful,
    /// It keeps them only for the clients that send `initialize`.
    Both,
}

impl Machine<'_> {
    pub(super) fn server_options_call(&mut self, call: &Call<'_>) -> Option<Value> {
        let is_part = matches!(
            call.class,
            "McpServerHandlers" | "McpServerFilters" | "McpRequestFilters" | "McpMessageFilters"
        );
        let is_options = matches!(
            call.class,
            "McpServerOptions" | "HttpServerTransportOptions"
        );
        if call.is_constructor() {
            let is_capability = call.class.contains("Capabilit");
            return (is_part || is_options || is_capability).then(|| {
                self.new_object(
                    if is_capability {
                        Role::Data
                    } else {
                        Role::Settings
                    },
                    &call.callee.owner,
                )
            });
        }
        let this = call.values.first().filter(|_| is_part || is_options)?;
        let (accessor, property) = call.name.split_at_checked(4)?;
        let value = call.values.get(1);
        if *this == Value::Unknown {
            return self.change_unknown_options(call, property, value);
        }
        self.state
            .object(this)
            .filter(|object| object.role == Role::Settings)?;
        match (accessor, property, value) {
            ("get_", "Handlers" | "Filters" | "Request" | "Message", _) => {
                Some(self.lazy_property(this, property, Role::Settings, &call.callee.returns))
            }
            ("get_", _, _) if property.ends_with("Filters") => {
                Some(self.lazy_property(this, property, Role::List, &call.callee.returns))
            }
            ("set_", "Stateless", Some(flag)) => {
                self.set_stateless(this, flag);
                DONE
            }
            ("set_", "SessionMode", Some(mode)) => {
                self.set_property(
                    this,
                    SESSION_MODE,
                    mode.integer()
                        .map_or(Value::Unknown, |mode| Value::Int(mode as i32 + 1)),
                );
                DONE
            }
            ("get_", "Stateless", _) => Some(
                self.session_mode(this)
                    .map(|mode| mode == SessionMode::Stateless)
                    .into(),
            ),
            ("get_", _, _)
                if WITHOUT_EFFECT.contains(&property)
                    || call.class == "HttpServerTransportOptions"
                        && property != "ConfigureSessionOptions" =>
            {
                DONE
            }
            ("get_", _, _) => Some(self.property(this, property)),
            ("set_", _, Some(value)) => {
                if property == "ServerInstructions" {
                    self.note(Note::Instructions);
                }
                // A server goes on with the collection that it has taken, whatever the options hold later.
                if let Some(kind) = kind_in(property).filter(|_| {
                    property.ends_with("Collection")
                        && self.property(this, IS_IN_USE) != Value::Null
                }) {
                    self.add_gap(Scope::Items(kind), Cause::UnknownTarget);
                }
                self.set_property(this, property, value.clone());
                self.note_hook_site(value);
                DONE
            }
            _ => None,
        }
    }

    pub fn set_stateless(&mut self, options: &Value, flag: &Value) {
        let mode = |flag: &Value| {
            flag.truth().map_or(Value::Unknown, |is_stateless| {
                Value::Int(if is_stateless { 1 } else { 2 })
            })
        };
        self.set_property(
            options,
            SESSION_MODE,
            Value::any_of(flag.alternatives().iter().map(mode)).unwrap_or_default(),
        );
    }

    pub(super) fn session_mode(&self, options: &Value) -> Option<SessionMode> {
        self.property(options, SESSION_MODE)
            .decide(|mode| match mode.integer()? {
                0 if self.conditions.is_stateless_by_default => Some(SessionMode::Stateless),
                0 | 2 => Some(SessionMode::Stateful),
                1 => Some(SessionMode::Stateless),
                3 => Some(SessionMode::Both),
                _ => None,
            })
    }

    /// Options that are not known may be those of any server.
    fn change_unknown_options(
        &mut self,
        call: &Call<'_>,
        property: &str,
        value: Option<&Value>,
    ) -> Option<Value> {
        let scope = match (property, value, kind_in(property)) {
            ("ServerInstructions", Some(_), _) => Some(Scope::Instructions),
            ("ProtocolVersion", Some(_), _) => Some(Scope::Protocol),
            ("ServerInfo" | "Stateless" | "SessionMode", ..) => Some(Scope::Identity),
            (_, Some(items), Some(kind)) if property.ends_with("Collection") => {
                for entry in self.entries(items) {
                    self.add_stray_items(kind, &entry.value);
                }
                // What is added to the collection from now on is not seen.
                Some(Scope::Membership(kind))
            }
            (_, Some(_), Some(kind))
                if property.starts_with("List") && property.ends_with("Handler") =>
            {
                self.add_gap(Scope::Membership(kind), Cause::Handler);
                None
            }
            (_, _, Some(kind)) if property.starts_with("List") && property.ends_with("Filters") => {
                Some(Scope::Items(kind))
            }
            ("IncomingFilters" | "OutgoingFilters" | "RequestHandlers", ..) => {
                Some(Scope::Everything)
            }
            ("ConfigureSessionOptions" | "RunSessionHandler", Some(callback), _) => {
                self.run_callback(callback);
                None
            }
            (_, None, _) | ("Capabilities", ..) => None,
            _ if WITHOUT_EFFECT.contains(&property)
                || is_known_hook(property)
                || call.class == "HttpServerTransportOptions" =>
            {
                None
            }
            _ => Some(Scope::Everything),
        };
        if let Some(scope) = scope {
            self.add_gap(scope, Cause::UnknownTarget);
        }
        value
            .filter(|_| scope.is_some())
            .into_iter()
            .for_each(|value| self.escape(value, &Holder::Blind));
        DONE
    }

    /// Remembers where a handler or a filter was given, so that a doubt can name that method.
    pub fn note_hook_site(&mut self, callback: &Value) {
        for method in methods_of(callback) {
            let site = self.site();
            self.registry.hook_sites.entry(method).or_insert(site);
        }
    }

    /// The step that a `With…Handler` or an `Add…Filter` has registered.
    pub fn add_hook(&mut self, options: &Value, property: &Rc<str>, callback: &Value) {
        let part = |machine: &mut Self, holder: &Value, name: &str| {
            machine.lazy_property(holder, name, Role::Settings, &sdk_type(name))
        };
        if property.ends_with("Handler") {
            let handlers = part(self, options, "Handlers");
            return self.set_property(&handlers, property, callback.clone());
        }
        let filters = part(self, options, "Filters");
        let list = self.lazy_property(&filters, property, Role::List, &sdk_type("filters"));
        self.for_each(&list, |machine, list| {
            list.id().into_iter().for_each(|id| {
                machine.edit_entries(id, |entries| entries.push(Entry::once(callback.clone())))
            });
            Value::Unknown
        });
    }

    /// What the handlers, the filters and the unknown properties of a server's options put in doubt.
    pub(super) fn gaps_of_hooks(&mut self, holder: &Value, depth: usize) -> Vec<Gap> {
        let mut gaps = Vec::new();
        for each in holder
            .alternatives()
            .iter()
            .filter(|each| **each != Value::Null)
        {
            let Some((id, object)) = each
                .id()
                .zip(self.state.object(each).cloned())
                .filter(|_| depth < 4)
            else {
                gaps.push(Gap {
                    scope: Scope::Everything,
                    cause: Cause::UnknownTarget,
                    site: self.site(),
                });
                continue;
            };
            gaps.extend(self.escape_of(id, Scope::Everything));
            for (name, value) in object
                .fields
                .iter()
                .filter(|(_, value)| **value != Value::Null)
            {
                match &**name {
                    "Handlers" | "Filters" | "Request" | "Message" => {
                        gaps.extend(self.gaps_of_hooks(value, depth + 1))
                    }
                    "ServerInstructions" | "ProtocolVersion" | "ServerInfo" | "Capabilities"
                    | IS_IN_USE => {}
                    name if WITHOUT_EFFECT.contains(&name) || name.ends_with("Collection") => {}
                    name => gaps.extend(self.gap_of_hook(name, value)),
                }
            }
        }
        gaps
    }

    fn gap_of_hook(&mut self, property: &str, value: &Value) -> Option<Gap> {
        let is_list = property.ends_with("Filters");
        let callbacks = if is_list {
            Value::any_of(self.entries(value).into_iter().map(|entry| entry.value))?
        } else {
            value.clone()
        };
        let methods = methods_of(&callbacks);
        let (scope, cause) = match kind_in(property).filter(|_| property.starts_with("List")) {
            _ if !is_known_hook(property) => (
                Scope::Everything,
                Cause::Escape(format!("the option {property}").into()),
            ),
            Some(kind) if is_list => (Scope::Items(kind), Cause::Filter),
            Some(kind) => (Scope::Membership(kind), Cause::Handler),
            None if matches!(property, "IncomingFilters" | "OutgoingFilters") => {
                // A filter that only looks at the messages can stop a reply, but not change it.
                let is_known = callbacks
                    .alternatives()
                    .iter()
                    .all(|each| matches!(each, Value::Delegate(_)));
                let footprint = self.footprints.of(&methods);
                let may_rewrite = !is_known
                    || footprint.rewrites_messages
                    || footprint.uses_reflection
                    || footprint.shapes_server;
                may_rewrite.then_some((Scope::Everything, Cause::MessageFilter))?
            }
            None => return None,
        };
        let site = methods
            .iter()
            .find_map(|method| self.registry.hook_sites.get(method).cloned())
            .unwrap_or_else(|| self.site());
        Some(Gap { scope, cause, site })
    }
}
