//! Saved recordings, and the other outputs.

use super::*;
use crate::diff_properties::judge;
use crate::run::assert_has;

#[test]
fn a_saved_recording_gives_the_same_report_and_a_bad_one_is_named() {
    let started = start("cpu");
    let live = record(&started, "2", &["--save", "a.nettrace"]);
    assert_eq!(run(&started, &["a.nettrace"]).stdout, live);
    let detail = run(&started, &["a.nettrace", "--method", "dedupe"]).stdout;
    assert_has(&detail, &["Its callers", "Slow.Report", "Troubles.cs:21"]);
    run(&started, &["a.nettrace", "--method", "Dedup"]).assert_fails(1, &["Nearest: Slow.Dedupe"]);

    let path = |name: &str| started.temp.path().join(name);
    let bytes = std::fs::read(path("a.nettrace")).unwrap();
    let read = |content: &[u8]| {
        std::fs::write(path("b.nettrace"), content).unwrap();
        run(&started, &["b.nettrace"])
    };
    assert_has(
        &read(&bytes).stdout,
        &["It shows wall time.", "Slow.Dedupe"],
    );
    assert_has(
        &read(&bytes[..bytes.len() - 100]).stdout,
        &["The file is cut short"],
    );
    read(b"Hello").assert_fails(1, &["b.nettrace", "NetTrace"]);
    read(b"Nettrace\0\0\0\0\x06\0\0\0\0\0\0\0").assert_fails(1, &["b.nettrace", "version 6"]);
    let mut damaged = bytes.clone();
    let block = memchr::memmem::rfind(&bytes, b"EventBlock").unwrap();
    damaged[block] = b'X';
    read(&damaged).assert_fails(1, &["b.nettrace", "damaged"]);

    let times = std::fs::read_to_string(path("a.nettrace.cpu")).unwrap();
    let first_lines: String = times.split_inclusive('\n').take(9).collect();
    std::fs::write(path("b.nettrace.cpu"), first_lines).unwrap();
    read(&bytes).assert_fails(1, &["b.nettrace", ".cpu file", "cut short"]);

    record(&started, "1", &["--save", "c.nettrace"]);
    std::fs::copy(path("c.nettrace.cpu"), path("b.nettrace.cpu")).unwrap();
    read(&bytes).assert_fails(1, &["b.nettrace", "belongs to another recording"]);
}

#[test]
fn a_baseline_shows_what_has_grown() {
    let before = start("cpu");
    record(&before, "2", &["--save", "before.nettrace"]);
    let baseline = system::spelling(&before.temp.path().join("before.nettrace"));
    let report = parse(&record(
        &start("alloc"),
        "2",
        &["--baseline", &baseline, "--json"],
    ));
    let times = report["comparison"]["timeMs"].as_array().unwrap();
    assert_eq!(times[0]["name"], "Scenes.Storm.Concat");
    assert_eq!(times[times.len() - 1]["name"], "Slow.Dedupe");
    assert_eq!(
        report["comparison"]["allocatedBytes"][0]["name"],
        "Scenes.Storm.Concat"
    );
}

#[test]
fn speedscopes_own_schema_accepts_the_export() {
    let export = parse(&record(&start("cpu"), "2", &["--format", "speedscope"]));
    let schema =
        kit::node_client().join("node_modules/speedscope/dist/release/file-format-schema.json");
    let is_valid = judge(&parse(&std::fs::read_to_string(schema).unwrap()));
    assert!(is_valid(&export) && !is_valid(&export["profiles"][0]));
    let frames = export["shared"]["frames"].as_array().unwrap();
    let dedupe = frames
        .iter()
        .position(|frame| frame["name"] == "Slow.Dedupe")
        .unwrap();
    let has_it = |stack: &Value| stack.as_array().unwrap().contains(&dedupe.into());
    assert!(items(&export["profiles"][0], "samples").any(has_it));
}

#[test]
#[ignore = "needs Chromium"]
fn the_flame_graph_works_in_chromium() {
    let started = start("cpu");
    record(&started, "5", &["--html", "flame.html", "--unbroken"]);
    let mut node = Command::new("node");
    node.arg(kit::repo("tests/client/flame_graph.mjs"));
    node.arg(started.temp.path().join("flame.html"));
    assert_has(&kit::run(&mut node), &["The page works."]);
}
