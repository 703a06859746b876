//! Which exceptions stop the program, and what to say of one.

use std::rc::Rc;

use anyhow::{Context, Result};

use super::frame::Frame;
use super::stack;
use crate::metadata::ecma::Token;
use crate::metadata::ecma::il::{self, op};
use crate::runtime::clr::{self, Cast, ExceptionStage};
use crate::runtime::model::{self, ExceptionFilter, InnerException, fitting};
use crate::runtime::values::{Item, Sequence, Target, Value};
use crate::support::text::shorten;

const MESSAGE_LIMIT: usize = 1000;
const TRACE_LINES: usize = 20;
const INNER_TRACE_LINES: usize = 5;
const MAX_INNER: usize = 16;
const INNER_BYTES: usize = 4000;
const TRACE_LIMIT: usize = 3000;

#[derive(Default)]
pub struct Exceptions {
    filter: ExceptionFilter,
}

pub fn current(target: &Rc<Target>, thread: &clr::Thread) -> Option<Value> {
    let thread = thread.clone();
    let exception = Value::new(target, move || Ok(thread.exception()?));
    exception
        .is_null()
        .is_ok_and(|is_null| !is_null)
        .then_some(exception)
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
            ExceptionStage::HandlerFound(catcher, offset) => {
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

pub fn describe(exception: &Value, unhandled: bool) -> Result<model::Exception> {
    let mut inner = Vec::new();
    collect_inner(exception, 1, &mut inner);
    Ok(model::Exception {
        type_name: exception.ty()?.name(),
        description: message(exception),
        details: trace(exception, TRACE_LINES),
        unhandled,
        inner_exceptions: fitting(inner, INNER_BYTES),
    })
}

fn message(exception: &Value) -> String {
    exception
        .field("_message")
        .and_then(|message| message.text(MESSAGE_LIMIT))
        .ok()
        .flatten()
        .unwrap_or_default()
}

fn collect_inner(exception: &Value, depth: u32, found: &mut Vec<InnerException>) {
    let several = exception
        .field("_innerExceptions")
        .ok()
        .and_then(|list| Sequence::of(&list).ok()?);
    let inner: Vec<Value> = match several {
        Some(list) => list
            .items_from(0)
            .take(MAX_INNER)
            .filter_map(|item| {
                if let Ok(Item::One(each)) = item {
                    Some(each)
                } else {
                    None
                }
            })
            .collect(),
        None => exception.field("_innerException").into_iter().collect(),
    };
    for each in inner
        .iter()
        .filter(|each| each.is_null().is_ok_and(|is_null| !is_null))
    {
        if found.len() < MAX_INNER {
            let type_name = each.ty().map(|ty| ty.name()).unwrap_or_default();
            found.push(InnerException {
                type_name,
                description: message(each),
                depth,
                details: trace(each, INNER_TRACE_LINES),
            });
            collect_inner(each, depth + 1, found);
        }
    }
}

/// The runtime's record of the frames that the exception has passed, innermost first.
fn trace_entries(exception: &Value) -> Result<Vec<clr::TraceEntry>> {
    let object = exception
        .variable()?
        .to::<clr::ReferenceValue>()?
        .dereference()?;
    Ok(object.to::<clr::ExceptionValue>()?.trace()?)
}

/// The frames that the exception has passed so far, less the plumbing of awaits.
fn trace(exception: &Value, limit: usize) -> Option<String> {
    let target = exception.target();
    let line = |entry: clr::TraceEntry| {
        let (module, method) = (
            target.modules.of(entry.module?),
            Token::from_value(entry.method)?.id()?,
        );
        let offset = || {
            module
                .function(method)
                .and_then(|function| function.native_code()?.il_offset_at(entry.address))
                .ok()?
        };
        let place = module.pdb().and_then(|pdb| {
            let (document, line) = pdb.line_at(method, offset()?)?;
            Some(format!(" in {}:line {line}", pdb.path(document).ok()?))
        });
        let name = module.method_name(method);
        (!name.starts_with("System.Runtime."))
            .then(|| format!("at {name}{}", place.unwrap_or_default()))
    };
    let entries = target
        .omissions
        .or_empty("an exception's stack trace", trace_entries(exception));
    let lines: Vec<_> = entries.into_iter().filter_map(line).take(limit).collect();
    (!lines.is_empty()).then(|| shorten(&lines.join("\n"), TRACE_LIMIT))
}
