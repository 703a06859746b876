//! The one limit on the time and the memory of a comparison.
//!
//! All work is counted in steps, and whatever is allocated costs a step for about every 32 bytes. No clock is read, so
//! the answer is the same on every machine. Where a cost divides a count, as in `len / 8`, one step pays for that many
//! cheap operations.

use std::cell::Cell;

use serde_json::Value;

/// What each pair of schemas may spend for each of its JSON values.
const STEPS_PER_VALUE: usize = 150;
/// What all the pairs of one diff may spend beyond that. It is also the most that a pair gets for its own size.
const RESERVE: usize = 1_000_000;
/// How deep the work on one schema may nest, which bounds the stack.
pub const MAX_DEPTH: usize = 100;
/// The allocated bytes that one step pays for.
pub const BYTES_PER_STEP: usize = 32;
/// What a member of an object costs, apart from its name and its value.
pub const STEPS_PER_MEMBER: usize = 2;

/// The steps that the pairs of schemas in one diff share.
pub struct Reserve(usize);

/// The steps that are left for one pair.
pub struct Budget(Cell<usize>);

impl Default for Reserve {
    fn default() -> Self {
        Self(RESERVE)
    }
}

impl Reserve {
    /// Lends half of the reserve to the work on these schemas, and takes back what that leaves of it.
    pub fn lend<T>(&mut self, schemas: &[&Value], work: impl FnOnce(&Budget) -> T) -> T {
        let size: usize = schemas.iter().map(|schema| weight(schema)).sum();
        let loan = self.0 / 2;
        let budget = Budget(Cell::new((size * STEPS_PER_VALUE).min(RESERVE) + loan));
        let result = work(&budget);
        self.0 -= loan.saturating_sub(budget.0.get());
        result
    }
}

impl Budget {
    /// Takes steps, and returns false if too few were left. The work must then end in an answer that claims nothing.
    pub fn spend(&self, steps: usize) -> bool {
        let left = self.0.get().checked_sub(steps);
        self.0.set(left.unwrap_or(0));
        left.is_some()
    }

    /// Takes steps as `spend` does, for callers that give up with `?`.
    pub fn charge(&self, steps: usize) -> Option<()> {
        if self.spend(steps) { Some(()) } else { None }
    }

    pub fn is_spent(&self) -> bool {
        self.0.get() == 0
    }

    /// Keeps some steps, at most half, from this work, so that one costly part of a schema does not starve the others.
    pub fn holding_back<T>(&self, steps: usize, work: impl FnOnce() -> T) -> T {
        let kept = steps.min(self.0.get() / 2);
        self.0.set(self.0.get() - kept);
        let result = work();
        self.0.set(self.0.get() + kept);
        result
    }

    /// Lets this work spend at most half of the steps that are left.
    pub fn with_half<T>(&self, work: impl FnOnce() -> T) -> T {
        self.holding_back(usize::MAX, work)
    }
}

/// The steps that a copy of a value costs.
pub fn weight(value: &Value) -> usize {
    1 + match value {
        Value::String(text) => text.len() / BYTES_PER_STEP,
        Value::Array(items) => items.iter().map(weight).sum(),
        Value::Object(members) => members
            .iter()
            .map(|(name, member)| STEPS_PER_MEMBER + name.len() / BYTES_PER_STEP + weight(member))
            .sum(),
        _ => 0,
    }
}
