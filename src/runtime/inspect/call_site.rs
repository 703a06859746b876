//! Finds the call that a frame waits for.
//!
//! The runtime gives such a frame the IL offset of its return address. Without a Debug build's padding, that address
//! can belong to the next statement, or to any other that the compiler has put there.

use crate::runtime::clr::{self, Cast, Result, architecture};

/// The IL offset of the call that a frame waits for, if the frame's own offset may be misleading.
/// `is_on_other_line` tells whether an offset is worth the further checks.
pub(super) fn offset_of_call(
    process: &clr::Process,
    thread: &clr::Thread,
    frame: &clr::IlFrame,
    is_on_other_line: impl Fn(u32) -> bool,
) -> Result<Option<u32>> {
    if frame.is_inside_mapping()? {
        return Ok(None);
    }
    let native = frame.to::<clr::NativeFrame>()?;
    let code = native.code()?;
    let native_offset = native.offset()?;
    let offset = code.il_offset_before(native_offset)?;
    if !offset.is_some_and(is_on_other_line) {
        return Ok(None);
    }
    let address = code.address()?.wrapping_add(native_offset.into());
    let start = address.saturating_sub(architecture::LONGEST_CALL as u64);
    // What follows a call is a return address, unless the thread has stopped or faulted right there.
    let is_return_address =
        architecture::ends_with_call(&process.read(start, architecture::LONGEST_CALL)?)
            && next_instruction(thread)? != address
            && !has_faulted_at(thread, address);
    Ok(offset.filter(|_| is_return_address))
}

/// A walk starts with the thread's own registers, in a dump too.
fn next_instruction(thread: &clr::Thread) -> Result<u64> {
    let walk = thread.to::<clr::Thread3>()?.stack_walk()?;
    Ok(walk.registers()?.instruction())
}

/// An exception's stack trace has the very address of an instruction that faulted, and for a call one inside it.
fn has_faulted_at(thread: &clr::Thread, address: u64) -> bool {
    let trace = || {
        let reference = thread.exception()?.to::<clr::ReferenceValue>()?;
        reference
            .dereference()?
            .to::<clr::ExceptionValue>()?
            .trace()
    };
    // A thread that has no exception gives an error.
    trace().is_ok_and(|entries| entries.iter().any(|entry| entry.address == address))
}
