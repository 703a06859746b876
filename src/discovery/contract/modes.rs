//! From the servers that a program may start to its one contract.
//!
//! A host that is read at several moments is one server, and what differs between the moments is in doubt.
//! Hosts that are made in different places and list different things are the program's *modes*, and each mode has a
//! contract of its own.

use crate::discovery::model::{Contract, Field, List};

/// One of the servers that a program may start.
pub struct Mode {
    /// The origins of its hosts. An origin identifies the place in the code where a host is made.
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
        // The union is wanted for the profile. Its doubts would only repeat those that both modes have.
        let uncertain = twin.contract.uncertain.clone();
        let pair = vec![std::mem::take(&mut twin.contract), mode.contract];
        twin.contract = Contract {
            uncertain,
            ..Contract::union(pair, "")
        };
        twin.origins.extend(mode.origins);
    }
    distinct
}

/// Whether two contracts list the same, and have doubts about the same things for whatever reasons.
fn list_alike(ours: &Contract, theirs: &Contract) -> bool {
    ours.instructions == theirs.instructions
        && ours.protocol_version == theirs.protocol_version
        && List::ALL
            .into_iter()
            .all(|list| ours.list(list) == theirs.list(list))
        && doubted_subjects(ours) == doubted_subjects(theirs)
}

/// The list, the item and the field of each doubt in a sorted contract, without repeats.
fn doubted_subjects(contract: &Contract) -> Vec<(Option<List>, Option<&str>, &Field)> {
    let doubts = contract.uncertain.iter();
    let mut subjects: Vec<_> = doubts
        .map(|doubt| (doubt.list, doubt.item.as_deref(), &doubt.field))
        .collect();
    subjects.dedup();
    subjects
}

/// The contract of the mode that has `usual_origin`, or else of the first mode, with the other modes inside it.
pub fn combine(mut modes: Vec<Mode>, usual_origin: Option<u64>) -> Contract {
    if modes.is_empty() {
        return Contract::default();
    }
    let is_usual = |mode: &Mode| usual_origin.is_some_and(|origin| mode.origins.contains(&origin));
    let main = modes.iter().position(is_usual).unwrap_or(0);
    let mut contract = modes.remove(main).contract;
    contract.other_modes = modes.into_iter().map(|mode| mode.contract).collect();
    contract
}
