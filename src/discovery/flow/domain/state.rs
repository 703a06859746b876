//! A state: the heap and the variables of the running methods, and how the states of two paths become one.

use std::cell::Cell;
use std::rc::Rc;

use super::entries::Joiner;
use super::heap::Heap;
use super::likeness::Likeness;
use super::{Entry, Object, ObjectId, Presence, Role, Value};
use crate::discovery::flow::notes::Marks;

#[derive(Clone, Default)]
pub struct State {
    /// Whether any path leads here. Nothing else in an unreachable state means anything.
    pub is_reachable: bool,
    pub heap: Heap,
    /// The arguments and then the locals of each running method, the innermost last.
    pub frames: Vec<Rc<Vec<Value>>>,
    pub marks: Marks,
}

/// Why two states are joined.
#[derive(Clone, Copy, PartialEq)]
pub enum Join {
    /// Two paths meet.
    Paths,
    /// The other state is this one after a round of code that may run any number of times.
    Round,
    /// The same, and the code may run again at any later time.
    Callback,
}

/// What a join did.
#[derive(Default)]
pub struct Joined {
    /// For a round: whether it added anything, so that another is needed.
    pub has_grown: bool,
    /// A measure of the time that it took.
    pub work: usize,
}

impl State {
    /// The field of a class's statics that tells whether its static constructor has run.
    pub const INITIALIZED: &str = ".cctor";

    pub fn object(&self, value: &Value) -> Option<&Object> {
        self.heap.get(value.id()?)
    }

    pub fn object_mut(&mut self, value: &Value) -> Option<&mut Object> {
        self.heap.get_mut(value.id()?)
    }

    /// Makes this state hold on the other's paths too.
    pub fn join(&mut self, other: &Self, why: Join) -> Joined {
        let mut joined = Joined {
            has_grown: false,
            work: self.heap.page_count() / 8,
        };
        if !other.is_reachable {
            return joined;
        }
        if !self.is_reachable {
            *self = other.clone();
            return Joined {
                has_grown: true,
                ..joined
            };
        }
        let before = self.heap.clone();
        let is_old = |id: ObjectId| before.get(id).is_some();
        let join_values = |ours: &Value, theirs: &Value| match why {
            Join::Paths => ours.or(theirs),
            Join::Round | Join::Callback => ours.widen(theirs, &is_old),
        };
        self.marks.join(&other.marks);
        for (ours, theirs) in self
            .frames
            .iter_mut()
            .zip(&other.frames)
            .filter(|(ours, theirs)| !Rc::ptr_eq(ours, theirs))
        {
            let variables: Vec<Value> = ours
                .iter()
                .zip(theirs.iter())
                .map(|(a, b)| join_values(a, b))
                .collect();
            joined.work += variables.len() / 4;
            joined.has_grown |= variables != **ours;
            *ours = Rc::new(variables);
        }
        for id in before.differences(&other.heap) {
            let object = match (before.shared(id), other.heap.shared(id)) {
                (Some(ours), Some(theirs)) => {
                    joined.work +=
                        1 + (ours.fields.len() + size(&ours.entries) + size(&theirs.entries)) / 4;
                    let mut object = Object::clone(ours);
                    object.has_escaped |= theirs.has_escaped;
                    object.is_exposed |= theirs.is_exposed;
                    object.fields = ours.fields.joined(&theirs.fields, join_values);
                    let likeness = Likeness {
                        heap: &other.heap,
                        comparisons: Cell::new(0),
                    };
                    object.entries = join_entries(ours, theirs, why, &likeness, &join_values);
                    joined.work += likeness.comparisons.get() / 2;
                    joined.has_grown |= differs(&object, ours);
                    note_races(&mut object, ours, theirs, why);
                    Rc::new(object)
                }
                (Some(only), None) | (None, Some(only)) => of_one_path(only),
                (None, None) => continue,
            };
            self.heap.set(id, Some(object));
        }
        joined
    }
}

/// An object that only one of the paths has made. On the other, a class may not be initialized yet.
fn of_one_path(object: &Rc<Object>) -> Rc<Object> {
    if object.role != Role::Statics {
        return object.clone();
    }
    let mut statics = Object::clone(object);
    *statics.fields.slot(&State::INITIALIZED.into()) = Value::Unknown;
    Rc::new(statics)
}

