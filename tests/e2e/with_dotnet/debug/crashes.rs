//! Triage of the dumps that the runtime writes when a program crashes, and the stop of a live crash.

use serde_json::{Value, json};

use super::client::{Client, assert_says, line_of};
use super::production::{Crashed, DumpType, production};
use super::programs::{Build, Program};
use super::system;
use crate::run::{assert_has, items};

const SCENES: [&str; 4] = ["crash", "asynccrash", "failfast", "overflow"];
const UNHANDLED: &str = "unhandled-exception";

/// The scenes of `Endings.cs`, each with its kind of crash and with what its finding must say.
const ENDINGS: [(&str, &str, &[&str]); 18] = [
    ("NullReference", UNHANDLED, &["NullReferenceException"]),
    ("NativeFault", "signal", &["SIGSEGV at address 0x10"]),
    ("NativeAbort", "signal", &["SIGABRT"]),
    ("AbortInCatch", "signal", &["SIGABRT"]),
    ("WildPointer", "fatal-error", &["AccessViolationException"]),
    ("FailFastWithCause", "fail-fast", &["page 16", "is full"]),
    ("FailFastAfterCatch", "fail-fast", &[": \"giving up\"."]),
    ("Assertion", "fail-fast", &["\"the id is negative\"."]),
    ("OnPool", UNHANDLED, &["on the pool"]),
    ("OnTimer", UNHANDLED, &["on a timer"]),
    ("AsyncVoid", UNHANDLED, &["in async void"]),
    ("InFinalizer", UNHANDLED, &["in a finalizer"]),
    ("Aggregate", UNHANDLED, &["AggregateException", "\"first\""]),
    ("OutOfMemory", UNHANDLED, &["OutOfMemoryException"]),
    ("InFinally", UNHANDLED, &["in finally"]),
    ("RecursionInCatch", "stack-overflow", &["calls itself"]),
    ("Remote", UNHANDLED, &["from afar"]),
    ("Recompiled", UNHANDLED, &["in old code"]),
];

#[allow(clippy::print_stderr, reason = "a failure in a loop names its case")]
fn crashed(scene: &str, build: Build, runtime: u32, dump_type: DumpType) -> Crashed {
    eprintln!("{scene}, {build:?}, .NET {runtime}, {dump_type:?}");
    Crashed::new(production("Prod", build, runtime), scene, dump_type)
}

#[track_caller]
fn text<'a>(value: &'a Value, key: &str) -> &'a str {
    let text = value[key].as_str();
    text.unwrap_or_else(|| panic!("no {key} in {value}"))
}

fn ending_line(marker: &str) -> usize {
    line_of("Production/Prod/Endings.cs", marker)
}

/// The frames that have a source, as `function:line`.
fn lines(owner: &Value, list: &str) -> Vec<String> {
    items(owner, list)
        .filter(|frame| frame["line"].is_number())
        .map(|frame| format!("{}:{}", text(frame, "function"), frame["line"]))
        .collect()
}

/// The answer of triage, which must start with a crash of this kind.
#[track_caller]
fn triage(crashed: &Crashed, kind: &str) -> Value {
    let answer = crashed.json(&["heap", "--triage"]);
    assert_eq!(answer["items"][0]["kind"], "crash", "{answer}");
    assert_eq!(answer["crash"]["kind"], kind, "{answer}");
    answer
}

fn finding(answer: &Value) -> &str {
    text(&answer["items"][0], "text")
}

/// The runtime prints how often the cycle repeats, and triage must count the same.
#[track_caller]
fn assert_counts_as_the_runtime(crashed: &Crashed, cycle: &Value) {
    assert_has(&crashed.report, &[&format!(" {} times:", cycle["repeats"])]);
    assert_eq!(cycle["isLowerBound"], Value::Null);
}

