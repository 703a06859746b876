//! Finds the calls that await an async method, by following its task's continuations.

use std::rc::Rc;

use anyhow::{Context, Result};

use super::frame::Frame;
use crate::runtime::values::{Item, Sequence, Target, Type, Value};

/// The most objects that may lie between two awaiting calls. There are few in fact, and this limit ends a cycle.
const MAX_LINKS: usize = 64;

/// The fields in which the objects between two awaiting calls keep the next one. A promise such as that of `WhenAll`
/// is a task in its turn, and the others wrap a delegate or a task.
const LINK_FIELDS: [&str; 4] = [
    "m_continuationObject",
    "m_action",
    "_continuation",
    "m_task",
];

/// The field of an async iterator's state machine that its consumer awaits.
const ITERATOR_PROMISE: &str = "<>v__promiseOfValueOrEnd";

/// The task of an async state machine. It exists once the method has first been suspended.
pub fn task_of(machine: &Value) -> Option<Value> {
    let builder = machine.own_field("<>t__builder").ok()?;
    // Some builders, such as that of an `async void` method, wrap another builder.
    let task = builder
        .own_field("m_task")
        .or_else(|_| builder.own_field("_builder")?.own_field("m_task"))
        .ok()?;
    matches!(task.is_null(), Ok(false)).then_some(task)
}

/// Whether a frame is of an async method that has been suspended, so that no frame below it is its caller.
/// An async iterator does not count, since its consumer calls it again for each item.
pub fn has_resumed(frame: &Frame) -> bool {
    frame.machine().is_some_and(|machine| {
        task_of(&machine).is_some() && machine.own_field(ITERATOR_PROMISE).is_err()
    })
}

/// The calls that await a state machine which has resumed, innermost first. The list is empty for any other frame.
pub fn of_frame(frame: &Frame, limit: usize) -> Vec<Frame> {
    let mut frames = Vec::new();
    if let Some(machine) = frame.machine()
        && let Some(task) = task_of(&machine)
        && let Ok(waiter) = waiter_of_machine(&machine, &task)
    {
        let _ends_where_it_cannot_be_followed = follow(waiter, &mut frames, limit);
    }
    frames
}

/// The calls that await the runtime-async method which the current thread has resumed, innermost first (.NET 11).
pub fn of_dispatched(target: &Rc<Target>, limit: usize) -> Vec<Frame> {
    let mut frames = Vec::new();
    let _ends_where_it_cannot_be_followed = follow_dispatcher(target, &mut frames, limit);
    frames
}

/// Adds the calls that the current thread's `AsyncDispatcherInfo` leads to.
fn follow_dispatcher(target: &Rc<Target>, frames: &mut Vec<Frame>, limit: usize) -> Result<()> {
    // These are the offsets of two references in that struct.
    const NEXT_CONTINUATION: u64 = 8;
    const TASK: u64 = 16;
    let info_type = Type::core(
        target,
        "System.Runtime.CompilerServices.AsyncDispatcherInfo",
    )?;
    let current = info_type
        .fields()
        .iter()
        .find(|field| field.name == "t_current")
        .context("no t_current")?;
    let info = u64::try_from(info_type.static_value(current).integer()?)?;

    if let Some(continuation) = object_referenced_at(target, info + NEXT_CONTINUATION)? {
        frames.extend(suspended_calls(continuation, limit)?);
    }
    let task = object_referenced_at(target, info + TASK)?.context("no task")?;
    follow(waiter_of_task(&task)?, frames, limit)
}

fn object_referenced_at(target: &Rc<Target>, slot: u64) -> Result<Option<Value>> {
    let handle = target.process.object_referenced_at(slot)?;
    Ok(handle.map(|handle| Value::from_handle(target, handle)))
}

/// Whatever a task will run when it completes.
fn waiter_of_task(task: &Value) -> Result<Value> {
    task.field_of("System.Threading.Tasks.Task", "m_continuationObject")
}

/// Whatever waits for a state machine. An async iterator's consumer awaits a promise in the machine, and not its task.
fn waiter_of_machine(machine: &Value, task: &Value) -> Result<Value> {
    machine
        .own_field(ITERATOR_PROMISE)
        .and_then(|promise| promise.own_field("_continuationState"))
        .or_else(|_| waiter_of_task(task))
}

/// The runtime-async calls that a `Continuation` object stands for.
fn suspended_calls(continuation: Value, limit: usize) -> Result<Vec<Frame>> {
    let target = continuation.target().clone();
    let walk = move || {
        let process = &continuation.target().process;
        Ok(process.async_stack(continuation.content()?.checked_object()?)?)
    };
    Ok(Frame::walk(&target, walk)?
        .take(limit)
        .map(Frame::awaiting)
        .collect())
}

/// Follows a chain of waiters, and adds each suspended call that it meets until there are `limit` frames.
fn follow(mut waiter: Value, frames: &mut Vec<Frame>, limit: usize) -> Result<()> {
    let mut links_since_call = 0;
    while !waiter.is_null()? && frames.len() < limit && links_since_call < MAX_LINKS {
        let count_before = frames.len();
        waiter = follow_link(&waiter, frames, limit)?;
        if frames.len() > count_before {
            links_since_call = 0;
        } else {
            links_since_call += 1;
        }
    }
    Ok(())
}

/// Adds the calls that one waiter stands for, if there are any, and returns the next waiter.
fn follow_link(waiter: &Value, frames: &mut Vec<Frame>, limit: usize) -> Result<Value> {
    let ty = waiter.ty()?;
    // The box of a state machine is that machine's task too.
    if let Ok(machine) = waiter.core_library_field("StateMachine") {
        frames.push(Frame::of_machine(machine.clone())?);
        return waiter_of_machine(&machine, waiter);
    }
    if let Ok(task) = waiter.core_library_field("RuntimeAsyncTask") {
        frames.extend(suspended_calls(waiter.clone(), limit)?);
        return waiter_of_task(&task);
    }
    if ty.derives_from("System.Delegate") {
        return waiter.field_of("System.Delegate", "_target");
    }
    if let Some(waiters) = Sequence::of(waiter)? {
        return first_present(&waiters).context("nothing waits");
    }
    // A library's own awaiter may wrap its continuation under the same names as the core library's do.
    let link = |name| {
        waiter
            .core_library_field(name)
            .or_else(|_| waiter.own_field(name))
            .ok()
    };
    LINK_FIELDS
        .into_iter()
        .find_map(link)
        .context("no async method waits")
}

/// The first item of a list that is not null.
fn first_present(list: &Sequence) -> Option<Value> {
    list.items_from(0).find_map(|item| match item {
        Ok(Item::One(value)) if matches!(value.is_null(), Ok(false)) => Some(value),
        _ => None,
    })
}
