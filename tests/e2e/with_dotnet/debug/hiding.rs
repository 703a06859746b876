//! Members that have the same name as one of their base's, and what else depends on a declared type.

use kit::{Fixture, Sdk};
use serde_json::{Value, json};

use super::client::*;
use super::programs::Program;
use super::system::runtime_root;

const SOURCE: &str = "Expressions/Hiding.cs";

fn launch(runtime: u32) -> Client {
    let built = Fixture::new("expressions", &["Expressions"])
        .dotnet(Sdk::Ten, "build Expressions -o out")
        .build();
    let program = Program {
        path: built.join("out/Expressions.dll"),
        root: Some(runtime_root(runtime)),
    };
    Client::launching(&program, &["hiding"])
}

/// Runs to a marked line, and gives the stop.
fn run_to(client: &mut Client, marker: &str) -> Value {
    client.break_at(SOURCE, marker);
    client.stop_after("continue")
}

fn output(client: &mut Client) -> String {
    let answer = client.call("get_output", json!({"maxChars": 20_000}));
    answer["text"].as_str().unwrap().replace("\r\n", "\n")
}

fn evaluate(client: &mut Client, expression: &str) -> Value {
    client.call("evaluate", json!({"expression": expression}))
}

/// Evaluates a line that the program has printed. Gives what is wrong, if the answer is not the compiler's.
fn disagreement(client: &mut Client, line: &str) -> Option<String> {
    let parts: Vec<_> = line.split('\u{1F}').collect();
    let [context, expression, type_name, value] = parts[..] else {
        return None;
    };
    let arguments = json!({"expression": expression, "context": context, "timeoutMs": 20_000});
    let answer = client.raw(json!({"name": "evaluate", "arguments": arguments}));
    let ours = &answer["structuredContent"];
    if ours["type"] == type_name && ours["result"] == value {
        return None;
    }
    let text = &answer["content"][0]["text"];
    Some(format!(
        "{expression} should be {type_name} {value}: {text}"
    ))
}

#[test]
fn names_bind_as_the_compiler_binds_them() {
    for runtime in [8, 10] {
        let mut client = launch(runtime);
        let mut checked = 0;
        let mut wrong = Vec::new();
        for marker in ["inside", "captured", "outside"] {
            run_to(&mut client, marker);
            eventually("the output has been read", || {
                output(&mut client).ends_with(&format!("{marker}\n"))
            });
            for line in output(&mut client).lines().skip(checked) {
                wrong.extend(disagreement(&mut client, line));
                checked += 1;
            }
        }
        assert!(checked >= 85, "{checked} lines");
        assert!(wrong.is_empty(), ".NET {runtime}:\n{}", wrong.join("\n"));
    }
}

#[test]
fn what_only_the_run_time_type_has_can_still_be_named() {
    let mut client = launch(10);
    run_to(&mut client, "inside");
    assert_eq!(evaluate(&mut client, "OwnAge")["result"], "2");
    run_to(&mut client, "outside");
    for (expression, result) in [
        ("animal.OwnAge", "2"),
        ("anything.Legs", "2"),
        ("animal.age", "1"),
        ("bird.age", "2"),
        ("crate._size", "1"),
        ("((List<int>)crate)._size", "3"),
    ] {
        let answer = evaluate(&mut client, expression);
        assert_eq!(answer["result"], result, "{expression}");
    }
}

#[test]
fn a_subclass_does_not_change_how_a_variable_is_shown() {
    let mut client = launch(10);
    let stop = run_to(&mut client, "outside");
    let locals = client.locals(&stop["frameId"]);
    for (name, line) in [
        ("bird", "age 1"),
        ("shifted", "Shifted { X (Point) = 1, Start = 1, X = 2 }"),
        ("tally", r#"Count = 2 ["a": 1, "b": 2]"#),
        ("crate", "Count = 3 [7, 8, 9]"),
        ("pile", r#"Count = 2 ["top", "low"]"#),
        ("bag", "Count = 2 [3, 4]"),
        ("loud", r#"LoudException: "the real message""#),
    ] {
        assert_eq!(named(&locals, name)["value"], line);
    }
    let items = client.children(named(&locals, "crate"));
    assert_eq!(spelled(&items[..3]), "[0] = 7, [1] = 8, [2] = 9");
    assert_eq!(evaluate(&mut client, "bird")["result"], "age 1");
    assert_eq!(
        evaluate(&mut client, "Fail()")["result"],
        "the real message"
    );

    let before_start = evaluate(&mut client, "slots.ElementAt(-1)");
    assert_eq!(before_start["type"], "System.ArgumentOutOfRangeException");
}

#[test]
fn an_assignment_sets_the_member_that_it_names_and_evaluates_its_left_side_once() {
    let mut client = launch(10);
    run_to(&mut client, "outside");
    for assignment in [
        "animal.Legs = 6",
        "bird.Legs += 1",
        r#"animal.Tag = "x""#,
        "slots[Next()] += 1",
        "none += 1",
    ] {
        let answer = evaluate(&mut client, assignment);
        assert!(answer["threw"].is_null(), "{assignment}");
    }
    client.assert_exits_with(0);
    let printed = output(&mut client);
    assert_eq!(printed.lines().last(), Some("6 3 x b 1 11,20,30 1"));
}

#[test]
fn a_variable_takes_what_its_declared_type_allows() {
    let mut client = launch(10);
    run_to(&mut client, "outside");
    for variable in [
        "owl",
        "parameter",
        "generic",
        "byReference",
        "named",
        "pen.Guest",
        "animals[0]",
    ] {
        let answer = evaluate(&mut client, &format!("{variable} = new Animal()"));
        assert_eq!(answer["type"], "Hiding.Animal", "{variable}");
    }
    // An array takes only what its run-time element type allows, whatever its variable was declared as.
    for (variable, declared) in [
        ("bird", "Bird"),
        ("secret", "ISecret"),
        ("covariant[0]", "Bird"),
    ] {
        let assignment = json!({"expression": format!("{variable} = new Animal()")});
        let cause = format!("Hiding.Animal does not convert to Hiding.{declared}");
        client.assert_refuses("evaluate", assignment, &[&cause]);
    }
    client.assert_exits_with(0);
}
