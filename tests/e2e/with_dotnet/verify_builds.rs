//! `verify` with no command, which starts the built server itself.

use std::path::Path;

use kit::Sdk;

use super::{case, output, project};
use crate::action::run_action;
use crate::run::{BINARY, Ran, Scratch, assert_has, finish};

/// Verifies an input, and asserts that no process with the mark in its environment is left.
fn verify_alone(input: &Path, flags: &[&str]) -> Ran {
    let scratch = Scratch::new();
    let mut command = scratch.command();
    Sdk::Ten.configure(command.arg("verify").arg(input).args(flags).env("MARK", scratch.path("")));
    let ran = finish(&mut command);
    let mark = format!("MARK={}", scratch.path("").display());
    let system = sysinfo::System::new_all();
    assert!(!system.processes().values().any(|process| process.environ().iter().any(|variable| *variable == *mark)));
    ran
}

#[test]
fn a_project_is_verified_over_its_own_transport() {
    for (name, listed) in [("Bookshelf", "4 tools, 1 prompt"), ("Web", "1 tool")] {
        let ran = verify_alone(&project(name).join(format!("{name}.csproj")), &[]);
        assert_eq!(ran.code, 0, "{ran:?}");
        assert_has(&ran.stdout, &[listed]);
    }
}

#[test]
fn the_route_is_the_mapped_one_unless_it_is_named() {
    let grouped = case("2.4.0", "grouped-route");
    assert_has(&verify_alone(&grouped, &[]).stdout, &["1 tool", "It matches"]);
    verify_alone(&grouped, &["--route", "wrong"]).assert_fails(1, &["no MCP endpoint at /wrong"]);
}

#[test]
fn what_cannot_be_started_is_refused() {
    verify_alone(&output("Plugin"), &[]).assert_fails(1, &["Plugin has no start-up code"]);
    let stored = kit::repo("fixtures/released/b9c93af/Bookshelf.mcp-contract.json");
    verify_alone(&stored, &[]).assert_fails(1, &["no build to start"]);
}

#[test]
fn the_action_verifies_a_build() {
    let (build, path) = (output("Web"), format!("{}:/usr/bin:/bin", Sdk::Ten.root().display()));
    let scratch = Scratch::new();
    scratch.copy(&build, "in");
    kit::edit(
        &scratch.path("in/Web.runtimeconfig.json"),
        r#""configProperties": {"#,
        r#""configProperties": {"System.Globalization.Invariant": true,"#,
    );
    let ran = run_action(&scratch, &path, &[("binary", BINARY), ("input", "in"), ("verify", "true")]).ran;
    assert_eq!(ran.code, 0, "{ran:?}");
    assert_has(&ran.stdout, &["::notice title=mcp-discover::The server lists 1 tool"]);
}
