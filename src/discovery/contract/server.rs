//! The contract of one server, as it is at one moment.

use std::collections::btree_map::Entry as Slot;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use super::entries::{Entry, explain};
use super::facts::Gatherer;
use super::item::{Described, Describer};
use super::results::Results;
use crate::discovery::declaration::Declaration;
use crate::discovery::flow::{Gap, Scope, Served, Variability};
use crate::discovery::model::{
    Contract, Doubt, Facts, Field, Key, List, PROTOCOLS, Profile, Reading, Role, SESSION_PROTOCOL,
    Transport,
};
use crate::discovery::reflection::World;

/// What the contracts of one program's servers have in common, or add to.
pub struct Writer<'a> {
    pub gatherer: Option<Gatherer<'a>>,
    /// The items of which start-up code has set something.
    pub computed: BTreeSet<(List, String)>,
    pub facts: Facts,
    /// Filled if it is there.
    pub readings: Option<Vec<Reading>>,
    pub results: Results,
}

impl Writer<'_> {
    /// Of the items with one key, the first that is registered is listed.
    pub fn fill(&mut self, contract: &mut Contract, entries: &[Entry], describer: &Describer<'_>) {
        let mut groups = BTreeMap::<(List, String), usize>::new();
        let mut listed: Vec<(&Entry, Described)> = Vec::new();
        for entry in entries {
            let described = describer.describe(entry);
            if !entry.definition.options.is_empty() || !entry.edits.is_empty() {
                self.computed.insert((
                    described.list,
                    described.list.key(&described.item).to_owned(),
                ));
            }
            if let Some(reason) = &described.may_have_other_key {
                let lists = List::of(entry.definition.kind).iter();
                contract
                    .uncertain
                    .extend(lists.map(|list| Doubt::about_list(*list, Field::Listed, reason)));
            }
            let key = identity(described.list, described.list.key(&described.item));
            match groups.entry((described.list, key)) {
                Slot::Vacant(slot) => {
                    slot.insert(listed.len());
                    listed.push((entry, described));
                }
                Slot::Occupied(slot) => {
                    self.add_namesake(&mut listed[*slot.get()], entry, described)
                }
            }
        }
        // The shapes come last, so that the items have the first claim on the limit of nodes.
        for (entry, described) in listed {
            self.add(contract, entry, described, describer);
        }
    }

    /// A later item of the same key is listed where the first is not there.
    fn add_namesake(
        &mut self,
        (first_entry, first): &mut (&Entry, Described),
        entry: &Entry,
        later: Described,
    ) {
        let is_conditional = |described: &Described| {
            described
                .doubts
                .iter()
                .any(|(field, _)| matches!(field, Field::Listed | Field::Everything))
        };
        if !is_conditional(first) && !first.has_rivals {
            if self.gatherer.is_some()
                && first_entry.method() != entry.method()
                && entry.doubt.is_none()
            {
                let key = first.list.key(&first.item).to_owned();
                self.add_hidden(first.list, key, entry);
            }
            return;
        }
        let is_settled = !is_conditional(&later);
        if later.item != first.item {
            let union = Contract::union(
                [&*first, &later].map(alone).to_vec(),
                "several items may be registered under this name",
                &|_, _| None,
            );
            first.doubts.extend(
                union
                    .uncertain
                    .into_iter()
                    .map(|doubt| (doubt.field, doubt.reason)),
            );
        }
        first.doubts.extend(
            later
                .doubts
                .into_iter()
                .filter(|(field, _)| *field != Field::Listed),
        );
        // Once an item of this key is there for certain, no later one is looked at.
        if is_settled && !first.origin.has_authorize {
            first.doubts.retain(|(field, _)| *field != Field::Listed);
        }
        first.has_rivals = !is_settled;
    }

    pub fn add_hidden(&mut self, list: List, key: String, entry: &Entry) {
        let hidden = (list, key, entry.method().place(None));
        if !self.facts.hidden.contains(&hidden) {
            self.facts.hidden.push(hidden);
        }
    }

    fn add(
        &mut self,
        contract: &mut Contract,
        entry: &Entry,
        described: Described,
        describer: &Describer<'_>,
    ) {
        let Described {
            list,
            item,
            doubts,
            origin,
            ..
        } = described;
        let key = list.key(&item).to_owned();
        let is_guess = doubts.iter().any(|(field, _)| *field == Field::Everything);
        if list == List::Tools && item[Key::OutputSchema].is_null() && !is_guess {
            let declaration = Declaration::of(&entry.definition);
            let result = declaration
                .result()
                .filter(|_| declaration.has_text_result());
            let shape =
                result.and_then(|result| self.results.shape_of(entry, result, describer.schemas));
            contract
                .results
                .extend(shape.map(|shape| (key.clone(), shape)));
        }
        if let Some(readings) = self
            .readings
            .as_mut()
            .filter(|_| !is_guess && entry.definition.services.is_some())
        {
            let method = entry.method();
            readings.push(Reading {
                type_name: method.class.ty.name().to_owned(),
                method_name: method.name().into_owned(),
                parameters: method
                    .parameters()
                    .into_iter()
                    .zip(&origin.parameters)
                    .map(|(declared, argument)| {
                        (
                            declared.name,
                            matches!(argument.role, Role::Injected | Role::Claimed),
                        )
                    })
                    .collect(),
                uri: (list.key_field() != Key::Name && entry.definition.options.is_empty())
                    .then(|| key.clone()),
            });
        }
        contract.uncertain.extend(
            doubts
                .into_iter()
                .map(|(field, reason)| Doubt::about_item(list, &key, field, reason)),
        );
        if let Some(gatherer) = self
            .gatherer
            .as_ref()
            .filter(|_| !entry.definition.is_handwritten)
        {
            self.facts
                .origins
                .entry((list, key))
                .or_insert_with(|| gatherer.complete(origin, entry));
        }
        contract.list_mut(list).push(item);
    }
}

