//! LINQ's operators that look for the items which pass a test, and their counterparts on arrays and lists.

use std::ops::ControlFlow;

use super::walks::Pace;
use crate::discovery::flow::domain::{Entry, Presence, Value, negated, true_or_undecided};
use crate::discovery::flow::interpreter::Machine;

/// An operator that looks for items.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Search {
    Any,
    /// This looks for an item that fails the test.
    All,
    Count,
    First,
    FirstOrDefault,
    Last,
    LastOrDefault,
    Single,
    SingleOrDefault,
}

impl Search {
    pub fn named(method: &str) -> Option<Self> {
        Some(match method {
            "Any" => Self::Any,
            "All" => Self::All,
            "Count" => Self::Count,
            "First" => Self::First,
            "FirstOrDefault" => Self::FirstOrDefault,
            "Last" => Self::Last,
            "LastOrDefault" => Self::LastOrDefault,
            "Single" => Self::Single,
            "SingleOrDefault" => Self::SingleOrDefault,
            _ => return None,
        })
    }

    fn stops_at_first_hit(self) -> bool {
        matches!(
            self,
            Self::Any | Self::All | Self::First | Self::FirstOrDefault
        )
    }

    /// Whether the operator gives a default value where it finds nothing, and does not throw.
    fn has_default(self) -> bool {
        matches!(
            self,
            Self::FirstOrDefault | Self::LastOrDefault | Self::SingleOrDefault
        )
    }
}

impl Machine<'_> {
    /// Runs an operator on a sequence. Without a predicate, every item passes.
    pub(super) fn search(
        &mut self,
        operator: Search,
        source: &Value,
        predicate: Option<&Value>,
    ) -> Value {
        let hits = self.find_hits(operator, source, predicate);
        let has_any = Entry::has_any(&hits);
        let candidates = match operator {
            Search::Any => return has_any.into(),
            Search::All => return negated(has_any).into(),
            Search::Count if hits.iter().all(Entry::is_certain) => return Value::count(hits.len()),
            Search::Count => return Value::Unknown,
            Search::First | Search::FirstOrDefault => &hits[..],
            Search::Last | Search::LastOrDefault => {
                let last_certain = hits.iter().rposition(Entry::is_certain);
                &hits[last_certain.unwrap_or(0)..]
            }
            Search::Single | Search::SingleOrDefault => {
                self.throw_if_several(&hits);
                &hits[..]
            }
        };
        let mut values: Vec<Value> = candidates.iter().map(|entry| entry.value.clone()).collect();
        if !operator.has_default() {
            self.throw_unless(has_any, "InvalidOperationException");
        } else if has_any != Some(true) {
            values.push(Value::Null);
        }
        Value::join_all(values)
    }

    /// The entries that the operator may find, up to the point at which it surely stops.
    fn find_hits(
        &mut self,
        operator: Search,
        source: &Value,
        predicate: Option<&Value>,
    ) -> Vec<Entry> {
        let stops_early = operator.stops_at_first_hit();
        let pace = if stops_early {
            Pace::Gradual
        } else {
            Pace::AtOnce
        };
        let mut hits: Vec<Entry> = Vec::new();
        self.walk(source, pace, |machine, walk, entry| {
            // What follows a possible hit is looked at only perhaps, but is a hit for certain if it is one.
            let is_after_hit = stops_early && !hits.is_empty();
            let mut hit = None;
            machine.when(true_or_undecided(!is_after_hit), |machine| {
                hit = machine.hit_at(operator, walk, entry.clone(), predicate);
            });
            let Some(hit) = hit else {
                return ControlFlow::Continue(());
            };
            let is_last = stops_early && hit.is_certain();
            hits.push(hit);
            if is_last {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        });
        hits
    }

    /// What the operator finds in one entry of a walk's source.
    fn hit_at(
        &mut self,
        operator: Search,
        walk: &Value,
        entry: Entry,
        predicate: Option<&Value>,
    ) -> Option<Entry> {
        let entry = self.apply_steps(walk, entry)?;
        let Some(predicate) = predicate else {
            return Some(entry);
        };
        self.keep_if(&entry, |machine, item| {
            let passes = machine.invoke_with(predicate, item).truth();
            if operator == Search::All {
                negated(passes)
            } else {
                passes
            }
        })
    }

    /// Throws as `Single` does, on the paths with more than one hit.
    fn throw_if_several(&mut self, hits: &[Entry]) {
        if hits.len() > 1 || hits.iter().any(|hit| hit.presence == Presence::Many) {
            let certain_count = hits.iter().filter(|hit| hit.is_certain()).count();
            self.throw_if(
                true_or_undecided(certain_count > 1),
                "InvalidOperationException",
            );
        }
    }
}
