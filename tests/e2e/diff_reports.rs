//! What `diff` says, how it is grouped, and what the configuration makes of it.

use serde_json::{Value, json};

use crate::run::{Ran, Scratch, assert_has, items};

fn with_sides(old: Value, new: Value) -> Scratch {
    let scratch = Scratch::new();
    for (file, mut contract) in [("old.json", old), ("new.json", new)] {
        contract["formatVersion"] = 1.into();
        scratch.write(file, contract.to_string());
    }
    scratch
}

fn diff(scratch: &Scratch, flags: &[&str]) -> Ran {
    scratch.run(&[&["diff", "old.json", "new.json"], flags].concat())
}

/// Each change as `class id: message`.
fn changes(old: Value, new: Value) -> Vec<String> {
    let summary: Value =
        serde_json::from_str(&diff(&with_sides(old, new), &["--json"]).stdout).unwrap();
    let line = |change: &Value| {
        let [class, id, message] =
            ["class", "id", "message"].map(|key| change[key].as_str().unwrap());
        format!("{class} {id}: {message}")
    };
    items(&summary, "changes").map(line).collect()
}

fn taking(properties: Value) -> Value {
    json!({"tools": [{"name": "t", "inputSchema": {"type": "object", "properties": properties}}]})
}

fn closed_result(names: &[&str]) -> Value {
    let properties: Value = names
        .iter()
        .map(|name| (*name, json!({"type": "string"})))
        .collect();
    json!({"type": "object", "properties": properties, "required": names, "additionalProperties": false})
}

fn returning(names: &[&str]) -> Value {
    json!({"tools": [{"name": "t", "outputSchema": closed_result(names)}]})
}

#[test]
fn a_closed_result_is_judged_member_by_member() {
    let old = || returning(&["id", "text"]);
    assert_eq!(
        changes(old(), returning(&["id"])),
        ["breaking result-member-removed: tool `t` no longer returns `text`"]
    );
    assert_eq!(
        changes(old(), returning(&["id", "Text"])),
        [
            "breaking result-member-renamed: tool `t` no longer returns `text`, which is probably renamed to `Text`"
        ]
    );
    assert_eq!(
        changes(old(), returning(&["id", "text", "tag"])),
        [
            "breaking closed-result-extended: tool `t` now returns `tag`, which its old schema forbids"
        ]
    );
}

#[test]
fn values_are_named() {
    let old =
        taking(json!({"dry": {"type": "boolean", "default": true}, "status": {"type": "string"}}));
    let new = taking(
        json!({"dry": {"type": "boolean", "default": false}, "status": {"enum": ["open", "closed"]}}),
    );
    assert_eq!(
        changes(old, new),
        [
            r#"breaking input-narrowed: tool `t` no longer accepts a string other than "open" or "closed" for `status`"#,
            "compatible default-changed: tool `t` changed the default of `dry`: true → false",
        ]
    );
}

#[test]
fn one_of_tuples_and_unknown_keywords_are_judged() {
    let class = |old: Value, new: Value| {
        let first = changes(taking(json!({"v": old})), taking(json!({"v": new})))
            .into_iter()
            .next();
        first.map_or_else(String::new, |line| {
            line.split(':').next().unwrap().to_owned()
        })
    };
    let [text, whole, number] = ["string", "integer", "number"].map(|kind| json!({"type": kind}));
    assert_eq!(
        class(
            json!({"anyOf": [whole, number]}),
            json!({"oneOf": [whole, number]})
        ),
        "breaking input-narrowed"
    );
    assert_eq!(
        class(
            json!({"anyOf": [text, number]}),
            json!({"oneOf": [text, number]})
        ),
        ""
    );
    assert_eq!(
        class(
            json!({"items": [text, number]}),
            json!({"items": [text, whole]})
        ),
        "breaking input-narrowed"
    );
    assert_eq!(
        class(json!({"items": [text]}), json!({"prefixItems": [text]})),
        ""
    );
    assert_eq!(
        class(
            json!({"items": [text]}),
            json!({"items": [text], "additionalItems": false})
        ),
        "breaking input-narrowed"
    );
    assert_eq!(
        class(
            json!({"maximum": i64::MAX}),
            json!({"maximum": i64::MAX - 1})
        ),
        "breaking input-narrowed"
    );
    let formatted = |kind: &str, format: &str| json!({"type": kind, "format": format});
    assert_eq!(
        class(formatted("integer", "int64"), formatted("integer", "int32")),
        "undecided keyword-not-understood"
    );
    assert_eq!(
        class(formatted("string", "uuid4"), formatted("string", "uuid")),
        "undecided input-narrowed"
    );
    let open = |name: &str| json!({"properties": {name: text}, "additionalProperties": text});
    assert_eq!(class(open("old"), open("new")), "breaking argument-renamed");
    let beside_set = |own: &Value| {
        let set = json!({"type": "array", "items": text, "minItems": 2, "uniqueItems": true});
        json!({"properties": {"set": set, "own": own}, "required": ["set"]})
    };
    assert_eq!(
        class(beside_set(&number), beside_set(&whole)),
        "breaking input-narrowed"
    );
    assert_eq!(
        class(json!({"x-unit": "s"}), json!({"x-unit": "ms"})),
        "undecided keyword-not-understood"
    );
    assert_eq!(
        class(json!({"multipleOf": 2}), json!({})),
        "undecided keyword-not-understood"
    );
    assert_eq!(
        class(
            json!({"multipleOf": 2, "minimum": 2}),
            json!({"multipleOf": 2})
        ),
        "compatible input-widened"
    );
}

