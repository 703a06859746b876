//! Where findings point, and how they are suppressed beside the code. The programs are in `fixtures/Check/spans`.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{check, findings_json, line_of};
use crate::run::{Scratch, assert_has, finish};

const OLD_SDK: &str = "1.4.2";
const NEW_SDK: &str = "2.4.0";

/// The assembly of a program. Some are copies, since a test changes their source or wants another form of it.
fn program(sdk: &str, name: &str) -> PathBuf {
    let read = |name: &str| {
        let text = fs::read_to_string(kit::repo(&format!("fixtures/Check/spans/{name}.cs")));
        text.unwrap().replace("\r\n", "\n")
    };
    let small = read("Small").replace("ESCAPE", "\u{1b}[2J");
    let windows_form = format!("\u{FEFF}{}", read("Spans").replace('\n', "\r\n"));
    let sources = [
        (NEW_SDK, "Spans", read("Spans")),
        (OLD_SDK, "SpansRelease", windows_form),
        (NEW_SDK, "Suppressed", read("Suppressed")),
        (NEW_SDK, "WithoutSource", read("Suppressed")),
        (NEW_SDK, "Secret", read("Secret")),
        (NEW_SDK, "Texts", read("Texts")),
        (NEW_SDK, "Small", small),
        (NEW_SDK, "Edited", read("Small")),
    ];
    let sources =
        sources.map(|(sdk, name, text)| (Path::new(sdk).join(format!("{name}.cs")), text));
    kit::compile_for_check("check-spans", &sources)
        .join(sdk)
        .join(format!("{name}.dll"))
}

/// The characters that a finding points at, if it has columns.
fn pointed_at(finding: &Value, source: &str) -> Option<String> {
    let number = |key: &str| Some(finding[key].as_u64()? as usize - 1);
    assert_eq!(number("line"), number("endLine").or(number("line")));
    let line: Vec<_> = source
        .lines()
        .nth(number("line")?)?
        .encode_utf16()
        .collect();
    Some(String::from_utf16(&line[number("column")?..number("endColumn")?]).unwrap())
}

/// The line and the column after each of these comments in a source.
fn positions_after(source: &str, comments: &[&str]) -> Vec<(u64, u64)> {
    let mut positions = Vec::new();
    for (number, line) in (1..).zip(source.lines()) {
        for (start, comment) in comments
            .iter()
            .flat_map(|comment| line.match_indices(comment))
        {
            let before = line[..start + comment.len()].encode_utf16();
            positions.push((number, before.count() as u64 + 1));
        }
    }
    positions
}

/// The findings of the first release's rules, and the notes of unused suppressions.
fn findings_of(input: &Path, flags: &[&str]) -> Vec<Value> {
    let mut findings = findings_json(input, flags);
    findings.retain(|each| each["code"].as_str() < Some("MCPD1050") || each["code"] == "MCPD1090");
    findings
}

const POINTED_AT: [&str; 23] = [
    r#"stdout-write Console.WriteLine($"{captured}" + "}")"#,
    r"invisible-characters \u200B",
    "registration-adds-nothing WithTools<Shop.Named>()",
    "nullable-but-required int? first",
    "nullable-but-required int? first",
    "missing-description ()",
    "nullable-but-required int? first",
    "nullable-but-required string? tag",
    "nullable-but-required int? @class",
    "nullable-but-required string? key",
    r#"duplicate-name Name = "by_text""#,
    r#"authorize-not-enforced Authorize(Roles = "a")"#,
    "missing-description Undescribed",
    "nullable-but-required int? count",
    "nullable-but-required int? size",
    "output-required-nullable string? Tag",
    "output-required-nullable string? Name",
    "argument-taken-by-di IEnumerable<string> tags",
    r#"read-only-writes File.Delete(await name("File.Delete(a)"))"#,
    "template-parameter-mismatch string name",
    r#"read-only-writes Directory.Delete("a")"#,
    r#"read-only-writes File.WriteAllText("a", "b")"#,
    "nullable-but-required long? far",
];

