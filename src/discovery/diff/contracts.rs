//! Pairs the modes and the items of two contracts, and has each pair compared.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::collector::Collector;
use super::renames;
use super::schema::Reserve;
use crate::discovery::model::{Change, ChangeId, Contract, Field, Impact, List, same_json};

/// The changes from one contract to another.
///
/// Two programs with equally many modes are compared mode by mode, and any others by all that they may list.
pub fn diff(old: &Contract, new: &Contract, reserve: &mut Reserve) -> Vec<Change> {
    if old.other_modes.len() != new.other_modes.len() {
        return diff_mode(&old.across_modes(), &new.across_modes(), reserve);
    }
    let mut changes = Vec::new();
    for (old_mode, new_mode) in old.modes().into_iter().zip(new.modes()) {
        changes.extend(diff_mode(&old_mode, &new_mode, reserve));
    }
    let mut seen = HashSet::new();
    changes.retain(|change| seen.insert(change.message.clone()));
    changes
}

fn diff_mode(old: &Contract, new: &Contract, reserve: &mut Reserve) -> Vec<Change> {
    let old_doubts = old.doubts();
    let new_doubts = new.doubts();
    let mut collector = Collector {
        old,
        new,
        old_doubts: &old_doubts,
        new_doubts: &new_doubts,
        subject: None,
        changes: Vec::new(),
        reserve,
    };
    if has_only_tools(old, new) {
        diff_list(&mut collector, List::Tools);
    } else {
        collector.compare_server();
        for list in List::ALL {
            diff_list(&mut collector, list);
        }
    }
    collector.changes
}

/// Whether only the tools can be compared, because one side is a saved reply to `tools/list`.
fn has_only_tools(old: &Contract, new: &Contract) -> bool {
    old.is_saved_reply() || new.is_saved_reply()
}

fn diff_list(collector: &mut Collector<'_>, list: List) {
    let mut pairs = list.pair(collector.old.list(list), collector.new.list(list));
    renames::join(&mut pairs);
    for (old, new) in pairs {
        collector.subject = old.or(new).map(|item| (list, list.key(item)));
        match (old, new) {
            (Some(old), Some(new)) => collector.compare_item(list, old, new),
            (Some(old), None) => collector.add_removal(list, old),
            (None, _) => {
                collector.add(
                    ChangeId::ItemAdded,
                    Impact::Compatible,
                    Field::Listed,
                    "was added",
                );
            }
        }
    }
}

/// A change that names the parts in which two contracts differ, if they do at all.
pub fn any_difference(old: &Contract, new: &Contract) -> Option<Change> {
    let only_tools = has_only_tools(old, new);
    let sorted_json = |contract: &Contract| {
        let mut sorted = contract.clone();
        sorted.sort();
        if only_tools {
            json!({"tools": sorted.tools})
        } else {
            json!(sorted)
        }
    };
    let old = sorted_json(old);
    let new = sorted_json(new);
    let keys = [&old, &new]
        .into_iter()
        .filter_map(Value::as_object)
        .flat_map(|parts| parts.keys());
    let mut parts: Vec<String> = keys
        .filter(|key| !same_json(&old[key], &new[key]))
        .map(|key| format!("`{key}`"))
        .collect();
    if parts.is_empty() {
        return None;
    }
    parts.sort();
    parts.dedup();
    let message = format!(
        "the contracts differ in {}, in a way that changes nothing for clients",
        parts.join(", ")
    );
    Some(Change::new(
        ChangeId::OtherDifference,
        Impact::Wording,
        None,
        message,
    ))
}
