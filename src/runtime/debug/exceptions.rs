//! Decides which exceptions stop the program.

use std::rc::Rc;

use anyhow::{Context, Result};

use crate::metadata::ecma::il::{self, op};
use crate::runtime::clr::{self, Cast, ExceptionStage};
use crate::runtime::inspect::exceptions::{current, trace_entries};
use crate::runtime::inspect::frame::Frame;
use crate::runtime::inspect::stack;
use crate::runtime::model::ExceptionFilter;
use crate::runtime::values::Target;

#[derive(Default)]
pub struct Exceptions {
    filter: ExceptionFilter,
}

impl Exceptions {
    pub fn set(&mut self, target: &Target, filter: ExceptionFilter) -> Result<()> {
        // Each report stops every thread, so those that nothing waits for are turned off.
        let is_wanted = filter.all || filter.user_unhandled || !filter.types.is_empty();
        target
            .process
            .to::<clr::Process8>()?
            .report_exceptions_outside_my_code(is_wanted)?;
        self.filter = filter;
        Ok(())
    }

    /// Whether to stop, with what to say of why.
    pub fn judge(
        &mut self,
        target: &Rc<Target>,
        thread: &clr::Thread,
        stage: &ExceptionStage,
    ) -> Result<Option<&'static str>> {
        Ok(match stage {
            ExceptionStage::Unhandled => {
                Some("nothing catches it: the program ends when it is continued")
            }
            ExceptionStage::Thrown => (self.filter.all || self.is_named(target, thread)?)
                .then_some("it has just been thrown, and may yet be caught"),
            ExceptionStage::HandlerFound { catcher, offset } => {
                let escapes = self.filter.user_unhandled
                    && escapes_user_code(target, thread, catcher.clone(), *offset)?;
                escapes.then_some("it is leaving the user's own code, and other code will catch it")
            }
        })
    }

    fn is_named(&self, target: &Rc<Target>, thread: &clr::Thread) -> Result<bool> {
        if self.filter.types.is_empty() {
            return Ok(false);
        }
        let ty = current(target, thread)
            .context("the thread has no exception")?
            .ty()?;
        let is = |name: &str, wanted: &str| {
            name.strip_suffix(wanted)
                .is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
        };
        let plain = |name: &str| {
            name.split(['<', '`'])
                .next()
                .unwrap_or_default()
                .replace('+', ".")
                .to_lowercase()
        };
        Ok(ty.lineage().any(|each| {
            self.filter
                .types
                .iter()
                .any(|wanted| is(&plain(&each.name()), &plain(wanted)))
        }))
    }
}

/// Whether the exception has reached the user's own code, and the handler that was found is outside it.
///
/// The runtime can report this itself, but not for optimized code. So the exception's stack trace is read instead.
fn escapes_user_code(
    target: &Rc<Target>,
    thread: &clr::Thread,
    catcher: Option<clr::IlFrame>,
    offset: u32,
) -> Result<bool> {
    let catcher = catcher
        .map(|raw| Frame::new(target, raw, || anyhow::bail!("the frame is gone")))
        .transpose()?;
    if let Some(catcher) = catcher.filter(Frame::is_user_code) {
        return Ok(!is_users_handler(target, thread, &catcher, offset)?);
    }
    let exception = current(target, thread).context("the thread has no exception")?;
    let entries = trace_entries(&exception)?;
    let mut since_last_throw = entries
        .into_iter()
        .rev()
        .take_while(|entry| !entry.ends_earlier_throw());
    Ok(since_last_throw.any(|entry| {
        entry
            .module
            .is_some_and(|module| target.modules.of(module).is_user_code())
    }))
}

/// An async method catches everything, to put it in its task. That counts as the user's own handling
/// only while one of the user's own calls is there to await it.
fn is_users_handler(
    target: &Rc<Target>,
    thread: &clr::Thread,
    catcher: &Frame,
    offset: u32,
) -> Result<bool> {
    const FINISHED: i64 = -2;
    if catcher.machine().is_none() {
        return Ok(true);
    }
    let instructions = il::decode(&catcher.module.assembly()?.method_body(catcher.method)?)?;
    let handler: Vec<_> = instructions
        .iter()
        .skip_while(|each| each.offset < offset)
        .take(3)
        .collect();
    if !handler
        .iter()
        .any(|each| each.opcode == op::LDC_I4 && each.operand == FINISHED)
    {
        return Ok(true);
    }
    let frames = stack::logical(target, thread, 200)?;
    Ok(frames
        .iter()
        .skip_while(|frame| !frame.is_in(&catcher.module, catcher.method))
        .skip(1)
        .any(Frame::is_user_code))
}
