//! Start-up code is followed, or marked as narrowly as is true. Each contract is held against the running server.

use kit::{Sdk, written_startup};
use serde_json::{Value, json};

use super::verifying::{contract_of, doubts, verified};
use super::{NEWEST, case};
use crate::run::{Scratch, assert_has, exchange, finish, items};

fn names(contract: &Value) -> Vec<&str> {
    items(contract, "tools")
        .map(|tool| tool["name"].as_str().unwrap())
        .collect()
}

#[test]
fn start_up_code_is_followed_or_marked() {
    for (name, tools, expected) in [
        ("class-not-registered", 2, &[][..]),
        ("type-array-overload", 0, &[]),
        ("service-in-schema", 1, &[]),
        ("background-service", 1, &[]),
        ("without-a-host", 2, &[]),
        ("modules", 2, &[]),
        ("two-transports", 1, &["reset listed"]),
        ("reflection-loop", 2, &[]),
        ("list-handler", 2, &["- listed"]),
        (
            "beyond-metadata",
            3,
            &[
                "- instructions",
                "greet /description",
                "transformed /inputSchema",
                "transformed /outputSchema",
            ],
        ),
    ] {
        for sdk in NEWEST {
            assert_eq!(doubts(&contract_of(&case(sdk, name))), expected, "{name}");
            assert_eq!(
                verified(&case(sdk, name).join("Case.dll"), &[])["tools"],
                tools,
                "{name}"
            );
        }
    }
    // Only one route gets a session at all, so its tools are certain.
    let per_session = contract_of(&case("2.4.0", "per-session"));
    assert_eq!(
        (names(&per_session), doubts(&per_session).len()),
        (vec!["turn"], 0)
    );
    let ran = Scratch::new().run(&[
        "scan",
        case("2.4.0", "list-handler").to_str().unwrap(),
        "out",
    ]);
    assert_has(&ran.stdout, &["Case lists tools built in code"]);
}

#[test]
fn constant_start_up_code_leaves_nothing_uncertain() {
    for sdk in NEWEST {
        for name in [
            "ConfiguredByClass",
            "Converters",
            "DescriptorsDecorated",
            "LazyQueries",
            "PinnedProtocol",
            "SchemaReplaced",
            "ServicesByConvention",
            "StructDefaults",
            "TypesFiltered",
        ] {
            let summary = verified(&written_startup(sdk, name), &[]);
            assert_eq!(
                (&summary["differences"], &summary["uncertain"]),
                (&json!([]), &json!(0)),
                "{name} on {sdk}"
            );
            assert_ne!(summary["tools"], 0, "{name} on {sdk}");
        }
    }
}

#[test]
fn a_doubt_names_only_what_may_differ() {
    for sdk in NEWEST {
        for (name, expected) in [
            ("DescriptorsRemoved", &["delete_note listed"][..]),
            ("EndlessLoop", &["delete_note listed", "read_note listed"]),
            ("OptionsBound", &["- instructions", "- protocolVersion"]),
            ("OptionsValidated", &["- instructions"]),
            ("QueryChangedByItsLoop", &["- *"]),
            (
                "RegisteredInTry",
                &["delete_note listed", "read_note listed"],
            ),
            ("SchemaEdited", &["rate /inputSchema"]),
            ("SchemasGeneratedAtLength", &["read_39 /inputSchema"]),
            (
                "SchemasTransformed",
                &["delete_note /inputSchema", "read_note /inputSchema"],
            ),
            ("ServiceOfAnyType", &["read /inputSchema/properties/store"]),
            (
                "SettingsBound",
                &["delete_note listed", "read_note listed", "wipe listed"],
            ),
        ] {
            let program = written_startup(sdk, name);
            assert_eq!(doubts(&contract_of(&program)), expected, "{name} on {sdk}");
            assert_eq!(
                verified(&program, &[])["uncertain"],
                expected.len(),
                "{name} on {sdk}"
            );
        }
    }
}

