//! Forks the current path into several, and joins their abstract states again.

use super::limits::MAX_REPEATS;
use super::machine::Machine;
use crate::discovery::flow::domain::{AbstractState, JoinKind, Value};

/// A fork in progress. Its work is apart from the generic [`Machine::fork`], so that it is compiled only once.
struct Fork {
    /// How many of the cases are run.
    followed: usize,
    before: AbstractState,
    joined: AbstractState,
    result: Option<Value>,
}

impl Fork {
    fn new(machine: &mut Machine<'_>) -> Self {
        Self {
            // Past the limit everything is in doubt, so one case is enough for the prediction.
            followed: if machine.stops_at_limit() {
                1
            } else {
                usize::MAX
            },
            before: std::mem::take(&mut machine.state),
            joined: AbstractState::default(),
            result: None,
        }
    }

    fn start_case(&mut self, machine: &mut Machine<'_>, is_last: bool) {
        machine.steps += 1 + self.before.heap.copy_cost();
        machine.state = if is_last {
            std::mem::take(&mut self.before)
        } else {
            self.before.clone()
        };
    }

    fn end_case(&mut self, machine: &mut Machine<'_>, value: Value) {
        if !machine.state.is_reachable {
            return;
        }
        self.result = Some(match &self.result {
            Some(earlier) => earlier.join(&value),
            None => value,
        });
        if self.joined.is_reachable {
            machine.steps += self.joined.join(&machine.state, JoinKind::Paths).work;
        } else {
            self.joined = std::mem::take(&mut machine.state);
        }
    }

    fn finish(self, machine: &mut Machine<'_>) -> Value {
        machine.state = self.joined;
        self.result.unwrap_or_default()
    }
}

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
        let mut fork = Fork::new(self);
        let mut cases = cases.into_iter().take(fork.followed).peekable();
        while let Some(case) = cases.next() {
            fork.start_case(self, cases.peek().is_none());
            let value = run(self, case);
            fork.end_case(self, value);
        }
        fork.finish(self)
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
