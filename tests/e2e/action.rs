//! The GitHub Action's own steps, run from `action.yml` with a runner's environment files.

use std::collections::HashMap;
use std::process::Command;

use yaml_rust2::{Yaml, YamlLoader};

use crate::run::{BINARY, Ran, Scratch, assert_has, finish};

/// No mcp-discover and no cargo.
const BARE_PATH: &str = "/usr/bin:/bin";
const RELEASE: &str = concat!(
    "server/owner/repo/releases/download/v",
    env!("CARGO_PKG_VERSION")
);

pub struct Job {
    /// The last step that ran, with the output of all.
    pub ran: Ran,
    outputs: HashMap<String, String>,
    /// What the upload step was to be given.
    upload: Option<String>,
}

fn entries(map: &Yaml) -> impl Iterator<Item = (&str, &Yaml)> {
    map.as_hash()
        .into_iter()
        .flatten()
        .map(|(key, value)| (key.as_str().unwrap(), value))
}

/// Every expression in the action is one name, alone in its value.
fn evaluate(value: &Yaml, context: &HashMap<String, String>) -> String {
    let name = value
        .as_str()
        .unwrap()
        .strip_prefix("${{ ")
        .unwrap()
        .strip_suffix(" }}")
        .unwrap();
    context.get(name).cloned().unwrap_or_default()
}

pub fn run_action(scratch: &Scratch, path: &str, inputs: &[(&str, &str)]) -> Job {
    let action =
        YamlLoader::load_from_str(&std::fs::read_to_string(kit::repo("action.yml")).unwrap())
            .unwrap()
            .remove(0);
    let defaults =
        entries(&action["inputs"]).map(|(name, input)| (name, input["default"].as_str().unwrap()));
    let given = defaults
        .chain(inputs.iter().copied())
        .map(|(name, value)| (format!("inputs.{name}"), value.to_owned()));
    let mut context: HashMap<_, _> = given.collect();
    context.insert("github.action_repository".into(), "owner/repo".into());
    scratch.write("temp/summary", "");

    let (mut last, mut upload) = (None, None);
    for step in action["runs"]["steps"].as_vec().unwrap() {
        let Some(script) = step["run"].as_str() else {
            upload = Some(evaluate(&step["with"]["path"], &context));
            continue;
        };
        assert!(
            !script.contains("${{"),
            "an expression in script text: {script}"
        );
        scratch.write("temp/output", "");
        let mut shell = Command::new("bash");
        shell
            .args(["--noprofile", "--norc", "-eo", "pipefail", "-c", script])
            .current_dir(scratch.path(""))
            .env("PATH", path);
        shell.env("GITHUB_ACTION_PATH", kit::repo("")).env(
            "GITHUB_SERVER_URL",
            format!("file://{}", scratch.path("server").display()),
        );
        shell.envs(
            [
                ("GITHUB_OUTPUT", "temp/output"),
                ("GITHUB_STEP_SUMMARY", "temp/summary"),
                ("RUNNER_TEMP", "temp"),
            ]
            .map(|(name, file)| (name, scratch.path(file))),
        );
        let mut ran = finish(
            shell
                .envs(entries(&step["env"]).map(|(name, value)| (name, evaluate(value, &context)))),
        );
        ran.stdout.insert_str(
            0,
            &last
                .take()
                .map(|earlier: Ran| earlier.stdout)
                .unwrap_or_default(),
        );
        let ran = last.insert(ran);
        for (name, value) in scratch
            .read("temp/output")
            .lines()
            .map(|line| line.split_once('=').unwrap())
        {
            context.insert(
                format!("steps.{}.outputs.{name}", step["id"].as_str().unwrap()),
                value.to_owned(),
            );
        }
        if ran.code != 0 {
            break;
        }
    }
    let outputs = entries(&action["outputs"])
        .map(|(name, output)| (name.to_owned(), evaluate(&output["value"], &context)));
    Job {
        ran: last.unwrap(),
        outputs: outputs.collect(),
        upload,
    }
}

