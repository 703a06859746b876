//! Merges the contracts of several servers into one that holds for each of them.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::Value;

use super::{Contract, Doubt, Field, Item, List, Profile, Transport, same_json};

/// Why a server may lack an item, by the item's list and key.
pub type MissingReasons = BTreeMap<(List, String), String>;

impl Contract {
    /// The contract of each mode of the program, starting with this contract's own.
    pub fn modes(&self) -> Vec<Cow<'_, Self>> {
        if self.other_modes.is_empty() {
            return vec![Cow::Borrowed(self)];
        }
        let first = Self {
            other_modes: Vec::new(),
            ..self.clone()
        };
        let mut modes = vec![Cow::Owned(first)];
        modes.extend(self.other_modes.iter().map(Cow::Borrowed));
        modes
    }

    /// One contract that holds for all the modes of the program.
    pub fn across_modes(&self) -> Cow<'_, Self> {
        if self.other_modes.is_empty() {
            return Cow::Borrowed(self);
        }
        let modes = self.modes().into_iter().map(Cow::into_owned).collect();
        Cow::Owned(Self::union(modes, "it depends on the program's mode"))
    }

    /// A contract with every item that any of the contracts has, and with a doubt wherever they disagree.
    /// `reason` is the reason of those doubts.
    pub fn union(contracts: Vec<Self>, reason: &str) -> Self {
        Self::union_with_reasons(contracts, reason, &MissingReasons::new())
    }

    /// As [`Self::union`], where `why_missing` may have a better reason for an item that only some contracts have.
    pub fn union_with_reasons(
        contracts: Vec<Self>,
        reason: &str,
        why_missing: &MissingReasons,
    ) -> Self {
        if contracts.len() <= 1 {
            return contracts.into_iter().next().unwrap_or_default();
        }
        let profiles = contracts.iter().map(|each| each.server.clone());
        let doubts = contracts.iter().flat_map(|each| &each.uncertain);
        let mut union = Self {
            instructions: contracts.iter().find_map(|each| each.instructions.clone()),
            server: profiles.reduce(union_of_profiles).flatten(),
            uncertain: doubts.cloned().collect(),
            results: shared_results(&contracts),
            ..contracts[0].clone()
        };
        for contract in &contracts {
            if contract.instructions != union.instructions {
                let doubt = Doubt::about_server(Field::Instructions, reason);
                union.uncertain.push(doubt);
            }
            if contract.protocol_version != union.protocol_version {
                let doubt = Doubt::about_server(Field::ProtocolVersion, reason);
                union.uncertain.push(doubt);
            }
        }
        for list in List::ALL {
            union.merge_list(list, &contracts, reason, why_missing);
        }
        // This also removes the doubts that were added more than once.
        union.sort();
        union
    }

    /// Sets one list to the first version of each item in `contracts`, and adds a doubt wherever the versions differ.
    fn merge_list(
        &mut self,
        list: List,
        contracts: &[Self],
        reason: &str,
        why_missing: &MissingReasons,
    ) {
        let mut versions_by_key = BTreeMap::<&str, Vec<&Item>>::new();
        for item in contracts.iter().flat_map(|each| each.list(list)) {
            let versions = versions_by_key.entry(list.key(item)).or_default();
            versions.push(item);
        }
        self.list_mut(list).clear();
        for (key, versions) in versions_by_key {
            if versions.len() < contracts.len() {
                let own_reason = why_missing.get(&(list, key.to_owned()));
                let reason = own_reason.map_or(reason, String::as_str);
                let doubt = Doubt::about_item(list, key, Field::Listed, reason);
                self.uncertain.push(doubt);
            }
            for field in differing_fields(&versions) {
                let doubt = Doubt::about_item(list, key, field, reason);
                self.uncertain.push(doubt);
            }
            self.list_mut(list).push(versions[0].clone());
        }
    }
}

/// The shapes of text results on which all the contracts that list the tool agree.
fn shared_results(contracts: &[Contract]) -> BTreeMap<String, Value> {
    let mut results: BTreeMap<String, Value> = contracts
        .iter()
        .flat_map(|each| each.results.clone())
        .collect();
    results.retain(|tool, shape| {
        contracts
            .iter()
            .filter(|each| each.tools.iter().any(|own| List::Tools.key(own) == tool))
            .all(|each| each.results.get(tool) == Some(shape))
    });
    results
}

/// The fields on which the versions of one item disagree. A field may come more than once.
fn differing_fields(versions: &[&Item]) -> impl Iterator<Item = Field> {
    let keys = versions.iter().flat_map(|item| item.fields().keys());
    keys.filter(|key| !versions.iter().all(|item| agree_on(key, versions[0], item)))
        .map(|key| Field::of_key(key))
}

/// Whether two items have the same value for a key, or both lack the key.
fn agree_on(key: &str, ours: &Item, theirs: &Item) -> bool {
    match (ours.fields().get(key), theirs.fields().get(key)) {
        (Some(ours), Some(theirs)) => same_json(ours, theirs),
        (ours, theirs) => ours == theirs,
    }
}

/// A profile with the transports of both, and with the other traits on which they agree.
fn union_of_profiles(ours: Option<Profile>, theirs: Option<Profile>) -> Option<Profile> {
    let ours = ours?;
    let theirs = theirs?;
    let serves_http = |profile: &Profile| profile.transports.contains(&Transport::Http);
    let stateless = match (serves_http(&ours), serves_http(&theirs)) {
        (true, false) => ours.stateless,
        (false, true) => theirs.stateless,
        _ => if_equal(ours.stateless, theirs.stateless),
    };
    Some(Profile {
        name: if_equal(ours.name, theirs.name),
        version: if_equal(ours.version, theirs.version),
        transports: ours.transports.union(&theirs.transports).copied().collect(),
        stateless,
    })
}

/// The value that both sides have, or `None` if they differ.
fn if_equal<T: PartialEq>(ours: Option<T>, theirs: Option<T>) -> Option<T> {
    if ours == theirs { ours } else { None }
}
