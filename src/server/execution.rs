//! Tools that let a program run, feed it and stop it.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::budget::RESULT_BYTES;
use super::conversations::{self, ToolResult};
use super::outcome::Outcome;
use super::tool::{Bare, Call, Effect, InSession, Tool, bare, number, timeout_of, yes};
use super::{advice, profiling, tracing};
use crate::client::Conversation;
use crate::runtime::model::{BreakpointLocation, ProgramState, Step, StepKind};
use crate::runtime::session::Session;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            [
                "continue",
                "Continue",
                "Lets the program run and waits for its next stop, which comes with its source lines and locals.",
            ],
            Effect::Runs,
            continue_program,
        ),
        Tool::new(
            [
                "step_over",
                "Step over",
                "Runs to the next statement, across awaits.",
            ],
            Effect::Runs,
            |call, arguments| step(call, &arguments, StepKind::Over, false),
        ),
        Tool::new(
            [
                "step_into",
                "Step into",
                "Runs into the statement's next call.",
            ],
            Effect::Runs,
            |call, into: IntoArguments| {
                step(call, &into.step, StepKind::Into, into.skip_properties)
            },
        ),
        Tool::new(
            [
                "step_out",
                "Step out",
                "Runs until the method is back in its caller.",
            ],
            Effect::Runs,
            |call, arguments| step(call, &arguments, StepKind::Out, false),
        ),
        Tool::new(
            [
                "pause",
                "Pause",
                "Stops a running program wherever it is. debug_status then shows where.",
            ],
            Effect::Setting,
            pause,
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
struct ResumeArguments {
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
    wait: ResumeArguments,
    /// false also stops in code that has no PDB or is marked to be stepped through.
    #[serde(default = "yes")]
    just_my_code: bool,
    /// List only locals that changed, at any depth, since this call's last stop.
    #[serde(default)]
    changed_only: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct IntoArguments {
    #[serde(flatten)]
    step: StepArguments,
    /// Pass over properties and operators.
    #[serde(default)]
    skip_properties: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ContinueArguments {
    #[serde(flatten)]
    wait: ResumeArguments,
    /// Run to this line, unless something stops it first.
    to_line: Option<u32>,
    /// toLine's file; default: the stop's.
    to_file: Option<String>,
}

/// The result of a tool that lets a program run and waits for it.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Resumed {
    #[serde(flatten)]
    outcome: Outcome,
    /// What the debugged server answered to call_tool.
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_result: Option<Map<String, Value>>,
}

fn continue_program(call: &Call<'_>, arguments: ContinueArguments) -> Result<Resumed> {
    let session = call.session(&arguments.wait.named)?;
    let timeout = timeout_of(arguments.wait.timeout_ms)?;
    if arguments.to_line.is_none() && arguments.to_file.is_none() {
        return resume(call, &session, None, timeout);
    }
    let line = arguments.to_line.filter(|&line| line > 0);
    let line = line.context("give toLine, counted from 1")?;
    let file = arguments.to_file.or_else(|| session.outcome().stop?.file);
    let file = file.context("give toFile, since the program is not stopped in a source file")?;
    run_to_line(call, &session, file, line, timeout)
}

/// Lets a program run to a line. The result says what has become of that, unless the stop does.
fn run_to_line(
    call: &Call<'_>,
    session: &Session,
    file: String,
    line: u32,
    timeout: Duration,
) -> Result<Resumed> {
    let place = BreakpointLocation::Line {
        file,
        line,
        content: None,
    };
    let destination = session.set_destination(place);
    let destination = destination.with_context(|| format!("cannot run to line {line}"))?;
    let resumed = resume(call, session, None, timeout);
    let state = session.outcome().state;
    // A stop that came just before the line was set has not taken it out.
    if resumed.is_err() || call.cancel.is_cancelled() || state == ProgramState::Stopped {
        session.clear_destination()?;
    }

    let mut resumed = resumed?;
    let outcome = &mut resumed.outcome;
    let is_of_child = outcome.session_id != session.id;
    let fate = match outcome.state {
        _ if destination.is_none() => Some(format!(
            "this stop had come already, so the program was not run to line {line}"
        )),
        ProgramState::Stopped if !is_of_child => None,
        ProgramState::Exited | ProgramState::Faulted if !is_of_child => {
            Some(format!("the program ended without reaching line {line}"))
        }
        _ => Some(format!(
            "line {line} has not been reached yet; the program will stop there, unless it stops elsewhere first"
        )),
    };
    // That the line's assembly had yet to be loaded is no news once the program has run.
    let bound = destination.filter(|breakpoint| breakpoint.verified);
    let caveat = bound.and_then(|breakpoint| breakpoint.message);
    let caveat = caveat.map(|message| format!("line {line}: {}", advice::text(&message)));
    let notes: Vec<_> = [fate, caveat, outcome.message.take()]
        .into_iter()
        .flatten()
        .collect();
    outcome.message = (!notes.is_empty()).then(|| notes.join("; "));
    Ok(resumed)
}

fn step(
    call: &Call<'_>,
    arguments: &StepArguments,
    kind: StepKind,
    skips_properties: bool,
) -> Result<Resumed> {
    let step = Step {
        kind,
        thread: arguments.wait.thread_id,
        just_my_code: arguments.just_my_code,
        changed_only: arguments.changed_only,
        skips_properties,
    };
    let session = call.session(&arguments.wait.named)?;
    resume(
        call,
        &session,
        Some(step),
        timeout_of(arguments.wait.timeout_ms)?,
    )
}

/// Lets a program run until it stops or ends, one of its descendants stops, or it answers a call to one of its tools.
fn resume(
    call: &Call<'_>,
    session: &Session,
    step: Option<Step>,
    timeout: Duration,
) -> Result<Resumed> {
    let sessions = &call.state.sessions;
    let conversation = conversations::existing(call, session);
    let conversation = conversation.as_deref();
    let has_other_news = || {
        conversation.is_some_and(Conversation::has_answer)
            || sessions.stopped_descendant(session).is_some()
    };
    let mut outcome =
        Outcome::from(session.resume(step, timeout, &call.cancel, &has_other_news)?);
    if call.cancel.is_cancelled() {
        // Nobody reads this result, so a child's stop and a tool's answer are left for a later call.
        return Ok(Resumed {
            outcome,
            tool_result: None,
        });
    }

    let is_running = outcome.state == ProgramState::Running;
    if is_running {
        let child = sessions.stopped_descendant(session);
        let childs_stop = child.and_then(|child| child.report_halt());
        if let Some(outcome) = childs_stop {
            return Ok(Resumed {
                outcome: outcome.into(),
                tool_result: None,
            });
        }
    }
    let answer = conversation.and_then(Conversation::take_answer);
    if is_running && answer.is_none() {
        outcome.message = Some(timeout_message(conversation, timeout));
    }
    let room = RESULT_BYTES.saturating_sub(serde_json::to_string(&outcome)?.len());
    Ok(Resumed {
        outcome,
        tool_result: answer.map(|answer| ToolResult(answer).within(room)),
    })
}

/// Says that the program is still running, and what to do next.
fn timeout_message(conversation: Option<&Conversation>, timeout: Duration) -> String {
    let waited = timeout.as_millis();
    match conversation.and_then(Conversation::awaited) {
        Some(what) => format!(
            "the server has not answered {what} in {waited} ms. Call continue to wait on, get_output, or pause"
        ),
        None => {
            format!("nothing has stopped it in {waited} ms. Call continue to wait on, or pause")
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct PauseArguments {
    /// The thread to show; default: one in your code. All threads stop.
    thread_id: Option<u32>,
    #[serde(flatten)]
    named: InSession,
}

fn pause(call: &Call<'_>, arguments: PauseArguments) -> Result<Bare<&'static str>> {
    call.session(&arguments.named)?.pause(arguments.thread_id)?;
    bare("pausing")
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct WaitArguments {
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

fn wait_for_any(call: &Call<'_>, arguments: WaitArguments) -> Result<AnyStop> {
    let timeout = timeout_of(arguments.timeout_ms)?;
    let outcome = call
        .state
        .sessions
        .wait_for_any_halt(timeout, &call.cancel)?;
    Ok(AnyStop {
        timed_out: outcome.is_none(),
        outcome: outcome.map(Outcome::from),
    })
}

#[derive(Deserialize, JsonSchema)]
struct InputArguments {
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

fn send_input(call: &Call<'_>, mut input: InputArguments) -> Result<Bare<&'static str>> {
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
    session.release()?;
    bare("sent")
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CallArguments {
    /// The tool's name on the wire.
    name: String,
    /// The tool's arguments.
    arguments: Option<Map<String, Value>>,
    /// Record its method, as trace_call does.
    #[serde(default)]
    trace: bool,
    /// Profile the call, as profile_process does.
    #[serde(default)]
    profile: bool,
    #[serde(flatten)]
    wait: WaitArguments,
    #[serde(flatten)]
    named: InSession,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Called {
    #[serde(flatten)]
    resumed: Resumed,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    trace: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    profile: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_offset: Option<usize>,
}

fn call_tool(call: &Call<'_>, request: CallArguments) -> Result<Called> {
    let session = call.session(&request.named)?;
    let timeout = timeout_of(request.wait.timeout_ms)?;
    let arguments = Value::Object(request.arguments.unwrap_or_default());
    ensure!(
        !(request.trace && request.profile),
        "give only one of trace and profile, since a trace slows the call"
    );
    if request.trace {
        let page = tracing::trace_tool(call, &session, request.name, arguments, timeout)?;
        let resumed = Resumed {
            outcome: page.outcome,
            tool_result: page.tool_result,
        };
        return Ok(Called {
            resumed,
            trace: page.trace,
            profile: Vec::new(),
            next_offset: page.next_offset,
        });
    }
    let conversation = conversations::ready_for_call(call, &session)?;
    let make_call = || {
        conversation.start_call(&request.name, &arguments)?;
        resume(call, &session, None, timeout)
    };
    let (resumed, profile) = if request.profile {
        conversations::await_greeting(call, &session, &conversation, timeout)?;
        profiling::during(call, &session, make_call)?
    } else {
        (make_call()?, Vec::new())
    };
    Ok(Called {
        resumed,
        profile,
        trace: Vec::new(),
        next_offset: None,
    })
}
