//! Steps, while another thread runs the same methods.

use serde_json::json;

use super::client::*;
use super::programs::{Build, Program, debuggee, each, on_every_runtime, on_ten};
use crate::run::assert_has;

const FILE: &str = "Debuggee/Steps.cs";

fn programs() -> Vec<Program> {
    each(
        debuggee,
        &[
            (Build::Debug, 8),
            (Build::Debug, 10),
            (Build::RuntimeAsync, 11),
        ],
    )
}

/// Stops at a marker, then takes each `step:marker` of the route and holds it to its line.
fn walk(program: &Program, scenario: &str, start: &str, route: &str) -> Client {
    let mut client = Client::launching(program, &[scenario]);
    client.break_at(FILE, start);
    let first = client.stop_after("continue");
    client.ask("clear_all_breakpoints");
    for (number, leg) in route.split_whitespace().enumerate() {
        let (step, marker) = leg.split_once(':').unwrap();
        let stop = client.stop_after(&format!("step_{step}"));
        assert_eq!(
            (&stop["reason"], &stop["line"]),
            (&json!("step"), &json!(line_of(FILE, marker))),
            "{program:?}, leg {number} ({leg}): {stop}"
        );
        if scenario == "steps" {
            assert_eq!(stop["threadId"], first["threadId"]);
        } else if marker != "call" && marker != "called" {
            assert_has(&locals_at(&stop), &[r#"who = "ours""#]);
        }
    }
    client
}

#[test]
fn plain_recursive_and_iterator_code() {
    let route = "into:work over:add into:add-in over:add-return out:add over:factorial
        into:factorial-in over:recurse into:factorial-in over:recurse over:factorial-return out:recurse over:factorial-return
        over:factorial-end over:factorial over:foreach over:foreach over:foreach
        into:numbers over:yield over:foreach over:foreach over:loop over:body over:loop-end over:foreach
        into:numbers-end out:foreach over:hidden into:linq into:double out:linq over:work-end over:run over:run-end";
    for program in programs() {
        walk(&program, "steps", "run", route);
    }
}

#[test]
fn async_code() {
    let route = "into:outer over:delay over:await-inner over:await-again
        into:inner over:inner-delay over:inner-return over:inner-end over:await-again over:await-last
        into:inner out:await-last over:completed over:outer-end over:call over:called";
    for program in programs() {
        walk(&program, "async-steps", "call", route);
    }
}

#[test]
fn async_code_of_a_release_build() {
    walk(
        &debuggee(Build::Release, 10),
        "async-steps",
        "call",
        "into:delay over:await-inner over:await-again into:inner-delay over:inner-return out:await-again",
    );
}

#[test]
fn other_code_is_entered_when_asked() {
    let mut client = walk(&on_ten(), "steps", "run", "into:work over:add");
    client.call(
        "set_breakpoint",
        json!({"file": "Steps.cs", "line": line_of(FILE, "hidden")}),
    );
    while client.stop_after("continue")["reason"] != "breakpoint" {}
    client.ask("clear_all_breakpoints");
    assert_eq!(
        client.call("step_into", json!({"justMyCode": false}))["stop"]["function"],
        "Debuggee.Steps.Hidden"
    );
}

#[test]
fn a_step_that_ends_the_program_gives_the_exit() {
    let mut client = Client::launching(&on_ten(), &["exit", "5"]);
    client.assert_refuses("step_over", json!({}), &["first line"]);
    client.break_in("Main");
    client.stop_after("continue");
    assert_eq!(client.ask("step_out")["exitCode"], 5);
}

/// Steps over lines that have breakpoints with this condition, and gives the reason of each stop.
/// The first step needs only the runtime's stepper, and each of the others passes an `await`.
fn reasons_of_steps_onto_breakpoints(program: &Program, condition: &str) -> Vec<String> {
    const MARKERS: [&str; 4] = ["delay", "await-inner", "await-again", "await-last"];
    let mut client = walk(program, "async-steps", "call", "into:outer");
    for marker in MARKERS {
        client.call(
            "set_breakpoint",
            json!({"file": "Steps.cs", "line": line_of(FILE, marker), "condition": condition}),
        );
    }
    let mut reasons = Vec::new();
    for marker in MARKERS {
        let stop = client.stop_after("step_over");
        assert_eq!(stop["line"], line_of(FILE, marker), "{program:?}: {stop}");
        assert_has(&locals_at(&stop), &[r#"who = "ours""#]);
        reasons.push(stop["reason"].as_str().unwrap().to_owned());
    }
    assert_eq!(client.ask("continue")["state"], "Exited", "{program:?}");
    reasons
}

#[test]
fn a_step_onto_a_breakpoint_stops_there_once() {
    for program in programs() {
        let reasons = |condition| reasons_of_steps_onto_breakpoints(&program, condition);
        assert_eq!(reasons("delay == 150"), ["breakpoint"; 4], "{program:?}");
        assert_eq!(reasons("delay == 0"), ["step"; 4], "{program:?}");
    }
}

/// Takes each `step:marker` of the route with a breakpoint and a log point at every stop, in the stepped call only.
fn check_hits_along(program: &Program, route: &str) {
    let mut client = walk(program, "async-steps", "call", "");
    let ours = r#"who == "ours""#;
    let legs: Vec<_> = route
        .split_whitespace()
        .map(|leg| leg.split_once(':').unwrap())
        .collect();
    let mut ids = Vec::new();
    for (_, marker) in &legs {
        let line = line_of(FILE, marker);
        // Two spellings of the file give two breakpoints at one place.
        let log_point =
            json!({"file": FILE, "line": line, "condition": ours, "logMessage": marker});
        client.call("set_breakpoint", log_point);
        let breakpoint =
            json!({"file": "Steps.cs", "line": line, "condition": ours, "hitCondition": "1"});
        ids.push(client.call("set_breakpoint", breakpoint)["id"].clone());
    }
    for ((step, marker), id) in legs.iter().zip(&ids) {
        let stop = client.stop_after(&format!("step_{step}"));
        assert_eq!(
            (&stop["line"], &stop["breakpointId"]),
            (&json!(line_of(FILE, marker)), id),
            "{program:?}, {step}:{marker}: {stop}"
        );
    }
    let listed = client.ask("list_breakpoints");
    assert!(
        listed
            .as_array()
            .unwrap()
            .iter()
            .all(|each| each["hits"] == 1),
        "{listed}"
    );
    let logged: String = legs
        .iter()
        .map(|(_, marker)| format!("{marker}\n"))
        .collect();
    assert_eq!(client.output(), logged, "{program:?}");
    assert_eq!(client.ask("continue")["state"], "Exited", "{program:?}");
}

/// Steps into a method that has a function breakpoint, and out of it onto a line breakpoint.
fn check_hits_around_a_call(program: &Program) {
    let mut client = Client::launching(program, &["accessors"]);
    let file = "Debuggee/Accessors.cs";
    client.break_at(file, "set-mass");
    client.stop_after("continue");
    let setter = client.break_in("Crate.Mass.set");
    let next_line = client.break_at(file, "ship");
    assert_eq!(client.stop_after("step_into")["breakpointId"], setter["id"]);
    // The step out ends in the caller's line or at the start of the next, as the compiled code has it.
    let mut stop = client.stop_after("step_out");
    if stop["line"] == line_of(file, "set-mass") {
        stop = client.stop_after("step_over");
    }
    assert_eq!(stop["breakpointId"], next_line["id"], "{program:?}: {stop}");
    client.assert_exits_with(0);
}

const ROUTE_OF_HITS: &str = "into:outer over:delay over:await-inner into:inner into:inner-delay over:inner-return over:inner-end";

#[test]
fn a_step_onto_a_breakpoint_keeps_its_id_its_count_and_its_log_point() {
    check_hits_along(&on_ten(), ROUTE_OF_HITS);
    check_hits_around_a_call(&on_ten());
}

#[test]
#[ignore = "slow: .ci/full runs it"]
fn a_step_onto_a_breakpoint_is_one_hit_on_every_runtime() {
    for program in on_every_runtime() {
        check_hits_along(&program, ROUTE_OF_HITS);
        check_hits_around_a_call(&program);
    }
    check_hits_around_a_call(&debuggee(Build::Release, 10));
}
