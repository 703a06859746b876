//! The abstract state, and how the abstract states of two paths are joined.

use std::rc::Rc;

use super::alignment::Joiner;
use super::entries::Entry;
use super::heap::Heap;
use super::object::{Object, Role};
use super::subsumption::Subsumption;
use super::value::{ObjectId, Value};
use super::widening::widen_entries;
use crate::discovery::flow::notes::PathNotes;

/// What is known of the heap and of the variables of the running methods, on all paths to a point in the code.
#[derive(Clone, Default)]
pub struct AbstractState {
    /// Whether any path leads here. Nothing else in an unreachable state means anything.
    pub is_reachable: bool,
    pub heap: Heap,
    /// The arguments and then the locals of each running method, the innermost last.
    pub frames: Vec<Rc<Vec<Value>>>,
    pub notes: PathNotes,
}

/// Why two states are joined.
#[derive(Clone, Copy, PartialEq)]
pub enum JoinKind {
    /// Two paths meet.
    Paths,
    /// The other state is this one after a round of code that may run any number of times.
    Round,
    /// Like `Round`, and the code may also run again at any later time.
    Callback,
}

/// What a join did.
#[derive(Default)]
pub struct JoinOutcome {
    /// Whether the join added anything. After a round, this means that another round is needed.
    pub has_grown: bool,
    /// What the join cost, in steps of the interpreter.
    pub work: usize,
}

impl AbstractState {
    /// The field of a class's statics that tells whether its static constructor has run.
    pub const INITIALIZED: &str = ".cctor";

    /// The object that a value is, if it is one object for certain.
    pub fn object(&self, value: &Value) -> Option<&Object> {
        self.heap.get(value.id()?)
    }

    pub fn object_mut(&mut self, value: &Value) -> Option<&mut Object> {
        self.heap.get_mut(value.id()?)
    }

    /// Like [`Self::object`], but `None` too if the object has escaped.
    pub fn unescaped(&self, value: &Value) -> Option<&Object> {
        self.object(value).filter(|object| !object.has_escaped)
    }

    pub fn has_escaped(&self, id: ObjectId) -> bool {
        self.heap.get(id).is_some_and(|object| object.has_escaped)
    }

    /// Whether a value is one object for certain, and has this role.
    pub fn has_role(&self, value: &Value, role: Role) -> bool {
        self.object(value).is_some_and(|object| object.role == role)
    }

    /// Whether a value is one object for certain, and its class has this simple name.
    pub fn has_class(&self, value: &Value, class: &str) -> bool {
        self.object(value)
            .is_some_and(|object| object.class_name() == class)
    }

    pub fn is_collection(&self, value: &Value) -> bool {
        self.object(value).is_some_and(Object::is_collection)
    }

    /// What has been stored in a field of an object, whether or not the object has escaped.
    pub fn stored_field(&self, object: &Value, name: &str) -> Option<Value> {
        Some(self.object(object)?.fields.get(name).clone())
    }

    /// An argument or a local, by the depth of its frame.
    pub fn variable(&self, frame: usize, index: usize) -> Value {
        let variable = self
            .frames
            .get(frame)
            .and_then(|variables| variables.get(index));
        variable.cloned().unwrap_or_default()
    }

    pub fn variable_mut(&mut self, frame: usize, index: usize) -> Option<&mut Value> {
        Rc::make_mut(self.frames.get_mut(frame)?).get_mut(index)
    }

    /// Makes this state hold on the other state's paths too. Any kind but [`JoinKind::Paths`] widens.
    pub fn join(&mut self, other: &Self, kind: JoinKind) -> JoinOutcome {
        let mut outcome = JoinOutcome {
            has_grown: false,
            work: self.heap.copy_cost(),
        };
        if !other.is_reachable {
            return outcome;
        }
        if !self.is_reachable {
            *self = other.clone();
            outcome.has_grown = true;
            return outcome;
        }
        let before = &self.heap;
        let join = StateJoin {
            kind,
            our_heap: before,
            their_heap: &other.heap,
        };
        self.notes.join(&other.notes);
        for (ours, theirs) in self.frames.iter_mut().zip(&other.frames) {
            if !Rc::ptr_eq(ours, theirs) {
                *ours = Rc::new(join.variables(ours, theirs, &mut outcome));
            }
        }
        let mut joined_objects = Vec::new();
        for id in before.differences(&other.heap) {
            let object = match (before.shared(id), other.heap.shared(id)) {
                (Some(ours), Some(theirs)) => Rc::new(join.objects(ours, theirs, &mut outcome)),
                (Some(only), None) | (None, Some(only)) => of_one_path(only),
                (None, None) => continue,
            };
            joined_objects.push((id, object));
        }
        for (id, object) in joined_objects {
            self.heap.set(id, Some(object));
        }
        outcome
    }
}

