//! Finds the places in a method at which a call is about to end, and has its result in a variable.

use std::ops::Range;

use anyhow::Result;

use crate::metadata::ecma::il::{Instruction, op};
use crate::metadata::symbols::Assembly;
use crate::runtime::inspect::Frame;
use crate::runtime::inspect::frame::STATE_FIELD;
use crate::runtime::recording::Ending;
use crate::runtime::values::{Value, summary};

/// The field in which an iterator keeps the item that it has yielded.
pub const CURRENT_FIELD: &str = "<>2__current";
const PROMISE_FIELD: &str = "<>v__promiseOfValueOrEnd";
/// The state of an async state machine that has finished.
const FINISHED: i64 = -2;

/// An IL offset at which the stack is empty, and after which nothing of the programmer's runs in the call.
pub struct Exit {
    pub offset: u32,
    outcome: Outcome,
}

enum Outcome {
    /// It holds the slot of the local that has the result, if there is one.
    Returns(Option<u32>),
    /// It holds the slot of the local that has the exception.
    Throws(u32),
    Yields,
    IsExhausted,
}

impl Exit {
    /// How the call ends whose frame is at this exit.
    pub fn ending(&self, frame: &Frame) -> Result<Ending> {
        Ok(match self.outcome {
            Outcome::Returns(slot) => {
                Ending::Returned(slot.map(|slot| summary(&frame.local(slot))))
            }
            Outcome::Throws(slot) => Ending::Threw(summary(&frame.local(slot))),
            Outcome::Yields => yielded(&frame.argument(0))?,
            Outcome::IsExhausted => Ending::Exhausted,
        })
    }
}

fn yielded(machine: &Value) -> Result<Ending> {
    Ok(Ending::Yielded(summary(&machine.own_field(CURRENT_FIELD)?)))
}

/// How a `MoveNext` of an iterator has ended, from the state in which it has left its machine.
pub fn ending_of_iterator(machine: &Value) -> Result<Ending> {
    if machine.own_field(STATE_FIELD)?.integer()? > 0 {
        return yielded(machine);
    }
    Ok(Ending::Exhausted)
}

/// The statements that do nothing but return a local, or nothing. A Debug build ends every block body with one.
pub fn of_plain_method(
    code: &[Instruction],
    statements: impl Iterator<Item = Range<u32>>,
    has_result: bool,
) -> Vec<Exit> {
    let exit_of = |offsets: Range<u32>| {
        let inside: Vec<_> = code
            .iter()
            .filter(|each| offsets.contains(&each.offset) && each.opcode != op::NOP)
            .map(|each| (each.opcode, each.operand as u32))
            .collect();
        let slot = match inside[..] {
            [(op::RET, _)] if !has_result => None,
            [(op::LDLOC, slot), (op::RET, _)] => Some(slot),
            _ => return None,
        };
        Some(Exit {
            offset: offsets.start,
            outcome: Outcome::Returns(slot),
        })
    };
    statements.filter_map(exit_of).collect()
}

/// The places at which an async state machine marks itself as finished, or hands over an item.
pub fn of_async_machine(assembly: &Assembly, code: &[Instruction]) -> Result<Vec<Exit>> {
    let names = |instruction: &Instruction, opcodes: &[u16], wanted: &str| -> Result<bool> {
        match instruction.token() {
            Some(token) if opcodes.contains(&instruction.opcode) => {
                Ok(assembly.member(token)?.1 == wanted)
            }
            _ => Ok(false),
        }
    };
    let mut exits = Vec::new();
    // This is where the machine was marked as finished, until the call that tells how.
    let mut finish = None;
    for window in code.windows(3) {
        let [first, operand, last] = window else {
            continue;
        };
        let is_constant = |number| operand.opcode == op::LDC_I4 && operand.operand == number;
        let slot = (operand.opcode == op::LDLOC).then_some(operand.operand as u32);
        let is_call = |name| names(last, &[op::CALL, op::CALLVIRT], name);
        let is_promise = names(first, &[op::LDFLDA], PROMISE_FIELD)?;

        let (offset, outcome) = if is_constant(FINISHED) && names(last, &[op::STFLD], STATE_FIELD)?
        {
            finish = Some(first.offset);
            continue;
        } else if is_promise && is_constant(1) {
            // The `ldarg.0` before the promise's address takes one byte.
            (first.offset.checked_sub(1), Outcome::Yields)
        } else if is_promise && is_constant(0) {
            (finish.take(), Outcome::IsExhausted)
        } else if finish.is_some() && is_call("SetResult")? {
            (finish.take(), Outcome::Returns(slot))
        } else if let Some(slot) = slot
            && is_call("SetException")?
        {
            (finish.take(), Outcome::Throws(slot))
        } else {
            continue;
        };
        exits.extend(offset.map(|offset| Exit { offset, outcome }));
    }
    Ok(exits)
}
