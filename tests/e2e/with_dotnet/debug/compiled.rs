//! Expressions that the SDK's compiler evaluates, because our own evaluator declines them.

use kit::{Fixture, Sdk};
use serde_json::{Value, json};

use super::client::*;
use super::programs::Program;
use super::system::{self, runtime_root};

const CHANGES: &str = "Compiled/Changes.cs";
const FRAMES: &str = "Compiled/Frames.cs";

fn program(configuration: &str, runtime: u32) -> Program {
    let built = Fixture::new(&format!("compiled-{configuration}"), &["Compiled"])
        .dotnet(
            Sdk::Ten,
            &format!("build Compiled -o out -c {configuration}"),
        )
        .build();
    Program {
        path: built.join("out/Compiled.dll"),
        root: Some(runtime_root(runtime)),
    }
}

/// A server that has the SDK, and whose program has stopped at a marked line of `Changes.cs`.
fn stopped_at(marker: &str) -> Client {
    run_to(Client::with_root(Sdk::Ten.root()), 10, marker)
}

fn run_to(mut client: Client, runtime: u32, marker: &str) -> Client {
    let mode = if marker == "plug-in" {
        marker
    } else {
        "changes"
    };
    client.launch(&program("Debug", runtime), &[mode]);
    client.break_at(CHANGES, marker);
    client.stop_after("continue");
    client
}

/// The same expression in a form that only the compiler takes.
fn for_the_compiler(expression: &str) -> String {
    format!("0 switch {{ _ => {expression} }}")
}

#[track_caller]
fn evaluate(client: &mut Client, expression: &str) -> Value {
    let arguments = json!({"expression": expression, "timeoutMs": 20_000});
    client.call("evaluate", arguments)
}

#[track_caller]
fn assert_compiles_to(client: &mut Client, cases: &[(&str, &str)]) {
    for (expression, expected) in cases {
        let answer = evaluate(client, &for_the_compiler(expression));
        assert_eq!(answer["result"], *expected, "{expression}: {answer}");
        assert_eq!(answer["ranCode"], true, "{expression}: {answer}");
    }
}

/// Evaluates a line that the program has printed. Gives what is wrong, if the answer is not the program's.
fn disagreement(client: &mut Client, line: &str) -> Option<String> {
    let (expression, expected) = line.split_once('\u{1F}').unwrap();
    let shown = for_the_compiler(&format!("Oracle.Show({expression})"));
    let arguments = json!({"expression": shown, "timeoutMs": 20_000});
    let answer = client.raw(json!({"name": "evaluate", "arguments": arguments}));
    let quoted = json!(expected).to_string();
    let is_right = answer["structuredContent"]["result"] == quoted;
    let text = &answer["content"][0]["text"];
    (!is_right).then(|| format!("{expression} should be {expected}: {text}"))
}

#[test]
fn an_expression_means_what_it_does_in_each_kind_of_frame() {
    let stops = [
        (FRAMES, "plain", 27),
        (FRAMES, "async", 4),
        (FRAMES, "iterator", 1),
        (FRAMES, "lambda", 1),
        (FRAMES, "derived", 1),
        (FRAMES, "record", 1),
        (FRAMES, "struct", 1),
        (FRAMES, "local", 1),
        (FRAMES, "field", 1),
        ("Compiled/Program.cs", "top", 1),
    ];
    for runtime in [8, 9, 10] {
        let mut client = Client::with_root(Sdk::Ten.root());
        client.launch(&program("Debug", runtime), &[]);
        let mut checked = 0;
        let mut wrong = Vec::new();
        for (file, marker, count) in stops {
            client.break_at(file, marker);
            client.stop_after("continue");
            eventually("the output has been read", || {
                client.output().lines().count() == checked + count
            });
            for line in client.output().lines().skip(checked) {
                wrong.extend(disagreement(&mut client, line));
            }
            checked += count;
        }
        assert!(wrong.is_empty(), ".NET {runtime}:\n{}", wrong.join("\n"));
        client.assert_exits_with(0);
    }
}

#[test]
fn a_release_build_has_its_state_machines_in_structs() {
    let mut client = Client::with_root(Sdk::Ten.root());
    client.launch(&program("Release", 10), &[]);
    client.break_at(FRAMES, "async");
    client.stop_after("continue");
    let cases = [("numbers.Sum(each => each + calls) + pair.Id", "16")];
    assert_compiles_to(&mut client, &cases);
}

#[test]
fn a_suspended_caller_has_its_variables() {
    let mut client = Client::with_root(Sdk::Ten.root());
    client.launch(&program("Debug", 10), &[]);
    client.break_at(FRAMES, "async");
    client.stop_after("continue");
    let caller = client.ask("get_callstack")[1].clone();
    assert_eq!(caller["awaiting"], true, "{caller}");
    let expression = for_the_compiler("service.Describe() + args.Length");
    let arguments = json!({"expression": expression, "frameId": caller["id"]});
    assert_eq!(client.call("evaluate", arguments)["result"], "\"service0\"");
}

