//! From the servers that a program may start to its one contract.
//!
//! A host that is read at several moments is one server, and what differs between the moments is in doubt. Hosts that
//! are made in different places and list different things are the program's *modes*, and each has a contract of its own.

use crate::discovery::model::{Contract, Field, List};

/// The contracts of the servers of one origin.
pub struct Mode {
    pub origins: Vec<u64>,
    pub contract: Contract,
}

/// Joins the modes that a client cannot tell apart by their lists, such as one over stdio and one over HTTP.
pub fn distinct(modes: Vec<Mode>) -> Vec<Mode> {
    let mut distinct: Vec<Mode> = Vec::new();
    for mode in modes {
        let Some(twin) = distinct
            .iter_mut()
            .find(|known| list_alike(&known.contract, &mode.contract))
        else {
            distinct.push(mode);
            continue;
        };
        let uncertain = twin.contract.uncertain.clone();
        let pair = vec![std::mem::take(&mut twin.contract), mode.contract];
        twin.contract = Contract {
            uncertain,
            ..Contract::union(pair, "", &|_, _| None)
        };
        twin.origins.extend(mode.origins);
    }
    distinct
}

fn list_alike(ours: &Contract, theirs: &Contract) -> bool {
    let subjects = |contract: &Contract| {
        let mut subjects: Vec<(Option<List>, Option<String>, Field)> = contract
            .uncertain
            .iter()
            .map(|doubt| (doubt.list, doubt.item.clone(), doubt.field.clone()))
            .collect();
        subjects.dedup();
        subjects
    };
    ours.instructions == theirs.instructions
        && ours.protocol_version == theirs.protocol_version
        && List::ALL
            .into_iter()
            .all(|list| ours.list(list) == theirs.list(list))
        && subjects(ours) == subjects(theirs)
}

/// The contract of the mode that starts from `usual`, or else of the first, with the others inside it.
pub fn combine(mut modes: Vec<Mode>, usual: Option<u64>) -> Contract {
    let first = modes
        .iter()
        .position(|mode| usual.is_some_and(|origin| mode.origins.contains(&origin)))
        .unwrap_or(0);
    if modes.is_empty() {
        return Contract::default();
    }
    let contract = modes.remove(first).contract;
    Contract {
        other_modes: modes.into_iter().map(|mode| mode.contract).collect(),
        ..contract
    }
}
