//! Making and starting a server.
//!
//! A server that has started is *live*: it is read again whenever start-up code changes one of the SDK's objects,
//! since a client may ask before the change or after it.

use super::names::server_options_type;
use super::options::IS_IN_USE;
use crate::discovery::flow::domain::{
    Descriptor, Entry, Facet, Implementation, ObjectId, Role, Value,
};
use crate::discovery::flow::framework::{Call, DONE, completed_task};
use crate::discovery::flow::hosting::{FACTORY_PROVIDER, ORIGIN};
use crate::discovery::flow::interpreter::Machine;
use crate::discovery::flow::startup::StartedHost;
use crate::discovery::model::Transport;

/// The list of the servers that have started.
const LIVE: &str = "live servers";
/// The class and the fields of what `McpServer.Create` gives.
const SERVER: &str = "McpServer";
const OPTIONS: &str = "options";
const LOGGER_FACTORY: &str = "logger factory";
/// The field of a transport or a server that says whether it uses stdio.
const IS_STDIO: &str = "transport";
/// The steps for reading live servers again, after which everything is in doubt.
const MAX_WATCHING_STEPS: usize = 100_000;

impl Machine<'_> {
    /// Models `McpServer`, and the stdio transport that a program may make for one.
    pub(super) fn server_call(&mut self, call: &Call<'_>) -> Option<Value> {
        match (call.class, call.name, &call.values[..]) {
            ("StdioServerTransport", ".ctor", _) => {
                self.note_stdio();
                Some(self.new_helper("transport", [(IS_STDIO, true.into())]))
            }
            ("McpServer" | "McpServerFactory", "Create", [transport, options, ..]) => {
                self.set_property(options, IS_IN_USE, true.into());
                let is_stdio = self
                    .state
                    .stored_field(transport, IS_STDIO)
                    .unwrap_or_default();
                let fields = [
                    (OPTIONS, options.clone()),
                    (IS_STDIO, is_stdio),
                    (ORIGIN, self.origin()),
                    (LOGGER_FACTORY, self.followed_logger_factory(call)),
                ];
                Some(self.new_helper(SERVER, fields))
            }
            (
                "McpServer" | "IMcpServer" | "McpSession" | "McpServerExtensions",
                name,
                [server, ..],
            ) if matches!(server, Value::Facet(Facet::Server, _))
                || self.state.has_class(server, SERVER) =>
            {
                self.call_on_server(name, server)
            }
            _ => None,
        }
    }

    /// The logger factory that `McpServer.Create` is given, in a run that models logging.
    fn followed_logger_factory(&self, call: &Call<'_>) -> Value {
        match call.argument_of("ILoggerFactory") {
            Some(factory) if self.conditions.models_logging => factory.clone(),
            _ => Value::Null,
        }
    }

    /// Models the members of a server that is known.
    fn call_on_server(&mut self, method: &str, server: &Value) -> Option<Value> {
        match method {
            "get_ServerOptions" => Some(self.options_of(server)),
            "get_Services" => None,
            "RunAsync" => {
                let is_blocking = self.call_site.is_awaited;
                self.may_throw(Value::Unknown);
                self.rerun_callbacks();
                self.start_server(server.clone());
                if is_blocking {
                    self.suspend();
                    self.halt();
                }
                DONE
            }
            "DisposeAsync" => Some(completed_task(Value::Null)),
            // Talking to the client changes no list.
            _ if ["Send", "Notify", "get_"]
                .iter()
                .any(|start| method.starts_with(start)) =>
            {
                DONE
            }
            _ => None,
        }
    }

    /// The `ServerOptions` of a host's server, or of one that `McpServer.Create` has made.
    fn options_of(&mut self, server: &Value) -> Value {
        let Value::Facet(_, provider) = server else {
            return self.property(server, OPTIONS);
        };
        let options = self.shared_options(*provider, &server_options_type());
        self.set_property(&options, IS_IN_USE, true.into());
        options
    }

    /// The servers that `McpServer.Create` has made.
    pub fn created_servers(&self) -> Vec<Value> {
        let servers = self
            .state
            .heap
            .iter()
            .filter(|(_, object)| object.role == Role::Helper && object.class_name() == SERVER);
        servers.map(|(id, _)| Value::Object(id)).collect()
    }

    /// Makes the options of a host's server, as the host does before it starts any service.
    pub fn prepare_server(&mut self, provider: ObjectId) {
        self.shared_options(provider, &server_options_type());
    }

    /// Reads a server, and makes it live.
    pub fn start_server(&mut self, server: Value) {
        self.read_server(&server);
        self.record_start(&server);
        let live = self.global(Role::List, LIVE);
        let is_live = self
            .stored_entries(live)
            .iter()
            .any(|entry| entry.value == server);
        if !is_live {
            self.push_entry(live, Entry::once(server));
        }
        self.registry.has_started = true;
    }

    /// Keeps for `check` what a server starts with: its host, and over stdio its logging.
    fn record_start(&mut self, server: &Value) {
        if !self.state.is_reachable {
            return;
        }
        let Value::Facet(_, provider) = *server else {
            let factory = self.property(server, LOGGER_FACTORY);
            let number = self.state.stored_field(&factory, FACTORY_PROVIDER);
            if self.property(server, IS_STDIO).truth() == Some(true)
                && let Some(Value::Long(number)) = number
                && let Ok(number) = number.try_into()
            {
                self.read_console_log(ObjectId(number));
            }
            return;
        };
        self.startup.hosts.push(StartedHost {
            origin: self.blank_server(&Value::Object(provider)).origin,
            heap: self.state.heap.clone(),
            provider,
        });
        let is_stdio =
            |each: &Descriptor| each.implementation == Implementation::Transport(Transport::Stdio);
        if self.conditions.models_logging
            && self
                .descriptors(provider)
                .iter()
                .flat_map(Entry::descriptors)
                .any(is_stdio)
        {
            self.read_console_log(provider);
        }
    }

    /// Reads the servers that have started, since one of the SDK's objects may have changed.
    pub fn watch_live_servers(&mut self) {
        let is_busy = self.registry.is_reading || !self.registry.resolving_options.is_empty();
        if !self.registry.has_started || is_busy || !self.state.is_reachable {
            return;
        }
        let live = self.global(Role::List, LIVE);
        for entry in self.stored_entries(live) {
            if self.registry.watching_steps > MAX_WATCHING_STEPS {
                return self.give_up();
            }
            let first_step = self.steps;
            self.read_server(&entry.value);
            self.registry.watching_steps += self.steps - first_step;
        }
    }

    /// Notes what a client would get now, and leaves the state as it is.
    fn read_server(&mut self, server: &Value) {
        if self.registry.is_reading || !self.state.is_reachable {
            return;
        }
        self.note_server_start();
        let before = self.state.clone();
        let was_serving = std::mem::replace(&mut self.registry.is_serving, true);
        self.registry.is_reading = true;
        self.ignoring_exceptions(|machine| match server {
            Value::Facet(_, provider) => machine.read_hosted_server(*provider),
            _ => machine.read_created_server(server),
        });
        self.registry.is_reading = false;
        self.registry.is_serving = was_serving;
        self.state = before;
    }

    /// Reads a server that `McpServer.Create` has made.
    fn read_created_server(&mut self, server: &Value) {
        let is_stdio = self.property(server, IS_STDIO).truth() == Some(true);
        let transport = if is_stdio {
            Transport::Stdio
        } else {
            Transport::Stream
        };
        let mut blank = self.blank_server(server);
        blank.transports.insert(transport);
        self.read_options(&self.property(server, OPTIONS), &blank);
    }

    /// Puts on every server the items that were added to a collection that is not known.
    pub fn add_strays(&mut self) {
        let strays = std::mem::take(&mut self.registry.strays);
        for server in &mut self.startup.servers {
            server.items.extend(strays.iter().cloned());
        }
    }
}