#[test]
fn the_program_sees_each_change_once() {
    let mut client = stopped_at("changes");
    assert_compiles_to(
        &mut client,
        &[
            ("plain += Next()", "2"),
            ("numbers.Count(each => (plain += each) > 0)", "3"),
            ("text = text[1..] + plain", "\"ld8\""),
            ("(numbers[0] = 9) + first", "18"),
            ("span[^1] = 6", "6"),
            ("tint.G++", "2"),
            ("safe.Turns = 4", "4"),
            (
                "new[] { bump }.Count(each => { each(); return captured > 1; })",
                "1",
            ),
        ],
    );
    let added = evaluate(&mut client, "palette.Add(tint with { R = 0 });");
    assert_eq!(added["type"], "void", "{added}");
    client.assert_exits_with(0);
    assert_eq!(
        client.output(),
        "8 ld8 11 9 6 3 1 4 Rgb { R = 0, G = 3, B = 3 }\n"
    );
}

#[test]
fn what_the_frame_cannot_see_is_reached_only_where_it_is_needed() {
    let mut client = stopped_at("changes");
    assert_compiles_to(
        &mut client,
        &[
            ("safe.secret + safe.Pick(1)", "\"42public\""),
            ("new Safe.Hinge().Size", "5"),
            ("palette._size", "0"),
            ("pet.Tricks + pet.Name", "\"3animal\""),
            ("boxed + 1", "21"),
            ("Regex.IsMatch(text, \"^o\")", "true"),
        ],
    );
}

#[test]
fn a_result_keeps_its_type_and_can_be_opened() {
    let mut client = stopped_at("changes");
    let record = evaluate(&mut client, "tint with { G = 9 }");
    assert_eq!(record["type"], "Shop.Sales.Rgb");
    assert_eq!(spelled(&client.children(&record)), "R = 1, G = 9, B = 3");

    let lazy = evaluate(&mut client, "from each in numbers select each * 2");
    assert_eq!(lazy["result"], "[2, 4, 6]");
    assert_eq!(lazy["type"], "System.Collections.Generic.IEnumerable<int>");
    assert_eq!(
        spelled(&client.children(&lazy)),
        "[0] = 2, [1] = 4, [2] = 6"
    );

    let endless = evaluate(&mut client, "from each in Endless() select each");
    let line = endless["result"].as_str().unwrap();
    assert!(line.starts_with("[0, 1, 2,"), "{line}");
    assert!(line.ends_with("(more than 1000; cut there)]"), "{line}");

    let span = evaluate(&mut client, &for_the_compiler("span[1..]"));
    assert_eq!(span["type"], "System.Span<int>");
    assert_eq!(spelled(&client.children(&span)), "[0] = 5");

    let thrown = evaluate(&mut client, &for_the_compiler("numbers[plain + 5]"));
    assert_eq!(thrown["type"], "System.IndexOutOfRangeException");
    assert_eq!(thrown["threw"], true);

    assert_eq!(evaluate(&mut client, "plain")["ranCode"], Value::Null);
    assert_eq!(evaluate(&mut client, "Sum(tint)")["ranCode"], true);
}

#[test]
fn a_mistake_gets_the_compilers_message_and_runs_nothing() {
    let mut client = stopped_at("changes");
    for (expression, phrases) in [
        ("plian + 1", &["CS0103", "'plian'", "Nearest: plain"][..]),
        ("Next() + text.Lenght switch { _ => 1 }", &["CS1061"]),
        ("plain +", &["column 8", "CS1733"]),
        ("1); Next(); (2", &["column 2", "CS1073"]),
        ("Type.GetType(text) switch { _ => 1 }", &["not supported"]),
        ("var q = 5", &["not supported"]),
        ("await Task.Delay(1)", &["`await`", "not supported"]),
    ] {
        client.assert_refuses("evaluate", json!({"expression": expression}), phrases);
    }
    assert_eq!(evaluate(&mut client, "calls")["result"], "0");
}

#[test]
fn compiling_does_not_count_towards_the_time_out_and_is_done_once() {
    let mut client = stopped_at("loop");
    let expression = for_the_compiler(
        "AppDomain.CurrentDomain.GetAssemblies().Count(each => each.Location == \"\") * 10 + round",
    );
    for expected in ["10", "11"] {
        let answer = client.call(
            "evaluate",
            json!({"expression": expression, "timeoutMs": 1500}),
        );
        assert_eq!(answer["result"], expected);
        client.stop_after("continue");
    }
}

