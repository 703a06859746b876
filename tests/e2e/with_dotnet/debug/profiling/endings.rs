//! Recordings that end early, and processes that cannot be recorded.

use std::process::{Child, Stdio};

use super::super::client::eventually;
use super::*;
use crate::run::assert_has;

/// How many threads the runtime has for its sessions of events. They are named, and end with their sessions.
fn session_threads(started: &Started) -> usize {
    let tasks = std::fs::read_dir(format!("/proc/{}/task", started.pid)).unwrap();
    let names =
        tasks.filter_map(|task| std::fs::read_to_string(task.ok()?.path().join("comm")).ok());
    names
        .filter(|name| name.starts_with(".NET EventPipe"))
        .count()
}

/// Starts a long recording, and waits until it has samples.
fn begin(started: &Started) -> Child {
    let idle = session_threads(started);
    let mut command = command(started);
    command.args([&started.pid.to_string(), "--seconds", "600"]);
    let profiler = command.stdout(Stdio::piped()).spawn().unwrap();
    eventually("the sampler runs", || session_threads(started) > idle + 1);
    std::thread::sleep(std::time::Duration::from_millis(1500));
    profiler
}

fn report_of(profiler: Child) -> String {
    let output = profiler.wait_with_output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn ctrl_c_ends_the_recording_and_still_reports() {
    let started = start("alloc");
    let profiler = begin(&started);
    system::signal("INT", &profiler.id().to_string());
    assert_has(&report_of(profiler), &["Scenes.Storm.Concat at Costs.cs"]);
}

#[test]
fn a_program_that_is_killed_gives_what_was_recorded() {
    let mut started = start("alloc");
    let profiler = begin(&started);
    started.child.kill().unwrap();
    let phrases = [
        "Scenes.Storm.Concat at Costs.cs",
        "The program ended during the recording.",
    ];
    assert_has(&report_of(profiler), &phrases);
}

#[test]
fn the_sessions_end_if_we_are_killed() {
    let started = start("alloc");
    let idle = session_threads(&started);
    let mut profiler = begin(&started);
    profiler.kill().unwrap();
    profiler.wait().unwrap();
    eventually("the sessions end", || session_threads(&started) == idle);
    assert_has(&record(&started, "1", &[]), &["Scenes.Storm.Concat"]);
}

#[test]
fn what_cannot_be_recorded_is_refused_with_its_cause() {
    let mut command = program(10).command(&["cpu"]);
    let silent = Started::new(command.env("DOTNET_EnableDiagnostics", "0"));
    let pid = silent.pid.to_string();
    run(&silent, &[&pid]).assert_fails(1, &[&pid, "diagnostics off"]);
    run(&silent, &["4000000000"]).assert_fails(1, &["cannot profile process 4000000000"]);
    run(&silent, &["--", "true"]).assert_fails(1, &["has started no .NET runtime"]);
    run(&silent, &["--seconds", "1", "--", "sleep", "600"])
        .assert_fails(1, &["has started no .NET runtime"]);
    run(&silent, &["--", "dotnet", "Typo.dll"]).assert_fails(1, &["`Typo.dll` is no file"]);
    run(&silent, &["--", "dotnet", "run"]).assert_fails(1, &["would have the SDK profiled"]);
    run(&silent, &[&pid, "--save", "no/folder.nettrace"])
        .assert_fails(1, &["cannot write no/folder.nettrace"]);
}
