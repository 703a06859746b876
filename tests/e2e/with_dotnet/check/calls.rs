//! The rules about a call's arguments, result, exceptions and files, beside what the running server does.
//!
//! The first word of a tool's name in `fixtures/Check/calls` says what a call of it does.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use kit::Sdk;
use serde_json::{Value, json};

use super::running::Running;
use super::{findings, findings_json};
use crate::run::{Scratch, assert_has, items};

const SDKS: [&str; 2] = ["1.4.2", "2.4.0"];
/// The programs whose instructions are read, so that they are also compiled with optimization.
const OPTIMIZED: [&str; 3] = ["Exceptions", "Files", "Results"];

fn program(sdk: &str, name: &str) -> PathBuf {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        let mut sources = Vec::new();
        for file in kit::files(&kit::repo("fixtures/Check/calls")) {
            let name = file.file_stem().unwrap().to_str().unwrap();
            let source = fs::read_to_string(&file).unwrap();
            sources.extend(SDKS.map(|sdk| (format!("{sdk}/{name}.cs").into(), source.clone())));
            if OPTIMIZED.contains(&name) {
                sources.push((format!("2.4.0/{name}Release.cs").into(), source));
            }
        }
        sources.push(("2.4.0/Chains.cs".into(), chains()));
        kit::compile_for_check("check-calls", &sources)
    });
    FOLDER.join(sdk).join(format!("{name}.dll"))
}

