//! Child processes.

use serde_json::json;

use super::client::{Client, assert_says, eventually, line_of};
use super::programs::{Build, debuggee, is_tested, on_ten};
use super::system::{is_running, kill, kill_own};
use crate::run::assert_has;

fn in_temp(client: &Client, arguments: &[&str], runtime: u32) -> serde_json::Value {
    let mut launch = debuggee(Build::Debug, runtime).launch_arguments(arguments);
    launch["cwd"] = json!(client.temp.path());
    launch
}

#[test]
fn a_child_and_a_grandchild_stop_on_their_first_line() {
    for runtime in [8, 10, 11].into_iter().filter(is_tested) {
        let mut client = Client::new();
        client.call("debug_launch", in_temp(&client, &["family", "2"], runtime));
        client.break_at("Debuggee/Program.cs", "main");
        assert_eq!(client.ask("continue")["sessionId"], "s1");
        assert_eq!(
            client.call("set_auto_attach", json!({"enabled": true})),
            "auto-attach enabled"
        );
        for session in ["s2", "s3"] {
            let stopped = client.ask("continue");
            assert_eq!(
                (&stopped["sessionId"], &stopped["stop"]["line"]),
                (
                    &json!(session),
                    &json!(line_of("Debuggee/Program.cs", "main"))
                ),
                "{stopped}"
            );
            let generations = client.call("evaluate", json!({"expression": "args[1]"}));
            assert_eq!(
                generations["result"],
                if session == "s2" { "\"1\"" } else { "\"0\"" }
            );
        }
        assert_eq!(client.ask("list_sessions")[2]["parentSessionId"], "s2");
        assert_eq!(client.ask("continue")["state"], "Exited");
        assert_eq!(
            client.call("continue", json!({"sessionId": "s1"}))["exitCode"],
            9
        );
    }
}

#[test]
fn a_child_that_is_not_dotnet_is_named_and_runs() {
    let mut client = Client::new();
    client.call("set_auto_attach", json!({"enabled": true}));
    client.call(
        "debug_launch",
        in_temp(&client, &["family", "1", "waits"], 10),
    );
    std::fs::write(client.temp.path().join("go"), "").unwrap();
    client.assert_exits_with(8);
    let output = client.call("get_output", json!({"sessionId": "s1"}));
    assert_has(
        output["text"].as_str().unwrap(),
        &[
            ") runs without the debugger: it is not .NET",
            "is session s2",
        ],
    );
}

#[test]
fn children_start_when_auto_attach_is_off_and_when_the_server_is_gone() {
    let mut client = Client::new();
    client.call("debug_launch", in_temp(&client, &["family", "2"], 10));
    client.assert_exits_with(9);
    assert_eq!(client.ask("list_sessions").as_array().unwrap().len(), 1);

    let folder = client.temp.path().to_owned();
    std::fs::remove_file(folder.join("done-2")).unwrap();
    client.call("set_auto_attach", json!({"enabled": true}));
    client.call(
        "debug_launch",
        in_temp(&client, &["family", "2", "waits"], 10),
    );
    client.call("debug_stop", json!({"sessionId": "s2", "terminate": false}));
    kill_own(client.server_pid());
    std::fs::write(folder.join("go"), "").unwrap();
    eventually("its descendants have run", || {
        folder.join("done-2").exists()
    });
    let has_port = || {
        folder.read_dir().unwrap().any(|entry| {
            entry
                .unwrap()
                .file_name()
                .to_string_lossy()
                .contains("port")
        })
    };
    eventually("the port is gone", || !has_port());
}

#[test]
fn the_child_of_an_attached_program_is_attached_to_as_it_appears() {
    let (mut client, parent) = (Client::new(), on_ten().start(&["start-server"]));
    client.call("debug_attach", parent.attach_arguments());
    client.break_in("Stuck.Beat");
    let answer = client.raw(json!({"name": "set_auto_attach", "arguments": {"enabled": true}}));
    assert_eq!(answer["content"][0]["text"], "auto-attach enabled");
    assert_says(&answer["structuredContent"], &["(s1) cannot be held"]);
    std::fs::write(parent.temp.path().join("go"), "").unwrap();
    let stopped = client.ask("wait_for_any_stop");
    assert_eq!(
        (&stopped["sessionId"], &stopped["stop"]["function"]),
        (&json!("s2"), &json!("Debuggee.Stuck.Beat"))
    );
    assert_says(&stopped, &["attached after it had started"]);
    let child = stopped["pid"].as_u64().unwrap();
    client.call("debug_stop", json!({"sessionId": "s2"}));
    std::thread::sleep(std::time::Duration::from_millis(600));
    assert!(is_running(child) && client.ask("list_sessions").as_array().unwrap().len() == 1);
    kill(child);
}
