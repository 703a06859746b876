//! Finds the variables to which a statement surely assigns.

use std::ops::Range;

use anyhow::Result;

use super::loops::jump_target;
use crate::metadata::ecma::il::{Instruction, op};
use crate::metadata::symbols::generated::{self, VariableName};
use crate::runtime::inspect::declarations::Origin;
use crate::runtime::inspect::{Frame, locals};
use crate::runtime::values::VariableSlot;

/// The names of the variables that the IL at `offsets` assigns on every path, among those that a frame has in scope.
/// `code` is all of the method's IL.
pub fn assigned_variables(
    frame: &Frame,
    code: &[Instruction],
    offsets: &Range<u32>,
) -> Result<Vec<String>> {
    let assembly = frame.module.assembly()?;
    let variables = locals::declared_variables(frame)?;
    let mut names = Vec::new();
    // An instruction below this offset can be jumped over. A `leave` only suspends or ends the call.
    let mut skippable_until = 0;
    for (index, instruction) in code.iter().enumerate() {
        if !offsets.contains(&instruction.offset) {
            continue;
        }
        if instruction.opcode == op::SWITCH {
            break;
        }
        if instruction.opcode != op::LEAVE
            && let Some(target) = jump_target(instruction)
        {
            skippable_until = skippable_until.max(target);
        }
        if instruction.offset < skippable_until || !is_store(code, index) {
            continue;
        }
        let field = match (instruction.opcode, instruction.token()) {
            (op::STFLD | op::LDFLDA, Some(token)) => Some(assembly.member(token)?.1),
            _ => None,
        };
        let is_target = |origin: &Origin| match (origin, instruction.opcode) {
            (Origin::Slot(VariableSlot::Local(slot)), op::STLOC | op::LDLOCA)
            | (Origin::Slot(VariableSlot::Argument(slot)), op::STARG) => {
                i64::from(*slot) == instruction.operand
            }
            (Origin::Field(_, own), _) => {
                field.as_deref() == Some(own.name.as_str())
                    && generated::variable(&own.name) != VariableName::This
            }
            _ => false,
        };
        let targets = variables.iter().filter(|each| is_target(&each.origin));
        names.extend(targets.map(|variable| variable.name.clone()));
    }
    Ok(names)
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
