//! The levels of `check`'s rules: new rules, `--recommended`, `--enable` and `--explain`.

use serde_json::{Value, json};

use crate::run::{Scratch, assert_has};

const NEW_RULES: &str = "New rules gave 1 note, which no gate counts.";

/// A folder with a saved contract `a.json` of one tool that has this output schema.
fn with_output(schema: Value) -> Scratch {
    let tool = json!({
        "name": "report",
        "description": "Reports.",
        "inputSchema": {"type": "object"},
        "outputSchema": {"type": "object", "properties": {"body": schema}},
    });
    let scratch = Scratch::new();
    let contract = json!({"formatVersion": 1, "protocolVersion": "2025-11-25", "tools": [tool]});
    scratch.write("a.json", contract.to_string());
    scratch
}

#[test]
fn a_new_rule_fails_no_gate_until_it_is_given_a_level() {
    let scratch = with_output(json!(true));
    let recommended = json!({"recommended": true});
    let named = json!({"rules": {"output-schema-rejected": "note"}});
    let both = json!({"recommended": true, "rules": {"output-schema-rejected": "warning"}});
    for (settings, flags, code, level, is_on_trial) in [
        (&json!({}), "", 0, "note", true),
        (&json!({}), "--fail-on=note", 0, "note", true),
        (&json!({}), "--recommended", 2, "error", false),
        (
            &json!({}),
            "--enable=output-schema-rejected",
            2,
            "warning",
            false,
        ),
        (&recommended, "", 2, "error", false),
        (
            &recommended,
            "--enable=output-schema-rejected",
            2,
            "error",
            false,
        ),
        (&named, "--fail-on=note", 2, "note", false),
        (&both, "", 2, "warning", false),
    ] {
        scratch.write("mcp-discover.json", json!({"check": settings}).to_string());
        let arguments: Vec<_> = ["check", "a.json"]
            .into_iter()
            .chain(flags.split_whitespace())
            .collect();
        let ran = scratch.run(&arguments);
        assert_eq!(ran.code, code, "{settings} {flags}: {ran:?}");
        assert_has(&ran.stdout, &[&format!("{level}[output-schema-rejected]")]);
        assert_eq!(ran.stdout.contains(NEW_RULES), is_on_trial, "{ran:?}");
    }
}

#[test]
fn every_format_says_once_that_a_note_is_a_new_rules() {
    let scratch = with_output(json!(true));
    for format in ["text", "json", "markdown", "sarif", "msbuild", "github"] {
        let ran = scratch.run(&["check", "a.json", "--format", format]);
        let output = ran.stdout + &ran.stderr;
        assert_eq!(output.matches(NEW_RULES).count(), 1, "{output}");
    }
}

#[test]
fn enabling_a_rule_never_lowers_its_level() {
    let scratch = with_output(json!({"$ref": "#/nowhere"}));
    let ran = scratch.run(&["check", "a.json", "--enable", "dangling-ref,missing-hints"]);
    assert_has(
        &ran.stdout,
        &["error[dangling-ref]", "warning[missing-hints]"],
    );
    scratch.write(
        "mcp-discover.json",
        r#"{"check": {"rules": {"missing-hints": "error"}}}"#,
    );
    let ran = scratch.run(&["check", "a.json", "--enable", "Missing-Hints"]);
    assert_has(&ran.stdout, &["error[missing-hints]"]);
}

#[test]
fn a_rule_is_explained_by_its_name_or_its_code() {
    let scratch = Scratch::new();
    for name in ["Nullable-But-Required", "mcpd1001"] {
        let ran = scratch.run(&["check", "--explain", name]);
        assert_eq!(ran.code, 0);
        assert_has(
            &ran.stdout,
            &[
                "MCPD1001 is a warning.",
                "string? tag)",
                "string? tag = null)",
            ],
        );
    }
    let mistyped = scratch.run(&["check", "--explain", "dangling"]);
    mistyped.assert_fails(1, &["no rule `dangling`", "`dangling-ref`"]);
}
