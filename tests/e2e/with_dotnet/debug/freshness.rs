//! The target is read by pages, and no page may outlive the moment at which it was read.

use serde_json::json;

use super::client::*;
use super::programs::{Build, debuggee, each, on_ten};

const ALL: &str = r#"$"{round} {level} {readings[0]} {total} {label}""#;

fn evaluate(client: &mut Client, expression: &str) -> String {
    client.call("evaluate", json!({"expression": expression}))["result"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
fn every_hit_reads_its_own_values() {
    for program in each(debuggee, &[(Build::Debug, 8), (Build::Debug, 10)]) {
        let mut client = Client::launching(&program, &["meter", "40"]);
        let message = "{round} {level} {readings[0]} {total} {label}";
        client.call(
            "set_function_breakpoint",
            json!({"functionName": "Meter.Sample", "logMessage": message}),
        );
        let filter =
            json!({"functionName": "Debuggee.Meter.Sample", "condition": "level % 13 == 12"});
        client.call("set_function_breakpoint", filter);
        for round in [12, 25, 38] {
            client.stop_after("continue");
            assert_eq!(
                evaluate(&mut client, ALL),
                format!(r#""{round} {round} {round} {round} {round}""#)
            );
        }
        client.assert_exits_with(0);
        let expected: Vec<_> = (0..40)
            .map(|round| vec![round.to_string(); 5].join(" "))
            .collect();
        assert_eq!(
            client.output().lines().take(40).collect::<Vec<_>>(),
            expected
        );
    }
}

#[test]
fn what_an_evaluation_changes_is_read_anew_in_the_same_stop() {
    let mut client = Client::launching(&on_ten(), &["meter", "1"]);
    client.break_in("Meter.Sample");
    let stop = client.stop_after("continue");
    assert_eq!(evaluate(&mut client, ALL), r#""0 0 0 0 0""#);
    for assignment in [
        "round = 1",
        "level = 2",
        "readings[0] = 3",
        "total = 4",
        r#"label = "five""#,
    ] {
        evaluate(&mut client, assignment);
    }
    assert_eq!(evaluate(&mut client, ALL), r#""1 2 3 4 five""#);
    // Each of these reads the field, changes it and reads it again within one request.
    assert_eq!(
        evaluate(&mut client, "level * 100 + Raise() * 10 + level"),
        "233"
    );
    assert_eq!(
        evaluate(&mut client, "level * 100 + (level = 7) * 10 + level"),
        "377"
    );
    let this = named(&client.locals(&stop["frameId"]), "this").clone();
    assert_eq!(named(&client.children(&this), "level")["value"], "7");
    client.assert_exits_with(0);
    assert_eq!(client.output(), "7\n");
}
