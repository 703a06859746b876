//! Tools that judge a server's contract.

use std::path::Path;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::budget::RESULT_BYTES;
use super::tool::{Call, Effect, Tool, number, window};
use crate::discovery::check::Settings;
use crate::discovery::contract::Options;
use crate::discovery::diff::{Gate, Policy};
use crate::discovery::gates::{DiffOptions, OldSide, check_all, compare};
use crate::discovery::input;
use crate::discovery::model::Warning;
use crate::discovery::report::{changes, findings, rules};
use crate::discovery::scenario::Scenario;
use crate::runtime::model::Page;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            [
                "check_mcp_server",
                "Check an MCP server",
                "Finds faults in a built .NET MCP server, with source lines and fixes.",
            ],
            Effect::ReadOnly,
            check,
        ),
        Tool::new(
            [
                "diff_mcp_contracts",
                "Compare MCP contracts",
                "Lists the changes between two MCP servers' contracts, and which break clients.",
            ],
            Effect::ReadOnly,
            diff,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct CheckArguments {
    /// A build, project or contract file.
    path: String,
    /// A scenario in mcp-discover.json.
    scenario: Option<String>,
    /// Give rules their recommended levels.
    #[serde(default)]
    recommended: bool,
    /// The page's size.
    #[serde(default = "number::<20>")]
    max: i64,
    /// The last page's nextOffset.
    #[serde(default)]
    offset: i64,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct DiffArguments {
    /// A build, project or contract file.
    old_path: String,
    /// The same, after the change.
    new_path: String,
    /// A scenario in mcp-discover.json.
    scenario: Option<String>,
    /// The page's size.
    #[serde(default = "number::<20>")]
    max: i64,
    /// The last page's nextOffset.
    #[serde(default)]
    offset: i64,
}

/// One page of findings or changes. Its message is the summary, and names any file that could not be read.
fn page(
    items: &[impl Serialize],
    mut summary: String,
    offset: i64,
    max: i64,
) -> Result<Page<Map<String, Value>>> {
    for Warning { path, message, .. } in input::damaged_files() {
        summary += &format!(" {path}: {message}.");
    }
    let window = window(offset, max, ["offset", "max"])?;
    let objects = items
        .iter()
        .skip(window.offset)
        .filter_map(|item| serde_json::json!(item).as_object().cloned());
    Ok(Page {
        message: Some(summary),
        ..Page::within(objects, window, items.len(), RESULT_BYTES)
    })
}

fn load_scenario(name: Option<&str>, input: &Path) -> Result<Option<Scenario>> {
    name.map(|name| Scenario::load(name, None, input))
        .transpose()
}

fn check(_: &Call<'_>, arguments: CheckArguments) -> Result<Page<Map<String, Value>>> {
    let path = Path::new(&arguments.path);
    let scenario = load_scenario(arguments.scenario.as_deref(), path)?;
    let options = Options {
        facts: true,
        scenario: scenario.as_ref(),
        ..Options::default()
    };
    let subjects = input::read_subjects(path, options)?;
    let mut settings = Settings::load(None, path)?;
    settings.recommended |= arguments.recommended;
    let checked = check_all(&subjects, &settings)?;
    let mut sentences = vec![findings::summary(&checked.findings, checked.in_baseline)];
    sentences.extend(rules::new_rules_line(&checked.findings, "`recommended`"));
    sentences.extend(subjects.unchecked_code().map(str::to_owned));
    page(
        &checked.findings,
        sentences.join(" "),
        arguments.offset,
        arguments.max,
    )
}

fn diff(_: &Call<'_>, arguments: DiffArguments) -> Result<Page<Map<String, Value>>> {
    let new_path = Path::new(&arguments.new_path);
    let scenario = load_scenario(arguments.scenario.as_deref(), new_path)?;
    let options = DiffOptions {
        scenario: scenario.as_ref(),
        policy: &Policy::load(None, new_path)?,
        gate: Gate::default(),
    };
    let old = OldSide::Input(arguments.old_path.as_ref());
    let all = compare(&old, new_path, &options)?.servers;
    let entries: Vec<_> = changes::each(&all).map(|(_, change)| change).collect();
    page(
        &entries,
        changes::summary(&all),
        arguments.offset,
        arguments.max,
    )
}
