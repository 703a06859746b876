//! How the entries of a collection are widened after a round of code that may run any number of times.

use super::entries::{Entry, Presence};
use super::object::{Object, Role};
use super::subsumption::Subsumption;
use super::value::Value;

/// A collection with more repeated entries than this is taken to hold any plain value.
const MAX_REPEATED_ENTRIES: usize = 2;

/// The entries of a collection after any number of rounds, given the collection before and after one round.
pub(super) fn widen_entries(
    before: &Object,
    after: &Object,
    subsumption: &Subsumption<'_>,
    widen: &dyn Fn(&Value, &Value) -> Value,
) -> Vec<Entry> {
    let mut entries = before.entries.clone();
    let is_positional = before.role == Role::Array && entries.len() == after.entries.len();
    let mut additions = Vec::new();
    // The entries before this position have been matched or passed over.
    let mut next = 0;
    for (position, entry) in after.entries.iter().enumerate() {
        let partner = if is_positional {
            Some(position)
        } else if subsumption.is_spent() {
            None
        } else {
            find_partner(&before.role, &entries[next..], entry).map(|distance| next + distance)
        };
        let Some(partner) = partner else {
            subsumption.charge((entries.len() - next) / 4);
            additions.push(entry);
            continue;
        };
        mark_as_perhaps_removed(&mut entries[next..partner]);
        let own = &mut entries[partner];
        own.value = widen(&own.value, &entry.value);
        own.presence = own.presence.max(entry.presence);
        next = partner + 1;
    }
    mark_as_perhaps_removed(&mut entries[next..]);

    let adds_server = additions.iter().any(|entry| entry.is_server_setup())
        && !entries.iter().any(Entry::is_server_setup);
    for addition in additions {
        // The round that adds the server is not repeated, as far as that server is concerned.
        if adds_server {
            entries.push(addition.at_most(Presence::IfServed));
        } else {
            add_repeated(&mut entries, addition, subsumption);
        }
    }
    entries
}

/// The position of the first candidate with the entry's value, or in a dictionary with its key.
fn find_partner(role: &Role, candidates: &[Entry], entry: &Entry) -> Option<usize> {
    candidates.iter().position(|candidate| match role {
        Role::Dictionary => candidate.part(Entry::KEY) == entry.part(Entry::KEY),
        _ => candidate.value == entry.value,
    })
}

fn mark_as_perhaps_removed(entries: &mut [Entry]) {
    for entry in entries {
        entry.presence = entry.presence.max(Presence::Perhaps);
    }
}

/// Adds an entry that every further round may add again, unless a repeated entry covers it already.
fn add_repeated(entries: &mut Vec<Entry>, addition: &Entry, subsumption: &Subsumption<'_>) {
    if subsumption.is_spent() {
        entries.push(addition.at_most(Presence::Many));
        return;
    }
    let is_repeated = |entry: &&Entry| entry.presence == Presence::Many;
    let is_covered = entries
        .iter()
        .filter(is_repeated)
        .any(|own| subsumption.covers(&own.value, &addition.value));
    if is_covered {
        return;
    }
    entries.push(addition.at_most(Presence::Many));
    // A plain value that differs in each round leaves the rest of the collection open.
    let is_plain = !matches!(
        addition.value,
        Value::Descriptor(_) | Value::Type(_) | Value::Object(_)
    );
    if is_plain
        && entries.iter().filter(is_repeated).count() > MAX_REPEATED_ENTRIES
        && !entries.contains(&Entry::unknown())
    {
        entries.push(Entry::unknown());
    }
}
