//! The entries of a collection, and how two paths' entries become one list.

use super::{Descriptor, Foreign, Implementation, Role, Value};

/// Lists that differ by more than this are joined without looking for what they share.
pub const MAX_COMPARISONS: usize = 1 << 16;

#[derive(Clone, PartialEq)]
pub struct Entry {
    pub value: Value,
    pub presence: Presence,
}

/// How often an entry is in its collection, from the most certain to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Presence {
    Once,
    /// Once on every path that adds an MCP server to this service collection.
    IfServed,
    /// Once or not at all.
    Perhaps,
    /// Any number of times, in any order among other such entries.
    Many,
}

impl Entry {
    /// The names under which a key-value pair keeps its parts.
    pub const KEY: &str = "Key";
    pub const VALUE: &str = "Value";

    pub fn once(value: Value) -> Self {
        Self {
            value,
            presence: Presence::Once,
        }
    }

    /// Stands for any entries at all.
    pub fn unknown() -> Self {
        Self {
            value: Value::Unknown,
            presence: Presence::Many,
        }
    }

    pub fn is_certain(&self) -> bool {
        self.presence == Presence::Once
    }

    /// The same entry, no more certain than `presence`.
    pub fn at_most(&self, presence: Presence) -> Self {
        Self {
            value: self.value.clone(),
            presence: self.presence.max(presence),
        }
    }

    /// One part of a dictionary's entry.
    pub fn part(&self, name: &str) -> Value {
        if let Value::Struct(pair) = &self.value {
            pair.get(name).clone()
        } else {
            Value::Unknown
        }
    }

    /// The descriptors that an entry of a service collection may be.
    pub fn descriptors(&self) -> impl Iterator<Item = &Descriptor> {
        self.value
            .alternatives()
            .iter()
            .filter_map(|each| match each {
                Value::Descriptor(descriptor) => Some(&**descriptor),
                _ => None,
            })
    }

    /// Whether it may be this very descriptor, and not only an equal one.
    pub fn holds(&self, descriptor: &Descriptor) -> bool {
        descriptor.service != Value::Foreign(Foreign::ServiceType)
            && self.descriptors().any(|own| std::ptr::eq(own, descriptor))
    }

    /// Whether it stands for any number of services that are neither the program's nor the SDK's.
    pub fn is_foreign_services(&self) -> bool {
        self.presence == Presence::Many
            && matches!(&self.value, Value::Descriptor(descriptor) if descriptor.service == Value::Foreign(Foreign::ServiceType))
    }

    pub fn is_server_setup(&self) -> bool {
        self.descriptors()
            .any(|descriptor| descriptor.implementation == Implementation::ServerSetup)
    }
}

/// Joins the entries of one collection on two paths.
pub(super) struct Joiner<'a> {
    role: &'a Role,
    /// For our side and theirs: whether it is a service collection without a server, beside one that has it.
    is_unserved: [bool; 2],
}

impl<'a> Joiner<'a> {
    pub fn join(role: &'a Role, ours: &[Entry], theirs: &[Entry]) -> Vec<Entry> {
        let holds_services = matches!(role, Role::Services | Role::Provider);
        let is_served = [ours, theirs]
            .map(|entries| holds_services && entries.iter().any(Entry::is_server_setup));
        let joiner = Self {
            role,
            is_unserved: [is_served[1] && !is_served[0], is_served[0] && !is_served[1]],
        };

        let is_positional =
            *role == Role::Array && ours.iter().chain(theirs).all(Entry::is_certain);
        if is_positional && ours.len() == theirs.len() {
            return ours
                .iter()
                .zip(theirs)
                .map(|(ours, theirs)| joiner.both(ours, theirs))
                .collect();
        }
        let shared = ours
            .iter()
            .zip(theirs)
            .take_while(|(ours, theirs)| ours.value == theirs.value)
            .count();
        let mut joined: Vec<Entry> = ours
            .iter()
            .zip(theirs)
            .take(shared)
            .map(|(ours, theirs)| joiner.both(ours, theirs))
            .collect();
        joined.extend(joiner.align(&ours[shared..], &theirs[shared..]));
        joined.dedup_by(|next, last| next.is_foreign_services() && last.is_foreign_services());
        joined
    }

