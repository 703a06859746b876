//! Attaching to a web app that serves on loopback.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use serde_json::json;

use super::client::*;
use super::launch::find_break_read_and_finish;
use super::programs::{Build, Program, Started, debuggee, self_contained, site};
use crate::run::{BINARY, assert_has};

fn request(site: &Started, name: &str) -> TcpStream {
    let mut stream = TcpStream::connect(site.first_line.trim_start_matches("http://")).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
    write!(stream, "GET /greet/{name} HTTP/1.0\r\n\r\n").unwrap();
    stream
}

#[track_caller]
fn assert_greets(mut stream: TcpStream, name: &str) {
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    assert_has(&response, &[&format!("hello {name}")]);
}

/// Attaches, and stops a request in a method that has already run. Several more are right behind it.
fn stop_in_a_request(client: &mut Client, program: &Program, site: &Started) -> Vec<TcpStream> {
    assert_greets(request(site, "before"), "before");
    let listed = client.ask("list_processes");
    assert!(
        listed
            .as_array()
            .unwrap()
            .iter()
            .any(|process| process["pid"] == site.child.id() && process["isDotNet"] == true)
    );
    let methods = client.call("list_methods", json!({"assemblyPath": program.path, "typeFilter": "Greeter"}));
    assert_eq!(client.call("debug_attach", site.attach_arguments())["state"], "Running");
    assert_eq!(client.break_in(methods["items"][0]["breakpoint"].as_str().unwrap())["verified"], true);
    let requests = (0..4).map(|_| request(site, "during")).collect();
    assert_has(&locals_at(&client.stop_after("continue")), &[r#"name = "during""#]);
    requests
}

fn the_site_outlives_its_debugger(server: &[&str], program: &Program, site: &Started) {
    for is_killed in [false, true] {
        let mut client = Client::with(server);
        let held = stop_in_a_request(&mut client, program, site);
        let workers = children_of(client.server_pid());
        if is_killed {
            client.kill_group();
        } else {
            assert_eq!(client.ask("debug_stop"), "stopped");
        }
        held.into_iter().for_each(|stream| assert_greets(stream, "during"));
        eventually("the worker has ended", || !is_running(workers[0]));
        assert_greets(request(site, "after"), "after");
    }
}

#[test]
fn on_ten_and_eleven() {
    for program in
        [site(Build::Debug, 10), site(Build::Release, 10), site(Build::Debug, 11), site(Build::RuntimeAsync, 11)]
    {
        the_site_outlives_its_debugger(&[BINARY, "debug"], &program, &program.start(&[]));
    }
}

#[test]
fn as_an_ordinary_user_on_a_self_contained_release_build() {
    const NOBODY: u32 = 65534;
    let folder = tempfile::tempdir().unwrap();
    kit::run(Command::new("cp").arg(BINARY).arg(folder.path()));
    let [program, site] = self_contained(folder.path());
    let binary = folder.path().join("mcp-discover");
    let is_root = kit::run(Command::new("id").arg("-u")).trim() == "0";
    let as_nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"];
    let server = [if is_root { &as_nobody[..] } else { &[] }, &[binary.to_str().unwrap(), "debug"]].concat();

    let mut client = Client::with(&server);
    find_break_read_and_finish(&mut client, &program);
    // Where the tests are not run as root, process 1 is the one that belongs to another.
    let others = is_root.then(|| debuggee(Build::Debug, 10).start(&["idle"]));
    client.assert_refuses(
        "debug_attach",
        others.as_ref().map_or(json!({"pid": 1}), Started::attach_arguments),
        &["user who owns the process"],
    );

    let mut command = site.command(&[]);
    if is_root {
        command.uid(NOBODY).gid(NOBODY);
    }
    the_site_outlives_its_debugger(&server, &site, &Started::new(&mut command));
}

#[test]
fn a_stop_that_nobody_waited_for_is_not_skipped() {
    let program = debuggee(Build::Debug, 8).start(&["spin"]);
    let mut client = Client::new();
    client.call("debug_attach", program.attach_arguments());
    client.break_in("Tick");
    eventually("it has stopped", || client.ask("list_sessions")[0]["state"] == "Stopped");
    client.ask("clear_all_breakpoints");
    assert_eq!(client.stop_after("continue")["function"], "Debuggee.Chores.Tick");
    assert_eq!(client.call("continue", json!({"timeoutMs": 50}))["state"], "Running");
    client.assert_refuses("restart_debugging", json!({}), &["attached"]);
    client.assert_refuses("send_input", json!({"text": ""}), &["attached"]);
}

#[test]
fn optimized_code_says_what_it_has_lost() {
    let mut command = debuggee(Build::Release, 10).command(&["idle"]);
    let program = Started::new(command.env("DOTNET_TieredCompilation", "0"));
    let mut client = Client::new();
    client.call("debug_attach", program.attach_arguments());
    assert_says(&client.break_in("Tick"), &["inlined"]);
    client.ask("pause");
    let threads = client.ask("get_threads");
    let idler = threads.as_array().unwrap().iter().find(|thread| thread["name"] == "idler").unwrap();
    let stack = client.call("get_callstack", json!({"threadId": idler["id"]}));
    let frame = stack.as_array().unwrap().iter().find(|frame| frame["function"] == "Debuggee.Chores.Idle").unwrap();
    assert_has(&spelled(&client.locals(&frame["id"])), &["round = <optimized away; a Debug build keeps it>"]);
}
