//! Tools that let a program run, feed it and stop it.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::tool::{Bare, Call, Effect, InSession, Tool, bare, number, timeout_of, yes};
use crate::client::Conversation;
use crate::runtime::model::{RESULT_BYTES, State, Step, StepKind};
use crate::runtime::session::{Outcome, Session};
use crate::support::sync::Locked;
use crate::support::text::shorten;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            [
                "continue",
                "Continue",
                "Lets the program run and waits for its next stop, which comes with its source lines and locals.",
            ],
            Effect::Runs,
            |call, wait: Wait| {
                resume(
                    call,
                    &*call.session(&wait.named)?,
                    None,
                    timeout_of(wait.timeout_ms)?,
                )
            },
        ),
        Tool::new(
            [
                "step_over",
                "Step over",
                "Runs to the next statement, across awaits.",
            ],
            Effect::Runs,
            |call, each| step(call, &each, StepKind::Over),
        ),
        Tool::new(
            [
                "step_into",
                "Step into",
                "Runs into the statement's next call.",
            ],
            Effect::Runs,
            |call, each| step(call, &each, StepKind::Into),
        ),
        Tool::new(
            [
                "step_out",
                "Step out",
                "Runs until the method is back in its caller.",
            ],
            Effect::Runs,
            |call, each| step(call, &each, StepKind::Out),
        ),
        Tool::new(
            [
                "pause",
                "Pause",
                "Stops a running program wherever it is. debug_status then shows where.",
            ],
            Effect::Setting,
            |call, Pause { thread_id, named }| {
                call.session(&named)?.pause(thread_id).and(bare("pausing"))
            },
        ),
        Tool::new(
            [
                "wait_for_any_stop",
                "Wait for any stop",
                "Releases programs held at their start, and waits until any session stops or exits.",
            ],
            Effect::Runs,
            wait_for_any,
        ),
        Tool::new(
            [
                "send_input",
                "Send input",
                "Writes to a launched program's stdin, and releases it if it is held.",
            ],
            Effect::Destructive,
            send_input,
        ),
        Tool::new(
            [
                "call_tool",
                "Call the debugged server's tool",
                "Calls a tool of a launched stdio MCP server. Gives toolResult, or the stop that the call ran into; \
                 toolResult then comes with the continue that lets it finish.",
            ],
            Effect::Destructive,
            call_tool,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Wait {
    /// The thread to step; default: the stopped one. All threads run.
    thread_id: Option<u32>,
    /// How long to wait. The program runs on after that.
    #[serde(default = "number::<30_000>")]
    timeout_ms: i64,
    #[serde(flatten)]
    named: InSession,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct StepArguments {
    #[serde(flatten)]
    wait: Wait,
    /// false also stops in code that has no PDB or is marked to be stepped through.
    #[serde(default = "yes")]
    just_my_code: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Progress {
    #[serde(flatten)]
    outcome: Outcome,
    /// What the debugged server answered to call_tool.
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_result: Option<Map<String, Value>>,
}

fn step(call: &Call<'_>, arguments: &StepArguments, kind: StepKind) -> Result<Progress> {
    let step = Step {
        kind,
        thread: arguments.wait.thread_id,
        just_my_code: arguments.just_my_code,
    };
    resume(
        call,
        &*call.session(&arguments.wait.named)?,
        Some(step),
        timeout_of(arguments.wait.timeout_ms)?,
    )
}

fn conversation_of(call: &Call<'_>, session: &Session) -> Option<Arc<Conversation>> {
    let pipes = session.pipes().ok()?;
    call.state
        .conversations
        .locked()
        .iter()
        .find(|conversation| conversation.is_with(&pipes))
        .cloned()
}

fn resume(
    call: &Call<'_>,
    session: &Session,
    step: Option<Step>,
    timeout: Duration,
) -> Result<Progress> {
    let conversation = conversation_of(call, session);
    let has_answer = || {
        conversation
            .as_ref()
            .is_some_and(|conversation| conversation.has_answer())
    };
    let child = || call.state.sessions.stopped_descendant(session);
    let mut outcome = session.resume(step, timeout, &call.cancel, &|| {
        has_answer() || child().is_some()
    })?;
    if outcome.state == State::Running
        && !call.cancel.is_cancelled()
        && let Some(outcome) = child().and_then(|child| child.take_unawaited())
    {
        return Ok(Progress {
            outcome,
            tool_result: None,
        });
    }
    let answer = conversation
        .as_ref()
        .filter(|_| !call.cancel.is_cancelled())
        .and_then(|conversation| conversation.take_answer());
    if outcome.state == State::Running && answer.is_none() {
        let waited = timeout.as_millis();
        outcome.message = Some(
            match conversation.and_then(|conversation| conversation.awaited()) {
                Some(what) => format!(
                    "the server has not answered {what} in {waited} ms. Call continue to wait on, get_output, or pause"
                ),
                None => format!(
                    "nothing has stopped it in {waited} ms. Call continue to wait on, or pause"
                ),
            },
        );
    }
    let room = RESULT_BYTES.saturating_sub(serde_json::to_string(&outcome)?.len());
    Ok(Progress {
        outcome,
        tool_result: answer.map(|answer| bounded(answer, room)),
    })
}

/// A result that does not fit in this many bytes gives way to its start, as text.
fn bounded(result: Value, room: usize) -> Map<String, Value> {
    let text = result.to_string();
    match result {
        Value::Object(result) if text.len() <= room => result,
        _ => Map::from_iter([
            ("truncated".to_owned(), json!(true)),
            ("start".to_owned(), json!(shorten(&text, room / 4))),
        ]),
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Pause {
    /// The thread to show; default: one in your code. All threads stop.
    thread_id: Option<u32>,
    #[serde(flatten)]
    named: InSession,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Timeout {
    /// How long to wait.
    #[serde(default = "number::<30_000>")]
    timeout_ms: i64,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct AnyStop {
    #[serde(flatten)]
    outcome: Option<Outcome>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    timed_out: bool,
}

fn wait_for_any(call: &Call<'_>, Timeout { timeout_ms }: Timeout) -> Result<AnyStop> {
    let outcome = call
        .state
        .sessions
        .wait_for_any_stop(timeout_of(timeout_ms)?, &call.cancel)?;
    Ok(AnyStop {
        timed_out: outcome.is_none(),
        outcome,
    })
}

#[derive(Deserialize, JsonSchema)]
struct Input {
    /// What to write.
    text: String,
    /// End it with a line break, if it has none.
    #[serde(default = "yes")]
    newline: bool,
    /// Then close stdin.
    #[serde(default)]
    close: bool,
    #[serde(flatten)]
    named: InSession,
}

fn send_input(call: &Call<'_>, mut input: Input) -> Result<Bare<&'static str>> {
    let session = call.session(&input.named)?;
    let pipes = session.pipes()?;
    let only_closes = input.close && input.text.is_empty();
    if input.newline && !input.text.ends_with('\n') && !only_closes {
        input.text.push('\n');
    }
    pipes.send(input.text.into_bytes())?;
    if input.close {
        pipes.close_input();
    }
    session.release().and(bare("sent"))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ToolCall {
    /// The tool's name on the wire.
    name: String,
    /// The tool's arguments.
    arguments: Option<Map<String, Value>>,
    #[serde(flatten)]
    wait: Timeout,
    #[serde(flatten)]
    named: InSession,
}

fn call_tool(call: &Call<'_>, request: ToolCall) -> Result<Progress> {
    let (session, timeout) = (
        call.session(&request.named)?,
        timeout_of(request.wait.timeout_ms)?,
    );
    let pipes = session.pipes()?;
    let conversation = match conversation_of(call, &session) {
        Some(conversation) => conversation,
        None => {
            let conversation = Conversation::begin(&pipes)?;
            let mut all = call.state.conversations.locked();
            all.retain(|other| !other.is_over());
            all.push(conversation.clone());
            conversation
        }
    };
    let is_inside_a_call =
        conversation.awaited().is_some() && session.outcome().state == State::Stopped;
    ensure!(
        !is_inside_a_call,
        "the program is stopped with a tool call unanswered. Call continue to finish that one first"
    );
    conversation.call_tool(&request.name, &request.arguments.unwrap_or_default().into())?;
    resume(call, &session, None, timeout)
}
