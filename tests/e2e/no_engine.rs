//! The debug server on a platform that has no engine.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::json;

use crate::run::{Scratch, assert_has, sample_dll};

#[test]
fn debug_tools_say_so_and_the_others_work() {
    let scratch = Scratch::new();
    let mut server = scratch.command().arg("debug").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut answers) =
        (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()).lines());
    let mut ask = |method: &str, params| {
        writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})).unwrap();
        answers.next().unwrap().unwrap()
    };
    ask(
        "initialize",
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "tests", "version": "1"}}),
    );
    assert_has(
        &ask("tools/call", json!({"name": "debug_launch", "arguments": {"program": "App.dll"}})),
        &["no engine"],
    );
    assert_has(
        &ask("tools/call", json!({"name": "list_methods", "arguments": {"assemblyPath": sample_dll()}})),
        &["LendBook"],
    );
    drop(input);
    assert!(server.wait().unwrap().success());
}
