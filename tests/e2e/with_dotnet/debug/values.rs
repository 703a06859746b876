//! Values of every kind, read from a stopped program.

use serde_json::{Value, json};

use super::client::*;
use super::programs::{Build, debuggee, is_tested, on_ten};

/// A local's name, its line, and what is inside it.
const EXPECTED: &[(&str, &str, &str)] = &[
    ("flag", "true", ""),
    ("letter", r"'\n'", ""),
    ("tiny", "-5", ""),
    ("huge", "18446744073709551615", ""),
    ("single", "0.1", ""),
    ("large", "1E+21", ""),
    ("notANumber", "NaN", ""),
    ("native", "-3", ""),
    ("pointer", "0x0", ""),
    ("text", r#""say \"é\"\t😀""#, ""),
    ("nothing", "null", ""),
    ("boxed", "42", ""),
    (
        "boxedStruct",
        r#"Point { X = 1, Label = "a" }"#,
        r#"X = 1, Label = "a""#,
    ),
    ("color", "Green", ""),
    ("access", "Read | Write", ""),
    ("odd", "8", ""),
    ("money", "-1234.50", ""),
    ("moment", "2024-02-29T13:05:09.2500000Z", ""),
    ("zoned", "2024-01-01T00:30:00-05:30", ""),
    ("span", "1.02:03:04", ""),
    ("guid", "00112233-4455-6677-8899-aabbccddeeff", ""),
    ("some", "5", ""),
    ("none", "null", ""),
    (
        "tuple",
        r#"(1, "two", 3, 4, 5, 6, 7, 8, 9)"#,
        r#"Item1 = 1, Item2 = "two", Item3 = 3, Item4 = 4, Item5 = 5, Item6 = 6, Item7 = 7, Item8 = 8, Item9 = 9"#,
    ),
    (
        "anonymous",
        r#"{ Id = 1, Name = "x" }"#,
        r#"Id = 1, Name = "x""#,
    ),
    (
        "employee",
        r#"Employee { Name = "Bo", Age = 30, Role = "cook" }"#,
        r#"Role = "cook", Name = "Bo", Age = 30"#,
    ),
    (
        "account",
        "{Debuggee.Account}",
        r#"id = 7, Owner = "Ada", Next = {Debuggee.Account}, Static members = "#,
    ),
    (
        "grid",
        "int[2, 3] [[1, 2, 3], [4, 5, 6]]",
        "[0, 0] = 1, [0, 1] = 2, [0, 2] = 3, [1, 0] = 4, [1, 1] = 5, [1, 2] = 6",
    ),
    (
        "jagged",
        "int[2][] [int[1] [1], int[2] [2, 3]]",
        "[0] = int[1] [1], [1] = int[2] [2, 3]",
    ),
    (
        "numbers",
        "Count = 3 [2, 3, 4]",
        "[0] = 2, [1] = 3, [2] = 4",
    ),
    (
        "points",
        r#"Count = 2 [Point { X = 1, Label = "a" }, Point { X = 2, Label = "b" }]"#,
        r#"[0] = Point { X = 1, Label = "a" }, [1] = Point { X = 2, Label = "b" }"#,
    ),
    (
        "arrays",
        "Count = 3 [int[1] [1], null, int[2] [2, 3]]",
        "[0] = int[1] [1], [1] = null, [2] = int[2] [2, 3]",
    ),
    (
        "letters",
        r#""ell""#,
        "[0] = 'e', [1] = 'l', [2] = 'l', Raw View = ",
    ),
    ("list", r#"Count = 2 ["a", "b"]"#, r#"[0] = "a", [1] = "b""#),
    ("derived", r#"Count = 1 ["c"]"#, r#"[0] = "c", Raw View = "#),
    (
        "dictionary",
        r#"Count = 2 ["a": 1, "b": 2]"#,
        r#"["a"] = 1, ["b"] = 2"#,
    ),
    ("set", "Count = 2 [1, 3]", "[0] = 1, [1] = 3"),
    ("queue", "Count = 3 [1, 2, 3]", "[0] = 1, [1] = 2, [2] = 3"),
    ("stack", "Count = 2 [2, 1]", "[0] = 2, [1] = 1"),
    ("linked", "Count = 2 [1, 2]", "[0] = 1, [1] = 2"),
    (
        "sorted",
        r#"Count = 2 [1: "a", 2: "b"]"#,
        r#"[1] = "a", [2] = "b""#,
    ),
    (
        "concurrent",
        r#"Count = 2 [1: "a", 2: "b"]"#,
        r#"[1] = "a", [2] = "b""#,
    ),
    ("immutableArray", "Count = 2 [1, 2]", "[0] = 1, [1] = 2"),
    (
        "immutableList",
        "Count = 3 [1, 2, 3]",
        "[0] = 1, [1] = 2, [2] = 3",
    ),
    (
        "immutableDictionary",
        "Count = 3 [1: 1, 4294967296: 2, 5: 3]",
        "[1] = 1, [4294967296] = 2, [5] = 3",
    ),
    ("immutableSet", "Count = 2 [1, 2]", "[0] = 1, [1] = 2"),
    ("immutableSortedSet", "Count = 2 [1, 2]", "[0] = 1, [1] = 2"),
    (
        "immutableSorted",
        "Count = 2 [1: 10, 2: 20]",
        "[1] = 10, [2] = 20",
    ),
    ("immutableStack", "Count = 2 [2, 1]", "[0] = 2, [1] = 1"),
    (
        "immutableQueue",
        "Count = 3 [1, 2, 3]",
        "[0] = 1, [1] = 2, [2] = 3",
    ),
    (
        "labelled",
        "jar has 2 of 9",
        r#"count = 2, Name = "jar", Place = Point { X = 9, Label = "" }"#,
    ),
    ("described", "{Debuggee.Described}", ""),
];

fn stopped(client: &mut Client) -> (Value, Vec<Value>) {
    client.break_at("Debuggee/Values.cs", "values");
    let stop = client.stop_after("continue");
    let locals = client.locals(&stop["frameId"]);
    (stop, locals)
}

#[test]
fn every_kind_reads_as_in_csharp() {
    for runtime in [8, 10, 11].into_iter().filter(is_tested) {
        let mut client = Client::launching(&debuggee(Build::Debug, runtime), &["values"]);
        let (_, locals) = stopped(&mut client);
        let mut wrong = Vec::new();
        for (name, line, inside) in EXPECTED {
            let variable = named(&locals, name);
            let children = if variable["variablesReference"] == 0 {
                String::new()
            } else {
                spelled(&client.children(variable))
            };
            wrong.extend(
                (variable["value"] != *line || children != *inside)
                    .then(|| format!("{name}: {} / {children}", variable["value"])),
            );
        }
        assert_eq!(wrong, [""; 0], ".NET {runtime}");
        let lines = ["builder", "done", "pending"].map(|name| &named(&locals, name)["value"]);
        assert_eq!(
            lines,
            [
                r#""abcde12""#,
                "Status = RanToCompletion, Result = 7",
                "Status = WaitingForActivation"
            ]
        );
        let types = [
            "dictionary",
            "none",
            "jagged",
            "nothing",
            "boxed",
            "employee",
        ]
        .map(|name| &named(&locals, name)["type"]);
        assert_eq!(
            types,
            [
                "System.Collections.Generic.Dictionary<string, int>",
                "int?",
                "int[][]",
                "string",
                "int",
                "Debuggee.Employee"
            ]
        );
        let members = client.children(named(&locals, "account"));
        assert_eq!(
            spelled(&client.children(named(&members, "Static members"))),
            "Limit = 10, Opened = 3"
        );
    }
}

#[test]
fn big_values_are_paged_and_a_bad_one_spoils_only_itself() {
    let mut client = Client::launching(&on_ten(), &["values"]);
    let (stop, locals) = stopped(&mut client);
    assert_says(&stop, &["more locals"]);
    assert!(
        named(&locals, "unreadable")["value"]
            .as_str()
            .unwrap()
            .starts_with('<')
    );

    let million = &named(&locals, "million")["variablesReference"];
    let last = client.call(
        "get_variables",
        json!({"variablesReference": million, "offset": 999_999}),
    );
    assert_eq!(
        (
            &last["items"][0]["value"],
            &last["total"],
            &last["truncated"]
        ),
        (&json!("999999"), &json!(1_000_000), &json!(false))
    );
    let cut = client.call(
        "get_variables",
        json!({"variablesReference": million, "max": 1000}),
    );
    assert_eq!(cut["nextOffset"], cut["items"].as_array().unwrap().len());
    client.assert_refuses(
        "get_variables",
        json!({"variablesReference": million, "max": 1001}),
        &["from 1 to 1000"],
    );
    client.assert_refuses(
        "get_variables",
        json!({"variablesReference": million, "offset": -1}),
        &["negative"],
    );

    let long = named(&locals, "longText");
    assert!(
        long["value"]
            .as_str()
            .unwrap()
            .ends_with("… (4500 characters)")
    );
    assert_eq!(
        client
            .children(long)
            .iter()
            .map(|piece| piece["value"].as_str().unwrap().matches('x').count())
            .sum::<usize>(),
        4500
    );
}
