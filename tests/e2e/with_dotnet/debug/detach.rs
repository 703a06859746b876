//! Leaving a program whose threads are always on their way to the debugger.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use super::client::{Client, eventually};
use super::programs::{Answering, Build, debuggee};

/// The breakpoints of a cycle.
fn breakpoints(cycle: usize) -> Option<Value> {
    let function = if cycle % 8 < 4 {
        "Busy.Work"
    } else {
        "Busy.Throw"
    };
    match cycle % 4 {
        0 => None,
        1 => Some(json!({"functionName": function})),
        2 => Some(json!({"functionName": function, "condition": "job.Rounds < 0"})),
        _ => Some(json!({"functionName": function, "logMessage": "{job.Rounds}"})),
    }
}

/// Attaches to one process this often, and gives how often the worker had to stay for longer than `debug_stop` waits.
fn attach_and_detach(runtime: u32, cycles: usize) -> usize {
    let mut program = Answering::new(&debuggee(Build::Debug, runtime), "busy");
    let mut client = Client::new();
    let mut random = fastrand::Rng::with_seed(runtime.into());
    let mut stays = 0;
    for cycle in 0..cycles {
        client.call("debug_attach", program.started.attach_arguments());
        if let Some(breakpoint) = breakpoints(cycle) {
            assert_eq!(
                client.call("set_function_breakpoint", breakpoint)["verified"],
                true
            );
        }
        if cycle % 4 == 1 {
            client.stop_after("continue");
        }
        // With this filter every throw is reported, and none stops the program.
        if random.bool() {
            client.call(
                "set_exception_breakpoints",
                json!({"filters": ["System.FormatException"]}),
            );
        }
        std::thread::sleep(Duration::from_millis(random.u64(0..30)));
        let stopped =
            client.raw(json!({"name": "debug_stop", "arguments": {}}))["structuredContent"].take();
        assert_eq!(
            stopped["result"], "stopped",
            ".NET {runtime}, cycle {cycle}"
        );
        let has_stayed = stopped["message"].is_string();
        stays += usize::from(has_stayed);
        assert!(
            !program.is_attached("") || has_stayed,
            ".NET {runtime}, cycle {cycle}"
        );
    }
    eventually("it has no debugger", || !program.is_attached(""));
    stays
}

#[test]
fn a_program_that_always_throws_outlives_each_detach() {
    for runtime in [8, 10] {
        attach_and_detach(runtime, 8);
    }
}

/// Sets a flag when it is dropped, even by a panic.
struct Finish<'a>(&'a AtomicBool);

impl Drop for Finish<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

#[test]
#[ignore = "slow"]
#[expect(clippy::print_stderr, reason = "the counts are the report")]
fn a_thousand_detaches_idle_and_under_load() {
    const CYCLES: usize = 168;
    let cores = std::thread::available_parallelism().unwrap().get();
    for spinners in [0, cores] {
        let is_finished = AtomicBool::new(false);
        std::thread::scope(|scope| {
            let _finish = Finish(&is_finished);
            for _ in 0..spinners {
                scope.spawn(|| {
                    while !is_finished.load(Ordering::Relaxed) {
                        std::hint::spin_loop();
                    }
                });
            }
            for runtime in [8, 9, 10] {
                let stays = attach_and_detach(runtime, CYCLES);
                eprintln!(
                    ".NET {runtime}, {spinners} busy cores: {CYCLES} cycles, and the worker stayed in {stays}"
                );
            }
        });
    }
}

/// The runtime has two faults here. A detach while a new thread waits for the debugger lets a collection corrupt
/// that thread, and before .NET 10 a suspension waits for ever for a thread that has just ended.
#[test]
#[ignore = "slow"]
#[cfg(target_os = "linux")]
fn a_program_whose_threads_start_and_end_outlives_each_detach() {
    const CYCLES: usize = 400;
    for runtime in [8, 9, 10] {
        let mut program = Answering::new(&debuggee(Build::Debug, runtime), "short-threads");
        let mut client = Client::new();
        for cycle in 0..CYCLES {
            client.call("debug_attach", program.started.attach_arguments());
            let stopped = client.raw(json!({"name": "debug_stop", "arguments": {}}));
            let outcome = &stopped["structuredContent"];
            assert_eq!(
                outcome["result"], "stopped",
                ".NET {runtime}, cycle {cycle}: {stopped}"
            );
            let has_stayed = outcome["message"].is_string();
            assert!(
                !program.is_attached("") || has_stayed,
                ".NET {runtime}, cycle {cycle}"
            );
        }
    }
}

#[test]
#[cfg(unix)]
fn a_worker_that_cannot_leave_stays_silent_and_is_taken_over() {
    use super::client::assert_says;
    use super::system::{children_of, is_running};
    let mut program = Answering::new(&debuggee(Build::Debug, 10), "read-in-handler");
    let mut first = Client::new();
    first.call("debug_attach", program.started.attach_arguments());
    first.break_in("Busy.Answer");
    let [worker] = children_of(first.server_pid())[..] else {
        panic!("the server has one worker")
    };
    let stopped = first.raw(json!({"name": "debug_stop", "arguments": {}}));
    assert_says(&stopped["structuredContent"], &["handling an exception"]);
    drop(first);
    assert!(program.is_attached("stay") && is_running(worker));

    let mut second = Client::new();
    second.call("debug_attach", program.started.attach_arguments());
    assert_eq!(second.ask("list_breakpoints"), json!([]));
    second.call(
        "set_function_breakpoint",
        json!({"functionName": "Busy.Answer", "logMessage": "taken over"}),
    );
    assert!(program.is_attached("stay"));
    eventually("its breakpoint has logged", || {
        second.output() == "taken over\n"
    });
    second.kill_group();

    // Once the thread has left its handler, the worker leaves too.
    eventually("it has no debugger", || !program.is_attached("go"));
    eventually("the worker has ended", || !is_running(worker));
}
