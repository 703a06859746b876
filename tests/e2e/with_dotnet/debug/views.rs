//! How values read with no code run: statics, the framework's types and its collections, live and on the heap.

use std::path::PathBuf;

use kit::{Fixture, Sdk};
use serde_json::{Value, json};

use super::client::*;
use super::programs::{Program, is_tested};
use super::system::runtime_root;
use crate::run::items;

const STATICS: &str = "Static members";
const RAW_VIEW: &str = "Raw View";

fn views(runtime: u32) -> Program {
    let fixture = Fixture::new("views", &["Views"]).dotnet(Sdk::Ten, "build Views -o out");
    Program {
        path: fixture.build().join("out/Views.dll"),
        root: Some(runtime_root(runtime)),
    }
}

fn runtimes() -> impl Iterator<Item = u32> {
    [8, 9, 10, 11].into_iter().filter(is_tested)
}

fn text<'a>(variable: &'a Value, key: &str) -> &'a str {
    variable[key].as_str().unwrap()
}

fn not_run(class: &str) -> String {
    format!("<not initialised yet: the static constructor of {class} has not run>")
}

/// The static fields of each object in the local `instances`, at the next stop.
fn statics_at_next_stop(client: &mut Client) -> Vec<String> {
    let stop = client.stop_after("continue");
    let locals = client.locals(&stop["frameId"]);
    let instances = client.children(named(&locals, "instances"));
    let statics_of = |instance| {
        let members = client.children(instance);
        spelled(&client.children(named(&members, STATICS)))
    };
    instances.iter().map(statics_of).collect()
}

