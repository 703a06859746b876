//! The parameter `include`, which runs the program's code to show more of an object.

use kit::{Fixture, Sdk};
use serde_json::{Value, json};

use super::client::*;
use super::programs::Program;
use super::system::{self, runtime_root};
use crate::run::{assert_has, items};

const RUNTIMES: [u32; 2] = [8, 10];

fn stopped(runtime: u32) -> (Client, Value) {
    let built = Fixture::new("extras", &["Extras"])
        .dotnet(Sdk::Ten, "build Extras -o out")
        .build();
    let program = Program {
        path: built.join("out/Extras.dll"),
        root: Some(runtime_root(runtime)),
    };
    let mut client = Client::launching(&program, &[]);
    client.break_at("Extras/Program.cs", "extras");
    let stop = client.stop_after("continue");
    (client, stop)
}

#[track_caller]
fn evaluate(client: &mut Client, expression: &str, include: &[&str]) -> Value {
    let arguments = json!({"expression": expression, "include": include, "timeoutMs": 30_000});
    client.call("evaluate", arguments)
}

/// What an expression's result has inside.
#[track_caller]
fn inside(client: &mut Client, expression: &str, include: &[&str]) -> Vec<Value> {
    let result = evaluate(client, expression, include);
    items(&result["children"], "items").cloned().collect()
}

#[track_caller]
fn page(client: &mut Client, of: &Value, include: &[&str], offset: u64, max: u64) -> Value {
    let arguments = json!({
        "variablesReference": of["variablesReference"],
        "include": include,
        "offset": offset,
        "max": max,
        "timeoutMs": 30_000,
    });
    client.call("get_variables", arguments)
}

#[test]
fn properties_are_run_and_one_that_throws_spoils_only_its_line() {
    for runtime in RUNTIMES {
        let (mut client, _) = stopped(runtime);
        let members = inside(&mut client, "account", &["properties"]);
        assert_eq!(
            spelled(&members),
            "Rate = 0.03, Kind = \"savings\", \
             Broken = <the getter threw System.NotSupportedException: not today>, Warmth = {Temp}, Euros = 2, \
             IAudited.Auditor = \"Bob\", Kind (Account) = \"account\", cents = 250, Owner = \"Ann\""
        );
        let warmth = client.children(named(&members, "Warmth"));
        assert_eq!(spelled(&warmth), "degrees = 21");

        for (expression, name, value) in [
            ("size", "Area", "12"),
            ("maybe", "Area", "12"),
            ("when", "DayOfWeek", "Thursday"),
            ("temps", "Count", "2"),
            // Its `Result` would wait for ever, and is marked as not to be shown.
            ("task", "IsCompleted", "false"),
        ] {
            let members = inside(&mut client, expression, &["properties"]);
            assert_eq!(named(&members, name)["value"], value, "{expression}");
        }
        let anonymous = inside(&mut client, "anonymous", &["properties"]);
        assert_eq!(spelled(&anonymous), "Id = 1");
        assert!(evaluate(&mut client, "1 + 1", &["properties"])["children"].is_null());
        client.assert_exits_with(0);
    }
}

#[test]
fn only_the_getters_of_the_page_run() {
    let (mut client, stop) = stopped(10);
    let scopes = client.call("get_scopes", json!({"frameId": stop["frameId"]}));
    let plain = client.children(&scopes[0]);
    assert_eq!(named(&plain, "computed")["variablesReference"], 0);

    let locals = page(&mut client, &scopes[0], &["properties"], 0, 100);
    let locals: Vec<_> = items(&locals, "items").cloned().collect();
    assert_eq!(spelled(&locals), spelled(&plain));
    let second = page(
        &mut client,
        named(&locals, "computed"),
        &["properties"],
        1,
        1,
    );
    assert_eq!(spelled(items(&second, "items")), "Second = 1");
    assert_eq!(second["total"], 3);
    assert_eq!(second["nextOffset"], 2);
    assert_eq!(evaluate(&mut client, "Calls", &[])["result"], "1");
}