fn check_scene(scene: &str, build: Build, runtime: u32, dump_type: DumpType) -> Crashed {
    let crashed = crashed(scene, build, runtime, dump_type);
    let kind = match scene {
        "failfast" => "fail-fast",
        "overflow" => "stack-overflow",
        _ => UNHANDLED,
    };
    let answer = triage(&crashed, kind);
    let (crash, finding) = (&answer["crash"], finding(&answer));
    let has_heap = matches!(dump_type, DumpType::Heap | DumpType::Full);
    if has_heap {
        assert_eq!(answer["partial"], Value::Null);
    }
    match scene {
        "crash" => {
            assert_has(finding, &["InvalidDataException", "Crashes.cs:10"]);
            let [outer, inner] = [0, 1].map(|index| &crash["exceptions"][index]);
            assert_eq!(lines(outer, "frames")[0], "Importer.Run:10");
            assert_eq!(inner["typeName"], "System.FormatException");
            assert_eq!(
                lines(inner, "frames"),
                ["Importer.Parse:15", "Importer.Run:9"]
            );
            // The runtime keeps messages out of a triage dump.
            if dump_type != DumpType::Triage {
                assert_has(finding, &["\"row 1 is bad\""]);
            }
            // What a dump lacks must be said.
            if !finding.contains("\"importer\"") {
                assert_has(&answer["partial"].to_string(), &["the thread's name"]);
            }
        }
        "asynccrash" => {
            let place = "first thrown in Importer.StepAsync at Crashes.cs:26";
            assert_has(finding, &["NullReferenceException", place]);
            assert_eq!(
                lines(&crash["exceptions"][0], "frames"),
                [
                    "Importer.StepAsync:26",
                    "Importer.RunAsync:20",
                    "Program.Main:19"
                ]
            );
        }
        "failfast" => {
            assert_eq!(crash["message"], "ledger is out of balance by 12.50");
            assert_has(finding, &["FailFast", "by 12.50", "Program.cs:22"]);
        }
        _ => {
            let cycle = &crash["cycle"];
            assert_eq!(
                lines(cycle, "calls"),
                ["Category.Path:34", "Category.Prefix:36"]
            );
            assert_counts_as_the_runtime(&crashed, cycle);
            assert!(lines(crash, "frames").last().unwrap().ends_with(":27"));
        }
    }
    crashed
}

fn check_ending(scene: &str, build: Build, runtime: u32) -> Value {
    let (_, kind, phrases) = ENDINGS.iter().find(|(name, ..)| *name == scene).unwrap();
    let answer = triage(&crashed(scene, build, runtime, DumpType::Heap), kind);
    assert_has(finding(&answer), phrases);
    assert_eq!(
        answer["crash"]["at"]["line"],
        ending_line(scene),
        "{answer}"
    );
    assert_eq!(answer["partial"], Value::Null);
    let exceptions = &answer["crash"]["exceptions"];
    match scene {
        "Aggregate" => assert_eq!(
            exceptions[2]["frames"][0]["line"],
            ending_line("Aggregate second")
        ),
        "Remote" => assert_has(text(&exceptions[0], "remoteStackTrace"), &["Billing.cs"]),
        "OutOfMemory" => assert_has(text(&answer["items"][1], "text"), &["System.Int64[]"]),
        "FailFastAfterCatch" | "AbortInCatch" => assert_eq!(*exceptions, Value::Null),
        _ => {}
    }
    answer
}

#[test]
fn triage_starts_with_the_crash() {
    let crashed = check_scene("crash", Build::Release, 10, DumpType::Heap);
    assert_has(
        &crashed.text(&["heap", "--triage"]),
        &[
            "\"importer\" crashed with an unhandled System.IO.InvalidDataException",
            "next: debug_open_dump, or mcp-discover stacks --locals",
            "  Inner System.FormatException at 0x",
            "    Importer.Parse at Crashes.cs:15\n",
        ],
    );
    let answer = crashed.client().attempt("triage_process", crashed.source());
    let answer = answer.unwrap();
    let address = text(&answer["crash"]["exceptions"][0], "address");
    assert_has(
        &crashed.text(&["heap", "--address", address]),
        &["Its stack trace:\n  Importer.Run at Crashes.cs:10\n"],
    );

    let crashed = check_scene("asynccrash", Build::Debug, 8, DumpType::Heap);
    let faulted = crashed.json(&["tasks", "--status", "Faulted"]);
    assert_eq!(faulted["total"], 3);
    for task in items(&faulted, "items") {
        let exception = &task["exception"];
        assert_eq!(exception["typeName"], "System.NullReferenceException");
        assert_eq!(exception["thrownAt"]["line"], 26);
    }
}

