//! Tools that set, list and remove breakpoints.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::budget::{MESSAGE_CHARACTERS, RESULT_BYTES};
use super::tool::{Bare, Call, Effect, InSession, Tool, bare};
use super::{advice, discover};
use crate::runtime::model::{Breakpoint, BreakpointLocation, ExceptionFilter, HitFilter, fitting};
use crate::support::text::shorten;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            [
                "set_breakpoint",
                "Set a line breakpoint",
                "Breaks at a source line, given by number or by content. Needs the PDB.",
            ],
            Effect::Setting,
            set_line,
        ),
        Tool::new(
            [
                "set_function_breakpoint",
                "Set a function breakpoint",
                "Breaks when a method is called. Needs no source or PDB, and binds in modules that load later.",
            ],
            Effect::Setting,
            set_function,
        ),
        Tool::new(
            [
                "list_breakpoints",
                "List line breakpoints",
                "Lists the line breakpoints.",
            ],
            Effect::ReadOnly,
            list_line_breakpoints,
        ),
        Tool::new(
            [
                "list_function_breakpoints",
                "List function breakpoints",
                "Lists the function breakpoints.",
            ],
            Effect::ReadOnly,
            list_function_breakpoints,
        ),
        Tool::new(
            [
                "remove_breakpoint",
                "Remove a breakpoint",
                "Removes a breakpoint, and says whether it existed.",
            ],
            Effect::Setting,
            remove,
        ),
        Tool::new(
            [
                "clear_all_breakpoints",
                "Remove all breakpoints",
                "Removes every line and function breakpoint.",
            ],
            Effect::Setting,
            remove_all,
        ),
        Tool::new(
            [
                "set_exception_breakpoints",
                "Break on exceptions",
                "Chooses which exceptions stop the program. An unhandled one always does.",
            ],
            Effect::Setting,
            set_exceptions,
        ),
    ]
}

/// The parameters that both kinds of breakpoint have.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Filter {
    /// A C# expression: only hits where it is true count.
    condition: Option<String>,
    /// Which counted hits stop: `5`, `>=5` or `%5`.
    hit_condition: Option<String>,
    /// Log this instead of stopping; `{expression}` is filled in.
    log_message: Option<String>,
}

impl From<Filter> for HitFilter {
    fn from(filter: Filter) -> Self {
        Self {
            condition: unless_blank(filter.condition),
            hit_condition: unless_blank(filter.hit_condition),
            log_message: unless_blank(filter.log_message),
        }
    }
}

fn unless_blank(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.trim().is_empty())
}

/// A breakpoint as a result shows it, with its message worded and bounded.
fn shown(breakpoint: Breakpoint) -> Breakpoint {
    let text = breakpoint.message.as_ref().map(advice::text);
    Breakpoint {
        message: text.map(|text| shorten(&text, MESSAGE_CHARACTERS).into()),
        ..breakpoint
    }
}

#[derive(Deserialize, JsonSchema)]
struct LineArguments {
    /// The file's path, or enough of its ending.
    file: String,
    /// From 1. With content, it picks the nearest match.
    #[serde(default)]
    line: u32,
    /// Text of the line, to find it by.
    content: Option<String>,
    #[serde(flatten)]
    filter: Filter,
    #[serde(flatten)]
    named: InSession,
}

fn set_line(call: &Call<'_>, arguments: LineArguments) -> Result<Breakpoint> {
    let content = unless_blank(arguments.content);
    ensure!(
        arguments.line > 0 || content.is_some(),
        "give a line, counted from 1, or content"
    );
    let place = BreakpointLocation::Line {
        file: arguments.file,
        line: arguments.line,
        content,
    };
    let session = call.session(&arguments.named)?;
    Ok(shown(
        session.put_breakpoint(place, arguments.filter.into())?,
    ))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct FunctionArguments {
    /// `Method`, `Type.Method`, `Ns.Type.Method(int)`, a name from list_methods, or an MCP tool's name.
    function_name: String,
    #[serde(flatten)]
    filter: Filter,
    #[serde(flatten)]
    named: InSession,
}

fn set_function(call: &Call<'_>, arguments: FunctionArguments) -> Result<Breakpoint> {
    let session = call.session(&arguments.named)?;
    let name = arguments.function_name;
    let behind_wire_name = session
        .program()
        .and_then(|program| discover::method_behind(&program, name.trim()));
    let place = BreakpointLocation::Function {
        method: behind_wire_name.unwrap_or_else(|| name.clone()),
        name,
    };
    Ok(shown(
        session.put_breakpoint(place, arguments.filter.into())?,
    ))
}

#[derive(Deserialize, JsonSchema)]
struct ListArguments {
    #[serde(flatten)]
    named: InSession,
    /// How many to skip; a long list is cut at 20 KB.
    #[serde(default)]
    offset: usize,
}

fn list_line_breakpoints(
    call: &Call<'_>,
    arguments: ListArguments,
) -> Result<Bare<Vec<Breakpoint>>> {
    list(call, &arguments, |breakpoint| {
        breakpoint.function_name.is_none()
    })
}

fn list_function_breakpoints(
    call: &Call<'_>,
    arguments: ListArguments,
) -> Result<Bare<Vec<Breakpoint>>> {
    list(call, &arguments, |breakpoint| {
        breakpoint.function_name.is_some()
    })
}

fn list(
    call: &Call<'_>,
    arguments: &ListArguments,
    is_wanted: fn(&Breakpoint) -> bool,
) -> Result<Bare<Vec<Breakpoint>>> {
    let all = call.session(&arguments.named)?.breakpoints()?;
    let wanted = all.into_iter().filter(is_wanted).skip(arguments.offset);
    bare(fitting(wanted.map(shown), RESULT_BYTES))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct RemoveArguments {
    /// The breakpoint's id.
    bp_id: u32,
    #[serde(flatten)]
    named: InSession,
}

fn remove(call: &Call<'_>, arguments: RemoveArguments) -> Result<Bare<bool>> {
    let session = call.session(&arguments.named)?;
    let removed = session.remove_breakpoints(Some(arguments.bp_id))?;
    bare(removed > 0)
}

fn remove_all(call: &Call<'_>, named: InSession) -> Result<Bare<String>> {
    let removed = call.session(&named)?.remove_breakpoints(None)?;
    bare(format!("cleared {removed} breakpoint(s)"))
}

#[derive(Deserialize, JsonSchema)]
struct ExceptionArguments {
    /// Any of `all` (when thrown), `user-unhandled` (when leaving your code) and exception types. Empty turns them off.
    filters: Vec<String>,
    #[serde(flatten)]
    named: InSession,
}

fn set_exceptions(call: &Call<'_>, arguments: ExceptionArguments) -> Result<Bare<&'static str>> {
    let mut filter = ExceptionFilter::default();
    for name in arguments.filters.iter().map(|name| name.trim()) {
        match name.to_lowercase().replace('_', "-").as_str() {
            "all" => filter.all = true,
            "user-unhandled" | "userunhandled" => filter.user_unhandled = true,
            // An unhandled exception always stops the program.
            "unhandled" | "uncaught" => {}
            _ => {
                let is_type = !name.is_empty() && !name.contains(['-', ' ']);
                ensure!(
                    is_type,
                    "`{name}` is not a filter. Use all, user-unhandled or an exception's type"
                );
                filter.types.push(name.to_owned());
            }
        }
    }
    call.session(&arguments.named)?.set_exceptions(filter)?;
    bare("ok")
}
