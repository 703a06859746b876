//! Reads from the abstract state what a server would list if a client asked now.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::collections::collection_property;
use super::names::{http_options_type, server_options_type};
use super::options::SessionMode;
use crate::discovery::declaration::{Definition, Setting};
use crate::discovery::flow::domain::{
    Entry, Implementation, ObjectId, Role, Value, true_or_undecided,
};
use crate::discovery::flow::hosting::ORIGIN;
use crate::discovery::flow::interpreter::{Holder, Machine, methods_of};
use crate::discovery::flow::outcome::{Cause, Gap, Listed, Scope, Served};
use crate::discovery::model::{Kind, Transport};

/// How many different states of servers are told apart.
const MAX_SERVERS: usize = 64;
/// How many sessions of an HTTP server are made. The second shows what the first has left behind.
const SESSIONS: usize = 2;

/// Of the items that several collections have given, leaves certain only those that each of them has for certain.
fn require_in_all(items: &mut [Listed], collection_count: usize) {
    let certain: Vec<Rc<Definition>> = items
        .iter()
        .filter(|item| item.is_certain)
        .map(|item| item.definition.clone())
        .collect();
    for item in items {
        let copies = certain.iter().filter(|each| **each == item.definition);
        item.is_certain &= copies.count() >= collection_count;
    }
}

