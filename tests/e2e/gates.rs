//! `check` and `diff` on contract files.

use std::fmt::Write;
use std::process::Command;

use serde_json::{Value, json};

use crate::run::{Scratch, assert_has, assert_page, items, rules};

fn contract(tools: Value) -> String {
    serde_json::to_string_pretty(
        &json!({"formatVersion": 1, "protocolVersion": "2025-11-25", "tools": tools}),
    )
    .unwrap()
}

fn tool(name: &str, properties: Value, required: &[&str]) -> Value {
    json!({"name": name, "description": format!("Does {name}."), "inputSchema": {"type": "object", "properties": properties, "required": required}})
}

fn undescribed(names: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    let properties: Value = names
        .iter()
        .map(|name| (*name, json!({"type": "string"})))
        .collect();
    scratch.write("a.json", contract(json!([tool("find", properties, &[])])));
    scratch
}

fn as_saved(text: &str) -> [Vec<u8>; 2] {
    let text = format!("\u{feff}// A comment\n{text}").replace('\n', "\r\n");
    [
        text.clone().into_bytes(),
        text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ]
}

#[test]
fn the_rule_reference_is_the_tables_own() {
    let mut page = "# Rules\n\nThis page is generated from the rules; `INSTA_UPDATE=always cargo test gates` rewrites it.\n\
                    [`check`](check.md) says how to set their levels, and `check --explain RULE` prints one section.\n\
                    An example leaves out its `using` directives, and its class and start-up code where those do not matter.\n\
                    One in JSON is a saved contract, unless it has a file's name. It is then one of the files of the package `Notes`.\n"
        .to_owned();
    let scratch = Scratch::new();
    for rule in rules() {
        let name = rule["name"].as_str().unwrap();
        let ran = scratch.run(&["check", "--explain", name, "--format", "markdown"]);
        write!(page, "\n{}", ran.stdout).unwrap();
    }
    assert_page("docs/rules.md", &page);
}

