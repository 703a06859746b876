//! Reads the contract of a program or a library that uses the official SDK.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::entries::{self, ListEntry};
use super::facts::FactGatherer;
use super::item::Describer;
use super::lists::ListWriter;
use super::modes::{self, Mode};
use super::options::Options;
use super::{gaps, profile, secrets};
use crate::discovery::flow::{Conditions, Graph, Served, Startup};
use crate::discovery::model::{Contract, Doubt, Facts, Field, MethodBinding, MissingReasons};
use crate::discovery::reflection::World;
use crate::discovery::scenario::Scenario;
use crate::discovery::schema::{Schemas, Serializer};
use crate::discovery::versions::{Change, Dependencies, Versions};

/// All that is read from an assembly that uses the SDK.
pub struct SdkServer {
    pub sdk_version: String,
    pub contract: Contract,
    /// Why the whole contract is only predicted, if it is.
    pub why_predicted: Option<String>,
    pub facts: Facts,
    pub bindings: Vec<MethodBinding>,
    /// For a server with start-up code, the names of its libraries that use the SDK, in lower case.
    pub libraries: BTreeSet<String>,
}

/// Gives `None` for an assembly that does not use the SDK, or that neither starts a server nor marks anything.
pub fn read(world: &World, options: Options<'_>) -> Option<SdkServer> {
    let dependencies = Dependencies::of(&world.root);
    let versions = Versions::of(world, &dependencies)?;
    let graph = Graph::new(world, &dependencies);
    let conditions = Conditions {
        scenario: options.scenario,
        serializer: Rc::new(Serializer::standard(versions.has(Change::StringEnums))),
        naming: versions.naming(),
        is_stateless_by_default: versions.has(Change::StatelessByDefault),
        models_logging: false,
    };
    let startup = Startup::read(world, &graph, &conditions);
    let newest_protocol = versions.newest_protocol();
    let gatherer = options
        .facts
        .then(|| FactGatherer::new(world, &graph, &conditions, &dependencies));
    let mut reader = ContractReader {
        world,
        graph: &graph,
        startup: &startup,
        conditions: &conditions,
        schemas: Schemas::new(world, &versions),
        protocol: options
            .protocol
            .unwrap_or(newest_protocol)
            .min(newest_protocol),
        writer: ListWriter::new(gatherer.as_ref(), options.bindings),
    };

    let mut libraries = BTreeSet::new();
    let mut contract = if startup.is_found() {
        // The first module is the program itself.
        let modules = graph.modules[1..].iter();
        libraries.extend(modules.map(|module| module.name.to_lowercase()));
        reader.read_program()
    } else {
        reader.read_library()?
    };
    if let Some(scenario) = options.scenario {
        secrets::withhold(&mut contract, scenario, &reader.writer.computed_items);
    }
    if let Some(gatherer) = &gatherer {
        // What one scenario leaves out is not unregistered.
        let unconditioned = options.scenario.map(|_| reader.run_startup(None));
        let general = unconditioned.as_ref().unwrap_or(&startup);
        gatherer.add_startup_facts(&mut reader.writer.facts, &startup, general);
    }
    Some(SdkServer {
        sdk_version: versions.sdk().to_string(),
        contract,
        why_predicted: versions.outside_table(),
        facts: reader.writer.facts,
        bindings: reader.writer.bindings.unwrap_or_default(),
        libraries,
    })
}

/// Turns what the start-up code does into a contract.
struct ContractReader<'a> {
    world: &'a World,
    graph: &'a Graph,
    startup: &'a Startup,
    conditions: &'a Conditions<'a>,
    schemas: Schemas<'a>,
    /// The revision that the client asks for, or else the SDK's newest if that is older.
    protocol: &'static str,
    writer: ListWriter<'a>,
}

