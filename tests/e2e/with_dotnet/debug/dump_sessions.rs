//! Dumps as debug sessions, and `stacks --locals`.

use serde_json::{Value, json};

use super::client::{Client, assert_says, eventually, locals_at, named, spelled};
use super::production::{Crashed, DumpType, production};
use super::programs::Build;
use super::system;
use crate::run::{assert_has, items};

const CANNOT_RUN: &[&str] = &["a dump cannot run"];

fn crashed(scene: &str, build: Build, runtime: u32, dump_type: DumpType) -> Crashed {
    Crashed::new(production("Prod", build, runtime), scene, dump_type)
}

/// Opens a dump, and gives its stop.
#[track_caller]
fn open(client: &mut Client, dump: &Crashed) -> Value {
    let opened = client.call("debug_open_dump", dump.source());
    assert_eq!(opened["state"], "Stopped", "{opened}");
    opened["stop"].clone()
}

#[track_caller]
fn evaluate(client: &mut Client, expression: &str) -> Value {
    client.call("evaluate", json!({"expression": expression}))["result"].clone()
}

#[track_caller]
fn assert_at(stop: &Value, function: &str, code: &str) {
    assert_eq!(stop["function"], function, "{stop}");
    // The fixtures' PDBs have `/_/` in place of their folder.
    let file = stop["file"].as_str().unwrap().trim_start_matches("/_/");
    let source = std::fs::read_to_string(kit::repo("fixtures").join(file)).unwrap();
    let line = stop["line"].as_u64().unwrap() as usize;
    assert_has(source.lines().nth(line - 1).unwrap(), &[code]);
}

fn assert_bad_row(client: &mut Client, dump: &Crashed) {
    let stop = open(client, dump);
    assert_at(&stop, "Importer.Run", "throw new InvalidDataException");
    let exception = &stop["exception"];
    assert_eq!(exception["typeName"], "System.IO.InvalidDataException");
    assert_eq!(exception["description"], "row 1 is bad");
    assert_eq!(exception["unhandled"], true);
    assert_eq!(
        exception["innerExceptions"][0]["typeName"],
        "System.FormatException"
    );
    assert_eq!(evaluate(client, "$exception.Message"), "\"row 1 is bad\"");
    // A Release build's first code is not optimized, so it has its locals too.
    assert_has(&locals_at(&stop), &["row = 1"]);
    assert_eq!(evaluate(client, "rows[row]"), "\"2,jam,x7\"");
}

fn assert_short_till(client: &mut Client, dump: &Crashed) {
    let stop = open(client, dump);
    assert_at(&stop, "Scenes.Checkout.PayAsync", "@short");
    assert_says(&stop, &["FailFast", "the till is 650 cents short"]);
    for (expression, result) in [
        ("total", "650"),
        ("basket.Owner.ToUpperInvariant()", "\"ADA\""),
        ("basket.Items.Where(i => i.Cents > 300).Count()", "1"),
        ("Stock[\"tea\"]", "3"),
    ] {
        assert_eq!(evaluate(client, expression), result, "{expression}");
    }
    let stack = client.ask("get_callstack");
    let caller = stack.as_array().unwrap().last().unwrap();
    assert_eq!(caller["function"], "Scenes.Checkout.PlaceAsync", "{stack}");
    assert_eq!(caller["awaiting"], true);
    let locals = spelled(&client.locals(&caller["id"]));
    assert_has(&locals, &["customer = \"ada\", attempt = 3"]);
}

fn assert_overflow(client: &mut Client, dump: &Crashed) {
    let stop = open(client, dump);
    assert_says(&stop, &["stack overflow"]);
    assert_has(stop["function"].as_str().unwrap(), &["Category."]);
    let deep = client.call("get_callstack", json!({"startFrame": 1000, "levels": 1}));
    let name = json!({"expression": "this.Parent.Parent == this", "frameId": deep[0]["id"]});
    assert_eq!(client.call("evaluate", name)["result"], "true");
}

