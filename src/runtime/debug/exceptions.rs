//! Decides which exceptions stop the program.

use std::rc::Rc;

use anyhow::{Context, Result, bail};

use super::exceptions_in_flight::{ExceptionsInFlight, Occasion};
use crate::metadata::ecma::handlers::HandlerKind;
use crate::metadata::ecma::{il, op};
use crate::runtime::clr::{self, Cast, ExceptionStage};
use crate::runtime::inspect::exceptions::current;
use crate::runtime::inspect::frame::Frame;
use crate::runtime::inspect::{stack, trace};
use crate::runtime::model::ExceptionFilter;
use crate::runtime::values::{Target, Value};

/// How far up a stack to look for a call of the user's own that awaits an async method.
const SEARCHED_CALLERS: usize = 200;

/// The session's choice of exceptions to stop for.
#[derive(Default)]
pub struct ExceptionStops {
    filter: ExceptionFilter,
    in_flight: ExceptionsInFlight,
}

impl ExceptionStops {
    /// Replaces the filter, and asks the runtime for only those reports that the new filter needs.
    pub fn set_filter(&mut self, target: &Target, filter: ExceptionFilter) -> Result<()> {
        // Each report stops every thread, so those that nothing waits for are turned off.
        let is_wanted = filter.all || filter.user_unhandled || !filter.types.is_empty();
        target
            .process
            .to::<clr::Process8>()?
            .report_exceptions_outside_my_code(is_wanted)?;
        self.filter = filter;
        if !is_wanted {
            self.in_flight = ExceptionsInFlight::default();
        }
        Ok(())
    }