impl ContractReader<'_> {
    /// Runs the start-up code again, under another scenario or under none.
    fn run_startup(&self, scenario: Option<&Scenario>) -> Startup {
        let conditions = Conditions {
            scenario,
            ..self.conditions.clone()
        };
        Startup::read(self.world, self.graph, &conditions)
    }

    /// The contract of all the marked methods of an assembly that starts no server, if it has such methods.
    fn read_library(&mut self) -> Option<Contract> {
        let entries = entries::of_library(self.world, self.graph, &self.conditions.serializer);
        // A plug-in of a host that has a list handler is not listed by its marks.
        if entries.is_empty()
            || self.graph.mentions("set_ListToolsHandler")
            || self.graph.mentions("WithListToolsHandler")
        {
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

    /// The contract of the program's usual mode, with those of its other modes inside.
    fn read_program(&mut self) -> Contract {
        let mut origins = Vec::new();
        for server in &self.startup.servers {
            if !origins.contains(&server.origin) {
                origins.push(server.origin);
            }
        }
        let mut modes = Vec::new();
        for origin in origins {
            modes.push(self.read_mode(origin));
        }
        let modes = modes::distinct(modes);

        // The usual mode is the one that starts with no argument and no variable.
        let mut usual_origin = None;
        if modes.len() > 1 && self.conditions.scenario.is_none() {
            let bare = self.run_startup(Some(&Scenario::default()));
            usual_origin = bare.servers.first().map(|server| server.origin);
        }
        modes::combine(modes, usual_origin)
    }

    /// One contract for all the states in which a client may find the host of this origin.
    fn read_mode(&mut self, origin: u64) -> Mode {
        let all_states = self.startup.servers.iter();
        let states: Vec<_> = all_states.filter(|each| each.origin == origin).collect();
        let mut why_missing = MissingReasons::new();
        let mut contracts = Vec::new();
        for state in &states {
            let why_missing = (states.len() > 1).then_some(&mut why_missing);
            contracts.push(self.read_state(state, why_missing));
        }
        let reason = "it depends on a condition in the start-up code, or on when a client asks";
        Mode {
            origins: vec![origin],
            contract: Contract::union_with_reasons(contracts, reason, &why_missing),
        }
    }

    /// The contract of a server in one state.
    /// If `why_missing` is given, it gains for each item the reason why another state may lack that item.
    fn read_state(
        &mut self,
        server: &Served,
        why_missing: Option<&mut MissingReasons>,
    ) -> Contract {
        let startup = self.startup;
        let (protocol, protocol_doubt) = profile::protocol_of(server, &startup.gaps, self.protocol);
        let mut contract = Contract::new(protocol);
        contract.server = Some(profile::profile_of(self.world, server, &startup.gaps));
        contract.uncertain = gaps::doubts_of(server, startup);
        if let Some(reason) = &protocol_doubt {
            let doubt = Doubt::about_server(Field::ProtocolVersion, reason);
            contract.uncertain.push(doubt);
        }
        profile::add_instructions(&mut contract, server);

        let describer = Describer {
            schemas: &self.schemas,
            protocol,
            protocol_doubt,
            has_startup: true,
            filters_by_authorization: server.filters_by_authorization,
            has_apps: server.has_apps,
        };
        let entries = entries::of_server(self.graph, startup, server, &self.conditions.serializer);
        self.writer.fill(&mut contract, &entries, &describer);
        if let Some(why_missing) = why_missing {
            // The entries start with the server's items, in the same order.
            for (listed, entry) in server.items.iter().zip(&entries) {
                why_missing
                    .entry(describer.describe(entry).list_and_key())
                    .or_insert_with(|| entries::why_conditional(listed));
            }
        }
        if self.writer.gathers_facts() {
            for refused in &startup.refused {
                if entries
                    .iter()
                    .all(|entry| *entry.method() != refused.method)
                {
                    let entry = ListEntry::new(refused.clone());
                    self.writer.add_hidden(&describer.describe(&entry), &entry);
                }
            }
        }
        contract.sort();
        contract
    }
}
