//! The same dump, read by us and by ClrMD.

use std::collections::{BTreeMap, BTreeSet};

use kit::{HeapMaker, Sdk};

use super::*;

fn rows<'a>(rows: impl Iterator<Item = &'a Value>, keys: &[&str]) -> Vec<String> {
    let mut rows: Vec<_> = rows
        .map(|row| {
            keys.iter()
                .map(|key| row[key].to_string())
                .collect::<Vec<_>>()
                .join(" ")
        })
        .collect();
    rows.sort();
    assert!(!rows.is_empty() && !rows[0].contains("null"), "{rows:?}");
    rows
}

/// A frame's type and method. Each reader has its own names for what the compiler made, and for generic types.
fn method(frame: &str) -> String {
    let name = frame.split('(').next().unwrap().replace('+', ".");
    let is_generated = ["<>", "b__", "g__", "lambda#", "d__"]
        .iter()
        .any(|mark| name.contains(mark));
    if is_generated {
        "generated".to_owned()
    } else {
        name
    }
}

fn compare(collector: (&str, &str)) {
    let folder = tempfile::tempdir().unwrap();
    let ours = |arguments: &[&str]| -> Value {
        let mut command = system::binary();
        Sdk::Ten.configure(command.args(arguments).arg("--json").current_dir(&folder));
        serde_json::from_str(&kit::run(&mut command)).unwrap()
    };
    let theirs = |arguments: &[&str]| -> Value {
        serde_json::from_str(&kit::run(
            kit::clrmd_baseline()
                .arg("heap.dmp")
                .args(arguments)
                .current_dir(&folder),
        ))
        .unwrap()
    };
    let maker = HeapMaker::start(200_000, "mixed", &[collector]);
    ours(&["dump", &maker.pid(), "-o", "heap.dmp"]);
    drop(maker);

    let (own, other) = (ours(&["heap", "heap.dmp"]), theirs(&["histogram"]));
    let totals = ["name", "count", "bytes"];
    assert_eq!(
        rows(items(&own, "generations"), &totals),
        rows(items(&other, "generations"), &totals)
    );
    let (free, types): (Vec<_>, Vec<_>) =
        items(&other, "types").partition(|row| row["name"] == "Free");
    assert_eq!(
        rows(items(&own, "items"), &["typeName", "count", "bytes"]),
        rows(types.into_iter(), &totals)
    );
    assert_eq!(
        [&own["objects"], &own["bytes"], &own["freeBytes"]],
        [&other["objects"], &other["bytes"], &free[0]["bytes"]]
    );

    let (own, other) = (ours(&["strings", "heap.dmp"]), theirs(&["strings"]));
    let with_strings = items(&own, "generations").filter(|each| each["stringCount"] != 0);
    assert_eq!(
        rows(
            with_strings,
            &[
                "name",
                "stringCount",
                "stringBytes",
                "duplicateCount",
                "duplicateBytes"
            ]
        ),
        rows(
            items(&other, "generations"),
            &["name", "count", "bytes", "duplicateCount", "duplicateBytes"]
        )
    );
    assert_eq!(
        rows(items(&own, "items"), &["text", "count", "bytes"]),
        rows(items(&other, "duplicates"), &["text", "count", "bytes"])
    );

    let (own, mut other) = (ours(&["tasks", "heap.dmp"]), theirs(&["tasks"]));
    other["statuses"]
        .as_object_mut()
        .unwrap()
        .retain(|_, count| count != 0);
    assert_eq!(own["statuses"], other["statuses"]);

    let (own, other) = (
        ours(&["stacks", "heap.dmp", "-t", "-1"]),
        theirs(&["stacks"]),
    );
    let by_threads = |stacks: &Value, key| {
        let stack = |stack: &Value| {
            let frames = items(stack, "frames")
                .map(|frame| frame.as_str().unwrap_or_else(|| text(frame, "function")));
            let threads: BTreeSet<_> = items(stack, "threads").map(Value::as_u64).collect();
            (
                threads,
                frames
                    .filter(|frame| !frame.contains("IL_STUB"))
                    .map(method)
                    .collect::<Vec<_>>(),
            )
        };
        items(stacks, key).map(stack).collect::<BTreeMap<_, _>>()
    };
    assert_eq!(by_threads(&own, "items"), by_threads(&other, "stacks"));
    assert_eq!(
        rows(items(&own, "locks"), &["address", "owner"]),
        rows(items(&other, "monitors"), &["object", "owner"])
    );

    for name in ["HeapMaker.Needle", "HeapMaker.LeakedSession"] {
        let (own, other) = (
            ours(&["roots", "heap.dmp", "--type", name]),
            theirs(&["root", name]),
        );
        // ClrMD counts the array in which the runtime keeps a static field.
        let is_static = other["staticField"].is_string();
        assert_eq!(
            own["length"].as_u64().unwrap() + u64::from(is_static),
            other["length"]
        );
        assert!(
            !is_static || own["root"]["name"] == other["staticField"],
            "{own}"
        );
    }
}

#[test]
fn workstation_gc_equals_clrmd() {
    compare(WORKSTATION_GC);
}

#[test]
fn server_gc_equals_clrmd() {
    compare(SERVER_GC);
}
