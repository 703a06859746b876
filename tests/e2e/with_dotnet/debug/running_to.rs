//! Running a program to a line.

use serde_json::{Value, json};

use super::client::*;
use super::programs::on_ten;

const FILE: &str = "Debuggee/Changes.cs";

fn to(marker: &str) -> Value {
    json!({"toFile": "Changes.cs", "toLine": line_of(FILE, marker)})
}

#[test]
fn a_run_to_a_line_ends_at_the_next_stop() {
    let mut client = Client::launching(&on_ten(), &["changes"]);
    for (arguments, phrase) in [
        (json!({"toLine": 3}), "give toFile"),
        (json!({"toFile": "Changes.cs"}), "give toLine"),
        (json!({"toFile": "Chnges.cs", "toLine": 3}), "Nearest"),
        (json!({"toFile": "Changes.cs", "toLine": 999}), "no code"),
    ] {
        client.assert_refuses("continue", arguments, &[phrase]);
    }
    let stop = client.call("continue", to("alter"))["stop"].clone();
    assert_eq!(stop["line"], line_of(FILE, "alter"));
    assert!(stop["breakpointId"].is_null());
    assert_says(&stop, &["the line to run to"]);

    // A breakpoint on the same line is hit once, and stays.
    let breakpoint = client.break_at(FILE, "countdown");
    let in_same_file = json!({"toLine": line_of(FILE, "countdown")});
    assert_eq!(
        client.call("continue", in_same_file)["stop"]["breakpointId"],
        breakpoint["id"]
    );
    assert_eq!(client.ask("list_breakpoints").as_array().unwrap().len(), 1);

    client.break_at(FILE, "altered");
    let stop = client.call("continue", to("sum"))["stop"].clone();
    assert_eq!(stop["line"], line_of(FILE, "altered"));
    assert_says(&stop, &["came before the line"]);
    client.call("send_input", json!({"text": ""}));
    client.assert_exits_with(0);
}

#[test]
fn a_run_to_a_line_outlasts_a_time_out_but_no_pause_or_restart() {
    let mut client = Client::launching(&on_ten(), &["changes"]);
    let time_out = |client: &mut Client| {
        let mut arguments = to("after-input");
        arguments["timeoutMs"] = json!(50);
        let outcome = client.call("continue", arguments);
        assert_eq!(outcome["state"], "Running");
        assert_says(&outcome, &["has not been reached yet", "will stop there"]);
        assert_eq!(client.ask("list_breakpoints"), json!([]));
    };
    time_out(&mut client);
    client.call("send_input", json!({"text": ""}));
    assert_eq!(
        client.stop_after("continue")["line"],
        line_of(FILE, "after-input")
    );
    let end = client.call("continue", to("alter"));
    assert_eq!(end["exitCode"], 0);
    assert_says(&end, &["ended without reaching line"]);

    for interruption in ["pause", "restart_debugging"] {
        client.ask("restart_debugging");
        time_out(&mut client);
        client.ask(interruption);
        client.call("send_input", json!({"text": ""}));
        client.assert_exits_with(0);
    }
}
