//! The items of a LINQ query, which are worked out only as far as they are asked for.

use anyhow::Result;

use super::evaluator::Evaluator;
use super::operand::Operand;

/// An item that has not been worked out yet.
pub type Deferred = Box<dyn FnOnce(&mut Evaluator) -> Result<Operand>>;

type Next = Box<dyn FnMut(&mut Evaluator) -> Result<Option<Deferred>>>;

/// A sequence that is read once, from its start.
pub struct Stream {
    next: Next,
    /// Whether LINQ reaches the items by index, and so runs no selector on those that it passes over.
    pub is_list: bool,
    /// The number of items, where it is known and LINQ counts them without running a selector.
    pub len: Option<usize>,
}

/// What a LINQ operator gives.
pub enum Outcome {
    Items(Stream),
    Value(Operand),
}

impl Stream {
    pub fn new(next: impl FnMut(&mut Evaluator) -> Result<Option<Deferred>> + 'static) -> Self {
        Self {
            next: Box::new(next),
            is_list: false,
            len: None,
        }
    }

    pub fn of_values(values: Vec<Operand>) -> Self {
        let mut values = values.into_iter();
        Self::new(move |_| Ok(values.next().map(ready)))
    }

    /// The next item, not yet worked out.
    pub fn next_deferred(&mut self, evaluator: &mut Evaluator) -> Result<Option<Deferred>> {
        evaluator.check_time()?;
        (self.next)(evaluator)
    }

    pub fn next_value(&mut self, evaluator: &mut Evaluator) -> Result<Option<Operand>> {
        let item = self.next_deferred(evaluator)?;
        item.map(|item| item(evaluator)).transpose()
    }

    pub fn into_values(mut self, evaluator: &mut Evaluator) -> Result<Vec<Operand>> {
        let mut values = Vec::new();
        while let Some(value) = self.next_value(evaluator)? {
            values.push(value);
        }
        Ok(values)
    }
}

/// An item whose value is known.
pub fn ready(value: Operand) -> Deferred {
    Box::new(move |_| Ok(value))
}