#[track_caller]
fn assert_found_the_sample(scratch: &Scratch, job: &Job) {
    assert_eq!(job.ran.code, 0, "{:?}", job.ran);
    assert_eq!(
        ["tools", "prompts", "resources", "assemblies"].map(|name| job.outputs[name].as_str()),
        ["4", "1", "2", "1"]
    );
    assert_has(
        &scratch.read("temp/summary"),
        &["# MCP Discovery Report", "`search_books`"],
    );
    assert_eq!(kit::files(job.upload.as_ref().unwrap().as_ref()).len(), 3);
}

fn publish_release(scratch: &Scratch) -> String {
    let asset = format!(
        "mcp-discover-{}",
        kit::run(&mut Command::new(kit::repo("scripts/platform"))).trim()
    );
    scratch.copy(BINARY.as_ref(), format!("{RELEASE}/{asset}"));
    let sums = kit::run(
        Command::new("shasum")
            .args(["-a", "256", &asset])
            .current_dir(scratch.path(RELEASE)),
    );
    scratch.write(&format!("{RELEASE}/SHA256SUMS"), sums);
    format!("{RELEASE}/{asset}")
}

fn commit_contracts(scratch: &Scratch) {
    let commit = "git init -b main && git add out && git -c user.name=Test -c user.email=test@example.com commit -m first";
    kit::run(
        Command::new("sh")
            .args(["-c", commit])
            .current_dir(scratch.path("")),
    );
}

#[test]
fn inputs_reach_the_scan_as_data() {
    let scratch = Scratch::new();
    let (input, output) = ("-in $(touch owned) `touch owned`; 'a' \"b\" & é", "--out *");
    scratch.copy(&crate::run::sample_dll(), format!("{input}/Bookshelf.dll"));
    let job = run_action(
        &scratch,
        BARE_PATH,
        &[
            ("binary", BINARY),
            ("input", input),
            ("output", output),
            ("details", "True"),
        ],
    );
    assert_found_the_sample(&scratch, &job);
    assert_has(
        &scratch.read(&format!("{output}/mcp-metadata.json")),
        &["WireName"],
    );
    assert!(!scratch.path("owned").exists());
}

#[test]
fn the_release_is_used_only_if_it_matches_its_checksum() {
    let scratch = Scratch::with_sample();
    let asset = publish_release(&scratch);
    assert_found_the_sample(
        &scratch,
        &run_action(&scratch, BARE_PATH, &[("input", "in")]),
    );

    scratch.write(&asset, "#!/bin/sh\ntouch ran\n");
    let job = run_action(&scratch, BARE_PATH, &[("input", "in")]);
    assert_has(&job.ran.stdout, &["::error", "does not match its checksum"]);
    assert!(job.ran.code == 1 && !scratch.path("ran").exists());
}

#[test]
fn gates_and_bad_inputs_fail_the_job_with_annotations() {
    let scratch = Scratch::with_sample();
    scratch.write("in/100%0A\n::set-output::.dll", "");
    let run = |inputs: &[(&str, &str)]| {
        run_action(
            &scratch,
            BARE_PATH,
            &[&[("binary", BINARY), ("input", "in")], inputs].concat(),
        )
        .ran
    };
    let warned = run(&[]);
    assert_eq!((warned.code, warned.stdout.lines().count()), (0, 1));
    assert_has(
        &warned.stdout,
        &["::warning title=mcp-discover::", r"100%250A\u000A"],
    );
    for (input, code, message) in [
        (("strict", "true"), 2, "--strict"),
        (("strict", "yes"), 1, "'strict' must be true or false"),
        (("input", "missing"), 1, "cannot read"),
        (("binary", "missing"), 1, "'binary' does not name"),
    ] {
        let ran = run(&[input]);
        assert_eq!(ran.code, code);
        assert_has(&ran.stdout, &["::error title=mcp-discover::", message]);
    }
}

#[test]
#[ignore = "slow: .ci/full runs it"]
fn with_no_release_the_action_builds_itself() {
    let scratch = Scratch::with_sample();
    assert_found_the_sample(
        &scratch,
        &run_action(
            &scratch,
            &std::env::var("PATH").unwrap(),
            &[("input", "in")],
        ),
    );
}

