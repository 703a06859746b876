//! Whether what one round of a loop adds to a collection is like what an earlier round has added.

use std::cell::Cell;

use super::{Fields, Heap, Implementation, Value};

/// How deep two objects are compared to tell whether one says all that the other does.
const MAX_LIKENESS_DEPTH: usize = 4;
/// Past this many for one collection, nothing more is taken to be alike.
const MAX_LIKENESS_COMPARISONS: usize = 1 << 18;

pub(super) struct Likeness<'a> {
    pub heap: &'a Heap,
    /// How many pairs of values have been compared.
    pub comparisons: Cell<usize>,
}

impl Likeness<'_> {
    pub fn count(&self, comparisons: usize) {
        self.comparisons.set(self.comparisons.get() + comparisons);
    }

    pub fn is_spent(&self) -> bool {
        self.comparisons.get() > MAX_LIKENESS_COMPARISONS
    }

    /// Whether `general` stands for `particular` too, but for which objects they are.
    pub fn covers(&self, general: &Value, particular: &Value, depth: usize) -> bool {
        let heap = self.heap;
        self.count(general.alternatives().len() * particular.alternatives().len());
        if self.is_spent() {
            return false;
        }
        let inner =
            |general: &Value, particular: &Value| self.covers(general, particular, depth + 1);
        let fields_cover = |general: &Fields, particular: &Fields| {
            general
                .iter()
                .chain(particular.iter())
                .all(|(name, _)| inner(general.get(name), particular.get(name)))
        };
        match (general, particular) {
            _ if general.or(particular) == *general => true,
            _ if depth > MAX_LIKENESS_DEPTH => false,
            (_, Value::OneOf(all)) => all.iter().all(|each| inner(general, each)),
            (Value::OneOf(all), _) => all.iter().any(|each| inner(each, particular)),
            (Value::Struct(ours), Value::Struct(theirs)) => fields_cover(ours, theirs),
            (Value::Object(ours), Value::Object(theirs)) => heap
                .get(*ours)
                .zip(heap.get(*theirs))
                .is_some_and(|(a, b)| {
                    (&a.role, &a.ty, a.entries.len()) == (&b.role, &b.ty, b.entries.len())
                        && fields_cover(&a.fields, &b.fields)
                        && a.entries
                            .iter()
                            .zip(&b.entries)
                            .all(|(a, b)| inner(&a.value, &b.value))
                }),
            (Value::Delegate(ours), Value::Delegate(theirs)) => {
                ours.len() == theirs.len()
                    && ours
                        .iter()
                        .zip(theirs.iter())
                        .all(|(a, b)| a.function == b.function && inner(&a.target, &b.target))
            }
            (Value::Descriptor(ours), Value::Descriptor(theirs)) => {
                let is_marked = matches!(ours.implementation, Implementation::Marked { .. });
                (&ours.service, &ours.site) == (&theirs.service, &theirs.site)
                    && !is_marked
                    && !ours.values().is_empty()
                    && ours
                        .values()
                        .into_iter()
                        .zip(theirs.values())
                        .all(|(a, b)| inner(a, b))
            }
            _ => false,
        }
    }
}
