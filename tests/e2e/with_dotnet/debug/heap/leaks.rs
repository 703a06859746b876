//! A planted graph whose paths and retained sizes are known.

use super::super::client::eventually;
use super::super::programs::is_tested;
use super::*;
use crate::run::assert_has;

const PLANTED: &str = "Debuggee.Leaks.Planted";

/// What a `Payload` with a buffer of this length retains.
fn payload(len: u64) -> u64 {
    24 + 24 + len
}

/// The root, and the fields that lead from it.
fn path(client: &mut Client, source: &Value, name: &str) -> String {
    let answer = client.read("get_root_path", source, json!({"type": name}));
    let Some(kind) = answer["root"]["kind"].as_str() else {
        return "none".to_owned();
    };
    let name = text(&answer["root"], "name").replace(PLANTED, "");
    let fields = items(&answer, "items").filter_map(|step| step["field"].as_str());
    [kind]
        .into_iter()
        .chain((!kind.ends_with("handle")).then_some(&*name))
        .chain(fields)
        .collect::<Vec<_>>()
        .join(" ")
}

fn check_paths(client: &mut Client, source: &Value, runtime: u32) {
    let mut path = |name| path(client, source, name);
    let list = if runtime < 11 {
        "_invocationList [0]"
    } else {
        "_helperObject [0].Value"
    };
    assert_eq!(
        path("Subscriber"),
        format!("static field .Flushed {list} _target")
    );
    assert_eq!(path("Page"), "static field .Cache _entries [0].value");
    assert_eq!(
        path("Attachment"),
        "static field .Current (dependent handle, as in a ConditionalWeakTable)"
    );
    assert_eq!(path("Shared"), "static field .Left Shared");
    assert_eq!(path("Needle"), "static field .Chain Next Next Next");
    assert_eq!(
        [path("Handled"), path("ulong[,]"), path("Ghost")],
        ["strong handle", "pinned handle", "none"]
    );
    assert_eq!(
        [path("Scratch"), path("PerThread")],
        ["local scratch in .Run", "thread-static field .Mine"]
    );
    assert_has(
        &path("Poller"),
        &["static field System.Threading.TimerQueue.", "_state"],
    );
    assert_has(
        &path("Pooled"),
        &[if runtime == 8 {
            "a generic type"
        } else {
            "Pool<Debuggee.Leaks.Pooled>.Spare"
        }],
    );
}

fn check_retained(client: &mut Client, source: &Value) {
    let mut retained = |name: &str| {
        let answer = client.read(
            "get_retained_sizes",
            source,
            json!({"type": name, "max": 2}),
        );
        items(&answer, "items")
            .map(|each| each["retainedBytes"].as_u64().unwrap())
            .collect::<Vec<_>>()
    };
    assert_eq!(retained("Subscriber"), [payload(10_000); 2]);
    // The array of three entries, and of three buckets.
    assert_eq!(
        retained("Dictionary<int, Page>"),
        [80 + (24 + 3 * 24) + (24 + 3 * 4) + 3 * payload(2000)]
    );
    assert_eq!(retained("Poller"), [8 + payload(3000) + 24 + 24]);
    assert_eq!(retained("Key"), [payload(8) + payload(4000)]);
    assert_eq!(retained("ulong[,]"), [24 + 16 + 1234 * 8]);
    assert_eq!(
        [retained("Owner"), retained("Shared")],
        [vec![32 + 24 + 1000; 2], vec![payload(6000)]]
    );
    assert_eq!(
        [retained("Ghost"), retained("WeakReference")],
        [vec![], vec![24]]
    );

    let top = &client.read("get_retained_sizes", source, json!({}))["items"][0];
    assert_eq!(
        (text(&top["root"], "name"), &top["retainedObjects"]),
        (&*format!("{PLANTED}.Flushed"), &json!(2 + 3 * 500))
    );
    let below = client.read(
        "get_retained_sizes",
        source,
        json!({"address": top["address"]}),
    );
    let list = client.read(
        "get_object",
        source,
        json!({"address": below["items"][0]["address"]}),
    );
    let delegate = client.read("get_object", source, json!({"address": top["address"]}))["bytes"]
        .as_u64()
        .unwrap();
    assert_eq!(
        top["retainedBytes"],
        501 * delegate + list["bytes"].as_u64().unwrap() + 500 * payload(10_000)
    );
    assert_eq!(below["items"][0]["dominator"], top["address"]);
}

