//! Finds a thread's current exception, and describes an exception with its stack trace and inner exceptions.

use std::rc::Rc;

use anyhow::Result;

use crate::metadata::ecma::Token;
use crate::runtime::clr::{self, Cast};
use crate::runtime::model::{self, InnerException, fitting};
use crate::runtime::values::{Item, Sequence, Target, Value};
use crate::support::text::shorten;

const MESSAGE_LIMIT: usize = 1000;
const TRACE_LINES: usize = 20;
const INNER_TRACE_LINES: usize = 5;
const MAX_INNER: usize = 16;
const INNER_BYTES: usize = 4000;
const TRACE_LIMIT: usize = 3000;

pub fn current(target: &Rc<Target>, thread: &clr::Thread) -> Option<Value> {
    let thread = thread.clone();
    let exception = Value::new(target, move || Ok(thread.exception()?));
    exception
        .is_null()
        .is_ok_and(|is_null| !is_null)
        .then_some(exception)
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
pub fn trace_entries(exception: &Value) -> Result<Vec<clr::TraceEntry>> {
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
