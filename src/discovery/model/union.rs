//! One contract that holds for each of several servers.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::{Contract, Doubt, Field, Item, List, Profile, Transport, pointer_step, same_json};

impl Contract {
    /// The contract of each mode: this one's own first.
    pub fn modes(&self) -> Vec<Cow<'_, Self>> {
        if self.other_modes.is_empty() {
            return vec![Cow::Borrowed(self)];
        }
        let first = Self {
            other_modes: Vec::new(),
            ..self.clone()
        };
        [Cow::Owned(first)]
            .into_iter()
            .chain(self.other_modes.iter().map(Cow::Borrowed))
            .collect()
    }

    /// One contract for all its modes.
    pub fn across_modes(&self) -> Cow<'_, Self> {
        if self.other_modes.is_empty() {
            return Cow::Borrowed(self);
        }
        let modes: Vec<Self> = self.modes().into_iter().map(Cow::into_owned).collect();
        Cow::Owned(Self::union(
            modes,
            "it depends on the program's mode",
            &|_, _| None,
        ))
    }

    /// Every item that any of the contracts has, with a doubt wherever they disagree.
    /// `why_missing` may give a better reason than `reason` for an item that only some have.
    pub fn union(
        contracts: Vec<Self>,
        reason: &str,
        why_missing: &dyn Fn(List, &str) -> Option<String>,
    ) -> Self {
        if contracts.len() <= 1 {
            return contracts.into_iter().next().unwrap_or_default();
        }
        let mut union = Self {
            instructions: contracts.iter().find_map(|each| each.instructions.clone()),
            server: contracts
                .iter()
                .map(|each| each.server.clone())
                .reduce(union_of_profiles)
                .flatten(),
            uncertain: contracts
                .iter()
                .flat_map(|each| each.uncertain.iter().cloned())
                .collect(),
            ..contracts[0].clone()
        };
        if contracts
            .iter()
            .any(|each| each.instructions != union.instructions)
        {
            union
                .uncertain
                .push(Doubt::about_server(Field::Instructions, reason));
        }
        if contracts
            .iter()
            .any(|each| each.protocol_version != union.protocol_version)
        {
            union
                .uncertain
                .push(Doubt::about_server(Field::ProtocolVersion, reason));
        }
        for list in List::ALL {
            let mut by_key = BTreeMap::<&str, Vec<&Item>>::new();
            for item in contracts.iter().flat_map(|each| each.list(list)) {
                by_key.entry(list.key(item)).or_default().push(item);
            }
            for (key, items) in &by_key {
                if items.len() < contracts.len() {
                    let reason = why_missing(list, key).unwrap_or_else(|| reason.to_owned());
                    union
                        .uncertain
                        .push(Doubt::about_item(list, key, Field::Listed, reason));
                }
                let fields = differing_fields(items);
                union
                    .uncertain
                    .extend(fields.map(|field| Doubt::about_item(list, key, field, reason)));
            }
            *union.list_mut(list) = by_key.into_values().map(|items| items[0].clone()).collect();
        }
        union.results = contracts
            .iter()
            .flat_map(|each| each.results.clone())
            .collect();
        union.results.retain(|tool, shape| {
            let lists_tool =
                |each: &&Self| each.tools.iter().any(|own| List::Tools.key(own) == tool);
            contracts
                .iter()
                .filter(lists_tool)
                .all(|each| each.results.get(tool) == Some(shape))
        });
        union.sort();
        union
    }
}

/// The keys on which some versions of one item disagree.
fn differing_fields<'a>(items: &'a [&Item]) -> impl Iterator<Item = Field> + 'a {
    let keys = items.iter().flat_map(|item| item.fields().keys());
    let differs = |key: &&String| {
        let agree = |item: &&Item| match (items[0].fields().get(*key), item.fields().get(*key)) {
            (Some(ours), Some(theirs)) => same_json(ours, theirs),
            (ours, theirs) => ours == theirs,
        };
        !items.iter().all(agree)
    };
    keys.filter(differs)
        .map(|key| Field::Pointer(format!("/{}", pointer_step(key))))
}

fn union_of_profiles(ours: Option<Profile>, theirs: Option<Profile>) -> Option<Profile> {
    let (ours, theirs) = (ours?, theirs?);
    let serves_http = |profile: &Profile| profile.transports.contains(&Transport::Http);
    let stateless = match (serves_http(&ours), serves_http(&theirs)) {
        (true, false) => ours.stateless,
        (false, true) => theirs.stateless,
        _ => ours
            .stateless
            .filter(|_| ours.stateless == theirs.stateless),
    };
    Some(Profile {
        name: ours.name.filter(|name| theirs.name.as_ref() == Some(name)),
        version: ours
            .version
            .filter(|version| theirs.version.as_ref() == Some(version)),
        transports: ours.transports.union(&theirs.transports).copied().collect(),
        stateless,
    })
}
