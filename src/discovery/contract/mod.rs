//! From an assembly to the contract of its server.

mod edits;
mod entries;
mod facts;
pub mod file;
mod functions;
mod item;
mod modes;
mod output;
mod parameters;
mod reply;
mod results;
mod secrets;
mod server;
mod services;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use entries::Entry;
use item::Describer;
use modes::Mode;
use server::Writer;

use super::flow::{Conditions, Graph, Served, Startup};
use super::model::{Contract, Doubt, Facts, Field, List, Reading, Server};
use super::reflection::World;
use super::scenario::Scenario;
use super::schema::{Schemas, Serializer};
use super::versions::{Change, Dependencies, Versions};
use crate::metadata::symbols::Assembly;

#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// A server that is older speaks its own newest.
    pub protocol: Option<&'static str>,
    pub scenario: Option<&'a Scenario>,
    /// Whether to gather what `check` needs.
    pub facts: bool,
    /// Whether to note what the server makes of each method's parameters, for the details of a scan.
    pub readings: bool,
}

pub struct Found {
    pub server: Server,
    /// For a server with start-up code, its libraries that use the SDK, in lower case.
    pub libraries: BTreeSet<String>,
    pub readings: Vec<Reading>,
}

/// Gives `None` for an assembly that neither starts a server nor marks anything.
pub fn read(assembly: &Arc<Assembly>, path: String, options: Options<'_>) -> Option<Found> {
    let world = World::new(assembly);
    let is_test = |name: &str| {
        [
            "xunit",
            "nunit.",
            "MSTest.",
            "Microsoft.VisualStudio.TestPlatform.",
        ]
        .iter()
        .any(|start| name.starts_with(start))
    };
    if world
        .root
        .references()
        .iter()
        .any(|(name, _)| is_test(name))
    {
        return None;
    }
    let server = Server {
        name: world.root.name.to_string(),
        path,
        sdk: None,
        contract: Contract::default(),
        facts: Facts::default(),
    };
    let mut found = Found {
        server,
        libraries: BTreeSet::new(),
        readings: Vec::new(),
    };
    let mut general = Vec::new();
    match functions::read(&world.root, options.protocol) {
        Some(contract) => found.server.contract = contract,
        None => general.extend(read_sdk_server(&world, options, &mut found)?),
    }
    general.extend(world.damage());
    let contract = &mut found.server.contract;
    contract.scenario = options.scenario.map(|scenario| scenario.name.clone());
    let finish = |contract: &mut Contract| {
        contract.uncertain.extend(
            general
                .iter()
                .map(|reason| Doubt::about_server(Field::Everything, reason)),
        );
        contract.sort();
    };
    finish(contract);
    contract.other_modes.iter_mut().for_each(finish);
    Some(found)
}

/// Fills in a server that uses the official SDK. Gives why its whole contract is only predicted, if it is.
fn read_sdk_server(
    world: &World,
    options: Options<'_>,
    found: &mut Found,
) -> Option<Option<String>> {
    let dependencies = Dependencies::of(&world.root);
    let versions = Versions::of(world, &dependencies)?;
    let graph = Graph::new(world, &dependencies);
    let conditions = Conditions {
        scenario: options.scenario,
        serializer: Rc::new(Serializer::standard(versions.has(Change::StringEnums))),
        naming: versions.naming(),
        is_stateless_by_default: versions.has(Change::StatelessByDefault),
    };
    let startup = Startup::read(world, &graph, &conditions);
    let newest = versions.newest_protocol();
    let mut reader = Reader {
        world,
        graph: &graph,
        startup: &startup,
        conditions: &conditions,
        schemas: Schemas::new(world, &versions),
        protocol: options.protocol.map_or(newest, |asked| asked.min(newest)),
        writer: Writer {
            gatherer: options
                .facts
                .then(|| facts::Gatherer::new(world, &graph, &dependencies)),
            computed: BTreeSet::new(),
            facts: Facts::default(),
            readings: options.readings.then(Vec::new),
            results: results::Results::default(),
        },
    };
    found.server.contract = if startup.is_found() {
        reader.program()
    } else {
        reader.library()?
    };
    found.server.sdk = Some(versions.sdk().to_string());
    let Writer {
        gatherer,
        mut facts,
        readings,
        computed,
        ..
    } = reader.writer;
    if let Some(scenario) = options.scenario {
        secrets::withhold(&mut found.server.contract, scenario, &computed);
    }
    if let Some(gatherer) = gatherer {
        // What one scenario leaves out is not unregistered.
        let general = options.scenario.map(|_| {
            Startup::read(
                world,
                &graph,
                &Conditions {
                    scenario: None,
                    ..conditions.clone()
                },
            )
        });
        gatherer.startup(&mut facts, &startup, general.as_ref().unwrap_or(&startup));
    }
    found.server.facts = facts;
    found.readings = readings.unwrap_or_default();
    found.libraries.extend(
        graph.modules[1..]
            .iter()
            .filter(|_| startup.is_found())
            .map(|module| module.name.to_lowercase()),
    );
    Some(versions.outside_table())
}

