//! Debugging an MCP server through its own tools.

use serde_json::json;

use super::client::*;
use super::programs::{Program, on_ten};
use crate::run::{assert_has, items};
use crate::with_dotnet::{case, output};

#[test]
fn a_call_lands_inside_the_tool_and_its_result_comes_with_the_continue() {
    let server = Program {
        path: output("Bookshelf").join("Bookshelf.dll"),
        ..on_ten()
    };
    let mut client = Client::new();
    let found = client.call(
        "discover_mcp_metadata",
        json!({"path": output("Bookshelf"), "max": 2}),
    );
    assert_eq!(
        items(&found, "items")
            .map(|each| &each["WireName"])
            .collect::<Vec<_>>(),
        ["search_books", "get_book"]
    );
    assert_eq!(
        (&found["total"], &found["nextOffset"]),
        (&json!(7), &json!(2))
    );

    client.launch(&server, &[]);
    let set = client.break_in("search_books");
    assert_eq!(
        (&set["verified"], &set["functionName"]),
        (&json!(true), &json!("search_books"))
    );
    let stopped = client.call(
        "call_tool",
        json!({"name": "search_books", "arguments": {"query": "moon", "genre": "Fiction"}}),
    );
    assert_has(
        &locals_at(&stopped["stop"]),
        &[r#"query = "moon""#, "genre = Fiction", "limit = 10"],
    );
    client.assert_refuses("call_tool", json!({"name": "get_book"}), &["continue"]);
    assert_has(
        &client.ask("continue")["toolResult"].to_string(),
        &["Nine Small Moons"],
    );

    let direct = client.call(
        "call_tool",
        json!({"name": "return_book", "arguments": {"isbn": "1"}}),
    );
    assert_eq!(
        (
            &direct["state"],
            &direct["toolResult"]["content"][0]["text"]
        ),
        (&json!("Running"), &json!("false"))
    );
    assert_eq!(
        client.call("call_tool", json!({"name": "no_such_tool"}))["toolResult"]["isError"],
        true
    );

    client.ask("restart_debugging");
    assert_eq!(
        client.call(
            "call_tool",
            json!({"name": "search_books", "arguments": {"query": "x"}})
        )["state"],
        "Stopped"
    );
}

#[test]
fn a_server_that_refuses_initialize_is_called_without_it() {
    let mut client = Client::new();
    client.launch(
        &Program {
            path: kit::written_startup("2.4.0", "OnlyStateless"),
            ..on_ten()
        },
        &[],
    );
    let called = client.call(
        "call_tool",
        json!({"name": "read_note", "arguments": {"id": "first"}}),
    );
    assert_eq!(called["toolResult"]["content"][0]["text"], "first");
}

#[test]
fn a_server_that_never_answers_times_out() {
    let mut client = Client::launching(&on_ten(), &["idle"]);
    assert_says(
        &client.call("call_tool", json!({"name": "any", "timeoutMs": 300})),
        &["not answered `initialize`"],
    );
    client.break_in("Tick");
    client.stop_after("continue");
}

#[test]
fn a_single_file_server_is_debugged_like_any_other() {
    let server = Program {
        path: crate::with_dotnet::packaged::published().join("plain/Bookshelf"),
        ..on_ten()
    };
    let mut client = Client::launching(&server, &[]);
    assert_eq!(client.break_in("lend_book")["verified"], true);
    let stop = &client.call(
        "call_tool",
        json!({"name": "lend_book", "arguments": {"isbn": "42"}}),
    )["stop"];
    assert_eq!(stop["file"], "/_/Bookshelf/LoanTools.cs");
    assert_has(&locals_at(stop), &[r#"isbn = "42", days = 14"#]);
}

#[test]
fn a_call_lands_in_the_body_of_an_async_partial_tool() {
    let server = Program {
        path: case("2.4.0", "async-partial").join("Case.dll"),
        ..on_ten()
    };
    let mut client = Client::launching(&server, &[]);
    assert_eq!(client.break_in("read")["verified"], true);
    let stop = &client.call(
        "call_tool",
        json!({"name": "read", "arguments": {"id": "42"}}),
    )["stop"];
    assert_eq!(stop["line"], 18);
    assert_has(&locals_at(stop), &[r#"id = "42""#]);
}
