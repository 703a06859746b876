//! Finds the variables to which a statement surely assigns.

use std::ops::Range;

use anyhow::Result;

use super::loops::jump_target;
use crate::metadata::ecma::il::{Instruction, op};
use crate::metadata::symbols::generated::{self, VariableName};
use crate::runtime::inspect::declarations::{Origin, Variable};
use crate::runtime::inspect::{Frame, locals};
use crate::runtime::values::VariableSlot;

/// The names of the variables that are assigned in and before one statement, among those that are in scope there.
pub struct Stores {
    /// The statement assigns these on every path.
    pub own: Vec<String>,
    /// The hidden code before it assigns these, as it does the result of a `switch` expression.
    pub just_before: Vec<String>,
    /// Earlier IL assigns these. One that has only now come into scope is a pattern's.
    pub earlier: Vec<String>,
}

impl Stores {
    /// `frame` is at the statement, and `code` is all of its method's IL.
    pub fn of(
        frame: &Frame,
        code: &[Instruction],
        own: &Range<u32>,
        hidden_before: &Range<u32>,
    ) -> Result<Self> {
        let variables = locals::declared_variables(frame)?;
        let names = |indexes: Vec<usize>| {
            let mut names = Vec::new();
            for index in indexes.into_iter().filter(|&index| is_store(code, index)) {
                names.extend(target_of(frame, code[index], &variables)?);
            }
            anyhow::Ok(names)
        };
        // Hidden code that awaits belongs to the statement before it.
        let awaits = code
            .iter()
            .any(|each| each.opcode == op::LEAVE && hidden_before.contains(&each.offset));
        let just_before = if awaits {
            Vec::new()
        } else {
            unskippable(code, hidden_before)
        };
        Ok(Self {
            own: names(unskippable(code, own))?,
            just_before: names(just_before)?,
            earlier: names((0..code.partition_point(|each| each.offset < own.start)).collect())?,
        })
    }
}

/// The indexes of the instructions at some offsets that no jump among them passes over.
/// A `leave` only suspends or ends the call.
fn unskippable(code: &[Instruction], offsets: &Range<u32>) -> Vec<usize> {
    let mut indexes = Vec::new();
    let mut skippable_until = 0;
    let inside = code
        .iter()
        .enumerate()
        .filter(|(_, each)| offsets.contains(&each.offset));
    for (index, instruction) in inside.take_while(|(_, each)| each.opcode != op::SWITCH) {
        if instruction.opcode != op::LEAVE
            && let Some(target) = jump_target(instruction)
        {
            skippable_until = skippable_until.max(target);
        }
        if instruction.offset >= skippable_until {
            indexes.push(index);
        }
    }
    indexes
}

/// The name of the variable to which an instruction stores, if that is one of these.
fn target_of(frame: &Frame, store: Instruction, variables: &[Variable]) -> Result<Option<String>> {
    let field = match (store.opcode, store.token()) {
        (op::STFLD | op::LDFLDA, Some(token)) => Some(frame.module.assembly()?.member(token)?.1),
        _ => None,
    };
    let is_target = |variable: &&Variable| match (&variable.origin, store.opcode) {
        (Origin::Slot(VariableSlot::Local(slot)), op::STLOC | op::LDLOCA)
        | (Origin::Slot(VariableSlot::Argument(slot)), op::STARG) => {
            i64::from(*slot) == store.operand
        }
        (Origin::Field(_, own), opcode) if field.as_deref() == Some(own.name.as_str()) => {
            match generated::variable(&own.name) {
                VariableName::Hoisted(..) => true,
                // A parameter or a captured variable has its first value before this method takes its address.
                VariableName::Written(_) => opcode == op::STFLD,
                _ => false,
            }
        }
        _ => false,
    };
    Ok(variables
        .iter()
        .find(is_target)
        .map(|variable| variable.name.clone()))
}

/// Whether an instruction stores to a variable. Taking the address of one that no earlier instruction names is the
/// way to give it its first value, as `out var` and the constructor of a struct do.
fn is_store(code: &[Instruction], index: usize) -> bool {
    let instruction = code[index];
    let related = match instruction.opcode {
        op::STLOC | op::STARG | op::STFLD => return true,
        op::LDLOCA => [op::LDLOCA, op::STLOC],
        op::LDFLDA => [op::LDFLDA, op::STFLD],
        _ => return false,
    };
    let names_it = |earlier: &Instruction| {
        related.contains(&earlier.opcode) && earlier.operand == instruction.operand
    };
    !code[..index].iter().any(names_it)
}