impl Machine<'_> {
    /// A server that lists nothing. `holder` is the provider or the server object that keeps its origin.
    pub fn blank_server(&self, holder: &Value) -> Served {
        let origins = self.state.stored_field(holder, ORIGIN).unwrap_or_default();
        // Where paths from several origins have met, the server gets a number of its own.
        let hashes = origins.alternatives().iter().filter_map(Value::integer);
        Served {
            origin: hashes.fold(0, |all, each| all ^ each.cast_unsigned()),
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

    /// Reads the server of a host, with each object of options that its transports use.
    pub(super) fn read_hosted_server(&mut self, provider: ObjectId) {
        let mut blank = self.blank_hosted_server(provider);
        let mut uses_shared_options = blank.transports != BTreeSet::from([Transport::Http]);
        if blank.transports.contains(&Transport::Http) {
            let before = self.state.clone();
            uses_shared_options |= self.read_http_sessions(provider, &mut blank);
            self.state = before;
        }
        if uses_shared_options {
            let shared = self.shared_options(provider, &server_options_type());
            self.read_options(&shared, &blank);
        }
    }

    /// A server that lists nothing, with all that is known of it from its host's container.
    fn blank_hosted_server(&mut self, provider: ObjectId) -> Served {
        let mut blank = self.blank_server(&Value::Object(provider));
        blank
            .gaps
            .extend(self.escape_of(provider, Scope::Everything));
        blank.services = Some(self.services_in(provider));
        for entry in self.descriptors(provider) {
            for descriptor in entry.descriptors() {
                match descriptor.implementation {
                    Implementation::Transport(transport) => {
                        blank.transports.insert(transport);
                    }
                    Implementation::AuthorizationFilters => blank.filters_by_authorization = true,
                    Implementation::Apps if blank.has_apps != Some(true) => {
                        blank.has_apps = true_or_undecided(entry.is_certain())
                    }
                    _ => {}
                }
            }
        }
        blank
    }

    /// Puts the options of the HTTP transport into `blank`, and reads the server as the sessions that have options of
    /// their own see it. Returns whether a session may use the shared options instead.
    fn read_http_sessions(&mut self, provider: ObjectId, blank: &mut Served) -> bool {
        let http = self.shared_options(provider, &http_options_type());
        let mode = self.session_mode(&http);
        blank.is_stateless = mode.map(|mode| mode == SessionMode::Stateless);
        blank.needs_sessions = mode == Some(SessionMode::Stateful);
        if let Some(id) = http.id() {
            blank.gaps.extend(self.escape_of(id, Scope::Everything));
        }
        let configure = self.property(&http, "ConfigureSessionOptions");
        let handler = self.property(&http, "RunSessionHandler");
        let may_have_own_options = mode != Some(SessionMode::Stateful)
            || configure != Value::Null
            || handler != Value::Null;
        if may_have_own_options {
            for _ in 0..SESSIONS {
                let options = self.create_options(provider, &server_options_type());
                self.configure_session(&configure, &options);
                self.read_options(&options, blank);
                if handler != Value::Null {
                    self.run_session_handler(&handler, &options, blank);
                }
            }
        }
        mode != Some(SessionMode::Stateless) && configure.truth() != Some(true)
    }

    /// Calls `ConfigureSessionOptions`, which takes the HTTP context, the options and a cancellation token.
    fn configure_session(&mut self, callback: &Value, options: &Value) {
        let arguments = [Value::Unknown, options.clone(), Value::Unknown];
        self.for_alternatives(callback, |machine, callback| {
            machine.call_site.is_awaited = true;
            if *callback != Value::Null {
                machine.invoke(callback, &arguments);
            }
        });
    }

    /// Deals with a `RunSessionHandler`, which holds the server of each session and may change it while it runs.
    fn run_session_handler(&mut self, handler: &Value, options: &Value, blank: &Served) {
        if self.footprints.of(&methods_of(handler)).shapes_server || handler.may_be_unknown() {
            self.escape(options, &Holder::Named("RunSessionHandler".into()));
            self.read_options(options, blank);
        }
    }

    /// Records a server for each alternative of the options. `blank` has all that does not come from them.
    pub(super) fn read_options(&mut self, options: &Value, blank: &Served) {
        for options in options.alternatives() {
            if !self.state.is_reachable {
                return;
            }
            let mut server = blank.clone();
            server.gaps.extend(self.gaps_of_hooks(options, 0));
            // An escape of the options is among those gaps, so what was stored serves as the prediction.
            let stored = |machine: &Self, name: &str| {
                machine
                    .state
                    .stored_field(options, name)
                    .unwrap_or_default()
            };
            server.instructions = self.setting_of(&stored(self, "ServerInstructions"));
            server.protocol = self.setting_of(&stored(self, "ProtocolVersion"));
            let info = self.property(options, "ServerInfo");
            if info != Value::Null {
                let name = self.setting_of(&self.property(&info, "Name"));
                let version = self.setting_of(&self.property(&info, "Version"));
                server.identity = Some((name, version));
            }
            for kind in Kind::ALL {
                let collections = stored(self, &collection_property(kind));
                self.read_items(&collections, kind, &mut server);
            }
            self.add_server(server);
        }
    }

    /// Adds to a server the items of each collection that a value may be.
    fn read_items(&mut self, collections: &Value, kind: Kind, server: &mut Served) {
        let first = server.items.len();
        for collection in collections.alternatives() {
            match (collection, self.state.object(collection)) {
                (Value::Null, _) => {}
                (Value::Object(id), Some(object)) if object.role == Role::Items(kind) => {
                    let entries = object.entries.clone();
                    server.gaps.extend(self.escape_of(*id, Scope::Items(kind)));
                    self.steps += entries.len();
                    for entry in &entries {
                        self.read_entry(entry, kind, server);
                    }
                }
                _ => server
                    .gaps
                    .push(self.gap_here(Scope::Membership(kind), Cause::UnknownItems)),
            }
        }
        let collection_count = collections.alternatives().len();
        if collection_count > 1 {
            require_in_all(&mut server.items[first..], collection_count);
        }
    }

    /// Adds to a server each item that one entry may be. An item is certain only if the entry can be nothing else.
    fn read_entry(&mut self, entry: &Entry, kind: Kind, server: &mut Served) {
        let references = self.listed_as(kind, &entry.value);
        let mut candidates: Vec<Result<Option<Listed>, Gap>> = references
            .into_iter()
            .map(|each| each.map(|item| self.read_item(item)))
            .collect();
        let is_unambiguous =
            candidates.iter().all(|each| *each == candidates[0]) && !entry.value.may_be_null();
        if is_unambiguous {
            candidates.truncate(1);
        }
        for candidate in candidates {
            match candidate {
                Ok(Some(mut item)) => {
                    item.is_certain = is_unambiguous && entry.is_certain();
                    server.items.push(item);
                }
                Err(gap) if !server.gaps.contains(&gap) => server.gaps.push(gap),
                Ok(None) | Err(_) => {}
            }
        }
    }

    /// Records a server, unless one that differs only in its site is known.
    fn add_server(&mut self, server: Served) {
        let servers = &mut self.startup.servers;
        let is_same = |known: &Served| {
            let mut moved = known.clone();
            moved.site = server.site.clone();
            moved == server
        };
        if servers.iter().any(is_same) {
            return;
        }
        if servers.len() < MAX_SERVERS {
            servers.push(server);
        } else {
            self.give_up();
        }
    }
}
