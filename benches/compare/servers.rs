//! The scan and `check` of whole servers, beside the floor.
//!
//! `MCP_DISCOVER_SERVERS` may name a folder that holds the build folders of other servers, which are then measured too.

use std::path::Path;
use std::process::Command;

use crate::measure::{Cost, Targets, compare, measure, median};
use crate::scan::{floor_command, scan_command};
use crate::{BINARY, instructions};

const TOOLS: usize = 40;

/// The scan, `check` and the floor, on one build folder.
fn programs(server: &Path, output: &Path) -> [(&'static str, Command); 3] {
    let mut check = Command::new(BINARY);
    check.arg("check").arg(server).arg("--fail-on=never");
    [
        ("The scan", scan_command(server, output)),
        ("`check`", check),
        ("the floor", floor_command(server)),
    ]
}

/// The number of tools in the catalog that a scan has written.
fn tool_count(output: &Path) -> usize {
    let catalog = std::fs::read_to_string(output.join("mcp-metadata.json")).unwrap();
    catalog.matches(r#""Kind": "Tool""#).count()
}

fn generated(tools: usize, rounds: usize) -> Vec<Cost> {
    let output = tempfile::tempdir().unwrap();
    let mut programs = programs(&kit::realistic_server(tools), output.path());
    let title = format!("A realistic server with {tools} tools");
    let costs = compare(&title, rounds, &mut programs);
    let contract = std::fs::read_to_string(output.path().join("Server.mcp-contract.json")).unwrap();
    let contract: serde_json::Value = serde_json::from_str(&contract).unwrap();
    assert_eq!(contract["tools"].as_array().unwrap().len(), tools);
    instructions::report(&programs.each_ref().map(|(name, command)| (*name, command)));
    costs
}

pub fn run(targets: &mut Targets) {
    let costs = generated(TOOLS, 41);
    let over_floor = |program: usize| costs[program].cpu_ms / costs[2].cpu_ms;
    targets.out_of_reach(
        "The scan's CPU time over the floor's",
        over_floor(0),
        2.0,
        4.5,
    );
    targets.out_of_reach("That of `check` over the floor's", over_floor(1), 2.5, 19.0);

    let larger = generated(10 * TOOLS, 11);
    let growth = |program: usize| larger[program].cpu_ms / costs[program].cpu_ms;
    targets.at_most("The scan of ten times the server", growth(0), 10.0);
    targets.out_of_reach("`check` of ten times the server", growth(1), 10.0, 14.0);

    if let Some(folder) = std::env::var_os("MCP_DISCOVER_SERVERS") {
        given_servers(targets, folder.as_ref());
    }
}

fn given_servers(targets: &mut Targets, folder: &Path) {
    println!("\n## The servers in {}\n", folder.display());
    println!(
        "| Server | Tools | The floor's CPU ms | The scan over the floor | `check` over the floor |"
    );
    println!("| --- | ---: | ---: | ---: | ---: |");
    let entries = folder.read_dir().unwrap();
    let mut servers: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    servers.sort();
    let mut rows = Vec::new();
    for server in servers {
        let output = tempfile::tempdir().unwrap();
        let costs = measure(7, &mut programs(&server, output.path()));
        let tools = tool_count(output.path());
        let floor = costs[2].cpu_ms;
        let [scan, check] = [0, 1].map(|program| costs[program].cpu_ms / floor);
        let name = server.file_name().unwrap().display();
        println!("| {name} | {tools} | {floor:.2} | {scan:.1} | {check:.1} |");
        rows.push((tools, scan, check));
    }
    let scan = median(rows.iter().map(|(_, scan, _)| *scan));
    let check = median(rows.iter().map(|(_, _, check)| *check));
    println!("| The median | | | {scan:.1} | {check:.1} |\n");
    let (_, largest, _) = rows.iter().max_by_key(|(tools, ..)| *tools).unwrap();
    let what = "The scan of the server with the most tools over the floor's";
    targets.out_of_reach(what, *largest, 6.0, 50.0);
}