struct Reader<'a> {
    world: &'a World,
    graph: &'a Graph,
    startup: &'a Startup,
    conditions: &'a Conditions<'a>,
    schemas: Schemas<'a>,
    /// The revision that the client asks for, or else the SDK's newest if that is older.
    protocol: &'static str,
    writer: Writer<'a>,
}

impl Reader<'_> {
    /// The contract of all the marked methods of an assembly that starts no server.
    fn library(&mut self) -> Option<Contract> {
        let entries = entries::of_library(self.world, self.graph, &self.conditions.serializer);
        // A plug-in of a host that has a list handler is not listed by its marks.
        let has_handler = || {
            ["set_ListToolsHandler", "WithListToolsHandler"]
                .iter()
                .any(|name| self.graph.mentions(name))
        };
        if entries.is_empty() || has_handler() {
            return None;
        }
        let describer = Describer {
            schemas: &self.schemas,
            protocol: self.protocol,
            protocol_doubt: None,
            has_startup: false,
            filters_by_authorization: false,
            has_apps: Some(false),
        };
        let mut contract = Contract::new(self.protocol);
        self.writer.fill(&mut contract, &entries, &describer);
        Some(contract)
    }

    fn program(&mut self) -> Contract {
        let startup = self.startup;
        let mut origins: Vec<u64> = Vec::new();
        for server in &startup.servers {
            if !origins.contains(&server.origin) {
                origins.push(server.origin);
            }
        }
        let modes = modes::distinct(
            origins
                .into_iter()
                .map(|origin| self.mode(origin))
                .collect(),
        );
        // The usual mode is the one that starts with no argument and no variable.
        let usual = (modes.len() > 1 && self.conditions.scenario.is_none()).then(|| {
            let bare = Conditions {
                scenario: Some(&Scenario::default()),
                ..self.conditions.clone()
            };
            Startup::read(self.world, self.graph, &bare)
                .servers
                .first()
                .map(|server| server.origin)
        });
        modes::combine(modes, usual.flatten())
    }

    fn mode(&mut self, origin: u64) -> Mode {
        let servers: Vec<&Served> = self
            .startup
            .servers
            .iter()
            .filter(|server| server.origin == origin)
            .collect();
        let mut sites = BTreeMap::new();
        let contracts = servers
            .iter()
            .map(|server| self.server(server, (servers.len() > 1).then_some(&mut sites)))
            .collect();
        let why_missing = |list: List, key: &str| sites.get(&(list, key.to_owned())).cloned();
        let contract = Contract::union(
            contracts,
            "it depends on a condition in the start-up code, or on when a client asks",
            &why_missing,
        );
        Mode {
            origins: vec![origin],
            contract,
        }
    }

    /// `conditions` is given, by each item's key, the reason for when another state of the server lacks the item.
    fn server(
        &mut self,
        server: &Served,
        conditions: Option<&mut BTreeMap<(List, String), String>>,
    ) -> Contract {
        let gaps = &self.startup.gaps;
        let (entries, uncertain) = entries::of_server(
            self.graph,
            self.startup,
            server,
            &self.conditions.serializer,
        );
        let (protocol, protocol_doubt) = server::protocol_of(server, gaps, self.protocol);
        let mut contract = Contract {
            uncertain,
            server: Some(server::profile_of(self.world, server, gaps)),
            ..Contract::new(protocol)
        };
        contract.uncertain.extend(
            protocol_doubt
                .iter()
                .map(|reason| Doubt::about_server(Field::ProtocolVersion, reason)),
        );
        server::add_instructions(&mut contract, server);
        let describer = Describer {
            schemas: &self.schemas,
            protocol,
            protocol_doubt,
            has_startup: true,
            filters_by_authorization: server.filters_by_authorization,
            has_apps: server.has_apps,
        };
        self.writer.fill(&mut contract, &entries, &describer);
        let key_of = |entry: &Entry| {
            let described = describer.describe(entry);
            (
                described.list,
                described.list.key(&described.item).to_owned(),
            )
        };
        if let Some(conditions) = conditions {
            for (listed, entry) in server.items.iter().zip(&entries) {
                conditions
                    .entry(key_of(entry))
                    .or_insert_with(|| entries::why_conditional(listed));
            }
        }
        for refused in self
            .startup
            .refused
            .iter()
            .filter(|_| self.writer.gatherer.is_some())
            .cloned()
            .collect::<Vec<_>>()
        {
            if entries
                .iter()
                .all(|entry| entry.method() != &refused.method)
            {
                let entry = Entry::new(refused);
                let (list, key) = key_of(&entry);
                self.writer.add_hidden(list, key, &entry);
            }
        }
        contract.sort();
        contract
    }
}
