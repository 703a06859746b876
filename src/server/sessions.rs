//! Tools that start, list and end debug sessions.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::advice;
use super::budget::{self, RESULT_BYTES};
use super::outcome::Outcome;
use super::own_modules::OwnModules;
use super::prompts::INSTRUCTIONS;
use super::tool::{
    Bare, Call, Effect, InSession, Nothing, Remark, Tool, bare, number, timeout_of, yes,
};
use crate::program::start;
use crate::runtime::model::{Process, ProgramState, Window, fitting};
use crate::runtime::session::requests::Detached;
use crate::runtime::session::{End, Launch, OutputSource, Restart, Subject};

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
            attach,
        ),
        Tool::new(
            [
                "debug_open_dump",
                "Open a dump",
                "Opens a dump as a session that is stopped for good, and gives its crash with the line and locals. Stacks, variables, evaluate and the heap tools work on it.",
            ],
            Effect::ReadOnly,
            open_dump,
        ),
        Tool::with_text(
            [
                "set_auto_attach",
                "Debug child processes",
                "Gives each .NET child of a debugged program a session with its parent's breakpoints. continue returns a child's stop too.",
            ],
            Effect::Setting,
            set_auto_attach,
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
            restart,
        ),
        Tool::with_text(
            [
                "debug_stop",
                "End a session",
                "Ends a session: kills a launched program, lets an attached one run on, or closes a dump.",
            ],
            Effect::Destructive,
            stop,
            Remark::texts,
        )
        .only_reading_dumps("Closes a dump's session."),
        Tool::new(
            [
                "debug_status",
                "Session status",
                "Gives a session's state, and its stop if it has one.",
            ],
            Effect::ReadOnly,
            status,
        ),
        Tool::new(
            [
                "list_sessions",
                "List sessions",
                "Lists the debug sessions.",
            ],
            Effect::ReadOnly,
            list_sessions,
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
    #[serde(flatten)]
    own: OwnModules,
}

fn launch(call: &Call<'_>, arguments: LaunchArguments) -> Result<Outcome> {
    let request = start::Request {
        program: arguments.program.into(),
        arguments: arguments.args,
        folder: arguments.cwd.map(Into::into),
        environment: arguments.env.unwrap_or_default(),
        profile: arguments.launch_profile,
    };
    let launch = Launch::Program {
        request,
        stop_at_entry: arguments.stop_at_entry,
    };
    let session = call.state.sessions.launch(launch, &call.cancel)?;
    arguments.own.claim_in(&session)
}

#[derive(Deserialize, JsonSchema)]
struct AutoAttachArguments {
    /// For every session.
    enabled: bool,
}

fn set_auto_attach(call: &Call<'_>, arguments: AutoAttachArguments) -> Result<Remark> {
    let message = call.state.sessions.debug_children(arguments.enabled);
    let result = if arguments.enabled {
        "auto-attach enabled"
    } else {
        "auto-attach disabled"
    };
    Ok(Remark { result, message })
}

#[derive(Deserialize, JsonSchema)]
struct AttachArguments {
    /// From list_processes.
    pid: u32,
    #[serde(flatten)]
    own: OwnModules,
}

fn attach(call: &Call<'_>, arguments: AttachArguments) -> Result<Outcome> {
    let session = call.state.sessions.attach(arguments.pid)?;
    arguments.own.claim_in(&session)
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct DumpArguments {
    /// The dump file.
    dump_path: String,
    /// The dump's runtime folder, if not installed.
    runtime_path: Option<String>,
    #[serde(flatten)]
    own: OwnModules,
}

fn open_dump(call: &Call<'_>, arguments: DumpArguments) -> Result<Outcome> {
    ensure!(!arguments.dump_path.is_empty(), "dumpPath is empty");
    let dump = Subject::Dump {
        path: arguments.dump_path.into(),
        lookup: call.dump_lookup(arguments.runtime_path.as_deref())?,
    };
    let watcher = |progress| call.watch(progress);
    let own_modules = arguments.own.names();
    let session = call
        .state
        .sessions
        .open_dump(&dump, own_modules, &watcher)?;
    Ok(session.show().into())
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct RestartArguments {
    /// Build its project first.
    #[serde(default)]
    rebuild: bool,
    /// Other tests to run, as for debug_test. Empty: all.
    test_name: Option<String>,
    /// How long the build may take.
    #[serde(default = "number::<120_000>")]
    timeout_ms: i64,
    #[serde(flatten)]
    named: InSession,
}

fn restart(call: &Call<'_>, arguments: RestartArguments) -> Result<Outcome> {
    let session = call.session(&arguments.named)?;
    let changes = Restart {
        rebuild: arguments.rebuild,
        test_name: arguments.test_name,
        timeout: timeout_of(arguments.timeout_ms)?,
    };
    call.state
        .sessions
        .restart_with(&session, changes, &call.cancel)?;
    Ok(session.show().into())
}

#[derive(Deserialize, JsonSchema)]
struct StopArguments {
    /// true kills even an attached program; false lets even a launched one run on.
    terminate: Option<bool>,
    #[serde(flatten)]
    named: InSession,
}

fn stop(call: &Call<'_>, arguments: StopArguments) -> Result<Remark> {
    let id = arguments.named.session_id.as_deref();
    let end = call.state.sessions.stop(id, arguments.terminate)?;
    Ok(match end {
        End::Killed | End::DumpClosed | End::Detached(Detached::Running) => Remark {
            result: "stopped",
            message: None,
        },
        End::Detached(Detached::Exited) => Remark {
            result: "exited",
            message: Some("the session has ended, and the program is not running".to_owned()),
        },
        End::Detached(Detached::WorkerStays(obstacle)) => Remark {
            result: "stopped",
            message: Some(format!(
                "the program runs on with no breakpoints, but a detach is not safe yet: {obstacle}. \
                 A silent worker stays until it is"
            )),
        },
    })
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

fn status(call: &Call<'_>, named: InSession) -> Result<Outcome> {
    Ok(call.session(&named)?.show().into())
}

fn list_sessions(call: &Call<'_>, _: Nothing) -> Result<Bare<Vec<Outcome>>> {
    let sessions = call.state.sessions.all();
    let outcomes = sessions
        .iter()
        .map(|session| Outcome::from(session.outcome()));
    bare(outcomes.map(Outcome::brief).collect())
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
    /// Only log points, or only the rest. Default: all.
    source: Option<OutputSource>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Output {
    text: String,
    /// Whether there was more before the text.
    truncated: bool,
    state: ProgramState,
    #[serde(skip_serializing_if = "Option::is_none")]
    exit_code: Option<i32>,
}

fn output(call: &Call<'_>, arguments: OutputArguments) -> Result<Output> {
    let session = call.session(&arguments.named)?;
    // The state is read first, so that the output of a program that is said to have exited is whole.
    let outcome = session.outcome();
    let window = Window {
        offset: arguments.skip_chars,
        max: usize::try_from(arguments.max_chars).context("maxChars must not be negative")?,
    };
    let source = arguments.source.unwrap_or_default();
    let excerpt = session.output(source, budget::paging(window), &advice::text)?;
    Ok(Output {
        text: excerpt.text,
        truncated: excerpt.has_earlier,
        state: outcome.state,
        exit_code: outcome.exit_code,
    })
}
