//! The heap reader beside ClrMD, on dumps of heap-maker.

use std::path::Path;
use std::process::Command;

use kit::{HeapMaker, Sdk, clrmd_baseline};

use crate::BINARY;
use crate::measure::{Targets, compare, median};

pub const LARGE: usize = 10_000_000;
pub const SMALL: usize = 1_000_000;
const NEEDLE: &str = "HeapMaker.Needle";

pub fn ours(command: &str, subject: impl AsRef<std::ffi::OsStr>, flags: &[&str]) -> Command {
    let mut ours = Command::new(BINARY);
    Sdk::Ten.configure(ours.arg(command).arg(subject).args(flags));
    ours
}

fn dump(maker: &HeapMaker, path: &Path) {
    print!(
        "- {}",
        kit::run(ours("dump", maker.pid(), &["-o"]).arg(path))
    );
}

pub fn run(targets: &mut Targets) {
    let scratch = tempfile::tempdir().unwrap();
    let [small, large] = ["small.dmp", "large.dmp"].map(|name| scratch.path().join(name));
    println!("\n## Pauses of a live process with 10 million objects\n");
    let maker = HeapMaker::start(LARGE, "mixed", &[]);
    for (command, flags) in [
        ("stacks", &[][..]),
        ("tasks", &[]),
        ("strings", &[]),
        ("heap", &[]),
        ("roots", &["--type", NEEDLE]),
    ] {
        let paused = |_| {
            let answer: serde_json::Value =
                serde_json::from_str(&kit::run(ours(command, maker.pid(), flags).arg("--json")))
                    .unwrap();
            answer["pausedMs"].as_f64().unwrap()
        };
        println!("- {command}: {} ms", median((0..3).map(paused)));
    }
    dump(&maker, &large);
    drop(maker);
    dump(&HeapMaker::start(SMALL, "mixed", &[]), &small);
    // Writing the dumps to the disk must not fall into the measurements.
    kit::run(&mut Command::new("sync"));

    // The command, its flags, the baseline's job, and the least speed-up and the most MiB.
    let jobs: [(_, &[_], &[_], _, _); 6] = [
        ("tasks", &[], &["tasks"], 5.0, Some(128.0)),
        ("strings", &[], &["strings"], 5.0, Some(128.0)),
        ("stacks", &[], &["stacks"], 2.0, None),
        ("heap", &[], &["histogram"], 8.0, Some(64.0)),
        ("roots", &["--type", NEEDLE], &["root", NEEDLE], 8.0, None),
        (
            "heap",
            &["--retained"],
            &["root", NEEDLE],
            1.0,
            Some(64.0 * LARGE as f64 / f64::from(1 << 20)),
        ),
    ];
    for (command, flags, job, speed_up, mib) in jobs {
        let mut baseline = clrmd_baseline();
        baseline.arg(&large).args(job);
        let programs = &mut [
            ("mcp-discover", ours(command, &large, flags)),
            ("clrmd-baseline", baseline),
            (
                "mcp-discover, 1 million objects",
                ours(command, &small, flags),
            ),
        ];
        let costs = compare(
            &format!("{command} {} on 10 million objects", flags.join(" ")),
            5,
            programs,
        );
        targets.at_least(
            "The baseline's wall time over ours",
            costs[1].wall_ms / costs[0].wall_ms,
            speed_up,
        );
        targets.at_most(
            "Wall time over that for 1 million objects",
            costs[0].wall_ms / costs[2].wall_ms,
            10.0,
        );
        mib.into_iter()
            .for_each(|mib| targets.at_most("Peak MiB", costs[0].peak_mib, f64::floor(mib)));
    }
}
