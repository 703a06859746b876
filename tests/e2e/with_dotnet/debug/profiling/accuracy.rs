//! The shares and the bytes, beside those that the program has measured itself.

#![expect(clippy::print_stderr, reason = "the figures are reported")]

use std::os::unix::process::CommandExt;

use super::super::linux::self_contained::self_contained;
use super::*;
use crate::run::BINARY;

const NOBODY: u32 = 65534;

/// Profiles a whole run of the scene `Timed` as an ordinary user, and checks the report against what the scene prints.
fn check(runtime: u32, seconds: &str, flags: &[&str]) {
    let folder = system::shared_folder();
    let built = program(runtime);
    // An ordinary user may be unable to reach the build's folder.
    kit::run(Command::new("cp").arg(BINARY).arg(folder.path()));
    kit::copy(built.path.parent().unwrap(), &folder.path().join("app"));
    let mut command = Command::new(folder.path().join("mcp-discover"));
    command
        .args(["profile", "--json"])
        .args(flags)
        .arg("--")
        .arg(built.root.as_ref().unwrap().join("dotnet"))
        .args(["app/Prod.dll", "Timed", seconds])
        .envs(built.environment())
        .envs(system::temporary_variables(folder.path()))
        .current_dir(&folder);
    if kit::run(Command::new("id").arg("-u")).trim() == "0" {
        command.uid(NOBODY).gid(NOBODY);
    }
    let ran = finish(&mut command);
    assert_eq!(ran.code, 0, "{ran:?}");
    compare(&parse(&ran.stdout), &ran.stderr);
}

fn compare(report: &Value, printed: &str) {
    let cost = |text: &str| {
        let words: Vec<_> = text.split(' ').collect();
        let number = |index: usize| words.get(index)?.parse::<f64>().ok();
        Some((words[0].to_owned(), number(1)?, number(2)?))
    };
    let costs: Vec<_> = printed.lines().filter_map(cost).collect();
    assert_eq!(costs.len(), 4, "{printed}");
    let whole: f64 = costs.iter().map(|(_, ticks, _)| ticks).sum();
    for (name, ticks, bytes) in &costs {
        let method = format!("Scenes.Timed.{name}");
        let timed = row(report, "ownTime", &method);
        let (share, expected) = (timed["percent"].as_f64().unwrap(), 100.0 * ticks / whole);
        eprintln!("{name}: {share}%, and {expected:.1}% by the stopwatch");
        assert!(
            (share - expected).abs() <= 3.0,
            "{name} has {share}%, not {expected}%"
        );
        assert_eq!(timed["line"], line(&name.to_lowercase()));
        if *bytes > 1e6 {
            let allocated = row(report, "allocationsByLine", &method);
            let ratio = allocated["amount"].as_f64().unwrap() / bytes;
            eprintln!("{name}: {ratio:.3} times the bytes that it has counted");
            assert!(
                (ratio - 1.0).abs() <= 0.1,
                "{name} has {ratio} times its bytes"
            );
            assert_eq!(allocated["line"], timed["line"]);
        }
    }
    let sleepers = items(report, "ownTime").filter(|row| row["name"] == "Scenes.Timed.Doze");
    let share: f64 = sleepers.map(|row| row["percent"].as_f64().unwrap()).sum();
    assert!(share < 1.0, "the sleepers have {share}%");
    assert!(
        row(report, "waits", "Scenes.Timed.Doze")["amount"]
            .as_f64()
            .unwrap()
            > 150.0
    );
}

#[test]
#[ignore = "takes two minutes, and a stopwatch tells CPU time only on a quiet machine"]
fn the_shares_and_the_bytes_are_the_programs_own_on_every_runtime() {
    for runtime in [8, 9, 10] {
        check(runtime, "40", &[]);
    }
}

#[test]
fn a_self_contained_program_has_its_own_code_told_from_the_runtimes() {
    let folder = tempfile::tempdir().unwrap();
    let [program, _] = self_contained(folder.path());
    let started = program.start(&["stuck"]);
    let report = parse(&record(&started, "1", &["--json"]));
    let waits: Vec<_> = items(&report, "waits").collect();
    let is_own = |row: &&Value| {
        row["name"].as_str().unwrap().starts_with("Debuggee.") && row["line"].is_u64()
    };
    assert!(!waits.is_empty() && waits.iter().all(is_own), "{report:#}");
}

#[test]
fn a_loop_that_only_allocates_gets_its_time_and_sleepers_get_none() {
    let started = program(10).start(&["Timed", "600"]);
    let report = parse(&record(&started, "4", &["--json", "--unbroken"]));
    let share = |name: &str| {
        let rows =
            items(&report, "ownTime").filter(|row| row["name"] == format!("Scenes.Timed.{name}"));
        rows.map(|row| row["percent"].as_f64().unwrap())
            .sum::<f64>()
    };
    assert!(share("Buffers") > share("Work"), "{report:#}");
    assert!(share("Compute") > 50.0 && share("Doze") < 1.0, "{report:#}");
}

#[test]
#[ignore = "needs a quiet machine"]
fn blocking_reads_collections_and_short_threads_are_charged_rightly() {
    for runtime in [8, 9, 10] {
        for (kind, method) in [
            ("socket", "Compute"),
            ("collect", "CollectAndCompute"),
            ("threads", "Compute"),
        ] {
            let started = program(runtime).start(&["Mixed", kind]);
            let report = parse(&record(&started, "5", &["--json"]));
            let share = row(&report, "ownTime", &format!("Scenes.Mixed.{method}"))["percent"]
                .as_f64()
                .unwrap();
            eprintln!("{kind} on .NET {runtime}: {share}%");
            assert!(share > 65.0, "{kind} on .NET {runtime}: {report:#}");
        }
    }
}