fn assert_ended_async_method(client: &mut Client, dump: &Crashed) {
    let stop = open(client, dump);
    assert_at(&stop, "Importer.StepAsync", "name.Length");
    assert_eq!(
        stop["exception"]["typeName"],
        "System.NullReferenceException"
    );
    assert_eq!(locals_at(&stop), "");
    assert_says(&stop, &["locals are gone"]);
    client.assert_refuses("evaluate", json!({"expression": "name"}), &["has ended"]);
    let scopes = client.call("get_scopes", json!({"frameId": stop["frameId"]}));
    assert_says(&scopes[0], &["has ended"]);
    assert_eq!(evaluate(client, "$exception.InnerException"), "null");
}

fn assert_without_heap(client: &mut Client, dump: &Crashed) {
    let stop = open(client, dump);
    assert_at(&stop, "Importer.Run", "throw new InvalidDataException");
    assert_eq!(
        stop["exception"]["typeName"],
        "System.IO.InvalidDataException"
    );
    assert_eq!(evaluate(client, "row"), "1");
    // Such a dump has an object only if it happens to lie near one that the runtime wanted.
    let locals = locals_at(&stop);
    assert!(
        locals.contains("2,jam,x7") || locals.contains("not in the dump"),
        "{locals}"
    );
    client.assert_refuses("get_heap_histogram", json!({}), &["no heap"]);
}

fn assert_optimized_away(client: &mut Client, dump: &Crashed) {
    let stop = open(client, dump);
    assert_eq!(stop["function"], "Scenes.Discount.Apply");
    assert_has(&locals_at(&stop), &["percent = <optimized away"]);
    client.assert_refuses(
        "evaluate",
        json!({"expression": "percent"}),
        &["optimized away"],
    );
}

/// The thread is in a catch block, whose exception is not the crash.
fn assert_signal(client: &mut Client, dump: &Crashed) {
    let stop = open(client, dump);
    assert_at(&stop, "Scenes.AbortInCatch.Run", "abort()");
    assert_says(&stop, &["SIGABRT"]);
    assert_eq!(stop["exception"], Value::Null);
}

#[test]
fn a_crash_is_a_stop_that_is_read_and_never_run() {
    let dump = crashed("Checkout", Build::Debug, 10, DumpType::Heap);
    let mut client = dump.client();
    assert_short_till(&mut client, &dump);

    let threads = client.ask("get_threads");
    let till = named(threads.as_array().unwrap(), "till 2");
    assert_eq!(till["function"], "Scenes.Checkout.Serve");

    let baskets = client.attempt("list_instances", json!({"type": "Basket"}));
    let baskets = baskets.unwrap();
    let address = &baskets["items"][0]["address"];
    let by_path = json!({"address": address, "dumpPath": dump.source()["dumpPath"]});
    let by_session = json!({"address": address, "sessionId": "s1"});
    let object = client.attempt("get_object", by_session).unwrap();
    assert_has(&object.to_string(), &["ada"]);
    assert_eq!(client.attempt("get_object", by_path).unwrap(), object);

    for (tool, arguments) in [
        ("continue", json!({})),
        ("step_over", json!({})),
        ("step_into", json!({})),
        ("step_out", json!({})),
        ("pause", json!({})),
        ("restart_debugging", json!({})),
        ("wait_for_any_stop", json!({})),
        ("send_input", json!({"text": "a"})),
        ("call_tool", json!({"name": "a"})),
        ("set_breakpoint", json!({"file": "Checkout.cs", "line": 1})),
        ("set_function_breakpoint", json!({"functionName": "Run"})),
        ("remove_breakpoint", json!({"bpId": 1})),
        ("clear_all_breakpoints", json!({})),
        ("set_exception_breakpoints", json!({"filters": ["all"]})),
        ("evaluate", json!({"expression": "total = 1"})),
        ("evaluate", json!({"expression": "basket.Describe()"})),
        (
            "evaluate",
            json!({"expression": "basket", "include": ["toString"]}),
        ),
        (
            "get_variables",
            json!({"variablesReference": 1, "include": ["properties"]}),
        ),
    ] {
        client.assert_refuses(tool, arguments, CANNOT_RUN);
    }
    client.assert_refuses("get_output", json!({}), &["does not hold"]);

    // Beside a live session, a wait is for that one alone.
    client.launch(&dump.program, &["plain"]);
    let stopped = client.ask("wait_for_any_stop");
    assert_eq!(stopped["sessionId"], "s2", "{stopped}");
    let again = client.call("wait_for_any_stop", json!({"timeoutMs": 50}));
    assert_eq!(again, json!({"timedOut": true}));
    let sessions = client.ask("list_sessions");
    assert_eq!(sessions[0]["dumpPath"], dump.source()["dumpPath"]);
    assert_eq!(sessions[0]["pid"], 0);
    client.ask("debug_stop");
    assert_eq!(evaluate(&mut client, "total"), "650");
    assert_eq!(client.ask("debug_stop"), "stopped");
    assert_eq!(client.ask("list_sessions"), json!([]));

    assert_has(
        &dump.text(&["stacks", "--locals"]),
        &[
            "      total = 650\n",
            "(awaiting)\n      customer = \"ada\"\n",
            "      sign = \"till 1 is open\"\n",
            "      sign = \"till 2 is open\"\n",
        ],
    );
    assert!(!dump.text(&["stacks"]).contains("Locals"));
}