#[test]
fn a_dump_without_a_heap_gives_what_it_holds() {
    check_scene("crash", Build::Debug, 9, DumpType::Triage);
    check_scene("failfast", Build::Release, 8, DumpType::Mini);
    check_scene("overflow", Build::Release, 10, DumpType::Mini);
}

#[test]
fn the_ways_to_crash_are_told_apart() {
    check_ending("NativeFault", Build::Release, 10);
    check_ending("AbortInCatch", Build::Release, 9);
    check_ending("WildPointer", Build::Debug, 10);
    check_ending("FailFastWithCause", Build::Release, 8);
    check_ending("Assertion", Build::Release, 10);
}

/// Neither the process nor its dump may be called a crash.
fn check_survivor(program: &Program, scene: &str) {
    let started = program.start(&[scene]);
    let pid = started.pid.to_string();
    let run = |arguments: &[&str]| {
        let mut command = system::binary();
        let root = program.root.as_ref().unwrap();
        command.env("DOTNET_ROOT", root).current_dir(&started.temp);
        serde_json::from_str::<Value>(&kit::run(command.args(arguments).arg("--json"))).unwrap()
    };
    run(&["dump", &pid, "-o", "alive.dmp"]);
    for subject in [&pid, "alive.dmp"] {
        let answer = run(&["heap", "--triage", subject]);
        assert_eq!(answer["crash"], Value::Null, "{answer}");
        assert!(items(&answer, "items").all(|finding| finding["kind"] != "crash"));
    }
}

#[test]
fn an_exception_that_is_being_handled_is_no_crash() {
    check_survivor(&production("Prod", Build::Debug, 10), "incatch");
}

fn check_live_stop(build: Build, runtime: u32) {
    let program = production("AsyncMain", build, runtime);
    let mut client = Client::launching(&program, &[]);
    let stop = client.stop_after("continue");
    assert!(text(&stop, "file").ends_with("AsyncMain/Program.cs"));
    assert_eq!(stop["line"], 5, "{stop}");
    assert_has(text(&stop, "function"), &["Share"]);
    assert_has(&stop["source"].to_string(), &["→5: ", "no parts"]);
    assert_says(&stop, &["has ended", "user-unhandled"]);
    assert_eq!(stop["exception"]["unhandled"], json!(true));
}

#[test]
fn a_live_crash_under_an_await_stops_at_the_first_throw() {
    check_live_stop(Build::Debug, 10);
}

#[test]
#[ignore = "slow: .ci/full runs it"]
fn every_crash_is_named_from_every_type_of_dump() {
    use DumpType::{Full, Heap, Mini, Triage};
    for runtime in [8, 9, 10, 11] {
        for build in [Build::Debug, Build::Release] {
            for dump_type in [Mini, Heap, Triage, Full] {
                for scene in SCENES {
                    check_scene(scene, build, runtime, dump_type);
                }
            }
        }
    }
}

#[test]
#[ignore = "slow: .ci/full runs it"]
fn every_ending_is_named_on_every_runtime() {
    for runtime in [8, 9, 10, 11] {
        for build in [Build::Debug, Build::Release] {
            for (scene, ..) in ENDINGS {
                check_ending(scene, build, runtime);
            }
            check_live_stop(build, runtime);
        }
        for scene in ["incatch", "Survivor"] {
            check_survivor(&production("Prod", Build::Release, runtime), scene);
        }
        let tangle = crashed("Tangle", Build::Release, runtime, DumpType::Mini);
        assert_has(
            finding(&triage(&tangle, "stack-overflow")),
            &["no fixed cycle", "are of Scenes.Tangle.Left"],
        );
    }
    let deep = crashed("Recursion", Build::Release, 10, DumpType::Mini);
    assert_counts_as_the_runtime(&deep, &triage(&deep, "stack-overflow")["crash"]["cycle"]);
}