/// Joins the parts of two abstract states.
struct StateJoin<'a> {
    kind: JoinKind,
    our_heap: &'a Heap,
    their_heap: &'a Heap,
}

impl StateJoin<'_> {
    /// Joins two values, or widens ours with theirs after a round.
    fn values(&self, ours: &Value, theirs: &Value) -> Value {
        match self.kind {
            JoinKind::Paths => ours.join(theirs),
            JoinKind::Round | JoinKind::Callback => {
                ours.widen(theirs, &|id| self.our_heap.get(id).is_some())
            }
        }
    }

    /// Joins the variables of one frame, and adds to `outcome`.
    fn variables(&self, ours: &[Value], theirs: &[Value], outcome: &mut JoinOutcome) -> Vec<Value> {
        let pairs = ours.iter().zip(theirs);
        let joined: Vec<Value> = pairs
            .map(|(ours, theirs)| self.values(ours, theirs))
            .collect();
        outcome.work += joined.len() / 4;
        outcome.has_grown |= joined != ours;
        joined
    }

    /// Joins what two paths know of the object with one id, and adds to `outcome`.
    fn objects(&self, ours: &Object, theirs: &Object, outcome: &mut JoinOutcome) -> Object {
        let join_values = |ours: &Value, theirs: &Value| self.values(ours, theirs);
        let subsumption = Subsumption::new(self.their_heap);
        let fields = ours.fields.joined(&theirs.fields, join_values);
        let entries = match self.kind {
            _ if ours.entries == theirs.entries => ours.entries.clone(),
            JoinKind::Paths => Joiner::join(&ours.role, &ours.entries, &theirs.entries),
            JoinKind::Round | JoinKind::Callback => {
                widen_entries(ours, theirs, &subsumption, &join_values)
            }
        };
        let mut joined = Object {
            role: ours.role.clone(),
            ty: ours.ty.clone(),
            fields,
            entries,
            has_escaped: ours.has_escaped || theirs.has_escaped,
            is_exposed: ours.is_exposed || theirs.is_exposed,
            racy_fields: ours.racy_fields.clone(),
            has_racy_entries: ours.has_racy_entries,
        };
        note_races(&mut joined, ours, theirs, self.kind);

        let size = ours.fields.len() + count_values(&ours.entries) + count_values(&theirs.entries);
        outcome.work += 1 + size / 4 + subsumption.comparisons() / 2;
        outcome.has_grown = outcome.has_grown || differs(&joined, ours);
        joined
    }
}

/// The join of an object that only one of the paths has made. On the other path, a class may not be initialized yet.
fn of_one_path(object: &Rc<Object>) -> Rc<Object> {
    if object.role != Role::Statics {
        return object.clone();
    }
    let mut statics = Object::clone(object);
    statics
        .fields
        .set(AbstractState::INITIALIZED, Value::Unknown);
    Rc::new(statics)
}

/// Whether a join has changed anything that the program can read from an object.
fn differs(joined: &Object, before: &Object) -> bool {
    joined.has_escaped != before.has_escaped
        || joined.entries != before.entries
        || joined
            .fields
            .paired(&before.fields)
            .any(|(_, now, earlier)| now != earlier)
}

/// Marks as racy what is racy on their path, and what a callback has written.
fn note_races(joined: &mut Object, ours: &Object, theirs: &Object, kind: JoinKind) {
    let mut mark_field = |name: &Rc<str>| {
        if !joined.racy_fields.contains(name) {
            joined.racy_fields.push(name.clone());
        }
    };
    if kind == JoinKind::Callback {
        for (name, value) in theirs.fields.iter() {
            if value != ours.fields.get(name) {
                mark_field(name);
            }
        }
        joined.has_racy_entries |= ours.entries != theirs.entries;
    }
    for name in &theirs.racy_fields {
        mark_field(name);
    }
    joined.has_racy_entries |= theirs.has_racy_entries;
}

/// How many values the entries may have, all told.
fn count_values(entries: &[Entry]) -> usize {
    entries
        .iter()
        .map(|entry| entry.value.alternatives().len())
        .sum()
}
