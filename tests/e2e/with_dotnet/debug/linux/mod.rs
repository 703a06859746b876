//! What is arranged or observed in Linux's own ways: other users, `/proc`, and self-contained programs.

mod killing;
pub mod self_contained;
mod temporary_folder;

use std::os::unix::process::CommandExt;
use std::process::Command;

use self_contained::{self_contained, self_contained_single_file};
use serde_json::json;

use super::attach::the_site_outlives_its_debugger;
use super::client::*;
use super::launch::find_break_read_and_finish;
use super::programs::{Build, Started, debuggee, on_ten};
use super::system::{children_of, is_running, signal};
use crate::run::{BINARY, Scratch};

#[test]
fn as_an_ordinary_user_on_a_self_contained_release_build() {
    const NOBODY: u32 = 65534;
    let folder = tempfile::tempdir().unwrap();
    kit::run(Command::new("cp").arg(BINARY).arg(folder.path()));
    let [program, site] = self_contained(folder.path());
    let binary = folder.path().join("mcp-discover");
    let is_root = kit::run(Command::new("id").arg("-u")).trim() == "0";
    let as_nobody = [
        "setpriv",
        "--reuid=65534",
        "--regid=65534",
        "--clear-groups",
    ];
    let server = [
        if is_root { &as_nobody[..] } else { &[] },
        &[binary.to_str().unwrap(), "debug"],
    ]
    .concat();

    let mut client = Client::with(&server);
    find_break_read_and_finish(&mut client, &program);
    // Where the tests are not run as root, process 1 is the one that belongs to another.
    let others = is_root.then(|| debuggee(Build::Debug, 10).start(&["idle"]));
    client.assert_refuses(
        "debug_attach",
        others
            .as_ref()
            .map_or(json!({"pid": 1}), Started::attach_arguments),
        &["user who owns the process"],
    );

    let mut command = site.command(&[]);
    if is_root {
        command.uid(NOBODY).gid(NOBODY);
    }
    the_site_outlives_its_debugger(|| Client::with(&server), &site, &Started::new(&mut command));
}

#[test]
fn a_self_contained_single_file_needs_its_runtime_installed() {
    let (scratch, root) = (Scratch::new(), kit::runtime_root(10));
    let mut client = Client::with_root(&root);
    let unknown = self_contained_single_file(&scratch.path(""), "10.0.999");
    client.assert_refuses(
        "debug_launch",
        unknown.launch_arguments(&[]),
        &["self-contained single file", "runtime 10.0.999"],
    );

    let installed = root
        .join("shared/Microsoft.NETCore.App")
        .read_dir()
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .file_name();
    let known = self_contained_single_file(&scratch.path(""), installed.to_str().unwrap());
    find_break_read_and_finish(&mut client, &known);
}

#[test]
fn a_worker_that_crashes_ends_only_its_session() {
    let mut client = Client::new();
    let pid = client.launch(&on_ten(), &["order"])["pid"]
        .as_u64()
        .unwrap();
    let is_worker = |child: &u64| {
        std::fs::read_to_string(format!("/proc/{child}/cmdline"))
            .unwrap()
            .contains("__worker")
    };
    let worker = children_of(client.server_pid())
        .into_iter()
        .find(is_worker)
        .unwrap();
    signal("KILL", &worker.to_string());
    client.assert_refuses(
        "get_threads",
        json!({}),
        &["worker process ended unexpectedly", "restart_debugging"],
    );
    assert_eq!(client.ask("debug_status")["state"], "Faulted");
    eventually("its program has ended", || !is_running(pid));
    client.ask("restart_debugging");
    client.assert_exits_with(12);
}

#[test]
fn many_rounds_and_many_sessions_leave_nothing_behind() {
    let (mut client, program) = (Client::new(), on_ten());
    let server = client.server_pid();
    let count = |kind: &str| {
        std::fs::read_dir(format!("/proc/{server}/{kind}"))
            .unwrap()
            .count()
    };
    let mut pids = Vec::new();
    let mut launch_to_breakpoint = |client: &mut Client| {
        let launched = client.launch(&program, &["order"]);
        let id = json!({"sessionId": launched["sessionId"]});
        pids.push(launched["pid"].as_u64().unwrap());
        client.call(
            "set_function_breakpoint",
            json!({"functionName": "PlaceAsync", "sessionId": id["sessionId"]}),
        );
        assert_eq!(client.call("continue", id.clone())["state"], "Stopped");
        id
    };
    let before = (count("task"), count("fd"));
    for _ in 0..100 {
        let id = launch_to_breakpoint(&mut client);
        client.call("debug_stop", id);
    }
    let ids: Vec<_> = (0..8).map(|_| launch_to_breakpoint(&mut client)).collect();
    assert_eq!(client.ask("list_sessions").as_array().unwrap().len(), 8);
    assert_eq!(
        client.ask("debug_status")["sessionId"],
        ids[7]["sessionId"],
        "the last to stop is the default"
    );
    for id in ids {
        assert_eq!(client.call("continue", id.clone())["exitCode"], 12);
        client.call("debug_stop", id);
    }
    eventually("nothing is left", || children_of(server).is_empty());
    eventually("threads and descriptors are as before", || {
        count("task") <= before.0 && count("fd") == before.1
    });
    assert_eq!(client.temp.path().read_dir().unwrap().count(), 0);
    let semaphores: Vec<_> = std::fs::read_dir("/dev/shm")
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    assert!(!pids.iter().any(|pid| {
        semaphores
            .iter()
            .any(|name| name.get(9..17) == Some(&format!("{pid:08x}")))
    }));
    assert_eq!(client.ask("list_sessions"), json!([]));
}

#[test]
fn a_deleted_pipe_is_named() {
    let program = on_ten().start(&["idle"]);
    kit::run(
        Command::new("sh")
            .args(["-c", "rm clr-debug-pipe-*"])
            .current_dir(&program.temp),
    );
    Client::new().assert_refuses(
        "debug_attach",
        program.attach_arguments(),
        &["no debugger pipe"],
    );
}
