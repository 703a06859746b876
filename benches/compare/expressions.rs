//! What an evaluation takes: by our own evaluator beside a round trip over a pipe, and by the SDK's compiler beside
//! that compiler alone.

use std::path::{Path, PathBuf};
use std::process::Command;

use kit::Sdk;
use serde_json::json;

use crate::BINARY;
use crate::client::Client;
use crate::measure::{Targets, median, timed};
use crate::yardstick::{clients, medians, report, round_trip};

const ROUNDS: usize = 5;
const EVALUATIONS: usize = 101;
const COMPILATIONS: usize = 21;
/// A compiler server gets faster over its first compilations, which are not counted.
const WARM_UP_COMPILATIONS: usize = 10;
/// How much slower than the baseline a figure may be before that is more than noise.
const BASELINE_LIMIT: f64 = 1.1;

const METHOD_CALL: &str = "Raise()";

/// An expression for our own evaluator.
struct OwnExpression {
    name: &'static str,
    text: &'static str,
    /// In round trips over a pipe.
    limit: f64,
}

const OWN: [OwnExpression; 4] = [
    OwnExpression {
        name: "Arithmetic on an argument and a field",
        text: "round * 2 + level",
        limit: 60.0,
    },
    OwnExpression {
        name: "A string's length and an array's item",
        text: "label.Length > 0 && readings[0] >= 0",
        limit: 60.0,
    },
    OwnExpression {
        name: "LINQ with a lambda",
        text: "readings.Count(reading => reading >= round)",
        limit: 80.0,
    },
    OwnExpression {
        name: "A method call",
        text: METHOD_CALL,
        limit: 160.0,
    },
];

/// An expression that needs the compiler. Each number gives another.
fn compiled_expression(number: usize) -> String {
    format!("readings.GroupBy(reading => reading + {number}).Count()")
}

fn stop_in_sample(client: &mut Client, program: &Path) {
    let breakpoint = json!({"functionName": "Meter.Sample"});
    client.run_to(program, &["meter", "1"], breakpoint);
}

/// The milliseconds of one evaluation, which must give a value.
fn evaluation(client: &mut Client, expression: &str) -> f64 {
    let arguments = json!({"expression": expression, "timeoutMs": 60_000});
    timed(|| {
        let result = client.call("evaluate", arguments);
        assert!(result["threw"].is_null(), "{expression}: {result}");
    })
}

/// The SDK's compiler, with a server of its own that ends when this is dropped.
struct BareCompiler {
    folder: tempfile::TempDir,
    /// The folder with `csc.dll`.
    binaries: PathBuf,
    references: Vec<PathBuf>,
    pipe: String,
}

impl BareCompiler {
    fn new(program: &Path) -> Self {
        let root = Sdk::Ten.root();
        let binaries = newest_in(&root.join("sdk")).join("Roslyn/bincore");
        let pack = newest_in(&root.join("packs/Microsoft.NETCore.App.Ref"));
        let mut references = kit::files(&pack.join("ref"));
        references.retain(|file| file.extension().is_some_and(|ending| ending == "dll"));
        references.push(program.to_owned());
        Self {
            folder: tempfile::tempdir().unwrap(),
            binaries,
            references,
            pipe: format!("mcp-discover-bench-{}", std::process::id()),
        }
    }

    /// The milliseconds that it takes to compile an expression into a library.
    fn compilation(&self, expression: &str) -> f64 {
        let source = format!(
            "using System.Linq; public static class E {{ public static object Run(int[] readings) => {expression}; }}"
        );
        std::fs::write(self.folder.path().join("E.cs"), source).unwrap();
        let mut command = self.command("csc.dll");
        command.arg(format!("-shared:{}", self.pipe));
        command.args(["-nologo", "-noconfig", "-t:library", "E.cs"]);
        for reference in &self.references {
            command.arg(format!("-r:{}", reference.display()));
        }
        timed(|| kit::run(&mut command))
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(Sdk::Ten.root().join("dotnet"));
        Sdk::Ten.configure(&mut command);
        command.arg(self.binaries.join(program));
        command.current_dir(&self.folder);
        command
    }
}

