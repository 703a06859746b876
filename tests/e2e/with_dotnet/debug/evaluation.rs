//! `evaluate`, held to what the compiler makes of the same expressions.

use kit::{Fixture, Sdk};
use serde_json::{Value, json};

use super::client::*;
use super::programs::{Build, Program, debuggee, on_ten};
use super::system::runtime_root;

/// Stopped after the program has printed its expressions.
fn at_the_end(runtime: u32) -> Client {
    let built = Fixture::new("expressions", &["Expressions"])
        .dotnet(Sdk::Ten, "build Expressions -o out")
        .build();
    let mut client = Client::launching(
        &Program {
            path: built.join("out/Expressions.dll"),
            root: Some(runtime_root(runtime)),
        },
        &[],
    );
    client.break_at("Expressions/Program.cs", "end");
    client.stop_after("continue");
    eventually("the output has been read", || {
        output(&mut client).ends_with("end\n")
    });
    client
}

fn output(client: &mut Client) -> String {
    client.call("get_output", json!({"maxChars": 20_000}))["text"]
        .as_str()
        .unwrap()
        .replace("\r\n", "\n")
}

fn evaluate(client: &mut Client, expression: &str) -> Value {
    client.call("evaluate", json!({"expression": expression}))
}

#[test]
fn values_and_types_are_the_compilers() {
    for runtime in [8, 10] {
        let mut client = at_the_end(runtime);
        let printed = output(&mut client);
        let cases: Vec<Vec<_>> = printed
            .lines()
            .map(|line| line.split('\u{1F}').collect())
            .filter(|case: &Vec<_>| case.len() == 4)
            .collect();
        assert!(
            cases.len() >= 200 && cases[0][1] == "i",
            "{} expressions",
            cases.len()
        );
        let mut wrong = Vec::new();
        for case in cases {
            let answer = client.raw(json!({"name": "evaluate", "arguments": {"expression": case[1], "context": case[0], "timeoutMs": 20_000}}));
            let ours = &answer["structuredContent"];
            if ours["type"] != case[2] || ours["result"] != case[3] {
                wrong.push(format!(
                    "{} should be {} {}: {}",
                    case[1], case[2], case[3], answer["content"][0]["text"]
                ));
            }
        }
        assert!(wrong.is_empty(), ".NET {runtime}:\n{}", wrong.join("\n"));
    }
}

#[test]
fn assignments_reach_the_program() {
    let mut client = at_the_end(10);
    let assignments = r#"i *= 6; word = word + "pot"; boxed = "now text"; none = word; some = null; absent = 8; m = 1.5m / 4; size = Size.Large;
        numbers[0] += 1; words[1] = "kiwi"; stock["jam"] = 9; cart.Discount = 70; cart.Count(); Cart.Currency = "CHF"; money = new Money(1)"#;
    for assignment in assignments.split(';') {
        assert!(
            evaluate(&mut client, assignment)["threw"].is_null(),
            "{assignment}"
        );
    }
    for (wrong, cause) in [
        ("i = 1.5", "double does not convert to int"),
        ("word = numbers", "int[] does not convert to string"),
        ("1 = 2", "can be assigned"),
    ] {
        client.assert_refuses("evaluate", json!({"expression": wrong}), &[cause]);
    }
    client.assert_exits_with(0);
    assert!(output(&mut client).ends_with(
        "42 teapot now text teapot  8 0.375 Large 6 kiwi 9 50 1 CHF Money { Cents = 1 }\n"
    ));
}

#[test]
fn hover_runs_nothing_and_changes_nothing() {
    let mut client = at_the_end(10);
    for expression in ["cart.Count()", "i = 1", "cart.lines[0].Label", "new Cart()"] {
        client.assert_refuses(
            "evaluate",
            json!({"expression": expression, "context": "hover"}),
            &["hover"],
        );
    }
    assert_eq!(evaluate(&mut client, "cart.Calls + i")["result"], "7");
    assert_eq!(
        client.call(
            "evaluate",
            json!({"expression": "cart", "context": "hover"})
        )["result"],
        "{Shop.Cart}"
    );
    assert_eq!(
        evaluate(&mut client, "cart")["result"],
        "a cart of 3",
        "its DebuggerDisplay needs code"
    );
}

