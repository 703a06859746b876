//! Attaching to a web app that serves on loopback.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::json;

use super::client::*;
use super::programs::{Build, Program, Started, debuggee, each, site};
use super::system::{children_of, is_running, is_wine};
use crate::run::assert_has;

fn request(site: &Started, name: &str) -> TcpStream {
    let mut stream = TcpStream::connect(site.first_line.trim_start_matches("http://")).unwrap();
    stream
        .set_read_timeout(Some(Duration::from_secs(30)))
        .unwrap();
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
            .any(|process| process["pid"] == site.pid && process["isDotNet"] == true)
    );
    let methods = client.call(
        "list_methods",
        json!({"assemblyPath": program.path, "typeFilter": "Greeter"}),
    );
    assert_eq!(
        client.call("debug_attach", site.attach_arguments())["state"],
        "Running"
    );
    assert_eq!(
        client.break_in(methods["items"][0]["breakpoint"].as_str().unwrap())["verified"],
        true
    );
    let requests = (0..4).map(|_| request(site, "during")).collect();
    assert_has(
        &locals_at(&client.stop_after("continue")),
        &[r#"name = "during""#],
    );
    requests
}

pub fn the_site_outlives_its_debugger(
    client: impl Fn() -> Client,
    program: &Program,
    site: &Started,
) {
    for is_killed in [false, true] {
        let mut client = client();
        let held = stop_in_a_request(&mut client, program, site);
        let workers = if is_wine() {
            Vec::new()
        } else {
            children_of(client.server_pid())
        };
        if is_killed {
            client.kill_group();
        } else {
            assert_eq!(client.ask("debug_stop"), "stopped");
        }
        held.into_iter()
            .for_each(|stream| assert_greets(stream, "during"));
        eventually("the worker has ended", || {
            !workers.iter().copied().any(is_running)
        });
        assert_greets(request(site, "after"), "after");
    }
}

#[test]
fn on_ten_and_later() {
    for program in each(
        site,
        &[
            (Build::Debug, 10),
            (Build::Release, 10),
            (Build::Debug, 11),
            (Build::RuntimeAsync, 11),
        ],
    ) {
        the_site_outlives_its_debugger(Client::new, &program, &program.start(&[]));
    }
}

#[test]
fn a_stop_that_nobody_waited_for_is_not_skipped() {
    let program = debuggee(Build::Debug, 8).start(&["spin"]);
    let mut client = Client::new();
    client.call("debug_attach", program.attach_arguments());
    client.break_in("Tick");
    eventually("it has stopped", || {
        client.ask("list_sessions")[0]["state"] == "Stopped"
    });
    client.ask("clear_all_breakpoints");
    assert_eq!(
        client.stop_after("continue")["function"],
        "Debuggee.Chores.Tick"
    );
    assert_eq!(
        client.call("continue", json!({"timeoutMs": 50}))["state"],
        "Running"
    );
    client.assert_refuses("restart_debugging", json!({}), &["attached"]);
    client.assert_refuses("send_input", json!({"text": ""}), &["attached"]);
}
