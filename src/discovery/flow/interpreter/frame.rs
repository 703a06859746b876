//! A running method, and the paths through it.

use super::code::Code;
use crate::discovery::flow::domain::{AbstractState, JoinKind, JoinOutcome, Value};

/// A method that is being run. Its arguments and locals are in the abstract state.
pub(super) struct Frame<'a> {
    pub code: &'a Code,
    /// The position of the method's variables in [`AbstractState::frames`].
    pub depth: usize,
    pub argument_count: usize,
    /// The evaluation stack of the current path.
    pub stack: Vec<Value>,
}

impl Frame<'_> {
    /// The index of the variable that holds what the clause at a position has caught. These follow the locals.
    pub fn caught_variable(&self, clause: usize) -> usize {
        self.argument_count + self.code.local_count + clause
    }

    /// Takes the top of the stack. Invalid IL that has left none gets an unknown value.
    pub fn pop(&mut self) -> Value {
        self.stack.pop().unwrap_or_default()
    }

    /// Takes the top of the stack if the instruction has such an operand.
    pub fn pop_if(&mut self, has_operand: bool) -> Option<Value> {
        if has_operand { Some(self.pop()) } else { None }
    }

    /// Takes the top `count` values of the stack, the deepest first.
    pub fn pop_many(&mut self, count: usize) -> Vec<Value> {
        let mut values = self.stack.split_off(self.stack.len().saturating_sub(count));
        values.resize(count, Value::Unknown);
        values
    }
}

/// Where an instruction leads.
pub(super) enum Successor {
    Next,
    /// To one of these offsets.
    Jump(Vec<u32>),
    /// Out of a protected block, through its `finally`.
    Leave(u32),
    /// Out of the method, a `finally` or a filter.
    Exit,
}

/// The abstract state and the evaluation stack on one path, or on several that have been joined.
#[derive(Clone, Default)]
pub(super) struct Path {
    pub state: AbstractState,
    pub stack: Vec<Value>,
}

impl Path {
    /// Widens this path with the one that it has become after a round of a loop.
    pub fn widen(&mut self, next: &Self) -> JoinOutcome {
        let mut outcome = self.state.join(&next.state, JoinKind::Round);
        let pairs = self.stack.iter().zip(&next.stack);
        let stack: Vec<Value> = pairs
            .map(|(ours, theirs)| ours.widen(theirs, &|_| false))
            .collect();
        outcome.has_grown |= stack != self.stack;
        self.stack = stack;
        outcome
    }

    /// Joins another path with this one, and returns the steps that this cost.
    pub fn join(&mut self, other: Self) -> usize {
        if !self.state.is_reachable {
            *self = other;
            return 0;
        }
        if other.state.is_reachable {
            for (ours, theirs) in self.stack.iter_mut().zip(&other.stack) {
                *ours = ours.join(theirs);
            }
        }
        self.state.join(&other.state, JoinKind::Paths).work
    }
}
