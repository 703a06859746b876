//! Runs a bound expression, with its operands in C#'s order.

use anyhow::{Context, Result};

use super::bound::{Apply, Bound, Role};
use super::evaluator::{Evaluator, Pending};
use super::operand::Operand;
use super::types::StaticType;

/// An operand that has been evaluated, and waits among the pending ones.
pub struct Held {
    position: usize,
    /// For a struct that is used where it lies, what finds that place from its own operands.
    place: Option<(Apply, Vec<Held>)>,
    /// How often the evaluator had let the program be changed by then.
    changes: usize,
}

impl Evaluator<'_> {
    /// Gives the value of a bound expression. An exception is given as the error `Thrown`.
    pub(super) fn run(&mut self, bound: &Bound) -> Result<Operand> {
        self.check_time()?;
        let values = self.holding(&bound.operands, Self::values_of)?;
        (bound.apply)(self, &values)
    }

    /// Evaluates operands from left to right, and does the work with them.
    /// Until that is done, each operand keeps the value or the place that it had at its turn, whatever code runs.
    pub(super) fn holding<T>(
        &mut self,
        operands: &[Bound],
        work: impl FnOnce(&mut Self, &[Held]) -> Result<T>,
    ) -> Result<T> {
        let start = self.pending.len();
        let outcome = self.hold_all(operands).and_then(|held| work(self, &held));
        self.pending.truncate(start);
        outcome
    }

    fn hold_all(&mut self, operands: &[Bound]) -> Result<Vec<Held>> {
        operands.iter().map(|operand| self.hold(operand)).collect()
    }

    fn hold(&mut self, operand: &Bound) -> Result<Held> {
        let mut place = None;
        let value = if operand.role == Role::InPlace {
            let parts = self.hold_all(&operand.operands)?;
            let values = self.values_of(&parts)?;
            place = Some((operand.apply.clone(), parts));
            (operand.apply)(self, &values)?
        } else {
            self.run(operand)?
        };
        let needs_copy = place.is_none();
        self.pending.push(Pending { value, needs_copy });
        Ok(Held {
            position: self.pending.len() - 1,
            place,
            changes: self.changes,
        })
    }

    pub(super) fn values_of(&mut self, held: &[Held]) -> Result<Vec<Operand>> {
        let mut values = Vec::new();
        for each in held {
            values.push(match &each.place {
                // The place must be found from the object that had it, and not from a variable that has changed.
                Some((locate, parts)) if each.changes != self.changes => {
                    let parts = self.values_of(parts)?;
                    locate(self, &parts)?
                }
                _ => self.pending[each.position].value.clone(),
            });
        }
        Ok(values)
    }

    /// The value of the operand before the one that is being evaluated.
    pub(super) fn last_pending(&self) -> Result<Operand> {
        let last = self
            .pending
            .last()
            .context("no operand has been evaluated")?;
        Ok(last.value.clone())
    }

    /// Replaces an operation on constants by its value. One that throws is left to throw when it runs.
    pub(super) fn folded(&mut self, bound: Bound) -> Bound {
        let can_be_constant =
            |ty: &StaticType| ty.scalar_type().is_some() || ty.underlying().is_some();
        if bound.operands.iter().all(|each| each.constant.is_some())
            && bound.ty().is_some_and(can_be_constant)
            && let Ok(value) = self.passively(|evaluator| evaluator.run(&bound))
        {
            return Bound::constant(bound.typing, value);
        }
        bound
    }
}
