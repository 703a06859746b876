//! Traces of one call, in the programs of `fixtures/Traced` and `fixtures/Ledger`.

mod endings;
mod instrumented;
mod planted_bugs;
mod reading;

use kit::{Fixture, Sdk};
use serde_json::Value;

use super::client::Client;
use super::programs::{Build, Program};
use super::system::runtime_root;

fn traced(build: Build, runtime: u32) -> Program {
    let fixture = Fixture::new(&format!("traced-{build:?}"), &["Traced"]);
    let fixture = match build {
        Build::Debug => fixture.dotnet(Sdk::Ten, "build Traced -o out"),
        Build::Release => fixture.dotnet(Sdk::Ten, "build Traced -o out -c Release"),
        Build::RuntimeAsync => fixture
            .edit(
                "Traced/Traced.csproj",
                "<TargetFramework>net8.0</TargetFramework>",
                "",
            )
            .dotnet(
                Sdk::Newest,
                "build Traced -o out -p:Features=runtime-async%3Don",
            ),
    };
    Program {
        path: fixture.build().join("out/Traced.dll"),
        root: Some(runtime_root(runtime)),
    }
}

/// A server with these scenes launched and held.
fn launching(scenes: &[&str]) -> Client {
    Client::launching(&traced(Build::Debug, 10), scenes)
}

#[track_caller]
fn lines_of(result: &Value) -> Vec<&str> {
    let lines = result["trace"].as_array();
    let lines = lines.unwrap_or_else(|| panic!("no trace in {result}"));
    lines.iter().map(|line| line.as_str().unwrap()).collect()
}

#[track_caller]
fn text_of(result: &Value) -> String {
    lines_of(result).join("\n")
}
