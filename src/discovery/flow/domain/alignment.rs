//! How the entries that a collection has on two paths are joined into one list.

use super::entries::{Entry, Presence};
use super::object::Role;
use super::value::Implementation;

/// Lists that differ by more than this are joined without looking for what they share.
pub const MAX_COMPARISONS: usize = 1 << 16;

/// One of the two paths that are joined.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    Ours,
    Theirs,
}

/// Joins the entries of one collection on two paths.
pub(super) struct Joiner<'a> {
    role: &'a Role,
    /// The side on which a service collection has no MCP server, if it has one on the other side.
    unserved: Option<Side>,
}

/// An entry that has no partner on the other side.
struct Unpaired<'a> {
    /// The entry as its own side has it.
    entry: &'a Entry,
    /// Its position in the joined list.
    position: usize,
}

impl<'a> Joiner<'a> {
    /// The entries that the collection has on either path, in an order that agrees with both.
    pub fn join(role: &'a Role, ours: &[Entry], theirs: &[Entry]) -> Vec<Entry> {
        let is_served = |entries: &[Entry]| {
            matches!(role, Role::Services | Role::Provider)
                && entries.iter().any(Entry::is_server_setup)
        };
        let unserved = match (is_served(ours), is_served(theirs)) {
            (false, true) => Some(Side::Ours),
            (true, false) => Some(Side::Theirs),
            _ => None,
        };
        let joiner = Self { role, unserved };

        let is_positional = *role == Role::Array
            && ours.len() == theirs.len()
            && ours.iter().chain(theirs).all(Entry::is_certain);
        let pairs = ours.iter().zip(theirs);
        if is_positional {
            return pairs
                .map(|(ours, theirs)| joiner.on_both_sides(ours, theirs))
                .collect();
        }
        let mut joined: Vec<Entry> = pairs
            .take_while(|(ours, theirs)| ours.value == theirs.value)
            .map(|(ours, theirs)| joiner.on_both_sides(ours, theirs))
            .collect();
        let shared = joined.len();
        joined.extend(joiner.align(&ours[shared..], &theirs[shared..]));
        joined.dedup_by(|next, last| next.is_foreign_services() && last.is_foreign_services());
        joined
    }

    /// A list that has the entries of each side as a subsequence.
    fn align(&self, ours: &[Entry], theirs: &[Entry]) -> Vec<Entry> {
        let is_affordable = ours.len() * theirs.len() <= MAX_COMPARISONS;
        let mut joined = Vec::new();
        let mut only_ours = Vec::new();
        let mut only_theirs = Vec::new();
        let mut next = 0;
        for entry in ours {
            let partner = if is_affordable {
                self.partner(entry, ours, theirs, next)
            } else {
                None
            };
            let Some(partner) = partner else {
                only_ours.push(self.push_unpaired(&mut joined, entry, Side::Theirs));
                continue;
            };
            for passed in &theirs[next..partner] {
                only_theirs.push(self.push_unpaired(&mut joined, passed, Side::Ours));
            }
            joined.push(self.on_both_sides(entry, &theirs[partner]));
            next = partner + 1;
        }
        for passed in &theirs[next..] {
            only_theirs.push(self.push_unpaired(&mut joined, passed, Side::Ours));
        }
        if is_affordable {
            self.pair_reordered(&mut joined, &only_ours, &only_theirs);
        }
        joined
    }

    /// Deals with the entries that both sides hold, but in a different order.
    ///
    /// Such an entry is in the joined list twice. If a second copy changes nothing, the later copy can be certain.
    fn pair_reordered(
        &self,
        joined: &mut [Entry],
        only_ours: &[Unpaired<'_>],
        only_theirs: &[Unpaired<'_>],
    ) {
        for ours in only_ours {
            if self.is_idempotent(ours.entry)
                && let Some(theirs) = only_theirs
                    .iter()
                    .find(|theirs| theirs.entry.value == ours.entry.value)
            {
                let later = ours.position.max(theirs.position);
                joined[later] = self.on_both_sides(ours.entry, theirs.entry);
            }
        }
    }

    /// The position, from `start` on, of their entry that is the same as this entry of ours, or does the same job.
    fn partner(
        &self,
        entry: &Entry,
        ours: &[Entry],
        theirs: &[Entry],
        start: usize,
    ) -> Option<usize> {
        // These are all alike, so a match would say nothing and could cost a real one.
        if entry.is_foreign_services() {
            return None;
        }
        let is_same = |other: &Entry| self.is_same(entry, other);
        if let Some(distance) = theirs[start..].iter().position(is_same) {
            return Some(start + distance);
        }
        if theirs[..start].iter().any(is_same) {
            return None;
        }
        let is_free = |other: &Entry| !ours.iter().any(|own| self.is_same(own, other));
        let distance = theirs[start..]
            .iter()
            .position(|other| do_same_job(entry, other) && is_free(other))?;
        Some(start + distance)
    }

    /// Whether two entries have the same key, or outside a dictionary may be the same value.
    fn is_same(&self, ours: &Entry, theirs: &Entry) -> bool {
        if *self.role == Role::Dictionary {
            return ours.part(Entry::KEY) == theirs.part(Entry::KEY);
        }
        let their_values = theirs.value.alternatives();
        ours.value
            .alternatives()
            .iter()
            .any(|each| their_values.contains(each))
    }

    /// Whether a second copy of the entry in this collection would change nothing.
    fn is_idempotent(&self, entry: &Entry) -> bool {
        match self.role {
            Role::Items(_) => true,
            Role::Services | Role::Provider => {
                entry.descriptors().all(|each| !each.configures_options())
            }
            _ => false,
        }
    }

    /// The join of an entry of ours and its partner.
    fn on_both_sides(&self, ours: &Entry, theirs: &Entry) -> Entry {
        let weakest = ours.presence.max(theirs.presence);
        // A doubt on the side without a server does not count against the paths that have one.
        let presence = match self.unserved {
            _ if weakest == Presence::Many => weakest,
            Some(Side::Ours) => theirs.presence.max(weakest.min(Presence::IfServed)),
            Some(Side::Theirs) => ours.presence.max(weakest.min(Presence::IfServed)),
            None => weakest,
        };
        Entry {
            value: ours.value.join(&theirs.value),
            presence,
        }
    }

    /// Adds to the joined list an entry that the side `lacking` does not have.
    fn push_unpaired<'e>(
        &self,
        joined: &mut Vec<Entry>,
        entry: &'e Entry,
        lacking: Side,
    ) -> Unpaired<'e> {
        let presence = if self.unserved == Some(lacking) {
            Presence::IfServed
        } else {
            Presence::Perhaps
        };
        let position = joined.len();
        joined.push(entry.at_most(presence));
        Unpaired { entry, position }
    }
}

/// Whether two descriptors register the same service in the same manner, as two branches' lambdas for one job do.
fn do_same_job(ours: &Entry, theirs: &Entry) -> bool {
    let Some((ours, theirs)) = ours.descriptors().next().zip(theirs.descriptors().next()) else {
        return false;
    };
    ours.service == theirs.service
        && std::mem::discriminant(&ours.implementation)
            == std::mem::discriminant(&theirs.implementation)
        && !matches!(ours.implementation, Implementation::Marked { .. })
}
