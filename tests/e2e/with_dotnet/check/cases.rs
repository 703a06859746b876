//! The rules of the first release, on the servers of `fixtures/Cases`.

use serde_json::{Value, json};

use super::{check, findings};
use crate::run::{Scratch, assert_has, rules};
use crate::with_dotnet::{NEWEST, case, output, template};

fn opt_in() -> String {
    let names: Vec<_> = rules()
        .iter()
        .filter(|rule| rule["level"] == "off" && rule["isNew"] == false)
        .map(|rule| rule["name"].as_str().unwrap().to_owned())
        .collect();
    format!("--enable={}", names.join(","))
}

const LONG_NAME: &str = "name-not-portable list_every_raised_vegetable_bed_that_is_due_for_compost_before_the_first_frost:";
const GEMINI: &[&str] = &["--client", "gemini"];

const CASES: &[(&str, &[&str], &[&str])] = &[
    (
        "argument-taken-by-di",
        &[],
        &["argument-taken-by-di count_players: IEnumerable<string> players"],
    ),
    (
        "async-partial",
        &[],
        &[
            "read-only-writes read: File.Delete",
            "stdout-write read: read",
        ],
    ),
    (
        "class-not-registered",
        &[],
        &["tool-not-registered Fines: Fines.SumFines"],
    ),
    (
        "duplicate-name",
        &[],
        &["duplicate-name find_parcel: Parcels.FindParcelAsync"],
    ),
    (
        "missing-type-marker",
        &[],
        &["tool-not-registered Fridge: Fridge.ReadFridge"],
    ),
    (
        "nullable-but-required",
        &[],
        &["nullable-but-required suggest: cuisine"],
    ),
    (
        "nullable-but-required",
        GEMINI,
        &[
            "default-keyword suggest: minutes",
            "nullable-but-required suggest: cuisine",
            "type-union suggest: cuisine, minutes",
        ],
    ),
    (
        "output-null-omitted",
        &[],
        &["output-required-nullable first_berth: Berth.Vessel"],
    ),
    (
        "service-in-schema",
        &[],
        &["service-in-schema ring_up: ILedger ledger"],
    ),
    (
        "stdout-pollution",
        &[],
        &["stdout-logging -: Program.Main", "stdout-write boil: boil"],
    ),
    (
        "template-mismatch",
        &["--enable", "template-path-variable"],
        &[
            "template-parameter-mismatch atlas://maps/{region}: area",
            "template-path-variable atlas://files/{path}: path",
        ],
    ),
    (
        "type-array-overload",
        &[],
        &[
            "registration-adds-nothing Type[]: Program.Main",
            "tool-not-registered Tides: Tides.NextHighTide",
        ],
    ),
    (
        "unportable-names",
        &[],
        &["name-not-portable garden.water:", LONG_NAME],
    ),
    ("untyped-schema", &[], &[]),
    (
        "untyped-schema",
        GEMINI,
        &[
            "default-keyword store: batch",
            "type-union store: batch, batch[], batch[].sensor",
            "untyped-schema store: batch[].level",
        ],
    ),
    (
        "xml-doc-not-partial",
        &[],
        &["missing-description dim: percent"],
    ),
    (
        "no-reflection",
        &[],
        &["json-metadata-missing place: Order"],
    ),
    ("list-handler", &[], &[]),
    ("reflection-loop", &[], &[]),
    ("two-transports", &[], &[]),
];

const FAULTS: [&str; 17] = [
    "array-without-items sort: extras",
    "authorize-not-enforced open_crate:",
    "credential-in-description two words\n::error::forged \u{1b}[2J <b>: a password",
    "default-mime-type depot://rules:",
    "enum-as-number mix: Colour",
    "invisible-characters two words\n::error::forged \u{1b}[2J <b>: U+001B",
    "invisible-characters weigh: U+200B, U+E0041",
    "json-in-string sort: filter",
    "missing-hints open_crate:",
    "read-only-writes list_crates: File.Delete",
    "stdout-write -: Program.Main",
    "throws-at-startup weigh:",
    "tool-reach list_crates: File.Delete",
    "tool-reach open_crate: Process.Start",
    "unknown-tool-name -: ListCrates",
    "unknown-tool-name open_crate: ListCratesAsync",
    "values-in-prose sort: order",
];