#[test]
fn a_read_only_server_opens_evaluates_and_closes_a_dump() {
    let dump = crashed("crash", Build::Debug, 8, DumpType::Heap);
    let mut client = Client::of(dump.command().args(["debug", "--read-only"]));
    let with_runtime = json!({"dumpPath": dump.source()["dumpPath"], "runtimePath": "."});
    client.assert_refuses("debug_open_dump", with_runtime, &["--read-only"]);
    assert_bad_row(&mut client, &dump);
    client.assert_refuses("evaluate", json!({"expression": "row = 0"}), CANNOT_RUN);
    assert_eq!(client.ask("debug_stop"), "stopped");
    client.assert_refuses("debug_status", json!({}), &["no debug session"]);

    // The catch block runs on top of the call that threw, which has ended.
    let text = dump.text(&["stacks", "--locals"]);
    let (_, locals) = text.split_once("Locals of thread").unwrap();
    assert_eq!(locals.matches("row = 1").count(), 1, "{locals}");
    assert!(!locals.contains("Importer.Parse"), "{locals}");
}

#[test]
fn a_dump_of_a_running_program_opens_and_leaves_that_program_alone() {
    let program = production("Prod", Build::Debug, 10);
    let running = program.start(&["Checkout", "wait"]);
    let pid = running.pid.to_string();
    let stacks = kit::run(system::binary().args(["stacks", "--locals", "--json", &pid]));
    let stacks: Value = serde_json::from_str(&stacks).unwrap();
    let threads = items(&stacks, "items").filter_map(|stack| stack["locals"].as_array());
    let mut tills: Vec<_> = threads
        .flatten()
        .map(|thread| spelled(items(&thread["calls"][0], "locals")))
        .collect();
    tills.sort();
    assert_eq!(
        tills,
        [1, 2].map(|till| format!("till = {till}, sign = \"till {till} is open\""))
    );

    let mut client = Client::with_root(program.root.as_ref().unwrap());
    let path = client.call("capture_dump", running.attach_arguments())["path"].clone();
    let opened = client.call("debug_open_dump", json!({"dumpPath": path}));
    assert_eq!(opened["stop"]["reason"], "pause");
    assert_eq!(opened["stop"]["function"], "Scenes.Checkout.Serve");
    assert_says(&opened["stop"], &["no crash"]);
    client.call("debug_stop", json!({"terminate": true}));
    assert!(system::is_running(running.pid.into()));
}

