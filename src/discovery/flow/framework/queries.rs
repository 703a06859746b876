//! LINQ's operators that give a sequence. As in .NET, a query is run only when it is walked, and each time anew.

use std::cmp::Ordering;

use super::equality::{Equality, order_of};
use super::{Call, MAX_ENTRIES, class_name};
use crate::discovery::flow::domain::{Entry, Object, Presence, Role, Value};
use crate::discovery::flow::interpreter::{Holder, Machine};
use crate::discovery::reflection::Ty;

/// A query is a helper of the class `query.{operator}`, with these fields.
const PREFIX: &str = "query.";
const SOURCE: &str = "source";
pub(super) const ARGUMENT: &str = "argument";
const SECOND_ARGUMENT: &str = "second argument";
const COMPARER: &str = "comparer";
/// The method's first type argument.
pub(super) const TYPE: &str = "type";
/// How many queries may be built on one another.
const MAX_DEPTH: usize = 64;

/// The operators that work on one item at a time, so that their delegates run between the rounds of a `foreach`.
const STREAMING: [&str; 10] = [
    "Where",
    "Select",
    "OfType",
    "Cast",
    "IndexedWhere",
    "IndexedSelect",
    "Skip",
    "Take",
    "SkipWhile",
    "TakeWhile",
];
/// The operators that .NET runs bit by bit, and that are run here at once.
const DEFERRED: [&str; 9] = [
    "Concat",
    "Append",
    "Prepend",
    "SelectMany",
    "Distinct",
    "DistinctBy",
    "Union",
    "Except",
    "Intersect",
];
/// The operators that .NET too runs at once, when the first item is asked for.
const BUFFERING: [&str; 5] = [
    "Reverse",
    "Order",
    "OrderDescending",
    "OrderBy",
    "OrderByDescending",
];

