//! LINQ's operators that give one value or a collection, and their twins on arrays and lists.

use super::equality::Equality;
use super::{Call, MAX_ENTRIES, class_name};
use crate::discovery::flow::domain::{Entry, Presence, Role, Value};
use crate::discovery::flow::interpreter::Machine;

impl Machine<'_> {
    pub(super) fn linq_call(&mut self, call: &Call<'_>) -> Option<Value> {
        let is_linq = matches!(
            call.class,
            "Enumerable" | "ImmutableArrayExtensions" | "CollectionExtensions"
        );
        let is_conversion = call.name.starts_with("To")
            && (call.class.starts_with("Immutable") || call.class.starts_with("Frozen"));
        if !call.owner().starts_with("System.") || !(is_linq || is_conversion) {
            return None;
        }
        let returns = &call.callee.returns;
        match (call.name, &call.values[..]) {
            ("Any" | "Last" | "LastOrDefault", [source])
            | ("Contains" | "ElementAt" | "Skip", [source, _])
                if self.selects_with_effects(source) =>
            {
                None
            }
            ("Empty", []) => Some(self.array_of([])),
            ("Range", [start, count]) => {
                let (start, count) = (
                    start.integer()?,
                    count.index().filter(|count| *count <= MAX_ENTRIES)?,
                );
                Some(self.array_of((0..count as i64).map(|step| Value::Int((start + step) as i32))))
            }
            ("Repeat", [item, count]) => {
                Some(self.array_of(vec![
                    item.clone();
                    count.index().filter(|count| *count <= MAX_ENTRIES)?
                ]))
            }
            ("AsEnumerable" | "AsReadOnly", [source]) => Some(source.clone()),
            ("ToArray" | "ToImmutableArray", [source]) => {
                let entries = self.entries(source);
                Some(self.materialize(Role::Array, returns, entries))
            }
            ("ToList" | "ToImmutableList", [source]) => {
                let entries = self.entries(source);
                Some(self.materialize(Role::List, returns, entries))
            }
            ("ToHashSet" | "ToFrozenSet" | "ToImmutableHashSet", [source, ..]) => {
                self.new_set(call, returns, source)
            }
            ("ToDictionary" | "ToFrozenDictionary", _) => self.collect_dictionary(call),
            ("Contains", [source, item, ..]) => {
                let mut equality = Equality::for_call(call, call.type_argument());
                if call.values.len() == 2 {
                    equality.comparer = self.comparer_of(source);
                }
                let entries = self.entries(source);
                Some(self.contains(&entries, item, &equality).into())
            }
            ("Sum" | "Min" | "Max" | "Aggregate", _) => self.fold(call),
            ("ElementAt", [source, index]) if call.type_of(1).name() == "System.Int32" => {
                let entries = self.entries(source);
                let list = self.new_list(entries);
                let address = self.element_address(&list, index, "ArgumentOutOfRangeException");
                Some(self.load(&address))
            }
            (name, [source, rest @ ..]) => {
                let predicate = match rest {
                    [] => None,
                    [predicate] if class_name(call.type_of(1)) == "Func" => Some(predicate),
                    _ => return self.new_query(call),
                };
                self.search(name, source, predicate)
                    .or_else(|| self.new_query(call))
            }
            _ => None,
        }
    }

    /// The operators that look for the items that pass a test.
    pub(super) fn search(
        &mut self,
        operator: &str,
        source: &Value,
        predicate: Option<&Value>,
    ) -> Option<Value> {
        let stops_early = matches!(operator, "Any" | "All" | "First" | "FirstOrDefault");
        if !stops_early
            && !matches!(
                operator,
                "Count" | "Last" | "LastOrDefault" | "Single" | "SingleOrDefault"
            )
        {
            return None;
        }
        let mut found: Vec<Entry> = Vec::new();
        self.walk(source, stops_early, |machine, walk, entry| {
            // What follows a possible hit is looked at only perhaps, but is a hit for certain if it is one.
            let is_after_hit = stops_early && !found.is_empty();
            let mut hit = None;
            machine.when((!is_after_hit).then_some(true), |machine| {
                hit = machine
                    .apply_steps(walk, entry.clone())
                    .and_then(|entry| match predicate {
                        Some(predicate) => machine.keep_if(&entry, |machine, item| {
                            machine
                                .invoke(predicate, std::slice::from_ref(item))
                                .truth()
                                .map(|passes| passes != (operator == "All"))
                        }),
                        None => Some(entry),
                    });
            });
            found.extend(hit);
            !(stops_early && found.last().is_some_and(Entry::is_certain))
        });
        let has_any = if found.iter().any(Entry::is_certain) {
            Some(true)
        } else {
            found.is_empty().then_some(false)
        };
        if operator.starts_with("Last") {
            found.drain(..found.iter().rposition(Entry::is_certain).unwrap_or(0));
        }
        if operator.starts_with("Single")
            && (found.len() > 1 || found.iter().any(|each| each.presence == Presence::Many))
        {
            self.throw_if(
                (found.iter().filter(|each| each.is_certain()).count() > 1).then_some(true),
                "InvalidOperationException",
            );
        }
        let mut values: Vec<Value> = found.iter().map(|entry| entry.value.clone()).collect();
        Some(match operator {
            "Any" => has_any.into(),
            "All" => has_any.map(|has_failure| !has_failure).into(),
            "Count" if found.iter().all(Entry::is_certain) => Value::count(found.len()),
            "Count" => Value::Unknown,
            _ => {
                if operator.ends_with("OrDefault") {
                    values.extend((has_any != Some(true)).then_some(Value::Null));
                } else {
                    self.throw_if(has_any.map(|has_any| !has_any), "InvalidOperationException");
                }
                Value::any_of(values).unwrap_or_default()
            }
        })
    }

    fn fold(&mut self, call: &Call<'_>) -> Option<Value> {
        let items = self.certain_values(call.values.first()?)?;
        match (call.name, &call.values[1..]) {
            ("Aggregate", [seed, step]) => Some(
                items
                    .into_iter()
                    .fold(seed.clone(), |all, item| self.invoke(step, &[all, item])),
            ),
            ("Aggregate", [step]) => items
                .into_iter()
                .reduce(|all, item| self.invoke(step, &[all, item])),
            (_, selector @ ([] | [Value::Delegate(_)]))
                if call.callee.returns.name() == "System.Int32" =>
            {
                let select = |item: Value| {
                    selector
                        .first()
                        .map_or(item.clone(), |selector| self.invoke(selector, &[item]))
                };
                let numbers: Option<Vec<i64>> = items
                    .into_iter()
                    .map(select)
                    .collect::<Vec<_>>()
                    .iter()
                    .map(Value::integer)
                    .collect();
                let result = numbers.and_then(|numbers| match call.name {
                    "Sum" => Some(numbers.iter().sum()),
                    "Min" => numbers.into_iter().min(),
                    _ => numbers.into_iter().max(),
                });
                Some(
                    result
                        .and_then(|number| number.try_into().ok())
                        .map(Value::Int)
                        .unwrap_or_else(|| {
                            self.may_throw(Value::Unknown);
                            Value::Unknown
                        }),
                )
            }
            _ => None,
        }
    }

    /// Whether any of the entries equals an item.
    pub fn contains(
        &mut self,
        entries: &[Entry],
        item: &Value,
        equality: &Equality,
    ) -> Option<bool> {
        let mut verdict = Some(false);
        for entry in entries {
            match self.are_equal(&entry.value, item, equality) {
                Some(true) if entry.is_certain() => return Some(true),
                Some(false) => {}
                _ => verdict = None,
            }
        }
        verdict
    }
}
