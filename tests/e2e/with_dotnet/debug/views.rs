//! How values read with no code run: statics, the framework's types and its collections, live and on the heap.

use kit::{Fixture, Sdk};
use serde_json::{Value, json};

use super::client::*;
use super::programs::{Program, is_tested};
use super::system::runtime_root;
use crate::run::items;

const STATICS: &str = "Static members";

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
            "Limit = 42, zero = 0, slot = 0, note = null".to_owned(),
            "count = 0, name = null, spot = Spot { X = 0, Label = null }, day = Sunday, slot = 0"
                .to_owned(),
            "count = 0, item = null".to_owned(),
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
