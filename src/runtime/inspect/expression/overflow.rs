//! Makes integer operations throw on overflow, in a program that was compiled with `CheckForOverflowUnderflow`.

use std::rc::Rc;

use anyhow::Result;

use super::bound::Bound;
use super::evaluator::Evaluator;
use super::operand::Operand;
use super::thrown::overflow;

impl Evaluator<'_> {
    /// The same operation, which throws where the frame's code checks for overflow and the result is not exact.
    /// `exact` is given the operands if all are integers or enums, and gives `None` if no integer holds the result.
    pub(super) fn checking_overflow(
        &self,
        bound: Bound,
        exact: impl Fn(&[i128]) -> Option<i128> + 'static,
    ) -> Result<Bound> {
        let option = self
            .frame
            .module
            .pdb()
            .map(|pdb| pdb.compilation_option("checked"))
            .transpose()?;
        if option.flatten().as_deref() != Some("True") {
            return Ok(bound);
        }
        let wrapping = bound.apply.clone();
        let apply = move |evaluator: &mut Evaluator, values: &[Operand]| {
            let result = wrapping(evaluator, values)?;
            let operands: Option<Vec<_>> = values.iter().map(Operand::whole_number).collect();
            match operands.zip(result.whole_number()) {
                Some((operands, wrapped)) if exact(&operands) != Some(wrapped) => overflow(),
                _ => Ok(result),
            }
        };
        Ok(Bound {
            apply: Rc::new(apply),
            ..bound
        })
    }
}
