//! Duplicate strings, a lock cycle and a sync-over-async hang.

use super::super::client::line_of;
use super::super::system::is_windows;
use super::*;
use crate::run::assert_has;

fn line(marker: &str) -> usize {
    line_of("Debuggee/Stuck.cs", marker)
}

/// The tree that starts with a method, a line a node.
#[track_caller]
pub fn tree(graph: &Value, outermost: &str) -> Vec<String> {
    let nodes = graph["items"].as_array().unwrap();
    let start = nodes
        .iter()
        .position(|node| node["asyncMethod"] == outermost && node["depth"] == 0);
    let (first, rest) = nodes[start.unwrap_or_else(|| panic!("no {outermost} in {graph}"))..]
        .split_first()
        .unwrap();
    let spell = |node: &Value| {
        let name = node["asyncMethod"]
            .as_str()
            .or(node["combinator"].as_str())
            .unwrap_or("Task");
        format!(
            "{} {} {name}{}",
            node["depth"],
            node["count"],
            node["line"]
                .as_u64()
                .map(|line| format!(":{line}"))
                .unwrap_or_default()
        )
    };
    [first]
        .into_iter()
        .chain(rest.iter().take_while(|node| node["depth"] != 0))
        .map(spell)
        .collect()
}

fn check_tasks(client: &mut Client, source: &Value) {
    let graph = client.read("get_async_graph", source, json!({}));
    let at = |start: &str, marker| format!("{start}:{}", line(marker));
    let query = |start: &str| at(&format!("{start} QueryAsync"), "query");
    assert_eq!(
        tree(&graph, "FetchSettingsAsync"),
        [
            &at("0 1 FetchSettingsAsync", "fetch"),
            &at("1 1 DownloadAsync", "download"),
            "2 1 Task"
        ]
    );
    assert_eq!(
        tree(&graph, "HandleAsync"),
        [
            &at("0 30 HandleAsync", "handle"),
            "1 30 WhenAll",
            &query("2 60"),
            "3 60 Task"
        ]
    );
    assert_eq!(
        tree(&graph, "RaceAsync"),
        [
            &at("0 1 RaceAsync", "race"),
            "1 1 WhenAny",
            &query("2 1"),
            "3 1 Task",
            "2 1 Task"
        ]
    );
    assert_eq!(
        tree(&graph, "MixedAsync"),
        [
            &at("0 1 MixedAsync", "mixed"),
            &at("1 1 ClassicAsync", "classic"),
            &query("2 1"),
            "3 1 Task"
        ]
    );
    assert_eq!(
        tree(&graph, "ConsumeAsync"),
        [
            &at("0 1 ConsumeAsync", "consume"),
            &at("1 1 ProduceAsync", "produce"),
            &query("2 1"),
            "3 1 Task"
        ]
    );
    let reads = tree(&graph, "ReadLinesAsync").join("\n");
    assert_has(
        &reads,
        &[&at("0 1 ReadLinesAsync", "read"), "ReadBufferAsync"],
    );
    if is_windows() {
        // There a thread of the pool blocks in the read, in a call that has no Task.
        assert_has(
            text(find(&graph, "asyncMethod", "ReadBufferAsync"), "waitsFor"),
            &["AsyncOverSync"],
        );
    } else {
        assert_has(&reads, &["ReadAsyncCore"]);
    }
    assert_has(
        text(find(&graph, "asyncMethod", "ListenAsync"), "waitsFor"),
        &["System.Threading.Channels."],
    );
    let blocking = find(&graph, "asyncMethod", "FetchSettingsAsync");
    assert_eq!(
        blocking["blockedAt"]["function"],
        "Debuggee.Stuck.LoadSettings"
    );
    assert_eq!(
        (
            &blocking["blockedAt"]["line"],
            items(blocking, "blockedThreads").count()
        ),
        (&json!(line("blocked")), 1)
    );
    assert_has(text(&graph, "summary"), &["2 threads blocked on a Task"]);

    // The addresses hold, and the process is not paused again.
    let snapshot = json!({"snapshotId": graph["snapshotId"]});
    let innermost = &find(&graph, "asyncMethod", "DownloadAsync")["awaiting"][0];
    let stack = client.read(
        "get_async_callstack",
        &snapshot,
        json!({"address": innermost}),
    );
    let methods: Vec<_> = items(&stack, "result")
        .map(|node| node["asyncMethod"].as_str())
        .collect();
    assert_eq!(
        (methods, &stack["pausedMs"]),
        (
            vec![None, Some("DownloadAsync"), Some("FetchSettingsAsync")],
            &Value::Null
        )
    );
    let task = client.read("get_task", source, json!({"address": blocking["address"]}));
    assert_eq!(
        (
            text(&task["result"], "status"),
            text(&task["result"], "asyncMethod")
        ),
        ("WaitingForActivation", "FetchSettingsAsync")
    );
    assert_eq!(
        client.read("get_task", source, json!({"address": "16"}))["result"],
        Value::Null
    );
    let faulted = client.read("list_tasks", &snapshot, json!({"status": "faulted"}));
    assert_eq!(
        (&faulted["total"], &faulted["statuses"]["Faulted"]),
        (&json!(1), &json!(1))
    );
}

