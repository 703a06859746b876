//! Tests as data: their results, their printed names, the stop at a failure, and the restart that builds.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::client::{Client, assert_says, line_of, locals_at};
use super::unit_tests::{arguments, project};
use crate::run::assert_has;

const SOURCE: &str = "Suite/FailureTests.cs";
const SUITES: [&str; 7] = [
    "Xunit2.VSTest",
    "Xunit3.VSTest",
    "Xunit3.Platform",
    "NUnit.VSTest",
    "NUnit.Platform",
    "MSTest.VSTest",
    "MSTest.Platform",
];

fn start(suite: &str, filter: &str, stops_on_failure: bool) -> (Client, PathBuf) {
    let mut client = Client::new();
    let project = project(&client, suite);
    let source = project.with_file_name("FailureTests.cs");
    kit::copy(&kit::repo("fixtures").join(SOURCE), &source);
    let mut arguments = arguments(&project, filter);
    arguments["stopOnFailure"] = json!(stops_on_failure);
    client.call("debug_test", arguments);
    (client, source)
}

fn run_on(client: &mut Client) -> Value {
    client.call("continue", json!({"timeoutMs": 50_000}))
}

fn run_only(client: &mut Client, name: &str) -> Value {
    client.call("restart_debugging", json!({"testName": name}));
    run_on(client)
}

fn counts(end: &Value) -> Value {
    let tests = &end["tests"];
    json!([tests["failed"], tests["passed"], tests["skipped"]])
}

fn names_of_group(client: &mut Client, id: usize) -> Vec<String> {
    let mut names = Vec::new();
    loop {
        let page = client.call(
            "get_test_results",
            json!({"group": id, "offset": names.len()}),
        );
        let tests = page["tests"]["items"].as_array().unwrap().iter();
        names.extend(tests.map(|test| test["name"].as_str().unwrap().to_owned()));
        if page["tests"]["truncated"] == false {
            return names;
        }
    }
}

/// Runs the rows of a held session. Gives the names of the odd ones.
fn assert_rows_are_grouped(client: &mut Client, suite: &str) -> Vec<String> {
    client.assert_refuses("get_test_results", json!({}), &["have not ended"]);
    let end = run_on(client);
    assert_eq!(counts(&end), json!([306, 0, 0]), "{suite}: {end}");
    assert!(end.to_string().len() < 1500, "{suite}: {end}");
    let groups = end["tests"]["failures"]["items"].as_array().unwrap();
    let sizes: Vec<_> = groups.iter().map(|group| &group["count"]).collect();
    assert_eq!(sizes, [300, 6], "{suite}: {end}");
    let many = &groups[0];
    assert_eq!(
        json!([many["function"], many["file"], many["line"]]),
        json!([
            "Suite.Parser.Refuse",
            "FailureTests.cs",
            line_of(SOURCE, "refuses")
        ]),
        "{suite}"
    );
    assert_says(many, &["0 is refused"]);
    let mut names = names_of_group(client, 1);
    names.dedup();
    assert_eq!(names.len(), 300, "{suite}");
    assert!(
        names
            .iter()
            .all(|name| name.starts_with("Suite.RowTests.Many")),
        "{names:?}"
    );
    client.assert_refuses("get_test_results", json!({"group": 3}), &["no group 3"]);
    names_of_group(client, 2)
}

fn assert_runs_alone(client: &mut Client, name: &str) {
    let end = run_only(client, name);
    assert_eq!(counts(&end), json!([1, 0, 0]), "{name}: {end}");
    assert_eq!(end["tests"]["failures"]["items"][0]["names"], json!([name]));
}

fn assert_a_crash_is_no_pass(client: &mut Client, suite: &str) {
    let end = run_only(client, "Exits");
    assert_says(&end, &["did not finish"]);
    assert!(
        end["tests"].is_null() || end["tests"]["incomplete"] == true,
        "{suite}: {end}"
    );
}

/// Runs `StopTests` in a session that stops on a failure.
fn assert_each_failure_stops_once(client: &mut Client, suite: &str) {
    let mut expected = vec![
        ("Asserts", "asserts", 1),
        ("AssertsLater", "asserts-later", 2),
        ("Throws", "throws", 3),
        ("ThrowsLater", "throws-later", 4),
        ("Disposes", "disposes", 5),
    ];
    while !expected.is_empty() {
        let outcome = run_on(client);
        let stop = &outcome["stop"];
        let is_here =
            |test: &(&str, _, _)| stop["function"] == format!("Suite.StopTests.{}", test.0);
        let index = expected.iter().position(is_here);
        let (_, marker, mark) =
            expected.remove(index.unwrap_or_else(|| panic!("{suite}: {outcome}")));
        assert_eq!(stop["line"], line_of(SOURCE, marker), "{suite}: {stop}");
        assert_has(&locals_at(stop), &[&format!("mark = {mark}")]);
        let value = client.call("evaluate", json!({"expression": "mark"}));
        assert_eq!(value["result"], mark.to_string());
    }
    let end = run_on(client);
    assert_eq!(counts(&end), json!([5, 1, 1]), "{suite}: {end}");
}

