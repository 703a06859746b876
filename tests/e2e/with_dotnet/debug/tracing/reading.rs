//! What a trace shows, how it is folded and paged, and how its calls are opened.

use serde_json::json;

use super::super::client::{Client, assert_says};
use super::super::programs::{Build, Program, is_tested, on_ten};
use super::super::system;
use super::{launching, lines_of, text_of, traced};
use crate::run::{assert_has, items};
use crate::with_dotnet::output;

#[cfg(target_arch = "x86_64")]
const RESULTS: [&str; 24] = [
    "-3",
    "true",
    "'x'",
    "1.25",
    "-2.5",
    "12.34",
    r#""text""#,
    "null",
    "Green",
    "3",
    "null",
    "Pair { Count = 2, Weight = 0.5 }",
    "Point { X = 1, Y = 2, Z = 3 }",
    r#"Named { Name = "name", Id = 7 }"#,
    r#"Large { First = 1, Second = 2, Third = "three" }"#,
    r#"(1, "one")"#,
    "2020-02-29T00:00:00",
    "int[2] [1, 2]",
    "42",
    "1.5",
    r#""same""#,
    "11",
    "<a span cannot be read after its return>",
    r#"Item { Name = "jam", Price = 4 }"#,
];

#[test]
#[cfg(target_arch = "x86_64")]
fn every_kind_of_result_is_read() {
    let kinds = [(Build::Debug, 8), (Build::Release, 10), (Build::Debug, 11)];
    for (build, runtime) in kinds.into_iter().filter(|(_, runtime)| is_tested(runtime)) {
        let mut client = Client::launching(&traced(build, runtime), &["results"]);
        let trace = client.call("trace_call", json!({"functionName": "Results.All"}));
        let lines = lines_of(&trace);
        let results = lines
            .iter()
            .filter_map(|line| Some(line.split_once(") returned ")?.1));
        assert_eq!(
            results.collect::<Vec<_>>(),
            RESULTS,
            "{build:?} on {runtime}"
        );
    }
}

#[test]
fn a_step_gives_the_results_of_the_calls_that_it_finishes() {
    let mut client = launching(&["fold", "changes"]);
    let returned = |client: &mut Client, tool: &str| -> Vec<String> {
        let stop = client.stop_after(tool);
        let each = stop["returned"].as_array().into_iter().flatten();
        each.map(|call| {
            format!(
                "{} {}",
                call["function"].as_str().unwrap(),
                call["value"].as_str().unwrap()
            )
        })
        .collect()
    };
    client.call(
        "set_function_breakpoint",
        json!({"functionName": "Shapes.Twice", "hitCondition": "3"}),
    );
    client.stop_after("continue");
    assert!(returned(&mut client, "step_over").is_empty());
    assert_eq!(
        returned(&mut client, "step_over"),
        ["Traced.Shapes.Negate -3"]
    );
    assert_eq!(returned(&mut client, "step_out"), ["Traced.Shapes.Twice 6"]);

    client.call(
        "set_breakpoint",
        json!({"file": "Basket.cs", "content": "int.TryParse"}),
    );
    client.stop_after("continue");
    assert_eq!(
        returned(&mut client, "step_over"),
        ["System.Int32.TryParse false"]
    );
    assert_eq!(returned(&mut client, "step_into"), [""; 0]);
    assert_eq!(
        returned(&mut client, "step_over"),
        ["Traced.Item.get_Price 5.0"]
    );
    assert_eq!(returned(&mut client, "step_into"), [""; 0]);
    assert_eq!(
        returned(&mut client, "step_over"),
        ["Traced.Basket.Charge 5.0"]
    );
}

