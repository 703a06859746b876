//! Walking any sequence: for a model that needs its items, and for the program's own `foreach`.

use std::ops::ControlFlow;

use super::call::{Call, DONE};
use super::collections::has_arbitrary_order;
use super::text::characters;
use super::walks::{POSITION, Pace, WalkStep};
use crate::discovery::flow::domain::{Entry, JoinKind, ObjectId, Presence, Role, Root, Value};
use crate::discovery::flow::interpreter::{Holder, MAX_REPEATS, Machine, Repetition};
use crate::discovery::flow::outcome::{Cause, Scope};
use crate::discovery::reflection::Ty;

/// The field in which a walk that the program holds as an enumerator keeps its item.
const CURRENT: &str = "current";

impl Machine<'_> {
    /// What a sequence yields now. A query or an iterator is run to find out.
    pub fn entries(&mut self, sequence: &Value) -> Vec<Entry> {
        let is_out_of_steps = self.stops_at_limit();
        if is_out_of_steps && self.is_query(sequence) {
            return vec![Entry::unknown()];
        }
        let entries = match sequence {
            Value::OneOf(_) => self.entries_of_alternatives(sequence),
            Value::Null => Vec::new(),
            Value::Text(text) => characters(text).map(Entry::once).collect(),
            _ if self.state.has_role(sequence, Role::Instance) => self.walk_all(sequence),
            _ if self.is_query(sequence) => self.run_query(sequence),
            Value::Object(id) if self.state.is_collection(sequence) => self.collection_entries(*id),
            _ => self.unknown_entries(sequence),
        };
        self.steps += entries.len() / 4;
        entries
    }

    /// The entries of each sequence that a value may be. None of them is certain.
    fn entries_of_alternatives(&mut self, sequences: &Value) -> Vec<Entry> {
        let mut entries = Vec::new();
        self.for_alternatives(sequences, |machine, sequence| {
            for entry in machine.entries(sequence) {
                entries.push(entry.at_most(Presence::Perhaps));
            }
        });
        entries
    }

    /// Gives up on a sequence, which then escapes and may yield anything or throw.
    pub(super) fn unknown_entries(&mut self, sequence: &Value) -> Vec<Entry> {
        self.escape(sequence, &Holder::Blind);
        self.may_throw(Value::Unknown);
        vec![Entry::unknown()]
    }

    /// A collection's entries in the order in which it yields them. If that is arbitrary, the second run reverses it.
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
        Entry::certain_values(self.entries(sequence))
    }

    /// The types in a sequence of `Type` objects, if it is certain which they are.
    pub(super) fn certain_types(&mut self, sequence: &Value) -> Option<Vec<Ty>> {
        let values = self.certain_values(sequence)?;
        values.iter().map(|each| each.ty().cloned()).collect()
    }

    /// Runs `work` for an entry as often as the entry may be there. Returns the join of the results.
    pub fn visit(
        &mut self,
        entry: &Entry,
        mut work: impl FnMut(&mut Self, &Value) -> Value,
    ) -> Value {
        let mut results = Vec::new();
        let mut run = |machine: &mut Self| {
            let result = work(machine, &entry.value);
            if machine.state.is_reachable {
                results.push(result);
            }
        };
        match entry.presence {
            Presence::Once => run(self),
            Presence::IfServed | Presence::Perhaps => self.perhaps(run),
            Presence::Many => self.repeat(JoinKind::Round, run),
        }
        Value::join_all(results)
    }

    /// Like [`Self::visit`], for work that has no result.
    pub fn for_entry(&mut self, entry: &Entry, mut work: impl FnMut(&mut Self, &Value)) {
        self.visit(entry, |machine, value| {
            work(machine, value);
            Value::Unknown
        });
    }

    /// Runs a query or an iterator to its end.
    pub(super) fn walk_all(&mut self, sequence: &Value) -> Vec<Entry> {
        let mut entries = Vec::new();
        self.walk(sequence, Pace::AtOnce, |machine, walk, entry| {
            if let Some(yielded) = machine.apply_steps(walk, entry) {
                entries.push(yielded);
            }
            ControlFlow::Continue(())
        });
        entries
    }

    /// Models the calls that a `foreach` makes.
    pub(super) fn enumerator_call(&mut self, call: &Call<'_>) -> Option<Value> {
        let [this] = &call.values[..] else {
            return None;
        };
        if call.name == "GetEnumerator" {
            return self.new_enumerator(this);
        }
        if !self.is_walk(this) || self.state.has_escaped(this.id()?) {
            return None;
        }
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

    /// What `GetEnumerator` gives for a query, a collection or a text.
    fn new_enumerator(&mut self, sequence: &Value) -> Option<Value> {
        let is_modelled = self.is_query(sequence)
            || self.state.is_collection(sequence)
            || sequence.text().is_some();
        if !is_modelled {
            return None;
        }
        let enumerator = self.start_walk(sequence, Pace::Gradual);
        self.repetitions.remove(&enumerator.id()?);
        Some(enumerator)
    }

    /// Models `MoveNext`.
    ///
    /// An entry that is not certain can be yielded only to a `foreach`, which then also takes a path without it.
    fn move_next(&mut self, enumerator: &Value) -> Value {
        let is_loop_condition = self.call_site.is_loop_condition;
        self.notice_changed_source(enumerator);
        while self.state.is_reachable {
            let entry = match self.next_of(enumerator) {
                WalkStep::End => {
                    let is_unchanged = self.yields_same_again(enumerator);
                    if !is_unchanged {
                        self.add_gap(Scope::Everything, Cause::ChangedQuery);
                    }
                    return false.into();
                }
                WalkStep::Entry(entry) if is_loop_condition || entry.is_certain() => entry,
                _ => return self.move_anywhere(enumerator),
            };
            // The enumerator stays at a repeated entry until a round of the loop changes nothing more.
            let is_repeated = entry.presence == Presence::Many;
            if is_repeated {
                let needs_round = self.start_repetition(enumerator);
                if !needs_round {
                    self.advance(enumerator);
                    continue;
                }
            } else {
                self.advance(enumerator);
            }
            let Some(yielded) = self.apply_steps(enumerator, entry) else {
                if is_repeated {
                    self.advance(enumerator);
                }
                if let Some(id) = enumerator.id() {
                    self.repetitions.remove(&id);
                }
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

    /// Widens the state with the last round for an entry that may be there many times. Returns whether another is due.
    fn start_repetition(&mut self, enumerator: &Value) -> bool {
        let Some(id) = enumerator.id() else {
            return false;
        };
        let mut rounds = 0;
        if let Some(mut last) = self.repetitions.remove(&id) {
            let outcome = last.before.join(&self.state, JoinKind::Round);
            self.steps += outcome.work;
            self.state = last.before;
            if !outcome.has_grown {
                return false;
            }
            rounds = last.rounds;
        }
        if rounds > MAX_REPEATS {
            self.give_up();
            return false;
        }
        let repetition = Repetition {
            before: self.state.clone(),
            rounds: rounds + 1,
        };
        self.repetitions.insert(id, repetition);
        true
    }

    /// Models `MoveNext` where the position is not known, so that the next item is any item or none.
    fn move_anywhere(&mut self, enumerator: &Value) -> Value {
        self.abandon_iterator(enumerator);
        self.forget_progress(enumerator);
        let mut candidates = Vec::new();
        for entry in self.source_entries(enumerator) {
            if let Some(yielded) = self.apply_steps(enumerator, entry.at_most(Presence::Perhaps)) {
                candidates.push(yielded.value);
            }
        }
        let Some(current) = Value::any_of(candidates) else {
            return false.into();
        };
        self.set_property(enumerator, POSITION, Value::Unknown);
        self.set_property(enumerator, CURRENT, current);
        Value::Unknown
    }
}
