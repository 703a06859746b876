//! `check` on servers that the real SDK builds.

mod activation;
mod calls;
mod cases;
mod examples;
mod packages;
mod profiles;
mod reported;
mod running;
mod spans;
mod stdout;

use std::path::Path;

use serde_json::Value;

use crate::run::{Ran, Scratch, items};

fn check(scratch: &Scratch, input: &Path, flags: &[&str]) -> Ran {
    scratch.run(&[&["check", input.to_str().unwrap()], flags].concat())
}

/// The findings, as the JSON has them.
fn findings_json(input: &Path, flags: &[&str]) -> Vec<Value> {
    let ran = check(&Scratch::new(), input, &[flags, &["--json"]].concat());
    let summary: Value = serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{ran:?}"));
    let findings: Vec<_> = items(&summary, "findings").cloned().collect();
    let fails = findings.iter().any(|finding| finding["level"] != "note");
    assert_eq!(ran.code, if fails { 2 } else { 0 });
    findings
}

/// Each finding as `rule item: places`, sorted.
fn findings(input: &Path, flags: &[&str]) -> Vec<String> {
    let mut lines: Vec<_> = findings_json(input, flags).iter().map(line_of).collect();
    lines.sort();
    lines.dedup();
    lines
}

fn line_of(finding: &Value) -> String {
    let text = |key: &str| finding[key].as_str().unwrap_or("-");
    assert!(
        finding["line"].is_u64() && Path::new(text("file")).is_file(),
        "{finding}"
    );
    let places: Vec<_> = items(finding, "places")
        .map(|place| place.as_str().unwrap())
        .collect();
    let line = format!("{} {}: {}", text("rule"), text("item"), places.join(", "));
    line.trim_end().to_owned()
}