#[test]
fn changes_are_told_by_their_place_and_no_code_is_run() {
    let mut client = launching(&["changes"]);
    let refused = client.call(
        "trace_call",
        json!({"functionName": "Fill", "condition": "Reads > 0"}),
    );
    assert_says(&refused, &["would run code", "which a trace never does"]);

    // The program is now stopped at the start of the call, which is then the one that is traced.
    let trace = client.call(
        "trace_call",
        json!({"functionName": "Fill", "condition": "item.Price > 2", "depth": 2}),
    );
    insta::assert_snapshot!("changes", text_of(&trace));
    assert_eq!(
        (&trace["stop"]["function"], &trace["stop"]["line"]),
        (&json!("Traced.Basket.Fill"), &json!(34))
    );
    assert_eq!(
        client.call("evaluate", json!({"expression": "counts[321] + seen"}))["result"],
        "12"
    );
    assert_has(&client.output(), &["reads 0"]);
}

#[test]
fn loops_are_folded_and_callees_are_opened_or_traced_on_a_restart() {
    let mut client = launching(&["fold"]);
    client.break_in("Negate");
    let trace = client.call("trace_call", json!({"functionName": "Fold"}));
    insta::assert_snapshot!("folded", text_of(&trace));

    let callee = client.call("trace_call", json!({"callId": 30}));
    assert_ne!(callee["pid"], trace["pid"]);
    insta::assert_snapshot!("callee", text_of(&callee));
    let inner = client.call("trace_call", json!({"callId": 44}));
    assert_eq!(
        lines_of(&inner)[0],
        "#45 Shapes.Negate(number = 28) returned -28"
    );

    let mut page = client.call("trace_call", json!({"callId": 1, "unfold": true}));
    let mut rounds = 0;
    loop {
        assert_eq!(page["pid"], inner["pid"]);
        assert!(page.to_string().len() <= 6000, "{page}");
        rounds += lines_of(&page)
            .iter()
            .filter(|line| line.starts_with("round "))
            .count();
        if page["nextOffset"].is_null() {
            break;
        }
        page = client.call(
            "trace_call",
            json!({"callId": 1, "unfold": true, "offset": page["nextOffset"]}),
        );
    }
    assert_eq!(rounds, 40);
    client.assert_refuses("trace_call", json!({"callId": 99}), &["#99"]);
    assert_eq!(
        client.stop_after("continue")["function"],
        "Traced.Shapes.Negate"
    );
}

#[test]
fn a_call_that_was_traced_in_the_middle_of_a_run_is_found_again_by_its_arguments() {
    let mut client = launching(&["fold"]);
    let third = client.call(
        "trace_call",
        json!({"functionName": "Twice", "hitCondition": "3"}),
    );
    assert_eq!(
        lines_of(&third)[0],
        "#1 Shapes.Twice(number = 3) returned 6"
    );
    let next = client.call(
        "trace_call",
        json!({"functionName": "Twice", "hitCondition": "2"}),
    );
    assert_eq!(
        lines_of(&next)[0],
        "#3 Shapes.Twice(number = 5) returned 10"
    );
    let callee = client.call("trace_call", json!({"callId": 4}));
    assert_eq!(
        lines_of(&callee)[0],
        "#5 Shapes.Negate(number = 5) returned -5"
    );
}

#[test]
fn callbacks_and_iterators_are_callees() {
    let mut client = launching(&["query", "abandon"]);
    let trace = client.call("trace_call", json!({"functionName": "Query"}));
    insta::assert_snapshot!("callbacks", text_of(&trace));
    let abandoned =
        text_of(&client.call("trace_call", json!({"functionName": "Compared.Squares"})));
    assert_has(
        &abandoned,
        &[
            "Squares(count = 9) was disposed before its end",
            "yielded 1",
            "this.visits = 1",
        ],
    );
}

#[test]
fn a_release_build_is_traced_across_its_awaits() {
    let mut client = Client::launching(&traced(Build::Release, 10), &["SumAsync"]);
    let trace = client.call(
        "trace_call",
        json!({"functionName": "SumAsync", "condition": "worker == 2"}),
    );
    assert_has(
        &text_of(&trace),
        &[
            "SumAsync(worker = 2, count = 3) returned 1524",
            "side = 3",
            r#"FailAsync() threw TimeoutException: "late""#,
            "sum = 1020",
            "162: sum += await left + await right;",
        ],
    );
    assert_says(&trace, &["Traced.dll is a Release build"]);
}