#[test]
fn the_configuration_sets_levels_and_suppresses() {
    let scratch = undescribed(&["word"]);
    for (settings, code, phrase) in [
        ("{}", 2, "warning[missing-description]"),
        (
            r#"{"rules": {"Missing-Description": "Note"}}"#,
            0,
            "note[missing-description]",
        ),
        (r#"{"failOn": "error"}"#, 0, "Found 1 warning"),
        (
            r#"{"suppress": [{"rule": "missing-description", "tool": "find", "reason": "Obvious."}]}"#,
            0,
            "No findings",
        ),
        (
            r#"{"suppress": [{"rule": "missing-description", "tool": "other", "reason": "Obvious."}]}"#,
            2,
            "`word`",
        ),
        (r#"{"namePrefixLength": 61}"#, 2, "name-not-portable"),
    ] {
        for bytes in as_saved(&format!("{{\"check\": {settings}}}")) {
            scratch.write("mcp-discover.json", bytes);
            let ran = scratch.run(&["check", "a.json"]);
            assert_eq!(ran.code, code, "{settings}: {ran:?}");
            assert_has(&ran.stdout, &[phrase]);
        }
    }
}

#[test]
fn a_slip_in_a_file_is_named_with_its_line() {
    let scratch = undescribed(&["word"]);
    for (file, text, phrases) in [
        (
            "mcp-discover.json",
            "{\"check\": {\n\"rules\": {\"missing-descripton\": \"off\"}}}",
            &["line 2", "`missing-description`"][..],
        ),
        (
            "mcp-discover.json",
            "{\"check\": {\n\n\"client\": []}}",
            &["line 3", "`clients`"],
        ),
        (
            "mcp-discover.json",
            r#"{"check": {"clients": ["Gemeni"]}}"#,
            &["`gemini`"],
        ),
        (
            "mcp-discover.json",
            r#"{"check": {"suppress": [{"rule": "type-union", "tool": "a", "reason": " "}]}}"#,
            &["needs a reason"],
        ),
        (
            "a.json",
            r#"{"formatVersion": 2, "future": 1}"#,
            &["formatVersion 2", "Upgrade"],
        ),
        (
            "a.json",
            "{\"formatVersion\": 1,\n\"tool\": []}",
            &["line 2", "`tools`"],
        ),
        (
            "a.json",
            r#"{"formatVersion": 1, "tools": [{}]}"#,
            &["item 1", "`name`"],
        ),
        ("a.json", "[1]", &["neither a contract"]),
    ] {
        scratch.write("mcp-discover.json", "{}");
        scratch.write(file, text);
        scratch
            .run(&["check", "a.json"])
            .assert_fails(1, &[phrases, &[file]].concat());
    }
}

#[test]
fn a_baseline_hides_the_old_findings_alone() {
    let (scratch, with_baseline) = (
        undescribed(&["word"]),
        ["check", "a.json", "--baseline", "known.json"],
    );
    scratch
        .run(&with_baseline)
        .assert_fails(1, &["known.json", "--update-baseline"]);
    assert_eq!(
        scratch
            .run(&[&with_baseline[..], &["--update-baseline"]].concat())
            .code,
        0
    );
    for (baseline, contract) in as_saved(&scratch.read("known.json"))
        .into_iter()
        .zip(as_saved(&scratch.read("a.json")))
    {
        scratch.write("known.json", baseline);
        scratch.write("a.json", contract);
        assert_eq!(
            scratch.run(&with_baseline).stdout,
            "No findings (1 in the baseline).\n"
        );
    }
    scratch.copy(&undescribed(&["word", "new"]).path("a.json"), "a.json");
    assert_eq!(scratch.run(&with_baseline).code, 2);
}

#[cfg(feature = "debugger")]
#[test]
fn our_own_server_is_clean_and_its_tools_judge_others() {
    let scratch = undescribed(&["word"]);
    assert_eq!(
        scratch
            .run(&[
                "verify",
                "--save",
                "ours.json",
                "--",
                crate::run::BINARY,
                "debug"
            ])
            .code,
        0
    );
    assert_eq!(
        scratch.run(&["check", "ours.json"]).stdout,
        "No findings.\n"
    );
    let call = |name: &str, arguments: Value| {
        crate::run::exchange(
            scratch.command().arg("debug"),
            "tools/call",
            json!({"name": name, "arguments": arguments}),
        )["structuredContent"]
            .take()
    };
    assert_eq!(
        call("check_mcp_server", json!({"path": "a.json"}))["items"][0]["rule"],
        "missing-description"
    );
    assert_eq!(
        call(
            "diff_mcp_contracts",
            json!({"oldPath": "a.json", "newPath": "ours.json"})
        )["items"][0]["class"],
        "breaking"
    );
}

/// Each change as `class: message`.
fn changes(old: Value, new: Value) -> Vec<String> {
    let scratch = Scratch::new();
    scratch.write(
        "old.json",
        json!({"jsonrpc": "2.0", "id": 1, "result": {"tools": old}}).to_string(),
    );
    scratch.write("new.json", contract(new));
    let ran = scratch.run(&["diff", "old.json", "new.json", "--json"]);
    let summary: Value = serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{ran:?}"));
    assert_eq!(ran.code == 2, summary["changes"][0]["class"] == "breaking");
    let line = |change: &Value| {
        let example = change
            .get("example")
            .map_or(String::new(), |example| format!(" {example}"));
        format!(
            "{}: {}{example}",
            change["class"].as_str().unwrap(),
            change["message"].as_str().unwrap()
        )
    };
    items(&summary, "changes").map(line).collect()
}

#[test]
fn inputs_and_outputs_are_judged_in_opposite_directions() {
    let both = |values: Value| {
        let schema = json!({"type": "object", "properties": {"shade": {"enum": values}}});
        json!([{"name": "mix", "inputSchema": schema, "outputSchema": schema}])
    };
    let (few, many) = (both(json!(["red"])), both(json!(["red", "blue"])));
    assert_eq!(
        changes(many.clone(), few.clone()),
        [
            r#"breaking: tool `mix` no longer accepts "blue" for `shade` {"shade":"blue"}"#,
            r#"compatible: tool `mix` no longer returns "blue" for `shade`"#
        ]
    );
    assert_eq!(
        changes(few, many),
        [
            r#"breaking: tool `mix` may now return "blue" for `shade`"#,
            r#"compatible: tool `mix` now accepts "blue" for `shade`"#
        ]
    );
}

#[test]
fn renames_wording_and_hints_are_named() {
    let word = json!({"type": "string", "description": "A word."});
    let old = json!([
        tool("FindWord", json!({"word": word}), &["word"]),
        tool("keep", json!({"word": word}), &["word"])
    ]);
    let mut new = json!([
        tool("find_word", json!({"word": word}), &["word"]),
        tool("keep", json!({"term": word}), &["term"])
    ]);
    new[1]["annotations"] = json!({"readOnlyHint": true, "openWorldHint": true});
    assert_eq!(
        changes(old, new),
        [
            r#"breaking: tool `FindWord` was removed, and is probably renamed to `find_word` {"word":"text"}"#,
            r#"breaking: tool `keep` no longer takes `word`, which is probably renamed to `term` {"word":"text"}"#,
            r#"wording: tool `FindWord` changed its description: "Does FindWord." → "Does find_word.""#,
            "wording: tool `keep` loosened a safety hint, so clients may ask less: readOnlyHint is now true",
        ]
    );
}

#[test]
fn equivalent_spellings_are_no_change_and_recursion_ends() {
    let node =
        |next: &str| json!({"type": ["object", "null"], "properties": {"next": {"$ref": next}}});
    let inline = json!({
        "a": {"type": ["integer", "null"], "exclusiveMinimum": 0}, "b": {"enum": ["x"]}, "c": true, "loop": {"$ref": "#/properties/loop"},
        "list": node("#/properties/list"),
    });
    let spelled_out = json!({
        "a": {"anyOf": [{"type": "null"}, {"type": "integer", "minimum": 1.0}]}, "b": {"type": "string", "const": "x"}, "c": {}, "loop": {},
        "list": {"$ref": "#/$defs/node"},
    });
    let mut new = tool("same", spelled_out, &["b", "a"]);
    new["inputSchema"]["$defs"] = json!({"node": node("#/$defs/node")});
    assert_eq!(
        changes(json!([tool("same", inline, &["a", "b"])]), json!([new])),
        [""; 0]
    );
}

#[test]
fn the_old_side_comes_from_git() {
    let scratch = Scratch::with_sample();
    let git = |folder: &str, arguments: &str| {
        let identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
        kit::run(
            Command::new("git")
                .args(identity)
                .args(arguments.split(' '))
                .current_dir(scratch.path(folder)),
        )
    };
    scratch
        .run(&["diff", "--against", "main", "in"])
        .assert_fails(1, &["not in a git repository"]);
    git("", "init -b main");
    git("", "add in");
    git("", "commit -m first");
    scratch
        .run(&["diff", "--against", "main", "in"])
        .assert_fails(1, &["has no Bookshelf.mcp-contract.json", "Commit"]);
    scratch.scan("in", &["--protocol", "2025-11-25"]);
    kit::edit(
        &scratch.path("out/Bookshelf.mcp-contract.json"),
        "\"lend_book\"",
        "\"borrow\"",
    );
    git("", "add out");
    git("", "commit -m second");
    let ran = scratch.run(&["diff", "--against", "main", "in"]);
    assert_eq!(ran.code, 2);
    assert_has(
        &ran.stdout,
        &[
            "`borrow` was removed, and is probably renamed to `lend_book`",
            "1 change: 1 breaking. A major",
        ],
    );
    assert_eq!(
        scratch
            .run(&["diff", "--against", "main", "in", "--fail-on", "never"])
            .code,
        0
    );
    scratch
        .run(&["diff", "--against", "mian", "in"])
        .assert_fails(1, &["no revision `mian`", "git fetch"]);
    git(
        "",
        &format!(
            "clone --depth 1 --no-local {} shallow",
            scratch.path("").display()
        ),
    );
    scratch
        .run(&["diff", "--against", "HEAD~1", "shallow/in"])
        .assert_fails(1, &["shallow clone", "fetch-depth"]);
    scratch
        .run(&["diff", "gone.json", "in"])
        .assert_fails(1, &["gone.json"]);
}

#[test]
fn from_git_a_deleted_server_is_a_breaking_change() {
    let scratch = Scratch::with_sample();
    scratch.scan("in", &[]);
    scratch.write(
        "out/Gone.mcp-contract.json",
        contract(json!([tool("find", json!({}), &[])])),
    );
    scratch.write(
        "out/Other.mcp-contract.json",
        contract(json!([tool("stay", json!({}), &[])])),
    );
    scratch.write("other/Other.csproj", "<Project />");
    let commit = "git init -b main && git add . && git -c user.name=Test -c user.email=test@example.com commit -m first";
    kit::run(
        Command::new("sh")
            .args(["-c", commit])
            .current_dir(scratch.path("")),
    );
    let ran = scratch.run(&["diff", "--against", "main", "in"]);
    assert_eq!(ran.code, 2);
    assert_has(&ran.stdout, &["Gone: tool `find` was removed", "1 change"]);
    assert_eq!(
        scratch
            .run(&["diff", "--against", "main", "in/Bookshelf.dll"])
            .code,
        0
    );
}