#[test]
fn a_change_beside_or_inside_a_recursive_argument_is_found_once() {
    let with = |leaf: &str, name: &str, kind: &str| {
        let branch = |tag: &str, rest: Value| {
            let mut properties = rest;
            properties["op"] = json!({"const": tag});
            json!({"required": Vec::from_iter(properties.as_object().unwrap().keys()), "properties": properties})
        };
        let both = json!({"left": {"$ref": "#/properties/filter"}, "right": {"$ref": "#/properties/filter"}});
        let branches = [
            branch("and", both.clone()),
            branch("or", both),
            branch("lit", json!({"value": {"type": leaf}})),
        ];
        let mut contract =
            taking(json!({"filter": {"type": "object", "anyOf": branches}, name: {"type": kind}}));
        contract["tools"][0]["inputSchema"]["required"] = json!(["filter", name]);
        contract
    };
    assert_eq!(
        changes(
            with("number", "limit", "integer"),
            with("integer", "tenant", "string")
        ),
        [
            "breaking argument-required: tool `t` now requires `tenant`",
            "breaking input-narrowed: tool `t` no longer accepts a number with a fraction for `filter.value`",
            "breaking argument-removed: tool `t` no longer takes `limit`",
        ]
    );
}

#[test]
fn a_template_may_rename_only_the_variables_that_no_uri_holds() {
    let class = |old: &str, new: &str| {
        let [old, new] =
            [old, new].map(|uri| json!({"resourceTemplates": [{"name": "n", "uriTemplate": uri}]}));
        changes(old, new)
            .concat()
            .split(' ')
            .next()
            .unwrap()
            .to_owned()
    };
    assert_eq!(
        class("n://a/{id}{/rest*}", "n://a/{key}{/path*}"),
        "compatible"
    );
    assert_eq!(class("n://a{?id}", "n://a{?key}"), "breaking");
    assert_eq!(class("n://{a}/{b}", "n://{b}/{a}"), "breaking");
}

fn risky_change() -> Scratch {
    let side = |is_old: bool| {
        let members = if is_old {
            json!({"id": true, "text": true})
        } else {
            json!({"id": true})
        };
        let doubts = if is_old {
            json!([])
        } else {
            json!([{"list": "tools", "item": "t", "field": "listed", "reason": "a flag"}])
        };
        json!({
            "server": {"transports": ["http"], "stateless": !is_old},
            "tools": [{"name": "t", "annotations": {"readOnlyHint": is_old}}],
            "results": {"t": {"type": "object", "properties": members}},
            "uncertain": doubts,
        })
    };
    with_sides(side(true), side(false))
}

#[test]
fn what_may_hurt_is_undecided_until_the_configuration_raises_it() {
    let scratch = risky_change();
    let ids = [
        "item-in-doubt",
        "no-longer-read-only",
        "now-destructive",
        "text-result-member-removed",
        "now-stateless",
    ];
    let ran = diff(&scratch, &[]);
    assert_eq!(ran.code, 0);
    assert_has(
        &ran.stdout,
        &[&ids[..], &["5 changes: 5 undecided"]].concat(),
    );
    for id in ids {
        scratch.write(
            "mcp-discover.json",
            json!({"diff": {"breaking": [id.to_uppercase()]}}).to_string(),
        );
        let ran = diff(&scratch, &[]);
        assert_eq!(ran.code, 2);
        assert_has(&ran.stdout, &["1 breaking, 4 undecided"]);
    }
}

