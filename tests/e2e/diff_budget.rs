//! `diff` on schemas that are small to write and huge to compare, under a cap on its memory.

use std::process::Command;

use serde_json::{Value, json};

use crate::run::{BINARY, Scratch, finish, items};

const CAP_IN_KIB: usize = 256 << 10;

/// The ids of the changes of the first of some equal tools. Each tool also gains a required argument.
fn ids_under_cap(schema: impl Fn(&str) -> Value, tools: usize) -> Vec<String> {
    let scratch = Scratch::new();
    for (file, kind, required) in [
        ("old.json", "string", json!([])),
        ("new.json", "integer", json!(["tenant"])),
    ] {
        let mut input = json!({"type": "object", "properties": {"deep": schema(kind), "tenant": {}}, "required": required});
        input["$defs"] = input["properties"]["deep"]["$defs"].take();
        input["properties"]["deep"]
            .as_object_mut()
            .unwrap()
            .remove("$defs");
        let all: Value = (0..tools)
            .map(|index| json!({"name": format!("t{index}"), "inputSchema": input}))
            .collect();
        scratch.write(file, json!({"tools": all}).to_string());
    }
    let script = format!("ulimit -v {CAP_IN_KIB} && exec \"$0\" diff old.json new.json --json");
    let ran = finish(
        Command::new("sh")
            .args(["-c", &script, BINARY])
            .current_dir(scratch.path("")),
    );
    assert_eq!(ran.code, 2, "{}", ran.stderr);
    let summary: Value = serde_json::from_str(&ran.stdout).unwrap();
    let of_first = items(&summary, "changes").filter(|change| change["item"] == "t0");
    of_first
        .map(|change| change["id"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn long_nested_arrays_give_no_example() {
    let nested = |kind: &str| {
        (0..5).fold(
            json!({"type": kind}),
            |items, _| json!({"type": "array", "minItems": 9999, "items": items}),
        )
    };
    assert_eq!(
        ids_under_cap(nested, 20),
        ["argument-required", "input-narrowed", "input-widened"]
    );
}

#[test]
fn unions_that_multiply_are_undecided_and_the_rest_is_still_found() {
    let unions = |kind: &str| {
        let level = |index: usize| {
            let next = json!({"$ref": format!("#/$defs/d{}", index + 1)});
            (
                format!("d{index}"),
                json!({"anyOf": [next, next, next, next]}),
            )
        };
        let mut levels: Value = (0..14).map(level).collect();
        levels["d14"] = json!({"type": kind});
        json!({"$ref": "#/$defs/d0", "$defs": levels})
    };
    assert_eq!(
        ids_under_cap(unions, 20),
        ["argument-required", "schema-too-large"]
    );
}

#[test]
fn a_pattern_with_very_many_states_is_undecided() {
    let pattern =
        |kind: &str| json!({"type": "string", "pattern": format!("^[ab]*a[ab]{{30}}({kind})?$")});
    assert_eq!(ids_under_cap(pattern, 20)[0], "argument-required");
}