#[test]
fn results_open_and_ids_outlive_a_call() {
    let mut client = at_the_end(10);
    let (made, filtered) = (
        evaluate(&mut client, r#"new Gift("hat")"#),
        evaluate(&mut client, "cart.lines.Where(x => x.IsBulk)"),
    );
    evaluate(&mut client, "GC.Collect()");
    assert_eq!(
        spelled(&client.children(&made)),
        r#"Name = "hat", Count = 1, Price = 0"#
    );
    assert_eq!(
        spelled(&client.children(&filtered)),
        r#"[0] = Line { Name = "tea", Count = 3, Price = 2.50 }"#
    );
}

#[test]
fn mistakes_are_explained_and_exceptions_are_results() {
    let mut client = at_the_end(10);
    for (expression, phrase) in [
        ("numbers[1 +]", "column 12: an expression is missing"),
        ("numbres", "Nearest: numbers"),
        ("cart.Discuont", "Nearest: Discount"),
        ("Tools.Pik(1)", "Nearest: Pick"),
        (
            "Tools.Pick(1, 2)",
            "no overload takes (int, int). There are: Pick(int);",
        ),
        ("m + d", "`+` does not apply to decimal and double"),
        ("Cart", "is a type"),
        (&"(".repeat(200), "100 levels"),
    ] {
        client.assert_refuses("evaluate", json!({"expression": expression}), &[phrase]);
    }
    for (expression, exception) in [
        (r#"Tools.Fail("on purpose")"#, "FormatException"),
        ("i / zero", "DivideByZeroException"),
        ("none.Length", "NullReferenceException"),
        ("numbers[4]", "IndexOutOfRangeException"),
        (
            r#"stock["jam"]"#,
            "Collections.Generic.KeyNotFoundException",
        ),
        ("(string)boxed", "InvalidCastException"),
    ] {
        let result = evaluate(&mut client, expression);
        assert_eq!(
            (&result["threw"], &result["type"]),
            (&json!(true), &json!(format!("System.{exception}")))
        );
    }
}

#[test]
fn the_current_exception_has_a_name() {
    let mut client = Client::launching(&on_ten(), &["throw", "and catch"]);
    client.call(
        "set_exception_breakpoints",
        json!({"filters": ["OrderException"]}),
    );
    client.stop_after("continue");
    for (expression, result) in [
        ("$exception.Message", r#""no order""#),
        ("$exception is InvalidOperationException", "true"),
        ("$exception.GetType().Name", r#""OrderException""#),
        ("$exception.InnerException == causes", "true"),
        (
            "((AggregateException)$exception.InnerException).InnerExceptions.Count",
            "2",
        ),
    ] {
        assert_eq!(evaluate(&mut client, expression)["result"], result);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_thread_can_be_stopped_again_after_a_call_that_does_not_return() {
    for runtime in [8, 10] {
        let mut client = Client::launching(&debuggee(Build::Debug, runtime), &["hazards"]);
        client.break_at("Debuggee/Chores.cs", "hazards");
        client.stop_after("continue");
        // A loop that calls the framework is often stopped where an abort could end the program.
        for call in ["Loop()"; 3].into_iter().chain(["Format()"; 12]) {
            client.assert_refuses(
                "evaluate",
                json!({"expression": call, "timeoutMs": 100}),
                &["was aborted"],
            );
        }
        client.assert_exits_with(0);
    }
}

#[test]
fn a_call_that_does_not_return_ends_in_an_answer_and_the_program_goes_on() {
    for runtime in [8, 10] {
        for (call, phrase) in [
            ("Loop()", "was aborted"),
            ("Nap()", "will not abort it while thread"),
            ("Enter()", "goes on from its stop once the wait ends"),
        ] {
            let mut client = Client::launching(&debuggee(Build::Debug, runtime), &["hazards"]);
            client.break_at("Debuggee/Chores.cs", "hazards");
            client.stop_after("continue");
            client.assert_refuses(
                "evaluate",
                json!({"expression": call, "timeoutMs": 300}),
                &["timed out", phrase],
            );
            assert!(client.ask("get_threads").as_array().unwrap().len() > 1);
            assert_eq!(evaluate(&mut client, "isReleased = true")["result"], "true");
            client.assert_exits_with(0);
        }
    }
}