impl Drop for BareCompiler {
    fn drop(&mut self) {
        let mut command = self.command("VBCSCompiler.dll");
        command.arg(format!("-pipename:{}", self.pipe));
        kit::run(command.arg("-shutdown"));
    }
}

/// The subfolder with the last name among those for .NET 10.
fn newest_in(folder: &Path) -> PathBuf {
    let entries = std::fs::read_dir(folder).unwrap().map(Result::unwrap);
    let versions = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with("10."));
    versions.map(|entry| entry.path()).max().unwrap()
}

/// Checks that the figures for the compiler are not those of our own evaluator.
fn assert_needs_compiler(program: &Path, expression: &str) {
    let mut server = Command::new(BINARY);
    Sdk::Ten.configure(server.arg("debug").env("MCP_DISCOVER_COMPILER", "off"));
    let mut client = Client::start(&mut server);
    stop_in_sample(&mut client, program);
    let call = json!({"name": "evaluate", "arguments": {"expression": expression}});
    let answer = client.ask("tools/call", call);
    assert_eq!(answer["isError"], true, "{expression}: {answer}");
}

fn own_evaluator(targets: &mut Targets, clients: &mut [Client]) {
    println!("| Median | ms | The yardstick's ms | The baseline's ms |");
    println!("| --- | ---: | ---: | ---: |");
    let figures = OWN.each_ref().map(|expression| {
        let figures = medians(ROUNDS, || {
            let mut round = vec![round_trip()];
            for client in clients.iter_mut() {
                let times = (0..EVALUATIONS).map(|_| evaluation(client, expression.text));
                round.push(median(times));
            }
            round
        });
        report(expression.name, &figures);
        figures
    });
    println!();
    for (OwnExpression { name, limit, .. }, figures) in OWN.iter().zip(figures) {
        let ours = figures[1];
        let what = format!("{name}, in round trips over a pipe");
        targets.at_most(&what, ours / figures[0], *limit);
        if let Some(baseline) = figures.get(2) {
            let what = format!("{name}, over the baseline's");
            targets.at_most(&what, ours / baseline, BASELINE_LIMIT);
        }
    }
}

fn compiler(targets: &mut Targets, client: &mut Client, program: &Path) {
    assert_needs_compiler(program, &compiled_expression(0));
    let bare = BareCompiler::new(program);
    let mut expressions = (0..).map(compiled_expression);
    let mut compile_another = || {
        let expression = expressions.next().unwrap();
        vec![
            bare.compilation(&expression),
            evaluation(client, &expression),
        ]
    };
    medians(WARM_UP_COMPILATIONS, &mut compile_another);
    let new = medians(COMPILATIONS, compile_another);

    let known = compiled_expression(0);
    let repeated = medians(EVALUATIONS, || {
        vec![evaluation(client, METHOD_CALL), evaluation(client, &known)]
    });

    println!("\n| Median | ms | Beside it, ms | |\n| --- | ---: | ---: | ---: |");
    let new = report("A new compiled expression, beside the bare compiler", &new);
    let repeated = report("A repeated one, beside a method call", &repeated);
    println!();
    targets.at_most(
        "A compiled expression over a bare call of the warm compiler",
        new,
        1.5,
    );
    targets.at_most("A repeated one over a plain method call", repeated, 3.0);
}

pub fn run(targets: &mut Targets) {
    let program = crate::debug::debuggee();
    let mut clients = clients();
    for client in &mut clients {
        stop_in_sample(client, &program);
    }
    println!("\n## Expressions\n");
    own_evaluator(targets, &mut clients);
    compiler(targets, &mut clients[0], &program);
}
