//! What b9c93af offered is still there, and what was stored with it opens whole.

use serde_json::{Value, json};

use crate::run::{Scratch, assert_has, exchange, items};

fn released(file: &str) -> std::path::PathBuf {
    kit::repo("fixtures/released/b9c93af").join(file)
}

fn interface() -> Value {
    serde_json::from_str(&std::fs::read_to_string(released("interface.json")).unwrap()).unwrap()
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|each| each.as_str().unwrap())
}

#[test]
fn every_command_has_its_flags_and_their_values() {
    for (command, words) in interface()["commands"].as_object().unwrap() {
        let help = Scratch::new().run(&[command, "--help"]).stdout;
        let present: Vec<_> = help
            .split(|character: char| !character.is_alphanumeric() && character != '-')
            .collect();
        texts(words)
            .for_each(|word| assert!(present.contains(&word), "`{command}` has lost {word}"));
    }
}

#[test]
fn every_tool_has_its_parameters_and_requires_no_more() {
    let toolsets = ["debug", "--toolsets", "debug,heap,discover,sdk"];
    let listed = exchange(
        Scratch::new().command().args(toolsets),
        "tools/list",
        json!({}),
    );
    for (name, old) in interface()["tools"].as_object().unwrap() {
        let tool = items(&listed, "tools").find(|tool| tool["name"] == **name);
        let schema = &tool.unwrap_or_else(|| panic!("{name} is gone"))["inputSchema"];
        texts(&old["parameters"])
            .for_each(|each| assert!(schema["properties"].get(each).is_some(), "{name}: {each}"));
        for required in schema["required"].as_array().into_iter().flatten() {
            assert!(
                old["required"].as_array().unwrap().contains(required),
                "{name}: {required}"
            );
        }
    }
}

#[test]
fn every_rule_property_and_input_is_there() {
    let interface = interface();
    let read = |file: &str| std::fs::read_to_string(kit::repo(file)).unwrap();
    let rules = crate::run::rules();
    for (name, code) in interface["rules"].as_object().unwrap() {
        assert!(
            rules
                .iter()
                .any(|rule| rule["name"] == **name && rule["code"] == *code),
            "{name}"
        );
    }
    for rule in &rules {
        let is_released = interface["rules"]
            .get(rule["name"].as_str().unwrap())
            .is_some();
        assert_eq!(rule["isNew"], !is_released, "{}", rule["name"]);
    }
    let targets = read("msbuild/McpDiscover.Build.targets");
    texts(&interface["properties"]).for_each(|name| assert_has(&targets, &[&format!("$({name})")]));
    let action = yaml_rust2::YamlLoader::load_from_str(&read("action.yml"))
        .unwrap()
        .remove(0);
    for (name, default) in interface["inputs"].as_object().unwrap() {
        assert_eq!(
            action["inputs"][&**name]["default"].as_str(),
            default.as_str(),
            "{name}"
        );
    }
    texts(&interface["outputs"])
        .for_each(|name| assert!(!action["outputs"][name].is_badvalue(), "{name}"));
}

#[test]
fn a_stored_contract_baseline_and_configuration_open_whole() {
    let scratch = Scratch::with_sample();
    for file in [
        "Bookshelf.mcp-contract.json",
        "baseline.json",
        "mcp-discover.json",
    ] {
        scratch.copy(&released(file), file);
    }
    let checked = scratch.run(&["check", "in"]);
    let answer = std::fs::read_to_string(released("check.txt")).unwrap();
    assert_eq!(
        (checked.code, &*checked.stdout, &*checked.stderr),
        (0, &*answer, "")
    );
    let compared = scratch.run(&[
        "diff",
        "Bookshelf.mcp-contract.json",
        "in",
        "--fail-on",
        "wording",
    ]);
    assert_eq!((compared.code, &*compared.stdout), (0, "No changes.\n"));
}

#[test]
fn a_released_client_turns_on_no_more_of_the_released_rules() {
    let rules = crate::run::rules();
    let gemini = [
        "type-union",
        "untyped-schema",
        "array-without-items",
        "default-keyword",
    ];
    for (client, expected) in [
        ("gemini", &gemini[..]),
        ("ollama", &["type-union"]),
        ("openai", &["array-without-items"]),
        ("semantic-kernel", &[]),
        ("vscode", &["array-without-items"]),
    ] {
        let turned_on: Vec<_> = rules
            .iter()
            .filter(|rule| {
                rule["isNew"] == false && texts(&rule["clients"]).any(|name| name == client)
            })
            .map(|rule| rule["name"].as_str().unwrap())
            .collect();
        assert_eq!(turned_on, expected, "{client}");
    }
}
