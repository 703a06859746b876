//! Calls that never come, never end, or end the program.

use serde_json::json;

use super::super::client::{Client, assert_says, eventually};
use super::super::programs::{Answering, Build, debuggee};
use super::{launching, lines_of, text_of, traced};
use crate::run::assert_has;

#[test]
fn a_call_that_never_comes_leaves_nothing_behind() {
    let mut client = launching(&["wait", "fold"]);
    client.assert_refuses(
        "trace_call",
        json!({"functionName": "Flod"}),
        &["no such method"],
    );
    client.assert_refuses(
        "trace_call",
        json!({"functionName": "String.Concat"}),
        &["cannot be traced", "no PDB"],
    );
    client.assert_refuses(
        "trace_call",
        json!({"functionName": "Fold", "condition": "a +"}),
        &["malformed"],
    );
    assert_eq!(client.ask("debug_status")["state"], "Starting");

    let waited = client.call(
        "trace_call",
        json!({"functionName": "Fold", "timeoutMs": 100}),
    );
    assert_eq!(waited["state"], "Running");
    assert_says(&waited, &["Fold had not been called when 100 ms were up"]);
    client.call("send_input", json!({"text": "go"}));
    client.assert_exits_with(0);

    let mut client = launching(&["fold"]);
    let unmet = client.call(
        "trace_call",
        json!({"functionName": "Twice", "condition": "number > 99"}),
    );
    assert_says(
        &unmet,
        &["40 calls", "exited with code 0", "none met the conditions"],
    );
    let again = client.call("trace_call", json!({"functionName": "Twice"}));
    assert_eq!(
        lines_of(&again)[0],
        "#1 Shapes.Twice(number = 1) returned 2"
    );
}

#[test]
fn a_call_that_never_ends_is_paused_and_a_cancelled_one_runs_on() {
    let mut client = launching(&["spin"]);
    client.break_in("Spin");
    client.stop_after("continue");
    let trace = client.call(
        "trace_call",
        json!({"functionName": "Spin", "timeoutMs": 1500}),
    );
    assert_has(
        &text_of(&trace),
        &[
            "Shapes.Spin() was not seen to end",
            "var turns = 0L; → turns = 0",
        ],
    );
    assert_says(&trace, &["not been seen to end when 1500 ms were up"]);
    assert_eq!(trace["stop"]["function"], "Traced.Shapes.Spin");

    client.ask("restart_debugging");
    client.stop_after("continue");
    let cancelled = client
        .raw(json!({"name": "trace_call", "arguments": {"functionName": "Spin"}, "timeout": 500}));
    assert!(cancelled["failure"].is_string(), "{cancelled}");
    // A traced loop would take hours for so many turns.
    eventually("the loop runs at full speed", || {
        let _fails_until_the_cancelled_call_has_ended =
            client.attempt("continue", json!({"timeoutMs": 100}));
        client.ask("pause");
        let turns = client.attempt("evaluate", json!({"expression": "turns > 10000000"}));
        turns.is_ok_and(|turns| turns["result"] == "true")
    });
}

#[test]
fn deep_recursion_is_passed_over_below_the_depth() {
    let mut client = launching(&["sink"]);
    let trace = client.call("trace_call", json!({"functionName": "Sink", "depth": 2}));
    let headings: Vec<_> = lines_of(&trace)
        .into_iter()
        .filter(|line| line.contains('#'))
        .map(str::trim)
        .collect();
    assert_eq!(
        headings,
        [
            "#1 Shapes.Sink(levels = 20000) returned 20000",
            "#2 Shapes.Sink(levels = 19999) returned 19999",
            "#3 Shapes.Sink(levels = 19998) returned 19998"
        ]
    );
    client.assert_refuses(
        "trace_call",
        json!({"functionName": "Sink", "depth": 21}),
        &["from 1 to 20"],
    );
}

#[test]
fn what_was_seen_outlives_the_program() {
    let mut client = launching(&["quit"]);
    let trace = client.call("trace_call", json!({"functionName": "Quit"}));
    assert_has(
        &text_of(&trace),
        &["var code = 3; → code = 3", "Environment.Exit(code);"],
    );
    assert_says(
        &trace,
        &["not been seen to end when the program exited with code 3"],
    );

    let mut client = launching(&["crash"]);
    let trace = client.call("trace_call", json!({"functionName": "Crash"}));
    assert_has(
        lines_of(&trace)[0],
        &["Crash(divisor = 0) threw DivideByZeroException"],
    );
    assert_eq!(
        client.call("evaluate", json!({"expression": "dividend"}))["result"],
        "10"
    );
}

#[test]
fn an_exception_that_passes_through_the_runtime_ends_the_right_calls() {
    for runtime in [8, 10] {
        let mut client = Client::launching(&traced(Build::Debug, runtime), &["reflect"]);
        let trace = client.call("trace_call", json!({"functionName": "Reflect", "depth": 2}));
        let lines = lines_of(&trace);
        let headings: Vec<_> = lines
            .iter()
            .filter(|line| line.contains('#'))
            .map(|line| line.trim())
            .collect();
        assert_eq!(
            headings,
            [
                r#"#1 Shapes.Reflect() returned "Attempted to divide by zero.""#,
                r#"#2 Shapes.Crash(divisor = 0) threw DivideByZeroException: "Attempted to divide by zero.""#
            ],
            "{lines:#?}"
        );
    }
}

#[test]
fn an_attached_program_is_traced_only_where_it_is_not_optimized() {
    for build in [Build::Debug, Build::Release] {
        let mut program = Answering::new(&debuggee(build, 10), "busy");
        let mut client = Client::new();
        client.call("debug_attach", program.started.attach_arguments());
        let trace = client.attempt("trace_call", json!({"functionName": "Busy.Work"}));
        match build {
            Build::Debug => assert_has(&text_of(&trace.unwrap()), &["#1 "]),
            _ => assert_has(&trace.unwrap_err(), &["optimized", "debug_launch"]),
        }
        client.ask("debug_stop");
        program.is_attached("still there?");
    }
}