#[test]
fn a_servers_tool_is_traced_as_it_is_called() {
    let server = Program {
        path: output("Bookshelf").join("Bookshelf.dll"),
        ..on_ten()
    };
    let mut client = Client::launching(&server, &[]);
    let called = client.call(
        "call_tool",
        json!({"name": "search_books", "arguments": {"query": "moon"}, "trace": true}),
    );
    assert_has(lines_of(&called)[0], &[r#"query = "moon""#, ") returned "]);
    assert_has(&called["toolResult"].to_string(), &["Nine Small Moons"]);
    assert_eq!(called["state"], "Running");

    let unbound = client.call("call_tool", json!({"name": "search_books", "trace": true}));
    assert_eq!(unbound["toolResult"]["isError"], true);
    assert_says(&unbound, &["had not been called"]);
    client.assert_refuses(
        "call_tool",
        json!({"name": "absent", "trace": true}),
        &["nothing was called"],
    );
    assert_eq!(
        items(
            &client.call(
                "call_tool",
                json!({"name": "search_books", "arguments": {"query": "moon"}})
            )["toolResult"],
            "content"
        )
        .count(),
        1
    );
}

#[test]
fn the_command_prints_the_same_trace() {
    let program = traced(Build::Debug, 10);
    let run = |function: &str| {
        let mut command = system::binary();
        command
            .args([
                "trace",
                "--function",
                function,
                "--depth",
                "2",
                "--",
                "dotnet",
            ])
            .args([&system::spelling(&program.path), "fold"])
            .env(
                "DOTNET_ROOT",
                system::spelling(program.root.as_ref().unwrap()),
            )
            .env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1");
        command.output().unwrap()
    };
    let printed = String::from_utf8(run("Fold").stdout).unwrap();
    let trace =
        launching(&["fold"]).call("trace_call", json!({"functionName": "Fold", "depth": 2}));
    assert_eq!(printed.lines().collect::<Vec<_>>(), lines_of(&trace));

    let never = run("Spin");
    assert_eq!(never.status.code(), Some(1));
    assert_has(
        &String::from_utf8_lossy(&never.stderr),
        &[
            "scene fold",
            "Spin had not been called when the program exited with code 0",
        ],
    );
}

#[test]
fn events_with_several_handlers_and_callees_that_catch_are_followed() {
    for runtime in (8..=11).filter(is_tested) {
        let mut client = Client::launching(&traced(Build::Debug, runtime), &["detours"]);
        for depth in [1, 3] {
            let trace = client.call(
                "trace_call",
                json!({"functionName": "Detours.Run", "depth": depth}),
            );
            let without_ids = regex_lite::Regex::new(r"#\d+ ")
                .unwrap()
                .replace_all(&text_of(&trace), "")
                .into_owned();
            insta::assert_snapshot!(format!("detours-{depth}"), without_ids);
            client.ask("restart_debugging");
        }

        client.call(
            "set_breakpoint",
            json!({"file": "Detours.cs", "content": "Changed(2);"}),
        );
        client.stop_after("continue");
        assert_eq!(
            client.stop_after("step_into")["function"],
            "Traced.Detours.Listen"
        );
        assert_eq!(
            client.stop_after("step_out")["function"],
            "Traced.Detours.Run"
        );
        client.ask("restart_debugging");
        client.stop_after("continue");
        assert_eq!(
            client.stop_after("step_over")["function"],
            "Traced.Detours.Run"
        );
        assert_eq!(
            client.stop_after("step_over")["returned"][0]["value"],
            "false"
        );
        client.assert_exits_with(0);
    }
}
