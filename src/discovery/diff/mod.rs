//! Two contracts to the changes between them.

mod hints;
mod items;
mod policy;
mod prose;
mod renames;
mod schema;
mod server;

use std::collections::HashSet;

pub use policy::{Gate, Policy};
pub use schema::Reserve;
use serde_json::{Value, json};

use super::model::{Change, ChangeId, Contract, Doubts, Field, Impact, List, same_json};

/// Two programs with equally many modes are compared mode by mode, and any others by all that they may list.
fn diff(old: &Contract, new: &Contract, reserve: &mut Reserve) -> Vec<Change> {
    if old.other_modes.len() != new.other_modes.len() {
        return diff_mode(&old.across_modes(), &new.across_modes(), reserve);
    }
    let modes = old.modes().into_iter().zip(new.modes());
    let mut changes: Vec<Change> = modes
        .flat_map(|(old, new)| diff_mode(&old, &new, reserve))
        .collect();
    let mut told = HashSet::new();
    changes.retain(|change| told.insert(change.message.clone()));
    changes
}

fn diff_mode(old: &Contract, new: &Contract, reserve: &mut Reserve) -> Vec<Change> {
    let doubts = [old.doubts(), new.doubts()];
    let mut report = Report {
        contracts: [old, new],
        doubts: &doubts,
        subject: None,
        changes: Vec::new(),
        reserve,
    };
    let is_whole = !old.is_saved_reply() && !new.is_saved_reply();
    if is_whole {
        report.server();
    }
    for list in List::ALL
        .into_iter()
        .filter(|list| is_whole || *list == List::Tools)
    {
        let mut pairs = list.pair(old.list(list), new.list(list));
        renames::join(&mut pairs);
        for (old, new) in pairs {
            report.subject = old.or(new).map(|item| (list, list.key(item)));
            match (old, new) {
                (Some(old), Some(new)) => report.item(list, old, new),
                (Some(old), None) => report.removal(list, old),
                (None, _) => drop(report.add(
                    ChangeId::ItemAdded,
                    Impact::Compatible,
                    Field::Listed,
                    "was added",
                )),
            }
        }
    }
    report.changes
}

/// A change that names the parts in which two contracts differ, if they do at all.
fn any_difference(old: &Contract, new: &Contract) -> Option<Change> {
    let only_tools = old.is_saved_reply() || new.is_saved_reply();
    let [old, new] = [old, new].map(|contract| {
        let mut sorted = contract.clone();
        sorted.sort();
        if only_tools {
            json!({"tools": sorted.tools})
        } else {
            json!(sorted)
        }
    });
    let keys = [&old, &new]
        .into_iter()
        .filter_map(Value::as_object)
        .flat_map(|parts| parts.keys());
    let mut parts: Vec<String> = keys
        .filter(|key| !same_json(&old[key], &new[key]))
        .map(|key| format!("`{key}`"))
        .collect();
    parts.sort();
    parts.dedup();
    let message = format!(
        "the contracts differ in {}, in a way that changes nothing for clients",
        parts.join(", ")
    );
    (!parts.is_empty())
        .then(|| Change::new(ChangeId::OtherDifference, Impact::Wording, None, message))
}

/// The changes of one mode, as they are found.
struct Report<'a> {
    contracts: [&'a Contract; 2],
    doubts: &'a [Doubts<'a>; 2],
    /// The list and the old key of the item that is being compared.
    subject: Option<(List, &'a str)>,
    changes: Vec<Change>,
    reserve: &'a mut Reserve,
}

impl Report<'_> {
    fn add(
        &mut self,
        id: ChangeId,
        class: Impact,
        field: impl Into<Field>,
        predicate: impl Into<String>,
    ) -> &mut Change {
        let field = field.into();
        let (list, key) = self.subject.unzip();
        let mut change = Change::new(id, class, self.subject, predicate.into());
        change.uncertain = self
            .doubts
            .iter()
            .find_map(|doubts| doubts.about(list, key, &field))
            .map(str::to_owned);
        if field != Field::Listed {
            change.field = field.name().trim_start_matches('/').to_owned();
        }
        let index = self.changes.len();
        self.changes.push(change);
        &mut self.changes[index]
    }

    fn wording(&mut self, field: impl Into<Field>, what: &str, old: &Value, new: &Value) {
        if let Some(how) = prose::change(old, new) {
            let predicate = if self.subject.is_some() {
                format!("changed {what}: {how}")
            } else {
                format!("{what} changed: {how}")
            };
            self.add(ChangeId::WordingChanged, Impact::Wording, field, predicate);
        }
    }
}