/// A server whose tools reach a deletion by a long cycle of calls, by a short cut, and by a generic that never ends.
fn chains() -> String {
    let mut source = r#"
        var builder = Host.CreateApplicationBuilder(args);
        builder.Services.AddMcpServer().WithStdioServerTransport().WithTools<T>();
        await builder.Build().RunAsync();
        class T {
            [McpServerTool(ReadOnly = true)] static void Far() => M0();
            [McpServerTool(ReadOnly = true)] static void Near() { M0(); M38(); Grow<int>(); M38(); }
            [McpServerTool(ReadOnly = true)] static void Endless() => Grow<int>();
            static void Grow<U>() { Grow<(U, U)>(); M39(); }
            static void M40() { M0(); File.Delete("a"); }
    "#
    .to_owned();
    source.extend((0..40).map(|index| format!("static void M{index}() => M{}();\n", index + 1)));
    source + "}"
}

/// Each build of a program that is also compiled with optimization.
fn builds(name: &str) -> [PathBuf; 3] {
    let [old, new] = SDKS.map(|sdk| program(sdk, name));
    [old, new, program("2.4.0", &format!("{name}Release"))]
}

/// Each tool's name and description, from the scan.
fn tools(assembly: &Path) -> Vec<(String, String)> {
    let scratch = Scratch::new();
    scratch.run(&["scan", assembly.to_str().unwrap(), "out"]);
    let name = assembly.file_stem().unwrap().to_str().unwrap();
    let contract = scratch.read(&format!("out/{name}.mcp-contract.json"));
    let contract: Value = serde_json::from_str(&contract).unwrap();
    let text = |tool: &Value, key: &str| tool[key].as_str().unwrap().to_owned();
    items(&contract, "tools")
        .map(|tool| (text(tool, "name"), text(tool, "description")))
        .collect()
}

fn of_rule<'a>(found: &'a [Value], rule: &'a str) -> impl Iterator<Item = &'a Value> {
    found.iter().filter(move |finding| finding["rule"] == rule)
}

fn reported(found: &[Value], rule: &str) -> BTreeSet<String> {
    let names = of_rule(found, rule).map(|finding| finding["item"].as_str().unwrap());
    names.map(str::to_owned).collect()
}

/// Asserts that each rule reports just the tools whose names start with its word.
fn assert_reports(assembly: &Path, rules: &[(&str, &str)]) -> Vec<Value> {
    let (tools, found) = (tools(assembly), findings_json(assembly, &[]));
    for (rule, word) in rules {
        let names = tools.iter().map(|(name, _)| name.clone());
        let expected: BTreeSet<_> = names.filter(|name| name.starts_with(word)).collect();
        let reported = reported(&found, rule);
        let wrong: Vec<_> = expected.symmetric_difference(&reported).collect();
        assert!(!expected.is_empty());
        assert!(wrong.is_empty(), "{rule} in {assembly:?}: {wrong:?}");
    }
    found
}

fn finding<'a>(found: &'a [Value], rule: &'a str, tool: &str) -> &'a Value {
    of_rule(found, rule)
        .find(|each| each["item"] == tool)
        .unwrap()
}

/// The line of source that a finding points at.
fn source_line(finding: &Value) -> String {
    let source = fs::read_to_string(finding["file"].as_str().unwrap()).unwrap();
    let index = finding["line"].as_u64().unwrap() as usize - 1;
    source.lines().nth(index).unwrap().to_owned()
}

fn has_seven(result: &Value) -> bool {
    let text = result["content"][0]["text"]
        .as_str()
        .or(result["failure"].as_str());
    text.is_some_and(|text| text.contains('7'))
}

#[test]
fn arguments_that_cannot_be_read_or_lose_their_data() {
    for sdk in SDKS {
        let assembly = program(sdk, "Arguments");
        let mut server = Running::start(&assembly);
        for (name, argument) in tools(&assembly) {
            let value: Value = serde_json::from_str(&argument).unwrap();
            let result = server.call(&name, json!({"value": value}));
            assert_eq!(
                result["isError"] == true,
                name.starts_with("fails"),
                "{name}: {result}"
            );
            assert_eq!(
                has_seven(&result),
                name.starts_with("works"),
                "{name}: {result}"
            );
        }
        let rule = "argument-not-deserializable";
        let found = assert_reports(
            &assembly,
            &[(rule, "fails"), ("argument-data-dropped", "drops")],
        );
        assert_eq!(reported(&found, "service-in-schema"), BTreeSet::new());
        let member = finding(&found, rule, "fails_inherited_member");
        assert_eq!(member["places"], json!(["value.first"]));
        assert_has(&source_line(member), &["class Plan "]);
        assert_has(
            member["fix"].as_str().unwrap(),
            &["JsonDerivedType", "`Step`"],
        );
    }
}

#[test]
fn results_that_are_empty_or_null() {
    for sdk in SDKS {
        let assembly = program(sdk, "Results");
        let mut server = Running::start(&assembly);
        for (name, _) in tools(&assembly) {
            let result = server.call(&name, json!({}));
            assert_eq!(
                result["failure"].is_string(),
                name.starts_with("null"),
                "{name}: {result}"
            );
            assert_ne!(result["isError"], true, "{name}");
            if name.starts_with("empty") || name.starts_with("full") {
                assert_eq!(
                    has_seven(&result),
                    name.starts_with("full"),
                    "{name}: {result}"
                );
            }
        }
    }
    for assembly in builds("Results") {
        assert_reports(
            &assembly,
            &[
                ("result-serializes-empty", "empty"),
                ("structured-result-null", "null"),
            ],
        );
    }
}

#[test]
fn messages_that_the_model_never_sees() {
    for sdk in SDKS {
        let assembly = program(sdk, "Exceptions");
        let mut server = Running::start(&assembly);
        for (name, _) in tools(&assembly) {
            let result = server.call(&name, json!({"id": -1}));
            assert_eq!(
                has_seven(&result),
                name.starts_with("shown"),
                "{name}: {result}"
            );
            assert!(
                result["isError"] == true || !name.starts_with("hidden"),
                "{name}"
            );
        }
    }
    let rule = "exception-message-hidden";
    for assembly in builds("Exceptions") {
        let found = assert_reports(&assembly, &[(rule, "hidden")]);
        let factory = finding(&found, rule, "hidden_from_factory");
        assert_has(&source_line(factory), &["new FormatException"]);
    }
}

#[test]
fn a_read_only_tool_may_use_its_own_temporary_files() {
    for assembly in builds("Files") {
        let found = assert_reports(
            &assembly,
            &[("read-only-writes", "other"), ("stdout-write", "loud")],
        );
        let beside = finding(&found, "read-only-writes", "other_beside_own");
        assert_eq!(beside["places"], json!(["File.AppendAllText"]));
        let both = finding(&found, "read-only-writes", "other_stream_beside_text");
        assert_eq!(both["places"], json!(["File.WriteAllText"]));
    }
    let all = findings(&program("2.4.0", "Files"), &["--enable", "tool-reach"]);
    assert!(all.contains(&"tool-reach own_file: File.WriteAllText, File.Delete".to_owned()));
}

#[test]
fn a_chain_of_calls_is_the_first_shortest_one_and_a_long_one_has_its_middle_counted() {
    let found = findings_json(&program("2.4.0", "Chains"), &[]);
    for (tool, chain) in [
        ("far", "T.M6 → (26 more) → T.M33 → T.M34"),
        ("far", "T.M39 → T.M40 → File.Delete)"),
        ("near", "(T.Near → T.M38 → T.M39 → T.M40 → File.Delete)"),
        (
            "endless",
            "(T.Endless → T.Grow → T.M39 → T.M40 → File.Delete)",
        ),
    ] {
        let message = &finding(&found, "read-only-writes", tool)["message"];
        assert_has(message.as_str().unwrap(), &[chain]);
    }
}

#[test]
fn options_and_filters_count_and_services_stay_services() {
    for sdk in SDKS {
        let assembly = program(sdk, "Options");
        let mut server = Running::start(&assembly);
        assert!(has_seven(
            &server.call("swap", json!({"value": {"item1": 7}}))
        ));
        assert!(has_seven(&server.call("run", json!({"value": 7}))));
        assert!(has_seven(&server.call("refuse", json!({}))));
        assert!(has_seven(&server.call("cached", json!({}))));
        for tool in ["use_accessor", "use_context", "use_time"] {
            assert_eq!(server.call(tool, json!({}))["isError"], true, "{tool}");
        }

        let mut found = findings_json(&assembly, &[]);
        found.retain(|finding| finding["rule"] != "missing-description");
        let fixes: Vec<_> = found
            .iter()
            .map(|each| each["fix"].as_str().unwrap())
            .collect();
        assert_eq!(fixes.len(), 5, "{found:?}");
        assert_has(fixes[0], &["AddSingleton<IClock, Clock>"]);
        assert_has(fixes[1], &["AddSingleton<Store>"]);
        for (tool, fix) in [
            (
                "use_accessor",
                "with `builder.Services.AddHttpContextAccessor()`",
            ),
            ("use_context", "Take `IHttpContextAccessor`"),
            ("use_time", "AddSingleton(TimeProvider.System)"),
        ] {
            let service = finding(&found, "service-in-schema", tool);
            assert_has(service["fix"].as_str().unwrap(), &[fix]);
        }
    }
}

/// The tools for which the official TypeScript client refuses a list, from a file or from a server's command.
fn refused_by_client(arguments: &[&Path]) -> BTreeSet<String> {
    let script = fs::read_to_string(kit::repo("fixtures/Check/list-each-tool.mjs")).unwrap();
    let mut command = Command::new("node");
    Sdk::Ten.configure(&mut command);
    command.current_dir(kit::node_client());
    command
        .args(["--input-type=module", "--eval", &script])
        .args(arguments);
    kit::run(&mut command).lines().map(str::to_owned).collect()
}

fn rejected(found: &[Value]) -> BTreeSet<String> {
    &reported(found, "output-schema-rejected") | &reported(found, "input-schema-rejected")
}

#[test]
fn schemas_for_which_the_typescript_client_drops_the_list() {
    for sdk in SDKS {
        let assembly = program(sdk, "Schemas");
        let refused = refused_by_client(&[Path::new("dotnet"), &assembly]);
        assert!(
            refused.contains("member") && refused.contains("escape"),
            "{refused:?}"
        );
        assert_eq!(refused.contains("untyped"), sdk == "1.4.2");
        assert!(!refused.iter().any(|name| name.starts_with("taken")));
        for flags in [&[][..], &["--protocol", "2025-11-25"]] {
            let found = findings_json(&assembly, flags);
            assert_eq!(rejected(&found), refused, "{sdk} {flags:?}");
            let wrapped = finding(&found, "output-schema-rejected", "wrapped_escape");
            assert_has(&source_line(wrapped), &["class Escaped"]);
        }
    }
}

#[test]
fn saved_schemas_for_which_the_typescript_client_drops_the_list() {
    let patterns = [
        r"^\d{3}-\d{2,}$",
        r"[\w\-.]",
        r"[\w.-]",
        r"[-\w]",
        r"[a-z\]]",
        r"[^]",
        r"\p{Lu}\u{1F600}\/",
        r"(?<a>x)\k<a>(?<!y)",
        r"\-",
        r"\_",
        r"\Aa\z",
        r"[\w-.]",
        r"[a-\d]",
        r"(?i)a",
        r"(?>a)",
        r"(?#a)",
        r"(?'a'b)",
        r"a{,2}",
        r"a}",
        r"{a}",
        r"[a-z-[aeiou]]",
        r"\p{IsGreek}",
        r"(a",
        r"a)",
        r"[a",
        "a\\",
    ];
    let bad = json!({"pattern": "("});
    let members = json!([
        true, false, null, "string", {}, {"type": "int"}, {"type": ["string", "null"]}, {"nullable": true},
        {"type": "string", "nullable": true}, {"enum": []}, {"id": "a"}, {"required": true}, {"minimum": "1"},
        {"exclusiveMinimum": true}, {"format": "unknown"}, {"items": 5}, {"items": [bad]}, {"not": bad},
        {"$ref": "other.json"}, {"$ref": "#name"}, {"$ref": "#"}, {"$ref": "#/$defs/bad"}, {"prefixItems": [bad]},
        {"anyOf": [true, bad]}, {"anyOf": [{"type": "null"}, bad]}, {"oneOf": [true, bad]}, {"if": bad},
        {"properties": {"id": true, "pattern": {}}}, {"patternProperties": {"(": {"type": "string"}}},
        {"patternProperties": {"(": {}}}, {"additionalProperties": bad}, {"const": bad}, {"default": bad},
    ]);
    let members = members.as_array().unwrap().iter().cloned();
    let members = members.chain(patterns.map(|pattern| json!({"pattern": pattern})));
    let roots = [
        json!({"type": "array"}),
        json!({}),
        json!({"type": "object", "required": [1]}),
    ];
    let schemas = members.map(
        |member| json!({"type": "object", "properties": {"a": member}, "$defs": {"bad": bad}}),
    );
    let mut tools = Vec::new();
    for (index, schema) in roots.into_iter().chain(schemas).enumerate() {
        tools.push(json!({"name": format!("in_{index}"), "inputSchema": schema}));
        let input = json!({"type": "object"});
        tools.push(
            json!({"name": format!("out_{index}"), "inputSchema": input, "outputSchema": schema}),
        );
    }

    let scratch = Scratch::new();
    scratch.write("list.json", json!({"tools": tools}).to_string());
    let refused = refused_by_client(&[&scratch.path("list.json")]);
    assert!(refused.contains("out_0"));
    assert_eq!(
        rejected(&findings_json(&scratch.path("list.json"), &[])),
        refused
    );

    // The newest revision allows any root, and the server wraps it for that client.
    let newest = json!({"formatVersion": 1, "protocolVersion": "2026-07-28", "tools": [tools[1]]});
    scratch.write("newest.json", newest.to_string());
    assert_eq!(
        rejected(&findings_json(&scratch.path("newest.json"), &[])),
        BTreeSet::new()
    );
}

#[test]
fn the_reported_cases_about_calls_have_their_right_answers() {
    for sdk in SDKS {
        let of = |name| findings(&kit::check_case(sdk, "reported", name), &[]);
        let rule = "argument-not-deserializable";
        assert_eq!(
            of("ArgumentCannotBind"),
            [
                format!("{rule} run_step: step"),
                format!("{rule} run_steps: steps[]")
            ]
        );
        assert_eq!(
            of("HiddenExceptionMessage"),
            ["exception-message-hidden weigh: Tools.Weigh"]
        );
        assert_eq!(
            of("NullStructuredResult"),
            ["structured-result-null find_crate:"]
        );
        assert_eq!(of("TemporaryFile"), [""; 0]);
        let schemas = [
            "output-schema-rejected report: result",
            "output-schema-rejected wrapped: body",
        ];
        assert_eq!(
            of("OutputBooleanSchema"),
            schemas[usize::from(sdk == "2.4.0")..]
        );
    }
}
