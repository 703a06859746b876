//! Tools that start, list and end debug sessions.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::INSTRUCTIONS;
use super::tool::{
    Bare, Call, Effect, InSession, Nothing, Remark, Tool, bare, number, timeout_of, yes,
};
use crate::program::{start, tests};
use crate::runtime::model::{Process, RESULT_BYTES, State, Stop, fitting};
use crate::runtime::session::{Detached, Launch, Outcome};

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            [
                "get_debug_instructions",
                "Debugging playbook",
                "How to debug with these tools.",
            ],
            Effect::ReadOnly,
            |_, Nothing {}| bare(INSTRUCTIONS),
        ),
        Tool::new(
            [
                "debug_launch",
                "Launch a program",
                "Starts a built .NET program under the debugger, held before its first line until continue.",
            ],
            Effect::Runs,
            launch,
        ),
        Tool::new(
            [
                "debug_attach",
                "Attach to a process",
                "Debugs a running .NET process, which runs on until a breakpoint or pause stops it.",
            ],
            Effect::Runs,
            |call, Attach { pid }| Ok(call.state.sessions.attach(pid)?.show()),
        ),
        Tool::new(
            [
                "debug_test",
                "Debug tests",
                "Builds an xunit, NUnit or MSTest project and holds its tests under the debugger. Set breakpoints, then continue; the exit gives the outcome.",
            ],
            Effect::Runs,
            launch_tests,
        ),
        Tool::with_text(
            [
                "set_auto_attach",
                "Debug child processes",
                "Gives each .NET child of a debugged program a session with its parent's breakpoints. continue returns a child's stop too.",
            ],
            Effect::Setting,
            |call, Switch { enabled }| {
                let result = if enabled {
                    "auto-attach enabled"
                } else {
                    "auto-attach disabled"
                };
                Ok(Remark {
                    result,
                    message: call.state.sessions.set_auto_attach(enabled),
                })
            },
            Remark::texts,
        ),
        Tool::new(
            [
                "list_processes",
                "List processes",
                "Lists the processes that debug_attach could join.",
            ],
            Effect::ReadOnly,
            processes,
        ),
        Tool::new(
            [
                "restart_debugging",
                "Restart",
                "Kills a launched program and launches it anew, held, with the same session and breakpoints.",
            ],
            Effect::Destructive,
            |call, named: InSession| {
                let session = call.session(&named)?;
                session.restart(&call.state.sessions, &call.cancel)?;
                Ok(session.show())
            },
        ),
        Tool::with_text(
            [
                "debug_stop",
                "End a session",
                "Ends a session: kills a launched program, and lets an attached one run on.",
            ],
            Effect::Destructive,
            stop,
            Remark::texts,
        ),
        Tool::new(
            [
                "debug_status",
                "Session status",
                "Gives a session's state, and its stop if it has one.",
            ],
            Effect::ReadOnly,
            |call, named: InSession| Ok(call.session(&named)?.show()),
        ),
        Tool::new(
            [
                "list_sessions",
                "List sessions",
                "Lists the debug sessions.",
            ],
            Effect::ReadOnly,
            |call, Nothing {}| {
                bare(
                    call.state
                        .sessions
                        .all()
                        .iter()
                        .map(|session| brief(session.outcome()))
                        .collect::<Vec<_>>(),
                )
            },
        ),
        Tool::new(
            [
                "get_output",
                "Program output",
                "Gives the end of a launched program's stdout and stderr, with log points and Debug.WriteLine.",
            ],
            Effect::ReadOnly,
            output,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct LaunchArguments {
    /// A built .dll, its launcher, or a built project.
    program: String,
    /// The program's arguments.
    args: Option<Vec<String>>,
    /// Default: the program's or project's folder.
    cwd: Option<String>,
    /// Stop on the first line of Main.
    #[serde(default)]
    stop_at_entry: bool,
    /// Environment variables to add.
    env: Option<BTreeMap<String, String>>,
    /// For a project: the profile in launchSettings.json. Default: the first.
    launch_profile: Option<String>,
}

fn launch(call: &Call<'_>, arguments: LaunchArguments) -> Result<Outcome> {
    let request = start::Request {
        program: arguments.program.into(),
        arguments: arguments.args,
        folder: arguments.cwd.map(Into::into),
        environment: arguments.env.unwrap_or_default(),
        profile: arguments.launch_profile,
    };
    Ok(call
        .state
        .sessions
        .launch(
            Launch::Program {
                request,
                stop_at_entry: arguments.stop_at_entry,
            },
            &call.cancel,
        )?
        .show())
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct TestArguments {
    /// The project's file or folder.
    test_project: String,
    /// Part of a test's full name, or a filter expression. Default: all.
    test_name: Option<String>,
    /// To build in.
    #[serde(default = "debug")]
    configuration: String,
    /// How long the build may take.
    #[serde(default = "number::<120_000>")]
    timeout_ms: i64,
    /// Where the project has several. Default: the first.
    framework: Option<String>,
    /// Environment variables to add.
    env: Option<BTreeMap<String, String>>,
}

fn debug() -> String {
    "Debug".to_owned()
}

fn launch_tests(call: &Call<'_>, arguments: TestArguments) -> Result<Outcome> {
    let request = tests::Request {
        project: arguments.test_project.into(),
        filter: arguments.test_name,
        configuration: arguments.configuration,
        framework: arguments.framework,
        environment: arguments.env.unwrap_or_default(),
    };
    Ok(call
        .state
        .sessions
        .launch_tests(request, timeout_of(arguments.timeout_ms)?, &call.cancel)?
        .show())
}

#[derive(Deserialize, JsonSchema)]
struct Switch {
    /// For every session.
    enabled: bool,
}

#[derive(Deserialize, JsonSchema)]
struct Attach {
    /// From list_processes.
    pid: u32,
}

#[derive(Deserialize, JsonSchema)]
struct End {
    /// true kills even an attached program; false lets even a launched one run on.
    terminate: Option<bool>,
    #[serde(flatten)]
    named: InSession,
}

fn stop(call: &Call<'_>, End { terminate, named }: End) -> Result<Remark> {
    let (result, message) = match call
        .state
        .sessions
        .stop(named.session_id.as_deref(), terminate)?
    {
        None | Some(Detached::Running) => ("stopped", None),
        Some(Detached::Exited) => (
            "exited",
            Some("the session has ended, and the program is not running".to_owned()),
        ),
        Some(Detached::WorkerStays(obstacle)) => {
            let message = format!(
                "the program runs on with no breakpoints, but a detach is not safe yet: {obstacle}. \
                 A silent worker stays until it is"
            );
            ("stopped", Some(message))
        }
    };
    Ok(Remark { result, message })
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ProcessFilter {
    /// Leave out what is not .NET.
    #[serde(default = "yes")]
    dotnet_only: bool,
    /// How many to skip; a long list is cut at 20 KB.
    #[serde(default)]
    offset: usize,
}

fn processes(_: &Call<'_>, filter: ProcessFilter) -> Result<Bare<Vec<Process>>> {
    let wanted = crate::runtime::processes()
        .into_iter()
        .filter(|process| process.is_dot_net || !filter.dotnet_only);
    bare(fitting(wanted.skip(filter.offset), RESULT_BYTES))
}

/// Only where it stopped, so that many sessions fit in one result.
fn brief(outcome: Outcome) -> Outcome {
    let stop = outcome.stop.map(|stop| Stop {
        thread_id: stop.thread_id,
        file: stop.file,
        line: stop.line,
        ..Stop::bare(stop.reason)
    });
    Outcome { stop, ..outcome }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct OutputArguments {
    #[serde(flatten)]
    named: InSession,
    /// How much of the last 64 KiB to give.
    #[serde(default = "number::<10_000>")]
    max_chars: i64,
    /// How many characters at the end to skip, to read further back.
    #[serde(default)]
    skip_chars: usize,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Output {
    text: String,
    /// Whether there was more before the text.
    truncated: bool,
    state: State,
    #[serde(skip_serializing_if = "Option::is_none")]
    exit_code: Option<i32>,
}

fn output(call: &Call<'_>, arguments: OutputArguments) -> Result<Output> {
    let session = call.session(&arguments.named)?;
    let Outcome {
        state, exit_code, ..
    } = session.outcome();
    let (text, truncated) = session.output(
        usize::try_from(arguments.max_chars).context("maxChars must not be negative")?,
        arguments.skip_chars,
    );
    Ok(Output {
        text,
        truncated,
        state,
        exit_code,
    })
}
