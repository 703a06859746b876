//! Function and line breakpoints.

use serde_json::{Value, json};

use super::client::*;
use super::programs::{Build, Program, debuggee, on_ten};
use crate::run::{Scratch, assert_has, items};

/// Runs to the end, and gives each stop as its function and locals.
fn all_stops(client: &mut Client) -> Vec<String> {
    let describe = |stop: &Value| {
        format!(
            "{}({})",
            stop["function"].as_str().unwrap().replace("Debuggee.", ""),
            locals_at(stop)
        )
    };
    std::iter::from_fn(|| client.ask("continue").get("stop").map(describe)).collect()
}

#[test]
fn every_form_of_name_is_hit_once_a_call() {
    let mut client = Client::launching(&on_ten(), &["names"]);
    let cases: &[(&str, &[&str])] = &[
        (
            "Over",
            &[
                "Names.Over(number = 1)",
                r#"Names.Over(text = "two", length = 0)"#,
            ],
        ),
        ("Names.Over(int)", &["Names.Over(number = 1)"]),
        (
            "Debuggee.Names.Over(System.String? text, out Int32 length)",
            &["Names.Over(text"],
        ),
        (
            "Box.Box",
            &[r#"Box<T>..ctor(this = {Debuggee.Box<string>}, content = "first")"#],
        ),
        ("Debuggee.Box<T>..ctor", &["Box<T>..ctor("]),
        (
            "Box.Content",
            &[
                "Box<T>.set_Content(",
                "Box<T>.get_Content(",
                "Box<T>.set_Content(",
            ],
        ),
        ("Box`1.Content.get", &["Box<T>.get_Content("]),
        ("get_Content", &["Box<T>.get_Content("]),
        (
            "Box<T>.Convert<TOut>(TOut)",
            &["Box<T>.Convert(this = {Debuggee.Box<string>}, value = 5)"],
        ),
        ("Debuggee.Box`1+Lid::Open", &["Box<T>.Lid.Open("]),
        ("Box.Dispose", &["Box<T>.System.IDisposable.Dispose("]),
        ("Box.op_Addition", &["Box<T>.op_Addition("]),
        ("Names.Count", &["Names.Count(limit = 2"]),
        ("StreamAsync", &["Names.StreamAsync(limit = 2"]),
        (
            "Names.Closures.lambda#1",
            &["Names.Closures.lambda#1(captured = 40, seed = 0, amount = 2)"],
        ),
        (
            "Closures.Local",
            &["Names.Closures.Local(captured = 40, seed = 0, factor = 3)"],
        ),
        ("Extra.Late.Loaded", &["Extra.Late.Loaded(value = 7)"]),
        (
            "System.Uri.EscapeDataString(string)",
            &["System.Uri.EscapeDataString(stringToEscape"],
        ),
    ];
    for (name, expected) in cases {
        client.break_in(name);
        let stops = all_stops(&mut client);
        let agree = |(stop, start): (&String, &&str)| {
            stop.starts_with(&start.replace("Debuggee.", "")) || stop.starts_with(start)
        };
        assert!(
            stops.len() == expected.len() && stops.iter().zip(*expected).all(agree),
            "{name}: {stops:#?}"
        );
        client.ask("clear_all_breakpoints");
        client.ask("restart_debugging");
    }
}

#[test]
fn every_name_that_list_methods_gives_binds_to_one_method() {
    let mut client = Client::launching(&on_ten(), &["names"]);
    let methods = client.call(
        "list_methods",
        json!({"assemblyPath": on_ten().path, "max": 1000}),
    );
    let rest = client.call(
        "list_methods",
        json!({"assemblyPath": on_ten().path, "offset": methods["nextOffset"]}),
    );
    for name in items(&methods, "items")
        .chain(items(&rest, "items"))
        .filter_map(|method| method["breakpoint"].as_str())
    {
        let set = client.break_in(name);
        assert!(
            set["verified"] == true && set["locations"].is_null(),
            "{set}"
        );
        assert_eq!(
            client.call("remove_breakpoint", json!({"bpId": set["id"]})),
            true
        );
    }
}

#[test]
fn no_pdb_is_needed_and_a_wrong_one_is_named() {
    let scratch = Scratch::new();
    scratch.copy(&Build::Debug.folder().join("out"), "app");
    let program = Program {
        path: scratch.path("app/Debuggee.dll"),
        ..on_ten()
    };
    for (is_absent, cause) in [(false, "another build"), (true, "has no PDB")] {
        scratch.copy(
            &Build::Release.folder().join("out/Debuggee.pdb"),
            "app/Debuggee.pdb",
        );
        if is_absent {
            std::fs::remove_file(scratch.path("app/Debuggee.pdb")).unwrap();
        }
        let mut client = Client::launching(&program, &["names"]);
        assert_says(&client.break_in("StreamAsync"), &[cause]);
        assert_says(&client.break_at("Debuggee/Names.cs", "local"), &[cause]);
        client.break_in("Names.Count");
        client.break_in("CallAll");
        assert_eq!(
            all_stops(&mut client)
                .iter()
                .map(|stop| stop.split('(').next().unwrap())
                .collect::<Vec<_>>(),
            ["Names.CallAll", "Names.Count", "Names.StreamAsync"]
        );
    }
}

#[test]
fn one_that_does_not_bind_says_why() {
    let mut client = Client::launching(&on_ten(), &["names"]);
    for (name, phrases) in [
        (
            "Orders.PlaceAsnyc",
            &["Nearest: Debuggee.Orders.PlaceAsync"][..],
        ),
        ("placeasync", &["Nearest: Debuggee.Orders.PlaceAsync"]),
        (
            "Names.Over(long)",
            &[
                "Debuggee.Names.Over(int)",
                "Debuggee.Names.Over(string, out int)",
            ],
        ),
        ("IShape.Area", &["abstract"]),
        ("Late.Loaded", &["pending", "Extra.dll"]),
    ] {
        let set = client.break_in(name);
        assert_eq!(set["verified"], false);
        assert_says(&set, phrases);
    }
    client.assert_refuses(
        "set_function_breakpoint",
        json!({"functionName": "Over(int"}),
        &["not a method's name"],
    );
    client.stop_after("continue");
    let listed = client.ask("list_function_breakpoints");
    assert_eq!(
        (&listed[4]["verified"], &listed[4]["hits"], &listed[5]),
        (&json!(true), &json!(1), &Value::Null)
    );
    assert_eq!(client.call("remove_breakpoint", json!({"bpId": 99})), false);
    assert_eq!(
        client.ask("clear_all_breakpoints"),
        "cleared 5 breakpoint(s)"
    );
}

#[test]
fn one_that_may_be_missed_says_so() {
    let mut client = Client::launching(&debuggee(Build::RuntimeAsync, 11), &["names"]);
    assert_says(&client.break_in("PassOn"), &[".NET 11", "second copy"]);
    assert_says(
        &client.break_in("System.String.Concat(string, string)"),
        &["inlined"],
    );
    assert!(client.break_in("Over")["message"].is_null());
}

#[test]
fn lines_bind_by_number_or_content_wherever_their_code_is() {
    let mut client = Client::launching(&on_ten(), &["names"]);
    let (names, local) = (
        kit::repo("fixtures/Debuggee/Names.cs"),
        line_of("Debuggee/Names.cs", "local"),
    );
    let moved = client.call(
        "set_breakpoint",
        json!({"file": r"C:\elsewhere\debuggee\names.cs", "line": local - 1}),
    );
    assert_eq!(
        (&moved["file"], &moved["line"]),
        (&json!("/_/Debuggee/Names.cs"), &json!(local))
    );
    assert_says(&moved, &[&format!("moved to line {local}")]);
    let lambda = client.call(
        "set_breakpoint",
        json!({"file": names, "content": "captured + amount"}),
    );
    assert_eq!(
        lambda["locations"],
        json!([
            "Debuggee.Names.Closures",
            "Debuggee.Names.Closures.lambda#1"
        ])
    );
    client.call(
        "set_breakpoint",
        json!({"file": "Twice.cs", "line": line_of("Extra/Twice.cs", "twice")}),
    );
    assert_says(
        &client.call(
            "set_breakpoint",
            json!({"file": "Late.cs", "content": "return Twice"}),
        ),
        &["pending"],
    );

    let stops: Vec<_> = (0..6).map(|_| client.stop_after("continue")).collect();
    let functions: Vec<_> = stops
        .iter()
        .map(|stop| {
            stop["function"]
                .as_str()
                .unwrap()
                .rsplit('.')
                .next()
                .unwrap()
        })
        .collect();
    assert_eq!(
        functions,
        [
            "Closures", "lambda#1", "Local", "Loaded", "Compiled", "Compiled"
        ]
    );
    assert_has(
        &stops[2]["source"].to_string(),
        &[&format!("→{local}:             return captured * factor;")],
    );
    assert_has(&stops[3]["source"].to_string(), &["// @late"]);
    assert_eq!(
        client
            .ask("list_breakpoints")
            .as_array()
            .unwrap()
            .iter()
            .filter(|each| each["verified"] == true)
            .count(),
        4
    );
    client.assert_exits_with(0);
}

#[test]
fn a_line_that_is_ambiguous_or_nowhere_lists_the_candidates() {
    let mut client = Client::launching(&on_ten(), &["names"]);
    let names = kit::repo("fixtures/Debuggee/Names.cs");
    for (arguments, phrases) in [
        (
            json!({"file": "Program.cs", "line": 6}),
            &["/_/Debuggee/Program.cs; /_/Extra/Program.cs"][..],
        ),
        (json!({"file": names, "content": "yield return each;"}), &[]),
        (
            json!({"file": names, "content": "Over("}),
            &["several lines", "Over(1);"],
        ),
        (
            json!({"file": names, "content": "int captured = 41;"}),
            &["no line holds", "int captured = 40;"],
        ),
        (
            json!({"file": "Names.cs", "content": "Over(1)"}),
            &["not at hand"],
        ),
        (json!({"file": "Names.cs"}), &["give a line"]),
    ] {
        if phrases.is_empty() {
            assert_eq!(
                client.call("set_breakpoint", arguments)["verified"],
                true,
                "an equal line wins over one that holds it"
            );
        } else {
            client.assert_refuses("set_breakpoint", arguments, phrases);
        }
    }
    assert_says(
        &client.call("set_breakpoint", json!({"file": "Name.cs", "line": 6})),
        &["Nearest: /_/Debuggee/Names.cs"],
    );
    assert_says(
        &client.call("set_breakpoint", json!({"file": names, "line": 999})),
        &["no code at or after line 999"],
    );
}

#[test]
fn a_source_file_that_has_changed_is_flagged() {
    const FILE: &str = "Debuggee/Program.cs";
    let scratch = Scratch::new();
    let text = std::fs::read_to_string(kit::repo("fixtures").join(FILE)).unwrap();
    let line = line_of(FILE, "price");
    let by_line = json!({"file": scratch.path(FILE), "line": line});
    let by_content = json!({"file": scratch.path(FILE), "content": "// @price"});
    let mut client = Client::launching(&on_ten(), &["order"]);

    scratch.write(FILE, text.replace('\n', "\r\n"));
    assert!(client.call("set_breakpoint", by_content.clone())["message"].is_null());
    client.call(
        "set_breakpoint",
        json!({"file": scratch.path(FILE), "content": "// @main"}),
    );
    assert!(client.stop_after("continue")["message"].is_null());
    client.ask("clear_all_breakpoints");
    assert!(client.call("set_breakpoint", by_line.clone())["message"].is_null());

    scratch.write(FILE, format!("\n\n\n{text}"));
    let warning = ["has changed", &format!("line {line} of the build")];
    assert_says(&client.ask("list_breakpoints")[0], &warning);
    let set_again = client.call("set_breakpoint", by_line);
    assert_eq!(set_again["verified"], true);
    assert_says(&set_again, &warning);
    assert_says(
        &client.call("set_breakpoint", by_content),
        &["has changed", &format!("on line {} now", line + 3)],
    );
    assert_says(
        &client.call(
            "set_breakpoint",
            json!({"file": scratch.path(FILE), "line": 999}),
        ),
        &["has changed", "no code at or after"],
    );
    let stop = client.stop_after("continue");
    assert_eq!(stop["line"], line);
    assert_says(&stop, &["has changed"]);
}

#[test]
fn log_points_are_read_apart_from_the_output() {
    let mut client = Client::launching(&on_ten(), &["changes"]);
    let line = line_of("Debuggee/Changes.cs", "sum");
    client.call(
        "set_breakpoint",
        json!({"file": "Changes.cs", "line": line, "logMessage": "second is {second}"}),
    );
    client.call("send_input", json!({"text": ""}));
    client.assert_exits_with(0);
    let mut read = |source: &str| {
        let output = client.call("get_output", json!({"source": source}));
        output["text"].as_str().unwrap().replace("\r\n", "\n")
    };
    assert_eq!(read("logPoints"), "second is 3\n");
    assert_eq!(read("program"), "altered 6\nsum 4\n");
    let all = read("all");
    assert_has(&all, &["altered 6\n", "second is 3\n", "sum 4\n"]);
    assert_eq!(client.output(), all);
}
