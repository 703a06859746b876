//! Finds the calls that await an async method, by following its task's continuations.

use std::rc::Rc;

use anyhow::{Context, Result};

use super::frame::Frame;
use crate::runtime::values::{Item, Sequence, Target, Type, Value};

/// The links between two awaiting calls are few; this ends a cycle among them.
const MAX_LINKS: usize = 64;

/// The task of an async state machine. It exists once the method has first been suspended.
pub fn task_of(machine: &Value) -> Option<Value> {
    let builder = machine.field("<>t__builder").ok()?;
    let task = builder
        .field("m_task")
        .or_else(|_| builder.path("_builder.m_task"))
        .ok()?;
    task.is_null().is_ok_and(|is_null| !is_null).then_some(task)
}

/// The callers of a state machine that has resumed, innermost first. Empty for any other frame.
pub fn of_frame(frame: &Frame, limit: usize) -> Vec<Frame> {
    let mut frames = Vec::new();
    if let Some(machine) = frame.machine() {
        let _ends_where_it_cannot_be_followed =
            task_of(&machine).map(|task| follow(waiter_of(&machine, &task)?, &mut frames, limit));
    }
    frames
}

/// An async iterator's consumer awaits a promise in the machine, not its task.
fn waiter_of(machine: &Value, task: &Value) -> Result<Value> {
    machine
        .path("<>v__promiseOfValueOrEnd._continuationState")
        .or_else(|_| task.field("m_continuationObject"))
}

/// The callers of the runtime-async method that the current thread has resumed (.NET 11).
pub fn of_dispatched(target: &Rc<Target>, limit: usize) -> Vec<Frame> {
    const NEXT_CONTINUATION: u64 = 8;
    const TASK: u64 = 16;
    let mut frames = Vec::new();
    let mut find = || -> Result<()> {
        let dispatcher = Type::core(
            target,
            "System.Runtime.CompilerServices.AsyncDispatcherInfo",
        )?;
        let current = dispatcher
            .fields()
            .iter()
            .find(|field| field.name == "t_current")
            .context("no t_current")?;
        let info = u64::try_from(dispatcher.static_value(current).integer()?)?;
        let object = |offset| {
            Ok::<_, anyhow::Error>(
                target
                    .process
                    .object_referenced_at(info + offset)?
                    .map(|handle| Value::from_handle(target, handle)),
            )
        };
        if let Some(continuation) = object(NEXT_CONTINUATION)? {
            frames.extend(suspended_calls(continuation, limit)?);
        }
        follow(
            object(TASK)?
                .context("no task")?
                .field("m_continuationObject")?,
            &mut frames,
            limit,
        )
    };
    let _ends_where_it_cannot_be_followed = find();
    frames
}

fn suspended_calls(continuation: Value, limit: usize) -> Result<Vec<Frame>> {
    let target = continuation.target().clone();
    let walk = move || {
        Ok(continuation
            .target()
            .process
            .async_stack(continuation.address()?)?)
    };
    Ok(Frame::walk(&target, walk)?
        .take(limit)
        .map(Frame::awaiting)
        .collect())
}

/// `waiter` is whatever a task will run when it completes.
fn follow(mut waiter: Value, frames: &mut Vec<Frame>, limit: usize) -> Result<()> {
    let mut links = 0;
    while !waiter.is_null()? && frames.len() < limit && links < MAX_LINKS {
        let (ty, count) = (waiter.ty()?, frames.len());
        waiter = if let Ok(machine) = waiter.field("StateMachine") {
            frames.push(Frame::of_machine(machine.clone())?);
            waiter_of(&machine, &waiter)?
        } else if let Ok(task) = waiter.field("RuntimeAsyncTask") {
            frames.extend(suspended_calls(waiter.clone(), limit)?);
            task.field("m_continuationObject")?
        } else if ty.derives_from("System.Delegate") {
            waiter.field("_target")?
        } else if let Some(several) = Sequence::of(&waiter)? {
            let is_there = |item| {
                if let Ok(Item::One(each)) = item {
                    each.is_null().is_ok_and(|is_null| !is_null).then_some(each)
                } else {
                    None
                }
            };
            several
                .items_from(0)
                .find_map(is_there)
                .context("nothing waits")?
        } else {
            // A promise such as WhenAll's is a task in its turn; the others wrap a delegate or a task.
            let wrapped = [
                "m_continuationObject",
                "m_action",
                "_continuation",
                "m_task",
            ]
            .iter()
            .find_map(|name| waiter.field(name).ok());
            wrapped.context("no async method waits")?
        };
        links = if frames.len() > count { 0 } else { links + 1 };
    }
    Ok(())
}