    /// A list of which each side's is a part, in the same order.
    fn align(&self, ours: &[Entry], theirs: &[Entry]) -> Vec<Entry> {
        let is_affordable = ours.len() * theirs.len() <= MAX_COMPARISONS;
        let (mut joined, mut next) = (Vec::new(), 0);
        // The entries without a partner: the position in `joined`, and the entry as its side has it.
        let (mut ours_alone, mut theirs_alone) = (Vec::new(), Vec::new());
        let mut pass_theirs = |joined: &mut Vec<Entry>, passed: &[Entry]| {
            for entry in passed {
                theirs_alone.push((joined.len(), entry.clone()));
                joined.push(self.alone(entry, 0));
            }
        };
        for entry in ours {
            let partner = is_affordable
                .then(|| self.partner(entry, ours, theirs, next))
                .flatten();
            let Some(partner) = partner else {
                ours_alone.push((joined.len(), entry.clone()));
                joined.push(self.alone(entry, 1));
                continue;
            };
            pass_theirs(&mut joined, &theirs[next..partner]);
            joined.push(self.both(entry, &theirs[partner]));
            next = partner + 1;
        }
        pass_theirs(&mut joined, &theirs[next..]);

        // Where a second copy changes nothing, what both sides hold in another order is there by its later position.
        for (position, entry) in ours_alone
            .iter()
            .filter(|(_, entry)| is_affordable && self.is_idempotent(entry))
        {
            if let Some((other_position, other)) = theirs_alone
                .iter()
                .find(|(_, other)| other.value == entry.value)
            {
                joined[*position.max(other_position)] = self.both(entry, other);
            }
        }
        joined
    }

    /// The position from `start` on of the entry of theirs that is the same as this one of ours, or plays its part.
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
        let rest = || theirs.iter().enumerate().skip(start);
        let same = rest().find(|(_, other)| self.is_same(entry, other));
        let kin = || {
            let is_free = |other: &Entry| !ours.iter().any(|own| self.is_same(own, other));
            let has_partner = theirs.iter().any(|other| self.is_same(entry, other));
            rest().find(|(_, other)| !has_partner && are_kin(entry, other) && is_free(other))
        };
        same.or_else(kin).map(|(position, _)| position)
    }

    fn is_same(&self, ours: &Entry, theirs: &Entry) -> bool {
        match self.role {
            Role::Dictionary => ours.part(Entry::KEY) == theirs.part(Entry::KEY),
            _ => ours
                .value
                .alternatives()
                .iter()
                .any(|each| theirs.value.alternatives().contains(each)),
        }
    }

    fn is_idempotent(&self, entry: &Entry) -> bool {
        match self.role {
            Role::Items(_) => true,
            Role::Services | Role::Provider => {
                entry.descriptors().all(|each| !each.configures_options())
            }
            _ => false,
        }
    }

    fn both(&self, ours: &Entry, theirs: &Entry) -> Entry {
        let weakest = ours.presence.max(theirs.presence);
        let presence = match self.is_unserved {
            _ if weakest == Presence::Many => weakest,
            [true, _] => theirs.presence.max(weakest.min(Presence::IfServed)),
            [_, true] => ours.presence.max(weakest.min(Presence::IfServed)),
            _ => weakest,
        };
        Entry {
            value: ours.value.or(&theirs.value),
            presence,
        }
    }

    /// An entry that the side at `lacking` does not have.
    fn alone(&self, entry: &Entry, lacking: usize) -> Entry {
        entry.at_most(if self.is_unserved[lacking] {
            Presence::IfServed
        } else {
            Presence::Perhaps
        })
    }
}

/// Whether two descriptors register the same service in the same manner, as two branches' lambdas for one job do.
fn are_kin(ours: &Entry, theirs: &Entry) -> bool {
    ours.descriptors()
        .next()
        .zip(theirs.descriptors().next())
        .is_some_and(|(ours, theirs)| {
            ours.service == theirs.service
                && std::mem::discriminant(&ours.implementation)
                    == std::mem::discriminant(&theirs.implementation)
                && !matches!(ours.implementation, Implementation::Marked { .. })
        })
}
