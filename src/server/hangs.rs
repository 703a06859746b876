//! Tools that say why a program is stuck: Tasks and threads.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::subject::{Paged, Source, shown};
use super::tool::{Call, Effect, Tool, number};
use crate::runtime::heap::model::{
    Address, AnswerTo, AsyncGraphQuestion, AsyncNode, AsyncStackQuestion, Reading, Stacks,
    StacksQuestion, TaskInfo, TaskQuestion, Tasks, TasksQuestion,
};
use crate::runtime::heap::text;

/// So many frames of one stack fit in a result.
const MAX_FRAMES: usize = 60;
/// No more than this many thread ids are shown for one stack, whatever the caller asks for.
const MAX_THREAD_IDS: usize = 1000;
/// The most JSON that the locks may take, and the deadlocks too. It leaves room for the stacks.
const LOCK_BYTES: usize = 3000;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            [
                "list_tasks",
                "List Tasks",
                "Counts Tasks by status and lists them, pending first. Pauses a live process briefly.",
            ],
            Effect::ReadOnly,
            tasks,
        ),
        Tool::with_text(
            [
                "get_task",
                "Read a Task",
                "Gives one Task, or null. May pause a live process briefly.",
            ],
            Effect::ReadOnly,
            task,
            BareResult::text_blocks,
        ),
        Tool::new(
            [
                "get_async_graph",
                "Await graph",
                "Shows what pending async calls await, as trees with source lines, like calls grouped, and the threads \
                 that block on them. Pauses a live process briefly.",
            ],
            Effect::ReadOnly,
            async_graph,
        ),
        Tool::with_text(
            [
                "get_async_callstack",
                "Async call stack",
                "Follows a Task out through the calls that await it. May pause a live process briefly.",
            ],
            Effect::ReadOnly,
            call_stack,
            BareResult::text_blocks,
        ),
        Tool::with_text(
            [
                "get_parallel_stacks",
                "Parallel stacks",
                "Merges the threads' stacks, with names, exceptions, CPU use, locks and deadlocks. Pauses a live process briefly.",
            ],
            Effect::ReadOnly,
            stacks,
            |answer| shown(answer, text::stacks(answer)),
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct TasksArguments {
    /// Only this TaskStatus.
    status: Option<String>,
    #[serde(flatten)]
    paged: Paged,
}

fn tasks(call: &Call<'_>, arguments: TasksArguments) -> Result<Tasks> {
    let status = arguments.status;
    call.read_page(&arguments.paged, TasksQuestion { status })
}

#[derive(Deserialize, JsonSchema)]
struct TaskArguments {
    /// From list_tasks or get_async_graph.
    address: Address,
    #[serde(flatten)]
    source: Source,
}

fn task(call: &Call<'_>, arguments: TaskArguments) -> Result<BareResult<Option<TaskInfo>>> {
    let address = arguments.address;
    let mut answer = call.read_from(&arguments.source, TaskQuestion { address }, 0)?;
    Ok(BareResult {
        reading: answer.reading,
        result: answer.page.items.pop(),
        next_offset: None,
    })
}

fn async_graph(call: &Call<'_>, paged: Paged) -> Result<AnswerTo<AsyncGraphQuestion>> {
    call.read_page(&paged, AsyncGraphQuestion)
}

#[derive(Deserialize, JsonSchema)]
struct CallStackArguments {
    #[serde(flatten)]
    task: TaskArguments,
    /// How many calls to skip.
    #[serde(default)]
    offset: usize,
}

fn call_stack(
    call: &Call<'_>,
    arguments: CallStackArguments,
) -> Result<BareResult<Vec<AsyncNode>>> {
    let TaskArguments { address, source } = arguments.task;
    let answer = call.read_from(&source, AsyncStackQuestion { address }, arguments.offset)?;
    Ok(BareResult {
        reading: answer.reading,
        result: answer.page.items,
        next_offset: answer.page.next_offset,
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct StacksArguments {
    /// Thread ids shown for each stack; -1 for all.
    #[serde(default = "number::<4>")]
    thread_id_limit: i64,
    #[serde(flatten)]
    paged: Paged,
}

fn stacks(call: &Call<'_>, arguments: StacksArguments) -> Result<Stacks> {
    let wanted_ids = usize::try_from(arguments.thread_id_limit).unwrap_or(usize::MAX);
    let question = StacksQuestion {
        max_thread_ids: wanted_ids.min(MAX_THREAD_IDS),
        max_frames: MAX_FRAMES,
        lock_bytes: LOCK_BYTES,
        with_locals: false,
    };
    call.read_page(&arguments.paged, question)
}

/// A result that ClrVoyant, the debug server whose tools these replace, gives with nothing around it.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct BareResult<T> {
    #[serde(flatten)]
    reading: Reading,
    result: T,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_offset: Option<usize>,
}

impl<T: Serialize> BareResult<T> {
    /// The first text block has the result alone, as ClrVoyant's clients expect. The second has the rest.
    fn text_blocks(&self) -> Vec<String> {
        let mut rest = json!(self);
        if let Some(fields) = rest.as_object_mut() {
            fields.shift_remove("result");
        }
        vec![json!(self.result).to_string(), rest.to_string()]
    }
}
