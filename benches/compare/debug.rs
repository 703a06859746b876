//! The debug server beside a C# MCP server, beside a plain run, and beside its own cheapest case.

use std::path::PathBuf;

use kit::{Fixture, Sdk};
use serde_json::json;

use crate::BINARY;
use crate::client::Client;
use crate::measure::{Targets, median, once, timed};

const ROUNDS: usize = 11;

/// Measures two things in turn, and prints and gives their medians.
fn pair(names: [&str; 2], rounds: usize, mut both: impl FnMut() -> [f64; 2]) -> [f64; 2] {
    let runs: Vec<_> = (0..=rounds).map(|_| both()).collect();
    let medians = [0, 1].map(|side| median(runs[1..].iter().map(|run| run[side])));
    println!(
        "| {} | {:.2} |\n| {} | {:.2} |",
        names[0], medians[0], names[1], medians[1]
    );
    medians
}

pub fn debuggee() -> PathBuf {
    let fixture = Fixture::new("bench-debuggee", &["Debuggee", "Extra"])
        .dotnet(Sdk::Ten, "build Debuggee -o out");
    fixture.build().join("out/Debuggee.dll")
}

pub fn run(targets: &mut Targets) {
    let server = crate::scan::server().join("Bookshelf.dll");
    let program = debuggee();
    println!("\n## The debug server\n\n| Median | ms |\n| --- | ---: |");

    let listed = |mut client: Client| {
        assert!(client.ask("tools/list", json!({}))["tools"].is_array());
        client
    };
    let [ours, csharp] = pair(
        [
            "Start to `tools/list`",
            "The same for a C# server of four tools",
        ],
        ROUNDS,
        || {
            [
                timed(|| listed(Client::of(BINARY.as_ref()))),
                timed(|| listed(Client::start(Sdk::Ten.command().arg(&server)))),
            ]
        },
    );

    let mut client = Client::of(BINARY.as_ref());
    let [debugged, plain] = pair(
        [
            "Launch to a breakpoint in `Main`",
            "A plain run, start to exit",
        ],
        ROUNDS,
        || {
            let debugged =
                timed(|| client.run_to(&program, &["exit", "0"], json!({"functionName": "Main"})));
            client.call("debug_stop", json!({}));
            [
                debugged,
                once(Sdk::Ten.command().arg(&program).args(["exit", "0"])).wall_ms,
            ]
        },
    );

    let stop = client.run_to(
        &program,
        &["values"],
        json!({"file": kit::repo("fixtures/Debuggee/Values.cs"), "content": "// @values"}),
    );
    let lists = ["million", "hundred"].map(|name| {
        client.call(
            "evaluate",
            json!({"expression": name, "frameId": stop["frameId"]}),
        )
    });
    let [million, hundred] = pair(
        [
            "`get_variables`: the first 100 of a million items",
            "The same of a hundred",
        ],
        41,
        || {
            lists.each_ref().map(|list| {
                timed(|| {
                    client.call(
                        "get_variables",
                        json!({"variablesReference": list["variablesReference"]}),
                    )
                })
            })
        },
    );
    client.call("debug_stop", json!({}));

    println!();
    targets.at_least(
        "The C# server's time to `tools/list` over ours",
        csharp / ours,
        20.0,
    );
    targets.at_most(
        "Launch to a breakpoint over a plain run",
        debugged / plain,
        3.0,
    );
    targets.at_most(
        "A million items' first page over a hundred's",
        million / hundred,
        2.0,
    );
}
