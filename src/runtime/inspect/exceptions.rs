//! Finds a thread's current exception, and describes an exception with its stack trace and inner exceptions.

use std::rc::Rc;

use anyhow::Result;

use super::trace::{self, Place};
use crate::runtime::clr;
use crate::runtime::model::{self, InnerException};
use crate::runtime::values::{Item, Sequence, Target, Value};
use crate::support::text::shorten;

pub const EXCEPTION: &str = "System.Exception";

// These limits count characters.
pub const MESSAGE_LIMIT: usize = 1000;
const TRACE_LIMIT: usize = 3000;

const TRACE_LINES: usize = 20;
const INNER_TRACE_LINES: usize = 5;
pub const MAX_INNER: usize = 16;

/// The exception that a thread is throwing or handling.
pub fn current(target: &Rc<Target>, thread: &clr::Thread) -> Option<Value> {
    let thread = thread.clone();
    let exception = Value::new(target, move || Ok(thread.exception()?));
    is_present(&exception).then_some(exception)
}

/// Describes an exception, with at most `MAX_INNER` of the exceptions inside it.
pub fn describe(exception: &Value, unhandled: bool) -> Result<model::Exception> {
    let describe_inner = |(depth, inner): (u32, Value)| InnerException {
        type_name: type_name(&inner),
        description: message(&inner),
        depth,
        details: stack_trace(&inner, INNER_TRACE_LINES),
    };
    let inner_exceptions = inside(exception).into_iter().map(describe_inner).collect();
    Ok(model::Exception {
        type_name: exception.ty()?.name(),
        description: message(exception),
        details: stack_trace(exception, TRACE_LINES),
        unhandled,
        inner_exceptions,
    })
}

/// Whether a reference can be read and is not null.
fn is_present(reference: &Value) -> bool {
    matches!(reference.is_null(), Ok(false))
}

/// The name of an exception's type. If that cannot be read, it is noted among the target's omissions.
pub fn type_name(exception: &Value) -> String {
    let name = exception.ty().map(|ty| ty.name());
    let omissions = &exception.target().omissions;
    omissions.or_empty("an exception's type", name)
}

/// The message that an exception was made with. It is empty if there is none, or if it is noted as unreadable.
pub fn message(exception: &Value) -> String {
    let field = exception.field_of(EXCEPTION, "_message");
    let text = field.and_then(|field| field.text(MESSAGE_LIMIT));
    let omissions = &exception.target().omissions;
    let text = omissions.or_empty("an exception's message", text);
    text.unwrap_or_default()
}

/// The stack trace that an exception brought from another process or thread, as the text that it was given.
pub fn remote_trace(exception: &Value) -> Option<String> {
    let field = exception.field_of(EXCEPTION, "_remoteStackTraceString");
    let text = field.and_then(|field| field.text(MESSAGE_LIMIT));
    let omissions = &exception.target().omissions;
    omissions.or_empty("an exception's remote stack trace", text)
}

/// At most `MAX_INNER` of the exceptions inside an exception, each followed by those inside it in turn.
/// Each comes with its depth, which starts at 1.
pub fn inside(exception: &Value) -> Vec<(u32, Value)> {
    let mut found = Vec::new();
    collect_inner(exception, 1, &mut found);
    found
}

fn collect_inner(exception: &Value, depth: u32, found: &mut Vec<(u32, Value)>) {
    for inner in directly_inside(exception) {
        if found.len() >= MAX_INNER {
            return;
        }
        let omissions = &exception.target().omissions;
        let is_present = inner.is_null().map(|is_null| !is_null);
        if omissions.or_empty("an inner exception", is_present) {
            found.push((depth, inner.clone()));
            collect_inner(&inner, depth + 1, found);
        }
    }
}

/// The list of an `AggregateException`, or the one inner exception of any other. That one may be null.
fn directly_inside(exception: &Value) -> Vec<Value> {
    let mut inside = Vec::new();
    if let Ok(list) = exception.field_of("System.AggregateException", "_innerExceptions")
        && let Ok(Some(list)) = Sequence::of(&list)
    {
        for item in list.items_from(0).take(MAX_INNER) {
            if let Ok(Item::One(inner)) = item {
                inside.push(inner);
            }
        }
    } else if let Ok(inner) = exception.field_of(EXCEPTION, "_innerException") {
        inside.push(inner);
    }
    inside
}

/// The frames that the exception has passed so far, as at most `max_lines` lines of text.
fn stack_trace(exception: &Value, max_lines: usize) -> Option<String> {
    let places = trace::places(exception, max_lines);
    let lines: Vec<_> = places.iter().map(trace_line).collect();
    (!lines.is_empty()).then(|| shorten(&lines.join("\n"), TRACE_LIMIT))
}

fn trace_line(place: &Place) -> String {
    let name = place.function();
    match place.file_and_line() {
        Some((file, line)) => format!("at {name} in {file}:line {line}"),
        None => format!("at {name}"),
    }
}
