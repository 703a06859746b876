//! Helpers that scan a server, and hold it to its contract.

use std::path::Path;

use kit::Sdk;
use serde_json::Value;

use crate::run::{Ran, Scratch, finish, items};

pub fn verify(scratch: &Scratch, arguments: &[&str], program: &Path) -> Ran {
    let mut command = scratch.command();
    Sdk::Ten.configure(
        command
            .arg("verify")
            .args(arguments)
            .args(["--", "dotnet"])
            .arg(program),
    );
    finish(&mut command)
}

/// Verifies a build against itself, and gives the summary.
#[track_caller]
pub fn verified(program: &Path, flags: &[&str]) -> Value {
    let ran = verify(
        &Scratch::new(),
        &[&[program.to_str().unwrap(), "--json"], flags].concat(),
        program,
    );
    assert_eq!(
        ran.code,
        0,
        "{}: {}{}",
        program.display(),
        ran.stdout.chars().take(6000).collect::<String>(),
        ran.stderr
    );
    serde_json::from_str(&ran.stdout).unwrap()
}

pub fn contract_of(input: &Path) -> Value {
    let scratch = Scratch::new();
    let name = scratch.scan(input, &[]).summary["servers"][0]["name"]
        .as_str()
        .unwrap()
        .to_owned();
    serde_json::from_str(&scratch.read(&format!("out/{name}.mcp-contract.json"))).unwrap()
}

/// Each doubt as `item field`.
pub fn doubts(contract: &Value) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap_or("-").to_owned();
    items(contract, "uncertain")
        .map(|doubt| format!("{} {}", text(&doubt["item"]), text(&doubt["field"])))
        .collect()
}