fn check_objects(client: &mut Client, source: &Value) {
    let caches = client.read(
        "list_instances",
        source,
        json!({"type": "Dictionary<int, Page>"}),
    );
    assert_eq!(
        (&caches["total"], text(&caches["items"][0], "value")),
        (
            &json!(1),
            "Count = 3 [0: {Debuggee.Leaks.Page}, 1: {Debuggee.Leaks.Page}, 2: {Debuggee.Leaks.Page}]"
        )
    );
    let cache = client.read(
        "get_object",
        source,
        json!({"address": caches["items"][0]["address"]}),
    );
    let page = client.read(
        "get_object",
        source,
        json!({"address": find(&cache, "name", "[2]")["address"]}),
    );
    assert_eq!(
        (
            text(&page, "typeName"),
            text(find(&page, "name", "Buffer"), "value")
        ),
        ("Debuggee.Leaks.Page", "byte[2000]")
    );
    let buffer = client.read(
        "get_object",
        source,
        json!({"address": page["items"][0]["address"], "offset": 1999}),
    );
    assert_eq!(
        buffer["items"],
        json!([{"name": "[1999]", "value": "0", "type": "byte"}])
    );
    let held = client.read("get_root_path", source, json!({"address": page["address"]}));
    assert_eq!(
        (&held["items"][2]["field"], &held["length"]),
        (&json!("[2].value"), &json!(3))
    );
}

#[test]
fn paths_and_retained_sizes_are_exact() {
    for (runtime, collector) in RUNTIMES
        .into_iter()
        .filter(|(_, runtime)| is_tested(runtime))
        .flat_map(|runtime| [(runtime, WORKSTATION_GC), (runtime, SERVER_GC)])
    {
        let running = Running::new(runtime, &["leaks", "1000"], collector);
        let mut client = running.client();
        let live = client.read(
            "triage_process",
            &running.started.attach_arguments(),
            json!({}),
        );
        assert_eq!(live["items"][0]["nextTool"], "get_retained_sizes");
        for source in [
            json!({"snapshotId": live["snapshotId"]}),
            json!({"dumpPath": running.dump("leaks.dmp")}),
        ] {
            check_paths(&mut client, &source, runtime.1);
            check_retained(&mut client, &source);
            check_objects(&mut client, &source);
        }
    }
}

#[test]
fn growth_is_found_between_looks_and_between_dumps() {
    let running = Running::new(RUNTIMES[2], &["leaks", "10"], WORKSTATION_GC);
    let (mut client, pid, before) = (
        running.client(),
        running.started.attach_arguments(),
        running.dump("before.dmp"),
    );
    let first = client.read(
        "get_heap_histogram",
        &pid,
        json!({"typeFilter": "subscriber"}),
    );
    assert_eq!(
        first["items"],
        json!([{"typeName": "Debuggee.Leaks.Subscriber", "count": 500, "bytes": 500 * 24}])
    );
    std::fs::write(running.path("grow"), "").unwrap();
    eventually("it has grown", || running.path("grown").exists());
    for growth in [
        client.read(
            "get_heap_growth",
            &pid,
            json!({"baselineSnapshotId": first["snapshotId"]}),
        ),
        client.read("get_heap_growth", &pid, json!({"baselineDumpPath": before})),
        running.json(&["heap", &running.dump("after.dmp"), "--since", &before]),
    ] {
        assert_eq!(
            (
                text(&growth["items"][0], "typeName"),
                &find(&growth, "typeName", "Debuggee.Leaks.Subscriber")["countChange"]
            ),
            ("System.Byte[]", &json!(300))
        );
    }
    let steady = client.read("get_heap_growth", &pid, json!({"waitSeconds": 1}));
    assert!(
        steady["total"] != 0 && !steady.to_string().contains("Subscriber"),
        "{steady}"
    );
    client.assert_refuses(
        "get_heap_growth",
        pid,
        &["baselineSnapshotId", "waitSeconds"],
    );
    running
        .run(&["heap", &before, "--growth", "1"])
        .assert_fails(1, &["needs a process"]);
}

fn check_chain(links: u64) {
    let running = Running::new(RUNTIMES[2], &["leaks", &links.to_string()], WORKSTATION_GC);
    let path = running.json(&["roots", &running.pid(), "--type", "Needle"]);
    assert_eq!(
        (
            &path["length"],
            &path["total"],
            &path["items"][2]["skipped"]
        ),
        (&json!(links + 1), &json!(4), &json!(links - 3))
    );
    let chain = running.json(&[
        "heap",
        &running.pid(),
        "--retained",
        "--type",
        "Link",
        "--max",
        "1",
    ]);
    assert_eq!(chain["items"][0]["retainedBytes"], 24 * (links + 1));
    let refused = finish(
        running
            .command()
            .args(["roots", &running.pid()])
            .env("MCP_DISCOVER_MAX_MEMORY_MB", "5"),
    );
    refused.assert_fails(1, &["too big for the memory at hand", "there is 5.0 MiB"]);
}

#[test]
fn a_long_chain_is_folded() {
    check_chain(300_000);
}

#[test]
#[ignore = "slow without optimization"]
fn a_chain_of_ten_million_links_is_folded() {
    check_chain(10_000_000);
}
