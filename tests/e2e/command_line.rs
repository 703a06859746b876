//! Flags, command names and exit codes.

use crate::run::{Scratch, assert_has};

#[test]
fn flags_go_anywhere_in_either_case() {
    let scratch = Scratch::with_sample();
    assert_eq!(scratch.run(&["in", "expected", "-m", "-o", "-n"]).code, 0);
    for (number, before, between, after) in [
        (1, "-M", "-O", "-N"),
        (2, "--OMIT-PATH", "--Markdown", "--no-timestamp"),
        (3, "-mo", "-m", "-n"),
    ] {
        let out = format!("out{number}");
        assert_eq!(scratch.run(&[before, "in", between, &out, after]).code, 0);
        for file in ["mcp-metadata.json", "mcp-metadata.md"] {
            assert_eq!(
                scratch.read(&format!("{out}/{file}")),
                scratch.read(&format!("expected/{file}"))
            );
        }
    }
}

#[test]
fn help_wins_over_everything() {
    let ran = Scratch::new().run(&["missing", "--bogus", "-H"]);
    assert_eq!(ran.code, 0);
    assert_has(&ran.stdout, &["--omit-path"]);
    assert_has(
        &Scratch::new().run(&["--help"]).stdout,
        &["methods", "completions"],
    );
    assert_eq!(
        Scratch::new().run(&["--version"]).stdout.trim(),
        concat!("mcp-discover ", env!("CARGO_PKG_VERSION"))
    );
}

#[test]
fn wrong_usage_exits_1_and_writes_nothing() {
    let scratch = Scratch::with_sample();
    scratch
        .run(&["in", "--bogus", "out"])
        .assert_fails(1, &["--bogus"]);
    scratch
        .run(&["in", "my", "output"])
        .assert_fails(1, &["output"]);
    scratch.run(&["in"]).assert_fails(1, &["<OUTPUT>"]);
    scratch.run(&["in", ""]).assert_fails(1, &["<OUTPUT>"]);
    scratch.run(&[]).assert_fails(1, &["Usage"]);
    scratch
        .run(&["missing", "out"])
        .assert_fails(1, &["cannot read", "missing"]);
    assert_eq!(kit::files(&scratch.path("")).len(), 1);
    assert!(!scratch.path("out").exists());
}

#[test]
fn a_command_name_wins_over_a_folder() {
    for name in ["check", "methods"] {
        let scratch = Scratch::new();
        scratch.copy(&crate::run::sample_dll(), format!("{name}/Bookshelf.dll"));
        scratch
            .run(&[name, "out", "-m"])
            .assert_fails(1, &[&format!("scan {name}"), &format!("./{name}")]);
        assert_eq!(scratch.run(&["scan", name, "out"]).code, 0);
        assert_eq!(scratch.run(&[&format!("./{name}"), "out"]).code, 0);
    }
}

#[test]
fn completions_know_the_commands_and_the_scans_flags() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let ran = Scratch::new().run(&["completions", shell]);
        assert_eq!(ran.code, 0, "{ran:?}");
        assert_has(&ran.stdout, &["methods", "fail-on-empty"]);
    }
}

#[test]
fn msbuilds_backslashes_work() {
    let scratch = Scratch::new();
    scratch.copy(&crate::run::sample_dll(), "app/bin/Debug/Bookshelf.dll");
    assert_eq!(
        scratch
            .run(&[r"app\bin\Debug/", r"app\mcp-metadata\", "-o"])
            .code,
        0
    );
    assert_has(
        &scratch.read("app/mcp-metadata/mcp-metadata.json"),
        &[r#""AssemblyPath": "Bookshelf.dll""#],
    );
    scratch
        .scan(r"app/bin/Debug\", &[])
        .assert_is_sample("Bookshelf.dll");
}

#[test]
fn the_output_folder_may_lie_inside_the_input() {
    let scratch = Scratch::with_sample();
    for _ in 0..2 {
        scratch
            .scan(".", &["-m"])
            .assert_is_sample("in/Bookshelf.dll");
    }
}
