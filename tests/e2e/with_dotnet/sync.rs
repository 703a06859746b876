//! What `sync` writes, against the running server and the validator of MCP bundles.

use std::process::Command;

use kit::Sdk;
use serde_json::{Value, json};

use super::output;
use crate::run::{assert_has, exchange, items};
use crate::sync::{FILES, json_in, sync, with_files};

fn sorted<'a>(tools: impl Iterator<Item = &'a Value>) -> Vec<&'a Value> {
    let mut tools: Vec<_> = tools.collect();
    tools.sort_by_key(|tool| tool["name"].as_str());
    tools
}

#[test]
fn the_manifest_is_valid_and_says_what_the_running_server_does() {
    let scratch = with_files();
    let build = output("Bookshelf");
    sync(&scratch, build.to_str().unwrap(), &FILES);

    let validator = kit::node_client().join("node_modules/@anthropic-ai/mcpb/dist/cli/cli.js");
    let mut validate = Command::new("node");
    validate.arg(validator).arg("validate");
    let verdict = kit::run(validate.arg(scratch.path("manifest.json")));
    assert_has(&verdict, &["validation passes"]);

    let mut server = Sdk::Ten.command();
    server.arg(build.join("Bookshelf.dll"));
    server.stderr(std::process::Stdio::null());
    let listed = exchange(&mut server, "tools/list", json!({}));
    let live = sorted(items(&listed, "tools"));
    assert_eq!(live.len(), 4);
    let manifest = json_in(&scratch, "manifest.json");
    let brief = |tool: &&Value| json!({"name": tool["name"], "description": tool["description"]});
    assert_eq!(
        json!(sorted(items(&manifest, "tools"))),
        live.iter().map(brief).collect::<Value>()
    );
    assert_eq!(manifest["tools_generated"], false);

    let responses = &manifest["_meta"]["com.microsoft.windows"]["static_responses"];
    assert_eq!(sorted(items(&responses["tools/list"], "tools")), live);
    let client = json!({"name": "tests", "version": "1"});
    let request =
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    assert_eq!(
        responses["initialize"],
        exchange(&mut server, "initialize", request)
    );
}
