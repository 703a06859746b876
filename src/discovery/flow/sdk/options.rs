//! The properties of `McpServerOptions`, of the objects in it, and of `HttpServerTransportOptions`.

use super::names::{is_known_hook, kind_in};
use crate::discovery::flow::domain::{Role, Value};
use crate::discovery::flow::framework::{Call, DONE};
use crate::discovery::flow::interpreter::{Holder, Machine};
use crate::discovery::flow::notes::Note;
use crate::discovery::flow::outcome::{Cause, Scope};

/// The field of a server's options that says that the server has been made, and has taken their collections.
pub(super) const IS_IN_USE: &str = "is in use";
/// The field of the transport's options that says how sessions are kept. It is null until the program sets it.
const SESSION_MODE: &str = "session mode";
/// The values of that field. Each is that of `HttpServerSessionMode` plus one, so that zero is left for the default.
const DEFAULT_MODE: i32 = 0;
const STATELESS: i32 = 1;
const STATEFUL: i32 = 2;
const STATEFUL_FOR_SOME: i32 = 3;

/// The properties of a server's options that change nothing in its contract.
pub(super) const OPTIONS_WITHOUT_EFFECT: [&str; 7] = [
    "InitializationTimeout",
    "ScopeRequests",
    "KnownClientInfo",
    "KnownClientCapabilities",
    "MaxSamplingOutputTokens",
    "TaskStore",
    "SendTaskStatusNotifications",
];

/// How an HTTP server keeps sessions.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum SessionMode {
    Stateless,
    Stateful,
    /// The server keeps sessions only for the clients that send `initialize`.
    Both,
}

impl Machine<'_> {
    /// Models the constructors, the getters and the setters of the SDK's options.
    pub(super) fn server_options_call(&mut self, call: &Call<'_>) -> Option<Value> {
        let is_settings = matches!(
            call.class,
            "McpServerOptions"
                | "HttpServerTransportOptions"
                | "McpServerHandlers"
                | "McpServerFilters"
                | "McpRequestFilters"
                | "McpMessageFilters"
        );
        if call.is_constructor() {
            let role = match call.class {
                _ if is_settings => Role::Settings,
                class if class.contains("Capabilit") => Role::Data,
                _ => return None,
            };
            return Some(self.new_object(role, &call.callee.owner));
        }
        if !is_settings {
            return None;
        }
        let this = call.values.first()?;
        let (accessor, property) = call.name.split_at_checked("get_".len())?;
        let value = call.values.get(1);
        if *this == Value::Unknown {
            self.change_unknown_options(call, property, value);
            return DONE;
        }
        if !self.state.has_role(this, Role::Settings) {
            return None;
        }
        match accessor {
            "get_" => Some(self.get_option(call, this, property)),
            "set_" => {
                self.set_option(this, property, value?);
                DONE
            }
            _ => None,
        }
    }

    /// Models the getter of a property.
    fn get_option(&mut self, call: &Call<'_>, options: &Value, property: &str) -> Value {
        let returns = &call.callee.returns;
        let is_other_transport_option =
            call.class == "HttpServerTransportOptions" && property != "ConfigureSessionOptions";
        match property {
            "Handlers" | "Filters" | "Request" | "Message" => {
                self.lazy_property(options, property, Role::Settings, returns)
            }
            _ if property.ends_with("Filters") => {
                self.lazy_property(options, property, Role::List, returns)
            }
            "Stateless" => self
                .session_mode(options)
                .map(|mode| mode == SessionMode::Stateless)
                .into(),
            // The defaults of these are not modelled.
            _ if OPTIONS_WITHOUT_EFFECT.contains(&property) || is_other_transport_option => {
                Value::Unknown
            }
            _ => self.property(options, property),
        }
    }

    /// Models the setter of a property.
    fn set_option(&mut self, options: &Value, property: &str, value: &Value) {
        match property {
            "Stateless" => return self.set_stateless(options, value),
            "SessionMode" => {
                let mode = value
                    .integer()
                    .map_or(Value::Unknown, |mode| Value::Int(mode as i32 + 1));
                return self.set_property(options, SESSION_MODE, mode);
            }
            "ServerInstructions" => self.note(Note::Instructions),
            _ => {}
        }
        // A server goes on with the collection that it has taken, whatever the options hold later.
        if property.ends_with("Collection")
            && let Some(kind) = kind_in(property)
            && self.property(options, IS_IN_USE) != Value::Null
        {
            self.add_gap(Scope::Items(kind), Cause::UnknownTarget);
        }
        self.set_property(options, property, value.clone());
        self.note_hook_site(value);
    }

    /// Sets `Stateless` in the options of the HTTP transport.
    pub fn set_stateless(&mut self, options: &Value, flag: &Value) {
        let mode = flag.map(|each| match each.truth() {
            Some(true) => Value::Int(STATELESS),
            Some(false) => Value::Int(STATEFUL),
            None => Value::Unknown,
        });
        self.set_property(options, SESSION_MODE, mode);
    }

    /// How the HTTP transport with these options keeps sessions, if that is the same on every path.
    pub(super) fn session_mode(&self, options: &Value) -> Option<SessionMode> {
        let field = self.property(options, SESSION_MODE);
        field.decide(|mode| match i32::try_from(mode.integer()?).ok()? {
            DEFAULT_MODE if self.conditions.is_stateless_by_default => Some(SessionMode::Stateless),
            DEFAULT_MODE | STATEFUL => Some(SessionMode::Stateful),
            STATELESS => Some(SessionMode::Stateless),
            STATEFUL_FOR_SOME => Some(SessionMode::Both),
            _ => None,
        })
    }

    /// Gets a property, or sets it to `value`, on options that are not known and so may be any server's.
    fn change_unknown_options(&mut self, call: &Call<'_>, property: &str, value: Option<&Value>) {
        // The scope is what the call puts in doubt on every server.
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
            _ if OPTIONS_WITHOUT_EFFECT.contains(&property)
                || is_known_hook(property)
                || call.class == "HttpServerTransportOptions" =>
            {
                None
            }
            _ => Some(Scope::Everything),
        };
        if let Some(scope) = scope {
            self.add_gap(scope, Cause::UnknownTarget);
            if let Some(value) = value {
                self.escape(value, &Holder::Blind);
            }
        }
    }
}
