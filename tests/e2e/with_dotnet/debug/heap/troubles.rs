//! Triage and stacks on running programs that starve, wait, leak or spin, and on healthy ones that look like them.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicBool, Ordering};

use super::super::client::{eventually, line_of};
use super::super::production::{Crashed, DumpType, production};
use super::super::programs::site;
use super::*;
use crate::run::assert_has;

type Runtime = (Build, u32);
const USUAL: Runtime = (Build::Release, 10);

fn start((build, runtime): Runtime, scene: &str) -> Running {
    let program = production("Prod", build, runtime);
    Running {
        started: Started::new(&mut program.command(&[scene])),
        program,
    }
}

/// The place of the line of `Pileups.cs` that has this comment.
fn at(marker: &str) -> String {
    format!(
        "at Pileups.cs:{}",
        line_of("Production/Prod/Pileups.cs", marker)
    )
}

impl Running {
    fn triage(&self, subject: &str) -> Value {
        self.json(&["heap", subject, "--triage"])
    }

    /// Checks the findings of the process and of its dump.
    #[track_caller]
    fn assert_findings(&self, expected: &[(&str, &[&str])]) {
        for subject in [self.pid(), self.dump("live.dmp")] {
            assert_findings(&self.triage(&subject), expected);
        }
    }
}

/// Checks that triage has these kinds of finding and no others, in order, and that each text has its phrases.
#[track_caller]
fn assert_findings(answer: &Value, expected: &[(&str, &[&str])]) {
    let kinds: Vec<_> = items(answer, "items")
        .map(|item| text(item, "kind"))
        .collect();
    let expected_kinds: Vec<_> = expected.iter().map(|&(kind, _)| kind).collect();
    assert!(
        kinds == expected_kinds && answer["partial"].is_null(),
        "{answer:#}"
    );
    for (item, (_, phrases)) in items(answer, "items").zip(expected) {
        assert_has(text(item, "text"), phrases);
    }
}

fn check_starvation(runtime: Runtime) {
    let running = start(runtime, "starve");
    eventually("more than 20 workers block", || {
        running
            .text(&["tasks", &running.pid()])
            .contains(" in all)")
    });
    let phrases = [
        "work items are queued",
        "on a Task in Slow.Handle at Troubles.cs:32",
    ];
    running.assert_findings(&[("starved-thread-pool", &phrases)]);
}

fn check_sleeping_pool(runtime: Runtime) {
    let place = format!("by Thread.Sleep in Scenes.Sleepers.Nap {}", at("nap"));
    start(runtime, "Sleepers").assert_findings(&[("starved-thread-pool", &[&place])]);
}

fn check_waits(runtime: Runtime) {
    let place =
        |count: &str, method, marker| format!("{count} in Scenes.Waits.{method} {}", at(marker));
    let semaphore: [&str; 3] = [
        "1,208 calls wait on a SemaphoreSlim",
        &place("1,205", "EnterAsync", "enter-async"),
        &place("3", "Enter", "enter-sync"),
    ];
    let writers: [&str; 2] = [
        &place("7", "WriteAsync", "write"),
        &place("4", "AwaitRoomAsync", "room"),
    ];
    let readers = place(
        "30 calls wait to read from an empty channel",
        "ReadAsync",
        "read",
    );
    let blocked = format!("Scenes.Waits.Block {} blocks 2 threads", at("block"));
    let faults = [
        "6 Tasks",
        "InvalidDataException \"no such order\"",
        &at("fail"),
    ];
    start(runtime, "Waits").assert_findings(&[
        ("semaphore-waits", &semaphore),
        ("channel-waits", &writers),
        ("channel-waits", &[&readers]),
        ("sync-over-async", &[&blocked]),
        ("faulted-tasks", &faults),
    ]);
}

fn check_undisposed(runtime: Runtime) {
    start(runtime, "Undisposed").assert_findings(&[
        (
            "leaked-timers",
            &["140 live timers (System.Timers.Timer)", &at("elapsed")],
        ),
        ("leaked-timers", &["130 live PeriodicTimers", &at("tick")]),
        (
            "leaked-timers",
            &["120 live timers", "CancellationTokenSource", &at("timeout")],
        ),
        (
            "leaked-http-handlers",
            &["25 HTTP handlers", "127.0.0.1:", &at("handler")],
        ),
        ("leaked-sockets", &["150 sockets", &at("socket")]),
    ]);
}