#[test]
fn lines_come_from_to_string_and_debugger_display() {
    for runtime in RUNTIMES {
        let (mut client, stop) = stopped(runtime);
        let scopes = client.call("get_scopes", json!({"frameId": stop["frameId"]}));
        let include = ["toString", "debuggerDisplay"];
        let locals = page(&mut client, &scopes[0], &include, 0, 100);
        let locals: Vec<_> = items(&locals, "items").cloned().collect();
        for (name, value) in [
            ("temp", "21 C"),
            ("size", r"3 by\n4"),
            ("maybe", r"3 by\n4"),
            ("mute", "<ToString threw System.FormatException: no words>"),
            ("card", r#"ace of "CLUBS""#),
            (
                "torn",
                "<DebuggerDisplay threw System.InvalidOperationException: torn>",
            ),
            ("account", "{Savings}"),
        ] {
            assert_eq!(named(&locals, name)["value"], value);
        }
        let temps = page(&mut client, named(&locals, "temps"), &include, 0, 100);
        assert_eq!(spelled(items(&temps, "items")), "[0] = 21 C, [1] = 21 C");

        let card = evaluate(&mut client, "card", &["toString"]);
        assert_eq!(card["result"], "a card");
        assert!(card["ranCode"] == true && card["children"].is_null());
        assert_eq!(evaluate(&mut client, "temp", &[])["result"], "{Temp}");
    }
}

#[test]
fn a_type_proxy_stands_in_for_its_object() {
    for runtime in RUNTIMES {
        let (mut client, _) = stopped(runtime);
        let ring = inside(&mut client, "ring", &["typeProxy"]);
        assert_eq!(
            spelled(&ring),
            "Capacity = 3, [0] = 1, [1] = 2, [2] = 3, Raw View = "
        );
        let raw = client.children(named(&ring, "Raw View"));
        assert_eq!(named(&raw, "head")["value"], "1");

        for (expression, members) in [
            ("pool", r#"Next = "spare", Raw View = "#),
            ("temps", "[0] = {Temp}, [1] = {Temp}, Raw View = "),
            ("temp", "degrees = 21"),
            (
                "cracked",
                "Proxy = <DebuggerTypeProxy threw System.ArgumentException: no view>, Raw View = ",
            ),
        ] {
            let listed = inside(&mut client, expression, &["typeProxy"]);
            assert_eq!(spelled(&listed), members);
        }
    }
}

#[test]
fn any_enumerable_gives_its_items() {
    for runtime in RUNTIMES {
        let (mut client, _) = stopped(runtime);
        for (expression, members) in [
            ("query", "Raw View = , [0] = 2, [1] = 3"),
            ("evens", "Raw View = , [0] = 2, [1] = 4"),
            ("pair", "Raw View = , [0] = 'a', [1] = 'b'"),
            ("temps", "[0] = 21 C, [1] = 21 C"),
            (
                "old",
                r#"Raw View = , [0] = 1, [1] = "two", [2] = null, [3] = 21 C"#,
            ),
            (
                "failing",
                "Raw View = , [0] = \"first\", \
                 [1] = <the enumerator threw System.IO.IOException: the disk is gone>",
            ),
        ] {
            let listed = inside(&mut client, expression, &["items", "toString"]);
            assert_eq!(spelled(&listed), members);
        }
        assert_eq!(
            evaluate(&mut client, "query", &["items"])["children"]["total"],
            3
        );
    }
}

#[test]
fn an_endless_enumerable_is_cut_and_its_enumerators_are_disposed_of() {
    let (mut client, _) = stopped(10);
    let endless = evaluate(&mut client, "endless", &["items"]);
    assert_eq!(endless["children"]["nextOffset"], 100);
    assert!(endless["children"]["total"].is_null());

    let next = page(&mut client, &endless, &["items"], 100, 2);
    assert_eq!(spelled(items(&next, "items")), "[99] = 99, [100] = 100");
    let last = page(&mut client, &endless, &["items"], 1000, 100);
    assert_eq!(spelled(items(&last, "items")), "[999] = 999");
    assert!(last["truncated"] == true && last["nextOffset"].is_null());
    assert_says(&last, &["only the first 1000"]);

    client.assert_exits_with(0);
    assert_eq!(client.output(), "0 open\n");
}

#[test]
fn long_items_are_paged_within_the_size_of_a_result() {
    let (mut client, _) = stopped(10);
    let wordy = evaluate(&mut client, "wordy", &["items"]);
    let mut listed: Vec<_> = items(&wordy["children"], "items").cloned().collect();
    let mut next = wordy["children"]["nextOffset"].as_u64();
    while let Some(offset) = next {
        let more = page(&mut client, &wordy, &["items"], offset, 1000);
        listed.extend(items(&more, "items").cloned());
        next = more["nextOffset"].as_u64();
    }
    assert_eq!(listed.len(), 301);
    for (number, item) in listed[1..].iter().enumerate() {
        assert_eq!(item["value"], format!("\"{}{number}\"", "x".repeat(150)));
    }
}

#[test]
fn a_getter_that_does_not_return_is_aborted_and_the_rest_can_be_had() {
    for runtime in RUNTIMES {
        let (mut client, _) = stopped(runtime);
        let arguments = json!({"expression": "slow", "include": ["properties"], "timeoutMs": 2000});
        let first = client.call("evaluate", arguments);
        let children = &first["children"];
        assert_has(
            &spelled(items(children, "items")),
            &["Before = 1, Never = <the getter: the evaluation timed out"],
        );
        assert_says(children, &["stale"]);
        assert_eq!(children["nextOffset"], 2);

        let slow = evaluate(&mut client, "slow", &[]);
        let rest = page(&mut client, &slow, &["properties"], 2, 100);
        assert_eq!(named_value(&rest, "After"), "3");
        client.assert_exits_with(0);
    }
}

fn named_value(page: &Value, name: &str) -> Value {
    named(page["items"].as_array().unwrap(), name)["value"].clone()
}

#[test]
fn it_is_refused_where_no_code_may_run() {
    let mut client = Client::of(system::binary().args(["debug", "--read-only"]));
    let arguments = json!({"variablesReference": 1, "include": ["properties"]});
    client.assert_refuses("get_variables", arguments, &["include", "--read-only"]);

    let mut client = Client::new();
    let arguments = json!({"expression": "a", "context": "hover", "include": ["toString"]});
    client.assert_refuses("evaluate", arguments, &["include", "hover"]);
    let arguments = json!({"expression": "a", "include": ["fields"]});
    client.assert_refuses("evaluate", arguments, &["`include`", "`properties`"]);
}
