//! Tools that read assemblies without running them.

use std::path::Path;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::budget::{self, MESSAGE_CHARACTERS};
use super::tool::{Call, Effect, Tool, number, window};
use crate::discovery::report::{Style, json};
use crate::discovery::scan::{Options, scan};
use crate::metadata::symbols::{MethodFilter, MethodRow};
use crate::program::{self, Program};
use crate::runtime::model::Page;
use crate::support::text::shorten;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            [
                "list_methods",
                "List methods",
                "Lists an assembly's methods with C# signatures and the names that set_function_breakpoint takes.",
            ],
            Effect::ReadOnly,
            list_methods,
        ),
        Tool::new(
            [
                "discover_mcp_metadata",
                "Discover MCP members",
                "Lists the MCP tools, prompts and resources of a built .NET server, without running it.",
            ],
            Effect::ReadOnly,
            discover,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct MethodsArguments {
    /// A .dll, or a launcher or single-file program.
    assembly_path: String,
    /// Part of the type's full name, in any case.
    type_filter: Option<String>,
    /// Part of the method's name, in any case.
    method_filter: Option<String>,
    /// The page's size.
    #[serde(default = "number::<200>")]
    max: i64,
    /// The last page's nextOffset.
    #[serde(default)]
    offset: i64,
}

fn list_methods(_: &Call<'_>, arguments: MethodsArguments) -> Result<Page<MethodRow>> {
    let window = window(arguments.offset, arguments.max, ["offset", "max"])?;
    let filter = MethodFilter {
        type_name: arguments.type_filter,
        method: arguments.method_filter,
    };
    let (rows, message) = program::method_rows(arguments.assembly_path.as_ref(), &filter)?;
    Ok(Page {
        message,
        ..budget::page(rows, window)
    })
}

#[derive(Deserialize, JsonSchema)]
struct DiscoverArguments {
    /// A folder, project, solution, assembly, single-file program or .nupkg.
    path: String,
    /// The page's size.
    #[serde(default = "number::<100>")]
    max: i64,
    /// The last page's nextOffset.
    #[serde(default)]
    offset: i64,
}

fn discover(_: &Call<'_>, arguments: DiscoverArguments) -> Result<Page<Map<String, Value>>> {
    let window = window(arguments.offset, arguments.max, ["offset", "max"])?;
    let program = Program::open(arguments.path.as_ref())?;
    let options = Options {
        source_lines: true,
        ..Options::default()
    };
    let catalog = scan(program, options, &|_, _| {})?;
    let style = Style {
        details: true,
        ..Style::default()
    };
    let members = json::flat_members(&catalog, style)?;
    let warnings: Vec<_> = catalog
        .warnings
        .iter()
        .map(|warning| format!("{}: {}", warning.path, warning.message))
        .collect();
    let mut page = budget::page(members, window);
    if !warnings.is_empty() {
        page.message = Some(shorten(&warnings.join("\n"), MESSAGE_CHARACTERS));
    }
    Ok(page)
}

/// The method behind a tool, prompt or resource of this wire name, in a program or the libraries beside it.
pub fn method_behind(program: &Path, wire_name: &str) -> Option<String> {
    let is_a_signature = wire_name.contains(['(', '<']);
    if is_a_signature {
        return None;
    }
    let program = Program::with_neighbours(program).ok()?;
    let catalog = scan(program, Options::default(), &|_, _| {}).ok()?;
    let mut members = catalog.classes().flat_map(|class| &class.members);
    members
        .find(|member| member.details.wire_name == wire_name)
        .map(|member| member.details.breakpoint_name.clone())
}