/// For a leak that takes some seconds to grow.
fn check_growing_leak(runtime: Runtime, scene: &str, kind: &str, phrases: &[&str]) {
    let running = start(runtime, scene);
    eventually("the leak is found", || {
        running.triage(&running.pid())["total"] != 0
    });
    running.assert_findings(&[(kind, phrases)]);
}

fn check_finalizer(runtime: Runtime) {
    let running = start(runtime, "finalizer");
    let phrases = [
        "Ticket.Finalize at Troubles.cs:",
        " of Ticket",
        "1,999",
        "keep 19.",
    ];
    running.assert_findings(&[("blocked-finalizer", &phrases)]);
    let stacks = running.json(&["stacks", &running.pid()]);
    assert_has(
        text(&stacks, "summary"),
        &["The finalizer", "BLOCKED", "Ticket.Finalize"],
    );
}

fn check_other_finalizers(runtime: Runtime) {
    let phrases = ["blocked on a lock", &at("locked"), "49"];
    start(runtime, "LockedFinalizer").assert_findings(&[("blocked-finalizer", &phrases)]);
    let running = start(runtime, "SpinningFinalizer");
    let phrases = ["is running in", "Lease.Finalize", "49"];
    assert_findings(
        &running.triage(&running.pid()),
        &[("blocked-finalizer", &phrases)],
    );
    let dumped = running.triage(&running.dump("live.dmp"));
    assert_has(
        text(&dumped, "summary"),
        &["Lease.Finalize", "cannot show whether it is stuck"],
    );
}

#[cfg(not(target_os = "macos"))]
fn check_busy_thread(runtime: Runtime) {
    let running = start(runtime, "cpu");
    // The thread spends a little of its time in another method.
    let place = "in Slow.Dedupe at Troubles.cs:21";
    let mut answer = Value::Null;
    eventually("triage finds it at work", || {
        answer = running.triage(&running.pid());
        answer.to_string().contains(place)
    });
    assert_findings(&answer, &[("busy-thread", &["\"report\" is busy"])]);
    assert_eq!(answer["items"][0]["nextTool"], "profile_process");
    eventually("stacks finds it at work", || {
        answer = running.json(&["stacks", &running.pid()]);
        text(&answer, "summary").contains(place)
    });
    let details = items(&answer, "items").filter_map(|stack| stack["threadDetails"].get(0));
    let busy: Vec<_> = details.filter(|thread| thread["busy"] == true).collect();
    assert!(
        matches!(busy[..], [thread] if thread["name"] == "report"),
        "{answer:#}"
    );
    let dumped = running.text(&["stacks", &running.dump("live.dmp")]);
    assert_has(&dumped, &["\"idle\""]);
    // A dump may catch the thread where the runtime cannot walk its stack.
    assert!(
        dumped.contains("\"report\"") || dumped.contains("inside a helper of the runtime"),
        "{dumped}"
    );
    assert!(
        !dumped.to_lowercase().contains("busy") && !dumped.contains('%'),
        "{dumped}"
    );
}

#[cfg(target_os = "linux")]
fn check_busy_worker(runtime: Runtime) {
    let running = start(runtime, "SpinningWorker");
    let phrases = ["is busy in Scenes.SpinningWorker.Spin"];
    assert_findings(
        &running.triage(&running.pid()),
        &[("busy-thread", &phrases)],
    );
}

fn check_catch_block(runtime: Runtime) {
    let running = start(runtime, "incatch");
    let mut stacks = String::new();
    eventually("it sleeps", || {
        stacks = running.text(&["stacks", &running.pid()]);
        stacks.contains("Thread.Sleep")
    });
    assert_has(&stacks, &["System.FormatException: \"The input string 'x'"]);
    let is_finished = |method| {
        let line = stacks.lines().find(|line| line.contains(method));
        line.unwrap_or_else(|| panic!("no {method} in {stacks}"))
            .ends_with("(finished throw)")
    };
    assert!(
        is_finished("ThrowFormatException") || is_finished("ThrowOverflowOrFormat"),
        "{stacks}"
    );
    assert!(
        !is_finished("Thread.Sleep") && !is_finished("Program.cs:16") && !is_finished("<Main>"),
        "{stacks}"
    );
    assert!(!stacks.contains("CRASH"), "{stacks}");
}

