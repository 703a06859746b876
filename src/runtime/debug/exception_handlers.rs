//! What the handler that the runtime has found for an exception means to the user: whether they wrote it, and whether
//! the exception is leaving their code.

use std::rc::Rc;

use anyhow::{Result, bail};

use crate::metadata::ecma::handlers::{Clause, HandlerKind};
use crate::metadata::ecma::rows::MethodDef;
use crate::metadata::ecma::{Id, il, op};
use crate::runtime::clr;
use crate::runtime::inspect::frame::Frame;
use crate::runtime::inspect::{awaiters, stack, trace};
use crate::runtime::modules::Module;
use crate::runtime::values::Value;

/// How far up a stack to look for a call of the user's own that awaits an async method.
const SEARCHED_CALLERS: usize = 200;

/// A handler in managed code.
pub struct Handler {
    frame: Frame,
    /// The IL offset at which the handler starts.
    offset: u32,
}

impl Handler {
    /// The handler that the runtime has reported for a thread's exception, unless that handler is native.
    pub fn found(
        thread: &clr::Thread,
        exception: &Value,
        catcher: Option<&clr::IlFrame>,
        offset: u32,
    ) -> Result<Option<Self>> {
        let target = exception.target();
        if let Some(raw) = catcher {
            let frame = Frame::new(target, raw.clone(), || bail!("the frame is gone"))?;
            return Ok(Some(Self { frame, offset }));
        }
        // Nor does the runtime name the frame when a method catches what one of its own catch blocks has thrown.
        // The exception's stack trace then ends in that method.
        let Some(last) = trace::entries(exception)?.pop() else {
            return Ok(None);
        };
        let Some(module) = last.module.map(|raw| target.modules.of(raw)) else {
            return Ok(None);
        };
        let is_last = |frame: &Frame| {
            frame.is_in(&module, frame.method) && frame.method.token().value() == last.method
        };
        let Some(frame) = Frame::on_thread(target, thread)?.find(is_last) else {
            return Ok(None);
        };
        let handler = Self { frame, offset };
        Ok(handler.clause()?.is_some().then_some(handler))
    }

    fn clause(&self) -> Result<Option<Clause>> {
        let assembly = self.frame.module.assembly()?;
        let body_address = assembly.tables.get(self.frame.method)?.rva;
        if body_address == 0 {
            return Ok(None);
        }
        let mut clauses = assembly.image.exception_clauses(body_address)?.into_iter();
        Ok(clauses.find(|clause| clause.handler.contains(&self.offset)))
    }

    /// Whether it is a `catch` block in the user's source. The compiler adds others, which only pass an exception on:
    /// to an async method's task, or across a `finally` block that awaits. Those have no filter and no line.
    pub fn is_written_by_user(&self) -> Result<bool> {
        if !self.frame.is_user_code() {
            return Ok(false);
        }
        let (Some(pdb), Some(clause)) = (self.frame.module.pdb(), self.clause()?) else {
            return Ok(true);
        };
        let points = pdb.sequence_points(self.frame.method)?;
        let has_line = points
            .iter()
            .any(|point| point.lines.is_some() && clause.handler.contains(&point.offset));
        Ok(has_line || matches!(clause.kind, HandlerKind::Filter(_)))
    }

    /// Whether it keeps the exception inside a method, which the handler that faults that method's task does not.
    pub fn keeps_it_in(&self, module: &Rc<Module>, method: Id<MethodDef>) -> Result<bool> {
        Ok(self.frame.is_in(module, method) && !self.only_faults_task()?)
    }

    /// Whether it is the one in which an async method catches everything, to put it in the method's task.
    /// That handler is known by its first instructions, which set the state machine's state to "finished".
    fn only_faults_task(&self) -> Result<bool> {
        const FINISHED: i64 = -2;
        const SEARCHED_INSTRUCTIONS: usize = 3;
        if self.frame.machine().is_none() {
            return Ok(false);
        }
        let instructions = il::decode(
            &self
                .frame
                .module
                .assembly()?
                .method_body(self.frame.method)?,
        )?;
        Ok(instructions
            .iter()
            .skip_while(|instruction| instruction.offset < self.offset)
            .take(SEARCHED_INSTRUCTIONS)
            .any(|instruction| instruction.opcode == op::LDC_I4 && instruction.operand == FINISHED))
    }
}

/// Whether an exception has reached the user's own code, and its handler is outside that code.
///
/// The runtime can report this itself, but not for optimized code. So the exception's stack trace is read instead.
pub fn escapes_user_code(
    thread: &clr::Thread,
    exception: &Value,
    handler: Option<&Handler>,
) -> Result<bool> {
    let target = exception.target();
    if let Some(handler) = handler {
        // Storing an exception in a task handles it only if a call of the user's own is there to await that task.
        if handler.frame.is_user_code() {
            return Ok(handler.only_faults_task()? && !has_user_caller(thread, &handler.frame)?);
        }
        // Runtime-async code has no such handler. Its dispatcher hands the exception to the calls that await it.
        if stack::is_dispatcher(&handler.frame) {
            target.thread.replace(Some(thread.clone()));
            let awaiting = awaiters::of_dispatched(target, SEARCHED_CALLERS);
            if awaiting.iter().any(Frame::is_user_code) {
                return Ok(false);
            }
        }
    }
    let since_last_throw = trace::entries(exception)?
        .into_iter()
        .rev()
        .take_while(|entry| !entry.ends_earlier_throw());
    let mut modules = since_last_throw.filter_map(|entry| entry.module);
    Ok(modules.any(|module| target.modules.of(module).is_user_code()))
}

/// Whether the user's own code has called or awaits one of a thread's calls, directly or through other code.
fn has_user_caller(thread: &clr::Thread, callee: &Frame) -> Result<bool> {
    let frames = stack::logical(&callee.target, thread, SEARCHED_CALLERS)?;
    let from_callee = frames
        .iter()
        .skip_while(|frame| !frame.is_in(&callee.module, callee.method));
    for (frame, below) in from_callee.clone().zip(from_callee.skip(1)) {
        // Below a resumed call that nothing awaits is only whatever has finished the task that it waited for.
        if !below.is_awaiting && awaiters::has_resumed(frame) {
            break;
        }
        if below.is_user_code() {
            return Ok(true);
        }
    }
    Ok(false)
}
