//! `debug_test`, with each framework and runner.

use std::path::{Path, PathBuf};

use kit::Sdk;
use serde_json::{Value, json};

use super::client::{Client, assert_says, eventually, line_of, locals_at};
use super::system::{children_of, is_running};
use crate::run::assert_has;

/// The fixture under a name that chooses its framework and runner.
pub fn project(client: &Client, name: &str) -> PathBuf {
    let project = client.temp.path().join(name).join(format!("{name}.csproj"));
    kit::copy(&kit::repo("fixtures/Suite/Suite.csproj"), &project);
    kit::copy(
        &kit::repo("fixtures/Suite/PriceTests.cs"),
        &project.with_file_name("PriceTests.cs"),
    );
    project
}

pub fn arguments(project: &Path, filter: &str) -> Value {
    let dotnet = Sdk::Ten.command();
    let variables = dotnet.get_envs().map(|(name, value)| {
        (
            name.to_str().unwrap().to_owned(),
            json!(value.unwrap().to_str()),
        )
    });
    json!({"testProject": project, "testName": filter, "env": Value::Object(variables.collect())})
}

fn break_in_the_failing_test(name: &str, filter: &str) -> (Client, PathBuf) {
    let mut client = Client::new();
    let project = project(&client, name);
    assert_eq!(
        client.call("debug_test", arguments(&project, filter))["state"],
        "Starting"
    );
    let line = line_of("Suite/PriceTests.cs", "failing");
    client.call(
        "set_breakpoint",
        json!({"file": "PriceTests.cs", "line": line}),
    );
    let stop = client.stop_after("continue");
    assert_eq!(
        (&stop["function"], &stop["line"]),
        (
            &json!("Suite.PriceTests.TaxOnNothingIsNothing"),
            &json!(line)
        ),
        "{name}"
    );
    assert_has(&locals_at(&stop), &["total = 2"]);
    let end = client.ask("continue");
    assert!(
        end["state"] == "Exited" && end["exitCode"] != 0,
        "{name}: {end}"
    );
    assert_says(&end, &["1 failed, 1 passed, 0 skipped"]);
    assert_has(
        client.ask("get_output")["text"].as_str().unwrap(),
        &["expected 0, got 2"],
    );
    (client, project)
}

fn assert_no_match(client: &mut Client, project: &Path) {
    client.ask("debug_stop");
    client.assert_refuses(
        "debug_test",
        arguments(project, "Nowhere"),
        &["no test matches `Nowhere`"],
    );
    eventually("nothing is left", || {
        children_of(client.server_pid()).is_empty()
    });
}

#[test]
fn xunit_v2_under_vstest_with_a_restart_and_a_stop() {
    let (mut client, project) = break_in_the_failing_test("Xunit2.VSTest", "Tax");
    let host = client.ask("restart_debugging")["pid"].as_u64().unwrap();
    client.stop_after("continue");
    let family = children_of(client.server_pid());
    let drivers: Vec<_> = family.into_iter().flat_map(children_of).collect();
    assert!(!drivers.is_empty());
    assert_no_match(&mut client, &project);
    assert!(!is_running(host) && !drivers.into_iter().any(is_running));
}

#[test]
fn xunit_v3() {
    for name in ["Xunit3.VSTest", "Xunit3.Platform"] {
        let (mut client, project) = break_in_the_failing_test(
            name,
            if name.ends_with("VSTest") {
                "Tax"
            } else {
                "FullyQualifiedName~Tax"
            },
        );
        assert_no_match(&mut client, &project);
    }
}

#[test]
fn nunit() {
    for name in ["NUnit.VSTest", "NUnit.Platform"] {
        break_in_the_failing_test(name, "FullyQualifiedName~Tax");
    }
}

#[test]
fn mstest_and_a_project_that_does_not_build() {
    break_in_the_failing_test("MSTest.VSTest", "Tax");
    let (mut client, project) = break_in_the_failing_test("MSTest.Platform", "Tax");
    kit::edit(
        &project.with_file_name("PriceTests.cs"),
        "net + tax",
        "net + vat",
    );
    client.assert_refuses(
        "debug_test",
        arguments(&project, "Tax"),
        &[
            "MSTest.Platform.csproj",
            "does not build",
            "PriceTests.cs(",
            "CS0103",
        ],
    );
    client.assert_refuses(
        "debug_test",
        json!({"testProject": "Absent.csproj"}),
        &["Absent.csproj", "no such file"],
    );
    let mut hurried = arguments(&project, "Tax");
    hurried["timeoutMs"] = json!(100);
    client.assert_refuses("debug_test", hurried, &["timeoutMs"]);
}
