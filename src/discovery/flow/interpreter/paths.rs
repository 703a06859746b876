//! Forks the current path into several, and joins their abstract states again.

use super::limits::MAX_REPEATS;
use super::machine::Machine;
use crate::discovery::flow::domain::{AbstractState, JoinKind, Value};

impl Machine<'_> {
    /// Ends the current path. The result is there for callers that must return a value, and means nothing.
    pub fn halt(&mut self) -> Value {
        self.state = AbstractState::default();
        Value::Unknown
    }

    /// Runs each case on a path of its own, and then joins the paths. Returns the join of what the cases return.
    pub fn fork<T>(
        &mut self,
        cases: impl IntoIterator<Item = T>,
        mut run: impl FnMut(&mut Self, T) -> Value,
    ) -> Value {
        // Past the limit everything is in doubt, so one case is enough for the prediction.
        let followed = if self.stops_at_limit() { 1 } else { usize::MAX };
        let mut cases = cases.into_iter().take(followed).peekable();
        let mut before = std::mem::take(&mut self.state);
        let mut joined = AbstractState::default();
        let mut result: Option<Value> = None;
        while let Some(case) = cases.next() {
            self.steps += 1 + before.heap.copy_cost();
            let is_last = cases.peek().is_none();
            self.state = if is_last {
                std::mem::take(&mut before)
            } else {
                before.clone()
            };
            let value = run(self, case);
            if !self.state.is_reachable {
                continue;
            }
            result = Some(match result {
                Some(earlier) => earlier.join(&value),
                None => value,
            });
            if joined.is_reachable {
                self.steps += joined.join(&self.state, JoinKind::Paths).work;
            } else {
                joined = std::mem::take(&mut self.state);
            }
        }
        self.state = joined;
        result.unwrap_or_default()
    }

    /// Runs `work` for each alternative of a value, each on a path of its own. Returns the join of the results.
    pub fn map_alternatives(
        &mut self,
        value: &Value,
        mut work: impl FnMut(&mut Self, &Value) -> Value,
    ) -> Value {
        match value {
            Value::OneOf(all) => self.fork(all.iter(), work),
            _ => work(self, value),
        }
    }

    /// Like [`Self::map_alternatives`], for work that has no result.
    pub fn for_alternatives(&mut self, value: &Value, mut work: impl FnMut(&mut Self, &Value)) {
        self.map_alternatives(value, |machine, each| {
            work(machine, each);
            Value::Unknown
        });
    }

    /// Runs `work` on one path and not on another, and joins the two.
    pub fn perhaps(&mut self, mut work: impl FnMut(&mut Self)) {
        self.fork([true, false], |machine, happens| {
            if happens {
                work(machine);
            }
            Value::Unknown
        });
    }

    /// Runs `work` if a condition holds, and perhaps if the condition is not known.
    pub fn when(&mut self, condition: Option<bool>, mut work: impl FnMut(&mut Self)) {
        match condition {
            Some(true) => work(self),
            Some(false) => {}
            None => self.perhaps(work),
        }
    }

    /// Runs `work` as code that may run any number of times, none included, until the abstract state stops growing.
    pub fn repeat(&mut self, kind: JoinKind, mut work: impl FnMut(&mut Self)) {
        for _ in 0..MAX_REPEATS {
            if self.stops_at_limit() {
                return;
            }
            let mut before = self.state.clone();
            work(self);
            let joined = before.join(&self.state, kind);
            self.state = before;
            self.steps += joined.work;
            if !joined.has_grown {
                return;
            }
        }
        self.give_up();
    }
}
