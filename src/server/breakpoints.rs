//! Tools that set, list and remove breakpoints.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::discover;
use super::tool::{Bare, Call, Effect, InSession, Tool, bare};
use crate::runtime::model::{Breakpoint, ExceptionFilter, HitFilter, Place, RESULT_BYTES, fitting};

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
            |call, listing| list(call, &listing, false),
        ),
        Tool::new(
            [
                "list_function_breakpoints",
                "List function breakpoints",
                "Lists the function breakpoints.",
            ],
            Effect::ReadOnly,
            |call, listing| list(call, &listing, true),
        ),
        Tool::new(
            [
                "remove_breakpoint",
                "Remove a breakpoint",
                "Removes a breakpoint, and says whether it existed.",
            ],
            Effect::Setting,
            |call, Removal { bp_id, named }| {
                bare(call.session(&named)?.remove_breakpoints(Some(bp_id))? > 0)
            },
        ),
        Tool::new(
            [
                "clear_all_breakpoints",
                "Remove all breakpoints",
                "Removes every line and function breakpoint.",
            ],
            Effect::Setting,
            |call, named: InSession| {
                bare(format!(
                    "cleared {} breakpoint(s)",
                    call.session(&named)?.remove_breakpoints(None)?
                ))
            },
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
        let given = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        Self {
            condition: given(filter.condition),
            hit_condition: given(filter.hit_condition),
            log_message: given(filter.log_message),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
struct LineArguments {
    /// The file's path, or enough of its ending.
    file: String,
    /// From 1. With content, it picks the nearest match.
    #[serde(default)]
    line: u32,
    /// Text of the line, which holds after edits above it.
    content: Option<String>,
    #[serde(flatten)]
    filter: Filter,
    #[serde(flatten)]
    named: InSession,
}

fn set_line(call: &Call<'_>, arguments: LineArguments) -> Result<Breakpoint> {
    let content = arguments
        .content
        .filter(|content| !content.trim().is_empty());
    ensure!(
        arguments.line > 0 || content.is_some(),
        "give a line, counted from 1, or content"
    );
    let place = Place::Line {
        file: arguments.file,
        line: arguments.line,
        content,
    };
    call.session(&arguments.named)?
        .set_breakpoint(place, arguments.filter.into())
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
    let (session, name) = (call.session(&arguments.named)?, arguments.function_name);
    let method = session
        .program()
        .and_then(|program| discover::method_behind(&program, name.trim()));
    session.set_breakpoint(
        Place::Function {
            method: method.unwrap_or_else(|| name.clone()),
            name,
        },
        arguments.filter.into(),
    )
}

#[derive(Deserialize, JsonSchema)]
struct Listing {
    #[serde(flatten)]
    named: InSession,
    /// How many to skip; a long list is cut at 20 KB.
    #[serde(default)]
    offset: usize,
}

fn list(call: &Call<'_>, listing: &Listing, of_functions: bool) -> Result<Bare<Vec<Breakpoint>>> {
    let all = call.session(&listing.named)?.breakpoints()?.into_iter();
    bare(fitting(
        all.filter(|each| each.function_name.is_some() == of_functions)
            .skip(listing.offset),
        RESULT_BYTES,
    ))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Removal {
    /// The breakpoint's id.
    bp_id: u32,
    #[serde(flatten)]
    named: InSession,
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
