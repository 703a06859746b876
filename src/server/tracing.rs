//! The tool that traces one call, and opens the calls of a trace.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::conversations::{self, ToolResult};
use super::discover;
use super::kept_traces::{KeptTrace, ToolCall};
use super::tool::{Call, Effect, InSession, Tool, number, timeout_of};
use super::trace_page::{TracePage, View};
use crate::runtime::model::ProgramState;
use crate::runtime::problem::Problem;
use crate::runtime::recording::TraceSpec;
use crate::runtime::session::{Restart, Session, TraceWait};

const DEFAULT_DEPTH: u32 = 1;
/// A test's own lines seldom hold its bug.
const DEFAULT_DEPTH_OF_TEST: u32 = 8;
const MAX_DEPTH: u32 = 20;
/// How long a restart may take to find the tests that it is to run.
const RESTART_TIMEOUT: Duration = Duration::from_secs(120);

pub fn tools() -> Vec<Tool> {
    vec![Tool::new(
        [
            "trace_call",
            "Trace a call",
            "Runs to a method's next call and records it: arguments, each line with what it changed, calls into your \
             code with results, exceptions. Restarts a program that has ended. Use it before stepping.",
        ],
        Effect::Destructive,
        trace_call,
    )]
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct TraceArguments {
    /// `Method`, `Type.Method` or an MCP tool's name.
    function_name: Option<String>,
    /// C# that must be true at the call's start.
    condition: Option<String>,
    /// Which such call: `3`.
    hit_condition: Option<String>,
    /// Levels of calls whose lines are recorded. Default: 1, for a test 8.
    depth: Option<u32>,
    /// Restart with only this test. Without functionName, it is traced.
    test_name: Option<String>,
    /// Instead of functionName: open the call #N of a trace, by a restart if need be.
    call_id: Option<usize>,
    /// Show all rounds of loops.
    #[serde(default)]
    unfold: bool,
    /// A nextOffset, to read on.
    #[serde(default)]
    offset: usize,
    /// How long to run.
    #[serde(default = "number::<30_000>")]
    timeout_ms: i64,
    #[serde(flatten)]
    named: InSession,
}

/// All that it takes to make a trace.
struct Plan {
    spec: TraceSpec,
    /// The call of the debugged server's tool that leads to the traced call.
    tool_call: Option<ToolCall>,
    timeout: Duration,
}

fn trace_call(call: &Call<'_>, arguments: TraceArguments) -> Result<TracePage> {
    ensure!(
        arguments
            .depth
            .is_none_or(|depth| (1..=MAX_DEPTH).contains(&depth)),
        "depth must be from 1 to {MAX_DEPTH}"
    );
    let view = View {
        offset: arguments.offset,
        is_unfolded: arguments.unfold,
    };
    let timeout = timeout_of(arguments.timeout_ms)?;
    if let Some(id) = arguments.call_id {
        return open(call, id, arguments.depth, view, timeout);
    }
    let session = call.session(&arguments.named)?;
    if view.offset > 0 {
        let latest = call.state.traces.latest_of(&session.id);
        let latest = latest.context("the session has no trace to read on in. Leave out offset")?;
        return TracePage::of(&latest, 0, view, session.outcome());
    }
    let function = arguments
        .function_name
        .filter(|name| !name.trim().is_empty());
    let (method, default_depth) = match (function, &arguments.test_name) {
        (Some(name), _) => (
            Some(method_behind(&session, &name).unwrap_or(name)),
            DEFAULT_DEPTH,
        ),
        (None, Some(_)) => (None, DEFAULT_DEPTH_OF_TEST),
        (None, None) => bail!("give functionName, testName, or the callId of a call in a trace"),
    };
    let spec = TraceSpec {
        method,
        condition: arguments.condition.filter(|text| !text.trim().is_empty()),
        hit_condition: arguments
            .hit_condition
            .filter(|text| !text.trim().is_empty()),
        arguments: None,
        path: Vec::new(),
        depth: arguments.depth.unwrap_or(default_depth),
    };
    if arguments.test_name.is_some() || (is_over(&session) && session.is_launched()) {
        restart(call, &session, arguments.test_name)?;
    }
    let plan = Plan {
        spec,
        tool_call: None,
        timeout,
    };
    record(call, &session, plan, view)
}

/// Traces the method behind a debugged server's tool, as that tool is called.
pub fn trace_tool(
    call: &Call<'_>,
    session: &Session,
    name: String,
    arguments: Value,
    timeout: Duration,
) -> Result<TracePage> {
    let method = method_behind(session, &name).with_context(|| {
        format!(
            "no method is known to be behind the tool `{name}`, so nothing was called. \
             discover_mcp_metadata lists the tools that have one"
        )
    })?;
    let plan = Plan {
        spec: TraceSpec {
            method: Some(method),
            condition: None,
            hit_condition: None,
            arguments: None,
            path: Vec::new(),
            depth: DEFAULT_DEPTH,
        },
        tool_call: Some(ToolCall { name, arguments }),
        timeout,
    };
    record(call, session, plan, View::default())
}

fn method_behind(session: &Session, wire_name: &str) -> Option<String> {
    discover::method_behind(&session.program()?, wire_name.trim())
}

/// Whether a session's program has ended, or will as soon as it runs.
fn is_over(session: &Session) -> bool {
    let exception = session.outcome().stop.and_then(|stop| stop.exception);
    !session.is_live() || exception.is_some_and(|exception| exception.unhandled)
}

fn restart(call: &Call<'_>, session: &Session, test_name: Option<String>) -> Result<()> {
    let changes = Restart {
        rebuild: false,
        test_name,
        timeout: RESTART_TIMEOUT,
    };
    call.state
        .sessions
        .restart_with(session, changes, &call.cancel)
}

/// Shows a call of a kept trace. If its lines were not recorded to the depth that is asked for, the program is
/// restarted and that call is traced.
fn open(
    call: &Call<'_>,
    id: usize,
    depth: Option<u32>,
    view: View,
    timeout: Duration,
) -> Result<TracePage> {
    let (kept, number) = call.state.traces.find(id)?;
    let session = call.state.sessions.get(Some(&kept.session_id))?;
    let recorded = &kept.recording.calls[number];
    let path = kept.recording.path_to(number);
    let recorded_depth = kept.spec.depth.saturating_sub(path.len() as u32).max(1);
    let is_enough =
        recorded.has_all_statements() && depth.is_none_or(|depth| depth <= recorded_depth);
    if is_enough || (view.offset > 0 && recorded.beginning.is_followed) {
        return TracePage::of(&kept, number, view, session.outcome());
    }
    ensure!(
        view.offset == 0,
        "the lines of call #{id} were not recorded. Pass the id that heads the trace which you are reading"
    );
    if !session.is_launched() {
        let name = &kept.recording.method_of(number).name;
        bail!(
            "the lines of call #{id} were not recorded, and {}. Trace its next call, with the functionName `{name}`",
            Problem::CannotRestart
        );
    }
    restart(call, &session, None)?;
    let plan = Plan {
        spec: TraceSpec {
            depth: depth.unwrap_or(DEFAULT_DEPTH),
            ..kept.spec_for_restart(number)
        },
        tool_call: kept.tool_call.clone(),
        timeout,
    };
    let mut page = record(call, &session, plan, view)?;
    if let Some(latest) = call.state.traces.latest_of(&session.id)
        && !page.trace.is_empty()
        && !latest.begins_like(&kept, number)
    {
        page.add_note(&format!(
            "this call is at the place of #{id}, but has another method or other arguments: the program does not run \
             alike each time"
        ));
    }
    Ok(page)
}

fn record(call: &Call<'_>, session: &Session, plan: Plan, view: View) -> Result<TracePage> {
    let conversation = match plan.tool_call {
        Some(_) => Some(conversations::ready_for_call(call, session)?),
        None => None,
    };
    let tool_call = conversation.as_ref().zip(plan.tool_call.as_ref());
    let wait = TraceWait {
        timeout: plan.timeout,
        cancel: &call.cancel,
        provoke: &|| match tool_call {
            Some((conversation, tool)) => conversation.start_call(&tool.name, &tool.arguments),
            None => Ok(()),
        },
        is_futile: &|| conversation.as_ref().is_some_and(|each| each.has_answer()),
    };
    let before = session.outcome();
    let is_from_start = before.state == ProgramState::Starting;
    let traced = session.trace(plan.spec.clone(), &wait)?;
    let shortfall = traced.shortfall(&plan.spec, plan.timeout);
    let mut outcome = traced.outcome;
    let mut answer = None;
    if let Some(conversation) = &conversation {
        // The client of a tool waits for its result, so the program does not stay at the method's return.
        if traced.recording.is_complete() && !is_over(session) && !call.cancel.is_cancelled() {
            outcome = session.resume(None, plan.timeout, &call.cancel, wait.is_futile)?;
        }
        answer = conversation.take_answer().map(ToolResult);
    }
    let kept = call.state.traces.keep(KeptTrace {
        session_id: session.id.clone(),
        first_id: 0,
        spec: plan.spec,
        is_from_start,
        tool_call: plan.tool_call,
        recording: traced.recording,
        shortfall,
    });
    Ok(TracePage::of(&kept, 0, view, outcome)?.with_answer(answer))
}
