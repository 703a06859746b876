//! What the workers write to the server's log.

use serde_json::json;

use super::client::{Client, spelled};
use super::programs::on_ten;
use super::system;
use crate::run::{Scratch, assert_has};

#[test]
fn a_trace_has_the_callbacks_and_no_value_from_the_program() {
    const SECRET: &str = "a-private-word";
    let scratch = Scratch::new();
    let log = system::spelling(&scratch.path("log"));
    let mut client =
        Client::of(system::binary().args(["debug", "--log-level", "trace", "--log-file", &log]));
    client.launch(&on_ten(), &["echo", SECRET]);
    client.call(
        "set_function_breakpoint",
        json!({"functionName": "Main", "logMessage": "{args[1]}"}),
    );
    client.break_in("Chores.Run");
    let stop = client.stop_after("continue");
    assert_has(&spelled(&client.children(&stop["locals"][0])), &[SECRET]);
    client.call("set_exception_breakpoints", json!({"filters": ["all"]}));
    assert_has(
        &client
            .call("evaluate", json!({"expression": "int.Parse(args[1])"}))
            .to_string(),
        &[SECRET],
    );
    client.assert_exits_with(0);
    assert_has(&client.output(), &[SECRET]);
    drop(client);

    let log = std::fs::read_to_string(scratch.path("log")).unwrap();
    assert_has(
        &log,
        &[
            "TRACE worker ",
            "Breakpoint",
            "loaded Debuggee.dll",
            "0x8013",
        ],
    );
    assert!(!log.contains(SECRET), "{log}");
}
