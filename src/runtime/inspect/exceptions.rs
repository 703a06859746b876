//! Finds a thread's current exception, and describes an exception with its stack trace and inner exceptions.

use std::rc::Rc;

use anyhow::Result;

use crate::metadata::ecma::rows::MethodDef;
use crate::metadata::ecma::{Id, Token};
use crate::runtime::clr::{self, Cast};
use crate::runtime::model::{self, InnerException};
use crate::runtime::modules::Module;
use crate::runtime::values::{Item, Sequence, Target, Value};
use crate::support::text::shorten;

const EXCEPTION: &str = "System.Exception";

// These limits count characters.
const MESSAGE_LIMIT: usize = 1000;
const TRACE_LIMIT: usize = 3000;

const TRACE_LINES: usize = 20;
const INNER_TRACE_LINES: usize = 5;
const MAX_INNER: usize = 16;

/// The exception that a thread is throwing or handling.
pub fn current(target: &Rc<Target>, thread: &clr::Thread) -> Option<Value> {
    let thread = thread.clone();
    let exception = Value::new(target, move || Ok(thread.exception()?));
    is_present(&exception).then_some(exception)
}

/// Describes an exception, with at most `MAX_INNER` of the exceptions inside it.
pub fn describe(exception: &Value, unhandled: bool) -> Result<model::Exception> {
    let mut inner_exceptions = Vec::new();
    collect_inner(exception, 1, &mut inner_exceptions);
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

/// The message that an exception was made with. It is empty if there is none, or if it cannot be read.
fn message(exception: &Value) -> String {
    let field = exception.field_of(EXCEPTION, "_message");
    let text = field.and_then(|field| field.text(MESSAGE_LIMIT));
    text.ok().flatten().unwrap_or_default()
}

/// Adds the exceptions inside an exception, each followed by those inside it in turn.
fn collect_inner(exception: &Value, depth: u32, found: &mut Vec<InnerException>) {
    for inner in directly_inside(exception) {
        if found.len() >= MAX_INNER {
            return;
        }
        if !is_present(&inner) {
            continue;
        }
        found.push(InnerException {
            type_name: inner.ty().map(|ty| ty.name()).unwrap_or_default(),
            description: message(&inner),
            depth,
            details: stack_trace(&inner, INNER_TRACE_LINES),
        });
        collect_inner(&inner, depth + 1, found);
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

/// The runtime's record of the frames that the exception has passed, innermost first.
pub fn trace_entries(exception: &Value) -> Result<Vec<clr::TraceEntry>> {
    let object = exception
        .variable()?
        .to::<clr::ReferenceValue>()?
        .dereference()?;
    Ok(object.to::<clr::ExceptionValue>()?.trace()?)
}

/// The frames that the exception has passed so far, as at most `max_lines` lines of text.
fn stack_trace(exception: &Value, max_lines: usize) -> Option<String> {
    let target = exception.target();
    let entries = target
        .omissions
        .or_empty("an exception's stack trace", trace_entries(exception));
    let lines: Vec<_> = entries
        .into_iter()
        .filter_map(|entry| trace_line(target, entry))
        .take(max_lines)
        .collect();
    if lines.is_empty() {
        return None;
    }
    Some(shorten(&lines.join("\n"), TRACE_LIMIT))
}

/// One line of a stack trace. The framework's methods that only pass an exception on to an `await` have none.
fn trace_line(target: &Target, entry: clr::TraceEntry) -> Option<String> {
    let module = target.modules.of(entry.module?);
    let method = Token::from_value(entry.method)?.id()?;
    let name = module.method_name(method);
    if name.starts_with("System.Runtime.") {
        return None;
    }
    Some(match file_and_line_at(&module, method, entry.address) {
        Some((file, line)) => format!("at {name} in {file}:line {line}"),
        None => format!("at {name}"),
    })
}

/// The source of the native instruction at an address in a method.
fn file_and_line_at(module: &Module, method: Id<MethodDef>, address: u64) -> Option<(String, u32)> {
    // With no PDB there is no line, so the runtime is not asked for the offset.
    module.pdb()?;
    let code = module.function(method).ok()?.native_code().ok()?;
    let offset = code.il_offset_at(address).ok()??;
    module.file_and_line(method, offset)
}
