//! The scan beside the least that any scanner must do, and beside a good C# one.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use kit::{Fixture, Sdk};

use crate::measure::{Cost, Targets, compare};
use crate::{BINARY, instructions};

const ORIGINAL: &str = "mcp-discover-dotnet";

/// The sample server's build folder.
pub fn server() -> PathBuf {
    Fixture::new("bench-server", &["Bookshelf"])
        .dotnet(Sdk::Ten, "build Bookshelf -c Release -o out")
        .build()
        .join("out")
}

pub fn run(targets: &mut Targets) {
    let has_original = Command::new(ORIGINAL).arg("--help").output().is_ok();
    let [ours, floor, csharp] = scanners(
        "The four-tool server's build folder",
        &server(),
        41,
        has_original,
    );
    let what = "CPU time over the floor's";
    targets.out_of_reach(what, ours.cpu_ms / floor.cpu_ms, 1.5, 2.3);
    let lead = csharp.cpu_ms / ours.cpu_ms;
    targets.out_of_reach("The C# scanner's CPU time over ours", lead, 30.0, 19.0);

    // The original is left out: one of the SDK's DLLs crashes it.
    let [ours, floor, csharp] = scanners("The .NET SDK", Sdk::Ten.root(), 21, false);
    targets.out_of_reach(what, ours.cpu_ms / floor.cpu_ms, 0.8, 1.05);
    targets.at_least(
        "The C# scanner's CPU time over ours",
        csharp.cpu_ms / ours.cpu_ms,
        4.0,
    );
    targets.at_most("Peak MiB", ours.peak_mib, 16.0);
    targets.at_least(
        "Cores in use (CPU time over wall time)",
        ours.cpu_ms / ours.wall_ms,
        1.3,
    );

    let mut version = Command::new(BINARY);
    version.arg("--version");
    compare("Start-up", 101, &mut [("mcp-discover --version", version)]);
    println!(
        "- The binary's size: {:.2} MiB",
        Path::new(BINARY).metadata().unwrap().len() as f64 / f64::from(1 << 20)
    );
}

/// Gives the costs of our scan, the floor and the C# scanner.
fn scanners(title: &str, input: &Path, rounds: usize, with_original: bool) -> [Cost; 3] {
    let scratch = tempfile::tempdir().unwrap();
    let output = |name: &str| scratch.path().join(name);
    let csharp_project = Fixture::bare("srm-baseline", &["benches/baselines/srm-baseline"]);
    let csharp_dll = csharp_project
        .dotnet(Sdk::Ten, "build srm-baseline -c Release -o out")
        .build()
        .join("out/SrmBaseline.dll");

    let ours = scan_command(input, &output("ours"));
    let floor = floor_command(input);
    let mut csharp = Sdk::Ten.command();
    csharp.arg(csharp_dll).arg(input).arg(output("csharp"));
    let mut programs = vec![
        ("mcp-discover", ours),
        ("rust-floor pread", floor),
        ("srm-baseline", csharp),
    ];
    if with_original {
        let mut original = Command::new(ORIGINAL);
        Sdk::Ten.configure(original.arg(input).arg(output("original")).arg("-o"));
        programs.push((ORIGINAL, original));
    }
    let dlls = kit::files(input)
        .iter()
        .filter(|file| file.extension().is_some_and(|ending| ending == "dll"))
        .count();
    let costs = compare(&format!("{title} ({dlls} DLLs)"), rounds, &mut programs);
    instructions::report(&[
        ("mcp-discover", &programs[0].1),
        ("the floor", &programs[1].1),
    ]);
    [costs[0], costs[1], costs[2]]
}

/// The scan has a timestamp, as by default, so that every run writes its file as the C# scanner's does.
pub fn scan_command(input: &Path, output: &Path) -> Command {
    let mut scan = Command::new(BINARY);
    scan.arg(input).arg(output).arg("-o");
    scan.env_remove("SOURCE_DATE_EPOCH");
    scan
}

pub fn floor_command(input: &Path) -> Command {
    static FLOOR: LazyLock<PathBuf> = LazyLock::new(build_floor);
    let threads = std::thread::available_parallelism().unwrap();
    let mut floor = Command::new(&*FLOOR);
    floor.arg("pread").arg(input).arg(threads.to_string());
    floor
}

fn build_floor() -> PathBuf {
    let target = kit::repo("target/floor");
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["build", "--release", "--example", "floor", "--target-dir"])
        .arg(&target);
    kit::run(cargo.current_dir(kit::repo("benches/baselines/rust-floor")));
    target.join("release/examples/floor")
}
