//! What cannot be debugged, and what dies on the way.

use serde_json::json;

use super::client::*;
use super::programs::{Build, Program, Started, debuggee, on_ten};
use super::system::{children_of, is_running, is_windows, is_wine, kill};
use crate::run::{BINARY, Scratch};

#[test]
fn an_attach_that_cannot_work_says_why() {
    let mut client = Client::new();
    client.assert_refuses("continue", json!({}), &["no debug session"]);
    client.assert_refuses(
        "debug_attach",
        json!({"pid": 4_000_000}),
        &["no such process"],
    );
    let listed = client.call("list_processes", json!({"dotnetOnly": false}));
    // Under Wine the server's own id is not known, and another test's server may end meanwhile.
    let lasting = || {
        listed
            .as_array()
            .unwrap()
            .iter()
            .find(|process| process["name"] == "services")
            .unwrap()
    };
    let native = if is_wine() {
        lasting()["pid"].clone()
    } else {
        client.server_pid().into()
    };
    client.assert_refuses(
        "debug_attach",
        json!({"pid": native}),
        &["not a .NET process"],
    );
    let deaf = Started::new(
        on_ten()
            .command(&["idle"])
            .env("DOTNET_EnableDiagnostics", "0"),
    );
    client.assert_refuses(
        "debug_attach",
        deaf.attach_arguments(),
        &["DOTNET_EnableDiagnostics=0"],
    );

    let program = on_ten().start(&["idle"]);
    client.call("debug_attach", program.attach_arguments());
    client.assert_refuses(
        "debug_attach",
        program.attach_arguments(),
        &["in session s1"],
    );
    Client::new().assert_refuses(
        "debug_attach",
        program.attach_arguments(),
        &["another debugger"],
    );
}

#[test]
fn a_launch_that_cannot_work_says_why() {
    let scratch = Scratch::new();
    scratch.write("Aot", b"\x7FELF\0DotNetRuntimeDebugHeader\0");
    scratch.write("New/New.csproj", "<Project />");
    let mut client = Client::new();
    for (path, phrases) in [
        (
            scratch.path("Missing.dll"),
            &["Missing.dll", "(os error 2)"][..],
        ),
        (scratch.path("Aot"), &["Native AOT", "dotnet build"]),
        (scratch.path("New"), &["not been built"]),
        (BINARY.into(), &["not a .NET program"]),
        (Build::Debug.folder().join("out/Extra.dll"), &["library"]),
    ] {
        client.assert_refuses(
            "debug_launch",
            Program { path, ..on_ten() }.launch_arguments(&[]),
            phrases,
        );
    }
    let too_old = debuggee(Build::Release, 8).launch_arguments(&[]);
    client.assert_refuses(
        "debug_launch",
        too_old,
        &[
            "ended before its first line",
            "You must install or update .NET",
        ],
    );
    client.assert_refuses("debug_launch", json!({"program": 5}), &["wrong arguments"]);
    eventually("nothing is left", || {
        is_wine() || children_of(client.server_pid()).is_empty()
    });
}

#[test]
fn an_id_from_an_earlier_stop_is_refused() {
    let mut client = Client::launching(&on_ten(), &["idle"]);
    client.break_in("Tick");
    let frame = client.stop_after("continue")["frameId"].clone();
    let scope = client.call("get_scopes", json!({"frameId": frame}))[0].clone();
    client.stop_after("continue");
    client.assert_refuses(
        "get_scopes",
        json!({"frameId": frame}),
        &["earlier stop", "get_callstack"],
    );
    client.assert_refuses(
        "get_variables",
        json!({"variablesReference": scope["variablesReference"]}),
        &["earlier stop", "get_scopes"],
    );
    client.assert_refuses(
        "get_callstack",
        json!({"threadId": 1}),
        &["no thread 1", "get_threads"],
    );
    client.assert_refuses(
        "debug_status",
        json!({"sessionId": "s9"}),
        &["no session `s9`", "s1"],
    );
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
    kill(pid.as_u64().unwrap());
    eventually("it is dead", || !is_running(pid.as_u64().unwrap()));
    client.assert_refuses(
        "get_callstack",
        json!({}),
        &[
            if is_windows() {
                "exited with code"
            } else {
                "exited with code 137"
            },
            "restart_debugging",
        ],
    );

    let attached = on_ten().start(&["idle"]);
    client.call("debug_attach", attached.attach_arguments());
    kill(attached.pid.into());
    assert_eq!(client.ask("continue")["state"], "Exited");
}
