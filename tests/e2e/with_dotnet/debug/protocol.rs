//! The server as clients see it.

use std::process::Command;

use serde_json::{Value, json};

use super::client::Client;
use crate::run::{BINARY, assert_has, items, sample_dll};

pub fn names(client: &Client) -> Vec<&str> {
    items(&client.hello, "tools")
        .map(|tool| tool["name"].as_str().unwrap())
        .collect()
}

/// What the tools cost a model, at four bytes a token.
pub fn tokens(client: &Client) -> usize {
    let bytes = |tool: &Value| {
        let text = |key: &str| tool[key].as_str().unwrap().len();
        text("name") + text("description") + tool["inputSchema"].to_string().len()
    };
    items(&client.hello, "tools").map(bytes).sum::<usize>() / 4
}

#[test]
fn clrvoyants_parameters_are_all_here() {
    let theirs: Value = serde_json::from_str(
        &std::fs::read_to_string(kit::repo("fixtures/clrvoyant-tools.json")).unwrap(),
    )
    .unwrap();
    let client = Client::new();
    for tool in items(&theirs, "tools") {
        let ours = items(&client.hello, "tools").find(|ours| ours["name"] == tool["name"]);
        let schema = &ours.unwrap_or_else(|| panic!("no {}", tool["name"]))["inputSchema"];
        assert_eq!(
            schema.get("required").unwrap_or(&json!([])),
            &tool["required"],
            "{}",
            tool["name"]
        );
        for (name, expected) in tool["properties"].as_object().unwrap() {
            let mut parameter = schema["properties"][name]
                .as_object()
                .unwrap_or_else(|| panic!("{} lacks {name}", tool["name"]))
                .clone();
            assert!(parameter.remove("description").is_some());
            assert_eq!(&Value::from(parameter), expected, "{} {name}", tool["name"]);
        }
    }
}

#[test]
fn tools_are_described_within_their_budget() {
    let mut client = Client::new();
    for tool in items(&client.hello, "tools") {
        let name = tool["name"].as_str().unwrap();
        let only_reads = [
            "get_",
            "list_",
            "discover_",
            "debug_status",
            "debug_open_dump",
            "triage_",
            "profile_",
            "check_",
            "diff_",
        ]
        .iter()
        .any(|prefix| name.starts_with(prefix));
        assert_eq!(tool["annotations"]["readOnlyHint"], only_reads, "{name}");
        assert!(
            tool["title"].is_string() && tool["outputSchema"]["type"] == "object",
            "{name}"
        );
    }
    let (count, tokens) = (names(&client).len(), tokens(&client));
    assert!(
        count < 64 && tokens < 11_500,
        "{count} tools, {tokens} tokens"
    );
    assert_eq!(
        client.ask("get_debug_instructions"),
        client.hello["instructions"]
    );
    assert!(
        client.hello["instructions"].as_str().unwrap().len() < 2048,
        "some clients cut there"
    );
}

#[test]
fn toolsets_are_chosen_and_the_old_flag_works() {
    assert_eq!(
        names(&Client::with(&[BINARY, "--toolsets", "discover", "--mcp"])),
        [
            "list_methods",
            "discover_mcp_metadata",
            "check_mcp_server",
            "diff_mcp_contracts"
        ]
    );
    assert!(
        !names(&Client::with(&[BINARY, "debug", "--toolsets=debug"])).contains(&"list_methods")
    );
}

#[test]
fn the_inspector_lists_and_calls() {
    let inspect = |arguments: &[&str]| {
        let folder =
            kit::node_client().join("node_modules/@modelcontextprotocol/inspector-cli/build");
        kit::run(
            Command::new("node")
                .args(["cli.js", "--cli", BINARY, "debug", "--method"])
                .args(arguments)
                .current_dir(folder),
        )
    };
    assert_has(&inspect(&["tools/list"]), &["debug_launch", "outputSchema"]);
    let path = format!("assemblyPath={}", sample_dll().display());
    assert_has(
        &inspect(&[
            "tools/call",
            "--tool-name",
            "list_methods",
            "--tool-arg",
            &path,
            "max=3",
        ]),
        &["Program.Main", "nextOffset"],
    );
}
