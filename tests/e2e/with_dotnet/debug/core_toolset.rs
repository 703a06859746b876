//! The toolset `core` by itself.

use serde_json::{Value, json};

use super::client::{Client, locals_at};
use super::production::{Crashed, DumpType, production};
use super::programs::{Build, debuggee};
use super::protocol::{names, tokens};
use super::system;
use crate::run::{assert_has, items};

fn core() -> Client {
    let root = system::spelling(&system::runtime_root(10));
    Client::of(
        system::binary()
            .args(["debug", "--toolsets", "core"])
            .env("DOTNET_ROOT", root),
    )
}

#[test]
fn it_is_small_and_says_how_to_get_what_it_lacks() {
    let (mut client, whole) = (core(), Client::new());
    let offered = names(&client);
    assert_eq!(offered.len(), 12, "{offered:?}");
    assert!(tokens(&client) <= 2_500, "{} tokens", tokens(&client));

    let mut absent = names(&whole);
    absent.retain(|name| !offered.contains(name) && name.contains('_'));
    let instructions = client.hello["instructions"].as_str().unwrap();
    assert!(instructions.len() < 2048 && instructions.contains("trace_call"));
    for name in absent {
        assert!(!instructions.contains(name), "{name}");
        for tool in items(&client.hello, "tools") {
            if tool["inputSchema"].to_string().contains(name) {
                assert_has(tool["description"].as_str().unwrap(), &[name, "--toolsets"]);
            }
        }
    }

    client.assert_refuses(
        "continue",
        json!({}),
        &["For debug_attach, the user must add debug to --toolsets"],
    );
    let unknown = client.raw(json!({"name": "pause", "arguments": {}}));
    assert_has(&unknown.to_string(), &["add debug to --toolsets"]);
    let skill = client.raw(json!({"uri": "skill://dotnet-memory/SKILL.md"}));
    assert_has(&skill.to_string(), &["heap to --toolsets"]);
}

#[test]
fn it_finds_a_hang_a_leak_and_a_crash() {
    let mut client = core();
    let mut read = |tool: &str, source: Value| client.attempt(tool, source).unwrap().to_string();

    let stuck = debuggee(Build::Debug, 10).start(&["stuck"]);
    assert_has(
        &read("triage_process", stuck.attach_arguments()),
        &["deadlock", "get_duplicated_strings, the user must add heap"],
    );
    assert_has(
        &read("get_parallel_stacks", stuck.attach_arguments()),
        &["Stuck.Transfer"],
    );
    assert_has(
        &read("get_async_graph", stuck.attach_arguments()),
        &["DownloadAsync"],
    );
    drop(stuck);

    let leaking = debuggee(Build::Debug, 10).start(&["leaks", "10"]);
    assert_has(
        &read("get_retained_sizes", leaking.attach_arguments()),
        &["Debuggee.Leaks.Planted.Flushed"],
    );
    drop(leaking);

    let program = production("Prod", Build::Debug, 10);
    let crashed = Crashed::new(program, "crash", DumpType::Heap);
    let mut source = crashed.source();
    source["ownModules"] = json!(["Nowhere"]);
    let stop = &client.call("debug_open_dump", source)["stop"];
    assert_has(&stop.to_string(), &["row 1 is bad", "`Nowhere` matches no"]);
    assert_has(&locals_at(stop), &["row = 1"]);
    assert_eq!(
        client.call("evaluate", json!({"expression": "row + 1"}))["result"],
        "2"
    );
    client.ask("debug_stop");
}
