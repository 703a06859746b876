//! Launching, sessions, threads and stacks.

use serde_json::{Value, json};

use super::client::*;
use super::programs::{Build, Program, debuggee, each, on_ten};
use super::system::{children_of, is_running, is_wine};
use crate::run::assert_has;

/// What an agent does first: find a method, break on it, read its arguments and see the program end.
pub fn find_break_read_and_finish(client: &mut Client, program: &Program) {
    let methods = client.call(
        "list_methods",
        json!({"assemblyPath": program.path, "methodFilter": "placeasync"}),
    );
    assert_eq!(
        (&methods["total"], &methods["items"][0]["async"]),
        (&json!(1), &json!(true))
    );
    assert_eq!(client.launch(program, &["order"])["state"], "Starting");
    assert_eq!(
        client.break_in(methods["items"][0]["breakpoint"].as_str().unwrap())["verified"],
        true
    );
    let stop = client.stop_after("continue");
    assert_eq!(
        (&stop["reason"], &stop["function"]),
        (&json!("breakpoint"), &json!("Debuggee.Orders.PlaceAsync"))
    );
    assert!(stop["source"].is_null(), "the source is not there");
    assert_has(&locals_at(&stop), &[r#"item = "tea", count = 3"#]);
    assert_has(
        &spelled(&client.locals(&stop["frameId"])),
        &[r#"item = "tea", count = 3"#],
    );
    client.assert_exits_with(12);
    assert_eq!(client.ask("debug_stop"), "stopped");
}

#[test]
fn on_every_runtime() {
    let mut client = Client::new();
    let kinds = (8..=11)
        .map(|runtime| (Build::Debug, runtime))
        .chain([(Build::RuntimeAsync, 11), (Build::Release, 10)]);
    for program in each(debuggee, &kinds.collect::<Vec<_>>()) {
        find_break_read_and_finish(&mut client, &program);
    }
}

#[test]
fn a_stack_goes_on_through_the_callers_that_await() {
    for program in each(
        debuggee,
        &[
            (Build::Debug, 8),
            (Build::Release, 10),
            (Build::Debug, 11),
            (Build::RuntimeAsync, 11),
        ],
    ) {
        let mut client = Client::launching(&program, &["order"]);
        client.break_in("Orders.Add");
        client.stop_after("continue");
        let stack = client.ask("get_callstack");
        let frames = stack.as_array().unwrap();
        let own: Vec<_> = frames
            .iter()
            .filter(|frame| !frame["line"].is_null())
            .collect();
        let names: Vec<_> = own
            .iter()
            .map(|frame| {
                frame["function"]
                    .as_str()
                    .unwrap()
                    .trim_start_matches("Debuggee.")
            })
            .collect();
        assert_eq!(
            names,
            [
                "Orders.Add",
                "Orders.PriceAsync",
                "Orders.PlaceAsync",
                "Program.Main"
            ],
            "{program:?}: {stack}"
        );
        assert_eq!(
            [&own[1]["line"], &own[2]["line"]],
            ["price", "place"].map(|marker| line_of("Debuggee/Program.cs", marker))
        );
        assert_eq!(
            (&own[1]["awaiting"], &own[2]["awaiting"]),
            (&Value::Null, &json!(true))
        );
        assert_has(&spelled(&client.locals(&own[1]["id"])), &["tax = 1"]);
        assert_has(&spelled(&client.locals(&own[2]["id"])), &["count = 3"]);
        assert_eq!(
            client.call("get_callstack", json!({"startFrame": 1, "levels": 1})),
            json!([frames[1]])
        );
    }
}

#[test]
fn the_first_line_is_reached_by_a_breakpoint_or_by_stop_at_entry() {
    let mut client = Client::launching(&on_ten(), &["exit", "7"]);
    client.break_in("Main");
    let stopped = client.ask("wait_for_any_stop");
    assert_eq!(
        (&stopped["sessionId"], &stopped["stop"]["line"]),
        (&json!("s1"), &json!(line_of("Debuggee/Program.cs", "main")))
    );
    assert_eq!(
        client.call("wait_for_any_stop", json!({"timeoutMs": 10})),
        json!({"timedOut": true})
    );
    client.assert_exits_with(7);

    let mut arguments = on_ten().launch_arguments(&["exit", "8"]);
    arguments["stopAtEntry"] = true.into();
    let launched = client.call("debug_launch", arguments);
    assert_eq!(
        (&launched["stop"]["reason"], &launched["stop"]["line"]),
        (&json!("entry"), &stopped["stop"]["line"])
    );
    client.assert_exits_with(8);
}

#[test]
fn a_project_is_launched_with_its_profile() {
    let project = Program {
        path: Build::Debug.folder().join("Debuggee/Debuggee.csproj"),
        ..on_ten()
    };
    let mut client = Client::new();
    let mut output_of = |changes: Value| {
        let mut arguments = project.launch_arguments(&[]);
        arguments["args"].take();
        changes
            .as_object()
            .unwrap()
            .iter()
            .for_each(|(name, value)| arguments[name] = value.clone());
        client.call("debug_launch", arguments);
        client.ask("continue");
        client.ask("get_output")
    };
    let output = output_of(json!({}));
    assert_has(
        &output["text"].as_str().unwrap().replace('\r', ""),
        &["two words, from the profile, Debuggee\n", "and to stderr\n"],
    );
    assert_eq!(
        (&output["state"], &output["exitCode"], &output["truncated"]),
        (&json!("Exited"), &json!(0), &json!(false))
    );
    assert_has(
        output_of(json!({"args": ["echo", "a", "$b"], "cwd": kit::repo("docs")}))["text"]
            .as_str()
            .unwrap(),
        &["a|$b, from the profile, docs"],
    );
    assert_eq!(output_of(json!({"launchProfile": "SECOND"}))["exitCode"], 4);
    let tail = client.call("get_output", json!({"sessionId": "s1", "maxChars": 3}));
    assert_eq!(
        (tail["text"].as_str().unwrap().len(), &tail["truncated"]),
        (3, &json!(true))
    );
    client.assert_refuses(
        "debug_launch",
        json!({"program": project.path, "launchProfile": "third"}),
        &["no profile `third`", "first, second"],
    );
}

#[test]
fn a_restart_keeps_the_session_and_its_breakpoints() {
    let mut client = Client::launching(&on_ten(), &["order"]);
    let (first, id) = (
        client.ask("debug_status")["pid"].as_u64().unwrap(),
        client.break_in("PriceAsync")["id"].clone(),
    );
    client.stop_after("continue");
    for _ in 0..2 {
        let restarted = client.ask("restart_debugging");
        assert_eq!(
            (&restarted["sessionId"], &restarted["state"]),
            (&json!("s1"), &json!("Starting"))
        );
        assert_eq!(client.stop_after("continue")["breakpointId"], id);
        client.assert_exits_with(12);
    }
    assert!(!is_running(first));
}

#[test]
fn a_pause_needs_no_earlier_stop_even_beside_a_thread_that_spins() {
    for runtime in [8, 10] {
        let mut client = Client::launching(&debuggee(Build::Debug, runtime), &["spin"]);
        eventually("the program is ready", || {
            assert_eq!(
                client.call("continue", json!({"timeoutMs": 100}))["state"],
                "Running"
            );
            client.output() == "ready\n"
        });
        client.assert_refuses("get_threads", json!({}), &["running", "pause"]);
        assert_eq!(client.ask("pause"), "pausing");
        assert_eq!(client.ask("debug_status")["stop"]["reason"], "pause");
        let threads = client.ask("get_threads");
        let idler = threads
            .as_array()
            .unwrap()
            .iter()
            .find(|thread| thread["name"] == "idler")
            .unwrap();
        assert_has(
            &client
                .call("get_callstack", json!({"threadId": idler["id"]}))
                .to_string(),
            &["Debuggee.Chores.Idle"],
        );
        client.break_in("Tick");
        assert_eq!(client.stop_after("continue")["threadId"], idler["id"]);
    }
}

#[test]
fn input_reaches_a_program_and_releases_it() {
    let mut client = Client::launching(&on_ten(), &["read"]);
    client.call("send_input", json!({"text": "é one"}));
    eventually("the line is read", || client.output() == "read é one\n");
    client.call(
        "send_input",
        json!({"text": "two", "newline": false, "close": true}),
    );
    client.assert_exits_with(0);
    assert_eq!(client.output(), "read é one\nread two\n");
}

#[test]
fn a_cancelled_wait_leaves_the_session_usable() {
    let mut client = Client::launching(&on_ten(), &["idle"]);
    assert_has(
        client.raw(json!({"name": "continue", "timeout": 300}))["failure"]
            .as_str()
            .unwrap(),
        &["timed out"],
    );
    client.break_in("Tick");
    assert_eq!(
        client.stop_after("continue")["function"],
        "Debuggee.Chores.Tick"
    );
}

#[test]
fn launched_programs_end_with_the_client_or_the_server() {
    for is_killed in [false, true] {
        let mut client = Client::launching(&on_ten(), &["idle"]);
        client.break_in("Tick");
        client.stop_after("continue");
        client.launch(&on_ten(), &["idle"]);
        let launched = client.ask("list_sessions");
        let launched = launched
            .as_array()
            .unwrap()
            .iter()
            .map(|session| session["pid"].as_u64().unwrap());
        let family = if is_wine() {
            launched.collect()
        } else {
            children_of(client.server_pid())
        };
        assert_eq!(family.len(), if is_wine() { 2 } else { 5 });
        if is_killed {
            client.kill_group();
            eventually("their pipes are gone", || {
                client.temp.path().read_dir().unwrap().count() == 0
            });
        }
        drop(client);
        eventually("the programs and their workers have ended", || {
            !family.iter().any(|&pid| is_running(pid))
        });
    }
}

#[test]
fn a_launched_program_can_be_let_go() {
    let mut client = Client::launching(&on_ten(), &["idle"]);
    client.break_in("Tick");
    let pid = client.ask("continue")["pid"].clone();
    client.call("debug_stop", json!({"terminate": false}));
    client.call("debug_attach", json!({"pid": pid}));
    client.break_in("Tick");
    assert_ne!(locals_at(&client.stop_after("continue")), "round = 0");
    client.call("debug_stop", json!({"terminate": true}));
    eventually("it has ended", || !is_running(pid.as_u64().unwrap()));
}
