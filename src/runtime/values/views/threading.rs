//! Tasks, channels, cancellation, `Lazy<T>` and what else is shared between threads.

use anyhow::{Context, Result, bail};

use super::view::{Part, View, items_at};
use crate::runtime::values::collections::Item;
use crate::runtime::values::value::Value;

const TASK: &str = "System.Threading.Tasks.Task";
const CHANNELS: &str = "System.Threading.Channels.";
/// The most values of a thread's execution context that are searched.
const MAX_ASYNC_LOCALS: usize = 1000;

/// The bit of a Task's `m_stateFlags` for each status. Where several are set, the first counts.
const TASK_STATUSES: [(i128, &str); 7] = [
    (0x0020_0000, "Faulted"),
    (0x0040_0000, "Canceled"),
    (0x0100_0000, RAN_TO_COMPLETION),
    (0x0080_0000, "WaitingForChildrenToComplete"),
    (0x0002_0000, "Running"),
    (0x0001_0000, "WaitingToRun"),
    (0x0200_0000, "WaitingForActivation"),
];
const RAN_TO_COMPLETION: &str = "RanToCompletion";

/// A Task's `Status`, from its `m_stateFlags`.
pub fn task_status(flags: i128) -> &'static str {
    let found = TASK_STATUSES.iter().find(|(bit, _)| flags & bit != 0);
    found.map_or("Created", |(_, status)| status)
}

pub fn view(value: &Value, name: &str, _limit: usize) -> Result<Option<View>> {
    if let Some(name) = name.strip_prefix(CHANNELS) {
        return channel_or_end(value, name);
    }
    Ok(Some(match name {
        // A Task's own fields are its children, since they lead to what waits for it.
        TASK => View {
            members: Vec::new(),
            ..task(value)?
        },
        "System.Threading.Tasks.ValueTask" | "System.Threading.Tasks.ValueTask`1" => {
            value_task(value)?
        }
        "System.Threading.Tasks.TaskCompletionSource"
        | "System.Threading.Tasks.TaskCompletionSource`1" => {
            let inner = value.path("_task")?;
            task(&inner)?.with("Task", inner)
        }
        "System.Threading.CancellationTokenSource" => cancellation(value)?,
        "System.Threading.CancellationToken" => {
            let source = value.path("_source")?;
            cancellation(&source)?.with("CanBeCanceled", !source.is_null()?)
        }
        "System.Threading.SemaphoreSlim" => {
            View::of_paths(value, &[("CurrentCount", "m_currentCount")])?
        }
        "System.Lazy`1" => lazy(value)?,
        "System.Threading.AsyncLocal`1" => async_local(value)?,
        _ => return Ok(None),
    }))
}

fn status(text: &str) -> View {
    View::record([("Status", Part::text(text, "TaskStatus"))])
}

fn task(task: &Value) -> Result<View> {
    let text = task_status(task.field_of(TASK, "m_stateFlags")?.integer()?);
    if text == RAN_TO_COMPLETION
        && let Ok(result) = task.field_of("System.Threading.Tasks.Task`1", "m_result")
        && !is_void_result(&result)
    {
        return Ok(status(text).showing("Result", result));
    }
    Ok(status(text))
}

/// Whether this is the placeholder that the task of an `async Task` method has for a result.
fn is_void_result(result: &Value) -> bool {
    let ty = result.ty();
    ty.is_ok_and(|ty| ty.generic_name.ends_with("VoidTaskResult"))
}

/// A `ValueTask` that has its result or a Task. Any other source would have to be asked.
fn value_task(value: &Value) -> Result<View> {
    let source = value.path("_obj")?;
    if !source.is_null()? {
        return Ok(task(&source)?.with("Task", source));
    }
    let view = status(RAN_TO_COMPLETION);
    if value.ty()?.arguments().is_empty() {
        return Ok(view);
    }
    Ok(view.showing("Result", value.path("_result")?))
}

fn cancellation(source: &Value) -> Result<View> {
    let is_requested = !source.is_null()? && source.integer_at("_state")? != 0;
    Ok(View::record([(
        "IsCancellationRequested",
        is_requested.into(),
    )]))
}

/// A `Lazy<T>`, which drops its state once it has its value.
fn lazy(lazy: &Value) -> Result<View> {
    let state = lazy.path("_state")?;
    let view = View::record([("IsValueCreated", state.is_null()?.into())]);
    if state.is_null()? {
        return Ok(view.showing("Value", lazy.path("_value")?));
    }
    let failure = state.path("_exceptionDispatch")?;
    if failure.is_null()? {
        return Ok(view);
    }
    Ok(view.showing("Exception", failure.path("_exception")?))
}

/// A channel, or its reader or writer, which are shown as the channel is.
fn channel_or_end(value: &Value, name: &str) -> Result<Option<View>> {
    let (kind, channel) = match name.split_once('+') {
        Some((kind, end)) if end.ends_with("Reader") || end.ends_with("Writer") => {
            (kind, value.path("_parent")?)
        }
        Some(_) => return Ok(None),
        None => (name, value.clone()),
    };
    let view = match kind {
        "BoundedChannel`1" => View::default()
            .showing_items(items_at(&channel, "_items")?)
            .showing("Capacity", channel.path("_bufferedCapacity")?),
        "UnboundedChannel`1" | "SingleConsumerUnboundedChannel`1" => {
            View::default().showing_items(items_at(&channel, "_items")?)
        }
        // Its items are the priorities in a `PriorityQueue`.
        "UnboundedPrioritizedChannel`1" => {
            View::default().showing_items(items_at(&channel, "_items")?.field_of_each("Item2"))
        }
        "RendezvousChannel`1" => View::record([("Capacity", Part::text(0, "int"))]),
        _ => return Ok(None),
    };
    if channel.path("_doneWriting")?.is_null()? {
        return Ok(Some(view));
    }
    Ok(Some(view.showing("IsClosed", true)))
}

/// An `AsyncLocal<T>` as the current thread sees it. The values are in the thread's execution context.
fn async_local(local: &Value) -> Result<View> {
    let thread = local.target().thread.borrow().clone();
    let thread = thread.context("each thread has its own value")?;
    let thread = Value::new(local.target(), move || Ok(thread.object()?));
    for (key, value) in context_values(&thread)? {
        if key.address()? == local.address()? {
            return Ok(View::record([("Value", value.into())]));
        }
    }
    Ok(View::text("No value on this thread"))
}

/// The pairs in the map of a thread's execution context, which has a class for each of its first few sizes.
fn context_values(thread: &Value) -> Result<Vec<(Value, Value)>> {
    // The thread's object, its context and the map are each made only when they are first needed.
    let mut map = thread.clone();
    for field in ["_executionContext", "m_localValues"] {
        if !map.is_null()? {
            map = map.path(field)?;
        }
    }
    if map.is_null()? {
        return Ok(Vec::new());
    }
    let pair = |pair: &Value| Ok((pair.own_field("key")?, pair.own_field("value")?));
    let unpack = |item: Result<Item>| match item? {
        Item::One(one) => pair(&one),
        Item::Pair(key, value) => Ok((key, value)),
    };
    let ty = map.ty()?;
    let items = match ty.generic_name.rsplit('+').next() {
        Some("ManyElementAsyncLocalValueMap") => items_at(&map, "")?,
        Some("MultiElementAsyncLocalValueMap") => items_at(&map, "_keyValues")?,
        _ => return map.fields()?.iter().map(|(_, field)| pair(field)).collect(),
    };
    if items.len > MAX_ASYNC_LOCALS {
        bail!("the thread has too many values");
    }
    items.items_from(0).map(unpack).collect()
}