#[test]
fn each_case_gives_its_answer() {
    for sdk in NEWEST {
        for (name, flags, expected) in CASES {
            assert_eq!(
                findings(&case(sdk, name), flags),
                *expected,
                "{name} on {sdk}"
            );
        }
        let mut found = findings(&case(sdk, "faults"), &[&opt_in()]);
        assert_eq!(
            found
                .extract_if(.., |line| line.contains("name-not-portable two")
                    || line.contains("throws-at-startup two"))
                .count(),
            2
        );
        assert_eq!(found, FAULTS);
    }
    assert_eq!(
        findings(&case("1.4.2", "output-dangling-ref"), &[]),
        ["dangling-ref list_branches: #/items"]
    );
    for protocol in ["2025-11-25", "2026-07-28"] {
        assert_eq!(
            findings(
                &case("2.4.0", "output-dangling-ref"),
                &["--protocol", protocol]
            ),
            [""; 0]
        );
    }
    let text = check(&Scratch::new(), &case("2.4.0", "xml-doc-not-partial"), &[]).stdout;
    assert_has(
        &text,
        &[
            "`partial`",
            "`GenerateDocumentationFile`",
            "| ",
            "public static int Dim",
        ],
    );
}

#[test]
fn near_misses_and_clean_servers_give_nothing() {
    NEWEST
        .into_iter()
        .for_each(|sdk| assert_eq!(findings(&case(sdk, "near-misses"), &[&opt_in()]), [""; 0]));
    assert_eq!(findings(&output("Bookshelf"), &[]), [""; 0]);
    assert_eq!(findings(&template(), &["--recommended"]), [""; 0]);
}

#[test]
fn a_budget_turns_its_rule_on() {
    let scratch = Scratch::new();
    scratch.write("budget.json", r#"{"check": {"tokenBudget": 20}}"#);
    assert_has(
        &check(&scratch, &output("Bookshelf"), &["--config", "budget.json"]).stdout,
        &["token-budget", "the budget is 20"],
    );
}

#[test]
fn text_from_an_assembly_forges_nothing() {
    for format in ["text", "markdown", "msbuild", "github"] {
        let text = check(
            &Scratch::new(),
            &case("2.4.0", "faults"),
            &["--format", format],
        )
        .stdout;
        assert_has(&text, &["forged"]);
        assert!(
            !text.contains('\u{1b}') && !text.contains("hunter2") && !text.contains("\n::error::"),
            "{text}"
        );
        assert!(
            format != "github"
                || text.lines().all(|line| line.starts_with("::")
                    && (line.contains(" file=") || line.contains("New rules"))),
            "{text}"
        );
        assert!(
            format != "markdown"
                || !pulldown_cmark::Parser::new(&text)
                    .any(|event| matches!(event, pulldown_cmark::Event::InlineHtml(_)))
        );
    }
}

#[test]
fn sarif_names_the_rule_and_the_line() {
    let ran = check(
        &Scratch::new(),
        &case("2.4.0", "duplicate-name"),
        &["--format", "sarif"],
    );
    let log: Value = serde_json::from_str(&ran.stdout).unwrap();
    let result = &log["runs"][0]["results"][0];
    let rule =
        &log["runs"][0]["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize];
    assert_eq!(
        (&log["version"], &rule["name"], &rule["id"]),
        (&json!("2.1.0"), &json!("duplicate-name"), &result["ruleId"])
    );
    let location = &result["locations"][0]["physicalLocation"];
    let source =
        std::fs::read_to_string(kit::repo("fixtures/Cases/duplicate-name/Tools.cs")).unwrap();
    assert_has(
        source
            .lines()
            .nth(location["region"]["startLine"].as_u64().unwrap() as usize - 1)
            .unwrap(),
        &["FindParcelAsync"],
    );
}

#[cfg(unix)]
#[test]
fn the_action_takes_the_recommended_levels() {
    let input = kit::check_case("2.4.0", "reported", "OutputBooleanSchema");
    for (recommended, code, phrase) in [
        (
            "false",
            0,
            "::notice title=mcp-discover::New rules gave 1 note",
        ),
        ("true", 2, "::error file="),
    ] {
        let inputs = [
            ("binary", crate::run::BINARY),
            ("input", input.to_str().unwrap()),
            ("fail-on-findings", "true"),
            ("recommended", recommended),
        ];
        let job = crate::action::run_action(&Scratch::new(), "/usr/bin:/bin", &inputs);
        assert_eq!(job.ran.code, code, "{:?}", job.ran);
        assert_has(&job.ran.stdout, &[phrase]);
    }
}
