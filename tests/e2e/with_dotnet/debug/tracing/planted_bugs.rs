//! From a failing test to the first wrong value, in three calls.

use kit::{Fixture, Sdk};
use serde_json::json;

use super::super::client::{Client, line_of};
use super::super::unit_tests::arguments;
use super::lines_of;
use crate::run::items;

/// The most that the three results may take together.
const BYTES: usize = 8000;

/// Each bug's test, file and marker, and the first wrong value as its line shows it.
const BUGS: [(&str, &str, &str, &str); 6] = [
    ("SharesAddUp", "Money.cs", "off-by-one", "extra = 1"),
    (
        "BulkIsCheaper",
        "Invoice.cs",
        "wrong-operator",
        "price = 105.00",
    ),
    (
        "AVoidedEntryDoesNotCount",
        "Journal.cs",
        "stale-field",
        "return cachedBalance;",
    ),
    (
        "ThousandsAreRead",
        "Statement.cs",
        "swallowed-exception",
        "threw FormatException",
    ),
    (
        "DollarsBecomePounds",
        "Exchange.cs",
        "after-await",
        "factor = 1.5625",
    ),
    (
        "ChildrenRollUp",
        "Account.cs",
        "wrong-recursion",
        "total = 700",
    ),
];

#[test]
fn each_planted_bug_shows_in_a_trace_of_its_failing_test() {
    let folder = Fixture::bare("ledger", &["fixtures/Ledger"])
        .dotnet(Sdk::Ten, "build Ledger/Ledger.Tests")
        .build();
    let mut client = Client::new();
    let held = client.call(
        "debug_test",
        arguments(&folder.join("Ledger/Ledger.Tests"), ""),
    );
    let exit = client.call("continue", json!({"timeoutMs": 120_000}));
    for (test, file, marker, wrong) in BUGS {
        // The trace is asked for with nothing but what the exit has said.
        let mut names = items(&exit["tests"]["failures"], "items").map(|group| &group["names"][0]);
        let name = names.find(|name| name.as_str().unwrap().contains(test));
        let name = name.unwrap_or_else(|| panic!("{test} is not in {exit}"));
        let trace = client.call("trace_call", json!({"testName": name}));

        let start = format!("{}: ", line_of(&format!("Ledger/Ledger/{file}"), marker));
        let shows_it = |line: &&str| {
            line.trim_start().starts_with(&start) && line.contains(marker) && line.contains(wrong)
        };
        assert!(lines_of(&trace).iter().any(shows_it), "{trace:#}");
        let bytes = [&held, &exit, &trace].map(|result| result.to_string().len());
        assert!(bytes.iter().sum::<usize>() < BYTES, "{bytes:?}");
    }
}