#[test]
fn a_dump_that_cannot_be_opened_leaves_no_session() {
    let dump = crashed("crash", Build::Debug, 10, DumpType::Mini);
    let mut client = dump.client();
    let bytes = std::fs::read(&dump.dump).unwrap();
    let cut = client.temp.path().join("cut.dmp");
    std::fs::write(&cut, &bytes[..bytes.len() / 2]).unwrap();
    let no_runtime = system::spelling(client.temp.path());
    for (arguments, phrase) in [
        (json!({"dumpPath": "absent.dmp"}), "cannot open absent.dmp"),
        (json!({"dumpPath": "cut.dmp"}), "cannot open cut.dmp"),
        (json!({"dumpPath": ""}), "empty"),
        (
            json!({"dumpPath": dump.source()["dumpPath"], "runtimePath": no_runtime}),
            "runtime",
        ),
    ] {
        client.assert_refuses("debug_open_dump", arguments, &[phrase]);
    }
    assert_eq!(client.ask("list_sessions"), json!([]));

    assert_without_heap(&mut client, &dump);
    if !system::is_windows() {
        std::fs::write(&dump.dump, "the next crash").unwrap();
        for tool in ["get_threads", "get_parallel_stacks"] {
            client.assert_refuses(tool, json!({}), &["has changed since"]);
        }
    }
}

#[test]
fn a_lost_worker_is_replaced_and_the_last_one_ends_with_its_server() {
    if system::is_wine() {
        return;
    }
    let dump = crashed("overflow", Build::Debug, 10, DumpType::Heap);
    let mut client = dump.client();
    assert_overflow(&mut client, &dump);
    let frame = client.ask("debug_status")["stop"]["frameId"].clone();
    let only_worker = |client: &Client| match system::children_of(client.server_pid())[..] {
        [worker] => worker,
        ref others => panic!("{others:?}"),
    };

    system::kill_own(only_worker(&client));
    client.assert_refuses("get_threads", json!({}), &["crashed", "opened again"]);
    client.assert_refuses("get_scopes", json!({"frameId": frame}), &["earlier stop"]);
    assert_eq!(evaluate(&mut client, "1 + 1"), "2");

    let worker = only_worker(&client);
    system::kill_own(client.server_pid());
    eventually("the worker has ended", || !system::is_running(worker));

    let text = dump.text(&["stacks", "--locals"]);
    let (_, locals) = text.split_once("Locals of thread").unwrap();
    assert_has(locals, &["more calls", "this = "]);
    assert!(locals.lines().count() < 100, "{locals}");
}

#[test]
#[ignore = "slow: .ci/full runs it"]
#[allow(clippy::print_stdout, reason = "a failure must name its case")]
fn every_crash_opens_on_every_runtime() {
    for runtime in [8, 9, 10] {
        for build in [Build::Debug, Build::Release] {
            let mut client = Client::with_root(&system::runtime_root(runtime));
            let mut check = |scene, dump_type, assert: &dyn Fn(&mut Client, &Crashed)| {
                println!("{scene} on {runtime}, {build:?}, {dump_type:?}");
                assert(&mut client, &crashed(scene, build, runtime, dump_type));
                client.ask("debug_stop");
            };
            for dump_type in [DumpType::Heap, DumpType::Full] {
                check("crash", dump_type, &assert_bad_row);
            }
            check("crash", DumpType::Mini, &assert_without_heap);
            check("crash", DumpType::Triage, &assert_without_heap);
            check("Checkout", DumpType::Heap, &assert_short_till);
            check("overflow", DumpType::Heap, &assert_overflow);
            check("asynccrash", DumpType::Heap, &assert_ended_async_method);
            if matches!(build, Build::Release) {
                check("Discount", DumpType::Heap, &assert_optimized_away);
            }
            if cfg!(target_os = "linux") && !system::is_wine() {
                check("AbortInCatch", DumpType::Heap, &assert_signal);
            }
        }
    }
}
