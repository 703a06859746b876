//! LINQ's operators that work on one item at a time, such as `Where` and `Take`.

use super::queries::{ARGUMENT, TYPE};
use crate::discovery::flow::domain::{Entry, Presence, Value};
use crate::discovery::flow::interpreter::Machine;

/// The field in which a walk keeps the progress of the step at an index: the items that have reached it, or for
/// `SkipWhile` and `TakeWhile` whether one has failed the test. A field that is not set yet reads as zero.
fn progress_field(index: usize) -> String {
    format!("step {index}")
}

impl Machine<'_> {
    fn progress(&self, walk: &Value, index: usize) -> Value {
        let field = self
            .state
            .object(walk)
            .map(|object| object.fields.get(&progress_field(index)));
        match field {
            Some(Value::Null) => Value::Int(0),
            Some(known @ Value::Int(_)) => known.clone(),
            _ => Value::Unknown,
        }
    }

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
            let operator = self.operator_of(step)?.to_owned();
            let (argument, ty) = (self.property(step, ARGUMENT), self.property(step, TYPE));
            let call = |machine: &mut Self, item: &Value| {
                machine.invoke(&argument, std::slice::from_ref(item))
            };
            entry = match operator.as_str() {
                "Where" => self.keep_if(&entry, |machine, item| call(machine, item).truth())?,
                "OfType" => {
                    self.keep_if(&entry, |machine, item| machine.is_instance(item, ty.ty()?))?
                }
                "Select" => self.map(&entry, call),
                "Cast" => self.map(&entry, |machine, item| {
                    ty.ty().map_or(Value::Unknown, |ty| machine.cast(item, ty))
                }),
                "SkipWhile" | "TakeWhile" => {
                    let is_in_prefix = self.is_in_prefix(walk, index, &entry, call);
                    kept(
                        entry,
                        is_in_prefix.map(|is_in_prefix| is_in_prefix == (operator == "TakeWhile")),
                    )?
                }
                _ => {
                    let position = self.count_entry(walk, index, &entry);
                    let call = |machine: &mut Self, item: &Value| {
                        machine.invoke(&argument, &[item.clone(), position.clone()])
                    };
                    match operator.as_str() {
                        "IndexedSelect" => self.map(&entry, call),
                        "IndexedWhere" => {
                            self.keep_if(&entry, |machine, item| call(machine, item).truth())?
                        }
                        _ => kept(
                            entry,
                            is_below(&position, &argument)
                                .map(|is_below| is_below == (operator == "Take")),
                        )?,
                    }
                }
            };
        }
        Some(entry)
    }

    /// Gives the position of an entry among those that reach a step.
    fn count_entry(&mut self, walk: &Value, index: usize, entry: &Entry) -> Value {
        let position = self.progress(walk, index);
        let next = position
            .index()
            .filter(|_| entry.is_certain())
            .map(|position| Value::count(position + 1));
        self.set_property(walk, &progress_field(index), next.unwrap_or_default());
        if entry.presence == Presence::Many {
            Value::Unknown
        } else {
            position
        }
    }

    /// Whether an entry and all before it pass a test.
    fn is_in_prefix(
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
        has_failure.map(|has_failure| !has_failure)
    }
}

fn is_below(position: &Value, count: &Value) -> Option<bool> {
    Some(position.integer()? < count.integer()?)
}

fn kept(entry: Entry, is_kept: Option<bool>) -> Option<Entry> {
    is_kept.map_or(Some(entry.at_most(Presence::Perhaps)), |is_kept| {
        is_kept.then_some(entry)
    })
}