impl Machine<'_> {
    pub(super) fn new_query(&mut self, call: &Call<'_>) -> Option<Value> {
        let parameters = &call.callee.parameters;
        let is_indexed = parameters
            .get(1)
            .is_some_and(|ty| class_name(ty) == "Func" && ty.arguments().len() == 3);
        let operator = if is_indexed {
            format!("Indexed{}", call.name)
        } else {
            call.name.to_owned()
        };
        let takes_range = parameters.iter().any(|ty| ty.name() == "System.Range");
        let is_known = STREAMING
            .iter()
            .chain(&DEFERRED)
            .chain(&BUFFERING)
            .any(|known| *known == operator);
        if !is_known || takes_range {
            return None;
        }
        let comparer = call
            .argument_of("IEqualityComparer")
            .or(call.argument_of("IComparer"));
        let argument = |position: usize| call.values.get(position).cloned().unwrap_or(Value::Null);
        let fields = [
            (SOURCE, argument(0)),
            (ARGUMENT, argument(1)),
            (SECOND_ARGUMENT, argument(2)),
            (COMPARER, comparer.cloned().unwrap_or(Value::Null)),
            (
                TYPE,
                Value::Type(call.callee.type_arguments.first()?.clone()),
            ),
        ];
        Some(self.new_helper(&format!("{PREFIX}{operator}"), fields))
    }

    pub(super) fn operator_of(&self, query: &Value) -> Option<&str> {
        let object = self
            .state
            .object(query)
            .filter(|object| object.role == Role::Helper && !object.has_escaped)?;
        object.ty.as_ref()?.name().strip_prefix(PREFIX)
    }

    pub(super) fn is_query(&self, value: &Value) -> bool {
        self.operator_of(value).is_some()
    }

    /// A sequence as a source and the streaming queries on top of it, the first to apply first.
    pub(super) fn streaming_steps(&self, sequence: &Value) -> (Value, Vec<Value>) {
        let (mut source, mut steps) = (sequence.clone(), Vec::new());
        while steps.len() < MAX_DEPTH
            && self
                .operator_of(&source)
                .is_some_and(|operator| STREAMING.contains(&operator))
        {
            let inner = self.property(&source, SOURCE);
            steps.insert(0, std::mem::replace(&mut source, inner));
        }
        (source, steps)
    }

    pub(super) fn is_deferred_query(&self, value: &Value) -> bool {
        self.operator_of(value)
            .is_some_and(|operator| DEFERRED.contains(&operator))
    }

    pub(super) fn map(
        &mut self,
        entry: &Entry,
        mut work: impl FnMut(&mut Self, &Value) -> Value,
    ) -> Entry {
        Entry {
            value: self.visit(entry, |machine, value| machine.for_each(value, &mut work)),
            presence: entry.presence,
        }
    }

    /// The entry with only the values that may pass a test. `None` if none does.
    pub fn keep_if(
        &mut self,
        entry: &Entry,
        mut test: impl FnMut(&mut Self, &Value) -> Option<bool>,
    ) -> Option<Entry> {
        let (mut kept, mut always_passes) = (Vec::new(), true);
        self.visit(entry, |machine, value| {
            machine.for_each(value, |machine, each| {
                let passes = test(machine, each);
                always_passes &= passes == Some(true);
                kept.extend((passes != Some(false)).then(|| each.clone()));
                Value::Unknown
            })
        });
        let presence = if always_passes {
            entry.presence
        } else {
            entry.presence.max(Presence::Perhaps)
        };
        Some(Entry {
            value: Value::any_of(kept)?,
            presence,
        })
    }

    pub(super) fn run_query(&mut self, query: &Value) -> Vec<Entry> {
        if self.nesting > MAX_DEPTH {
            return self.unknown_entries(query);
        }
        self.nesting += 1;
        let entries = match self.streaming_steps(query).1.is_empty() {
            true => self
                .run_whole(query)
                .filter(|entries| entries.len() <= MAX_ENTRIES),
            false => Some(self.walk_all(query)),
        };
        self.nesting -= 1;
        entries.unwrap_or_else(|| self.unknown_entries(query))
    }

    /// Runs an operator that looks at more than one item.
    fn run_whole(&mut self, query: &Value) -> Option<Vec<Entry>> {
        let operator = self.operator_of(query)?.to_owned();
        let argument = self.property(query, ARGUMENT);
        let equality = Equality {
            ty: self.property(query, TYPE).ty().cloned(),
            comparer: self.property(query, COMPARER),
        };
        let mut entries = self.entries(&self.property(query, SOURCE));
        match operator.as_str() {
            "Concat" => entries.extend(self.entries(&argument)),
            "Append" => entries.push(Entry::once(argument)),
            "Prepend" => entries.insert(0, Entry::once(argument)),
            "Reverse" => entries.reverse(),
            "SelectMany" => {
                entries =
                    self.select_many(&entries, &argument, &self.property(query, SECOND_ARGUMENT))
            }
            "Distinct" => entries = self.distinct(entries, &equality),
            "DistinctBy" => {
                let keyed = entries.iter().map(|entry| {
                    (
                        self.map(entry, |machine, item| {
                            machine.invoke(&argument, std::slice::from_ref(item))
                        })
                        .value,
                        entry.clone(),
                    )
                });
                let keyed = keyed.collect();
                entries = self.distinct_by(
                    keyed,
                    &Equality {
                        ty: None,
                        ..equality
                    },
                );
            }
            "Union" => {
                entries.extend(self.entries(&argument));
                entries = self.distinct(entries, &equality);
            }
            "Except" | "Intersect" => {
                let others = self.entries(&argument);
                let passes = |machine: &mut Self, item: &Value| {
                    machine
                        .contains(&others, item, &equality)
                        .map(|has| has == (operator == "Intersect"))
                };
                let kept = entries
                    .iter()
                    .filter_map(|entry| self.keep_if(entry, passes))
                    .collect();
                entries = self.distinct(kept, &equality);
            }
            _ => {
                let key = |machine: &mut Self, item: &Value| match operator.contains("By") {
                    true => machine.invoke(&argument, std::slice::from_ref(item)),
                    false => item.clone(),
                };
                let keyed = entries
                    .iter()
                    .map(|entry| (self.map(entry, key).value, entry.clone()))
                    .collect();
                entries = self.sorted(keyed, &equality.comparer, operator.ends_with("Descending"));
            }
        }
        Some(entries)
    }

    fn select_many(&mut self, entries: &[Entry], selector: &Value, combiner: &Value) -> Vec<Entry> {
        let mut results = Vec::new();
        for entry in entries {
            let is_one = entry.value.alternatives().len() == 1;
            let presence = if is_one {
                entry.presence
            } else {
                entry.presence.max(Presence::Perhaps)
            };
            self.map(entry, |machine, outer| {
                let inner = machine.invoke(selector, std::slice::from_ref(outer));
                for mut each in machine.entries(&inner) {
                    if *combiner != Value::Null {
                        each = machine.map(&each, |machine, item| {
                            machine.invoke(combiner, &[outer.clone(), item.clone()])
                        });
                    }
                    results.push(each.at_most(presence));
                }
                Value::Unknown
            });
        }
        results
    }

    pub(super) fn distinct(&mut self, entries: Vec<Entry>, equality: &Equality) -> Vec<Entry> {
        self.distinct_by(
            entries
                .into_iter()
                .map(|entry| (entry.value.clone(), entry))
                .collect(),
            equality,
        )
    }

    fn distinct_by(&mut self, keyed: Vec<(Value, Entry)>, equality: &Equality) -> Vec<Entry> {
        let (mut keys, mut results) = (Vec::new(), Vec::new());
        for (key, entry) in keyed {
            match self.contains(&keys, &key, equality) {
                Some(true) => continue,
                Some(false) => results.push(entry.clone()),
                None => results.push(entry.at_most(Presence::Perhaps)),
            }
            keys.push(Entry {
                value: key,
                presence: entry.presence,
            });
        }
        results
    }

    /// A stable sort. Where the order is not known, each entry may stand anywhere.
    pub(super) fn sorted(
        &mut self,
        mut keyed: Vec<(Value, Entry)>,
        comparer: &Value,
        is_descending: bool,
    ) -> Vec<Entry> {
        let compare = |a: &(Value, Entry), b: &(Value, Entry)| {
            order_of(&a.0, &b.0, comparer).map(|order| {
                if is_descending {
                    order.reverse()
                } else {
                    order
                }
            })
        };
        self.steps += keyed.len() * keyed.len() / 16;
        if !self.is_exhausted()
            && keyed
                .iter()
                .all(|a| keyed.iter().all(|b| compare(a, b).is_some()))
        {
            keyed.sort_by(|a, b| compare(a, b).unwrap_or(Ordering::Equal));
        } else {
            self.escape(comparer, &Holder::Blind);
            self.has_assumed |= keyed.len() > 1;
            if self.is_second_run {
                keyed.reverse();
            }
        }
        keyed.into_iter().map(|(_, entry)| entry).collect()
    }

    /// A collection that holds what a sequence yields now.
    pub(super) fn materialize(&mut self, role: Role, ty: &Ty, entries: Vec<Entry>) -> Value {
        Value::Object(self.allocate(Object {
            entries,
            ..Object::new(role, Some(ty.clone()))
        }))
    }
}