/// A contract that lists one item.
fn alone(described: &Described) -> Contract {
    let mut contract = Contract::default();
    contract
        .list_mut(described.list)
        .push(described.item.clone());
    contract
}

/// The SDK compares plain resources as `System.Uri` does: without the fragment, and the host in any case.
fn identity(list: List, key: &str) -> String {
    let Some((scheme, rest)) = key
        .split('#')
        .next()
        .and_then(|uri| uri.split_once("://"))
        .filter(|_| list == List::Resources)
    else {
        return key.to_owned();
    };
    let (host, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    format!("{}://{}{path}", scheme.to_lowercase(), host.to_lowercase())
}

/// The revision that a client which asks for `wanted` ends up with, and why that is in doubt if it is.
pub fn protocol_of(
    server: &Served,
    gaps: &[Gap],
    wanted: &'static str,
) -> (&'static str, Option<String>) {
    let pinned = server.protocol.value.as_ref().and_then(Json::as_str);
    let known = PROTOCOLS.into_iter().find(|known| Some(*known) == pinned);
    let gap = gaps
        .iter()
        .find(|gap| gap.scope == Scope::Protocol)
        .map(explain);
    let doubt = match (server.protocol.variability, pinned) {
        (Some(_), _) => Some("the ProtocolVersion of its options is not constant".to_owned()),
        (None, Some(_)) if known.is_none() => {
            Some("the ProtocolVersion of its options is no revision that is known".to_owned())
        }
        _ => gap,
    };
    // A server that keeps sessions refuses the revisions that have none.
    let is_only_http = server.transports.len() == 1 && server.transports.contains(&Transport::Http);
    let spoken = if is_only_http && server.needs_sessions {
        wanted.min(SESSION_PROTOCOL)
    } else {
        wanted
    };
    (
        known
            .filter(|_| server.protocol.variability.is_none())
            .unwrap_or(spoken),
        doubt,
    )
}

pub fn add_instructions(contract: &mut Contract, server: &Served) {
    contract.instructions = server
        .instructions
        .value
        .as_ref()
        .and_then(Json::as_str)
        .map(str::to_owned);
    let reason = match server.instructions.variability {
        None => return,
        Some(Variability::Conditional) => "they depend on a condition in the start-up code",
        Some(Variability::Computed) => "they are built when the server runs",
    };
    contract
        .uncertain
        .push(Doubt::about_server(Field::Instructions, reason));
}

/// What a server says of itself, as far as that is constant.
pub fn profile_of(world: &World, server: &Served, gaps: &[Gap]) -> Profile {
    let is_known = !gaps
        .iter()
        .chain(&server.gaps)
        .any(|gap| matches!(gap.scope, Scope::Identity | Scope::Everything));
    let (name, version) = match &server.identity {
        Some((name, version)) => (
            name.constant_text().map(str::to_owned),
            version.constant_text().map(str::to_owned),
        ),
        // The SDK's default is the name and the version of the program that hosts it.
        None if world.root.entry_point().is_some() => {
            let version = world
                .root
                .version()
                .map(|parts| parts.map(|part| part.to_string()).join("."));
            (Some(world.root.name.to_string()), version)
        }
        None => (None, None),
    };
    Profile {
        name: name.filter(|_| is_known),
        version: version.filter(|_| is_known),
        transports: server.transports.clone(),
        stateless: server.is_stateless.filter(|_| is_known),
    }
}