#[test]
fn one_id_can_be_allowed_for_one_item_with_a_reason() {
    let scratch = with_sides(
        json!({"tools": [{"name": "a"}, {"name": "b"}]}),
        json!({"tools": [{"name": "b"}]}),
    );
    let allowing = |allowance: Value, flags: &[&str]| {
        scratch.write(
            "mcp-discover.json",
            json!({"diff": {"allow": [allowance]}}).to_string(),
        );
        diff(&scratch, flags)
    };
    let allowance =
        |id: &str, item: &str| json!({"id": id, "item": item, "reason": "Nobody called it."});
    let ran = allowing(allowance("item-removed", "A"), &[]);
    assert_eq!(ran.code, 0);
    assert_has(
        &ran.stdout,
        &[
            "note[breaking]",
            "allowed: Nobody called it.",
            "(1 allowed). A major",
        ],
    );
    assert_eq!(allowing(allowance("item-removed", "b"), &[]).code, 2);
    assert_eq!(allowing(allowance("item-added", "a"), &[]).code, 2);
    assert_eq!(
        allowing(allowance("item-removed", "a"), &["--fail-on", "any"]).code,
        2
    );
    allowing(allowance("item-remvoed", "a"), &[]).assert_fails(1, &["line 1", "`item-removed`"]);
    allowing(json!({"id": "item-removed", "reason": "All."}), &[])
        .assert_fails(1, &["needs the `item`"]);
    allowing(json!({"id": "item-removed", "item": "a"}), &[]).assert_fails(1, &["needs a reason"]);
}

#[test]
fn any_difference_fails_a_lock_file() {
    let [old, new] = ["1.0", "1.1"].map(|version| json!({"server": {"version": version}}));
    let scratch = with_sides(old.clone(), new);
    assert_eq!(
        diff(&scratch, &["--fail-on", "wording"]).stdout,
        "No changes.\n"
    );
    let ran = diff(&scratch, &["--fail-on", "any"]);
    assert_eq!(ran.code, 2);
    assert_has(&ran.stdout, &["the contracts differ in `server`"]);
    assert_eq!(
        diff(&with_sides(old.clone(), old), &["--fail-on", "any"]).code,
        0
    );
}

#[test]
fn renaming_every_result_member_of_many_tools_is_short() {
    let server = |member: &dyn Fn(usize, usize) -> String| {
        let tool = |index: usize| {
            let names: Vec<_> = (0..6).map(|position| member(index, position)).collect();
            json!({"name": format!("tool{index}"), "outputSchema": closed_result(&Vec::from_iter(names.iter().map(String::as_str)))})
        };
        json!({"tools": Value::from_iter((0..25).map(tool))})
    };
    let apart = with_sides(
        server(&|tool, at| format!("m{}", tool + at)),
        server(&|tool, at| format!("other{}", tool + at)),
    );
    for format in ["text", "markdown", "changelog"] {
        assert!(
            diff(&apart, &["--format", format]).stdout.lines().count() < 35,
            "{format}"
        );
    }
    assert_has(
        &diff(&apart, &[]).stdout,
        &[
            "150 changes: 150 breaking",
            "tool `tool0` probably renamed `m0` to `other0`, `m1`",
        ],
    );
    let alike = with_sides(
        server(&|_, at| format!("m{at}")),
        server(&|_, at| format!("M{at}")),
    );
    assert_eq!(diff(&alike, &[]).stdout.lines().count(), 2);
    assert_has(
        &diff(&alike, &[]).stdout,
        &["each of the 25 tools `tool0`, `tool1`"],
    );
}

#[test]
fn a_changelog_has_headings_and_no_markup_from_a_name() {
    let scratch = with_sides(
        json!({"tools": [{"name": "gone"}]}),
        json!({"prompts": [{"name": "`<b>"}]}),
    );
    assert_eq!(
        diff(&scratch, &["--format", "changelog"]).stdout,
        "### Breaking changes\n\n- Tool `gone` was removed.\n\n### Added\n\n- Prompt \\`\\`\\<b\\>\\` was added.\n"
    );
}

#[test]
fn the_manual_lists_every_id() {
    let source = std::fs::read_to_string(kit::repo("src/discovery/model/change.rs")).unwrap();
    let manual = std::fs::read_to_string(kit::repo("docs/diff.md")).unwrap();
    let ids: Vec<_> = source
        .lines()
        .filter_map(|line| line.split_once(" = \"")?.1.strip_suffix("\","))
        .collect();
    assert!(ids.len() > 40);
    ids.iter()
        .for_each(|id| assert_has(&manual, &[&format!("`{id}`")]));
}
