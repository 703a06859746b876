//! Requests that are wrong, too large or too many.

use serde_json::{Value, json};

use super::client::Client;
use super::programs::on_ten;
use super::wire::Wire;
use crate::run::{assert_has, items};

#[test]
fn an_unknown_argument_is_named_with_the_nearest() {
    let mut client = Client::launching(&on_ten(), &["idle"]);
    let arguments = json!({"functionName": "Tick", "conditon": "round > 3"});
    let answer = client.raw(json!({"name": "set_function_breakpoint", "arguments": arguments}));
    let phrases = ["`conditon` was ignored", "The nearest is `condition`"];
    assert_has(
        answer["structuredContent"]["warning"].as_str().unwrap(),
        &phrases,
    );
    assert_has(answer["content"][1]["text"].as_str().unwrap(), &phrases);
    client.assert_refuses(
        "evaluate",
        json!({"expresion": "1"}),
        &["`expresion`", "`expression`"],
    );
}

#[test]
fn every_parameter_of_every_tool_is_named_when_its_type_is_wrong() {
    let mut client = Client::new();
    let example = |schema: &Value| match schema["type"]
        .as_str()
        .or_else(|| schema["type"][0].as_str())
    {
        Some("array") => json!([]),
        Some("integer") => json!(1),
        _ => json!("1"),
    };
    for tool in items(&client.hello.clone(), "tools") {
        let schema = &tool["inputSchema"];
        let required = schema["required"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|name| name.as_str().unwrap());
        let valid: Value = required
            .map(|name| (name, example(&schema["properties"][name])))
            .collect();
        for name in schema["properties"]
            .as_object()
            .into_iter()
            .flat_map(|parameters| parameters.keys())
        {
            let mut arguments = valid.clone();
            arguments[name] = json!([[1.5]]);
            client.assert_refuses(
                tool["name"].as_str().unwrap(),
                arguments,
                &[&format!("wrong arguments: `{name}`")],
            );
        }
    }
}

#[test]
fn a_request_that_cannot_be_read_is_answered_under_its_id() {
    let call = |params: &[u8]| {
        [
            br#"{"jsonrpc":"2.0","id":7,"method":"tools/call","params":"#,
            params,
            b"}",
        ]
        .concat()
    };
    let evaluate = |text: &[u8]| {
        call(
            &[
                br#"{"name":"evaluate","arguments":{"expression":"#,
                text,
                b"}}",
            ]
            .concat(),
        )
    };
    let mut wire = Wire::new();
    for line in [
        call(br#"{"name":5}"#),
        call(br#"{"name":"evaluate","arguments":[]}"#),
        call(b"null"),
        evaluate(br#""\ud800""#),
        evaluate(b"\"\xFF\""),
        evaluate(b"1e999"),
        evaluate(format!("{}{}", "[".repeat(500), "]".repeat(500)).as_bytes()),
        evaluate(format!("\"{}\"", "x".repeat(17 << 20)).as_bytes()),
        br#"{"jsonrpc":"2.0","id":7,"method":"no/such"}"#.to_vec(),
        br#"{"jsonrpc":"2.0","id":7,"method":"ping""#.to_vec(),
        br#"{"id":7,"method":"ping"}"#.to_vec(),
        br#"[{"jsonrpc":"2.0","id":7,"method":"ping"}]"#.to_vec(),
    ] {
        wire.send(&line);
        let answer = wire.answer();
        let sent = String::from_utf8_lossy(&line[..line.len().min(120)]);
        assert!(
            answer["id"] == 7 && answer["error"]["message"].is_string(),
            "{sent}: {answer}"
        );
    }
    assert_eq!(
        wire.call("list_sessions", &json!({}))["structuredContent"]["result"],
        json!([])
    );
}

#[test]
fn a_long_argument_does_not_make_a_long_result() {
    let mut client = Client::launching(&on_ten(), &["idle"]);
    client.break_in("Tick");
    client.stop_after("continue");
    let long = "é".repeat(60_000);
    for (tool, arguments) in [
        ("set_function_breakpoint", json!({"functionName": long})),
        (
            "set_function_breakpoint",
            json!({"functionName": "Idle", "logMessage": long}),
        ),
        ("set_breakpoint", json!({"file": long, "line": 1})),
        ("list_breakpoints", json!({})),
        ("evaluate", json!({"expression": long})),
        ("debug_status", json!({"sessionId": long})),
        ("debug_status", json!({&long: 1})),
        ("debug_launch", json!({"program": long})),
    ] {
        let answer = client.raw(json!({"name": tool, "arguments": arguments}));
        let texts = items(&answer, "content").map(|block| block["text"].as_str().unwrap().len());
        let longest = texts
            .chain([answer["structuredContent"].to_string().len()])
            .max()
            .unwrap();
        assert!(
            answer["failure"].is_null() && longest <= 20_000,
            "{tool} gave {longest} bytes"
        );
    }
}

#[test]
fn the_limit_on_sessions_holds_for_launches_that_overlap() {
    let mut wire = Wire::new();
    let results = wire.call_at_once(40, "debug_launch", &on_ten().launch_arguments(&["idle"]));
    let refusals: Vec<_> = results
        .iter()
        .filter(|result| result["isError"] == true)
        .collect();
    assert_eq!(refusals.len(), 8, "{refusals:?}");
    for refusal in refusals {
        assert_has(&refusal.to_string(), &["32 sessions already"]);
    }
}
