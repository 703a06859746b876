//! A walk through a sequence, one item at a time as in .NET, so that an iterator's code and a query's delegates run
//! when they would, and not at all past the item at which the walk stops.

use super::MAX_ENTRIES;
use crate::discovery::flow::domain::{Entry, Heap, Object, Presence, Role, Value};
use crate::discovery::flow::interpreter::Machine;
use crate::discovery::reflection::Ty;
use crate::metadata::symbols::generated;

/// The class of a walk. Its entries are the source's so far, before the query's streaming steps are applied to them.
const WALK: &str = "Enumerator";
pub(super) const POSITION: &str = "position";
const QUERY: &str = "query";
/// The program's own enumerator that gives further entries, or null.
const ITERATOR: &str = "iterator";
/// How many times it was not known whether that enumerator had another item.
const UNDECIDED: &str = "undecided";
const MAX_UNDECIDED: usize = 12;

/// What a walk finds at its position.
pub(super) enum Next {
    Entry(Entry),
    End,
    /// The position is not known.
    Lost,
}

impl Machine<'_> {
    /// Starts a walk. If it is `gradual`, other code runs between its items, or it may stop early.
    pub(super) fn start_walk(&mut self, sequence: &Value, is_gradual: bool) -> Value {
        let (source, _) = self.streaming_steps(sequence);
        let (iterator, entries) = match self.class_of(&source) {
            Some(_) => self.own_enumerator(&source),
            None if is_gradual && self.is_deferred_query(&source) => {
                (Value::Null, self.entries_ahead(&source))
            }
            None => (Value::Null, self.entries(&source)),
        };
        let fields = [
            (POSITION, Value::Int(0)),
            (QUERY, sequence.clone()),
            (ITERATOR, iterator),
            (UNDECIDED, Value::Int(0)),
        ];
        let walk = Object::new(Role::Helper, Some(Ty::known(WALK, Vec::new())));
        Value::Object(self.allocate(Object {
            entries,
            fields: fields.into_iter().collect(),
            ..walk
        }))
    }

    /// Asks an `IEnumerable` of the program's own for its enumerator. One of the framework's gives its entries.
    fn own_enumerator(&mut self, sequence: &Value) -> (Value, Vec<Entry>) {
        let Some(enumerator) = self.call_by_name(sequence, "GetEnumerator", &[]) else {
            return (Value::Null, self.unknown_entries(sequence));
        };
        if self.class_of(&enumerator).is_some() {
            return (enumerator, Vec::new());
        }
        let query = self.property(&enumerator, QUERY);
        (
            Value::Null,
            if query.truth() == Some(true) {
                self.entries(&query)
            } else {
                self.unknown_entries(&enumerator)
            },
        )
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
        if !self
            .streaming_steps(query)
            .1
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

    /// A collection whose count has changed under its enumerator may throw, or leave out what was removed.
    pub(super) fn notice_changed_source(&mut self, walk: &Value) {
        let (source, _) = self.streaming_steps(&self.property(walk, QUERY));
        let is_changed = |(source, walk): &(&Object, &Object)| {
            matches!(source.role, Role::List | Role::Set | Role::Dictionary)
                && source.entries.len() != walk.entries.len()
                && source.entries.iter().all(Entry::is_certain)
        };
        let Some((source, _)) = self
            .state
            .object(&source)
            .zip(self.state.object(walk))
            .filter(is_changed)
        else {
            return;
        };
        let remaining = source.entries.clone();
        let position = self.property(walk, POSITION).index().unwrap_or(0);
        self.throw_if(None, "InvalidOperationException");
        self.steps += remaining.len() / 4;
        let entries = self
            .state
            .object_mut(walk)
            .into_iter()
            .flat_map(|object| &mut object.entries);
        for entry in entries
            .skip(position)
            .take(1)
            .filter(|entry| !remaining.contains(entry))
        {
            *entry = entry.at_most(Presence::Perhaps);
        }
    }

    pub(super) fn is_walk(&self, value: &Value) -> bool {
        self.state
            .object(value)
            .is_some_and(|object| object.role == Role::Helper && object.class_name() == WALK)
    }

    pub(super) fn steps_of(&self, walk: &Value) -> Vec<Value> {
        self.streaming_steps(&self.property(walk, QUERY)).1
    }

    pub(super) fn next_of(&mut self, walk: &Value) -> Next {
        if self.has_ended(walk) {
            return Next::End;
        }
        let Some(position) = self.property(walk, POSITION).index() else {
            return Next::Lost;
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
                .map_or(Next::End, Next::Entry),
            None => Next::Lost,
        }
    }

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
        let (iterator, Some(id)) = (self.property(walk, ITERATOR), walk.id()) else {
            return;
        };
        if iterator == Value::Null {
            return;
        }
        let count = self
            .state
            .object(walk)
            .map_or(0, |object| object.entries.len());
        let undecided = self
            .property(walk, UNDECIDED)
            .index()
            .filter(|undecided| *undecided <= MAX_UNDECIDED);
        let Some(undecided) = undecided.filter(|_| count < MAX_ENTRIES) else {
            return self.abandon_iterator(walk);
        };
        let has_more = self
            .call_by_name(&iterator, "MoveNext", &[])
            .unwrap_or_default()
            .truth();
        if has_more == Some(false) {
            return;
        }
        let undecided = undecided + usize::from(has_more.is_none());
        self.set_property(walk, UNDECIDED, Value::count(undecided));
        let value = self
            .call_by_name(&iterator, "get_Current", &[])
            .unwrap_or_default();
        let presence = if undecided == 0 {
            Presence::Once
        } else {
            Presence::Perhaps
        };
        self.edit_entries(id, |entries| entries.push(Entry { value, presence }));
    }

    /// Stops following the program's own enumerator, which may then give anything.
    pub(super) fn abandon_iterator(&mut self, walk: &Value) {
        let (iterator, Some(id)) = (self.property(walk, ITERATOR), walk.id()) else {
            return;
        };
        if iterator != Value::Null {
            let rest = self.unknown_entries(&iterator);
            self.set_property(walk, ITERATOR, Value::Null);
            self.edit_entries(id, |entries| entries.extend(rest));
        }
    }

    /// Disposes of the program's own enumerator, which runs the `finally` blocks that its iterator is in.
    pub(super) fn end_walk(&mut self, walk: &Value) {
        let iterator = self.property(walk, ITERATOR);
        self.for_each(&iterator, |machine, each| {
            machine
                .call_by_name(each, "Dispose", &[])
                .unwrap_or_default()
        });
    }

    /// Whether a query that was run ahead would still give as many items, now that the loop over it has run.
    pub(super) fn was_steady(&mut self, walk: &Value) -> bool {
        let (source, _) = self.streaming_steps(&self.property(walk, QUERY));
        let walked = self
            .state
            .object(walk)
            .map(|object| object.entries.clone())
            .unwrap_or_default();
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

    /// Walks a sequence until `take` returns false. `take` is given the walk and each entry of the source.
    pub(super) fn walk(
        &mut self,
        sequence: &Value,
        is_gradual: bool,
        mut take: impl FnMut(&mut Self, &Value, Entry) -> bool,
    ) {
        let walk = self.start_walk(sequence, is_gradual);
        while let Next::Entry(entry) = self.next_of(&walk) {
            self.advance(&walk);
            if !take(self, &walk, entry) {
                break;
            }
        }
        self.end_walk(&walk);
    }
}

/// Whether anything that the program can see has changed in the objects that there were before.
pub fn has_effects(before: &Heap, after: &Heap) -> bool {
    let pairs = before
        .differences(after)
        .into_iter()
        .filter_map(|id| before.get(id).zip(after.get(id)));
    let is_visible = |object: &Object| {
        let is_iterator = object
            .ty
            .as_ref()
            .is_some_and(|ty| generated::state_machine_method(ty.simple_name()).is_some());
        object.role != Role::Helper && !is_iterator
    };
    pairs.filter(|(old, _)| is_visible(old)).any(|(old, new)| {
        // The compiler keeps each lambda's delegate in a field, once it is made.
        let mut fields = new
            .fields
            .iter()
            .filter(|(name, _)| !name.starts_with("<>"));
        old.entries != new.entries || fields.any(|(name, value)| value != old.fields.get(name))
    })
}
