//! Attaching to code that the compiler has optimized.

use serde_json::json;

use super::client::*;
use super::programs::{Build, Started, debuggee};
use super::system::is_wine;
use crate::run::assert_has;

#[test]
fn optimized_code_says_what_it_has_lost() {
    let mut command = debuggee(Build::Release, 10).command(&["idle"]);
    let program = Started::new(command.env("DOTNET_TieredCompilation", "0"));
    let mut client = Client::new();
    client.call("debug_attach", program.attach_arguments());
    assert_says(&client.break_in("Tick"), &["inlined"]);
    assert_says(
        &client.break_at("Debuggee/Chores.cs", "rounds"),
        &["optimized", "may be missed"],
    );
    // Whether this line has a place of its own is the compiler's choice.
    assert_says(&client.break_at("Debuggee/Chores.cs", "idle"), &["compile"]);
    client.ask("clear_all_breakpoints");
    client.ask("pause");
    let threads = client.ask("get_threads");
    let idler = threads
        .as_array()
        .unwrap()
        .iter()
        .find(|thread| thread["name"] == "idler")
        .unwrap();
    let stack = client.call("get_callstack", json!({"threadId": idler["id"]}));
    let frame = stack
        .as_array()
        .unwrap()
        .iter()
        .find(|frame| frame["function"] == "Debuggee.Chores.Idle")
        .unwrap();
    // Where the calling convention saves more registers, the variable may live on in one.
    let is_lost = cfg!(all(unix, target_arch = "x86_64")) && !is_wine();
    let round = if is_lost {
        "round = <optimized away; a Debug build keeps it>"
    } else {
        "round = "
    };
    assert_has(&spelled(&client.locals(&frame["id"])), &[round]);
}

#[test]
fn user_unhandled_stops_in_an_attached_release_build() {
    let program = debuggee(Build::Release, 10).start(&["escape"]);
    let mut client = Client::new();
    client.call("debug_attach", program.attach_arguments());
    assert_eq!(
        client.call(
            "set_exception_breakpoints",
            json!({"filters": ["user-unhandled"]})
        ),
        "ok"
    );
    for _ in 0..3 {
        let stop = client.stop_after("continue");
        assert_eq!(stop["exception"]["description"], "caught by the framework");
        assert_eq!(
            stop["line"],
            line_of("Debuggee/Failures.cs", "escapes-often")
        );
    }
}

#[test]
fn a_launched_release_build_warns_of_a_line_that_has_no_place() {
    let mut client = Client::launching(&debuggee(Build::Release, 10), &["folded"]);
    assert_says(
        &client.break_at("Debuggee/Folded.cs", "folded"),
        &["Release", "may have no place"],
    );
    assert!(client.break_at("Debuggee/Folded.cs", "unfolded")["message"].is_null());
    let stop = client.stop_after("continue");
    assert_eq!(stop["line"], line_of("Debuggee/Folded.cs", "unfolded"));
}