#[test]
fn failures_are_grouped_and_a_printed_name_runs_its_row() {
    let suite = "Xunit2.VSTest";
    let (mut client, _) = start(suite, "RowTests", false);
    let names = assert_rows_are_grouped(&mut client, suite);
    let with_operators = names.iter().find(|name| name.contains('|')).unwrap();
    assert_runs_alone(&mut client, with_operators);
}

#[test]
fn a_failure_stops_in_its_test_and_a_restart_builds_the_fix() {
    let suite = "MSTest.Platform";
    let (mut client, source) = start(suite, "StopTests", true);
    // Other filters leave the stop at a failure on.
    client.call("set_exception_breakpoints", json!({"filters": []}));
    assert_each_failure_stops_once(&mut client, suite);
    assert_a_crash_is_no_pass(&mut client, suite);

    // The name is a part of another, which must not run.
    client.call(
        "restart_debugging",
        json!({"testName": "Suite.StopTests.Asserts"}),
    );
    let line = line_of(SOURCE, "asserts");
    let content = "Check.Same(0, mark); // @asserts";
    client.call(
        "set_breakpoint",
        json!({"file": source, "line": line, "content": content}),
    );
    assert_eq!(client.stop_after("continue")["line"], line);
    kit::edit(&source, "int mark = 1;", "\nint mark = nought;");
    let rebuild = json!({"rebuild": true});
    client.assert_refuses(
        "restart_debugging",
        rebuild.clone(),
        &["does not build", "CS0103"],
    );
    client.assert_refuses(
        "restart_debugging",
        json!({"testName": "Suite.RowTests.Odd (\"absent\",9)"}),
        &["no test matches"],
    );
    if cfg!(unix) {
        assert_eq!(client.ask("debug_status")["stop"]["line"], line);
    }
    kit::edit(&source, "nought", "0");
    client.call("restart_debugging", rebuild);
    assert_eq!(client.stop_after("continue")["line"], line + 1);
    assert_eq!(counts(&run_on(&mut client)), json!([0, 1, 0]));
}

#[test]
#[ignore = "slow: .ci/full runs it"]
fn every_runner_gives_its_results_and_takes_its_printed_names() {
    for suite in SUITES {
        let (mut client, _) = start(suite, "RowTests", false);
        for name in assert_rows_are_grouped(&mut client, suite) {
            assert_runs_alone(&mut client, &name);
        }
        assert_runs_alone(&mut client, "Suite.StopTests.Asserts");
        assert_runs_alone(&mut client, "Suite.OtherTests.a = b\tholds (v1.2)");
        let group = &client.ask("get_test_results")["failures"]["items"][0];
        assert_says(group, &[r#"no "C:\temp""#]);
        assert_a_crash_is_no_pass(&mut client, suite);
    }
}

#[test]
#[ignore = "slow: .ci/full runs it"]
fn every_runner_stops_at_its_failures() {
    for suite in SUITES {
        let (mut client, _) = start(suite, "StopTests", true);
        assert_each_failure_stops_once(&mut client, suite);
    }
}

#[test]
#[ignore = "slow: .ci/full runs it"]
fn a_restart_builds_a_launched_project_in_its_own_configuration() {
    let mut client = Client::new();
    let project = client.temp.path().join("App/App.csproj");
    let source = project.with_file_name("Program.cs");
    std::fs::create_dir_all(project.parent().unwrap()).unwrap();
    let settings = "<OutputType>Exe</OutputType><TargetFramework>net10.0</TargetFramework>";
    let xml = format!(
        "<Project Sdk=\"Microsoft.NET.Sdk\"><PropertyGroup>{settings}</PropertyGroup></Project>"
    );
    std::fs::write(&project, xml).unwrap();
    std::fs::write(&source, "return 3;").unwrap();
    let mut build = kit::Sdk::Ten.command();
    build.args(["build", "-c", "Release"]).arg(&project);
    assert!(build.output().unwrap().status.success());

    let environment = &arguments(&project, "")["env"];
    let dll = project.with_file_name("bin/Release/net10.0/App.dll");
    for (program, code) in [(&project, 4), (&dll, 5)] {
        client.call(
            "debug_launch",
            json!({"program": program, "env": environment}),
        );
        client.assert_refuses(
            "restart_debugging",
            json!({"testName": "Any"}),
            &["runs no tests"],
        );
        std::fs::write(&source, format!("return {code};")).unwrap();
        client.call("restart_debugging", json!({"rebuild": true}));
        client.assert_exits_with(code);
        client.ask("debug_stop");
    }
    assert!(!project.with_file_name("bin/Debug").exists());
}
