//! The contract beside asking the server for it, and `check` and `diff` beside the scan and beside smaller inputs.

use std::ffi::OsStr;
use std::process::Command;

use kit::Sdk;

use crate::BINARY;
use crate::measure::{Targets, compare};

fn ours(arguments: &[&dyn AsRef<OsStr>]) -> Command {
    let mut command = Command::new(BINARY);
    Sdk::Ten.configure(command.args(arguments));
    command
}

pub fn run(targets: &mut Targets) {
    let (server, scratch) = (crate::scan::server(), tempfile::tempdir().unwrap());
    let out = |name: &str| scratch.path().join(name);
    let costs = compare(
        "A server's contract",
        21,
        &mut [
            ("scan", ours(&[&"scan", &server, &out("scan")])),
            ("check", ours(&[&"check", &server])),
            (
                "Starting the server and listing it",
                ours(&[
                    &"verify",
                    &"--save",
                    &out("live.json"),
                    &"--",
                    &server.join("Bookshelf"),
                ]),
            ),
        ],
    );
    targets.at_least(
        "The server's wall time over the scan's",
        costs[2].wall_ms / costs[0].wall_ms,
        50.0,
    );
    targets.at_most(
        "check's wall time over the scan's",
        costs[1].wall_ms / costs[0].wall_ms,
        2.0,
    );

    let mut programs = Vec::new();
    for (tools, names) in [
        (500, ["scan, 500 tools", "diff, 500 tools"]),
        (5000, ["scan, 5,000 tools", "diff, 5,000 tools"]),
    ] {
        let (build, folder) = (
            kit::random_server(3, tools, "2.4.0"),
            out(&tools.to_string()),
        );
        kit::run(&mut ours(&[&"scan", &build, &folder]));
        let (old, new) = (
            folder.join("Random.mcp-contract.json"),
            folder.join("new.json"),
        );
        std::fs::write(
            &new,
            std::fs::read_to_string(&old)
                .unwrap()
                .replace("\"integer\"", "\"number\""),
        )
        .unwrap();
        programs.extend(names.into_iter().zip([
            ours(&[&"scan", &build, &folder]),
            ours(&[&"diff", &old, &new, &"--fail-on=never"]),
        ]));
    }
    let costs = compare(
        "Large contracts, with every integer made a number",
        7,
        &mut programs,
    );
    targets.at_most(
        "The scan of 5,000 tools over that of 500",
        costs[2].wall_ms / costs[0].wall_ms,
        12.0,
    );
    targets.at_most(
        "The diff of 5,000 tools over that of 500",
        costs[3].wall_ms / costs[1].wall_ms,
        12.0,
    );
}
