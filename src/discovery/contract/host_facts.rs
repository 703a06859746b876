//! Gathers the facts about a server's host: its container, its logging and its sessions.

use foldhash::{HashMap, HashSet};

use crate::discovery::flow::{
    Activation, Conditions, Graph, ItemKeys, Reaches, Scope, Served, Startup, client_request,
    unguarded_requests,
};
use crate::discovery::model::{
    Capability, CodeElement, Culprit, Facts, HostedWrite, Reach, SessionNeed, StdoutLogging,
    Transport,
};
use crate::discovery::reflection::{Method, World, is_sdk};

/// With any of these, a request to the client may take another way than the session.
const OTHER_CHANNELS: [&str; 3] = [
    "WithTasks",
    "set_TaskStore",
    "WithOutgoingRequestInterceptor",
];

/// Finds the facts about the hosts of one program.
pub struct HostFacts<'a> {
    pub world: &'a World,
    pub graph: &'a Graph,
    pub conditions: &'a Conditions<'a>,
    pub reaches: &'a Reaches,
    pub startup: &'a Startup,
}

/// The key of each listed item, by the identity of the item's method.
fn item_keys(facts: &Facts) -> ItemKeys {
    let mut keys = ItemKeys::default();
    for ((_, key), origin) in &facts.origins {
        if let Some(address) = &origin.location.address
            && let CodeElement::Method(row) = address.element
        {
            keys.insert((address.assembly.as_str().into(), row), key.clone());
        }
    }
    keys
}

/// Whether a method with these reaches can make a request to the client, and nowhere asks whether the client takes one.
fn asks_blindly(reaches: &[Reach]) -> bool {
    let mut capabilities = reaches.iter().map(|reach| reach.capability);
    capabilities
        .clone()
        .any(|each| client_request(each).is_some())
        && capabilities.all(|each| each != Capability::ClientTest)
}

/// The constructor that runs before each call of an instance method, if it is the only one and is given the server.
fn constructor_for(method: &Method) -> Option<Method> {
    let [only] = &method.class.methods_named(".ctor").collect::<Vec<_>>()[..] else {
        return None;
    };
    let takes_server = only.parameter_types().iter().any(|ty| is_sdk(ty.home()));
    (takes_server && !method.is_static()).then(|| only.clone())
}

fn is_doubt_about_sessions(scope: Scope) -> bool {
    matches!(scope, Scope::Everything | Scope::Identity)
}

fn is_stateless(server: &Served) -> bool {
    server.is_stateless == Some(true)
        && !server
            .gaps
            .iter()
            .any(|gap| is_doubt_about_sessions(gap.scope))
}

impl HostFacts<'_> {
    /// Adds the facts to those about the items, which must be there already.
    pub fn add_to(&self, facts: &mut Facts) {
        let keys = item_keys(facts);
        let activation = Activation::read(self.world, self.graph, self.startup, &keys);
        for code in activation.run_over_stdio {
            let mut reaches = self.reaches.of(&code.method).into_iter();
            if let Some(reach) = reaches.find(|reach| reach.capability == Capability::Stdout) {
                facts.hosted_writes.push(HostedWrite {
                    writer: code.writer,
                    chain: reach.chain,
                    call: Culprit {
                        location: reach.location,
                        part: reach.part,
                    },
                });
            }
        }
        facts.unconstructible = activation.unconstructible;
        facts.unsupplied = activation.unsupplied;
        facts.lost_state = activation.lost_state;
        facts.ignored_registrations = activation.ignored_registrations;
        facts.session_needs = self.session_needs(keys);
        facts.is_stateless_by_default = self.conditions.is_stateless_by_default;
        if facts.stdio.is_some() && !facts.redirects_stdout {
            facts.stdout_logging = self.stdout_logging();
        }
    }

    /// Runs the start-up code once more, and this time with the models of logging.
    fn stdout_logging(&self) -> Option<StdoutLogging> {
        let conditions = Conditions {
            models_logging: true,
            ..self.conditions.clone()
        };
        let startup = Startup::read(self.world, self.graph, &conditions);
        // These put other loggers in the framework's place, in code that may not be followed.
        if ["UseSerilog", "AddSerilog", "UseNLog", "AddNLog"]
            .iter()
            .any(|name| self.graph.mentions(name))
        {
            return None;
        }
        let logs: Vec<_> = startup.stdout_logs.into_iter().collect::<Option<_>>()?;
        let log = logs.into_iter().next()?;
        Some(StdoutLogging {
            call: log.site.call(),
            fault: log.fault,
        })
    }

    fn session_needs(&self, mut keys: ItemKeys) -> Vec<SessionNeed> {
        if self
            .startup
            .gaps
            .iter()
            .any(|gap| is_doubt_about_sessions(gap.scope))
            || OTHER_CHANNELS.iter().any(|name| self.graph.mentions(name))
        {
            return Vec::new();
        }
        let (mut items, mut methods) = (Vec::new(), Vec::new());
        for method in self.served_without_sessions() {
            let Some(key) = keys.remove(&method.identity()) else {
                continue;
            };
            let mut candidates = [method.clone()].into_iter().chain(constructor_for(method));
            if let Some(asking) = candidates.find(|each| asks_blindly(&self.reaches.of(each))) {
                items.push(key);
                methods.push(asking);
            }
        }
        let requests = unguarded_requests(self.world, self.reaches, &methods);
        let mut needs = Vec::new();
        for (item, request) in items.into_iter().zip(requests) {
            needs.extend(request.map(|request| SessionNeed {
                item,
                request: request.kind,
                call: request.site.call(),
                chain: request.chain,
            }));
        }
        needs
    }

    /// The methods of the items that some host lists over HTTP, and that host keeps no sessions in any of its states.
    fn served_without_sessions(&self) -> impl Iterator<Item = &Method> {
        let servers = &self.startup.servers;
        let mut by_origin = HashMap::<_, Vec<_>>::default();
        for server in servers
            .iter()
            .filter(|each| each.transports.contains(&Transport::Http))
        {
            by_origin.entry(server.origin).or_default().push(server);
        }
        let stateless: HashSet<u64> = by_origin
            .into_iter()
            .filter(|(_, states)| states.iter().all(|state| is_stateless(state)))
            .map(|(origin, _)| origin)
            .collect();
        let servers = servers
            .iter()
            .filter(move |each| is_stateless(each) && stateless.contains(&each.origin));
        servers.flat_map(|server| {
            // Beside another transport, an item under a condition may be meant for that transport alone.
            let items = server.items.iter();
            let served = items.filter(|item| {
                !item.is_wrapped && (item.is_certain || server.transports.len() == 1)
            });
            served.map(|item| &item.definition.method)
        })
    }
}
