//! LINQ's operators that work on one item at a time, such as `Where` and `Take`.

use super::queries::{ARGUMENT, TYPE};
use crate::discovery::flow::domain::{Entry, Presence, Value, negated};
use crate::discovery::flow::interpreter::Machine;

/// The field in which a walk keeps the progress of the step at an index: the items that have reached it, or for
/// `SkipWhile` and `TakeWhile` whether one has failed the test. A field that is not set yet reads as zero.
fn progress_field(index: usize) -> String {
    format!("step {index}")
}

impl Machine<'_> {
    /// The progress of a walk's step at an index. See [`progress_field`].
    fn progress(&self, walk: &Value, index: usize) -> Value {
        match self.state.stored_field(walk, &progress_field(index)) {
            Some(Value::Null) => Value::Int(0),
            Some(known @ Value::Int(_)) => known,
            _ => Value::Unknown,
        }
    }

    /// Makes the progress of every step of a walk unknown.
    pub(super) fn forget_progress(&mut self, walk: &Value) {
        for index in 0..self.steps_of(walk).len() {
            self.set_property(walk, &progress_field(index), Value::Unknown);
        }
    }

    /// Whether a `Take` or a `TakeWhile` has had its last item for certain.
    pub(super) fn has_ended(&self, walk: &Value) -> bool {
        self.steps_of(walk).iter().enumerate().any(|(index, step)| {
            let progress = self.progress(walk, index);
            match self.operator_of(step) {
                Some("Take") => is_below(&progress, &self.property(step, ARGUMENT)) == Some(false),
                Some("TakeWhile") => progress.truth() == Some(true),
                _ => false,
            }
        })
    }

    /// What a walk's streaming queries make of one entry. `None` if they drop it.
    pub(super) fn apply_steps(&mut self, walk: &Value, mut entry: Entry) -> Option<Entry> {
        for (index, step) in self.steps_of(walk).iter().enumerate() {
            entry = self.apply_streaming_step(walk, index, step, &entry)?;
        }
        Some(entry)
    }

    /// What the query `step`, which is at `index` in a walk, makes of one entry. `None` if it drops the entry.
    fn apply_streaming_step(
        &mut self,
        walk: &Value,
        index: usize,
        step: &Value,
        entry: &Entry,
    ) -> Option<Entry> {
        let operator = self.operator_of(step)?.to_owned();
        let argument = self.property(step, ARGUMENT);
        let ty = self.property(step, TYPE);
        let call = |machine: &mut Self, item: &Value| machine.invoke_with(&argument, item);
        match operator.as_str() {
            "Where" => self.keep_if(entry, |machine, item| call(machine, item).truth()),
            "OfType" => self.keep_if(entry, |machine, item| machine.is_instance(item, ty.ty()?)),
            "Select" => Some(self.map(entry, call)),
            "Cast" => Some(self.map(entry, |machine, item| match ty.ty() {
                Some(ty) => machine.cast(item, ty),
                None => Value::Unknown,
            })),
            "TakeWhile" => entry.kept_if(self.extend_prefix(walk, index, entry, call)),
            "SkipWhile" => entry.kept_if(negated(self.extend_prefix(walk, index, entry, call))),
            // The other operators go by the entry's position.
            operator => {
                let position = self.count_entry(walk, index, entry);
                let call = |machine: &mut Self, item: &Value| {
                    machine.invoke(&argument, &[item.clone(), position.clone()])
                };
                match operator {
                    "IndexedSelect" => Some(self.map(entry, call)),
                    "IndexedWhere" => {
                        self.keep_if(entry, |machine, item| call(machine, item).truth())
                    }
                    "Take" => entry.kept_if(is_below(&position, &argument)),
                    // This is `Skip`.
                    _ => entry.kept_if(negated(is_below(&position, &argument))),
                }
            }
        }
    }

    /// Counts an entry that reaches a step, and returns its position among those that do.
    fn count_entry(&mut self, walk: &Value, index: usize, entry: &Entry) -> Value {
        let position = self.progress(walk, index);
        let next = match position.index() {
            Some(position) if entry.is_certain() => Value::count(position + 1),
            _ => Value::Unknown,
        };
        self.set_property(walk, &progress_field(index), next);
        if entry.presence == Presence::Many {
            Value::Unknown
        } else {
            position
        }
    }

    /// Tests an entry for `TakeWhile` or `SkipWhile`, and returns whether it and all before it have passed.
    fn extend_prefix(
        &mut self,
        walk: &Value,
        index: usize,
        entry: &Entry,
        test: impl FnMut(&mut Self, &Value) -> Value,
    ) -> Option<bool> {
        let had_failure = self.progress(walk, index).truth();
        if had_failure == Some(true) {
            return Some(false);
        }
        let reached = if had_failure.is_some() {
            entry.clone()
        } else {
            entry.at_most(Presence::Perhaps)
        };
        let has_failure = match self.visit(&reached, test).truth() {
            Some(true) => had_failure,
            Some(false) if entry.is_certain() => Some(true),
            _ => None,
        };
        self.set_property(walk, &progress_field(index), has_failure.into());
        negated(has_failure)
    }
}

fn is_below(position: &Value, count: &Value) -> Option<bool> {
    Some(position.integer()? < count.integer()?)
}