pub fn check_stacks(stacks: &Value, rings: usize) {
    assert_eq!(items(stacks, "deadlocks").count(), rings, "{stacks}");
    // Rings and their threads are in the order of the ids, which Windows does not give in turn.
    let ring = items(stacks, "deadlocks")
        .find(|ring| ring[0]["at"]["function"] == "Debuggee.Stuck.Transfer")
        .unwrap();
    assert_eq!(
        (&ring[0]["heldBy"], &ring[1]["heldBy"]),
        (&ring[1]["thread"], &ring[0]["thread"])
    );
    assert_eq!(ring[0]["at"]["line"], line("cycle"));
    let busiest = &stacks["locks"][0];
    let wait = [&ring[0], &ring[1]]
        .into_iter()
        .find(|wait| wait["lock"] == busiest["address"])
        .unwrap();
    assert_eq!(
        (
            text(busiest, "typeName"),
            &busiest["waiterCount"],
            &busiest["owner"]
        ),
        ("System.Object", &json!(2), &wait["heldBy"])
    );
    assert_has(
        text(stacks, "summary"),
        &["DEADLOCK", "2 threads blocked on a Task"],
    );
}

pub fn check_strings(strings: &Value) {
    assert_eq!(find(strings, "text", "connection\tlost")["count"], 5001);
    assert_eq!(find(strings, "text", &"L".repeat(64))["count"], 3);
    // These differ only after thousands of characters.
    assert!(
        items(strings, "items").all(|each| !text(each, "text").starts_with(['p', 'q'])),
        "{strings}"
    );
}

fn check_everywhere(runtime: (Build, u32)) {
    for collector in [WORKSTATION_GC, SERVER_GC] {
        let running = Running::new(runtime, &["stuck"], collector);
        let (mut client, pid) = (running.client(), running.started.attach_arguments());
        for source in [
            pid.clone(),
            json!({"dumpPath": running.dump("stuck.dmp")}),
            json!({"sessionId": "s1"}),
        ] {
            if source["sessionId"].is_string() {
                client.call("debug_attach", pid.clone());
                client.ask("pause");
            }
            check_tasks(&mut client, &source);
            let stacks = client.read("get_parallel_stacks", &source, json!({}));
            check_stacks(
                &stacks,
                if matches!(runtime.0, Build::Debug) {
                    1
                } else {
                    2
                },
            );
            assert_eq!(stacks["pausedMs"].is_u64(), source == pid);
            check_strings(&client.read("get_duplicated_strings", &source, json!({})));
            let generations = client.read("get_generation_stats", &source, json!({}));
            assert_eq!(find(&generations, "name", "LOH")["duplicateCount"], 2);
            assert!(
                ["POH", "frozen"]
                    .iter()
                    .all(|name| find(&generations, "name", name)["heapCount"] != 0)
            );
        }
        // As when an IDE has it stopped.
        check_stacks(
            &running.json(&["stacks", &running.pid()]),
            if matches!(runtime.0, Build::Debug) {
                1
            } else {
                2
            },
        );
        client.ask("debug_stop");
        running.assert_runs();
    }
}

#[test]
fn on_eight_and_nine() {
    RUNTIMES[..2].iter().copied().for_each(check_everywhere);
}

#[test]
fn on_ten() {
    check_everywhere(RUNTIMES[2]);
}

#[test]
fn on_eleven_with_runtime_async() {
    check_everywhere(RUNTIMES[3]);
}

