//! Starting a server, and reading off what it lists.
//!
//! A server that has started is *live*: it is read again whenever start-up code changes one of the SDK's objects,
//! since a client may ask before the change or after it.

use std::collections::BTreeSet;

use super::collections::collection_property;
use super::options::{IS_IN_USE, SessionMode, http_options_type, server_options_type};
use crate::discovery::flow::domain::{Entry, Facet, Implementation, ObjectId, Role, Value};
use crate::discovery::flow::framework::{Call, DONE, completed_task};
use crate::discovery::flow::hosting::ORIGIN;
use crate::discovery::flow::interpreter::{Holder, Machine, methods_of};
use crate::discovery::flow::{Cause, Gap, Listed, Note, Scope, Served, Setting, Transport};
use crate::discovery::model::Kind;

/// The list of the servers that have started.
const LIVE: &str = "live servers";
/// The class and the fields of what `McpServer.Create` gives.
const SERVER: &str = "McpServer";
const OPTIONS: &str = "options";
const TRANSPORT: &str = "transport";
/// How many different states of servers are told apart.
const MAX_SERVERS: usize = 64;
/// The steps for reading live servers again, after which everything is in doubt.
const MAX_WATCHING_STEPS: usize = 100_000;

impl Machine<'_> {
    pub(super) fn server_call(&mut self, call: &Call<'_>) -> Option<Value> {
        match (call.class, call.name, &call.values[..]) {
            ("StdioServerTransport", ".ctor", _) => {
                self.state.marks.choose_stdio();
                self.note(Note::Stdio);
                Some(self.new_helper("transport", [(TRANSPORT, true.into())]))
            }
            ("McpServer" | "McpServerFactory", "Create", [transport, options, ..]) => {
                self.set_property(options, IS_IN_USE, true.into());
                let is_stdio = self
                    .state
                    .object(transport)
                    .map_or(Value::Unknown, |object| {
                        object.fields.get(TRANSPORT).clone()
                    });
                Some(self.new_helper(
                    SERVER,
                    [
                        (OPTIONS, options.clone()),
                        (TRANSPORT, is_stdio),
                        (ORIGIN, self.origin()),
                    ],
                ))
            }
            (
                "McpServer" | "IMcpServer" | "McpSession" | "McpServerExtensions",
                name,
                [server, ..],
            ) => {
                let is_known = matches!(server, Value::Facet(Facet::Server, _))
                    || self
                        .state
                        .object(server)
                        .is_some_and(|object| object.class_name() == SERVER);
                match name {
                    _ if !is_known => None,
                    "get_ServerOptions" => Some(self.options_of(server)),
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
                    _ if name.starts_with("Send")
                        || name.starts_with("Notify")
                        || (name.starts_with("get_") && name != "get_Services") =>
                    {
                        DONE
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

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

    pub fn start_server(&mut self, server: Value) {
        self.read_server(&server);
        let live = self.global(Role::List, LIVE);
        if !self
            .stored_entries(live)
            .iter()
            .any(|entry| entry.value == server)
        {
            self.edit_entries(live, |servers| servers.push(Entry::once(server)));
        }
        self.registry.has_started = true;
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
            _ => {
                let is_stdio = machine.property(server, TRANSPORT).truth() == Some(true);
                let transports = BTreeSet::from([if is_stdio {
                    Transport::Stdio
                } else {
                    Transport::Stream
                }]);
                let blank = Served {
                    transports,
                    ..machine.blank_server(server)
                };
                machine.read_options(&machine.property(server, OPTIONS), &blank);
            }
        });
        self.registry.is_reading = false;
        self.registry.is_serving = was_serving;
        self.state = before;
    }

    /// A server that lists nothing. `holder` has its origin.
    pub fn blank_server(&self, holder: &Value) -> Served {
        let origins = self
            .state
            .object(holder)
            .map_or(Value::Null, |object| object.fields.get(ORIGIN).clone());
        Served {
            origin: origins
                .alternatives()
                .iter()
                .filter_map(Value::integer)
                .fold(0, |all, each| all ^ each.cast_unsigned()),
            site: self.site(),
            items: Vec::new(),
            gaps: Vec::new(),
            instructions: Setting::default(),
            protocol: Setting::default(),
            identity: None,
            transports: BTreeSet::new(),
            is_stateless: None,
            needs_sessions: false,
            services: None,
            filters_by_authorization: false,
            has_apps: Some(false),
        }
    }

    fn read_hosted_server(&mut self, provider: ObjectId) {
        let mut blank = self.blank_server(&Value::Object(provider));
        blank
            .gaps
            .extend(self.escape_of(provider, Scope::Everything));
        blank.services = Some(self.services_in(provider));
        for entry in self.descriptors(provider) {
            for descriptor in entry.descriptors() {
                match descriptor.implementation {
                    Implementation::Transport(transport) => {
                        drop(blank.transports.insert(transport))
                    }
                    Implementation::AuthorizationFilters => blank.filters_by_authorization = true,
                    Implementation::Apps if blank.has_apps != Some(true) => {
                        blank.has_apps = entry.is_certain().then_some(true)
                    }
                    _ => {}
                }
            }
        }
        let options = server_options_type();
        let mut uses_shared_options = blank.transports != BTreeSet::from([Transport::Http]);
        if blank.transports.contains(&Transport::Http) {
            let before = self.state.clone();
            let http = self.shared_options(provider, &http_options_type());
            let mode = self.session_mode(&http);
            blank.is_stateless = mode.map(|mode| mode == SessionMode::Stateless);
            blank.needs_sessions = mode == Some(SessionMode::Stateful);
            blank.gaps.extend(
                http.id()
                    .and_then(|id| self.escape_of(id, Scope::Everything)),
            );
            let per_session = self.property(&http, "ConfigureSessionOptions");
            let session_handler = self.property(&http, "RunSessionHandler");
            uses_shared_options |=
                mode != Some(SessionMode::Stateless) && per_session.truth() != Some(true);
            // Each request or session gets options of its own, and may find what an earlier one has left.
            if mode != Some(SessionMode::Stateful)
                || per_session != Value::Null
                || session_handler != Value::Null
            {
                for _ in 0..2 {
                    let fresh = self.create_options(provider, &options);
                    self.configure_session(
                        &per_session,
                        &[Value::Unknown, fresh.clone(), Value::Unknown],
                    );
                    self.read_options(&fresh, &blank);
                    if session_handler != Value::Null {
                        self.run_session_handler(&session_handler, &fresh, &blank);
                    }
                }
            }
            self.state = before;
        }
        if uses_shared_options {
            let shared = self.shared_options(provider, &options);
            self.read_options(&shared, &blank);
        }
    }

    fn configure_session(&mut self, callback: &Value, arguments: &[Value]) {
        self.for_each(callback, |machine, callback| {
            machine.call_site.is_awaited = true;
            if *callback == Value::Null {
                Value::Unknown
            } else {
                machine.invoke(callback, arguments)
            }
        });
    }

    /// A handler that runs each session holds its server, and may change it while it runs.
    fn run_session_handler(&mut self, handler: &Value, options: &Value, blank: &Served) {
        if self.footprints.of(&methods_of(handler)).shapes_server || handler.may_be_unknown() {
            self.escape(options, &Holder::Named("RunSessionHandler".into()));
            self.read_options(options, blank);
        }
    }

    fn read_options(&mut self, options: &Value, blank: &Served) {
        for options in options.alternatives() {
            if !self.state.is_reachable {
                return;
            }
            let mut server = blank.clone();
            server.gaps.extend(self.gaps_of_hooks(options, 0));
            let field = |machine: &Self, holder: &Value, name: &str| {
                machine
                    .state
                    .object(holder)
                    .map_or(Value::Unknown, |object| object.fields.get(name).clone())
            };
            server.instructions =
                self.setting_of(&field(self, options, "ServerInstructions"), false);
            server.protocol = self.setting_of(&field(self, options, "ProtocolVersion"), false);
            let info = self.property(options, "ServerInfo");
            if info != Value::Null {
                let part = |name: &str| self.setting_of(&self.property(&info, name), false);
                server.identity = Some((part("Name"), part("Version")));
            }
            for kind in Kind::ALL {
                self.read_items(
                    &field(self, options, &collection_property(kind)),
                    kind,
                    &mut server,
                );
            }
            self.add_server(server);
        }
    }

    fn read_items(&mut self, collections: &Value, kind: Kind, server: &mut Served) {
        let first = server.items.len();
        let known: Vec<&Value> = collections
            .alternatives()
            .iter()
            .filter(|each| **each != Value::Null)
            .collect();
        for collection in &known {
            let object = self
                .state
                .object(collection)
                .filter(|object| object.role == Role::Items(kind))
                .cloned();
            let Some((id, object)) = collection.id().zip(object) else {
                server.gaps.push(Gap {
                    scope: Scope::Membership(kind),
                    cause: Cause::UnknownItems,
                    site: self.site(),
                });
                continue;
            };
            server.gaps.extend(self.escape_of(id, Scope::Items(kind)));
            self.steps += object.entries.len();
            for entry in &object.entries {
                let listed: Vec<_> = self
                    .listed_as(kind, &entry.value)
                    .into_iter()
                    .map(|each| each.map(|(id, is_wrapped)| self.read_item(id, is_wrapped, false)))
                    .collect();
                let is_one = listed.iter().all(|each| *each == listed[0])
                    && !entry.value.alternatives().contains(&Value::Null);
                for each in listed.into_iter().take(if is_one { 1 } else { usize::MAX }) {
                    match each {
                        Ok(item) => server.items.extend(item.map(|item| Listed {
                            is_certain: is_one && entry.is_certain(),
                            ..item
                        })),
                        Err(gap) if server.gaps.contains(&gap) => {}
                        Err(gap) => server.gaps.push(gap),
                    }
                }
            }
        }
        // Of several collections, only what all of them hold is certain.
        if collections.alternatives().len() > 1 {
            let items = &mut server.items[first..];
            let certain: Vec<_> = items
                .iter()
                .filter(|item| item.is_certain)
                .map(|item| item.definition.clone())
                .collect();
            for item in items {
                item.is_certain &= certain
                    .iter()
                    .filter(|each| **each == item.definition)
                    .count()
                    >= collections.alternatives().len();
            }
        }
    }

    fn add_server(&mut self, server: Served) {
        let servers = &mut self.startup().servers;
        if servers.iter().any(|known| {
            Served {
                site: server.site.clone(),
                ..known.clone()
            } == server
        }) {
            return;
        }
        if servers.len() < MAX_SERVERS {
            servers.push(server)
        } else {
            self.give_up()
        }
    }

    /// Puts on every server the items that were added to a collection that is not known.
    pub fn add_strays(&mut self) {
        let strays = std::mem::take(&mut self.registry.strays);
        for server in &mut self.startup().servers {
            server.items.extend(strays.iter().cloned());
        }
    }
}