    /// Why a thread's exception stops the program at this stage, in words for the user. `None` means that it does not.
    pub fn reason_to_stop(
        &mut self,
        target: &Rc<Target>,
        thread: &clr::Thread,
        stage: &ExceptionStage,
    ) -> Result<Option<&'static str>> {
        Ok(match stage {
            ExceptionStage::Unhandled => {
                Some("nothing catches it: the program ends when it is continued")
            }
            ExceptionStage::Thrown => self
                .stops_at_throw(target, thread)?
                .then_some("it has just been thrown, and may yet be caught"),
            ExceptionStage::HandlerFound { catcher, offset } => self
                .stops_at_handler(target, thread, catcher.as_ref(), *offset)?
                .then_some("it is leaving the user's own code, and other code will catch it"),
        })
    }

    fn stops_at_throw(&mut self, target: &Rc<Target>, thread: &clr::Thread) -> Result<bool> {
        if !self.in_flight.is_empty() {
            self.in_flight.note_throw(&exception_of(target, thread)?)?;
        }
        let is_wanted = self.filter.all || self.has_listed_type(target, thread)?;
        Ok(is_wanted
            && self
                .in_flight
                .is_first_stop(&exception_of(target, thread)?, Occasion::Thrown)?)
    }

    /// The handler that was found is at the IL offset `handler_offset` of the frame `catcher`, unless it is native.
    fn stops_at_handler(
        &mut self,
        target: &Rc<Target>,
        thread: &clr::Thread,
        catcher: Option<&clr::IlFrame>,
        handler_offset: u32,
    ) -> Result<bool> {
        if !self.filter.user_unhandled && self.in_flight.is_empty() {
            return Ok(false);
        }
        let catcher = catcher
            .map(|raw| Frame::new(target, raw.clone(), || bail!("the frame is gone")))
            .transpose()?;
        let own_catcher = catcher.as_ref().filter(|frame| frame.is_user_code());
        if let Some(catcher) = own_catcher
            && !self.in_flight.is_empty()
            && !is_generated_handler(catcher, handler_offset)?
        {
            self.in_flight.forget(&exception_of(target, thread)?)?;
        }
        Ok(self.filter.user_unhandled
            && escapes_user_code(target, thread, own_catcher, handler_offset)?
            && self
                .in_flight
                .is_first_stop(&exception_of(target, thread)?, Occasion::LeavesUserCode)?)
    }

    /// Whether the filter lists the type of a thread's exception, or one of its base types.
    fn has_listed_type(&self, target: &Rc<Target>, thread: &clr::Thread) -> Result<bool> {
        if self.filter.types.is_empty() {
            return Ok(false);
        }
        let thrown_type = exception_of(target, thread)?.ty()?;
        for ty in thrown_type.lineage() {
            let name = ty.name();
            if self
                .filter
                .types
                .iter()
                .any(|listed| names_type(listed, &name))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn exception_of(target: &Rc<Target>, thread: &clr::Thread) -> Result<Value> {
    current(target, thread).context("the thread has no exception")
}

/// Whether a name that the user gave is a type's full name, or its last parts.
/// Letter case and generic arguments are ignored, and a nested type may follow a dot or a plus.
fn names_type(given: &str, full_name: &str) -> bool {
    let simplified = |name: &str| {
        let without_arguments = name.split(['<', '`']).next().unwrap_or_default();
        without_arguments.replace('+', ".").to_lowercase()
    };
    simplified(full_name)
        .strip_suffix(&simplified(given))
        .is_some_and(|qualifier| qualifier.is_empty() || qualifier.ends_with('.'))
}

/// Whether the exception has reached the user's own code, and the handler that was found is outside it.
/// `own_catcher` is the frame that has the handler, if that frame is the user's.
///
/// The runtime can report this itself, but not for optimized code. So the exception's stack trace is read instead.
fn escapes_user_code(
    target: &Rc<Target>,
    thread: &clr::Thread,
    own_catcher: Option<&Frame>,
    handler_offset: u32,
) -> Result<bool> {
    if let Some(catcher) = own_catcher {
        // Storing an exception in a task handles it only if a call of the user's own is there to await that task.
        return Ok(only_faults_task(catcher, handler_offset)?
            && !has_user_caller(target, thread, catcher)?);
    }
    let entries = trace::entries(&exception_of(target, thread)?)?;
    let since_last_throw = entries
        .into_iter()
        .rev()
        .take_while(|entry| !entry.ends_earlier_throw());
    let mut modules = since_last_throw.filter_map(|entry| entry.module);
    Ok(modules.any(|module| target.modules.of(module).is_user_code()))
}

/// Whether the compiler has added a handler, only to pass the exception on: to an async method's task, or across a
/// `finally` block that awaits. Such a handler has no filter, and no line in the source.
fn is_generated_handler(catcher: &Frame, handler_offset: u32) -> Result<bool> {
    let Some(pdb) = catcher.module.pdb() else {
        return Ok(false);
    };
    let assembly = catcher.module.assembly()?;
    let body_address = assembly.tables.get(catcher.method)?.rva;
    let clauses = assembly.image.exception_clauses(body_address)?;
    let Some(clause) = clauses
        .iter()
        .find(|clause| clause.handler.contains(&handler_offset))
    else {
        return Ok(false);
    };
    let points = pdb.sequence_points(catcher.method)?;
    let has_line = points
        .iter()
        .any(|point| point.lines.is_some() && clause.handler.contains(&point.offset));
    Ok(matches!(clause.kind, HandlerKind::Catch(_)) && !has_line)
}

/// Whether a handler is the one in which an async method catches everything, to put it in the method's task.
/// That handler is known by its first instructions, which set the state machine's state to "finished".
fn only_faults_task(catcher: &Frame, handler_offset: u32) -> Result<bool> {
    const FINISHED: i64 = -2;
    const SEARCHED_INSTRUCTIONS: usize = 3;
    if catcher.machine().is_none() {
        return Ok(false);
    }
    let instructions = il::decode(&catcher.module.assembly()?.method_body(catcher.method)?)?;
    Ok(instructions
        .iter()
        .skip_while(|instruction| instruction.offset < handler_offset)
        .take(SEARCHED_INSTRUCTIONS)
        .any(|instruction| instruction.opcode == op::LDC_I4 && instruction.operand == FINISHED))
}

/// Whether the user's own code has called or awaits one of a thread's calls, directly or through other code.
fn has_user_caller(target: &Rc<Target>, thread: &clr::Thread, callee: &Frame) -> Result<bool> {
    let frames = stack::logical(target, thread, SEARCHED_CALLERS)?;
    Ok(frames
        .iter()
        .skip_while(|frame| !frame.is_in(&callee.module, callee.method))
        .skip(1)
        .any(Frame::is_user_code))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_is_named_by_whole_parts_from_the_end() {
        let full_name = "Shop.Orders.Refused<System.Int32>";
        assert!(names_type("refused", full_name));
        assert!(names_type("Shop.Orders+Refused`1", full_name));
        assert!(!names_type("fused", full_name));
        assert!(!names_type("Shop.Orders", full_name));
    }
}
