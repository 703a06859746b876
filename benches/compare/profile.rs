//! What a recording costs the recorded program, and how fast a recording is read.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use kit::{Fixture, Sdk};

use crate::BINARY;
use crate::measure::{Targets, compare, median};

const ROUNDS: usize = 15;
const SECONDS: u64 = 2;

/// A scene of the program `Prod`. It is ended when this is dropped.
struct Scene(Child);

impl Scene {
    fn start(arguments: &[&str]) -> Self {
        let folder = Fixture::new("production-Release", &["Production"])
            .dotnet(Sdk::Ten, "build Production -c Release")
            .build();
        let mut command = Command::new(kit::runtime_root(10).join("dotnet"));
        command
            .arg(folder.join("Production/Prod/bin/Release/net8.0/Prod.dll"))
            .args(arguments)
            .env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1");
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut scene = Self(child.unwrap());
        assert_eq!(scene.next_line(), "ready");
        scene
    }

    fn next_line(&mut self) -> String {
        let mut lines = BufReader::new(self.0.stdout.as_mut().unwrap()).lines();
        lines.next().unwrap().unwrap()
    }

    fn rounds_done(&mut self) -> f64 {
        writeln!(self.0.stdin.as_mut().unwrap()).unwrap();
        self.next_line().parse().unwrap()
    }

    /// The rounds that the scene does in a second, while this work is done.
    fn speed_during(&mut self, work: impl FnOnce()) -> f64 {
        let (before, start) = (self.rounds_done(), Instant::now());
        work();
        (self.rounds_done() - before) / start.elapsed().as_secs_f64()
    }

    fn recording(&self, seconds: u64, flags: &[&str]) -> Command {
        let mut command = Command::new(BINARY);
        command.args([
            "profile",
            &self.0.id().to_string(),
            "--seconds",
            &seconds.to_string(),
        ]);
        command.args(flags);
        command
    }
}

impl Drop for Scene {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

pub fn run(targets: &mut Targets) {
    slowdown(targets);
    reading(targets);
}

fn slowdown(targets: &mut Targets) {
    let mut scene = Scene::start(&["Throughput"]);
    let rest = || std::thread::sleep(Duration::from_secs(SECONDS));
    rest();
    let mut round = || {
        let alone = scene.speed_during(rest);
        [&[][..], &["--unbroken"]].map(|flags| {
            let mut recording = scene.recording(SECONDS, flags);
            let recorded = scene.speed_during(|| drop(kit::run(&mut recording)));
            100.0 * (alone / recorded - 1.0)
        })
    };
    let rounds: Vec<_> = (0..ROUNDS).map(|_| round()).collect();
    let [bursts, unbroken] = [0, 1].map(|kind| median(rounds.iter().map(|round| round[kind])));
    println!("\n## A recording of one busy thread among 20 others\n");
    println!("- With `--unbroken`, the program takes {unbroken:.1}% longer.");
    targets.at_most("The percent that it takes longer by default", bursts, 10.0);
}

fn reading(targets: &mut Targets) {
    let scratch = tempfile::tempdir().unwrap();
    let [short, long] = [3, 30].map(|seconds| {
        let path = scratch.path().join(format!("{seconds}.nettrace"));
        let scene = Scene::start(&["Timed", "600"]);
        kit::run(
            scene
                .recording(seconds, &["--unbroken", "--save"])
                .arg(&path),
        );
        println!(
            "- A recording of {seconds} s has {} bytes.",
            path.metadata().unwrap().len()
        );
        path
    });
    let with = |program: &str, arguments: &[&str], path: &Path| {
        let mut command = Command::new(program);
        command.args(arguments).arg(path);
        command
    };
    let programs = &mut [
        ("mcp-discover, 3 s", with(BINARY, &["profile"], &short)),
        ("mcp-discover, 30 s", with(BINARY, &["profile"], &long)),
        ("sha256sum, 30 s", with("sha256sum", &[], &long)),
    ];
    let costs = compare(
        "The report of a saved recording of 200 threads",
        ROUNDS,
        programs,
    );
    targets.at_most(
        "Our wall time over the hash's",
        costs[1].wall_ms / costs[2].wall_ms,
        3.0,
    );
    targets.at_most(
        "Ten times the recording over the short one",
        costs[1].wall_ms / costs[0].wall_ms,
        12.0,
    );
}
