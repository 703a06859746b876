//! Whether what one round of a loop adds to a collection is covered by what an earlier round has added.

use std::cell::Cell;

use super::heap::Heap;
use super::value::{Descriptor, Fields, Implementation, Invocation, ObjectId, Value};

/// How deep two objects are compared.
const MAX_DEPTH: usize = 4;
/// Past this many comparisons for one collection, nothing more is taken to be covered.
const MAX_PAIRS: usize = 1 << 18;

/// Compares values by their structure, within a budget.
pub(super) struct Subsumption<'a> {
    heap: &'a Heap,
    comparisons: Cell<usize>,
}

impl<'a> Subsumption<'a> {
    pub fn new(heap: &'a Heap) -> Self {
        Self {
            heap,
            comparisons: Cell::new(0),
        }
    }

    /// How many pairs of values have been compared.
    pub fn comparisons(&self) -> usize {
        self.comparisons.get()
    }

    /// Takes some comparisons from the budget.
    pub fn charge(&self, comparisons: usize) {
        self.comparisons.set(self.comparisons() + comparisons);
    }

    pub fn is_spent(&self) -> bool {
        self.comparisons() > MAX_PAIRS
    }

    /// Whether `general` stands for `particular` too, if objects are compared by content and not by id.
    pub fn covers(&self, general: &Value, particular: &Value) -> bool {
        self.value_covers(general, particular, 0)
    }

    fn value_covers(&self, general: &Value, particular: &Value, depth: usize) -> bool {
        self.charge(general.alternatives().len() * particular.alternatives().len());
        if self.is_spent() {
            return false;
        }
        if general.join(particular) == *general {
            return true;
        }
        if depth > MAX_DEPTH {
            return false;
        }
        let depth = depth + 1;
        match (general, particular) {
            (_, Value::OneOf(all)) => all
                .iter()
                .all(|each| self.value_covers(general, each, depth)),
            (Value::OneOf(all), _) => all
                .iter()
                .any(|each| self.value_covers(each, particular, depth)),
            (Value::Struct(general), Value::Struct(particular)) => {
                self.fields_cover(general, particular, depth)
            }
            (Value::Object(general), Value::Object(particular)) => {
                self.object_covers(*general, *particular, depth)
            }
            (Value::Delegate(general), Value::Delegate(particular)) => {
                self.delegate_covers(general, particular, depth)
            }
            (Value::Descriptor(general), Value::Descriptor(particular)) => {
                self.descriptor_covers(general, particular, depth)
            }
            _ => false,
        }
    }

    fn fields_cover(&self, general: &Fields, particular: &Fields, depth: usize) -> bool {
        let mut fields = general.iter().chain(particular.iter());
        fields.all(|(name, _)| self.value_covers(general.get(name), particular.get(name), depth))
    }

    fn object_covers(&self, general: ObjectId, particular: ObjectId, depth: usize) -> bool {
        let Some((general, particular)) = self.heap.get(general).zip(self.heap.get(particular))
        else {
            return false;
        };
        let mut entries = general.entries.iter().zip(&particular.entries);
        general.role == particular.role
            && general.ty == particular.ty
            && general.entries.len() == particular.entries.len()
            && self.fields_cover(&general.fields, &particular.fields, depth)
            && entries.all(|(ours, theirs)| self.value_covers(&ours.value, &theirs.value, depth))
    }

    fn delegate_covers(
        &self,
        general: &[Invocation],
        particular: &[Invocation],
        depth: usize,
    ) -> bool {
        general.len() == particular.len()
            && general.iter().zip(particular).all(|(ours, theirs)| {
                ours.function == theirs.function
                    && self.value_covers(&ours.target, &theirs.target, depth)
            })
    }

    fn descriptor_covers(
        &self,
        general: &Descriptor,
        particular: &Descriptor,
        depth: usize,
    ) -> bool {
        let is_marked_method = matches!(general.implementation, Implementation::Marked { .. });
        if general.service != particular.service
            || general.site != particular.site
            || is_marked_method
        {
            return false;
        }
        let held = general.values();
        !held.is_empty()
            && held
                .into_iter()
                .zip(particular.values())
                .all(|(ours, theirs)| self.value_covers(ours, theirs, depth))
    }
}
