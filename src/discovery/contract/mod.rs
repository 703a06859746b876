//! From an assembly to the contract of its server.

mod entries;
mod facts;
pub mod file;
mod functions;
mod item;
mod output;
mod parameters;
mod services;

use std::collections::BTreeSet;
use std::collections::btree_map::Entry as Slot;
use std::sync::Arc;

use entries::Entry;
use item::Describer;
use services::Services;

use super::flow::{Effect, Graph, Startup};
use super::model::{Contract, Doubt, Facts, List, Server};
use super::reflection::World;
use super::schema::{Schemas, Serializer};
use super::versions::{Change, Dependencies, Versions};
use crate::metadata::symbols::Assembly;

#[derive(Clone, Copy, Default)]
pub struct Options {
    /// A server that is older speaks its own newest.
    pub protocol: Option<&'static str>,
    /// Whether to gather what `check` needs.
    pub facts: bool,
}

pub struct Reading {
    pub server: Server,
    /// For a server with start-up code, its libraries that use the SDK, in lower case.
    pub libraries: BTreeSet<String>,
}

/// Gives `None` for an assembly that neither starts a server nor marks anything.
pub fn read(assembly: &Arc<Assembly>, path: String, options: Options) -> Option<Reading> {
    let world = World::new(assembly);
    let is_test = |name: &str| {
        ["xunit", "nunit.", "MSTest.", "Microsoft.VisualStudio.TestPlatform."]
            .iter()
            .any(|start| name.starts_with(start))
    };
    if world.root.references().iter().any(|(name, _)| is_test(name)) {
        return None;
    }
    let mut server = Server {
        name: world.root.name.to_string(),
        path,
        sdk: None,
        contract: Contract::default(),
        facts: Facts::default(),
    };
    let mut libraries = BTreeSet::new();
    if let Some(contract) = functions::read(&world.root, options.protocol) {
        server.contract = contract;
    } else {
        let dependencies = Dependencies::of(&world.root);
        let versions = Versions::of(&world, &dependencies)?;
        let graph = Graph::new(&world);
        let standard = Serializer::standard(versions.has(Change::StringEnums));
        let startup = Startup::read(&world, &graph, standard.clone());
        let (entries, gaps) = entries::collect(&world, &graph, &startup, standard.into());
        // A plug-in of a host that has a list handler is not listed by its marks.
        let has_handler = ["set_ListToolsHandler", "WithListToolsHandler"].iter().any(|name| graph.mentions(name));
        if !startup.is_found && (entries.is_empty() || has_handler) {
            return None;
        }
        let newest = versions.newest_protocol();
        let protocol = options.protocol.map_or(newest, |asked| asked.min(newest));
        server.sdk = Some(versions.sdk().to_string());
        server.contract = Contract { uncertain: gaps, ..Contract::new(protocol) };
        let describer = Describer {
            schemas: Schemas::new(&world, &versions),
            services: Services::new(&startup),
            startup: &startup,
            protocol,
        };
        let gatherer = options.facts.then(|| facts::Gatherer::new(&world, &graph, &dependencies));
        fill(&mut server, &entries, &describer, gatherer.as_ref());
        instructions(&mut server.contract, &startup);
        if let Some(gatherer) = gatherer {
            gatherer.startup(&mut server.facts, &startup, &entries);
        }
        server.contract.uncertain.extend(versions.outside_table().map(everything));
        libraries
            .extend(graph.modules[1..].iter().filter(|_| startup.is_found).map(|module| module.name.to_lowercase()));
    }
    server.contract.uncertain.extend(world.damage().map(everything));
    server.contract.sort();
    Some(Reading { server, libraries })
}

fn everything(reason: String) -> Doubt {
    Doubt { list: None, item: None, field: Doubt::EVERYTHING.to_owned(), reason }
}

/// Of the items with one key, the first that is registered is listed.
fn fill(server: &mut Server, entries: &[Entry], describer: &Describer<'_>, gatherer: Option<&facts::Gatherer<'_>>) {
    let mut listed = std::collections::BTreeMap::<(List, String), (&Entry, String)>::new();
    for entry in entries {
        let item = describer.describe(entry);
        let key = item.list.key(&item.json).to_owned();
        let doubt = |field: &str, reason: &str| Doubt {
            list: Some(item.list),
            item: Some(key.clone()),
            field: field.to_owned(),
            reason: reason.to_owned(),
        };
        match listed.entry((item.list, identity(item.list, &key))) {
            Slot::Vacant(slot) => drop(slot.insert((entry, key.clone()))),
            Slot::Occupied(first) if first.get().0.doubt.is_some() && first.get().0.method != entry.method => {
                server
                    .contract
                    .uncertain
                    .push(doubt(Doubt::EVERYTHING, "several methods may be registered under this name"));
                continue;
            }
            Slot::Occupied(first) => {
                if gatherer.is_some() && first.get().0.method != entry.method && entry.doubt.is_none() {
                    server.facts.hidden.push((item.list, first.get().1.clone(), entry.method.place(None)));
                }
                continue;
            }
        }
        server.contract.uncertain.extend(item.doubts.iter().map(|(field, reason)| doubt(field, reason)));
        if let Some(gatherer) = gatherer {
            server.facts.origins.insert((item.list, key), gatherer.complete(item.origin, entry));
        }
        server.contract.list_mut(item.list).push(item.json);
    }
}

/// The SDK compares plain resources as `System.Uri` does: without the fragment, and the host in any case.
fn identity(list: List, key: &str) -> String {
    let Some((scheme, rest)) =
        key.split('#').next().and_then(|uri| uri.split_once("://")).filter(|_| list == List::Resources)
    else {
        return key.to_owned();
    };
    let (host, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    format!("{}://{}{path}", scheme.to_lowercase(), host.to_lowercase())
}

fn instructions(contract: &mut Contract, startup: &Startup) {
    let texts = startup.events.iter().filter_map(|event| match &event.effect {
        Effect::Instructions(text) => Some((text, event.is_certain)),
        _ => None,
    });
    let texts: Vec<_> = texts.collect();
    contract.instructions = texts.iter().rev().find_map(|(text, _)| text.as_deref()).map(str::to_owned);
    let reason = match texts[..] {
        [] | [(Some(_), true)] => return,
        _ if texts.iter().any(|(text, _)| text.is_none()) => "they are built when the server runs",
        _ => "they depend on a condition in the start-up code",
    };
    contract.uncertain.push(Doubt {
        list: None,
        item: None,
        field: Doubt::INSTRUCTIONS.to_owned(),
        reason: reason.to_owned(),
    });
}