fn check_overflow((build, runtime): Runtime) {
    let crashed = Crashed::new(
        production("Prod", build, runtime),
        "overflow",
        DumpType::Heap,
    );
    let stacks = crashed.text(&["stacks"]);
    assert!(stacks.lines().count() < 60, "{stacks}");
    assert_has(&stacks, &["CRASHED", "<- recursion: this frame"]);
    let answer = crashed.json(&["stacks"]);
    let first = &answer["items"][0];
    let repeats = items(first, "frames").find_map(|frame| frame["recursion"]["repeats"].as_u64());
    assert!(
        first["threadDetails"][0]["crashed"] == true && repeats > Some(500),
        "{answer:#}"
    );
}

fn check_healthy(runtime: Runtime) {
    start(runtime, "Healthy").assert_findings(&[]);
}

#[test]
fn a_starved_pool_is_one_finding() {
    check_starvation(USUAL);
}

#[test]
fn calls_that_wait_are_counted_by_their_lines() {
    check_waits((Build::Debug, 8));
}

#[test]
fn undisposed_timers_handlers_and_sockets_are_found() {
    check_undisposed(USUAL);
}

#[test]
fn a_blocked_finalizer_explains_the_memory_behind_it() {
    check_finalizer(USUAL);
}

#[cfg(not(target_os = "macos"))]
#[test]
fn a_busy_thread_is_named_only_in_a_live_process() {
    check_busy_thread(USUAL);
}

#[test]
fn stacks_mark_a_finished_throw_and_fold_an_overflow() {
    check_catch_block(USUAL);
    check_overflow(USUAL);
}

#[test]
fn what_only_looks_like_a_trouble_is_no_finding() {
    check_healthy(USUAL);
}

/// Sends requests over some connections in turn, until it is told to stop.
fn keep_loading(address: &str, is_done: &AtomicBool) {
    let connect = |_| BufReader::new(TcpStream::connect(address).unwrap());
    let mut connections: Vec<_> = (0..300).map(connect).collect();
    while !is_done.load(Ordering::Relaxed) {
        for connection in &mut connections {
            let request = b"GET /greet/you HTTP/1.1\r\nHost: localhost\r\n\r\n";
            connection.get_mut().write_all(request).unwrap();
        }
        for connection in &mut connections {
            let mut lines = connection.lines().map(Result::unwrap);
            assert!(lines.any(|line| line == "hello you"));
        }
    }
}

#[test]
#[ignore = "slow: .ci/full runs it"]
fn a_web_app_under_load_gives_no_finding() {
    let program = site(Build::Release, 10);
    let running = Running {
        started: Started::new(&mut program.command(&[])),
        program,
    };
    let address = running.started.first_line.trim_start_matches("http://");
    let triage = || running.run(&["heap", &running.pid(), "--triage", "--json"]);
    let is_done = AtomicBool::new(false);
    let answers = std::thread::scope(|scope| {
        let idle = triage();
        scope.spawn(|| keep_loading(address, &is_done));
        let answers = [idle, triage(), triage(), triage()];
        is_done.store(true, Ordering::Relaxed);
        answers
    });
    for answer in answers {
        assert_findings(&serde_json::from_str(&answer.stdout).unwrap(), &[]);
    }
    let tasks = running.text(&["tasks", &running.pid()]);
    assert!(!tasks.contains("sync over async"), "{tasks}");
}

#[test]
#[ignore = "slow: .ci/full runs it"]
fn every_trouble_on_every_runtime() {
    let builds = [Build::Debug, Build::Release];
    for runtime in [8, 9, 10]
        .into_iter()
        .flat_map(|version| builds.map(|build| (build, version)))
    {
        check_starvation(runtime);
        check_sleeping_pool(runtime);
        check_waits(runtime);
        check_undisposed(runtime);
        check_growing_leak(
            runtime,
            "timers",
            "leaked-timers",
            &["Poller.", "Troubles.cs:57"],
        );
        check_growing_leak(
            runtime,
            "http",
            "leaked-http-handlers",
            &["Leaks.Http at Troubles.cs:69"],
        );
        check_finalizer(runtime);
        check_other_finalizers(runtime);
        #[cfg(not(target_os = "macos"))]
        check_busy_thread(runtime);
        #[cfg(target_os = "linux")]
        check_busy_worker(runtime);
        check_catch_block(runtime);
        check_overflow(runtime);
        check_healthy(runtime);
    }
}
