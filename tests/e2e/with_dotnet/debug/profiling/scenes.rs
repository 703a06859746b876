//! Each slow program's cause is named, with its line.

use super::*;
use crate::run::assert_has;

fn first_lines(scene: &str) -> String {
    let report = record(&start(scene), "3", &[]);
    report.lines().take(5).collect::<Vec<_>>().join("\n")
}

#[test]
fn a_hot_method_is_named_and_a_sleeping_thread_is_not() {
    let lines = first_lines("cpu");
    assert_has(
        &lines,
        &["of the CPU time goes to Slow.Dedupe at Troubles.cs:21"],
    );
    assert!(!lines.contains("Slow.Idle"), "{lines}");
}

#[test]
fn a_storm_of_allocations_is_named() {
    let place = format!(
        "of that in Scenes.Storm.Concat at Costs.cs:{}, mostly as string",
        line("concat")
    );
    assert_has(&first_lines("alloc"), &["It allocates", &place]);
}

#[test]
fn a_starved_pool_is_named() {
    assert_has(
        &first_lines("starve"),
        &["starved", "in Slow.Handle at Troubles.cs:32"],
    );
}

#[cfg(target_os = "linux")]
#[test]
fn contention_and_exceptions_have_their_lines_and_an_await_throws_nothing_new() {
    for runtime in [8, 10] {
        let started = program(runtime).start(&["Quarrel"]);
        let report = parse(&record(&started, "2", &["--json"]));
        assert_eq!(
            row(&report, "contention", "Scenes.Quarrel.Hold")["line"],
            line("contend")
        );
        let thrown = row(&report, "exceptionsByLine", "Scenes.Quarrel.ParseAsync");
        assert_eq!(thrown["line"], line("parse"));
        assert_eq!(thrown["percent"], 100.0, "{report:#}");
        assert_eq!(thrown["mostly"], "System.FormatException");
        assert_eq!(report["lostEvents"], 0);
    }
}

#[test]
fn a_command_is_recorded_from_its_start_to_its_end() {
    let program = program(10);
    let folder = system::shared_folder();
    let mut command = system::binary();
    let host = program
        .root
        .as_ref()
        .unwrap()
        .join(system::executable("dotnet"));
    command
        .args(["profile", "--json", "--"])
        .args([&host, &program.path].map(|path| system::spelling(path)))
        .args(["Timed", "1"])
        .envs(program.environment())
        .current_dir(&folder);
    let ran = finish(&mut command);
    assert_has(&ran.stderr, &["ready", "Compute "]);
    let report = parse(&ran.stdout);
    assert_eq!(
        row(&report, "ownTime", "Scenes.Timed.Compute")["line"],
        line("compute")
    );
}
