//! What each platform's own code is responsible for, and no other test shows on every system.

use serde_json::json;

use super::client::*;
use super::programs::{Build, debuggee, on_ten};
use super::system::{self, kill_own};
use crate::run::{Scratch, assert_has, items};

#[test]
fn a_program_that_was_attached_to_outlives_a_killed_server() {
    for runtime in [8, 10] {
        let program = debuggee(Build::Debug, runtime).start(&["serve"]);
        for is_killed in [false, true, false] {
            let mut client = Client::new();
            let listed = client.ask("list_processes");
            let own = listed
                .as_array()
                .unwrap()
                .iter()
                .find(|process| process["pid"] == program.pid);
            let own = own.unwrap_or_else(|| {
                panic!("{runtime}, {is_killed}: no {} in {listed}", program.pid)
            });
            assert_has(
                own["commandLine"].as_str().unwrap(),
                &["Debuggee.dll", "serve"],
            );
            eventually("no debugger has it", || {
                client.raw(json!({"name": "debug_attach", "arguments": program.attach_arguments()}))
                    ["isError"]
                    != true
            });
            Client::new().assert_refuses(
                "debug_attach",
                program.attach_arguments(),
                &["another debugger"],
            );
            client.break_in("Stuck.Beat");
            assert_eq!(
                client.stop_after("continue")["function"],
                "Debuggee.Stuck.Beat"
            );
            assert_eq!(
                client.stop_after("step_out")["function"],
                "Debuggee.Stuck.Serve"
            );
            match is_killed {
                true => kill_own(client.server_pid()),
                false => assert_eq!(client.ask("debug_stop"), "stopped"),
            }
            program.assert_beats();
        }
    }
}

#[test]
fn the_first_answer_says_how_far_the_platform_has_been_tested() {
    let mut client = Client::new();
    let notes = [(); 2].map(|()| {
        let answer = client.raw(json!({"name": "list_sessions", "arguments": {}}));
        items(&answer, "content")
            .skip(1)
            .map(|block| block["text"].as_str().unwrap())
            .collect::<String>()
    });
    let expected = match (
        system::is_windows(),
        cfg!(target_os = "linux"),
        cfg!(target_arch = "x86_64"),
    ) {
        (true, _, true) => "under Wine",
        (_, true, true) => "",
        _ => "only been compiled",
    };
    assert!(
        notes[0].contains(expected)
            && notes[0].is_empty() == expected.is_empty()
            && notes[1].is_empty(),
        "{notes:?}"
    );
}

#[test]
fn another_processor_and_the_old_framework_are_named() {
    let (scratch, mut client) = (Scratch::new(), Client::new());
    let (program, host) = (on_ten(), system::executable("dotnet"));
    let other = if cfg!(target_arch = "x86_64") {
        (183, "for aarch64")
    } else {
        (62, "for x86_64")
    };
    for (machine, phrase) in [other, (3, "32-bit")] {
        scratch.write(&host, [&b"\x7FELF"[..], &[0; 14], &[machine, 0]].concat());
        let mut arguments = program.launch_arguments(&[]);
        arguments["env"]["DOTNET_ROOT"] = system::spelling(&scratch.path("")).into();
        client.assert_refuses("debug_launch", arguments, &[&host, phrase]);
    }
    // Only there is a program an assembly that is named .exe.
    scratch.copy(&program.path, "Old.exe");
    client.assert_refuses(
        "debug_launch",
        json!({"program": scratch.path("Old.exe")}),
        &["Old.exe", ".NET Framework", "net8.0"],
    );
}
