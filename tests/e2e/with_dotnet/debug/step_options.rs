//! Steps that list only the locals that changed, and steps that pass over properties.

use serde_json::{Value, json};

use super::client::*;
use super::programs::{Build, Program, debuggee, on_every_runtime, on_ten};
use crate::run::items;

/// Takes a step that asks for changes, and gives its stop with the names of the locals that it lists.
fn changes_after(client: &mut Client, step: &str) -> (String, Value) {
    let stop = client.call(step, json!({"changedOnly": true}))["stop"].clone();
    if stop["locals"].is_null() {
        return (String::new(), stop);
    }
    let names: Vec<_> = items(&stop, "locals")
        .map(|local| local["name"].as_str().unwrap())
        .collect();
    (names.join(" "), stop)
}

fn check_changes(program: &Program) {
    const FILE: &str = "Debuggee/Changes.cs";
    let mut client = Client::launching(program, &["changes"]);
    client.break_at(FILE, "alter");
    client.break_at(FILE, "alter-async");
    let total = items(&client.stop_after("continue"), "locals").count();
    // The last of these steps is over a collection, which moves the objects.
    for expected in ["count", "ring", "numbers", "prices", "span", "text", ""] {
        let (names, stop) = changes_after(&mut client, "step_over");
        assert_eq!(names, expected, "{program:?}: {stop}");
        assert_eq!(
            stop["unchangedLocals"],
            total - usize::from(!expected.is_empty())
        );
        assert!(stop["message"].is_null(), "{stop}");
    }

    // Each call of a recursive method is another, and a caller is compared with its own last stop.
    for _ in 0..2 {
        let (names, stop) = changes_after(&mut client, "step_into");
        assert_eq!(names, "left same", "{program:?}: {stop}");
        assert!(stop["unchangedLocals"].is_null());
        assert_says(&stop, &["all locals are listed"]);
        assert_eq!(changes_after(&mut client, "step_over").0, "");
        assert_eq!(changes_after(&mut client, "step_over").0, "same");
    }
    assert_eq!(
        changes_after(&mut client, "step_out").1["unchangedLocals"],
        2
    );
    let (names, stop) = changes_after(&mut client, "step_out");
    assert_eq!(
        (names.as_str(), &stop["line"]),
        ("", &json!(line_of(FILE, "countdown")))
    );
    assert_eq!(changes_after(&mut client, "step_over").0, "count");

    for _ in 0..2 {
        let (names, stop) = changes_after(&mut client, "step_over");
        assert_eq!(names, "crowd");
        assert_says(&stop, &["too large to compare", ": crowd"]);
    }
    assert_eq!(
        items(&client.stop_after("step_over"), "locals").count(),
        total
    );

    // A finally block and a catch block are parts of their call.
    client.call("continue", json!({"toLine": line_of(FILE, "recover")}));
    let mut changes = Vec::new();
    loop {
        let (names, stop) = changes_after(&mut client, "step_over");
        assert!(stop["unchangedLocals"].is_u64(), "{program:?}: {stop}");
        changes.push(names);
        if stop["line"] == line_of(FILE, "recovered") {
            break;
        }
    }
    assert_eq!(changes.concat(), "tries".repeat(3), "{program:?}");

    client.stop_after("continue");
    let (names, stop) = changes_after(&mut client, "step_over");
    assert_eq!(
        (names.as_str(), &stop["unchangedLocals"]),
        ("second", &json!(1)),
        "{program:?}: {stop}"
    );
}

fn check_skipping(program: &Program) {
    const FILE: &str = "Debuggee/Accessors.cs";
    let mut client = Client::launching(program, &["accessors"]);
    let step_into = |client: &mut Client| {
        client.call("step_into", json!({"skipProperties": true}))["stop"].clone()
    };
    client.break_at(FILE, "set-mass");
    client.stop_after("continue");
    assert_eq!(
        step_into(&mut client)["line"],
        line_of(FILE, "ship"),
        "{program:?}"
    );
    assert_eq!(
        step_into(&mut client)["function"],
        "Debuggee.Accessors.Ship",
        "{program:?}"
    );

    // A breakpoint under a property still stops, and a step from there returns to the property.
    client.call("continue", json!({"toLine": line_of(FILE, "ship-again")}));
    let breakpoint = client.break_at(FILE, "scaled");
    assert_eq!(
        step_into(&mut client)["breakpointId"],
        breakpoint["id"],
        "{program:?}"
    );
    assert_eq!(
        step_into(&mut client)["line"],
        line_of(FILE, "mass"),
        "{program:?}"
    );
}

#[test]
fn a_step_lists_only_the_locals_that_changed() {
    check_changes(&on_ten());
}

#[test]
fn a_step_into_passes_over_properties_and_operators() {
    check_skipping(&on_ten());
}

#[test]
#[ignore = "slow: .ci/full runs it"]
fn the_options_of_a_step_hold_on_every_runtime() {
    for program in on_every_runtime() {
        check_changes(&program);
        check_skipping(&program);
    }
    check_skipping(&debuggee(Build::Release, 10));
}
