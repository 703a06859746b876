//! Tools that debug a project's tests and give their results.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use super::outcome::Outcome;
use super::own_modules::OwnModules;
use super::test_report::TestReport;
use super::tool::{Call, Effect, InSession, Tool, number, timeout_of};
use crate::program::tests;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            [
                "debug_test",
                "Debug tests",
                "Builds an xunit, NUnit, MSTest or TUnit project and holds its tests under the debugger. Set breakpoints, then continue; the exit gives the failures.",
            ],
            Effect::Runs,
            launch,
        ),
        Tool::new(
            [
                "get_test_results",
                "Test results",
                "Gives the failures of tests that have ended, like ones grouped.",
            ],
            Effect::ReadOnly,
            results,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct TestArguments {
    /// The project's file or folder.
    test_project: String,
    /// A test's printed name, part of one, or a filter expression. Default: all.
    test_name: Option<String>,
    /// Stop at a failing line, with the test's locals.
    #[serde(default)]
    stop_on_failure: bool,
    /// To build in.
    #[serde(default = "debug_configuration")]
    configuration: String,
    /// How long the build may take.
    #[serde(default = "number::<120_000>")]
    timeout_ms: i64,
    /// Where the project has several. Default: the first.
    framework: Option<String>,
    /// Environment variables to add.
    env: Option<BTreeMap<String, String>>,
    #[serde(flatten)]
    own: OwnModules,
}

fn debug_configuration() -> String {
    "Debug".to_owned()
}

fn launch(call: &Call<'_>, arguments: TestArguments) -> Result<Outcome> {
    let request = tests::Request {
        project: arguments.test_project.into(),
        filter: arguments.test_name,
        configuration: arguments.configuration,
        framework: arguments.framework,
        environment: arguments.env.unwrap_or_default(),
        stops_on_failure: arguments.stop_on_failure,
    };
    let timeout = timeout_of(arguments.timeout_ms)?;
    let session = call
        .state
        .sessions
        .launch_tests(request, timeout, &call.cancel)?;
    arguments.own.claim_in(&session)
}

#[derive(Deserialize, JsonSchema)]
struct ResultsArguments {
    /// A group's id, to list its tests.
    group: Option<usize>,
    /// How many to skip.
    #[serde(default)]
    offset: usize,
    #[serde(flatten)]
    named: InSession,
}

fn results(call: &Call<'_>, arguments: ResultsArguments) -> Result<TestReport> {
    let results = call.session(&arguments.named)?.test_results()?;
    let Some(id) = arguments.group else {
        return Ok(TestReport::of_groups(&results, arguments.offset));
    };
    TestReport::of_one_group(&results, id, arguments.offset).with_context(|| {
        let count = results.results.groups.len();
        format!("there is no group {id}. The run has {count}, numbered from 1")
    })
}
