//! Walking any sequence: for a model that needs its items, and for the program's own `foreach`.

use foldhash::HashMap;

use super::collections::has_arbitrary_order;
use super::walks::{Next, POSITION};
use super::{Call, DONE};
use crate::discovery::flow::domain::{
    Entry, Join, Object, ObjectId, Presence, Role, Root, State, Value,
};
use crate::discovery::flow::interpreter::{Holder, Machine};
use crate::discovery::flow::{Cause, Scope};
use crate::discovery::reflection::Ty;

/// The field in which a walk that the program holds as an enumerator keeps its item.
const CURRENT: &str = "current";
/// The rounds that an entry which may be there many times gets to stop changing the state.
const MAX_REPEATS: usize = 12;

/// By enumerator: while it is at an entry that may be there many times, the state before it and the rounds so far.
#[derive(Default)]
pub struct Enumerations(HashMap<ObjectId, (State, usize)>);

impl Machine<'_> {
    /// What a sequence yields now.
    pub fn entries(&mut self, sequence: &Value) -> Vec<Entry> {
        if self.stops_at_limit() && self.is_query(sequence) {
            return vec![Entry::unknown()];
        }
        let entries = match (
            sequence,
            self.state
                .object(sequence)
                .map(|object| object.role.clone()),
        ) {
            (Value::OneOf(all), _) => {
                let mut entries = Vec::new();
                self.fork(all.iter(), |machine, each| {
                    entries.extend(
                        machine
                            .entries(each)
                            .iter()
                            .map(|entry| entry.at_most(Presence::Perhaps)),
                    );
                    Value::Unknown
                });
                entries
            }
            (Value::Null, _) => Vec::new(),
            (Value::Text(text), _) => text
                .encode_utf16()
                .map(|unit| Entry::once(Value::Int(unit.into())))
                .collect(),
            (Value::Object(_), Some(Role::Instance)) => self.walk_all(sequence),
            (Value::Object(_), _) if self.is_query(sequence) => self.run_query(sequence),
            (Value::Object(id), _)
                if self
                    .state
                    .object(sequence)
                    .is_some_and(Object::is_collection) =>
            {
                self.collection_entries(*id)
            }
            _ => self.unknown_entries(sequence),
        };
        self.steps += entries.len() / 4;
        entries
    }

    pub(super) fn unknown_entries(&mut self, sequence: &Value) -> Vec<Entry> {
        self.escape(sequence, &Holder::Blind);
        self.may_throw(Value::Unknown);
        vec![Entry::unknown()]
    }

    fn collection_entries(&mut self, id: ObjectId) -> Vec<Entry> {
        self.drop_duplicate_items(id);
        let mut entries = self.stored_entries(id);
        if entries.len() > 1 && self.state.heap.get(id).is_some_and(has_arbitrary_order) {
            self.has_assumed = true;
            if self.is_second_run {
                entries.reverse();
            }
        }
        entries
    }

    /// The items of a sequence, if it is certain which they are.
    pub fn certain_values(&mut self, sequence: &Value) -> Option<Vec<Value>> {
        self.entries(sequence)
            .into_iter()
            .map(|entry| entry.is_certain().then_some(entry.value))
            .collect()
    }

    /// Runs `work` for an entry as often as the entry may be there. Gives what it may return.
    pub fn visit(
        &mut self,
        entry: &Entry,
        mut work: impl FnMut(&mut Self, &Value) -> Value,
    ) -> Value {
        let mut results = Vec::new();
        let mut run = |machine: &mut Self| {
            let result = work(machine, &entry.value);
            results.extend(machine.state.is_reachable.then_some(result));
        };
        match entry.presence {
            Presence::Once => run(self),
            Presence::IfServed | Presence::Perhaps => self.perhaps(run),
            Presence::Many => self.repeat(Join::Round, run),
        }
        Value::any_of(results).unwrap_or_default()
    }

    /// Runs a query or an iterator to its end.
    pub(super) fn walk_all(&mut self, sequence: &Value) -> Vec<Entry> {
        let mut entries = Vec::new();
        self.walk(sequence, false, |machine, walk, entry| {
            entries.extend(machine.apply_steps(walk, entry));
            true
        });
        entries
    }

    pub(super) fn enumerator_call(&mut self, call: &Call<'_>) -> Option<Value> {
        let [this] = &call.values[..] else {
            return None;
        };
        if call.name == "GetEnumerator" {
            return self.new_enumerator(this);
        }
        self.state
            .object(this)
            .filter(|object| self.is_walk(this) && !object.has_escaped)?;
        match call.name {
            "MoveNext" => Some(self.move_next(this)),
            // The enumerator of a span gives addresses.
            "get_Current" if call.callee.returns.name() == Ty::REFERENCE => {
                Some(Value::address(Root::Field(this.id()?, CURRENT.into())))
            }
            "get_Current" => Some(self.property(this, CURRENT)),
            "Dispose" => {
                self.end_walk(this);
                DONE
            }
            _ => None,
        }
    }

    fn new_enumerator(&mut self, sequence: &Value) -> Option<Value> {
        let is_sequence = self.is_query(sequence)
            || self
                .state
                .object(sequence)
                .is_some_and(Object::is_collection);
        if !is_sequence && sequence.text().is_none() {
            return None;
        }
        let enumerator = self.start_walk(sequence, true);
        self.enumerations.0.remove(&enumerator.id()?);
        Some(enumerator)
    }

    fn move_next(&mut self, enumerator: &Value) -> Value {
        let is_loop_condition = self.call_site.is_loop_condition;
        self.notice_changed_source(enumerator);
        while self.state.is_reachable {
            let entry = match self.next_of(enumerator) {
                Next::End => {
                    if !self.was_steady(enumerator) {
                        self.add_gap(Scope::Everything, Cause::ChangedQuery);
                    }
                    return false.into();
                }
                Next::Entry(entry) if is_loop_condition || entry.is_certain() => entry,
                _ => return self.move_anywhere(enumerator),
            };
            let is_repeated = entry.presence == Presence::Many;
            if !is_repeated || !self.repeats_entry(enumerator) {
                self.advance(enumerator);
                if is_repeated {
                    continue;
                }
            }
            let Some(yielded) = self.apply_steps(enumerator, entry) else {
                if is_repeated {
                    self.advance(enumerator);
                }
                self.enumerations
                    .0
                    .retain(|id, _| Some(*id) != enumerator.id());
                continue;
            };
            if !yielded.is_certain() && !is_loop_condition {
                return self.move_anywhere(enumerator);
            }
            self.set_property(enumerator, CURRENT, yielded.value.clone());
            if !yielded.is_certain() {
                self.call_site.without_element = Some(self.state.clone());
            }
            return true.into();
        }
        Value::Unknown
    }

    /// Whether the loop must run once more for an entry that may be there many times.
    fn repeats_entry(&mut self, enumerator: &Value) -> bool {
        let Some(id) = enumerator.id() else {
            return false;
        };
        let Some((mut before, rounds)) = self.enumerations.0.remove(&id) else {
            self.enumerations.0.insert(id, (self.state.clone(), 1));
            return true;
        };
        let joined = before.join(&self.state, Join::Round);
        self.steps += joined.work;
        self.state = before;
        if joined.has_grown && rounds > MAX_REPEATS {
            self.give_up();
        } else if joined.has_grown {
            self.enumerations
                .0
                .insert(id, (self.state.clone(), rounds + 1));
            return true;
        }
        false
    }

    /// Where the position is not known, the next item is any or none.
    fn move_anywhere(&mut self, enumerator: &Value) -> Value {
        self.abandon_iterator(enumerator);
        self.forget_progress(enumerator);
        let entries = self
            .state
            .object(enumerator)
            .map(|object| object.entries.clone())
            .unwrap_or_default();
        let yielded: Vec<Entry> = entries
            .iter()
            .filter_map(|entry| self.apply_steps(enumerator, entry.at_most(Presence::Perhaps)))
            .collect();
        let Some(current) = Value::any_of(yielded.into_iter().map(|entry| entry.value)) else {
            return false.into();
        };
        self.set_property(enumerator, POSITION, Value::Unknown);
        self.set_property(enumerator, CURRENT, current);
        Value::Unknown
    }
}
