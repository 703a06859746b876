//! Stopping on exceptions, and reading them.

use serde_json::{Value, json};

use super::client::*;
use super::production::production;
use super::programs::{Build, Program, debuggee, is_tested, on_every_runtime, on_ten};
use super::system::{is_windows, is_wine};
use super::unit_tests;
use crate::run::{assert_has, items};

fn messages(runtime: u32, filters: &[&str]) -> Vec<Value> {
    let mut client = Client::launching(&debuggee(Build::Debug, runtime), &["throw", "and catch"]);
    assert_eq!(
        client.call("set_exception_breakpoints", json!({"filters": filters})),
        "ok"
    );
    let next = || {
        client
            .ask("continue")
            .get("stop")
            .map(|stop| stop["exception"]["description"].clone())
    };
    let messages = std::iter::from_fn(next).collect();
    assert_eq!(client.ask("list_sessions")[0]["exitCode"], 0);
    messages
}

#[test]
fn each_filter_stops_where_it_should() {
    // Under Wine, .NET 8 overflows its stack at the second throw, with no debugger too.
    for runtime in [8, 10, 11]
        .into_iter()
        .filter(is_tested)
        .filter(|&runtime| runtime > 8 || !is_wine())
    {
        assert_eq!(messages(runtime, &[]), [""; 0]);
        assert_eq!(
            messages(runtime, &["all"]),
            [
                "caught here",
                "no order",
                "caught by the framework",
                "awaited and caught"
            ]
        );
        assert_eq!(
            messages(runtime, &["user-unhandled"]),
            ["caught by the framework"]
        );
        assert_eq!(
            messages(
                runtime,
                &["System.FormatException", "InvalidOperationException"]
            ),
            ["caught here", "no order"]
        );
    }
}

#[test]
fn an_unhandled_exception_always_stops() {
    let mut client = Client::launching(&on_ten(), &["throw", "crash"]);
    client.assert_refuses(
        "set_exception_breakpoints",
        json!({"filters": ["user-handled"]}),
        &["not a filter"],
    );
    client.break_in("Failures.Run");
    client.stop_after("continue");
    assert_eq!(client.ask("get_exception_info"), Value::Null);

    let (stop, line) = (
        client.stop_after("continue"),
        line_of("Debuggee/Failures.cs", "fail"),
    );
    assert_eq!(
        (&stop["reason"], &stop["line"]),
        (&json!("exception"), &json!(line))
    );
    let exception = client.ask("get_exception_info");
    assert_eq!(exception, stop["exception"]);
    assert_eq!(
        (&exception["typeName"], &exception["unhandled"]),
        (&json!("Debuggee.OrderException"), &json!(true))
    );
    assert_has(
        exception["details"].as_str().unwrap(),
        &[&format!(
            "at Debuggee.Failures.Fail in /_/Debuggee/Failures.cs:line {line}"
        )],
    );
    let inner: Vec<_> = items(&exception, "innerExceptions")
        .map(|each| format!("{} {}", each["depth"], each["description"]))
        .collect();
    assert_eq!(
        inner,
        [r#"1 "both""#, r#"2 "disk""#, r#"3 "deep""#, r#"2 "slow""#]
    );
    assert_eq!(
        named(&client.locals(&stop["frameId"]), "$exception")["value"],
        r#"OrderException: "no order""#
    );
    match is_windows() {
        // There the runtime gives a crash another exit code once a debugger has seen it.
        true => assert_eq!(client.ask("continue")["state"], "Exited"),
        false => client.assert_exits_with(134),
    }
}

/// The stops of the scenario `relay` up to its crash, each as the exception's message and the line.
fn relayed_stops(program: &Program, filter: &str) -> Vec<(String, Value)> {
    let mut client = Client::launching(program, &["relay"]);
    client.call("set_exception_breakpoints", json!({"filters": [filter]}));
    let mut stops = Vec::new();
    loop {
        let stop = client.stop_after("continue");
        let message = stop["exception"]["description"].as_str().unwrap();
        if stop["exception"]["unhandled"] == true {
            assert_eq!(message, "fatal");
            return stops;
        }
        if (filter, message) == ("user-unhandled", "fatal") {
            assert_says(&stop, &["first thrown in Debuggee.Relay.PassAsync"]);
        }
        stops.push((message.to_owned(), stop["line"].clone()));
    }
}

fn check_relayed_stops(program: &Program) {
    let at = |message: &str, marker| {
        (
            message.to_owned(),
            json!(line_of("Debuggee/Relay.cs", marker)),
        )
    };
    let throws = [
        at("crosses", "origin"),
        at("rethrown", "origin"),
        at("rethrown", "rethrow"),
        at("rethrown", "throw-again"),
        at("rethrown", "rethrow-after-await"),
        at("cached", "origin"),
        at("cached", "origin"),
        at("unseen", "unseen"),
        at("unseen", "unseen"),
        at("escapes", "escapes-first"),
        at("fatal", "origin"),
    ];
    for filter in ["all", "FormatException"] {
        assert_eq!(
            relayed_stops(program, filter),
            throws,
            "{program:?}, {filter}"
        );
    }
    let mut escapes = relayed_stops(program, "user-unhandled");
    // The last leaves from a rethrow that the compiler has added, and the compiler chooses that line.
    assert_eq!(escapes.pop().unwrap().0, "fatal", "{program:?}");
    assert_eq!(escapes, throws[7..10], "{program:?}");
}

#[test]
fn an_exception_that_crosses_awaits_stops_once() {
    check_relayed_stops(&on_ten());
}

#[test]
#[ignore = "slow: .ci/full runs it"]
fn an_exception_stops_once_on_every_runtime() {
    on_every_runtime().iter().for_each(check_relayed_stops);
    check_relayed_stops(&debuggee(Build::Release, 10));
}

#[test]
fn a_crash_under_an_async_main_can_be_stopped_with_its_locals() {
    let mut client = Client::launching(&production("AsyncMain", Build::Debug, 10), &[]);
    client.call(
        "set_exception_breakpoints",
        json!({"filters": ["user-unhandled"]}),
    );
    let stop = client.stop_after("continue");
    assert_eq!(stop["line"], 5);
    assert_has(&locals_at(&stop), &["parts = 0"]);
    assert_eq!(
        client.stop_after("continue")["exception"]["unhandled"],
        true
    );
}

#[test]
#[ignore = "slow: .ci/full runs it"]
fn an_exception_from_a_package_is_shown_in_the_users_frame() {
    let mut client = Client::new();
    let project = unit_tests::project(&client, "Xunit2.VSTest");
    let source = project.with_file_name("PriceTests.cs");
    kit::edit(
        &source,
        "Expect(0, total);",
        "Xunit.Assert.Equal(0, total);",
    );
    client.call(
        "debug_test",
        unit_tests::arguments(&project, "TaxOnNothing"),
    );
    client.call(
        "set_exception_breakpoints",
        json!({"filters": ["EqualException", "user-unhandled"]}),
    );
    for occasion in ["just been thrown", "leaving"] {
        let stop = client.stop_after("continue");
        assert_says(&stop, &[occasion]);
        assert_eq!(
            stop["line"],
            line_of("Suite/PriceTests.cs", "failing"),
            "{stop}"
        );
        assert_has(&locals_at(&stop), &["total = 2"]);
    }
    assert_eq!(client.ask("continue")["state"], "Exited");
}
