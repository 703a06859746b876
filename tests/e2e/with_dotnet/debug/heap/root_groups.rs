//! What holds all the instances of a type, and the roots on the stack of a thread that has crashed.

use serde_json::{Value, json};

use super::{Running, text};
use crate::run::{assert_has, items};
use crate::with_dotnet::debug::production::production;
#[cfg(target_os = "linux")]
use crate::with_dotnet::debug::production::{Crashed, DumpType};
use crate::with_dotnet::debug::programs::{Build, Started};

fn scene(name: &str) -> Running {
    let program = production("Prod", Build::Debug, 10);
    Running {
        started: Started::new(&mut program.command(&[name])),
        program,
    }
}

#[test]
fn instances_are_grouped_by_their_lasting_root_and_their_fields() {
    let running = scene("Holders");
    let source = json!({"pid": running.started.pid});
    let answer = running
        .client()
        .read("get_root_path", &source, json!({"type": "Subscriber"}));
    let brief = |group: &Value| {
        let root = text(&group["root"], "name");
        let field = group["path"][1]["field"].as_str().unwrap_or("-");
        format!("{} {} {root} {field}", group["count"], group["bytes"])
    };
    assert_eq!(
        items(&answer, "groups").map(brief).collect::<Vec<_>>(),
        [
            "54321 1303704 Scenes.Holders.Flushed _invocationList",
            "500 12000 Scenes.Holders.Chain Value",
            "30 720 Scenes.Holders.Both Left",
            "20 480 Scenes.Holders.Both Right",
            "1 24 own in Scenes.Holders.Run -",
        ]
    );
    assert_eq!(answer["instances"]["liveCount"], 54_872);
    assert_eq!(answer["root"]["kind"], "local");
    assert_eq!(answer["length"], 1);

    let pid = running.pid();
    assert_has(
        &running.text(&["roots", &pid, "--type", "Subscriber"]),
        &["static field Scenes.Holders.Flushed (54,321 instances, 1.2 MiB)"],
    );
    let arrays = running.json(&["roots", &pid, "--type", "Subscriber[]"]);
    assert_eq!(arrays["groups"][0]["bytes"], 24 + 8 * 32);
    running
        .run(&["roots", &pid, "--type", "Scenes.Subscription"])
        .assert_fails(1, &["has no instance"]);
}

#[test]
fn the_finalizer_queue_is_one_row() {
    let running = scene("finalizer");
    let pid = running.pid();
    let table = running.text(&["roots", &pid]);
    let first_row = table.lines().nth(3).unwrap();
    assert_has(
        first_row,
        &["20,085,952", "1,999 x Ticket  <- finalizer queue"],
    );
    assert_eq!(table.matches("finalizer queue").count(), 1, "{table}");
    assert_has(
        &running.text(&["roots", &pid, "--type", "Ticket"]),
        &[
            "1,999 are held by the finalizer queue",
            "local this in Ticket.Finalize",
        ],
    );
}

/// In .NET 10, the runtime's library follows the crashed thread's pointers in the wrong address space.
#[cfg(target_os = "linux")]
#[test]
fn a_crashed_thread_keeps_its_roots() {
    let program = production("Prod", Build::Debug, 10);
    let crashed = Crashed::new(program, "crash", DumpType::Heap);
    let answer = crashed.json(&["roots", "--type", "string[]"]);
    assert_eq!(answer["partial"], Value::Null);
    let is_rows = |group: &Value| group["root"]["name"] == "rows in Importer.Run";
    assert!(items(&answer, "groups").any(is_rows), "{answer}");
    for command in ["roots", "tasks", "heap", "strings"] {
        assert_eq!(
            crashed.json(&[command])["partial"],
            Value::Null,
            "{command}"
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_crash_on_top_of_another_throw_is_read() {
    let crashed = |scene| Crashed::new(production("Prod", Build::Debug, 10), scene, DumpType::Heap);
    let triage = crashed("FailFastInHandler").json(&["heap", "--triage"]);
    assert_eq!(triage["crash"]["message"], "in True", "{triage}");

    let wrapped = crashed("Wrapped");
    let opened = wrapped.client().call("debug_open_dump", wrapped.source());
    assert_eq!(
        opened["stop"]["function"], "Scenes.Wrapped.Sort",
        "{opened}"
    );
}
