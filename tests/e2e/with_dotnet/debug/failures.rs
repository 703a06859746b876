//! What cannot be debugged, and what dies on the way.

use std::process::Command;

use serde_json::json;

use super::client::*;
use super::programs::{Build, Program, Started, debuggee, on_ten, self_contained_single_file};
use crate::run::{BINARY, Scratch};

#[test]
fn an_attach_that_cannot_work_says_why() {
    let mut client = Client::new();
    client.assert_refuses("continue", json!({}), &["no debug session"]);
    client.assert_refuses("debug_attach", json!({"pid": 4_000_000}), &["no such process"]);
    client.assert_refuses("debug_attach", json!({"pid": client.server_pid()}), &["not a .NET process"]);
    let deaf = Started::new(on_ten().command(&["idle"]).env("DOTNET_EnableDiagnostics", "0"));
    client.assert_refuses("debug_attach", deaf.attach_arguments(), &["DOTNET_EnableDiagnostics=0"]);

    let program = on_ten().start(&["idle"]);
    client.call("debug_attach", program.attach_arguments());
    client.assert_refuses("debug_attach", program.attach_arguments(), &["in session s1"]);
    Client::new().assert_refuses("debug_attach", program.attach_arguments(), &["another debugger"]);
    client.ask("debug_stop");
    kit::run(Command::new("sh").args(["-c", "rm clr-debug-pipe-*"]).current_dir(&program.temp));
    client.assert_refuses("debug_attach", program.attach_arguments(), &["no debugger pipe"]);
}

#[test]
fn a_launch_that_cannot_work_says_why() {
    let scratch = Scratch::new();
    scratch.write("Aot", b"\x7FELF\0DotNetRuntimeDebugHeader\0");
    scratch.write("New/New.csproj", "<Project />");
    let mut client = Client::new();
    for (path, phrases) in [
        (scratch.path("Missing.dll"), &["Missing.dll", "No such file"][..]),
        (scratch.path("Aot"), &["Native AOT", "dotnet build"]),
        (scratch.path("New"), &["not been built"]),
        ("/bin/sh".into(), &["not a .NET program"]),
        (Build::Debug.folder().join("out/Extra.dll"), &["library"]),
    ] {
        client.assert_refuses("debug_launch", Program { path, ..on_ten() }.launch_arguments(&[]), phrases);
    }
    let too_old = debuggee(Build::Release, 8).launch_arguments(&[]);
    client.assert_refuses("debug_launch", too_old, &["ended before its first line", "You must install or update .NET"]);
    client.assert_refuses("debug_launch", json!({"program": 5}), &["wrong arguments"]);
    eventually("nothing is left", || children_of(client.server_pid()).is_empty());
}

#[test]
fn an_id_from_an_earlier_stop_is_refused() {
    let mut client = Client::launching(&on_ten(), &["idle"]);
    client.break_in("Tick");
    let frame = client.stop_after("continue")["frameId"].clone();
    let scope = client.call("get_scopes", json!({"frameId": frame}))[0].clone();
    client.stop_after("continue");
    client.assert_refuses("get_scopes", json!({"frameId": frame}), &["earlier stop", "get_callstack"]);
    client.assert_refuses(
        "get_variables",
        json!({"variablesReference": scope["variablesReference"]}),
        &["earlier stop", "get_scopes"],
    );
    client.assert_refuses("get_callstack", json!({"threadId": 1}), &["no thread 1", "get_threads"]);
    client.assert_refuses("debug_status", json!({"sessionId": "s9"}), &["no session `s9`", "s1"]);
    client.launch(&on_ten(), &["idle"]);
    client.ask("debug_stop");
    client.launch(&on_ten(), &["idle"]);
    client.assert_refuses("debug_status", json!({}), &["several sessions", "s2, s3"]);
}

#[test]
fn a_program_that_is_killed_at_a_stop_has_exited() {
    let mut client = Client::launching(&on_ten(), &["idle"]);
    client.break_in("Tick");
    let pid = client.ask("continue")["pid"].clone();
    signal("KILL", &pid.to_string());
    eventually("it is dead", || !is_running(pid.as_u64().unwrap()));
    client.assert_refuses("get_callstack", json!({}), &["exited with code 137", "restart_debugging"]);

    let mut attached = on_ten().start(&["idle"]);
    client.call("debug_attach", attached.attach_arguments());
    attached.child.kill().unwrap();
    assert_eq!(client.ask("continue")["state"], "Exited");
}

#[test]
fn a_worker_that_crashes_ends_only_its_session() {
    let mut client = Client::new();
    let pid = client.launch(&on_ten(), &["order"])["pid"].as_u64().unwrap();
    let is_worker =
        |child: &u64| std::fs::read_to_string(format!("/proc/{child}/cmdline")).unwrap().contains("__worker");
    let worker = children_of(client.server_pid()).into_iter().find(is_worker).unwrap();
    signal("KILL", &worker.to_string());
    client.assert_refuses("get_threads", json!({}), &["worker process ended unexpectedly", "restart_debugging"]);
    assert_eq!(client.ask("debug_status")["state"], "Faulted");
    eventually("its program has ended", || !is_running(pid));
    client.ask("restart_debugging");
    client.assert_exits_with(12);
}

#[test]
fn a_self_contained_single_file_needs_its_runtime_installed() {
    let (scratch, root) = (Scratch::new(), kit::runtime_root(10));
    let mut client = Client::with(&["env", &format!("DOTNET_ROOT={}", root.display()), BINARY, "debug"]);
    let unknown = self_contained_single_file(&scratch.path(""), "10.0.999");
    client.assert_refuses(
        "debug_launch",
        unknown.launch_arguments(&[]),
        &["self-contained single file", "runtime 10.0.999"],
    );

    let installed = root.join("shared/Microsoft.NETCore.App").read_dir().unwrap().next().unwrap().unwrap().file_name();
    let known = self_contained_single_file(&scratch.path(""), installed.to_str().unwrap());
    super::launch::find_break_read_and_finish(&mut client, &known);
}