#[test]
fn commands_print_the_tables_of_the_tools_that_they_replace() {
    let other_collector = if system::is_windows() {
        "clrgc.dll".to_owned()
    } else {
        format!("libclrgc{}", std::env::consts::DLL_SUFFIX)
    };
    let running = Running::new(RUNTIMES[2], &["stuck"], ("DOTNET_GCName", &other_collector));
    let pid = running.pid();
    let strings = running.text(&[
        "strings", "-p", &pid, "-c", "5000", "-s", "4000", "-l", "12",
    ]);
    assert_has(
        &strings,
        &[
            "StringSize  DupSize%  HeapSize%",
            "DupCount%  HeapCount",
            "gen0",
            "4101k      3  LLLLLLLLLLLL...\n",
            "5001  connection\\tl...",
            "paused for",
        ],
    );
    assert!(
        !running.text(&["strings", &pid, "--gen"]).contains("LLL")
            && !running.text(&["strings", &pid, "--dup"]).contains("gen0")
    );
    assert_has(
        &running.text(&["strings", &pid, "-c", "999999", "-s", "999999"]),
        &["No duplicated string"],
    );
    assert_has(
        &running.text(&["stacks", "-p", &pid, "-t", "-1"]),
        &[
            "____",
            "~~~~ ",
            "    1 Debuggee.Stuck.Transfer(object, object) at Stuck.cs",
            " roots",
            "Deadlock:",
        ],
    );
    assert_has(
        &running.text(&["tasks", &pid]),
        &[
            "  WhenAll",
            "<- blocks thread",
            "in Debuggee.Stuck.LoadSettings",
        ],
    );
    assert_has(
        &running.text(&["tasks", &pid, "--list", "--max", "3"]),
        &["WaitingForActivation", "more from offset 3"],
    );
}

#[test]
fn a_process_is_paused_once_for_all_pages_and_prompts_name_the_tools() {
    let running = Running::new(RUNTIMES[2], &["stuck"], WORKSTATION_GC);
    let (mut client, pid) = (running.client(), running.started.attach_arguments());
    for tool in ["list_tasks", "get_parallel_stacks"] {
        let [first, second] =
            [0, 2].map(|offset| client.read(tool, &pid, json!({"max": 2, "offset": offset})));
        assert!(
            first["pausedMs"].is_u64() && first["nextOffset"] == 2 && second["pausedMs"].is_null(),
            "{first} {second}"
        );
        assert!(first["snapshotId"] == second["snapshotId"] && first["items"] != second["items"]);
    }
    assert!(client.read("list_tasks", &pid, json!({"max": 1000}))["truncated"] == true);
    client.assert_refuses(
        "list_tasks",
        json!({"snapshotId": "h99"}),
        &["snapshot h99", "Read the process or dump again"],
    );
    client.assert_refuses(
        "list_tasks",
        json!({"pid": pid["pid"], "status": "Stuck"}),
        &["RanToCompletion"],
    );
    client.assert_refuses(
        "get_generation_stats",
        json!({"pid": 1, "dumpPath": "x"}),
        &["only one"],
    );
    client.assert_refuses("get_generation_stats", json!({}), &["pid", "dumpPath"]);

    // ClrVoyant's users read these two bare.
    let task = client
        .raw(json!({"name": "get_task", "arguments": {"pid": pid["pid"], "address": "0x10"}}));
    assert_eq!(task["content"][0]["text"], "null");
    let dump = client.call("capture_dump", pid.clone());
    assert!(system::is_wine() || Path::new(text(&dump, "path")).starts_with(client.temp.path()));
    assert!(
        client.read("list_tasks", &json!({"dumpPath": dump["path"]}), json!({}))["total"] != 0
            && dump["pausedMs"].is_u64()
    );
    for (prompt, phrase) in [
        ("analyze_string_memory", "countThreshold 32"),
        ("check_generation_stats", "get_generation_stats"),
        (
            "find_duplicate_strings",
            "countThreshold 7 and sizeThresholdKB 100",
        ),
    ] {
        let got = client
            .raw(json!({"prompt": prompt, "arguments": {"pid": "42", "countThreshold": "7"}}));
        assert_has(
            text(&got["messages"][0]["content"], "text"),
            &["pid 42", phrase],
        );
    }
}
