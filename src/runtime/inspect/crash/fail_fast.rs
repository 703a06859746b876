//! Finds the message that `Environment.FailFast` was given.

use crate::metadata::ecma::il::{self, Instruction};
use crate::metadata::ecma::op;
use crate::runtime::clr::{Memory, MethodTable, Passive};
use crate::runtime::inspect::exceptions::MESSAGE_LIMIT;
use crate::runtime::inspect::frame::Frame;
use crate::support::text::shorten;

pub(super) const METHOD: &str = "System.Environment.FailFast";

// These are offsets in a string object.
const LENGTH: u64 = 8;
const FIRST_CHARACTER: u64 = 12;

/// The message, or `None` if there was none or the dump does not hold it.
/// `frames` are those of the thread, which must be in FailFast.
pub(super) fn message(passive: &Passive, thread_id: u32, frames: &[Frame]) -> Option<String> {
    let caller = frames.iter().find(|frame| frame.name() != METHOD);
    let text = caller
        .and_then(literal_argument)
        .or_else(|| held_on_stack(passive, thread_id))?;
    Some(shorten(text.trim_end(), MESSAGE_LIMIT))
}

/// The message of a statement that does nothing but call FailFast with a literal. This needs no heap.
fn literal_argument(caller: &Frame) -> Option<String> {
    let assembly = caller.module.assembly().ok()?;
    let offsets = caller.statement()?.offsets;
    let mut statement = il::decode(&assembly.method_body(caller.method).ok()?).ok()?;
    statement.retain(|it| offsets.contains(&it.offset) && it.opcode != op::NOP);
    let is_variable = |it: &Instruction| {
        matches!(
            it.opcode,
            op::LDARG_0..=op::LDLOC_3 | op::LDARG_S | op::LDLOC_S | op::LDARG | op::LDLOC
        )
    };
    let (literal, rest) = statement.split_first()?;
    let call = match rest {
        [exception, call, ..] if is_variable(exception) => call,
        _ => rest.first()?,
    };
    if literal.opcode != op::LDSTR || call.opcode != op::CALL {
        return None;
    }
    let (owner, name) = assembly.member(call.token()?).ok()?;
    let owner = assembly.type_name(owner?).ok()?.reflection();
    if format!("{owner}.{name}") != METHOD {
        return None;
    }
    assembly.tables.user_string(literal.operand as u32).ok()
}

/// The message is the first thing that FailFast keeps alive. .NET 8 refers to the string from a frame of the
/// runtime's own. Later versions pin its characters, in a managed frame.
fn held_on_stack(passive: &Passive, thread_id: u32) -> Option<String> {
    let sos = &passive.sos;
    let memory = &passive.memory;
    let references = passive.stack_references(thread_id).ok()?;
    let first = references.first()?;
    let string = match first.code {
        0 => first.target.0,
        _ => first.target.0.checked_sub(FIRST_CHARACTER)?,
    };
    let table = MethodTable::from_first_word(memory.word(string)?);
    if table != sos.special_types().ok()?.string {
        return None;
    }
    // One more than the limit shows that the text has been cut.
    let len = (memory.read_u32(string + LENGTH)? as usize).min(MESSAGE_LIMIT + 1);
    let bytes = memory.bytes(string + FIRST_CHARACTER, len * size_of::<u16>())?;
    let (text, _) = encoding_rs::UTF_16LE.decode_without_bom_handling(&bytes);
    Some(text.into_owned())
}
