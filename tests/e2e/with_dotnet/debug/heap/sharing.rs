//! Questions that overlap, fail or are cancelled.

use super::super::client::eventually;
use super::super::wire::Wire;
use super::*;
use crate::run::assert_has;

fn hidden_entries(running: &Running) -> usize {
    let names = running
        .started
        .temp
        .path()
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().file_name());
    names
        .filter(|name| name.to_string_lossy().starts_with('.'))
        .count()
}

#[test]
fn readers_of_one_process_take_turns_and_make_no_dump() {
    let running = Running::new(RUNTIMES[2], &["leaks", "300000"], WORKSTATION_GC);
    let log = running.path("log");
    let mut wire = Wire::of(
        running
            .command()
            .args(["debug", "--log-level", "debug", "--log-file"])
            .arg(&log),
    );
    std::thread::scope(|scope| {
        scope.spawn(|| running.json(&["heap", &running.pid()]));
        for result in
            wire.call_at_once(5, "get_heap_histogram", &running.started.attach_arguments())
        {
            assert_eq!(
                find(
                    &result["structuredContent"],
                    "typeName",
                    "Debuggee.Leaks.Subscriber"
                )["count"],
                500
            );
        }
    });
    let log = std::fs::read_to_string(log).unwrap();
    assert!(
        log.matches("get_heap_histogram").count() == 5 && !log.contains("dump"),
        "{log}"
    );
    running.assert_runs();
}

#[test]
fn reads_that_fail_evict_no_snapshot() {
    let running = Running::new(RUNTIMES[2], &["leaks", "10"], WORKSTATION_GC);
    let mut client = running.client();
    let first = client.read(
        "get_heap_histogram",
        &running.started.attach_arguments(),
        json!({}),
    );
    for attempt in 0..5 {
        let path = running.path(&format!("{attempt}.dmp"));
        std::fs::write(&path, "text").unwrap();
        client.assert_refuses(
            "get_heap_histogram",
            json!({"dumpPath": path}),
            &["not a dump"],
        );
    }
    let again = client.read(
        "get_heap_histogram",
        &json!({"snapshotId": first["snapshotId"]}),
        json!({}),
    );
    assert_eq!(again["items"], first["items"]);
}

#[test]
fn a_dump_that_is_cancelled_or_interrupted_leaves_no_file() {
    let running = Running::new(RUNTIMES[2], &["leaks", "1000000"], WORKSTATION_GC);
    let interrupt = |how: &dyn Fn()| {
        eventually("the dump has begun", || hidden_entries(&running) > 0);
        how();
        eventually("the unfinished dump is gone", || {
            hidden_entries(&running) == 0
        });
        running.assert_runs();
        assert!(!running.path("whole.dmp").exists());
    };
    for signal in ["TERM", "KILL"] {
        let mut command = running
            .command()
            .args(["dump", &running.pid(), "-o", "whole.dmp"])
            .spawn()
            .unwrap();
        interrupt(&|| system::signal(signal, &command.id().to_string()));
        assert!(!command.wait().unwrap().success());
    }

    let wire = std::cell::RefCell::new(Wire::of(running.command().arg("debug")));
    let arguments = json!({"pid": running.started.pid, "path": running.path("whole.dmp")});
    wire.borrow_mut().begin(1, "capture_dump", &arguments);
    let cancel =
        json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}});
    interrupt(&|| wire.borrow_mut().send(cancel.to_string()));
    assert_has(
        &running.text(&["dump", &running.pid(), "-o", "whole.dmp"]),
        &["whole.dmp"],
    );
}
