//! Walking any sequence: for a model that needs its items, and for the program's own `foreach`.

use foldhash::HashMap;

use super::{Call, DONE, MAX_ENTRIES};
use crate::discovery::flow::domain::{Entry, Join, Object, ObjectId, Presence, Role, State, Value};
use crate::discovery::flow::interpreter::{Holder, Machine};
use crate::discovery::reflection::Ty;

const ENUMERATOR: &str = "Enumerator";
/// An enumerator's fields. Its entries are the sequence's, before the query's last steps are applied to them.
const POSITION: &str = "position";
const CURRENT: &str = "current";
const QUERY: &str = "query";
/// The rounds that an entry which may be there many times gets to stop changing the state.
const MAX_REPEATS: usize = 12;

/// By enumerator: while it is at an entry that may be there many times, the state before it and the rounds so far.
#[derive(Default)]
pub struct Enumerations(HashMap<ObjectId, (State, usize)>);

impl Machine<'_> {
    /// What a sequence yields now.
    pub fn entries(&mut self, sequence: &Value) -> Vec<Entry> {
        let entries = match (sequence, self.state.object(sequence).map(|object| object.role.clone())) {
            (Value::OneOf(all), _) => {
                let mut entries = Vec::new();
                self.fork(all.iter(), |machine, each| {
                    entries.extend(machine.entries(each).iter().map(|entry| entry.at_most(Presence::Perhaps)));
                    Value::Unknown
                });
                entries
            }
            (Value::Null, _) => Vec::new(),
            (Value::Text(text), _) => text.encode_utf16().map(|unit| Entry::once(Value::Int(unit.into()))).collect(),
            (Value::Object(_), Some(Role::Instance)) => self.run_iterator(sequence),
            (Value::Object(_), _) if self.is_query(sequence) => self.run_query(sequence),
            (Value::Object(id), _) if self.state.object(sequence).is_some_and(Object::is_collection) => {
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
        if entries.len() > 1 && self.state.heap.get(id).is_some_and(super::collections::has_arbitrary_order) {
            self.has_arbitrary_order = true;
            if self.reverses_arbitrary_order {
                entries.reverse();
            }
        }
        entries
    }

    /// The items of a sequence, if it is certain which they are.
    pub fn certain_values(&mut self, sequence: &Value) -> Option<Vec<Value>> {
        self.entries(sequence).into_iter().map(|entry| entry.is_certain().then_some(entry.value)).collect()
    }

    /// Runs `work` for an entry as often as the entry may be there. Gives what it may return.
    pub fn visit(&mut self, entry: &Entry, mut work: impl FnMut(&mut Self, &Value) -> Value) -> Value {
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

    /// Walks an `IEnumerable` of the program's own.
    fn run_iterator(&mut self, sequence: &Value) -> Vec<Entry> {
        let Some(enumerator) = self.call_by_name(sequence, "GetEnumerator", &[]) else {
            return self.unknown_entries(sequence);
        };
        if self.class_of(&enumerator).is_none() {
            let query = self.property(&enumerator, QUERY);
            return if query.truth() == Some(true) { self.entries(&query) } else { self.unknown_entries(&enumerator) };
        }
        let (mut entries, mut undecided) = (Vec::new(), 0);
        let mut finished = State::default();
        while self.state.is_reachable {
            let has_more = self.call_by_name(&enumerator, "MoveNext", &[]).unwrap_or_default().truth();
            if has_more != Some(true) {
                finished.join(&self.state, Join::Paths);
                undecided += 1;
            }
            if has_more == Some(false) {
                break;
            }
            if undecided > MAX_REPEATS || entries.len() > MAX_ENTRIES {
                entries.extend(self.unknown_entries(&enumerator));
                finished.join(&self.state, Join::Paths);
                break;
            }
            let value = self.call_by_name(&enumerator, "get_Current", &[]).unwrap_or_default();
            entries.push(Entry { value, presence: if undecided == 0 { Presence::Once } else { Presence::Perhaps } });
        }
        self.state = finished;
        entries
    }

    pub(super) fn enumerator_call(&mut self, call: &Call<'_>) -> Option<Value> {
        let [this] = &call.values[..] else { return None };
        if call.name == "GetEnumerator" {
            return self.new_enumerator(this);
        }
        self.state
            .object(this)
            .filter(|object| object.role == Role::Helper && object.class_name() == ENUMERATOR && !object.has_escaped)?;
        match call.name {
            "MoveNext" => Some(self.move_next(this)),
            // The enumerator of a span gives addresses.
            "get_Current" if call.callee.returns.name() == Ty::REFERENCE => {
                Some(Value::address(crate::discovery::flow::domain::Root::Field(this.id()?, CURRENT.into())))
            }
            "get_Current" => Some(self.property(this, CURRENT)),
            "Dispose" => DONE,
            _ => None,
        }
    }

    fn new_enumerator(&mut self, sequence: &Value) -> Option<Value> {
        let is_sequence = self.is_query(sequence) || self.state.object(sequence).is_some_and(Object::is_collection);
        if !is_sequence && sequence.text().is_none() {
            return None;
        }
        let (source, _) = self.streaming_steps(sequence);
        let entries = self.entries(&source);
        let fields = [(POSITION, Value::Int(0)), (QUERY, sequence.clone())].into_iter().collect();
        let id = self.allocate(Object {
            entries,
            fields,
            ..Object::new(Role::Helper, Some(Ty::known(ENUMERATOR, Vec::new())))
        });
        self.enumerations.0.remove(&id);
        Some(Value::Object(id))
    }

    fn move_next(&mut self, enumerator: &Value) -> Value {
        let is_loop_condition = self.call_site.is_loop_condition;
        let (_, steps) = self.streaming_steps(&self.property(enumerator, QUERY));
        while self.state.is_reachable {
            let position = self.property(enumerator, POSITION).index();
            let entry =
                position.and_then(|position| Some(self.state.object(enumerator)?.entries.get(position).cloned()));
            let entry = match entry {
                Some(None) => return false.into(),
                Some(Some(entry)) if is_loop_condition || entry.is_certain() => entry,
                _ => return self.move_anywhere(enumerator, &steps),
            };
            let next = Value::count(position.unwrap_or(0) + 1);
            if entry.presence != Presence::Many || !self.repeats_entry(enumerator) {
                self.set_property(enumerator, POSITION, next.clone());
                if entry.presence == Presence::Many {
                    continue;
                }
            }
            let Some(yielded) = self.apply_steps(&steps, entry.clone()) else {
                self.set_property(enumerator, POSITION, next);
                self.enumerations.0.retain(|id, _| Some(*id) != enumerator.id());
                continue;
            };
            if !yielded.is_certain() && !is_loop_condition {
                return self.move_anywhere(enumerator, &steps);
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
        let Some(id) = enumerator.id() else { return false };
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
            self.enumerations.0.insert(id, (self.state.clone(), rounds + 1));
            return true;
        }
        false
    }

    /// Where the position is not known, the next item is any or none.
    fn move_anywhere(&mut self, enumerator: &Value, steps: &[Value]) -> Value {
        let entries = self.state.object(enumerator).map(|object| object.entries.clone()).unwrap_or_default();
        let yielded: Vec<Entry> =
            entries.iter().filter_map(|entry| self.apply_steps(steps, entry.at_most(Presence::Perhaps))).collect();
        let Some(current) = Value::any_of(yielded.into_iter().map(|entry| entry.value)) else { return false.into() };
        self.set_property(enumerator, POSITION, Value::Unknown);
        self.set_property(enumerator, CURRENT, current);
        Value::Unknown
    }
}