#[test]
fn each_finding_points_at_its_token() {
    for (sdk, name, own_arrow) in [
        (NEW_SDK, "Spans", "/*→2*/"),
        (OLD_SDK, "SpansRelease", "/*→1*/"),
    ] {
        let assembly = program(sdk, name);
        let source = fs::read_to_string(assembly.with_extension("cs")).unwrap();
        let findings = findings_of(&assembly, &[]);
        let shown = |finding: &Value| {
            let text = pointed_at(finding, &source).unwrap_or_default();
            format!("{} {text}", finding["rule"].as_str().unwrap())
        };
        assert_eq!(
            findings.iter().map(shown).collect::<Vec<_>>(),
            POINTED_AT,
            "{name}"
        );
        let position = |each: &Value| {
            (
                each["line"].as_u64().unwrap(),
                each["column"].as_u64().unwrap(),
            )
        };
        let positions: Vec<_> = findings.iter().map(position).collect();
        assert_eq!(
            positions,
            positions_after(&source, &["/*→*/", own_arrow]),
            "{name}"
        );
    }
}

#[test]
fn a_text_is_found_where_it_is_written() {
    let assembly = program(NEW_SDK, "Texts");
    let source = fs::read_to_string(assembly.with_extension("cs")).unwrap();
    let findings = findings_of(&assembly, &[]);
    let position = |each: &Value| {
        (
            each["line"].as_u64().unwrap(),
            each["column"].as_u64().unwrap(),
        )
    };
    let positions: Vec<_> = findings.iter().map(position).collect();
    // An arrow in a string stands bare, and one in code stands in a comment.
    let source = source
        .replace("/*→*/\"", "     →")
        .replace("/*→*/", "    →");
    assert_eq!(positions, positions_after(&source, &["→"]), "{findings:#?}");
    let undescribed = findings.iter().find(|each| each["item"] == "undescribed");
    assert_eq!(
        undescribed.unwrap()["message"],
        "tool `undescribed` has no description"
    );
}

#[test]
fn edited_source_gives_the_line_of_the_pdb() {
    let assembly = program(NEW_SDK, "Edited");
    let source = fs::read_to_string(kit::repo("fixtures/Check/spans/Small.cs")).unwrap();
    let source = source.replace("\r\n", "\n");
    let position_with = |text: &str| {
        fs::write(assembly.with_extension("cs"), text).unwrap();
        let findings = findings_of(&assembly, &[]);
        let finding = findings
            .iter()
            .find(|each| each["code"] == "MCPD1001")
            .unwrap();
        (finding["line"].as_u64(), finding["column"].as_u64())
    };
    assert_eq!(position_with(&source), (Some(11), Some(61)));
    assert_eq!(
        position_with(&source.replace('\n', "\r\n")),
        (Some(11), Some(61))
    );
    assert_eq!(
        position_with(&source.replace("int? a", " int? a")),
        (Some(12), None)
    );
    let text = check(&Scratch::new(), &assembly, &[]).stdout;
    assert_has(
        &text,
        &["Edited.cs:12\n", "   11 |     public static int Find("],
    );
    assert!(!text.contains('^'), "{text}");
}

#[test]
fn each_format_has_the_span() {
    let assembly = program(NEW_SDK, "Small");
    let output = |format| check(&Scratch::new(), &assembly, &["--format", format]).stdout;
    assert_has(
        &output("msbuild"),
        &["Small.cs(11,59,11,65) : warning MCPD1001"],
    );
    assert_has(
        &output("github"),
        &["Small.cs,line=11,endLine=11,col=59,endColumn=65,title="],
    );

    let log: Value = serde_json::from_str(&output("sarif")).unwrap();
    let results = log["runs"][0]["results"].as_array().unwrap();
    let result = results
        .iter()
        .find(|each| each["ruleId"] == "MCPD1001")
        .unwrap();
    assert_eq!(
        result["locations"][0]["physicalLocation"]["region"],
        json!({"startLine": 11, "startColumn": 59, "endLine": 11, "endColumn": 65})
    );

    let line = r#"11 |     public static int Find(/* \u001B[2J */ [Description("A.")] int? a, [Description("B.")] int? b)"#;
    let underline = format!(
        "   |{}^^^^^^{}^^^^^^\n",
        " ".repeat(line.find("int? a").unwrap() - 4),
        " ".repeat(22)
    );
    assert_has(
        &output("text"),
        &["Small.cs:11:59\n", &format!("{line}\n{underline}")],
    );

    let coloured = finish(
        Scratch::new()
            .command()
            .arg("check")
            .arg(&assembly)
            .env("FORCE_COLOR", "1")
            .env_remove("NO_COLOR"),
    );
    assert_has(&coloured.stdout, &["m^^^^^^\u{1b}[0m"]);
    assert!(!coloured.stdout.contains("\u{1b}[2J"));
}

