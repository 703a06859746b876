//! Contracts of random start-up programs, held against those programs as they run.

use std::ops::Range;
use std::sync::Mutex;

use kit::{Environment, RandomStartup, Sdk};
use serde_json::Value;

use crate::run::{Scratch, items};

const THREADS: usize = 2;

/// How many differences or doubts of one start are shown.
const SHOWN: usize = 6;

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    /// The program did not serve, or `verify` itself failed.
    Error,
    /// A difference was not foreseen.
    Wrong,
    /// A constant program has something uncertain.
    Doubtful,
}

struct Failure {
    fault: Fault,
    lines: Vec<String>,
}

/// One program, started in one environment.
struct Start<'a> {
    program: &'a RandomStartup,
    environment: &'a Environment,
    is_certain: bool,
    failure: Option<Failure>,
}

#[test]
fn a_few_random_start_up_programs_verify() {
    assert_verify(0..12);
}

/// `MCP_DISCOVER_SEEDS=2000..2100` tries other programs.
#[test]
#[ignore = "slow: .ci/full runs it"]
fn a_thousand_random_start_up_programs_verify() {
    let seeds = std::env::var("MCP_DISCOVER_SEEDS").unwrap_or_else(|_| "0..1024".to_owned());
    let (first, end) = seeds
        .split_once("..")
        .expect("MCP_DISCOVER_SEEDS is a range, such as 0..100");
    assert_verify(first.parse().unwrap()..end.parse().unwrap());
}

#[expect(
    clippy::print_stdout,
    reason = "the counts belong in the log of a run that passes, too"
)]
fn assert_verify(seeds: Range<u64>) {
    let programs = kit::random_startups(seeds);
    let starts = start_all(&programs);
    let reports: Vec<_> = by_program(&starts)
        .filter_map(|starts| starts.iter().find_map(report))
        .collect();
    let counts = counts(&programs, &starts);
    assert!(reports.is_empty(), "{}\n{counts}", reports.join("\n"));
    println!("{counts}");
}

fn start_all(programs: &[RandomStartup]) -> Vec<Start<'_>> {
    let waiting = Mutex::new(programs.iter());
    let work = || {
        let taken = std::iter::from_fn(|| waiting.lock().unwrap().next());
        taken
            .flat_map(|program| {
                program
                    .environments()
                    .iter()
                    .map(move |each| start(program, each))
            })
            .collect::<Vec<_>>()
    };
    let mut starts: Vec<_> = std::thread::scope(|scope| {
        let threads = [(); THREADS].map(|()| scope.spawn(work));
        threads
            .into_iter()
            .flat_map(|thread| thread.join().unwrap())
            .collect()
    });
    starts.sort_by_key(|start| start.program.seed);
    starts
}

fn by_program<'a>(starts: &'a [Start<'a>]) -> impl Iterator<Item = &'a [Start<'a>]> {
    starts.chunk_by(|one, next| one.program.seed == next.program.seed)
}

fn start<'a>(program: &'a RandomStartup, environment: &'a Environment) -> Start<'a> {
    let summary = verify(program, environment);
    let is_certain = summary
        .as_ref()
        .is_ok_and(|summary| summary["uncertain"] == 0);
    let failure = match summary.as_ref().map(unforeseen) {
        Err(message) => Some(Failure {
            fault: Fault::Error,
            lines: vec![message.clone()],
        }),
        Ok(lines) if !lines.is_empty() => Some(Failure {
            fault: Fault::Wrong,
            lines,
        }),
        Ok(_) if program.is_constant && !is_certain => Some(Failure {
            fault: Fault::Doubtful,
            lines: doubts(program),
        }),
        Ok(_) => None,
    };
    Start {
        program,
        environment,
        is_certain,
        failure,
    }
}

/// The summary that `verify` prints, or its error.
fn verify(program: &RandomStartup, environment: &Environment) -> Result<Value, String> {
    let scratch = Scratch::new();
    for (name, content) in environment.files {
        scratch.write(name, content);
    }
    let mut command = scratch.command();
    Sdk::Ten.configure(&mut command);
    command
        .arg("verify")
        .arg(&program.assembly)
        .args(["--json", "--", "dotnet"])
        .arg(&program.assembly);
    command
        .args(environment.args)
        .envs(environment.variables.iter().copied());
    let output = command.output().unwrap();
    match output.status.code() {
        Some(0 | 2) => Ok(serde_json::from_slice(&output.stdout).unwrap()),
        _ => Err(format!(
            "{}: {}",
            output.status,
            String::from_utf8_lossy(&output.stderr)
        )),
    }
}

fn unforeseen(summary: &Value) -> Vec<String> {
    let is_unforeseen =
        |difference: &&Value| matches!(difference["foreseen"], Value::Null | Value::Bool(false));
    let line = |each: &Value| {
        format!(
            "{}: contract {}, server {}",
            each["path"], each["expected"], each["actual"]
        )
    };
    items(summary, "differences")
        .filter(is_unforeseen)
        .map(line)
        .collect()
}

fn doubts(program: &RandomStartup) -> Vec<String> {
    let scratch = Scratch::new();
    scratch.scan(&program.assembly, &[]);
    let name = program.assembly.file_stem().unwrap().display();
    let contract: Value =
        serde_json::from_str(&scratch.read(&format!("out/{name}.mcp-contract.json"))).unwrap();
    items(&contract, "uncertain")
        .map(Value::to_string)
        .collect()
}

fn report(start: &Start) -> Option<String> {
    let Failure { fault, lines } = start.failure.as_ref()?;
    let verdict = match fault {
        Fault::Error => "could not be verified",
        Fault::Wrong => "differs from its contract",
        Fault::Doubtful => "is constant, but in doubt",
    };
    let RandomStartup { seed, source, .. } = start.program;
    let mut report = format!(
        "Seed {seed} {verdict}: {}\n  {:?}\n",
        source.display(),
        start.environment
    );
    for line in lines.iter().take(SHOWN) {
        report += &format!("  {line}\n");
    }
    if lines.len() > SHOWN {
        report += &format!("  and {} more\n", lines.len() - SHOWN);
    }
    Some(report)
}

fn counts(programs: &[RandomStartup], starts: &[Start]) -> String {
    let programs_where = |holds: &dyn Fn(&Start) -> bool| {
        by_program(starts)
            .filter(|each| each.iter().any(holds))
            .count()
    };
    let with = |fault| {
        programs_where(&|start| {
            start
                .failure
                .as_ref()
                .is_some_and(|failure| failure.fault == fault)
        })
    };
    format!(
        "{} programs, {} of them constant, in {} starts. {} had nothing uncertain. \
         {} differed unforeseen, {} more were constant but in doubt, and {} could not be verified.",
        programs.len(),
        programs
            .iter()
            .filter(|program| program.is_constant)
            .count(),
        starts.len(),
        programs_where(&|start| start.is_certain),
        with(Fault::Wrong),
        with(Fault::Doubtful),
        with(Fault::Error),
    )
}
