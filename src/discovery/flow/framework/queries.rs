//! LINQ's operators that give a sequence. As in .NET, a query is run only when it is walked, and each time anew.

use std::cmp::Ordering;

use super::call::{Call, class_name};
use super::equality::{Equality, order_of};
use crate::discovery::flow::domain::{Entry, MAX_ENTRIES, Presence, Role, Value, negated};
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

/// An entry with the key by which it is sorted, or told from others.
pub(super) struct Keyed {
    key: Value,
    entry: Entry,
}

impl Keyed {
    /// The entries, each as its own key.
    pub fn by_value(entries: Vec<Entry>) -> Vec<Self> {
        let keyed = |entry: Entry| Self {
            key: entry.value.clone(),
            entry,
        };
        entries.into_iter().map(keyed).collect()
    }
}

/// The direction of a sort.
#[derive(Clone, Copy)]
pub(super) enum Direction {
    Ascending,
    Descending,
}

/// A sequence as a source and the streaming queries on top of it.
pub(super) struct Pipeline {
    pub source: Value,
    /// The streaming queries, in the order in which an item passes them.
    pub steps: Vec<Value>,
}

impl Machine<'_> {
    /// Makes the query for a call of an operator, without running it. `None` if the operator is not modelled.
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
        let argument = |position: usize| call.value_or_null(position).clone();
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

    /// The name of a query's operator. `None` if the value is no query, or has escaped.
    pub(super) fn operator_of(&self, query: &Value) -> Option<&str> {
        let object = self.state.unescaped(query)?;
        if object.role != Role::Helper {
            return None;
        }
        object.ty.as_ref()?.name().strip_prefix(PREFIX)
    }

    pub(super) fn is_query(&self, value: &Value) -> bool {
        self.operator_of(value).is_some()
    }

    /// Splits the streaming queries off a sequence.
    pub(super) fn pipeline(&self, sequence: &Value) -> Pipeline {
        let is_streaming = |query: &Value| {
            self.operator_of(query)
                .is_some_and(|operator| STREAMING.contains(&operator))
        };
        let mut source = sequence.clone();
        let mut steps = Vec::new();
        while steps.len() < MAX_DEPTH && is_streaming(&source) {
            let inner = self.property(&source, SOURCE);
            steps.push(source);
            source = inner;
        }
        steps.reverse();
        Pipeline { source, steps }
    }

    pub(super) fn is_deferred_query(&self, value: &Value) -> bool {
        self.operator_of(value)
            .is_some_and(|operator| DEFERRED.contains(&operator))
    }

    /// The entry with what `work` makes of each alternative of its value.
    pub(super) fn map(
        &mut self,
        entry: &Entry,
        mut work: impl FnMut(&mut Self, &Value) -> Value,
    ) -> Entry {
        Entry {
            value: self.visit(entry, |machine, value| {
                machine.map_alternatives(value, &mut work)
            }),
            presence: entry.presence,
        }
    }

    /// The entry with only the alternatives that may pass a test. `None` if none does.
    pub fn keep_if(
        &mut self,
        entry: &Entry,
        mut test: impl FnMut(&mut Self, &Value) -> Option<bool>,
    ) -> Option<Entry> {
        let mut kept = Vec::new();
        let mut always_passes = true;
        self.for_entry(entry, |machine, value| {
            machine.for_alternatives(value, |machine, each| {
                let passes = test(machine, each);
                always_passes &= passes == Some(true);
                if passes != Some(false) {
                    kept.push(each.clone());
                }
            });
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

    /// What [`Self::keep_if`] leaves of each entry.
    pub fn keep_all_if(
        &mut self,
        entries: &[Entry],
        mut test: impl FnMut(&mut Self, &Value) -> Option<bool>,
    ) -> Vec<Entry> {
        let mut kept = Vec::new();
        for entry in entries {
            if let Some(passing) = self.keep_if(entry, &mut test) {
                kept.push(passing);
            }
        }
        kept
    }

    /// Runs a query to its end, and returns what it yields.
    pub(super) fn run_query(&mut self, query: &Value) -> Vec<Entry> {
        if self.nesting > MAX_DEPTH {
            return self.unknown_entries(query);
        }
        self.nesting += 1;
        let entries = if self.pipeline(query).steps.is_empty() {
            self.run_whole(query)
                .filter(|entries| entries.len() <= MAX_ENTRIES)
        } else {
            Some(self.walk_all(query))
        };
        self.nesting -= 1;
        match entries {
            Some(entries) => entries,
            None => self.unknown_entries(query),
        }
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
                let combiner = self.property(query, SECOND_ARGUMENT);
                entries = self.select_many(&entries, &argument, &combiner);
            }
            "Distinct" => entries = self.distinct(entries, &equality),
            "DistinctBy" => {
                let keyed = self.with_keys(entries, Some(&argument));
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
                let kept = self.keep_all_if(&entries, |machine, item| {
                    let is_shared = machine.contains(&others, item, &equality);
                    if operator == "Except" {
                        negated(is_shared)
                    } else {
                        is_shared
                    }
                });
                entries = self.distinct(kept, &equality);
            }
            // What is left is `Order`, `OrderBy`, and each of them with `Descending`.
            _ => {
                let selector = if operator.contains("By") {
                    Some(&argument)
                } else {
                    None
                };
                let direction = if operator.ends_with("Descending") {
                    Direction::Descending
                } else {
                    Direction::Ascending
                };
                let keyed = self.with_keys(entries, selector);
                entries = self.sorted(keyed, &equality.comparer, direction);
            }
        }
        Some(entries)
    }

    /// Each entry with the key that a selector gives for it. Without a selector, an item is its own key.
    fn with_keys(&mut self, entries: Vec<Entry>, selector: Option<&Value>) -> Vec<Keyed> {
        let mut keyed = Vec::new();
        for entry in entries {
            let keys = self.map(&entry, |machine, item| match selector {
                Some(selector) => machine.invoke_with(selector, item),
                None => item.clone(),
            });
            keyed.push(Keyed {
                key: keys.value,
                entry,
            });
        }
        keyed
    }

    /// Runs `SelectMany`. `combiner` is null for the overload that has none.
    fn select_many(&mut self, entries: &[Entry], selector: &Value, combiner: &Value) -> Vec<Entry> {
        let mut results = Vec::new();
        for entry in entries {
            let presence = entry.presence_of_alternatives();
            self.map(entry, |machine, outer| {
                let inner = machine.invoke_with(selector, outer);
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

    /// The entries without those that equal an earlier one.
    pub(super) fn distinct(&mut self, entries: Vec<Entry>, equality: &Equality) -> Vec<Entry> {
        self.distinct_by(Keyed::by_value(entries), equality)
    }

    /// The entries without those whose key equals an earlier one's.
    fn distinct_by(&mut self, keyed: Vec<Keyed>, equality: &Equality) -> Vec<Entry> {
        let mut keys = Vec::new();
        let mut results = Vec::new();
        for Keyed { key, entry } in keyed {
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

    /// Sorts stably by key. Where the order is not known, the first run keeps it as it is and the second reverses it.
    pub(super) fn sorted(
        &mut self,
        mut keyed: Vec<Keyed>,
        comparer: &Value,
        direction: Direction,
    ) -> Vec<Entry> {
        let compare = |a: &Keyed, b: &Keyed| {
            let order = order_of(&a.key, &b.key, comparer)?;
            Some(match direction {
                Direction::Ascending => order,
                Direction::Descending => order.reverse(),
            })
        };
        self.steps += keyed.len() * keyed.len() / 16;
        let is_order_known = !self.is_exhausted()
            && keyed
                .iter()
                .all(|a| keyed.iter().all(|b| compare(a, b).is_some()));
        if is_order_known {
            keyed.sort_by(|a, b| compare(a, b).unwrap_or(Ordering::Equal));
        } else {
            self.escape(comparer, &Holder::Blind);
            self.has_assumed |= keyed.len() > 1;
            if self.is_second_run {
                keyed.reverse();
            }
        }
        keyed.into_iter().map(|each| each.entry).collect()
    }

    /// A new collection of the type `ty` with these entries.
    pub(super) fn materialize(&mut self, role: Role, ty: &Ty, entries: Vec<Entry>) -> Value {
        self.new_collection(role, Some(ty.clone()), entries)
    }
}
