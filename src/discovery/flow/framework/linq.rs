//! LINQ's operators that give one value or a collection.

use super::call::Call;
use super::equality::Equality;
use super::search::Search;
use crate::discovery::flow::domain::{Entry, MAX_ENTRIES, Role, Value};
use crate::discovery::flow::interpreter::Machine;

/// A constant count of items that is small enough for one collection.
fn affordable_count(count: &Value) -> Option<usize> {
    count.index().filter(|count| *count <= MAX_ENTRIES)
}

impl Machine<'_> {
    /// Models the methods of `Enumerable`, and the conversions to immutable and frozen collections.
    pub(super) fn linq_call(&mut self, call: &Call<'_>) -> Option<Value> {
        let is_linq = matches!(
            call.class,
            "Enumerable" | "ImmutableArrayExtensions" | "CollectionExtensions"
        );
        let is_conversion = call.name.starts_with("To")
            && (call.class.starts_with("Immutable") || call.class.starts_with("Frozen"));
        if !call.is_in_system() || !(is_linq || is_conversion) {
            return None;
        }
        let returns = &call.callee.returns;
        match (call.name, &call.values[..]) {
            // .NET may answer these without calling a `Select`, so they are not modelled if that would show.
            ("Any" | "Last" | "LastOrDefault", [source])
            | ("Contains" | "ElementAt" | "Skip", [source, _])
                if self.selects_with_effects(source) =>
            {
                None
            }
            ("Empty", []) => Some(self.array_of([])),
            ("Range", [start, count]) => {
                let start = start.integer()?;
                let end = start + affordable_count(count)? as i64;
                Some(self.array_of((start..end).map(|number| Value::Int(number as i32))))
            }
            ("Repeat", [item, count]) => {
                Some(self.array_of(vec![item.clone(); affordable_count(count)?]))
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
                Some(self.element_at(&list, index))
            }
            (name, [source, rest @ ..]) => {
                let predicate = match rest {
                    [] => None,
                    [predicate] if call.class_of(1) == "Func" => Some(predicate),
                    _ => return self.new_query(call),
                };
                match Search::named(name) {
                    Some(operator) => Some(self.search(operator, source, predicate)),
                    None => self.new_query(call),
                }
            }
            _ => None,
        }
    }

    /// Models `Aggregate`, and `Sum`, `Min` and `Max` of `int`s, if it is certain which items there are.
    fn fold(&mut self, call: &Call<'_>) -> Option<Value> {
        let items = self.certain_values(call.values.first()?)?;
        let gives_int = call.callee.returns.name() == "System.Int32";
        match (call.name, &call.values[1..]) {
            ("Aggregate", [seed, step]) => Some(self.aggregate(seed, &items, step)),
            ("Aggregate", [step]) => {
                let (first, rest) = items.split_first()?;
                Some(self.aggregate(first, rest, step))
            }
            (name, []) if gives_int => Some(self.fold_numbers(name, &items)),
            (name, [selector @ Value::Delegate(_)]) if gives_int => {
                let mut selected = Vec::new();
                for item in &items {
                    selected.push(self.invoke_with(selector, item));
                }
                Some(self.fold_numbers(name, &selected))
            }
            _ => None,
        }
    }

    /// Runs `Aggregate`, which calls `step` with the result so far and each item.
    fn aggregate(&mut self, seed: &Value, items: &[Value], step: &Value) -> Value {
        let mut result = seed.clone();
        for item in items {
            result = self.invoke(step, &[result, item.clone()]);
        }
        result
    }

    /// What `Sum`, `Min` or `Max` gives. The call may throw unless the result is a constant `int`.
    fn fold_numbers(&mut self, operator: &str, items: &[Value]) -> Value {
        let numbers: Option<Vec<i64>> = items.iter().map(Value::integer).collect();
        let result = numbers.and_then(|numbers| match operator {
            "Sum" => Some(numbers.iter().sum()),
            "Min" => numbers.into_iter().min(),
            _ => numbers.into_iter().max(),
        });
        if let Some(Ok(number)) = result.map(i32::try_from) {
            return Value::Int(number);
        }
        self.may_throw(Value::Unknown);
        Value::Unknown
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