#[test]
fn the_gates_annotate_and_fail_only_when_asked() {
    let scratch = Scratch::with_sample();
    scratch.write("mcp-discover.json", r#"{"check": {"tokenBudget": 20}}"#);
    scratch.scan("in", &[]);
    kit::edit(
        &scratch.path("out/Bookshelf.mcp-contract.json"),
        "\"lend_book\"",
        "\"borrow\"",
    );
    commit_contracts(&scratch);
    let run = |more: &[(&str, &str)]| {
        run_action(
            &scratch,
            BARE_PATH,
            &[
                &[("binary", BINARY), ("input", "in"), ("against", "main")],
                more,
            ]
            .concat(),
        )
    };

    let job = run(&[]);
    assert_eq!(
        (job.ran.code, job.outputs["bump"].as_str()),
        (0, "major"),
        "{:?}",
        job.ran
    );
    assert_has(
        &job.ran.stdout,
        &[
            "::warning file=",
            "title=token-budget (MCPD1049)",
            "::error file=",
            "`borrow` was removed",
        ],
    );
    assert_has(
        &scratch.read("temp/summary"),
        &[
            "## MCP check",
            "## MCP contract changes",
            "A major version bump",
        ],
    );
    assert_has(&scratch.read(&job.outputs["sarif"]), &["MCPD1049"]);
    for (more, code) in [
        (&[("fail-on-findings", "true")][..], 2),
        (&[("fail-on-breaking", "true")], 2),
        (&[("against", "mian")], 0),
        (&[("against", "mian"), ("fail-on-breaking", "true")], 1),
    ] {
        assert_eq!(run(more).ran.code, code, "{more:?}");
    }
}

#[test]
fn a_scenario_reaches_the_scan_and_the_gates() {
    let scratch = Scratch::with_sample();
    scratch.write("mcp-discover.json", r#"{"scenarios": {"plain": {}}}"#);
    scratch.scan("in", &["--scenario", "plain"]);
    kit::edit(
        &scratch.path("out/Bookshelf.plain.mcp-contract.json"),
        "\"lend_book\"",
        "\"borrow\"",
    );
    commit_contracts(&scratch);
    let run = |scenario| {
        run_action(
            &scratch,
            BARE_PATH,
            &[
                ("binary", BINARY),
                ("input", "in"),
                ("against", "main"),
                ("scenario", scenario),
            ],
        )
    };

    let job = run("plain");
    assert_eq!(
        (job.ran.code, job.outputs["bump"].as_str()),
        (0, "major"),
        "{:?}",
        job.ran
    );
    assert_has(
        &scratch.read("mcp-metadata/Bookshelf.plain.mcp-contract.json"),
        &[r#""scenario": "plain""#],
    );
    let mistyped = run("plane").ran;
    assert_eq!(mistyped.code, 1);
    assert_has(&mistyped.stdout, &["::error", "The nearest is `plain`"]);
}

#[test]
fn a_gate_that_cannot_run_fails() {
    let scratch = Scratch::with_sample();
    scratch.scan("in", &[]);
    commit_contracts(&scratch);
    scratch.write("unbuilt/Program.cs", "");
    let run = |more: &[(&str, &str)]| {
        run_action(
            &scratch,
            BARE_PATH,
            &[&[("binary", BINARY), ("input", "unbuilt")], more].concat(),
        )
        .ran
    };
    assert_eq!(run(&[]).code, 0);
    for gate in [
        ("fail-on-findings", "true"),
        ("fail-on-breaking", "true"),
        ("fail-on", "any"),
        ("verify", "true"),
    ] {
        let ran = run(&[gate, ("check", "false")]);
        assert_eq!(ran.code, 1, "{gate:?}");
        assert_has(
            &ran.stdout,
            &[
                "::error title=mcp-discover::",
                "has no server with a contract",
            ],
        );
    }
}

#[test]
fn a_lock_file_fails_on_the_mildest_change() {
    let scratch = Scratch::with_sample();
    scratch.scan("in", &[]);
    kit::edit(
        &scratch.path("out/Bookshelf.mcp-contract.json"),
        "Lends a book",
        "Loans a book",
    );
    commit_contracts(&scratch);
    for (class, code) in [
        ("compatible", 0),
        ("wording", 2),
        ("Any", 2),
        ("never", 0),
        ("anny", 1),
    ] {
        let job = run_action(
            &scratch,
            BARE_PATH,
            &[("binary", BINARY), ("input", "in"), ("fail-on", class)],
        );
        assert_eq!(job.ran.code, code, "{class}: {:?}", job.ran);
    }
}
