//! A walk through a sequence, one item at a time as in .NET, so that an iterator's code and a query's delegates run
//! when they would, and not at all past the item at which the walk stops.

use std::ops::ControlFlow;

use super::queries::Pipeline;
use crate::discovery::flow::domain::{Entry, Heap, MAX_ENTRIES, Object, Presence, Role, Value};
use crate::discovery::flow::interpreter::Machine;
use crate::discovery::reflection::Ty;
use crate::metadata::symbols::generated;

/// The class of a walk. Its entries are the source's so far, before the query's streaming steps are applied to them.
const WALK: &str = "Enumerator";
/// The field with the index of a walk's next entry.
pub(super) const POSITION: &str = "position";
/// The field with the sequence that is walked.
const QUERY: &str = "query";
/// The field with the program's own enumerator that gives further entries, or with null.
const ITERATOR: &str = "iterator";
/// The field that counts how often it was not known whether that enumerator had another item.
const UNDECIDED: &str = "undecided";
/// After so many undecided items, the program's own enumerator is taken to give anything.
const MAX_UNDECIDED: usize = 12;

/// How a sequence is walked.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pace {
    /// Other code runs between the items, or the walk may stop early.
    Gradual,
    /// All items are taken, with no other code between them.
    AtOnce,
}

/// What a walk finds at its position.
pub(super) enum WalkStep {
    Entry(Entry),
    End,
    /// The position is not known.
    Lost,
}