#[test]
fn sarif_doubles_braces() {
    let ran = check(
        &Scratch::new(),
        &program(NEW_SDK, "Spans"),
        &["--format", "sarif"],
    );
    assert_has(&ran.stdout, &["files://{{id}}", "`{{variable}}`"]);
    assert!(!ran.stdout.contains("/{id}") && !ran.stdout.contains("`{variable}`"));
}

#[test]
fn a_file_with_a_suppressed_credential_is_not_quoted() {
    let text = check(&Scratch::new(), &program(NEW_SDK, "Secret"), &[]).stdout;
    assert_has(&text, &["nullable-but-required", "Secret.cs:11:"]);
    assert!(
        !text.contains("credential") && !text.contains(" | "),
        "{text}"
    );
}

#[test]
fn a_baseline_of_the_first_release_still_matches() {
    let scratch = Scratch::new();
    scratch.copy(
        &kit::repo("fixtures/Check/first-release-baseline.json"),
        "baseline.json",
    );
    let ran = check(
        &scratch,
        &program(NEW_SDK, "Small"),
        &["--baseline", "baseline.json"],
    );
    assert_eq!(
        (ran.code, ran.stdout.as_str()),
        (0, "No findings (2 in the baseline).\n")
    );
}

#[test]
fn a_finding_that_has_lost_its_places_stays_in_the_baseline() {
    let scratch = Scratch::new();
    let entry =
        json!({"server": "Spans", "rule": "missing-description", "item": "bare", "place": "gone"});
    scratch.write(
        "baseline.json",
        json!({"formatVersion": 1, "findings": [entry]}).to_string(),
    );
    let text = check(
        &scratch,
        &program(NEW_SDK, "Spans"),
        &["--baseline", "baseline.json"],
    )
    .stdout;
    assert_has(
        &text,
        &[
            "tool `undescribed` has no description",
            "(1 in the baseline)",
        ],
    );
    assert!(!text.contains("tool `bare`"), "{text}");
}

#[test]
fn suppressions_beside_the_code_cover_what_they_stand_on() {
    let assembly = program(NEW_SDK, "Suppressed");
    let (notes, left): (Vec<_>, Vec<_>) = findings_of(&assembly, &[])
        .into_iter()
        .partition(|each| each["code"] == "MCPD1090");
    assert_eq!(
        left.iter().map(line_of).collect::<Vec<_>>(),
        [
            "nullable-but-required shown_after_restore: a",
            "nullable-but-required shown_in_part: b",
            "nullable-but-required shown_in_spite_of_all: a",
            "stdout-write shown_of_three_writers: shown_of_three_writers",
            "read-only-writes shown_behind_suppressed_call: Directory.Delete",
            "read-only-writes shown_through_same_helper: Directory.Delete",
            "nullable-but-required shown_beside_parameter: b",
            "nullable-but-required shown_overload: a",
        ]
    );
    assert_eq!(
        left[1]["message"],
        "tool `shown_in_part` requires `b`, which may be null"
    );

    let source = fs::read_to_string(assembly.with_extension("cs")).unwrap();
    let unused = positions_after(&source, &["// unused"]);
    let lines: Vec<_> = notes
        .iter()
        .map(|each| each["line"].as_u64().unwrap())
        .collect();
    assert_eq!(
        lines,
        unused.iter().map(|(line, _)| *line).collect::<Vec<_>>()
    );
    for note in &notes {
        assert_has(
            &pointed_at(note, &source).unwrap(),
            &[note["places"][0].as_str().unwrap()],
        );
    }
}

