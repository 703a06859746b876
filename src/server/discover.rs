//! Tools that read assemblies without running them.

use std::path::Path;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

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
struct Methods {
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

fn list_methods(_: &Call<'_>, arguments: Methods) -> Result<Page<MethodRow>> {
    let window = window(arguments.offset, arguments.max, ["offset", "max"])?;
    let filter = MethodFilter {
        type_name: arguments.type_filter,
        method: arguments.method_filter,
    };
    let (rows, message) = program::list_methods(arguments.assembly_path.as_ref(), &filter)?;
    let total = rows.len();
    Ok(Page {
        message,
        ..Page::new(rows.into_iter().skip(window.offset), window, total)
    })
}

#[derive(Deserialize, JsonSchema)]
struct Discovery {
    /// A folder, project, solution, assembly, single-file program or .nupkg.
    path: String,
    /// The page's size.
    #[serde(default = "number::<100>")]
    max: i64,
    /// The last page's nextOffset.
    #[serde(default)]
    offset: i64,
}

fn discover(_: &Call<'_>, arguments: Discovery) -> Result<Page<Map<String, Value>>> {
    let window = window(arguments.offset, arguments.max, ["offset", "max"])?;
    let catalog = scan(
        Program::open(arguments.path.as_ref())?,
        Options {
            source_lines: true,
            ..Options::default()
        },
        &|_, _| {},
    )?;
    let members = json::flat_members(
        &catalog,
        Style {
            details: true,
            ..Style::default()
        },
    )?;
    let warnings: Vec<_> = catalog
        .warnings
        .iter()
        .map(|warning| format!("{}: {}", warning.path, warning.message))
        .collect();
    let (total, message) = (
        members.len(),
        (!warnings.is_empty()).then(|| shorten(&warnings.join("\n"), 1500)),
    );
    Ok(Page {
        message,
        ..Page::new(members.into_iter().skip(window.offset), window, total)
    })
}

/// The method behind a tool, prompt or resource of this wire name, in a program or the libraries beside it.
pub fn method_behind(program: &Path, wire_name: &str) -> Option<String> {
    if wire_name.contains(['(', '<']) {
        return None;
    }
    let catalog = scan(
        Program::with_neighbours(program).ok()?,
        Options::default(),
        &|_, _| {},
    )
    .ok()?;
    let mut members = catalog.classes().flat_map(|class| &class.members);
    members
        .find(|member| member.details.wire_name == wire_name)
        .map(|member| member.details.breakpoint_name.clone())
}
