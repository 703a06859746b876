//! Named scenarios, in which a server's arguments, environment and settings are constants.

use std::path::{Path, PathBuf};

use kit::written_startup;
use serde_json::{Value, json};

use super::NEWEST;
use super::verifying::{doubts, verify};
use crate::run::{Scratch, assert_has, exchange, items};

const SECRET: &str = "hunter2-secret";

/// A build folder `in` with one program, its appsettings files, and two scenarios above it.
fn build_with_scenarios(sdk: &str, name: &str) -> (Scratch, PathBuf) {
    let (scratch, built) = (Scratch::new(), written_startup(sdk, name));
    let folder = built.parent().unwrap();
    for file in kit::files(folder) {
        let relative = file.strip_prefix(folder).unwrap();
        let starts_with = |start: &str| relative.to_str().unwrap().starts_with(start);
        if starts_with(&format!("{name}."))
            || ["Microsoft.", "ModelContext", "System."]
                .into_iter()
                .any(starts_with)
        {
            scratch.copy(&file, Path::new("in").join(relative));
        }
    }
    let settings =
        json!({"Notes": {"Shelves": ["a", "b"], "Name": "shelf"}, "Limits": {"PageSize": 20}});
    scratch.write("in/appsettings.json", settings.to_string());
    let staging = json!({"Notes": {"MayWipe": true}, "limits": {"pagesize": "50"}});
    scratch.write("in/appsettings.Staging.json", staging.to_string());
    let scenarios = json!({"scenarios": {
        "read-only": {"args": ["--read-only"], "env": {"NOTES_TOKEN": SECRET, "CUSTOMCONNSTR_notes": "Host=h;Key=swordfish"}},
        "admin": {
            "args": ["--Notes:Role", "admin"],
            "env": {"DOTNET_ENVIRONMENT": "Staging", "Notes__Shelves__2": "c"},
        },
    }});
    scratch.write("mcp-discover.json", scenarios.to_string());
    let program = scratch.path(format!("in/{name}.dll"));
    (scratch, program)
}

fn contract(scratch: &Scratch, name: &str, scenario: &str) -> Value {
    scratch.scan("in", &["--scenario", scenario]);
    serde_json::from_str(&scratch.read(&format!("out/{name}.{scenario}.mcp-contract.json")))
        .unwrap()
}

#[test]
fn each_scenario_is_exact_and_verifies() {
    for sdk in NEWEST {
        let (scratch, program) = build_with_scenarios(sdk, "Scenarios");
        assert_eq!(
            scratch.scan("in", &[]).summary["servers"][0]["uncertain"],
            4
        );
        for (scenario, tools, instructions) in [
            (
                "read-only",
                &["count"][..],
                "At most 20 notes from a and b.",
            ),
            (
                "admin",
                &["count", "delete_note", "read_note", "wipe"],
                "At most 50 notes from a and b and c.",
            ),
        ] {
            let contract = contract(&scratch, "Scenarios", scenario);
            assert_eq!(
                items(&contract, "tools")
                    .map(|tool| &tool["name"])
                    .collect::<Vec<_>>(),
                tools
            );
            assert_eq!(
                [&contract["instructions"], &contract["scenario"]],
                [instructions, scenario]
            );
            assert_eq!(
                contract["server"],
                json!({"name": "shelf", "version": "1.2", "transports": ["stdio"]})
            );
            let ran = verify(
                &scratch,
                &["in", "--json", "--scenario", scenario],
                &program,
            );
            let summary: Value = serde_json::from_str(&ran.stdout).unwrap();
            assert_eq!(
                (ran.code, &summary["differences"], &summary["uncertain"]),
                (0, &json!([]), &json!(0))
            );
        }
    }
}

#[test]
fn a_server_that_is_started_otherwise_fails_its_scenario() {
    let (scratch, program) = build_with_scenarios("2.4.0", "Scenarios");
    contract(&scratch, "Scenarios", "read-only");
    let ran = verify(
        &scratch,
        &["out/Scenarios.read-only.mcp-contract.json"],
        &program,
    );
    assert_eq!(ran.code, 2, "{ran:?}");
    assert_has(&ran.stdout, &["tools[delete_note]", "of which 0 foreseen"]);
}

#[test]
fn check_and_diff_take_a_scenario() {
    let (scratch, _) = build_with_scenarios("2.4.0", "Scenarios");
    contract(&scratch, "Scenarios", "admin");
    let stored = "out/Scenarios.admin.mcp-contract.json";
    let checked = scratch.run(&["check", "in", "--scenario", "read-only"]);
    assert_eq!(
        checked.code, 0,
        "what another scenario registers is no finding: {checked:?}"
    );
    assert_eq!(
        scratch
            .run(&[
                "diff",
                stored,
                "in",
                "--scenario",
                "Admin",
                "--fail-on",
                "wording"
            ])
            .code,
        0
    );
    scratch
        .run(&["diff", stored, "in"])
        .assert_fails(1, &["the scenario `admin`, so name that scenario"]);
    scratch
        .run(&["diff", stored, "in", "--scenario", "read-only"])
        .assert_fails(1, &["not of `read-only`"]);

    scratch.write("in/appsettings.Staging.json", "{}");
    let ran = scratch.run(&["diff", stored, "in", "--scenario", "admin"]);
    assert_eq!(ran.code, 2, "{ran:?}");
    assert_has(&ran.stdout, &["tool `wipe` was removed"]);
    let arguments = json!({"oldPath": stored, "newPath": "in", "scenario": "admin"});
    let call = json!({"name": "diff_mcp_contracts", "arguments": arguments});
    assert_has(
        &exchange(scratch.command().arg("debug"), "tools/call", call).to_string(),
        &["`wipe` was removed"],
    );
}

#[test]
fn an_unknown_scenario_is_named_with_the_nearest() {
    let (scratch, _) = build_with_scenarios("2.4.0", "Scenarios");
    for command in [
        &["scan", "in", "out"][..],
        &["check", "in"],
        &["diff", "in", "in"],
    ] {
        let ran = scratch.run(&[command, &["--scenario", "readonly"]].concat());
        ran.assert_fails(
            1,
            &[
                "mcp-discover.json has no scenario `readonly`",
                "The nearest is `read-only`",
            ],
        );
    }
    assert!(!scratch.path("out").exists());
}

#[test]
fn a_secret_that_the_server_may_never_send_is_in_no_file() {
    let (scratch, _) = build_with_scenarios("2.4.0", "SecretInAnItem");
    let contract = contract(&scratch, "SecretInAnItem", "read-only");
    assert_eq!(doubts(&contract), ["- instructions", "- listed"]);
    scratch.scan(
        "in",
        &[
            "--scenario",
            "read-only",
            "--markdown",
            "--html",
            "--details",
        ],
    );
    for file in kit::files(&scratch.path("out")) {
        assert!(
            !std::fs::read_to_string(&file).unwrap().contains(SECRET),
            "{}",
            file.display()
        );
    }
}

#[test]
fn no_guess_or_other_mode_holds_a_secret_or_a_part_of_one() {
    let (scratch, program) = build_with_scenarios("2.4.0", "SecretsNeverSent");
    let stored = contract(&scratch, "SecretsNeverSent", "read-only").to_string();
    assert_has(&stored, &["is left out", "otherModes"]);
    assert!(
        !stored.contains(SECRET) && !stored.contains("swordfish"),
        "{stored}"
    );
    assert_eq!(
        verify(&scratch, &["in", "--scenario", "read-only"], &program).code,
        0
    );
}
