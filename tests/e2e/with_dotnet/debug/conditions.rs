//! Conditions, hit counts and log points.

use serde_json::{Value, json};

use super::client::*;
use super::programs::on_ten;
use super::tiers::Tier;
use crate::run::assert_has;

fn with_tick(arguments: &[&str], mut breakpoint: Value) -> Client {
    let mut client = Client::launching(&on_ten(), arguments);
    breakpoint["functionName"] = "Tick".into();
    client.call("set_function_breakpoint", breakpoint);
    client
}

fn rounds(client: &mut Client) -> Vec<u32> {
    let round = |stop: &Value| {
        stop["locals"][0]["value"]
            .as_str()
            .unwrap()
            .parse()
            .unwrap()
    };
    let mut rounds = Vec::new();
    loop {
        let answer = client.ask("continue");
        let Some(stop) = answer.get("stop") else {
            assert_eq!(answer["state"], "Exited", "after {rounds:?}: {answer}");
            return rounds;
        };
        rounds.push(round(stop));
    }
}

#[test]
fn conditions_and_hit_counts_choose_the_stops() {
    for (breakpoint, expected) in [
        (json!({"condition": "round % 4 == 3"}), &[3, 7][..]),
        (json!({"hitCondition": "3"}), &[2]),
        (json!({"hitCondition": ">= 9"}), &[8, 9]),
        (
            json!({"hitCondition": "%2", "condition": "Math.Abs(round - 9) < 5"}),
            &[6, 8],
        ),
    ] {
        assert_eq!(rounds(&mut with_tick(&["hot", "10"], breakpoint)), expected);
    }
}

#[test]
fn no_hit_is_lost_while_a_condition_runs_code_beside_other_threads() {
    let mut stops = rounds(&mut with_tick(
        &["crowd"],
        json!({"condition": "Math.Abs(round) % 3 == 0"}),
    ));
    stops.sort_unstable();
    assert_eq!(stops, (0..40).step_by(3).collect::<Vec<_>>());
}

/// In about one run of fifty, the finalizer's thread starts just as a condition calls a method.
#[test]
#[ignore = "slow"]
fn a_thread_that_starts_during_a_condition_freezes_nothing() {
    for _ in 0..200 {
        no_hit_is_lost_while_a_condition_runs_code_beside_other_threads();
    }
}

#[test]
fn a_thread_that_starts_during_a_call_waits_at_its_breakpoint() {
    let mut client = Tier::Compiler.client(10);
    client.launch(&on_ten(), &["hot", "1"]);
    client.break_in("Tick");
    client.stop_after("continue");
    let starts_a_thread = "((Func<int>)(() => { new Thread(() => Tick(5)).Start(); Thread.Sleep(500); return 1; }))()";
    let answer = Tier::Compiler.evaluate(&mut client, starts_a_thread);
    assert_eq!(answer.unwrap()["result"], "1");
    assert_eq!(rounds(&mut client), [5]);
}

#[test]
fn a_condition_on_numbers_reads_each_threads_own() {
    let mut stops = rounds(&mut with_tick(
        &["crowd"],
        json!({"condition": "round % 3 == 0 && -round > -30"}),
    ));
    stops.sort_unstable();
    assert_eq!(stops, (0..30).step_by(3).collect::<Vec<_>>());
}

#[test]
fn a_log_point_writes_and_does_not_stop() {
    let mut client = Client::launching(&on_ten(), &["order"]);
    let message = r#"{{{item}}} costs {item.Length + tax:D2} "{nothing}""#;
    client.call(
        "set_breakpoint",
        json!({"file": "Debuggee/Program.cs", "line": line_of("Debuggee/Program.cs", "price"), "logMessage": message}),
    );
    client.assert_exits_with(12);
    assert_has(
        client.ask("get_output")["text"].as_str().unwrap(),
        &[r#"{tea} costs 04 "<`nothing` is no variable"#],
    );
}

#[test]
fn a_bad_condition_is_refused_or_stops_and_says_why() {
    let mut client = with_tick(&["hot", "3"], json!({"condition": "rounds > 1"}));
    assert_says(
        &client.stop_after("continue"),
        &["condition could not be evaluated", "Nearest: round"],
    );
    for (name, text, cause) in [
        ("condition", "round >", "column 8"),
        ("hitCondition", "often", "not a hit condition"),
        ("logMessage", "{round", "`}` is missing"),
    ] {
        client.assert_refuses(
            "set_function_breakpoint",
            json!({"functionName": "Tick", name: text}),
            &[cause],
        );
    }
}

#[test]
fn a_breakpoint_that_slows_the_program_says_so() {
    let mut client = with_tick(&["hot", "400"], json!({"condition": "round == 399"}));
    client.call("continue", json!({"timeoutMs": 100_000}));
    assert_says(
        &client.ask("list_function_breakpoints")[0],
        &["slows the program"],
    );
    assert_has(
        client.ask("get_output")["text"].as_str().unwrap(),
        &["breakpoint 1: it is hit so often"],
    );
}
