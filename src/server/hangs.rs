//! Tools that say why a program is stuck: Tasks and threads.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::subject::{Paged, Source, shown};
use super::tool::{Call, Effect, Tool, number};
use crate::runtime::heap::model::{
    Address, AsyncGraph, AsyncNode, AsyncStack, Question, Reading, Stacks, TaskInfo, Tasks,
};
use crate::runtime::heap::text;
use crate::runtime::model::Window;

/// So many frames of one stack fit in a result.
const FRAMES: usize = 60;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            [
                "list_tasks",
                "List Tasks",
                "Counts Tasks by status and lists them, pending first. Pauses a live process briefly.",
            ],
            Effect::ReadOnly,
            |call, TaskFilter { status, paged }| -> Result<Tasks> {
                call.read(&paged, Question::Tasks { status })
            },
        ),
        Tool::with_text(
            [
                "get_task",
                "Read a Task",
                "Gives one Task, or null. May pause a live process briefly.",
            ],
            Effect::ReadOnly,
            task,
            Found::blocks,
        ),
        Tool::new(
            [
                "get_async_graph",
                "Await graph",
                "Shows what pending async calls await, as trees with source lines, like calls grouped, and the threads \
                 that block on them. Pauses a live process briefly.",
            ],
            Effect::ReadOnly,
            |call, paged: Paged| -> Result<AsyncGraph> { call.read(&paged, Question::AsyncGraph) },
        ),
        Tool::with_text(
            [
                "get_async_callstack",
                "Async call stack",
                "Follows a Task out through the calls that await it. May pause a live process briefly.",
            ],
            Effect::ReadOnly,
            call_stack,
            Found::blocks,
        ),
        Tool::with_text(
            [
                "get_parallel_stacks",
                "Parallel stacks",
                "Merges the threads' stacks, and names lock owners, waiters and deadlocks. Pauses a live process briefly.",
            ],
            Effect::ReadOnly,
            |call,
             StackOptions {
                 thread_id_limit,
                 paged,
             }|
             -> Result<Stacks> {
                let thread_ids = usize::try_from(thread_id_limit)
                    .unwrap_or(usize::MAX)
                    .min(1000);
                call.read(
                    &paged,
                    Question::Stacks {
                        thread_ids,
                        frames: FRAMES,
                    },
                )
            },
            |answer| shown(answer, text::stacks(answer)),
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct TaskFilter {
    /// Only this TaskStatus.
    status: Option<String>,
    #[serde(flatten)]
    paged: Paged,
}

#[derive(Deserialize, JsonSchema)]
struct OneTask {
    /// From list_tasks or get_async_graph.
    address: Address,
    #[serde(flatten)]
    source: Source,
}

#[derive(Deserialize, JsonSchema)]
struct Outwards {
    #[serde(flatten)]
    task: OneTask,
    /// How many calls to skip.
    #[serde(default)]
    offset: usize,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct StackOptions {
    /// Thread ids shown for each stack; -1 for all.
    #[serde(default = "number::<4>")]
    thread_id_limit: i64,
    #[serde(flatten)]
    paged: Paged,
}

/// A result that ClrVoyant gives bare. So does the first text block, and a second has the rest.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Found<T> {
    #[serde(flatten)]
    reading: Reading,
    result: T,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_offset: Option<usize>,
}

impl<T: Serialize> Found<T> {
    fn blocks(&self) -> Vec<String> {
        let mut rest = json!(self);
        let result = rest
            .as_object_mut()
            .and_then(|fields| fields.shift_remove("result"));
        vec![result.unwrap_or_default().to_string(), rest.to_string()]
    }
}

fn task(call: &Call<'_>, OneTask { address, source }: OneTask) -> Result<Found<Option<TaskInfo>>> {
    let mut answer: Tasks = call.read_window(
        &source,
        Question::Task(address),
        Window { offset: 0, max: 1 },
    )?;
    Ok(Found {
        reading: answer.reading,
        result: answer.page.items.pop(),
        next_offset: None,
    })
}

fn call_stack(
    call: &Call<'_>,
    Outwards { task, offset }: Outwards,
) -> Result<Found<Vec<AsyncNode>>> {
    let window = Window {
        offset,
        max: usize::MAX,
    };
    let answer: AsyncStack =
        call.read_window(&task.source, Question::AsyncStack(task.address), window)?;
    Ok(Found {
        reading: answer.reading,
        result: answer.page.items,
        next_offset: answer.page.next_offset,
    })
}