#[test]
fn what_is_rarely_written_is_followed_or_foreseen() {
    for (name, tools) in [
        ("CalledDynamically", 2),
        ("CodeRunByLibraries", 5),
        ("LanguageCorners", 12),
        ("OptionsFactoryReplaced", 2),
        ("WrapperWithState", 1),
    ] {
        assert_eq!(
            verified(&written_startup("2.4.0", name), &[])["tools"],
            tools,
            "{name}"
        );
    }
}

#[test]
fn a_tool_behind_a_bound_setting_counts_as_registered() {
    let program = written_startup("2.4.0", "SettingsBound");
    let ran = Scratch::new().run(&["check", program.to_str().unwrap()]);
    assert_eq!(ran.code, 0, "{ran:?}");
}

#[test]
fn a_pinned_revision_is_the_stored_contracts() {
    let program = written_startup("2.4.0", "PinnedProtocol");
    let contract = contract_of(&program);
    assert_eq!(contract["protocolVersion"], "2025-11-25");
    assert_eq!(
        contract["tools"][0]["outputSchema"]["required"],
        json!(["result"])
    );
}

#[test]
fn each_mode_has_an_exact_contract() {
    for sdk in NEWEST {
        let program = written_startup(sdk, "TwoModes");
        let contract = contract_of(&program);
        let admin = &contract["otherModes"][0];
        assert_eq!(
            (names(&contract), names(admin)),
            (vec!["delete_note", "read_note"], vec!["wipe"])
        );
        assert_eq!(
            (&contract["instructions"], &admin["instructions"]),
            (&Value::Null, &json!("Admin."))
        );
        for (arguments, tools) in [(&[][..], 2), (&["--admin"], 1)] {
            let scratch = Scratch::new();
            let mut command = scratch.command();
            command
                .arg("verify")
                .arg(&program)
                .args(["--json", "--", "dotnet"])
                .arg(&program)
                .args(arguments);
            Sdk::Ten.configure(&mut command);
            let summary: Value = serde_json::from_str(&finish(&mut command).stdout).unwrap();
            let outcome = [
                &summary["tools"],
                &summary["uncertain"],
                &summary["differences"],
            ];
            assert_eq!(
                outcome,
                [&json!(tools), &json!(0), &json!([])],
                "{arguments:?} on {sdk}"
            );
        }
    }
}

#[test]
fn a_result_has_a_shape_where_the_sdk_serialises_it_into_text() {
    for sdk in NEWEST {
        let program = written_startup(sdk, "Results");
        let contract = contract_of(&program);
        let shapes = contract["results"].as_object().unwrap();
        assert_eq!(
            shapes.keys().collect::<Vec<_>>(),
            ["flags", "many", "number", "one"]
        );
        let members = shapes["one"]["properties"].as_object().unwrap();
        assert_eq!(
            members.keys().collect::<Vec<_>>(),
            ["id", "title", "shade", "tags"]
        );
        for (tool, shape) in shapes {
            let reply = exchange(
                Sdk::Ten.command().arg(&program),
                "tools/call",
                json!({"name": tool}),
            );
            let result: Value =
                serde_json::from_str(reply["content"][0]["text"].as_str().unwrap()).unwrap();
            let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
            compiler.add_resource("urn:shape", shape.clone()).unwrap();
            let schema = compiler.compile("urn:shape", &mut schemas).unwrap();
            assert!(
                schemas.validate(&result, schema).is_ok(),
                "{tool} on {sdk}: {result} is no {shape}"
            );
            assert!(
                schemas.validate(&json!("text"), schema).is_err(),
                "{tool} on {sdk}: {shape}"
            );
        }
    }
}

#[test]
fn a_contract_says_how_its_server_is_reached() {
    let profile = |name| contract_of(&case("2.4.0", name))["server"].clone();
    assert_eq!(
        profile("modules"),
        json!({"name": "Case", "version": "1.0.0.0", "transports": ["stdio"]})
    );
    let both = profile("two-transports");
    assert_eq!(
        (&both["transports"], &both["stateless"]),
        (&json!(["stdio", "http"]), &json!(true))
    );
}
