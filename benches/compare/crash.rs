//! Triage and a debug session on the dump of a crash, beside ClrMD's histogram of the same dump.

use std::path::Path;
use std::process::Command;

use kit::{HeapMaker, clrmd_baseline};
use serde_json::json;

use crate::BINARY;
use crate::client::Client;
use crate::heap::{LARGE, SMALL, ours};
use crate::measure::{Targets, compare, median, timed};

const ROUNDS: usize = 7;
/// Opening a dump is so short that a median of few rounds would be mostly noise.
const OPENING_ROUNDS: usize = 41;

pub fn run(targets: &mut Targets) {
    let scratch = tempfile::tempdir().unwrap();
    let [small, large] = ["small.dmp", "large.dmp"].map(|name| scratch.path().join(name));
    HeapMaker::crash(SMALL, &small);
    HeapMaker::crash(LARGE, &large);
    // Writing the dumps to the disk must not fall into the measurements.
    kit::run(&mut Command::new("sync"));

    let verdict = kit::run(&mut ours("heap", &large, &["--triage"]));
    assert!(verdict.contains("the shop is closed"), "{verdict}");
    let mut baseline = clrmd_baseline();
    baseline.arg(&large).arg("histogram");
    let programs = &mut [
        ("mcp-discover", ours("heap", &large, &["--triage"])),
        ("clrmd-baseline's histogram", baseline),
    ];
    let costs = compare("Triage of a crash, 10 million objects", ROUNDS, programs);
    let ratio = costs[0].wall_ms / costs[1].wall_ms;
    targets.at_most("Our wall time over the baseline's", ratio, 0.5);

    let mut client = Client::of(BINARY.as_ref());
    let rounds: Vec<_> = (0..OPENING_ROUNDS)
        .map(|_| [&small, &large].map(|dump| time_to_open(&mut client, dump)))
        .collect();
    let [small_ms, large_ms] = [0, 1].map(|size| median(rounds.iter().map(|round| round[size])));
    println!(
        "\n## debug_open_dump\n\n- 1 million objects: {small_ms:.1} ms\n- 10 million: {large_ms:.1} ms"
    );
    // This allows for noise. Work that grew with the heap would take up to ten times as long.
    targets.at_most("The second over the first", large_ms / small_ms, 1.25);
}

fn time_to_open(client: &mut Client, dump: &Path) -> f64 {
    let milliseconds = timed(|| {
        let opened = client.call("debug_open_dump", json!({"dumpPath": dump}));
        assert!(
            opened.to_string().contains("the shop is closed"),
            "{opened}"
        );
    });
    client.call("debug_stop", json!({}));
    milliseconds
}