impl Machine<'_> {
    /// Makes the object that stands for a walk through a sequence.
    pub(super) fn start_walk(&mut self, sequence: &Value, pace: Pace) -> Value {
        let source = self.pipeline(sequence).source;
        let mut iterator = Value::Null;
        let entries = if self.class_of(&source).is_some() {
            match self.call_by_name(&source, "GetEnumerator", &[]) {
                Some(enumerator) if self.class_of(&enumerator).is_some() => {
                    iterator = enumerator;
                    Vec::new()
                }
                Some(enumerator) => self.entries_behind(&enumerator),
                None => self.unknown_entries(&source),
            }
        } else if pace == Pace::Gradual && self.is_deferred_query(&source) {
            self.entries_ahead(&source)
        } else {
            self.entries(&source)
        };
        let fields = [
            (POSITION, Value::Int(0)),
            (QUERY, sequence.clone()),
            (ITERATOR, iterator),
            (UNDECIDED, Value::Int(0)),
        ];
        let mut walk = Object::new(Role::Helper, Some(Ty::known(WALK, Vec::new())));
        walk.fields = fields.into_iter().collect();
        walk.entries = entries;
        Value::Object(self.allocate(walk))
    }

    /// The entries of the sequence that one of the framework's enumerators walks.
    fn entries_behind(&mut self, enumerator: &Value) -> Vec<Entry> {
        let query = self.property(enumerator, QUERY);
        if query.truth() == Some(true) {
            self.entries(&query)
        } else {
            self.unknown_entries(enumerator)
        }
    }

    /// Runs a whole query that .NET would run bit by bit. That gives the same only if running it changes nothing.
    fn entries_ahead(&mut self, query: &Value) -> Vec<Entry> {
        let before = self.state.clone();
        let entries = self.entries(query);
        if !self.state.is_reachable || has_effects(&before.heap, &self.state.heap) {
            self.state = before;
            return self.unknown_entries(query);
        }
        entries
    }

    /// Whether a query has a `Select` that changes something. .NET leaves out the calls whose results it does not need.
    pub(super) fn selects_with_effects(&mut self, query: &Value) -> bool {
        let steps = self.pipeline(query).steps;
        if !steps
            .iter()
            .any(|step| self.operator_of(step) == Some("Select"))
        {
            return false;
        }
        let before = self.state.clone();
        self.ignoring_exceptions(|machine| machine.entries(query));
        let has_effects = !self.state.is_reachable || has_effects(&before.heap, &self.state.heap);
        self.state = before;
        has_effects
    }

    /// Deals with a collection whose count has changed under its enumerator, which may throw or skip what was removed.
    pub(super) fn notice_changed_source(&mut self, walk: &Value) {
        let source = self.pipeline_of(walk).source;
        let Some((source, walked)) = self.state.object(&source).zip(self.state.object(walk)) else {
            return;
        };
        let is_changed = matches!(source.role, Role::List | Role::Set | Role::Dictionary)
            && source.entries.len() != walked.entries.len()
            && source.entries.iter().all(Entry::is_certain);
        if !is_changed {
            return;
        }
        let remaining = source.entries.clone();
        let position = self.property(walk, POSITION).index().unwrap_or(0);
        self.throw_if(None, "InvalidOperationException");
        self.steps += remaining.len() / 4;
        if let Some(walked) = self.state.object_mut(walk)
            && let Some(next) = walked.entries.get_mut(position)
            && !remaining.contains(next)
        {
            *next = next.at_most(Presence::Perhaps);
        }
    }

    pub(super) fn is_walk(&self, value: &Value) -> bool {
        self.state
            .object(value)
            .is_some_and(|object| object.role == Role::Helper && object.class_name() == WALK)
    }

    fn pipeline_of(&self, walk: &Value) -> Pipeline {
        self.pipeline(&self.property(walk, QUERY))
    }

    /// The streaming queries that a walk applies to each entry of its source.
    pub(super) fn steps_of(&self, walk: &Value) -> Vec<Value> {
        self.pipeline_of(walk).steps
    }

    /// The entries that a walk has taken from its source so far.
    pub(super) fn source_entries(&self, walk: &Value) -> Vec<Entry> {
        self.state
            .object(walk)
            .map_or_else(Vec::new, |object| object.entries.clone())
    }

    /// What is at a walk's position. The program's own enumerator is asked for more if that is needed.
    pub(super) fn next_of(&mut self, walk: &Value) -> WalkStep {
        if self.has_ended(walk) {
            return WalkStep::End;
        }
        let Some(position) = self.property(walk, POSITION).index() else {
            return WalkStep::Lost;
        };
        if self
            .state
            .object(walk)
            .is_some_and(|object| object.entries.len() == position)
        {
            self.pull(walk);
        }
        match self.state.object(walk) {
            Some(object) => object
                .entries
                .get(position)
                .cloned()
                .map_or(WalkStep::End, WalkStep::Entry),
            None => WalkStep::Lost,
        }
    }

    /// Moves a walk's position on by one.
    pub(super) fn advance(&mut self, walk: &Value) {
        let position = self.property(walk, POSITION).index();
        self.set_property(
            walk,
            POSITION,
            position.map_or(Value::Unknown, |position| Value::count(position + 1)),
        );
    }

    /// Takes one more entry from the program's own enumerator.
    fn pull(&mut self, walk: &Value) {
        let iterator = self.property(walk, ITERATOR);
        let Some(id) = walk.id() else {
            return;
        };
        if iterator == Value::Null {
            return;
        }
        let count = self
            .state
            .object(walk)
            .map_or(0, |object| object.entries.len());
        let mut undecided = match self.property(walk, UNDECIDED).index() {
            Some(undecided) if undecided <= MAX_UNDECIDED && count < MAX_ENTRIES => undecided,
            _ => return self.abandon_iterator(walk),
        };
        let has_more = self.call_by_name(&iterator, "MoveNext", &[]);
        match has_more.unwrap_or_default().truth() {
            Some(false) => return,
            Some(true) => {}
            None => undecided += 1,
        }
        self.set_property(walk, UNDECIDED, Value::count(undecided));
        let current = self.call_by_name(&iterator, "get_Current", &[]);
        let entry = Entry {
            value: current.unwrap_or_default(),
            presence: if undecided == 0 {
                Presence::Once
            } else {
                Presence::Perhaps
            },
        };
        self.push_entry(id, entry);
    }

    /// Stops following the program's own enumerator, which may then give anything.
    pub(super) fn abandon_iterator(&mut self, walk: &Value) {
        let iterator = self.property(walk, ITERATOR);
        if iterator != Value::Null
            && let Some(id) = walk.id()
        {
            let rest = self.unknown_entries(&iterator);
            self.set_property(walk, ITERATOR, Value::Null);
            self.edit_entries(id, |entries| entries.extend(rest));
        }
    }

    /// Disposes of the program's own enumerator, which runs the `finally` blocks that its iterator is in.
    pub(super) fn end_walk(&mut self, walk: &Value) {
        let iterator = self.property(walk, ITERATOR);
        self.for_alternatives(&iterator, |machine, each| {
            machine.call_by_name(each, "Dispose", &[]);
        });
    }

    /// Whether a query that was run ahead would still give as many items, now that the loop over it has run.
    pub(super) fn yields_same_again(&mut self, walk: &Value) -> bool {
        let source = self.pipeline_of(walk).source;
        let walked = self.source_entries(walk);
        if !self.is_deferred_query(&source) || !walked.iter().all(Entry::is_certain) {
            return true;
        }
        let before = self.state.clone();
        let again = self.entries(&source);
        self.state = before;
        let is_alike =
            |(first, second): (&Entry, &Entry)| first == second || !first.value.is_scalar();
        walked.len() == again.len() && walked.iter().zip(&again).all(is_alike)
    }

    /// Walks a sequence until `take` breaks off. `take` is given the walk and each entry of the source.
    pub(super) fn walk(
        &mut self,
        sequence: &Value,
        pace: Pace,
        mut take: impl FnMut(&mut Self, &Value, Entry) -> ControlFlow<()>,
    ) {
        let walk = self.start_walk(sequence, pace);
        while let WalkStep::Entry(entry) = self.next_of(&walk) {
            self.advance(&walk);
            if let ControlFlow::Break(()) = take(self, &walk, entry) {
                break;
            }
        }
        self.end_walk(&walk);
    }
}

/// Whether anything that the program can see has changed in the objects that there were before.
pub fn has_effects(before: &Heap, after: &Heap) -> bool {
    let differences = before.differences(after);
    let mut pairs = differences
        .into_iter()
        .filter_map(|id| before.get(id).zip(after.get(id)));
    pairs.any(|(old, new)| is_programs_state(old) && has_changed(old, new))
}

/// Whether an object is neither a model's helper nor the state machine of an iterator.
fn is_programs_state(object: &Object) -> bool {
    let is_iterator = object
        .ty
        .as_ref()
        .is_some_and(|ty| generated::state_machine_method(ty.simple_name()).is_some());
    object.role != Role::Helper && !is_iterator
}

/// Whether an object's entries or fields differ, apart from the fields that the compiler has added.
fn has_changed(old: &Object, new: &Object) -> bool {
    // The compiler keeps each lambda's delegate in a field of its own, once the delegate is made.
    let mut fields = new
        .fields
        .iter()
        .filter(|(name, _)| !name.starts_with("<>"));
    old.entries != new.entries || fields.any(|(name, value)| value != old.fields.get(name))
}