fn differs(joined: &Object, before: &Object) -> bool {
    joined.has_escaped != before.has_escaped
        || joined.entries != before.entries
        || joined
            .fields
            .iter()
            .any(|(name, value)| value != before.fields.get(name))
}

fn note_races(joined: &mut Object, ours: &Object, theirs: &Object, why: Join) {
    let is_callback = why == Join::Callback;
    let written = theirs
        .fields
        .iter()
        .filter(|(name, value)| is_callback && *value != ours.fields.get(name));
    for name in written.map(|(name, _)| name).chain(&theirs.racy_fields) {
        if !joined.racy_fields.contains(name) {
            joined.racy_fields.push(name.clone());
        }
    }
    joined.has_racy_entries |=
        theirs.has_racy_entries || (is_callback && ours.entries != theirs.entries);
}

fn join_entries(
    ours: &Object,
    theirs: &Object,
    why: Join,
    likeness: &Likeness<'_>,
    join_values: &dyn Fn(&Value, &Value) -> Value,
) -> Vec<Entry> {
    if ours.entries == theirs.entries {
        return ours.entries.clone();
    }
    if why == Join::Paths {
        return Joiner::join(&ours.role, &ours.entries, &theirs.entries);
    }
    let mut entries = ours.entries.clone();
    let is_positional = ours.role == Role::Array && entries.len() == theirs.entries.len();
    let mut additions = Vec::new();
    let mut next = 0;
    for (position, entry) in theirs.entries.iter().enumerate() {
        let is_partner = |own: &Entry| match ours.role {
            Role::Dictionary => own.part(Entry::KEY) == entry.part(Entry::KEY),
            _ => own.value == entry.value,
        };
        let partner = match is_positional {
            true => Some(position),
            false if likeness.is_spent() => None,
            false => entries[next..]
                .iter()
                .position(is_partner)
                .map(|found| next + found),
        };
        let Some(partner) = partner else {
            likeness.count((entries.len() - next) / 4);
            additions.push(entry);
            continue;
        };
        for passed in &mut entries[next..partner] {
            *passed = passed.at_most(Presence::Perhaps);
        }
        let own = &mut entries[partner];
        *own = Entry {
            value: join_values(&own.value, &entry.value),
            presence: own.presence.max(entry.presence),
        };
        next = partner + 1;
    }
    for passed in &mut entries[next..] {
        *passed = passed.at_most(Presence::Perhaps);
    }
    let adds_server = additions.iter().any(|entry| entry.is_server_setup())
        && !entries.iter().any(Entry::is_server_setup);
    for addition in additions {
        // The round that adds the server is not repeated, as far as that server is concerned.
        if adds_server {
            entries.push(addition.at_most(Presence::IfServed));
        } else {
            add_repeated(&mut entries, addition, next, likeness);
        }
    }
    entries
}

/// Adds an entry that every further round may add again.
fn add_repeated(
    entries: &mut Vec<Entry>,
    addition: &Entry,
    matched: usize,
    likeness: &Likeness<'_>,
) {
    let is_covered = |own: &Entry| {
        own.presence == Presence::Many && likeness.covers(&own.value, &addition.value, 0)
    };
    if likeness.is_spent() {
        return entries.push(addition.at_most(Presence::Many));
    }
    if entries.iter().any(is_covered) {
        return;
    }
    entries.push(addition.at_most(Presence::Many));
    // A value that differs in each round, or one that is put before others, leaves the rest of the collection open.
    let repeated = entries
        .iter()
        .filter(|entry| entry.presence == Presence::Many);
    let is_plain = !matches!(
        addition.value,
        Value::Descriptor(_) | Value::Type(_) | Value::Object(_)
    );
    if is_plain
        && matched < entries.len()
        && repeated.count() > 2
        && !entries.contains(&Entry::unknown())
    {
        entries.push(Entry::unknown());
    }
}

/// How many values the entries may have, all told.
fn size(entries: &[Entry]) -> usize {
    entries
        .iter()
        .map(|entry| entry.value.alternatives().len())
        .sum()
}