#[test]
fn the_current_exception_has_a_name() {
    let mut client = stopped_at("caught");
    let cases = [(
        "$exception.ParamName + \"$exception\"",
        "\"size$exception\"",
    )];
    assert_compiles_to(&mut client, &cases);
}

#[test]
fn the_code_joins_the_load_context_of_its_frame() {
    let mut client = stopped_at("plug-in");
    assert_compiles_to(
        &mut client,
        &[("lines.Sum(line => line.Count) + calls", "9")],
    );
}

#[test]
fn a_condition_that_our_evaluator_declines_is_compiled() {
    let mut client = stopped_at("changes");
    let place = json!({
        "file": kit::repo("fixtures").join(CHANGES),
        "line": line_of(CHANGES, "loop"),
        "condition": "numbers is [.., var last] && last == round",
    });
    client.call("set_breakpoint", place);
    let stop = client.stop_after("continue");
    assert_eq!(stop["message"], Value::Null, "{stop}");
    assert_eq!(evaluate(&mut client, "round")["result"], "3");
    client.assert_exits_with(0);
}

#[test]
fn a_log_points_hole_that_our_evaluator_declines_is_compiled() {
    let mut client = stopped_at("changes");
    let place = json!({
        "file": kit::repo("fixtures").join(CHANGES),
        "line": line_of(CHANGES, "loop"),
        "logMessage": "{Next()} {Array.FindIndex(numbers, each => each == round),4:D2}",
    });
    client.call("set_breakpoint", place);
    client.assert_exits_with(0);
    let output = client.output();
    let expected = "1  -01\n2   00\n3   01\n4   02\n5  -01\n";
    let logged = output.lines().filter(|line| !line.contains("old"));
    assert!(logged.eq(expected.lines()), "{output}");
}

#[test]
fn the_oldest_sdk_compiles_for_a_newer_runtime() {
    let mut server = system::binary();
    server.arg("debug").env("DOTNET_ROOT", Sdk::Eight.root());
    let mut client = run_to(Client::of(&server), 10, "changes");
    assert_compiles_to(
        &mut client,
        &[("numbers.Sum(each => each + captured) + span[0]", "13")],
    );
}

#[test]
fn nothing_is_compiled_for_a_hover_or_when_the_compiler_is_turned_off() {
    let expression = "tint with { G = 9 }";
    let mut client = stopped_at("changes");
    let hover = json!({"expression": expression, "context": "hover"});
    client.assert_refuses("evaluate", hover, &[]);

    let mut server = system::binary();
    server.arg("debug").env("DOTNET_ROOT", Sdk::Ten.root());
    let mut client = run_to(
        Client::of(server.env("MCP_DISCOVER_COMPILER", "off")),
        10,
        "changes",
    );
    client.assert_refuses("evaluate", json!({"expression": expression}), &[]);
}

#[test]
fn a_struct_is_passed_whole_as_itself_as_a_nullable_and_as_an_object() {
    for runtime in [8, 10] {
        let mut server = system::binary();
        server.arg("debug").env("MCP_DISCOVER_COMPILER", "off");
        let mut client = run_to(Client::of(&server), runtime, "changes");
        for (expression, expected) in [
            ("Sum(tint)", "321"),
            ("tint.Equals(tint)", "true"),
            ("SumOrZero(tint)", "321"),
            ("SumOrZero(null)", "0"),
            ("string.Concat(tint, tint).Length", "54"),
            ("Equals(tint, tint) && !Equals(tint, null)", "true"),
            ("tint.Equals((object)tint)", "true"),
            ("palette.Add(tint)", "done"),
            ("palette[0].B", "3"),
        ] {
            let answer = evaluate(&mut client, expression);
            assert_eq!(answer["result"], expected, "{expression}: {answer}");
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn neither_a_process_nor_a_file_outlasts_the_worker() {
    let private_folders = |client: &Client| {
        let entries = std::fs::read_dir(&client.temp).unwrap();
        let names = entries.map(|entry| entry.unwrap().file_name());
        names
            .filter(|name| name.to_string_lossy().starts_with(".mcp-discover-"))
            .count()
    };
    for is_killed in [false, true] {
        let mut client = stopped_at("changes");
        evaluate(&mut client, "tint with { G = 9 }");
        assert_eq!(private_folders(&client), 1);
        let children = system::children_of(client.server_pid());
        let has_children = |&pid: &u64| !system::children_of(pid).is_empty();
        let worker = children.into_iter().find(has_children).unwrap();
        // They are the compiler and the process that removes its folder.
        let helpers = system::children_of(worker);
        assert_eq!(helpers.len(), 2);

        if is_killed {
            system::kill_own(worker);
        } else {
            client.ask("debug_stop");
        }
        eventually("the compiler is gone", || {
            !helpers.iter().any(|&pid| system::is_running(pid)) && private_folders(&client) == 0
        });
    }
}
