//! Compares traces with what an instrumented copy of the same code prints.
//!
//! Both are brought into one form: a line for each call, with its arguments, its result, and the marked lines that it
//! ran with the values that they assigned.

use std::collections::BTreeSet;

use kit::{Fixture, Sdk};
use serde_json::json;

use super::super::client::Client;
use super::super::programs::{Build, Program, is_tested};
use super::super::system::runtime_root;
use super::{lines_of, traced};

const MARK: &str = " // @";
/// In the scenes that make six calls at once, this one is traced.
const WORKER: &str = "worker = 4";
const SCENES: [&str; 8] = [
    "Loops",
    "Fibonacci",
    "Catches",
    "Escapes",
    "Squares",
    "SquaresAsync",
    "SumAsync",
    "Churn",
];

fn source() -> String {
    std::fs::read_to_string(kit::repo("fixtures/Traced/Compared.cs")).unwrap()
}

/// An interpolated string that gives the variables' names and values.
fn assignments(names: &str) -> String {
    let each = names.split_whitespace();
    let each: Vec<_> = each
        .map(|name| format!("{name} = {{Probe.Text({name})}}"))
        .collect();
    format!("$\"{}\"", each.join(", "))
}

fn instrument(number: usize, line: &str) -> String {
    let Some((code, names)) = line.trim().split_once(MARK) else {
        return line.to_owned();
    };
    if let Some(parameters) = names.strip_prefix("enter") {
        return format!(
            "{{ using var probe = new Probe({});",
            assignments(parameters)
        );
    }
    let reached = format!("probe.Line({number})");
    let assigned = format!("probe.Assigned({})", assignments(names));
    let expression_after = |keyword: &str| Some(code.strip_prefix(keyword)?.trim_end_matches(';'));
    if let Some(result) = expression_after("return ") {
        format!("{reached}; return probe.Returns({result});")
    } else if let Some(item) = expression_after("yield return ") {
        format!("{reached}; yield return probe.Yields({item});")
    } else if code.starts_with("for ") {
        code.replacen("; ", &format!("; {reached} && {assigned} && "), 1)
    } else if code.starts_with("if ") || code.starts_with("while ") {
        code.replacen('(', &format!("({reached} && "), 1)
    } else if names.is_empty() {
        format!("{reached}; {code}")
    } else {
        format!("{reached}; {code} {assigned};")
    }
}

/// The calls that the instrumented copy prints for each scene, sorted.
fn printed_calls() -> Vec<Vec<String>> {
    let lines = source();
    let lines: Vec<_> = (1..)
        .zip(lines.lines())
        .map(|(number, line)| instrument(number, line))
        .collect();
    let folder = Fixture::new("traced-instrumented", &["Traced"])
        .write("Traced/Compared.cs", lines.join("\n"))
        .dotnet(Sdk::Ten, "build Traced -o out")
        .build();
    let program = Program {
        path: folder.join("out/Traced.dll"),
        root: Some(runtime_root(10)),
    };
    let output = kit::run(&mut program.command(&SCENES));
    let calls_of = |scene: &str| {
        let is_traced = |call: &&str| !scene.contains(WORKER) || call.contains(WORKER);
        let mut calls: Vec<_> = scene
            .lines()
            .skip(1)
            .filter(is_traced)
            .map(str::to_owned)
            .collect();
        calls.sort();
        calls
    };
    output.split("scene ").skip(1).map(calls_of).collect()
}

/// A call whose lines are being read.
struct OpenCall {
    indent: usize,
    heading: String,
    lines: Vec<String>,
}

/// The calls of a trace in the form in which the instrumented copy prints them, sorted.
fn traced_calls(trace: &[String], marked: &[(usize, BTreeSet<&str>)]) -> Vec<String> {
    let mut done = Vec::new();
    let mut open: Vec<OpenCall> = Vec::new();
    let mut close_from = |open: &mut Vec<OpenCall>, indent: usize| {
        while let Some(call) = open.pop_if(|call| call.indent >= indent) {
            done.push(format!("{}: {}", call.heading, call.lines.join("; ")));
        }
    };
    for line in trace {
        let text = line.trim_start();
        // The traced call's own lines are not indented below its heading.
        let indent = line.len() - text.len() + usize::from(!open.is_empty());
        close_from(&mut open, indent);
        if let Some((_, heading)) = text
            .strip_prefix('#')
            .and_then(|rest| rest.split_once(" Compared."))
        {
            let (call, ending) = heading.split_once(") ").unwrap();
            let ending = if ending.starts_with("returned ") {
                ending
            } else {
                "did not return"
            };
            let heading = format!("{call}) {ending}");
            open.push(OpenCall {
                indent,
                heading,
                lines: Vec::new(),
            });
        } else if let Some((number, rest)) = text.split_once(": ")
            && let Some((_, names)) = marked.iter().find(|(line, _)| line.to_string() == number)
        {
            let effects = rest.split_once(" → ").map_or("", |(_, effects)| effects);
            open.last_mut().unwrap().add_line(number, effects, names);
        }
    }
    close_from(&mut open, 0);
    done.sort();
    done
}

