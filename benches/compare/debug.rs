//! The debug server beside a C# MCP server, beside a plain run, and beside its own cheapest case.

use std::io::{BufRead, BufReader, Lines, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Instant;

use kit::{Fixture, Sdk};
use serde_json::{Value, json};

use crate::BINARY;
use crate::measure::{Targets, median, once};

const ROUNDS: usize = 11;
const HITS: u32 = 600;

/// The least that a client can be, so that it adds no time of its own.
struct Client(Child, Lines<BufReader<ChildStdout>>);

impl Client {
    fn start(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut client = Self(child, answers);
        client.ask("initialize", json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}));
        client.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client
    }

    fn ours() -> Self {
        let mut command = Command::new(BINARY);
        Sdk::Ten.configure(command.arg("debug"));
        Self::start(&mut command)
    }

    fn send(&mut self, message: &Value) {
        self.0.stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        serde_json::from_str::<Value>(&self.1.next().unwrap().unwrap()).unwrap()["result"].take()
    }

    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let mut result = self.ask("tools/call", json!({"name": tool, "arguments": arguments}));
        assert!(result["structuredContent"].is_object(), "{tool}: {result}");
        result["structuredContent"].take()
    }

    /// Launches the program and runs it to a breakpoint, which is given as either tool's arguments.
    fn run_to(&mut self, program: &Path, arguments: &[&str], breakpoint: Value) -> Value {
        self.call("debug_launch", json!({"program": program, "args": arguments}));
        self.call(if breakpoint["file"].is_null() { "set_function_breakpoint" } else { "set_breakpoint" }, breakpoint);
        self.stop_after("continue")
    }

    fn stop_after(&mut self, tool: &str) -> Value {
        let mut outcome = self.call(tool, json!({}));
        assert_eq!(outcome["state"], "Stopped", "{outcome}");
        outcome["stop"].take()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        drop(self.0.stdin.take());
        self.0.wait().unwrap();
    }
}

/// The milliseconds that the work takes, not counting the dropping of its result.
fn timed<T>(work: impl FnOnce() -> T) -> f64 {
    let started = Instant::now();
    let _result = work();
    started.elapsed().as_secs_f64() * 1e3
}

/// Measures two things in turn, and prints and gives their medians.
fn pair(names: [&str; 2], rounds: usize, mut both: impl FnMut() -> [f64; 2]) -> [f64; 2] {
    let runs: Vec<_> = (0..=rounds).map(|_| both()).collect();
    let medians = [0, 1].map(|side| median(runs[1..].iter().map(|run| run[side])));
    println!("| {} | {:.2} |\n| {} | {:.2} |", names[0], medians[0], names[1], medians[1]);
    medians
}

pub fn run(targets: &mut Targets) {
    let server = crate::scan::server().join("Bookshelf.dll");
    let debuggee = Fixture::new("bench-debuggee", &["Debuggee", "Extra"]).dotnet(Sdk::Ten, "build Debuggee -o out");
    let program = debuggee.build().join("out/Debuggee.dll");
    println!("\n## The debug server\n\n| Median | ms |\n| --- | ---: |");

    let listed = |mut client: Client| {
        assert!(client.ask("tools/list", json!({}))["tools"].is_array());
        client
    };
    let [ours, csharp] = pair(["Start to `tools/list`", "The same for a C# server of four tools"], ROUNDS, || {
        [timed(|| listed(Client::ours())), timed(|| listed(Client::start(Sdk::Ten.command().arg(&server))))]
    });

    let mut client = Client::ours();
    let [debugged, plain] = pair(["Launch to a breakpoint in `Main`", "A plain run, start to exit"], ROUNDS, || {
        let debugged = timed(|| client.run_to(&program, &["exit", "0"], json!({"functionName": "Main"})));
        client.call("debug_stop", json!({}));
        [debugged, once(Sdk::Ten.command().arg(&program).args(["exit", "0"])).wall_ms]
    });

    let stop = client.run_to(
        &program,
        &["values"],
        json!({"file": kit::repo("fixtures/Debuggee/Values.cs"), "content": "// @values"}),
    );
    let lists = ["million", "hundred"]
        .map(|name| client.call("evaluate", json!({"expression": name, "frameId": stop["frameId"]})));
    let [million, hundred] =
        pair(["`get_variables`: the first 100 of a million items", "The same of a hundred"], 41, || {
            lists.each_ref().map(|list| {
                timed(|| client.call("get_variables", json!({"variablesReference": list["variablesReference"]})))
            })
        });
    client.call("debug_stop", json!({}));

    client.run_to(&program, &["hot", "1000"], json!({"functionName": "Chores.Run"}));
    println!("| `step_over` | {:.2} |", median((0..41).map(|_| timed(|| client.stop_after("step_over")))));
    client.call("debug_stop", json!({}));

    // From the first hit to the last: one filter reads nothing, and the other an argument.
    let filters = [("condition", format!("round % {HITS} == 0")), ("hitCondition", format!("{}", HITS + 1))];
    let [conditional, bare] = pair(["A hit whose condition is false", "A bare hit"], 3, || {
        filters.each_ref().map(|(kind, filter)| {
            client.run_to(&program, &["hot", "1000"], json!({"functionName": "Chores.Run"}));
            client.call("set_function_breakpoint", json!({"functionName": "Tick", *kind: filter}));
            if *kind == "condition" {
                client.stop_after("continue");
            }
            let each = timed(|| client.stop_after("continue")) / f64::from(HITS);
            client.call("debug_stop", json!({}));
            each
        })
    });
    println!();
    targets.at_least("The C# server's time to `tools/list` over ours", csharp / ours, 20.0);
    targets.at_most("Launch to a breakpoint over a plain run", debugged / plain, 3.0);
    targets.at_most("A million items' first page over a hundred's", million / hundred, 2.0);
    targets.at_least("The rate of false conditions over that of bare hits", bare / conditional, 0.5);
}
