//! Tools that read a stopped program.

use std::time::Duration;

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::tool::{Call, Effect, InSession, Tool, bare, number, timeout_of, window};
use crate::runtime::model::{Evaluation, Exception, Frame, Page, Scope, Thread, Variable, Window};
use crate::runtime::session::Question;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            [
                "get_threads",
                "Threads",
                "Lists a stopped program's managed threads.",
            ],
            Effect::ReadOnly,
            |call, Threads { named, offset }| {
                bare(
                    call.session(&named)?
                        .inspect::<Vec<Thread>>(Question::Threads(Window {
                            offset,
                            max: usize::MAX,
                        }))?,
                )
            },
        ),
        Tool::new(
            [
                "get_callstack",
                "Call stack",
                "Gives a stopped thread's frames, innermost first, going on through the async methods that await it.",
            ],
            Effect::ReadOnly,
            |call, stack: Stack| {
                let window = window(stack.start_frame, stack.levels, ["startFrame", "levels"])?;
                bare(
                    call.session(&stack.of.named)?
                        .inspect::<Vec<Frame>>(Question::CallStack(stack.of.thread_id, window))?,
                )
            },
        ),
        Tool::new(
            [
                "get_scopes",
                "Scopes",
                "Gives the references to a frame's locals and statics, for get_variables.",
            ],
            Effect::ReadOnly,
            |call, Scopes { frame_id, named }| {
                bare(
                    call.session(&named)?
                        .inspect::<Vec<Scope>>(Question::Scopes(frame_id))?,
                )
            },
        ),
        Tool::new(
            [
                "get_variables",
                "Variables",
                "Lists what is in a scope, object, collection or long string. Runs no code in the program.",
            ],
            Effect::ReadOnly,
            |call, listing: Variables| {
                let window = window(listing.offset, listing.max, ["offset", "max"])?;
                call.session(&listing.named)?
                    .inspect::<Page<Variable>>(Question::Variables(
                        listing.variables_reference,
                        window,
                    ))
            },
        ),
        Tool::new(
            [
                "get_exception_info",
                "Current exception",
                "Gives a stopped thread's exception with its stack trace and inner exceptions, or null.",
            ],
            Effect::ReadOnly,
            |call, OnThread { thread_id, named }| {
                bare(
                    call.session(&named)?
                        .inspect::<Option<Exception>>(Question::Exception(thread_id))?,
                )
            },
        ),
        Tool::new(
            [
                "evaluate",
                "Evaluate an expression",
                "Evaluates C# in a stopped frame: members, calls, operators, LINQ lambdas, assignments. Runs the program's code only where it must.",
            ],
            Effect::Destructive,
            evaluate,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Expression {
    /// One C# expression. `$exception` is the current exception.
    expression: String,
    /// Default: the stop's frame.
    frame_id: Option<u32>,
    /// `repl` (default) and `watch` may run code and assign; `hover` never does.
    context: Option<String>,
    /// When to abort it.
    #[serde(default = "number::<5000>")]
    timeout_ms: i64,
    #[serde(flatten)]
    named: InSession,
}

fn evaluate(call: &Call<'_>, arguments: Expression) -> Result<Evaluation> {
    const LONGEST: Duration = Duration::from_secs(600);
    let context = arguments
        .context
        .map_or("repl".to_owned(), |context| context.trim().to_lowercase());
    ensure!(
        ["repl", "watch", "hover"].contains(&context.as_str()),
        "`{context}` is not a context. Use repl, watch or hover"
    );
    let (timeout, may_run_code) = (
        timeout_of(arguments.timeout_ms)?.min(LONGEST),
        context != "hover",
    );
    let question = Question::Evaluate {
        expression: arguments.expression,
        frame: arguments.frame_id,
        timeout,
        may_run_code,
    };
    call.session(&arguments.named)?.inspect(question)
}

#[derive(Deserialize, JsonSchema)]
struct Threads {
    #[serde(flatten)]
    named: InSession,
    /// How many to skip; a long list is cut at 20 KB.
    #[serde(default)]
    offset: usize,
}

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
struct Stack {
    /// How many frames to skip.
    #[serde(default)]
    start_frame: i64,
    /// The most frames to give.
    #[serde(default = "number::<20>")]
    levels: i64,
    #[serde(flatten)]
    of: OnThread,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Scopes {
    /// From a stop or get_callstack.
    frame_id: u32,
    #[serde(flatten)]
    named: InSession,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Variables {
    /// From a scope or a variable of this stop.
    variables_reference: u32,
    #[serde(flatten)]
    named: InSession,
    /// The page's size.
    #[serde(default = "number::<100>")]
    max: i64,
    /// The last page's nextOffset.
    #[serde(default)]
    offset: i64,
}
