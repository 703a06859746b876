//! The rules about texts, MCP Apps and directories, on servers that the real SDK builds.

use serde_json::json;

use super::running::Running;
use super::{findings, findings_json};
use crate::run::assert_has;
use crate::with_dotnet::{NEWEST, apps};

/// The findings of the rules whose names start in one of these ways.
fn findings_of(sdk: &str, group: &str, name: &str, rules: &[&str], flags: &[&str]) -> Vec<String> {
    let mut found = findings(&kit::check_case(sdk, group, name), flags);
    found.retain(|line| rules.iter().any(|rule| line.starts_with(rule)));
    found
}

#[test]
fn a_text_names_a_tool_that_is_not_listed() {
    for sdk in NEWEST {
        assert_eq!(
            findings_of(
                sdk,
                "reported",
                "PointsToUnregistered",
                &["unknown-tool"],
                &[]
            ),
            ["unknown-tool-name read_note: search_notes"]
        );
        assert_eq!(
            findings_of(sdk, "profiles", "Names", &["unknown-tool"], &[]),
            [
                "unknown-tool-name -: search_notes",
                "unknown-tool-name by_method: SearchNotesAsync",
                "unknown-tool-name in_parameter: notes.export, sign-in",
                "unknown-tool-name plain_word: ByMethod",
                "unknown-tool-name plain_word: search",
            ]
        );
        let server = kit::check_case(sdk, "profiles", "Names");
        let found = findings_json(&server, &[]);
        let by_method = found.iter().find(|each| each["item"] == "by_method");
        assert_has(
            by_method.unwrap()["fix"].as_str().unwrap(),
            &["register the tools of `Forgotten`", "write `search_notes`"],
        );
        let answer = Running::start(&server).call("search_notes", json!({}));
        assert_has(&answer.to_string(), &["Unknown tool"]);
    }
}

#[test]
fn a_json_string_may_be_a_plain_value() {
    for sdk in NEWEST {
        let server = kit::check_case(sdk, "reported", "JsonStringValue");
        assert_eq!(findings(&server, &["--enable", "json-in-string"]), [""; 0]);
    }
}

#[test]
fn an_app_is_judged_by_its_registrations() {
    for sdk in NEWEST {
        assert_eq!(
            findings(&kit::check_case(sdk, "profiles", "AppFaults"), &[]),
            [
                "app-mime-type ui://notes/text:",
                "app-resource-missing missing: ui://notes/missing",
                "app-ui-not-applied missing:",
                "app-uri-scheme foreign: notes://view",
            ]
        );
        let with_handler = kit::check_case(sdk, "profiles", "AppWithHandler");
        assert_eq!(findings(&with_handler, &["--recommended"]), [""; 0]);
    }
}

#[test]
fn directories_see_what_the_sdk_writes() {
    let clients = ["anthropic-directory", "openai-directory", "copilot-studio"];
    let flags = clients.map(|client| ["--client", client]).concat();
    let rules = ["missing-", "incomplete-", "schema-", "exclusive-"];
    for sdk in NEWEST {
        assert_eq!(
            findings_of(sdk, "profiles", "Directories", &rules, &flags),
            [
                "exclusive-minimum move: count",
                "incomplete-hints move: destructiveHint, openWorldHint",
                "missing-output-schema computed:",
                "missing-output-schema move:",
                "missing-safety-hint move:",
                "missing-title move:",
                "schema-reference move: folder.parent.parent",
            ]
        );
    }
}

#[test]
fn only_a_program_tells_whether_an_app_is_complete() {
    let of_apps = |assembly: &str| {
        let mut found = findings(&apps().join(assembly), &[]);
        found.retain(|line| line.starts_with("app-"));
        found
    };
    assert_eq!(
        of_apps("Host.dll"),
        ["app-resource-missing show: ui://widget"]
    );
    assert_eq!(of_apps("Widgets.dll"), [""; 0]);
}

#[test]
fn a_fix_names_the_place_where_the_tool_is_set_up() {
    let server = kit::check_case("2.4.0", "profiles", "Directories");
    let found = findings_json(&server, &["--client", "openai-directory"]);
    let fix_of = |tool: &str| {
        let mut findings = found
            .iter()
            .filter(|each| each["rule"] == "missing-output-schema");
        findings.find(|each| each["item"] == tool).unwrap()["fix"]
            .as_str()
            .unwrap()
    };
    assert_eq!(
        fix_of("move"),
        "Set `UseStructuredContent = true` in `[McpServerTool]`."
    );
    assert_has(
        fix_of("computed"),
        &["Return a class or record", "the options of `Create`"],
    );
}
