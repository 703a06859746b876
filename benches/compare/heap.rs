//! The heap reader beside ClrMD, on dumps of heap-maker.

use std::path::Path;
use std::process::Command;

use kit::{HeapMaker, Sdk, clrmd_baseline};

use crate::BINARY;
use crate::measure::{Targets, compare, median};

pub const LARGE: usize = 10_000_000;
pub const SMALL: usize = 1_000_000;
const NEEDLE: &str = "HeapMaker.Needle";

/// A question about the heap, with its targets.
struct Question {
    command: &'static [&'static str],
    baseline_job: &'static [&'static str],
    /// The least that the baseline's time may be, divided by ours.
    speed_up: f64,
    /// Where that target is out of reach, the least that passes.
    guard: Option<f64>,
    /// The most that ten times the objects may take, divided by the time for a tenth.
    growth: f64,
    peak_mib: Option<f64>,
    /// Where that target is out of reach, the most that passes.
    peak_guard: Option<f64>,
}

const QUESTIONS: [Question; 6] = [
    Question {
        command: &["tasks"],
        baseline_job: &["tasks"],
        speed_up: 12.0,
        guard: Some(5.0),
        growth: 10.0,
        peak_mib: Some(128.0),
        peak_guard: None,
    },
    Question {
        command: &["strings"],
        baseline_job: &["strings"],
        speed_up: 12.0,
        guard: Some(7.0),
        growth: 10.0,
        peak_mib: Some(128.0),
        peak_guard: None,
    },
    Question {
        command: &["stacks"],
        baseline_job: &["stacks"],
        speed_up: 2.0,
        guard: None,
        growth: 10.0,
        peak_mib: None,
        peak_guard: None,
    },
    Question {
        command: &["heap"],
        baseline_job: &["histogram"],
        speed_up: 20.0,
        guard: Some(11.0),
        growth: 10.0,
        peak_mib: Some(64.0),
        peak_guard: None,
    },
    Question {
        command: &["roots", "--type", NEEDLE],
        baseline_job: &["root", NEEDLE],
        speed_up: 10.0,
        guard: Some(5.5),
        growth: 10.0,
        peak_mib: Some(160.0),
        peak_guard: Some(170.0),
    },
    Question {
        command: &["heap", "--retained"],
        baseline_job: &["root", NEEDLE],
        speed_up: 3.0,
        guard: Some(1.7),
        growth: 12.0,
        peak_mib: Some(610.0),
        peak_guard: None,
    },
];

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

    for question in &QUESTIONS {
        question.measure(targets, &small, &large);
    }
}

impl Question {
    fn measure(&self, targets: &mut Targets, small: &Path, large: &Path) {
        let (command, flags) = (self.command[0], &self.command[1..]);
        let mut baseline = clrmd_baseline();
        baseline.arg(large).args(self.baseline_job);
        let programs = &mut [
            ("mcp-discover", ours(command, large, flags)),
            ("clrmd-baseline", baseline),
            (
                "mcp-discover, 1 million objects",
                ours(command, small, flags),
            ),
        ];
        let title = format!("{} on 10 million objects", self.command.join(" "));
        let costs = compare(&title, 5, programs);

        let what = "The baseline's wall time over ours";
        let speed_up = costs[1].wall_ms / costs[0].wall_ms;
        match self.guard {
            Some(guard) => targets.out_of_reach(what, speed_up, self.speed_up, guard),
            None => targets.at_least(what, speed_up, self.speed_up),
        }
        let growth = costs[0].wall_ms / costs[2].wall_ms;
        targets.at_most(
            "Wall time over that for 1 million objects",
            growth,
            self.growth,
        );
        let peak = costs[0].peak_mib;
        match (self.peak_mib, self.peak_guard) {
            (Some(mib), Some(guard)) => targets.out_of_reach("Peak MiB", peak, mib, guard),
            (Some(mib), None) => targets.at_most("Peak MiB", peak, mib),
            (None, _) => {}
        }
    }
}
