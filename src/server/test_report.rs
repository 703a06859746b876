//! The results of a run of tests, as the tools give them.

use schemars::JsonSchema;
use serde::Serialize;

use super::budget::{self, RESULT_BYTES};
use crate::program::tests::FailureGroup;
use crate::runtime::model::{Absence, Page, Window};
use crate::runtime::session::TestResults;
use crate::support::text::shorten;

/// How much is said of the groups.
struct Detail {
    bytes: usize,
    names: usize,
    message_characters: usize,
}

/// An exit comes unasked, so it is brief.
const AT_EXIT: Detail = Detail {
    bytes: 1800,
    names: 2,
    message_characters: 160,
};
const ON_REQUEST: Detail = Detail {
    bytes: RESULT_BYTES,
    names: 3,
    message_characters: 600,
};
/// A longer name is cut, and then no longer chooses its test.
const NAME_CHARACTERS: usize = 1000;

#[derive(Serialize, JsonSchema)]
pub struct TestReport {
    failed: u64,
    passed: u64,
    skipped: u64,
    // The run broke off, or the runner reported an error besides the failures.
    #[serde(default, skip_serializing_if = "Absence::is_absent")]
    incomplete: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    failures: Option<Page<Group>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tests: Option<Page<FailedTest>>,
}

#[derive(Serialize, JsonSchema)]
struct Group {
    id: usize,
    count: usize,
    names: Vec<String>,
    // This is the first test's.
    message: String,
    // It is left out where it is the first test's own method.
    #[serde(skip_serializing_if = "Option::is_none")]
    function: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
struct FailedTest {
    name: String,
    // It is left out where it is the same as that of the test before it on the page.
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
}

impl TestReport {
    pub fn at_exit(run: &TestResults) -> Self {
        Self::with_groups(run, 0, &AT_EXIT)
    }

    pub fn of_groups(run: &TestResults, offset: usize) -> Self {
        Self::with_groups(run, offset, &ON_REQUEST)
    }

    /// The tests of the group that has this id, if there is one.
    pub fn of_one_group(run: &TestResults, id: usize, offset: usize) -> Option<Self> {
        let failures = &run.results.groups.get(id.checked_sub(1)?)?.failures;
        let tests = failures.iter().enumerate().map(|(index, failure)| {
            let is_repeated = index > offset && failures[index - 1].message == failure.message;
            FailedTest {
                name: shorten(&failure.name, NAME_CHARACTERS),
                message: (!is_repeated).then(|| failure.message.clone()),
            }
        });
        Some(Self {
            tests: Some(budget::page(tests.collect(), Window::starting_at(offset))),
            ..Self::counts(run)
        })
    }

    fn with_groups(run: &TestResults, offset: usize, detail: &Detail) -> Self {
        let all = &run.results.groups;
        let groups = all.iter().enumerate().skip(offset);
        let groups = groups.map(|(index, group)| Group::of(index + 1, group, detail));
        let page = Page::within(groups, Window::starting_at(offset), all.len(), detail.bytes);
        Self {
            failures: (!all.is_empty()).then_some(page),
            ..Self::counts(run)
        }
    }

    fn counts(run: &TestResults) -> Self {
        let totals = run.results.totals;
        Self {
            failed: totals.failed,
            passed: totals.passed,
            skipped: totals.skipped,
            incomplete: run.is_incomplete,
            failures: None,
            tests: None,
        }
    }
}

impl Group {
    fn of(id: usize, group: &FailureGroup, detail: &Detail) -> Self {
        let first = &group.failures[0];
        let first_method = first.name.split('(').next().unwrap_or_default().trim_end();
        let place = group.place.as_ref();
        let names = group.failures.iter().take(detail.names);
        Self {
            id,
            count: group.failures.len(),
            names: names
                .map(|failure| shorten(&failure.name, NAME_CHARACTERS))
                .collect(),
            message: shorten(&first.message, detail.message_characters),
            function: place
                .map(|place| place.function.clone())
                .filter(|function| function != first_method),
            file: place.map(|place| place.file.clone()),
            line: place.map(|place| place.line),
        }
    }
}