impl OpenCall {
    /// Keeps of a line's effects those that its mark names. Its callees may have changed fields of `this` besides.
    fn add_line(&mut self, number: &str, effects: &str, names: &BTreeSet<&str>) {
        let is_compared = |effect: &&str| match effect.split_once(" = ") {
            Some((name, _)) => names.contains(name),
            None => effect.starts_with("yielded "),
        };
        let words: Vec<_> = std::iter::once(number)
            .chain(effects.split(", ").filter(is_compared))
            .collect();
        // The first round of a `for` shows its line again, for the condition alone.
        let repeats_header = words.len() == 1
            && !names.is_empty()
            && self
                .lines
                .last()
                .is_some_and(|last| last.starts_with(&format!("{number} ")));
        if !repeats_header {
            self.lines.push(words.join(" "));
        }
    }
}

/// All the pages of a trace of the next call of a method, with nothing folded.
fn whole_trace(client: &mut Client, method: &str, has_workers: bool) -> Vec<String> {
    let condition = has_workers.then(|| WORKER.replace('=', "=="));
    let arguments = json!({"functionName": format!("Compared.{method}"), "condition": condition, "depth": 9, "unfold": true});
    let page = client.call("trace_call", arguments);
    assert_eq!(page["state"], "Stopped", "{page}");
    opened(client, page)
}

/// The lines of a first page and of those after it, with each call opened that was closed to fit.
fn opened(client: &mut Client, mut page: serde_json::Value) -> Vec<String> {
    let id_of = |heading: &str| {
        heading
            .trim_start()
            .strip_prefix('#')?
            .split(' ')
            .next()?
            .parse::<u64>()
            .ok()
    };
    let mut lines: Vec<_> = lines_of(&page).into_iter().map(str::to_owned).collect();
    while page["nextOffset"].is_number() {
        page = client.call(
            "trace_call",
            json!({"callId": id_of(&lines[0]), "unfold": true, "offset": page["nextOffset"]}),
        );
        lines.extend(lines_of(&page).into_iter().map(str::to_owned));
    }
    let indent_of = |line: &str| line.len() - line.trim_start().len();
    let mut whole = vec![lines[0].clone()];
    for (position, line) in lines.iter().enumerate().skip(1) {
        whole.push(line.clone());
        let is_open = lines
            .get(position + 1)
            .is_some_and(|next| indent_of(next) > indent_of(line));
        if let Some(id) = id_of(line).filter(|_| !is_open) {
            let inside = client.call("trace_call", json!({"callId": id, "unfold": true}));
            let indent = " ".repeat(indent_of(line) + 2);
            whole.extend(
                opened(client, inside)
                    .iter()
                    .skip(1)
                    .map(|each| format!("{indent}{each}")),
            );
        }
    }
    whole
}

fn assert_traces_agree(build: Build, runtime: u32) {
    let source = source();
    let marked: Vec<_> = (1..)
        .zip(source.lines())
        .filter_map(|(number, line)| Some((number, line.split_once(MARK)?.1)))
        .filter(|(_, names)| !names.starts_with("enter"))
        .map(|(number, names)| (number, names.split_whitespace().collect()))
        .collect();
    let mut client = Client::launching(&traced(build, runtime), &SCENES);
    let printed = printed_calls();
    assert_eq!(printed.len(), SCENES.len());
    for (scene, printed) in SCENES.iter().zip(printed) {
        let trace = whole_trace(&mut client, scene, printed[0].contains(WORKER));
        let text = trace.join("\n");
        assert_eq!(
            traced_calls(&trace, &marked),
            printed,
            "{build:?} on {runtime}:\n{text}"
        );
    }
    client.assert_exits_with(0);
}

#[test]
fn traces_agree_with_an_instrumented_copy_on_every_runtime() {
    for runtime in (8..=11).filter(is_tested) {
        assert_traces_agree(Build::Debug, runtime);
    }
}

#[test]
fn so_do_those_of_runtime_async_code() {
    if is_tested(&11) {
        assert_traces_agree(Build::RuntimeAsync, 11);
    }
}
