//! Tools that read a stopped program.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::budget;
use super::tool::{Bare, Call, Effect, InSession, Tool, bare, number, timeout_of, window};
use crate::runtime::model::{
    Exception, Extra, Frame, OpenedEvaluation, Page, Scope, Thread, Variable, Window,
};
use crate::runtime::session::requests;

const LONGEST_EVALUATION: Duration = Duration::from_secs(600);
/// How many lines a page of variables has, unless another number is asked for.
const PAGE_LINES: i64 = 100;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            [
                "get_threads",
                "Threads",
                "Lists a stopped program's managed threads.",
            ],
            Effect::ReadOnly,
            threads,
        ),
        Tool::new(
            [
                "get_callstack",
                "Call stack",
                "Gives a stopped thread's frames, innermost first, going on through the async methods that await it.",
            ],
            Effect::ReadOnly,
            call_stack,
        ),
        Tool::new(
            [
                "get_scopes",
                "Scopes",
                "Gives the references to a frame's locals and statics, for get_variables.",
            ],
            Effect::ReadOnly,
            scopes,
        ),
        Tool::new(
            [
                "get_variables",
                "Variables",
                "Lists what is in a scope, object, collection or long string. Runs no code in the program without `include`.",
            ],
            Effect::ReadOnly,
            variables,
        ),
        Tool::new(
            [
                "get_exception_info",
                "Current exception",
                "Gives a stopped thread's exception with its stack trace and inner exceptions, or null.",
            ],
            Effect::ReadOnly,
            exception,
        ),
        Tool::new(
            [
                "evaluate",
                "Evaluate an expression",
                "Evaluates C# in a stopped frame: members, calls, operators, LINQ lambdas, assignments. Runs the program's code only where it must.",
            ],
            Effect::Destructive,
            evaluate,
        )
        .only_reading_dumps(
            "Evaluates C# in a dump's frame: members, operators, LINQ lambdas. Runs no code.",
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct ThreadsArguments {
    #[serde(flatten)]
    named: InSession,
    /// How many to skip; a long list is cut at 20 KB.
    #[serde(default)]
    offset: usize,
}

fn threads(call: &Call<'_>, arguments: ThreadsArguments) -> Result<Bare<Vec<Thread>>> {
    let question = requests::Threads {
        paging: budget::paging(Window::starting_at(arguments.offset)),
    };
    bare(call.session(&arguments.named)?.inspect(question)?)
}

/// The parameters of a tool that reads one thread.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct OnThread {
    /// Default: the thread that stopped.
    thread_id: Option<u32>,
    #[serde(flatten)]
    named: InSession,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CallStackArguments {
    /// How many frames to skip.
    #[serde(default)]
    start_frame: i64,
    /// The most frames to give.
    #[serde(default = "number::<20>")]
    levels: i64,
    #[serde(flatten)]
    thread: OnThread,
}

fn call_stack(call: &Call<'_>, arguments: CallStackArguments) -> Result<Bare<Vec<Frame>>> {
    let window = window(
        arguments.start_frame,
        arguments.levels,
        ["startFrame", "levels"],
    )?;
    let question = requests::CallStack {
        thread: arguments.thread.thread_id,
        paging: budget::paging(window),
    };
    bare(call.session(&arguments.thread.named)?.inspect(question)?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ScopesArguments {
    /// From a stop or get_callstack.
    frame_id: u32,
    #[serde(flatten)]
    named: InSession,
}

fn scopes(call: &Call<'_>, arguments: ScopesArguments) -> Result<Bare<Vec<Scope>>> {
    let question = requests::Scopes {
        frame: arguments.frame_id,
    };
    bare(call.session(&arguments.named)?.inspect(question)?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct VariablesArguments {
    /// From a scope or a variable of this stop.
    variables_reference: u32,
    #[serde(flatten)]
    named: InSession,
    /// The page's size.
    #[serde(default = "number::<PAGE_LINES>")]
    max: i64,
    /// The last page's nextOffset.
    #[serde(default)]
    offset: i64,
    /// Runs code to list the object's `properties`, `items` (any IEnumerable) or `typeProxy`, and to show each value by its `toString` or `debuggerDisplay`.
    #[serde(default)]
    include: Vec<Extra>,
    /// When to abort a call that `include` makes.
    #[serde(default = "number::<5000>")]
    timeout_ms: i64,
}

fn variables(call: &Call<'_>, arguments: VariablesArguments) -> Result<Page<Variable>> {
    ensure!(
        arguments.include.is_empty() || !call.state.is_read_only,
        "include runs code in the program, which --read-only forbids"
    );
    let window = window(arguments.offset, arguments.max, ["offset", "max"])?;
    let question = requests::Variables {
        reference: arguments.variables_reference,
        paging: budget::paging(window),
        extras: arguments.include,
        timeout: timeout_of(arguments.timeout_ms)?.min(LONGEST_EVALUATION),
    };
    call.session(&arguments.named)?.inspect(question)
}

fn exception(call: &Call<'_>, arguments: OnThread) -> Result<Bare<Option<Exception>>> {
    let question = requests::CurrentException {
        thread: arguments.thread_id,
    };
    bare(call.session(&arguments.named)?.inspect(question)?)
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct EvaluateArguments {
    /// One C# expression. `$exception` is the current exception.
    expression: String,
    /// Default: the stop's frame.
    frame_id: Option<u32>,
    /// `repl` (default) and `watch` may run code and assign; `hover` never does.
    context: Option<String>,
    /// As in get_variables. What it lists comes in `children`.
    #[serde(default)]
    include: Vec<Extra>,
    /// When to abort it.
    #[serde(default = "number::<5000>")]
    timeout_ms: i64,
    #[serde(flatten)]
    named: InSession,
}

fn evaluate(call: &Call<'_>, arguments: EvaluateArguments) -> Result<OpenedEvaluation> {
    let context = arguments.context.as_deref().unwrap_or("repl");
    let may_run_code = match context.trim().to_lowercase().as_str() {
        "repl" | "watch" => true,
        "hover" => false,
        other => bail!("`{other}` is not a context. Use repl, watch or hover"),
    };
    ensure!(
        arguments.include.is_empty() || may_run_code,
        "include runs code in the program, which the hover context never does"
    );
    let first_page = Window {
        offset: 0,
        max: PAGE_LINES as usize,
    };
    let question = requests::Evaluate {
        expression: arguments.expression,
        frame: arguments.frame_id,
        timeout: timeout_of(arguments.timeout_ms)?.min(LONGEST_EVALUATION),
        may_run_code,
        extras: arguments.include,
        paging: budget::paging(first_page),
    };
    call.session(&arguments.named)?.inspect(question)
}
