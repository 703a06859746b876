//! The profiler behind MCP.

use serde_json::json;

use super::super::client::Client;
use super::super::programs::on_ten;
use super::*;
use crate::run::assert_has;
use crate::with_dotnet::output;

#[test]
fn a_process_is_profiled_and_one_method_is_opened() {
    let started = start("cpu");
    let mut client = Client::new();
    client.assert_refuses("get_profile", json!({}), &["Call profile_process"]);
    let answer = client
        .raw(json!({"name": "profile_process", "arguments": {"pid": started.pid, "seconds": 2}}));
    let text = answer["content"][0]["text"].as_str().unwrap();
    assert_has(
        text.lines().next().unwrap(),
        &["Slow.Dedupe at Troubles.cs:21"],
    );
    assert!(text.len() < 5000, "{text}");

    let id = &answer["structuredContent"]["profileId"];
    let page = client
        .attempt(
            "get_profile",
            json!({"profileId": id, "method": "Slow.Report"}),
        )
        .unwrap();
    assert_eq!(page["detail"]["callees"][0]["name"], "Slow.Dedupe");
    assert_eq!(page["detail"]["lines"][0]["line"], 12);
    let first = client.attempt("get_profile", json!({"max": 1})).unwrap();
    assert_eq!(first["nextOffset"], 1);
    let second = client
        .attempt("get_profile", json!({"max": 1, "offset": 1}))
        .unwrap();
    let names = [first, second].map(|page| page["report"]["totalTime"][0]["name"].to_string());
    assert_has(&names.concat(), &["Slow.Report", "Slow.Dedupe"]);
    client.assert_refuses("get_profile", json!({"profileId": "p9"}), &["p9"]);
}

#[test]
fn a_session_is_profiled_only_while_it_runs_and_the_debuggers_cost_is_stated() {
    let mut client = Client::launching(&program(10), &["alloc"]);
    client.assert_refuses(
        "profile_process",
        json!({}),
        &["is not running", "continue"],
    );
    client.call("continue", json!({"timeoutMs": 500}));
    let page = client
        .attempt("profile_process", json!({"seconds": 2}))
        .unwrap();
    row(&page["report"], "allocationsByLine", "Scenes.Storm.Concat");
    assert_has(
        &page["report"]["notes"].to_string(),
        &["A debugger is attached"],
    );
}

#[test]
fn a_servers_tool_is_profiled_as_it_is_called() {
    let server = Program {
        path: output("Bookshelf").join("Bookshelf.dll"),
        ..on_ten()
    };
    let mut client = Client::launching(&server, &[]);
    let call = json!({"name": "search_books", "arguments": {"query": "moon"}, "profile": true});
    let called = client.call("call_tool", call.clone());
    assert!(called["toolResult"]["content"].is_array(), "{called:#}");
    assert_has(
        &called["profile"].to_string(),
        &["Own CPU time", "A debugger is attached", "profileId p1"],
    );

    client.break_in("search_books");
    let stopped = client.call("call_tool", call);
    assert_eq!(stopped["state"], "Stopped");
    assert_has(
        &stopped["profile"].to_string(),
        &["The debugger has stopped the program"],
    );
    assert!(client.ask("continue")["toolResult"].is_object());
}