#[test]
fn a_static_is_not_shown_as_zero_before_its_class_is_initialised() {
    for runtime in runtimes() {
        let mut client = Client::launching(&views(runtime), &["statics"]);
        for marker in ["before", "after", "midway"] {
            client.break_at("Views/Statics.cs", marker);
        }
        let both = |names: [&str; 2], class| {
            let lines = names.map(|name| format!("{name} = {}", not_run(class)));
            lines.join(", ")
        };
        let cold = not_run("Cold");
        let mut expected = [
            format!("limit = {cold}, Name = {cold}, slot = {cold}, Fixed = 1"),
            "Limit = 42, zero = 0, slot = 0, Note = null".to_owned(),
            "Count = 0, name = null, Spot = Spot { X = 0, Label = null }, day = Sunday, slot = 0"
                .to_owned(),
            "count = 0, Item = null".to_owned(),
            "Limit = <not initialised: the static constructor of Broken threw>".to_owned(),
            "Size = 7, zero = 0".to_owned(),
            "Size = 7, zero = 0".to_owned(),
            both(["Size", "zero"], "Cache<long>"),
            both(["Size", "zero"], "Cache<Uri>"),
        ];
        assert_eq!(
            statics_at_next_stop(&mut client),
            expected,
            ".NET {runtime}"
        );

        expected[0] = r#"limit = 42, Name = "cold", slot = 0, Fixed = 1"#.to_owned();
        expected[1] = expected[1].replace("null", r#""x""#);
        expected[2] = expected[2]
            .replace("Count = 0", "Count = 3")
            .replace("X = 0", "X = 3");
        expected[3] = expected[3].replace("null", r#""x""#);
        expected[7..].fill("Size = 7, zero = 0".to_owned());
        assert_eq!(
            statics_at_next_stop(&mut client),
            expected,
            ".NET {runtime}"
        );

        let while_running = [
            "First = 1, second = 0".to_owned(),
            both(["First", "second"], "Starting<Uri>"),
        ];
        assert_eq!(
            statics_at_next_stop(&mut client),
            while_running,
            ".NET {runtime}"
        );
    }
}

/// The locals at a marked line, each with its line and one expansion.
fn expanded_locals(client: &mut Client, file: &str, marker: &str) -> String {
    client.break_at(file, marker);
    let stop = client.stop_after("continue");
    let mut listing = String::new();
    for local in client.locals(&stop["frameId"]) {
        listing += &format!("{}\n", spelled([&local]));
        if local["variablesReference"] == 0 {
            continue;
        }
        let children = client.children(&local);
        // The private fields of the framework differ between its versions.
        let is_private = |child: &Value| {
            text(child, "name").starts_with(['_', 'm']) && text(child, "name").contains('_')
        };
        if children.iter().any(is_private) {
            listing += "    (its fields)\n";
            continue;
        }
        for child in &children {
            listing += &format!("    {}\n", spelled([child]).trim_end_matches(" = "));
        }
    }
    // On Windows a full path starts with a drive.
    listing
        .replace(r"Z:\\", "/")
        .replace(r"C:\\", "/")
        .replace(r"D:\\", "/")
}

/// Holds the locals of one of the fixture's methods to a snapshot, which is the same on every runtime.
fn assert_locals(mode: &str, file: &str) {
    for runtime in runtimes() {
        let mut client = Client::launching(&views(runtime), &[mode]);
        let listing = expanded_locals(&mut client, file, mode);
        insta::allow_duplicates! {
            insta::with_settings!({omit_expression => true}, { insta::assert_snapshot!(mode, listing) });
        }
    }
}

#[test]
fn the_statics_of_a_collectible_class_are_not_shown_as_zero_either() {
    for runtime in runtimes() {
        let mut client = Client::launching(&views(runtime), &["collectible"]);
        client.break_at("Views/Statics.cs", "before");
        let statics = statics_at_next_stop(&mut client);
        // .NET 8 does not tell whether such a class is initialised.
        let cold = &statics[0];
        assert!(
            cold.starts_with("limit = <") && cold.contains("not initialised yet"),
            ".NET {runtime}: {cold}"
        );
        assert!(
            statics[1].starts_with("Limit = 42, zero = 0"),
            ".NET {runtime}: {statics:#?}"
        );
    }
}

#[test]
fn common_values_are_understood_from_one_expansion() {
    assert_locals("common", "Views/Common.cs");
}

#[test]
fn unusual_states_are_shown_truly_or_by_their_fields() {
    assert_locals("unusual", "Views/Unusual.cs");
}

#[test]
fn fields_are_named_and_hidden_as_their_type_asks() {
    assert_locals("members", "Views/Members.cs");

    let mut client = Client::launching(&views(10), &["members"]);
    client.break_at("Views/Members.cs", "members");
    let stop = client.stop_after("continue");
    let locals = client.locals(&stop["frameId"]);
    let browsed = named(&locals, "browsed");
    let members = client.children(browsed);
    assert_eq!(
        spelled(&client.children(named(&members, RAW_VIEW))),
        "before = 1, hidden = 2, Unlisted = 3, items = Count = 2 [4, 5], After = 6"
    );
    assert_eq!(
        spelled(&from_offset(&mut client, browsed, 2)),
        "[1] = 5, After = 6, Raw View = "
    );
}

#[test]
fn requests_of_aspnet_core_are_understood_from_one_expansion() {
    let fixture =
        Fixture::new("views-web", &["ViewsWeb"]).dotnet(Sdk::Ten, "build ViewsWeb -o out");
    let path = fixture.build().join("out/ViewsWeb.dll");
    let has_aspnet = |root: &PathBuf| root.join("shared/Microsoft.AspNetCore.App").is_dir();
    let mut roots: Vec<_> = [8, 10].map(runtime_root).into();
    roots.retain(has_aspnet);
    assert!(!roots.is_empty());
    for root in roots {
        let program = Program {
            path: path.clone(),
            root: Some(root),
        };
        let mut client = Client::launching(&program, &[]);
        let listing = ["made", "served"]
            .map(|marker| expanded_locals(&mut client, "ViewsWeb/Program.cs", marker));
        insta::allow_duplicates! {
            insta::with_settings!({omit_expression => true}, { insta::assert_snapshot!("aspnet", listing.join("\n")) });
        }
    }
}

fn from_offset(client: &mut Client, parent: &Value, offset: usize) -> Vec<Value> {
    let arguments = json!({"variablesReference": parent["variablesReference"], "offset": offset});
    items(&client.call("get_variables", arguments), "items")
        .cloned()
        .collect()
}

/// Compares each of the fixture's cases with what the framework's own code made of it.
/// `open` gives the children of a variable, or of an object on the heap.
fn wrong_cases(cases: &[Value], mut open: impl FnMut(&Value) -> Vec<Value>) -> Vec<String> {
    assert!(cases.len() > 150, "only {} cases", cases.len());
    let mut wrong = Vec::new();
    for case in cases {
        let fields = open(case);
        let value = named(&fields, "Value");
        let (expected, shown) = if named(&fields, "Line")["value"] == "null" {
            let is_empty = value["value"] == "Count = 0" && value["variablesReference"] == 0;
            let mut children = if is_empty { Vec::new() } else { open(value) };
            children.retain(|child| !text(child, "name").starts_with(RAW_VIEW));
            (named(&fields, "Items"), spelled(&children))
        } else {
            (named(&fields, "Line"), text(value, "value").to_owned())
        };
        // A long string has its whole text in its one piece.
        let expected = match text(expected, "value") {
            cut if cut.ends_with("characters)") => open(expected)[0].clone(),
            _ => expected.clone(),
        };
        let quoted = json!(shown).to_string();
        if expected["value"] != quoted {
            wrong.push(format!(
                "{}: {shown}, not {}",
                value["type"],
                text(&expected, "value")
            ));
        }
    }
    wrong
}

#[test]
fn texts_and_items_are_those_that_the_framework_gives() {
    for runtime in runtimes() {
        let mut client = Client::launching(&views(runtime), &["cases"]);
        client.break_at("Views/Cases.cs", "cases");
        let stop = client.stop_after("continue");
        let locals = client.locals(&stop["frameId"]);
        let mut cases = Vec::new();
        loop {
            let page = from_offset(&mut client, named(&locals, "cases"), cases.len());
            if page.is_empty() {
                break;
            }
            cases.extend(page);
        }
        let wrong = wrong_cases(&cases, |parent| client.children(parent));
        assert!(wrong.is_empty(), ".NET {runtime}: {wrong:#?}");
    }
}

#[test]
fn large_values_are_cut_in_their_line_and_paged() {
    let mut client = Client::launching(&views(10), &["large"]);
    client.break_at("Views/Large.cs", "large");
    let stop = client.stop_after("continue");
    let locals = client.locals(&stop["frameId"]);
    for (name, start, last) in [
        ("queue", "Count = 50000", "49999"),
        ("sequence", "Count = 50000", "49999"),
        ("json", "[0,1,2,", "49999"),
        ("node", "[0,1,2,", "49999"),
        ("objects", r#"[{"number":0},"#, r#"{"number":49999}"#),
        ("xml", "<all><n>0</n>", "<n>49999</n>"),
    ] {
        let local = named(&locals, name);
        let line = text(local, "value");
        assert!(
            line == start || line.starts_with(start) && line.ends_with('…') && line.len() < 210,
            "{line}"
        );
        assert_eq!(
            spelled(&from_offset(&mut client, local, 49_999)[..1]),
            format!("[49999] = {last}")
        );
    }
    let pieces = client.children(named(&locals, "longText"));
    let letters = pieces
        .iter()
        .map(|piece| text(piece, "value").matches('x').count());
    assert_eq!(letters.sum::<usize>(), 4500);
    assert_eq!(named(&locals, "sparse")["value"], "Count = 1");
    assert!(text(named(&locals, "manyDigits"), "value").ends_with("000… (1000 digits)"));
    assert_eq!(
        named(&locals, "tooManyDigits")["value"],
        "A negative number of 12504 bytes"
    );
}

#[test]
fn a_dump_shows_the_same() {
    for runtime in runtimes() {
        let program = views(runtime);
        let started = program.start(&["held"]);
        let mut client = Client::with_root(program.root.as_ref().unwrap());
        let dump = client.call(
            "capture_dump",
            json!({"pid": started.pid, "path": started.temp.path()}),
        );
        let mut ask = |tool, mut arguments: Value| {
            arguments["dumpPath"] = dump["path"].clone();
            let mut found = Vec::new();
            loop {
                let answer = client.raw(json!({"name": tool, "arguments": arguments}));
                let page = &answer["structuredContent"];
                assert!(page["items"].is_array(), "{arguments}: {answer}");
                found.extend(items(page, "items").cloned());
                if page["nextOffset"].is_null() {
                    return found;
                }
                arguments["offset"] = page["nextOffset"].clone();
            }
        };
        let mut fields_of = |class: &str| {
            let instances = ask("list_instances", json!({"type": class}));
            spelled(&ask(
                "get_object",
                json!({"address": instances[0]["address"]}),
            ))
        };
        assert_eq!(
            fields_of("Views.Buffers"),
            "Quad = Count = 4 [11, 22, 33, 44], Gauge = Gauge { Marks = Count = 3 [1.5, 2.5, 3.5] }, \
             Words = Count = 2 [null, \"second\"], \
             Spots = Count = 2 [Spot { X = 0, Label = null }, Spot { X = 1, Label = \"far\" }]"
        );
        assert_eq!(
            fields_of("Views.Broken"),
            "Static members.Limit = <not initialised: the static constructor of Broken threw>"
        );
        assert_eq!(
            fields_of("Views.PlainOf<string>"),
            "Static members.count = 0, Static members.Item = null"
        );
        assert_eq!(
            fields_of("Views.Cache<string>"),
            "Static members.Size = 7, Static members.zero = 0"
        );
        for (class, name) in [("Views.Cold", "Cold"), ("Views.Cache<long>", "Cache<long>")] {
            let fields = fields_of(class);
            assert!(
                fields.contains(&not_run(name)) && !fields.contains("= 0"),
                "{fields}"
            );
        }
        assert!(fields_of("Views.Warm").contains("slot = <each thread has its own value>"));
        let cases = ask("list_instances", json!({"type": "Views.Case"}));
        let wrong = wrong_cases(&cases, |parent| {
            ask("get_object", json!({"address": parent["address"]}))
        });
        assert!(wrong.is_empty(), ".NET {runtime}: {wrong:#?}");
    }
}
