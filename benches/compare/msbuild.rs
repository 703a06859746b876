//! The share of a rebuild that the MSBuild package takes, by MSBuild's own performance summary.

use kit::{Sdk, Workspace};

use crate::BINARY;
use crate::measure::{Targets, median};

const REBUILDS: usize = 20;

pub fn run(targets: &mut Targets) {
    let workspace = Workspace::new(Sdk::Ten, BINARY.as_ref()).with_server();
    let source = std::fs::read_to_string(workspace.path("App/LoanTools.cs")).unwrap();
    let rebuild = |round: usize| {
        workspace.write(
            "App/LoanTools.cs",
            &source.replace("Lends a book", &format!("Lends book {round}")),
        );
        let mut build = workspace.command("App", "build -tl:off -clp:PerformanceSummary");
        // The build runs as a user's does, with the usual compiler server and the runtime's own settings.
        build
            .env_remove("UseSharedCompilation")
            .env_remove("SharedCompilationId");
        for (name, _) in kit::QUICK_BUILD {
            build.env_remove(name);
        }
        let log = kit::run(&mut build);
        let metadata =
            std::fs::read_to_string(workspace.path("App/mcp-metadata/mcp-metadata.json")).unwrap();
        assert!(metadata.contains(&format!("Lends book {round},")));
        (our_targets_ms(&log), elapsed_ms(&log))
    };
    // The first builds start the compiler server and warm it.
    let builds: Vec<_> = (0..REBUILDS + 3).map(rebuild).collect();
    workspace.dotnet("App", "build-server shutdown --vbcscompiler");

    let builds = &builds[3..];
    println!(
        "\n## A one-file rebuild with McpDiscover.Build\n\n| Median of {REBUILDS} | ms |\n| --- | ---: |"
    );
    println!(
        "| The build | {:.0} |",
        median(builds.iter().map(|build| build.1))
    );
    println!(
        "| All of the package's targets | {:.0} |\n",
        median(builds.iter().map(|build| build.0))
    );
    targets.at_most(
        "Their share, in percent",
        median(builds.iter().map(|(ours, whole)| 100.0 * ours / whole)),
        2.0,
    );
}

/// Adds up the lines such as `12 ms  McpDiscoverScan  1 calls`.
fn our_targets_ms(log: &str) -> f64 {
    let (_, summary) = log.split_once("Target Performance Summary").unwrap();
    let ours = summary.lines().filter(|line| line.contains("McpDiscover"));
    ours.map(|line| {
        line.split_whitespace()
            .next()
            .unwrap()
            .parse::<f64>()
            .unwrap()
    })
    .sum()
}

fn elapsed_ms(log: &str) -> f64 {
    let (_, time) = log.split_once("Time Elapsed ").unwrap();
    1e3 * time.trim().split(':').fold(0.0, |total, part| {
        total * 60.0 + part.parse::<f64>().unwrap()
    })
}