#[test]
fn unconditional_suppressions_need_no_source() {
    let assembly = program(NEW_SDK, "WithoutSource");
    let source = assembly.with_extension("cs");
    if source.exists() {
        fs::remove_file(source).unwrap();
    }
    let findings = findings_of(&assembly, &[]);
    let items: Vec<_> = findings
        .iter()
        .filter_map(|each| each["item"].as_str())
        .collect();
    assert!(
        items.contains(&"whole") && items.contains(&"on_tool"),
        "{items:?}"
    );
    assert!(
        !items
            .iter()
            .any(|item| item.starts_with("compiled_") || *item == "nested"),
        "{items:?}"
    );
    assert!(findings.iter().all(|each| each["column"].is_null()));
}

#[test]
fn an_entry_of_the_configuration_that_matches_nothing_is_a_note() {
    let scratch = Scratch::new();
    let entries = [
        ("nullable-but-required", "find"),
        ("Nullable-But-Required", "gone"),
        ("type-union", "gone"),
        ("unknown-tool-name", "find"),
    ];
    let entries = entries
        .map(|(rule, tool)| json!({"rule": rule, "tool": tool, "reason": "Why."}).to_string());
    scratch.write(
        "settings.json",
        format!(
            "{{\"check\": {{\"suppress\": [\n{}]}}}}",
            entries.join(",\n")
        ),
    );
    let ran = check(
        &scratch,
        &program(NEW_SDK, "Small"),
        &["--config", "settings.json", "--format", "msbuild"],
    );
    assert_eq!(
        (ran.code, ran.stdout.matches("MCPD1090").count()),
        (0, 1),
        "{ran:?}"
    );
    assert_has(
        &ran.stdout,
        &["settings.json(3) : info MCPD1090: the suppression of nullable-but-required for `gone`"],
    );
}

#[test]
#[ignore = "slow"]
fn a_shared_library_is_read_from_its_checkout_or_from_its_pdb() {
    let built = kit::Fixture::new("shared-tools", &["SharedTools"])
        .dotnet(kit::Sdk::Ten, "build SharedTools")
        .build();
    let scratch = Scratch::new();
    for server in ["First", "Second"] {
        scratch.copy(
            &built.join(format!("SharedTools/{server}/bin/Debug/net10.0")),
            format!("out/{server}"),
        );
    }
    let positions = || {
        let output = scratch.run(&["check", "out", "--format", "msbuild"]).stdout;
        let position = |line: &str| {
            line.split_once("Library/")
                .unwrap()
                .1
                .split(": the")
                .next()
                .unwrap()
                .split(": tool")
                .next()
                .unwrap()
                .to_owned()
        };
        let output = output.replace('\\', "/");
        let findings = output.lines().filter(|line| !line.starts_with("New rules"));
        let mut positions: Vec<_> = findings.map(position).collect();
        positions.sort();
        positions.dedup();
        positions
    };
    let exact = [
        "Note.cs(6,75,6,88) : warning MCPD1004",
        "Notes.cs(11,39,11,50) : warning MCPD1001",
        "Notes.cs(13,25,13,33) : info MCPD1090",
    ];
    assert_eq!(positions(), exact, "from the PDB");
    assert_has(
        &scratch.run(&["check", "out"]).stdout,
        &["Find(string? tag)", "^^^^^^^^^^^"],
    );

    for file in ["Note.cs", "Notes.cs"] {
        let path = format!("SharedTools/Library/{file}");
        scratch.copy(&built.join(&path), path);
    }
    assert_eq!(positions(), exact, "from the checkout");

    let path = "SharedTools/Library/Notes.cs";
    scratch.write(path, format!(" {}", scratch.read(path)));
    let edited = [
        exact[0],
        "Notes.cs(11) : warning MCPD1001",
        "Notes.cs(13) : info MCPD1090",
    ];
    assert_eq!(positions(), edited);
}
